//! A module that is cut means what it would whole, and one that might not is left whole.

use std::{fs, path::Path};

use object::{Object, ObjectSection, ObjectSymbol};
use wavesmith_client::Compiled;

use crate::support::*;

const GPU: &str = "gfx942";

fn pair(prelude: &str, body: &str) -> String {
    [prelude, "\n", &kernel("a", body), &kernel("b", body)].concat()
}

fn unit_count(compiled: &Compiled) -> u32 {
    compiled.report.stats.unwrap().units_total
}

fn addresses(compiled: &Compiled, stem: &str) -> Vec<u64> {
    let file = object::File::parse(&*compiled.output).unwrap();
    let named = file.symbols().filter(|each| each.name().is_ok_and(|name| name.starts_with(stem)));
    named.map(|each| each.address()).collect()
}

#[test]
fn a_copied_constant_has_one_address_and_still_folds() {
    let constants = "@text.3 = private unnamed_addr addrspace(4) constant [4 x i8] c\"ab\\00c\"
        @text.4 = private unnamed_addr addrspace(4) constant [4 x i8] c\"ab\\00c\"
        @table = internal unnamed_addr addrspace(4) constant [1 x ptr addrspace(4)] [ptr addrspace(4) @text.3]
        @folded = private unnamed_addr addrspace(4) constant i32 9";
    let body = "store volatile ptr addrspace(4) @table, ptr addrspace(1) %out
        store volatile ptr addrspace(4) @text.4, ptr addrspace(1) %out
        %nine = load i32, ptr addrspace(4) @folded
        store i32 %nine, ptr addrspace(1) %out";
    let compiled = compile(pair(constants, body), GPU).accepted();
    assert_eq!((unit_count(&compiled), compiled.messages()), (2, String::new()));
    let counts = ["text", "table", "folded"].map(|stem| addresses(&compiled, stem).len());
    assert_eq!(counts, [2, 1, 0]);
    assert_eq!(exported_symbols(&compiled.output), ["a", "a.kd", "b", "b.kd"]);
}

#[test]
fn a_section_keeps_its_order() {
    let variables = "@west = internal unnamed_addr addrspace(1) constant i8 1, section \"list\"
        @east = addrspace(1) constant i8 2, section \"list\"
        @north = weak addrspace(1) constant i8 3, section \"list\"
        @llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @west to ptr)], section \"llvm.metadata\"";
    let with_pointer = format!(
        "@first = addrspace(1) constant i8 0, section \"list\"\n{variables}
         @entry = addrspace(1) constant ptr @f, section \"calls\"
         define void @f() {{\nret void\n}}"
    );
    let body = "store ptr addrspace(1) @north, ptr addrspace(1) %out";
    for (prelude, units, bytes) in
        [(variables, 3, &[1, 2, 3][..]), (&with_pointer, 1, &[0, 1, 2, 3])]
    {
        let compiled = compile(pair(prelude, body), GPU).accepted();
        let file = object::File::parse(&*compiled.output).unwrap();
        assert_eq!(file.section_by_name("list").unwrap().data().unwrap(), bytes);
        assert_eq!(unit_count(&compiled), units);
    }
}

#[test]
fn a_variable_is_not_renamed_to_a_kernels_descriptor() {
    let variable = "@k.kd.1 = internal addrspace(1) global i32 0\n";
    let body = "store volatile i32 1, ptr addrspace(1) @k.kd.1";
    assert_eq!(compile(variable.to_owned() + &kernel("k", body), GPU).accepted().messages(), "");
}

fn all_text_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| all_text_in(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The unit calls the type `%box`, so LLVM's parser makes a new declaration of the intrinsic.
#[test]
fn stamps_reach_their_functions_though_declarations_move() {
    let ir = "%box.5 = type { i8 }
        declare i1 @llvm.is.constant.s_box.5s(%box.5)
        define internal void @bounded() noinline {\nfence seq_cst\nret void\n}
        define amdgpu_kernel void @k() \"amdgpu-max-num-workgroups\"=\"2,3,4\" {
          call i1 @llvm.is.constant.s_box.5s(%box.5 poison)
          call void @bounded()
          ret void
        }";
    let server = Server::with(["--keep-ir", "kept"]);
    assert_eq!(server.compile(&request(ir, GPU)).accepted().messages(), "");
    let kept = all_text_in(&server.folder().join("kept"));
    assert_eq!(kept.matches("\"amdgpu-max-num-workgroups\"=\"2,3,4\"").count(), 2, "{kept}");
}

