//! A report's texts as people read them: the function `@_Z4blurPf` becomes `` `blur` ``. The typed
//! form of a text says where its subjects are, and a text without one is shown as it is. All that
//! comes out is fit to print.

use std::ops::Range;

use wavesmith_client::proto::{Diagnostic, Location, Phrase, Subject, subject::Is};
use wavesmith_ir::phrase::shell_word;

use super::{
    escape,
    short_names::{Names, short_name},
};

const NAME_WIDTH: usize = 60;
const INSTANCE_WIDTH: usize = 160;
/// A saved report goes by the name of the source that the launcher compiled, or by its own.
const NOT_IR: [&str; 8] = ["c", "cc", "cl", "cpp", "cu", "cxx", "hip", "json"];

#[derive(Default)]
pub struct Prose {
    /// The module's file and the flags that it was given with, as a shell takes them.
    file: Option<String>,
    names: Names,
}

pub struct Note<'a> {
    pub is_help: bool,
    pub phrase: Option<&'a Phrase>,
    /// Without the command.
    pub text: String,
    /// One that the note suggests.
    pub command: Option<String>,
}

impl Prose {
    pub fn new(module: &str, names: Names) -> Self {
        Self { file: Self::file(module), names }
    }

    pub fn with_flags(mut self, flags: &[String]) -> Self {
        self.file = self.file.map(|file| with_flags(file, flags));
        self
    }

    /// What a suggested command calls the module. A name such as `<stdin>` is no file's.
    pub fn file(module: &str) -> Option<String> {
        let extension = module.rsplit_once('.').map_or("", |(_, extension)| extension);
        match module.as_bytes() {
            _ if NOT_IR.contains(&extension) => None,
            [] | [b'-'] | [b'<', .., b'>'] => None,
            [b'-', ..] => Some(shell_word(&format!("./{module}"))),
            _ => Some(shell_word(module)),
        }
    }

    pub fn quoted(&self, name: &str) -> String {
        format!("`{}`", self.names.get(name, NAME_WIDTH))
    }

    /// With the template arguments that it shares with its namesakes too.
    pub fn instance(name: &str) -> String {
        short_name(name, INSTANCE_WIDTH)
    }

    pub fn message(&self, diagnostic: &Diagnostic) -> String {
        self.sentence(&diagnostic.message, diagnostic.typed_message.as_ref())
    }

    pub fn notes<'a>(&self, diagnostic: &'a Diagnostic) -> Vec<Note<'a>> {
        let note = |(index, text): (usize, &String)| {
            let typed = diagnostic.typed_notes.get(index);
            let phrase = typed.and_then(|note| note.phrase.as_ref());
            let (text, subjects) = (Vec::from_iter(text.chars()), subjects_of(phrase));
            let command = (subjects.iter().filter(|it| it.role == "command").map(|it| span(it)))
                .find(|command| !command.is_empty() && command.end <= text.len());
            let Range { start, end } = command.clone().unwrap_or(text.len()..text.len());
            let [before, after] =
                [0..start, end..text.len()].map(|it| self.part(&text, it, &subjects));
            Note {
                is_help: typed.is_some_and(|note| note.help),
                phrase,
                text: before.trim_end().to_owned() + &after,
                command: command.map(|command| self.part(&text, command, &subjects)),
            }
        };
        diagnostic.notes.iter().enumerate().map(note).collect()
    }

    pub fn sentence(&self, text: &str, typed: Option<&Phrase>) -> String {
        let text = Vec::from_iter(text.trim_end_matches('\n').chars());
        self.part(&text, 0..text.len(), &subjects_of(typed))
    }

    /// Each on one line.
    pub fn causes(&self, diagnostic: &Diagnostic) -> Vec<String> {
        let cause = |(index, cause): (usize, &String)| {
            escape::name(&self.sentence(cause, diagnostic.typed_causes.get(index)))
        };
        diagnostic.causes.iter().enumerate().map(cause).collect()
    }

    /// The same, and all but the first with an arrow.
    pub fn links(&self, diagnostic: &Diagnostic) -> Vec<String> {
        let mut links = self.causes(diagnostic);
        links.iter_mut().skip(1).for_each(|link| link.insert_str(0, "← "));
        links
    }

    pub fn instruction(text: &str) -> String {
        escape::name(&demangle_words(text.trim()))
    }

    /// The functions and variables that a diagnostic's message names.
    pub fn symbols(diagnostic: &Diagnostic) -> Vec<&str> {
        subjects_of(diagnostic.typed_message.as_ref()).into_iter().filter_map(symbol).collect()
    }

    /// The places that a diagnostic's message, causes and notes speak of.
    pub fn places(diagnostic: &Diagnostic) -> impl Iterator<Item = &Location> {
        let notes = diagnostic.typed_notes.iter().flat_map(|note| &note.phrase);
        let phrases = diagnostic.typed_message.iter().chain(&diagnostic.typed_causes).chain(notes);
        phrases.flat_map(Self::places_in)
    }

    pub fn places_in(phrase: &Phrase) -> impl Iterator<Item = &Location> {
        phrase.all_subjects().into_iter().filter_map(|subject| match subject.is.as_ref()? {
            Is::Location(location) => Some(location),
            Is::Value(local) | Is::Block(local) => local.location.as_ref(),
            _ => None,
        })
    }

    /// A subject that is not within `range`, or that overlaps another, is left as text.
    fn part(&self, text: &[char], range: Range<usize>, subjects: &[&Subject]) -> String {
        let plain = |range: Range<usize>| String::from_iter(&text[range]);
        let (mut shown, mut taken) = (String::new(), range.start);
        let mut subjects = subjects.to_vec();
        subjects.sort_by_key(|subject| subject.start);
        for subject in subjects {
            let own = span(subject);
            if own.is_empty() || own.start < taken || own.end > range.end {
                continue;
            }
            let Some(drawn) = self.subject(subject, &plain(own.clone())) else { continue };
            shown += &escape::text(&demangle_words(&plain(taken..own.start)));
            shown += &drawn;
            taken = own.end;
        }
        shown + &escape::text(&demangle_words(&plain(taken..range.end)))
    }

    /// `None` for one that reads like the words around it.
    fn subject(&self, subject: &Subject, text: &str) -> Option<String> {
        match subject.is.as_ref()? {
            Is::Function(name) if subject.role == "instance" => {
                Some(format!("`{}`", Self::instance(name)))
            }
            Is::Function(name) | Is::Variable(name) => Some(self.quoted(name)),
            Is::Value(it) | Is::Block(it) if it.variable.is_none() && it.location.is_some() => None,
            Is::Value(_) | Is::Block(_) => Some(format!("`{}`", escape::name(text))),
            Is::Text(_) if subject.role == "intrinsic" => Some(format!("`{}`", escape::name(text))),
            Is::Word(word) => Some(shell_word(word)),
            Is::File(_) => self.file.clone(),
            _ => None,
        }
    }
}

