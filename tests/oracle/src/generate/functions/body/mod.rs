//! The body of one generated function: its blocks, phis and terminators.

mod instructions;

use fastrand::Rng;

use super::Plan;
use crate::generate::flow::{Count, Exit, Flow};

/// The memory that a pointer probably leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Global,
    Lds,
    Private,
    Constant,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Global, Self::Lds, Self::Private, Self::Constant];
}

/// What a value may safely be used as. Each kind of pointer can stand in for the later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Int,
    Writable,
    Readable,
    Nullable,
}

/// A wish for a value, or what is known of one. Only `kind` binds. The rest keeps programs from
/// becoming divergent and flat throughout, and is often wrong, which makes the hard cases.
#[derive(Clone, Copy)]
struct Sort {
    kind: Kind,
    class: Class,
    uniform: bool,
}

impl Sort {
    fn int(uniform: bool) -> Self {
        Self { kind: Kind::Int, class: Class::Global, uniform }
    }

    fn pointer(kind: Kind, class: Class) -> Self {
        Self { kind, class, uniform: false }
    }

    fn ty(self) -> &'static str {
        if self.kind == Kind::Int { "i32" } else { "ptr" }
    }
}

/// The values that dominate a point.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<(String, Sort)>,
    /// Results of convergent operations, kept for a later block so that they can sink.
    /// Each comes with its input.
    withheld: Vec<(String, String)>,
}

pub struct Body<'a> {
    rng: &'a mut Rng,
    plan: &'a Plan,
    /// `None` for a kernel.
    callee: Option<usize>,
    scope: Scope,
    text: String,
    names: usize,
    calls: usize,
    /// The withheld results that have their one use.
    released: Vec<String>,
}

impl<'a> Body<'a> {
    pub fn generate(rng: &'a mut Rng, plan: &'a Plan, callee: Option<usize>) -> String {
        let size = if callee.is_some() { rng.usize(1..8) } else { rng.usize(4..14) };
        let flow = Flow::random(rng, size, plan.irreducible);
        let (scope, text, released) = Default::default();
        let mut body = Self { rng, plan, callee, scope, text, names: 0, calls: 0, released };
        body.prologue();
        let prologue = std::mem::take(&mut body.text);

        let latches = (0..size).filter(|&block| matches!(flow.exits[block], Exit::Latch(_)));
        let counts: Vec<_> = latches.map(|latch| (latch, flow.counts(latch))).collect();
        let (mut scopes, mut blocks) = (Vec::<Scope>::new(), Vec::new());
        for block in 0..size {
            if let Some(dominator) = flow.immediate_dominator(block) {
                body.scope = scopes[dominator].clone();
            }
            let phis = body.declare_phis(flow.predecessors[block].len());
            for (latch, counts) in &counts {
                if counts[block] == Count::Phi(block) {
                    body.define(count_name(*latch, counts[block]), Sort::int(true));
                    let inputs = flow.predecessors[block].iter().map(|&from| {
                        let count = if from == *latch { Count::Incremented } else { counts[from] };
                        (count_name(*latch, count), from)
                    });
                    body.line(phi(&count_name(*latch, counts[block]), "i32", inputs));
                }
            }
            body.instructions();
            match &flow.exits[block] {
                Exit::Return => body.ret(),
                Exit::Forward(targets) => body.branch(targets),
                Exit::Latch(header) => {
                    let (_, counts) = counts.iter().find(|(latch, _)| *latch == block).unwrap();
                    body.latch(block, *header, counts[block]);
                }
            }
            scopes.push(body.scope.clone());
            blocks.push((phis, std::mem::take(&mut body.text)));
        }

        body.text = prologue;
        for (block, (phis, text)) in blocks.into_iter().enumerate() {
            body.text += &format!("b{block}:\n");
            for (name, sort) in phis {
                body.complete_phi(&name, sort, &flow.predecessors[block], &scopes);
            }
            body.text += &text;
        }
        body.text
    }

