//! Findings as data: their identity, their language, and the commands that they suggest.

use std::{env, path::Path, process::Command};

use expect_test::expect;
use serde_json::{Value, json};

use crate::{command::User, occupancy::holding, support::*};

/// A kernel with two divergent branches, at lines 10 and 20 of `k.c`, of which the same is said.
pub fn two_branches() -> String {
    let branch = |line: u32| {
        let stores: String =
            (0..40).map(|n| format!("store volatile i32 {n}, ptr addrspace(1) %own\n")).collect();
        format!(
            "%v{line} = load volatile i32, ptr addrspace(1) %own
             %c{line} = icmp eq i32 %v{line}, 0
             br i1 %c{line}, label %then{line}, label %end{line}, !dbg !{line}
             then{line}: {stores} br label %end{line}
             end{line}:"
        )
    };
    format!(
        r#"define amdgpu_kernel void @k(ptr addrspace(1) %p) !dbg !3 {{
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             %own = getelementptr i32, ptr addrspace(1) %p, i32 %id
             {} {} ret void
           }}
           !llvm.dbg.cu = !{{!0}}
           !llvm.module.flags = !{{!2}}
           !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
           !1 = !DIFile(filename: "k.c", directory: "")
           !2 = !{{i32 2, !"Debug Info Version", i32 3}}
           !3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
           !4 = !DISubroutineType(types: !{{}})
           !10 = !DILocation(line: 10, column: 1, scope: !3)
           !20 = !DILocation(line: 20, column: 1, scope: !3)"#,
        branch(10),
        branch(20)
    )
}

fn with_code<'a>(report: &'a Value, code: &str) -> Vec<&'a Value> {
    report["diagnostics"].as_array().unwrap().iter().filter(|it| it["code"] == code).collect()
}

#[test]
fn several_gpus_keep_findings_that_read_the_same() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", two_branches());
    for gpus in ["gfx942", "gfx942,gfx1100"] {
        let report = user.run(&format!("analyze k.ll --gpu {gpus} --report -")).exited(0).json();
        let found = with_code(&report, "divergent-branch");
        let lines: Vec<_> = found.iter().map(|it| &it["location"]["line"]).collect();
        assert_eq!(lines, [10, 20], "{gpus}");
        assert_eq!(found[0]["message"], found[1]["message"]);
    }
}

#[test]
fn several_gpus_give_each_error_once() {
    let server = Server::shared();
    let user = User::of(&server);
    let cast = |name: &str| {
        format!(
            "%{name} = addrspacecast ptr addrspace(1) %out to ptr addrspace(3)
             store volatile i32 1, ptr addrspace(3) %{name}\n"
        )
    };
    user.write("k.ll", kernel("a", &cast("p")) + &kernel("b", &cast("q")));
    let errors = |gpus: &str| {
        let report = user.run(&format!("analyze k.ll --gpu {gpus} --report -")).exited(1).json();
        with_code(&report, "address-space").into_iter().cloned().collect::<Vec<_>>()
    };
    assert_eq!(errors("gfx942").len(), 2);
    assert_eq!(errors("gfx942,gfx1100,gfx90a"), errors("gfx942"));
}

#[test]
fn a_spill_has_its_figures_and_its_help_as_data() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", holding("k", 200, ""));
    let report =
        user.run("compile k.ll --gpu gfx1100 --max-vgprs k=48 --report -").exited(0).json();
    let spill = with_code(&report, "spill")[0];
    let subject = |phrase: &Value, role: &str| {
        phrase["subjects"].as_array().unwrap().iter().find(|it| it["role"] == role).unwrap().clone()
    };
    let (message, cause) = (&spill["typed_message"], &spill["typed_causes"][0]);
    assert_eq!(message["kind"], "spills_vgprs");
    assert_eq!(subject(message, "kernel")["function"], "k");
    assert_eq!(subject(message, "vgprs")["number"], report["kernels"][0]["vgpr_spills"]);
    assert_eq!(cause["kind"], "held_by_vgpr_limit");
    assert_eq!(subject(cause, "requested")["number"], 48);
    let help = spill["typed_notes"].as_array().unwrap().iter().filter(|it| it["help"] == true);
    assert_eq!(
        help.map(|it| &it["phrase"]["kind"]).collect::<Vec<_>>(),
        [&json!("raise_vgpr_limit")]
    );
}