pub fn with_flags(file: String, flags: &[String]) -> String {
    flags.iter().fold(file, |words, flag| words + " " + &shell_word(flag))
}

/// What is left of a phrase without its symbols, values, figures and asides. Alike findings share it.
pub fn shape(phrase: &Phrase) -> Vec<&str> {
    essentials(phrase, |_| None)
}

/// The same with the symbols, which stays as it is while the code around a finding is edited.
pub fn identity(phrase: &Phrase) -> Vec<&str> {
    essentials(phrase, symbol)
}

fn essentials(phrase: &Phrase, more: fn(&Subject) -> Option<&str>) -> Vec<&str> {
    let mut all = vec![phrase.kind.as_str()];
    for subject in phrase.subjects.iter().filter(|subject| subject.role != "aside") {
        match &subject.is {
            Some(Is::Phrase(inner)) => all.extend(essentials(inner, more)),
            Some(Is::Text(text)) => all.push(text),
            _ => all.extend(more(subject)),
        }
    }
    all
}

fn symbol(subject: &Subject) -> Option<&str> {
    match subject.is.as_ref()? {
        Is::Function(name) | Is::Variable(name) => Some(name),
        _ => None,
    }
}

fn subjects_of(phrase: Option<&Phrase>) -> Vec<&Subject> {
    phrase.map(Phrase::all_subjects).unwrap_or_default()
}

fn span(subject: &Subject) -> Range<usize> {
    subject.start as usize..subject.end as usize
}

/// For the symbols in IR and in LLVM's own words.
fn demangle_words(text: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '-');
    let piece = |piece: &str| match piece.trim_end_matches(|c| c == '.' || !is_in_word(c)) {
        name if name.starts_with("_Z") => short_name(name, NAME_WIDTH) + &piece[name.len()..],
        _ => piece.to_owned(),
    };
    text.split_inclusive(|c| !is_in_word(c)).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use wavesmith_ir::{language::Language, phrase::types::File, say};

    use super::*;

    fn error(message: wavesmith_ir::Phrase) -> Diagnostic {
        Diagnostic::error("any", &message)
    }

    #[test]
    fn names_are_quoted_and_demangled() {
        let path = ["_Z4blurPf", "my \"kernel\"", "é @x", "a\nb"].map(say::function).to_vec();
        let shown = |message| Prose::default().message(&error(message));
        expect_test::expect![[r#"`blur` -> `my "kernel"` -> `é @x` -> `a\nb`"#]]
            .assert_eq(&shown(say::call_path(path)));
        assert_eq!(shown(say::llvm_says("50% of @k %x in _Z4blurPf.")), "50% of @k %x in blur.");
    }

    #[test]
    fn a_text_without_a_typed_form_or_with_a_false_one_is_shown_as_it_is() {
        let mut found = error(say::function("a_long_name"));
        found.message = "@k".to_owned();
        assert_eq!(Prose::default().message(&found), "@k");
        found.typed_message = None;
        assert_eq!(Prose::default().message(&found), "@k");
    }

    #[test]
    fn a_command_has_the_file_and_the_exact_symbol() {
        let mut found = error(say::gap());
        let command = say::tune_command(File, vec!["--kernel", "_Z4blurPf"]);
        found.add_note(&say::raise_vgpr_limit(command), Language::Hip);
        for (module, file) in
            [("my k.ll", "'my k.ll'"), ("-k", "./-k"), ("<stdin>", "FILE"), ("k.hip", "FILE")]
        {
            let command = Prose::new(module, Names::default()).notes(&found).remove(0).command;
            assert_eq!(command, Some(format!("wavesmith tune {file} --kernel _Z4blurPf")));
        }
    }
}
