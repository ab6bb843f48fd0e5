//! Instructions, structured control flow and functions.

use super::Generator;

/// What every function but a kernel is passed first.
pub const CONTEXT: &str = "i32 %slot, i32 %zero, ptr addrspace(1) %log";

/// The function that is being written.
#[derive(Default)]
pub struct Body {
    allocas: String,
    text: String,
    names: usize,
    /// The number of the current block.
    block: usize,
    /// Values of type `i32` that dominate the end of the text, and that the IR decides.
    pub numbers: Vec<String>,
    pub records: usize,
}

impl Body {
    pub fn print(&self) -> String {
        format!("{{\nb0:\n{}{}}}\n", self.allocas, self.text)
    }
}

impl Generator {
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        self.body.text += &format!("  {}\n", line.as_ref());
    }

    pub(super) fn emit(&mut self, instruction: impl AsRef<str>) -> String {
        let name = format!("%v{}", self.fresh());
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    pub(super) fn alloca(&mut self, ty: &str) -> String {
        let name = format!("%v{}", self.fresh());
        self.body.allocas += &format!("  {name} = alloca {ty}, align 16, addrspace(5)\n");
        name
    }

    /// A store that the optimiser has to keep where it is.
    pub(super) fn log(&mut self, ty: &str, value: &str) -> String {
        let cell = self.emit("getelementptr [16 x i8], ptr addrspace(1) %log, i32 %slot");
        self.line(format!("store volatile {ty} {value}, ptr addrspace(1) {cell}"));
        cell
    }

    /// The same pointer, of which the optimiser knows nothing.
    pub(super) fn pass_through_memory(&mut self, pointer: &str) -> String {
        let cell = self.log("ptr", pointer);
        self.emit(format!("load volatile ptr, ptr addrspace(1) {cell}"))
    }

    /// Branches, and joins again with the value of the arm that was taken.
    pub(super) fn either(
        &mut self,
        condition: &str,
        ty: &str,
        mut arm: impl FnMut(&mut Self, bool) -> String,
    ) -> String {
        let ([yes, no, join], known) = ([(); 3].map(|()| self.fresh()), self.body.numbers.len());
        self.line(format!("br i1 {condition}, label %b{yes}, label %b{no}"));
        let edges = [yes, no].map(|block| {
            self.begin(block);
            let value = arm(self, block == yes);
            self.body.numbers.truncate(known);
            self.line(format!("br label %b{join}"));
            format!("[ {value}, %b{} ]", self.body.block)
        });
        self.begin(join);
        self.emit(format!("phi {ty} {}", edges.join(", ")))
    }

    /// Applies `step` to a value one to four times.
    pub(super) fn repeat(
        &mut self,
        ty: &str,
        start: &str,
        step: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let (number, before, header) = (self.number(), self.body.block, self.fresh());
        let last = self.emit(format!("and i32 {number}, 3"));
        let [latch, exit] = [(); 2].map(|()| self.fresh());
        self.line(format!("br label %b{header}"));
        self.begin(header);
        let trip = self.emit(format!("phi i32 [ 0, %b{before} ], [ %trip{latch}, %b{latch} ]"));
        let value =
            self.emit(format!("phi {ty} [ {start}, %b{before} ], [ %next{latch}, %b{latch} ]"));
        let (next, from) = (step(self, &value), self.body.block);
        self.line(format!("br label %b{latch}"));
        self.begin(latch);
        self.line(format!("%next{latch} = phi {ty} [ {next}, %b{from} ]"));
        self.line(format!("%trip{latch} = add i32 {trip}, 1"));
        let again = self.emit(format!("icmp ult i32 {trip}, {last}"));
        self.line(format!("br i1 {again}, label %b{header}, label %b{exit}"));
        self.begin(exit);
        next
    }

    /// Defines a function of the context and of `%p`, and returns its name.
    pub(super) fn function(
        &mut self,
        parameter: &str,
        result: &str,
        write: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let inlining = self.choose(&["noinline", "noinline", "noinline", "", "alwaysinline"]);
        self.function_with(inlining, parameter, result, write)
    }

    pub(super) fn function_with(
        &mut self,
        inlining: &str,
        parameter: &str,
        result: &str,
        write: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let caller = std::mem::take(&mut self.body);
        self.body.numbers.push("%slot".into());
        let value = write(self);
        self.line(format!("ret {result} {value}"));
        let body = std::mem::replace(&mut self.body, caller).print();
        let linkage =
            self.choose(&["internal", "internal", "internal", "private", "", "linkonce_odr"]);
        let name = self.symbols.name(&mut self.rng, "f", linkage);
        let definition = format!(
            "define {linkage} {result} {name}({CONTEXT}, {parameter} %p) {inlining} {body}"
        );
        self.symbols.functions.push((name.clone(), definition));
        name
    }

    pub(super) fn call(&mut self, result: &str, callee: &str, ty: &str, argument: &str) -> String {
        self.emit(format!("call {result} {callee}({CONTEXT}, {ty} {argument})"))
    }

    fn begin(&mut self, block: usize) {
        self.body.text += &format!("b{block}:\n");
        self.body.block = block;
    }

    fn fresh(&mut self) -> usize {
        self.body.names += 1;
        self.body.names
    }
}
