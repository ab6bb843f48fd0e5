//! LLVM's text, read into as much structure as running it takes.
//!
//! An instruction, type or constant that is not known here is an error. Attributes and metadata are
//! kept by name, for the interpreter to check those that it knows.

mod instruction;
mod layout;
mod lexer;
mod module;
mod operand;

use std::rc::Rc;

pub use layout::Layout;
pub use module::parse;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Int(u32),
    /// An IEEE format, by its width.
    Float(u32),
    /// By its address space.
    Pointer(u32),
    Vector(usize, Rc<Type>),
    Array(usize, Rc<Type>),
    Struct {
        fields: Rc<[Type]>,
        packed: bool,
    },
}

impl Type {
    /// A vector's element, or the type itself.
    pub fn scalar(&self) -> &Self {
        if let Self::Vector(_, element) = self { element } else { self }
    }

    /// How many parts a vector, array or struct has.
    pub fn count(&self) -> Option<usize> {
        match self {
            Self::Vector(count, _) | Self::Array(count, _) => Some(*count),
            Self::Struct { fields, .. } => Some(fields.len()),
            _ => None,
        }
    }

    pub fn part(&self, index: usize) -> &Self {
        match self {
            Self::Vector(_, element) | Self::Array(_, element) => element,
            Self::Struct { fields, .. } => &fields[index],
            _ => self,
        }
    }

    pub fn space(&self) -> Option<u32> {
        if let Self::Pointer(space) = self.scalar() { Some(*space) } else { None }
    }

    /// The width of a scalar or a vector.
    pub fn bits(&self) -> u32 {
        match self {
            Self::Int(bits) | Self::Float(bits) => *bits,
            Self::Pointer(2 | 3 | 5 | 6) => 32,
            Self::Pointer(_) => 64,
            Self::Vector(count, element) => *count as u32 * element.bits(),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct Module {
    pub layout: Layout,
    pub symbols: Vec<Symbol>,
}

pub struct Symbol {
    pub name: String,
    pub linkage: Linkage,
    pub definition: Definition,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Internal,
    Weak,
    Strong,
}

pub enum Definition {
    /// Another module has it, whether or not this one shows its value.
    Elsewhere,
    Variable(Variable),
    Function(Function),
}

pub struct Variable {
    pub space: u32,
    pub initialiser: Operand,
    pub is_constant: bool,
    pub section: Option<String>,
    pub align: Option<u64>,
}

pub struct Function {
    pub attributes: Attributes,
    pub prefix: Option<Operand>,
    /// They have the first slots.
    pub parameters: Vec<(Type, Attributes)>,
    /// The name of each slot.
    pub slots: Vec<String>,
    /// The entry comes first.
    pub blocks: Vec<Vec<Instruction>>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub ty: Type,
    /// In LLVM's order, so a callee comes last.
    pub operands: Vec<Operand>,
    /// Also its flags, its predicate and its metadata.
    pub attributes: Attributes,
    pub slot: Option<usize>,
    /// Its place in the function, which counts the parameters too.
    pub position: usize,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub enum Opcode {
    /// Arithmetic, a comparison, a cast or an operation on vectors, by its name.
    Pure(String),
    ExtractValue(Vec<usize>),
    InsertValue(Vec<usize>),
    Freeze,
    Gep(Type),
    Alloca(Type),
    Load,
    Store,
    AtomicRmw(String),
    CmpXchg,
    Fence,
    Call,
    /// By its name without `llvm.` and without types.
    Intrinsic(String),
    Assembly(String),
    /// The block that each operand comes from.
    Phi(Vec<usize>),
    /// Any branch: the first target, unless the operand equals the case of a later one.
    Branch {
        targets: Vec<usize>,
        cases: Vec<u128>,
    },
    Return,
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: Type,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Slot(usize),
    Bits(u128),
    Zero,
    Undef,
    Poison,
    Symbol(String),
    Parts(Vec<Operand>),
    Expression(Box<Instruction>),
}

impl Operand {
    /// Visits it and all the constants that it is made of.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            Kind::Parts(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Kind::Expression(it) => it.operands.iter().for_each(|part| part.walk(visit)),
            _ => {}
        }
    }
}

/// Names, each with the words of its value.
#[derive(Clone, Debug, Default)]
pub struct Attributes(Vec<(String, Vec<String>)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&[String]> {
        self.0.iter().find(|(it, _)| it == name).map(|(_, words)| &words[..])
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The numbers in its value.
    pub fn numbers(&self, name: &str) -> Option<Vec<i128>> {
        Some(self.get(name)?.iter().filter_map(|word| word.parse().ok()).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}
