//! Which symbols refer to which.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::{EntityId, Index, Kind, Link, Target};

/// The most references that one kind of walk follows. Only a vast shared graph comes near it.
pub const MAX_STEPS: usize = 20_000_000;

pub struct Graph {
    pub edges: FxHashMap<EntityId, Vec<EntityId>>,
    /// Functions that are referred to other than by a call.
    pub address_taken: FxHashSet<EntityId>,
    /// Symbols that hold or follow an address which means something in one unit only.
    pub binding: FxHashSet<EntityId>,
}

impl Graph {
    /// `Err` says why the module cannot be cut.
    pub fn new(index: &Index) -> Result<Self, &'static str> {
        const ALIASES: &str = "the module has aliases, which cannot be apart from what they name";
        let is_exported_alias = |id: EntityId| {
            let entity = &index.entities[id];
            let linkage = index.text[entity.name.end..entity.range.end].split(' ').nth(2);
            matches!(entity.kind, Kind::Alias) && !matches!(linkage, Some("internal" | "private"))
        };
        if (0..index.entities.len()).any(is_exported_alias) {
            return Err(ALIASES);
        }
        let in_metadata = SymbolsInMetadata::new(index);
        if index.common.iter().any(|&entity| in_metadata.tainted.contains(&entity)) {
            return Err("named metadata refers to symbols");
        }

        let mut graph = Self {
            edges: FxHashMap::default(),
            address_taken: FxHashSet::default(),
            binding: FxHashSet::default(),
        };
        let mut steps = 0;
        for &symbol in &index.symbols {
            let below = in_metadata.links_below(index, symbol);
            steps += below.len();
            if steps > MAX_STEPS {
                return Err("the functions share too much metadata that refers to symbols");
            }
            let mut targets = Vec::new();
            let own = index.entities[symbol].links.iter();
            for link in own.chain(below) {
                let Some(target) = link.entity() else { continue };
                let is_address = match &index.entities[target].kind {
                    Kind::Alias => return Err(ALIASES),
                    Kind::Function(_) => link.to != Target::Callee(target),
                    Kind::Variable(variable) => {
                        variable.1.is_lds && target != symbol && index.variable(symbol).is_some()
                    }
                    _ => continue,
                };
                if is_address {
                    graph.address_taken.insert(target);
                    graph.binding.insert(symbol);
                }
                targets.push(target);
            }
            if index.function(symbol).is_some_and(|function| function.calls_indirectly) {
                graph.binding.insert(symbol);
            }
            targets.sort_unstable();
            targets.dedup();
            targets.retain(|&target| target != symbol);
            graph.edges.insert(symbol, targets);
        }
        Ok(graph)
    }

    /// `root` and what it reaches through symbols that `enters` accepts.
    pub fn reach(&self, root: EntityId, enters: impl Fn(EntityId) -> bool) -> Vec<EntityId> {
        let (mut reached, mut seen, mut next) = (vec![root], FxHashSet::from_iter([root]), 0);
        while let Some(symbol) = reached.get(next) {
            next += 1;
            let targets = self.edges[symbol].iter().copied();
            reached.extend(targets.filter(|&target| enters(target) && seen.insert(target)));
        }
        reached
    }
}

/// The metadata that leads to a symbol, as a template's argument does in debug information. There
/// is seldom any, and knowing which spares a walk of all the rest for each function.
struct SymbolsInMetadata {
    tainted: FxHashSet<EntityId>,
}

impl SymbolsInMetadata {
    fn new(index: &Index) -> Self {
        let is_metadata = |id: &EntityId| {
            matches!(
                index.entities[*id].kind,
                Kind::Metadata | Kind::CompileUnit | Kind::NamedMetadata
            )
        };
        let targets = |id: EntityId| index.entities[id].links.iter().filter_map(Link::entity);
        let is_symbol = |id: EntityId| index.name(id).starts_with('@');
        let metadata = || (0..index.entities.len()).filter(is_metadata);
        let mut pending: Vec<_> = metadata().filter(|&id| targets(id).any(is_symbol)).collect();
        let mut tainted: FxHashSet<_> = pending.iter().copied().collect();
        if !pending.is_empty() {
            let mut users: FxHashMap<EntityId, Vec<EntityId>> = FxHashMap::default();
            metadata().for_each(|id| {
                targets(id).for_each(|target| users.entry(target).or_default().push(id))
            });
            while let Some(id) = pending.pop() {
                pending.extend(
                    users.remove(&id).into_iter().flatten().filter(|&user| tainted.insert(user)),
                );
            }
        }
        Self { tainted }
    }

    /// The links of the tainted metadata that `symbol` reaches.
    fn links_below<'i>(&self, index: &'i Index, symbol: EntityId) -> Vec<&'i Link> {
        let (mut links, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = if self.tainted.is_empty() { Vec::new() } else { vec![symbol] };
        while let Some(entity) = pending.pop() {
            let below = index.entities[entity].links.iter().filter_map(Link::entity);
            for node in below.filter(|node| self.tainted.contains(node) && seen.insert(*node)) {
                links.extend(&index.entities[node].links);
                pending.push(node);
            }
        }
        links
    }
}
