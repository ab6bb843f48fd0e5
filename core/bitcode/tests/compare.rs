//! Compares real files of LLVM's, which `llvm-as` and clang write here.

use std::{fs, process::Command};

use wavesmith_bitcode::{Graph, compare, functions, hollow};

/// Each `«a|b»` is a place to change. The first function shifts the numbers of everything after it.
const TEMPLATE: &str = include_str!("template.ll");

const SOURCE: &str = "#define DEVICE __attribute__((device))
namespace space { enum Mode { Off, On }; template <class T, int N> struct Row { T cells[N]; Mode mode; }; }
using space::Row;
typedef const Row<float, 4> *Rows;
DEVICE int total;
template <class F> DEVICE float apply(F f) { return f(); }
extern \"C\" DEVICE int first(int x) { /*1*/ return x; }
extern \"C\" DEVICE float second(Rows rows, int count) {
    float sum = 0; /*2*/
again:
    for (int i = 0; i < count; i++) sum += apply([&] { return rows[i].cells[i & 3]; });
    asm volatile(\"s_nop 0\");
    if (total++ < 4) goto again;
    return sum;
}
";

fn run(program: &str, flags: &str, input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    let mut command = Command::new(program);
    let output = command.args(flags.split(' ')).arg(&path).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn assembled(changed: &[usize]) -> Vec<u8> {
    let mut parts = TEMPLATE.split('«');
    let mut text = parts.next().unwrap().to_owned();
    for (place, part) in parts.enumerate() {
        let (options, rest) = part.split_once('»').unwrap();
        text.extend([options.split('|').nth(changed.contains(&place).into()).unwrap(), rest]);
    }
    run("llvm-as-22", "-o -", text.as_bytes())
}

fn built(source: &str) -> Vec<u8> {
    let flags = "--offload-arch=gfx942 --cuda-device-only -nogpulib -nogpuinc -g -O3 \
                 -Xclang -disable-llvm-passes -emit-llvm -c -o - -x hip";
    run("clang-22", flags, source.as_bytes())
}

fn changed(old: &[u8], new: &[u8]) -> Option<Vec<String>> {
    let difference = compare(&Graph::decode(old).unwrap(), &Graph::decode(new).unwrap())?;
    Some(names(&difference.altered))
}

fn names(list: &[Vec<u8>]) -> Vec<String> {
    let mut names: Vec<_> = list.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
    names.sort();
    names
}

#[test]
fn every_change_is_laid_to_its_function_whatever_is_renumbered() {
    let original = assembled(&[]);
    assert_eq!(changed(&original, &original).unwrap(), [""; 0]);
    assert_eq!(changed(&original, &assembled(&[0])).unwrap(), ["first"]);
    for (place, (at, _)) in TEMPLATE.match_indices('«').enumerate().skip(1) {
        let line = TEMPLATE[at..].lines().next().unwrap();
        let owner = line.rsplit_once("; ").map_or("second", |(_, owner)| owner);
        let mut expected = vec!["first".to_owned(), owner.to_owned()];
        expected.sort();
        let expected = (owner != "module").then_some(expected);
        assert_eq!(changed(&original, &assembled(&[0, place])), expected, "{line}");
    }
}

#[test]
fn a_changed_function_says_what_it_refers_to() {
    let (old, new) = (assembled(&[]), assembled(&[0]));
    let difference = compare(&Graph::decode(&old).unwrap(), &Graph::decode(&new).unwrap()).unwrap();
    assert_eq!(names(&difference.mentioned), ["other", "table"]);
}

#[test]
fn symbols_are_matched_by_name() {
    let function = |name: &str, callee: &str| {
        format!("define void @{name}() {{\ncall void @{callee}()\nret void\n}}\n")
    };
    let compared = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|text| run("llvm-as-22", "-o -", text.as_bytes()));
        let changes = compare(&Graph::decode(&old).unwrap(), &Graph::decode(&new).unwrap())?;
        Some((
            names(&changes.altered).concat(),
            names(&changes.added).concat(),
            changes.is_reordered,
        ))
    };
    let (a, b, c) = (function("a", "b"), function("b", "b"), function("c", "a"));
    let both = format!("{a}{b}");
    assert_eq!(compared(&both, &format!("{c}{a}{b}")), Some(("".into(), "c".into(), false)));
    assert_eq!(compared(&format!("{c}{a}{b}"), &both), Some(("c".into(), "".into(), false)));
    assert_eq!(compared(&both, &format!("{b}{a}")), Some(("".into(), "".into(), true)));
    assert_eq!(
        compared(&format!("{a}declare void @b()"), &both),
        Some(("b".into(), "b".into(), false))
    );
    let unnamed = "@0 = global i32 1\n";
    assert_eq!(compared(&format!("{unnamed}{both}"), &format!("{unnamed}{both}{c}")), None);
}

