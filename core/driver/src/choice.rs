//! Chooses the engine by how well each reads the module.
//!
//! Engines are tried newest first, since the newest has the fewest known faults, and the first
//! that reads the module without losing anything gets it. That depends on the module and the
//! engines alone, so replicas choose alike.

use wavesmith_ir::{Code, Diagnostic, Phrase, say};

use crate::read::Read;

#[derive(Default)]
pub struct Choice {
    /// The major version of each engine that has been tried.
    tried: Vec<u32>,
    best: Option<(Fit, usize, Read)>,
    /// Why the first is passed over, if it is and says why.
    complaint: Option<Phrase>,
}

/// How well an engine has read a module, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Whole,
    /// It would compile, but another LLVM may make more of it.
    Lossy,
    /// A fault of the module's, or something from another LLVM that bears no mark of that.
    Unreadable,
    TooNew,
}

impl Choice {
    /// Takes what the next engine made of the module, and says whether to try another.
    pub fn consider(&mut self, major: u32, read: Read) -> bool {
        let fit = fit(&read);
        if self.tried.is_empty() {
            let mut complaints = read.diagnostics.iter();
            let complaint = complaints.find(|each| each.is_error() || each.code == Code::InvalidIr);
            self.complaint = complaint.map(|each| each.message.clone());
        }
        if self.best.as_ref().is_none_or(|(so_far, ..)| fit < *so_far) {
            self.best = Some((fit, self.tried.len(), read));
        }
        self.tried.push(major);
        // What is too new for this engine would only confuse an older one.
        !matches!(fit, Fit::Whole | Fit::TooNew)
    }

    /// The engine, by its turn, and what it read. `allowed` and `installed` are the versions of the
    /// engines that the request may get, and of all.
    ///
    /// # Panics
    /// If none was considered.
    pub fn conclude(self, allowed: &[String], installed: &[String]) -> (usize, Read) {
        let (_, turn, mut read) = self.best.expect("a request has at least one engine");
        let too_new = read.diagnostics.iter_mut().filter(|each| each.code == Code::TooNew);
        too_new.for_each(|diagnostic| name_engines(diagnostic, allowed, installed));
        if turn > 0 {
            let message = say::older_engine(self.tried[0], self.tried[turn]);
            let mut warning = Diagnostic::warning(Code::OlderEngine, message);
            warning.notes.extend(self.complaint);
            read.diagnostics.push(warning);
        }
        (turn, read)
    }
}

fn fit(read: &Read) -> Fit {
    let has_error = |codes: &[Code]| {
        read.diagnostics.iter().any(|each| each.is_error() && codes.contains(&each.code))
    };
    if has_error(&[Code::TooNew]) {
        Fit::TooNew
    } else if has_error(&[Code::ParseError, Code::InvalidIr, Code::UnknownFeature])
        || (read.lossy && has_error(&[Code::Llvm]))
    {
        Fit::Unreadable
    } else if read.lossy {
        Fit::Lossy
    } else {
        Fit::Whole
    }
}

fn name_engines(diagnostic: &mut Diagnostic, allowed: &[String], installed: &[String]) {
    let sign = &diagnostic.message;
    diagnostic.message = match allowed == installed {
        true => say::too_new_for_server(allowed, sign),
        false => say::too_new_for_request(allowed, installed, sign),
    };
    let advice = say::install_newer_llvm();
    diagnostic.notes.push(advice);
}
