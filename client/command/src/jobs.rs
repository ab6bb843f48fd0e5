//! A report's file, of one job or of several.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use wavesmith_client::{
    proto::{Report, Stats},
    report_from_value, report_value,
};
use wavesmith_ir::{Phrase, say};

use crate::{exit::Failure, input};

const MAX_BYTES: u64 = 1 << 30;

/// What the launcher adds to the name of an output, for its report.
pub const SUFFIX: &str = ".wavesmith.json";

#[derive(Default)]
pub struct Job {
    /// The report of a single job does not name its module.
    pub file: Option<String>,
    /// As it was asked for.
    pub gpu: String,
    /// The file that was written.
    pub output: Option<String>,
    /// The launcher's [`digest`] of that file, which ccache may later replace behind its back.
    pub output_digest: Option<String>,
    /// The exit status that it would have had alone.
    pub status: u8,
    pub report: Report,
}

impl Job {
    /// Its report, with the name of its module.
    pub fn named(&self) -> (&str, &Report) {
        (self.file.as_deref().unwrap_or_default(), &self.report)
    }
}

pub fn beside(output: &Path) -> PathBuf {
    let mut name = output.as_os_str().to_owned();
    name.push(SUFFIX);
    name.into()
}

pub fn digest(output: &Path) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    Some(hasher.update_reader(File::open(output).ok()?).ok()?.finalize().to_string())
}

/// The note that tells a job's diagnostics from those of the others.
pub fn label(file: &str, gpu: &str) -> Phrase {
    if gpu.is_empty() {
        say::while_compiling_for_none(file)
    } else {
        say::while_compiling(file, gpu)
    }
}

pub fn json(jobs: &[Job]) -> String {
    let mut all = Report::default();
    let mut sum = Stats { cached: true, ..Stats::default() };
    let mut entries = Vec::new();
    for Job { file, gpu, output, output_digest, status, report } in jobs {
        all.refused |= report.refused;
        for mut diagnostic in report.diagnostics.iter().cloned() {
            diagnostic
                .add_note(&label(file.as_deref().unwrap_or_default(), gpu), Default::default());
            all.diagnostics.push(diagnostic);
        }
        all.kernels.extend_from_slice(&report.kernels);
        let stats = report.stats.unwrap_or_default();
        sum.units_total += stats.units_total;
        sum.units_compiled += stats.units_compiled;
        sum.functions_total += stats.functions_total;
        sum.functions_analyzed += stats.functions_analyzed;
        sum.cached &= stats.cached;
        let mut entry = json!({
            "file": file,
            "gpu": gpu,
            "output": output,
            "report": report_value(report),
            "status": status,
        });
        if let Some(digest) = output_digest {
            entry["output_digest"] = digest.as_str().into();
        }
        entries.push(entry);
    }
    all.stats = Some(sum);
    all.diagnostics.sort_by_key(|each| (each.severity != "error", each.severity != "warning"));

    let mut all = report_value(&all);
    let json = json!({
        "diagnostics": all["diagnostics"].take(),
        "jobs": entries,
        "kernels": all["kernels"].take(),
        "refused": all["refused"].take(),
        "stats": all["stats"].take(),
    });
    format!("{json:#}\n")
}

pub fn read(path: &Path) -> Result<Vec<Job>, Failure> {
    let wrong =
        |cause: &str| Failure::Usage(format!("{:?} is not a report: {cause}", input::name(path)));
    let file = input::read_module(path, MAX_BYTES)?.ok_or_else(|| wrong("it is over 1 GiB"))?;
    parse(file.data()).map_err(|cause| wrong(&cause))
}

fn parse(bytes: &[u8]) -> Result<Vec<Job>, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut json: Value =
        serde_json::from_slice(bytes).map_err(|error| format!("it is not JSON ({error})"))?;
    match json.get_mut("jobs").map(Value::take) {
        None => Ok(vec![Job { report: report(json)?, ..Job::default() }]),
        Some(Value::Array(jobs)) => jobs.into_iter().map(job).collect(),
        Some(_) => Err("its \"jobs\" is not a list".to_owned()),
    }
}

fn job(mut json: Value) -> Result<Job, String> {
    let file = json["file"].as_str().ok_or("a job has no \"file\"")?.to_owned();
    let mut report = report(json["report"].take()).map_err(|cause| format!("{file}: {cause}"))?;
    let gpu = json["gpu"].as_str().unwrap_or_default().to_owned();
    if report.target.is_empty() {
        report.target.clone_from(&gpu);
    }
    let [output, output_digest] =
        ["output", "output_digest"].map(|key| json[key].as_str().map(str::to_owned));
    let status = json["status"].as_u64().unwrap_or(0) as u8;
    Ok(Job { file: Some(file), gpu, output, output_digest, status, report })
}

/// Protobuf takes any field for optional, and a figure that is absent would compare as 0.
fn report(json: Value) -> Result<Report, String> {
    for kernel in json["kernels"].as_array().ok_or("it has no list of \"kernels\"")? {
        let needed = ["name", "occupancy", "vgpr_spills", "sgpr_spills"];
        if let Some(key) = needed.iter().find(|key| kernel[**key].is_null()) {
            return Err(format!("a kernel has no {key:?}"));
        }
    }
    report_from_value(json).map_err(|error| error.to_string())
}
