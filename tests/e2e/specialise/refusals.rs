//! A fact that cannot be used is refused by name.

use super::*;

#[track_caller]
fn check(ir: &str, facts: Specialization, code: &str, gist: &str) {
    Server::shared().compile(&specialised(ir, facts)).refused(code).assert_says(gist);
}

#[test]
fn unknown_names() {
    let ir = &storing("i32");
    check(
        ir,
        Specialization { kernel: "j".into(), ..nothing() },
        "unknown-kernel",
        "no_such_symbol(kernel, j)",
    );
    for (name, gist) in [
        ("y", "@k, no_argument_named(y)"),
        ("2", "@k, no_such_argument(2, 2)"),
        ("99999999999999999999999", "@k, no_such_argument("),
        ("", "@k, no_"),
    ] {
        check(ir, arguments([value(name, text("1"))]), "specialization", gist);
    }
    check(ir, variable("v", text("1")), "specialization", "no_such_symbol(variable, v)");
}

#[test]
fn values_that_do_not_fit() {
    let deep = format!("{}i8{}", "{".repeat(100), "}".repeat(100));
    let cases = [
        ("i8", text("256"), "value_does_not_fit(256, i8)"),
        ("i8", text("-129"), "value_does_not_fit("),
        ("i8", text("-+1"), "value_does_not_fit("),
        ("i32", text("1.5"), "value_does_not_fit("),
        ("i32", text("1, 2"), "text_after_value("),
        ("i32", text(&"{".repeat(500_000)), "value_does_not_fit("),
        ("i32", data(&[0; 8]), "wrong_value_size(8, i32, 4)"),
        ("i1", data(&[2]), "bits_do_not_fit("),
        ("float", text("1e39"), "value_does_not_fit("),
        ("half", text("70000"), "value_does_not_fit("),
        ("{i8, i8}", text("{1}"), "needs_braces({ i8, i8 }, 2)"),
        ("{i8, i8}", text("{1, 2, 3}"), "needs_braces({ i8, i8 }, 2)"),
        ("<8 x i1>", data(&[1]), "type_without_values("),
        (&deep, data(&[1]), "type_too_deep("),
        (&deep, text(&"{".repeat(500_000)), "type_too_deep("),
        ("ptr", text("0"), "value_for_pointer()"),
    ];
    for (ty, stated, gist) in cases {
        let facts = arguments([value("x", stated)]);
        check(&storing(ty), facts.clone(), "specialization", gist);
        check(&storing(ty), facts, "specialization", "@k, of_argument(1, named(x), ");
    }
}

#[test]
fn facts_that_are_malformed_or_at_odds() {
    let ir = &storing("i32");
    let both = Constant { text: "1".into(), ..data(&[1; 4]) };
    let cases = [
        (vec![value("x", both)], "value_without_form("),
        (vec![value("x", Constant::default())], "value_without_form("),
        (vec![value("x", text("1")), value("1", text("2"))], "two_values()"),
        (vec![pointer("x", 4, false)], "not_a_pointer()"),
        (vec![pointer("out", 24, false)], "odd_alignment(24)"),
    ];
    for (stated, gist) in cases {
        check(ir, arguments(stated), "specialization", gist);
    }
    let by_value = "define amdgpu_kernel void @k(ptr addrspace(4) byref(i32) %x) { ret void }";
    check(by_value, arguments([pointer("x", 64, false)]), "specialization", "not_a_pointer()");
    check(ir, arguments(vec![value("x", text("1")); 5000]), "size-limit", "4096");
    check(ir, arguments([value("x", data(&vec![0; 2 << 20]))]), "size-limit", "1048576");
}

#[test]
fn launches_beyond_the_kernels_bounds() {
    let range = r#""amdgpu-flat-work-group-size"="64,256""#;
    let cases = [
        ("", Some([1025, 1, 1]), None, "size, 1, 1024)"),
        ("", Some([0, 1, 1]), None, "work_group_out_of_range(0x1x1, 0, "),
        ("", Some([u32::MAX; 3]), None, "work_group_out_of_range("),
        ("", None, Some([0, 1, 1]), "empty_grid("),
        ("", Some([1024, 1, 1]), Some([1 << 22, 1, 1]), "grid_too_large("),
        (range, Some([32, 16, 1]), None, "size, 64, 256)"),
        (range, Some([32, 1, 1]), None, "size, 64, 256)"),
        (
            "!reqd_work_group_size !0",
            Some([64, 1, 1]),
            None,
            "work_group_not_required(64x1x1, reqd_work_group_size)",
        ),
        (r#""amdgpu-max-num-workgroups"="8,8,1""#, None, Some([4, 9, 1]), "grid_out_of_range("),
    ];
    for (own, size, count, gist) in cases {
        let ir = format!(
            "define amdgpu_kernel void @k() {own} {{ ret void }}\n!0 = !{{i32 8, i32 8, i32 1}}"
        );
        check(&ir, launch(size, count), "specialization", gist);
    }
}

#[test]
fn variables_that_the_kernel_may_write() {
    let writes = [
        "store i32 1, ptr addrspace(1) @v",
        "%old = atomicrmw add ptr addrspace(1) @v, i32 1 monotonic",
        "call void @set(ptr addrspacecast (ptr addrspace(1) @v to ptr))",
        "store ptr addrspace(1) @v, ptr addrspace(1) %out",
        "%p = load ptr addrspace(1), ptr addrspace(1) @holder\nstore i32 1, ptr addrspace(1) %p",
        "%f = load ptr, ptr addrspace(1) %out\ncall void %f()",
    ];
    let rest = "@v = addrspace(1) externally_initialized global i32 0
        @holder = addrspace(1) global ptr addrspace(1) @v
        @lds = addrspace(3) global i32 poison
        define void @set(ptr %p) {\nstore i32 1, ptr %p\nret void\n}";
    for write in writes {
        // Only a module that reads `@holder` keeps it.
        let gist =
            if write.contains("@holder") { "@v, address_in_data(" } else { "@v, may_be_written(" };
        check(&(kernel("k", write) + rest), variable("v", text("1")), "specialization", gist);
    }
    check(
        &(kernel("k", "") + rest),
        variable("lds", text("1")),
        "specialization",
        "not_global_memory()",
    );
}

#[test]
fn a_managed_variable() {
    let ir = storing("i32")
        + "@n = addrspace(1) externally_initialized global ptr addrspace(1) null
           @n.managed = addrspace(1) externally_initialized global i32 0";
    for name in ["n", "n.managed"] {
        check(&ir, variable(name, text("4096")), "specialization", "managed_memory()");
    }
}
