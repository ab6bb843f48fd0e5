//! The analyses as clients see them. `core/passes/tests` checks each against LLVM.

use std::{collections::BTreeSet, fs};

use wavesmith_client::proto::{
    CheckLegalityRequest, Emit, Options, Report, check_legality_request::Question,
};

use crate::support::*;

fn analyze(server: &Server, ir: &str, gpu: &str) -> Report {
    let mut request = request(ir, gpu);
    (request.values, request.options.no_opt) = (true, true);
    block_on(server.client.analyze(&request)).unwrap()
}

#[test]
fn single_questions_know_features_types_immediates_and_wave_sizes() {
    let server = Server::shared();
    let feature = |name: &str| Question::Feature(name.to_owned());
    let call = |text: &str| Question::Call(text.to_owned());
    let load = |size| {
        call(&format!(
            "void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %a, ptr addrspace(3) %b, i32 {size}, i32 0, i32 0)"
        ))
    };
    let ballot = call("i32 @llvm.amdgcn.ballot.i32(i1 %c)");
    for (question, target, wavefront_size, legal) in [
        (feature("dot2-insts"), "gfx900", 0, false),
        (feature("dot2-insts"), "gfx906", 0, true),
        (feature("+wavefrontsize32"), "gfx942", 0, false),
        (feature("wavefrontsize64"), "gfx1100", 0, true),
        (feature("no such \" feature"), "gfx942", 0, false),
        (load(4), "gfx942", 0, true),
        (load(16), "gfx942", 0, false),
        (load(16), "gfx950", 0, true),
        (load(3), "gfx950", 0, false),
        (ballot.clone(), "gfx1100", 32, true),
        (ballot, "gfx1100", 64, false),
        (call("i32 @llvm.amdgcn.no.such.thing()"), "gfx942", 0, false),
    ] {
        let options = Some(Options { wavefront_size, ..Options::default() });
        let request =
            CheckLegalityRequest { target: target.into(), question: Some(question), options };
        let answer = block_on(server.client.check_legality(&request)).unwrap();
        assert_eq!(
            (answer.legal, answer.diagnostics.is_empty()),
            (legal, legal),
            "{request:?}: {answer:?}"
        );
    }
}

#[test]
fn an_illegal_call_is_refused_before_any_code_is_generated() {
    let server = Server::start();
    let body = "%n = call i64 @llvm.amdgcn.s.sendmsg.rtn.i64(i32 131)\nstore i64 %n, ptr addrspace(1) %out";
    let compiled = server.compile(&request(kernel("clock", body), "gfx90a"));
    assert!(compiled.refused("illegal-intrinsic").message.contains("gfx1100"));
    let status = server.status();
    assert_eq!((status.units_compiled, status.worker_failures), (0, 0));
}

#[test]
fn an_edit_has_only_the_functions_of_its_own_unit_analysed_again() {
    let module = |other_body: &str| {
        let mut ir = kernel("top", "call void @f0()") + &kernel("other", other_body);
        for index in 0..50 {
            let next =
                if index < 49 { format!("call void @f{}()", index + 1) } else { String::new() };
            ir += &format!("define void @f{index}() noinline {{ {next}\n ret void }}\n");
        }
        ir
    };
    let server = Server::start();
    let analysed = |body| {
        server.compile(&request(module(body), "gfx942")).report.stats.unwrap().functions_analyzed
    };
    assert_eq!(analysed(""), 52);
    assert_eq!(analysed("%y = call i32 @llvm.amdgcn.workitem.id.y()"), 1);
}

#[test]
fn shaders_and_modules_without_kernels_are_analysed() {
    let shader = "target triple = \"amdgcn-amd-amdpal\"
        define amdgpu_ps float @shade(float inreg %scale, float %u) {
          %twice = fadd float %scale, %scale
          %colour = fmul float %twice, %u
          ret float %colour
        }";
    let report = analyze(&Server::shared(), shader, "gfx1030");
    assert!(!report.refused, "{:?}", report.diagnostics);
    assert_eq!(report.functions[0].divergent_values, ["%u", "%colour"]);
}

#[test]
fn facts_come_beside_errors_and_cover_what_no_kernel_reaches() {
    let ir = "define amdgpu_kernel void @impossible() \"amdgpu-flat-work-group-size\"=\"512,64\" { ret void }
        define i32 @unreached(i32 %x) { ret i32 %x }";
    let report = analyze(&Server::shared(), ir, "gfx942");
    assert_eq!((report.refused, report.diagnostics[0].code.as_str()), (true, "invalid-attribute"));
    assert_eq!(report.functions[1].divergent_values, ["%x"]);
    assert!(report.functions[1].attributes.contains_key("amdgpu-no-workitem-id-x"));
}

