//! `Options.details`, and the instructions that diagnostics quote.

use std::{fs, path::Path};

use expect_test::expect;
use rustix::process::Signal;
use wavesmith_client::{
    Compiled, Request,
    proto::{Function, Line, Report},
};

use wavesmith_oracle::generate::{modules::generate, seeds};

use crate::{
    command::User,
    operation::{MONITORED, metric},
    support::*,
};

const MODULE: &str = r#"
@table = addrspace(1) externally_initialized global ptr null

define internal i32 @inlined() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}

define internal void @stage(i32 %n) noinline {
entry:
  %pointer = load ptr, ptr addrspace(1) @table
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %pointer, !nontemporal !{i32 1}
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define amdgpu_kernel void @varies() "amdgpu-flat-work-group-size"="64,64" {
  %id = call i32 @inlined()
  call void @stage(i32 %id)
  ret void
}

define amdgpu_kernel void @even(i32 %n) "amdgpu-flat-work-group-size"="128,256" {
  call void @stage(i32 %n)
  ret void
}

define amdgpu_kernel void @twin(i32 %n) "amdgpu-flat-work-group-size"="128,128" {
  call void @stage(i32 %n)
  ret void
}
"#;

fn detailed(ir: impl AsRef<[u8]>, gpu: &str) -> Request {
    let mut request = request(ir, gpu);
    request.options.details = true;
    request
}

fn function<'a>(report: &'a Report, name: &str) -> &'a Function {
    report.functions.iter().find(|each| each.name == name).unwrap()
}

/// Whether a cache entry is the optimised IR of a batch.
pub fn holds_bitcode(entry: &Path) -> bool {
    const HEADER_BYTES: usize = 76;
    let bytes = fs::read(entry).unwrap_or_default();
    bytes.get(HEADER_BYTES..).is_some_and(|payload| payload.starts_with(b"BC\xC0\xDE"))
}

/// How often the optimiser and the code generator have run.
fn compile_steps(server: &Server) -> [u64; 2] {
    ["optimise", "emit"]
        .map(|step| metric(server, &format!("step_seconds_count{{step=\"{step}\"}}")))
}

/// The units that were compiled, and all else.
fn without_stats(mut compiled: Compiled) -> (u32, (bytes::Bytes, Report)) {
    let units = compiled.report.stats.take().unwrap().units_compiled;
    (units, (compiled.output, compiled.report))
}

#[test]
fn details_show_a_shared_callee_once_and_leave_the_code_alone() {
    let plain = compile(MODULE, "gfx942").accepted();
    assert!(plain.report.functions.iter().all(|each| each.listings.is_empty()));
    let compiled = Server::shared().compile(&detailed(MODULE, "gfx942")).accepted();
    assert!(compiled.output == plain.output);

    let report = &compiled.report;
    assert_eq!(function(report, "varies").callees, ["inlined", "stage"]);
    assert!(function(report, "inlined").listings.is_empty());
    let stage = function(report, "stage");
    let bound = stage.facts.iter().find(|fact| fact.subject == "amdgpu-flat-work-group-size");
    assert_eq!(bound.unwrap().sources, ["even", "varies"], "the maximum, then the minimum");

    let [divergent] = &stage.listings[..] else { panic!("{:?}", stage.listings) };
    assert_eq!(divergent.kernels, ["varies", "even", "twin"]);
    assert_eq!(divergent.arguments[0].text, "i32 %n");
    let (position, body) =
        divergent.blocks.iter().enumerate().find(|(_, block)| block.loop_depth == 1).unwrap();
    assert!(body.successors.contains(&(position as u32)));
    let branch = body.lines.last().unwrap();
    assert!(branch.text.starts_with("br i1 %"), "{branch:?}");
    expect!["a caller of @stage may pass anything"].assert_eq(branch.divergence.last().unwrap());
    let store = body.lines.iter().find(|line| !line.flat.is_empty()).unwrap();
    assert_eq!(store.text, "store volatile i32 %i, ptr %pointer, align 4");

    let mut whole = detailed(MODULE, "gfx942");
    whole.options.whole_module = true;
    let report = Server::shared().compile(&whole).accepted().report;
    let argument = &function(&report, "stage").listings[0].arguments[0];
    expect!["workitem.id.x in @varies"].assert_eq(argument.divergence.last().unwrap());
}

