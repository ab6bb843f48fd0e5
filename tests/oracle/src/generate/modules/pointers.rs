//! The life of a flat pointer: made from some spaces or null, then passed, tested, moved and masked
//! in a random order, and at last used.

use super::{CELL, Generator, SLOTS};

/// Out of every aperture, and no distance at all in 32 bits.
const FAR: i64 = 1 << 40;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Lds,
    Stack,
    Variable,
    Argument,
    Constant,
}

/// What is done with the pointer in the end, on whichever path.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Load,
    Store,
    Atomic,
    Copy,
}

#[derive(Clone, Copy)]
enum Step {
    HandOver,
    Test,
    Mask,
    Return,
    Carry,
}

#[derive(Clone)]
struct Pointer {
    /// The few that it takes, so that one often follows another.
    steps: [Step; 2],
    /// The space that it is mostly tested for, which is the one that it came from.
    tested: &'static str,
    name: String,
    access: Access,
    may_be_null: bool,
    /// How far it is from its cell, which may take it out of its object and out of its aperture.
    /// Short of [`FAR`], a test of such a pointer may go either way, so nothing depends on the answer.
    stray: i64,
}

impl Generator {
    pub(super) fn through_pointer(&mut self) -> String {
        let access =
            self.choose(&[Access::Load, Access::Load, Access::Store, Access::Atomic, Access::Copy]);
        let (mut name, cell) = self.source(access);
        if self.one_in(4) {
            let (other, condition) = (self.source(access).0, self.condition());
            name = self.emit(format!("select i1 {condition}, ptr {name}, ptr {other}"));
        }
        let may_be_null = self.rng.bool();
        if may_be_null {
            let condition = self.condition();
            name = self.emit(format!("select i1 {condition}, ptr null, ptr {name}"));
        }
        let stray = if may_be_null || self.rng.bool() {
            0
        } else {
            self.choose(&[-4, -16, -8192, FAR, FAR])
        };
        let mut name = self.displace(&name, stray);
        if stray != 0 && self.one_in(3) {
            let (other, condition) = (self.source(access).0, self.condition());
            let other = self.displace(&other, stray);
            name = self.emit(format!("select i1 {condition}, ptr {name}, ptr {other}"));
        }
        use Step::*;
        let all = [HandOver, Test, Test, Test, Test, Mask, Return, Return, Carry];
        let tested = if cell.starts_with("ptr addrspace(5)") { "private" } else { "shared" };
        let pointer = Pointer {
            steps: [(); 2].map(|()| self.choose(&all)),
            tested,
            name,
            access,
            may_be_null,
            stray,
        };
        let steps = self.rng.u32(1..5);
        let result = if self.one_in(4) {
            self.follow(pointer, steps)
        } else {
            self.hand_over(pointer, steps)
        };
        let left = self.emit(format!("load i32, {cell}"));
        self.mix(&result, &left)
    }

    /// A flat pointer to a cell whose first word is set, and the typed operand that it comes from.
    fn source(&mut self, access: Access) -> (String, String) {
        use Source::*;
        let all = [Lds, Lds, Lds, Stack, Stack, Variable, Argument, Constant];
        let source = self.choose(&all[..all.len() - usize::from(access != Access::Load)]);
        let cells = format!("[{SLOTS} x [{CELL} x i8]]");
        let (space, cell) = match source {
            Stack => (5, self.alloca("[4 x i32]")),
            Constant => {
                (4, self.variable("word", 4, "constant [2 x i32] [i32 77, i32 78], align 16"))
            }
            Argument => (
                1,
                self.emit(format!(
                    "getelementptr {cells}, ptr addrspace(1) %log, i32 1, i32 %slot"
                )),
            ),
            Lds | Variable => {
                let space = if source == Lds { 3 } else { 1 };
                let base = self.cells(space);
                (space, self.emit(format!("getelementptr inbounds {cells}, ptr addrspace({space}) {base}, i32 0, i32 %slot")))
            }
        };
        let cell = format!("ptr addrspace({space}) {cell}");
        if source != Constant {
            let mark = self.rng.u16(..);
            let value = self.emit(format!("add i32 %slot, {mark}"));
            self.line(format!("store i32 {value}, {cell}"));
        }
        (self.emit(format!("addrspacecast {cell} to ptr")), cell)
    }

