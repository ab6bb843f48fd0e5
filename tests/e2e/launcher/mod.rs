//! `wavesmith cc`, against clang itself.

mod cmake;
mod compilers;
mod headers;
mod relocatable;
mod reports;

use std::{
    collections::BTreeSet, fs, os::unix::process::ExitStatusExt, path::Path, process::Command,
};

use expect_test::expect;
use object::{Object, ObjectSection, ObjectSymbol};
use rustix::process::Signal;

use crate::support::*;

pub const CLANG: &str = "clang++-22";

/// It needs neither headers nor device libraries. The `-cuid` makes symbols comparable.
pub const COMPILE: &str = "-x hip -c k.hip -o k.o -nogpuinc -nogpulib -cuid=test \
                       --offload-arch=gfx90a:xnack- --offload-arch=gfx1100";

pub const SOURCE: &str = r#"
#define KERNEL extern "C" __attribute__((global)) void
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((device)) int counter;
__attribute__((device, noinline)) int next() { return ++counter; }
KERNEL count(int *out) { *out = next(); }
KERNEL fused(float *out) { out[0] = out[1] * out[2] + out[3]; }
"#;

/// A loop that cannot be unrolled as it asks.
pub const STAYS: &str =
    "KERNEL stays(volatile int *out) {\n#pragma clang loop unroll(full)\nwhile (*out) {} }";

fn with_source(more: &str) -> Server {
    with_engine_and_source(22, more)
}

fn with_engine_and_source(llvm: u32, more: &str) -> Server {
    // Clang's own version would be chosen if it were there.
    let server = match llvm {
        22 => Server::start(),
        _ => Server::up_to_llvm(llvm, ["--find-llvm", "none"]),
    };
    fs::write(server.folder().join("k.hip"), format!("{SOURCE}{more}\n")).unwrap();
    server
}

fn clang(server: &Server, flags: &str) -> Command {
    let mut command = Command::new(CLANG);
    command.args(COMPILE.split(' ')).args(flags.split_whitespace()).current_dir(server.folder());
    command
}

fn launcher(server: &Server, flags: &str) -> Command {
    let mut command = server.wavesmith(["cc", CLANG]);
    command.args(COMPILE.split(' ')).args(flags.split_whitespace()).env("WAVESMITH_STRICT", "1");
    command
}

/// Reads a file and removes it, so that the next command must write its own.
#[track_caller]
fn take(server: &Server, name: &str) -> Vec<u8> {
    let path = server.folder().join(name);
    let bytes = fs::read(&path).unwrap();
    fs::remove_file(path).unwrap();
    bytes
}

/// Whether a verbose launcher has a line about the whole of its file, as it has for a precompiled header.
fn is_precompiled(said: &str) -> bool {
    let mut about_file = said.lines().filter_map(|line| line.strip_prefix("wavesmith: k."));
    about_file.any(|line| !line.contains(": gfx"))
}

/// The lines in which the launcher leaves a job to the compiler. Its others are about a file, or indented.
fn fall_backs(said: &str) -> Vec<&str> {
    let own = said.lines().filter_map(|line| line.strip_prefix("wavesmith: "));
    let is_about_file = |line: &str| line.split(' ').next().unwrap().ends_with(':');
    own.filter(|line| !line.starts_with(' ') && !is_about_file(line)).collect()
}

/// For each GPU of a verbose launcher's jobs: the units compiled, all units, and LLVM's version.
fn served(said: &str) -> Vec<Vec<u64>> {
    let lines = said.lines().filter(|line| line.starts_with("wavesmith: "));
    lines
        .filter_map(|line| line.split_once(": gfx"))
        .map(|(_, rest)| figures(rest.split_once(' ').unwrap().1))
        .collect()
}

fn engines(said: &str) -> Vec<u64> {
    served(said).iter().map(|figures| figures[2]).collect()
}

fn edit(path: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from));
    fs::write(path, text.replace(from, to)).unwrap();
}

/// The listing of the first GPU's code.
fn instructions(object: &[u8]) -> String {
    let (_, code) = entries(object).into_iter().find(|(id, _)| id.contains("gfx90a")).unwrap();
    String::from_utf8(llvm("llvm-objdump", ["-d", "-"], &code)).unwrap()
}

