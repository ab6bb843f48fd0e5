//! Turns the fixpoint into attributes, edits, facts and diagnostics. All phrases are made here, lazily.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic, Phrase, Severity,
    edit::AttributeEdit,
    fact::{Fact, FactKind, Topic},
    say,
    view::{EntityRef, FunctionId},
};

use super::{
    Solution,
    attribute::{Solved, Verdict},
    causes::{Level, spell},
    table::{Listed, Visitor, for_each_attribute},
    uniform_work_groups,
};
use crate::summary::{FunctionSummary, ModuleSummary};

/// The most diagnostics of one code and severity.
const MAX_PER_KIND: usize = 20;

impl Solution {
    /// Malformed and impossible attributes, and the false claims that the edits correct.
    pub fn diagnostics(&self, summary: &ModuleSummary) -> Vec<Diagnostic> {
        let mut found = Capped::default();
        for node in 0..summary.functions.len() as u32 {
            for fault in &self.function(summary, node).faults {
                found.push(fault.severity, fault.code, || fault.clone());
            }
            self.read(summary, node, &mut found);
        }
        found.finish()
    }

    /// The inferred attributes and the claims that stand, sorted. Empty for a declaration.
    pub fn attributes(&self, summary: &ModuleSummary, id: FunctionId) -> Vec<(String, String)> {
        let mut attributes = Attributes(Vec::new());
        self.read(summary, id.index() as u32, &mut attributes);
        attributes.0.sort();
        attributes.0
    }

    /// Why each bound has its value, and why each missing attribute could not be given.
    pub fn facts(&self, summary: &ModuleSummary, id: FunctionId) -> Vec<Fact> {
        let mut facts = Facts(Vec::new());
        self.read(summary, id.index() as u32, &mut facts);
        facts.0
    }

    /// Corrections, and the facts that stay true whatever the optimiser does.
    pub fn edits_before_optimiser(&self, summary: &ModuleSummary) -> Vec<AttributeEdit> {
        self.edits(summary, Edits { wanted: Wanted::Lasting, edits: Vec::new() })
    }

    pub fn edits_after_optimiser(&self, summary: &ModuleSummary) -> Vec<AttributeEdit> {
        self.edits(summary, Edits { wanted: Wanted::All, edits: Vec::new() })
    }

    /// Corrections, and what the request asked for. Nothing that only makes code faster.
    pub fn required_edits(&self, summary: &ModuleSummary) -> Vec<AttributeEdit> {
        self.edits(summary, Edits { wanted: Wanted::Required, edits: Vec::new() })
    }

    fn edits(&self, summary: &ModuleSummary, mut edits: Edits) -> Vec<AttributeEdit> {
        (0..summary.functions.len() as u32).for_each(|node| self.read(summary, node, &mut edits));
        edits.edits
    }

    pub(super) fn function<'a>(&self, all: &'a ModuleSummary, node: u32) -> &'a FunctionSummary {
        &all.functions[node as usize]
    }

    fn read(&self, summary: &ModuleSummary, node: u32, reader: &mut impl Reader) {
        if self.function(summary, node).defined {
            for_each_attribute(&mut Reading { solution: self, summary, node, reader });
        }
    }
}

trait Reader {
    fn read<A: Listed>(&mut self, outcome: &Outcome<A>);
}

struct Reading<'a, R> {
    solution: &'a Solution,
    summary: &'a ModuleSummary,
    node: u32,
    reader: &'a mut R,
}

impl<R: Reader> Visitor for Reading<'_, R> {
    fn visit<A: Listed>(&mut self) {
        let Self { solution, summary, node, .. } = *self;
        let (function, state) = (solution.function(summary, node), A::state_in(solution, node));
        let solved = &Solved {
            function,
            claim: A::seed_in(&function.seeds).claim,
            known: state.known,
            assumed: state.assumed,
            recursive: solution.recursive[node as usize],
            needs: &solution.upward[node as usize],
        };
        let mut aspects = 0..0;
        for parts in A::ASPECTS.chunk_by(|a, b| a.attribute == b.attribute) {
            aspects = aspects.end..aspects.end + parts.len();
            let (name, aspects) = (parts[0].attribute, aspects.clone());
            self.reader.read(&Outcome { solution, summary, node, solved, name, aspects });
        }
    }
}

/// One attribute of one function.
struct Outcome<'a, A> {
    solution: &'a Solution,
    summary: &'a ModuleSummary,
    node: u32,
    solved: &'a Solved<'a, A>,
    name: &'static str,
    aspects: Range<usize>,
}

impl<A: Listed> Outcome<'_, A> {
    fn written(&self) -> Option<&str> {
        self.solved.function.written.get(self.name).map(String::as_str)
    }

    fn value(&self) -> Option<String> {
        match A::conclude(self.solved, self.aspects.start) {
            Verdict::Keep => self.written().map(str::to_owned),
            Verdict::Set(value) => Some(value),
            Verdict::Remove => None,
        }
    }

    /// The aspect in which the function's claim is false.
    fn falsehood(&self) -> Option<usize> {
        let refuted = A::objection(self.solved).is_some() && self.written().is_some();
        self.aspects.clone().find(|&aspect| refuted || self.solved.is_false(aspect))
    }

    fn causes(&self, aspect: usize, level: Level) -> Vec<Phrase> {
        match A::objection(self.solved) {
            Some(objection) => vec![say::does(self.label(), objection)],
            None => self.solution.causes::<A>(self.summary, self.node, aspect, level),
        }
    }

    fn label(&self) -> Phrase {
        self.solution.label(self.summary, self.node)
    }
}