    fn follow(&mut self, mut pointer: Pointer, steps: u32) -> String {
        let Some(steps) = steps.checked_sub(1) else { return self.access(pointer) };
        let (name, is_in_place) = (pointer.name.clone(), pointer.stray == 0);
        pointer.name = match self.choose(&pointer.steps) {
            Step::HandOver => return self.hand_over(pointer, steps),
            Step::Test if is_in_place && self.rng.bool() => self.replace_some(&pointer),
            Step::Test => return self.branch_on(pointer, steps),
            Step::Mask if is_in_place => self.mask(&name),
            Step::Return => {
                let through = self.function("ptr", "ptr", |it| it.touch(&pointer));
                self.call("ptr", &through, "ptr", &name)
            }
            _ => self.carry(&pointer),
        };
        self.follow(pointer, steps)
    }

    /// The rest happens in a callee, which another call may give another kind of pointer.
    fn hand_over(&mut self, pointer: Pointer, steps: u32) -> String {
        let inner = Pointer { name: "%p".into(), ..pointer };
        let callee = self.function("ptr", "i32", |it| it.follow(inner, steps));
        let result = self.call("i32", &callee, "ptr", &pointer.name);
        if pointer.stray == 0 && !self.one_in(3) {
            return result;
        }
        let (other, _) = self.source(pointer.access);
        let other = self.displace(&other, pointer.stray);
        let callee =
            if pointer.stray == 0 && self.rng.bool() { self.disguise(&callee) } else { callee };
        let second = self.call("i32", &callee, "ptr", &other);
        self.mix(&result, &second)
    }

    fn displace(&mut self, name: &str, bytes: i64) -> String {
        if bytes == 0 {
            return name.into();
        }
        let offset = |it: &mut Self, name: &str| {
            it.emit(format!("getelementptr i8, ptr {name}, i64 {bytes}"))
        };
        if !self.one_in(4) {
            return offset(self, name);
        }
        let callee = self.function_with("noinline", "ptr", "ptr", |it| offset(it, "%p"));
        self.call("ptr", &callee, "ptr", name)
    }

    fn test(&mut self, pointer: &Pointer) -> String {
        let space =
            if self.one_in(6) { self.choose(&["shared", "private"]) } else { pointer.tested };
        self.emit(format!("call i1 @llvm.amdgcn.is.{space}(ptr {})", pointer.name))
    }

    /// The same address, by an offset that is zero only at run time.
    fn stay(&mut self, name: &str, pointer: &Pointer) -> String {
        let flag = if pointer.stray == 0 && !self.one_in(4) { "inbounds" } else { "" };
        self.emit(format!("getelementptr {flag} i8, ptr {name}, i32 %zero"))
    }

    fn branch_on(&mut self, pointer: Pointer, steps: u32) -> String {
        let (test, goes_on) = (self.test(&pointer), self.one_in(4));
        self.either(&test, "i32", |it, holds| {
            it.log("i32", &u8::from(holds).to_string());
            let result = match (holds == goes_on, pointer.stray) {
                (true, 0) if !it.one_in(3) => it.hand_over(pointer.clone(), steps),
                (true, 0) => it.follow(pointer.clone(), steps),
                _ => it.access(pointer.clone()),
            };
            if matches!(pointer.stray, 0 | FAR) && holds { it.mix(&result, "1") } else { result }
        })
    }

