//! Reading a module and its libraries.

catalogue! {
    older_engine(first: Number, major: Number) =
        "LLVM {first} cannot read the module whole, so it goes to LLVM {major}, which has more \
         known faults";
    too_new_for_server(engines: Vec<Text>, reason: Phrase) =
        "the module is too new for LLVM {engines* and LLVM }, the engines at hand: {reason}";
    too_new_for_request(engines: Vec<Text>, installed: Vec<Text>, reason: Phrase) =
        "the module is too new for LLVM {engines* and LLVM }, which the request names; the \
         server has LLVM {installed* and LLVM }: {reason}";
    assembly_reads_file(complaint: Quote) =
        "assembly cannot read files with .include or .incbin: {complaint}";
    llvm_says(complaint: Quote) = "{complaint}";
    loop_not_transformed(complaint: Quote) = "{complaint}";
    alignment_too_large(symbol: Variable, bytes: Number, limit: Number) =
        "{symbol} is aligned to {bytes} bytes, over the size limit of {limit} for an alignment";
    allocas_moved(count: Number) = "allocas moved from address space 0 to addrspace(5): {count}";
    feature_removed(major: Number, feature: Text) =
        "LLVM {major} no longer has the feature {feature}";
    feature_too_new(major: Number, feature: Text) =
        "LLVM {major} does not yet have the feature {feature}";
    features_ignored(major: Number, features: Text) =
        "LLVM {major} has no such feature to switch off: {features}";
    kernels_not_left_out() = "kernels cannot be left out";
    unknown_version_flag(flag: Text, found: Phrase) =
        "unsupported code object version: the module flag {flag} is {found}, and must be 400, \
         500 or 600";
    number(number: Number) = "{number}";
    not_a_number() = "not a number";
    version_mismatch(requested: Number, version: Number) =
        "the request asks for code object version {requested}, but the module was built for \
         version {version}";
    generic_needs_version(gpu: Text, version: Number) =
        "{gpu} needs code object version 6, not {version}";
    elf_file() = "an ELF file, which is already compiled";
    offload_bundle() =
        "a clang offload bundle; take the device's module out with clang-offload-bundler \
         --unbundle, or compile with --no-gpu-bundle-output";
    compressed_offload_bundle() =
        "a compressed clang offload bundle; take the device's module out with \
         clang-offload-bundler --unbundle";
    offload_binary() =
        "an LLVM offload binary; take the device's module out with llvm-offload-binary";
    archive() = "an archive; send its members one by one";
    damaged_bitcode() = "bitcode that was damaged by being decoded as text; send the file's bytes";
    spirv() = "SPIR-V; translate it with llvm-spirv -r";
    mlir_bytecode() = "MLIR bytecode; translate it with mlir-translate";
    gzip_file() = "compressed with gzip; unpack it first";
    zstd_file() = "compressed with zstd; unpack it first";
    not_ir(format: Phrase) = "the input is not LLVM IR but {format}";
    unreadable_bitcode(complaint: Quote) = "cannot read the bitcode: {complaint}";
    why_bitcode_is_unreadable() =
        "it may be cut short, hold several modules, or come from a newer LLVM";
    undecodable_text(complaint: Quote) = "cannot decode the text: {complaint}";
    empty_input() = "the input is empty";
    textual_offload_bundle() =
        "the input is not one module but a clang offload bundle in text; take the device's \
         module out with clang-offload-bundler --unbundle --type=ll, or compile with \
         --no-gpu-bundle-output";
    syntax_error(line: Number, column: Number, complaint: Quote) =
        "line {line}, column {column}: {complaint}";
    source_line(line: Quote) = "{line}";
    later_address_space(space: Number) = "its datalayout has addrspace({space}), which came later";
    later_triple(triple: Text) = "its triple, {triple}, came with LLVM 23";
    wrong_processor_in_triple(triple: Text, gpu: Text) =
        "the module was built for {triple}, but the target is {gpu}";
    only_rocm_kernels() =
        "only compute kernels for ROCm are compiled; PAL and Mesa shaders can be analysed";
    no_r600() = "R600 GPUs, which came before GCN, are not supported";
    compile_for_amd() = "compile the source again for an AMD GPU";
    wrong_triple(triple: Text, expected: Text, problem: Phrase) =
        "the module is for {triple}, not {expected}: {problem}";
    wrong_layout(difference: Phrase) = "the module's datalayout is not AMDGPU's: {difference}";
    layout_of_module(layout: Text) = "the module has \"{layout}\"";
    layout_of_target(layout: Text) = "AMDGPU has \"{layout}\"";
    big_endian() = "it is big-endian";
    type_laid_out_otherwise(
        ty: Text,
        size: Number,
        alignment: Number,
        gpu_size: Number,
        gpu_alignment: Number,
    ) =
        "{ty} has size {size} and alignment {alignment} there, but {gpu_size} and \
         {gpu_alignment} on the GPU";
    allocas_elsewhere(space: Text) = "it puts allocas in addrspace({space})";
    functions_elsewhere(space: Text) = "it puts functions in addrspace({space})";
    foreign_layout_part(part: Text) = "its part {part} has no equal on the GPU";
    measure_differs(ty: Text, measure: Text, own: Number, target: Number) =
        "{ty} has {measure} {own} there, but {target} on the GPU";
    in_library(number: Number, message: Phrase) = "in library {number}: {message}";
    the_libraries() = "the libraries";
    device_library(name: Text) = "{name}";
    library(number: Number) = "library {number}";
    cannot_link(library: Phrase, complaint: Quote) = "cannot link {library}: {complaint}";
    version_emitted(version: Number) = "code object version {version} is being emitted";
    wave_size_is(size: Number) = "the wavefrontsize is {size}";
    isa_version_is(gpu: Text, version: Number) = "{gpu} is {version}";
    control_conflicts(variable: Variable, found: Number, fact: Phrase) =
        "{variable} is {found}, but {fact}";
    libraries_for_one_wave_size() =
        "the kernels differ in wavefrontsize, but the device libraries that they call are set up \
         for one size; compile them as separate modules";
    selection_unparsed() = "the selected kernels do not parse";
    handlers_not_removed() = "handlers cannot be removed";
    dependent_libraries() =
        "the module names dependent libraries (!llvm.dependent-libraries), but the server opens \
         no files for a request; send them with --link instead";
    ifunc(function: Function) = "{function} is an ifunc, which no loader for a GPU resolves";
    debug_version_unknown() =
        "debug information is ignored: the module has no \"Debug Info Version\" flag that this \
         LLVM reads";
    debug_information_invalid(complaint: Quote) =
        "invalid debug information is ignored: {complaint}";
    verifier_refuses(complaint: Quote) = "LLVM's verifier refuses the module: {complaint}";

    @help
    install_newer_llvm() =
        "it comes from a newer LLVM: install that where the server finds it, or name it in \
         WAVESMITH_LLVM_LIBRARY or wavesmithd's --llvm-library, and start the server anew";
    allocate_aligned() = "allocate it at run time, or align a pointer into it";
    set_code_object_version() =
        "set the module flag amdhsa_code_object_version, or pass --code-object-version";
}
