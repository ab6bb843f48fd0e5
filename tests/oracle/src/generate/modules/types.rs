//! Named types, whose names reach into those of intrinsics, and the layouts that give them sizes.

use super::{Generator, Topic};

const LAYOUT: &str = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1";
/// Each outranks what the layout says before it.
const CHANGES: &[&str] = &["a:32", "a:64", "a:128", "v40:8", "v160:32", "v96:32"];
const SCALARS: &[&str] =
    &["i8", "i16", "i32", "i64", "double", "<5 x i8>", "<3 x i32>", "<5 x i32>"];

impl Generator {
    pub(super) fn foreign_layout(&mut self) -> Option<String> {
        let is_foreign = self.topics.contains(&Topic::Types) && self.one_in(2);
        is_foreign.then(|| format!("{LAYOUT}-{}", self.choose(CHANGES)))
    }

    /// The sizes and offsets of new types.
    pub(super) fn use_type(&mut self) -> String {
        let mut sizes = "0".to_owned();
        for _ in 0..3 {
            let ty = self.structure(1);
            let end = self.emit(format!("getelementptr {ty}, ptr addrspace(1) %log, i32 1, i32 1"));
            let [end, start] = [&end, "%log"]
                .map(|it| self.emit(format!("ptrtoint ptr addrspace(1) {it} to i32")));
            let size = self.emit(format!("sub i32 {end}, {start}"));
            sizes = self.mix(&sizes, &size);
        }
        sizes
    }

    pub(super) fn pass_named_type(&mut self) {
        let name = self.name_type("{ i32, i32 }");
        let intrinsic = format!("@llvm.is.constant.s_{}s", &name[1..]);
        self.symbols.functions.push((intrinsic.clone(), format!("declare i1 {intrinsic}({name})")));
        let cell = self.log("i64", "0");
        let pair = self.emit(format!("load volatile {name}, ptr addrspace(1) {cell}"));
        let is_constant = self.emit(format!("call i1 {intrinsic}({name} {pair})"));
        self.log("i1", &is_constant);
    }

    fn structure(&mut self, depth: u32) -> String {
        let field = |it: &mut Self| match it.rng.u8(..6) {
            0 | 1 if depth > 0 => it.structure(depth - 1),
            2 => format!("[3 x {}]", it.choose(SCALARS)),
            3 => "i8".into(),
            _ => it.choose(SCALARS).into(),
        };
        let fields: Vec<_> = (0..self.rng.usize(2..4)).map(|_| field(self)).collect();
        let literal = format!("{{ {} }}", fields.join(", "));
        if self.rng.bool() { literal } else { self.name_type(&literal) }
    }

    /// With a number at its end, as linking modules leaves them.
    fn name_type(&mut self, literal: &str) -> String {
        let name =
            format!("%{}.{}", self.choose(&["pair", "struct.item"]), self.symbols.types.len() + 1);
        self.symbols.types.push(format!("{name} = type {literal}"));
        name
    }
}
