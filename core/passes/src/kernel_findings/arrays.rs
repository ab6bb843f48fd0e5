//! What keeps an array on the stack.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Local, Phrase, say,
    view::{Function, FunctionId, Module, Opcode, Value, ValueId},
};

use super::profile::needs_frame;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Hold {
    pub cause: Phrase,
    pub advice: Phrase,
}

/// The hardest to be rid of comes first: while it stays, removing the others gains nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    DataIndex,
    Call,
    CounterIndex,
}

impl Hold {
    pub fn of(module: &Module, id: FunctionId, alloca: ValueId) -> Option<Self> {
        let function = &module.functions[id];
        let obstacle = |user: &Value| match &user.opcode {
            Opcode::Gep(Some(gep)) if !gep.scaled.is_empty() => {
                let indices = gep.scaled.iter().map(|&(at, _)| user.operands[at as usize]);
                Some(match depends_on_data(function, indices.filter_map(|it| it.value())) {
                    true => Obstacle::DataIndex,
                    false => Obstacle::CounterIndex,
                })
            }
            _ => needs_frame(module, user).then_some(Obstacle::Call),
        };
        let found = users(function, alloca).filter_map(|user| Some((obstacle(user)?, user)));
        let (obstacle, user) = found.min_by_key(|&(it, user)| (it, user.position.is_none()))?;
        let place = module.place(user.position).map(say::at_place);
        let (cause, advice) = match obstacle {
            Obstacle::DataIndex => (say::indexed_by_data(place), say::shrink_or_share_array()),
            Obstacle::Call => (say::address_in_call(place), say::inline_callees_of_array()),
            Obstacle::CounterIndex => (say::indexed_by_counter(place), say::unroll_loop_of_array()),
        };
        Some(Self { cause, advice })
    }
}

/// An alloca has no line, so one that the source does not name goes by that of its first use.
pub(super) fn array(module: &Module, id: FunctionId, alloca: ValueId) -> Local {
    let (function, mut local) = (&module.functions[id], Local::value(module, id, alloca));
    if function.position.is_some() && local.origin.location.is_none() {
        let position = users(function, alloca).find_map(|user| user.position);
        local.origin.location = module.place(position);
    }
    local
}

/// The instructions that take an address in the array, in their order.
fn users(function: &Function, alloca: ValueId) -> impl Iterator<Item = &Value> {
    let mut addresses = FxHashSet::from_iter([alloca]);
    function.instructions().filter_map(move |(id, user)| {
        user.operands.iter().filter_map(|it| it.value()).find(|it| addresses.contains(it))?;
        if matches!(user.opcode, Opcode::Gep(_) | Opcode::Cast(_) | Opcode::Select | Opcode::Phi(_))
        {
            addresses.insert(id);
        }
        Some(user)
    })
}

/// Whether any of them is made of more than constants and the counters of loops.
fn depends_on_data(function: &Function, indices: impl Iterator<Item = ValueId>) -> bool {
    let (mut pending, mut seen) = (Vec::from_iter(indices), FxHashSet::default());
    while let Some(id) = pending.pop() {
        let value = &function.values[id];
        let is_arithmetic = matches!(
            value.opcode,
            Opcode::Phi(_)
                | Opcode::Binary(_)
                | Opcode::Cast(_)
                | Opcode::Select
                | Opcode::Compare(_)
        );
        if !is_arithmetic {
            return true;
        }
        pending.extend(
            value.operands.iter().filter_map(|it| it.value()).filter(|&it| seen.insert(it)),
        );
    }
    false
}
