//! Finds what LLVM would abort on or, worse, compile into something else without a word.
//!
//! [`input`] looks for what the optimiser would hide: it turns a mismatched call into
//! `unreachable` and an impossible cast into poison. [`survivors`] looks for what the optimiser
//! may cure, by deleting the code that has it. Neither looks at code that nothing exported reaches.

mod instructions;
mod kernels;
mod lds;
mod symbols;
mod target;
mod variables;

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    references::Reach,
    say,
    settings::{Machine, Settings},
    view::{Function, FunctionId, Module},
};

/// One mistake of a front end can be in every function. This many of a kind tell the story.
const MAX_FINDINGS_OF_A_KIND: usize = 32;

/// Checks a module as it was read.
pub fn input(module: &Module, settings: &Settings, machine: &Machine) -> Vec<Diagnostic> {
    let mut check = Check::new(module, settings, machine);
    kernels::check(&mut check);
    target::check(&mut check);
    variables::check(&mut check);
    instructions::check_input(&mut check);
    check.finish()
}

/// Checks a unit as it goes to the code generator.
pub fn survivors(module: &Module, settings: &Settings, machine: &Machine) -> Vec<Diagnostic> {
    let mut check = Check::new(module, settings, machine);
    symbols::check(&mut check);
    lds::check(&mut check);
    variables::check_survivors(&mut check);
    instructions::check_survivors(&mut check);
    check.finish()
}

struct Check<'a> {
    module: &'a Module,
    settings: &'a Settings,
    machine: &'a Machine,
    reach: Reach,
    findings: Vec<Diagnostic>,
    counts: Vec<(Code, usize)>,
}

impl<'a> Check<'a> {
    fn new(module: &'a Module, settings: &'a Settings, machine: &'a Machine) -> Self {
        let reach = Reach::from_exports(module);
        Self { module, settings, machine, reach, findings: Vec::new(), counts: Vec::new() }
    }

    /// The definitions that something exported reaches.
    fn functions(&self) -> Vec<(FunctionId, &'a Function)> {
        self.module.definitions().filter(|(id, _)| self.reach.functions.contains(*id)).collect()
    }

    fn report(&mut self, finding: Diagnostic) {
        let known = self.counts.iter().position(|(code, _)| *code == finding.code);
        let index = known.unwrap_or_else(|| {
            self.counts.push((finding.code, 0));
            self.counts.len() - 1
        });
        self.counts[index].1 += 1;
        if self.counts[index].1 <= MAX_FINDINGS_OF_A_KIND {
            self.findings.push(finding);
        }
    }

    /// Reports an error in a function as a whole.
    fn refuse(&mut self, code: Code, function: &Function, message: Phrase) {
        let location = self.module.location(function.position);
        self.report(Diagnostic::error(code, message).in_function(function.name()).at(location));
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        for (code, count) in self.counts {
            let last = self.findings.iter_mut().rfind(|finding| finding.code == code);
            if let Some(last) = last.filter(|_| count > MAX_FINDINGS_OF_A_KIND) {
                last.notes.push(say::more_of_kind(count - MAX_FINDINGS_OF_A_KIND));
            }
        }
        self.findings
    }
}
