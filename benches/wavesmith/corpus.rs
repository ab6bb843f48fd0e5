//! The real front-end output in `../shared/corpus`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use wavesmith_client::{Module, Request};

pub struct Corpus {
    inputs: Vec<Input>,
    only: Vec<String>,
}

/// One row of the manifest.
pub struct Input {
    /// Its path within the corpus, such as `hip/solver.gfx90a.bc`.
    pub path: String,
    /// The folder that it is in.
    pub producer: String,
    pub gpu: String,
    pub is_optimised: bool,
    pub kernels: usize,
    pub module: Module,
}

impl Corpus {
    pub fn open(only: Vec<String>) -> Result<Self> {
        let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/corpus");
        let manifest = fs::read_to_string(folder.join("MANIFEST.tsv")).context(
            "the benchmark needs ../shared beside this checkout: \
             cannot read ../shared/corpus/MANIFEST.tsv",
        )?;
        let read = |row| Input::read(&folder, row).with_context(|| format!("in the row {row:?}"));
        Ok(Self { inputs: manifest.lines().skip(1).map(read).collect::<Result<_>>()?, only })
    }

    pub fn all(&self) -> &[Input] {
        &self.inputs
    }

    pub fn get(&self, path: &str) -> Result<&Input> {
        let input = self.inputs.iter().find(|input| input.path == path);
        input.with_context(|| format!("the corpus has no {path}"))
    }

    /// The modules of one kind that `--only` lets through, of which there is at least one.
    pub fn select(&self, is_of_kind: impl Fn(&Input) -> bool) -> Result<Vec<&Input>> {
        let is_named = |input: &Input| {
            self.only.is_empty() || self.only.iter().any(|text| input.path.contains(text))
        };
        let inputs: Vec<_> =
            self.inputs.iter().filter(|input| is_of_kind(input) && is_named(input)).collect();
        ensure!(!inputs.is_empty(), "no module of this section matches --only");
        Ok(inputs)
    }
}

impl Input {
    fn read(folder: &Path, row: &str) -> Result<Self> {
        let [path, _, gpu, stage, kernels, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            bail!("the manifest has too few columns");
        };
        Ok(Self {
            path: path.to_owned(),
            producer: path.split_once('/').context("the module is in no folder")?.0.to_owned(),
            gpu: gpu.to_owned(),
            is_optimised: stage == "optimized",
            kernels: kernels.parse()?,
            module: Module::new(path, fs::read(folder.join(path))?),
        })
    }

    pub fn request(&self) -> Request {
        let mut request = Request::new(self.module.clone(), &self.gpu);
        request.options.no_opt = self.is_optimised;
        request
    }

    pub fn uncached_request(&self) -> Request {
        let mut request = self.request();
        request.options.no_cache = true;
        request
    }
}
