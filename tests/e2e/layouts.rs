//! A module's own data layout gives way to the target's only where that changes nothing.

use crate::support::*;

/// As LLVM 7 wrote it.
const OLD: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-\
    v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5";

fn check(server: &Server) {
    let step = |ty: &str| {
        kernel(
            "k",
            &format!(
                "%p = getelementptr {ty}, ptr addrspace(1) %out, i32 1\nstore i8 1, ptr addrspace(1) %p"
            ),
        )
    };
    let by_reference =
        "define amdgpu_kernel void @k(ptr addrspace(4) byref({ i8 }) %p) {\nret void\n}";
    let variable =
        |ty: &str| format!("@x = addrspace(1) global {ty} zeroinitializer\n") + &kernel("k", "");
    for (part, ir, gist) in [
        ("a:32", step("[2 x { i8 }]"), "({ i8 }, alignment, 4, "),
        ("a:32", by_reference.to_owned(), "({ i8 }, alignment, 4, "),
        ("v160:32", step("<5 x i32>"), "(<5 x i32>, alignment, 4, "),
        ("i24:8", variable("{ i8, i24 }"), "(i24, alignment, 1, "),
        ("i16:16:256", variable("i16"), "measure_differs(i16, "),
        ("p3:32:32:32:16", step("ptr addrspace(3)"), ", 16, 32)"),
        ("p8:64:64", step("ptr addrspace(8)"), "size, 8, "),
        ("P1", kernel("k", ""), "functions_elsewhere(1)"),
        ("A3", kernel("k", "alloca i8, addrspace(3)"), "allocas_elsewhere(3)"),
    ] {
        let with =
            |ir: &str| request(format!("target datalayout = \"{OLD}-{part}\"\n{ir}"), "gfx942");
        server.compile(&with(&ir)).refused("wrong-datalayout").assert_says(gist);
        if part != "P1" {
            server.compile(&with(&step("{ i32, <4 x float> }"))).accepted();
        }
    }
}

#[test]
fn a_difference_counts_where_the_module_meets_it() {
    check(&Server::shared());
}

#[test]
fn llvm_23_finds_the_same_differences_needs_conda() {
    check(&Server::both_engines());
}
