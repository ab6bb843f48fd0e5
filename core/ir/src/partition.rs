//! Finds the vertices of a graph that no walk along its ordered edges can tell apart.
//!
//! Sets of vertices are split until all in a set have their successors in the same sets. A round
//! looks only at the predecessors of what moved in the last one, so a long chain takes linear time.

#[derive(Default)]
pub struct Graph {
    /// Where each vertex's successors end.
    ends: Vec<usize>,
    successors: Vec<u32>,
}

/// Splits the sets, which are numbered from zero without gaps, and stay so.
pub fn refine(graph: &Graph, mut sets: Vec<u32>) -> Vec<u32> {
    let predecessors = graph.reversed();
    let mut sizes = vec![0; sets.iter().max().map_or(0, |&last| last as usize + 1)];
    sets.iter().for_each(|&set| sizes[set as usize] += 1);

    let mut pending: Vec<u32> = (0..sets.len() as u32).collect();
    let mut moves = Vec::new();
    while !pending.is_empty() {
        let set = |&vertex: &u32| sets[vertex as usize];
        let signature = |&vertex: &u32| graph.successors(vertex).iter().map(set);
        pending.retain(|vertex| sizes[set(vertex) as usize] > 1);
        pending.sort_unstable_by_key(|vertex| (set(vertex), *vertex));
        pending.dedup();
        for members in pending.chunk_by_mut(|a, b| set(a) == set(b)) {
            members.sort_unstable_by(|a, b| signature(a).cmp(signature(b)));
            let old = set(&members[0]) as usize;
            let groups = || members.chunk_by(|a, b| signature(a).eq(signature(b)));
            // A pending vertex has a successor in a new set, and so differs from any that is not.
            let is_all_pending = members.len() == sizes[old];
            let staying = groups().max_by_key(|group| group.len()).filter(|_| is_all_pending);
            for group in groups().filter(|group| staying.is_none_or(|other| other[0] != group[0])) {
                moves.extend(group.iter().map(|&vertex| (vertex, sizes.len() as u32)));
                sizes[old] -= group.len();
                sizes.push(group.len());
            }
        }
        pending.clear();
        for (vertex, set) in moves.drain(..) {
            sets[vertex as usize] = set;
            pending.extend(predecessors.successors(vertex));
        }
    }
    sets
}

impl Graph {
    /// Adds the next vertex.
    pub fn push(&mut self, successors: impl Iterator<Item = u32>) {
        successors.for_each(|successor| self.successors.push(successor));
        self.ends.push(self.successors.len());
    }

    pub fn successors(&self, vertex: u32) -> &[u32] {
        let start = vertex.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.successors[start..self.ends[vertex as usize]]
    }

    fn reversed(&self) -> Self {
        let mut ends = vec![0; self.ends.len()];
        self.successors.iter().for_each(|&successor| ends[successor as usize] += 1);
        // Each end begins at its start, and is there once its list is filled.
        let mut total = 0;
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut successors = vec![0; total];
        for vertex in 0..self.ends.len() as u32 {
            for &successor in self.successors(vertex) {
                successors[ends[successor as usize]] = vertex;
                ends[successor as usize] += 1;
            }
        }
        Self { ends, successors }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every graph of four vertices with one edge each, under every labelling with two labels.
    #[test]
    fn vertices_share_a_set_just_if_their_walks_agree() {
        for case in 0..256 * 8_u32 {
            let next = |vertex: u32| case >> (2 * vertex) & 3;
            let label = |vertex: u32| case >> (8 + vertex) & 1;
            let mut graph = Graph::default();
            (0..4).for_each(|vertex| graph.push([next(vertex)].into_iter()));
            let sets = refine(&graph, (0..4).map(label).collect());
            let walk = |start| {
                std::iter::successors(Some(start), |&vertex| Some(next(vertex))).take(8).map(label)
            };
            for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                assert_eq!(sets[a as usize] == sets[b as usize], walk(a).eq(walk(b)), "{case}");
            }
        }
    }
}