#[test]
fn a_page_and_a_plain_compile_share_one_compile_in_either_order() {
    let page = "--html page.html --html-gpus=";
    for [first, second] in [["", page], [page, ""]] {
        let server = Server::with(MONITORED);
        let user = User::of(&server);
        user.write("a.ll", MODULE.to_owned());
        user.write("b.ll", storing_module(1));
        let run = |flags| {
            user.run(&format!("compile a.ll b.ll --gpu gfx942,gfx1100 {flags}")).exited(0);
            (server.status().units_compiled, compile_steps(&server))
        };
        let once = run(first);
        assert!(once.0 == 10 && !once.1.contains(&0), "{once:?}");
        assert_eq!(run(second), once, "after `{first}`");
    }
}

#[test]
fn details_need_the_optimiser_again_only_if_its_bitcode_is_lost() {
    let fresh = without_stats(Server::start().compile(&detailed(MODULE, "gfx942"))).1;
    for is_lost in [false, true] {
        let mut server = Server::with(MONITORED);
        server.compile(&request(MODULE, "gfx942")).accepted();
        let lost = server.cache_entries().into_iter().filter(|it| is_lost && holds_bitcode(it));
        lost.for_each(|entry| fs::remove_file(entry).unwrap());
        server.restart(Signal::TERM);
        assert!(without_stats(server.compile(&detailed(MODULE, "gfx942"))) == (0, fresh.clone()));
        let [optimised, emitted] = compile_steps(&server);
        assert_eq!((optimised > 0, emitted), (is_lost, 0));
    }
}

/// After the edit, the first batch holds a kernel that the module no longer has.
#[test]
fn details_from_kept_bitcode_are_those_of_a_fresh_compile() {
    let kept = Server::with([&MONITORED[..], &["--workers", "1"]].concat());
    let fresh = Server::start();
    let mut listed = 0;
    for seed in seeds(16) {
        let text = generate(seed, 64).text + &kernel("added", "store i32 1, ptr addrspace(1) %out");
        let edited = text
            .replace("store i32 1, ptr addrspace(1) %out", "store i32 2, ptr addrspace(1) %out");
        kept.compile(&request(&text, "gfx942"));
        kept.compile(&request(&edited, "gfx942"));
        let before = compile_steps(&kept);
        let [got, right] = [&kept, &fresh].map(|it| it.compile(&detailed(&edited, "gfx942")));
        assert!(got.output == right.output, "seed {seed}");
        assert_eq!(got.report.functions, right.report.functions, "seed {seed}");
        assert_eq!(got.report.diagnostics, right.report.diagnostics, "seed {seed}");
        assert_eq!(compile_steps(&kept), before, "seed {seed}");
        listed += got.report.functions.iter().map(|it| it.listings.len()).sum::<usize>();
    }
    assert!(listed > 50, "{listed}");
}

/// The lines of the second module have moved, so its units have other stand-ins.
#[test]
fn details_of_cached_code_are_those_of_a_fresh_compile() {
    let source = "__device__ __attribute__((noinline)) int twice(int *p) { return 2 * *p; }
        __global__ void first(int *p) { if (p[__builtin_amdgcn_workitem_id_x()]) *p = twice(p); }
        __global__ void second(int *p) { *p = twice(p + 1); }";
    let moved = format!("\n__global__ void added(int *p) {{\n*p = 1;\n}}\n{source}");
    let [source, moved] = [source, &moved].map(|source| hip(source, "-g"));
    let (server, fresh) = (Server::start(), Server::start());
    let run = |server: &Server, request| without_stats(server.compile(&request).accepted());

    run(&server, request(&source, "gfx942"));
    let (listed, whole) =
        (run(&server, detailed(&moved, "gfx942")), run(&fresh, detailed(&moved, "gfx942")));
    assert_eq!((listed.0, whole.0), (1, 3));
    assert!(listed.1 == whole.1);

    let (kept, alone) =
        (run(&fresh, request(&moved, "gfx942")), run(&Server::start(), request(&moved, "gfx942")));
    assert_eq!((kept.0, alone.0), (0, 3));
    assert!(kept.1 == alone.1);
}

