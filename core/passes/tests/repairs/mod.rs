//! Each repair is needed, and works. When an engine is mended, the first half of a test fails.

use wavesmith_ir::{
    Code,
    cancel::Cancel,
    edit::Edits,
    repair::Remedy,
    settings::{Goal, Settings},
};
use wavesmith_passes::unit::{Analysed, analyse};

use crate::support::{self, Loaded};

const ROW: &str =
    r#""amdgpu-flat-work-group-size"="64,64" !reqd_work_group_size !{i32 64, i32 1, i32 1}"#;
const ROWS: &str =
    r#""amdgpu-flat-work-group-size"="128,128" !reqd_work_group_size !{i32 64, i32 2, i32 1}"#;

fn settings(gpu: &str) -> Settings {
    Settings { goal: Goal::Llvm, ..support::as_written(gpu) }
}

fn kernel(attributes: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n, ptr addrspace(3) %lds,
             ptr addrspace(8) %buffer) {attributes} {{
         entry: %slot = alloca [4 x i32], addrspace(5)
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           {body}
           ret void }}"
    )
}

fn analysed(ir: &str, settings: &Settings) -> (Loaded, Analysed) {
    crate::load_engine();
    let loaded = support::load(ir, settings);
    let found = analyse(&loaded.view, None, settings, &loaded.machine, &Cancel::default()).unwrap();
    (loaded, found)
}

fn remedies(ir: &str) -> Vec<Remedy> {
    let repairs = analysed(ir, &settings("gfx1100")).1.edits.repairs;
    repairs.into_iter().map(|repair| repair.remedy).collect()
}

/// `body` computes `%v`. LLVM drops a `readlane` of it if and only if it takes it for uniform.
fn probed(attributes: &str, body: &str) -> String {
    let probe = "%probe = call i32 @llvm.amdgcn.readlane.i32(i32 %v, i32 3)
        store i32 %probe, ptr addrspace(1) %out";
    kernel(attributes, &format!("{body}\n{probe}"))
}

#[track_caller]
fn check(gpu: &str, attributes: &str, body: &str) {
    let ir = probed(attributes, body);
    let plain = settings(gpu);
    let (mut unrepaired, _) = analysed(&ir, &plain);
    assert!(!unrepaired.emit(&Edits::default()).contains("%probe"), "LLVM is mended: {body}");

    let assumed = Settings { assume_divergent: true, ..plain.clone() };
    let cautious = Settings { cautious: true, ..plain.clone() };
    let optimised = Settings { run_optimiser: true, ..plain.clone() };
    for settings in [plain, assumed, cautious, optimised] {
        let (mut loaded, found) = analysed(&ir, &settings);
        // The optimiser may make something of it that LLVM judges rightly.
        let is_told = found.diagnostics.iter().any(|each| each.code == Code::UnsoundUniformity);
        assert!(is_told || settings.run_optimiser, "{body}");
        let text = loaded.emit(&found.edits);
        assert!(text.contains("%probe"), "{text}");
    }
}

#[test]
fn a_divergent_mask_of_the_id() {
    let body = "%mask = shl i32 %id, 5\n%v = and i32 %id, %mask";
    check("gfx1100", ROW, body);

    let with_token = format!("%token = call token @llvm.experimental.convergence.anchor()\n{body}");
    let (mut loaded, found) = analysed(&kernel(ROW, &with_token), &settings("gfx1100"));
    assert!(loaded.emit(&found.edits).contains("=v,0"));
}

