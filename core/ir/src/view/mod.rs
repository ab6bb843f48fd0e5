//! A read-only view of an LLVM module, with what the analyses need and no more.
//!
//! Everything lives in flat tables and refers to other things by index, so a view is cheap to send
//! between processes, and no depth of nesting in a module can overflow the stack of its reader.

mod attributes;
mod function;
mod instruction;
mod names;
mod source;

pub use attributes::{Attributes, Effects, MemoryEffects, parse_numbers};
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use function::{Argument, Block, CallingConvention, Function, Value};
pub use instruction::{
    Access, AtomicHints, AtomicOp, BinaryOp, Call, CastOp, Gep, Opcode, Operand, Predicate,
};
pub use names::{CLANG_MARK, lasting_name, stem};
pub use source::{Position, Scope, Source, SourceVariable};

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

ids! {
    /// A function, defined or declared, by its position in the module.
    FunctionId "function",
    VariableId "variable",
    TypeId "type",
    /// A constant. Its operands always have smaller ids than it has.
    ConstantId "constant",
    /// A basic block of one function, by position. The entry is block 0.
    BlockId "block",
    /// An argument or instruction of one function, by position. Arguments come first.
    ValueId "value",
    ScopeId "scope",
    SourceVariableId "source_variable",
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub functions: PrimaryMap<FunctionId, Function>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub aliases: Vec<Alias>,
    pub types: PrimaryMap<TypeId, Type>,
    pub constants: PrimaryMap<ConstantId, Constant>,
    pub source: Source,
    /// Whether it has module-level assembly, which may define and use any symbol.
    pub has_assembly: bool,
    /// As its flags state it.
    pub dwarf_version: Option<u64>,
    /// The names of its named metadata, without the `!`.
    pub named_metadata: Vec<String>,
    /// How LLVM prints each value of each function. Empty unless details were asked for.
    pub texts: Vec<Vec<String>>,
    /// Whether it shows a unit as it was before constants were folded, and not as it is now.
    pub is_as_written: bool,
    /// Whether it holds units that happen to be compiled together.
    pub is_batch: bool,
    /// The major version of the LLVM that holds it.
    pub llvm_major: u32,
    /// The oldest major version whose faults that LLVM may have.
    pub oldest_faults: u32,
}

impl Module {
    pub fn text(&self, function: FunctionId, value: ValueId) -> Option<&str> {
        Some(self.texts.get(function.index())?.get(value.index())?)
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.functions.iter().filter(|(_, function)| function.is_defined())
    }

    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        self.definitions().filter(|(_, function)| function.is_kernel())
    }

    pub fn type_of(&self, function: &Function, operand: Operand) -> &Type {
        &self.types[match operand {
            Operand::Value(value) => function.values[value].ty,
            Operand::Constant(constant) => self.constants[constant].ty,
        }]
    }

    pub fn constant(&self, operand: Operand) -> Option<&ConstantKind> {
        match operand {
            Operand::Constant(constant) => Some(&self.constants[constant].kind),
            Operand::Value(_) => None,
        }
    }

    /// The value of an integer constant of at most 64 bits, zero-extended.
    pub fn integer(&self, operand: Operand) -> Option<u64> {
        match self.constant(operand)? {
            ConstantKind::Int(value) => Some(*value),
            _ => None,
        }
    }

    /// The function that `value` calls by name, if it is such a call.
    pub fn callee(&self, value: &Value) -> Option<FunctionId> {
        match self.constant(value.called_operand()?)? {
            ConstantKind::Function(function) => Some(*function),
            _ => None,
        }
    }

    /// The name of the intrinsic that `value` calls, without its type suffixes.
    pub fn intrinsic(&self, value: &Value) -> Option<&str> {
        self.functions[self.callee(value)?].intrinsic.as_deref()
    }

    /// The inline assembly that `value` calls.
    pub fn assembly(&self, value: &Value) -> Option<&InlineAssembly> {
        match self.constant(value.called_operand()?)? {
            ConstantKind::Assembly(assembly) => Some(assembly),
            _ => None,
        }
    }

    /// LDS or the stack, if a few casts and offsets lead from one of them to `pointer`.
    pub fn near_memory(&self, function: &Function, pointer: Operand) -> Option<AddressSpace> {
        const MAX_STEPS: usize = 16;
        let source = |&pointer: &Operand| match pointer {
            Operand::Value(id) => {
                let value = &function.values[id];
                matches!(value.opcode, Opcode::Gep(_) | Opcode::Cast(_)).then(|| value.operands[0])
            }
            Operand::Constant(id) => {
                self.constants[id].kind.operands().first().copied().map(Operand::Constant)
            }
        };
        let chain = std::iter::successors(Some(pointer), source).take(MAX_STEPS);
        let mut spaces = chain.map_while(|pointer| self.type_of(function, pointer).space());
        spaces.find(|space| matches!(*space, AddressSpace::LDS | AddressSpace::PRIVATE))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub symbol: Symbol,
    pub space: AddressSpace,
    /// In bytes, saturating.
    pub size: u64,
    /// As stated, or 0.
    pub alignment: u32,
    /// What its type asks for.
    pub natural_alignment: u32,
    pub initializer: Option<ConstantId>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub thread_local: bool,
}

