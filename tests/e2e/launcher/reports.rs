//! The reports of a build, and `wavesmith report`.

use super::*;

#[test]
fn a_builds_reports_are_merged_compared_and_never_stale() {
    let server = with_source(
        "KERNEL tiled(int *out) { __attribute__((shared)) int tile[64]; tile[*out] = 1; *out = tile[out[1]]; }",
    );
    let folder = server.folder();
    fs::create_dir(folder.join("build")).unwrap();
    let build =
        |flags: &str| launcher(&server, flags).env("WAVESMITH_REPORTS", "1").run().exited(0);
    let merge =
        |flags: &str| server.wavesmith(["report", "build"]).args(flags.split_whitespace()).run();
    assert!(merge("").exited(2).stderr.contains("WAVESMITH_REPORTS=1"));

    build("-O3 -o build/k.o");
    expect_test::expect![[r#"
        file   GPU            kernel  VGPRs  spills  LDS  scratch  waves  limited by
        k.hip  gfx90a:xnack-  count       3       0    0        0    8/8  -
        k.hip  gfx90a:xnack-  fused       3       0    0        0    8/8  -
        k.hip  gfx90a:xnack-  tiled       2       0  256        0    8/8  -
        k.hip  gfx1100        count       3       0    0        0  16/16  -
        k.hip  gfx1100        tiled       3       0  256        0  16/16  -
        k.hip  gfx1100        fused       2       0    0        0  16/16  -
        6 kernels in 1 file for 2 GPUs, with 0 findings
    "#]]
    .assert_eq(&merge("--report old.json --html page.html").exited(0).text());
    assert!(contains(&take(&server, "page.html"), "gfx1100"));
    let first_object = fs::read(folder.join("build/k.o")).unwrap();

    edit(&folder.join("k.hip"), "tile[64]", "tile[16000]");
    edit(
        &folder.join("k.hip"),
        "tile[*out] = 1;",
        "if (__builtin_amdgcn_workitem_id_x()) __builtin_amdgcn_s_barrier(); tile[*out] = 1;",
    );
    build("-O3 -g -o build/k.o");
    let log = merge("--report new.json --sarif -").exited(0).json();
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"k.hip".into(), &9.into())
    );
    let compared = server.wavesmith(["diff", "old.json", "new.json"]).run().exited(1);
    assert!(compared.stderr.contains("occupancy-lost"), "{}", compared.stderr);

    build("-O3 -o build/fresh.o");
    // As ccache does when the edit is undone.
    fs::write(folder.join("build/k.o"), first_object).unwrap();
    let said = merge("").exited(2).stderr;
    assert!(said.contains("build/k.o") && !said.contains("fresh.o"), "{said}");
    fs::remove_file(folder.join("build/k.o")).unwrap();
    assert!(merge("").exited(0).text().contains("tiled"));
    fs::remove_file(folder.join("build/fresh.o")).unwrap();

    build("-O3 -Rpass=inline -o build/k.o");
    merge("").exited(2);
}

#[test]
fn a_suggested_command_runs_on_the_ir_that_was_kept() {
    let server = with_source(
        r#"extern "C" __attribute__((global, amdgpu_num_vgpr(16))) void held(volatile int *out) {
             int all[64]; out += __builtin_amdgcn_workitem_id_x();
             _Pragma("unroll") for (int at = 0; at < 64; at++) all[at] = *out;
             _Pragma("unroll") for (int at = 0; at < 64; at++) *out = all[at];
           }"#,
    );
    launcher(&server, "-O2 -fno-slp-vectorize").env("WAVESMITH_REPORTS", "1").run().exited(0);
    let report = server.wavesmith(["report", ".", "--report", "-"]).run().exited(0).json();
    let report = &report["jobs"][0]["report"];
    let spill = report["diagnostics"].as_array().unwrap().iter().find(|it| it["code"] == "spill");
    let notes = spill.unwrap()["typed_notes"].as_array().unwrap();
    let at = notes.iter().position(|it| it["phrase"]["kind"] == "raise_vgpr_limit").unwrap();
    let place = &notes[at]["phrase"]["subjects"][0];
    let [start, end] = ["start", "end"].map(|key| place[key].as_u64().unwrap() as usize);
    let text = spill.unwrap()["notes"][at].as_str().unwrap();
    let command = String::from_iter(text.chars().take(end).skip(start));
    let words = Vec::from_iter(command.split(' ').skip_while(|it| !it.ends_with("tune")).skip(1));
    assert!(words.contains(&"-O2") && words.contains(&"--no-vectorize-slp"), "{command}");
    server.wavesmith([&["tune"], &words[..]].concat()).run().exited(0);
    let again = [&["compile"], &words[..], &["-o", "again.hsaco", "--report", "-"]].concat();
    let again = server.wavesmith(again).run().exited(0).json();
    let held = report["kernels"].as_array().unwrap().iter().find(|it| it["name"] == "held");
    assert_eq!(again["kernels"][0]["vgpr_spills"], held.unwrap()["vgpr_spills"]);

    let kept = std::path::Path::new(words[0]);
    let copy = kept.with_file_name("my-copy.bc");
    fs::copy(kept, &copy).unwrap();
    launcher(&server, "-O2").run().exited(0);
    assert!(!kept.exists() && copy.exists());
}
