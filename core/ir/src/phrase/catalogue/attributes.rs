//! Attributes that are malformed or false, and why each has its value.

catalogue! {
    is_recursive() = "is part of a cycle of calls";
    may_unwind() = "has an instruction that may unwind";
    is_declared_convergent() = "is declared convergent";
    is_graphics() = "has a graphics calling convention";
    shape_of_agprs() = "a minimum and perhaps a maximum, such as \"0\"";
    names_agprs(count: Number) = "needs {count} AGPRs for registers that it names";
    shape_of_cluster() = "three sizes, such as \"2,2,1\"";
    shape_of_waves() = "a minimum and perhaps a maximum, such as \"2,4\"";
    bounds_reversed(least: Number, most: Number) =
        "its minimum, {least}, is above its maximum, {most}";
    too_many_waves(gpu: Text, limit: Number) =
        "{gpu} runs at most {limit} waves per EU, so it is ignored";
    shape_of_counts() = "three counts, such as \"64,1,1\"";
    shape_of_work_group() = "a minimum and a maximum, such as \"1,256\"";
    impossible_work_group(least: Number, most: Number, limit: Number) =
        "no work-group has from {least} to {most} work-items: the bounds must be in order, and \
         from 1 to {limit}";
    has_malformed_required_size() = "has a reqd_work_group_size that is not three integers";
    has_required_size(x: Number, y: Number, z: Number, total: Number) =
        "has reqd_work_group_size {x}, {y}, {z}, which is {total} work-items";
    required_size_out_of_range(claim: Phrase, attribute: Text, least: Number, most: Number) =
        "{claim}, but \"{attribute}\" allows {least} to {most}";
    malformed_attribute(shape: Phrase) = "it must be {shape}, in unsigned 32-bit integers";
    has_bad_attribute(attribute: Text, problem: Phrase) = "has {attribute}, but {problem}";
    reads_hidden_argument(offset: Number) = "reads the hidden argument at offset {offset}";
    uses_hidden_arguments() = "uses the hidden arguments at unknown offsets";
    is_only_declared() = "is only declared";
    may_be_replaced() = "may be replaced when it is linked";
    is_naked() = "is naked";
    calls_profiling_hook() = "calls a profiling hook";
    is_sanitized() = "is built with a sanitizer";
    has_wide_flat_atomic() = "has a 64-bit flat atomic";
    has_mixed_memmove() = "has a memmove between a flat and a 32-bit pointer";
    casts_private_pointer() = "casts a private pointer to a flat one";
    casts_lds_pointer() = "casts an LDS pointer to a flat one";
    uses_lds_variable() = "uses an LDS variable, and traps if no kernel allocates it";
    calls(callee: Function) = "calls {callee}";
    has_assembly() = "has inline assembly";
    calls_indirectly() = "makes an indirect call";
    may_run_anything(deed: Phrase) = "{deed}, which may run any code";
    passes_variable_arguments(deed: Phrase) =
        "{deed}, which takes a flat pointer to its variable arguments";
    reaches_unknown_function(deed: Phrase) = "{deed} to an unknown function";
    does_convergent(deed: Phrase) = "{deed}, which is convergent";
    calls_function(caller: Phrase, callee: Phrase) = "{caller} calls {callee}";
    is_called_by(callee: Phrase, caller: Phrase) = "{callee} is called by {caller}";
    through_more_calls(link: Phrase, more: Number) = "{link} through {more} more";
    does(subject: Phrase, deed: Phrase) = "{subject} {deed}";
    has_attribute(attribute: Text) = "has {attribute}";
    lacks_attribute(attribute: Text) = "has no \"{attribute}\"";
    has_unknown_callers() = "may be called from outside the module or through a pointer";
    of_parts(parts: Vec<Text>, cause: Phrase) = "{parts}: {cause}";
    more_not_listed(count: Number) = "{count} more of this kind are not listed";
    claims(attribute: Text) = "claims {attribute}";
    is_not_marked(attribute: Text) = "is not marked {attribute}";
    among_callees() = " among its callees";
    among_callers() = " among its callers";
    attribute_set(attribute: Text) = "it now has {attribute}";
    attribute_removed() = "the attribute was removed";
    false_claim(
        subject: Phrase,
        claim: Phrase,
        aside: Option<Phrase>,
        origin: Option<Phrase>,
        remedy: Phrase,
    ) = "{subject} {claim}, but{aside} {origin}; {remedy}";

    @help
}