#[test]
fn positions_may_move_if_they_stay_apart() {
    let original = built(SOURCE);
    let moved = built(&format!("// Two\n// lines.\n{}", SOURCE.replace("    for", "  for")));
    let difference =
        compare(&Graph::decode(&original).unwrap(), &Graph::decode(&moved).unwrap()).unwrap();
    assert!(difference.only_moves());
    assert!(difference.moves.lines.len() > 10);
    assert!(difference.moves.lines.iter().all(|((_, old), new)| old + 2 == *new));
    assert!(
        difference
            .moves
            .columns
            .iter()
            .any(|(((_, line), old), new)| *line == 11 && old - 2 == *new)
    );

    let renumbered = SOURCE.replace("/*1*/", "struct { double d; char c[3]; } s{2.5};\n x += s.d;");
    assert_eq!(changed(&original, &built(&renumbered)).unwrap(), ["first"]);
    let joined = SOURCE.replace("/*2*/\n", "");
    assert!(changed(&original, &built(&joined)).unwrap().contains(&"second".into()));
    let renamed = SOURCE.replace("count", "tally");
    assert!(changed(&original, &built(&renamed)).unwrap().contains(&"second".into()));
    assert_eq!(changed(&original, &built(&SOURCE.replace("On }", "On = 2 }"))), None);
}

#[test]
fn llvm_reads_a_hollowed_module() {
    for module in [assembled(&[0]), built(SOURCE)] {
        let hollowed = hollow(&Graph::decode(&module).unwrap(), |name| name == b"first");
        assert_eq!(functions(&hollowed), functions(&module));
        let text = String::from_utf8(run("opt-22", "-S -o -", &hollowed)).unwrap();
        let body = |name| text.split_once(name).unwrap().1.split("\n}").next().unwrap().to_owned();
        assert!(body("@first(").contains("  ret "), "{text}");
        assert!(body("@second(").ends_with("{\n  unreachable"), "{text}");
    }
}

#[test]
fn what_is_not_understood_is_declined() {
    let alias = "@a = alias void (), ptr @f\ndefine void @f() {\nret void\n}";
    let label = "define ptr @f() {\nbr label %l\nl:\nret ptr blockaddress(@f, %l)\n}";
    for text in [alias, label] {
        assert!(functions(text.as_bytes()).is_none());
        assert!(Graph::decode(&run("llvm-as-22", "-o -", text.as_bytes())).is_none());
    }
}

#[test]
fn no_damage_panics() {
    let (mut random, mut decoded) = (fastrand::Rng::with_seed(1), 0);
    for module in [assembled(&[]), built(SOURCE)] {
        let original = Graph::decode(&module).unwrap();
        for _ in 0..1500 {
            let mut damaged = module.clone();
            for _ in 0..random.usize(1..3) {
                damaged[random.usize(..module.len())] ^= 1 << random.u8(..8);
            }
            damaged.truncate(random.usize(..module.len() * 20));
            functions(&damaged);
            if let Some(graph) = Graph::decode(&damaged) {
                compare(&original, &graph);
                compare(&graph, &original);
                hollow(&graph, |_| false);
                decoded += 1;
            }
        }
    }
    assert!((300..2700).contains(&decoded), "{decoded}");
}

#[test]
fn what_only_the_whole_module_shows_to_be_wrong_is_declined() {
    let text = String::from_utf8(run("llvm-dis-22", "-o -", &built(SOURCE))).unwrap();
    let subprogram = |name| text.split_once(name).unwrap().1.split(['{', '!']).nth(2).unwrap();
    let header_end = |name| format!("!dbg !{}{{", subprogram(name));
    let shared = text.replace(&header_end("@second("), &header_end("@first("));
    let flags = "--disable-verify -disable-auto-upgrade-debug-info -o -";
    assert!(Graph::decode(&run("llvm-as-22", flags, text.as_bytes())).is_some());
    assert!(Graph::decode(&run("llvm-as-22", flags, shared.as_bytes())).is_none());
}
