//! Where phrases get their words, and become messages of the interface. The server and the command
//! both say what they have to say through this.

use wavesmith_ir::{
    Location, Phrase,
    language::Language,
    location::Frame,
    origin::Origin,
    phrase::{Kind, Local, Placed, Subject},
};

use crate::v1::{self, subject::Is};

/// The text of a phrase, and its typed form.
pub fn word(phrase: &Phrase, language: Language) -> (String, v1::Phrase) {
    let worded = phrase.word(language);
    (worded.text, typed(phrase.kind(), worded.subjects))
}

impl v1::Diagnostic {
    /// It has no severity and no code yet.
    pub fn saying(message: &Phrase, language: Language) -> Self {
        let (message, typed) = word(message, language);
        Self { message, typed_message: Some(typed), ..Self::default() }
    }

    pub fn error(code: &str, message: &Phrase) -> Self {
        let (severity, code) = ("error".to_owned(), code.to_owned());
        Self { severity, code, ..Self::saying(message, Language::Ir) }
    }

    pub fn add_cause(&mut self, cause: &Phrase, language: Language) {
        let (text, typed) = word(cause, language);
        self.causes.push(text);
        self.typed_causes.push(typed);
    }

    pub fn add_note(&mut self, note: &Phrase, language: Language) {
        let (text, typed) = word(note, language);
        // Notes that came without a typed form keep their places.
        self.typed_notes.resize(self.notes.len(), v1::Note::default());
        self.notes.push(text);
        self.typed_notes.push(v1::Note { help: note.kind().is_help(), phrase: Some(typed) });
    }

    /// Has its message speak of `other` wherever it names the function `name`.
    pub fn replace_function(&mut self, name: &str, other: &Phrase) {
        if let Some(typed) = &mut self.typed_message {
            let is_it = |it: &Is| matches!(it, Is::Function(own) if own == name);
            typed.replace(&mut self.message, is_it, other);
        }
    }

    /// Whether a note speaks of the module's file, which only the client knows.
    pub fn names_file(&self) -> bool {
        let notes = self.typed_notes.iter().flat_map(|note| &note.phrase);
        notes.flat_map(v1::Phrase::all_subjects).any(|it| matches!(it.is, Some(Is::File(_))))
    }

    /// Has its notes speak of `other` in place of that file.
    pub fn replace_file(&mut self, other: &Phrase) {
        for (text, note) in self.notes.iter_mut().zip(&mut self.typed_notes) {
            if let Some(typed) = &mut note.phrase {
                typed.replace(text, |it| matches!(it, Is::File(_)), other);
            }
        }
    }

    /// Whether its message is of this kind, or holds a phrase that is.
    pub fn says(&self, kind: Kind) -> bool {
        self.typed_message.as_ref().is_some_and(|message| message.has(kind))
    }
}

impl v1::Phrase {
    pub fn has(&self, kind: Kind) -> bool {
        let holds =
            |subject: &v1::Subject| matches!(&subject.is, Some(Is::Phrase(it)) if it.has(kind));
        self.kind == kind.name() || self.subjects.iter().any(holds)
    }

    /// `text` is this phrase's own, and `other` must hold nothing that `is_it`.
    fn replace(&mut self, text: &mut String, is_it: impl Fn(&Is) -> bool, other: &Phrase) {
        let (words, replacement) = word(other, Language::Ir);
        let is_it = |it: &&v1::Subject| it.is.as_ref().is_some_and(&is_it);
        while let Some(found) = self.all_subjects().into_iter().find(is_it).cloned() {
            let (start, end) = (found.start, found.end);
            let words = if start == end { "" } else { &words };
            let (before, after) =
                (text.chars().take(start as usize), text.chars().skip(end as usize));
            *text = before.chain(words.chars()).chain(after).collect();
            let length = words.chars().count() as u32;
            let mut placed = replacement.clone();
            let place = |at: u32| start + at.min(length);
            placed.visit(&mut |it| (it.start, it.end) = (place(it.start), place(it.end)));
            let shift = |at: u32| if at > start { at - end + start + length } else { at };
            self.visit(&mut |subject| {
                if *subject == found {
                    subject.is = Some(Is::Phrase(placed.clone()));
                }
                (subject.start, subject.end) = (shift(subject.start), shift(subject.end));
            });
        }
    }

    fn visit(&mut self, visit: &mut impl FnMut(&mut v1::Subject)) {
        for subject in &mut self.subjects {
            if let Some(Is::Phrase(inner)) = &mut subject.is {
                inner.visit(visit);
            }
            visit(subject);
        }
    }

    /// Its subjects and those of its inner phrases, each before its parts.
    pub fn all_subjects(&self) -> Vec<&v1::Subject> {
        let mut all = Vec::new();
        for subject in &self.subjects {
            all.push(subject);
            if let Some(Is::Phrase(inner)) = &subject.is {
                all.extend(inner.all_subjects());
            }
        }
        all
    }
}

/// For subjects, facts and listings, which are many and have no source quoted.
pub fn place(location: Location) -> v1::Location {
    let Frame { file, line, column, .. } = location.shown();
    let file = String::from_utf8_lossy(&file.name).into_owned();
    v1::Location { file, line: *line, column: *column, ..v1::Location::default() }
}

pub fn location(location: Location) -> v1::Location {
    frame(location.shown())
}

pub fn frame(Frame { file, line, column, function }: &Frame) -> v1::Location {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    v1::Location {
        file: text(&file.name),
        line: *line,
        column: *column,
        directory: (!file.directory.is_empty()).then(|| text(&file.directory)),
        checksum: file.checksum.map(|checksum| checksum.to_string()),
        function: function.as_deref().map(str::to_owned),
        library: file.library().map(|_| true),
    }
}

fn typed(kind: Kind, subjects: Vec<Placed<'_>>) -> v1::Phrase {
    v1::Phrase {
        kind: kind.name().to_owned(),
        subjects: subjects.into_iter().map(subject).collect(),
    }
}

fn subject(Placed { role, subject, span, parts }: Placed<'_>) -> v1::Subject {
    let is = match subject {
        Subject::Function(name) => Some(Is::Function(name.clone())),
        Subject::Variable(name) => Some(Is::Variable(name.clone())),
        Subject::Local(block) if block.is_block => Some(Is::Block(local(block))),
        Subject::Local(value) => Some(Is::Value(local(value))),
        Subject::Place(at) => Some(Is::Location(frame(at.shown()))),
        Subject::Number(number) => Some(Is::Number(*number)),
        Subject::Text(text) => Some(Is::Text(text.clone())),
        Subject::Quote(text) => Some(Is::Quote(text.clone())),
        Subject::Word(word) => Some(Is::Word(word.clone())),
        Subject::File => Some(Is::File(true)),
        Subject::Phrase(phrase) => Some(Is::Phrase(typed(phrase.kind(), parts))),
        Subject::List(_) => None,
    };
    let (start, end) = if span.is_empty() { (0, 0) } else { (span.start, span.end) };
    v1::Subject { role: role.to_owned(), start, end, is }
}

fn local(local: &Local) -> v1::Local {
    let Origin { variable, location: at, .. } = local.origin.shown();
    v1::Local {
        name: local.name.clone(),
        function: local.function.clone(),
        variable: variable.map(|(name, _)| name.to_string()),
        location: at.map(location),
    }
}
