//! Merges the debug information of objects, and puts real positions back into it.
//!
//! The result describes the kept sections in their order, and shows nothing of how they were divided
//! among pieces, nor of what else those hold:
//!
//! 1. `read` turns all pieces into one table of entries, with real positions.
//! 2. `reach` finds the entries that the kept sections lead to.
//! 3. `identity` sorts those into classes, of entries that say the same.
//! 4. `arrange` builds a tree with each class once, in the order of a walk from the kept sections.
//! 5. `write` encodes it, and numbers strings, addresses and files by their first use.
//!
//! `roles` holds what these know of LLVM's habits. `frames` stands apart, and copies unwind records. So
//! does `moved`, which gives other positions to a code object that is already linked.
#![forbid(unsafe_code)]

mod arrange;
mod elf;
mod entries;
mod frames;
mod identity;
mod linked;
mod moved;
mod reach;
mod read;
mod roles;
mod write;

use object::SectionIndex;
use wavesmith_ir::positions::Positions;

pub use linked::loads_alike;
pub use moved::{MovedFile, Moves, move_positions};

/// The `.debug_*` and `.eh_frame` sections that describe `kept`. None of them is empty.
pub fn merge(pieces: &[Piece], kept: &[Kept]) -> Result<Vec<Section>, Error> {
    let objects = elf::open(pieces, kept)?;
    let input = read::read(&objects)?;
    let reached = reach::reach(&input);
    let classes = identity::classify(&input, &reached.entries);
    let tree = arrange::arrange(&input, &reached, &classes)?;
    let mut sections = write::write(&input, &tree)?;
    sections.extend(frames::merge(&objects)?);
    sections.retain(|section| !section.bytes.is_empty());
    Ok(sections)
}

/// A relocatable object that has a section for each function and variable.
pub struct Piece<'a> {
    pub object: &'a [u8],
    /// If it is empty, the object's positions are taken to be the real ones.
    pub positions: &'a Positions,
    /// Whether all that it describes is kept, and not only what its kept sections lead to.
    pub is_kept_whole: bool,
}

/// A section of code or data that goes into the output.
#[derive(Clone, Copy)]
pub struct Kept {
    pub piece: usize,
    pub section: SectionIndex,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    /// One of `R_AMDGPU_*`.
    pub kind: u32,
    /// An index into the kept sections.
    pub target: usize,
    pub addend: i64,
}

#[derive(Debug, thiserror::Error)]
#[error("the debug information cannot be rewritten: {0}")]
pub struct Error(String);

impl Error {
    fn new(reason: impl ToString) -> Self {
        Self(reason.to_string())
    }
}

impl From<gimli::Error> for Error {
    fn from(error: gimli::Error) -> Self {
        Self::new(error)
    }
}

impl From<gimli::write::Error> for Error {
    fn from(error: gimli::write::Error) -> Self {
        Self::new(error)
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::new(error)
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;