/// The ID and code of each entry of an object's bundle, as clang's bundler finds them.
fn entries(object: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(object).unwrap();
    unbundle(file.section_by_name(".hip_fatbin").unwrap().data().unwrap())
}

fn unbundle(bundle: &[u8]) -> Vec<(String, Vec<u8>)> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bundle"), bundle).unwrap();
    let bundler = |flags: &[&str]| {
        let mut command = Command::new("clang-offload-bundler-22");
        command.args(["-type=o", "-input=bundle"]).args(flags).current_dir(&folder);
        command.run().exited(0).text()
    };
    let mut ids: Vec<_> = bundler(&["-list"]).lines().map(str::to_owned).collect();
    ids.sort();
    let code = |id: &str| {
        bundler(&["-unbundle", &format!("-targets={id}"), "-output=code"]);
        fs::read(folder.path().join("code")).unwrap()
    };
    ids.iter().map(|id| (id.clone(), code(id))).collect()
}

/// All of an object file that must be as clang makes it: the host's part to the byte, and what a
/// runtime sees of each code object.
fn layout(object: &[u8]) -> Vec<String> {
    let file = object::File::parse(object).unwrap();
    let mut lines = Vec::new();
    for section in file.sections() {
        let name = section.name().unwrap();
        let data = (name != ".hip_fatbin").then(|| blake3::hash(section.data().unwrap()));
        lines.push(format!("{name} {:?} {} {data:?}", section.flags(), section.align()));
    }
    lines.extend(file.symbols().map(|symbol| symbol.name().unwrap().to_owned()));
    for (id, code) in entries(object) {
        lines.push(id);
        if code.is_empty() {
            continue;
        }
        let file = object::File::parse(&*code).unwrap();
        let dwarf =
            file.section_by_name(".debug_info").map(|it| it.compressed_data().unwrap().format);
        lines.push(format!("{:?} {dwarf:?}", file.flags()));
        lines.extend(exported_symbols(&code).into_iter().filter(|name| !name.contains("cuid")));
        let notes = readelf("--notes", &code);
        let keys = [".wavefront_size", ".workgroup_processor_mode", "amdhsa.target"];
        let settings = notes.lines().filter(|line| keys.iter().any(|key| line.contains(key)));
        lines.extend(settings.map(str::to_owned).collect::<BTreeSet<_>>());
    }
    lines
}

under_each_engine!(the_object_is_laid_out_as_clangs);
fn the_object_is_laid_out_as_clangs(llvm: u32) {
    let server = with_engine_and_source(llvm, "");
    for flags in [
        "",
        "-O3 -Wall -Werror -std=c++17 -fPIC",
        "-O2 -g -mcode-object-version=5 -mwavefrontsize64 -mcumode",
        "-Os -ffast-math --offload-compress",
        "-O3 --offload-new-driver -mllvm -enable-post-misched=0",
        "-O2 -g -gz",
        "-O2 -g -gz=zstd --offload-new-driver",
        "-O3 -fno-offload-uniform-block -fgpu-flush-denormals-to-zero -fno-gpu-rdc -fms-extensions",
        "-O3 -fclang-abi-compat=17 -fasynchronous-unwind-tables -mllvm --lsr-drop-solution=1",
        "-O3 -mllvm -greedy-reverse-local-assignment=1 -mllvm --amdgpu-unroll-threshold-local=600",
        "-O2 -g -mcode-object-version=5 -mcumode --offload-compress --offload-new-driver",
    ] {
        let flags = format!("{flags} -MD -MF k.d");
        let expected = clang(&server, &flags).run().exited(0);
        let (object, dependencies) = (take(&server, "k.o"), take(&server, "k.d"));

        let before = server.status().requests;
        assert_eq!(launcher(&server, &flags).run().exited(0).stderr, expected.stderr);
        assert!(server.status().requests >= before + 2, "{flags} was left to clang");
        assert_eq!(layout(&take(&server, "k.o")), layout(&object), "{flags}");
        assert_eq!(take(&server, "k.d"), dependencies, "{flags}");
    }
}

under_each_engine!(contraction_is_as_the_flags_say);
fn contraction_is_as_the_flags_say(major: u32) {
    let server = with_engine_and_source(major, "");
    for (flags, is_fused) in [("-O3", true), ("-O3 -ffp-contract=off", false)] {
        launcher(&server, flags).run().exited(0);
        for (id, code) in entries(&take(&server, "k.o")).iter().filter(|(_, code)| !code.is_empty())
        {
            let listing = llvm("llvm-objdump", ["-d", "-"], code);
            assert_eq!(contains(&listing, "v_fma"), is_fused, "{flags} for {id}");
        }
    }
    assert!(server.status().units_compiled > 0);
}

