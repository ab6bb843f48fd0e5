//! Writes the analyses' answers beside a function's text.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Phrase,
    listing::{Block, Line, Listing},
    view::{EntityRef, FunctionId, Module, ValueId},
};

use crate::{address_spaces::AddressSpaces, divergence::Divergence};

/// `module` must have its [texts](Module::texts).
pub fn list(
    module: &Module,
    id: FunctionId,
    divergence: &Divergence,
    spaces: &AddressSpaces,
) -> Listing {
    let function = &module.functions[id];
    let mut flat: FxHashMap<_, Vec<Phrase>> = FxHashMap::default();
    // A copy has two addresses, and each may be flat.
    for (instruction, causes) in spaces.flat_causes(module, id) {
        let known = flat.entry(instruction).or_default();
        if *known != causes {
            known.extend(causes);
        }
    }
    let mut line = |value: ValueId| {
        let each = &function.values[value];
        let can_diverge = each.has_result || function.blocks[each.block].terminator() == value;
        Line {
            text: module.text(id, value).unwrap_or_default().to_owned(),
            location: module.place(each.position),
            divergence: match can_diverge && divergence.is_divergent(id, value) {
                true => divergence.causes(module, id, value),
                false => Vec::new(),
            },
            flat: flat.remove(&value).into_iter().flatten().map(Phrase::in_ir).collect(),
        }
    };
    let (_, cycles) = divergence.control_flow(id);
    // A cycle has a smaller id than those around it.
    let mut depths = vec![0; cycles.all.len()];
    for (cycle, each) in cycles.all.iter().rev() {
        depths[cycle.index()] = 1 + each.parent.map_or(0, |parent| depths[parent.index()]);
    }
    let arguments = function.arguments().map(&mut line).collect();
    let blocks = function.blocks.iter().map(|(block, each)| Block {
        name: function.block_name(block),
        successors: each.successors.iter().map(|next| next.as_u32()).collect(),
        loop_depth: cycles.innermost(block).map_or(0, |cycle| depths[cycle.index()]),
        lines: each.instructions().map(&mut line).collect(),
    });
    Listing { arguments, blocks: blocks.collect() }
}
