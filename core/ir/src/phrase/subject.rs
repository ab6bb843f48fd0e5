//! What a phrase speaks of, and the types by which the catalogue asks for it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Phrase;
use crate::{
    Location,
    diagnostic::{cut, excerpt},
    gpu::Gpu,
    origin::Origin,
    target::Target,
    view::{self, AddressSpace, BlockId, FunctionId, Module, Opcode, ValueId},
};

/// The instances of a template library's functions have names of thousands of characters.
const MAX_SYMBOL_CHARS: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    Function(String),
    Variable(String),
    Local(Box<Local>),
    Place(Box<Location>),
    Number(u64),
    /// A name or a piece of code, such as a GPU, an attribute or a type.
    Text(String),
    /// The words of another program, or a line of the module.
    Quote(String),
    /// One argument of a command, exactly.
    Word(String),
    /// The module's file, whose name only the client knows.
    File,
    Phrase(Phrase),
    List(Vec<Subject>),
}

impl Subject {
    pub(super) fn visit(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Phrase(phrase) => phrase.visit(visit),
            Self::List(items) => items.iter_mut().for_each(|item| item.visit(visit)),
            _ => {}
        }
    }
}

/// A value or a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Local {
    /// As LLVM prints it, with its `%`.
    pub name: String,
    pub is_block: bool,
    /// `None` for the function that the phrase is told of.
    pub function: Option<String>,
    pub origin: Origin,
}

impl Local {
    pub fn value(module: &Module, function: FunctionId, value: ValueId) -> Self {
        let function = &module.functions[function];
        let name = function.value_name(value).unwrap_or_default();
        Self::new(function, &name, false, Origin::of(module, function, value))
    }

    /// Its place in the source is that of its first line.
    pub fn block(module: &Module, id: FunctionId, block: BlockId) -> Self {
        let function = &module.functions[id];
        let all = || function.blocks[block].instructions();
        let is_start = |value: &view::Value| {
            value.position.is_some() && !matches!(value.opcode, Opcode::Phi(_))
        };
        let first =
            function.position.and_then(|_| all().find(|&it| is_start(&function.values[it])));
        Self::block_of(module, id, first.unwrap_or(function.blocks[block].terminator()))
    }

    /// The block that holds an instruction, with that instruction's place in the source.
    pub fn block_of(module: &Module, function: FunctionId, instruction: ValueId) -> Self {
        let function = &module.functions[function];
        let origin = Origin {
            location: module.place(function.position_of(instruction)),
            ..Origin::default()
        };
        Self::new(function, &function.block_name(function.values[instruction].block), true, origin)
    }

    fn new(function: &view::Function, name: &str, is_block: bool, origin: Origin) -> Self {
        let function = Some(cut(function.name(), MAX_SYMBOL_CHARS));
        Self { name: excerpt(name), is_block, function, origin }
    }
}

/// What may be given where the catalogue asks for a `Type`.
pub trait Is<Type> {
    fn subject(&self) -> Subject;
}

/// The types of the catalogue, besides [`Local`], [`Location`], [`Phrase`], `Vec` and `Option`.
pub mod types {
    pub enum Function {}
    pub enum Variable {}
    pub enum Number {}
    pub enum Text {}
    pub enum Quote {}
    pub enum Word {}
    pub struct File;
}

macro_rules! conversions {
    ($($($given:ty),+ as $asked:ty: |$it:pat_param| $subject:expr;)*) => {$($(
        impl Is<$asked> for $given {
            fn subject(&self) -> Subject {
                let $it = self;
                $subject
            }
        }
    )+)*};
}

conversions! {
    str, String, Cow<'_, str> as types::Function: |it| Subject::Function(cut(it, MAX_SYMBOL_CHARS));
    view::Function as types::Function: |it| Is::<types::Function>::subject(it.name());
    str, String, Cow<'_, str> as types::Variable: |it| Subject::Variable(cut(it, MAX_SYMBOL_CHARS));
    u16, u32 as types::Number: |it| Subject::Number(u64::from(*it));
    u64 as types::Number: |it| Subject::Number(*it);
    usize as types::Number: |it| Subject::Number(*it as u64);
    str, String, Cow<'_, str> as types::Text: |it| Subject::Text(excerpt(it));
    Gpu, Target, AddressSpace as types::Text: |it| Subject::Text(it.to_string());
    str, String, Cow<'_, str> as types::Quote: |it| Subject::Quote(excerpt(it));
    str, String as types::Word: |it| Subject::Word(it.to_owned());
    types::File as types::File: |_| Subject::File;
    Local as Local: |it| Subject::Local(Box::new(it.clone()));
    Location as Location: |it| Subject::Place(Box::new(it.clone()));
    Phrase as Phrase: |it| Subject::Phrase(it.clone());
}

impl<Type, T: Is<Type> + ?Sized> Is<Type> for &T {
    fn subject(&self) -> Subject {
        T::subject(self)
    }
}

impl<Type, T: Is<Type>> Is<Vec<Type>> for [T] {
    fn subject(&self) -> Subject {
        Subject::List(self.iter().map(T::subject).collect())
    }
}

impl<Type, T: Is<Type>> Is<Vec<Type>> for Vec<T> {
    fn subject(&self) -> Subject {
        self.as_slice().subject()
    }
}

impl Is<Option<Phrase>> for Option<Phrase> {
    fn subject(&self) -> Subject {
        Is::<Vec<Phrase>>::subject(self.as_slice())
    }
}
