//! Variables and functions.

use anyhow::{Context, Result, bail};

use super::{
    Attributes, Definition, Function, Layout, Linkage, Module, Symbol, Variable,
    lexer::{Parser, Token, number_of},
};

pub fn parse(text: &str) -> Result<Module> {
    let mut parser = Parser::new(text);
    let module = parser.module();
    let line = parser.line();
    module.with_context(|| format!("line {line}: {}", text.lines().nth(line - 1).unwrap_or("")))
}

impl Parser<'_> {
    fn module(&mut self) -> Result<Module> {
        let mut module = Module::default();
        loop {
            match self.take() {
                Token::End => return Ok(module),
                Token::Word("target") if self.eat("datalayout") => {
                    self.expect("=")?;
                    module.layout = Layout::parse(self.word()?);
                }
                Token::Global(name) => module.symbols.push(self.variable(name)?),
                Token::Word("define") => module.symbols.push(self.function()?),
                Token::Word("target" | "source_filename" | "declare" | "attributes")
                | Token::Local(_)
                | Token::Metadata(_) => self.skip_line(),
                Token::Word(comdat) if comdat.starts_with('$') => self.skip_line(),
                other => bail!("the interpreter lacks {other:?}"),
            }
        }
    }

    fn variable(&mut self, name: &str) -> Result<Symbol> {
        let mut attributes = Attributes::default();
        self.expect("=")?;
        self.attributes(&mut attributes)?;
        if attributes.has("alias") || attributes.has("ifunc") {
            bail!("the interpreter lacks aliases");
        }
        let mut definition = Definition::Elsewhere;
        if !["external", "available_externally"].iter().any(|it| attributes.has(it)) {
            let initialiser = self.operand()?;
            while self.eat(",") {
                self.attributes(&mut attributes)?;
            }
            let number = |name| Some(attributes.numbers(name)?[0] as u64);
            definition = Definition::Variable(Variable {
                space: number("addrspace").unwrap_or(0) as u32,
                initialiser,
                is_constant: attributes.has("constant"),
                section: attributes.get("section").map(<[_]>::concat),
                align: number("align"),
            });
        }
        self.skip_line();
        Ok(Symbol { name: name.into(), linkage: linkage(&attributes), definition })
    }

    fn function(&mut self) -> Result<Symbol> {
        let (mut attributes, mut prefix) = (Attributes::default(), None);
        (self.slots, self.blocks) = Default::default();
        self.attributes(&mut attributes)?;
        self.ty()?;
        let Token::Global(name) = self.take() else { bail!("expected a function's name") };
        self.expect("(")?;
        let parameters = self.list(")", |parser| {
            let (ty, mut attributes) = (parser.ty()?, Attributes::default());
            parser.attributes(&mut attributes)?;
            parser.value(ty.clone())?;
            Ok((ty, attributes))
        })?;
        while !self.eat("{") {
            let before = self.at;
            match self.peek() {
                Token::Metadata(_) => self.attachment(&mut attributes)?,
                _ if self.eat("prefix") => prefix = Some(self.operand()?),
                _ => self.attributes(&mut attributes)?,
            }
            if self.at == before {
                bail!("expected a function's body, not {:?}", self.peek());
            }
        }

        let has_named_entry = matches!(self.peek(), Token::Label(_));
        let (mut blocks, mut block) = (vec![Vec::new()], 0);
        if !has_named_entry {
            // It takes the first number that no parameter has.
            let numbered = self.slots.keys().filter(|name| name.parse::<u32>().is_ok()).count();
            self.blocks.insert(numbered.to_string(), 0);
        }
        let mut position = parameters.len();
        while !self.eat("}") {
            if let Token::Label(label) = self.peek() {
                self.take();
                block = number_of(&mut self.blocks, label);
                blocks.resize(self.blocks.len(), Vec::new());
            }
            blocks[block].push(self.instruction(position)?);
            position += 1;
        }
        let mut slots = vec![String::new(); self.slots.len()];
        self.slots.iter().for_each(|(name, &slot)| slots[slot] = name.clone());

        let (linkage, is_elsewhere) =
            (linkage(&attributes), attributes.has("available_externally"));
        let function = Function { attributes, prefix, parameters, slots, blocks };
        let definition =
            if is_elsewhere { Definition::Elsewhere } else { Definition::Function(function) };
        Ok(Symbol { name: name.into(), linkage, definition })
    }
}

fn linkage(attributes: &Attributes) -> Linkage {
    let has_any = |names: &[&str]| names.iter().any(|name| attributes.has(name));
    match () {
        () if has_any(&["internal", "private", "appending"]) => Linkage::Internal,
        () if has_any(&["weak", "weak_odr", "linkonce", "linkonce_odr", "common"]) => Linkage::Weak,
        () => Linkage::Strong,
    }
}