/// LLVM branches with the scalar unit if and only if it takes the condition for uniform.
#[test]
fn an_id_that_only_the_back_end_uncovers() {
    let helpers = "define internal i32 @both(i32 %a, i32 %b) alwaysinline {
          %r = and i32 %a, %b
          ret i32 %r }
        define internal i32 @row() alwaysinline {
          %y = call i32 @llvm.amdgcn.workitem.id.y()
          ret i32 %y }";
    let reloaded = "store i32 %id, ptr addrspace(5) %slot\n%x = load i32, ptr addrspace(5) %slot";
    for (attributes, body) in [
        (ROW, format!("{reloaded}\n%v = and i32 %x, %mask")),
        (ROW, "%x = freeze i32 %id\n%v = and i32 %mask, %x".into()),
        (ROW, "%v = call i32 @both(i32 %id, i32 %mask)".into()),
        (ROWS, format!("{reloaded}\n%v = lshr i32 %x, 5")),
        (ROWS, "%v = call i32 @row()".into()),
    ] {
        let body = format!(
            "%mask = shl i32 %id, 5
             {body}
             %chosen = icmp eq i32 %v, %n
             br i1 %chosen, label %write, label %end
             write: store volatile i32 %id, ptr addrspace(3) %lds
               br label %end
             end:"
        );
        let ir = kernel(attributes, &body) + helpers;
        let settings = Settings { goal: Goal::Assembly, ..settings("gfx1100") };
        let masks_lanes = |text: String| text.contains("v_cmpx") || text.contains("saveexec");
        let (mut unrepaired, _) = analysed(&ir, &settings);
        assert!(!masks_lanes(unrepaired.emit(&Edits::default())), "LLVM is mended: {body}");
        let (mut loaded, found) = analysed(&ir, &settings);
        assert!(masks_lanes(loaded.emit(&found.edits)), "{body}");
    }
}

#[test]
fn ids_in_a_group_with_short_rows() {
    check("gfx1100", ROWS, "%v = lshr i32 %id, 5");
    check("gfx1100", ROWS, "%v = call i32 @llvm.amdgcn.workitem.id.y()");
    let whole = format!(r#""uniform-work-group-size"="true" {ROWS}"#);
    assert_eq!(remedies(&kernel(&whole, "%v = lshr i32 %id, 5")), []);
}

#[test]
fn intrinsics_that_treat_lanes_differently() {
    for body in [
        "%v = call i32 @llvm.amdgcn.ds.permute(i32 4, i32 %n)",
        "%v = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.sub.clamp.u32.i32(i32 1, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)",
        "%pair = call {i32, i32} @llvm.amdgcn.ds.bvh.stack.push4.pop1.rtn(i32 %n, i32 %n, <4 x i32> zeroinitializer, i32 0)
         %v = extractvalue {i32, i32} %pair, 0",
    ] {
        check("gfx1201", "", body);
    }
}

#[test]
fn intrinsics_that_llvm_23_judges_rightly() {
    let arrive = "%state = call i64 @llvm.amdgcn.ds.atomic.barrier.arrive.rtn.b64(ptr addrspace(3) %lds, i64 1)
        %v = trunc i64 %state to i32";
    let swap =
        "%u = load i32, ptr addrspace(1) %out\n%v = call i32 @llvm.amdgcn.permlane64.i32(i32 %u)";
    let fill = "%v = call i32 @llvm.amdgcn.set.inactive.i32(i32 %n, i32 0)";
    let count = "%v = call i32 @llvm.amdgcn.ds.add.gs.reg.rtn.i32(i32 %n, i32 16)";
    for (gpu, body) in
        [("gfx1250", arrive), ("gfx1100", count), ("gfx1100", swap), ("gfx1100", fill)]
    {
        let (mut loaded, found) = analysed(&probed("", body), &settings(gpu));
        if loaded.view.llvm_major < 23 {
            check(gpu, "", body);
        } else {
            assert_eq!(found.edits.repairs, []);
            // A uniform operand may stand for the result of `permlane64`, which is then uniform.
            let text = loaded.emit(&found.edits);
            assert!(text.contains("%probe") || !text.contains("%v ="), "{text}");
        }
    }
}

#[test]
fn reads_of_the_stack_that_are_no_loads() {
    let load = "store volatile i32 %id, ptr addrspace(5) %slot
        %some = icmp ne i32 %n, 0
        %mask = insertelement <2 x i1> zeroinitializer, i1 %some, i32 0
        %pair = call <2 x i32> @llvm.masked.load.v2i32.p5(ptr addrspace(5) align 4 %slot, <2 x i1> %mask, <2 x i32> zeroinitializer)
        %v = extractelement <2 x i32> %pair, i32 0";
    check("gfx1100", "", load);
}

#[test]
fn a_shuffle_of_two_arguments_under_llvm_23() {
    let ir = "define i32 @f(i32 %value, i32 %lane) {
        %v = call i32 @llvm.amdgcn.wave.shuffle.i32(i32 %value, i32 %lane)
        %probe = call i32 @llvm.amdgcn.readlane.i32(i32 %v, i32 3)
        ret i32 %probe }";
    let (mut unrepaired, _) = analysed(ir, &settings("gfx1100"));
    let is_right = unrepaired.view.llvm_major < 23;
    assert_eq!(unrepaired.emit(&Edits::default()).contains("%probe"), is_right);
    let (mut loaded, found) = analysed(ir, &settings("gfx1100"));
    assert_eq!(found.edits.repairs.is_empty(), is_right);
    assert!(loaded.emit(&found.edits).contains("%probe"));
}

