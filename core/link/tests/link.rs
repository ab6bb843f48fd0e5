//! Links objects from `llc`, and reads the results back with `llvm-readelf`.

mod common;

use std::fs;

use common::{compile, compile_for, kernel, names, run};
use wavesmith_ir::{Code, Diagnostic};
use wavesmith_link::{inspect, link, version};

fn readelf(code_object: &[u8]) -> String {
    let arguments = ["--notes", "--symbols", "--wide", "-"];
    String::from_utf8(run("llvm-readelf-22", &arguments, code_object)).unwrap()
}

fn refusal(objects: &[&[u8]], kernels: &[&str]) -> Vec<Diagnostic> {
    let failure = link(objects, &names(kernels), None).expect_err("the link should fail");
    assert!(failure.can_run_again);
    let text = format!("{:?}", failure.diagnostics);
    assert!(!text.contains("/proc") && !text.contains("wavesmith-unit"), "{text}");
    failure.diagnostics
}

#[track_caller]
fn check_refusal(objects: &[&[u8]], kernels: &[&str], code: Code, part: &str) {
    let diagnostics = refusal(objects, kernels);
    // That form has the kinds of its phrases and their subjects, and none of their words.
    let named = |error: &Diagnostic| error.code == code && format!("{error:?}").contains(part);
    assert!(diagnostics.iter().any(named), "{diagnostics:?}");
}

/// Kernel `k`, with lines of module-level assembly.
fn with_assembly(lines: &[&str]) -> Vec<u8> {
    let lines = lines.iter().map(|line| format!("module asm \"{}\"\n", line.replace('"', "\\22")));
    compile(&(lines.collect::<String>() + &kernel("k", "")))
}

fn with_formats(name: &str, format: &str) -> Vec<u8> {
    compile(&format!("{}!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"{format}\"}}", kernel(name, "")))
}

#[test]
fn one_object_comes_out_as_from_the_lld_program() {
    assert!(version().contains("LLD 22."));
    let object = compile(include_str!("../../../examples/saxpy.ll"));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saxpy.o");
    fs::write(&path, &object).unwrap();
    let expected = run("ld.lld-22", &["-shared", path.to_str().unwrap(), "-o", "-"], b"");

    let linked = link(&[&object], &names(&["saxpy"]), None).unwrap();
    assert!(linked.code_object == expected);
    assert_eq!(linked.warnings, []);
    assert_eq!(linked.kernels, inspect(&object, &names(&["saxpy"])).unwrap());
}

#[test]
fn resources_are_those_of_the_metadata() {
    let body = "%a = alloca [9 x i32], addrspace(5)
        store volatile i32 1, ptr addrspace(5) %a
        store volatile i32 1, ptr addrspace(3) @lds
        call void asm sideeffect \"\", \"~{v20},~{a6}\"()";
    let object = compile(&(kernel("k", body) + "@lds = addrspace(3) global [99 x i32] poison"));
    let linked = link(&[&object], &names(&["k"]), None).unwrap();
    let text = readelf(&linked.code_object).split_whitespace().collect::<Vec<_>>().join(" ");
    let k = &linked.kernels[0];
    assert_eq!((k.agprs, k.lds_bytes, k.wavefront_size), (7, 396, 64));
    for expected in [
        format!(".vgpr_count: {} ", k.vgprs),
        format!(".sgpr_count: {} ", k.sgprs),
        format!(".private_segment_fixed_size: {} ", k.scratch_bytes),
        format!(".max_flat_workgroup_size: {} ", k.max_work_group_size),
        format!(" {} FUNC GLOBAL", k.code_bytes),
    ] {
        assert!(text.contains(&expected), "{expected} in {text}");
    }
}

#[test]
fn notes_merge_into_one_in_the_order_asked_for() {
    let user = kernel("b", "store i32 2, ptr addrspace(1) @v");
    let objects = [
        compile("@v = addrspace(1) global i32 1"),
        with_formats("a", "1:1:4:first %d"),
        compile(&(user + "@v = external addrspace(1) global i32")),
        with_formats("c", "2:1:4:second %d"),
        with_formats("d", "2:1:4:second %d"),
    ];
    let order = names(&["c", "a", "d", "b"]);
    let linked = link(&objects.each_ref().map(Vec::as_slice), &order, None).unwrap();
    assert!(linked.kernels.iter().map(|kernel| &kernel.name).eq(&order));

    let text = readelf(&linked.code_object);
    let listed: Vec<_> = text.lines().filter_map(|l| l.trim().strip_prefix(".symbol:")).collect();
    assert!(listed.iter().map(|name| name.trim()).eq(["c.kd", "a.kd", "d.kd", "b.kd"]), "{text}");
    for once in ["NT_AMDGPU_METADATA", "first %d", "second %d", "'.symtab'", "amdhsa.target"] {
        assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
    }
}

