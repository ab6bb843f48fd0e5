//! The warnings that clang's back end would have given. Wavesmith's own would be news to a build,
//! so they are shown only on request.

use wavesmith_bitcode::Graph;
use wavesmith_client::{
    Compiled,
    proto::{Diagnostic, Location},
};
use wavesmith_ir::say;

use super::{
    declined::{Cause, Declined},
    driver::Job,
    variables::is_verbose,
};
use crate::printer;

/// Those of one GPU. `front_end` is what made the module.
pub fn chosen(front_end: Option<&Job>, reply: &Compiled) -> Result<Vec<Diagnostic>, Declined> {
    let mut chosen = Vec::new();
    for warning in reply.report.diagnostics.iter().filter(|each| each.severity == "warning") {
        let is_llvms = ["llvm", "link", "invalid-ir"].contains(&warning.code.as_str());
        let is_shown = is_llvms && !front_end.is_some_and(|job| is_silenced(warning, job));
        if is_shown && front_end.is_some_and(may_be_error) {
            return Cause::Warning.decline(format!("this may be an error: {}", warning.message));
        }
        if is_shown || (!is_llvms && is_verbose()) {
            chosen.push(warning.clone());
        }
    }
    Ok(chosen)
}

pub fn lacks_place(warning: &Diagnostic) -> bool {
    warning.location.is_none() && !warning.function.is_empty()
}

/// Without debug information, clang names the line of the function. `with_lines` is the module
/// once more, with line tables.
pub fn place(warnings: &mut [Diagnostic], with_lines: &[u8]) {
    let Some(graph) = Graph::decode(with_lines) else { return };
    for warning in warnings.iter_mut().filter(|each| lacks_place(each)) {
        warning.location =
            graph.place_of(warning.function.as_bytes()).map(|(file, line)| Location {
                file: String::from_utf8_lossy(file).into_owned(),
                line,
                column: 0,
                ..Location::default()
            });
    }
}

pub fn text(warnings: &[Diagnostic], module: &str) -> String {
    warnings.iter().map(|warning| printer::text(warning, module)).collect()
}

fn is_silenced(warning: &Diagnostic, job: &Job) -> bool {
    let last = job.arguments.iter().rfind(|flag| flag.ends_with("pass-failed"));
    job.has("-w")
        || (warning.says(say::loop_not_transformed::KIND)
            && last.is_some_and(|flag| flag == "-Wno-pass-failed"))
}

/// Only clang knows which group a warning belongs to. The driver adds the one exception itself.
fn may_be_error(job: &Job) -> bool {
    let mut flags = job.arguments.iter();
    flags.any(|flag| flag.starts_with("-Werror") && flag != "-Werror=atomic-alignment")
}
