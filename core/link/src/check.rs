//! What lld lets through, but a loader cannot use.

use std::collections::BTreeSet;

use object::elf::SHT_SYMTAB;
use rustc_hash::FxHashMap;
use wavesmith_ir::code_object::{KernelResources, MAX_LOADED_BYTES};
use wavesmith_ir::{Code, Diagnostic, Phrase, say};

use crate::elf::{Elf, Symbol};
use crate::metadata::Metadata;
use crate::{Errors, messages};

pub fn names(kernels: &[String]) -> Result<(), Errors> {
    Errors::if_any(kernels.iter().filter(|name| name.contains('@')).map(|name| {
        let message = say::versioned_kernel_name(name);
        Diagnostic::error(Code::KernelName, message).in_function(name)
    }))
}

pub fn loaded_size(objects: &[Elf]) -> Result<(), Errors> {
    let mut total: u64 = 0;
    for object in objects {
        total = total.saturating_add(object.loaded_bytes()?);
    }
    size(total)
}

pub fn size(total: u64) -> Result<(), Errors> {
    Errors::if_any((total > MAX_LOADED_BYTES).then(|| {
        let limit = MAX_LOADED_BYTES >> 30;
        let message = say::code_object_too_large(total, limit);
        Diagnostic::error(Code::SizeLimit, message).note(say::allocate_buffers())
    }))
}

/// Assembly can put a note where it is not seen as one until lld has joined the sections.
pub fn only_metadata(output: &Elf, merged: &[u8]) -> Result<(), Diagnostic> {
    let notes = output.notes.iter().filter(|note| note.is_metadata());
    if notes.map(|note| note.contents).eq([merged]) {
        return Ok(());
    }
    Err(Diagnostic::error(Code::Link, say::not_one_metadata_note())
        .note(say::assembly_wrote_notes()))
}

/// `--no-undefined` passes weak symbols. A hidden one becomes address 0, and shows only in `.symtab`.
pub fn all_defined(output: &Elf, exported: &[Symbol]) -> Result<(), Errors> {
    let all = output.symbols(SHT_SYMTAB)?;
    let undefined = exported.iter().chain(&all).filter(|symbol| !symbol.defined);
    let names: BTreeSet<_> = undefined.map(|symbol| String::from_utf8_lossy(symbol.name)).collect();
    Errors::if_any(names.iter().map(|name| messages::undefined(name)))
}

/// The resources of the named kernels, each of which must have its descriptor among `symbols`.
pub fn kernels(
    metadata: &Metadata,
    symbols: &[Symbol],
    names: &[String],
) -> Result<Vec<KernelResources>, Errors> {
    let defined = symbols.iter().filter(|symbol| symbol.defined);
    let sizes: FxHashMap<_, _> = defined.map(|symbol| (symbol.name, symbol.size)).collect();
    let mut kernels = Vec::with_capacity(names.len());
    let mut errors = Vec::new();
    for name in names {
        match kernel(metadata, &sizes, name) {
            Ok(resources) => kernels.push(resources),
            Err(error) => errors.push(error.in_function(name)),
        }
    }
    Errors::if_any(errors).map(|()| kernels)
}

fn kernel(
    metadata: &Metadata,
    sizes: &FxHashMap<&[u8], u64>,
    name: &str,
) -> Result<KernelResources, Diagnostic> {
    let not_exported = |why: Phrase| {
        Diagnostic::error(Code::KernelNotExported, say::descriptor_not_exported(name, &why))
    };
    let kernel = metadata.kernel(name).ok_or_else(|| not_exported(say::not_in_metadata()))?;
    let descriptor = format!("{name}.kd");
    if kernel.symbol() != Some(descriptor.as_bytes()) {
        return Err(not_exported(say::wrong_descriptor(&descriptor)));
    }
    if !sizes.contains_key(descriptor.as_bytes()) {
        return Err(not_exported(say::no_descriptor(&descriptor)).note(say::export_kernel()));
    }
    kernel.resources(sizes.get(name.as_bytes()).copied().unwrap_or(0))
}