#[test]
fn printf_numbers_must_not_clash_except_for_hip() {
    let (a, b) = (with_formats("a", "1:0:one"), with_formats("b", "1:0:two"));
    check_refusal(&[&a, &b], &["a", "b"], Code::Link, "printf_formats_collide");
    let (a, b) = (with_formats("a", "0:0:aa,one"), with_formats("b", "0:0:bb,two"));
    let text = readelf(&link(&[&a, &b], &names(&["a", "b"]), None).unwrap().code_object);
    assert!(text.contains("aa,one") && text.contains("bb,two"));
}

#[test]
fn targets_and_versions_must_agree() {
    let a = compile(&kernel("a", ""));
    check_refusal(&[&a, &compile_for("gfx1100", "")], &["a"], Code::Link, "gfx1100");
    let old = compile(
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}",
    );
    check_refusal(&[&a, &old], &["a"], Code::Link, "amdhsa.version");
}

#[test]
fn ten_thousand_objects_link() {
    // Renaming in place is far quicker than ten thousand runs of llc.
    let model = compile(&kernel("kXXXXX", ""));
    let places: Vec<_> = (0..model.len()).filter(|&i| model[i..].starts_with(b"kXXXXX")).collect();
    let kernels: Vec<_> = (0..10_000).map(|i| format!("k{i:05}")).collect();
    let rename = |name: &String| {
        let mut object = model.clone();
        places.iter().for_each(|&i| object[i..i + 6].copy_from_slice(name.as_bytes()));
        object
    };
    let objects: Vec<_> = kernels.iter().map(rename).collect();
    let linked =
        link(&objects.iter().map(Vec::as_slice).collect::<Vec<_>>(), &kernels, None).unwrap();
    assert!(linked.kernels.iter().map(|kernel| &kernel.name).eq(&kernels));
}

#[test]
fn odd_kernel_names_link() {
    let odd = ["null", "123", "true", "~", "a \"b\"", "line\nbreak", "größe", "../x", "-o"];
    let spell = |name: &str| name.bytes().map(|byte| format!("\\{byte:02X}")).collect::<String>();
    let object = compile(&odd.map(|name| kernel(&spell(name), "")).concat());
    let linked = link(&[&object], &names(&odd), None).unwrap();
    assert!(linked.kernels.iter().map(|kernel| &kernel.name).eq(odd));
    assert!(linked.kernels.iter().all(|kernel| kernel.code_bytes > 0));

    check_refusal(
        &[&compile(&kernel("a@b", ""))],
        &["a@b"],
        Code::KernelName,
        "versioned_kernel_name",
    );
    check_refusal(&[&compile(&kernel("a\\FF", ""))], &[], Code::KernelName, "kernel_name_not_utf8");
}

