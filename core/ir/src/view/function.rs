//! Functions, their blocks and their values.

use std::{fmt::Write, ops::Range};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Attributes, BlockId, ConstantId, EntityRef, Opcode, Operand, Position, PrimaryMap,
    SourceVariableId, Symbol, TypeId, ValueId,
};
use crate::edit::Role;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub symbol: Symbol,
    pub calling_convention: CallingConvention,
    pub attributes: Attributes,
    /// For an intrinsic that the engine knows, its name without type suffixes.
    pub intrinsic: Option<String>,
    /// For an AMDGPU intrinsic, its result and parameter types as LLVM prints them.
    pub type_names: Vec<String>,
    /// The type of the function as a whole, to compare with [`super::Call::signature`].
    pub signature: TypeId,
    pub return_type: TypeId,
    pub variadic: bool,
    /// For an OpenCL block that `enqueue_kernel` launches. LLVM exports it whatever its linkage.
    pub has_runtime_handle: bool,
    /// Its role, if other batches hold it too. Its code must then owe nothing to its callers in this one.
    pub shared_as: Option<Role>,
    /// The numbers of `!reqd_work_group_size`. It is well formed if there are three.
    pub required_work_group_size: Option<Vec<u64>>,
    /// The constants that it holds outside its instructions: its personality, and its prefix and
    /// prologue data. Those that it lacks may show as nulls.
    pub attached: Vec<ConstantId>,
    pub position: Option<Position>,
    pub argument_count: u32,
    /// The arguments, then every instruction in the order of the text.
    pub values: PrimaryMap<ValueId, Value>,
    /// Empty for a declaration.
    pub blocks: PrimaryMap<BlockId, Block>,
}

impl Function {
    pub fn name(&self) -> &str {
        &self.symbol.name
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn is_kernel(&self) -> bool {
        self.calling_convention.is_kernel()
    }

    /// Authors do not edit those.
    pub fn is_of_device_library(&self) -> bool {
        ["__ockl_", "__ocml", "__clc_"].iter().any(|prefix| self.name().starts_with(prefix))
    }

    /// The size that its features ask for. Every definition of a module that was read has one.
    pub fn wave_size(&self) -> Option<u32> {
        crate::settings::wave_size_of(self.attributes.get("target-features")?)
    }

    pub fn arguments(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.argument_count as usize).map(ValueId::new)
    }

    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = (ValueId, &Value)> {
        self.values.iter().skip(self.argument_count as usize)
    }

    pub fn terminator(&self, block: BlockId) -> &Value {
        &self.values[self.blocks[block].terminator()]
    }

    /// A branch that has lost its line goes by its condition's, or by the last of its block.
    pub fn position_of(&self, id: ValueId) -> Option<Position> {
        let (value, at) = (&self.values[id], |id: ValueId| self.values[id].position);
        let block = &self.blocks[value.block];
        if value.position.is_some() || self.position.is_none() || block.terminator() != id {
            return value.position;
        }
        let condition = value.operands.first().and_then(|operand| operand.value());
        condition.and_then(at).or_else(|| block.instructions().rev().find_map(at))
    }

    /// A value as LLVM prints it: `%x`, `%7`, `%"a b"`. `None` for one without a result.
    pub fn value_name(&self, value: ValueId) -> Option<String> {
        let value = &self.values[value];
        value.has_result.then(|| local_name(&value.name, value.slot))
    }

    /// A block as LLVM prints it in a branch: `%loop`, `%12`.
    pub fn block_name(&self, block: BlockId) -> String {
        local_name(&self.blocks[block].name, self.blocks[block].slot)
    }
}

