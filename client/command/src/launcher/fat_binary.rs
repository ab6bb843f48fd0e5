//! Bundles the code objects, and puts the bundle in the host's object file.
//!
//! Clang's host job waits for the device code only to copy it into `.hip_fatbin`. The host's code
//! takes that section's address, and neither its size nor its contents. So the job can start at
//! once with a placeholder, and the section is filled in afterwards.

use std::{fs, mem::offset_of};

use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol,
    elf::SectionHeader64,
    read::elf::{ElfFile64, FileHeader},
};
use wavesmith_client::bundle;

use super::{
    declined::{Cause, Declined},
    driver::Job,
    remote::Exchange,
};

pub const PLACEHOLDER: &[u8] = b"Wavesmith puts the offload bundle here";

type Header = SectionHeader64<LittleEndian>;

/// Where an object file takes its bundle.
pub struct Slot {
    /// The offset of the section's header.
    header: usize,
    alignment: usize,
}

impl Slot {
    /// `None` if the file has neither kernels nor device variables, and so takes no bundle.
    pub fn find(object: &[u8]) -> Result<Option<Self>, Declined> {
        let Ok(file) = ElfFile64::<LittleEndian>::parse(object) else {
            return Cause::Compiler
                .decline("the host's object file is not 64-bit little-endian ELF");
        };
        let mut sections = file.sections().filter(|section| section.name() == Ok(".hip_fatbin"));
        let Some(section) = sections.next() else {
            return match file.section_by_name(".hipFatBinSegment") {
                None => Ok(None),
                Some(_) => {
                    Cause::Compiler.decline("the host's object file has no `.hip_fatbin` section")
                }
            };
        };
        let has_sized_symbol = (file.symbols())
            .any(|symbol| symbol.section_index() == Some(section.index()) && symbol.size() > 0);
        if section.data() != Ok(PLACEHOLDER) || has_sized_symbol || sections.next().is_some() {
            return Cause::Compiler.decline("`.hip_fatbin` holds more than the device code");
        }
        let table = file.elf_header().e_shoff(LittleEndian) as usize;
        Ok(Some(Self {
            header: table + section.index().0 * size_of::<Header>(),
            alignment: section.align().max(1) as usize,
        }))
    }

    /// The section moves to the end of the file, so that no other has to.
    pub fn fill(&self, object: &mut Vec<u8>, bundle: &[u8]) {
        let start = object.len().next_multiple_of(self.alignment);
        object.resize(start, 0);
        object.extend_from_slice(bundle);
        for (field, value) in
            [(offset_of!(Header, sh_offset), start), (offset_of!(Header, sh_size), bundle.len())]
        {
            object[self.header + field..][..8].copy_from_slice(&(value as u64).to_le_bytes());
        }
    }
}

/// Starting clang's bundler takes longer than most edits, so it runs only for more than a plain bundle.
pub async fn bundle(bundler: &Job, exchanges: &[Exchange]) -> Result<Vec<u8>, Declined> {
    if let [kind, alignment, targets] = bundler.arguments.as_slice()
        && (kind.as_str(), alignment.as_str()) == ("-type=o", "-bundle-align=4096")
        && let Some(targets) = targets.strip_prefix("-targets=")
    {
        let ids = targets.split(',').skip(1).map(str::to_owned);
        return Ok(bundle::with_ids(ids.zip(exchanges.iter().map(|it| &it.reply.output[..]))));
    }
    let failed = |error| Cause::Files.because(format!("cannot use a temporary file: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let mut job = bundler.clone();
    job.arguments.push("-input=/dev/null".to_owned());
    for (index, Exchange { reply, .. }) in exchanges.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        fs::write(&path, &reply.output).map_err(failed)?;
        job.arguments.push(format!("-input={}", path.display()));
    }
    let path = folder.path().join("bundle");
    job.arguments.push(format!("-output={}", path.display()));
    let finished = job.run(b"").await?;
    if !finished.status.success() || !finished.stderr.is_empty() {
        return Cause::Compiler
            .decline(format!("the bundler: {}", String::from_utf8_lossy(&finished.stderr)));
    }
    fs::read(path).map_err(failed)
}
