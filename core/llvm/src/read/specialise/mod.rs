//! Writes what a request states about launches into its kernels, before any analysis sees them.
//!
//! No signature changes. A fact about one kernel never reaches code that another runs, and a value
//! that a kernel never reads leaves no trace in it.

mod arguments;
mod callees;
mod flow;
mod launch;
mod values;
mod variables;

use std::collections::BTreeMap;

use wavesmith_ir::{
    Code, Diagnostic, Phrase,
    naming::Names,
    say,
    settings::Settings,
    specialization::{Extent, Specialization},
};

use crate::api::{Function, Module};

/// Returns what was assumed, for each kernel in the module's order.
pub fn apply(
    module: &Module,
    settings: &Settings,
    code_object_version: u32,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Specialization> {
    if settings.specializations.is_empty() {
        return Vec::new();
    }
    let kernels: Vec<_> =
        module.functions().filter(|each| each.is_kernel() && !each.is_declaration()).collect();
    let names = Names::new(kernels.iter().map(|each| String::from_utf8_lossy(each.name())));
    let mut by_kernel: BTreeMap<usize, Vec<&Specialization>> = BTreeMap::new();
    for stated in &settings.specializations {
        match names.find(&stated.kernel, "kernel", Code::UnknownKernel) {
            Ok(index) => by_kernel.entry(index).or_default().push(stated),
            Err(error) if settings.kernels.is_empty() => diagnostics.push(error),
            Err(error) => diagnostics.push(error.note(say::only_selected_kernels())),
        }
    }

    let variables = variables::Known::new(module);
    let mut assumed = Vec::new();
    for (index, stated) in by_kernel {
        let kernel = kernels[index];
        let name = String::from_utf8_lossy(kernel.name()).into_owned();
        match specialise(module, kernel, &stated, &variables, code_object_version) {
            Ok(facts) => assumed.push(Specialization { kernel: name, ..facts }),
            Err(error) => {
                let error = error.inside(|reason| say::cannot_specialize(&name, reason));
                diagnostics.push(error.in_function(&name));
            }
        }
    }
    assumed
}

fn specialise<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    stated: &[&Specialization],
    known: &variables::Known<'m>,
    code_object_version: u32,
) -> Result<Specialization, Diagnostic> {
    let size =
        agreed(say::two_work_group_sizes, stated.iter().filter_map(|each| each.work_group_size))?;
    let count = agreed(say::two_group_counts, stated.iter().filter_map(|each| each.group_count))?;
    launch::apply(module, kernel, size, count, code_object_version)?;
    let variables = known.apply(kernel, stated.iter().flat_map(|each| &each.variables))?;
    let arguments = stated.iter().flat_map(|each| &each.arguments);
    Ok(Specialization {
        kernel: String::new(),
        arguments: arguments::apply(module, kernel, arguments)?,
        work_group_size: size,
        group_count: count,
        variables,
    })
}

fn agreed(
    conflict: fn() -> Phrase,
    mut stated: impl Iterator<Item = Extent>,
) -> Result<Option<Extent>, Diagnostic> {
    let first = stated.next();
    match stated.all(|other| Some(other) == first) {
        true => Ok(first),
        false => Err(refusal(conflict())),
    }
}

fn refusal(message: Phrase) -> Diagnostic {
    Diagnostic::error(Code::Specialization, message)
}
