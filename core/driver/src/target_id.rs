//! Gives objects and assembly the documented spelling of their target, `amdgcn-amd-amdhsa--gfx942`.
//!
//! LLVM 23 names the empty environment, as in `amdhsa-unknown-gfx942`, which older assemblers
//! refuse. A linked code object gets its spelling when the notes are merged.

use bytes::Bytes;
use memchr::memmem::find;
use object::{Object, ObjectSection};

const SPELLED_OUT: &[u8] = b"amdgcn-amd-amdhsa-unknown-";
const DOCUMENTED: &[u8] = b"amdgcn-amd-amdhsa--";
const KEY: &[u8] = b"amdhsa.target";

/// MessagePack's markers of a string, with its length in the marker, in one byte and in four.
const SHORT_STRING: u8 = 0xA0;
const STRING_8: u8 = 0xD9;
const STRING_32: u8 = 0xDB;

pub fn in_assembly(text: &[u8]) -> Bytes {
    let mut respelled = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let names_target = line.starts_with(b"\t.amdgcn_target ") || line.starts_with(KEY);
        match names_target.then(|| find(line, SPELLED_OUT)).flatten() {
            Some(at) => respelled
                .extend([&line[..at], DOCUMENTED, &line[at + SPELLED_OUT.len()..]].concat()),
            None => respelled.extend(line),
        }
    }
    respelled.into()
}

/// Nothing in the file moves: the key and the value get longer headers, which take up just the
/// seven bytes that are saved.
pub fn in_object(object: &Bytes) -> Bytes {
    let respell = || {
        let file = object::File::parse(&**object).ok()?;
        let notes = file.section_by_name(".note")?;
        let opening = [&[SHORT_STRING | KEY.len() as u8], KEY, &[STRING_8]].concat();
        let start = notes.file_range()?.0 as usize + find(notes.data().ok()?, &opening)?;
        let (&length, rest) = object.get(start + opening.len()..)?.split_first()?;
        let id = rest.get(..length.into())?.strip_prefix(SPELLED_OUT)?;

        let entry = [KEY, &[DOCUMENTED, id].concat()]
            .map(|text| [&[STRING_32][..], &(text.len() as u32).to_be_bytes(), text].concat())
            .concat();
        Some([&object[..start], &entry, &rest[length.into()..]].concat().into())
    };
    respell().unwrap_or_else(|| object.clone())
}
