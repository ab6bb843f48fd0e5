//! Merges `NT_AMDGPU_METADATA` notes, and reads kernels' resources from them.

use std::collections::BTreeMap;

use rmp::encode::{ByteBuf, write_array_len, write_map_len, write_str_len};
use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::code_object::KernelResources;
use wavesmith_ir::{Code, Diagnostic, Phrase, say};

use crate::elf::Note;
use crate::msgpack;

const KERNELS: &[u8] = b"amdhsa.kernels";
const TARGET: &[u8] = b"amdhsa.target";
const PRINTF: &[u8] = b"amdhsa.printf";

/// Values are kept as encoded MessagePack.
#[derive(Default)]
pub struct Metadata<'a> {
    kernels: Vec<Kernel<'a>>,
    kernel_by_name: FxHashMap<&'a str, usize>,
    formats: Vec<&'a [u8]>,
    format_by_id: FxHashMap<&'a [u8], &'a [u8]>,
    /// The target, the version and any other entry, on which all notes must agree.
    common: BTreeMap<&'a [u8], &'a [u8]>,
}

pub struct Kernel<'a> {
    name: &'a str,
    encoded: &'a [u8],
    fields: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> Metadata<'a> {
    pub fn merge(notes: impl IntoIterator<Item = &'a Note<'a>>) -> Result<Self, Diagnostic> {
        let mut merged = Self::default();
        notes.into_iter().try_for_each(|note| merged.add(note, |_| true))?;
        if !merged.common.contains_key(b"amdhsa.version".as_slice()) {
            return Err(Diagnostic::error(Code::Link, say::no_metadata()));
        }
        Ok(merged)
    }

    /// Takes in a note, with those of its kernels whose names `is_wanted` accepts.
    pub fn add(
        &mut self,
        note: &Note<'a>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        if !note.is_metadata() {
            return Ok(());
        }
        let entries = msgpack::entries(note.contents);
        for (key, value) in entries.ok_or_else(|| malformed(say::metadata_not_a_map()))? {
            let list = || msgpack::elements(value).ok_or_else(|| wrong_type(key));
            match key {
                KERNELS => list()?.into_iter().try_for_each(|k| self.add_kernel(k, &is_wanted))?,
                PRINTF => list()?.into_iter().try_for_each(|f| self.add_format(f))?,
                _ => self.add_common(key, value)?,
            }
        }
        Ok(())
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel<'a>> {
        self.kernel_by_name.get(name).map(|&index| &self.kernels[index])
    }

    /// Whether its target ID names this processor.
    pub fn is_for(&self, gpu: &str) -> bool {
        let target =
            self.common.get(TARGET).and_then(|it| rmp::decode::read_str_from_slice(it).ok());
        let processor = target.and_then(|(target, _)| target.split(':').next()?.strip_suffix(gpu));
        processor.is_some_and(|triple| triple.ends_with('-'))
    }

    /// The merged note's contents, with the kernels named in `order` ahead of any others.
    pub fn encode(&self, order: &[String]) -> Vec<u8> {
        let named = order.iter().filter_map(|name| self.kernel_by_name.get(name.as_str()).copied());
        let mut seen = FxHashSet::default();
        let kernels = named.chain(0..self.kernels.len()).filter(|&index| seen.insert(index));
        let kernels = array(&kernels.map(|index| self.kernels[index].encoded).collect::<Vec<_>>());
        let formats = array(&self.formats);

        // Sorted by key as LLVM's are, so that a lone note comes out as it went in.
        let mut entries = self.common.clone();
        let target = self.common.get(TARGET).and_then(|target| documented_target(target));
        entries.extend(target.as_deref().map(|target| (TARGET, target)));
        entries.insert(KERNELS, &kernels);
        if !self.formats.is_empty() {
            entries.insert(PRINTF, &formats);
        }
        let mut out = ByteBuf::with_capacity(kernels.len() + formats.len() + 256);
        let _ = write_map_len(&mut out, entries.len() as u32);
        for (key, value) in entries {
            let _ = write_str_len(&mut out, key.len() as u32);
            out.as_mut_vec().extend(key);
            out.as_mut_vec().extend(value);
        }
        out.into_vec()
    }

    fn add_kernel(
        &mut self,
        encoded: &'a [u8],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let fields = msgpack::entries(encoded).ok_or_else(|| wrong_type(KERNELS))?;
        let mut kernel = Kernel { name: "", encoded, fields };
        let name = kernel.string(".name").ok_or_else(|| malformed(say::metadata_without_name()))?;
        kernel.name = str::from_utf8(name).map_err(|_| {
            let message = say::kernel_name_not_utf8(name.escape_ascii().to_string());
            Diagnostic::error(Code::KernelName, message)
        })?;
        if !is_wanted(kernel.name) {
            return Ok(());
        }
        if self.kernel_by_name.insert(kernel.name, self.kernels.len()).is_some() {
            let message = say::kernel_described_twice(kernel.name);
            return Err(Diagnostic::error(Code::Link, message).in_function(kernel.name));
        }
        self.kernels.push(kernel);
        Ok(())
    }

    /// A format starts with the number by which the code refers to it, so none can be renumbered.
    /// HIP numbers them all 0, and refers to each by a hash that comes later in the text.
    fn add_format(&mut self, encoded: &'a [u8]) -> Result<(), Diagnostic> {
        let format = msgpack::string(encoded).ok_or_else(|| wrong_type(PRINTF))?;
        let number = format.split(|&byte| byte == b':').next();
        let id = number.filter(|&number| number != b"0").unwrap_or(format);
        match self.format_by_id.insert(id, format) {
            None => self.formats.push(encoded),
            Some(earlier) if earlier == format => {}
            Some(_) => {
                let message = say::printf_formats_collide(id.escape_ascii().to_string());
                return Err(Diagnostic::error(Code::Link, message));
            }
        }
        Ok(())
    }

    fn add_common(&mut self, key: &'a [u8], value: &'a [u8]) -> Result<(), Diagnostic> {
        let earlier = *self.common.entry(key).or_insert(value);
        if earlier == value {
            return Ok(());
        }
        let both = msgpack::string(earlier).zip(msgpack::string(value));
        let both = both.map(|(a, b)| {
            say::both_values(a.escape_ascii().to_string(), b.escape_ascii().to_string())
        });
        let message = say::notes_disagree(key.escape_ascii().to_string(), both);
        Err(Diagnostic::error(Code::Link, message))
    }
}

