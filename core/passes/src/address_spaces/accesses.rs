//! The instructions and intrinsics that take an address, and the spaces that each can take it in.

use wavesmith_ir::{
    pointer_edit::Overload::{self, Operand as Of, Result},
    view::{AddressSpace, Module, Opcode, Value},
};

/// What an instruction does with one of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    /// A write, or an atomic of any kind.
    Write,
    /// An access that exists for global memory alone.
    GlobalOnly,
    /// The source of a copy to LDS: global memory or a buffer.
    GlobalOrBuffer,
    /// An access that must stay as it is.
    Volatile,
    /// An access whose intrinsic is declared for flat pointers alone.
    Fixed,
    /// No access: a question about the pointer, or a hint.
    Query,
    /// No access: it takes the bits of a 64-bit address.
    Base,
}

impl Role {
    pub fn is_access(self) -> bool {
        !matches!(self, Self::Query | Self::Base)
    }

    /// The space to use for a pointer that is in `space`.
    pub fn target(self, space: AddressSpace) -> Option<AddressSpace> {
        match (self, space) {
            (Self::Volatile | Self::Fixed, _) | (Self::Write, AddressSpace::CONSTANT_32) => None,
            // No instruction writes to the constant space, and its addresses are global ones.
            (Self::Write | Self::GlobalOnly, AddressSpace::CONSTANT) => Some(AddressSpace::GLOBAL),
            (Self::GlobalOrBuffer, AddressSpace::BUFFER_FAT_POINTER) => Some(space),
            (Self::GlobalOrBuffer, _) => Self::GlobalOnly.target(space),
            (Self::GlobalOnly | Self::Base, _) => space.is_global_memory().then_some(space),
            _ => Some(space),
        }
    }
}

#[derive(Default)]
pub struct Addresses {
    operands: [Option<(u32, Role)>; 2],
    /// Empty unless it is an intrinsic.
    pub overloads: &'static [Overload],
    /// The intrinsic to call once the address is global.
    pub global_form: Option<&'static str>,
}

impl Addresses {
    pub fn operands(&self) -> impl Iterator<Item = (u32, Role)> + use<> {
        self.operands.into_iter().flatten()
    }
}

pub fn addresses(module: &Module, value: &Value) -> Option<Addresses> {
    let (operand, access) = match value.opcode {
        Opcode::Store(access) => (1, access),
        Opcode::Load(access) | Opcode::AtomicRmw(_, access) | Opcode::CmpXchg(access) => {
            (0, access)
        }
        Opcode::Call(call) => {
            let mut found = intrinsic(module, value)?;
            if call.has_bundles || call.must_tail {
                found.global_form = None;
                for (_, role) in found.operands.iter_mut().flatten() {
                    *role = if role.is_access() { Role::Fixed } else { return None };
                }
            }
            return Some(found);
        }
        _ => return None,
    };
    let role = match operand {
        _ if access.volatile => Role::Volatile,
        0 if !access.atomic => Role::Read,
        _ => Role::Write,
    };
    Some(Addresses { operands: [Some((operand, role)), None], ..Addresses::default() })
}

fn intrinsic(module: &Module, call: &Value) -> Option<Addresses> {
    let one = |operand, role, overloads| Addresses {
        operands: [Some((operand, role)), None],
        overloads,
        global_form: None,
    };
    let plain =
        |role| if module.integer(call.operands[3]) == Some(0) { role } else { Role::Volatile };
    // GlobalISel selects the flat instruction for the flat intrinsic, whatever its address is.
    let atomic = |name| Addresses {
        global_form: Some(name),
        ..one(0, Role::GlobalOnly, &[Result, Of(0), Of(1)])
    };
    Some(match module.intrinsic(call)?.strip_prefix("llvm.")? {
        "memcpy" | "memcpy.inline" | "memmove" => Addresses {
            operands: [Some((0, plain(Role::Write))), Some((1, plain(Role::Read)))],
            overloads: &[Of(0), Of(1), Of(2)],
            global_form: None,
        },
        "memset" | "memset.inline" => one(0, plain(Role::Write), &[Of(0), Of(2)]),
        "experimental.memset.pattern" => one(0, plain(Role::Write), &[Of(0), Of(1), Of(2)]),
        "masked.load" | "masked.gather" => one(0, Role::Read, &[Result, Of(0)]),
        "masked.store" | "masked.scatter" => one(1, Role::Write, &[Of(0), Of(1)]),
        "masked.expandload" => one(0, Role::Fixed, &[]),
        "masked.compressstore" => one(1, Role::Fixed, &[]),
        "prefetch" | "is.constant" => one(0, Role::Query, &[Of(0)]),
        "objectsize" => one(0, Role::Query, &[Result, Of(0)]),
        "amdgcn.make.buffer.rsrc" => one(0, Role::Base, &[Result, Of(0)]),
        "amdgcn.load.to.lds" => one(0, Role::GlobalOrBuffer, &[Of(0)]),
        "amdgcn.flat.atomic.fmin.num" => atomic("llvm.amdgcn.global.atomic.fmin.num"),
        "amdgcn.flat.atomic.fmax.num" => atomic("llvm.amdgcn.global.atomic.fmax.num"),
        _ => return None,
    })
}
