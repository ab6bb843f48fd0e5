//! Findings in the user's own terms: their files, their variables and their lines.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink, process::Command};

use expect_test::expect;
use serde_json::{Value, json};

use crate::{command::User, sarif, support::*};

/// It counts as a library's by its folder.
const RUNTIME: &str = "#define DEVICE __attribute__((device)) static
#define KERNEL __attribute__((global)) void
DEVICE unsigned thread() { unsigned id = __builtin_amdgcn_workitem_id_x(); return id; }
DEVICE void fence_and_wait() { __builtin_amdgcn_s_barrier(); }
DEVICE void sync() { fence_and_wait(); }
__attribute__((noinline)) DEVICE void exchange(int *slots) {
    if (thread() < 9) sync();
    *slots += 1;
}
template <class F> KERNEL for_each(F f, int *out) { f(out); }
";

const OWN_HEADER: &str = "DEVICE void publish(int *out, int row) {
    if (row < 7) {
        out[row] = 1;
        sync();
    }
}
";

const BARRIERS: &str = r#"#include <hip/runtime.h>
#include "own.h"
KERNEL tiles(int *out, int width) {
    int lane = thread();

    int row = lane / width;
    publish(out, row);
}
KERNEL outlined(int *out) { exchange(out); }
struct Functor {
    __attribute__((device)) void operator()(int *out) { if (thread() == 3) sync(); }
};
template KERNEL for_each(Functor, int *);
"#;

const SPILL: &str = r#"#include <hip/runtime.h>
typedef float Row __attribute__((ext_vector_type(16)));
__attribute__((amdgpu_num_vgpr(40))) KERNEL blend(volatile Row *rows, int count) {
    Row sum = rows[thread()], scale = rows[thread() + 64];
    for (int i = 0; i < count; i++)
        sum = sum * scale + rows[thread() + i];
    rows[thread()] = sum;
}
"#;

const MEMORY: &str = r#"#include <hip/runtime.h>
template <int Size> __attribute__((amdgpu_flat_work_group_size(1, 256))) KERNEL turn(int *out) {
    __attribute__((shared)) int tile[Size], ends[2];
    tile[thread()] = ends[out[0]] = out[thread()];
    sync();
    out[thread()] = tile[out[1]] + ends[out[2]];
}
template KERNEL turn<8000>(int *);
struct Cells { int all[80]; };
__attribute__((noinline)) DEVICE int pick(const Cells &cells, const int *at) { return cells.all[*at]; }
KERNEL passes(int *out) {
    __attribute__((shared)) int first;
    first = out[1];
    sync();
    out[0] = pick(Cells{{out[2]}}, out + 3) + pick(*(Cells *)(out + 4), &first);
}
"#;

/// Writes `k.hip` and its headers, and compiles them to `k.bc`.
fn build(user: &User, source: &str, debug: &str) {
    fs::create_dir_all(user.folder.path().join("sdk/include/hip")).unwrap();
    user.write("sdk/include/hip/runtime.h", RUNTIME.to_owned());
    user.write("own.h", OWN_HEADER.to_owned());
    user.write("k.hip", source.to_owned());
    let flags = "-x hip --offload-arch=gfx906 --cuda-device-only -nogpulib -nogpuinc -O3 -Xclang \
                 -disable-llvm-passes -emit-llvm -c -isystem sdk/include k.hip -o k.bc";
    let mut clang = Command::new("clang-22");
    clang.args(flags.split(' ')).args(debug.split(' ')).current_dir(&user.folder).run().exited(0);
}

fn shown(user: &User) -> String {
    user.run("compile k.bc --gpu gfx906 --report report.json").exited(0).stderr
}

