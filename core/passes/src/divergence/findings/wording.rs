//! Makes a diagnostic of a finding: what happens, the chain that leads to it, and what to change.

use wavesmith_ir::{
    Code, Diagnostic, Phrase, say,
    view::{EntityRef, Module, Opcode, ValueId},
};

use super::{
    Finding, Shape,
    spread::{Spread, Spreads, Step, reads_memory},
};
use crate::{
    divergence::{Divergence, explain::Explainer},
    weight::weight,
};

/// The values nearest to the branch are named even if they are plain arithmetic.
const NEAREST: usize = 3;
/// A longer chain keeps this many of its nearest causes, and its origin.
const MAX_CAUSES: usize = 10;

pub fn diagnostic(
    divergence: &Divergence,
    module: &Module,
    spreads: &Spreads,
    finding: &Finding,
) -> Diagnostic {
    let spread = finding.condition.spread;
    let function = &module.functions[finding.function];
    let verb = if spread.is_evident() { say::diverges() } else { say::may_diverge() };
    let copies = (finding.copies > 0).then(|| say::more_like_it(finding.copies));
    let message = match finding.shape {
        Shape::Sides { count: 2, longest, others } => {
            say::divergent_sides(function, verb, longest, others, copies)
        }
        Shape::Sides { count, longest, others } => {
            say::divergent_switch(function, verb, count, longest + others, copies)
        }
        Shape::Guard { work } => say::divergent_guard(function, verb, work, copies),
        Shape::Loop { work } => say::divergent_loop(function, verb, work, copies),
        Shape::Call => say::divergent_call(function, verb, copies),
    };
    let explainer = Explainer::new(divergence, module);
    let mut diagnostic = Diagnostic::remark(Code::DivergentBranch, message)
        .at_instruction(module, finding.function, finding.instruction)
        .weighing(weight(finding.waste))
        .because(chain(module, &explainer, spreads.trail(finding.condition).collect()))
        .note(advice(finding.shape, spread));
    if !spread.is_evident() && matches!(finding.shape, Shape::Call | Shape::Sides { .. }) {
        diagnostic = diagnostic.note(say::check_lanes_differ());
    }
    diagnostic
}

fn advice(shape: Shape, spread: Spread) -> Phrase {
    match (shape, spread) {
        (Shape::Call, _) => say::group_by_target(),
        (Shape::Sides { .. }, Spread::Index | Spread::Pattern) => say::choose_by_wave(),
        (Shape::Sides { .. }, _) => say::sort_items(),
        (Shape::Guard { .. }, _) => say::compact_items(),
        (Shape::Loop { .. }, _) => say::balance_items(),
    }
}

/// Runs of plain arithmetic are left out. Variables, loads, calls, arguments, joins and the origin stay.
fn chain(module: &Module, explainer: &Explainer, trail: Vec<&Step>) -> Vec<Phrase> {
    let mut chain: Vec<Phrase> = Vec::new();
    let mut skipped = Vec::new();
    for (index, step) in trail.iter().enumerate() {
        let (id, node) = step.place;
        let (value, next) =
            (module.functions[id].values.get(ValueId::new(node)), trail.get(index + 1));
        let is_load = value.is_some_and(|value| reads_memory(module, value));
        let is_argument = value.is_some_and(|value| matches!(value.opcode, Opcode::Argument(_)));
        let is_call = value.is_some_and(|value| {
            value.called_operand().is_some() && module.intrinsic(value).is_none()
        });
        let is_plain =
            value.is_some_and(|it| it.variable.is_none()) && !(is_load || is_argument || is_call);
        let is_located = value.is_some_and(|it| it.position.is_some() || it.variable.is_some());
        if next.is_some() && is_plain && step.origin != step.place && chain.len() >= NEAREST {
            skipped.extend(value.filter(|value| value.has_result).map(|_| step.place));
            continue;
        }
        match std::mem::take(&mut skipped)[..] {
            [] => {}
            [only] => chain.extend(explainer.describe(only, None)),
            _ => chain.push(say::gap()),
        }
        if chain.len() >= explainer.room(id, MAX_CAUSES) {
            chain.extend(
                (chain.last().is_some_and(|last| last.kind() != say::gap::KIND)).then(say::gap),
            );
            break;
        }
        // The phrase for a source speaks for its value.
        if next.is_some() || is_argument {
            let text = explainer.describe(step.place, next.map(|next| ValueId::new(next.place.1)));
            let is_first_data = step.spread == Spread::Data && step.origin == step.place;
            chain.extend(text.map(|text| match value.map(|value| &value.opcode) {
                _ if is_load && !is_located => say::the_load(text),
                Some(Opcode::Phi(_)) if is_first_data => say::the_recurrence(text),
                Some(Opcode::Binary(_)) if is_first_data => say::the_hash(text),
                _ => text,
            }));
        }
    }
    chain.extend(trail.last().map(|origin| explainer.source(origin.place)));
    chain
}
