//! Flat pointers into arrays, as a C compiler writes them: every offset is `inbounds`, and nothing
//! tests for a segment. Whatever goes wrong here is of the optimiser's own making.

use super::{CELL, Generator, SLOTS};

const WORDS: usize = CELL / 4;

impl Generator {
    pub(super) fn through_array(&mut self) -> String {
        // Added to an index that is as far below the element, and so may be outside the array.
        let step = self.choose(&[1, 1, 3, 70_000, 1 << 31]);
        let (space, other) = (self.choose(&[3, 3, 5]), self.choose(&[1, 1, 3, 5]));
        let pointer = self.element(space, step);
        let condition = self.condition();
        match self.rng.u8(..9) {
            0 => {
                let same = self.pass_through_memory(&pointer);
                self.emit(format!("load i32, ptr {same}"))
            }
            1 => {
                let read = self.function("ptr", "i32", |it| it.emit("load i32, ptr %p"));
                self.call("i32", &read, "ptr", &pointer)
            }
            2 => {
                let chosen = self.either(&condition, "ptr", |it, holds| {
                    it.element(if holds { space } else { other }, step)
                });
                self.emit(format!("load i32, ptr {chosen}"))
            }
            3 => {
                let (same, zero) = (self.pass_through_memory(&pointer), self.wide("%zero"));
                let [mine, theirs] = [&pointer, &same].map(|base| {
                    let index = self.emit(format!("add nsw i64 {zero}, 1"));
                    self.emit(format!("getelementptr inbounds i32, ptr {base}, i64 {index}"))
                });
                self.truth(format!("icmp eq ptr {mine}, {theirs}"))
            }
            4 => {
                let best = self.emit(format!("select i1 {condition}, ptr null, ptr {pointer}"));
                let next =
                    self.emit(format!("getelementptr inbounds i8, ptr {pointer}, i32 %zero"));
                let order = self.choose(&["ugt", "ule"]);
                self.truth(format!("icmp {order} ptr {next}, {best}"))
            }
            5 => self.beside_sentinel(&pointer, &condition),
            6 | 7 => {
                let chosen = self.same_element([space, other], step, &condition);
                self.emit(format!("load i32, ptr {chosen}"))
            }
            _ => {
                let frozen = self.emit(format!("freeze ptr {pointer}"));
                self.emit(format!("load i32, ptr {frozen}"))
            }
        }
    }

    fn element(&mut self, space: u32, step: i64) -> String {
        let (array, word) = self.array(space);
        let index = self.index(&word, step);
        self.emit(format!("getelementptr inbounds i32, ptr {array}, i64 {index}"))
    }

    /// One index into either of two arrays, as in `inside ? tile[i + 1] : image[i + 1]`.
    fn same_element(&mut self, spaces: [u32; 2], step: i64, condition: &str) -> String {
        let arrays = spaces.map(|space| {
            let (array, word) = self.array(space);
            self.emit(format!("getelementptr inbounds i32, ptr {array}, i64 {word}"))
        });
        let index = self.index("0", step);
        let element = |it: &mut Self, holds: bool| {
            let array = &arrays[usize::from(holds)];
            it.emit(format!("getelementptr inbounds i32, ptr {array}, i64 {index}"))
        };
        let is_branch = self.rng.bool();
        self.either(condition, "ptr", |it, holds| {
            if is_branch {
                it.log("i32", &u8::from(holds).to_string());
            }
            element(it, holds)
        })
    }

    /// A flat pointer to an array, and the index of a word of this slot's that is set.
    fn array(&mut self, space: u32) -> (String, String) {
        let (array, cell) = match space {
            5 => (self.alloca("[4 x i32]"), "%zero".to_owned()),
            1 => ("%log".to_owned(), self.emit(format!("add i32 %slot, {SLOTS}"))),
            _ => (self.cells(space), "%slot".to_owned()),
        };
        let (array, cell) = (format!("ptr addrspace({space}) {array}"), self.wide(&cell));
        let word = self.emit(format!("mul nsw i64 {cell}, {WORDS}"));
        let place = self.emit(format!("getelementptr inbounds i32, {array}, i64 {word}"));
        let mark = self.rng.u16(..);
        self.line(format!("store i32 {mark}, ptr addrspace({space}) {place}"));
        (self.emit(format!("addrspacecast {array} to ptr")), word)
    }

    /// `word` as the sum of `step` and a number that the optimiser does not know.
    fn index(&mut self, word: &str, step: i64) -> String {
        let below = self.emit(format!("sub nsw i64 {word}, {step}"));
        let logged = self.log("i64", &below);
        let below = self.emit(format!("load volatile i64, ptr addrspace(1) {logged}"));
        let zero = self.wide("%zero");
        let step = match self.one_in(3) {
            true => self.emit(format!("xor i64 {zero}, {step}")),
            false => step.to_string(),
        };
        self.emit(format!("add nsw i64 {below}, {step}"))
    }

    /// A slot is filled with a number, and then gets the pointer on some paths.
    fn beside_sentinel(&mut self, pointer: &str, condition: &str) -> String {
        let (slot, byte) = (self.alloca("[2 x ptr]"), self.choose(&[1, -1]));
        let slot = format!("ptr addrspace(5) {slot}");
        self.line(format!("call void @llvm.memset.p5.i64({slot}, i8 {byte}, i64 16, i1 false)"));
        self.either(condition, "i32", |it, holds| {
            if holds {
                it.line(format!("store ptr {pointer}, {slot}"));
            }
            "0".into()
        });
        let held = self.emit(format!("load ptr, {slot}"));
        let same = self.pass_through_memory(&held);
        let number = self.emit(format!("ptrtoint ptr {same} to i64"));
        let sentinel = i64::from_ne_bytes([byte as u8; 8]);
        let is_set = self.emit(format!("icmp ne i64 {number}, {sentinel}"));
        self.either(&is_set, "i32", |it, is_set| {
            if is_set { it.emit(format!("load i32, ptr {held}")) } else { "-1".into() }
        })
    }

    fn wide(&mut self, number: &str) -> String {
        self.emit(format!("sext i32 {number} to i64"))
    }

    fn truth(&mut self, comparison: String) -> String {
        let holds = self.emit(comparison);
        self.emit(format!("zext i1 {holds} to i32"))
    }
}
