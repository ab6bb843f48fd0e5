//! Changes one thing at a time. The units that it touches must miss the cache and the others hit,
//! and the result must be that of a cold compile, whichever units were batched together.

use wavesmith_client::Request;

use crate::support::*;

/// Each `«a|b»` is a place to change. There are five units: four kernels and the variables.
const TEMPLATE: &str = r#"
@counter = addrspace(1) global i32 «5|6»
@known = addrspace(4) constant i32 «70|71»
@table = private unnamed_addr addrspace(4) constant [2 x i32] [i32 «1|2», i32 9]

define internal i32 @shared(i32 %x) {
  %y = mul i32 %x, «3|5»
  ret i32 %y
}
define internal i32 @one(i32 %x) {
  ret i32 %x
}
define internal i32 @other(i32 %x) {
  ret i32 0
}
define amdgpu_kernel void @a(ptr addrspace(1) %out, i32 %x) {
  %y = call i32 @shared(i32 %x)
  %z = «add|sub» i32 %y, 100
  store i32 %z, ptr addrspace(1) %out
  store i32 %y, ptr addrspace(1) @counter
  ret void
}
define amdgpu_kernel void @b(ptr addrspace(1) %out, i32 %x, i32 %«first|second») {
  %y = call i32 @shared(i32 %x)
  %z = call i32 @«one|other»(i32 %y)
  store i32 %z, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @c(ptr addrspace(1) %out, float %x) #0 {
  %y = fdiv «|afn» float 3.0, %x
  store float %y, ptr addrspace(1) %out
  %k = load i32, ptr addrspace(4) @known
  store i32 %k, ptr addrspace(1) @counter
  ret void
}
define amdgpu_kernel void @d(ptr addrspace(1) %out, i32 %x) {
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %x
  %y = load i32, ptr addrspace(4) %p, !range !0
  %z = udiv i32 %y, 10
  store i32 %z, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,«64|128»" }
!0 = !{i32 0, i32 «1000|100000»}
!llvm.module.flags = !{!1}
!1 = !{i32 1, !"amdhsa_code_object_version", i32 «500|600»}
"#;

/// The places in order, then the options, each with the units that it touches.
const MUTATIONS: [(&str, &[&str]); 12] = [
    ("a variable's initialiser", &["data"]),
    ("an exported constant", &["data", "c"]),
    ("a private constant", &["d"]),
    ("a shared callee", &["a", "b"]),
    ("an instruction", &["a"]),
    ("an argument's name", &["b"]),
    ("which function is called", &["b"]),
    ("an instruction's flag", &["c"]),
    ("an attribute", &["c"]),
    ("metadata", &["d"]),
    ("a module flag", &UNITS),
    ("an option", &UNITS),
];
const UNITS: [&str; 5] = ["a", "b", "c", "d", "data"];

type Choices = [bool; MUTATIONS.len()];

fn variant(choices: Choices) -> Request {
    let mut request = request(choose(TEMPLATE, |place| choices[place]), "gfx942");
    request.options.opt_level = Some(if choices[MUTATIONS.len() - 1] { 2 } else { 3 });
    request
}

#[test]
fn an_incremental_compile_equals_a_cold_one() {
    assert_eq!(TEMPLATE.matches('«').count() + 1, MUTATIONS.len());
    // The one puts all kernels in one batch, and the other compiles each alone.
    let cold_servers = [Server::with(["--workers", "1"]), Server::with(["--keep-ir", "kept"])];
    for seed in 0..2 {
        let server = Server::with(["--workers", &(1 + 2 * seed).to_string()]);
        let mut random = fastrand::Rng::with_seed(seed);
        let mut choices: Choices = std::array::from_fn(|_| random.bool());
        let mut order: Vec<_> = (0..MUTATIONS.len()).collect();
        random.shuffle(&mut order);
        server.compile(&variant(choices)).accepted();
        // Each place changes once, so no unit goes back to a state that is cached.
        for place in order {
            choices[place] ^= true;
            let (what, touched) = MUTATIONS[place];
            let mut request = variant(choices);
            let warm = server.compile(&request).accepted();
            let stats = warm.report.stats.unwrap();
            let counts = (stats.units_compiled as usize, stats.units_total as usize);
            assert_eq!(counts, (touched.len(), UNITS.len()), "seed {seed}: {what}");

            request.options.no_cache = true;
            for cold in cold_servers.iter().map(|server| server.compile(&request).accepted()) {
                assert!(warm.output == cold.output, "seed {seed}: {what} gives stale code");
                assert_eq!(warm.report.kernels, cold.report.kernels, "seed {seed}: {what}");
            }
        }
    }
}