#[test]
fn a_finding_is_at_the_users_line_with_the_way_in() {
    let server = Server::shared();
    let user = User::of(&server);
    build(&user, BARRIERS, "-g");
    expect![[r#"
        warning[divergent-barrier]: a barrier in `tiles`, at own.h:4, is under the divergent branch at own.h:2, so some work-items may not reach it
         --> ./own.h:4:9
          |
        2 |     if (row < 7) {
        3 |         out[row] = 1;
        4 |         sync();
          |         ^^^^
          |
          = cause: the comparison at own.h:2 ← `row` ← `lane` ← `threadIdx.x` in `tiles`
          = note: that line leads to it through `sync` at runtime.h:5 → `fence_and_wait` at runtime.h:4
          = note: that line is reached from `tiles` at k.hip:7
          = help: move the barrier out of the branch, and guard only the work before and after it

        warning[divergent-barrier]: a barrier in `exchange`, at runtime.h:4, is under the divergent branch at runtime.h:7, so some work-items may not reach it
         --> k.hip:9:29
          |
        9 | KERNEL outlined(int *out) { exchange(out); }
          |                             ^^^^^^^^
          |
          = cause: the comparison at runtime.h:7 ← `id` ← `threadIdx.x` in `exchange`
          = note: that line leads to it through `exchange` at runtime.h:7 → `sync` at runtime.h:5 →
                  `fence_and_wait` at runtime.h:4
          = help: move the barrier out of the branch, and guard only the work before and after it

        warning[divergent-barrier]: a barrier in `for_each<Functor>`, at k.hip:11, is under the divergent branch at k.hip:11, so some work-items may not reach it
          --> k.hip:11:76
           |
        11 |     __attribute__((device)) void operator()(int *out) { if (thread() == 3) sync(); }
           |                                                                            ^^^^
           |
           = cause: the comparison at k.hip:11 ← `threadIdx.x` in `for_each<Functor>`
           = note: that line leads to it through `sync` at runtime.h:5 → `fence_and_wait` at runtime.h:4
           = note: that line is reached from `for_each` at runtime.h:10
           = help: move the barrier out of the branch, and guard only the work before and after it

        For help, run `wavesmith explain divergent-barrier`.

    "#]].assert_eq(&shown(&user));

    let places = |locations: &Value| -> Vec<Value> {
        let places = locations.as_array().unwrap().iter().map(|it| &it["physicalLocation"]);
        places.map(|it| json!([it["artifactLocation"]["uri"], it["region"]["startLine"]])).collect()
    };
    let results = sarif::results(&user, "compile k.bc --gpu gfx906", 0);
    assert_eq!(places(&results[0]["locations"]), [json!(["own.h", 4])]);
    let header = "sdk/include/hip/runtime.h";
    let related = [json!(["k.hip", 7]), json!([header, 5]), json!([header, 4])];
    assert_eq!(places(&results[0]["relatedLocations"]), related);
}

#[test]
fn line_tables_give_lines_alone() {
    let server = Server::shared();
    let user = User::of(&server);
    build(&user, BARRIERS, "-gline-tables-only");
    shown(&user);
    let causes = user.json("report.json")["diagnostics"][0]["causes"].to_string();
    expect![[r#"["the comparison at own.h:2","the value at k.hip:6","the value at k.hip:4","`threadIdx.x` in @_Z5tilesPii"]"#]].assert_eq(&causes);
}

#[test]
fn a_spill_names_what_is_live() {
    let server = Server::shared();
    let user = User::of(&server);
    build(&user, SPILL, "-g");
    expect![[r#"
        remark[spill]: `blend` spills 20 VGPRs, and has 84 bytes of scratch for each lane
         --> k.hip:3:45
          |
        3 | __attribute__((amdgpu_num_vgpr(40))) KERNEL blend(volatile Row *rows, int count) {
          |                                             ^^^^^
        4 |     Row sum = rows[thread()], scale = rows[thread() + 64];
        5 |     for (int i = 0; i < count; i++)
        6 |         sum = sum * scale + rows[thread() + i];
          |
          = cause: its limit of 40 (amdgpu-num-vgpr) holds it to 40 VGPRs
          = note: at the peak, about 51 VGPRs are live at k.hip:6 (an estimate on the IR):
                  - 16 for `scale`, declared at k.hip:4
                  - 16 for computed values at k.hip:6
                  - 16 for values loaded from memory at k.hip:6
                  - 2 for addresses at k.hip:4
                  - 1 for computed values at k.hip:4
          = help: raise or remove the limit; to see the spills at each, run
                  wavesmith tune k.bc --gpu gfx906 --kernel _Z5blendPVDv16_fi

        remark[flat-access]: 4 accesses in `blend` stay flat: a volatile access is never moved
         --> k.hip:6:29
          |
        6 |         sum = sum * scale + rows[thread() + i];
          |                             ^^^^
          |
          = cause: the address at k.hip:6 ← the pointer is global, but the access is volatile
          = help: use a relaxed atomic load or store in place of volatile, or declare its space if that
                  is always the same: __attribute__((address_space(N))), with a cast, for 1 (global), 3
                  (LDS) or 5 (stack)

        For help, run `wavesmith explain spill`.

    "#]].assert_eq(&shown(&user));
}

#[test]
fn moved_lines_compile_nothing_and_read_as_after_a_cold_compile() {
    let (server, cold_server) = (Server::start(), Server::start());
    for source in [BARRIERS, SPILL] {
        let (user, newcomer) = (User::of(&server), User::of(&cold_server));
        build(&user, source, "-g");
        let before = shown(&user);
        let moved = format!("// A comment.\n{}", source.replace("{\n", "{\n\n"));
        [&user, &newcomer].into_iter().for_each(|each| build(each, &moved, "-g"));
        let after = shown(&user);
        assert_eq!(user.json("report.json")["stats"]["units_compiled"], 0);
        assert!(after != before && after.contains(" | "), "{after}");
        assert_eq!(after, shown(&newcomer));
    }
}

#[test]
fn a_changed_file_is_not_quoted() {
    let server = Server::shared();
    let user = User::of(&server);
    let mut notes = String::new();
    for kind in ["md5", "sha1", "sha256"] {
        let flags = format!("-g -Xclang -gsrc-hash={kind}");
        build(&user, SPILL, &flags);
        assert!(shown(&user).contains("Row sum"), "{kind}");
        user.write("k.hip", SPILL.replace("Row sum", "the secret"));
        let text = shown(&user);
        let lines = text.split_inclusive('\n').map(str::trim_start);
        notes.extend(lines.filter(|line| line.contains("note: k.hip ")));
        let page = user.run("compile k.bc --gpu gfx906 --html - --html-gpus=").exited(0).text();
        assert!(!text.contains("the secret") && !page.contains("the secret"), "{kind}");
    }
    expect![[r#"
        = note: k.hip has changed since it was compiled
        = note: k.hip has changed since it was compiled
        = note: k.hip has changed since it was compiled
        = note: k.hip has changed since it was compiled
        = note: k.hip has changed since it was compiled
        = note: k.hip has changed since it was compiled
    "#]]
    .assert_eq(&notes);
}

#[test]
fn memory_goes_by_its_names_or_its_lines() {
    let server = Server::shared();
    let user = User::of(&server);
    build(&user, MEMORY, "-g");
    expect![[r#"
        remark[scratch]: `passes` has 336 bytes of scratch for each lane
          --> k.hip:11:8
           |
        11 | KERNEL passes(int *out) {
           |        ^^^^^^
        ...
        15 |     out[0] = pick(Cells{{out[2]}}, out + 3) + pick(*(Cells *)(out + 4), &first);
           |
           = cause: the local object at k.hip:15 in `passes`, of 320 bytes, is still in memory after the optimiser
                    ← its address goes to a call at k.hip:15 that was not inlined
           = help: it would take 80 VGPRs, and the kernel may have 64: shrink it, or make it __shared__,
                   with a slice for each thread or as one copy that atomics update

        remark[low-occupancy]: `turn<8000>` has an occupancy of 2 of 10 waves; 21504 bytes of LDS in place of 32008 would give 3
         --> k.hip:2:81
          |
        2 | template <int Size> __attribute__((amdgpu_flat_work_group_size(1, 256))) KERNEL turn(int *out) {
          |                                                                                 ^^^^
          |
          = note: the LDS is taken by `tile` (32000 bytes) and `ends` (8 bytes); in all, about 126 bytes
                  for each of 256 work-items, where 84 would do
          = help: use smaller tiles, reuse one buffer for several stages, or share the same LDS among
                  more work-items

        remark[flat-access]: an access in `pick` stays flat: callers pass pointers to different address spaces
          --> k.hip:10:87
           |
        10 | ...nst Cells &cells, const int *at) { return cells.all[*at]; }
           |                                              ^^^^^
           |
           = cause: the address at k.hip:10
                    ← `cells` (argument 0 of `pick`) is private from `passes` and global from `passes`
           = help: inline the function where the spaces meet (__forceinline__), or give each space its
                   own copy of it, as with a template parameter

        For help, run `wavesmith explain scratch`.

    "#]].assert_eq(&shown(&user));
}

/// The weight of the finding on a loop of `body`, which is in a namespace or a folder of its own.
fn loop_weight(user: &User, home: &str, body: &str, debug: &str) -> Option<u64> {
    let kernel = format!(
        "namespace {home} {{ KERNEL walk(int *next) {{\n\
         int at = thread();\n\
         {body}\n\
         next[thread()] = at;\n\
         }} }}\n"
    );
    fs::create_dir_all(user.folder.path().join("include").join(home)).unwrap();
    user.write(&format!("include/{home}/walk.h"), kernel);
    build(user, &format!("#include <hip/runtime.h>\n#include \"include/{home}/walk.h\"\n"), debug);
    shown(user);
    let report = user.json("report.json");
    let mut all = report["diagnostics"].as_array().unwrap().iter();
    all.find(|it| it["code"] == "divergent-branch").map(|it| it["weight"].as_u64().unwrap_or(0))
}

#[test]
fn a_librarys_branch_and_a_wait_are_no_findings() {
    let server = Server::shared();
    let user = User::of(&server);
    let chase = "while (next[at] > 0) at = next[at] / (at + 3);";
    assert!(loop_weight(&user, "app", chase, "-g").unwrap() > 100);
    assert_eq!(loop_weight(&user, "rocprim", chase, "-g"), Some(0));
    assert_eq!(loop_weight(&user, "rocprim", chase, "-g0"), Some(0));

    let swap = "__atomic_exchange_n(next + at, 1, __ATOMIC_RELAXED)";
    assert_eq!(loop_weight(&user, "app", &format!("while ({swap}) {{}}"), "-g"), None);
    let tried =
        format!("if ({swap}) for (int pause = 9; {swap}; pause++) next[1] = next[0] / pause;");
    assert_eq!(loop_weight(&user, "app", &tried, "-g"), None);
    let counted = format!("for (int left = {swap}; left > 0; left--) at = next[0] / (at + 3);");
    assert!(loop_weight(&user, "app", &counted, "-g").is_some());
}

#[test]
fn every_form_of_a_report_reads_the_same_files() {
    let server = Server::shared();
    let (user, elsewhere) = (User::of(&server), tempfile::tempdir().unwrap());
    let (source, moved) = (user.folder.path().join("k.hip"), elsewhere.path().join("k.hip"));
    let root = format!("--source-root {}", elsewhere.path().display());
    // Only DWARF 5 has checksums.
    for (debug, has_checksum) in [("-gdwarf-5", true), ("-gdwarf-4", false)] {
        build(&user, SPILL, debug);
        let is_read = |flags: &str| {
            let compile = format!("compile k.bc --gpu gfx906 --report report.json {flags}");
            let done = user.run(&format!("{compile} --html - --html-gpus=")).exited(0);
            let merged = user.run(&format!("report report.json {flags} --html -")).exited(0).text();
            let forms = [&done.stderr, &done.text(), &merged].map(|it| it.contains("Row sum"));
            let log = user.run(&format!("{compile} --sarif -")).exited(0).text();
            let is_hashed = log.contains("primaryLocationLineHash");
            assert_eq!(forms, [is_hashed; 3], "{debug} {flags}");
            forms[0]
        };
        assert!(is_read(""));

        fs::write(&moved, SPILL).unwrap();
        fs::remove_file(&source).unwrap();
        symlink(&moved, &source).unwrap();
        assert!(!is_read("") && is_read(&root), "{debug}");

        fs::remove_file(&source).unwrap();
        user.write("secrets.toml", SPILL.to_owned());
        symlink("secrets.toml", &source).unwrap();
        assert_eq!(is_read(""), has_checksum);
        user.write("secrets.toml", format!("{SPILL}token"));
        assert!(!is_read(""), "{debug}");
        fs::remove_file(&source).unwrap();
    }
}

#[test]
fn a_builds_report_leads_out_of_hips_headers_needs_conda() {
    let Some(case) = shared("cases/findings/barrier-in-header.hip") else { return };
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.hip", fs::read_to_string(case).unwrap());
    let build = format!(
        "cc clang++-22 --rocm-path={} -D__AMDGCN_WAVEFRONT_SIZE=64 --offload-arch=gfx942 -O3 -g \
         -c k.hip -o k.o",
        conda_tool("hip-sdk").display()
    );
    let mut launcher = user.command(&build);
    launcher.envs(["STRICT", "REPORTS", "VERBOSE"].map(|it| (format!("WAVESMITH_{it}"), "1")));
    let said = launcher.run().exited(0).stderr;
    assert!(said.contains("--> k.hip:3:") && said.contains("`__syncthreads`"), "{said}");

    let results = sarif::results(&user, "report .", 0);
    assert_eq!(results.len(), 2);
    for result in results {
        let file = |place: &Value| place["physicalLocation"]["artifactLocation"]["uri"].to_string();
        assert_eq!(file(&result["locations"][0]), r#""k.hip""#);
        assert!(file(&result["relatedLocations"][0]).contains("include/hip/"), "{result}");
    }
}

#[test]
fn rocprims_namesakes_show_their_arguments() {
    let Some(module) = shared("corpus/rocprim/sort.gfx90a.bc") else { return };
    let server = Server::shared();
    let arguments = format!("compile {} --gpu gfx90a -o sort.hsaco -v", module.display());
    let done = User::of(&server).run(&arguments).exited(0);
    let text = done.text();
    let rows = text.lines().skip_while(|line| !line.contains("  VGPRs  ")).skip(1).take(47);
    let names: BTreeSet<_> = rows.filter_map(|row| row.split("  ").next()).collect();
    assert_eq!(names.len(), 47, "{text}");
    assert!(names.iter().all(|name| !name.contains('#')), "{text}");
    assert!(names.contains("sort_single_kernel<256,12…double*…>"), "{text}");
}
