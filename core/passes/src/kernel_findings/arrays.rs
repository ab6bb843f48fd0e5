//! What keeps an array on the stack.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Local, Phrase, say,
    view::{Function, FunctionId, Module, Opcode, Value, ValueId},
};

use super::profile::needs_frame;

/// What LLVM keeps in registers in spite of a variable index.
const SMALL_BYTES: u64 = 128;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Hold {
    pub cause: Phrase,
    obstacle: Obstacle,
    bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Obstacle {
    DataIndex,
    Call,
    CounterIndex,
}

impl Hold {
    pub fn of(module: &Module, id: FunctionId, alloca: ValueId, bytes: u64) -> Option<Self> {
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
        // While the hardest to be rid of stays, removing the others gains nothing.
        let ease = |obstacle| match obstacle {
            Obstacle::DataIndex if bytes > SMALL_BYTES => 0,
            Obstacle::Call => 1,
            Obstacle::DataIndex => 2,
            Obstacle::CounterIndex => 3,
        };
        let found = users(function, alloca).filter_map(|user| Some((obstacle(user)?, user)));
        let (obstacle, user) =
            found.min_by_key(|&(it, user)| (ease(it), user.position.is_none()))?;
        let place = module.place(user.position).map(say::at_place);
        let cause = match obstacle {
            Obstacle::DataIndex => say::indexed_by_data(place),
            Obstacle::Call => say::address_in_call(place),
            Obstacle::CounterIndex => say::indexed_by_counter(place),
        };
        Some(Self { cause, obstacle, bytes })
    }

    /// `vgprs` are those that the kernel may have.
    pub fn advice(&self, vgprs: u32) -> Phrase {
        let needed = self.bytes.div_ceil(4);
        match self.obstacle {
            Obstacle::DataIndex if self.bytes <= SMALL_BYTES => say::flatten_array(),
            Obstacle::DataIndex => {
                say::shrink_or_share_array(say::room_with_data_index(SMALL_BYTES))
            }
            _ if needed >= vgprs.into() => {
                say::shrink_or_share_array(say::array_exceeds_vgprs(needed, vgprs))
            }
            Obstacle::Call => say::inline_callees_of_array(),
            Obstacle::CounterIndex => say::unroll_loop_of_array(),
        }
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
        if !matches!(value.opcode, Opcode::Binary(_) | Opcode::Cast(_)) && !is_counter(function, id)
        {
            return true;
        }
        let operands = value.operands.iter().filter_map(|it| it.value());
        pending.extend(operands.filter(|&it| seen.insert(it)));
    }
    false
}

/// A phi of a start, and of itself after a step that every trip takes.
fn is_counter(function: &Function, id: ValueId) -> bool {
    let phi = &function.values[id];
    let is_step = |next: ValueId| {
        let next = &function.values[next];
        matches!(next.opcode, Opcode::Binary(_))
            && next.operands.iter().filter_map(|it| it.value()).eq([id])
    };
    matches!(phi.opcode, Opcode::Phi(_))
        && phi.operands.len() == 2
        && phi.operands.iter().filter_map(|it| it.value()).any(is_step)
}
