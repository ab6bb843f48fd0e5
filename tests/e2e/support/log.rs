//! Reads a server's log, as text or as JSON, by its fields and never by its words.

use std::{fs, sync::LazyLock};

use regex::Regex;

use super::repository;

/// The lines whose `event` starts with this.
#[track_caller]
pub fn events<'l>(log: &'l str, event: &str) -> Vec<&'l str> {
    static MANUAL: LazyLock<String> =
        LazyLock::new(|| fs::read_to_string(repository("docs/operations.md")).unwrap());
    // Or a test that expects none would pass whatever was logged.
    assert!(MANUAL.contains(&format!("`{event}")), "docs/operations.md lists no event {event}");
    let forms = [format!("event=\"{event}"), format!("\"event\":\"{event}")];
    log.lines().filter(|line| forms.iter().any(|form| line.contains(form))).collect()
}

/// The first address at which the server takes calls.
pub fn listening_address(log: &str) -> Option<String> {
    address(log, "wavesmith::listening")
}

pub fn monitoring_address(log: &str) -> Option<String> {
    address(log, "wavesmith::monitoring")
}

fn address(log: &str, target: &str) -> Option<String> {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(https?://|unix:)[^\"\n]+").unwrap());
    let line = log.split_inclusive('\n').find(|line| line.contains(target))?;
    Some(ADDRESS.find(line).filter(|_| line.ends_with('\n'))?.as_str().to_owned())
}
