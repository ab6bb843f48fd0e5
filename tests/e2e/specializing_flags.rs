//! The command's flags for specialising, and the advice on what to specialise.

use std::fs;

use expect_test::expect;
use serde_json::json;

use crate::support::{Finished, Run, Server, repository};

/// `ns::scale<4>(int*, int, float)`, and another kernel.
const MODULE: &str = r#"
target triple = "amdgcn-amd-amdhsa"
@_ZN2ns4biasE = protected addrspace(4) externally_initialized global i32 0

define amdgpu_kernel void @_ZN2ns5scaleILi4EEEvPiif(ptr addrspace(1) %out, i32 %width, float %by) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %bias = load i32, ptr addrspace(4) @_ZN2ns4biasE
  %row = udiv i32 %id, %width
  %sum = add i32 %row, %bias
  %number = uitofp i32 %sum to float
  %scaled = fmul float %number, %by
  store float %scaled, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @other(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
"#;
const SYMBOL: &str = "_ZN2ns5scaleILi4EEEvPiif";

fn run(line: &str) -> Finished {
    Server::shared().wavesmith(line.split_whitespace()).run_with_input(MODULE)
}

fn compile(flags: &str) -> Finished {
    run(&format!("compile - --gpu gfx942 -o /dev/null {flags}"))
}

#[test]
fn every_fact_reaches_the_server_and_is_shown() {
    let shown = compile(
        "--kernel ns::scale<4> --specialize ns::scale<4>:1=9 --specialize ns::scale<4>:1=8 \
         --specialize ns::scale<4>:by=0.5 --align ns::scale<4>:0=16 --no-alias ns::scale<4>:0 \
         --launch ns::scale<4>=16x4/100 --specialize-variable ns::scale<4>:ns::bias=-3",
    );
    let text = shown.exited(0).text();
    assert!(!text.lines().any(|line| line.starts_with("other ")), "{text}");
    // The table of kernels has a heading and one row.
    let facts = text.lines().skip(2).skip_while(|line| line.is_empty());
    let facts: Vec<_> = facts.take_while(|line| !line.starts_with("/dev/null")).collect();
    expect![[r#"
        kernel        assumes
        ns::scale<4>  argument 0 is aligned to 16 bytes
        ns::scale<4>  argument 0 aliases no other
        ns::scale<4>  argument 1 = 8
        ns::scale<4>  argument 2 = 0.5
        ns::scale<4>  work-groups of 16x4x1
        ns::scale<4>  100x1x1 work-groups
        ns::scale<4>  variable ns::bias = -3"#]]
    .assert_eq(&facts.join("\n"));
}

#[test]
fn every_job_gets_the_facts() {
    let flags = "--gpu gfx1100 --kernel ns::scale<4> --launch ns::scale<4>=64x1x1 --report -";
    let report = compile(flags).exited(0).json();
    let kernels = report["kernels"].as_array().unwrap();
    let sizes: Vec<_> =
        kernels.iter().map(|it| (&it["name"], &it["max_work_group_size"])).collect();
    assert_eq!(sizes, [(&json!(SYMBOL), &json!(64)); 2]);
}

#[test]
fn wrong_usage_says_what_was_expected() {
    let mut said = String::new();
    for flag in [
        "--kernel=",
        "--specialize ns::k=1",
        "--specialize k:0",
        "--specialize-variable v=1",
        "--launch 64x1x1",
        "--launch k=64x0x1",
        "--launch k=1x1x1x1",
        "--launch k=64/",
        "--align k:0=12",
        "--no-alias k",
    ] {
        let complaint = compile(flag).exited(2).stderr;
        said.extend(complaint.split_inclusive('\n').next());
    }
    expect![[r#"
        error: invalid value '' for '--kernel <NAME>': expected a kernel's name
        error: invalid value 'ns::k=1' for '--specialize <KERNEL:ARG=VALUE>': expected a kernel, an argument and a value, such as saxpy:3=1024
        error: invalid value 'k:0' for '--specialize <KERNEL:ARG=VALUE>': expected a kernel, an argument and a value, such as saxpy:3=1024
        error: invalid value 'v=1' for '--specialize-variable <KERNEL:VARIABLE=VALUE>': expected a kernel, a variable and a value, such as blur:radius=2
        error: invalid value '64x1x1' for '--launch <KERNEL=XxYxZ[/GXxGYxGZ]>': expected a kernel and its sizes, such as saxpy=256x1x1 or blur=16x16x1/64x64x1
        error: invalid value 'k=64x0x1' for '--launch <KERNEL=XxYxZ[/GXxGYxGZ]>': a size is one to three numbers from 1 to 4294967295, such as 256 or 16x16x1
        error: invalid value 'k=1x1x1x1' for '--launch <KERNEL=XxYxZ[/GXxGYxGZ]>': a size is one to three numbers from 1 to 4294967295, such as 256 or 16x16x1
        error: invalid value 'k=64/' for '--launch <KERNEL=XxYxZ[/GXxGYxGZ]>': a size is one to three numbers from 1 to 4294967295, such as 256 or 16x16x1
        error: invalid value 'k:0=12' for '--align <KERNEL:ARG=BYTES>': the alignment must be a power of two
        error: invalid value 'k' for '--no-alias <KERNEL:ARG>': expected a kernel and an argument, such as saxpy:0
    "#]].assert_eq(&said);
}

#[test]
fn limits_take_demangled_names() {
    let report = compile("--max-vgprs ns::scale<4>=32 --report -").exited(0).json();
    assert_eq!(report["register_limits"][0]["kernel"], SYMBOL);
}

#[test]
fn advice_is_data_in_a_compile_and_ends_with_the_value() {
    let report = compile("--report -").exited(0).json();
    let divides = json!([{ "argument": 1, "reasons": ["ADVICE_REASON_DIVISOR"] }]);
    assert_eq!(report["kernels"][0]["worth_specializing"], divides);
    assert_eq!(report["kernels"][1]["worth_specializing"], json!([]));
    assert_eq!(report["diagnostics"], json!([]));

    let report = compile("--specialize ns::scale<4>:1=8 --report -").exited(0).json();
    assert_eq!(report["kernels"][0]["worth_specializing"], json!([]));

    let analyze = |flags| run(&format!("analyze - --gpu gfx942 {flags}")).exited(0).stderr;
    assert!(analyze("").contains("remark[worth-specializing]"));
    assert_eq!(analyze("--specialize ns::scale<4>:1=8"), "");
}

#[test]
fn advice_is_the_same_in_any_company_and_from_the_cache() {
    let module = fs::read(repository("tests/cases/advice/callees.ll")).unwrap();
    let server = Server::start();
    let advice = |flags: &str, compiled: u32| {
        let line = format!("compile - --gpu gfx942 -o /dev/null --report - {flags}");
        let report = server.wavesmith(line.split_whitespace()).run_with_input(&module).json();
        assert_eq!(report["stats"]["units_compiled"], compiled, "{flags}");
        report["kernels"][0]["worth_specializing"].clone()
    };
    let expected = json!([
        { "argument": 1, "reasons": ["ADVICE_REASON_DIVISOR"] },
        { "argument": 2, "reasons": ["ADVICE_REASON_UNIFORM_BRANCH"] },
    ]);
    assert_eq!(advice("", 2), expected);
    assert_eq!(advice("--dynamic-lds 1", 0), expected);
    assert_eq!(advice("--kernel divides --no-cache", 1), expected);
}
