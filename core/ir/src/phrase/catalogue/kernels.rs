//! A kernel as a whole: spills, scratch memory and occupancy.

catalogue! {
    dynamic_alloca(value: Local, function: Function) =
        "{value} in {function} is allocated at run time";
    calls_through_pointer(function: Function) = "{function} calls through a pointer";
    calls_undefined(caller: Function, callee: Function) =
        "{caller} calls {callee}, which is defined elsewhere";
    array_in_memory(value: Local, function: Function, bytes: Number) =
        "{value} in {function}, of {bytes} bytes, is still in memory after the optimiser";
    indexed_by_data(aside: Option<Phrase>) =
        "its index{aside} is known only when the kernel runs";
    indexed_by_counter(aside: Option<Phrase>) =
        "its index{aside} counts a loop that was not unrolled";
    room_with_data_index(bytes: Number) =
        "with such an index, only an array of up to about {bytes} bytes fits in registers";
    array_exceeds_vgprs(needed: Number, allowed: Number) =
        "it would take {needed} VGPRs, and the kernel may have {allowed}";
    address_in_call(aside: Option<Phrase>) =
        "its address goes to a call{aside} that was not inlined";
    spills_vgprs(kernel: Function, vgprs: Number, bytes: Number, aside: Option<Phrase>) =
        "{kernel} spills {vgprs} VGPR{vgprs||s}, and has {bytes} bytes of scratch for each \
         lane{aside}";
    spills_to_agprs(kernel: Function, vgprs: Number, aside: Option<Phrase>) =
        "{kernel} spills {vgprs} VGPR{vgprs||s}, to AGPRs only{aside}";
    also_spills_sgprs(sgprs: Number) = "; it also spills {sgprs} SGPR{sgprs||s}";
    held_by_vgpr_limit(requested: Number, effective: Number) =
        "its limit of {requested} (amdgpu-num-vgpr) holds it to {effective} VGPRs";
    held_by_waves(waves: Number, allowed: Number) =
        "amdgpu-waves-per-eu asks for at least {waves} waves, which leaves each {allowed} VGPRs",
        Triton => "waves_per_eu={waves} leaves each wave {allowed} VGPRs";
    held_by_default_work_group(size: Number, allowed: Number) =
        "it has no launch bound below {size} work-items, so it is compiled for a work-group of \
         that size, which leaves each wave {allowed} VGPRs",
        Triton => "its num_warps make a work-group of {size} work-items, which leaves each wave \
                   {allowed} VGPRs";
    held_by_work_group(size: Number, allowed: Number) =
        "a work-group of {size} work-items must fit, which leaves each wave {allowed} VGPRs";
    lds_limit_at_size(size: Number, bytes: Number, waves: Number, now: Number) =
        "in groups of {size}, its {bytes} bytes of LDS allow {waves} wave{waves||s}, with or \
         without that bound; the figure of {now} is for larger groups";
    held_by_gpu(gpu: Text, most: Phrase) =
        "it needs more at once than a wave can have on {gpu}, which is {most}";
    vgprs_and_agprs_of_gpu() = "256 VGPRs and 256 AGPRs";
    vgprs(vgprs: Number) = "{vgprs} VGPRs";
    spills_sgprs(kernel: Function, sgprs: Number) =
        "{kernel} spills {sgprs} SGPR{sgprs||s} to the lanes of VGPRs";
    held_by_sgpr_limit(requested: Number, effective: Number) =
        "its limit of {requested} (amdgpu-num-sgpr) holds it to {effective} SGPRs";
    sgprs_of_code_generator() =
        "the code generator fills them with the constants, offsets and masks that it keeps \
         for later; such a spill touches no memory, and matters only in a hot loop";
    recursive_callee() = "a function that it calls is recursive";
    unbounded_stack(kernel: Function, aside: Option<Phrase>) =
        "{kernel} has a stack of unknown size{aside}";
    beyond_scratch(bytes: Number) = ", beyond {bytes} bytes of scratch for each lane";
    has_scratch(kernel: Function, bytes: Number) =
        "{kernel} has {bytes} bytes of scratch for each lane";
    callees_use_scratch() = "functions that were not inlined save or spill registers there";
    low_occupancy(kernel: Function, waves: Number, most: Number, cuts: Vec<Phrase>, next: Number) =
        "{kernel} has an occupancy of {waves} of {most} waves; {cuts* and } would give {next}";
    step_adds_no_group(waves: Number, size: Number) =
        "waves come in whole work-groups of {size} work-items, so room for {waves} would add none";
    counts_double() = " (it counts double on this GPU)";
    room_for_lds(waves: Number, bytes: Number) = ": {waves} waves leave it {bytes} bytes";
    cut_vgprs_and_agprs(needed: Number, used: Number) =
        "{needed} VGPRs and AGPRs in place of {used}";
    cut_vgprs(needed: Number, used: Number) = "{needed} VGPRs in place of {used}";
    cut_agprs(needed: Number, used: Number) = "{needed} AGPRs in place of {used}";
    cut_sgprs(needed: Number, used: Number) = "{needed} SGPRs in place of {used}";
    cut_lds(needed: Number, used: Number) = "{needed} bytes of LDS in place of {used}";
    resize_work_group(needed: Number, used: Number) =
        "{needed} work-items in a group in place of {used}";
    lds_uncounted(kernel: Function, waves: Number, aside: Option<Phrase>) =
        "the occupancy of {kernel}, {waves}, does not count the LDS added at launch{aside}";
    lds_that_lowers(bytes: Number) =
        "; more than {bytes} bytes of it for each work-group lower it";
    launch_exceeds_lds(kernel: Function, added: Number, bytes: Number, gpu: Text, limit: Number) =
        "{kernel} cannot be launched with {added} bytes of LDS on top of its own {bytes}: {gpu} \
         has {limit}";
    tune_command(file: File, arguments: Vec<Word>) = "wavesmith tune {file} {arguments* }";

    @help
    raise_vgpr_limit(command: Phrase) =
        "raise or remove the limit; to see the spills at each, run {command}";
    ask_for_fewer_waves(vgprs: Number) =
        "ask for fewer in \"amdgpu-waves-per-eu\", for up to {vgprs} VGPRs",
        Hip => "ask for fewer, for up to {vgprs} VGPRs: it is amdgpu_waves_per_eu or the second \
                argument of __launch_bounds__",
        OpenCl => "ask for fewer in __attribute__((amdgpu_waves_per_eu)), for up to {vgprs} VGPRs",
        Triton => "lower waves_per_eu, for up to {vgprs} VGPRs";
    declare_work_group() = "declare the size that it is launched with";
    shrink_work_group() = "launch smaller work-groups";
    bound_work_group(advice: Phrase, size: Number, vgprs: Number, waves: Number) =
        "{advice}; {size} would allow {vgprs} VGPRs: \"amdgpu-flat-work-group-size\"=\"1,{size}\"",
        Hip => "{advice}; {size} would allow {vgprs} VGPRs: __launch_bounds__({size})",
        OpenCl => "{advice}; {size} would allow {vgprs} VGPRs: \
                   __attribute__((amdgpu_flat_work_group_size(1, {size})))",
        Triton => "num_warps={waves} would allow {vgprs} VGPRs, if the tiles shrink with it";
    keep_fewer_values() =
        "keep fewer values live in each work-item: smaller tiles, less unrolling, or more \
         work-items for the same tile",
        Triton => "keep fewer values live in each lane: smaller blocks, fewer num_stages, or \
                   more num_warps for the same block";
    raise_sgpr_limit() = "raise or remove the limit";
    keep_fewer_uniform_values() =
        "keep fewer uniform values live: kernel arguments, pointers and the masks of nested \
         divergent branches all take SGPRs";
    unroll_less() =
        "less unrolling, or fewer items for each work-item, leaves less to keep",
        Triton => "smaller blocks leave less to keep";
    bound_stack() =
        "the runtime must guess the stack's size, and an overflow goes unchecked: use loops, \
         direct calls and arrays of fixed size";
    keep_array_in_registers() =
        "an array stays in registers if every index is a constant and its address goes nowhere else";
    shrink_or_share_array(reason: Phrase) =
        "{reason}: shrink it, or put it in LDS, with a slice for each work-item or as one copy \
         that atomics update",
        Hip => "{reason}: shrink it, or make it __shared__, with a slice for each thread or as one \
                copy that atomics update",
        OpenCl => "{reason}: shrink it, or put it in local memory, with a slice for each work-item \
                   or as one copy that atomics update";
    flatten_array() =
        "with such an index, only a flat array of plain numbers stays in registers: make one for \
         each field, and do not cast it or mark it volatile";
    unroll_loop_of_array() =
        "give that loop a constant count, and unroll it",
        Hip | OpenCl => "give that loop a constant count, and #pragma unroll";
    inline_callees_of_array() =
        "inline the callee, with alwaysinline",
        Hip => "inline the callee, with __forceinline__",
        OpenCl => "inline the callee, with __attribute__((always_inline))";
    inline_callees() =
        "inline them, with alwaysinline",
        Hip => "inline them, with __forceinline__",
        OpenCl => "inline them, with __attribute__((always_inline))",
        Triton => "inline them: drop noinline=True";
    limit_vgprs(limit: Number, aside: Option<Phrase>, waves: Number, command: Phrase) =
        "cap its VGPRs with \"amdgpu-num-vgpr\"=\"{limit}\"{aside}; it may spill, and to see how \
         much, run {command}",
        Hip | OpenCl => "cap its VGPRs with __attribute__((amdgpu_num_vgpr({limit}))){aside}; it \
                         may spill, and to see how much, run {command}",
        Triton => "cap its VGPRs with waves_per_eu={waves}; it may spill, and to see how much, \
                   run {command}";
    limit_sgprs(limit: Number, waves: Number, command: Phrase) =
        "cap its SGPRs with \"amdgpu-num-sgpr\"=\"{limit}\"; to see what it costs, run {command}",
        Hip | OpenCl => "cap its SGPRs with __attribute__((amdgpu_num_sgpr({limit}))); to see \
                         what it costs, run {command}",
        Triton => "cap its SGPRs with waves_per_eu={waves}; to see what it costs, run {command}";
    use_less_lds() =
        "use smaller tiles, reuse one buffer for several stages, or share the same LDS among \
         more work-items",
        Triton => "use smaller blocks or fewer num_stages, or share the same LDS among more \
                   num_warps";
    give_dynamic_lds(aside: Option<Phrase>) =
        "give the size of the LDS added at launch with --dynamic-lds, as it may be the real \
         limit{aside}",
        Triton => "give the size of the LDS added at launch, kernel.metadata.shared, with \
                   --dynamic-lds, as it may be the real limit{aside}";
    state_dynamic_lds() = "--dynamic-lds gives its size";
}