/// Lanes leave at the latch one by one, and those that stay leave together from the header.
fn two_exits(ty: &str, [first, second]: [&str; 2], use_of_way: &str) -> String {
    format!(
        "br label %loop
         loop: %i = phi i32 [0, %entry], [%next, %latch]
           %done = icmp eq i32 %i, %n
           br i1 %done, label %exit, label %latch
         latch: %next = add i32 %i, 1
           store volatile i32 %i, ptr addrspace(3) %lds
           %mine = icmp eq i32 %i, %id
           br i1 %mine, label %exit, label %loop
         exit: %way = phi {ty} [{first}, %loop], [{second}, %latch]
           %v = {use_of_way}"
    )
}

#[test]
fn phis_of_any_type_after_a_cycle() {
    for (ty, values, use_of_way) in [
        ("i32", ["0", "1"], "add i32 %way, 1"),
        ("i1", ["true", "false"], "zext i1 %way to i32"),
        ("i128", ["0", "7"], "trunc i128 %way to i32"),
        ("half", ["1.0", "3.0"], "fptoui half %way to i32"),
        ("ptr addrspace(1)", ["%out", "null"], "ptrtoint ptr addrspace(1) %way to i32"),
        ("<3 x i32>", ["splat (i32 1)", "zeroinitializer"], "extractelement <3 x i32> %way, i32 2"),
        ("{i32, i1}", ["{i32 1, i1 true}", "zeroinitializer"], "extractvalue {i32, i1} %way, 0"),
    ] {
        check("gfx1100", "", &two_exits(ty, values, use_of_way));
    }
}

#[test]
fn a_phi_that_keeps_a_value_from_an_earlier_iteration() {
    let body = "br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %skip], [%next, %take]
          %kept = phi i32 [undef, %entry], [%kept, %skip], [%n, %take]
          %next = add i32 %i, 1
          %mine = icmp eq i32 %i, %id
          br i1 %mine, label %take, label %skip
        take: br label %loop
        skip: %done = icmp eq i32 %i, %n
          br i1 %done, label %exit, label %loop
        exit:";
    assert_eq!(remedies(&kernel("", body)), [], "one value is the same in every iteration");
    let changing = body.replace("[%n, %take]", "[%i, %take]");
    assert_eq!(remedies(&kernel("", &changing)), [Remedy::HideOperand(2)]);

    // LLVM knows that the counter diverges, but not that a value which is loaded anew does.
    let load = "%now = load volatile i32, ptr addrspace(3) %lds\n%v = add i32 %kept, 1\n%next =";
    let loaded = changing.replace("[%i,", "[%now,").replace("eq i32 %i,", "eq i32 %now,");
    check("gfx1100", "", &loaded.replace("%next =", load));
}

