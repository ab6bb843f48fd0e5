//! The kernels of a whole build, as one table.

use std::{cmp::Reverse, collections::HashSet, path::Path};

use wavesmith_client::proto::Report;

use super::{
    escape,
    findings::is_finding,
    kernels::{badness, lds, limited_by, scratch, spills, waves},
    short_names::Names,
    summary::{MAX_ROWS, NAME_WIDTH, count},
    table::{
        Column::{Number, Text},
        table,
    },
};

/// The worst kernels come first. `reports` has each file's name with its report.
pub fn build<'a>(reports: impl Iterator<Item = (&'a str, &'a Report)>, verbose: bool) -> String {
    let (mut all, mut files, mut targets, mut findings) =
        (Vec::new(), HashSet::new(), HashSet::new(), 0);
    for (file, report) in reports {
        all.extend(report.kernels.iter().map(|kernel| (file, &report.target, kernel)));
        files.insert(file);
        targets.insert(&report.target);
        findings += report.diagnostics.iter().filter(|each| is_finding(each)).count();
    }
    let total = all.len();
    all.sort_by_key(|(.., kernel)| Reverse(badness(kernel)));
    let names = Names::new(all.iter().map(|(.., kernel)| kernel.name.as_str()));
    all.truncate(if verbose { total } else { MAX_ROWS });

    let mut symbols: Vec<_> = all.iter().map(|(.., kernel)| kernel.name.as_str()).collect();
    symbols.sort_unstable();
    symbols.dedup();
    let names = names.column(&symbols, NAME_WIDTH);
    let rows = all.iter().map(|&(file, target, kernel)| {
        let file = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
        [
            escape::short_name(&file, NAME_WIDTH / 2),
            target.clone(),
            names[symbols.partition_point(|symbol| *symbol < kernel.name.as_str())].clone(),
            kernel.vgprs.to_string(),
            spills(kernel),
            lds(kernel),
            scratch(kernel),
            waves(kernel),
            limited_by(kernel),
        ]
    });
    let columns = [
        Text("file"),
        Text("GPU"),
        Text("kernel"),
        Number("VGPRs"),
        Number("spills"),
        Number("LDS"),
        Number("scratch"),
        Number("waves"),
        Text("limited by"),
    ];
    let mut text = if all.is_empty() { String::new() } else { table(columns, rows) };
    if total > all.len() {
        text += &format!("and {} more, none worse; -v lists them\n", total - all.len());
    }
    let (files, targets) = (count(files.len(), "file"), count(targets.len(), "GPU"));
    text + &format!(
        "{} in {files} for {targets}, with {}\n",
        count(total, "kernel"),
        count(findings, "finding")
    )
}
