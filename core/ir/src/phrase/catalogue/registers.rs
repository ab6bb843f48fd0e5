//! Limits on registers.

catalogue! {
    limited_twice(name: Text) = "`{name}` has another limit under another name";
    limit_not_applied(problem: Phrase) =
        "the request sets amdgpu-num-vgpr or amdgpu-num-sgpr, but {problem}";
    limit_on_function() = "it is for kernels only, and holds for their callees too";
    limit_not_a_number() = "the value is not a 32-bit unsigned integer";
    limit_too_low(least: Number) = "a wave has at least {least} registers; 0 means no limit";
    clamped(count: Number, gpu: Text) = "clamped to {count}, all that {gpu} has";
    limit_clamped(attribute: Text, kernel: Function, requested: Number, gpu: Text, most: Number) =
        "{attribute} of {kernel} is {requested}, but {gpu} has only {most}; it is clamped";
    as_requested() = "as requested";
    limit_steps(steps: Vec<Phrase>) = "{steps*; }";
    limit_refused(function: Function, attribute: Text, text: Text, problem: Phrase) =
        "{function} has {attribute}={text:?}, but {problem}";
    by_waves_per_eu() = "amdgpu-waves-per-eu";
    by_lds() = "the kernel's LDS";
    by_work_group() = "the work-group size";
    doubled(count: Number) = "doubled to {count}, as AGPRs are counted in";
    rounded_down(count: Number, alignment: Number) =
        "rounded down to {count}, as AGPRs start at a multiple of {alignment}";
    fixed_by_hardware(count: Number) =
        "set to {count}, which a hardware bug makes every wave take";
    raised_for_inputs(count: Number) = "raised to {count}, which a kernel's inputs may take";
    lowered_for_waves(count: Number, cause: Phrase, waves: Number) =
        "lowered to {count}, as {cause} needs {waves} waves per EU to fit";
    raised_for_waves(count: Number, cause: Phrase, waves: Number) =
        "raised to {count}, as {cause} allows at most {waves} waves per EU";
    raised_for_calls(count: Number) = "raised to {count}, which a call needs unless it is inlined";
    limit_exceeded(kernel: Function, used: Number, register: Text, limit: Number) =
        "{kernel} uses {used} {register}s, above its limit of {limit}";
    limit_moved(steps: Phrase) = "the limit was {steps}";
    limit_not_obeyed() =
        "LLVM cannot keep to a limit where assembly names a register, a callee is defined \
         elsewhere, a callee's VGPRs come on top of AGPRs, or an array is moved to LDS";

    @help
}
