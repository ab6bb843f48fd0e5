//! The reasons for misses, as protobuf messages.

use std::sync::atomic::Ordering;

use wavesmith_ir::miss::{Kind, Miss, Reason};
use wavesmith_proto::v1;

use crate::tenants::Counters;

pub fn to_proto(Miss { kernels, reasons, more_reasons }: Miss) -> v1::Miss {
    let reason = |reason: Reason| {
        let message = reason.words(|symbol| format!("@{symbol}"));
        let Reason { kind, subject, part, before, after, through } = reason;
        let kind = kind.name().to_owned();
        v1::MissReason { kind, subject, part, before, after, through, message }
    };
    v1::Miss { kernels, reasons: reasons.into_iter().map(reason).collect(), more_reasons }
}

/// The most frequent first.
pub fn counts(counters: &Counters) -> Vec<v1::MissCount> {
    let count = |kind: Kind| v1::MissCount {
        kind: kind.name().to_owned(),
        kernels: counters.misses[kind as usize].load(Ordering::Relaxed),
    };
    let mut counts = Vec::from_iter(Kind::ALL.map(count).into_iter().filter(|it| it.kernels > 0));
    counts.sort_by_key(|count| std::cmp::Reverse(count.kernels));
    counts
}
