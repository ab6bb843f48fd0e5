//! Why kernels are compiled together.

catalogue! {
    whole_after_fault() = "the first attempt met a fault in Wavesmith";
    whole_on_request() = "the request asks for the module to be compiled whole";
    whole_without_kernel() = "the module has no kernel";
    whole_for_output() = "only a code object can be put together from several units";
    whole_for_assembly() = "the module has module-level assembly, which any kernel may depend on";
    whole_for_lists() = "the module has constructors, destructors or another list of symbols";
    whole_for_gds() = "the module has variables in GDS, whose layout all kernels share";
    whole_for_address_space() = "a variable is in an address space that units cannot share";
    whole_for_llvm_variable() =
        "the module has one of LLVM's own variables, such as a table of lowered LDS";
    whole_for_verbatim_name() = "a name starts with \\01, so two names may stand for one symbol";
    whole_for_distance() =
        "data holds the distance between two symbols, which must be in one object";
    whole_for_attribute() = "an attribute names a function";
    whole_for_data() = "the module is mostly data";
    whole_for_enqueue() = "kernels enqueue other kernels";
    whole_for_assembly_symbol() = "inline assembly defines or names a symbol";
    whole_for_aliases() = "the module has aliases, which cannot be apart from what they name";
    whole_for_unusual_variable() =
        "a variable has a property, such as a fixed address, that units cannot share";
    whole_for_unusual_function() =
        "a function has a property, such as a section, that a copy of it cannot share";
    whole_for_section_bounds() = "code asks for the bounds of a section";
    whole_for_printf() = "the kernels share one table of printf formats";
    whole_for_metadata() = "the module has named metadata that may concern all of it";
    whole_for_old_dwarf() = "debug information is in a version of DWARF that cannot be merged";
    whole_for_openmp() = "the module uses OpenMP, whose optimiser works on all kernels at once";
    together_by_address() =
        "they call through pointers, or reach a function whose address is taken";
    whole_for_call_graph() = "the kernels share a call graph too large to copy for each";
    together_for_lds(function: Function) = "they call {function}, which is exported and uses LDS";
    together_for_pointer(callee: Function) =
        "they share {callee}, which is not inlined and gets a pointer to the stack or to LDS";
    together_for_weight(callee: Function) =
        "they share callees that are not inlined and outweigh them, such as {callee}";
    together_for_calls(callee: Function) =
        "they share {callee}, which is not inlined and gains from knowing its calls";
    whole_for_debug_size() = "the kernels share too much debug information to describe each";
    whole_for_section_order() =
        "the variables of a named section could not be kept in their order";
    whole_for_variable_name() =
        "a variable has a name by which one object cannot refer to another";
    whole_for_unknown_text() = "LLVM prints something for the module that cannot be shared out";
    whole_for_macros() = "debug information has the module's macros";
    whole_for_metadata_symbols() = "named metadata, or that of code, refers to symbols";
    whole_for_embedded_source() = "debug information holds the source itself";
    whole_for_columns() = "debug information has too many columns in one line";

    @help
}
