//! Why kernels were compiled again.

use std::collections::HashMap;

use wavesmith_client::proto::{Miss, MissReason, Report};
use wavesmith_ir::miss::{Kind, Reason};

use super::{
    escape,
    short_names::distinct_names,
    summary::{MAX_ROWS, count},
};

const NAME_WIDTH: usize = 72;
const MAX_KERNELS: usize = 3;

/// Each group of kernels, with its reasons indented below it. Unless `verbose`, long lists are cut.
pub fn misses(report: &Report, verbose: bool) -> String {
    let (most_misses, most_kernels) =
        if verbose { (usize::MAX, usize::MAX) } else { (MAX_ROWS, MAX_KERNELS) };
    let (listed, rest) = report.misses.split_at(report.misses.len().min(most_misses));
    let names = shown_names(report, listed);
    let show = |symbol: &str| format!("`{}`", names.get(symbol).map_or("", String::as_str));
    let mut text = String::new();
    for Miss { kernels, reasons, more_reasons } in listed {
        let mut heading =
            Vec::from_iter(kernels.iter().take(most_kernels).map(|it| show(it))).join(", ");
        if kernels.is_empty() {
            heading += "the module's variables or exported functions";
        } else if kernels.len() > most_kernels {
            heading += &format!(" and {}", count(kernels.len() - most_kernels, "more kernel"));
        }
        text += &format!("cache miss: {heading}\n");
        for reason in reasons {
            let words = typed(reason).map_or_else(|| reason.message.clone(), |it| it.words(show));
            text += &format!("  {}\n", escape::name(&words));
        }
        if *more_reasons > 0 {
            text += &format!("  and {}\n", count(*more_reasons as usize, "more change"));
        }
    }
    if !rest.is_empty() {
        let kernels = rest.iter().map(|miss| miss.kernels.len()).sum();
        text += &format!("and {}, which -v lists\n", count(kernels, "more kernel"));
    }
    text
}

/// A kernel is told apart from all the module's, as in the table of kernels.
fn shown_names<'r>(report: &'r Report, misses: &'r [Miss]) -> HashMap<&'r str, String> {
    let all = report.kernels.iter().filter(|_| !misses.is_empty()).map(|kernel| &kernel.name);
    let reasons = misses.iter().flat_map(|miss| &miss.reasons);
    let symbols = reasons.flat_map(|reason| [&reason.subject, &reason.through]);
    let kernels = misses.iter().flat_map(|miss| &miss.kernels);
    let names = Vec::from_iter(all.chain(kernels).chain(symbols).map(String::as_str));
    names.iter().copied().zip(distinct_names(&names, NAME_WIDTH)).collect()
}

/// `None` for a kind that only a later server knows.
fn typed(reason: &MissReason) -> Option<Reason> {
    let MissReason { kind, subject, part, before, after, through, .. } = reason.clone();
    Some(Reason { kind: Kind::parse(&kind)?, subject, part, before, after, through })
}
