//! Turns a bitcode file into its [`Graph`].

mod function;
pub mod layouts;
mod operands;
mod tables;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::layouts::{NUMBERS, block, module};
use crate::{
    file::Parts,
    graph::{Graph, Kind, Node, NodeId, Symbol, Token},
    stream::{Abbreviations, Block, Entries, Entry},
};

/// LLVM's own files have about one for each byte.
const TOKENS_FOR_EACH_BYTE: usize = 4;
/// So that every count fits in 32 bits.
const MAX_FILE_BYTES: usize = 256 << 20;

impl<'f> Graph<'f> {
    /// `None` if the file has anything that is not understood here.
    pub fn decode(file: &'f [u8]) -> Option<Self> {
        let parts = Parts::of(file).filter(|_| file.len() <= MAX_FILE_BYTES)?;
        let none = Abbreviations::default();
        let mut entries = Entries::new(file, &parts.module, &none);
        let abbreviations = loop {
            match entries.next()? {
                Entry::Block(first) if first.id == block::ABBREVIATIONS => {
                    break Abbreviations::read(file, &first)?;
                }
                Entry::Record(_) => {}
                Entry::Block(_) | Entry::End => return None,
            }
        };
        let mut decoder = Decoder::new(file, &abbreviations);
        decoder.common_block(&parts.identification)?;
        decoder.module(&parts)?;
        Some(decoder.graph)
    }
}

struct Decoder<'f, 'a> {
    graph: Graph<'f>,
    abbreviations: &'a Abbreviations,
    /// These six are by the file's own numbers.
    types: Vec<Type>,
    attribute_groups: FxHashMap<u64, NodeId>,
    attribute_lists: Vec<NodeId>,
    comdats: Vec<NodeId>,
    values: Vec<Token>,
    metadata: Vec<NodeId>,
    /// The kind of `!srcloc`, an offset into the source which no unit keeps.
    source_offset: Option<u64>,
    /// The nodes that functions have as their `!dbg`.
    subprograms: FxHashSet<NodeId>,
    /// That of the function in hand.
    subprogram: Option<NodeId>,
    /// Of the record or the function in hand.
    tokens: Vec<Token>,
}

struct Type {
    node: NodeId,
    code: u64,
    /// For a function, the type of its result and then those of its parameters.
    signature: Vec<usize>,
}

