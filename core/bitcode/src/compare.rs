//! Walks the graphs of two modules side by side.
//!
//! Two nodes are taken to be equal from when they are first paired, which is what ends a cycle. If a
//! walk then meets a difference, all that it paired is forgotten.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    changes::Changes,
    location::{Checksum, SourceFile},
    view::lasting_name,
};

use crate::{
    graph::{Graph, Kind, NodeId, Token},
    places::Places,
};

/// Each changed function may walk shared metadata again. This bounds all that, for each token.
const STEPS_FOR_EACH_TOKEN: usize = 8;

/// `None` if they differ in what belongs to no symbol, or if a symbol cannot be told by its name.
pub fn compare(old: &Graph<'_>, new: &Graph<'_>) -> Option<Changes> {
    let successors = successors(old, new)?;
    let mut walk = Walk::new(old, new, &successors);
    walk.are_equal(&old.common, &new.common).then_some(())?;

    let mut changes = Changes::default();
    // For each new symbol: whether it is unchanged, and whether it is no more than changed.
    let mut fates = vec![(false, false); new.symbols.len()];
    for (before, successor) in old.symbols.iter().zip(&successors) {
        let is_equal = successor.is_some_and(|index| {
            let after = &new.symbols[index as usize];
            let is_equal = walk.are_equal(&before.nodes, &after.nodes);
            fates[index as usize] = (is_equal, before.is_defined || !after.is_defined);
            is_equal
        });
        changes.altered.extend((!is_equal).then(|| before.name.to_vec()));
    }
    walk.spend(1)?;

    let mut roots = Vec::new();
    for (symbol, (is_equal, is_known)) in new.symbols.iter().zip(fates) {
        changes.added.extend((!is_known).then(|| symbol.name.to_vec()));
        roots.extend(symbol.nodes.iter().filter(|_| !is_equal));
    }
    let is_reordered = !successors.iter().flatten().is_sorted();
    let (mentioned, moves) = (new.references(roots), walk.places.moves);
    Some(Changes { mentioned, is_reordered, moves, ..changes })
}

/// For each old symbol, the new one of its name.
fn successors(old: &Graph<'_>, new: &Graph<'_>) -> Option<Vec<Option<u32>>> {
    let [old_names, new_names] = [&old.symbols, &new.symbols]
        .map(|symbols| Vec::from_iter(symbols.iter().map(|symbol| lasting_name(symbol.name))));
    // Names may overlap, so a small file could claim any length of them.
    (new_names.iter().map(|name| name.len()).sum::<usize>() <= new.file.len()).then_some(())?;
    let [before, after] = [&old_names, &new_names].map(|names| {
        let named = || names.iter().copied().zip(0..).filter(|(name, _)| !name.is_empty());
        Some(FxHashMap::from_iter(named())).filter(|places| places.len() == named().count())
    });
    let (before, after) = (before?, after?);
    if old_names == new_names {
        return Some((0..new_names.len() as u32).map(Some).collect());
    }
    // Reading names an unnamed symbol by its place.
    (before.len() == old_names.len() && after.len() == new_names.len()).then_some(())?;
    Some(old_names.iter().map(|name| after.get(name).copied()).collect())
}

struct Walk<'g> {
    old: &'g Graph<'g>,
    new: &'g Graph<'g>,
    successors: &'g [Option<u32>],
    /// For each old node, a new one that it is equal to.
    partners: Vec<Option<NodeId>>,
    /// For each new node that is distinct, whether it has a partner.
    is_taken: Vec<bool>,
    /// The pairs of the walk in hand. Those that it has yet to look at are at the end.
    trail: Vec<(NodeId, NodeId)>,
    places: Places,
    steps: usize,
}

impl<'g> Walk<'g> {
    fn new(old: &'g Graph<'g>, new: &'g Graph<'g>, successors: &'g [Option<u32>]) -> Self {
        Self {
            old,
            new,
            successors,
            partners: vec![None; old.nodes.len()],
            is_taken: vec![false; new.nodes.len()],
            trail: Vec::new(),
            places: Places::default(),
            steps: STEPS_FOR_EACH_TOKEN * (new.tokens.len() + new.file.len()),
        }
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.saturating_sub(steps);
        (self.steps > 0).then_some(())
    }

    fn are_equal(&mut self, before: &[NodeId], after: &[NodeId]) -> bool {
        self.trail.clear();
        let is_equal = before.len() == after.len() && self.follow(before, after).is_some();
        for &(before, after) in self.trail.iter().filter(|_| !is_equal) {
            (self.partners[before as usize], self.is_taken[after as usize]) = (None, false);
        }
        is_equal
    }