#[test]
fn diagnostics_are_clangs() {
    for (more, status) in [
        ("KERNEL warns() { int unused; }", 0),
        ("KERNEL fails() { undeclared(); }", 1),
        ("#ifndef __HIP_DEVICE_COMPILE__\n#error on the host\n#endif", 1),
        ("#ifdef __gfx90a__\n#error on one GPU\n#endif", 1),
    ] {
        let server = with_source(more);
        // A job that was left to clang would say so.
        let mut command = launcher(&server, "-O2 -Wall -L.");
        let mut found = command.env("WAVESMITH_VERBOSE", "1").run().exited(status);
        found.stderr = found.stderr.split("wavesmith: k.hip: gfx").next().unwrap().to_owned();
        assert_eq!(server.folder().join("k.o").exists(), status == 0);
        assert_eq!(found.stderr, clang(&server, "-O2 -Wall -L.").run().exited(status).stderr);
        assert!(found.stderr.contains("k.hip:"));
    }
}

#[test]
fn a_warning_of_the_optimiser_is_shown_silenced_or_an_error() {
    let server = with_source(STAYS);
    // Without debug information, clang too names the function's line.
    for (flags, place) in [("-O3", "k.hip:9:8"), ("-O3 -g", "k.hip:11:1")] {
        let shown = launcher(&server, flags).run().exited(0).stderr;
        assert!(
            shown.contains("warning[llvm]: loop not unrolled")
                && shown.contains(place)
                && shown.contains("`stays`"),
            "{shown}"
        );
    }
    assert_eq!(launcher(&server, "-O3 -Werror -Wno-pass-failed").run().exited(0).stderr, "");
    assert!(launcher(&server, "-O3 -Werror").run().exited(1).stderr.contains("[-Werror,"));
}

