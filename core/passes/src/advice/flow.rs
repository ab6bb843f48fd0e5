//! Marks each value with the uses that it reaches, from those uses backwards.
//!
//! A parameter's mark is its function's summary: the uses within, and whether it reaches the result.
//! Each call applies that to its own arguments, so two callers never mix. A mark has 8 bits and only
//! grows, which keeps the work linear.
//!
//! Memory is followed only as far as by-value aggregates need: from a load to the pointer that it
//! derives from, and from a stack slot to all that its own function writes there.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    call_graph::{CallGraph, CallSite, direct_callee},
    cancel::{Cancel, Cancelled},
    view::{BinaryOp, EntityRef, Function, FunctionId, Module, Opcode, Operand, Value, ValueId},
};

use super::Reason;
use crate::divergence::Divergence;

/// The most casts and offsets between a stack slot and a write to it.
const MAX_STEPS: usize = 16;

/// A set of [`Reason`]s, and of the function's own result.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Uses(u8);

impl Uses {
    const RESULT: Self = Self(1 << Reason::ALL.len());

    fn of(reason: Reason) -> Self {
        Self(1 << reason as u8)
    }

    pub fn has(self, reason: Reason) -> bool {
        self.0 & Self::of(reason).0 != 0
    }

    fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// A parameter's uses, as those of the argument of a call whose result has these.
    fn at_call(self, result: Self) -> Self {
        let inside = self.without(Self::RESULT);
        if inside == self { inside } else { inside.with(result) }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    pub value: Uses,
    /// Those of what a pointer leads to.
    pub pointee: Uses,
}

impl Mark {
    fn of_value(value: Uses) -> Self {
        Self { value, ..Self::default() }
    }

    fn of_pointee(pointee: Uses) -> Self {
        Self { pointee, ..Self::default() }
    }
}

pub struct Marks(Vec<Vec<Mark>>);

impl Marks {
    pub fn of(&self, function: FunctionId, value: ValueId) -> Mark {
        self.0[function.index()][value.index()]
    }
}

pub fn solve(
    module: &Module,
    graph: &CallGraph,
    divergence: &Divergence,
    cancel: &Cancel,
) -> Result<Marks, Cancelled> {
    let unmarked = |function: &Function| vec![Mark::default(); function.values.len()];
    let mut flow = Flow {
        module,
        graph,
        divergence,
        marks: Marks(module.functions.values().map(unmarked).collect()),
        writes: FxHashMap::default(),
        pending: Vec::new(),
    };
    for (id, function) in module.definitions() {
        cancel.check()?;
        for (at, value) in function.instructions() {
            flow.note_write(id, value);
            if let Some((operand, uses)) = flow.use_in(id, at) {
                flow.raise(id, operand, Mark::of_value(uses));
            }
        }
    }
    while let Some((function, value)) = flow.pending.pop() {
        cancel.check()?;
        flow.pass_back(function, value);
    }
    Ok(flow.marks)
}

#[derive(Clone, Copy)]
enum Write {
    Value(Operand),
    CopyFrom(Operand),
}

struct Flow<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    divergence: &'a Divergence,
    marks: Marks,
    /// For each stack slot.
    writes: FxHashMap<(FunctionId, ValueId), Vec<Write>>,
    pending: Vec<(FunctionId, ValueId)>,
}