    /// Puts another pointer in the place of those that pass a test.
    fn replace_some(&mut self, pointer: &Pointer) -> String {
        let (name, (other, _)) = (&pointer.name, self.source(pointer.access));
        let test = if self.one_in(5) {
            self.emit(format!("icmp eq ptr {name}, null"))
        } else {
            self.test(pointer)
        };
        if self.one_in(4) {
            return self.emit(format!("select i1 {test}, ptr {other}, ptr {name}"));
        }
        self.either(&test, "ptr", |it, holds| {
            it.log("i32", &u8::from(holds).to_string());
            if holds { other.clone() } else { name.clone() }
        })
    }

    /// Clears low bits, in which a tag may have been put.
    fn mask(&mut self, name: &str) -> String {
        let tag = self.choose(&[0, 0, 1, 3]);
        let tagged = if tag == 0 {
            name.into()
        } else {
            self.emit(format!("getelementptr i8, ptr {name}, i64 {tag}"))
        };
        let mask = self.choose(&[-4, -8, -16]);
        self.emit(format!("call ptr @llvm.ptrmask.p0.i64(ptr {tagged}, i64 {mask})"))
    }

    /// The body of a function that returns the pointer `%p`, and may read through it on the way.
    fn touch(&mut self, pointer: &Pointer) -> String {
        let same = self.stay("%p", pointer);
        let access = if pointer.access == Access::Store { Access::Store } else { Access::Load };
        let value = self.access(Pointer { name: same.clone(), access, ..*pointer });
        self.log("i32", &value);
        same
    }

    /// The same pointer, after a way that may hide where it came from.
    fn carry(&mut self, pointer: &Pointer) -> String {
        let name = &pointer.name;
        match self.rng.u8(..5) {
            0 => {
                let slot = self.alloca("ptr");
                self.line(format!("store ptr {name}, ptr addrspace(5) {slot}"));
                self.emit(format!("load ptr, ptr addrspace(5) {slot}"))
            }
            1 => {
                let address = self.emit(format!("ptrtoint ptr {name} to i64"));
                self.emit(format!("inttoptr i64 {address} to ptr"))
            }
            2 => self.repeat("ptr", name, |it, name| it.stay(name, pointer)),
            3 => self.emit(format!("freeze ptr {name}")),
            _ => self.pass_through_memory(name),
        }
    }

    fn access(&mut self, pointer: Pointer) -> String {
        let mut name = pointer.name.clone();
        if pointer.may_be_null {
            let is_null = self.emit(format!("icmp eq ptr {name}, null"));
            return self.either(&is_null, "i32", |it, is_null| {
                if is_null {
                    "-1".into()
                } else {
                    it.access(Pointer { may_be_null: false, ..pointer.clone() })
                }
            });
        }
        if pointer.stray != 0 {
            let (unit, size) = self.choose(&[("i8", 1), ("i32", 4)]);
            let zero = self.emit("zext i32 %zero to i64");
            let back = self.emit(format!("sub i64 {zero}, {}", pointer.stray / size));
            name = self.emit(format!("getelementptr {unit}, ptr {name}, i64 {back}"));
        }
        let volatile = self.choose(&["", "", "", "volatile"]);
        match pointer.access {
            Access::Load => self.emit(format!("load {volatile} i32, ptr {name}")),
            Access::Atomic => self.emit(format!("atomicrmw add ptr {name}, i32 5 monotonic")),
            Access::Store => {
                self.line(format!("store {volatile} i32 %slot, ptr {name}"));
                "7".into()
            }
            Access::Copy => {
                let (copy, how) = (self.alloca("i32"), self.choose(&["memcpy", "memmove"]));
                let flat = self.emit(format!("addrspacecast ptr addrspace(5) {copy} to ptr"));
                self.line(format!(
                    "call void @llvm.{how}.p0.p0.i64(ptr {flat}, ptr {name}, i64 4, i1 false)"
                ));
                self.emit(format!("load i32, ptr addrspace(5) {copy}"))
            }
        }
    }
}