impl Variable {
    /// Whether it only lists symbols that must not be deleted.
    pub fn is_used_list(&self) -> bool {
        USED_LISTS.contains(&self.symbol.name.as_str())
    }
}

pub const USED_LISTS: [&str; 2] = ["llvm.used", "llvm.compiler.used"];

/// An alias or an ifunc.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub symbol: Symbol,
    pub target: ConstantId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    /// Empty for a numbered symbol such as `@0`. Bytes that are not UTF-8 are replaced.
    pub name: String,
    /// The name as it is, if it is not UTF-8.
    pub raw_name: Option<Vec<u8>>,
    pub linkage: Linkage,
    pub hidden: bool,
    /// Whether it may share its address with another, as far as code in any module can tell.
    pub unnamed_address: bool,
    pub section: Option<String>,
    pub has_comdat: bool,
    /// Whether it has `!associated`, `!absolute_symbol` or a garbage collector.
    pub is_unusual: bool,
}

impl Symbol {
    pub fn raw_name(&self) -> &[u8] {
        self.raw_name.as_deref().unwrap_or(self.name.as_bytes())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Linkage {
    #[default]
    External,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Appending,
    Internal,
    Private,
    ExternalWeak,
    Common,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether LLVM may delete it when nothing refers to it.
    pub fn is_discardable(self) -> bool {
        self.is_local()
            || matches!(self, Self::LinkOnce | Self::LinkOnceOdr | Self::AvailableExternally)
    }

    /// Whether the linker may put a definition that behaves differently in this one's place.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::ExternalWeak | Self::Common)
    }

    /// Whether this very body is the one that runs. An ODR copy from elsewhere means the same, but
    /// may have been optimised differently, so it may need inputs that this one does not.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::External | Self::Internal | Self::Private)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    pub const REGION: Self = Self(2);
    pub const LDS: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32: Self = Self(6);
    pub const BUFFER_FAT_POINTER: Self = Self(7);
    pub const BUFFER_RESOURCE: Self = Self(8);
    pub const BUFFER_STRIDED_POINTER: Self = Self(9);

    /// Global or constant: a pointer has the same bits there as in the flat space.
    pub fn is_global_memory(self) -> bool {
        matches!(self, Self::GLOBAL | Self::CONSTANT)
    }
}

impl fmt::Display for AddressSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::FLAT => f.write_str("flat"),
            Self::GLOBAL => f.write_str("global"),
            Self::REGION => f.write_str("region"),
            Self::LDS => f.write_str("LDS"),
            Self::CONSTANT => f.write_str("constant"),
            Self::PRIVATE => f.write_str("private"),
            Self(other) => write!(f, "addrspace({other})"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    pub kind: TypeKind,
    /// The bytes that a store of it writes, saturating; 0 for a type without a fixed size.
    pub size: u64,
    /// How many levels of arrays, structures and vectors it has.
    pub depth: u32,
    /// Whether it is, or holds, a scalable vector.
    pub scalable: bool,
    /// The size of each field of a structure.
    pub fields: Box<[u64]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TypeKind {
    Void,
    Int { bits: u32 },
    Float { bits: u32 },
    BFloat,
    Pointer(AddressSpace),
    Vector { element: TypeId, length: u32 },
    Aggregate,
    Token,
    Other,
}

impl Type {
    /// The address space of a scalar pointer.
    pub fn space(&self) -> Option<AddressSpace> {
        match self.kind {
            TypeKind::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// The width of a scalar integer that fits in 64 bits.
    pub fn integer_bits(&self) -> Option<u32> {
        match self.kind {
            TypeKind::Int { bits: bits @ 1..=64 } => Some(bits),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constant {
    pub ty: TypeId,
    pub kind: ConstantKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ConstantKind {
    /// An integer of at most 64 bits, zero-extended.
    Int(u64),
    /// A null pointer or `zeroinitializer`.
    Zero,
    Undef,
    Poison,
    Function(FunctionId),
    Variable(VariableId),
    /// An index into [`Module::aliases`].
    Alias(u32),
    Expression {
        opcode: Opcode,
        operands: Vec<ConstantId>,
    },
    /// An array, structure or vector, with those of its elements that may refer to a symbol.
    Aggregate(Vec<ConstantId>),
    Assembly(Box<InlineAssembly>),
    /// A metadata operand, with its text if it is a string or a node of one string.
    Metadata(Option<String>),
    Other,
}

impl ConstantKind {
    pub fn operands(&self) -> &[ConstantId] {
        match self {
            Self::Expression { operands, .. } | Self::Aggregate(operands) => operands,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlineAssembly {
    pub text: String,
    pub constraints: String,
    pub side_effects: bool,
}