    fn prologue(&mut self) {
        for axis in ["x", "y", "z"] {
            self.line(format!("%{axis} = call i32 @llvm.amdgcn.workitem.id.{axis}()"));
        }
        let plane = self.emit("mul i32 %z, 4".into());
        let row = self.emit(format!("add i32 {plane}, %y"));
        let start = self.emit(format!("mul i32 {row}, 128"));
        let slot = self.emit(format!("add i32 {start}, %x"));
        self.define("%x".into(), Sort::int(false));
        self.define("%a".into(), Sort::int(true));
        self.define("%b".into(), Sort::int(self.callee.is_none()));

        let flat = |name, space| format!("addrspacecast (ptr addrspace({space}) @{name} to ptr)");
        let global = if self.callee.is_some() { flat("global", 1) } else { "%out".into() };
        for (base, class) in [(global, Class::Global), (flat("lds", 3), Class::Lds)] {
            let own = self.emit(format!("getelementptr [2 x i32], ptr {base}, i32 {slot}"));
            self.define(own, Sort::pointer(Kind::Writable, class));
        }
        for (name, space, class) in [
            ("global.table", 1, Class::Global),
            ("lds.table", 3, Class::Lds),
            ("constant.table", 4, Class::Constant),
        ] {
            self.define(flat(name, space), Sort { kind: Kind::Readable, class, uniform: true });
        }
        let callee = self.callee.map(|index| self.plan.callees[index]);
        let class = callee.map_or(Class::Global, |callee| callee.readable);
        self.define("%r".into(), Sort { kind: Kind::Readable, class, uniform: true });
        if let Some(callee) = callee {
            self.define("%w".into(), Sort::pointer(Kind::Writable, callee.writable));
        }
        self.line("%spill = alloca ptr, addrspace(5)".into());
        // A pointer to its own frame must not be returned.
        if !callee.is_some_and(|callee| callee.returns_pointer) {
            self.line("%frame = alloca [2 x i32], addrspace(5)".into());
            self.line("%own = addrspacecast ptr addrspace(5) %frame to ptr".into());
            self.line("%own.1 = getelementptr i32, ptr %own, i32 1".into());
            self.line("store i32 %x, ptr %own".into());
            self.line("store i32 %a, ptr %own.1".into());
            let sort = Sort { kind: Kind::Writable, class: Class::Private, uniform: true };
            self.define("%own".into(), sort);
        }
        if callee.is_some() && self.plan.recursive {
            self.line("%deeper = sub i32 %depth, 1".into());
            self.line("%done = icmp eq i32 %depth, 0".into());
            self.line("br i1 %done, label %base, label %b0\nbase:".into());
            self.ret();
        } else {
            self.line("br label %b0".into());
        }
    }

    fn declare_phis(&mut self, predecessors: usize) -> Vec<(String, Sort)> {
        let count = if predecessors > 1 { self.rng.usize(1..4) } else { 0 };
        let declare = |_| {
            let sort = if self.rng.u8(..3) == 0 { self.any_pointer() } else { self.any_int() };
            let name = self.fresh_name();
            self.define(name.clone(), sort);
            (name, sort)
        };
        (0..count).map(declare).collect()
    }

    fn complete_phi(&mut self, name: &str, sort: Sort, predecessors: &[usize], scopes: &[Scope]) {
        let mut inputs: Vec<(String, usize)> = Vec::new();
        for &from in predecessors {
            self.scope = scopes[from].clone();
            let repeated = inputs.iter().find(|(_, other)| *other == from).cloned();
            inputs.push(repeated.unwrap_or_else(|| (self.pick(sort), from)));
        }
        self.line(phi(name, sort.ty(), inputs.into_iter()));
    }

    fn ret(&mut self) {
        let Some(callee) = self.callee.map(|index| self.plan.callees[index]) else {
            return self.line("ret void".into());
        };
        let pointer = Sort::pointer(Kind::Readable, callee.readable);
        let sort = if callee.returns_pointer { pointer } else { self.any_int() };
        let result = self.pick(sort);
        self.line(format!("ret {} {result}", sort.ty()));
    }

