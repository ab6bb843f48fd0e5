//! The checks of a module, and what LLVM cannot compile.

catalogue! {
    label_never_jumped_to(function: Function) =
        "{function} has a label whose address (blockaddress) is taken but never jumped to, which \
         LLVM cannot compile for a GPU";
    function_not_compilable(function: Function, convention: Text, major: Number, gpu: Text) =
        "{function} has a calling convention ({convention}) or an attribute that LLVM {major} \
         cannot compile for {gpu}";
    instruction_not_compilable(
        function: Function,
        instruction: Quote,
        major: Number,
        gpu: Text,
        detail: Option<Phrase>,
    ) = "{function} has `{instruction}`, which LLVM {major} cannot compile for {gpu}{detail}";
    atomic_too_wide(size: Number) = "it is an atomic of {size} bytes";
    atomic_misaligned(alignment: Number, size: Number) =
        "the atomic is aligned to {alignment} bytes, and needs {size}";
    no_such_scope() = "it has no such scope";
    foreign_intrinsic() = "it is an intrinsic of another processor";
    wide_exponent(ty: Text) = "its exponent is an {ty}";
    wide_float(ty: Text) = "{ty} arithmetic is a library call, and no device library has it";
    no_such_operation(ty: Text) = "it has no such operation on {ty}";
    needs_math_library() = "it needs a maths library";
    kernel_without_end(kernel: Function) =
        "every path through {kernel} has undefined behaviour, so it traps when it is launched";
    function_does(function: Function, deed: Phrase) = "{function} {deed}";
    has_asm_goto() =
        "has assembly that jumps to a label (callbr, or asm goto), which LLVM cannot compile for \
         a GPU";
    has_prologue_data() = "has prologue data, which leaves no place for this GPU's entry sequence";
    has_structured_flow() =
        "has control flow that LLVM's back end has already structured, with llvm.amdgcn.if, \
         llvm.amdgcn.else or llvm.amdgcn.loop";
    mistyped_call(caller: Function, callee: Function) =
        "{caller} calls {callee} with another type than it has";
    constant_does(deed: Phrase) = "a constant {deed}";
    uses_va_arg() =
        "uses va_arg, which LLVM cannot compile for a GPU; have the front end expand it, as \
         clang does";
    accesses_unknown_space(space: Text) = "accesses {space}, which AMD GPUs do not have";
    mismatches_convention(callee: Function, used: Text, own: Text) =
        "calls {callee} with the calling convention {used}, but it has {own}";
    uses_scalable_vector() = "uses a scalable vector, which AMD GPUs do not have";
    casts_impossibly(from_number: Number, to_number: Number, from: Text, to: Text) =
        "has an addrspacecast from addrspace({from_number}) to addrspace({to_number}), but no \
         address is in both {from} and {to} memory";
    graphics_shader(function: Function, convention: Text) =
        "{function} is a graphics shader ({convention}); only compute kernels (amdgpu_kernel) \
         are compiled";
    empty_module() = "the module is empty, so it has no kernel";
    no_kernel() = "the module has no kernel: no function is defined as amdgpu_kernel";
    descriptor_name_taken(kernel: Function) =
        "{kernel}.kd has the name that the descriptor of kernel {kernel} needs";
    kernel_not_exported(kernel: Function, linkage: Text) =
        "kernel {kernel} is {linkage}, so no runtime could find it";
    kernel_private(kernel: Function) =
        "kernel {kernel} is private (internal to the module), so no runtime could find it";
    kernel_unnamed() = "a kernel name is missing: the kernel is only numbered";
    is_not_utf8() = "is not valid UTF-8, which the metadata must be";
    starts_verbatim() = "starts with \\01, which the symbol drops and the metadata keeps";
    starts_like_label() = "starts with .L, which marks a label that is left out of the symbols";
    has_version_mark() = "has an @, which the linker takes for the start of a version";
    bad_kernel_name(name: Text, problem: Phrase) = "the kernel name {name:?} {problem}";
    used_through(function: Function) = ", through {function}";
    lds_variable(variable: Variable, bytes: Number, aside: Option<Phrase>) =
        "{variable} ({bytes}{aside})";
    kernel_exceeds_lds(
        kernel: Function,
        bytes: Number,
        gpu: Text,
        limit: Number,
        aside: Vec<Phrase>,
    ) = "{kernel} needs {bytes} bytes of LDS, but {gpu} has {limit}: {aside}";
    variable_exceeds_lds(variable: Variable, bytes: Number, gpu: Text, limit: Number) =
        "{variable} needs {bytes} bytes of LDS, but {gpu} has {limit}";
    unknown_intrinsic(function: Function, aside: Phrase) =
        "{function} is no intrinsic that this LLVM knows ({aside})";
    undefined_function(function: Function, aside: Phrase) =
        "undefined function {function} ({aside})";
    undefined_variable(variable: Variable) = "undefined variable {variable}";
    wrong_processor(function: Function, own: Text, gpu: Text) =
        "{function} was built for {own} (\"target-cpu\"), but the target is {gpu}";
    unknown_processor(function: Function, own: Text) =
        "{function} has \"target-cpu\"=\"{own}\", which is no known GPU";
    sets_unknown_feature(function: Function, feature: Text) =
        "{function} sets \"{feature}\", which is no known feature";
    wrong_setting(function: Function, sign: Text, feature: Text, target: Text) =
        "{function} was built with {sign}{feature}, but the target is {target}";
    not_one_wave_size(function: Function) =
        "{function} must have exactly one of wavefrontsize32 and wavefrontsize64";
    wrong_wave_size(function: Function, size: Number, requested: Number) =
        "{function} was built with wavefrontsize{size}, but the request asks for {requested}";
    callee_of_other_wave_size(caller: Function, size: Number, callee: Function, other: Number) =
        "{caller} has wavefrontsize{size}, but can call {callee}, which has wavefrontsize{other}";
    type_nested_too_deeply(levels: Number, limit: Number) =
        "a type has {levels} levels of nesting; the limit is {limit}";
    thread_local(variable: Variable) = "{variable} is thread_local, but a GPU has no TLS";
    lds_overaligned(variable: Variable, alignment: Number, limit: Number) =
        "{variable} is aligned to {alignment} bytes, but LDS has only {limit}";
    initialized_lds(variable: Variable, space: Text) =
        "{variable} is in {space} memory, which cannot have an initializer; make it poison, and \
         store the values in the kernel";
    once_loaded() = "once loaded";
    in_code_object() = "in the code object";
    private_variable(variable: Variable) =
        "{variable} is a variable in private memory, which holds only stacks";
    holds_lds_address(holder: Variable, variable: Variable, space: Text) =
        "{holder} starts out with the address of {variable}, but {space} memory has no address \
         until a kernel runs";
    variables_too_large(
        total: Number,
        place: Phrase,
        limit: Number,
        variable: Variable,
        size: Number,
    ) =
        "the variables take {total} bytes {place}, over the size limit of {limit}; the largest \
         is {variable} with {size}";
    nothing_to_blame() =
        "no instruction fails by itself: look at inline assembly and musttail calls, or try \
         another -O level or --llvm; --emit llvm shows what the code generator was given";

    @help
    use_known_scope() =
        "write no syncscope, or \"agent\", \"workgroup\", \"wavefront\" or \"singlethread\"";
    number_the_label() =
        "use a number for the label, or llvm.amdgcn.s.getpc for an address in the code";
    drop_cpu_attributes() =
        "a function that is no kernel takes ccc or fastcc; drop the attributes that are for a \
         CPU, such as \"function-instrument\" and \"fentry-call\"";
    use_narrower_atomics() = "use atomics of at most 8 bytes, or a lock";
    align_atomic(size: Number) =
        "align the object to {size} bytes, and write `align {size}`",
        Hip | OpenCl => "align the object to {size} bytes, with __attribute__((aligned({size})))";
    use_other_atomic(scopes: Phrase) =
        "use global memory or LDS, or a loop of `cmpxchg`; {scopes}";
    compile_for_amdgcn() =
        "have the front end compile for amdgcn, or use the llvm.amdgcn.* intrinsic";
    call_plainly() = "call it with ccc or fastcc, and without operand bundles";
    clamp_exponent() = "clamp it, and pass an i32";
    use_double() = "use double, or a pair of doubles";
    build_from_i64() = "build it from operations on i64";
    pass_math_library() =
        "pass ocml.bc with --link, or start the server with --device-libs or \
         WAVESMITH_DEVICE_LIBS set to the folder of ROCm's device libraries";
    drop_strictfp() = "use the plain operation, in a function that is not strictfp";
    convert_to_float() = "convert to float first, or pass 32-bit integers";
    use_global_or_words() = "use a global pointer, or a type of 32-bit words";
    pass_words() = "give it data of 32-bit words, such as i32 or <2 x float>";
    simplify_operation() = "write it with other types, or build it from simpler operations";
    look_for_undefined_behaviour() =
        "look for an access through null, a division by zero, or a call with the wrong type";
    return_from_assembly() = "have the assembly return a value, and branch on that";
    use_llvm_23() = "compile it with LLVM 23";
    send_earlier_ir() = "send the IR from before the code generator, with plain branches";
    emit_object() = "to compile a library of device functions, use --emit object";
    pass_device_libraries() =
        "it belongs to ROCm's device libraries: pass them with --link, or start the server with \
         --device-libs or WAVESMITH_DEVICE_LIBS set to their folder";
    link_printf() =
        "printf needs the OpenCL device library, opencl.bc",
        Hip => "HIP's printf is expanded by clang: call it directly, with a literal format";
    define_or_link() =
        "a code object has no C library and no dynamic linking: define it, or pass a library \
         that does with --link";
    move_private_variable() = "make it an alloca, or put it in global memory (addrspace(1))";
    store_address_later() =
        "store the address from the kernel, or keep an offset into the variable";
}
