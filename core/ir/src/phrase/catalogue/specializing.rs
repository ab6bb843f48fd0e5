//! Facts about launches, and the arguments that are worth one.

catalogue! {
    only_selected_kernels() = "only the kernels that are asked for count";
    cannot_specialize(kernel: Function, reason: Phrase) = "cannot specialise {kernel}: {reason}";
    two_work_group_sizes() = "the request states two work-group sizes";
    two_group_counts() = "the request states two counts of groups";
    named(name: Text) = " (`{name}`)";
    of_argument(index: Number, aside: Option<Phrase>, problem: Phrase) =
        "argument {index}{aside}: {problem}";
    not_a_pointer() = "only a pointer has an alignment, or aliases nothing";
    value_for_pointer() = "it is a pointer, which takes no value";
    odd_alignment(alignment: Number) = "the alignment {alignment} is no power of two";
    two_values() = "the request states two values";
    byref_elsewhere() = "it is `byref` outside the constant address space";
    no_such_argument(argument: Text, count: Number) =
        "it has no argument {argument}: it has {count}, from 0";
    argument_names(names: Text) = "there are {names}";
    no_argument_named(name: Text) = "it has no argument named `{name}`";
    ambiguous_argument(name: Text) = "several arguments are named `{name}`; give an index";
    work_group_out_of_range(
        extent: Text,
        count: Number,
        attribute: Text,
        least: Number,
        most: Number,
    ) =
        "a work-group of {extent} has {count} work-items, but its {attribute} allows {least} to \
         {most}";
    work_group_not_required(extent: Text, attribute: Text) =
        "a work-group of {extent} is not its {attribute}";
    empty_grid(extent: Text) = "a grid of {extent} groups is empty";
    grid_out_of_range(extent: Text, attribute: Text, most: Text) =
        "a grid of {extent} groups is beyond its {attribute} of {most}";
    grid_too_large(groups: Text, extent: Text) =
        "{groups} groups of {extent} make a grid whose size does not fit 32 bits";
    malformed_launch_attribute(attribute: Text) = "its {attribute} is malformed";
    type_too_large(size: Number, limit: Number) =
        "its type has {size} bytes, over the limit of {limit}";
    wrong_value_size(bytes: Number, ty: Text, size: Number) =
        "the value has {bytes} bytes, but {ty} has {size}";
    text_after_value(text: Text) = "`{text}` follows the value";
    bits_do_not_fit(bits: Text, ty: Text) = "{bits} does not fit {ty}";
    value_does_not_fit(text: Text, ty: Text) = "`{text}` does not fit {ty}";
    needs_braces(ty: Text, count: Number) = "{ty} takes {count} values in braces";
    type_too_deep(limit: Number) = "its type is nested more than {limit} deep";
    type_without_values(ty: Text) = "no value can be stated for {ty}";
    of_variable(variable: Variable, problem: Phrase) = "variable {variable}: {problem}";
    not_global_memory() = "it is in neither global nor constant memory";
    managed_memory() = "it is in managed memory";
    may_be_written(function: Function, deed: Phrase) =
        "the kernel may write it, since {function} {deed}";
    address_in_data() = "the kernel may write it, since its address is in other data";
    stores_or_leaks() = "stores to it or gives its address away";
    calls_unknown_code() = "calls code that is not known";
    bounds_loop() = "bounds a loop";
    divides() = "divides";
    decides_uniform_branch() = "decides a uniform branch";
    argument_matters(index: Number, aside: Option<Phrase>, uses: Vec<Phrase>) =
        "argument {index}{aside} {uses* and }";
    also_called(value: Local) = " ({value})";
    worth_specializing(kernel: Function, count: Number) =
        "{kernel} has {count} {count|argument that is|arguments that are} worth specialising";
    aligned_too_strictly() = "it is aligned too strictly";

    @help
    arguments_unnamed() =
        "the module does not name them; give an index from 0, or compile with -g or \
         -fno-discard-value-names";
}