#[test]
fn a_suggested_command_runs_as_it_is_pasted() {
    let server = Server::shared();
    let user = User::of(&server);
    let name = format!("it's $HOME <{}>", "long, ".repeat(40));
    let module = holding(&format!("\"{name}\""), 100, r#""amdgpu-num-vgpr"="32""#)
        + &kernel("other", "call void @elsewhere()")
        + "declare void @elsewhere()";
    user.write("my k.ll", module);
    user.write("my lib.ll", "define void @elsewhere() { ret void }".to_owned());
    let mut compile = user.command("compile --gpu gfx942 -O2 --no-cache --sarif log");
    let shown = compile.args(["my k.ll", "--link", "my lib.ll"]).run().exited(0).stderr;
    let pasted = shown.lines().map(str::trim).find(|line| line.starts_with("wavesmith tune "));
    let pasted = pasted.expect(&shown);
    assert!(pasted.contains(" -O2 ") && !pasted.contains("--no-cache"), "{pasted}");
    let logged = &user.json("log")["runs"][0]["results"][0]["message"]["text"];
    assert!(logged.as_str().unwrap().lines().any(|line| line == pasted), "{logged}");

    let programs = Path::new(env!("CARGO_BIN_EXE_wavesmith")).parent().unwrap();
    let mut shell = own_program("sh");
    shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    shell.env("WAVESMITH_SERVER", server.address()).current_dir(&user.folder);
    assert!(shell.args(["-c", pasted]).run().exited(0).text().contains("it's $HOME"));
}

#[test]
fn advice_is_in_the_modules_language() {
    const BODY: &str = "volatile int all[64]; all[*out] = 1; *out = all[out[1]];";
    let from_clang = |flags: &str, source: String| {
        let mut clang = Command::new("clang-22");
        clang.args(flags.split(' ')).args(["-nogpulib", "-O2", "-emit-llvm", "-S", "-o", "-", "-"]);
        clang.run_with_input(source).exited(0).text()
    };
    let hip = from_clang(
        "-x hip --cuda-device-only --offload-arch=gfx942 -nogpuinc",
        format!("__attribute__((global)) void k(int *out) {{ {BODY} }}"),
    );
    let opencl = from_clang(
        "-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx942",
        format!("kernel void k(global int *out) {{ {BODY} }}"),
    );
    let server = Server::shared();
    let user = User::of(&server);
    let help = |module: String, code: &str| {
        user.write("k.ll", module);
        let report = user.run("compile k.ll --gpu gfx942 --report -").exited(0).json();
        let notes = with_code(&report, code)[0]["notes"].as_array().unwrap().clone();
        let notes: String =
            notes.iter().map(|it| format!("  {}\n", it.as_str().unwrap())).collect();
        format!("{}\n{notes}", report["language"])
    };
    let as_triton = r#""amdgpu-flat-work-group-size"="1,1024" "denormal-fp-math-f32"="ieee""#;
    let found = [
        help(hip, "scratch"),
        help(opencl, "scratch"),
        help(holding("k", 200, as_triton), "spill"),
        help(holding("k", 200, ""), "spill"),
    ];
    expect![[r#"
        "hip"
          with such an index, only an array of up to about 128 bytes fits in registers: shrink it, or make it __shared__, with a slice for each thread or as one copy that atomics update
        "opencl"
          with such an index, only an array of up to about 128 bytes fits in registers: shrink it, or put it in local memory, with a slice for each work-item or as one copy that atomics update
        "triton"
          at the peak, about 202 VGPRs are live (an estimate on the IR):
        - 200 for values loaded from memory
          num_warps=4 would allow 512 VGPRs, if the tiles shrink with it
        "ir"
          at the peak, about 202 VGPRs are live (an estimate on the IR):
        - 200 for values loaded from memory
          declare the size that it is launched with; 256 would allow 512 VGPRs: "amdgpu-flat-work-group-size"="1,256"
    "#]].assert_eq(&found.concat());
}

#[test]
fn the_language_of_real_modules_is_known_needs_conda() {
    let Some(corpus) = shared("corpus") else { return };
    let server = Server::both_engines();
    for (file, language) in [
        ("hip/raytrace.gfx942.bc", "hip"),
        ("opencl/signal.gfx942.bc", "opencl"),
        ("triton/softmax.gfx942.ll", "triton"),
        // It has no LDS, and only LLVM 23 reads it.
        ("newer-llvm/triton3.9.0_axpy.gfx942.ll", "triton"),
        ("iree/softmax.gfx942.ll", "ir"),
        ("tinygrad/softmax.gfx942.ll", "ir"),
    ] {
        let mut request = request(std::fs::read(corpus.join(file)).unwrap(), "gfx942");
        request.options.no_opt = true;
        assert_eq!(block_on(server.client.analyze(&request)).unwrap().language, language, "{file}");
    }
}

/// The first finding with this code, as compiled for gfx942 without the optimiser.
fn finding_of(module: String, code: &str) -> Value {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", module);
    let compiled = user.run("compile k.ll --gpu gfx942 --no-opt --report -");
    with_code(&compiled.exited(0).json(), code)[0].clone()
}

#[test]
fn the_blank_elements_of_a_vector_take_no_registers() {
    let mask = format!("i32 0{}", ", i32 poison".repeat(15));
    let load = |at| {
        format!(
            "%v{at} = load volatile <1 x i32>, ptr addrspace(1) %p
             %w{at} = shufflevector <1 x i32> %v{at}, <1 x i32> poison, <16 x i32> <{mask}>\n"
        )
    };
    let store = |at| {
        format!(
            "%e{at} = extractelement <16 x i32> %w{at}, i32 0
             store volatile i32 %e{at}, ptr addrspace(1) %p\n"
        )
    };
    let address = "%id = call i32 @llvm.amdgcn.workitem.id.x()
                   %p = getelementptr i32, ptr addrspace(1) %out, i32 %id\n";
    let body: String = (0..200).map(load).chain((0..200).map(store)).collect();
    let spill = finding_of(kernel("k", &(address.to_owned() + &body)), "spill");
    let peak = &spill["typed_notes"][0]["phrase"];
    assert_eq!((&peak["kind"], &peak["subjects"][0]["number"]), (&json!("vgpr_peak"), &json!(202)));
}

#[test]
fn sgprs_that_the_ir_does_not_show_are_laid_to_the_code_generator() {
    let step = |at: u32| {
        format!(
            "%s{} = call double @llvm.fma.f64(double %x, double {at}.1, double %s{at})\n",
            at + 1
        )
    };
    let steps: String = (0..80).map(step).collect();
    let body = format!(
        "br label %loop
         loop: %x = load volatile double, ptr addrspace(1) %out
         %s0 = fneg double %x
         {steps} %again = fcmp ult double %s80, 0.0
         br i1 %again, label %loop, label %end
         end:"
    );
    let spill = finding_of(kernel("k", &body), "spill");
    assert_eq!(spill["typed_message"]["kind"], "spills_sgprs");
    assert_eq!(spill["typed_causes"][0]["kind"], "sgprs_of_code_generator");
}
