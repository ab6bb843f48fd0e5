//! The compiler's sentences as people read them: `@_Z4blurPf` becomes `` `blur` ``. All that comes
//! out is fit to print.

use std::cmp::Reverse;

use wavesmith_client::proto::{Diagnostic, Report};

use super::{escape, short_names::short_name};

const NAME_WIDTH: usize = 60;

/// These codes quote IR or LLVM's own words, where `@` and `%` must stay as they are.
const QUOTING: [&str; 5] = ["parse-error", "invalid-ir", "llvm", "llvm-crash", "link"];

#[derive(Default)]
pub struct Prose {
    /// The names whose end cannot be told from their characters, longest first.
    odd_names: Vec<String>,
}

/// A piece of a sentence.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Piece<'a> {
    Text(&'a str),
    /// A function or a variable, without its `@`.
    Global(&'a str),
    /// A value or a block, with its `%`, or the source of a value.
    Local(&'a str),
}

impl Prose {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let odd = names.into_iter().filter(|name| word(name) != *name);
        let mut odd_names: Vec<_> = odd.map(str::to_owned).collect();
        odd_names.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        odd_names.dedup();
        Self { odd_names }
    }

    pub fn of(report: &Report) -> Self {
        let functions = report.functions.iter().map(|function| function.name.as_str());
        Self::new(functions.chain(report.diagnostics.iter().map(|each| each.function.as_str())))
    }

    pub fn quoted(name: &str) -> String {
        format!("`{}`", short_name(name, NAME_WIDTH))
    }

    pub fn message(&self, diagnostic: &Diagnostic) -> String {
        self.note(diagnostic, &diagnostic.message)
    }

    pub fn note(&self, diagnostic: &Diagnostic, text: &str) -> String {
        let text = text.trim_end_matches('\n');
        match QUOTING.contains(&diagnostic.code.as_str()) {
            true => escape::text(&demangle_words(text)),
            false => self.sentence(text),
        }
    }

    pub fn sentence(&self, text: &str) -> String {
        let piece = |piece| match piece {
            Piece::Text(text) => escape::text(&demangle_words(text)),
            Piece::Global(name) => Self::quoted(name),
            Piece::Local(name) => format!("`{name}`"),
        };
        self.pieces(text).into_iter().map(piece).collect()
    }

    /// A chain's links, each on one line, and all but the first with an arrow.
    pub fn links(&self, causes: &[String]) -> Vec<String> {
        let link = |(index, cause): (usize, &String)| {
            let arrow = if index == 0 { "" } else { "← " };
            format!("{arrow}{}", escape::name(&self.sentence(cause)))
        };
        causes.iter().enumerate().map(link).collect()
    }

    pub fn instruction(text: &str) -> String {
        escape::name(&demangle_words(text.trim()))
    }

    /// What is left of a message without its names and numbers. Alike findings share it.
    pub fn skeleton(&self, message: &str) -> String {
        let texts = self.pieces(message).into_iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text),
            _ => None,
        });
        texts.flat_map(str::chars).filter(|c| c.is_alphabetic()).collect()
    }

    pub fn pieces<'a>(&self, text: &'a str) -> Vec<Piece<'a>> {
        let (mut pieces, mut taken, mut is_quoted) = (Vec::new(), 0, false);
        for (index, character) in text.char_indices() {
            if index < taken {
                continue;
            }
            is_quoted ^= character == '`';
            if is_quoted || text[..index].ends_with(|c| is_in_word(c) || c == '"') {
                continue;
            }
            if let Some((piece, length)) = self.name_at(&text[index..]) {
                pieces.extend([Piece::Text(&text[taken..index]), piece]);
                taken = index + length;
            }
        }
        pieces.push(Piece::Text(&text[taken..]));
        pieces
    }

    /// The name that `text` starts with, and its length there.
    fn name_at<'a>(&self, text: &'a str) -> Option<(Piece<'a>, usize)> {
        if let Some(rest) = text.strip_prefix('@') {
            let odd = self.odd_names.iter().find(|name| rest.starts_with(name.as_str()));
            let name = odd.map_or_else(|| word(rest), |name| &rest[..name.len()]);
            // A call with its arguments is IR.
            let is_name = !name.is_empty() && !rest[name.len()..].starts_with('(');
            return is_name.then_some((Piece::Global(name), 1 + name.len()));
        }
        let length = match text.strip_prefix('%') {
            Some(rest) => Some(word(rest).len()).filter(|&length| length > 0)? + 1,
            None => text.starts_with("workitem.id.").then(|| word(text).len())?,
        };
        Some((Piece::Local(&text[..length]), length))
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$' | '-')
}

/// The name at the start of `text`, without the full stop that may follow it.
fn word(text: &str) -> &str {
    text[..text.find(|c| !is_in_word(c)).unwrap_or(text.len())].trim_end_matches('.')
}

fn demangle_words(text: &str) -> String {
    let piece = |piece: &str| match word(piece) {
        name if name.starts_with("_Z") => short_name(name, NAME_WIDTH) + &piece[name.len()..],
        _ => piece.to_owned(),
    };
    text.split_inclusive(|c| !is_in_word(c)).map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_and_demangled() {
        let prose = Prose::new(["my \"kernel\"", "my", "a\nb"]);
        for (raw, shown) in [
            ("%x.i in @_Z4blurPf.", "`%x.i` in `blur`."),
            ("@my \"kernel\" -> @my -> @a\nb", "`my \"kernel\"` -> `my` -> `a\\nb`"),
            ("50% of `@k %x`, a@b, @ and %", "50% of `@k %x`, a@b, @ and %"),
            ("calls @llvm.ctpop.i32(i32)", "calls @llvm.ctpop.i32(i32)"),
            ("undefined symbol `_Z4blurPf`", "undefined symbol `blur`"),
        ] {
            assert_eq!(prose.sentence(raw), shown);
        }
    }
}