fn local_name(name: &str, slot: u32) -> String {
    if name.is_empty() {
        return format!("%{slot}");
    }
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if name.bytes().all(plain) && !name.as_bytes()[0].is_ascii_digit() {
        return format!("%{name}");
    }
    let mut quoted = String::from("%\"");
    for byte in name.bytes() {
        match byte {
            b'\\' => quoted.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => quoted.push(char::from(byte)),
            _ => _ = write!(quoted, "\\{byte:02X}"),
        }
    }
    quoted + "\""
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub name: Box<str>,
    /// The number that LLVM prints for it, if it has no name.
    pub slot: u32,
    /// The indices of its instructions in [`Function::values`]. Never empty.
    pub range: Range<u32>,
    /// In the terminator's order, with repeats: true before false, a switch's default first.
    pub successors: SmallVec<[BlockId; 2]>,
}

impl Block {
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        self.range.clone().map(ValueId::from_u32)
    }

    pub fn terminator(&self) -> ValueId {
        ValueId::from_u32(self.range.end - 1)
    }
}

/// An argument or an instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Value {
    pub opcode: Opcode,
    pub ty: TypeId,
    /// In LLVM's order, without basic blocks. Each [`Opcode`] says what they are.
    pub operands: SmallVec<[Operand; 3]>,
    /// The entry block, for an argument.
    pub block: BlockId,
    pub name: Box<str>,
    /// The number that LLVM prints for it, if it has a result and no name.
    pub slot: u32,
    /// Whether its type is other than `void`.
    pub has_result: bool,
    pub position: Option<Position>,
    /// The variable of the source that it is, or a part of, or for an alloca the address of.
    pub variable: Option<SourceVariableId>,
}

impl Value {
    /// What a call calls.
    pub fn called_operand(&self) -> Option<Operand> {
        matches!(self.opcode, Opcode::Call(_)).then(|| self.operands.last().copied())?
    }

    /// What a call passes. Empty for any other value.
    pub fn call_arguments(&self) -> &[Operand] {
        match &self.opcode {
            Opcode::Call(call) => &self.operands[..call.argument_count as usize],
            _ => &[],
        }
    }

    /// Which operand is the address, for a load, a store or an atomic instruction.
    pub fn address_index(&self) -> Option<usize> {
        match self.opcode {
            Opcode::Load(_) | Opcode::AtomicRmw(..) | Opcode::CmpXchg(_) => Some(0),
            Opcode::Store(_) => Some(1),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub in_register: bool,
    pub by_value: bool,
    pub by_reference: bool,
    /// An intrinsic's parameter that must be a constant.
    pub immediate: bool,
}

/// LLVM's number for a calling convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallingConvention(pub u32);

impl CallingConvention {
    pub const C: Self = Self(0);
    pub const SPIR_KERNEL: Self = Self(76);
    pub const COMPUTE_SHADER: Self = Self(90);
    pub const KERNEL: Self = Self(91);
    pub const GFX: Self = Self(100);

    pub fn is_kernel(self) -> bool {
        matches!(self, Self::KERNEL | Self::SPIR_KERNEL)
    }

    /// A PAL or Mesa shader stage, or a function that one chains to.
    pub fn is_shader(self) -> bool {
        matches!(self.0, 87..=90 | 93 | 95 | 96 | 104 | 105)
    }

    /// A shader, or a function with the convention that shaders call.
    pub fn is_graphics(self) -> bool {
        self.is_shader() || matches!(self.0, 100 | 124)
    }

    /// Launched by the hardware, never called.
    pub fn is_entry(self) -> bool {
        self.is_kernel() || (self.is_shader() && !matches!(self.0, 104 | 105))
    }

    /// As LLVM's text spells it.
    pub fn keyword(self) -> String {
        String::from(match self.0 {
            0 => "ccc",
            8 => "fastcc",
            9 => "coldcc",
            71 => "ptx_kernel",
            75 => "spir_func",
            76 => "spir_kernel",
            87 => "amdgpu_vs",
            88 => "amdgpu_gs",
            89 => "amdgpu_ps",
            90 => "amdgpu_cs",
            91 => "amdgpu_kernel",
            93 => "amdgpu_hs",
            95 => "amdgpu_ls",
            96 => "amdgpu_es",
            100 => "amdgpu_gfx",
            other => return format!("cc {other}"),
        })
    }
}
