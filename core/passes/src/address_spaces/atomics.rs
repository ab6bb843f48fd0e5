//! Predicts which `atomicrmw` instructions LLVM 22 lowers to a compare-and-swap loop.

use wavesmith_ir::{
    gpu::Gpu,
    view::{AddressSpace, AtomicHints, AtomicOp, Function, Module, Type, TypeKind},
};

/// An `atomicrmw` as the code generator will see it, after the edits.
#[derive(Clone, Copy)]
pub struct Atomic<'a> {
    pub gpu: &'a Gpu,
    pub function: &'a Function,
    pub operation: AtomicOp,
    pub data: Data,
    pub space: AddressSpace,
    pub hints: AtomicHints,
    pub operand_is_zero: bool,
    pub result_is_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    /// An integer or a pointer of so many bytes.
    Bits(u64),
    F32,
    F64,
    TwoHalves,
    TwoBFloats,
    /// Any other floating-point type of so many bytes.
    Other(u64),
}

impl Data {
    pub fn of(module: &Module, ty: &Type) -> Self {
        match ty.kind {
            TypeKind::Int { .. } | TypeKind::Pointer(_) => Self::Bits(ty.size),
            TypeKind::Float { bits: 32 } => Self::F32,
            TypeKind::Float { bits: 64 } => Self::F64,
            TypeKind::Vector { element, length: 2 } => match module.types[element].kind {
                TypeKind::Float { bits: 16 } => Self::TwoHalves,
                TypeKind::BFloat => Self::TwoBFloats,
                _ => Self::Other(ty.size),
            },
            _ => Self::Other(ty.size),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reason {
    NoInstruction,
    Denormals,
    FineGrained,
}

impl Atomic<'_> {
    /// `None` if it needs no loop.
    pub fn loop_reason(&self) -> Option<Reason> {
        use AtomicOp::*;
        // A lane's own memory needs no atomics.
        if self.space == AddressSpace::PRIVATE {
            return None;
        }
        if !self.has_instruction() {
            return Some(Reason::NoInstruction);
        }
        let AtomicHints { system_scope, no_fine_grained_memory, no_remote_memory, .. } = self.hints;
        let agent_atomics = self.has("agent-scope-fine-grained-remote-memory-atomics");
        let works_anywhere = matches!(self.space, AddressSpace::LDS | AddressSpace::REGION)
            || self.has("emulated-system-scope-atomics")
            || no_fine_grained_memory
            || (agent_atomics && !system_scope);
        let is_safe = match self.operation {
            Xchg | Add => true,
            FAdd if self.flushes_unasked() => return Some(Reason::Denormals),
            FAdd | FMin | FMax => works_anywhere || (agent_atomics && no_remote_memory),
            // LLVM turns these into an addition of zero.
            Sub | Or | Xor if self.operand_is_zero => true,
            _ => works_anywhere || no_remote_memory,
        };
        (!is_safe).then_some(Reason::FineGrained)
    }

    /// Each smallest set of metadata that would avoid the loop.
    pub fn remedies(&self) -> Vec<String> {
        let with = |denormals: bool, fine: bool, remote: bool| {
            let mut other = *self;
            other.hints.ignore_denormal_mode |= denormals;
            other.hints.no_fine_grained_memory |= fine;
            other.hints.no_remote_memory |= remote;
            other.loop_reason().is_none()
        };
        const DENORMALS: &str = "!amdgpu.ignore.denormal.mode";
        if with(true, false, false) {
            return vec![DENORMALS.to_owned()];
        }
        let promises =
            [("!amdgpu.no.fine.grained.memory", true), ("!amdgpu.no.remote.memory", false)];
        let remedy = |(name, fine): (&str, bool)| {
            if with(false, fine, !fine) {
                return Some(name.to_owned());
            }
            with(true, fine, !fine).then(|| format!("{name} with {DENORMALS}"))
        };
        promises.into_iter().filter_map(remedy).collect()
    }

    fn has_instruction(&self) -> bool {
        use AtomicOp::*;
        match (self.operation, self.data) {
            (Xchg, Data::Bits(4 | 8) | Data::F32 | Data::F64) => true,
            // Narrow ones are widened to a word, if that leaves the other bytes alone.
            (And | Or | Xor, Data::Bits(..=8)) => true,
            (Add | Sub, Data::Bits(..=8)) if self.operand_is_zero => true,
            (Add | Sub | Max | Min | UMax | UMin | UIncWrap | UDecWrap, Data::Bits(4 | 8)) => true,
            (USubCond, Data::Bits(4)) => self.has("gfx12-insts"),
            (USubSat, Data::Bits(4)) => self.has("gfx10-3-insts"),
            (FAdd, _) => self.has_float_add(),
            (FMin | FMax, Data::F32 | Data::F64) => match (self.space, self.data) {
                (AddressSpace::LDS, _) => true,
                (AddressSpace::REGION, _) => false,
                (AddressSpace::FLAT, Data::F32) => self.has("atomic-fmin-fmax-flat-f32"),
                (AddressSpace::FLAT, _) => self.has("atomic-fmin-fmax-flat-f64"),
                (_, Data::F32) => self.has("atomic-fmin-fmax-global-f32"),
                _ => self.has("atomic-fmin-fmax-global-f64"),
            },
            _ => false,
        }
    }

    fn has_float_add(&self) -> bool {
        let unused = !self.result_is_used;
        let global_f32 =
            self.has(if unused { "atomic-fadd-no-rtn-insts" } else { "atomic-fadd-rtn-insts" });
        match (self.space, self.data) {
            (_, Data::Bits(_) | Data::Other(_)) => false,
            (AddressSpace::LDS, Data::F32) => self.has("gfx8-insts"),
            (AddressSpace::LDS, Data::F64) => self.has("gfx90a-insts") || self.has("gfx1250-insts"),
            (AddressSpace::LDS, _) => self.has("atomic-ds-pk-add-16-insts"),
            (_, Data::F64) => self.has("flat-buffer-global-fadd-f64-inst"),
            // Without a flat instruction, LLVM branches on the space.
            (AddressSpace::FLAT, Data::F32) => self.has("flat-atomic-fadd-f32-inst") || global_f32,
            (AddressSpace::FLAT, _) => self.has("atomic-flat-pk-add-16-insts"),
            (_, Data::F32) => global_f32,
            (_, Data::TwoHalves) => {
                self.has("atomic-buffer-global-pk-add-f16-insts")
                    || (unused && self.has("atomic-buffer-global-pk-add-f16-no-rtn-insts"))
            }
            (AddressSpace::BUFFER_FAT_POINTER, _) => self.has("atomic-buffer-pk-add-bf16-inst"),
            _ => self.has("atomic-global-pk-add-bf16-inst"),
        }
    }

    /// Whether the instruction would flush denormals that the function wants kept.
    fn flushes_unasked(&self) -> bool {
        let attributes = &self.function.attributes;
        let mode = attributes.get("denormal-fp-math-f32").or(attributes.get("denormal-fp-math"));
        self.data == Data::F32
            && self.space != AddressSpace::LDS
            && !self.has("memory-atomic-fadd-f32-denormal-support")
            && !self.hints.ignore_denormal_mode
            && !matches!(mode, Some("preserve-sign" | "preserve-sign,preserve-sign"))
    }

    fn has(&self, feature: &str) -> bool {
        self.function.attributes.feature(feature).unwrap_or_else(|| self.gpu.has(feature))
    }
}
