//! A generated kernel and its input, in a form that can be cut down.
//!
//! It reads `%in` and writes `%out`. Both are tables with a row for each value and a cell for each
//! work-item. A uniform input is the first cell of the group.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    interpreter::{Value, encode},
    syntax::{Layout, Type},
};

/// More than half a wave of 64, and no whole number of waves of either size.
pub const GROUP_SIZE: usize = 40;
pub const ITEMS: usize = 3 * GROUP_SIZE;
pub const CELL: usize = 32;
pub const ROW: usize = ITEMS * CELL;

/// A scalar if `count` is 1, or else a vector.
#[derive(Clone, Copy, PartialEq)]
pub struct Ty {
    pub is_float: bool,
    pub bits: u32,
    pub count: usize,
}

impl Ty {
    pub fn int(self, bits: u32) -> Self {
        Self { is_float: false, bits, ..self }
    }

    pub fn times(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// The type that holds it in memory.
    pub fn container(self) -> Self {
        Self { bits: self.bits.next_power_of_two().max(8), ..self }
    }

    pub fn mangled(self) -> String {
        let vector = if self.count > 1 { format!("v{}", self.count) } else { String::new() };
        format!("{vector}{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.count, self.is_float, self.bits) {
            (2.., ..) => write!(f, "<{} x {}>", self.count, self.times(1)),
            (_, true, 16) => f.write_str("half"),
            (_, true, 32) => f.write_str("float"),
            (_, true, _) => f.write_str("double"),
            (_, false, bits) => write!(f, "i{bits}"),
        }
    }
}

#[derive(Clone)]
pub struct Line {
    /// With its `%`. A label, a store and a branch have none.
    pub name: Option<String>,
    /// Set where an input of this type could stand in for it.
    pub ty: Option<Ty>,
    pub text: String,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub lines: Vec<Line>,
    pub input: Vec<u8>,
    pub output_rows: usize,
    names: usize,
}

impl Kernel {
    pub(super) fn new(name: String) -> Self {
        Self { name, lines: Vec::new(), input: Vec::new(), output_rows: 0, names: 0 }
    }

    pub(super) fn define(&mut self, ty: Option<Ty>, text: String) -> String {
        self.names += 1;
        let name = format!("%v{}", self.names);
        self.lines.push(Line { name: Some(name.clone()), ty, text });
        name
    }

    pub(super) fn statement(&mut self, text: String) {
        self.lines.push(Line { name: None, ty: None, text });
    }

    /// Adds a row with a value for each work-item, and returns the name of what is read from it.
    pub(super) fn load(&mut self, ty: Ty, values: &[Value], is_uniform: bool) -> String {
        let (container, row) = (ty.container(), self.input.len());
        let stored = Type::Vector(ty.count, Type::Int(container.bits).into());
        let layout = Layout::default();
        for (item, value) in values.iter().enumerate() {
            let bytes = encode(&value.parts().iter().cloned().collect(), &stored, &layout);
            self.input.extend(bytes.into_iter().map(Option::unwrap_or_default));
            self.input.resize(row + (item + 1) * CELL, 0);
        }
        let base = if is_uniform { "%in.group" } else { "%in.item" };
        let cell =
            self.define(None, format!("getelementptr i8, ptr addrspace(1) {base}, i64 {row}"));
        let loaded =
            self.define(None, format!("load {container}, ptr addrspace(1) {cell}, align {CELL}"));
        if container == ty {
            loaded
        } else {
            self.define(None, format!("trunc {container} {loaded} to {ty}"))
        }
    }

    pub(super) fn store(&mut self, value: &str, ty: Ty) {
        let row = self.output_rows * ROW;
        let cell =
            self.define(None, format!("getelementptr i8, ptr addrspace(1) %out.item, i64 {row}"));
        self.statement(format!("store {ty} {value}, ptr addrspace(1) {cell}, align {CELL}"));
        self.output_rows += 1;
    }

    /// The kernel in which one line reads these values instead of computing them.
    pub fn with_input(&self, index: usize, ty: Ty, values: &[Value]) -> Self {
        let mut kernel = self.clone();
        let mut rest = kernel.lines.split_off(index);
        let is_uniform =
            values.chunks(GROUP_SIZE).all(|group| group.iter().all(|it| *it == group[0]));
        kernel.load(ty, values, is_uniform);
        if let Some(loaded) = kernel.lines.last_mut() {
            loaded.name = rest.remove(0).name;
        }
        kernel.lines.append(&mut rest);
        kernel.prune();
        kernel
    }

    /// Drops the values that no store and no branch depends on.
    pub fn prune(&mut self) {
        let texts: FxHashMap<_, _> = self
            .lines
            .iter()
            .filter_map(|line| Some((line.name.as_deref()?, &line.text)))
            .collect();
        let roots = self.lines.iter().filter(|line| line.name.is_none());
        let (mut pending, mut live): (Vec<_>, FxHashSet<String>) =
            (roots.map(|line| &line.text).collect(), FxHashSet::default());
        while let Some(text) = pending.pop() {
            let words = text.split([' ', ',', ')']).filter(|&word| live.insert(word.into()));
            pending.extend(words.filter_map(|word| texts.get(word)));
        }
        self.lines.retain(|line| line.name.as_ref().is_none_or(|name| live.contains(name)));
    }
}

/// The definition alone, so that a module can hold many.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = format!("ptr addrspace(1) noalias align {CELL}");
        write!(
            f,
            "define amdgpu_kernel void @{}({table} %in, {table} %out) {{
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %in.group = getelementptr [{GROUP_SIZE} x [{CELL} x i8]], ptr addrspace(1) %in, i32 %group
  %in.item = getelementptr [{CELL} x i8], ptr addrspace(1) %in.group, i32 %lane
  %out.item = getelementptr [{GROUP_SIZE} x [{CELL} x i8]], ptr addrspace(1) %out, i32 %group, i32 %lane
",
            self.name
        )?;
        for Line { name, text, .. } in &self.lines {
            match name {
                Some(name) => writeln!(f, "  {name} = {text}")?,
                None if text.ends_with(':') => writeln!(f, "{text}")?,
                None => writeln!(f, "  {text}")?,
            }
        }
        f.write_str("  ret void\n}\n")
    }
}
