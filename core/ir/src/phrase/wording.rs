//! Puts a phrase into the words of a template.
//!
//! | In a template | Gives |
//! |---|---|
//! | `{role}` | The subject; those of a list with commas between them |
//! | `{role* and }` | A list with another separator |
//! | `{role:?}` | A text in double quotes, with escapes |
//! | `{role\|one\|many}` | One of two texts, by whether a number is 1. A `#` in them is the number |

use std::{fmt::Write, ops::Range};

use super::{Local, Phrase, Subject};
use crate::{Location, language::Language, location::Frame, origin::Origin, say};

pub struct Worded<'p> {
    pub text: String,
    pub subjects: Vec<Placed<'p>>,
}

/// A subject that is no list, and where it is in the text. They come in the order of the roles.
pub struct Placed<'p> {
    pub role: &'static str,
    pub subject: &'p Subject,
    /// In characters. Empty if the template does not show it.
    pub span: Range<u32>,
    /// The subjects of an inner phrase.
    pub parts: Vec<Placed<'p>>,
}

#[derive(Clone, Copy)]
enum Form<'t> {
    Joined(&'t str),
    Quoted,
    Choice(&'t str, &'t str),
}

impl Phrase {
    pub fn word(&self, language: Language) -> Worded<'_> {
        let mut writer = Writer { language, text: String::new(), length: 0, is_shown: true };
        let subjects = writer.phrase(self);
        Worded { text: writer.text, subjects }
    }
}

struct Writer {
    language: Language,
    text: String,
    length: u32,
    is_shown: bool,
}

impl Writer {
    fn phrase<'p>(&mut self, phrase: &'p Phrase) -> Vec<Placed<'p>> {
        let (template, roles) = (phrase.kind.template(self.language), phrase.kind.roles());
        let mut placed: Vec<_> = roles.iter().map(|_| None).collect();
        for (words, hole) in pieces(template) {
            self.push(words);
            let Some((role, form)) = hole else { continue };
            let Some(at) = roles.iter().position(|each| *each == role) else { continue };
            match (form, phrase.subjects.get(at)) {
                (Form::Choice(one, many), Some(subject)) => {
                    let text = if *subject == Subject::Number(1) { one } else { many };
                    for (index, words) in text.split('#').enumerate() {
                        if index > 0 {
                            placed[at] = Some(self.role(roles[at], subject, form));
                        }
                        self.push(words);
                    }
                }
                (_, Some(subject)) => {
                    let here = self.role(roles[at], subject, form);
                    placed[at].get_or_insert(here);
                }
                (_, None) => {}
            }
        }
        let was_shown = std::mem::replace(&mut self.is_shown, false);
        let all = placed.into_iter().zip(roles).zip(&phrase.subjects);
        let all = all.flat_map(|((placed, role), subject)| {
            placed.unwrap_or_else(|| self.role(role, subject, Form::Joined("")))
        });
        let all = all.collect();
        self.is_shown = was_shown;
        all
    }

    fn role<'p>(
        &mut self,
        role: &'static str,
        subject: &'p Subject,
        form: Form,
    ) -> Vec<Placed<'p>> {
        let Subject::List(items) = subject else {
            let start = self.length;
            let parts = self.subject(subject, form);
            return vec![Placed { role, subject, span: start..self.length, parts }];
        };
        let mut placed = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if let (1.., Form::Joined(separator)) = (index, form) {
                self.push(separator);
            }
            placed.extend(self.role(role, item, form));
        }
        placed
    }

    fn subject<'p>(&mut self, subject: &'p Subject, form: Form) -> Vec<Placed<'p>> {
        match subject {
            Subject::Phrase(phrase) => return self.phrase(phrase),
            Subject::Function(name) | Subject::Variable(name) => self.push(&format!("@{name}")),
            Subject::Local(local) => self.local(local),
            Subject::Place(location) => self.push(&place(location)),
            Subject::Number(number) => self.push(&number.to_string()),
            Subject::Text(text) if matches!(form, Form::Quoted) => self.push(&format!("{text:?}")),
            Subject::Text(text) | Subject::Quote(text) => self.push(text),
            Subject::Word(word) => self.push(&shell_word(word)),
            Subject::File => self.push("FILE"),
            Subject::List(_) => {}
        }
        Vec::new()
    }

    /// By its variable or its line, and failing those by its name in the IR.
    fn local(&mut self, local: &Local) {
        let Origin { operation, variable, location } = local.origin.shown();
        match (variable, location) {
            (Some((name, _)), _) => self.push(&name),
            (None, Some(location)) if local.is_block => self.push(&place(&location)),
            (None, Some(location)) => _ = self.phrase(&say::value_at(operation.noun(1), location)),
            (None, None) => self.push(&local.name),
        }
    }

    fn push(&mut self, text: &str) {
        if self.is_shown {
            self.text += text;
            self.length += text.chars().count() as u32;
        }
    }
}

