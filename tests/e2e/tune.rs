//! `wavesmith tune`.

use std::process::Command;

use expect_test::expect;
use serde_json::Value;

use crate::{occupancy::holding, support::*};

const BOUNDED: &str = r#""amdgpu-flat-work-group-size"="1,256""#;
const DYNAMIC_LDS: &str = "external addrspace(3) global [0 x i8]";

fn tune(server: &Server, ir: &str, arguments: &[&str]) -> Finished {
    server.wavesmith(["tune", "-", "--gpu", "gfx942"]).args(arguments).run_with_input(ir)
}

fn tunings(server: &Server, ir: &str, arguments: &[&str]) -> Vec<Value> {
    let json = tune(server, ir, &[arguments, &["--report", "-"]].concat()).exited(0).json();
    json["tunings"].as_array().unwrap().clone()
}

fn rows(tuning: &Value) -> &[Value] {
    tuning["rows"].as_array().unwrap()
}

fn occupancies(tuning: &Value) -> Vec<u64> {
    rows(tuning).iter().map(|row| row["kernel"]["occupancy"].as_u64().unwrap()).collect()
}

fn marked<'a>(tuning: &'a Value, mark: &str) -> &'a Value {
    &rows(tuning).iter().find(|row| row[mark] == true).unwrap()["kernel"]
}

fn notes(tuning: &Value) -> String {
    let notes = tuning["notes"].as_array().unwrap().iter();
    notes.map(|note| format!("{}\n", note.as_str().unwrap())).collect()
}

/// Of a row of the table, only its occupancy and its mark. The rest moves with the pipeline.
fn without_figures(text: &str) -> String {
    let row = regex::Regex::new(r"(?m)^ *(\d+)(?:  +[\d/+-]+)+").unwrap();
    row.replace_all(text, "$1 ...").into_owned()
}

fn compiled(server: &Server, ir: impl AsRef<[u8]>, gpu: &str) -> Value {
    let mut command = server.wavesmith(["compile", "-", "-o", "/dev/null", "--report", "-"]);
    command.args(["--gpu", gpu]).run_with_input(ir).exited(0).json()["kernels"][0].take()
}

#[test]
fn a_trial_replaces_a_limit_that_was_given_by_demangled_name() {
    let (server, module) = (Server::shared(), holding("_ZN2ns1kEPf", 100, BOUNDED));
    let tuned = |name: &str| {
        let limit = format!("--max-vgprs={name}=40");
        occupancies(&tunings(&server, &module, &["--kernel", "k", &limit])[0])
    };
    assert_eq!(tuned("ns::k"), tuned("_ZN2ns1kEPf"));
}

