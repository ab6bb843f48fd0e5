//! `wavesmith cc`, against clang itself.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use object::{Object, ObjectSection, ObjectSymbol};
use rustix::process::Signal;

use crate::support::*;

const CLANG: &str = "clang++-22";

/// It needs neither headers nor device libraries. The `-cuid` makes symbols comparable.
const COMPILE: &str = "-x hip -c k.hip -o k.o -nogpuinc -nogpulib -cuid=test \
                       --offload-arch=gfx90a:xnack- --offload-arch=gfx1100";

const SOURCE: &str = r#"
#define KERNEL extern "C" __attribute__((global)) void
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((device)) int counter;
__attribute__((device, noinline)) int next() { return ++counter; }
KERNEL count(int *out) { *out = next(); }
KERNEL fused(float *out) { out[0] = out[1] * out[2] + out[3]; }
"#;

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

/// The ID and code of each entry of an object's bundle, as clang's bundler finds them.
fn entries(object: &[u8]) -> Vec<(String, Vec<u8>)> {
    let file = object::File::parse(object).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let bundle = file.section_by_name(".hip_fatbin").unwrap().data().unwrap();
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
        let has_dwarf = file.section_by_name(".debug_info").is_some();
        lines.push(format!("{:?} {has_dwarf}", file.flags()));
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
        "-O3 --offload-new-driver",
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
    let server = with_source(
        "KERNEL stays(volatile int *out) {\n#pragma clang loop unroll(full)\nwhile (*out) {} }",
    );
    let shown = launcher(&server, "-O3").run().exited(0).stderr;
    assert!(shown.contains("warning[llvm]") && shown.contains("loop not unrolled"), "{shown}");
    assert_eq!(launcher(&server, "-O3 -Werror -Wno-pass-failed").run().exited(0).stderr, "");
    assert!(launcher(&server, "-O3 -Werror").run().exited(1).stderr.contains("[-Werror,"));
}