impl<'f: 'a, 'a> Decoder<'f, 'a> {
    fn new(file: &'f [u8], abbreviations: &'a Abbreviations) -> Self {
        let (nodes, symbols, common) = Default::default();
        Self {
            graph: Graph { file, nodes, tokens: Vec::with_capacity(file.len()), symbols, common },
            abbreviations,
            types: Vec::new(),
            attribute_groups: FxHashMap::default(),
            attribute_lists: Vec::new(),
            comdats: Vec::new(),
            values: Vec::new(),
            metadata: Vec::new(),
            source_offset: None,
            subprograms: FxHashSet::default(),
            subprogram: None,
            tokens: Vec::new(),
        }
    }

    fn module(&mut self, parts: &Parts) -> Option<()> {
        let mut entries = self.open(&parts.module);
        let (mut definitions, mut bodies) = (Vec::new(), Vec::new());
        loop {
            match entries.next()? {
                Entry::End => break,
                Entry::Block(body) if body.id == block::FUNCTION => bodies.push(body),
                Entry::Block(inner) => self.table(&inner)?,
                Entry::Record(code @ (module::VARIABLE | module::FUNCTION)) => {
                    let (name, operands) = parts.name(&entries.operands)?;
                    if let (module::FUNCTION, &[signature, _, 0, ..]) = (code, operands) {
                        definitions.push((self.graph.symbols.len(), signature));
                    }
                    self.symbol(code, name, operands)?;
                }
                Entry::Record(module::COMDAT) => {
                    let (name, operands) = parts.name(&entries.operands)?;
                    let name = self.string(name);
                    self.record(module::COMDAT, NUMBERS, operands)?;
                    self.tokens.push(Token::Node(name));
                    let comdat = self.finish(Kind::Plain, block::MODULE)?;
                    self.comdats.push(comdat);
                }
                // Only this version counts values back from their users.
                Entry::Record(module::VERSION) => (entries.operands == [2]).then_some(())?,
                Entry::Record(code @ module::TRIPLE..=module::SECTION) => {
                    self.common(code, NUMBERS, &entries.operands)?;
                }
                Entry::Record(module::NAMES_OFFSET | module::SOURCE_NAME | module::HASH) => {}
                Entry::Record(_) => return None,
            }
        }
        // LLVM's verifier refuses one that two functions share, which is what puts it here.
        let assignment = Token::Code(layouts::metadata::ASSIGNMENT as u32);
        let is_assignment = |&node: &NodeId| self.graph.tokens(node).first() == Some(&assignment);
        (!self.metadata.iter().any(is_assignment)).then_some(())?;
        self.resolve(0).filter(|()| definitions.len() == bodies.len())?;
        for ((symbol, signature), block) in definitions.into_iter().zip(bodies) {
            let node = self.function(&block, signature)?;
            let symbol = &mut self.graph.symbols[symbol];
            symbol.nodes.push(node);
            (symbol.body, symbol.subprogram) = (Some(block), self.subprogram.take());
        }
        Some(())
    }

    fn table(&mut self, table: &Block) -> Option<()> {
        match table.id {
            block::TYPES => self.types(table),
            block::ATTRIBUTE_GROUPS => self.attribute_groups(table),
            block::ATTRIBUTE_LISTS => self.attribute_lists(table),
            block::CONSTANTS => self.constants(table),
            block::METADATA => self.metadata(table),
            block::METADATA_KINDS | block::BUNDLE_TAGS | block::SYNC_SCOPES => {
                self.common_block(table)
            }
            // None of these shows in a module's text.
            block::ABBREVIATIONS
            | block::VALUE_NAMES
            | block::USE_ORDER
            | block::THIN_SUMMARY
            | block::FULL_SUMMARY => Some(()),
            _ => None,
        }
    }

    fn symbol(&mut self, code: u64, name: Range<usize>, operands: &[u64]) -> Option<()> {
        // The third operand says that a function is only declared, or is a variable's value.
        let (layout, is_defined) = match code {
            module::FUNCTION => (module::FUNCTION_LAYOUT, *operands.get(2)? == 0),
            _ => (module::VARIABLE_LAYOUT, *operands.get(2)? != 0),
        };
        self.record(code, layout, operands)?;
        let header = self.finish(Kind::Plain, block::MODULE)?;
        self.values.push(Token::Symbol(self.graph.symbols.len() as u32));
        let name = &self.graph.file[name];
        self.graph.symbols.push(Symbol {
            name,
            nodes: vec![header],
            is_defined,
            body: None,
            subprogram: None,
        });
        Some(())
    }

    fn common_block(&mut self, table: &Block) -> Option<()> {
        self.each_record(table, |this, code, entries| {
            if let (block::METADATA_KINDS, [kind, name @ ..]) = (table.id, &entries.operands[..])
                && *name == b"srcloc".map(u64::from)
            {
                this.source_offset = Some(*kind);
            }
            this.record(code, NUMBERS, &entries.operands)
        })?;
        let node = self.finish(Kind::Plain, table.id)?;
        self.graph.common.push(node);
        Some(())
    }

    fn common(&mut self, code: u64, layout: layouts::Layout, operands: &[u64]) -> Option<()> {
        self.record(code, layout, operands)?;
        let node = self.finish(Kind::Plain, block::MODULE)?;
        self.graph.common.push(node);
        Some(())
    }

    fn open(&self, block: &Block) -> Entries<'a> {
        Entries::new(self.graph.file, block, self.abbreviations)
    }

    /// For a block with no others in it.
    fn each_record(
        &mut self,
        block: &Block,
        mut take: impl FnMut(&mut Self, u64, &Entries<'_>) -> Option<()>,
    ) -> Option<()> {
        let mut entries = self.open(block);
        loop {
            match entries.next()? {
                Entry::Record(code) => take(self, code, &entries)?,
                Entry::Block(_) => return None,
                Entry::End => return Some(()),
            }
        }
    }

    /// Makes a node of the tokens in hand. Codes mean something only with the `block` that they are of.
    fn finish(&mut self, kind: Kind, block: u64) -> Option<NodeId> {
        let start = self.graph.tokens.len() as u32;
        self.tokens.push(Token::Code(block as u32));
        self.has_room().then_some(())?;
        self.graph.tokens.append(&mut self.tokens);
        Some(self.add(Node { kind, range: start..self.graph.tokens.len() as u32 }))
    }

    fn has_room(&self) -> bool {
        self.graph.tokens.len() + self.tokens.len() <= TOKENS_FOR_EACH_BYTE * self.graph.file.len()
    }

    fn string(&mut self, bytes: Range<usize>) -> NodeId {
        self.add(Node { kind: Kind::String, range: bytes.start as u32..bytes.end as u32 })
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.graph.nodes.push(node);
        self.graph.nodes.len() as NodeId - 1
    }

    /// Replaces the numbers of values and metadata in the tokens from `start` on, now that all are known.
    fn resolve(&mut self, start: usize) -> Option<()> {
        for token in &mut self.graph.tokens[start..] {
            match *token {
                Token::Value(id) => *token = *self.values.get(id as usize)?,
                Token::Metadata(id) => *token = Token::Node(*self.metadata.get(id as usize)?),
                _ => {}
            }
        }
        Some(())
    }
}
