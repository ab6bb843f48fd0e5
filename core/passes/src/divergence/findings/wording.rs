//! Puts a finding into words: what happens, the chain that leads to it, and what to change.

use wavesmith_ir::{
    Code, Diagnostic,
    diagnostic::excerpt,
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
const GAP: &str = "...";

pub fn diagnostic(
    divergence: &Divergence,
    module: &Module,
    spreads: &Spreads,
    finding: &Finding,
) -> Diagnostic {
    let spread = finding.condition.spread;
    let name = excerpt(module.functions[finding.function].name());
    let diverges = if spread.is_evident() { "diverges" } else { "may diverge" };
    let mut message = match finding.shape {
        Shape::Sides { count: 2, longest, others } => format!(
            "this branch in @{name} {diverges}: a wave runs both sides in turn, of about \
             {longest} and {others} instructions"
        ),
        Shape::Sides { count, longest, others } => format!(
            "this switch in @{name} {diverges}: a wave runs up to {count} cases in turn, of about \
             {} instructions in all",
            longest + others
        ),
        Shape::Guard { work } => format!(
            "this branch in @{name} {diverges} on data: the lanes that skip it wait through about \
             {work} instructions"
        ),
        Shape::Loop { work } => format!(
            "this loop in @{name} {diverges} on data: a wave repeats about {work} instructions \
             until its last lane is done"
        ),
        Shape::Call => format!(
            "this indirect call in @{name} {diverges}: a wave calls each of its lanes' targets in \
             turn"
        ),
    };
    if finding.copies > 0 {
        message += &format!(" (and {} more like it)", finding.copies);
    }
    let explainer = Explainer::new(divergence, module);
    let mut diagnostic = Diagnostic::remark(Code::DivergentBranch, message)
        .at_instruction(module, finding.function, finding.instruction)
        .weighing(weight(finding.waste))
        .because(chain(module, &explainer, spreads.trail(finding.condition).collect()))
        .note(advice(finding.shape, spread));
    if !spread.is_evident() && matches!(finding.shape, Shape::Call | Shape::Sides { .. }) {
        diagnostic =
            diagnostic.note("check that lanes do differ here: if they never do, nothing is lost");
    }
    diagnostic
}

fn advice(shape: Shape, spread: Spread) -> &'static str {
    match (shape, spread) {
        (Shape::Call, _) => {
            "group the work by target, or switch on a tag and call directly, which also lets the \
             callees be inlined"
        }
        (Shape::Sides { .. }, Spread::Index | Spread::Pattern) => {
            "choose the side by wave (threadIdx.x / warpSize) or by work-group, and renumber the \
             work so that neighbouring lanes do the same"
        }
        (Shape::Sides { .. }, _) => {
            "sort or bin the items so that neighbouring lanes take the same side, or move what \
             the sides share out of them and select only the operands"
        }
        (Shape::Guard { .. }, _) => {
            "if few lanes of a wave pass, collect the items that do into a list and process that; \
             if most pass, little is lost"
        }
        (Shape::Loop { .. }, _) => {
            "give neighbouring lanes items of like length, let a whole wave share one long item, \
             or use a method with a fixed number of steps"
        }
    }
}

/// Runs of plain arithmetic are left out. Loads, calls, arguments, joins and the origin stay.
fn chain(module: &Module, explainer: &Explainer, trail: Vec<&Step>) -> Vec<String> {
    let mut chain: Vec<String> = Vec::new();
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
        let is_plain = value.is_some() && !(is_load || is_argument || is_call);
        if next.is_some() && is_plain && step.origin != step.place && chain.len() >= NEAREST {
            skipped.extend(value.filter(|value| value.has_result).map(|_| step.place));
            continue;
        }
        match std::mem::take(&mut skipped)[..] {
            [] => {}
            [only] => chain.extend(explainer.describe(only, None)),
            _ => chain.push(GAP.to_owned()),
        }
        if chain.len() >= MAX_CAUSES {
            chain.extend((chain.last().is_some_and(|last| last != GAP)).then(|| GAP.to_owned()));
            break;
        }
        // The words for a source speak for its value.
        if next.is_some() || is_argument {
            let text = explainer.describe(step.place, next.map(|next| ValueId::new(next.place.1)));
            let is_first_data = step.spread == Spread::Data && step.origin == step.place;
            let kind = match value.map(|value| &value.opcode) {
                _ if is_load => "the load ",
                Some(Opcode::Phi(_)) if is_first_data => "the recurrence ",
                Some(Opcode::Binary(_)) if is_first_data => "the hash ",
                _ => "",
            };
            chain.extend(text.map(|text| format!("{kind}{text}")));
        }
    }
    chain.extend(trail.last().map(|origin| explainer.source(origin.place)));
    chain
}
