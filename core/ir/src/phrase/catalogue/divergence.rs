//! Why values diverge, and what that costs.

catalogue! {
    sunk(value: Local, function: Function, from: Local, to: Local) =
        "the convergent call {value} in {function} was sunk from {from} to {to}, across uniform \
         branches";
    mask_overlooked() = "LLVM overlooks that the mask applied to workitem.id.x diverges";
    operands_overlooked() = "LLVM overlooks that both its operands diverge";
    reads_private_memory() = "each lane reads its own private memory";
    differs_by_lane() = "it gives lanes different results from uniform operands";
    reached_from_different_iterations() = "lanes reach it from different iterations";
    kept_in_vector_register(value: Local, function: Function) =
        "{value} in {function} may differ between lanes, but LLVM could take it for uniform; it \
         is kept in a vector register";
    wants_scalar(assembly: Text, function: Function, value: Local, constraint: Text) =
        "the inline assembly {assembly:?} in {function} wants {value} in a scalar register \
         (constraint {constraint:?})";
    scalar_operand_diverges(subject: Phrase) =
        "{subject}, but that value diverges: it differs between lanes";
    scalar_operand_may_diverge(subject: Phrase) =
        "{subject}, but that value may diverge, so the assembly runs in a loop, once for each \
         value in the wave";
    leaves_own_cycle() = "lanes leave the cycle that computes it in different iterations";
    barrier() = "a barrier";
    call_reaching_barrier(callee: Function) = "a call of {callee}, which reaches a barrier,";
    divergent_barrier(subject: Phrase, block: Local, function: Function, branch: Local) =
        "{subject} in {function}, at {block}, is under the divergent branch at {branch}, so \
         some work-items may not reach it";
    found_in(subject: Phrase, function: Function) = "{subject} in {function}";
    branch(block: Local) = "the branch at {block}";
    some_branch() = "a branch";
    tangled_flow(branch: Phrase) = "{branch}, in control flow too tangled to follow";
    paths_meet(branch: Phrase, block: Local) = "paths from {branch} meet at {block}";
    paths_return_apart(branch: Phrase) = "paths from {branch} return apart";
    lanes_leave_cycle(header: Local) = "lanes leave the cycle at {header} in different iterations";
    splits_irreducible_cycle(branch: Phrase, header: Local) =
        "{branch} splits the irreducible cycle at {header}";
    intrinsic(intrinsic: Text) = "{intrinsic}";
    call_of_unknown_body(callee: Function) = "a call of {callee}, whose body is not known,";
    assumed_divergent() = "everything is assumed to diverge";
    own_input(function: Function) = "each lane of {function} has its own input";
    any_caller(function: Function) = "a caller of {function} may pass anything";
    private_load() = "a load from private memory";
    flat_load() = "a flat load that may read private memory";
    atomic_operation() = "an atomic operation";
    vector_assembly() = "inline assembly with a vector result";
    private_address() = "the flat address of private memory";
    indirect_call() = "an indirect call";
    unknown_instruction() = "an instruction of unknown effect";
    diverges_from(source: Phrase, function: Function) = "{source} in {function}";
    diverges() = "diverges";
    may_diverge() = "may diverge";
    more_like_it(count: Number) = " (and {count} more like it)";
    divergent_sides(
        function: Function,
        certainty: Phrase,
        longest: Number,
        shortest: Number,
        aside: Option<Phrase>,
    ) =
        "this branch in {function} {certainty}: a wave runs both sides in turn, of about \
         {longest} and {shortest} instructions{aside}";
    divergent_switch(
        function: Function,
        certainty: Phrase,
        count: Number,
        work: Number,
        aside: Option<Phrase>,
    ) =
        "this switch in {function} {certainty}: a wave runs up to {count} cases in turn, of \
         about {work} instructions in all{aside}";
    divergent_guard(function: Function, certainty: Phrase, work: Number, aside: Option<Phrase>) =
        "this branch in {function} {certainty} on data: the lanes that skip it wait through \
         about {work} instructions{aside}";
    divergent_loop(function: Function, certainty: Phrase, work: Number, aside: Option<Phrase>) =
        "this loop in {function} {certainty} on data: a wave repeats about {work} instructions \
         until its last lane is done{aside}";
    divergent_call(function: Function, certainty: Phrase, aside: Option<Phrase>) =
        "this indirect call in {function} {certainty}: a wave calls each of its lanes' targets \
         in turn{aside}";
    the_load(subject: Phrase) = "the load {subject}";
    the_recurrence(subject: Phrase) = "{subject}, a recurrence";
    the_hash(subject: Phrase) = "{subject}, a hash";
    short_rows_overlooked() =
        "without uniform-work-group-size, a group at the edge of the grid may have shorter rows \
         than reqd_work_group_size says";

    @help
    read_first_lane() =
        "if all lanes have the same value, pass it through llvm.amdgcn.readfirstlane; if not, \
         use a vector instruction and the constraint \"v\"",
        Hip | OpenCl => "if all lanes have the same value, pass it through \
                         __builtin_amdgcn_readfirstlane; if not, use a vector instruction and \
                         the constraint \"v\"",
        Triton => "use a vector instruction and the constraint \"v\"";
    move_barrier() =
        "move the barrier out of the branch, and guard only the work before and after it";
    check_lanes_differ() = "check that lanes do differ here: if they never do, nothing is lost";
    group_by_target() =
        "group the work by target, or switch on a tag and call directly, which also lets the \
         callees be inlined";
    choose_by_wave() =
        "choose the side by wave or by work-group, and renumber the work so that neighbouring \
         lanes do the same",
        Hip => "choose the side by wave (threadIdx.x / warpSize) or by block, and renumber the \
                work so that neighbouring lanes do the same",
        OpenCl => "choose the side by wave (get_local_id(0) / the wave's size) or by work-group, \
                   and renumber the work so that neighbouring lanes do the same",
        Triton => "choose the side by program (tl.program_id), or compute both and select with \
                   tl.where";
    sort_items() =
        "sort or bin the items so that neighbouring lanes take the same side, or move what the \
         sides share out of them and select only the operands";
    compact_items() =
        "if few lanes of a wave pass, collect the items that do into a list and process that; if \
         most pass, little is lost";
    balance_items() =
        "give neighbouring lanes items of like length, let a whole wave share one long item, or \
         use a method with a fixed number of steps";
}
