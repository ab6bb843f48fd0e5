//! Precompiles the includes that a source starts with, from its second compile on.
//!
//! A precompiled header is no full record of what clang knew. It lacks:
//!
//! - the device variables that host code uses (`ASTContext::CUDADeviceVarODRUsedByHost`), which
//!   are then folded to their first value or dropped
//! - the errors that wait to see whether a function is emitted (`Sema::DeviceDeferredDiags`)
//! - the `using` declarations of full debug information, which only the parser announces.
//!
//! The first two depend on nothing but which symbols a module has, and how they are linked. So the
//! first module with a given *outline* is also compiled plainly, and later ones are trusted only if
//! that gave the same bytes and diagnostics. Jobs with full debug information are compiled plainly.

mod history;
mod host;
mod inputs;
mod precompiled;
mod prefix;
mod shelf;

use std::{
    cell::Cell,
    env, fs,
    path::{Path, PathBuf},
    process::Output,
    time::SystemTime,
};

use self::{
    history::History,
    inputs::Stamp,
    precompiled::{Precompiled, Setting, is_source},
    shelf::Shelf,
};
use super::{
    declined::Declined,
    driver::{Clang, Job},
    fat_binary::PLACEHOLDER,
    flags,
    plan::Plan,
    records::{self, Digest},
    tell::say,
    variables,
};

/// Part of each key, so that no other layout of the records is ever read.
const FORMAT: u32 = 1;
const HISTORY: &str = "history";
/// With these, what a prefix gives depends on more than its files, or on the rest of the source.
const UNFIT_FLAGS: &[&str] = &[
    "-include-pch",
    "-ivfsoverlay",
    "-F",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-Wunused-macros",
    "-Werror=unused-macros",
];

pub struct Headers<'a> {
    plan: &'a Plan,
    /// `None` if everything is compiled plainly.
    setting: Option<Setting>,
    /// The length of all the leading includes.
    prefix: usize,
    have_helped: Cell<bool>,
}

/// What a device's front end gave.
pub struct Parsed {
    pub output: Output,
    pub trial: Option<Trial>,
}

/// The same module, made with a precompiled header that has yet to be proved on it. Its functions
/// are in another order, so only its code object can show that.
pub struct Trial {
    pub module: Vec<u8>,
    header: Precompiled,
    outline: Digest,
}

impl Trial {
    pub fn conclude(self, is_same: bool) {
        self.header.conclude(self.outline, is_same);
    }
}

impl<'a> Headers<'a> {
    pub fn open(plan: &'a Plan, clang: &Clang, started: SystemTime) -> Self {
        let mut prefix = 0;
        let mut open = || {
            let limit =
                variables::cache_bytes().inspect_err(|error| say(&format!("warning: {error}")));
            let (limit, host) = (limit.ok().filter(|&limit| limit > 0)?, plan.host.as_ref()?);
            let jobs: Vec<_> = plan.devices.iter().map(|it| &it.front_end).chain([host]).collect();
            jobs.iter().all(|job| is_fit(job)).then_some(())?;
            let text = fs::read(&plan.source).ok()?;
            let includes = prefix::includes(&text);
            prefix = includes.iter().filter_map(|include| include.end).max()?;

            let key = (FORMAT, env::current_dir().ok()?, clang, Stamp::of(&host.program), jobs);
            let shelf = Shelf::take(records::digest(&key), limit)?;
            let history: History = records::load(&shelf.folder.join(HISTORY)).unwrap_or_default();
            let outlook = history.outlook(&text, &includes);
            Some(Setting { source: PathBuf::from(&plan.source), text, shelf, outlook, started })
        };
        Self { plan, setting: open(), prefix, have_helped: Cell::new(false) }
    }

    /// Whether any front end was spared its includes.
    pub fn have_helped(&self) -> bool {
        self.have_helped.get()
    }

    pub async fn parse_device(&self, index: usize) -> Result<Parsed, Declined> {
        let job = &self.plan.devices[index].front_end;
        let Some(setting) = &self.setting else {
            return Ok(Parsed { output: job.run(b"").await?, trial: None });
        };
        let remember = |headers: Vec<PathBuf>| {
            let history = History::new(&setting.text[..self.prefix], headers, setting.outlook);
            records::save(&setting.shelf.folder.join(HISTORY), &history);
        };
        let mut drafted = None;
        if let Some(header) = self.header(index).await {
            drafted = header.draft(job).await.map(|draft| (header, draft));
        }
        if let Some((header, draft)) = drafted.take_if(|(it, draft)| it.is_proved(&draft.outline)) {
            if index == 0 {
                remember(header.headers().map(Path::to_owned).chain(draft.headers).collect());
            }
            self.have_helped.set(true);
            return Ok(Parsed { output: draft.output, trial: None });
        }

        let list = setting.shelf.folder.join(format!("{index}.d"));
        let output = inputs::listing(job, &list).run(b"").await?;
        if index == 0 {
            inputs::listed(&list, |path| is_source(&setting.source, path))
                .into_iter()
                .for_each(remember);
        }
        let is_alike = |draft: &Output| output.status.success() && draft.stderr == output.stderr;
        let trial = drafted.filter(|(_, draft)| is_alike(&draft.output)).map(|(header, draft)| {
            Trial { module: draft.output.stdout, header, outline: draft.outline }
        });
        Ok(Parsed { output, trial })
    }

    pub async fn compile_host(&self, job: &Job) -> Result<Output, Declined> {
        let of_device = flags::of(&self.plan.devices[0].front_end);
        // The server has vouched for these.
        let llvm_flags: Vec<_> =
            of_device.filter_map(|(flag, value)| value.filter(|_| flag == "-mllvm")).collect();
        match &self.setting {
            Some(setting) if flags::is_self_contained(job, &self.plan.source, &llvm_flags) => {
                let (output, has_helped) = host::compile(setting, job).await?;
                self.have_helped.set(self.have_helped() || has_helped);
                Ok(output)
            }
            _ => job.run(PLACEHOLDER).await,
        }
    }

    /// A device's bitcode with line tables, from which no code is made.
    pub async fn with_lines(&self, index: usize) -> Result<Vec<u8>, Declined> {
        let job = flags::without(&self.plan.devices[index].front_end, flags::is_for_dependencies);
        let job = job.with(&["-debug-info-kind=line-tables-only"]);
        if let Some(header) = self.header(index).await
            && let Some(output) = header.run(&job).await
        {
            return Ok(output.stdout);
        }
        Ok(job.run(b"").await?.stdout)
    }

    async fn header(&self, index: usize) -> Option<Precompiled> {
        let job = &self.plan.devices[index].front_end;
        let setting = self.setting.as_ref().filter(|_| is_exact(job))?;
        Precompiled::find_or_make(setting, &index.to_string(), job).await
    }
}

fn is_fit(job: &Job) -> bool {
    let has_all_warnings = job.has("-Weverything") && !job.has("-Wno-unused-macros");
    !has_all_warnings && !UNFIT_FLAGS.iter().any(|flag| job.has(flag))
}

/// Whether a precompiled header can give all of a job's debug information.
fn is_exact(job: &Job) -> bool {
    let kind = job.arguments.iter().rev().find_map(|flag| flag.strip_prefix("-debug-info-kind="));
    kind.is_none_or(|kind| kind == "line-tables-only")
}
