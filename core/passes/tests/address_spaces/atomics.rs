//! What the code generator makes of atomics.

use std::fmt::Write;

use wavesmith_ir::Code;

use crate::{
    analyse, rewrite,
    support::{as_written, load},
    tool,
};

#[test]
fn both_selectors_give_global_atomics_with_legal_offsets() {
    let ir = r#"
        define internal void @update(ptr %p, float %x) noinline {
          %near = getelementptr inbounds i8, ptr %p, i64 -64
          %a = call float @llvm.amdgcn.flat.atomic.fmin.num.f32.p0.f32(ptr %near, float %x)
          %far = getelementptr inbounds i8, ptr %p, i64 1073741824
          %b = call float @llvm.amdgcn.flat.atomic.fmax.num.f32.p0.f32(ptr %far, float %a)
          %c = atomicrmw fadd ptr %near, float %b syncscope("agent") monotonic
          ret void
        }
        define amdgpu_kernel void @k(ptr %p, float %x) {
          call void @update(ptr %p, float %x)
          ret void
        }
        define float @moved_by_llvm(ptr addrspace(1) %p, float %x) {
          %a = call float @llvm.amdgcn.flat.atomic.fmin.num.f32.p1.f32(ptr addrspace(1) %p, float %x)
          ret float %a
        }"#;
    let mut loaded = load(ir, &as_written("gfx1200"));
    rewrite(&mut loaded);
    for selector in ["-global-isel=0", "-global-isel=1"] {
        let code = tool("llc-22", "gfx1200", &[selector], &loaded.text());
        assert_eq!(code.matches("\tglobal_atomic_").count(), 4, "{code}");
        assert_eq!(code.matches("offset:-64").count(), 2, "{code}");
        assert!(!code.contains("\tflat_") && !code.contains("offset:1073741824"), "{code}");
    }
}

/// One function for each combination of operation, type, space, scope, metadata and use.
fn every_atomic() -> Vec<String> {
    let mut kinds = Vec::new();
    let mut add = |operations: &'static str, types: &[&'static str], operand: &'static str| {
        for operation in operations.split(' ') {
            kinds.extend(types.iter().map(|&ty| (operation, ty, operand)));
        }
    };
    add("xchg", &["i16", "i64", "half", "double", "ptr"], "%x");
    add("add and max usub_cond usub_sat", &["i16", "i32", "i64"], "%x");
    add("sub or xor nand min umax umin uinc_wrap udec_wrap", &["i32"], "%x");
    add("add sub or xor and", &["i8", "i32", "i64"], "0");
    add(
        "fadd fmin",
        &["half", "float", "double", "<2 x half>", "<2 x bfloat>", "<2 x float>"],
        "%x",
    );
    add("fsub fmax fmaximum", &["float"], "%x");
    let metadata = [
        "",
        ", !amdgpu.no.fine.grained.memory !0",
        ", !amdgpu.no.remote.memory !0",
        ", !amdgpu.ignore.denormal.mode !0",
        ", !amdgpu.ignore.denormal.mode !0, !amdgpu.no.fine.grained.memory !0",
    ];
    let mut bodies = Vec::new();
    for (operation, ty, operand) in kinds {
        let is_add = operation == "fadd";
        for space in [0, 1, 3, 5] {
            let scopes = ["", "syncscope(\"agent\")", "syncscope(\"one-as\")"];
            for scope in &scopes[..if space > 1 { 1 } else { 2 + usize::from(ty == "float") }] {
                for metadata in &metadata[..if is_add {
                    5
                } else if space == 3 {
                    1
                } else {
                    3
                }] {
                    let uses = [
                        ("%old", ""),
                        ("%x", ""),
                        ("%x", "\"denormal-fp-math-f32\"=\"preserve-sign\""),
                    ];
                    for (result, attribute) in &uses[..if is_add { 3 } else { 1 }] {
                        let pointer = format!("ptr addrspace({space}) %p");
                        bodies.push(format!(
                            "{ty} @f({pointer}, {ty} %x) {attribute} {{\n\
                             %old = atomicrmw {operation} {pointer}, {ty} {operand} {scope} monotonic{metadata}\n\
                             ret {ty} {result}\n}}"
                        ));
                    }
                }
            }
        }
    }
    bodies
}

#[test]
fn loops_are_predicted_exactly() {
    let bodies = every_atomic();
    let module = |bodies: &[String]| {
        let mut ir = String::from("!0 = !{}\n");
        for (index, body) in bodies.iter().enumerate() {
            writeln!(ir, "define {}", body.replace("@f(", &format!("@f{index}("))).unwrap();
        }
        ir
    };
    let mut wrong = Vec::new();
    for gpu in [
        "gfx700", "gfx803", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
        "gfx1100", "gfx1200", "gfx1250",
    ] {
        let lowered = tool("llc-22", gpu, &["-stop-after=atomic-expand"], &module(&bodies));
        let loops: Vec<_> =
            lowered.split("  define ").skip(1).map(|body| body.contains(" cmpxchg ")).collect();
        assert_eq!(loops.len(), bodies.len());
        // Few enough at a time to stay under the cap on remarks.
        for (bodies, loops) in bodies.chunks(32).zip(loops.chunks(32)) {
            let loaded = load(module(bodies), &as_written(gpu));
            let remarks = analyse(&loaded).diagnostics(&loaded.view);
            for (index, (body, &is_loop)) in bodies.iter().zip(loops).enumerate() {
                let name = Some(format!("f{index}"));
                if is_loop
                    != remarks
                        .iter()
                        .any(|each| each.code == Code::AtomicLoop && each.function == name)
                {
                    wrong.push(format!("{gpu} loop={is_loop} {}", body.replace('\n', " ")));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn an_atomic_stays_flat_where_llvm_cannot_lower_a_private_one() {
    let ir = "define i32 @f(ptr addrspace(5) %stack) {
                %p = addrspacecast ptr addrspace(5) %stack to ptr
                %old = atomicrmw nand ptr %p, i32 3 monotonic
                ret i32 %old
              }";
    for (gpu, left) in [("gfx1200", 0), ("gfx1250", 1)] {
        let mut loaded = load(ir, &as_written(gpu));
        assert_eq!(analyse(&loaded).flat_accesses(loaded.function("f")), left);
        rewrite(&mut loaded);
        tool("llc-22", gpu, &[], &loaded.text());
    }
}
