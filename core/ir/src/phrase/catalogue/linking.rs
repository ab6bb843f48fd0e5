//! The linker, and faults of Wavesmith's own.

catalogue! {
    fault(problem: Phrase, complaint: Quote) = "{problem}: {complaint}";
    unit_unparsed() = "a unit does not parse";
    unit_lacks_function() = "a unit lacks a function";
    rewrite_invalid() = "a rewrite left invalid IR";
    output_too_large(size: Number, limit: Number) =
        "the output has {size} bytes, over the size limit of {limit}";
    batch_lacks_symbol() = "a batch lacks a symbol";
    repair_failed() = "a repair failed";
    compiled_again() =
        "this is a fault in Wavesmith, so the module was compiled again, whole and without \
         Wavesmith's own optimisations";
    units_do_not_link(message: Phrase) = "the module's units do not link: {message}";
    kernel_without_unit() = "a linked kernel is in no unit";
    no_code() = "no code can be made from this IR, so the report has no kernels";
    note_too_large() = "a note is over the size limit of ELF";
    versioned_kernel_name(name: Text) =
        "the kernel name `{name}` holds `@`, which starts a symbol version";
    code_object_too_large(total: Number, gibibytes: Number) =
        "the code object would take {total} bytes when loaded, over the size limit of \
         {gibibytes} GiB";
    not_one_metadata_note() = "the code object does not have exactly one metadata note";
    assembly_wrote_notes() =
        "module-level or inline assembly may have written to the section `.note`";
    descriptor_not_exported(name: Text, reason: Phrase) =
        "kernel `{name}` is not exported: {reason}";
    not_in_metadata() = "the metadata omits it";
    wrong_descriptor(descriptor: Text) = "its metadata does not point to `{descriptor}`";
    no_descriptor(descriptor: Text) = "a loader would not find the symbol `{descriptor}`";
    no_unit() = "there is no unit";
    not_relocatable() = "the file is not a relocatable object for an AMD GPU";
    code_object_for_another(gpu: Text) = "the code object is not for {gpu}";
    lld_out_of_memory(complaint: Quote) = "lld cannot start within the memory limit: {complaint}";
    lld_not_started(complaint: Quote) = "lld cannot start: {complaint}";
    malformed_object(complaint: Quote) = "the object file is malformed: {complaint}";
    units_not_combined(complaint: Quote) = "the units cannot be combined: {complaint}";
    no_metadata() = "no object has AMDHSA metadata";
    metadata_not_a_map() = "it is not a MessagePack map";
    metadata_without_name() = "a kernel has no name";
    kernel_name_not_utf8(name: Text) = "the kernel name `{name}` is not UTF-8";
    kernel_described_twice(name: Text) = "the metadata describes kernel `{name}` twice";
    printf_formats_collide(id: Text) = "two printf formats have the number {id}";
    notes_disagree(key: Text, detail: Option<Phrase>) =
        "the metadata notes disagree on `{key}`{detail}";
    both_values(one: Text, other: Text) = ": `{one}` and `{other}`";
    metadata_of_wrong_type(key: Text) = "`{key}` has the wrong type";
    malformed_metadata(reason: Phrase) = "an AMDGPU metadata note is malformed: {reason}";
    assembly_wrote_metadata() = "module-level or inline assembly may have written it";
    lld_crashed(status: Text) = "lld crashed with status {status}";
    undefined_symbol(name: Text) = "undefined symbol `{name}`";
    lld_says(complaint: Quote) = "{complaint}";
    repair_invalid() = "a repair left invalid IR";

    @help
    allocate_buffers() = "allocate large buffers at run time, and pass them as kernel arguments";
    export_kernel() =
        "a kernel needs external linkage, default or protected visibility, and a name";
    link_opencl_library() =
        "printf needs the OpenCL runtime library: pass ROCm's opencl.bc with `--link`";
}
