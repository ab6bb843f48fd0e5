//! Register limits: the rules, and the effective limits against what `llc` allocates.

mod support;

use support::{Loaded, as_written, load, run};
use wavesmith_ir::{
    Code, Diagnostic, Severity,
    edit::{AttributeEdit, Edits},
    occupancy::Model,
    say,
    settings::{RegisterLimit, Settings},
};
use wavesmith_passes::registers::{Register, Resolved, callee_limit, resolve};

const TRIPLE: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

fn resolved(ir: &str, settings: &Settings) -> (Loaded, Resolved) {
    let mut loaded = load(format!("{TRIPLE}{ir}"), settings);
    let resolved = resolve(&loaded.view, settings, Model::Llvm22);
    loaded.edit(&Edits { attributes: resolved.edits.clone(), ..Edits::default() });
    (loaded, resolved)
}

fn kernel(attributes: &str) -> String {
    format!("define amdgpu_kernel void @k() {attributes} {{ ret void }}\n")
}

fn limits(loaded: &Loaded, name: &str) -> String {
    let attributes = loaded.view.functions[loaded.function(name)].attributes.0.iter();
    let limits = attributes.filter(|(name, _)| name.ends_with("gpr"));
    limits.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn only(diagnostics: &[Diagnostic]) -> Diagnostic {
    assert_eq!(diagnostics.len(), 1, "{diagnostics:?}");
    assert_eq!(diagnostics[0].code, Code::RegisterLimit);
    diagnostics[0].clone()
}

#[test]
fn kernels_are_left_with_canonical_limits() {
    for (attributes, expected) in [
        (r#""amdgpu_num_vgpr"="0x20""#, "amdgpu-num-vgpr=32"),
        (r#""amdgpu_num_sgpr"="40" "amdgpu-num-sgpr"="48""#, "amdgpu-num-sgpr=48"),
        (r#""amdgpu-num-vgpr"="0" "amdgpu_num_sgpr"="0""#, ""),
    ] {
        let (loaded, found) = resolved(&kernel(attributes), &as_written("gfx900"));
        assert_eq!((limits(&loaded, "k").as_str(), found.diagnostics), (expected, vec![]));
    }
}

#[test]
fn bad_values_are_errors_that_name_the_attribute() {
    for value in ["many", "", "-1", "4294967328", "32,64", "1"] {
        let ir = kernel(&format!(r#""amdgpu-num-vgpr"="{value}""#));
        let error = only(&resolved(&ir, &as_written("gfx942")).1.diagnostics);
        let problem =
            if value == "1" { say::limit_too_low(4u32) } else { say::limit_not_a_number() };
        assert!(error.is_error(), "{error}");
        assert_eq!(error.message, say::limit_refused("k", "amdgpu-num-vgpr", value, problem));
    }
}

#[test]
fn more_than_the_gpu_has_is_clamped() {
    let ir = kernel(r#""amdgpu-num-vgpr"="4294967295""#);
    let (_, found) = resolved(&ir, &as_written("gfx942"));
    let warning = only(&found.diagnostics);
    assert!(
        warning.severity == Severity::Warning && warning.message.has(say::limit_clamped::KIND),
        "{warning}"
    );
    let lowered = say::lowered_for_waves(128u32, say::by_work_group(), 4u32);
    let steps = vec![say::clamped(256u32, "gfx942"), say::doubled(512u32), lowered];
    assert_eq!(found.budgets[0].reason, say::limit_steps(steps));
}

#[test]
fn what_overrides_a_limit_is_named() {
    let required = r#"!reqd_work_group_size !{i32 64, i32 1, i32 1}"#;
    for (limit, more, effective, overridden, cause) in [
        (100, required, 100, false, say::as_requested::KIND),
        (100, "", 64, true, say::by_work_group::KIND),
        (100, r#""amdgpu-waves-per-eu"="8""#, 32, true, say::by_waves_per_eu::KIND),
        (24, r#""amdgpu-waves-per-eu"="4,4""#, 49, true, say::by_waves_per_eu::KIND),
    ] {
        let ir = kernel(&format!(r#""amdgpu-num-vgpr"="{limit}" {more}"#));
        let budget = resolved(&ir, &as_written("gfx900")).1.budgets.remove(0);
        assert_eq!((budget.effective, budget.overridden), (effective, overridden), "{budget:?}");
        assert!(budget.reason.has(cause), "{budget:?}");
    }
}

#[test]
fn the_request_wins_and_must_name_a_kernel() {
    let limit = |name: &str| RegisterLimit { kernel: name.into(), vgprs: Some(24), sgprs: Some(0) };
    let register_limits = vec![limit("f"), limit("k")];
    let ir = kernel(r#""amdgpu-num-vgpr"="32" "amdgpu-num-sgpr"="48""#)
        + "define void @f() { ret void }";
    let (loaded, found) = resolved(&ir, &Settings { register_limits, ..as_written("gfx900") });
    assert_eq!(limits(&loaded, "k"), "amdgpu-num-vgpr=24");
    let problem = say::no_such_symbol("kernel", "f");
    assert_eq!(only(&found.diagnostics).message, say::limit_not_applied(problem));
}

#[test]
fn other_functions_may_carry_only_what_a_kernel_hands_down() {
    let inherited = callee_limit("amdgpu-num-vgpr", 24);
    for (linkage, limit, accepted) in
        [("internal", inherited, true), ("internal", 24, false), ("", inherited, false)]
    {
        let ir = format!(
            r#"define amdgpu_kernel void @k() "amdgpu-num-vgpr"="24" {{ call void @f() ret void }}
               define {linkage} void @f() "amdgpu-num-vgpr"="{limit}" {{ ret void }}"#
        );
        let (loaded, found) = resolved(&ir, &as_written("gfx900"));
        assert_eq!(limits(&loaded, "f"), "");
        assert!(found.budgets[0].reason.has(say::raised_for_calls::KIND));
        if accepted {
            assert_eq!(found.diagnostics, []);
        } else {
            assert!(only(&found.diagnostics).message.has(say::limit_on_function::KIND));
        }
    }
}

/// A body that keeps more VGPRs and SGPRs alive around `middle` than any limit here allows.
fn hungry(middle: &str) -> String {
    let each = |line: &dyn Fn(u32) -> String| (0..96).map(line).collect::<String>();
    let before = each(&|i| {
        format!(
            "%v{i} = call i32 asm sideeffect \"\", \"=v\"()\n\
             %s{i} = call i32 asm sideeffect \"\", \"=s\"()\n"
        )
    });
    let after = each(&|i| {
        format!("call void asm sideeffect \"\", \"v,s,~{{vcc}}\"(i32 %v{i}, i32 %s{i})\n")
    });
    format!("{{\n{before}{middle}\n{after}ret void\n}}\n")
}

/// Callees that take every argument register and need a realigned frame.
fn callees() -> String {
    let head = |name| format!("define internal void @{name}(<32 x i32> %a) noinline norecurse ");
    let frame = "%x = alloca i32, align 128, addrspace(5)
                 %id = call i32 @llvm.amdgcn.workitem.id.x()
                 store volatile i32 %id, ptr addrspace(5) %x";
    let call = format!("{frame}\ncall void @g(<32 x i32> %a)");
    let leaf = format!("{frame}\nstore volatile <32 x i32> %a, ptr addrspace(1) null");
    head("f") + &hungry(&call) + &head("g") + &hungry(&leaf)
}

#[test]
fn llc_keeps_to_the_effective_limits() {
    let call = "call void @f(<32 x i32> zeroinitializer)";
    let lds = "store volatile i32 0, ptr addrspace(3) @lds";
    let cases = [
        (13, 7, "", ""),
        (33, 50, "", ""),
        (200, 200, r#""amdgpu-waves-per-eu"="8""#, ""),
        (8, 30, r#""amdgpu-waves-per-eu"="6,6" "amdgpu-flat-work-group-size"="1,64""#, ""),
        (16, 30, r#""amdgpu-flat-work-group-size"="256,256""#, lds),
        (16, 20, "", call),
        (45, 61, "", call),
    ];
    for gpu in ["gfx700", "gfx802", "gfx803", "gfx908", "gfx942", "gfx1100", "gfx1250"] {
        for (vgprs, sgprs, more, middle) in cases {
            // With or without a limit, LLVM lets a callee there overrun the fixed 96 SGPRs.
            if gpu == "gfx802" && middle == call {
                continue;
            }
            let ir = format!(
                "@lds = internal addrspace(3) global [12000 x i8] poison
                 define amdgpu_kernel void @k() \"amdgpu-num-vgpr\"=\"{vgprs}\" \
                 \"amdgpu-num-sgpr\"=\"{sgprs}\" {more} {}{}",
                hungry(middle),
                if middle == call { callees() } else { String::new() }
            );
            let (mut loaded, found) = resolved(&ir, &as_written(gpu));
            hand_down_limits(&mut loaded);
            let arguments = [&format!("-mcpu={gpu}"), "-O1"];
            let assembly = run("llc-22", &arguments, loaded.text().as_bytes())
                .unwrap_or_else(|error| panic!("{gpu} {:?}: {error}", found.budgets))
                .0;
            assert_eq!(found.budgets.len(), 2);
            for budget in found.budgets {
                let key = format!(".{}_count:", budget.register.name());
                let count = assembly.lines().find_map(|line| line.trim().strip_prefix(&key));
                let used: u32 = count.unwrap().trim().parse().unwrap();
                assert!(used <= budget.effective, "{gpu} uses {used} of {budget:?}");
                // The bound is tight, where the kernel has the appetite to reach it.
                assert!(used + 16 >= budget.effective.min(96), "{gpu} uses {used} of {budget:?}");
            }
        }
    }
}

fn hand_down_limits(loaded: &mut Loaded) {
    let kernel = &loaded.view.functions[loaded.function("k")];
    let mut edits = Edits::default();
    for (function, _) in loaded.view.definitions().filter(|(_, it)| !it.is_kernel()) {
        for name in Register::ALL.map(Register::attribute) {
            let limit = callee_limit(name, kernel.attributes.get(name).unwrap().parse().unwrap());
            let value = Some(limit.to_string());
            edits.attributes.push(AttributeEdit { function, name: name.into(), value });
        }
    }
    loaded.edit(&edits);
}

#[test]
fn a_limit_is_rounded_only_for_the_sake_of_agprs() {
    let named = r#"call void asm sideeffect "", "~{a0}"()"#;
    for (body, effective) in [("", 14), (named, 12)] {
        let ir = format!(
            r#"define amdgpu_kernel void @k() "amdgpu-num-vgpr"="7" {{ {body} ret void }}"#
        );
        assert_eq!(resolved(&ir, &as_written("gfx942")).1.budgets[0].effective, effective);
    }
}
