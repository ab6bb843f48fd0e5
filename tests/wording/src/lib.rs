//! Finds the messages that Wavesmith writes for people, and gives each other words.
//!
//! A message is prose in a literal that the product writes. Text that it compares is left alone, so
//! code that reads a message back stops working once that is reworded. Whatever looks like prose
//! counts unless a rule here says otherwise: a mistake then breaks a test, and does not go unseen.

mod literals;
mod pages;
mod sources;
mod words;

use std::{fs, ops::Range, path::Path};

use anyhow::{Context, Result};

use crate::sources::Form;
pub use crate::words::reword;

/// A file of the product.
pub struct Source {
    /// From the top of the repository.
    pub path: String,
    text: String,
    /// In their order in the file.
    pub messages: Vec<Message>,
    /// The prose that it looks for in other texts.
    pub compared: Vec<String>,
}

/// Both texts are as the file would spell them, with escapes, and have one length.
pub struct Message {
    place: Range<usize>,
    pub text: String,
    pub reworded: String,
    /// Whether it is in the catalogue of phrases.
    pub is_template: bool,
}

pub fn find(repository: &Path) -> Result<Vec<Source>> {
    let read = |(path, form): (String, Form)| {
        let text = fs::read_to_string(repository.join(&path)).with_context(|| path.clone())?;
        Source::new(path, text, form)
    };
    sources::list(repository)?.into_iter().map(read).collect()
}

impl Source {
    fn new(path: String, text: String, form: Form) -> Result<Self> {
        let (written, compared) = match form {
            Form::Explanations => (pages::explanations(&text), Vec::new()),
            Form::Faults => (pages::faults(&text), Vec::new()),
            code => literals::prose(&text, code).with_context(|| path.clone())?,
        };
        let messages = written.into_iter().filter_map(|it| Message::at(it, &text, form)).collect();
        let compared = compared.into_iter().map(|place| text[place].to_owned()).collect();
        Ok(Self { path, text, messages, compared })
    }

    pub fn reworded(&self) -> String {
        let mut text = self.text.clone();
        for message in self.messages.iter().rev() {
            text.replace_range(message.place.clone(), &message.reworded);
        }
        text
    }
}

impl Message {
    fn at(place: Range<usize>, source: &str, form: Form) -> Option<Self> {
        let (text, is_template) =
            (words::on_one_line(&source[place.clone()]), form == Form::Catalogue);
        let other = reword(&text);
        if other == text || sources::is_syntax(&text) {
            return None;
        }
        let reworded = if is_template { words::backwards(&other) } else { other };
        Some(Self { place, text, reworded, is_template })
    }
}

#[cfg(test)]
mod tests;
