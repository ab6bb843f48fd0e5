//! Flat accesses and atomics.

catalogue! {
    constant() = "a constant";
    load_from(pointer: Phrase, block: Local) = "load from {pointer} in {block}";
    store_to(pointer: Phrase, block: Local) = "store to {pointer} in {block}";
    call_on(intrinsic: Text, pointer: Phrase, block: Local) =
        "{intrinsic} on {pointer} in {block}";
    atomic_on(pointer: Phrase, block: Local) = "atomic on {pointer} in {block}";
    pointer_never_valid() = "the pointer is null or undefined, or the code never runs";
    access_volatile(space: Text) = "the pointer is {space}, but the access is volatile";
    access_without_form(space: Text) =
        "the pointer is {space}, but the operation has no form for that space";
    constant_address() = "it is a constant address in no known space";
    comes_from(subject: Phrase, caller: Function) = "{subject} comes from {caller}";
    returned_by(function: Function) = "it is returned by {function}";
    more_calls() = "and so on, through more calls";
    space(space: Text) = "{space}";
    space_from(space: Text, caller: Function) = "{space} from {caller}";
    spaces_passed(subject: Phrase, first: Phrase, second: Phrase) =
        "{subject} is {first} and {second}";
    spaces_chosen(subject: Phrase, first: Phrase, second: Phrase) =
        "{subject} is {first} or {second}";
    pointer_kept_in(slot: Phrase, function: Function) = "the pointer kept in {slot} in {function}";
    points_to_copy() = "points to a copy that the call makes";
    may_come_through_pointer() = "may come from a call through a pointer";
    may_come_from_outside() = "may come from outside the module";
    is_loaded() = "is loaded from memory";
    is_made_from_integer() = "is made from an integer";
    may_leave_tested_space() =
        "is an offset without inbounds, which may lead into a space that a test has ruled out";
    is_extracted() = "is taken out of an aggregate";
    is_returned_unseen(callee: Function) =
        "is returned by {callee}, whose body is absent or replaceable";
    is_returned_indirectly() = "is returned by an indirect call or by assembly";
    is_not_followed() = "comes from an operation that is not followed";
    more_flat_functions(count: Number) =
        "{count|one|#} more {count|function has|functions have} a few such accesses";
    flat_accesses(count: Number, function: Function, reason: Phrase) =
        "{count|an access|# accesses} in {function} {count|stays|stay} flat: {reason}";
    flat_as_volatile() = "a volatile access is never moved";
    flat_without_form() = "the operation has no form for the pointer's address space";
    flat_for_callers() = "callers pass pointers to different address spaces";
    flat_by_choice() = "the pointer is chosen at run time from different address spaces";
    flat_from_outside() = "the pointer may come from outside the module";
    flat_through_pointer() = "the pointer is an argument of a function that is called indirectly";
    flat_as_loaded() = "the pointer is loaded from memory";
    flat_from_integer() = "the pointer is made from an integer";
    flat_after_offset() = "the pointer is moved after its address space was tested";
    flat_untraced() = "the pointer's origin cannot be followed";
    atomic_loops(
        count: Number,
        space: Text,
        operation: Text,
        function: Function,
        gpu: Text,
        reason: Phrase,
    ) =
        "{count|the|#} {space} atomic {operation}{count||s} in {function} {count|becomes a \
         compare-and-swap loop|become compare-and-swap loops} on {gpu}: {reason}";
    no_atomic_instruction(space: Text) =
        "it has no such instruction for this type in {space} memory";
    atomic_flushes_denormals() = "the instruction flushes denormals, and the function keeps them";
    atomic_needs_coarse_memory() = "the instruction may not work on fine-grained or remote memory";

    @help
    or_declare_space(advice: Phrase) =
        "{advice}, or give it its address space if that is always the same: addrspace(1) for \
         global memory, 3 for LDS or 5 for the stack",
        Hip => "{advice}, or declare its space if that is always the same: \
                __attribute__((address_space(N))), with a cast, for 1 (global), 3 (LDS) or 5 \
                (stack)",
        OpenCl => "{advice}, or declare its space if that is always the same: global, local or \
                   private",
        Triton => "{advice}";
    use_relaxed_atomic() = "use a relaxed atomic load or store in place of volatile";
    keep_in_global_memory() =
        "keep this data in global memory, or use a plain load or store on it";
    inline_or_copy() =
        "inline the function where the spaces meet (alwaysinline), or give each space its own \
         copy of it",
        Hip => "inline the function where the spaces meet (__forceinline__), or give each space \
                its own copy of it, as with a template parameter",
        OpenCl => "inline the function where the spaces meet (__attribute__((always_inline))), \
                   or give each space its own copy of it",
        Triton => "drop noinline=True from the function where the spaces meet";
    keep_one_space() =
        "keep all that it reaches in one space, or load from both with safe indices and choose \
         between the values; the optimiser merges `c ? a[i] : b[i]` into one flat load";
    make_internal() =
        "make the function that takes it internal",
        Hip | OpenCl => "make the function that takes it static";
    call_directly() =
        "call that function directly instead of through a pointer, pass small data by value",
        Hip => "call that function directly instead of virtually or through a pointer, pass \
                small data by value";
    store_index() = "store an index into a buffer that is a kernel argument instead";
    offset_pointer() =
        "add offsets to the pointer itself, with getelementptr",
        Hip | OpenCl => "add offsets to the pointer itself, as a char pointer",
        Triton => "add offsets to the pointer itself";
    test_after_offset() = "test the pointer after it is moved";
    pass_pointer_down() = "pass it down from the kernel as a plain argument";
    narrow_scope() =
        "if only this GPU uses the memory meanwhile, narrow the scope to syncscope(\"agent\")",
        Hip => "if only this GPU uses the memory meanwhile, narrow the scope to \
                __HIP_MEMORY_SCOPE_AGENT",
        OpenCl => "if only this GPU uses the memory meanwhile, narrow the scope to \
                   memory_scope_device",
        Triton => "if only this GPU uses the memory meanwhile, narrow the scope with \
                   scope=\"gpu\"";
    promise_memory(promises: Vec<Text>, metadata: Vec<Text>) =
        "give the atomicrmw {metadata*, or }; that is a promise about the memory or its values, \
         which only you can make",
        Hip => "put it in a block marked [[clang::atomic({promises})]]; that is a promise about \
                the memory or its values, which only you can make",
        OpenCl => "put it in a block marked __attribute__((atomic({promises}))); that is a \
                   promise about the memory or its values, which only you can make",
        Triton => "reduce within the block first, as with tl.sum, so that fewer atomics are left";
    use_global_pointer() = "use a global pointer: through one it would be one instruction";
    use_native_atomic() =
        "use a type and an operation that the GPU has, such as a 32-bit integer add, or combine \
         the values within the wave first, so that one lane does the atomic";
}
