//! A report's file, of one job or of several.

use std::path::Path;

use serde_json::Value;
use wavesmith_client::{proto::Report, report_from_value};

use crate::{exit::Failure, input};

const MAX_BYTES: u64 = 1 << 30;

pub struct Job {
    /// The report of a single job does not name its module.
    pub file: Option<String>,
    pub report: Report,
}

pub fn jobs(path: &Path) -> Result<Vec<Job>, Failure> {
    let wrong = |cause: String| Failure::Usage(format!("{:?} {cause}", input::name(path)));
    let file = input::read_module(path, MAX_BYTES)?;
    let file = file.ok_or_else(|| wrong("is not a report: it is over 1 GiB".to_owned()))?;
    let jobs = parse(file.data()).map_err(|cause| wrong(format!("is not a report: {cause}")))?;
    if jobs.iter().all(|job| !job.report.refused && job.report.kernels.is_empty()) {
        let cause = "has no kernels to compare: `analyze` generates no code, so use the report \
                     of a `compile` to a code object";
        return Err(wrong(cause.to_owned()));
    }
    Ok(jobs)
}

fn parse(bytes: &[u8]) -> Result<Vec<Job>, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut json: Value =
        serde_json::from_slice(bytes).map_err(|error| format!("it is not JSON ({error})"))?;
    match json.get_mut("jobs").map(Value::take) {
        None => Ok(vec![Job { file: None, report: report(json)? }]),
        Some(Value::Array(jobs)) => jobs.into_iter().map(job).collect(),
        Some(_) => Err("its \"jobs\" is not a list".to_owned()),
    }
}

fn job(mut json: Value) -> Result<Job, String> {
    let file = json["file"].as_str().ok_or("a job has no \"file\"")?.to_owned();
    let mut report = report(json["report"].take()).map_err(|cause| format!("{file}: {cause}"))?;
    if report.target.is_empty() {
        report.target = json["gpu"].as_str().unwrap_or_default().to_owned();
    }
    Ok(Job { file: Some(file), report })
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