fn place(location: &Location) -> String {
    let Frame { file, line, .. } = location.shown();
    let file = String::from_utf8_lossy(&file.name);
    format!("{}:{line}", file.rsplit('/').next().unwrap_or_default())
}

/// Each run of words, with the hole that follows it.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<(&str, Form<'_>)>)> {
    template.split_inclusive('}').map(|piece| {
        let Some((words, hole)) = piece.strip_suffix('}').and_then(|it| it.split_once('{')) else {
            return (piece, None);
        };
        let hole = if let Some((role, texts)) = hole.split_once('|') {
            let (one, many) = texts.split_once('|').unwrap_or_default();
            (role, Form::Choice(one, many))
        } else if let Some(role) = hole.strip_suffix(":?") {
            (role, Form::Quoted)
        } else {
            let (role, separator) = hole.split_once('*').unwrap_or((hole, ", "));
            (role, Form::Joined(separator))
        };
        (words, Some(hole))
    })
}

/// What a shell reads as exactly `word`. It has only printable ASCII, so it is fit for any terminal.
pub fn shell_word(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+.,/:@%=".contains(&byte);
    let is_printable = |byte: u8| matches!(byte, b' '..=b'~');
    if !word.is_empty() && word.bytes().all(is_plain) {
        return word.to_owned();
    }
    if word.bytes().all(is_printable) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let mut quoted = String::from("$'");
    for byte in word.bytes() {
        match is_printable(byte) && !b"'\\".contains(&byte) {
            true => quoted.push(char::from(byte)),
            false => _ = write!(quoted, "\\{byte:03o}"),
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, process::Command};

    use super::*;
    use crate::{phrase::kinds, say};

    #[test]
    fn every_template_matches_its_subjects() {
        for kind in kinds() {
            let mut shown = BTreeSet::new();
            for language in Language::ALL {
                for (words, hole) in pieces(kind.template(language)) {
                    assert!(!words.contains(['{', '}']), "{kind:?} has a stray brace");
                    shown.extend(hole.map(|(role, _)| role));
                }
            }
            assert_eq!(Vec::from_iter(&shown), sorted(kind.roles()), "{kind:?}");
        }
    }

    fn sorted<'a>(roles: &'a [&'a str]) -> Vec<&'a &'a str> {
        let mut roles = Vec::from_iter(roles);
        roles.sort();
        roles
    }

    /// The terminal gives it a line of its own.
    #[test]
    fn a_command_comes_last() {
        for kind in kinds().filter(|kind| kind.roles().contains(&"command")) {
            assert!(Language::ALL.iter().all(|&it| kind.template(it).ends_with("{command}")));
        }
    }

    #[test]
    fn no_two_kinds_have_one_name() {
        let mut names = BTreeSet::new();
        kinds().for_each(|kind| assert!(names.insert(kind.name()), "{kind:?}"));
    }

    #[test]
    fn advice_is_in_one_language() {
        let marks = [
            (Language::Hip, &["HIP", "__launch_bounds__", "__forceinline__", "threadIdx"][..]),
            (Language::OpenCl, &["memory_scope_device", "get_local_id"]),
            (Language::Triton, &["Triton", "num_warps", "tl."]),
        ];
        for (kind, language) in kinds().flat_map(|kind| Language::ALL.map(|each| (kind, each))) {
            let foreign = marks.iter().filter(|(of, _)| *of != language).flat_map(|it| it.1);
            for mark in foreign {
                assert!(!kind.template(language).contains(mark), "{kind:?} in {language:?}");
            }
        }
    }

    #[test]
    fn subjects_know_their_places() {
        let phrase = say::call_path(vec![say::function("é"), say::gap(), say::function("f")]);
        let worded = phrase.word(Language::Ir);
        assert_eq!(worded.text, "@é -> ... -> @f");
        let spans: Vec<_> = worded.subjects.iter().map(|it| it.span.clone()).collect();
        assert_eq!(spans, [0..2, 6..9, 13..15]);
        assert_eq!(worded.subjects[2].parts[0].subject, &Subject::Function("f".into()));
    }

    #[test]
    fn a_shell_reads_a_word_back() {
        for word in ["k", "", "a b", "it's $HOME `x` \\ *", "~", "a\n1\x1b'\\é", "k<int, 2>"] {
            let script = format!("printf %s {}", shell_word(word));
            let output = Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, word.as_bytes(), "{script}");
        }
    }
}