    fn branch(&mut self, targets: &[usize]) {
        let line = match targets {
            [only] => format!("br label %b{only}"),
            [yes, no] => {
                let condition = if self.is_calm() {
                    let key = self.key();
                    self.emit(format!("icmp ult i32 {key}, 2"))
                } else {
                    let sort = self.any_int();
                    self.condition(sort)
                };
                format!("br i1 {condition}, label %b{yes}, label %b{no}")
            }
            _ => {
                let key = self.key();
                let cases = targets[1..].iter().enumerate();
                let cases: Vec<_> = cases.map(|(i, to)| format!("i32 {i}, label %b{to}")).collect();
                format!("switch i32 {key}, label %b{} [ {} ]", targets[0], cases.join(" "))
            }
        };
        self.line(line);
    }

    fn latch(&mut self, block: usize, header: usize, count: Count) {
        let (before, after) = (count_name(block, count), count_name(block, Count::Incremented));
        self.line(format!("{after} = add i32 {before}, 1"));
        let trips = self.key();
        let again = self.emit(format!("icmp ule i32 {after}, {trips}"));
        self.define(after, Sort::int(true));
        self.line(format!("br i1 {again}, label %b{header}, label %b{}", block + 1));
    }

    /// A number below 4 that steers control flow.
    fn key(&mut self) -> String {
        if !self.is_calm() {
            let sort = Sort::int(self.rng.bool());
            return self.masked(sort, 3);
        }
        let shift = self.rng.u32(..6);
        let bits = self.emit(format!("lshr i32 %a, {shift}"));
        self.emit(format!("and i32 {bits}, 3"))
    }

    fn is_calm(&mut self) -> bool {
        self.plan.calm && self.rng.u8(..4) != 0
    }

    fn any_int(&mut self) -> Sort {
        Sort::int(self.rng.u8(..3) != 0)
    }

    fn any_pointer(&mut self) -> Sort {
        let kind = [Kind::Writable, Kind::Readable, Kind::Nullable][self.rng.usize(..3)];
        Sort { kind, class: Class::ALL[self.rng.usize(..4)], uniform: self.rng.bool() }
    }

    /// A value that can be used as `sort`, with a leaning to recent ones.
    fn pick(&mut self, sort: Sort) -> String {
        match sort.kind {
            Kind::Int if sort.uniform && self.rng.u8(..8) == 0 => {
                return self.rng.u32(..8).to_string();
            }
            Kind::Nullable if self.rng.u8(..3) == 0 => return "null".into(),
            _ => {}
        }
        let mut fitting: Vec<_> = self.scope.values.iter().collect();
        fitting.retain(|(_, it)| it.ty() == sort.ty() && it.kind <= sort.kind);
        let wishes: [&dyn Fn(Sort) -> bool; 2] =
            [&|it| it.class == sort.class, &|it| it.uniform == sort.uniform];
        for wish in wishes {
            if self.rng.u8(..10) != 0 && fitting.iter().any(|(_, it)| wish(*it)) {
                fitting.retain(|(_, it)| wish(*it));
            }
        }
        let index = self.rng.usize(..fitting.len()).max(self.rng.usize(..fitting.len()));
        fitting[index].0.clone()
    }

    fn define(&mut self, name: String, sort: Sort) {
        self.scope.values.push((name, sort));
    }

    fn emit(&mut self, instruction: String) -> String {
        let name = self.fresh_name();
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, line: String) {
        self.text += &format!("  {line}\n");
    }
}

fn count_name(latch: usize, count: Count) -> String {
    match count {
        Count::Zero => "0".into(),
        Count::Incremented => format!("%count{latch}"),
        Count::Phi(block) => format!("%count{latch}.b{block}"),
    }
}

fn phi(name: &str, ty: &str, inputs: impl Iterator<Item = (String, usize)>) -> String {
    let inputs: Vec<_> = inputs.map(|(value, from)| format!("[ {value}, %b{from} ]")).collect();
    format!("{name} = phi {ty} {}", inputs.join(", "))
}