impl<'a> Kernel<'a> {
    /// The name of the descriptor by which a loader finds the kernel.
    pub fn symbol(&self) -> Option<&'a [u8]> {
        self.string(".symbol")
    }

    /// Fields that a target or a code object version lacks, such as AGPRs on RDNA, count as zero.
    pub fn resources(&self, code_bytes: u64) -> Result<KernelResources, Diagnostic> {
        let saturate = |number: u64| number.try_into().unwrap_or(u32::MAX);
        let number = |key: &str| {
            let number =
                self.field(key).map_or(Ok(0), |mut value| rmp::decode::read_int(&mut value));
            number.map(saturate).map_err(|_| wrong_type(key.as_bytes()))
        };
        let flag = |key: &str| {
            let flag = self.field(key).map_or(Ok(false), |mut v| rmp::decode::read_bool(&mut v));
            flag.map_err(|_| wrong_type(key.as_bytes()))
        };
        Ok(KernelResources {
            name: self.name.to_owned(),
            vgprs: number(".vgpr_count")?,
            agprs: number(".agpr_count")?,
            sgprs: number(".sgpr_count")?,
            vgpr_spills: number(".vgpr_spill_count")?,
            sgpr_spills: number(".sgpr_spill_count")?,
            lds_bytes: number(".group_segment_fixed_size")?,
            scratch_bytes: number(".private_segment_fixed_size")?,
            wavefront_size: number(".wavefront_size")?,
            max_work_group_size: number(".max_flat_workgroup_size")?,
            dynamic_stack: flag(".uses_dynamic_stack")?,
            code_bytes: saturate(code_bytes),
        })
    }

    fn string(&self, key: &str) -> Option<&'a [u8]> {
        msgpack::string(self.field(key)?)
    }

    fn field(&self, key: &str) -> Option<&'a [u8]> {
        self.fields.iter().find(|field| field.0 == key.as_bytes()).map(|field| field.1)
    }
}

fn array(elements: &[&[u8]]) -> Vec<u8> {
    let size: usize = elements.iter().map(|element| element.len()).sum();
    let mut out = ByteBuf::with_capacity(size + 5);
    // Writing to a `ByteBuf` cannot fail.
    let _ = write_array_len(&mut out, elements.len() as u32);
    elements.iter().for_each(|element| out.as_mut_vec().extend_from_slice(element));
    out.into_vec()
}

fn wrong_type(key: &[u8]) -> Diagnostic {
    malformed(say::metadata_of_wrong_type(key.escape_ascii().to_string()))
}

/// LLVM 23 names the empty environment, as in `amdhsa-unknown-gfx942`. Tools expect `amdhsa--gfx942`.
fn documented_target(encoded: &[u8]) -> Option<Vec<u8>> {
    let (target, _) = rmp::decode::read_str_from_slice(encoded).ok()?;
    let mut out = ByteBuf::new();
    rmp::encode::write_str(&mut out, &target.replacen("-amdhsa-unknown-", "-amdhsa--", 1)).ok()?;
    Some(out.into_vec())
}

fn malformed(why: Phrase) -> Diagnostic {
    Diagnostic::error(Code::Link, say::malformed_metadata(&why))
        .note(say::assembly_wrote_metadata())
}
