//! What `is.shared` and `is.private` prove where a branch or `llvm.assume` depends on them.
//!
//! A guard holds at the uses of the tested value that its edge or assumption dominates. It speaks of
//! that value's bits alone: null fails both tests, and so may a pointer that is out of bounds.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    cfg::Cfg,
    dominators::Dominators,
    view::{BinaryOp, BlockId, Function, Module, Opcode, Operand, Value, ValueId},
};

use super::spaces::Spaces;

/// The most parts of one condition that are looked at.
const MAX_TERMS: usize = 32;

/// The spaces that are possible at a use, by user and operand. Unguarded uses are left out.
pub type Guards = FxHashMap<(ValueId, u32), Spaces>;

/// The space that `value` tests its operand for, if it is such a test.
pub fn tested_space(module: &Module, value: &Value) -> Option<Spaces> {
    match module.intrinsic(value)? {
        "llvm.amdgcn.is.shared" => Some(Spaces::LDS),
        "llvm.amdgcn.is.private" => Some(Spaces::PRIVATE),
        _ => None,
    }
}

/// A test that holds proves a space only if it is among `provable`.
pub fn find(module: &Module, function: &Function, cfg: &Cfg, provable: Spaces) -> Guards {
    let mut guards = Guards::default();
    if !function.instructions().any(|(_, value)| tested_space(module, value).is_some()) {
        return guards;
    }
    let dominators = Dominators::new(cfg);
    let mut order = cfg.reverse_post_order().to_vec();
    order.sort_unstable_by_key(|&block| dominators.subtree(block).start);
    let mut incoming: FxHashMap<BlockId, Vec<(ValueId, u32, ValueId)>> = FxHashMap::default();
    for (id, value) in function.instructions() {
        let Opcode::Phi(blocks) = &value.opcode else { continue };
        for ((&block, operand), index) in blocks.iter().zip(&value.operands).zip(0..) {
            incoming
                .entry(block)
                .or_default()
                .extend(operand.value().map(|used| (id, index, used)));
        }
    }

    let mut scope =
        Scope { module, function, provable, masks: FxHashMap::default(), undo: Vec::new() };
    for block in order {
        let subtree = dominators.subtree(block);
        scope.leave(subtree.start);
        if let Some((condition, holds)) = entry_condition(function, cfg, block) {
            scope.learn(condition, holds, subtree.end);
        }
        // An assumption holds from the last point at which execution might have stopped short of it.
        let body: Vec<_> = function.blocks[block].instructions().collect();
        for run in body.split_inclusive(|&id| may_stop(&function.values[id])) {
            for value in run.iter().map(|&id| &function.values[id]) {
                if module.intrinsic(value) == Some("llvm.assume") {
                    scope.learn(value.operands[0], true, subtree.end);
                }
            }
            for &id in run {
                let value = &function.values[id];
                // A test must not be answered by the assumption that is made of it.
                if matches!(value.opcode, Opcode::Phi(_)) || tested_space(module, value).is_some() {
                    continue;
                }
                for (operand, index) in value.operands.iter().zip(0..) {
                    let mask = operand.value().and_then(|used| scope.masks.get(&used));
                    guards.extend(mask.map(|&mask| ((id, index), mask)));
                }
            }
        }
        for &(phi, index, used) in incoming.get(&block).into_iter().flatten() {
            guards.extend(scope.masks.get(&used).map(|&mask| ((phi, index), mask)));
        }
    }
    guards
}

fn may_stop(value: &Value) -> bool {
    matches!(value.opcode, Opcode::Call(call) if !(call.effects.will_return && call.effects.no_unwind))
}

/// The condition of the only edge into `block`, and whether it holds there.
fn entry_condition(function: &Function, cfg: &Cfg, block: BlockId) -> Option<(Operand, bool)> {
    let &[above] = cfg.predecessors(block) else { return None };
    let above = &function.blocks[above];
    let branch = &function.values[above.terminator()];
    match (&branch.opcode, &above.successors[..]) {
        (Opcode::Branch, &[yes, no]) if yes != no => Some((branch.operands[0], block == yes)),
        _ => None,
    }
}

/// What is known at one point of a walk down the dominator tree.
struct Scope<'a> {
    module: &'a Module,
    function: &'a Function,
    provable: Spaces,
    masks: FxHashMap<ValueId, Spaces>,
    /// Where in the walk a mask ends, its pointer, and the mask that it hid.
    undo: Vec<(u32, ValueId, Option<Spaces>)>,
}

impl Scope<'_> {
    fn leave(&mut self, position: u32) {
        while let Some((_, pointer, hidden)) = self.undo.pop_if(|(end, ..)| *end <= position) {
            match hidden {
                Some(mask) => self.masks.insert(pointer, mask),
                None => self.masks.remove(&pointer),
            };
        }
    }

    fn learn(&mut self, condition: Operand, holds: bool, end: u32) {
        let mut terms = vec![(condition, holds)];
        for _ in 0..MAX_TERMS {
            let Some((term, holds)) = terms.pop() else { break };
            let Some(value) = term.value().map(|id| &self.function.values[id]) else { continue };
            let is = |operand, number| self.module.integer(operand) == Some(number);
            match (&value.opcode, &value.operands[..], holds) {
                (Opcode::Binary(BinaryOp::Xor), &[a, b], _) if is(b, 1) => terms.push((a, !holds)),
                (Opcode::Binary(BinaryOp::Xor), &[a, b], _) if is(a, 1) => terms.push((b, !holds)),
                (Opcode::Binary(BinaryOp::And), &[a, b], true)
                | (Opcode::Binary(BinaryOp::Or), &[a, b], false) => {
                    terms.extend([(a, holds), (b, holds)]);
                }
                (Opcode::Select, &[a, b, no], true) if is(no, 0) => {
                    terms.extend([(a, true), (b, true)])
                }
                (Opcode::Select, &[a, yes, b], false) if is(yes, 1) => {
                    terms.extend([(a, false), (b, false)]);
                }
                (Opcode::Call(_), &[Operand::Value(pointer), _], _) => {
                    let mask = match tested_space(self.module, value) {
                        Some(space) if !holds => Spaces::ALL.without(space),
                        Some(space) if self.provable.has(space) => space,
                        _ => continue,
                    };
                    let hidden = self.masks.get(&pointer).copied();
                    self.masks.insert(pointer, hidden.unwrap_or(Spaces::ALL) & mask);
                    self.undo.push((end, pointer, hidden));
                }
                _ => {}
            }
        }
    }
}