#[test]
fn a_value_that_turns_out_uniform_is_copied_inside_its_cycle() {
    let body = "br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %loop]
          %low = insertelement <2 x i32> poison, i32 %id, i32 0
          %both = insertelement <2 x i32> %low, i32 %i, i32 1
          %scaled = shl <2 x i32> %both, <i32 1, i32 2>
          %mixed = extractelement <2 x i32> %scaled, i32 1
          store volatile i32 %mixed, ptr addrspace(3) %lds
          %next = add i32 %i, 1
          %mine = icmp eq i32 %i, %id
          br i1 %mine, label %exit, label %loop
        exit: %v = add i32 %mixed, 1
          store i32 %v, ptr addrspace(1) %out";
    let ir = kernel("", body);
    let settings = Settings { goal: Goal::Assembly, ..settings("gfx942") };
    let adds_a_scalar_after_the_loop = |text: String| {
        let after = text.split_once("s_cbranch_execnz").unwrap().1;
        after.lines().any(|line| line.contains("v_add_u32") && line.contains(", s"))
    };
    let (mut unrepaired, _) = analysed(&ir, &settings);
    assert!(adds_a_scalar_after_the_loop(unrepaired.emit(&Edits::default())), "LLVM is mended");
    let (mut loaded, found) = analysed(&ir, &settings);
    assert!(!adds_a_scalar_after_the_loop(loaded.emit(&found.edits)));
}

#[test]
fn a_divergent_sum_is_not_copied_however_long_its_addend() {
    let steps: String =
        (1..=10).map(|step| format!("%x{step} = fmul float %x{0}, %x{0}\n", step - 1)).collect();
    let body = format!(
        "br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %loop]
          %sum = phi float [0.0, %entry], [%more, %loop]
          %product = mul i32 %i, %id
          %x0 = sitofp i32 %product to float
          {steps}
          %more = fadd float %sum, %x10
          %next = add i32 %i, 1
          %done = icmp eq i32 %i, %id
          br i1 %done, label %exit, label %loop
        exit: store float %more, ptr addrspace(1) %out"
    );
    assert_eq!(remedies(&kernel("", &body)), []);
}

#[test]
fn what_llvm_judges_rightly_is_left_alone() {
    let search = "br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %latch]
          %mine = icmp eq i32 %i, %id
          br i1 %mine, label %exit, label %latch
        latch: %next = add i32 %i, 1
          %done = icmp eq i32 %next, %n
          br i1 %done, label %exit, label %loop
        exit: %found = phi i1 [true, %loop], [false, %latch]";
    for body in [
        search,
        "%v = call i32 @llvm.amdgcn.ds.permute(i32 4, i32 %id)",
        "%v = and i32 %id, %n",
        r#"%v = call i32 asm "s_not_b32 $0, $1", "=s,s"(i32 %n)"#,
        r#"%odd = trunc i32 %id to i1
           call void asm sideeffect "; $0", "s"(i1 %odd)"#,
    ] {
        assert_eq!(remedies(&kernel(ROW, body)), [], "{body}");
    }
}

#[test]
fn a_lanes_own_value_is_refused_in_any_scalar_register() {
    for constraints in
        ["=s,s", "=v,r", "=v,X", "=v,{s4}", "=v,{m0}", "=v,{vcc_lo}", "=s,0", "=&{s8},0"]
    {
        let ir = kernel("", "call void @step(i32 %id)")
            + &format!(
                r#"define internal void @step(i32 %lane) noinline {{
                     %own = mul i32 %lane, 3
                     %r = call i32 asm sideeffect "; $0 $1", "{constraints}"(i32 %own)
                     ret void }}"#
            );
        let found = analysed(&ir, &settings("gfx1100")).1.diagnostics;
        let error = found.iter().find(|each| each.is_error()).expect(constraints);
        assert_eq!(error.code, Code::DivergentOperand);
        for part in ["@step", "; $0 $1", "%own"] {
            assert!(error.message.to_string().contains(part), "{error}");
        }
    }
}

