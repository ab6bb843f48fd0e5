//! A fixpoint solver over the components of a call graph, which remembers what it has solved.
//!
//! Every function starts at the lattice's best value and only ever worsens, so recursion stays
//! optimistic. A component's result depends on its members' content, its inner edges and the values
//! that flow into it. Its key is a hash of exactly those.

mod graph;

use std::{
    collections::VecDeque,
    hash::{Hash, Hasher},
    sync::Arc,
};

pub(crate) use graph::{Components, Edges};
use wavesmith_ir::cancel::{Cancel, Cancelled};

pub type Key = [u8; 32];

/// Values ordered from the most hopeful to the least. Every ascending chain must be finite.
pub(crate) trait Lattice: Copy + Eq + Hash {
    const BEST: Self;

    /// The best value that covers both.
    fn join(self, other: Self) -> Self;
}

pub(crate) trait Problem {
    type Value: Lattice;

    /// Stands for this problem, and for all that [`Self::transfer`] reads of the node.
    fn digest(&self, node: u32) -> impl Hash;
    /// Must be monotone in `incoming`.
    fn transfer(&self, node: u32, incoming: Self::Value) -> Self::Value;
    /// Whether keys are worth computing.
    fn remembers(&self) -> bool;
    fn recall(&self, key: &Key) -> Option<Arc<[Self::Value]>>;
    fn remember(&self, key: Key, values: &[Self::Value]);
}

/// Values flow along `edges`, and `components` come in that order, each sorted by digest.
/// Marks in `solved` the nodes that could not be recalled.
pub(crate) fn solve<'a, P: Problem>(
    problem: &P,
    edges: &Edges,
    components: impl Iterator<Item = &'a [u32]>,
    solved: &mut [bool],
    cancel: &Cancel,
) -> Result<Vec<P::Value>, Cancelled> {
    // A node's entry holds what flows into it until its component is done, and then its result.
    let mut values = vec![P::Value::BEST; solved.len()];
    let mut ranks = vec![None; solved.len()];
    let (mut key, mut targets) = (KeyWriter::default(), Vec::new());
    let mut last = (P::Value::BEST, value_digest(&P::Value::BEST));
    for members in components {
        cancel.check()?;
        for (&node, rank) in members.iter().zip(0u32..) {
            ranks[node as usize] = Some(rank);
        }
        let inner = |node| edges.of(node).iter().filter_map(|&next| ranks[next as usize]);
        let key = problem.remembers().then(|| {
            for &node in members {
                // Neighbours mostly get the same value, whose digest is shorter than it is.
                let incoming = values[node as usize];
                if last.0 != incoming {
                    last = (incoming, value_digest(&incoming));
                }
                (problem.digest(node), last.1).hash(&mut key);
                targets.extend(inner(node));
                targets.sort_unstable();
                targets.drain(..).for_each(|rank| Some(rank).hash(&mut key));
                None::<u32>.hash(&mut key);
            }
            key.take()
        });
        let (recalled, fresh);
        let results: &[P::Value] = if let Some(found) = key.and_then(|key| problem.recall(&key)) {
            recalled = found;
            &recalled
        } else {
            let incoming = members.iter().map(|&node| values[node as usize]).collect();
            fresh = iterate(problem, members, incoming, inner, cancel)?;
            key.into_iter().for_each(|key| problem.remember(key, &fresh));
            members.iter().for_each(|&node| solved[node as usize] = true);
            &fresh
        };
        for (&node, &result) in members.iter().zip(results) {
            values[node as usize] = result;
            for &next in edges.of(node).iter().filter(|&&next| ranks[next as usize].is_none()) {
                values[next as usize] = values[next as usize].join(result);
            }
        }
        members.iter().for_each(|&node| ranks[node as usize] = None);
    }
    Ok(values)
}

fn value_digest(value: &impl Hash) -> Key {
    let mut key = KeyWriter::default();
    value.hash(&mut key);
    key.take()
}

fn iterate<P: Problem, I: Iterator<Item = u32>>(
    problem: &P,
    members: &[u32],
    mut incoming: Vec<P::Value>,
    inner: impl Fn(u32) -> I,
    cancel: &Cancel,
) -> Result<Vec<P::Value>, Cancelled> {
    let mut results = vec![P::Value::BEST; members.len()];
    let mut queue: VecDeque<usize> = (0..members.len()).collect();
    let mut queued = vec![true; members.len()];
    while let Some(rank) = queue.pop_front() {
        cancel.check()?;
        queued[rank] = false;
        results[rank] = problem.transfer(members[rank], incoming[rank]);
        for next in inner(members[rank]).map(|next| next as usize) {
            let joined = incoming[next].join(results[rank]);
            if std::mem::replace(&mut incoming[next], joined) != joined
                && !std::mem::replace(&mut queued[next], true)
            {
                queue.push_back(next);
            }
        }
    }
    Ok(results)
}

/// Feeds anything that is [`Hash`] to BLAKE3.
#[derive(Default)]
pub(crate) struct KeyWriter(Vec<u8>);

impl KeyWriter {
    pub fn take(&mut self) -> Key {
        let key = blake3::hash(&self.0).into();
        self.0.clear();
        key
    }
}

impl Hasher for KeyWriter {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Enums write their variant this way, and one byte of it keeps keys to few hash blocks.
    #[inline]
    fn write_isize(&mut self, variant: isize) {
        self.0.push(variant as u8);
    }

    fn finish(&self) -> u64 {
        unreachable!("keys are read with `take`")
    }
}
