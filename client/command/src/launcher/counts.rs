//! What has become of this user's HIP jobs. It is kept here, since some never reach a server.

use std::collections::BTreeMap;

use rustix::fs::FlockOperation;
use serde::{Deserialize, Serialize};
use wavesmith_client::Compiled;

use super::{declined::Cause, records, variables};
use crate::render::table::fields;

const FILE: &str = "jobs";
/// Flags are causes too, and there is no end of those.
const MAX_CAUSES: usize = 40;

#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    /// The jobs for which the server compiled no unit.
    hits: u64,
    misses: u64,
    /// The jobs among those two that a precompiled header shortened.
    precompiled: u64,
    /// `None` counts the causes for which there was no room.
    fall_backs: BTreeMap<Option<Cause>, u64>,
}

impl Counts {
    pub fn load() -> Option<Self> {
        records::load(&variables::folder()?.join(FILE))
    }

    pub fn add_job<'a>(replies: impl IntoIterator<Item = &'a Compiled>, is_precompiled: bool) {
        let is_hit =
            replies.into_iter().all(|it| it.report.stats.unwrap_or_default().units_compiled == 0);
        Self::change(|counts| {
            *(if is_hit { &mut counts.hits } else { &mut counts.misses }) += 1;
            counts.precompiled += u64::from(is_precompiled);
        });
    }

    pub fn add_fall_back(cause: &Cause) {
        Self::change(|Self { fall_backs, .. }| {
            let cause = Some(cause.clone());
            let has_room = fall_backs.len() < MAX_CAUSES || fall_backs.contains_key(&cause);
            *fall_backs.entry(cause.filter(|_| has_room)).or_default() += 1;
        });
    }

    pub fn text(&self) -> String {
        let left: u64 = self.fall_backs.values().sum();
        let lines = [
            ("launcher's jobs", self.hits + self.misses + left),
            ("  hits", self.hits),
            ("  misses", self.misses),
            ("  precompiled", self.precompiled),
            ("  fall-backs", left),
        ];
        let causes = self.fall_backs.iter().map(|(cause, count)| {
            ("", format!("{count}: {}", cause.as_ref().map_or("other", Cause::label)))
        });
        fields(lines.into_iter().map(|(label, count)| (label, count.to_string())).chain(causes))
    }

    fn change(change: impl FnOnce(&mut Self)) {
        let Some(folder) = variables::folder() else { return };
        let locked = records::make_folder(&folder)
            .and_then(|()| records::lock(&folder, FlockOperation::LockExclusive));
        if let Ok(_lock) = locked {
            let mut counts = Self::load().unwrap_or_default();
            change(&mut counts);
            records::save(&folder.join(FILE), &counts);
        }
    }
}
