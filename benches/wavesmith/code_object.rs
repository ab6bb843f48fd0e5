//! The one check that Wavesmith's output and the peers' must both pass.

use anyhow::{Context, Result, ensure};
use object::{FileFlags, Object, ObjectKind, ObjectSection, ObjectSymbol};

/// The bits of `e_flags` that name the processor.
const EF_AMDGPU_MACH: u32 = 0xff;

/// Fails unless `bytes` is a linked code object for `gpu` that exports this many kernels.
pub fn check(bytes: &[u8], gpu: &str, kernels: usize) -> Result<()> {
    let file = object::File::parse(bytes).context("the output is no ELF file")?;
    ensure!(file.kind() == ObjectKind::Dynamic, "the output is not linked");
    ensure!(
        matches!(file.flags(), FileFlags::Elf { e_flags, .. } if e_flags & EF_AMDGPU_MACH != 0),
        "the output's header names no GPU"
    );
    let notes = file.section_by_name(".note").context("the output has no metadata")?.data()?;
    ensure!(
        String::from_utf8_lossy(notes).contains(&format!("amdgcn-amd-amdhsa--{gpu}")),
        "the output's metadata does not name {gpu}"
    );
    let found = (file.dynamic_symbols())
        .filter(|symbol| !symbol.is_undefined())
        .filter(|symbol| symbol.name().is_ok_and(|name| name.ends_with(".kd")))
        .count();
    ensure!(found == kernels, "the output has {found} kernels instead of {kernels}");
    Ok(())
}
