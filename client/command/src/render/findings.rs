//! The few findings that are shown without `-v`.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use wavesmith_client::proto::Diagnostic;
use wavesmith_ir::say;

use super::{
    escape,
    prose::{Prose, shape},
    summary::count,
};

const MAX_SHOWN: usize = 5;
/// So that one kind of trouble does not hide the others.
const MAX_OF_A_CODE: usize = 2;
const MAX_NAMED: usize = 2;

/// These concern a whole kernel, so they are alike wherever their kernels are.
const OF_A_KERNEL: [&str; 3] = ["spill", "scratch", "low-occupancy"];

/// The heaviest of some alike findings, which stands for the others.
pub struct Fold<'a> {
    pub heaviest: &'a Diagnostic,
    pub others: Vec<&'a Diagnostic>,
}

pub fn is_finding(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity == "remark" && diagnostic.weight > 0
}

pub fn top_findings<'a>(diagnostics: &'a [Diagnostic]) -> Vec<Fold<'a>> {
    let mut findings: Vec<_> = diagnostics.iter().filter(|each| is_finding(each)).collect();
    // Among findings of one grade, as the page calls it, the user's own come first.
    let grade = |finding: &Diagnostic| finding.weight.ilog10().clamp(1, 3);
    findings.sort_by_key(|it| (Reverse(grade(it)), is_librarys(it), Reverse(it.weight)));

    let (mut folds, mut positions) = (Vec::<Fold>::new(), HashMap::new());
    for finding in findings {
        let location = finding.location.as_ref().filter(|_| !OF_A_KERNEL.contains(&&*finding.code));
        let line = location.map(|location| (&location.file, location.line));
        // Kernels that spill for different reasons need different advice.
        let cause = finding.typed_causes.first().filter(|_| finding.code == "spill");
        let likeness =
            (kind(finding), line, finding.typed_message.as_ref().map(shape), cause.map(shape));
        let position = *positions.entry(likeness).or_insert(folds.len());
        match folds.get_mut(position) {
            Some(fold) => fold.others.push(finding),
            None => folds.push(Fold { heaviest: finding, others: Vec::new() }),
        }
    }
    let mut counts = HashMap::<_, usize>::new();
    folds.retain(|fold| {
        let count = counts.entry(kind(fold.heaviest)).or_default();
        *count += 1;
        *count <= MAX_OF_A_CODE
    });
    folds.truncate(MAX_SHOWN);
    folds
}

fn is_librarys(finding: &Diagnostic) -> bool {
    let mut notes = finding.typed_notes.iter().flat_map(|note| &note.phrase);
    notes.any(|note| note.kind == say::code_of_library::KIND.name())
}

fn kind(finding: &Diagnostic) -> (&str, bool) {
    (&finding.code, is_librarys(finding))
}

impl Fold<'_> {
    /// Says where the others are.
    pub fn note(&self, prose: &Prose) -> Option<String> {
        let mut seen = HashSet::new();
        let functions = self.others.iter().map(|other| other.function.as_str());
        let functions: Vec<_> = functions.filter(|name| seen.insert(*name)).collect();
        let mut names: Vec<_> =
            functions.iter().take(MAX_NAMED).map(|name| prose.quoted(name)).collect();
        if functions.len() > MAX_NAMED {
            names.push(count(functions.len() - MAX_NAMED, "other function"));
        }
        let places = match names.split_last()? {
            (last, []) => last.clone(),
            (last, first) => format!("{} and {last}", first.join(", ")),
        };
        Some(format!("{} more like this, in {places}", self.others.len()))
    }
}

/// The line under the diagnostics: what `-v` adds, and how to learn about `code`.
pub fn footer(findings: usize, remarks: usize, code: &str) -> String {
    let hidden = [(findings, "more finding"), (remarks, "other remark")];
    let hidden: Vec<_> =
        hidden.iter().filter(|(number, _)| *number > 0).map(|&(n, noun)| count(n, noun)).collect();
    let more = match hidden.is_empty() {
        true => String::new(),
        false => format!("-v shows {}. ", hidden.join(" and ")),
    };
    format!("{more}For help, run `wavesmith explain {}`.\n", escape::name(code))
}

#[cfg(test)]
mod tests {
    use wavesmith_client::proto::Location;

    use super::*;

    fn finding(code: &str, function: &str, line: u32, weight: u32) -> Diagnostic {
        Diagnostic {
            severity: "remark".to_owned(),

            function: function.to_owned(),
            location: Some(Location {
                file: "k.hip".to_owned(),
                line,
                column: 1,
                ..Location::default()
            }),
            weight,
            ..Diagnostic::error(code, &wavesmith_ir::say::has_scratch(function, weight))
        }
    }

    #[test]
    fn ranks_folds_and_varies() {
        let mut all: Vec<_> = (1..=9).map(|n| finding("spill", &format!("k{n}"), n, n)).collect();
        all.extend((1..=4).map(|line| finding("flat-access", "f", line, 100 * line)));
        all.extend([finding("flat-access", "g", 4, 50), finding("sunk", "f", 1, 0)]);
        let folds = top_findings(&all);
        let line =
            |fold: &Fold| format!("{}: {:?}\n", fold.heaviest.weight, fold.note(&Prose::default()));
        expect_test::expect![[r#"
            400: Some("1 more like this, in `g`")
            300: None
            9: Some("8 more like this, in `k8`, `k7` and 6 other functions")
        "#]]
        .assert_eq(&folds.iter().map(line).collect::<String>());
    }

    #[test]
    fn a_library_hides_none_of_the_users_own() {
        let mut all = [("own", 120), ("small", 5), ("theirs", 900), ("vast", 2000)]
            .map(|(name, weight)| finding("flat-access", name, weight, weight));
        for each in &mut all[2..] {
            each.add_note(&say::code_of_library(&each.function), Default::default());
        }
        let shown = Vec::from_iter(top_findings(&all).iter().map(|it| &it.heaviest.function));
        assert_eq!(shown, ["vast", "own", "theirs", "small"]);
    }
}
