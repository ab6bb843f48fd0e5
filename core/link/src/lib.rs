//! lld in-process, and the metadata of code objects.
//!
//! The units that a request wants are first taken out of the objects of their batches, and put into
//! one object (`atoms`, `combine`).
//!
//! lld would leave one metadata note per object, and loaders read only one. So the objects' notes
//! are merged beforehand, and lld sees the merged note in place of theirs. It also accepts much
//! that no loader can use, so its output is checked.

mod archive;
mod atoms;
mod check;
mod combine;
mod elf;
mod lld;
mod messages;
mod metadata;
mod msgpack;
mod unused;

use std::io::ErrorKind;

use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use wavesmith_ir::code_object::{KernelResources, Selection};
use wavesmith_ir::{Code, Diagnostic, say, settings::Compression};

use crate::elf::Elf;
pub use crate::lld::version;
use crate::metadata::Metadata;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linked {
    pub code_object: Vec<u8>,
    /// In the order asked for.
    pub kernels: Vec<KernelResources>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub diagnostics: Vec<Diagnostic>,
    /// False after a fatal error or a crash in lld: every later link in this process fails.
    pub can_run_again: bool,
}

/// Links relocatable objects into a code object that exports `kernels`.
///
/// Calls take turns. While lld runs, descriptor 1 is redirected and Rust's stdout is locked.
pub fn link(
    objects: &[&[u8]],
    kernels: &[String],
    compression: Option<Compression>,
) -> Result<Linked, Failure> {
    link_and_check(objects, kernels, compression)
        .map_err(|Errors(diagnostics)| Failure { diagnostics, can_run_again: lld::can_run_again() })
}

/// The same for the selected units. The result does not depend on which pieces they are in.
pub fn link_units(
    selection: &Selection,
    kernels: &[String],
    compression: Option<Compression>,
) -> Result<Linked, Failure> {
    let object = combine::combine(selection, kernels)
        .map_err(|Errors(diagnostics)| Failure { diagnostics, can_run_again: true })?;
    link(&[&object], kernels, compression)
}

/// Reads the resources of `kernels` from one relocatable object, which may have undefined symbols.
pub fn inspect(object: &[u8], kernels: &[String]) -> Result<Vec<KernelResources>, Vec<Diagnostic>> {
    let read = || {
        let object = Elf::parse_relocatable(object)?;
        let metadata = Metadata::merge(&object.notes)?;
        check::kernels(&metadata, &object.symbols(SHT_SYMTAB)?, kernels)
    };
    read().map_err(|Errors(diagnostics)| diagnostics)
}

/// The same from a code object that another linker made, which must be for `gpu`.
pub fn inspect_linked(
    code_object: &[u8],
    gpu: &str,
    kernels: &[String],
) -> Result<Vec<KernelResources>, Vec<Diagnostic>> {
    let read = || {
        let file = Elf::parse(code_object)?;
        let metadata = Metadata::merge(&file.notes)?;
        if !metadata.is_for(gpu) {
            let message = say::code_object_for_another(gpu);
            return Err(Diagnostic::error(Code::InvalidOption, message).into());
        }
        check::kernels(&metadata, &file.symbols(SHT_DYNSYM)?, kernels)
    };
    read().map_err(|Errors(diagnostics)| diagnostics)
}

fn link_and_check(
    objects: &[&[u8]],
    names: &[String],
    compression: Option<Compression>,
) -> Result<Linked, Errors> {
    check::names(names)?;
    let objects: Vec<Elf> =
        objects.iter().map(|bytes| Elf::parse_relocatable(bytes)).collect::<Result<_, _>>()?;
    check::loaded_size(&objects)?;
    let metadata = Metadata::merge(objects.iter().flat_map(|object| &object.notes))?;
    let merged = metadata.encode(names);

    let run = lld::run(&archive::pack(&objects, &merged)?, compression).map_err(|error| {
        match error.kind() {
            // The latter is for a thread that gets no stack.
            ErrorKind::OutOfMemory | ErrorKind::WouldBlock => {
                Diagnostic::error(Code::MemoryLimit, say::lld_out_of_memory(error.to_string()))
            }
            _ => Diagnostic::error(Code::Link, say::lld_not_started(error.to_string())),
        }
    })?;
    let warnings = messages::diagnostics(&run);
    let Ok(code_object) = run.output else { return Err(Errors(warnings)) };

    let output = Elf::parse(&code_object)?;
    let exported = output.symbols(SHT_DYNSYM)?;
    check::only_metadata(&output, &merged)?;
    check::all_defined(&output, &exported)?;
    let kernels = check::kernels(&metadata, &exported, names)?;
    Ok(Linked { code_object, kernels, warnings })
}

/// Why a step refused its input: at least one error.
struct Errors(Vec<Diagnostic>);

impl Errors {
    fn if_any(errors: impl IntoIterator<Item = Diagnostic>) -> Result<(), Self> {
        let errors: Vec<_> = errors.into_iter().collect();
        if errors.is_empty() { Ok(()) } else { Err(Self(errors)) }
    }
}

impl From<Diagnostic> for Errors {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl From<object::Error> for Errors {
    fn from(error: object::Error) -> Self {
        Diagnostic::error(Code::Link, say::malformed_object(error.to_string())).into()
    }
}

impl From<object::write::Error> for Errors {
    fn from(error: object::write::Error) -> Self {
        Diagnostic::error(Code::Link, say::units_not_combined(error.to_string())).into()
    }
}

impl From<wavesmith_dwarf::Error> for Errors {
    fn from(error: wavesmith_dwarf::Error) -> Self {
        Diagnostic::error(Code::Link, say::quoted(error.to_string())).into()
    }
}