struct Attributes(Vec<(String, String)>);

impl Reader for Attributes {
    fn read<A: Listed>(&mut self, outcome: &Outcome<A>) {
        self.0.extend(outcome.value().map(|value| (outcome.name.to_owned(), value)));
    }
}

struct Edits {
    wanted: Wanted,
    edits: Vec<AttributeEdit>,
}

/// Which inferred values are written, besides the corrections.
enum Wanted {
    Required,
    Lasting,
    All,
}

impl Reader for Edits {
    fn read<A: Listed>(&mut self, outcome: &Outcome<A>) {
        let is_wanted = match self.wanted {
            Wanted::Required => A::IS_REQUIRED,
            Wanted::Lasting => A::SURVIVES_OPTIMISER,
            Wanted::All => true,
        };
        if !is_wanted && outcome.falsehood().is_none() {
            return;
        }
        let value = outcome.value();
        let default = (outcome.name == uniform_work_groups::NAME).then_some("false");
        if value.as_deref() != outcome.written().or(default) {
            let (function, name) = (outcome.solved.function.id, outcome.name.to_owned());
            self.edits.push(AttributeEdit { function, name, value });
        }
    }
}

struct Facts(Vec<Fact>);

impl Reader for Facts {
    fn read<A: Listed>(&mut self, outcome: &Outcome<A>) {
        let Solved { function, known, assumed, .. } = *outcome.solved;
        // A bound that nobody set needs no explanation.
        if !A::UPWARD && outcome.value().is_none() {
            return;
        }
        // Aspects with the same causes are told together.
        let mut chains: Vec<(Vec<&str>, Vec<Phrase>)> = Vec::new();
        let mut sources = Vec::new();
        for aspect in outcome.aspects.clone() {
            let value = assumed.measure(aspect);
            if value == A::BEST.measure(aspect) && A::objection(outcome.solved).is_none() {
                continue;
            }
            let level = if value == known.measure(aspect) { Level::Known } else { Level::Assumed };
            let (part, causes) = (A::ASPECTS[aspect].part, outcome.causes(aspect, level));
            let origin = outcome.solution.origin::<A>(outcome.summary, outcome.node, aspect, level);
            sources.extend(origin.filter(|origin| !sources.contains(origin)));
            match chains.iter_mut().find(|(_, other)| *other == causes) {
                Some((parts, _)) => parts.push(part),
                None => chains.push((vec![part], causes)),
            }
        }
        let several = chains.len() > 1;
        let causes = chains.into_iter().flat_map(|(parts, causes)| {
            causes
                .into_iter()
                .map(move |cause| if several { say::of_parts(&parts, cause) } else { cause })
        });
        let causes: Vec<_> = causes.collect();
        if !causes.is_empty() {
            let (subject, location) =
                (Topic::Name(outcome.name.to_owned()), function.location.clone());
            self.0.push(Fact { kind: FactKind::Attribute, subject, causes, location, sources });
        }
    }
}

#[derive(Default)]
struct Capped {
    diagnostics: Vec<Diagnostic>,
    /// How many of each kind there were, and where the last that was kept is.
    counts: FxHashMap<(Severity, Code), (usize, usize)>,
}

impl Capped {
    fn push(&mut self, severity: Severity, code: Code, make: impl FnOnce() -> Diagnostic) {
        let (count, last) = self.counts.entry((severity, code)).or_default();
        *count += 1;
        if *count <= MAX_PER_KIND {
            *last = self.diagnostics.len();
            self.diagnostics.push(make());
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        for (count, last) in self.counts.into_values().filter(|(count, _)| *count > MAX_PER_KIND) {
            let note = say::more_not_listed(count - MAX_PER_KIND);
            self.diagnostics[last].notes.push(note);
        }
        self.diagnostics
    }
}

impl Reader for Capped {
    fn read<A: Listed>(&mut self, outcome: &Outcome<A>) {
        let Some(aspect) = outcome.falsehood() else { return };
        let Some(severity) = A::severity(outcome.solved, aspect) else { return };
        self.push(severity, Code::AttributeCorrected, || {
            let (name, function) = (outcome.name, outcome.solved.function);
            let mut causes = outcome.causes(aspect, Level::Known);
            let origin = causes.pop();
            let claim = match outcome.written() {
                Some(value) => say::claims(spell(name, value)),
                None => say::is_not_marked(name),
            };
            let link = match (causes.is_empty(), A::UPWARD) {
                (true, _) => None,
                (false, true) => Some(say::among_callees()),
                (false, false) => Some(say::among_callers()),
            };
            let remedy = match outcome.value() {
                Some(value) => say::attribute_set(spell(name, &value)),
                None => say::attribute_removed(),
            };
            let message = say::false_claim(outcome.label(), &claim, &link, &origin, &remedy);
            Diagnostic::new(severity, Code::AttributeCorrected, message)
                .because(causes)
                .in_function(&function.name)
                .at(function.location.clone())
        });
    }
}
