//! What the command and the clients add to a report.

catalogue! {
    module_too_large(name: Text, mebibytes: Number, bytes: Number) =
        "{name} is over the size limit: a module and its libraries may hold {mebibytes} MiB \
         ({bytes} bytes)";
    file_with_flags(path: Word, flags: Vec<Word>) = "{path} {flags* }";
    not_done(complaint: Quote) = "{complaint}";
    while_compiling(file: Text, gpu: Text) = "while compiling {file} for {gpu}";
    while_compiling_for_none(file: Text) = "while compiling {file} for no GPU";
    occupancy_falls(kernel: Function, before: Number, after: Number, target: Text) =
        "{kernel} falls from {before} waves to {after} on {target}";
    limited_by(resources: Text) = "it is limited by {resources}";
    bound_changed(before: Number, after: Number) =
        "its largest work-group went from {before} work-items to {after}, and each figure is for \
         the best size within its bound";
    registers(count: Number, register: Text) = "{count} {register}{count||s}";
    now_spills(kernel: Function, aside: Vec<Phrase>, target: Text) =
        "{kernel} now spills {aside* and } on {target}";
    callees_now_spill(kernel: Function, bytes: Number, target: Text) =
        "functions that {kernel} calls now spill or save at least {bytes} bytes of registers for \
         each lane on {target}";
    other_callees() = "the rest";
    callee_now_spills(callee: Phrase, kernel: Function, spills: Number, bytes: Number, target: Text) =
        "{callee}, which {kernel} calls, now has {spills} spill{spills||s} and keeps {bytes} bytes \
         of registers in scratch on {target}";
    callee_spilled(spills: Number, bytes: Number) = "it had {spills} and {bytes} bytes";

    @help
    one_module_each() =
        "a module that names its processor compiles for that one alone; give one module for each \
         --gpu, in the same order, with --emit bundle";
}