#[test]
fn kernels_must_be_exported() {
    let hidden = compile("define hidden amdgpu_kernel void @k() { ret void }");
    check_refusal(&[&hidden], &["k"], Code::KernelNotExported, r#""k.kd""#);
    check_refusal(&[&hidden], &["other"], Code::KernelNotExported, r#""other""#);
    let unmangled = compile(&kernel("\\01k", ""));
    check_refusal(&[&unmangled], &["\u{1}k"], Code::KernelNotExported, "k.kd");
}

#[test]
fn each_undefined_symbol_is_named_once() {
    let callees = ["_Z3fooi", "__ocml_sin_f32", "__printf_alloc", "two\\0Alines"];
    let calls = callees.map(|name| format!("call void @\"{name}\"()\n")).concat();
    let declarations = callees.map(|name| format!("declare void @\"{name}\"()\n")).concat();
    let [a, b] = ["a", "b"].map(|name| compile(&(kernel(name, &calls) + &declarations)));
    let diagnostics = refusal(&[&a, &b], &["a", "b"]);
    assert_eq!(diagnostics.len(), 4, "{diagnostics:?}");
    for part in ["_Z3fooi", "pass_device_libraries", "link_opencl_library", r"two\nlines"] {
        check_refusal(&[&a, &b], &["a", "b"], Code::UndefinedSymbol, part);
    }
    assert_eq!(inspect(&a, &names(&["a"])).unwrap().len(), 1);
}

#[test]
fn weak_and_hidden_symbols_must_be_defined_too() {
    for kind in ["extern_weak", "hidden", "protected", "extern_weak hidden"] {
        let ir = kernel("k", "call void @missing()") + &format!("declare {kind} void @missing()");
        check_refusal(&[&compile(&ir)], &["k"], Code::UndefinedSymbol, r#""missing""#);
    }
}

#[test]
fn undefined_symbols_that_nothing_loaded_needs_do_no_harm() {
    let declarations = "declare hidden void @unused()\ndeclare extern_weak void @optional()";
    let unused = compile(declarations);
    let debug = with_assembly(&[".section .debug_addr,\"\",@progbits", ".quad gone, v"]);
    let variable = compile("@v = addrspace(1) global i32 1");
    let linked = link(&[&unused, &debug, &variable], &names(&["k"]), None).unwrap();
    let text = readelf(&linked.code_object);
    assert!(text.lines().all(|line| !line.trim_end().contains("UND ")), "{text}");
    assert!(text.lines().any(|line| line.contains("GLOBAL") && line.ends_with(" v")), "{text}");

    let caller = compile(&(kernel("c", "call void @gone()") + "declare void @gone()"));
    check_refusal(&[&debug, &caller], &["k", "c"], Code::UndefinedSymbol, r#""gone""#);
}

#[test]
fn lld_errors_pass_through() {
    let variable = compile("@v = addrspace(1) global i32 1");
    check_refusal(&[&variable, &variable], &[], Code::Link, "duplicate symbol: v");
}

#[test]
fn dependent_libraries_are_not_opened() {
    let object = compile("!llvm.dependent-libraries = !{!0}\n!0 = !{!\"absent\"}");
    link(&[&object], &[], None).unwrap();
}

#[test]
fn the_loaded_size_is_limited() {
    let zeros = |name: &str, linkage: &str, bytes: u64| {
        compile(&format!("@{name} = {linkage} addrspace(1) global [{bytes} x i8] zeroinitializer"))
    };
    let (a, b) = (zeros("a", "", 3 << 30), zeros("b", "", 3 << 30));
    assert!(link(&[&a], &[], None).unwrap().code_object.len() < 1 << 16);
    check_refusal(&[&a, &b], &[], Code::SizeLimit, "_too_large");
    check_refusal(&[&zeros("c", "common", 1 << 40)], &[], Code::SizeLimit, "_too_large");
    let aligned = compile("@d = common addrspace(1) global i8 0, align 1073741824");
    check_refusal(&[&a, &aligned], &[], Code::SizeLimit, "_too_large");
}

#[test]
fn notes_from_assembly_are_kept_or_refused() {
    let section = ".section .note,\"a\",@note";
    let foreign = with_assembly(&[section, ".long 4, 4, 77", ".asciz \"Own\"", ".long 1"]);
    let text = readelf(&link(&[&foreign], &names(&["k"]), None).unwrap().code_object);
    assert!(text.contains("Own") && text.contains("k.kd"), "{text}");

    let truncated = with_assembly(&[section, ".long 4, 99999999, 77"]);
    check_refusal(&[&truncated], &["k"], Code::Link, "malformed_");

    let owner = ".asciz \"AMDGPU\\5C0\"";
    let nested = [section, ".long 7, 1000004, 32", owner, ".byte 0x81, 0xa1, 0x78"];
    let endless = with_assembly(&[&nested[..], &[".fill 1000001, 1, 0x91"]].concat());
    check_refusal(&[&endless], &["k"], Code::Link, "metadata_not_a_map");
}

#[test]
fn other_files_are_refused() {
    let object = compile(&kernel("k", ""));
    let linked = link(&[&object], &[], None).unwrap().code_object;
    check_refusal(&[&linked], &[], Code::Link, "not_relocatable");
    check_refusal(&[b"INPUT(x)"], &[], Code::Link, "malformed_");
    check_refusal(&[], &[], Code::Link, "no_metadata");
}

#[test]
fn damaged_objects_never_panic_the_reader() {
    let object = compile(&kernel("k", ""));
    let mut random = fastrand::Rng::with_seed(2);
    let refused = (0..5000).filter(|_| {
        let mut damaged = object.clone();
        for _ in 0..4 {
            damaged[random.usize(..object.len())] = random.u8(..);
        }
        inspect(&damaged, &names(&["k"])).is_err()
    });
    assert!((100..4900).contains(&refused.count()));
}
