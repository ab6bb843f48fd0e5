//! A module as a graph, with none of the numbers by which its file refers to things.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::stream::Block;

pub type NodeId = u32;

pub struct Graph<'f> {
    pub(crate) file: &'f [u8],
    pub(crate) nodes: Vec<Node>,
    pub(crate) tokens: Vec<Token>,
    pub(crate) symbols: Vec<Symbol<'f>>,
    /// All that belongs to no symbol: the target, the named metadata and the like.
    pub(crate) common: Vec<NodeId>,
}

/// A type, a constant, a list of attributes, a piece of metadata or a function's body.
pub struct Node {
    pub kind: Kind,
    /// In [`Graph::tokens`], or for a string in the file.
    pub range: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Constant,
    /// It differs from every other, whatever it holds.
    Distinct,
    String,
    File,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// Starts a record. If that names a source file, the file comes next.
    Code(u32),
    Number(u32),
    /// The upper half of the number that follows.
    High(u32),
    Node(NodeId),
    /// An index into [`Graph::symbols`].
    Symbol(u32),
    /// An argument or an instruction, by position.
    Local(u32),
    /// A column follows, and then the file or the scope that the line is in.
    Line(u32),
    /// The string that follows may spell out places in the source.
    Name,
    /// Only while decoding: a value or metadata by its number in the file.
    Value(u32),
    Metadata(u32),
}

pub struct Symbol<'f> {
    pub name: &'f [u8],
    /// Its header, its metadata unless that is in its body, and its body.
    pub nodes: Vec<NodeId>,
    pub is_defined: bool,
    pub body: Option<Block>,
    /// A function's `!dbg`.
    pub subprogram: Option<NodeId>,
}

impl<'f> Graph<'f> {
    /// The file and the line that debug information gives for a function's definition.
    pub fn place_of(&self, function: &[u8]) -> Option<(&'f [u8], u32)> {
        let symbol = self.symbols.iter().find(|symbol| symbol.name == function)?;
        let &[_, Token::Node(file), ref rest @ ..] = self.tokens(symbol.subprogram?) else {
            return None;
        };
        let line = rest.iter().find_map(|token| match *token {
            Token::Line(line) => Some(line),
            _ => None,
        });
        Some((self.string(*self.tokens(file).get(3)?)?, line?))
    }

    pub(crate) fn kind(&self, id: NodeId) -> Kind {
        self.nodes[id as usize].kind
    }

    pub(crate) fn tokens(&self, id: NodeId) -> &[Token] {
        match &self.nodes[id as usize] {
            Node { kind: Kind::String, .. } => &[],
            Node { range, .. } => &self.tokens[range.start as usize..range.end as usize],
        }
    }

    pub(crate) fn string(&self, token: Token) -> Option<&'f [u8]> {
        let Token::Node(id) = token else { return None };
        let Node { kind: Kind::String, range } = &self.nodes[id as usize] else { return None };
        Some(&self.file[range.start as usize..range.end as usize])
    }

    /// The names of the symbols that the code or the constants at `roots` refer to.
    pub(crate) fn references(&self, roots: Vec<NodeId>) -> Vec<Vec<u8>> {
        let (mut pending, mut seen, mut found) =
            (roots, FxHashSet::default(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            for &token in self.tokens(node) {
                match token {
                    Token::Symbol(index) => _ = found.insert(index as usize),
                    Token::Node(id) if self.kind(id) == Kind::Constant && seen.insert(id) => {
                        pending.push(id);
                    }
                    _ => {}
                }
            }
        }
        found.into_iter().map(|index| self.symbols[index].name.to_vec()).collect()
    }
}