#[test]
fn what_is_not_understood_is_left_to_clang() {
    let server = with_source("");
    let mut said = String::new();
    for flags in [
        "-fgpu-rdc",
        "-mllvm -enable-misched=false",
        "-Xarch_host -fsanitize=address",
        "-Xoffload-linker --gc-sections",
        "-O3 -Rpass=inline",
        "-E",
        "-S --cuda-host-only",
        "-save-temps",
    ] {
        let stderr = launcher(&server, flags).run().exited(0).stderr;
        said.extend(stderr.split_inclusive('\n').filter(|line| line.starts_with("wavesmith: ")));
        let output = take(&server, "k.o");
        clang(&server, flags).run().exited(0);
        assert!(output == take(&server, "k.o"), "{flags}");
    }
    expect![[r#"
        wavesmith: left to the compiler: with `-fgpu-rdc`, the server's part is the link
        wavesmith: left to the compiler: `-mllvm -enable-misched=false` is not supported by the server
        wavesmith: left to the compiler: `-fsanitize=address` is not supported
        wavesmith: left to the compiler: `--gc-sections` is not supported in the device's link
        wavesmith: left to the compiler: `-Rpass=inline` is not supported in device code
        wavesmith: left to the compiler: the driver's jobs are not those of one HIP file compiled to one object file
        wavesmith: left to the compiler: the driver's jobs are not those of one HIP file compiled to one object file
        wavesmith: left to the compiler: `-save-temps` is not supported
    "#]].assert_eq(&said);
    assert_eq!(server.status().requests, 0);

    for _ in 0..3 {
        launcher(&server, "").run().exited(0);
    }
    let status = server.wavesmith(["status"]).run().exited(0).text();
    expect![[r#"
        launcher's jobs   11
          hits            2
          misses          1
          precompiled     0
          fall-backs      8
                          1: --gc-sections
                          1: -Rpass
                          1: -fsanitize
                          1: -mllvm -enable-misched
                          1: -save-temps
                          2: not one object file
                          1: compiled at link time
    "#]]
    .assert_eq(status.rsplit_once("\n\n").unwrap().1);
}

#[test]
fn each_flag_of_the_optimiser_has_clangs_effect() {
    let server = with_source(
        r#"struct alignas(8) Pair { float x, y; };
        KERNEL scale(Pair *out, Pair *by) {
            unsigned at = __builtin_amdgcn_workitem_id_x();
            out[at] = {out[at].x * by[at].x, out[at].y * by[at].y};
        }
        KERNEL halves(_Float16 *__restrict out, _Float16 *__restrict by, int count) {
            for (int i = 0; i < count; i++) out[i] += by[i];
        }
        KERNEL shared(int *out) {
            __attribute__((shared)) int tile[512];
            for (int i = 0; i < 300; i++) tile[i] = __builtin_amdgcn_mov_dpp(out[i], 1, 15, 15, 0);
            *out = tile[*out];
        }"#,
    );
    let marks = |mut command: Command| {
        assert_eq!(command.run().exited(0).stderr, "");
        let listing = instructions(&take(&server, "k.o"));
        ["v_pk_mul_f32", "v_pk_add_f16", "_dpp"].map(|mark| listing.matches(mark).count())
    };
    let mut seen = BTreeSet::new();
    for flags in [
        "-O3",
        "-O3 -fno-slp-vectorize",
        "-O3 -fno-slp-vectorize -fno-vectorize",
        "-O3 -mllvm --amdgpu-unroll-threshold-local=9000",
        "-O1",
    ] {
        let expected = marks(clang(&server, flags));
        assert_eq!(marks(launcher(&server, flags)), expected, "{flags}");
        assert!(seen.insert(expected), "{flags} shows no effect: {seen:?}");
    }
}

#[test]
fn device_code_alone_and_variables_alone_are_taken() {
    let server = with_source("");
    let exported = |code: &[u8]| {
        Vec::from_iter(exported_symbols(code).into_iter().filter(|name| !name.contains("cuid")))
    };
    let [expected, found] = [clang, launcher].map(|command| {
        assert_eq!(command(&server, "-O2 --cuda-device-only").run().exited(0).stderr, "");
        let bundle = unbundle(&take(&server, "k.o"));
        let flags = "-O2 --cuda-device-only --no-gpu-bundle-output --no-offload-arch=gfx1100";
        assert_eq!(command(&server, flags).run().exited(0).stderr, "");
        let ids = Vec::from_iter(bundle.iter().map(|(id, _)| id.clone()));
        (ids, exported(&bundle[0].1), exported(&take(&server, "k.o")))
    });
    assert_eq!(found, expected);
    assert_eq!(server.status().requests, 3);

    let variables =
        "__attribute__((device)) int counter = 7; __attribute__((constant)) float gains[4];";
    fs::write(server.folder().join("k.hip"), variables).unwrap();
    let [expected, found] = [clang, launcher].map(|command| {
        assert_eq!(command(&server, "-O2 -g").run().exited(0).stderr, "");
        layout(&take(&server, "k.o"))
    });
    assert!(found == expected && found.contains(&"gains".to_owned()), "{found:?}");
}

under_each_engine!(hipccs_flags_inline_all_that_is_not_noinline);
fn hipccs_flags_inline_all_that_is_not_noinline(major: u32) {
    let server = with_engine_and_source(
        major,
        r#"static __attribute__((device)) unsigned mix(unsigned *words, unsigned state) {
            for (unsigned *end = words + *words; words < end; words++) {
                #pragma unroll
                for (int i = 0; i < 200; i++) state = (state ^ state >> (i % 7 + 1)) * words[i];
            }
            return state;
        }
        KERNEL one(unsigned *out, unsigned *a, unsigned *b) { *out = mix(a, *out) + mix(b, *a); }
        KERNEL two(unsigned *out, unsigned *a, unsigned *b) { *out = mix(a, mix(b, *out)); }"#,
    );
    let calls = |mut command: Command| {
        assert_eq!(command.run().exited(0).stderr, "");
        instructions(&take(&server, "k.o")).matches("s_swappc").count()
    };
    let inline = "-O3 -mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false";
    for (flags, count) in [("-O3", 5), (inline, 1)] {
        assert_eq!(calls(clang(&server, flags)), count, "{flags}");
        assert_eq!(calls(launcher(&server, flags)), count, "{flags}");
    }
}

#[test]
fn response_files_are_read_and_only_hip_is_spoken_of() {
    let server = with_source("");
    let run = |inner: &str| {
        fs::write(server.folder().join("outer"), "@inner\r\n").unwrap();
        fs::write(server.folder().join("inner"), inner).unwrap();
        let mut command = server.wavesmith(["cc", CLANG, "@outer"]);
        command.env("WAVESMITH_STRICT", "1").run().exited(0).stderr
    };
    assert_eq!(run(COMPILE), "");
    assert_eq!(server.status().requests, 2);
    expect![[r#"
        wavesmith: left to the compiler: `-MJ` is not supported
    "#]]
    .assert_eq(&run(&format!("{COMPILE} -MJ k.json")));
    fs::write(server.folder().join("ship.cpp"), "int main() {}").unwrap();
    assert_eq!(run("-c ship.cpp -o ship"), "");
}

#[test]
fn ccache_works_in_any_order_and_caches_only_under_the_real_compiler() {
    let server = with_source("");
    let (launcher, prefix) = (env!("CARGO_BIN_EXE_wavesmith"), env!("CARGO_BIN_EXE_wavesmith-cc"));
    for (index, (words, variable, is_cached)) in [
        (&["ccache", CLANG][..], Some(prefix), true),
        (&[launcher, "cc", "ccache", CLANG], None, true),
        (&[prefix, "ccache", CLANG], None, true),
        (&["ccache", launcher, "cc", CLANG], None, false),
        (&["ccache", prefix, CLANG], None, false),
    ]
    .into_iter()
    .enumerate()
    {
        let mut command = own_program(words[0]);
        command.args(&words[1..]).args(COMPILE.split(' ')).current_dir(server.folder());
        command.env("WAVESMITH_CACHE_DIR", server.folder().join("cache"));
        command.env("CCACHE_DIR", server.folder().join(format!("ccache{index}")));
        command.env("WAVESMITH_SERVER", server.address()).env("WAVESMITH_STRICT", "1");
        command.env_remove("CCACHE_PREFIX").envs(variable.map(|it| ("CCACHE_PREFIX", it)));
        let requests = [(); 2].map(|()| {
            let before = server.status().requests;
            command.run().exited(0);
            assert_eq!(entries(&take(&server, "k.o")).len(), 3);
            server.status().requests - before
        });
        assert_eq!(requests, [2, if is_cached { 0 } else { 2 }], "{words:?}");
    }
}

#[test]
fn verbose_mode_says_what_changed_for_each_gpu() {
    let server = with_source("");
    launcher(&server, "-O2").run().exited(0);
    edit(&server.folder().join("k.hip"), "++counter", "--counter");
    let said = launcher(&server, "-O2").env("WAVESMITH_VERBOSE", "1").run().exited(0).stderr;
    expect![[r#"
        wavesmith: k.hip: gfx1100: compiled 1 of 3 units with LLVM 22
        wavesmith:   cache miss: `count`
        wavesmith:     the function `next` changed
        wavesmith: k.hip: gfx90a:xnack-: compiled 1 of 3 units with LLVM 22
        wavesmith:   cache miss: `count`
        wavesmith:     the function `next` changed
    "#]]
    .assert_eq(&said);
}

#[test]
fn a_build_waits_for_a_silent_server_once() {
    let server = with_source("");
    let run = |strict: &str| {
        let mut command = launcher(&server, "");
        command.env("WAVESMITH_STRICT", strict).env("WAVESMITH_VERBOSE", "1");
        command
    };
    server.process().pause();
    let first = run("").env("WAVESMITH_CC_TIMEOUT", "0.3").run().exited(0);
    expect![[r#"
        wavesmith: left to the compiler: the server did not answer within 300ms
        wavesmith: left to the compiler: the server failed another job within the last minute
    "#]]
    .assert_eq(&(first.stderr + &run("").run().exited(0).stderr));
    server.process().resume();
    for strict in ["1", ""] {
        assert_eq!(engines(&run(strict).run().exited(0).stderr), [22, 22]);
    }
}

#[test]
fn a_build_waits_for_a_late_compile_once() {
    let server = with_source("");
    launcher(&server, "").run().exited(0);
    server.workers().into_iter().for_each(Process::pause);
    let mut command = launcher(&server, "-O2");
    command.env_remove("WAVESMITH_STRICT").env("WAVESMITH_VERBOSE", "1");
    let said = [(); 2].map(|()| command.env("WAVESMITH_CC_TIMEOUT", "1").run().exited(0).stderr);
    expect![[r#"
        wavesmith: left to the compiler: the server did not answer within 1s
        wavesmith: left to the compiler: the server failed another job within the last minute
    "#]]
    .assert_eq(&said.concat());
}

#[test]
fn a_line_on_top_compiles_only_the_kernel_that_holds_its_line() {
    let server = with_source("KERNEL says(int *out) { *out = 7000 + __LINE__; }");
    let build = || {
        let before = server.status().units_compiled;
        launcher(&server, "-O2 -g").run().exited(0);
        (server.status().units_compiled - before, instructions(&take(&server, "k.o")))
    };
    assert!(build().1.contains(&format!("{:#x}", 7009)));
    edit(&server.folder().join("k.hip"), "#define KERNEL", "// One more.\n#define KERNEL");
    let (units, listing) = build();
    assert!(units == 2 && listing.contains(&format!("{:#x}", 7010)), "{units}: {listing}");
}

#[test]
fn a_moved_file_compiles_only_the_kernel_that_holds_its_name() {
    let server = with_source("KERNEL says(const char **out) { *out = __FILE__; }");
    let build = |folder: &str| {
        let before = server.status().units_compiled;
        let flags = format!("-O2 -g -ffile-prefix-map=k.hip={folder}/k.hip --cuda-device-only");
        launcher(&server, &flags).run().exited(0);
        let (bundle, name) = (take(&server, "k.o"), format!("{folder}/k.hip\0"));
        let holds_name = |(_, code): &&(String, Vec<u8>)| {
            let data = object::File::parse(&code[..]).ok().and_then(|elf| {
                elf.section_by_name(".rodata").and_then(|section| section.data().ok())
            });
            data.is_some_and(|data| data.windows(name.len()).any(|it| it == name.as_bytes()))
        };
        assert_eq!(unbundle(&bundle).iter().filter(holds_name).count(), 2);
        server.status().units_compiled - before
    };
    // The names are of one length, since the debug information of the variables has it.
    assert!(build("near") > 2);
    assert_eq!(build("away"), 2);
}

#[test]
fn another_program_keeps_its_arguments_status_and_signal() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script| wavesmith_in(folder.path(), ["cc", "sh", "-c", script]);
    let words = ["sh", "--help", "--", "--server", "x"];
    let found = shell("echo \"$@\"; cat; exit 7").args(words).run_with_input("in").exited(7);
    assert_eq!((&*found.text(), &*found.stderr), ("--help -- --server x\nin", ""));
    assert_eq!(shell("kill $$").status().unwrap().signal(), Some(Signal::TERM.as_raw()));
    wavesmith_in(folder.path(), ["cc", "./absent"]).run().exited(127);
}

#[test]
fn a_refusal_is_left_to_clang() {
    let server = with_source("__attribute__((device)) void absent(); KERNEL calls() { absent(); }");
    assert!(launcher(&server, "").run().exited(1).stderr.contains("error[undefined-symbol]"));
    let found = launcher(&server, "").env_remove("WAVESMITH_STRICT").run().exited(1);
    assert!(found.stderr.contains("lld: error: undefined"), "{}", found.stderr);
}

#[test]
fn a_server_that_is_late_or_down_costs_only_time() {
    let mut server = with_source("");
    clang(&server, "").run().exited(0);
    let expected = take(&server, "k.o");
    let check = |server: &Server| {
        let mut command = launcher(server, "");
        command.env("WAVESMITH_CC_TIMEOUT", "0.2").run().exited(3);
        assert!(!server.folder().join("k.o").exists());
        assert_eq!(command.env_remove("WAVESMITH_STRICT").run().exited(0).stderr, "");
        assert!(take(server, "k.o") == expected);
    };
    server.process().pause();
    check(&server);
    server.stop(Signal::KILL);
    check(&server);
}

#[test]
fn a_strict_job_that_makes_no_object_says_that_it_is_left() {
    let server = with_source("");
    let said = |flags: &str| {
        let mut command = server.wavesmith(["cc", CLANG, "k.hip", "-nogpuinc", "-nogpulib"]);
        command.args(flags.split(' ')).env("WAVESMITH_STRICT", "1").run().exited(0).stderr
    };
    expect![[r#"
        wavesmith: left to the compiler: the command does not stop at an object file; use -c
    "#]]
    .assert_eq(&said("-S"));
    assert_eq!(said("-E"), "");
}
