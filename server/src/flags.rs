//! The `cl::opt` flags that a request may set.
//!
//! LLVM has thousands, some of which read files, exit or skip passes that code needs to be right.
//! These only steer optimisation. An engine that lacks one ignores it, with a warning.

use std::{collections::BTreeMap, fs::File, path::Path};

use anyhow::Context;
use object::{Object, ObjectSection};
use wavesmith_ir::{Code, Diagnostic, say};

#[derive(Clone, Copy)]
enum Takes {
    /// Nothing, `true`, `false`, `1` or `0`.
    Switch,
    Number,
    OneOf(&'static [&'static str]),
}

const ALLOWED: &[(&str, Takes)] = &[
    ("amdgpu-anti-hints-for-va-vdst", Takes::Switch),
    ("amdgpu-atomic-optimizer-strategy", Takes::OneOf(&["DPP", "Iterative", "None"])),
    ("amdgpu-coerce-illegal-types", Takes::Switch),
    ("amdgpu-disable-clustered-low-occupancy-reschedule", Takes::Switch),
    ("amdgpu-disable-unclustered-high-rp-reschedule", Takes::Switch),
    ("amdgpu-early-inline-all", Takes::Switch),
    ("amdgpu-function-calls", Takes::Switch),
    ("amdgpu-kernarg-preload-count", Takes::Number),
    ("amdgpu-mfma-vgpr-form", Takes::Switch),
    (
        "amdgpu-sched-strategy",
        Takes::OneOf(&[
            "max-ilp",
            "max-memory-clause",
            "iterative-ilp",
            "iterative-minreg",
            "iterative-maxocc",
        ]),
    ),
    ("amdgpu-spill-cfi-saved-regs", Takes::Switch),
    ("amdgpu-unroll-threshold-local", Takes::Number),
    ("amdgpu-unroll-threshold-private", Takes::Number),
    ("amdgpu-use-amdgpu-trackers", Takes::Switch),
    ("disable-vector-combine", Takes::Switch),
    ("enable-noalias-to-md-conversion", Takes::Switch),
    ("enable-post-misched", Takes::Switch),
    ("greedy-reverse-local-assignment", Takes::Switch),
    ("inline-threshold", Takes::Number),
    ("lsr-drop-solution", Takes::Switch),
    ("sink-insts-to-avoid-spills", Takes::Switch),
    ("unroll-threshold", Takes::Number),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    ALLOWED.iter().map(|(name, _)| *name)
}

/// That of a flag from [`canonical`].
pub fn name_of(flag: &str) -> &str {
    flag[1..].split_once('=').map_or(flag, |(name, _)| name)
}

/// The C API says nothing of a flag that LLVM does not know. One that it knows has its name among
/// the library's constants.
pub fn lacking_in(library: &Path) -> anyhow::Result<Vec<&'static str>> {
    let reader = object::ReadCache::new(File::open(library)?);
    let elf = object::File::parse(&reader)?;
    let constants = elf.section_by_name(".rodata").context("it has no constants")?.data()?;
    let is_absent = |name: &&str| {
        memchr::memmem::find(constants, &[name, "\0"].concat().into_bytes()).is_none()
    };
    Ok(names().filter(is_absent).collect())
}

/// The flags as `-name=value`, sorted and each once, so that equal sets share workers and keys.
pub fn canonical(flags: &[String]) -> Result<Vec<String>, Diagnostic> {
    let mut values = BTreeMap::new();
    for flag in flags {
        let refuse = |message| Diagnostic::error(Code::InvalidOption, message);
        let bare = flag.trim_start_matches('-');
        let (name, value) = bare.split_once('=').unwrap_or((bare, "true"));
        let allowed = ALLOWED.iter().find(|(allowed, _)| *allowed == name);
        let (name, takes) = allowed.ok_or_else(|| refuse(say::flag_not_allowed(flag)))?;
        let value = match (takes, value) {
            (Takes::Switch, "true" | "1") => Some("true".to_owned()),
            (Takes::Switch, "false" | "0") => Some("false".to_owned()),
            (Takes::Switch, _) => None,
            (Takes::Number, _) => value
                .parse::<i32>()
                .ok()
                .filter(|number| *number >= 0)
                .map(|number| number.to_string()),
            (Takes::OneOf(words), _) => words.contains(&value).then(|| value.to_owned()),
        };
        values.insert(name, value.ok_or_else(|| refuse(say::bad_flag_value(flag)))?);
    }
    Ok(values.into_iter().map(|(name, value)| format!("-{name}={value}")).collect())
}
