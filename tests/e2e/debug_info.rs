//! Debug information: it is whole and right, and no position in it is in a unit's key.

use std::{fs, process::Command};

use wavesmith_client::{Compiled, Request};

use crate::support::*;

pub const SOURCE: &str = "#define DEVICE __attribute__((device))
#define KERNEL extern \"C\" __attribute__((global)) void
enum Mode { Off, On };
enum Unnamed { Spare };
struct Pair { int first; Mode mode; };
DEVICE int total;
static constexpr int bias = 7;
template <int (*F)(Pair)> DEVICE int through(Pair pair) { return F(pair); }
template <class F> DEVICE int apply(F f) { return f(); }
static DEVICE int pick(Pair pair) { return pair.first + pair.mode + bias + Spare; }
__attribute__((noinline)) static DEVICE int twice(int x) { return x * x + 1; }
KERNEL a(Pair *pairs) { total += twice(through<pick>(*pairs)); }/*1*/ KERNEL b(int *out) { *out = twice(*out); }
KERNEL c(Pair *pairs, int count) {
    static __attribute__((shared)) volatile int tile[4];
    for (int i = 0; i < count; i++) /*2*/ tile[i & 3] = apply([&] { return pick(pairs[i]); });
    if (__builtin_amdgcn_workitem_id_x() < 5)
        __builtin_amdgcn_s_barrier();
    total = tile[0];
}
";

/// Bitcode from a checkout of its own.
pub fn built(source: &str, level: u32) -> Request {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("source.hip");
    fs::write(&path, source).unwrap();
    let flags = "-x hip --offload-arch=gfx942 --cuda-device-only -nogpulib -nogpuinc -g \
                 -Xclang -disable-llvm-passes -emit-llvm -c -o -";
    let mut clang = Command::new("clang-22");
    clang.args(flags.split(' ')).arg(format!("-O{level}")).arg(&path).current_dir(&folder);
    let mut request = request(clang.run_with_input("").exited(0).stdout, "gfx942");
    request.options.opt_level = Some(level);
    request
}

fn dump(compiled: &Compiled, flag: &str) -> String {
    String::from_utf8(llvm("llvm-dwarfdump", [flag, "-"], &compiled.output)).unwrap()
}

#[test]
fn each_type_and_variable_that_clang_keeps_is_there_once() {
    for level in [0, 3] {
        let compiled = Server::shared().compile(&built(SOURCE, level)).accepted();
        assert_eq!(
            compiled.report.stats.unwrap().units_total,
            4,
            "{:?}",
            compiled.report.kept_together
        );
        dump(&compiled, "--verify");
        let entries = dump(&compiled, "--debug-info");
        assert_eq!(entries.matches("DW_TAG_compile_unit").count(), 1);
        for name in ["a", "b", "c", "twice", "Pair", "Mode", "Unnamed", "total", "bias", "tile"] {
            let count = entries.matches(&format!("DW_AT_name\t(\"{name}\")")).count();
            assert_eq!(count, 1, "-O{level}: {name}");
        }
    }
}

#[test]
fn moved_code_compiles_nothing_and_equals_a_cold_compile() {
    let (server, cold_server) =
        (Server::with(["--workers", "1"]), Server::with(["--keep-ir", "kept"]));
    for level in [0, 3] {
        server.compile(&built(SOURCE, level)).accepted();
        for (what, source, line) in [
            ("another folder", SOURCE.to_owned(), 17),
            ("a comment", format!("// Two\n// lines.\n{SOURCE}"), 19),
            ("a longer line", SOURCE.replace("/*2*/", "/* wider than before */"), 17),
            ("a parted line", SOURCE.replace("/*1*/", "\n"), 18),
        ] {
            let request = built(&source, level);
            let (warm, cold) = (server.compile(&request).accepted(), cold_server.compile(&request));
            assert_eq!(warm.report.stats.unwrap().units_compiled, 0, "-O{level}: {what}");
            assert!(warm.output == cold.output, "-O{level}: {what}");
            assert_eq!(warm.report.diagnostics, cold.report.diagnostics, "-O{level}: {what}");
            let barrier =
                warm.report.diagnostics.iter().find(|each| each.code == "divergent-barrier");
            if let Some(place) = barrier.and_then(|each| each.location.as_ref()) {
                assert!(
                    place.file.ends_with("source.hip") && (place.line, place.column) == (line, 9),
                    "{place:?}"
                );
            }
            assert!(barrier.is_some() || level == 0);
        }
    }
}

#[test]
fn lines_files_and_checksums_are_those_of_the_whole_module() {
    let server = Server::start();
    server.compile(&built(SOURCE, 0)).accepted();
    let mut request = built(&format!("\n\n\n{SOURCE}"), 0);
    let cut = server.compile(&request).accepted();
    request.options.whole_module = true;
    let [cut, whole] = [cut, server.compile(&request).accepted()].map(|compiled| {
        let lines = dump(&compiled, "--debug-line") + &dump(&compiled, "--debug-info");
        let fact = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [address, line, column, _file, ..]
                if address.len() == 18 && address.starts_with("0x") =>
            {
                Some(format!("{line}:{column}"))
            }
            ["md5_checksum:" | "name:" | "DW_AT_comp_dir" | "DW_AT_decl_line", ..] => {
                Some(line.trim().into())
            }
            ["DW_AT_name", ..] if line.contains("lambda at") => Some(line.trim().into()),
            _ => None,
        };
        lines.lines().filter_map(fact).collect::<std::collections::BTreeSet<_>>()
    });
    assert!(whole.len() > 50 && whole.iter().any(|fact| fact.contains("lambda at")));
    assert_eq!(cut, whole);
}
