//! Occupancy against LLVM's own figure, what limits it, and the findings about whole kernels.

#[path = "../../core/ir/tests/generated/mod.rs"]
mod generated;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Write,
    sync::Mutex,
};

use fastrand::Rng;
use object::{Object, ObjectSymbol};
use wavesmith_client::{
    Compiled, Request,
    proto::{Diagnostic, Emit, Kernel},
};
use wavesmith_ir::{
    gpu::Gpu,
    occupancy::{Subtarget, effective_work_group},
};

use self::generated::{Case, subtargets};
use wavesmith_ir::say;

use crate::support::*;

const BOUNDED: &str = r#""amdgpu-flat-work-group-size"="1,256""#;

/// A kernel that names these registers, and stores to this much LDS.
fn using(registers: &[&str], lds_bytes: u32, attributes: &str) -> String {
    let clobbers: String = registers.iter().map(|register| format!(",~{{{register}}}")).collect();
    let store = if lds_bytes > 0 { "store volatile i8 0, ptr addrspace(3) @lds" } else { "" };
    format!(
        r#"@lds = internal addrspace(3) global [{lds_bytes} x i8] poison
        define amdgpu_kernel void @k() {attributes} {{
          {store}
          call void asm sideeffect "", "~{{memory}}{clobbers}"()
          ret void
        }}"#
    )
}

/// A kernel that has this many values live at once.
pub fn holding(name: &str, values: u32, attributes: &str) -> String {
    let load = |at| format!("%v{at} = load volatile i32, ptr addrspace(1) %p\n");
    let store = |at| format!("store volatile i32 %v{at}, ptr addrspace(1) %p\n");
    let body: String = (0..values).map(load).chain((0..values).map(store)).collect();
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {attributes} {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, ptr addrspace(1) %out, i32 %id
          {body} ret void
        }}\n"
    )
}

