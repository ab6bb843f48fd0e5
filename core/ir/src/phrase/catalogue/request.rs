//! Targets, options and names in a request, and the limits of the server.

catalogue! {
    no_such_symbol(sort: Text, name: Text) = "the module defines no {sort} named `{name}`";
    ambiguous_symbol(name: Text, count: Number, sort: Text) =
        "`{name}` names {count} {sort}s; give a symbol";
    candidate(symbol: Variable, aside: Option<Phrase>) = "there is {symbol}{aside}";
    which_is(name: Text) = ", which is {name}";
    more_candidates(count: Number) = "there are {count} more";
    takes_no_settings(gpu: Text) = "{gpu} takes no settings";
    takes_settings(gpu: Text, settings: Vec<Text>) =
        "{gpu} takes {settings* and }, followed by + or -";
    unknown_setting(setting: Text, gpu: Text) = "unknown setting {setting} for {gpu}";
    unsupported_setting(gpu: Text, setting: Text) = "{gpu} does not support the {setting} setting";
    setting_without_sign(setting: Text, gpu: Text) =
        "the {setting} setting for {gpu} must be {setting}+ or {setting}-";
    repeated_setting(setting: Text, gpu: Text) =
        "the {setting} setting for {gpu} is given more than once";
    no_gpu() = "the target names no GPU; give one such as gfx942 or gfx1100";
    r600_gpu(gpu: Text) =
        "{gpu} is an R600 processor; only GCN, CDNA and RDNA GPUs (gfx600 and later) are \
         supported";
    target_examples() = "a target looks like gfx1100, gfx942:xnack- or gfx11-generic";
    near_gpus(gpus: Vec<Text>) = "did you mean {gpus}?";
    unknown_gpu(gpu: Text, advice: Phrase) = "unknown GPU {gpu}; {advice}";
    input_too_large(size: Number, limit: Number) =
        "the input has {size} bytes, over the size limit of {limit}";
    request_timed_out(seconds: Text, step: Text) =
        "the request's time limit of {seconds} s ran out in the {step} step";
    flag_not_allowed(flag: Text) =
        "the LLVM flag {flag} is not allowed; `wavesmith capabilities` lists those that are";
    too_many_inputs(libraries: Number, features: Number) =
        "a request may have at most {libraries} libraries and {features} features";
    unknown_opt_level(level: Number) = "the optimisation level is {level}; it must be 0 to 3";
    unknown_code_object_version(version: Number) =
        "unsupported code object version {version}; it must be 4, 5 or 6";
    no_such_wave_size(gpu: Text, size: Number) = "{gpu} has no wavefrontsize{size}";
    unknown_feature(feature: Text) = "\"{feature}\" is no known feature";
    feature_of_target_id(feature: Text, gpu: Text) =
        "{feature} belongs in the target ID, as in {gpu}:{feature}+";
    feature_lacking(feature: Text, gpu: Text) =
        "the request asks for {feature}, which {gpu} lacks";
    two_wave_sizes_requested() =
        "the request must ask for one of wavefrontsize32 and wavefrontsize64";
    unknown_choice(field: Text, choice: Text) =
        "{field} is {choice}, which this server does not know";
    too_many_facts(count: Number, bytes: Number) =
        "a request may name at most {count} kernels and state as many facts, in {bytes} bytes";
    value_without_form(kernel: Text, sort: Text, name: Text) =
        "cannot specialise `{kernel}`: the value of {sort} `{name}` needs either text or data";
    flag_ignored(llvm: Text, flag: Text) = "LLVM {llvm} has no flag {flag}, and ignores it";
    gpu_after_named_llvm(gpu: Text, first: Number, major: Number) =
        "{gpu} came with LLVM {first}, but the request names LLVM {major}";
    gpu_after_engines(gpu: Text, first: Number, major: Number) =
        "{gpu} came with LLVM {first}, but this server's newest engine is LLVM {major}";
    no_such_engine(version: Option<Phrase>, maker: Option<Phrase>, engines: Phrase) =
        "this server has no LLVM{version}{maker}; it has {engines}";
    of_version(major: Number) = " {major}";
    of_rocm() = " of ROCm's";
    engines(versions: Vec<Text>) = "{versions}";
    no_engines() = "none";
    step_timed_out(step: Text, seconds: Text) =
        "the {step} step ran past the time limit of {seconds} s";
    server_memory_limit(limit: Text) = "LLVM ran into the server's memory limit of {limit}";
    worker_crowded_out() = "the server was short of memory, and ended its largest worker";
    step_failed(cause: Phrase, step: Text, detail: Option<Phrase>) =
        "{cause} in the {step} step{detail}";
    panicked() = "Wavesmith's own code panicked";
    worker_memory_limit(limit: Text) = "LLVM ran into the worker's memory limit of {limit}";
    worker_file_limit() =
        "the worker's output passed the size limit for files, which a `ulimit -f` on the server \
         lowers,";
    worker_killed() = "the worker was killed from outside, perhaps for want of memory,";
    llvm_overflowed_stack() = "LLVM crashed with a stack overflow, from too deep a nesting,";
    lld_gave_up() = "lld gave up";
    llvm_gave_up() = "LLVM gave up";
    llvm_crashed(status: Quote) = "LLVM crashed ({status})";
    malformed_call() = "a call is one line such as: i32 @llvm.amdgcn.ballot.i32(i1 %c)";
    such_a_kernel() = "such a kernel";
    bad_flag_value(flag: Text) = "the LLVM flag {flag} has a value that it cannot take";

    @help
    leave_llvm_out() = "leave --llvm out";
    ask_doctor() = "`wavesmith doctor` says how to install it";
    raise_timeout() = "a longer --timeout raises the limit";
}
