//! The instructions between a generated block's phis and its terminator.

use super::{Body, Class, Kind, Sort};

impl Body<'_> {
    pub(super) fn instructions(&mut self) {
        for (result, input) in self.scope.withheld.clone() {
            if !self.released.contains(&result) && self.rng.u8(..3) == 0 {
                // The input stays alive, so a move costs no register and is worth making.
                self.store(&result);
                self.line(format!("store {input}, ptr addrspace(5) %spill"));
                self.released.push(result);
            }
        }
        for _ in 0..self.rng.usize(1..6) {
            let sort = self.any_int();
            match self.rng.u8(..20) {
                0..4 => self.arithmetic(sort),
                4..7 => self.work_item_arithmetic(),
                7..10 => self.convergent(),
                10..13 => self.pointer(),
                13 => self.pointer_as_int(),
                14..16 => self.load(),
                16 => self.atomic_or_copy(),
                17 => {
                    let value = self.pick(sort);
                    self.store(&value);
                }
                _ => self.call(),
            }
        }
    }

    pub(super) fn condition(&mut self, sort: Sort) -> String {
        if self.rng.u8(..6) == 0 {
            let id = self.work_item_id();
            return self.compare_with_boundary("i32", &id);
        }
        let mask = self.choose(&[1, 2, 3]);
        let bits = self.masked(sort, mask);
        let predicate = self.choose(&["eq", "ne"]);
        self.emit(format!("icmp {predicate} i32 {bits}, 0"))
    }

    pub(super) fn masked(&mut self, sort: Sort, mask: u32) -> String {
        let value = self.pick(sort);
        self.emit(format!("and i32 {value}, {mask}"))
    }

    fn arithmetic(&mut self, sort: Sort) {
        let (left, right) = (self.pick(sort), self.pick(Sort::int(true)));
        let instruction = match self.choose(&["add", "sub", "mul", "xor", "or", "lshr", "select"]) {
            "select" => self.select("i32", &left, &right),
            "lshr" => format!("lshr i32 {left}, {}", self.rng.u32(..8)),
            operation => format!("{operation} i32 {left}, {right}"),
        };
        self.value(instruction, sort);
    }

    fn select(&mut self, ty: &str, yes: &str, no: &str) -> String {
        let sort = self.any_int();
        format!("select i1 {}, {ty} {yes}, {ty} {no}", self.condition(sort))
    }

    /// Patterns that are uniform for some shapes, and their near misses.
    fn work_item_arithmetic(&mut self) {
        let mut value = self.work_item_id();
        let ty = self.choose(&["i32", "i32", "i32", "i64", "i8"]);
        if ty != "i32" {
            let cast = if ty == "i8" { "trunc" } else { self.choose(&["zext", "sext"]) };
            value = self.emit(format!("{cast} i32 {value} to {ty}"));
        }
        if self.rng.u8(..3) == 0 {
            let operation = self.choose(&["add", "sub", "mul", "or", "xor", "and", "urem"]);
            let operand = self.choose(&["1", "2", "3", "32", "63", "64", "96", "-64", "%a"]);
            let is_safe = operand != "%a" || (ty == "i32" && operation != "urem");
            let operand = if is_safe { operand } else { "64" };
            value = self.emit(format!("{operation} {ty} {value}, {operand}"));
        }
        let operation = self.choose(&["udiv", "sdiv", "lshr", "ashr", "and", "or", "icmp", "icmp"]);
        let operand = match operation {
            "udiv" | "sdiv" => self.choose(&[16, 32, 48, 64, 64, 65, 96]),
            "lshr" | "ashr" => self.choose(&[4, 5, 6, 6, 7]),
            "and" => self.choose(&[-64, -32, -16, 64, 96, 65]),
            _ => self.choose(&[15, 31, 63]),
        };
        let instruction = if operation == "icmp" {
            format!("zext i1 {} to i32", self.compare_with_boundary(ty, &value))
        } else {
            let result = self.emit(format!("{operation} {ty} {value}, {operand}"));
            match ty {
                "i8" => format!("zext i8 {result} to i32"),
                "i64" => format!("trunc i64 {result} to i32"),
                _ => return self.define(result, Sort::int(true)),
            }
        };
        self.value(instruction, Sort::int(true));
    }

    fn work_item_id(&mut self) -> String {
        self.choose(&["%x", "%x", "%x", "%x", "%y", "%z"]).into()
    }

    fn compare_with_boundary(&mut self, ty: &str, value: &str) -> String {
        let predicate = self.choose(&["ult", "ult", "ule", "ugt", "uge", "slt", "sgt", "eq", "ne"]);
        let boundary = self.choose(&["1", "2", "31", "32", "63", "64", "64", "65"]);
        let (left, right) =
            if self.rng.u8(..4) == 0 { (boundary, value) } else { (value, boundary) };
        self.emit(format!("icmp {predicate} {ty} {left}, {right}"))
    }

    fn convergent(&mut self) {
        let choice = self.rng.u8(..6);
        let input = match choice {
            0..3 => format!("i32 {}", self.pick(Sort::int(false))),
            3 => format!("ptr {}", self.base(Kind::Writable).0),
            _ => format!("i1 {}", self.condition(Sort::int(false))),
        };
        let instruction = match choice {
            0 => format!("call i32 @llvm.amdgcn.readfirstlane.i32({input})"),
            1 => format!("call i32 @llvm.amdgcn.wave.reduce.add.i32({input}, i32 0)"),
            2 => format!("call i32 @vote({input})"),
            3 => format!("call i32 @peek({input})"),
            _ => {
                let ty = format!("i{}", self.plan.wave_size);
                let ballot = format!("call {ty} @llvm.amdgcn.ballot.{ty}({input})");
                if ty == "i32" { ballot } else { format!("trunc i64 {} to i32", self.emit(ballot)) }
            }
        };
        let result = self.emit(instruction);
        if self.rng.u8(..4) == 0 {
            self.define(result, Sort::int(true));
        } else {
            self.scope.withheld.push((result, input));
        }
    }

    fn pointer(&mut self) {
        let mut sort = self.any_pointer();
        let pointer = self.pick(sort);
        let instruction = match self.rng.u8(..8) {
            // There and back again, so that a pointer stays in bounds round a loop.
            0 | 1 if sort.kind != Kind::Nullable => {
                let index = self.masked(Sort::int(sort.uniform), 1);
                let back = self.emit(format!("sub i32 0, {index}"));
                let there = self.emit(format!("getelementptr i32, ptr {pointer}, i32 {index}"));
                format!("getelementptr i32, ptr {there}, i32 {back}")
            }
            2 => {
                self.line(format!("store ptr {pointer}, ptr addrspace(5) %spill"));
                "load ptr, ptr addrspace(5) %spill".into()
            }
            3 => {
                let address = self.emit(format!("ptrtoint ptr {pointer} to i64"));
                format!("inttoptr i64 {address} to ptr")
            }
            _ if sort.kind == Kind::Nullable && self.rng.bool() => {
                sort.kind = Kind::Readable;
                let fallback = self.pick(sort);
                let is_null = self.emit(format!("icmp eq ptr {pointer}, null"));
                format!("select i1 {is_null}, ptr {fallback}, ptr {pointer}")
            }
            _ => {
                let other = self.pick(sort);
                self.select("ptr", &pointer, &other)
            }
        };
        self.value(instruction, sort);
    }

    /// Uses that see a pointer's flat value, and so must survive its move to another space.
    fn pointer_as_int(&mut self) {
        let sort = self.any_pointer();
        let (pointer, other) = (self.pick(sort), self.pick(sort));
        let test = match self.rng.u8(..5) {
            0 => format!("call i1 @llvm.amdgcn.is.shared(ptr {pointer})"),
            1 => format!("call i1 @llvm.amdgcn.is.private(ptr {pointer})"),
            2 => format!("icmp ne ptr {pointer}, null"),
            3 => format!("icmp eq ptr {pointer}, {other}"),
            _ => {
                let address = self.emit(format!("ptrtoint ptr {pointer} to i64"));
                format!("icmp ugt i64 {address}, 4294967295")
            }
        };
        let test = self.emit(test);
        let result = self.value(format!("zext i1 {test} to i32"), Sort::int(sort.uniform));
        self.store(&result);
    }

    fn load(&mut self) {
        let (address, uniform) = self.address(Kind::Readable);
        let volatile = if self.rng.u8(..8) == 0 { "volatile " } else { "" };
        let result = self.value(format!("load {volatile}i32, ptr {address}"), Sort::int(uniform));
        if self.rng.bool() {
            self.store(&result);
        }
    }

    fn store(&mut self, value: &str) {
        let (address, _) = self.address(Kind::Writable);
        self.line(format!("store i32 {value}, ptr {address}"));
    }

    fn atomic_or_copy(&mut self) {
        let (address, _) = self.address(Kind::Writable);
        let address = match self.rng.u8(..3) {
            0 => "addrspacecast (ptr addrspace(1) @tickets to ptr)".into(),
            1 => address,
            _ => {
                let (source, _) = self.address(Kind::Readable);
                let arguments = format!("ptr {address}, ptr {source}, i64 4, i1 false");
                return self.line(format!("call void @llvm.memmove.p0.p0.i64({arguments})"));
            }
        };
        self.value(format!("atomicrmw add ptr {address}, i32 1 monotonic"), Sort::int(false));
    }

    fn call(&mut self) {
        let plan = self.plan;
        let first = self.callee.filter(|_| !plan.recursive).map_or(0, |index| index + 1);
        let most = if self.callee.is_some() { 1 } else { 3 };
        if first == plan.callees.len() || self.calls == most {
            return self.load();
        }
        self.calls += 1;
        let [index, other] = [(); 2].map(|()| self.rng.usize(first..plan.callees.len()));
        let callee = plan.callees[index];
        let mut target = format!("@f{index}");
        if plan.callees[other].returns_pointer == callee.returns_pointer && self.rng.u8(..8) == 0 {
            let choice = self.select("ptr", &target, &format!("@f{other}"));
            target = self.emit(choice);
        }
        let sort = self.any_int();
        let depth = match self.callee {
            _ if !plan.recursive => "0".into(),
            Some(_) => "%deeper".into(),
            None => self.masked(sort, 2),
        };
        let readable = Sort { kind: Kind::Readable, class: callee.readable, uniform: true };
        let writable = Sort::pointer(Kind::Writable, callee.writable);
        let [a, b, w, r] = [Sort::int(true), sort, writable, readable].map(|sort| self.pick(sort));
        let arguments = format!("i32 {depth}, i32 {a}, i32 {b}, ptr {w}, ptr {r}");
        let call = format!("call {} {target}({arguments}) convergent", callee.return_type());
        self.value(call, if callee.returns_pointer { readable } else { sort });
    }

    /// A pointer to two words, and whether it is meant to be uniform.
    fn base(&mut self, kind: Kind) -> (String, bool) {
        let classes = if kind == Kind::Writable { &Class::ALL[..3] } else { &Class::ALL };
        let sort = Sort { kind, class: self.choose(classes), uniform: self.rng.bool() };
        (self.pick(sort), sort.uniform)
    }

    fn address(&mut self, kind: Kind) -> (String, bool) {
        let (base, uniform) = self.base(kind);
        if self.rng.bool() {
            return (base, uniform);
        }
        let index = self.masked(Sort::int(uniform), 1);
        (self.emit(format!("getelementptr inbounds i32, ptr {base}, i32 {index}")), uniform)
    }

    fn value(&mut self, instruction: String, sort: Sort) -> String {
        let name = self.emit(instruction);
        self.define(name.clone(), sort);
        name
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        crate::generate::choose(self.rng, choices)
    }
}
