//! What was said, in forms that do not rest on its words. Only a snapshot may hold those.

use std::sync::LazyLock;

use regex::Regex;
use wavesmith_client::proto::{Diagnostic, Phrase, subject::Is};

pub trait Said {
    /// The kinds of its phrases, with their subjects: `step_failed(llvm_gave_up(), emit)`.
    fn gist(&self) -> String;

    /// Asserts that the gist has this part.
    #[track_caller]
    fn assert_says(&self, part: &str) -> &Self {
        assert!(self.gist().contains(part), "{part} is not in\n{}", self.gist());
        self
    }
}

impl Said for Phrase {
    fn gist(&self) -> String {
        let subject = |is: &Is| match is {
            Is::Function(name) | Is::Variable(name) => format!("@{name}"),
            Is::Value(local) | Is::Block(local) => local.name.clone(),
            Is::Location(place) => format!("{}:{}", place.file, place.line),
            Is::Number(number) => number.to_string(),
            Is::Text(text) | Is::Quote(text) | Is::Word(text) => text.clone(),
            Is::File(_) => "FILE".to_owned(),
            Is::Phrase(phrase) => phrase.gist(),
        };
        let subjects: Vec<_> = self.subjects.iter().flat_map(|it| &it.is).map(subject).collect();
        format!("{}({})", self.kind, subjects.join(", "))
    }
}

/// A line for the message, and one for each cause and note.
impl Said for Diagnostic {
    fn gist(&self) -> String {
        let notes = self.typed_notes.iter().flat_map(|note| &note.phrase);
        let phrases = self.typed_message.iter().chain(&self.typed_causes).chain(notes);
        phrases.map(|phrase| phrase.gist() + "\n").collect()
    }
}

impl Said for [Diagnostic] {
    fn gist(&self) -> String {
        self.iter().map(Said::gist).collect()
    }
}

/// The whole numbers in a text that are not a part of a name.
pub fn figures(text: &str) -> Vec<u64> {
    let words = text.split(|it: char| it.is_whitespace() || ",;()".contains(it));
    words.filter_map(|word| word.parse().ok()).collect()
}

/// For a snapshot: without the temporary folders, ports and request ids, which differ in each run.
pub fn steady(text: &str) -> String {
    static CHANGING: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
        [
            (r"/[\w/.-]*\.tmp\w{6}", "TMP"),
            (r"127\.0\.0\.1:\d+", "HOST:PORT"),
            (r"\b[0-9a-f]{16}\b", "ID"),
        ]
        .map(|(pattern, name)| (Regex::new(pattern).unwrap(), name))
    });
    let replace =
        |text: String, (part, name): &(Regex, &str)| part.replace_all(&text, *name).into();
    CHANGING.iter().fold(text.to_owned(), replace)
}

/// The verdict and the title of each row of `wavesmith doctor` that names one of these.
#[track_caller]
pub fn verdicts(doctor: &str, subjects: &[&str]) -> String {
    let rows = doctor_rows(doctor);
    let verdict = |subject: &&str| {
        let row = rows.iter().find(|row| row.contains(subject));
        let row = row.unwrap_or_else(|| panic!("no row names {subject}:\n{doctor}"));
        format!("{}\n", row[..DOCTORS_COLUMNS].trim_end())
    };
    subjects.iter().map(verdict).collect()
}

/// The width of a row's verdict and title.
const DOCTORS_COLUMNS: usize = 32;

/// Each with the indented lines that follow it.
pub fn doctor_rows(doctor: &str) -> Vec<String> {
    let lines: Vec<_> = doctor.lines().collect();
    lines.chunk_by(|_, next| next.starts_with(' ')).map(|row| row.join("\n")).collect()
}
