//! The read step, which also chooses the engine.
//!
//! Engines are tried newest first, since the newest has the fewest known faults, and the first
//! that reads the module without losing anything gets it. That depends on the module and the
//! engines alone, so replicas choose alike.

use std::sync::Arc;

use bytes::Bytes;
use wavesmith_ir::{Code, Diagnostic};
use wavesmith_worker::protocol::{Job, Read};

use super::Run;
use crate::{progress::Step, toolchain::Engine, workers::Failure};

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

/// `sources` is the module, then its libraries.
pub async fn read(run: &Run, sources: Vec<Bytes>) -> Result<(Arc<Engine>, Read), Failure> {
    let mut best: Option<(Fit, &Arc<Engine>, Read)> = None;
    let mut complaint = None;
    for engine in &run.candidates {
        let (module, libraries) = (sources[0].clone(), sources[1..].to_vec());
        let job = Job::Read { module, libraries, settings: run.settings.clone() };
        let read = match run.call(&mut run.lease(&engine.pool), Step::Read, job).await {
            // LLVM's readers abort on some of what they do not know, and another may know it.
            Err(Failure::Refused(error)) if error.code == Code::Llvm => {
                Read { diagnostics: vec![*error], module: None, lossy: true }
            }
            result => result?,
        };
        let fit = fit(&read);
        complaint.get_or_insert_with(|| complaint_of(&read));
        if best.as_ref().is_none_or(|(so_far, ..)| fit < *so_far) {
            best = Some((fit, engine, read));
        }
        // What is too new for this engine would only confuse an older one.
        if matches!(fit, Fit::Whole | Fit::TooNew) {
            break;
        }
    }
    let (_, engine, mut read) = best.expect("a request has at least one engine");
    read.diagnostics.iter_mut().for_each(|diagnostic| name_engines(run, diagnostic));
    let newest = &run.candidates[0];
    if engine.major != newest.major {
        let message = format!(
            "LLVM {} cannot read the module whole, so it goes to LLVM {}, which has more known faults",
            newest.major, engine.major
        );
        let mut warning = Diagnostic::warning(Code::OlderEngine, message);
        warning.notes.extend(complaint.flatten());
        read.diagnostics.push(warning);
    }
    Ok((Arc::clone(engine), read))
}

/// Why an engine is passed over, if it is and says why.
fn complaint_of(read: &Read) -> Option<String> {
    let complaints =
        read.diagnostics.iter().filter(|each| each.is_error() || each.code == Code::InvalidIr);
    complaints.map(|each| each.message.clone()).next()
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

fn name_engines(run: &Run, diagnostic: &mut Diagnostic) {
    if diagnostic.code != Code::TooNew {
        return;
    }
    let list = |engines: &[Arc<Engine>]| {
        engines
            .iter()
            .map(|engine| format!("LLVM {}", engine.version))
            .collect::<Vec<_>>()
            .join(" and ")
    };
    let (tried, all) = (list(&run.candidates), list(&run.compiler.toolchain.engines));
    let at_hand = if tried == all {
        "the engines at hand".to_owned()
    } else {
        format!("which the request names; the server has {all}")
    };
    diagnostic.message =
        format!("the module is too new for {tried}, {at_hand}: {}", diagnostic.message);
    let advice = "it comes from a newer LLVM: install that where the server finds it, or name it in \
                  WAVESMITH_LLVM_LIBRARY or wavesmithd's --llvm-library, and start the server anew";
    diagnostic.notes.push(advice.into());
}
