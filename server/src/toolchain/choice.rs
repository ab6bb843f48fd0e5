//! Chooses one libLLVM for each major version, and keeps the reasons.
//!
//! A library that was named is used, or the server does not start. Otherwise the candidates are
//! loaded in their order until one is sound, which only its own word on its version can tell.
//!
//! Beside that one, the first of AMD's own builds is kept for the requests that ask for it.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use futures::future::{OptionFuture, join_all, try_join_all};

use super::Engine;
use crate::{
    Config,
    installation::{self, Candidate, OLDEST_SOUND_RELEASES, Origin, SUPPORTED_LLVMS, Version},
};

/// A library that was found and is not in use.
pub struct PassedOver {
    pub major: u32,
    pub library: PathBuf,
    pub reason: String,
}

#[derive(Default)]
pub struct Choice {
    pub engines: Vec<Engine>,
    pub passed_over: Vec<PassedOver>,
}

pub async fn choose<Loading: Future<Output = Result<Engine>>>(
    config: &Config,
    load: &impl Fn(PathBuf) -> Loading,
) -> Result<Choice> {
    let mut choice = Choice::default();
    let mut named = try_join_all(config.llvm_library.iter().cloned().map(load)).await?;
    named.sort_by_key(|engine| engine.is_rocm);
    for engine in named {
        let Engine { major, version, .. } = engine;
        ensure!(
            SUPPORTED_LLVMS.contains(&major),
            "LLVM {version} is not one of {SUPPORTED_LLVMS:?}"
        );
        let is_twin = |other: &Engine| (other.major, other.is_rocm) == (major, engine.is_rocm);
        ensure!(!choice.engines.iter().any(is_twin), "LLVM {major} is named twice");
        let engine = Engine { is_general: !choice.has(major), ..engine };
        choice.take(engine, "it is named by --llvm-library or WAVESMITH_LLVM_LIBRARY");
    }

    let is_sought = |major| config.find_llvm.as_ref().is_none_or(|only| only.0.contains(&major));
    let sought = SUPPORTED_LLVMS.iter().filter(|&&major| is_sought(major) && !choice.has(major));
    let mut fallbacks = Vec::new();
    for (found, unsound) in join_all(sought.map(|&major| search(major, load))).await {
        choice.engines.extend(found.engines);
        choice.passed_over.extend(found.passed_over);
        fallbacks.extend(unsound);
    }

    fallbacks.sort_by_key(|each| Reverse((!each.version.is_snapshot(), each.version)));
    for engine in fallbacks {
        let general = choice.engines.iter().filter(|chosen| chosen.is_general);
        if is_needed(engine.version, general.map(|chosen| chosen.major)) {
            choice.take(engine, "nothing better was found");
        } else {
            let reason = doubt(engine.version).unwrap_or_default();
            choice.keep_for_rocm(engine, reason);
        }
    }
    Ok(choice)
}

/// Also returns the engines that loaded and are not known to be sound.
async fn search<Loading: Future<Output = Result<Engine>>>(
    major: u32,
    load: &impl Fn(PathBuf) -> Loading,
) -> (Choice, Vec<Engine>) {
    let (mut choice, mut unsound) = (Choice::default(), Vec::new());
    let mut candidates = installation::candidates(major).into_iter();
    while let Some(Candidate { library, origin }) = candidates.next() {
        match load(library.clone()).await {
            Err(error) => {
                tracing::warn!("{error:#}");
                choice.pass_over(major, &library, format!("it does not load: {error:#}"));
            }
            Ok(engine) if engine.major != major => {
                choice.pass_over(major, &library, format!("it is LLVM {}", engine.version));
            }
            Ok(engine) if doubt(engine.version).is_some() => unsound.push(engine),
            Ok(engine) => {
                let reason = match origin {
                    Origin::Rust => "the Rust toolchain's build is profile-guided, and the fastest",
                    Origin::Package | Origin::Rocm => "it is the first sound build that was found",
                };
                choice.take(engine, reason);
                for later in candidates.by_ref() {
                    let reason = match origin == Origin::Rust && later.origin != Origin::Rust {
                        true => "it is slower",
                        false => "it comes later in the search",
                    };
                    let is_wanted = later.origin == Origin::Rocm && !choice.has_rocm(major);
                    match OptionFuture::from(is_wanted.then(|| load(later.library.clone()))).await {
                        Some(Ok(engine)) if engine.major == major => {
                            choice.keep_for_rocm(engine, reason.to_owned());
                        }
                        _ => choice.pass_over(major, &later.library, reason.to_owned()),
                    }
                }
            }
        }
    }
    (choice, unsound)
}

/// Whether an engine in doubt is better than none. A snapshot may have faults that no release
/// had, so it must not outrank one, even of an older LLVM.
fn is_needed(version: Version, mut chosen_majors: impl Iterator<Item = u32>) -> bool {
    !chosen_majors.any(|major| major == version.major || version.is_snapshot())
}

/// Why the errata may not be enough for this version.
fn doubt(version: Version) -> Option<String> {
    let oldest = OLDEST_SOUND_RELEASES.iter().find(|each| each.major == version.major)?;
    let what = if version.is_snapshot() { "is a snapshot from before" } else { "is older than" };
    (version < *oldest).then(|| {
        format!("{version} {what} {oldest}, so it may have faults that the errata do not repair")
    })
}

impl Choice {
    fn has(&self, major: u32) -> bool {
        self.engines.iter().any(|engine| engine.major == major && engine.is_general)
    }

    fn has_rocm(&self, major: u32) -> bool {
        self.engines.iter().any(|engine| engine.major == major && engine.is_rocm)
    }

    /// Any other engine is passed over, for this `reason`.
    fn keep_for_rocm(&mut self, engine: Engine, reason: String) {
        if !engine.is_rocm || self.has_rocm(engine.major) {
            return self.pass_over(engine.major, &engine.library, reason);
        }
        let reason = "it is ROCm's own, for the jobs of ROCm's compiler".to_owned();
        self.engines.push(Engine { is_general: false, reason, ..engine });
    }

    fn take(&mut self, engine: Engine, reason: &str) {
        let (library, version) = (engine.library.display(), engine.version);
        let reason = match doubt(version) {
            None => reason.to_owned(),
            Some(doubt) => {
                tracing::warn!(%library, "LLVM {doubt}");
                format!("{reason}, but {doubt}")
            }
        };
        self.engines.push(Engine { reason, ..engine });
    }

    fn pass_over(&mut self, major: u32, library: &Path, reason: String) {
        self.passed_over.push(PassedOver { major, library: library.to_owned(), reason });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A server cannot be kept from the system's LLVMs, so no test of one can show this.
    #[test]
    fn a_snapshot_is_the_last_resort_of_all_and_an_early_release_that_of_its_version() {
        for (version, chosen, expected) in [
            ("23.0.0", &[][..], true),
            ("23.0.0", &[22], false),
            ("22.1.0", &[23], true),
            ("22.1.0", &[23, 22], false),
        ] {
            let needed = is_needed(version.parse().unwrap(), chosen.iter().copied());
            assert_eq!(needed, expected, "{version} beside {chosen:?}");
        }
    }
}
