//! What phrases of every topic are made of.

catalogue! {
    function(function: Function) = "{function}";
    kernel(kernel: Function) = "kernel {kernel}";
    value(value: Local) = "{value}";
    value_in(value: Local, function: Function) = "{value} in {function}";
    argument(index: Number, function: Function) = "argument {index} of {function}";
    result(function: Function) = "the result of {function}";
    gap() = "...";
    call_path(steps: Vec<Phrase>) = "{steps* -> }";
    through(path: Phrase) = " ({path})";
    because(reason: Phrase) = ": {reason}";
    more(count: Number) = "{count} more";
    and_more(count: Number) = "and {count} more";
    more_of_kind(count: Number) = "and {count} more of this kind";
    quoted(complaint: Quote) = "{complaint}";

    @help
}