#[test]
fn functions_whose_names_are_not_utf8_are_told_apart() {
    let callee = |name| {
        format!("define internal void @\"\\{name}\"() noinline {{\nfence seq_cst\nret void\n}}\n")
    };
    let ir =
        callee("FE") + &callee("FF") + &kernel("k", "call void @\"\\FE\"()\ncall void @\"\\FF\"()");
    assert_eq!(compile(ir, GPU).accepted().messages(), "");
}

fn check_what_stays_whole(server: &Server) {
    let assembly = |text: &str| format!("call void asm sideeffect \"{text}\", \"\"()");
    let function = |tail: &str| format!("define void @f() {tail} {{\nret void\n}}");
    let variable = |tail: &str| format!("@x = addrspace(1) global i32 0{tail}");
    let distance = "@p = internal addrspace(1) global i8 1
        @q = internal addrspace(1) global i8 2
        @gap = addrspace(1) constant [1 x i64] [i64 sub (i64 ptrtoint (ptr addrspace(1) @q to i64),
                                                        i64 ptrtoint (ptr addrspace(1) @p to i64))]";
    let block_address = "@place = addrspace(1) global ptr blockaddress(@f, %end)
        define void @f() {\nbr label %end\nend:\nret void\n}";
    for (prelude, body, kind) in [
        (variable(", !associated !{ptr @a}"), String::new(), "whole_for_unusual_variable"),
        (
            "@x = linkonce addrspace(1) global i32 0, section \"s\"".into(),
            "store i32 1, ptr addrspace(1) @x".into(),
            "whole_for_section_order",
        ),
        (
            "@__start_s = external addrspace(1) global i8".into(),
            String::new(),
            "whole_for_section_bounds",
        ),
        (function(""), "fence seq_cst, !hint !{ptr @f}".into(), "whole_for_metadata_symbols"),
        (block_address.into(), String::new(), "whole_for_unknown_text"),
        (distance.into(), String::new(), "whole_for_distance"),
        (function("section \"code\""), String::new(), "whole_for_unusual_function"),
        (function("") + "\ndeclare void @g() \"hook\"=\"f\"", String::new(), "whole_for_attribute"),
        ("@x = addrspace(6) constant i32 0".into(), String::new(), "whole_for_address_space"),
        (
            "@llvm.notes = addrspace(1) global i32 0".into(),
            String::new(),
            "whole_for_llvm_variable",
        ),
        ("@\"\\01x\" = addrspace(1) global i32 0".into(), String::new(), "whole_for_verbatim_name"),
        ("!llvm.later = !{!0}\n!0 = !{}".into(), String::new(), "whole_for_metadata"),
        (String::new(), assembly("1: .p2align 4"), "whole_for_assembly_symbol"),
        (String::new(), assembly("spot${:uid} :"), "whole_for_assembly_symbol"),
    ] {
        let compiled = server.compile(&request(pair(&prelude, &body), GPU)).accepted();
        let groups = &compiled.report.kept_together;
        assert!(
            groups.iter().any(|group| group.typed_reason.as_ref().unwrap().kind == kind),
            "{prelude}{body}: {groups:?}"
        );
    }
    let usual = function("unnamed_addr section \".text.hot\" align 8") + "\n!front.end = !{}";
    let body = "call void @f()\n".to_owned()
        + &assembly("1: s_nop 0 ; x = 1, as in a and b\\0A\\09s_cbranch_execz 1b");
    assert_eq!(unit_count(&server.compile(&request(pair(&usual, &body), GPU)).accepted()), 2);
}

#[test]
fn what_the_cutter_does_not_know_keeps_the_module_whole() {
    check_what_stays_whole(&Server::shared());
}

#[test]
fn llvm_23s_text_is_judged_alike_needs_conda() {
    check_what_stays_whole(&Server::both_engines());
}
