//! Which file is compiled for which GPU, and where the code goes. A mistake shows here, before any
//! work is done.

use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
};

use wavesmith_client::bundle;

use super::arguments::{Compile, Emit};
use crate::{
    exit::Failure,
    input,
    output::{Destination, Inputs},
    report::Reports,
};

pub struct Plan<'a> {
    pub tasks: Vec<Task<'a>>,
    pub products: Vec<Product>,
    pub reports: Reports,
}

/// One file for one GPU.
pub struct Task<'a> {
    pub file: &'a Path,
    pub gpu: &'a str,
    /// A position in `Plan::products`.
    pub product: usize,
}

/// One output: the code of one task, or a bundle of several.
pub struct Product {
    pub path: PathBuf,
    pub destination: Destination,
    pub tasks: Range<usize>,
}

impl<'a> Plan<'a> {
    pub fn new(arguments: &'a Compile) -> Result<Self, Failure> {
        let Compile { files, output, emit, html, job, .. } = arguments;
        let paths = || files.iter().chain(&job.link).map(PathBuf::as_path);
        if paths().filter(|path| input::is_dash(path)).count() > 1 {
            return Err(Failure::Usage("standard input can be read only once".to_owned()));
        }
        if *emit == Emit::Bundle {
            bundle::check_targets(&job.gpu).map_err(|error| Failure::Usage(error.to_string()))?;
        }
        let inputs = Inputs::new(paths());
        let groups = groups(files, &job.gpu, *emit);
        let is_folder = |path: &&Path| !input::is_dash(path) && path.is_dir();
        let folder = output.as_deref().filter(is_folder);
        let named = output.as_deref().filter(|_| folder.is_none());
        if let Some(path) = named.filter(|&path| groups.len() > 1 && path != Path::new("/dev/null"))
        {
            return Err(Failure::Usage(format!(
                "there are {} outputs, so -o must name a folder that exists, and {path:?} is none",
                groups.len()
            )));
        }

        let reports = Reports::new(job, Some(html), &inputs)?;
        let named_reports = reports.destinations().map(|(what, to)| (to.clone(), what.to_owned()));
        let mut taken: HashMap<_, _> = named_reports.collect();
        let mut plan = Self { tasks: Vec::new(), products: Vec::new(), reports };
        for group in groups {
            let (file, gpu) = group[0];
            let gpu = (job.gpu.len() > 1 && *emit != Emit::Bundle).then_some(gpu);
            let default = || folder.unwrap_or(Path::new("")).join(default_name(file, gpu, *emit));
            let path = named.map_or_else(default, Path::to_owned);
            let destination = inputs.destination(&path)?;
            let what = format!("the code of {file:?}");
            if !matches!(destination, Destination::InPlace(_))
                && let Some(other) = taken.insert(destination.clone(), what.clone())
            {
                return Err(Failure::Usage(format!(
                    "{what} and {other} cannot both go to {path:?}"
                )));
            }
            let (product, first) = (plan.products.len(), plan.tasks.len());
            plan.tasks.extend(group.into_iter().map(|(file, gpu)| Task { file, gpu, product }));
            plan.products.push(Product { path, destination, tasks: first..plan.tasks.len() });
        }
        Ok(plan)
    }
}

/// The files and GPUs of each output.
fn groups<'a>(
    files: &'a [PathBuf],
    gpus: &'a [String],
    emit: Emit,
) -> Vec<Vec<(&'a Path, &'a str)>> {
    let mut gpus: Vec<_> = gpus.iter().map(String::as_str).collect();
    if gpus.is_empty() {
        // The server refuses it, with a report.
        gpus.push("");
    }
    let files = files.iter().map(PathBuf::as_path);
    let for_every_gpu = |file| gpus.iter().map(move |&gpu| (file, gpu));
    match emit {
        Emit::Bundle if files.len() == gpus.len() => vec![files.zip(gpus).collect()],
        Emit::Bundle => files.map(|file| for_every_gpu(file).collect()).collect(),
        _ => files.flat_map(for_every_gpu).map(|task| vec![task]).collect(),
    }
}

fn default_name(input: &Path, gpu: Option<&str>, emit: Emit) -> PathBuf {
    let stem = input.file_stem().filter(|_| !input::is_dash(input));
    let mut name = stem.unwrap_or("stdin".as_ref()).to_owned();
    if let Some(gpu) = gpu {
        // A colon troubles make, and a slash would lead to another folder.
        let is_unsafe = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '-');
        name.push(format!(".{}", gpu.replace(is_unsafe, "_")));
    }
    name.push(emit.suffix());
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_name_has_no_folder() {
        for (input, gpu, emit, output) in [
            ("a/b/k.ll", None, Emit::Hsaco, "k.hsaco"),
            ("k.v2.bc", None, Emit::Object, "k.v2.o"),
            ("k", Some("gfx90a:xnack-"), Emit::Asm, "k.gfx90a_xnack-.s"),
            ("k.ll", Some("/../x"), Emit::Llvm, "k.____x.opt.ll"),
            ("-", None, Emit::Bundle, "stdin.hipfb"),
        ] {
            assert_eq!(default_name(Path::new(input), gpu, emit), Path::new(output));
        }
    }
}
