//! Why a kernel was compiled again.

catalogue! {
    miss_no_record() = "no earlier request of this name is on record";
    miss_uncached() = "the caches were not used";
    miss_evicted() = "nothing changed, but the cache no longer had the code";
    miss_target(change: Phrase) = "the target {change}";
    miss_engine(field: Text, change: Phrase) = "the engine's {field} {change}";
    miss_option(option: Text, change: Phrase) = "the option {option} {change}";
    miss_new_symbol(symbol: Function) = "{symbol} is new";
    miss_new() = "new since the last request";
    miss_specialization(fact: Text, symbol: Function, change: Phrase) =
        "the specialised {fact} of {symbol} {change}";
    miss_bound(bound: Text, symbol: Function, change: Phrase) =
        "the bound {bound} of {symbol} {change}";
    miss_function(function: Function) = "the function {function} changed";
    miss_variable(variable: Variable) = "the variable {variable} changed";
    miss_attribute(attribute: Text, symbol: Function, change: Phrase) =
        "the attribute {attribute} of {symbol} {change}";
    miss_attribute_of_many(attribute: Text, change: Phrase) =
        "the attribute {attribute} of many functions {change}";
    miss_added(symbol: Function) = "{symbol} is now used";
    miss_removed(symbol: Function) = "{symbol} is no longer used";
    miss_library(library: Text, change: Phrase) = "the library {library} {change}";
    miss_device_libraries() = "the server's device libraries changed";
    miss_metadata(name: Text) = "the module's {name} changed";
    miss_inferred(attribute: Text, symbol: Function, change: Phrase) =
        "{attribute}, as inferred for {symbol}, {change}";
    miss_inferred_values(symbol: Function) = "the values that {symbol} gets from its users changed";
    miss_sharing(symbol: Function) = "{symbol} is shared with other kernels in another way";
    miss_grouping() = "other kernels are compiled together with it";
    miss_debug_info_of(symbol: Function) = "the debug information of {symbol} changed";
    miss_debug_info(change: Phrase) = "debug information {change}";
    miss_other() = "the module changed, but in no function or variable on record";
    miss_unlisted() = "there are too many reasons to list them all";
    miss_through(reason: Phrase, symbol: Function) = "{reason}, in other code that uses {symbol}";
    change_removed() = "was removed";
    change_added() = "was added";
    change_unset(before: Text) = "was removed (it was {before})";
    change_set(after: Text) = "was set to {after}";
    change_gained(after: Text) = "gained {after}";
    change_lost(before: Text) = "lost {before}";
    change_of_value(before: Text, after: Text) = "changed from {before} to {after}";
    change_unshown() = "changed";

    @help
}
