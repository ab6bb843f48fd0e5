//! Operations across lanes whose only use is behind a branch. Moving one there is right only if the
//! branch is uniform, and most of these merely look it.

use super::Generator;

impl Generator {
    /// Only at the top of a kernel, where the optimiser cannot change which lanes take part.
    pub(super) fn vote(&mut self) {
        let (condition, is_decided) = match self.rng.u8(..8) {
            0..3 => (self.test_of_id(), "true".into()),
            3 | 4 => (self.test_of_stack(), "true".into()),
            5 | 6 => self.test_of_undef(),
            _ => (self.emit("icmp eq i32 %zero, 0"), "true".into()),
        };
        let width = self.wave_size;
        let kind = self.rng.u8(..4);
        let votes = match kind {
            0 => self.emit("call i32 @llvm.amdgcn.readfirstlane.i32(i32 %slot)"),
            1 => self.emit("call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 %slot, i32 0)"),
            _ => {
                let wish = self.emit("icmp ne i32 %slot, 3");
                self.emit(format!("call i{width} @llvm.amdgcn.ballot.i{width}(i1 {wish})"))
            }
        };
        let is_wide = width == 64 && kind > 1;
        self.either(&condition, "i32", |it, taken| {
            if taken {
                let votes = if is_wide { it.fold(&votes) } else { votes.clone() };
                // Its input stays alive, so that the move costs no register.
                let value = it.mix(&votes, "%slot");
                let shown = it.emit(format!("select i1 {is_decided}, i32 {value}, i32 0"));
                it.record(&shown);
            }
            "0".into()
        });
    }

    fn fold(&mut self, wide: &str) -> String {
        let rest = self.emit(format!("urem i64 {wide}, 4294967291"));
        self.emit(format!("trunc i64 {rest} to i32"))
    }

    /// Uniform if each wave lies within one row of the group.
    fn test_of_id(&mut self) -> String {
        let width = self.wave_size;
        match self.rng.u8(..4) {
            0 => self.emit(format!("icmp uge i32 %x, {width}")),
            1 => {
                let wave = self.emit(format!("lshr i32 %x, {}", width.ilog2()));
                self.emit(format!("icmp eq i32 {wave}, 0"))
            }
            _ => {
                let row = self.rng.u8(..2);
                self.emit(format!("icmp eq i32 %y, {row}"))
            }
        }
    }

    /// All lanes read one private address, and each finds its own value.
    fn test_of_stack(&mut self) -> String {
        let (own, pair) = (
            self.alloca("<2 x i32>"),
            self.emit("insertelement <2 x i32> zeroinitializer, i32 %slot, i32 0"),
        );
        self.line(format!("store <2 x i32> {pair}, ptr addrspace(5) {own}"));
        let (from, all) = (format!("ptr addrspace(5) align 8 {own}"), "<2 x i1> splat (i1 true)");
        let back = match self.rng.u8(..4) {
            0 => self.emit(format!("load volatile <2 x i32>, ptr addrspace(5) {own}")),
            1 => self.emit(format!(
                "call <2 x i32> @llvm.masked.load.v2i32.p5({from}, {all}, <2 x i32> poison)"
            )),
            _ => self.emit(format!("call <2 x i32> @llvm.vp.load.v2i32.p5({from}, {all}, i32 2)")),
        };
        let value = self.emit(format!("extractelement <2 x i32> {back}, i32 0"));
        self.emit(format!("icmp ult i32 {value}, 8"))
    }

    /// Some lanes have a uniform zero and the others nothing. Also returns which lanes have it.
    fn test_of_undef(&mut self) -> (String, String) {
        let (nothing, limit) = (self.choose(&["undef", "undef", "poison"]), self.rng.u8(2..20));
        let zero = self.define("zero", "", "addrspace(1) global i32 0");
        let is_known = |it: &mut Self| it.emit(format!("icmp ult i32 %slot, {limit}"));
        let lookup = |it: &mut Self| {
            let is_known = is_known(it);
            it.either(&is_known, "i32", |it, is_known| {
                if is_known {
                    it.emit(format!("load i32, ptr addrspace(1) {zero}"))
                } else {
                    nothing.into()
                }
            })
        };
        let maybe = if self.one_in(3) {
            lookup(self)
        } else {
            let callee = self.function("i32", "i32", lookup);
            self.call("i32", &callee, "i32", "0")
        };
        let value = self.emit(format!("freeze i32 {maybe}"));
        (self.emit(format!("icmp eq i32 {value}, 0")), is_known(self))
    }
}
