//! A fact that cannot be used is refused by name.

use super::*;

#[track_caller]
fn check(ir: &str, facts: Specialization, code: &str, words: &str) {
    let compiled = Server::shared().compile(&specialised(ir, facts));
    let message = &compiled.refused(code).message;
    assert!(message.contains(words), "{message}");
}

#[test]
fn unknown_names() {
    let ir = &storing("i32");
    check(ir, Specialization { kernel: "j".into(), ..nothing() }, "unknown-kernel", "`j`");
    for name in ["y", "2", "99999999999999999999999", ""] {
        check(ir, arguments([value(name, text("1"))]), "specialization", "@k: it has no argument");
    }
    check(ir, variable("v", text("1")), "specialization", "no variable named `v`");
}

#[test]
fn values_that_do_not_fit() {
    let deep = format!("{}i8{}", "{".repeat(100), "}".repeat(100));
    let cases = [
        ("i8", text("256"), "`256` does not fit i8"),
        ("i8", text("-129"), "does not fit"),
        ("i8", text("-+1"), "does not fit"),
        ("i32", text("1.5"), "does not fit"),
        ("i32", text("1, 2"), "follows the value"),
        ("i32", text(&"{".repeat(500_000)), "does not fit"),
        ("i32", data(&[0; 8]), "has 8 bytes, but i32 has 4"),
        ("i1", data(&[2]), "does not fit"),
        ("float", text("1e39"), "does not fit"),
        ("half", text("70000"), "does not fit"),
        ("{i8, i8}", text("{1}"), "takes 2 values"),
        ("{i8, i8}", text("{1, 2, 3}"), "takes 2 values"),
        ("<8 x i1>", data(&[1]), "no value can be stated"),
        (&deep, data(&[1]), "nested"),
        (&deep, text(&"{".repeat(500_000)), "nested"),
        ("ptr", text("0"), "it is a pointer"),
    ];
    for (ty, stated, words) in cases {
        let facts = arguments([value("x", stated)]);
        check(&storing(ty), facts.clone(), "specialization", words);
        check(&storing(ty), facts, "specialization", "@k: argument 1 (`x`)");
    }
}

#[test]
fn facts_that_are_malformed_or_at_odds() {
    let ir = &storing("i32");
    let both = Constant { text: "1".into(), ..data(&[1; 4]) };
    let cases = [
        (vec![value("x", both)], "either text or data"),
        (vec![value("x", Constant::default())], "either text or data"),
        (vec![value("x", text("1")), value("1", text("2"))], "two values"),
        (vec![pointer("x", 4, false)], "only a pointer"),
        (vec![pointer("out", 24, false)], "no power of two"),
    ];
    for (stated, words) in cases {
        check(ir, arguments(stated), "specialization", words);
    }
    let by_value = "define amdgpu_kernel void @k(ptr addrspace(4) byref(i32) %x) { ret void }";
    check(by_value, arguments([pointer("x", 64, false)]), "specialization", "only a pointer");
    check(ir, arguments(vec![value("x", text("1")); 5000]), "size-limit", "4096");
    check(ir, arguments([value("x", data(&vec![0; 2 << 20]))]), "size-limit", "1048576");
}

#[test]
fn launches_beyond_the_kernels_bounds() {
    let range = r#""amdgpu-flat-work-group-size"="64,256""#;
    let cases = [
        ("", Some([1025, 1, 1]), None, "allows 1 to 1024"),
        ("", Some([0, 1, 1]), None, "0 work-items"),
        ("", Some([u32::MAX; 3]), None, "allows"),
        ("", None, Some([0, 1, 1]), "empty"),
        ("", Some([1024, 1, 1]), Some([1 << 22, 1, 1]), "32 bits"),
        (range, Some([32, 16, 1]), None, "allows 64 to 256"),
        (range, Some([32, 1, 1]), None, "allows 64 to 256"),
        ("!reqd_work_group_size !0", Some([64, 1, 1]), None, "not its reqd_work_group_size"),
        (r#""amdgpu-max-num-workgroups"="8,8,1""#, None, Some([4, 9, 1]), "beyond"),
    ];
    for (own, size, count, words) in cases {
        let ir = format!(
            "define amdgpu_kernel void @k() {own} {{ ret void }}\n!0 = !{{i32 8, i32 8, i32 1}}"
        );
        check(&ir, launch(size, count), "specialization", words);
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
        let ir = kernel("k", write) + rest;
        check(&ir, variable("v", text("1")), "specialization", "@v: the kernel may write it");
    }
    check(&(kernel("k", "") + rest), variable("lds", text("1")), "specialization", "neither");
}
