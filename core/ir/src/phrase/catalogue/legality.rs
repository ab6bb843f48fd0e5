//! Features and intrinsics that a GPU lacks.

catalogue! {
    function_dropped(function: Function, reason: Phrase) =
        "dropped {function}, which no kernel reaches: it {reason}";
    illegal_feature(function: Function, aside: Option<Phrase>, problem: Phrase, elsewhere: Phrase) =
        "{function}{aside} {problem}; {elsewhere}";
    calls_illegal(call: Text, place: Phrase) = "calls {call}, which {place} cannot run";
    illegal_call(
        function: Function,
        aside: Option<Phrase>,
        problem: Phrase,
        detail: Option<Phrase>,
    ) = "{function}{aside} {problem}{detail}";
    only_for_r600() = ": it is for R600 GPUs, which came before GCN";
    legal_nowhere() = ", as far as a trial of that call alone can tell; nor can any other GPU";
    uses_dropped(function: Function) = "uses {function}, which was dropped";
    needs_features(features: Vec<Text>, gpu: Text) = "needs {features* and }, which {gpu} lacks";
    no_gpu_has_all() = "no GPU has all of that";
    legal_on(gpus: Vec<Text>) = "it is legal on {gpus}";
    in_wave(gpu: Text, size: Number) = "{gpu} in wave{size}";
    in_wave_with(gpu: Text, size: Number, features: Text) = "{gpu} in wave{size} with {features}";
    gpu_in_one_wave_size(gpu: Text, size: Number) = "{gpu} (wave{size})";
    gpu(gpu: Text) = "{gpu}";
    only_in_wave(size: Number) = " in wave{size}";
    legal_elsewhere(cause: Option<Phrase>, size: Option<Phrase>, gpus: Vec<Phrase>) =
        "{cause}; with these types and immediates it is legal{size} on {gpus}";
    wrong_mask_width(bits: Number, size: Number, intrinsic: Text) =
        "a {bits}-bit mask does not fit a wave of {size} lanes, so use {intrinsic}";
    of_other_generation(generation: Number) =
        "with these operand types it is a gfx{generation} instruction";
    lacks_common_features(features: Vec<Text>) =
        "it lacks {features}, which every GPU that can has";

    @help
    use_amdgcn_intrinsic() =
        "use the llvm.amdgcn.* intrinsic, such as llvm.amdgcn.workitem.id.x; sizes are behind \
         llvm.amdgcn.dispatch.ptr";
}