#[test]
fn a_scalar_operand_is_read_from_a_lane_if_uniform_and_looped_over_if_in_doubt() {
    let body = r#"%wave = lshr i32 %id, 6
        %wide = zext i32 %wave to i64
        %r = call i64 asm "s_lshl_b64 $0, $1, $2", "=s,s,s,~{scc}"(i64 %wide, i32 %wave)
        %s = call i64 asm "s_not_b64 $0, $1", "=s,s,~{scc}"(i64 %r)
        store i64 %s, ptr addrspace(1) %out"#;
    let row = ROW.replace("64", "256");
    assert_eq!(remedies(&kernel(&row, body)), [Remedy::ReadFirstLane(vec![0, 1])]);
    let loops = [vec![0, 1], vec![0]].map(Remedy::RepeatForEachValue);
    assert_eq!(remedies(&kernel("", body)), loops);

    // The assembler takes no vector register for these instructions.
    for (attributes, opt_level) in [(&*row, 3), ("", 3), ("", 0)] {
        let settings = Settings { opt_level, ..settings("gfx1100") };
        let (mut loaded, found) = analysed(&kernel(attributes, body), &settings);
        assert!(loaded.emit(&found.edits).contains("readfirstlane"));
    }
}

#[test]
fn a_uniform_operand_is_read_from_a_lane_only_if_it_is_in_a_vector_register() {
    let loaded = "%u = load volatile i32, ptr addrspace(3) %lds";
    let read = "%w = load i32, ptr addrspace(3) %lds
        %u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %w)";
    let rounded = "%f = uitofp i32 %n to float\n%u = bitcast float %f to i32";
    let scalar = r#"%u = mul i32 %n, %n
        %all = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 0)
        br label %loop
        loop: %i = phi i32 [0, %entry], [%next, %loop]
        call void asm sideeffect "; $0 $1", "s,s"(i32 %u, i32 %i)
        %next = add i32 %i, 1
        %done = icmp eq i32 %next, %n
        br i1 %done, label %exit, label %loop
        exit:
        call void asm sideeffect "; $0", "s"(ptr addrspace(8) %all)"#;
    for (body, reads) in [(loaded, 1), (read, 1), (rounded, 1), (scalar, 0)] {
        let assembly = r#"call void asm sideeffect "s_cmp_eq_u32 $0, 1", "s,~{scc}"(i32 %u)"#;
        let ir = kernel("", &format!("{body}\n{assembly}"));
        let settings = Settings { goal: Goal::Assembly, ..settings("gfx1100") };
        let (mut loaded, found) = analysed(&ir, &settings);
        let text = loaded.emit(&found.edits);
        assert_eq!(text.matches("v_readfirstlane").count(), reads, "{text}");
    }
}

#[test]
fn a_scalar_operand_in_a_function_with_convergence_tokens() {
    let body = r#"%token = call token @llvm.experimental.convergence.anchor()
        %wave = lshr i32 %id, 6
        %r = call i32 asm sideeffect "s_not_b32 $0, $1", "=s,s,~{scc}"(i32 %wave)"#;
    let controlled = format!(r#"{body} convergent ["convergencectrl"(token %token)]"#);
    let row = ROW.replace("64", "256");
    for (attributes, body) in [(&*row, body), (&*row, &*controlled), ("", body)] {
        let (mut loaded, found) = analysed(&kernel(attributes, body), &settings("gfx1100"));
        assert!(loaded.emit(&found.edits).contains("readfirstlane"));
    }
    let found = analysed(&kernel("", &controlled), &settings("gfx1100")).1.diagnostics;
    assert!(found.iter().any(|each| each.is_error() && each.code == Code::DivergentOperand));
}

#[test]
fn the_corpus_needs_no_repair() {
    let Some(shared) = support::shared() else { return };
    crate::load_engine();
    let manifest = std::fs::read_to_string(shared.join("corpus/MANIFEST.tsv")).unwrap();
    let mut repaired = Vec::new();
    for row in manifest.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>()) {
        let settings = Settings { run_optimiser: row[3] != "optimized", ..settings(row[2]) };
        let loaded =
            support::load(std::fs::read(shared.join("corpus").join(row[0])).unwrap(), &settings);
        let found = analyse(&loaded.view, None, &settings, &loaded.machine, &Cancel::default());
        for repair in found.unwrap().edits.repairs {
            let function = &loaded.view.functions[repair.function];
            let value = function.value_name(repair.instruction);
            repaired.push(format!(
                "{} @{} {value:?}: {:?}",
                row[0],
                function.name(),
                repair.remedy
            ));
        }
    }
    assert_eq!(repaired, [""; 0]);
}
