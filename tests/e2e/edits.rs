//! After an edit of bitcode, only a part of the module is read. The reply must be that of a cold compile.

use regex::Regex;
use wavesmith_client::{Compiled, Request};
use wavesmith_oracle::generate::{modules::generate, seeds};

use crate::{
    operation::{MONITORED, metric},
    support::*,
};

/// Each `«a|b»` is a place to change.
const TEMPLATE: &str = r#"
target triple = "amdgcn-amd-amdhsa"
@switch = internal addrspace(1) global i32 0
@tile = internal addrspace(3) global i32 poison
@table = addrspace(1) global i32 «5|6»

define internal i32 @short(i32 %x) {
  %y = mul i32 %x, «3|5»
  ret i32 %y
}
define internal i32 @long(i32 %x, i32 %n) noinline {
  %y = udiv i32 %x, %n
  ret i32 %y
}
define internal i1 @is_shared(ptr %p) {
  %is = call i1 @llvm.amdgcn.is.shared(ptr %p)
  ret i1 %is
}
define internal i32 @seldom(i32 %x) noinline {
  %y = mul i32 %x, %x
  ret i32 %y
}
define amdgpu_kernel void @a(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @short(i32 %x)
  %z = «add|sub» i32 %y, 100
  store i32 %z, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @b(ptr addrspace(1) %out, i32 %x) "amdgpu-flat-work-group-size"="1,«64|128»" {
  %y = call i32 @short(i32 %x)
  %z = «add i32 %y, 1|call i32 @seldom(i32 %y)»
  store i32 %z, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @c(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @long(i32 %x, i32 «10|12»)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @d(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @long(i32 %x, i32 10)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @e(ptr addrspace(1) %out, i32 %x) {
  store i32 %x, ptr addrspace(1) «%out|@switch»
  ret void
}
define amdgpu_kernel void @f(ptr addrspace(1) %out) {
  %y = load i32, ptr addrspace(1) @switch
  %z = add i32 %y, «1|2»
  store i32 %z, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @g(ptr addrspace(1) %out, ptr %p) {
  %is = call i1 @is_shared(ptr «%p|null»)
  store i1 %is, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @h(ptr addrspace(1) %out) {
  %is = call i1 @is_shared(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  store i1 %is, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @i(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @seldom(i32 %x)
  store i32 %y, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @j(ptr addrspace(1) %out) {
  store ptr «null|@short», ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @l(ptr addrspace(1) %out, i32 %x) {
  %y = «add i32 %x, 1|call i32 @llvm.ctpop.i32(i32 %x)»
  store i32 %y, ptr addrspace(1) %out
  call void asm sideeffect "s_nop 0", ""()
  ret void
}
«|@text = private unnamed_addr addrspace(4) constant [3 x i8] c"new"
define amdgpu_kernel void @m(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @short(i32 %x)
  %p = getelementptr i8, ptr addrspace(4) @text, i32 %y
  %z = load i8, ptr addrspace(4) %p
  store i8 %z, ptr addrspace(1) %out
  ret void
}»
«define amdgpu_kernel void @n(ptr addrspace(1) %out) {
  %y = call i32 @long(i32 7, i32 10)
  store i32 %y, ptr addrspace(1) %out
  ret void
}|»
«|@s_nop = addrspace(1) global i32 0»
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store i32 «1|%late», ptr addrspace(1) %out
  %late = add i32 1, 2
  ret void
}
"#;

/// The places in order, each with whether a part of the module is enough.
const EDITS: [(&str, bool); 15] = [
    ("a variable", true),
    ("a shared callee", true),
    ("a kernel", true),
    ("a kernel's bounds", true),
    ("a new call", true),
    ("a number that all callers passed", true),
    ("the first store to a variable", true),
    ("a reader of an unwritten variable", true),
    ("a null that a shared callee tests", true),
    ("an address that is newly taken", false),
    ("a new intrinsic", true),
    ("a new kernel with a string", true),
    ("a kernel that is gone", true),
    ("a symbol that assembly names", false),
    ("code that the verifier refuses", false),
];

fn assembled(text: &str) -> Request {
    request(llvm("llvm-as", ["--disable-verify", "-o", "-"], text), "gfx942")
}

fn variant(changed: &[usize]) -> Request {
    assembled(&choose(TEMPLATE, |place| changed.contains(&place)))
}

/// Also says whether only a part was read.
#[track_caller]
fn compile_as_cold(server: &Server, request: &Request, what: &str) -> (Compiled, bool) {
    let partial_reads = || metric(server, r#"cache_hits_total{kind="baseline",tier="memory"}"#);
    let (before, mut uncached) = (partial_reads(), request.clone());
    uncached.options.no_cache = true;
    let (warm, mut cold) = (server.compile(request), server.compile(&uncached));
    cold.report.stats = warm.report.stats;
    assert_eq!(warm.report, cold.report, "{what}");
    assert!(warm.output == cold.output, "{what} gives stale code");
    (warm, partial_reads() > before)
}

under_each_engine!(each_edit_reads_a_part_where_that_is_enough);
fn each_edit_reads_a_part_where_that_is_enough(major: u32) {
    assert_eq!(TEMPLATE.matches('«').count(), EDITS.len());
    let server = Server::up_to_llvm(major, MONITORED);
    for (place, (what, is_enough)) in EDITS.into_iter().enumerate() {
        // Other settings have another baseline.
        let [original, edited] = [variant(&[]), variant(&[place])].map(|mut request| {
            request.options.dynamic_lds_bytes = Some(place as u32);
            request
        });
        server.compile(&original).accepted();
        assert_eq!(compile_as_cold(&server, &edited, what).1, is_enough, "{what}");
    }
}

#[test]
fn edits_add_up_and_are_undone() {
    let (server, mut random) = (Server::with(MONITORED), fastrand::Rng::with_seed(1));
    let (mut changed, mut partial_reads) = (Vec::new(), 0);
    for _ in 0..24 {
        let place = random.usize(1..EDITS.len() - 1);
        match changed.iter().position(|&each| each == place) {
            Some(at) => _ = changed.remove(at),
            None => changed.push(place),
        }
        let what = format!("{changed:?}");
        partial_reads += usize::from(compile_as_cold(&server, &variant(&changed), &what).1);
    }
    assert!(partial_reads >= 6, "{partial_reads}");
}

/// The kernels of a read in part must be found again by a read of the whole.
#[test]
fn a_part_gives_the_keys_of_the_whole() {
    let server = Server::with(MONITORED);
    server.compile(&variant(&[])).accepted();
    let (edited, is_partial) = compile_as_cold(&server, &variant(&[2]), "a kernel");
    assert_eq!((edited.report.stats.unwrap().units_compiled, is_partial), (1, true));
    let as_text = request(choose(TEMPLATE, |place| place == 2), "gfx942");
    assert_eq!(server.compile(&as_text).accepted().report.stats.unwrap().units_compiled, 0);
}

under_each_engine!(edits_of_generated_modules_equal_cold_compiles);
fn edits_of_generated_modules_equal_cold_compiles(major: u32) {
    let server = Server::up_to_llvm(major, MONITORED);
    let number = Regex::new(r"(?m)^ +(%\S+ = (add|xor|mul|call) |call |store ).*?[ ,]i32 (\d+)[,)\n]|^ +%\S+ = (add|xor|mul) i32 \S+ (\d+)$").unwrap();
    // Nothing calls it. It only makes the rest a small part of the module.
    let ballast = format!(
        "define internal void @ballast() {{\n{}ret void\n}}",
        "fence acquire\n".repeat(2000)
    );
    let (mut edits, mut partial_reads) = (0, 0);
    for seed in seeds(24).filter(|seed| seed % 2 == u64::from(major % 2)) {
        let (text, mut random) =
            (generate(seed, 64).text + &ballast, fastrand::Rng::with_seed(seed));
        // Some have a foreign layout, which is refused.
        server.compile(&assembled(&text));
        let places =
            number.captures_iter(&text).filter_map(|it| Some(it.get(3).or(it.get(5))?.range()));
        for place in random.choose_multiple(places, 3) {
            let mut edited = text.clone();
            edited
                .replace_range(place.clone(), if &text[place.clone()] == "1" { "2" } else { "1" });
            let what = format!("seed {seed}, at byte {}", place.start);
            partial_reads += usize::from(compile_as_cold(&server, &assembled(&edited), &what).1);
            edits += 1;
        }
    }
    assert!(edits > 0 && partial_reads * 10 >= edits, "{partial_reads} of {edits}");
}

under_each_engine!(debug_information_follows_an_edit);
fn debug_information_follows_an_edit(major: u32) {
    use crate::debug_info::{SOURCE, built};
    let server = Server::up_to_llvm(major, MONITORED);
    let source = format!("{SOURCE}KERNEL d(int *out) {{ /*3*/ *out = 1; }}\n");
    server.compile(&built(&source, 3)).accepted();
    for (what, source, compiled) in [
        ("another folder", source.clone(), 0),
        ("a comment", format!("// Two\n// lines.\n{source}"), 0),
        ("a statement", source.replace("/*3*/", "int more = out[4];\nout[1] = more;"), 1),
        ("a statement above", source.replace("*out = twice", "out[2] = 7;\n\n*out = twice"), 1),
    ] {
        let (reply, is_partial) = compile_as_cold(&server, &built(&source, 3), what);
        assert_eq!(
            (reply.report.stats.unwrap().units_compiled, is_partial),
            (compiled, true),
            "{what}"
        );
    }
}

#[test]
fn what_one_function_means_for_a_hollow_one_is_not_lost() {
    let server = Server::with(MONITORED);
    let others = ["x", "y", "z"].map(|name| kernel(name, &"fence acquire\n".repeat(20))).concat();
    for (what, template) in [
        (
            "two wave sizes, and a control for one",
            r#"@__oclc_wavefrontsize64 = external addrspace(4) constant i8
            define amdgpu_kernel void @a(ptr addrspace(1) %out) "target-features"="+wavefrontsize32" {
              %size = load i8, ptr addrspace(4) @__oclc_wavefrontsize64
              store i8 %size, ptr addrspace(1) %out
              ret void
            }
            define amdgpu_kernel void @b() "target-features"="+wavefrontsize«32|64»" {
              ret void
            }"#,
        ),
        (
            "a name whose words are in two kernels",
            r#"@s_nop.7 = addrspace(1) global i32 0
            define amdgpu_kernel void @a() {
              call void asm sideeffect "s_nop 0", ""()
              ret void
            }
            define amdgpu_kernel void @b() {
              call void asm sideeffect "s_sleep «1|7»", ""()
              ret void
            }"#,
        ),
    ] {
        let [original, edited] = [false, true].map(|is_changed| {
            let text = choose(template, |_| is_changed) + &others;
            let mut request = assembled(&format!("target triple = \"amdgcn-amd-amdhsa\"\n{text}"));
            request.target = "gfx1100".into();
            request
        });
        server.compile(&original).accepted();
        assert!(!compile_as_cold(&server, &edited, what).1, "{what}");
    }
}