    fn follow(&mut self, before: &[NodeId], after: &[NodeId]) -> Option<()> {
        before.iter().zip(after).try_for_each(|(&before, &after)| self.pair(before, after))?;
        let mut next = 0;
        while let Some(&(before, after)) = self.trail.get(next) {
            next += 1;
            match self.old.kind(before) {
                Kind::String => {
                    let (one, other) = self.strings(Token::Node(before), Token::Node(after))?;
                    (one == other).then_some(())?;
                }
                Kind::File => _ = self.file(before, after)?,
                _ => self.tokens(self.old.tokens(before), self.new.tokens(after))?,
            }
        }
        Some(())
    }

    fn pair(&mut self, before: NodeId, after: NodeId) -> Option<()> {
        let (partner, kind) = (&mut self.partners[before as usize], self.old.kind(before));
        if *partner == Some(after) {
            return Some(());
        }
        let is_taken = &mut self.is_taken[after as usize];
        if kind != self.new.kind(after)
            || (kind == Kind::Distinct && (partner.is_some() || *is_taken))
        {
            return None;
        }
        (*partner, *is_taken) = (Some(after), true);
        self.trail.push((before, after));
        Some(())
    }

    fn tokens(&mut self, before: &[Token], after: &[Token]) -> Option<()> {
        self.spend(after.len()).filter(|()| before.len() == after.len())?;
        let mut pairs = before.iter().copied().zip(after.iter().copied());
        while let Some(pair) = pairs.next() {
            match pair {
                (Token::Node(one), Token::Node(other)) => self.pair(one, other)?,
                (Token::Symbol(one), Token::Symbol(other)) => {
                    (self.successors[one as usize] == Some(other)).then_some(())?;
                }
                (Token::Line(one), Token::Line(other)) => {
                    let (Token::Number(from), Token::Number(to)) = pairs.next()? else {
                        return None;
                    };
                    let anchors = pairs.next()?;
                    let file = match (file_at(self.old, anchors.0), file_at(self.new, anchors.1)) {
                        (Some(before), Some(after)) => Some(self.file(before, after)?),
                        (None, None) => None,
                        _ => return None,
                    };
                    self.places.pair(file, (one, other), (from, to))?;
                }
                (Token::Name, Token::Name) => match pairs.next()? {
                    (Token::Number(_), Token::Number(_)) => {}
                    (one, other) => {
                        let (one, other) = self.strings(one, other)?;
                        self.places.pair_names(one, other)?;
                    }
                },
                (one, other) => (one == other).then_some(())?,
            }
        }
        Some(())
    }

    fn strings(&mut self, before: Token, after: Token) -> Option<(&'g [u8], &'g [u8])> {
        let (before, after) = (self.old.string(before)?, self.new.string(after)?);
        self.spend(1 + (before.len() + after.len()) / 8)?;
        Some((before, after))
    }

    fn file(&mut self, before: NodeId, after: NodeId) -> Option<u32> {
        if let Some(known) = self.places.of_nodes.get(&(before, after)) {
            return *known;
        }
        let strings =
            [(self.old, before), (self.new, after)].into_iter().flat_map(|(graph, node)| {
                graph.tokens(node).iter().filter_map(|&token| graph.string(token))
            });
        self.spend(strings.map(<[u8]>::len).sum())?;
        let files = source_file(self.old, before).zip(source_file(self.new, after));
        let file = files.and_then(|(one, other)| self.places.pair_files(one, other));
        *self.places.of_nodes.entry((before, after)).or_insert(file)
    }
}

/// The file that `anchor` is, or that it names if it is a scope.
fn file_at(graph: &Graph<'_>, anchor: Token) -> Option<NodeId> {
    let is_file = |&id: &NodeId| graph.kind(id) == Kind::File;
    let Token::Node(id) = anchor else { return None };
    match graph.tokens(id).get(1) {
        Some(&Token::Node(file)) => Some(file).filter(is_file),
        _ => Some(id).filter(is_file),
    }
}

fn source_file(graph: &Graph<'_>, node: NodeId) -> Option<SourceFile> {
    let &[_, _, _, name, directory, kind, checksum, ..] = graph.tokens(node) else { return None };
    let text = |token| graph.string(token).unwrap_or_default();
    let checksum = match (kind, Checksum::parse(text(checksum))) {
        (Token::Number(0), _) => None,
        (Token::Number(1), parsed @ Some(Checksum::Md5(_)))
        | (Token::Number(2), parsed @ Some(Checksum::Sha1(_)))
        | (Token::Number(3), parsed @ Some(Checksum::Sha256(_))) => parsed,
        _ => return None,
    };
    Some(SourceFile { name: text(name).into(), directory: text(directory).into(), checksum })
}
