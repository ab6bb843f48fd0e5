//! Puts what was found into the terms of the user's own files, once the locations are real.

use rustc_hash::FxHashSet;

use crate::{
    Code, Diagnostic, Local, Location, Phrase,
    location::{Frame, library_of_symbol},
    origin::{Operation, Origin},
    phrase::Subject,
    say,
    view::{FunctionId, Module},
};

/// A chain with debug information may have this many times the usual links, since most will merge.
pub const CHAIN_FACTOR: usize = 4;
const MAX_LINKS: usize = 10;
/// A longer way keeps this many calls at either end.
const END_FRAMES: usize = 2;

/// By its name too, if debug information gives one.
pub fn argument(module: &Module, id: FunctionId, index: usize) -> Phrase {
    let function = &module.functions[id];
    match function.arguments().nth(index).filter(|&it| function.values[it].variable.is_some()) {
        Some(value) => say::named_argument(Local::value(module, id, value), index, function),
        None => say::argument(index, function),
    }
}

/// How a library branches is not for its user to change, so that is a plain remark.
pub fn discount(diagnostic: &mut Diagnostic) {
    if diagnostic.code == Code::DivergentBranch && is_in_library(diagnostic) {
        diagnostic.weight = 0;
    }
}

fn is_in_library(diagnostic: &Diagnostic) -> bool {
    let by_name = || diagnostic.function.as_deref().and_then(library_of_symbol).is_some();
    diagnostic.location.as_ref().map_or_else(by_name, Location::is_in_library)
}

/// Shortens the chain, and adds the notes that say how the user's line leads to the code.
pub fn explained(mut diagnostic: Diagnostic) -> Diagnostic {
    let location = diagnostic.location.as_ref();
    shorten(&mut diagnostic.causes, location);
    let (inner, outer) = location.map(Location::around_shown).unwrap_or_default();
    let inner: Vec<_> = inner.iter().rev().collect();
    let outer: Vec<_> = outer.iter().collect();
    let is_librarys = diagnostic.weight > 0 && is_in_library(&diagnostic);
    let function = diagnostic.function.as_deref().filter(|_| is_librarys);
    let is_short_of_room = matches!(diagnostic.code, Code::Spill | Code::LowOccupancy);
    let is_rocprims = function.and_then(library_of_symbol) == Some("rocprim");
    let notes = [
        (!inner.is_empty()).then(|| say::way_in(steps(&inner))),
        (!outer.is_empty()).then(|| say::reached_from(steps(&outer))),
        function.map(say::code_of_library),
    ];
    diagnostic.notes.splice(..0, notes.into_iter().flatten());
    if is_rocprims && is_short_of_room {
        // All other advice is for one who can edit the kernel.
        diagnostic
            .notes
            .retain(|it| !it.kind().is_help() || it.kind() == say::give_dynamic_lds::KIND);
        let needs_lds = diagnostic.notes.iter().any(|it| it.kind() == say::lds_held_by::KIND);
        diagnostic.notes.push(say::configure_rocprim(needs_lds.then(say::fewer_radix_bits)));
    } else if is_librarys {
        diagnostic.notes.push(say::configure_library());
    }
    diagnostic
}

fn steps(frames: &[&Frame]) -> Vec<Phrase> {
    let step = |frame: &&Frame| {
        let place = Location::from(Frame::clone(frame));
        match &frame.function {
            Some(name) => say::frame(&**name, place),
            None => say::bare_frame(place),
        }
    };
    let mut steps: Vec<_> = frames.iter().map(step).collect();
    if steps.len() > 2 * END_FRAMES + 1 {
        steps.splice(END_FRAMES..steps.len() - END_FRAMES, [say::gap()]);
    }
    steps
}

/// Leaves one link for each variable, and one for the nameless steps of each line. A chain without
/// debug information stays as it is.
pub fn shorten(chain: &mut Vec<Phrase>, start: Option<&Location>) {
    let origins: Vec<_> = chain.iter_mut().map(origins).collect();
    let is_located = |origin: &Origin| origin.location.is_some();
    if chain.is_empty() || (start.is_none() && !origins.iter().flatten().any(is_located)) {
        return;
    }
    let (last, mut seen, mut line) = (chain.len() - 1, FxHashSet::default(), None);
    let mut links = origins.into_iter().enumerate();
    chain.retain(|link| {
        let Some((_, origins)) = links.next().filter(|(at, _)| *at < last) else { return true };
        let kind = link.kind();
        if let ([origin], true) = (&origins[..], kind == say::value::KIND) {
            let is_load = matches!(origin.operation, Operation::Load | Operation::LdsLoad);
            let is_new_line = is_located(origin) && line != origin.location;
            if origin.variable.is_none() && !is_new_line && !(is_load && is_located(origin)) {
                return false;
            }
            line = origin.location.clone();
        }
        kind != say::gap::KIND && (origins.is_empty() || seen.insert((kind, origins)))
    });
    if chain.len() > MAX_LINKS + 2 {
        chain.splice(MAX_LINKS..chain.len() - 1, [say::gap()]);
    }
}

/// Those of its values and blocks, as far as a reader can tell them apart.
fn origins(link: &mut Phrase) -> Vec<Origin> {
    let mut all = Vec::new();
    link.visit(&mut |subject| {
        if let Subject::Local(local) = subject {
            all.push(local.origin.shown_line());
        }
    });
    all
}
