//! Types, operands and attributes.

use anyhow::{Result, bail, ensure};

use super::{
    Attributes, Kind, Operand, Type,
    instruction::is_opcode,
    lexer::{Parser, Token, number_of},
};
use crate::interpreter::{float_bits, mask};

const CONSTANTS: &[&str] = &[
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "splat",
    "c",
    "asm",
    "blockaddress",
];

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        let sequence = |parser: &mut Self, close| {
            let count = parser.number()?;
            parser.expect("x")?;
            let element = parser.ty()?;
            parser.expect(close)?;
            anyhow::Ok((count, element.into()))
        };
        Ok(match self.take() {
            name @ Token::Local(_) => self.follow(name, Self::ty)?,
            Token::Word("void") => Type::Void,
            Token::Word("half") => Type::Float(16),
            Token::Word("float") => Type::Float(32),
            Token::Word("double") => Type::Float(64),
            Token::Word("ptr") if self.eat("addrspace") => {
                Type::Pointer(self.bracketed()?.concat().parse()?)
            }
            Token::Word("ptr") => Type::Pointer(0),
            Token::Word("{") => {
                Type::Struct { fields: self.list("}", Self::ty)?.into(), packed: false }
            }
            Token::Word("<") if self.eat("{") => {
                let fields = self.list("}", Self::ty)?.into();
                self.expect(">")?;
                Type::Struct { fields, packed: true }
            }
            Token::Word("<") => sequence(self, ">").map(|(count, it)| Type::Vector(count, it))?,
            Token::Word("[") => sequence(self, "]").map(|(count, it)| Type::Array(count, it))?,
            Token::Word(word) if integer_width(word).is_some_and(|bits| bits <= 128) => {
                Type::Int(word[1..].parse()?)
            }
            other => bail!("the interpreter lacks the type {other:?}"),
        })
    }

    /// A type and a value. The attributes of an argument are passed over.
    pub fn operand(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.attributes(&mut Attributes::default())?;
        self.value(ty)
    }

    pub fn value(&mut self, ty: Type) -> Result<Operand> {
        let kind = match self.take() {
            Token::Local(name) => Kind::Slot(number_of(&mut self.slots, name)),
            Token::Global(name) => Kind::Symbol(name.into()),
            Token::Word("true") => Kind::Bits(1),
            Token::Word("false" | "null" | "zeroinitializer") => Kind::Zero,
            Token::Word("undef") => Kind::Undef,
            Token::Word("poison") => Kind::Poison,
            Token::Word("splat") => {
                self.expect("(")?;
                let element = self.operand()?;
                self.expect(")")?;
                Kind::Parts(vec![element; ty.count().unwrap_or(1)])
            }
            Token::Word("c") => {
                let byte = |byte: u8| Operand { ty: Type::Int(8), kind: Kind::Bits(byte.into()) };
                Kind::Parts(unescape(self.word()?)?.into_iter().map(byte).collect())
            }
            Token::Word("<") if self.eat("{") => {
                let parts = self.list("}", Self::operand)?;
                self.expect(">")?;
                Kind::Parts(parts)
            }
            Token::Word("<") => Kind::Parts(self.list(">", Self::operand)?),
            Token::Word("[") => Kind::Parts(self.list("]", Self::operand)?),
            Token::Word("{") => Kind::Parts(self.list("}", Self::operand)?),
            Token::Word(word) if is_opcode(word) => Kind::Expression(self.expression(word)?.into()),
            Token::Word(word) => Kind::Bits(match ty {
                Type::Int(bits) => word.parse::<i128>()? as u128 & mask(bits),
                Type::Float(bits) => float_literal(word, bits)?,
                _ => bail!("the interpreter lacks the constant {word}"),
            }),
            other => bail!("expected a value, not {other:?}"),
        };
        Ok(Operand { ty, kind })
    }

    /// Reads flags and attributes, up to what can only be a type, a value or an instruction.
    pub fn attributes(&mut self, found: &mut Attributes) -> Result<()> {
        while !self.is_at_line_end() {
            let name = match self.peek() {
                group @ Token::Group(_) => {
                    self.take();
                    self.follow(group, |it| it.expect("{").and_then(|()| it.attributes(found)))?;
                    continue;
                }
                Token::Text(name) => name,
                Token::Word(word) if is_attribute(word) => word,
                _ => break,
            };
            self.take();
            let is_flag = matches!(name, "inbounds" | "nuw" | "nusw" | "nsw");
            let words = match self.peek() {
                Token::Word("(") if !is_flag => self.bracketed()?,
                _ if self.eat("=") || matches!(name, "align" | "section") => {
                    self.word()?.split(',').map(String::from).collect()
                }
                _ => Vec::new(),
            };
            found.0.push((name.into(), words));
        }
        Ok(())
    }

    /// An attachment, such as `!range !0`, which is kept as `!range` with the node's own words.
    pub fn attachment(&mut self, found: &mut Attributes) -> Result<()> {
        let Token::Metadata(name) = self.take() else { bail!("expected metadata") };
        let node = |parser: &mut Self| {
            parser.eat("distinct");
            parser.take();
            parser.bracketed()
        };
        let words = match self.peek() {
            Token::Metadata("") => node(self)?,
            _ => {
                let reference = self.take();
                self.follow(reference, node)?
            }
        };
        found.0.push((format!("!{name}"), words));
        Ok(())
    }
}

fn is_attribute(word: &str) -> bool {
    let is_type = integer_width(word).is_some()
        || ["void", "half", "bfloat", "float", "double", "ptr", "label", "metadata"]
            .contains(&word);
    word.starts_with(|first: char| first.is_ascii_alphabetic())
        && !(is_type || is_opcode(word) || CONSTANTS.contains(&word))
        && !(word == "prefix" || word.starts_with("f0x"))
}

fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

fn float_literal(word: &str, bits: u32) -> Result<u128> {
    if let Some(digits) = word.strip_prefix("0xH").or(word.strip_prefix("f0x")) {
        return Ok(u128::from_str_radix(digits, 16)?);
    }
    let number = match word.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16)?),
        None => word.replace("qnan", "nan").parse()?,
    };
    Ok(float_bits(number, bits))
}

fn unescape(text: &str) -> Result<Vec<u8>> {
    let text = text.replace(r"\\", r"\5C");
    let mut pieces = text.split('\\');
    let mut bytes: Vec<u8> = pieces.next().unwrap_or_default().into();
    for piece in pieces {
        ensure!(piece.len() >= 2, "a short escape in {text}");
        bytes.push(u8::from_str_radix(&piece[..2], 16)?);
        bytes.extend(piece[2..].bytes());
    }
    Ok(bytes)
}
