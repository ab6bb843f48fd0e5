use clap::Args;

use crate::{
    exit::{Failure, Outcome},
    manual::{self, ENTRIES},
    output,
};

#[derive(Debug, Args)]
pub struct Arguments {
    /// What stands in a diagnostic's brackets, such as flat-access [default: list the codes]
    code: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<Outcome, Failure> {
    let text = match arguments.code {
        Some(code) => describe(&code)?,
        None => list(),
    };
    output::print(&text)?;
    Ok(Outcome::Done)
}

fn describe(typed: &str) -> Result<String, Failure> {
    // `error[spill]:` may have been pasted whole.
    let code = typed.split(['[', ']']).nth(1).unwrap_or(typed).to_lowercase().replace('_', "-");
    if let Some(entry) = manual::entry(&code) {
        return Ok(format!("{}: {}\n", entry.code, entry.standalone()));
    }
    let advice = match similar(&code).as_slice() {
        [] => "`wavesmith explain` lists them".to_owned(),
        codes => format!("did you mean {}?", codes.join(" or ")),
    };
    Err(Failure::Usage(format!("{typed:?} is no diagnostic's code; {advice}")))
}

/// The codes that hold what was typed, or else the nearest if it is near.
fn similar(typed: &str) -> Vec<&'static str> {
    let codes = ENTRIES.iter().map(|entry| entry.code);
    let holding: Vec<_> = codes.clone().filter(|code| code.contains(typed)).collect();
    if (1..=4).contains(&holding.len()) {
        return holding;
    }
    let scored = codes.map(|code| (strsim::jaro_winkler(typed, code), code));
    let nearest = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, code)| code).into_iter().collect()
}

fn list() -> String {
    let mut text = String::new();
    for entries in ENTRIES.chunk_by(|a, b| a.topic == b.topic) {
        text += &format!("{}\n", entries[0].topic);
        for entry in entries {
            text += &format!("  {:22}{}\n", entry.code, entry.summary());
        }
        text.push('\n');
    }
    text + "`wavesmith explain CODE` says more.\n"
}

#[cfg(test)]
mod tests {
    use wavesmith_ir::Code;

    use super::*;
    use crate::subcommands::diff;

    #[test]
    fn exactly_the_codes_that_exist_have_a_text() {
        let mut codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        codes.extend(["not-done", diff::OCCUPANCY_LOST, diff::NEW_SPILL]);
        let mut listed: Vec<_> = ENTRIES.iter().map(|entry| entry.code).collect();
        codes.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, codes);
    }
}