#[test]
fn what_is_not_understood_is_left_to_clang() {
    let server = with_source("");
    for (flags, reason) in [
        ("-fgpu-rdc", "-fgpu-rdc"),
        ("-mllvm -enable-misched=false", "-enable-misched"),
        ("-Xarch_host -fsanitize=address", "-fsanitize"),
        ("-Xoffload-linker --gc-sections", "--gc-sections"),
        ("-O3 -fno-slp-vectorize", "vectorising"),
        ("-E", "one object file"),
        ("-S --cuda-host-only", "one object file"),
        ("-save-temps", "left to the compiler"),
    ] {
        let found = launcher(&server, flags).run().exited(0);
        assert!(found.stderr.contains(reason), "{flags}: {}", found.stderr);
        let output = take(&server, "k.o");
        clang(&server, flags).run().exited(0);
        assert!(output == take(&server, "k.o"), "{flags}");
    }
    assert_eq!(server.status().requests, 0);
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
        let (_, code) = entries(&take(&server, "k.o")).remove(0);
        String::from_utf8(llvm("llvm-objdump", ["-d", "-"], &code))
            .unwrap()
            .matches("s_swappc")
            .count()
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
    assert!(run(&format!("{COMPILE} -MJ k.json")).contains("`-MJ` is not supported"));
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
fn a_build_waits_for_a_silent_server_once() {
    let server = with_source("");
    let run = |strict: &str| {
        let mut command = launcher(&server, "");
        command.env("WAVESMITH_STRICT", strict).env("WAVESMITH_VERBOSE", "1");
        command
    };
    server.process().pause();
    let first = run("").env("WAVESMITH_CC_TIMEOUT", "0.3").run().exited(0);
    assert!(first.stderr.contains("did not answer"), "{}", first.stderr);
    assert!(run("").run().exited(0).stderr.contains("failed another job"));
    server.process().resume();
    for strict in ["1", ""] {
        assert!(run(strict).run().exited(0).stderr.contains(" units with LLVM"));
    }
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

/// The runtime's package has no headers. Triton's wheel carries AMD's.
fn hip_headers() -> PathBuf {
    let mut python = Command::new(conda_tool("triton-3.7.1/bin/python"));
    python.args(["-c", "import sysconfig; print(sysconfig.get_path('platlib'), end='')"]);
    Path::new(&python.run().exited(0).text()).join("triton/backends/amd/include")
}

/// A copy of `examples/cmake` in the server's folder, configured for two GPUs.
fn configure(server: &Server) {
    for entry in fs::read_dir(repository("examples/cmake")).unwrap().flatten() {
        fs::copy(entry.path(), server.folder().join(entry.file_name())).unwrap();
    }
    let runtime = conda_tool("hip");
    // The runtime needs the C++ library beside it, even while CMake identifies the compiler.
    let flags = format!(
        "--rocm-path={0} -L{0}/lib -Qunused-arguments --hip-version=6.3.0 -isystem {1} \
         --rocm-device-lib-path={2}",
        runtime.display(),
        hip_headers().display(),
        conda_tool("device-libs/lib/amdgcn/bitcode").display(),
    );
    let mut command = Command::new("cmake");
    command.args(["-S.", "-Bbuild", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]);
    command.arg("-DCMAKE_HIP_ARCHITECTURES=gfx942;gfx1100");
    command.arg(format!("-DCMAKE_HIP_COMPILER={CLANG}"));
    command.arg(format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", runtime.display()));
    command.arg(format!("-DCMAKE_HIP_FLAGS={flags}"));
    command.arg(format!("-DCMAKE_HIP_COMPILER_LAUNCHER={};cc", env!("CARGO_BIN_EXE_wavesmith")));
    command.current_dir(server.folder()).run().exited(0);
}

fn ninja(server: &Server, strict: &str) -> Command {
    let mut command = Command::new("ninja");
    command.current_dir(server.folder().join("build"));
    command.env("WAVESMITH_SERVER", server.address()).env("WAVESMITH_VERBOSE", "1");
    command.env("WAVESMITH_STRICT", strict).env_remove("WAVESMITH_CC_TIMEOUT");
    command
}

/// The IDs in the linked program's bundle, with the kernels of each.
fn kernels(server: &Server) -> Vec<(String, Vec<String>)> {
    let program = fs::read(server.folder().join("build/statistics")).unwrap();
    let names = |code: &[u8]| {
        let symbols = if code.is_empty() { Vec::new() } else { exported_symbols(code) };
        symbols.into_iter().filter(|name| name.ends_with(".kd")).collect()
    };
    entries(&program).into_iter().map(|(id, code)| (id, names(&code))).collect()
}

fn edit(path: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from));
    fs::write(path, text.replace(from, to)).unwrap();
}

/// One test, because configuring takes longer than all the builds.
#[test]
fn needs_conda_a_cmake_project_is_built_edited_and_outlives_the_server() {
    let mut server = Server::up_to_llvm(23, [""; 0]);
    configure(&server);
    let build = |server: &Server, units: &str| {
        let log = ninja(server, "1").run();
        assert_eq!(log.status, 0, "{}", log.text());
        assert!(!log.text().contains("left to the compiler"), "{}", log.text());
        assert!(log.text().contains("LLVM 22"), "{}", log.text());
        assert_eq!(log.text().matches(units).count(), 2, "{}", log.text());
    };
    build(&server, "compiled 4 of 4 units");
    let built = kernels(&server);
    assert_eq!(built.len(), 3);
    for (_, names) in built.iter().filter(|(id, _)| id.starts_with("hip")) {
        assert_eq!(names, &["accumulate.kd", "logistic.kd", "scale.kd"]);
    }
    assert!(ninja(&server, "1").run().text().contains("no work to do"));

    let source = server.folder().join("kernels.hip");
    edit(&source, "*= 2.0f", "*= 3.0f");
    build(&server, "compiled 1 of 4 units");
    edit(&server.folder().join("kernels.h"), "= 256", "= 128");
    build(&server, "compiled 1 of 4 units");

    // Paused workers hold the requests until the server dies. Clang then makes the object.
    edit(&source, "*= 3.0f", "*= 4.0f");
    let workers = server.workers();
    workers.iter().for_each(|worker| worker.pause());
    let log = server.folder().join("ninja.log");
    let mut command = ninja(&server, "0");
    command.stdin(Stdio::null()).stdout(File::create(&log).unwrap());
    let mut running = command.spawn().unwrap();
    wait_until("the server has the job", || server.status().requests_in_flight > 0);
    server.stop(Signal::KILL);
    workers.iter().for_each(|worker| worker.resume());
    assert!(running.wait().unwrap().success());
    assert!(fs::read_to_string(log).unwrap().contains("left to the compiler"));
    assert_eq!(kernels(&server), built);
}
