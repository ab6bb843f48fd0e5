//! Instructions and constant expressions.

use anyhow::{Context, Result, bail, ensure};

use super::{
    Attributes, Instruction, Kind, Opcode, Operand, Type,
    lexer::{Parser, Token, number_of},
};

const BINARY: &[&str] = &[
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fadd", "fsub", "fmul", "fdiv", "frem",
];
const CASTS: &[&str] = &[
    "trunc",
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "bitcast",
    "addrspacecast",
];
const OTHERS: &[&str] = &[
    "fneg",
    "icmp",
    "fcmp",
    "select",
    "freeze",
    "extractelement",
    "insertelement",
    "shufflevector",
    "extractvalue",
    "insertvalue",
    "getelementptr",
    "alloca",
    "load",
    "store",
    "atomicrmw",
    "cmpxchg",
    "fence",
    "call",
    "tail",
    "musttail",
    "notail",
    "phi",
    "br",
    "switch",
    "ret",
    "unreachable",
];

pub fn is_opcode(word: &str) -> bool {
    [BINARY, CASTS, OTHERS].iter().any(|words| words.contains(&word))
}

impl Parser<'_> {
    pub fn instruction(&mut self, position: usize) -> Result<Instruction> {
        let mut slot = None;
        if let Token::Local(name) = self.peek() {
            slot = Some(number_of(&mut self.slots, name));
            self.take();
            self.expect("=")?;
        }
        _ = self.eat("tail") || self.eat("notail") || self.eat("musttail");
        let name = self.word()?;
        let (line, mut attributes) = (self.line(), Attributes::default());
        let (opcode, ty, operands) = self.operation(name, &mut attributes)?;
        self.attributes(&mut attributes)?;
        while self.eat(",") {
            match self.peek() {
                Token::Metadata(_) => self.attachment(&mut attributes)?,
                _ => self.attributes(&mut attributes)?,
            }
        }
        let ty = match (&opcode, attributes.numbers("addrspace")) {
            (Opcode::Alloca(_), Some(space)) => Type::Pointer(space[0] as u32),
            _ => ty,
        };
        Ok(Instruction { opcode, ty, operands, attributes, slot, position, line })
    }

    pub fn expression(&mut self, name: &str) -> Result<Instruction> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        self.expect("(")?;
        let (opcode, ty, operands) = if BINARY.contains(&name) {
            let operands = self.operands()?;
            (Opcode::Pure(name.into()), operands[0].ty.clone(), operands)
        } else {
            self.operation(name, &mut attributes)?
        };
        self.expect(")")?;
        let line = self.line();
        Ok(Instruction { opcode, ty, operands, attributes, slot: None, position: 0, line })
    }

    fn operation(
        &mut self,
        name: &str,
        attributes: &mut Attributes,
    ) -> Result<(Opcode, Type, Vec<Operand>)> {
        if name == "atomicrmw" {
            self.eat("volatile");
            let (operation, operands) = (self.word()?.into(), self.operands()?);
            return Ok((Opcode::AtomicRmw(operation), operands[1].ty.clone(), operands));
        }
        self.attributes(attributes)?;
        let pure = Opcode::Pure(name.into());
        Ok(match name {
            _ if BINARY.contains(&name) || matches!(name, "icmp" | "fcmp") => {
                let left = self.operand()?;
                self.expect(",")?;
                let right = self.value(left.ty.clone())?;
                let is_comparison = name.ends_with("cmp");
                let ty =
                    if is_comparison { shaped(&left.ty, Type::Int(1)) } else { left.ty.clone() };
                (pure, ty, vec![left, right])
            }
            _ if CASTS.contains(&name) => {
                let operand = self.operand()?;
                self.expect("to")?;
                (pure, self.ty()?, vec![operand])
            }
            "fneg" | "freeze" | "select" | "extractelement" | "insertelement" | "shufflevector" => {
                let operands = self.operands()?;
                let first = &operands[0].ty;
                let ty = match name {
                    "select" => operands[1].ty.clone(),
                    "extractelement" => first.scalar().clone(),
                    "shufflevector" => shaped(&operands[2].ty, first.scalar().clone()),
                    _ => first.clone(),
                };
                (if name == "freeze" { Opcode::Freeze } else { pure }, ty, operands)
            }
            "extractvalue" | "insertvalue" => {
                let (operands, mut path) = (self.operands()?, Vec::new());
                while self.is_before_index() {
                    self.take();
                    path.push(self.number()?);
                }
                let whole = operands[0].ty.clone();
                let part = path.iter().fold(&whole, |ty, &index| ty.part(index)).clone();
                match name {
                    "extractvalue" => (Opcode::ExtractValue(path), part, operands),
                    _ => (Opcode::InsertValue(path), whole, operands),
                }
            }
            "getelementptr" | "load" => {
                let ty = self.ty()?;
                self.expect(",")?;
                let operands = self.operands()?;
                if name == "load" {
                    return Ok((Opcode::Load, ty, operands));
                }
                let vector = operands.iter().find(|it| it.ty.count().is_some());
                let result =
                    shaped(&vector.unwrap_or(&operands[0]).ty, operands[0].ty.scalar().clone());
                (Opcode::Gep(ty), result, operands)
            }
            "alloca" => (Opcode::Alloca(self.ty()?), Type::Pointer(0), self.more_operands()?),
            "store" => (Opcode::Store, Type::Void, self.operands()?),
            "cmpxchg" => {
                let operands = self.operands()?;
                let fields = [operands[1].ty.clone(), Type::Int(1)].into();
                (Opcode::CmpXchg, Type::Struct { fields, packed: false }, operands)
            }
            "fence" => (Opcode::Fence, Type::Void, Vec::new()),
            "call" => self.call(attributes)?,
            "phi" => self.phi()?,
            "br" | "switch" => self.branch(name)?,
            "ret" if self.eat("void") => (Opcode::Return, Type::Void, Vec::new()),
            "ret" => (Opcode::Return, Type::Void, vec![self.operand()?]),
            "unreachable" => (Opcode::Unreachable, Type::Void, Vec::new()),
            _ => bail!("the interpreter lacks the instruction {name}"),
        })
    }

    fn operands(&mut self) -> Result<Vec<Operand>> {
        Ok([vec![self.operand()?], self.more_operands()?].concat())
    }

    fn more_operands(&mut self) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        while self.peek() == Token::Word(",")
            && !self.is_before_index()
            && !matches!(self.ahead(1), Token::Metadata(_) | Token::Word("align" | "addrspace"))
        {
            self.take();
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn is_before_index(&self) -> bool {
        self.peek() == Token::Word(",")
            && matches!(self.ahead(1), Token::Word(word) if word.parse::<usize>().is_ok())
    }

    fn call(&mut self, attributes: &mut Attributes) -> Result<(Opcode, Type, Vec<Operand>)> {
        let ty = self.ty()?;
        let (opcode, callee) = match self.peek() {
            Token::Word("asm") => {
                self.take();
                self.eat("sideeffect");
                let text = self.word()?.into();
                self.expect(",")?;
                self.word()?;
                (Opcode::Assembly(text), None)
            }
            Token::Global(name) if name.starts_with("llvm.") => {
                self.take();
                let words = name.split('.').skip(1).take_while(|word| !is_mangled_type(word));
                (Opcode::Intrinsic(words.collect::<Vec<_>>().join(".")), None)
            }
            _ => (Opcode::Call, Some(self.value(Type::Pointer(0))?)),
        };
        if self.ahead(1) == Token::Word("metadata") {
            self.bracketed()?;
            return Ok((opcode, ty, Vec::new()));
        }
        self.expect("(")?;
        let mut operands = self.list(")", Self::operand)?;
        operands.extend(callee);
        self.attributes(attributes)?;
        if self.peek() == Token::Word("[") {
            let only_hints =
                matches!(&opcode, Opcode::Intrinsic(it) if it == "assume" || it == "donothing");
            ensure!(only_hints, "the interpreter lacks operand bundles");
            self.bracketed()?;
        }
        Ok((opcode, ty, operands))
    }

    fn phi(&mut self) -> Result<(Opcode, Type, Vec<Operand>)> {
        let (ty, mut blocks, mut operands) = (self.ty()?, Vec::new(), Vec::new());
        loop {
            self.expect("[")?;
            operands.push(self.value(ty.clone())?);
            blocks.push(self.block()?);
            self.expect("]")?;
            if self.ahead(1) != Token::Word("[") || !self.eat(",") {
                return Ok((Opcode::Phi(blocks), ty, operands));
            }
        }
    }

    fn branch(&mut self, name: &str) -> Result<(Opcode, Type, Vec<Operand>)> {
        let is_jump = self.peek() == Token::Word("label");
        let operands = if is_jump { Vec::new() } else { vec![self.operand()?] };
        let (mut targets, mut cases) = (vec![self.block()?], Vec::new());
        if name == "switch" {
            self.expect("[")?;
            while !self.eat("]") {
                let Kind::Bits(case) = self.operand()?.kind else { bail!("a case is no number") };
                cases.push(case);
                targets.push(self.block()?);
            }
        } else if !is_jump {
            cases.push(0);
            targets.push(self.block()?);
        }
        Ok((Opcode::Branch { targets, cases }, Type::Void, operands))
    }

    fn block(&mut self) -> Result<usize> {
        self.eat(",");
        self.eat("label");
        let name = if let Token::Local(name) = self.take() { Some(name) } else { None };
        Ok(number_of(&mut self.blocks, name.context("expected a block")?))
    }
}

/// `element`, or a vector of it if `shape` is one.
fn shaped(shape: &Type, element: Type) -> Type {
    if let Type::Vector(count, _) = shape { Type::Vector(*count, element.into()) } else { element }
}

fn is_mangled_type(word: &str) -> bool {
    let is_sized = matches!(word.as_bytes(), [b'i' | b'f' | b'v' | b'p' | b'a', b'0'..=b'9', ..]);
    is_sized || word.starts_with("s_") || word.starts_with("sl_")
}
