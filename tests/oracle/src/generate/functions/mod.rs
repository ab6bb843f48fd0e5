//! Kernels and callees with tangled control flow and flat pointers, for the analyses.
//!
//! They end, and have neither poison nor races: a lane writes only its own two words of each
//! object, and reads those or words that nobody writes. Null is replaced before any access.

mod body;

use fastrand::Rng;

use self::body::{Body, Class};

/// Some fill waves row by row, and some, such as 65×2, make a wave straddle two rows.
const SHAPES: &[[u64; 3]] = &[
    [64, 1, 1],
    [128, 1, 1],
    [96, 1, 1],
    [65, 2, 1],
    [64, 2, 1],
    [48, 2, 1],
    [32, 3, 1],
    [32, 2, 2],
    [16, 4, 2],
    [8, 3, 2],
    [1, 4, 2],
    [33, 1, 2],
];

const PRELUDE: &str = r#"target triple = "amdgcn-amd-amdhsa"
@lds = internal addrspace(3) global [2048 x i32] undef
@lds.table = internal addrspace(3) global [2 x i32] undef
@global = addrspace(1) global [2048 x i32] undef
@global.table = addrspace(1) global [2 x i32] undef
@constant.table = addrspace(4) constant [2 x i32] undef
@tickets = addrspace(1) global i32 0

define internal i32 @vote(i32 %x) convergent nounwind willreturn memory(none) {
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  %result = xor i32 %first, %x
  ret i32 %result
}

define internal i32 @peek(ptr %p) convergent nounwind willreturn memory(argmem: read) {
  %x = load i32, ptr %p
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  ret i32 %first
}
"#;

pub struct Program {
    pub text: String,
    pub wave_size: u32,
    /// Each kernel, with the work-group that it is launched with.
    pub launches: Vec<(String, [u64; 3])>,
}

/// What the bodies of one program agree on.
struct Plan {
    pub wave_size: u32,
    pub irreducible: bool,
    /// Whether nearly all branches are uniform, so that one divergent branch decides much.
    pub calm: bool,
    /// Whether a function may call any other, down to a depth that it is passed.
    pub recursive: bool,
    pub callees: Vec<Callee>,
}

/// Callers lean towards these classes, so that there is something to infer.
#[derive(Clone, Copy)]
struct Callee {
    pub writable: Class,
    pub readable: Class,
    pub returns_pointer: bool,
}

impl Callee {
    pub fn return_type(self) -> &'static str {
        if self.returns_pointer { "ptr" } else { "i32" }
    }
}

pub fn generate(seed: u64) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let callees = (0..rng.usize(..4))
        .map(|_| Callee {
            writable: Class::ALL[rng.usize(..3)],
            readable: Class::ALL[rng.usize(..4)],
            returns_pointer: rng.u8(..3) == 0,
        })
        .collect();
    let wave_size = if rng.bool() { 32 } else { 64 };
    let (irreducible, calm, recursive) = (rng.bool(), rng.u8(..3) != 0, rng.u8(..4) == 0);
    let plan = Plan { wave_size, irreducible, calm, recursive, callees };

    let mut text = PRELUDE.to_owned();
    for (index, callee) in plan.callees.iter().enumerate() {
        let linkage = if rng.u8(..8) == 0 { "" } else { "internal" };
        text += &format!(
            "\ndefine {linkage} {} @f{index}(i32 %depth, i32 %a, i32 %b, ptr %w, ptr %r) \
             convergent {{\n{}}}\n",
            callee.return_type(),
            Body::generate(rng, &plan, Some(index))
        );
    }
    let mut launches = Vec::new();
    for index in 0..1 + usize::from(rng.u8(..4) == 0) {
        let shape @ [x, y, z] = SHAPES[rng.usize(..SHAPES.len())];
        let required = match rng.u8(..6) {
            0 => String::new(),
            _ => format!("!reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}"),
        };
        text += &format!(
            "\ndefine amdgpu_kernel void @k{index}(i32 %a, i32 %b, ptr %out, ptr %r) \
             convergent {required} {{\n{}}}\n",
            Body::generate(rng, &plan, None)
        );
        launches.push((format!("k{index}"), shape));
    }
    Program { text, wave_size, launches }
}
