//! Variables of every linkage, which kernels share or keep to themselves.

use super::{CELL, Generator, SLOTS};

const TABLE_WORDS: usize = 4;

/// What later code may use again.
#[derive(Default)]
pub struct Pools {
    /// Each with its address space.
    cells: Vec<(String, u32)>,
    /// Each with whether it is a variable that points to the counter.
    counters: Vec<(String, bool)>,
    tables: Vec<Table>,
    sections: Vec<String>,
}

#[derive(Clone)]
struct Table {
    name: String,
    space: u32,
    /// For each slot, null or a pointer into the table.
    cursors: String,
}

impl Generator {
    /// Defines a variable of any linkage. `rest` begins with `global` or `constant`.
    pub(super) fn variable(&mut self, stem: &str, space: u32, rest: &str) -> String {
        let linkage = self.choose(&[
            "internal",
            "internal",
            "private",
            "private",
            "",
            "linkonce_odr",
            "weak",
        ]);
        let is_mergeable = rest.starts_with("constant") && !self.one_in(4);
        let address = if is_mergeable { "unnamed_addr" } else { "" };
        self.define(stem, linkage, &format!("{address} addrspace({space}) {rest}"))
    }

    /// An array with a cell for each slot, whose contents are not known.
    pub(super) fn cells(&mut self, space: u32) -> String {
        let mut known = self.pools.cells.iter().filter(|(_, it)| *it == space);
        if let Some((name, _)) = known.nth(self.rng.usize(..2)) {
            return name.clone();
        }
        let rest = format!("global [{SLOTS} x [{CELL} x i8]] undef, align {CELL}");
        let name = match space {
            3 => self.define("cells", "internal", &format!("addrspace(3) {rest}")),
            _ => self.variable("cells", space, &rest),
        };
        self.pools.cells.push((name.clone(), space));
        name
    }

    pub(super) fn use_variable(&mut self) -> String {
        if self.rng.bool() {
            return self.count();
        }
        let Table { name, space, cursors } = self.table();
        let (pointer, number) = (format!("ptr addrspace({space})"), self.number());
        let index = self.emit(format!("urem i32 {number}, {TABLE_WORDS}"));
        let word = self.emit(format!("getelementptr inbounds i32, {pointer} {name}, i32 {index}"));
        if self.one_in(4) {
            return self.emit(format!("load i32, {pointer} {word}"));
        }
        // How far into the table the last kernel left this slot's cursor.
        let cursor =
            self.emit(format!("getelementptr {pointer}, ptr addrspace(1) {cursors}, i32 %slot"));
        let old = self.emit(format!("load {pointer}, ptr addrspace(1) {cursor}"));
        self.line(format!("store {pointer} {word}, ptr addrspace(1) {cursor}"));
        let is_unset = self.emit(format!("icmp eq {pointer} {old}, null"));
        let [here, start] =
            [old, name].map(|it| self.emit(format!("ptrtoint {pointer} {it} to i32")));
        let distance = self.emit(format!("sub i32 {here}, {start}"));
        self.emit(format!("select i1 {is_unset}, i32 -1, i32 {distance}"))
    }

    /// Mixes the words of a section, from the symbol at its start to the one at its end.
    pub(super) fn walk_section(&mut self) -> String {
        if self.pools.sections.is_empty() || self.one_in(4) {
            self.section();
        }
        let section = self.pools.sections[self.rng.usize(..self.pools.sections.len())].clone();
        let [start, stop] =
            ["start", "stop"].map(|it| format!("ptr addrspace(1) @__{it}_{section}"));
        let size =
            self.emit(format!("sub i32 ptrtoint ({stop} to i32), ptrtoint ({start} to i32)"));
        let offset = self.emit("shl i32 %slot, 2");
        let offset = self.emit(format!("urem i32 {offset}, {size}"));
        let word = self.emit(format!("getelementptr i8, {start}, i32 {offset}"));
        let value = self.emit(format!("load i32, ptr addrspace(1) {word}"));
        self.mix(&size, &value)
    }

