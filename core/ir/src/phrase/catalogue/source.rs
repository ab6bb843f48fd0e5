//! Values and code as the source shows them.

catalogue! {
    value_at(what: Phrase, place: Location) = "the {what} at {place}";
    arguments(count: Number) = "{count|argument|arguments}";
    arrays(count: Number) = "{count|local object|local objects}";
    loads(count: Number) = "{count|load|values loaded from memory}";
    lds_loads(count: Number) = "{count|LDS load|values loaded from LDS}";
    addresses(count: Number) = "{count|address|addresses}";
    comparisons(count: Number) = "{count|comparison|comparisons}";
    matrix_products(count: Number) = "{count|matrix product|the results of matrix products}";
    call_results(count: Number) = "{count|result of a call|the results of calls}";
    computed_values(count: Number) = "{count|value|computed values}";
    named_argument(value: Local, index: Number, function: Function) =
        "{value} (argument {index} of {function})";
    work_item_id(intrinsic: Text, axis: Text, dimension: Number) =
        "{intrinsic}",
        Hip => "`threadIdx.{axis}`",
        OpenCl => "`get_local_id({dimension})`",
        Triton => "the position in the block";
    frame(name: Text, place: Location) = "`{name}` at {place}";
    bare_frame(place: Location) = "{place}";
    way_in(steps: Vec<Phrase>) = "that line leads to it through {steps* → }";
    reached_from(steps: Vec<Phrase>) = "that line is reached from {steps* ← }";
    code_of_library(instance: Function) = "{instance} is a library's code";
    fewer_radix_bits() = "; a radix sort's histograms shrink only with fewer radix bits";
    lds_held_by(variables: Vec<Phrase>, aside: Option<Phrase>) =
        "the LDS is taken by {variables* and }{aside}";
    lds_share(name: Text, bytes: Number) = "`{name}` ({bytes} bytes)";
    lds_for_each(bytes: Number, size: Number, needed: Number) =
        "; in all, about {bytes} bytes for each of {size} work-items, where {needed} would do";
    vgpr_peak(registers: Number, aside: Option<Phrase>, live: Vec<Phrase>) =
        "at the peak, about {registers} VGPRs are live{aside} (an estimate on the IR):\n{live*\n}";
    sgpr_peak(registers: Number, aside: Option<Phrase>, live: Vec<Phrase>) =
        "at the peak, about {registers} SGPRs are live{aside} (an estimate on the IR):\n{live*\n}";
    at_place(place: Location) = " at {place}";
    in_callee(function: Function, aside: Option<Phrase>) = " in {function}{aside}";
    live_variable(registers: Number, value: Local, place: Location) =
        "- {registers} for {value}, declared at {place}";
    live_values(registers: Number, what: Phrase, aside: Option<Phrase>) =
        "- {registers} for {what}{aside}";

    @help
    configure_library() =
        "change it through its arguments or its configuration",
        Hip => "change it through its template arguments, or the config that its caller takes";
    configure_rocprim(aside: Option<Phrase>) =
        "give the device-wide call with these types a Config with fewer items for each \
         thread{aside}. hipCUB and Thrust take no Config, so call rocPRIM itself";
}