/// Were the text cut wrongly anywhere, the blocks after that would end in the wrong line.
#[test]
fn every_listed_block_of_real_modules_ends_in_its_terminator() {
    let is_terminator = |line: &Line| {
        ["br ", "ret ", "switch ", "unreachable"].iter().any(|word| line.text.starts_with(word))
    };
    for (path, gpu) in
        [("hip/raytrace_g.gfx1201.bc", "gfx1201"), ("triton/softmax.gfx942.ll", "gfx942")]
    {
        let Some(path) = shared(&format!("corpus/{path}")) else { return };
        let request = detailed(fs::read(path).unwrap(), gpu);
        let report = Server::shared().compile(&request).accepted().report;
        let listings = report.functions.iter().flat_map(|function| &function.listings);
        let blocks: Vec<_> = listings.flat_map(|listing| &listing.blocks).collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            let (last, rest) = block.lines.split_last().unwrap();
            assert!(is_terminator(last) && !rest.iter().any(is_terminator), "{block:?}");
        }
    }
}

#[test]
fn a_diagnostic_without_a_source_line_quotes_its_instruction() {
    let quoted = |report: &Report, code: &str| {
        report.diagnostics.iter().find(|each| each.code == code).unwrap().instruction.clone()
    };
    // Found when the module is read.
    let mistyped = kernel("k", "call void @f(i32 7)") + "define void @f() { ret void }";
    let report = compile(mistyped, "gfx942").report;
    assert_eq!(quoted(&report, "undefined-behaviour"), "call void @f(i32 7)");

    // Without the optimiser, legality sees the module with its guard folded, and divergence as it
    // was written.
    let body = "%guard = load i1, ptr addrspace(4) @off\nbr i1 %guard, label %dead, label %live
        dead:\nstore i32 0, ptr addrspace(1) %out\nbr label %live
        live:\n%id = call i32 @llvm.amdgcn.workitem.id.x()
        %dot = call i32 @llvm.amdgcn.sdot4(i32 %id, i32 %id, i32 0, i1 false)
        %c = icmp eq i32 %dot, 0\nbr i1 %c, label %wait, label %end
        wait:\ncall void @llvm.amdgcn.s.barrier()\nbr label %end\nend:";
    let ir = kernel("k", body) + "@off = internal addrspace(4) constant i1 false";
    for details in [false, true] {
        let mut request = request(&ir, "gfx803");
        (request.options.no_opt, request.options.details) = (true, details);
        let report = block_on(Server::shared().client.analyze(&request)).unwrap();
        assert!(quoted(&report, "illegal-intrinsic").starts_with("%dot = call i32 @llvm.amdgcn"));
        assert_eq!(quoted(&report, "divergent-barrier"), "call void @llvm.amdgcn.s.barrier()");
    }
}

#[test]
fn an_analysis_gives_the_figures_of_a_code_object_for_its_own_gpu() {
    let server = Server::shared();
    let mut request = request(storing_module(1), "gfx942");
    request.options.opt_level = Some(0);
    let unoptimised = server.compile(&request);
    (request.options.opt_level, request.code_object) = (None, unoptimised.output);
    let report = block_on(server.client.analyze(&request)).unwrap();
    let figures = |kernel: &wavesmith_client::proto::Kernel| (kernel.sgprs, kernel.code_bytes);
    assert_eq!(figures(&report.kernels[0]), figures(&unoptimised.report.kernels[0]));

    request.target = "gfx90a".to_owned();
    let report = block_on(server.client.analyze(&request)).unwrap();
    assert!(report.refused && report.diagnostics[0].code == "invalid-option");
    request.code_object = request.code_object.slice(..100);
    assert!(block_on(server.client.analyze(&request)).unwrap().refused);
}
