//! Which arguments of a kernel are worth specialising.
//!
//! Three uses gain from a constant: the condition that ends a loop, a divisor, and the condition of a
//! uniform branch. [`flow`] follows each back to the arguments that it is computed from.
//!
//! This is advice, so it may err either way. It does not ask whether the other inputs of a condition
//! could be known too, tell the fields of an aggregate apart, or follow a call through a pointer.
//! It reads nothing of a function's callers, so a kernel gets the same advice in any batch.

mod flow;

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Code, Diagnostic, Local, Phrase,
    call_graph::CallGraph,
    cancel::{Cancel, Cancelled},
    say,
    view::{FunctionId, Module, Opcode, Operand, ValueId},
};

use self::flow::Marks;
use crate::divergence::Divergence;

/// Enough to make a finding, which ranks below every one that has a cost to estimate.
const WEIGHT: u32 = 1;
const MAX_NAMED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgumentAdvice {
    /// Counted from 0.
    pub argument: u32,
    /// Never empty.
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    LoopBound,
    Divisor,
    UniformBranch,
}

impl Reason {
    const ALL: [Self; 3] = [Self::LoopBound, Self::Divisor, Self::UniformBranch];

    fn phrase(self) -> Phrase {
        match self {
            Self::LoopBound => say::bounds_loop(),
            Self::Divisor => say::divides(),
            Self::UniformBranch => say::decides_uniform_branch(),
        }
    }
}

pub struct Advice(Marks);

pub fn analyse(
    module: &Module,
    graph: &CallGraph,
    divergence: &Divergence,
    cancel: &Cancel,
) -> Result<Advice, Cancelled> {
    flow::solve(module, graph, divergence, cancel).map(Advice)
}

impl Advice {
    /// In the order of the arguments.
    pub fn of_kernel(&self, module: &Module, id: FunctionId) -> Vec<ArgumentAdvice> {
        let kernel = &module.functions[id];
        let advise = |argument: ValueId| {
            let mark = self.0.of(id, argument);
            let uses = match kernel.values[argument].opcode {
                Opcode::Argument(it) if it.by_reference => mark.pointee,
                // No request can state a pointer's value.
                _ if module.type_of(kernel, Operand::Value(argument)).space().is_some() => {
                    return None;
                }
                _ => mark.value,
            };
            let reasons: Vec<_> = Reason::ALL.into_iter().filter(|&it| uses.has(it)).collect();
            (!reasons.is_empty()).then(|| ArgumentAdvice { argument: argument.as_u32(), reasons })
        };
        kernel.arguments().filter_map(advise).collect()
    }

    /// One for each kernel that has any advice.
    pub fn findings(&self, module: &Module) -> Vec<Diagnostic> {
        module.kernels().filter_map(|(id, _)| self.finding(module, id)).collect()
    }

    fn finding(&self, module: &Module, id: FunctionId) -> Option<Diagnostic> {
        let (kernel, advice) = (&module.functions[id], self.of_kernel(module, id));
        if advice.is_empty() {
            return None;
        }
        let describe = |ArgumentAdvice { argument, reasons }: &ArgumentAdvice| {
            let value = ValueId::from_u32(*argument);
            let local = Local::value(module, id, value);
            let is_named = !kernel.values[value].name.is_empty() || local.origin.variable.is_some();
            let name = is_named.then(|| say::also_called(local));
            let phrases: Vec<_> = reasons.iter().map(|reason| reason.phrase()).collect();
            say::argument_matters(argument, name, phrases)
        };
        let mut notes: Vec<_> = advice.iter().take(MAX_NAMED).map(describe).collect();
        if advice.len() > MAX_NAMED {
            notes.push(say::and_more(advice.len() - MAX_NAMED));
        }
        let message = say::worth_specializing(kernel, advice.len());
        let found = Diagnostic::remark(Code::WorthSpecializing, message).weighing(WEIGHT);
        let found = found.in_function(kernel.name()).at(module.location(kernel.position));
        Some(Diagnostic { notes, ..found })
    }
}
