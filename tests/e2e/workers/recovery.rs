//! Faults of our own, which a debug build of the server makes on request.
#![cfg(debug_assertions)]

use std::fs;

use wavesmith_client::{Request, proto::RegisterLimit};

use crate::{
    operation::{MONITORED, assert_metrics},
    support::*,
};

fn faulty(fault: &str) -> Server {
    let flags = ["--reproducers", "reproducers", "--keep-ir", "kept"];
    Server::with_variables(
        flags.iter().chain(&MONITORED),
        &[("WAVESMITH_TEST_FAULT", fault.as_ref())],
    )
}

/// The first kernel's second instruction needs its first, and the variable has a unit of its own.
fn sample() -> Request {
    let body = "%old = load volatile i32, ptr addrspace(1) %out
        store volatile i32 %old, ptr addrspace(1) @total
        %flat = addrspacecast ptr addrspace(1) %out to ptr
        call void @put(ptr %flat)";
    let rest = "@total = addrspace(1) global i32 0
        define internal void @put(ptr %p) noinline \"amdgpu-no-workitem-id-y\" {
          %id = call i32 @llvm.amdgcn.workitem.id.y()
          store i32 %id, ptr %p
          ret void
        }";
    let mut request = request(kernel("a", body) + &kernel("b", body) + rest, "gfx1100");
    request.options.no_opt = true;
    let limit = RegisterLimit { kernel: "a".into(), vgprs: Some(48), sgprs: None };
    request.options.register_limits = vec![limit];
    request
}

fn reproducers(server: &Server) -> usize {
    let tenants = fs::read_dir(server.folder().join("reproducers")).unwrap();
    tenants.map(|tenant| fs::read_dir(tenant.unwrap().path()).unwrap().count()).sum()
}

#[test]
fn each_kind_of_fault_costs_only_a_warning() {
    for (fault, gist) in [
        ("unit", "unit_unparsed()"),
        ("rewrite", "rewrite_invalid()"),
        ("plan", "quoted("),
        ("analyse", "quoted("),
        ("worker", "panicked(), emit"),
        ("link", "units_do_not_link(undefined_symbol(total))"),
    ] {
        let server = faulty(fault);
        for _ in 0..2 {
            let compiled = server.compile(&sample()).accepted();
            let found = compiled.report.diagnostics.iter().find(|each| each.code == "internal");
            found.expect(fault).assert_says(gist);
            assert!(!compiled.is_cached() && compiled.kernel_names() == ["a", "b"]);
        }
        assert_metrics(&server, &[r#"internal_faults_total{outcome="recovered"} 2"#]);
        assert_eq!(server.has_logged("panic"), matches!(fault, "plan" | "analyse"), "{fault}");
        assert_eq!(reproducers(&server), 1, "{fault}");
    }
}

#[test]
fn the_second_attempt_makes_only_the_edits_that_are_needed() {
    let server = faulty("unit");
    let compiled = server.compile(&sample()).accepted();
    let digest = blake3::hash(&compiled.output).to_hex();
    let ir = fs::read_to_string(server.folder().join(format!("kept/{digest}/0.ll"))).unwrap();
    assert_eq!(compiled.report.stats.unwrap().units_total, 1);
    assert!(ir.contains("store i32 %id, ptr %p") && !ir.contains("amdgpu-no-"), "{ir}");
    assert_eq!(ir.matches("\"amdgpu-num-vgpr\"").count(), 2, "{ir}");
}

#[test]
fn a_fault_that_stays_is_a_refusal_that_is_not_cached() {
    let server = faulty("rewrite-always");
    for _ in 0..2 {
        let compiled = server.compile(&sample());
        compiled.refused("internal");
        assert!(!compiled.is_cached());
    }
    assert_metrics(&server, &[r#"internal_faults_total{outcome="refused"} 2"#]);
    assert_eq!(reproducers(&server), 1);
}

#[test]
fn a_link_error_of_the_modules_own_is_no_fault_of_ours() {
    let server = faulty("none");
    let body = "store i32 1, ptr addrspace(1) @absent";
    let ir = kernel("a", body) + &kernel("b", body) + "@absent = external addrspace(1) global i32";
    let [cold, hit] = [(); 2].map(|()| server.compile(&request(&ir, "gfx942")));
    cold.refused("undefined-symbol");
    assert!(cold.report.diagnostics.len() == 1 && hit.is_cached(), "{}", cold.messages());
    assert_eq!(reproducers(&server), 0);
}