under_each_engine!(the_reported_bugs_get_their_right_answers);
/// Each file gives its right answer in prose. These are the checkable parts of it.
fn the_reported_bugs_get_their_right_answers(llvm: u32) {
    let Some(folder) = shared("cases/reports") else { return };
    let server = Server::up_to_llvm(llvm, [""; 0]);
    let compile = |ir: &str, gpu: &str| server.compile(&request(ir, gpu));
    let answers: &[(&str, &str, &[&str], Option<&str>)] = &[
        (
            "ballot32-on-wave64",
            "illegal-intrinsic",
            &["@count_odd", "llvm.amdgcn.ballot.i64"],
            Some("gfx1100"),
        ),
        ("callee-work-group-too-narrow", "attribute-corrected", &["@wide", "@mark", "256"], None),
        (
            "code-object-version-mismatch",
            "code-object-version",
            &["@__oclc_ABI_version", "400"],
            None,
        ),
        (
            "flat-float-atomic-becomes-loop",
            "atomic-loop",
            &["atomic_loops(1, global, fadd, @bump"],
            None,
        ),
        (
            "lds-over-limit-through-callee",
            "lds-limit",
            &["73728", "lds_variable(@rows, 40960)", "used_through(@stage)"],
            Some("gfx950"),
        ),
        (
            "removed-callee-empties-kernel",
            "illegal-feature",
            &["call_path(function(@score), function(@mixed_dot))", "dot8-insts"],
            Some("gfx1100"),
        ),
        (
            "wmma-wrong-generation",
            "illegal-intrinsic",
            &["@tile", "wmma", "gfx1201", "gfx11"],
            Some("gfx1100"),
        ),
    ];
    assert_eq!(fs::read_dir(&folder).unwrap().count(), answers.len());
    for (name, code, parts, accepted_on) in answers {
        let ir = fs::read_to_string(folder.join(format!("{name}.ll"))).unwrap();
        let gpu = ir.lines().find_map(|line| line.strip_prefix("; Target GPU: ")).unwrap();
        let diagnostics = compile(&ir, gpu).report.diagnostics;
        assert_eq!(
            (diagnostics.len(), diagnostics[0].code.as_str()),
            (1, *code),
            "{diagnostics:?}"
        );
        let message = diagnostics[0].typed_message.as_ref().unwrap();
        parts.iter().for_each(|part| _ = message.assert_says(part));
        accepted_on.map(|gpu| compile(&ir, gpu).accepted());
    }
}

mod needs_conda {
    use super::*;

    fn names(listing: Vec<u8>) -> BTreeSet<String> {
        let listing = String::from_utf8(listing).unwrap();
        let is_function = |line: &&str| line.contains(" W ") || line.contains(" T ");
        listing
            .lines()
            .filter(is_function)
            .map(|line| line.rsplit(' ').next().unwrap().to_owned())
            .collect()
    }

    /// Every exported function is either in the object or listed as dropped.
    fn compiles_whole(library: &str, gpu: &str, kept: &str, dropped: Option<&str>) {
        let folder = conda_tool("device-libs/lib/amdgcn/bitcode");
        let bitcode = fs::read(folder.join(library)).unwrap();
        let mut request = request(&bitcode, gpu);
        (request.emit, request.options.opt_level) = (Emit::Object, Some(0));
        request.options.timeout_ms = 600_000;
        let compiled = Server::shared().compile(&request).accepted();

        let remarks =
            compiled.report.diagnostics.iter().filter(|each| each.code == "function-dropped");
        let listed: BTreeSet<_> = remarks.map(|each| each.function.clone()).collect();
        let in_object = names(llvm("llvm-nm", ["-"], &compiled.output));
        let text = String::from_utf8(llvm("llvm-dis", [], &bitcode)).unwrap();
        let exported =
            text.lines().filter(|line| line.starts_with("define ") && !line.contains(" internal "));
        for name in exported.map(|line| line.split('@').nth(1).unwrap().split('(').next().unwrap())
        {
            assert_ne!(in_object.contains(name), listed.contains(name), "{name} on {gpu}");
        }
        eprintln!("{library} on {gpu}: {} kept, {} dropped", in_object.len(), listed.len());
        assert!(in_object.contains(kept));
        assert!(dropped.is_none_or(|name| listed.contains(name)), "{listed:?}");
    }

    #[test]
    fn ocml_compiles_whole() {
        for gpu in ["gfx803", "gfx90a", "gfx1100"] {
            compiles_whole("ocml.bc", gpu, "__ocml_sin_f64", None);
        }
    }

    #[test]
    fn ockl_compiles_whole() {
        compiles_whole("ockl.bc", "gfx803", "__ockl_activelane_u32", None);
        compiles_whole(
            "ockl.bc",
            "gfx90a",
            "__ockl_wfred_add_i32",
            Some("__ockl_image_sample_lod_2D"),
        );
        compiles_whole("ockl.bc", "gfx1100", "__ockl_image_sample_lod_2D", None);
    }
}