    /// For a kernel with no other LDS, so that the variable is at offset 0. Only its linkage or a
    /// list of used symbols keeps it and the store alive.
    pub(super) fn read_lds_in_assembly(&mut self) -> String {
        let linkage = self.choose(&["", "internal"]);
        let name =
            self.define("tile", linkage, &format!("addrspace(3) global [{SLOTS} x i32] poison"));
        if linkage == "internal" {
            self.symbols.keep(&name, 3);
        }
        let word =
            self.emit(format!("getelementptr inbounds i32, ptr addrspace(3) {name}, i32 %slot"));
        self.line(format!("store i32 %x, ptr addrspace(3) {word}"));
        let offset = self.emit("shl i32 %slot, 2");
        let assembly = r#""ds_read_b32 $0, $1\0As_waitcnt lgkmcnt(0)", "=v,v,~{memory}""#;
        self.emit(format!("call i32 asm sideeffect {assembly}(i32 {offset})"))
    }

    pub(super) fn define(&mut self, stem: &str, linkage: &str, rest: &str) -> String {
        let name = self.symbols.name(&mut self.rng, stem, linkage);
        self.symbols.variables.push((name.clone(), format!("{name} = {linkage} {rest}")));
        name
    }

    /// Changes this slot's word of a variable, and returns what it held.
    fn count(&mut self) -> String {
        if self.pools.counters.is_empty() || self.one_in(3) {
            let mut name =
                self.variable("counter", 1, &format!("global [{SLOTS} x i32] zeroinitializer"));
            let is_link = self.one_in(4);
            if is_link {
                name =
                    self.variable("link", 1, &format!("global ptr addrspace(1) {name}, align 8"));
            }
            self.pools.counters.push((name, is_link));
        }
        let (mut base, is_link) =
            self.pools.counters[self.rng.usize(..self.pools.counters.len())].clone();
        if is_link {
            base = self.emit(format!("load ptr addrspace(1), ptr addrspace(1) {base}"));
        }
        let word =
            self.emit(format!("getelementptr inbounds i32, ptr addrspace(1) {base}, i32 %slot"));
        let (old, step) =
            (self.emit(format!("load i32, ptr addrspace(1) {word}")), self.rng.u8(1..).to_string());
        let new = self.mix(&old, &step);
        self.line(format!("store i32 {new}, ptr addrspace(1) {word}"));
        old
    }

    fn table(&mut self) -> Table {
        if self.pools.tables.is_empty() || self.one_in(5) {
            let words = [(); TABLE_WORDS].map(|()| format!("i32 {}", self.rng.u16(..))).join(", ");
            let space = self.choose(&[1, 4, 4]);
            let name =
                self.variable("table", space, &format!("constant [{TABLE_WORDS} x i32] [{words}]"));
            let cursors = self.variable(
                "cursors",
                1,
                &format!("global [{SLOTS} x ptr addrspace({space})] zeroinitializer"),
            );
            self.pools.tables.push(Table { name, space, cursors });
        }
        self.pools.tables[self.rng.usize(..self.pools.tables.len())].clone()
    }

    fn section(&mut self) {
        let (section, kind) =
            (format!("set{}", self.pools.sections.len()), self.choose(&["constant", "global"]));
        for _ in 0..self.rng.usize(2..5) {
            let (linkage, word) = (self.choose(&["internal", "internal", ""]), self.rng.u16(..));
            let name = self.define(
                "member",
                linkage,
                &format!("addrspace(1) {kind} i32 {word}, section \"{section}\""),
            );
            self.symbols.keep(&name, 1);
        }
        for end in ["start", "stop"] {
            let name = format!("@__{end}_{section}");
            self.symbols.variables.push((
                name.clone(),
                format!("{name} = external hidden addrspace(1) global [0 x i32]"),
            ));
        }
        self.pools.sections.push(section);
    }
}
