//! What the command quotes from the manual: the faults of each engine, and what each diagnostic code
//! means. Those texts are those of `docs/diagnostics.md`, where a code's
//! section starts with `### CODE`, and its first line sums it up.

use std::sync::LazyLock;

const PAGE: &str = include_str!("../../../docs/diagnostics.md");
const ENGINES_PAGE: &str = include_str!("../../../docs/engines.md");

/// The rows of the table of faults that no erratum repairs, for one LLVM.
pub fn remaining_faults(llvm_major: u32) -> impl Iterator<Item = &'static str> {
    let section = ENGINES_PAGE.split("\n## ").find(|each| each.starts_with("Faults that remain"));
    section.into_iter().flat_map(str::lines).filter_map(move |row| {
        let (engines, fault) = row.strip_prefix("| ")?.strip_suffix(" |")?.split_once(" | ")?;
        engines.split(", ").any(|engine| engine.parse() == Ok(llvm_major)).then_some(fault)
    })
}

pub struct Entry {
    pub topic: &'static str,
    pub code: &'static str,
    /// In Markdown.
    pub text: &'static str,
}

pub static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let titled = |section: &'static str| section.split_once('\n').unwrap_or((section, ""));
    let entries = |(topic, sections): (&'static str, &'static str)| {
        let entry = move |(code, text): (&'static str, &'static str)| Entry {
            topic: topic.trim(),
            code: code.trim(),
            text: text.trim(),
        };
        sections.split("\n### ").skip(1).map(titled).map(entry)
    };
    PAGE.split("\n## ").skip(1).map(titled).flat_map(entries).collect()
});

pub fn entry(code: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.code == code)
}

impl Entry {
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }

    /// The text for a reader who cannot follow a link: the last line, `See [...](PAGE).`, names
    /// the page instead.
    pub fn standalone(&self) -> String {
        let see = self.text.rsplit_once("\nSee [");
        match see.and_then(|(text, link)| Some((text, link.split_once("](")?.1.split_once(')')?.0)))
        {
            Some((text, page)) => format!("{text}\nSee docs/{page} in Wavesmith's manual."),
            None => self.text.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_is_a_summary_and_advice_that_fit_a_terminal() {
        for entry in ENTRIES.iter() {
            let (code, text) = (entry.code, entry.standalone());
            assert!(entry.summary().len() <= 76 && entry.summary().ends_with('.'), "{code}");
            assert!(text.contains(".\n\n") && !text.contains("]("), "{code}");
            assert!(text.lines().all(|line| line.chars().count() <= 100), "{code}");
        }
    }
}
