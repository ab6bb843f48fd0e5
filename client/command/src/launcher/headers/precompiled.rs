//! One job's precompiled header, with the results that it has been proved on.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Output,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{
    history::Outlook,
    inputs::{self, Inputs, Stamp},
    prefix::BYTE_ORDER_MARK,
    shelf::Shelf,
};
use crate::launcher::{
    driver::Job,
    fat_binary::PLACEHOLDER,
    records::{self, Digest},
};

/// What the prefix is called while it is precompiled.
const SEEMING: &str = ".wavesmith-prefix";
const MAX_PROOFS: usize = 64;
/// A header that covers less than it could is replaced after so many compiles without a change.
const CALM_BEFORE_GROWING: u32 = 3;

/// What the jobs of one compile have in common.
pub struct Setting {
    pub source: PathBuf,
    pub text: Vec<u8>,
    pub shelf: Shelf,
    pub outlook: Outlook,
    pub started: SystemTime,
}

pub struct Precompiled {
    /// Its files have this name, with various extensions.
    stem: PathBuf,
    source: PathBuf,
    manifest: Manifest,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    prefix: Vec<u8>,
    /// `None` where they cannot be traced.
    inputs: Option<Inputs>,
    /// That of the precompiled header. `None` if this prefix is unfit for one.
    stamp: Option<Stamp>,
    /// The outlines of the results that were the same without it, the latest last.
    proofs: Vec<Digest>,
}

/// What a front end made with a precompiled header.
pub struct Draft {
    pub output: Output,
    pub outline: Digest,
    /// All that it read, but for the source and the precompiled header's own.
    pub headers: Vec<PathBuf>,
}

impl Precompiled {
    /// `job` writes bitcode, and has no flags for dependencies.
    pub async fn find_or_make(setting: &Setting, name: &str, job: &Job) -> Option<Self> {
        let (stem, Outlook { steady, calm, has_changed_header }) =
            (setting.shelf.folder.join(name), setting.outlook);
        let known = records::load::<Manifest>(&stem.with_extension("manifest"));
        let known = known.filter(|known| setting.text.starts_with(&known.prefix));
        let length = known.as_ref().map_or(usize::MAX, |known| known.prefix.len());
        let is_current = |known: &Manifest| {
            known.inputs.as_ref().map_or(calm > 0, Inputs::are_unchanged)
                && known
                    .stamp
                    .is_none_or(|stamp| Stamp::of(stem.with_extension("pch")) == Some(stamp))
        };
        let manifest = match known.filter(is_current) {
            Some(known) if length >= steady || calm < CALM_BEFORE_GROWING => known,
            // A header of the prefix is being edited.
            None if steady == 0 || (has_changed_header && steady >= length) => return None,
            _ => make(setting, &stem, job).await?,
        };
        manifest.stamp.is_some().then(|| Self { stem, source: setting.source.clone(), manifest })
    }

    /// `None` if it fails, or if the source has meanwhile lost the prefix.
    pub async fn run(&self, job: &Job) -> Option<Output> {
        let Self { stem, source, manifest: Manifest { prefix, .. } } = self;
        let skip = format!("-preamble-bytes={},1", prefix.len());
        let job = job.with(&["-include-pch", &stem.with_extension("pch").to_string_lossy(), &skip]);
        let output = job.run(PLACEHOLDER).await.ok().filter(|output| output.status.success());
        output.filter(|_| fs::read(source).is_ok_and(|text| text.starts_with(prefix)))
    }

    pub async fn draft(&self, job: &Job) -> Option<Draft> {
        let list = self.stem.with_extension("d");
        let output = self.run(&inputs::listing(job, &list)).await?;
        let own: HashSet<_> = self.headers().collect();
        let is_known = |path: &Path| is_source(&self.source, path) || own.contains(path);
        let headers = inputs::listed(&list, is_known)?;
        let symbols = wavesmith_bitcode::symbols(&output.stdout)?;
        let symbols = Vec::from_iter(symbols.iter().map(|it| (it.name, it.linkage, it.is_defined)));
        let messages = output.stderr.iter().filter(|&&byte| byte == b'\n').count();
        Some(Draft { outline: records::digest(&(symbols, messages, &headers)), output, headers })
    }

    pub fn headers(&self) -> impl Iterator<Item = &Path> {
        self.manifest.inputs.iter().flat_map(Inputs::paths)
    }

    /// Changes whenever the header is made again.
    pub fn identity(&self) -> Option<Stamp> {
        self.manifest.stamp
    }

    pub fn is_proved(&self, outline: &Digest) -> bool {
        self.manifest.proofs.contains(outline)
    }

    /// After a draft with this outline has been compared with the plain result.
    pub fn conclude(mut self, outline: Digest, is_same: bool) {
        let Manifest { proofs, stamp, .. } = &mut self.manifest;
        if is_same {
            proofs.drain(..proofs.len().saturating_sub(MAX_PROOFS - 1));
            proofs.push(outline);
        } else {
            *stamp = None;
            _ = fs::remove_file(self.stem.with_extension("pch"));
        }
        records::save(&self.stem.with_extension("manifest"), &self.manifest);
    }
}

/// The prefix is compiled as a file that seems to lie beside the source and to have its name, so
/// includes are found, and diagnostics worded, as in the source itself.
async fn make(setting: &Setting, stem: &Path, job: &Job) -> Option<Manifest> {
    let Setting { source, text, shelf, outlook, started } = setting;
    let [copy, header, list] = ["hip", "pch", "d"].map(|extension| stem.with_extension(extension));
    let (prefix, name) = (&text[..outlook.steady], source.to_str()?);
    let line = format!("#line 1 \"{}\"\n", name.replace('\\', "\\\\").replace('"', "\\\""));
    fs::write(
        &copy,
        [line.as_bytes(), prefix.strip_prefix(BYTE_ORDER_MARK).unwrap_or(prefix)].concat(),
    )
    .ok()?;

    let (mut maker, seeming) = (inputs::listing(job, &list), source.with_file_name(SEEMING));
    *maker.arguments.iter_mut().rfind(|argument| *argument == name)? = seeming.to_str()?.to_owned();
    maker.arguments.retain(|argument| argument != "-emit-llvm-bc");
    let remap = format!("{};{}", seeming.display(), copy.display());
    // With the headers' text within it, clang has no need of the copy, and does not mind their dates.
    let flags =
        ["-emit-pch", "-fmodules-embed-all-files", "-fno-pch-timestamp", "-remap-file", &remap];
    let made = maker.with(&flags).with(&["-o", header.to_str()?]).run(PLACEHOLDER).await.ok()?;

    // A source that includes itself is one of its headers.
    let headers =
        inputs::listed(&list, |path| path.ends_with(SEEMING)).filter(|_| made.status.success());
    let inputs = headers.and_then(|headers| Inputs::of(job, (source, prefix), &headers, *started));
    // Its diagnostics would be lost.
    let is_fit = inputs.is_some() && made.stderr.is_empty() && shelf.make_room();
    let is_kept = is_fit && File::open(&header).and_then(|file| file.sync_all()).is_ok();
    if !is_kept {
        _ = fs::remove_file(&header);
    }
    let manifest =
        Manifest { prefix: prefix.to_vec(), inputs, stamp: Stamp::of(&header), proofs: Vec::new() };
    records::save(&stem.with_extension("manifest"), &manifest);
    Some(manifest)
}

/// Clang drops a leading `./`.
pub fn is_source(source: &Path, listed: &Path) -> bool {
    let is_it = |path: &Path| path.strip_prefix(".").unwrap_or(path) == listed;
    is_it(source) || listed.ends_with(SEEMING)
}