impl Flow<'_> {
    /// The operand of an instruction from which a mark starts.
    fn use_in(&self, id: FunctionId, at: ValueId) -> Option<(Operand, Uses)> {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let function = &self.module.functions[id];
        let value = &function.values[at];
        let (operand, uses) = match value.opcode {
            Opcode::Return => (0, Uses::RESULT),
            Opcode::Binary(UDiv | SDiv | URem | SRem) => (1, Uses::of(Reason::Divisor)),
            // Not the `eps` of `x / (sum + eps)`.
            Opcode::Float { divides: true, .. }
                if !self.divergence.diverges_under_any_caller(id, value.operands[1].value()?) =>
            {
                (1, Uses::of(Reason::Divisor))
            }
            Opcode::Branch | Opcode::Switch(_) => {
                let (_, cycles) = self.divergence.control_flow(id);
                let successors = &function.blocks[value.block].successors;
                let leaves = |cycle| successors.iter().any(|&next| !cycles.contains(cycle, next));
                let ends_a_loop = cycles.innermost(value.block).is_some_and(leaves);
                (0, Uses::of(if ends_a_loop { Reason::LoopBound } else { Reason::UniformBranch }))
            }
            _ => return None,
        };
        Some((*value.operands.get(operand)?, uses))
    }

    fn note_write(&mut self, id: FunctionId, value: &Value) {
        let (address, write) = match (&value.opcode, self.module.intrinsic(value)) {
            (Opcode::Store(_), _) => (value.operands[1], Write::Value(value.operands[0])),
            (_, Some("llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove")) => {
                (value.operands[0], Write::CopyFrom(value.operands[1]))
            }
            _ => return,
        };
        let values = &self.module.functions[id].values;
        let base = |&pointer: &ValueId| match values[pointer].opcode {
            Opcode::Gep(_) | Opcode::Cast(_) => values[pointer].operands[0].value(),
            _ => None,
        };
        let root = std::iter::successors(address.value(), base).take(MAX_STEPS).last();
        if let Some(slot) = root.filter(|&it| matches!(values[it].opcode, Opcode::Alloca { .. })) {
            self.writes.entry((id, slot)).or_default().push(write);
        }
    }

    /// Hands a value's mark to what the value is made from.
    fn pass_back(&mut self, id: FunctionId, at: ValueId) {
        let (module, mark) = (self.module, self.marks.of(id, at));
        let value = &module.functions[id].values[at];
        match &value.opcode {
            Opcode::Argument(_) => {
                for &site in self.graph.callers(id) {
                    self.pass_to_argument(site, id, at);
                }
            }
            Opcode::Call(call) => match direct_callee(module, value) {
                Some(callee) if module.functions[callee].is_defined() => {
                    for parameter in module.functions[callee].arguments() {
                        self.pass_to_argument(CallSite { caller: id, call: at }, callee, parameter);
                    }
                }
                _ if module.intrinsic(value).is_some() && !call.effects.memory.reads() => {
                    self.raise_all(id, value.call_arguments(), mark);
                }
                _ => {}
            },
            Opcode::Load(_) if module.types[value.ty].space().is_none() => {
                self.raise(id, value.operands[0], Mark::of_pointee(mark.value));
            }
            Opcode::Alloca { .. } => {
                for write in self.writes.get(&(id, at)).cloned().unwrap_or_default() {
                    match write {
                        Write::Value(stored) => {
                            self.raise(id, stored, Mark::of_value(mark.pointee))
                        }
                        Write::CopyFrom(from) => {
                            self.raise(id, from, Mark::of_pointee(mark.pointee))
                        }
                    }
                }
            }
            Opcode::Phi(_)
            | Opcode::Select
            | Opcode::Binary(_)
            | Opcode::Float { .. }
            | Opcode::Compare(_)
            | Opcode::Cast(_)
            | Opcode::Gep(_)
            | Opcode::ExtractValue(_)
            | Opcode::InsertValue(_)
            | Opcode::Vector
            | Opcode::Freeze => self.raise_all(id, &value.operands, mark),
            _ => {}
        }
    }

    fn pass_to_argument(&mut self, site: CallSite, callee: FunctionId, parameter: ValueId) {
        let CallSite { caller, call } = site;
        let Mark { value, pointee } = self.marks.of(callee, parameter);
        let result = self.marks.of(caller, call).value;
        let argument = self.module.functions[caller].values[call].operands[parameter.index()];
        let mark = Mark { value: value.at_call(result), pointee: pointee.at_call(result) };
        self.raise(caller, argument, mark);
    }

    fn raise_all(&mut self, id: FunctionId, operands: &[Operand], more: Mark) {
        operands.iter().for_each(|&operand| self.raise(id, operand, more));
    }

    fn raise(&mut self, id: FunctionId, operand: Operand, mut more: Mark) {
        let Operand::Value(at) = operand else { return };
        if self.divergence.diverges_under_any_caller(id, at) {
            more.value = more.value.without(Uses::of(Reason::UniformBranch));
        }
        if self.module.type_of(&self.module.functions[id], operand).space().is_none() {
            more.pointee = Uses::default();
        }
        let mark = &mut self.marks.0[id.index()][at.index()];
        let raised =
            Mark { value: mark.value.with(more.value), pointee: mark.pointee.with(more.pointee) };
        if std::mem::replace(mark, raised) != raised {
            self.pending.push((id, at));
        }
    }
}