#[test]
fn a_plain_report_lists_what_limits_a_kernel_and_what_must_go() {
    let fixed = |size| format!(r#""amdgpu-flat-work-group-size"="{size},{size}""#);
    let asking = format!(r#"{BOUNDED} "amdgpu-waves-per-eu"="1,2""#);
    for (gpu, ir, expected) in [
        ("gfx942", using(&[], 0, BOUNDED), "8 -> 0 of 8"),
        ("gfx942", using(&["v129"], 0, BOUNDED), "3 -> 4 of 8, vgprs 130 -> 128"),
        ("gfx942", using(&["s97"], 0, BOUNDED), "7 -> 8 of 8, sgprs 104 -> 100"),
        ("gfx942", using(&[], 20_000, BOUNDED), "3 -> 4 of 8, lds 20000 -> 16384"),
        ("gfx942", using(&[], 40_000, &fixed(512)), "2 -> 4 of 8, lds 40000 -> 32768"),
        ("gfx942", using(&[], 0, &fixed(768)), "6 -> 8 of 8, work-group 768 -> 640"),
        ("gfx942", using(&[], 0, &asking), "2 -> 3 of 8, waves-per-eu 2 -> 3"),
        (
            "gfx942",
            using(&["v129"], 20_000, BOUNDED),
            "3 -> 4 of 8, vgprs 130 -> 128, lds 20000 -> 16384",
        ),
        (
            "gfx90a",
            using(&["v100", "a31"], 0, BOUNDED),
            "3 -> 4 of 8, vgprs 136 -> 128, agprs 32 -> 24",
        ),
        ("gfx90a", using(&["v140", "a3"], 0, BOUNDED), "3 -> 4 of 8, vgprs 148 -> 128, agprs 4"),
        ("gfx908", using(&["v20", "a100"], 0, BOUNDED), "2 -> 3 of 10, agprs 101 -> 84"),
        ("gfx908", using(&["v100", "a20"], 0, BOUNDED), "2 -> 3 of 10, vgprs 101 -> 84"),
        (
            "gfx908",
            using(&["v90", "a100"], 0, BOUNDED),
            "2 -> 3 of 10, vgprs 91 -> 84, agprs 101 -> 84",
        ),
        ("gfx1100", using(&["v99"], 0, BOUNDED), "12 -> 16 of 16, vgprs 100 -> 96"),
    ] {
        let Kernel { occupancy, next_occupancy, max_occupancy, limits, .. } =
            compile(&ir, gpu).accepted().report.kernels.remove(0);
        let mut found = format!("{occupancy} -> {next_occupancy} of {max_occupancy}");
        for limit in limits {
            assert!(limit.limiting && limit.steps.is_empty());
            found += &format!(", {} {}", limit.resource, limit.used);
            found.extend(limit.needed.map(|needed| format!(" -> {needed}")));
        }
        assert_eq!(found, expected, "{gpu}: {ir}");
    }
}

#[test]
fn details_give_every_resource_with_its_steps() {
    let mut request = request(using(&["v129"], 1024, BOUNDED), "gfx942");
    request.options.details = true;
    let limits = Server::shared().compile(&request).accepted().report.kernels.remove(0).limits;
    let listed: Vec<_> = limits.iter().map(|it| (&*it.resource, it.waves, it.limiting)).collect();
    assert_eq!(
        listed,
        [("vgprs", 3, true), ("sgprs", 8, false), ("lds", 8, false), ("work-group", 8, false)]
    );
    let steps: Vec<_> = limits[0].steps.iter().map(|step| (step.up_to, step.waves)).collect();
    assert_eq!(steps, [(64, 8), (72, 7), (80, 6), (96, 5), (128, 4), (168, 3), (256, 2), (512, 1)]);
}

fn remarks(ir: &str, code: &str) -> Vec<Diagnostic> {
    let mut diagnostics = compile(ir, "gfx942").accepted().report.diagnostics;
    diagnostics.retain(|each| each.code == code);
    diagnostics
}

/// The weight of the one remark of this code, whose gist must have all of `parts`.
#[track_caller]
fn weight(ir: &str, code: &str, parts: &[&str]) -> u32 {
    let [found] = &remarks(ir, code)[..] else { panic!("expected one {code} for {ir}") };
    parts.iter().for_each(|part| _ = found.assert_says(part));
    assert_eq!(found.function, "k");
    found.weight
}

#[test]
fn a_spill_is_laid_to_its_cause_and_the_advice_ends_it() {
    let limited = format!(r#"{BOUNDED} "amdgpu-num-vgpr"="32""#);
    let asking = format!(r#"{BOUNDED} "amdgpu-waves-per-eu"="6""#);
    for (attributes, parts) in [
        (
            "",
            [
                "held_by_default_work_group(1024, 128)",
                "bound_work_group(declare_work_group(), 256, ",
            ],
        ),
        (
            r#""amdgpu-flat-work-group-size"="1,768""#,
            ["held_by_work_group(768, 168)", "bound_work_group(shrink_work_group(), 256, "],
        ),
        (
            &limited,
            ["held_by_vgpr_limit(32, 64)", "tune_command(FILE, --gpu, gfx942, --kernel, k)"],
        ),
        (&asking, ["held_by_waves(6, 80)", "ask_for_fewer_waves("]),
    ] {
        assert!(weight(&holding("k", 230, attributes), "spill", &parts) >= 1000);
        assert_eq!(remarks(&holding("k", 230, attributes), "scratch"), []);
    }
    assert_eq!(remarks(&holding("k", 230, BOUNDED), "spill"), []);
    assert!(weight(&holding("k", 600, BOUNDED), "spill", &["keep_fewer_values()"]) >= 1000);
}

#[test]
fn spilled_sgprs_weigh_little() {
    let define = |at| format!("%s{at} = call i32 asm sideeffect \"\", \"=s\"()\n");
    let take = |at| format!("call void asm sideeffect \"\", \"s\"(i32 %s{at})\n");
    let body: String = (0..160).map(define).chain((0..160).map(take)).collect();
    assert!((1..100).contains(&weight(&kernel("k", &body), "spill", &["spills_sgprs("])));
}

#[test]
fn scratch_is_laid_to_an_array_or_to_the_stack() {
    let array = "%table = alloca [1024 x i32], addrspace(5)
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        %slot = getelementptr i32, ptr addrspace(5) %table, i32 %id
        store volatile i32 1, ptr addrspace(5) %slot";
    assert!(weight(&kernel("k", array), "scratch", &["array_in_memory(%table, @k, 4096)"]) >= 100);

    let recursive = "define internal void @down(ptr addrspace(1) %p) {
          %n = load volatile i1, ptr addrspace(1) %p
          br i1 %n, label %again, label %end
        again:
          call void @down(ptr addrspace(1) %p)
          store volatile i32 0, ptr addrspace(1) %p
          br label %end
        end:
          ret void
        }\n";
    let ir = recursive.to_owned() + &kernel("k", "call void @down(ptr addrspace(1) %out)");
    assert!(weight(&ir, "scratch", &["unbounded_stack(", "recursive_callee()"]) >= 100);
}

#[test]
fn an_array_is_laid_to_the_use_that_is_hardest_to_remove() {
    let start = "%table = alloca [1024 x i32], addrspace(5)
        %count = load i32, ptr addrspace(1) %out
        br label %before\nbefore:\n";
    let counter = "br label %loop
      loop:
        %at = phi i32 [0, %before], [%next, %loop]
        %cell = getelementptr i32, ptr addrspace(5) %table, i32 %at
        store volatile i32 1, ptr addrspace(5) %cell
        %next = add i32 %at, 1
        %more = icmp ult i32 %next, %count
        br i1 %more, label %loop, label %after
      after:\n";
    let call = "call void @fill(ptr addrspace(5) %table)\n";
    let data = "%slot = getelementptr i32, ptr addrspace(5) %table, i32 %count
        store volatile i32 2, ptr addrspace(5) %slot";
    let callee = "define internal void @fill(ptr addrspace(5) %to) noinline {
          store volatile i32 3, ptr addrspace(5) %to
          ret void
        }\n";
    let sometimes = counter.replace(
        "%next = add i32 %at, 1",
        "%takes = load volatile i1, ptr addrspace(1) %out
         %step = zext i1 %takes to i32
         %next = add i32 %at, %step",
    );
    for (cells, uses, parts) in [
        (64, [counter, "", ""], ["indexed_by_counter(", "unroll_loop_of_array()"]),
        (1024, [counter, "", ""], ["indexed_by_counter(", "array_exceeds_vgprs(1024, 128)"]),
        (64, [&sometimes, "", ""], ["indexed_by_data(", "room_with_data_index("]),
        (64, [counter, call, ""], ["address_in_call(", "inline_callees_of_array()"]),
        (64, [counter, call, data], ["indexed_by_data(", "room_with_data_index("]),
        (16, ["", call, data], ["address_in_call(", "inline_callees_of_array()"]),
        (16, ["", "", data], ["indexed_by_data(", "flatten_array()"]),
    ] {
        let body = start.replace("1024", &cells.to_string()) + &uses.concat();
        weight(&(callee.to_owned() + &kernel("k", &body)), "scratch", &parts);
    }
}

#[test]
fn advice_for_a_bound_says_what_the_lds_allows_at_that_size() {
    let store = "store volatile i8 0, ptr addrspace(3) @lds\n ret void";
    let ir = "@lds = internal addrspace(3) global [33792 x i8] poison\n".to_owned()
        + &holding("k", 230, "").replace("ret void", store);
    weight(&ir, "spill", &["lds_limit_at_size(256, 33792, 1, 4)"]);
}

#[test]
fn a_goal_admits_a_whole_work_group_and_no_limit_is_offered_in_vain() {
    let bound = r#""amdgpu-flat-work-group-size"="1,512""#;
    let goal = ["low_occupancy(@k, 2, 8, cut_vgprs(128, 252), 4)", "step_adds_no_group(3, 512)"];
    let far = using(&["v251"], 0, bound);
    weight(&far, "low-occupancy", &goal);
    let both = using(&["v129"], 33_000, bound);
    weight(&both, "low-occupancy", &["cut_vgprs(128, 130)", "cut_lds(32768, 33000)"]);
    for ir in [far, both] {
        assert!(!remarks(&ir, "low-occupancy")[0].names_file(), "{ir}");
    }
}

#[test]
fn advice_for_a_kernel_of_rocprim_is_about_its_config_alone() {
    let ir = using(&["v129"], 0, BOUNDED).replace("@k(", "@_ZN7rocprim6detail1kEv(");
    let [found] = &remarks(&ir, "low-occupancy")[..] else { panic!("expected one finding") };
    let helps = found.typed_notes.iter().filter(|note| note.help).flat_map(|note| &note.phrase);
    assert_eq!(Vec::from_iter(helps.map(|it| &it.kind)), ["configure_rocprim"]);
    found.assert_says("code_of_library(");
}

#[test]
fn scratch_on_the_way_to_a_trap_is_no_finding() {
    let prints = "define internal void @print(ptr %text) noinline {
          %buffer = alloca [64 x i8], addrspace(5)
          call void asm sideeffect \"\", \"v,v\"(ptr addrspace(5) %buffer, ptr %text)
          ret void
        }\n";
    let array = "%line = alloca [400 x i8], addrspace(5)
        call void @llvm.lifetime.start(ptr addrspace(5) %line)
        %text = addrspacecast ptr addrspace(5) %line to ptr\n";
    let (print, trap) = ("call void @print(ptr %text)\n", "call void @llvm.trap()\n");
    let fails = format!(
        "%bad = load volatile i1, ptr addrspace(1) %out
         br i1 %bad, label %fail, label %end\nfail: {print} {trap} unreachable\nend:\n"
    );
    let ends = "call void @llvm.amdgcn.endpgm() unreachable\nnever:\n";
    for (body, findings) in [
        (format!("{print} {trap}"), 0),
        (fails.clone(), 0),
        (format!("{fails} {print}"), 1),
        (format!("{print} {ends}"), 1),
    ] {
        let ir = prints.to_owned() + &kernel("k", &format!("{array}{body}"));
        assert!(compile(&ir, "gfx942").accepted().report.kernels[0].scratch_bytes > 0);
        assert_eq!(remarks(&ir, "scratch").len(), findings, "{body}");
    }
}

#[test]
fn a_callees_spills_are_laid_to_the_kernels_bound() {
    let callee = holding("callee", 230, "noinline").replace("amdgpu_kernel", "internal");
    let ir = callee + &kernel("k", "call void @callee(ptr addrspace(1) %out)");
    weight(
        &ir,
        "scratch",
        &[
            "callees_use_scratch()",
            "held_by_default_work_group(",
            "bound_work_group(declare_work_group(), 256, ",
        ],
    );
}

#[test]
fn low_occupancy_is_a_finding_only_if_it_is_low_or_a_wave_is_near() {
    let near = ["low_occupancy(@k, 3, 8, cut_vgprs(128, 130), 4)", "limit_vgprs(64, "];
    assert!(weight(&using(&["v129"], 0, BOUNDED), "low-occupancy", &near) > 0);
    let low = ["low_occupancy(@k, 1, 8, cut_lds(32768, 60000), "];
    assert!(weight(&using(&[], 60_000, BOUNDED), "low-occupancy", &low) >= 100);

    let asking = format!(r#"{BOUNDED} "amdgpu-waves-per-eu"="1,1""#);
    // A fifth wave is near, but a second group of 1,024 needs eight.
    let whole = using(&["v97"], 0, r#""amdgpu-flat-work-group-size"="1024,1024""#);
    for ir in
        [whole, using(&["v159"], 0, BOUNDED), using(&["v65"], 0, BOUNDED), using(&[], 0, &asking)]
    {
        assert_eq!(remarks(&ir, "low-occupancy"), [], "{ir}");
    }
}

#[test]
fn dynamic_lds_is_said_not_to_count() {
    let argument = format!(
        "define amdgpu_kernel void @k(ptr addrspace(3) %shared) {BOUNDED} {{
          store i8 0, ptr addrspace(3) %shared
          ret void
        }}"
    );
    let variable = "@shared = external addrspace(3) global [0 x i8]\n".to_owned()
        + &argument.replace("(ptr addrspace(3) %shared)", "()").replace("%shared", "@shared");
    for ir in [argument, variable] {
        assert_eq!(weight(&ir, "low-occupancy", &["lds_uncounted(", "lds_that_lowers(8192)"]), 0);
    }
}

#[test]
fn dynamic_lds_counts_as_static_does_once_its_size_is_given() {
    let (server, own) = (Server::start(), using(&["v250"], 1000, BOUNDED));
    let ir = format!("@shared = external addrspace(3) global [0 x i8]\n{own}")
        .replace("ret void", "store volatile i8 0, ptr addrspace(3) @shared ret void");
    let unsaid = server.compile(&request(&ir, "gfx942")).accepted();
    unsaid.report.diagnostics.assert_says("room_for_lds(3, 20504)");
    let with = |ir: &str, bytes| {
        let mut request = request(ir, "gfx942");
        request.options.dynamic_lds_bytes = Some(bytes);
        server.compile(&request).accepted()
    };
    for bytes in [0, 20_000, 31_000, 40_000] {
        let (dynamic, fixed) = (with(&ir, bytes), using(&["v250"], 1000 + bytes, BOUNDED));
        assert!(
            dynamic.output == unsaid.output && dynamic.report.stats.unwrap().units_compiled == 0
        );
        let said = dynamic.report.diagnostics.gist();
        let kinds = [say::lds_uncounted::KIND, say::give_dynamic_lds::KIND];
        assert!(kinds.iter().all(|kind| !said.contains(kind.name())), "{said}");
        // The size is for the kernels that take one, and no other.
        let (found, fixed) = (&dynamic.report.kernels[0], &with(&fixed, 9999).report.kernels[0]);
        assert_eq!((found.lds_bytes, found.dynamic_lds_bytes), (1000, Some(bytes)));
        assert_eq!(
            (found.occupancy, found.next_occupancy),
            (fixed.occupancy, fixed.next_occupancy)
        );
        assert_eq!((&found.limits, fixed.dynamic_lds_bytes), (&fixed.limits, None));
    }
    for bytes in [65_000, u32::MAX] {
        let found = with(&ir, bytes).report.diagnostics;
        let warning = found.iter().find(|it| it.severity == "warning" && it.code == "lds-limit");
        warning.unwrap().assert_says("launch_exceeds_lds(@k, ");
    }
}

#[test]
fn a_goal_for_lds_is_in_the_blocks_that_the_gpu_allocates() {
    let kernel = compile(using(&[], 32_768, BOUNDED), "gfx942").accepted().report.kernels.remove(0);
    assert_eq!((kernel.next_occupancy, kernel.limits[0].needed), (3, Some(42 * 512)));
}

under_each_engine!(lds_is_counted_in_the_blocks_that_the_gpu_allocates);
fn lds_is_counted_in_the_blocks_that_the_gpu_allocates(llvm_major: u32) {
    let server = Server::up_to_llvm(llvm_major, ["--workers", "1"]);
    // Five times 26,000 bytes fit in 128 KiB, but five times 26 KiB do not.
    let ir = using(&[], 26_000, r#""amdgpu-flat-work-group-size"="128,128""#);
    let mut request = request(ir, "gfx1100");
    request.emit = Emit::Assembly;
    let compiled = server.compile(&request).accepted();
    assert!(compiled.text().contains("; Occupancy: 5"));
    let Kernel { occupancy, next_occupancy, limits, .. } = &compiled.report.kernels[0];
    assert_eq!((*occupancy, *next_occupancy, limits[0].needed), (4, 5, Some(25 * 1024)));
}

#[test]
fn the_corpus_has_the_occupancy_that_llvm_gives_needs_conda() {
    let Some(corpus) = shared("corpus") else { return };
    let server = Server::up_to_llvm(23, ["--step-time", "300"]);
    for folder in [corpus.clone(), corpus.join("newer-llvm")] {
        let manifest = fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
        let rows = manifest.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
        // No engine reads these; `engines.rs` checks that they are refused as too new.
        let rows = rows.filter(|row| !row[1].starts_with("iree 3.14"));
        let counts = in_parallel(rows, |row| {
            let mut request = request(fs::read(folder.join(row[0])).unwrap(), row[2]);
            request.options.no_opt = row[3] != "frontend";
            let kernels = compare(&server, request, row[0]).len();
            // The manifest of the newer modules has no count.
            assert!(row[4].parse().map_or(kernels > 0, |count: usize| count == kernels));
            kernels
        });
        tell(counts.iter().sum(), &format!("{} modules", counts.len()));
    }
}

under_each_engine!(generated_kernels_have_the_occupancy_that_llvm_gives);
fn generated_kernels_have_the_occupancy_that_llvm_gives(llvm_major: u32) {
    let server = &Server::up_to_llvm(llvm_major, ["--step-time", "300"]);
    let kernels = in_parallel(Gpu::known_to(llvm_major).zip(0..), |(gpu, seed)| {
        let mut rng = Rng::with_seed(seed);
        let modes: Vec<_> = subtargets(gpu).collect();
        let mut kernels = Vec::new();
        // One module has one wave size.
        for modes in modes.chunk_by(|a, b| a.wave_size == b.wave_size) {
            let cases = modes.iter().cycle().take(80 / gpu.wave_sizes().len());
            let cases = cases.map(|&mode| {
                let mut case = Case::random(mode, &mut rng);
                // LLVM ignores a range that is no range, but the server refuses it.
                case.work_group = effective_work_group(case.work_group);
                case.waves_per_eu = case.waves_per_eu.filter(|(min, max)| min <= max);
                // Once AGPRs are inferred, those beyond the budget leave LLVM no VGPR to allocate.
                let Case { waves_per_eu, work_group, lds_bytes, .. } = case;
                let (waves, _) = mode.effective_waves_per_eu(waves_per_eu, work_group, lds_bytes);
                for (_, highest) in case.clobbers.iter_mut().filter(|(file, _)| *file == 'a') {
                    *highest %= mode.max_vgprs(waves) / mode.registers_per_vgpr();
                }
                case
            });
            let ir: String = cases.enumerate().map(|(index, case)| case.to_ir(index)).collect();
            let mut request = request(ir, gpu.name());
            (request.options.llvm_major, request.options.no_opt) = (llvm_major, true);
            kernels.extend(compare(server, request, gpu.name()));
        }
        (gpu.major(), kernels)
    });

    // The comparison means something only if each resource decides, at many occupancies.
    let mut decided = BTreeMap::<_, BTreeSet<_>>::new();
    for (major, kernels) in &kernels {
        for kernel in kernels {
            for limit in &kernel.limits {
                decided.entry((*major, &*limit.resource)).or_default().insert(kernel.occupancy);
            }
        }
    }
    let spread = |major, resource| decided.get(&(major, resource)).map_or(0, BTreeSet::len);
    for major in kernels.iter().map(|(major, _)| *major) {
        for resource in ["vgprs", "lds", "waves-per-eu"] {
            assert!(spread(major, resource) >= 4, "{resource} on gfx{major}: {decided:?}");
        }
        assert!(spread(major, "work-group") > 0, "gfx{major}: {decided:?}");
    }
    assert!(spread(7, "sgprs") >= 3 && spread(9, "sgprs") >= 2 && spread(9, "agprs") >= 3);
    tell(kernels.iter().map(|it| it.1.len()).sum(), &format!("{} GPUs", kernels.len()));
}

/// Checks the report against the comments in the assembly of the same reply.
fn compare(server: &Server, mut request: Request, what: &str) -> Vec<Kernel> {
    request.emit = Emit::Assembly;
    let compiled = server.compile(&request).accepted();
    let labelled = |label| compiled.text().lines().filter_map(move |it| it.strip_prefix(label));
    let (names, figures) = (labelled("\t.amdhsa_kernel "), labelled("; Occupancy: "));
    let by_llvm: BTreeMap<_, _> =
        names.zip(evaluate(server, &compiled, figures.collect())).collect();
    assert_eq!(by_llvm.len(), compiled.report.kernels.len(), "{what}");
    for kernel in &compiled.report.kernels {
        // LLVM does not round LDS up as far as the GPU does.
        let gpu = Gpu::find(compiled.report.target.split(':').next().unwrap()).unwrap();
        let is_rounded = !kernel.lds_bytes.is_multiple_of(Subtarget::new(gpu).lds_block())
            && kernel.limits.iter().any(|limit| limit.resource == "lds");
        let expected = by_llvm[&*kernel.name];
        let agrees = kernel.occupancy == expected || (is_rounded && kernel.occupancy < expected);
        assert!(agrees, "{what}: LLVM says {expected} of {kernel:?}");
    }
    compiled.report.kernels
}

/// Where a kernel makes calls, LLVM prints an expression over symbols. Its own assembler works
/// those out.
fn evaluate(server: &Server, compiled: &Compiled, figures: Vec<&str>) -> Vec<u32> {
    if let Ok(numbers) = figures.iter().map(|figure| figure.parse()).collect() {
        return numbers;
    }
    let symbols = compiled.text().lines().filter(|line| line.starts_with("\t.set "));
    let results = figures.iter().enumerate().map(|(at, it)| format!(".set figure{at}, {it}"));
    let lines: Vec<_> = symbols.map(str::to_owned).chain(results).collect();
    // The kernel that holds these lines defines the module-wide symbols too.
    let lines = lines.join("\n").replace("amdgpu.max_num_", "other.max_num_").replace('$', "$$");
    let mut request = request(assembly_module(&lines), &compiled.report.target);
    request.emit = Emit::Object;
    request.options.llvm_major = compiled.report.compiler.as_ref().unwrap().llvm_major;
    let object = server.compile(&request).accepted().output;
    let file = object::File::parse(&*object).unwrap();
    let value = |at| file.symbol_by_name(&format!("figure{at}")).unwrap().address() as u32;
    (0..figures.len()).map(value).collect()
}

/// Two at a time, in no particular order.
fn in_parallel<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Mutex::new(items);
    let run = || std::iter::from_fn(|| items.lock().unwrap().next()).map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let other = scope.spawn(run);
        run().into_iter().chain(other.join().unwrap()).collect()
    })
}

/// Not `eprintln!`, which the harness hides when a test passes.
fn tell(kernels: usize, of: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    _ = writeln!(std::io::stderr(), "{test}: compared {kernels} kernels of {of}");
}
