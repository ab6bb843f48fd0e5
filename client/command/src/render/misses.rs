//! Why kernels were compiled again.

use std::cell::LazyCell;

use wavesmith_client::proto::{Miss, MissReason, Report};
use wavesmith_ir::miss::{Kind, Reason};

use super::{
    escape,
    short_names::Names,
    summary::{MAX_ROWS, count},
};

const NAME_WIDTH: usize = 72;
const MAX_KERNELS: usize = 3;

/// Each group of kernels, with its reasons indented below it. Unless `verbose`, long lists are cut.
pub fn misses(report: &Report, verbose: bool) -> String {
    let (most_misses, most_kernels) =
        if verbose { (usize::MAX, usize::MAX) } else { (MAX_ROWS, MAX_KERNELS) };
    let (listed, rest) = report.misses.split_at(report.misses.len().min(most_misses));
    let names = LazyCell::new(|| Names::of(report));
    let show = |symbol: &str| format!("`{}`", names.get(symbol, NAME_WIDTH));
    let mut text = String::new();
    // The module's data is worth a mention only for a reason of its own.
    let is_news = |miss: &&Miss| {
        let repeats = |other: &Miss| !other.kernels.is_empty() && other.reasons == miss.reasons;
        !miss.kernels.is_empty() || !listed.iter().any(repeats)
    };
    for Miss { kernels, reasons, more_reasons } in listed.iter().filter(is_news) {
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

/// `None` for a kind that only a later server knows.
fn typed(reason: &MissReason) -> Option<Reason> {
    let MissReason { kind, subject, part, before, after, through, .. } = reason.clone();
    Some(Reason { kind: Kind::parse(&kind)?, subject, part, before, after, through })
}
