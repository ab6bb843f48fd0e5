//! Numbers: from arithmetic, from the launch, and from calls.

use super::{Generator, Topic};

impl Generator {
    /// A new `i32` that the IR decides. `depth` bounds how much is nested within it.
    pub(super) fn value_of(&mut self, topic: Topic, depth: u32) -> String {
        let value = match (self.rng.u8(..10), topic) {
            (0 | 1, _) | (_, Topic::Calls) if depth > 0 => self.call_helper(topic, depth - 1),
            (2, _) if depth > 0 => {
                let condition = self.condition();
                self.either(&condition, "i32", |it, taken| {
                    if taken { it.value_of(topic, depth - 1) } else { it.number() }
                })
            }
            (3, Topic::Variables | Topic::Inputs) if depth > 0 => {
                let start = self.number();
                self.repeat("i32", &start, |it, sum| {
                    let value = it.value_of(topic, depth - 1);
                    it.mix(sum, &value)
                })
            }
            (_, Topic::Pointers) => self.through_pointer(),
            (_, Topic::Arrays) => self.through_array(),
            (_, Topic::Variables) => self.use_variable(),
            (_, Topic::Sections) => self.walk_section(),
            (_, Topic::Types) => self.use_type(),
            (_, Topic::Inputs | Topic::Calls | Topic::Votes) => self.launch_input(),
        };
        self.body.numbers.push(value.clone());
        value
    }

    /// One that there is already.
    pub(super) fn number(&mut self) -> String {
        self.body.numbers[self.rng.usize(..self.body.numbers.len())].clone()
    }

    /// It nearly always differs between lanes.
    pub(super) fn condition(&mut self) -> String {
        let number = if self.one_in(4) { self.number() } else { "%slot".into() };
        let bit = self.choose(&[1, 2, 4, 3]);
        let bits = self.emit(format!("and i32 {number}, {bit}"));
        let predicate = self.choose(&["eq", "ne"]);
        self.emit(format!("icmp {predicate} i32 {bits}, 0"))
    }

    /// A number that depends on both, and on their order.
    pub(super) fn mix(&mut self, first: &str, second: &str) -> String {
        let scaled = self.emit(format!("mul i32 {first}, 31"));
        self.emit(format!("add i32 {scaled}, {second}"))
    }

    /// A way to call a function that does not name it at the call.
    pub(super) fn disguise(&mut self, function: &str) -> String {
        match self.rng.u8(..4) {
            0 => self.pass_through_memory(function),
            1 => {
                let kind = self.choose(&["constant", "global"]);
                let table = self.variable(
                    "table",
                    1,
                    &format!("{kind} [2 x ptr] [ptr {function}, ptr null]"),
                );
                let entry =
                    self.emit(format!("getelementptr ptr, ptr addrspace(1) {table}, i32 %zero"));
                self.emit(format!("load ptr, ptr addrspace(1) {entry}"))
            }
            _ => {
                let anchor = self.symbols.name(&mut self.rng, "anchor", "internal");
                let [to, from] =
                    [function, &anchor].map(|it| format!("i64 ptrtoint (ptr {it} to i64)"));
                let definition = format!(
                    "define internal void {anchor}() prefix i64 sub ({to}, {from}) {{\n  ret void\n}}\n"
                );
                self.symbols.functions.push((anchor.clone(), definition));
                let distance = self.emit(format!(
                    "load i64, ptr getelementptr (i8, ptr {anchor}, i64 -8), align 4"
                ));
                let address = self.emit(format!("add {from}, {distance}"));
                self.emit(format!("inttoptr i64 {address} to ptr"))
            }
        }
    }

    fn call_helper(&mut self, topic: Topic, depth: u32) -> String {
        let mut callee = self.helper(topic, depth);
        if self.topics.contains(&Topic::Calls) {
            match self.rng.u8(..6) {
                0 => callee = self.disguise(&callee),
                1 => {
                    let (other, condition) = (self.helper(topic, depth), self.condition());
                    callee = self.emit(format!("select i1 {condition}, ptr {callee}, ptr {other}"));
                }
                _ => {}
            }
        }
        let argument = self.number();
        self.call("i32", &callee, "i32", &argument)
    }

    pub(super) fn helper(&mut self, topic: Topic, depth: u32) -> String {
        if !self.helpers.is_empty() && self.one_in(3) {
            return self.helpers[self.rng.usize(..self.helpers.len())].clone();
        }
        let helper = self.function("i32", "i32", |it| {
            it.body.numbers.push("%p".into());
            let topic = if topic == Topic::Calls { it.topic() } else { topic };
            let value = it.value_of(topic, depth);
            it.mix("%p", &value)
        });
        self.helpers.push(helper.clone());
        helper
    }

    /// From the hidden arguments, which the optimiser folds by what a function claims of its launch.
    pub(super) fn grid_size(&mut self) -> String {
        let (count, rest) =
            (self.field("implicitarg", 0, "i32"), self.field("implicitarg", 18, "i16"));
        self.mix(&count, &rest)
    }

    /// Something that a function has only if its callers pass it on.
    fn launch_input(&mut self) -> String {
        let (source, offset, ty) = match self.rng.u8(..8) {
            0..3 => {
                let (id, axis) =
                    (self.choose(&["workitem", "workgroup"]), self.choose(&["x", "y", "z"]));
                return self.emit(format!("call i32 @llvm.amdgcn.{id}.id.{axis}()"));
            }
            3 => self.choose(&[
                ("dispatch", 4, "i16"),
                ("dispatch", 12, "i32"),
                ("dispatch", 16, "i32"),
            ]),
            4 => ("implicitarg", self.choose(&[80, 88, 96, 104, 112, 200]), "i32"),
            5 => ("implicitarg", self.choose(&[12, 14, 18]), "i16"),
            _ => ("implicitarg", 0, "i32"),
        };
        self.field(source, offset, ty)
    }

    fn field(&mut self, source: &str, offset: u32, ty: &str) -> String {
        let base = self.emit(format!("call ptr addrspace(4) @llvm.amdgcn.{source}.ptr()"));
        let field =
            self.emit(format!("getelementptr inbounds i8, ptr addrspace(4) {base}, i64 {offset}"));
        let value = self.emit(format!("load {ty}, ptr addrspace(4) {field}"));
        if ty == "i32" { value } else { self.emit(format!("zext {ty} {value} to i32")) }
    }
}