#[test]
fn writing_a_rows_attribute_gives_that_row() {
    let server = Server::shared();
    let scalars = r#"call void asm sideeffect "", "~{s90}"() ret void"#;
    for (gpu, ending, expected) in [
        ("gfx942", "ret void", &[4, 5, 6, 7, 8][..]),
        ("gfx908", "ret void", &[2, 3, 4, 5, 6, 7, 8, 9, 10]),
        ("gfx1100", scalars, &[12, 16]),
    ] {
        let module = |attribute: &str| {
            holding("k", 100, &format!("{BOUNDED} {attribute}")).replace("ret void", ending)
        };
        let mut command = server.wavesmith(["tune", "-", "--gpu", gpu, "--report", "-"]);
        let tuning = command.run_with_input(module("")).exited(0).json()["tunings"][0].take();
        assert_eq!(occupancies(&tuning), expected, "{gpu}");
        assert_eq!(*marked(&tuning, "current"), compiled(&server, module(""), gpu));

        for row in rows(&tuning).iter().filter(|row| row["current"] == false) {
            let (write, kernel) = (&row["write"], &row["kernel"]);
            assert_eq!(compiled(&server, module(write["llvm"].as_str().unwrap()), gpu), *kernel);

            // This is what Triton makes of its option.
            let waves = write["triton"].as_str().unwrap().strip_prefix("waves_per_eu=").unwrap();
            let triton = module(&format!(r#""amdgpu-waves-per-eu"="{waves},{waves}""#));
            let triton = compiled(&server, triton, gpu);
            for figure in ["occupancy", "vgprs"] {
                assert_eq!(triton[figure], kernel[figure], "{gpu}: {row}");
            }
        }
    }
}

#[test]
fn clang_takes_the_spelling_for_hip_and_opencl() {
    let server = Server::shared();
    let ir = |attribute: &str| {
        let source = format!(
            "kernel {attribute} void k(global volatile int *p) {{
               p += __builtin_amdgcn_workitem_id_x();
               int held[90];
               _Pragma(\"unroll\") for (int i = 0; i < 90; i++) held[i] = *p;
               _Pragma(\"unroll\") for (int i = 0; i < 90; i++) *p = held[i];
             }}"
        );
        let mut clang = Command::new("clang-22");
        clang.args("-x cl --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O3".split(' '));
        clang.args("-S -emit-llvm -o - -".split(' ')).run_with_input(source).exited(0).text()
    };
    let tuning = tunings(&server, &ir(""), &[]).remove(0);
    let row = rows(&tuning).last().unwrap();
    assert!(row["kernel"]["occupancy"] == 8 && row["current"] == false);
    let written = ir(row["write"]["hip"].as_str().unwrap());
    assert_eq!(compiled(&server, written, "gfx942"), row["kernel"]);
}

#[test]
fn sgprs_are_limited_too_where_they_stand_in_the_way() {
    let define = |at| format!("%s{at} = call i32 asm sideeffect \"\", \"=s\"()\n");
    let take = |at| format!("call void asm sideeffect \"\", \"s\"(i32 %s{at})\n");
    let body: String = (0..99).map(define).chain((0..99).map(take)).collect();
    let (server, ir) = (Server::shared(), kernel("k", &body));
    let tuning = tunings(&server, &ir, &[]).remove(0);
    assert_eq!(occupancies(&tuning), [7, 8]);
    let row = &rows(&tuning)[1];
    assert!(row["best"] == true && row["max_sgprs"] == 100);
    let attributes = format!("%out) {} {{", row["write"]["llvm"].as_str().unwrap());
    assert_eq!(compiled(&server, ir.replace("%out) {", &attributes), "gfx942"), row["kernel"]);
}

#[test]
fn a_kernel_that_spills_is_offered_higher_limits() {
    let server = Server::shared();
    let ir = holding("k", 100, &format!(r#"{BOUNDED} "amdgpu-num-vgpr"="32""#));
    let tuning = tunings(&server, &ir, &[]).remove(0);
    assert_eq!(marked(&tuning, "current")["occupancy"], 8);
    let best = marked(&tuning, "best");
    assert!(best["occupancy"] == 4 && best["vgpr_spills"] == 0 && best["scratch_bytes"] == 0);

    let text = tune(&server, &ir, &[]).exited(0).text();
    expect![[r#"
        k on gfx942, which runs at most 8 waves on a SIMD
        occupancy  limit  VGPRs  AGPRs  SGPRs  spills V/S  scratch  code bytes
        4 ...  <- best without VGPR spills
        5 ...
        6 ...
        7 ...
        8 ...  <- current
        note: on this GPU a limit of N allows 2N VGPRs and AGPRs together
        For an occupancy of 4, write
          "amdgpu-num-vgpr"="64"

        These are static figures, not run times: more waves help only where a kernel waits, so measure.
    "#]].assert_eq(&without_figures(&text));
    let as_triton = ir + "@global_smem = external addrspace(3) global [0 x i8]";
    let for_triton = tune(&server, &as_triton, &[]).exited(0).text();
    assert!(
        for_triton.contains("waves_per_eu=4") && !text.contains("waves_per_eu"),
        "{for_triton}"
    );
}

#[test]
fn it_says_what_caps_or_overrides_a_limit() {
    let server = Server::shared();
    let text = tune(&server, &holding("k", 200, ""), &[]).exited(0).text();
    expect![[r#"
        k on gfx942, which runs at most 8 waves on a SIMD
        occupancy  limit  VGPRs  AGPRs  SGPRs  spills V/S  scratch  code bytes
        4 ...  <- current
        5 ...
        6 ...
        7 ...
        8 ...
        note: on this GPU a limit of N allows 2N VGPRs and AGPRs together
        note: amdgpu-num-vgpr=84 is overridden: doubled to 168, as AGPRs are counted in; lowered to 128, as the work-group size needs 4 waves per EU to fit
        note: it spills because it has no launch bound below 1024 work-items, so it is compiled for a work-group of that size, which leaves each wave 128 VGPRs
        note: at the peak, about 202 VGPRs are live (an estimate on the IR):
            - 200 for values loaded from memory
        note: declare the size that it is launched with; 256 would allow 512 VGPRs: "amdgpu-flat-work-group-size"="1,256"
        No register limit improves it.

        These are static figures, not run times: more waves help only where a kernel waits, so measure.
    "#]].assert_eq(&without_figures(&text));

    let ir = "@lds = internal addrspace(3) global [12800 x i8] poison\n".to_owned()
        + &holding("k", 140, BOUNDED)
            .replace("ret void", "store volatile i8 0, ptr addrspace(3) @lds ret void");
    let tuning = tunings(&server, &ir, &[]).remove(0);
    assert_eq!(occupancies(&tuning), [3, 4, 5]);
    expect![[r#"
        its LDS, 12800 bytes, caps the occupancy at 5, whatever the registers; more waves need 10752 bytes
    "#]].assert_eq(&notes(&tuning));

    let dynamic = ir.replace("internal addrspace(3) global [12800 x i8] poison", DYNAMIC_LDS);
    expect![[r#"
        it uses LDS that is added at launch, which may put the higher rows out of reach: give its size with --dynamic-lds
    "#]].assert_eq(&notes(&tunings(&server, &dynamic, &[])[0]));
    let tuning = tunings(&server, &dynamic, &["--dynamic-lds", "12800"]).remove(0);
    assert_eq!(occupancies(&tuning), [3, 4, 5]);
}

#[test]
fn only_the_tuned_kernel_is_compiled_again() {
    let server = Server::start();
    let ir = holding("a", 70, BOUNDED) + &holding("b", 71, BOUNDED) + &storing_module(1);
    let tuning = tunings(&server, &ir, &["--kernel", "a"]).remove(0);
    let trials = rows(&tuning).len() as u64 - 1;
    assert!(trials > 0 && tuning["units_compiled"] == trials);
    assert_eq!(server.status().units_compiled, 3 + trials);
}

#[test]
fn kernels_are_chosen_by_any_form_of_their_names_or_by_need() {
    let server = Server::shared();
    let (float, int) = ("_Z4foldIfEvPT_", "_ZN2ns4foldIiEEvPT_");
    let ir = holding(float, 66, BOUNDED) + &holding(int, 76, BOUNDED) + &storing_module(1);
    for (arguments, expected) in [
        (&["--kernel", float][..], &[float][..]),
        (&["--kernel", "fold<int>(int *)"], &[int]),
        (&["--kernel", "ns::fold"], &[int]),
        (&["--kernel", "fold<float>"], &[float]),
        (&["--kernel", "fold", "--kernel", int], &[float, int]),
        (&["--kernel", "store"], &["store"]),
        (&[], &[int, float]),
    ] {
        let tunings = tunings(&server, &ir, arguments);
        assert_eq!(tunings.iter().map(|it| &it["name"]).collect::<Vec<_>>(), expected);
    }
    assert!(tune(&server, &ir, &["--kernel", "fol"]).exited(2).stderr.contains("fold<int>(int*)"));
    tune(&server, &ir, &["--gpu", "gfx90a"]).exited(2);
    assert_eq!(tune(&server, "nonsense", &["--report", "-"]).exited(1).json()["refused"], true);
}

#[test]
fn a_kernels_name_stays_text() {
    let (server, ir) = (Server::shared(), holding(r#""a\1B[2J$(b)""#, 200, ""));
    let text = tune(&server, &ir, &[]).exited(0).text();
    assert!(text.starts_with(r"a\u{1b}[2J$(b) ") && !text.contains('\x1b'), "{text}");
    assert!(!tune(&server, &ir, &["--kernel", "\x1b"]).exited(2).stderr.contains('\x1b'));
}
