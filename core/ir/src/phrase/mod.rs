//! All that a report says, as data: a [`Kind`] with its subjects.
//!
//! A phrase is made by its kind's function in [`say`], and has no words. [`Phrase::word`] gives it
//! those of the catalogue when a report leaves for its reader, so nothing before that can rest on them.

mod catalogue;
mod subject;
mod wording;

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::LazyLock,
};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub use self::{
    catalogue::{kinds, say},
    subject::{Is, Local, Subject, types},
    wording::{Placed, Worded, shell_word},
};
use crate::{Location, language::Language, origin::Origin};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Phrase {
    kind: Kind,
    /// One for each of the kind's roles.
    subjects: Vec<Subject>,
}

impl Phrase {
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether it is of this kind, or holds a phrase that is.
    pub fn has(&self, kind: Kind) -> bool {
        fn holds(subject: &Subject, kind: Kind) -> bool {
            match subject {
                Subject::Phrase(phrase) => phrase.has(kind),
                Subject::List(items) => items.iter().any(|item| holds(item, kind)),
                _ => false,
            }
        }
        self.kind == kind || self.subjects.iter().any(|subject| holds(subject, kind))
    }

    /// Visits every subject, those of lists and inner phrases too, each before its parts.
    pub fn visit(&mut self, visit: &mut impl FnMut(&mut Subject)) {
        self.subjects.iter_mut().for_each(|subject| subject.visit(visit));
    }

    /// Visits the place of every subject that has one.
    pub fn visit_locations(&mut self, visit: &mut impl FnMut(&mut Location)) {
        self.visit(&mut |subject| match subject {
            Subject::Place(location) => visit(location),
            Subject::Local(local) => local.origin.locations().for_each(&mut *visit),
            _ => {}
        });
    }

    /// For a phrase that stands beside the IR, whose values and blocks then go by their names there.
    pub fn in_ir(mut self) -> Self {
        self.visit(&mut |subject| {
            if let Subject::Local(local) = subject {
                local.origin = Origin::default();
            }
        });
        self
    }

    /// For a phrase that is told of `owner`, whose own values and blocks then need not name it.
    pub fn within(mut self, owner: &str) -> Self {
        self.visit(&mut |subject| {
            if let Subject::Local(local) = subject {
                local.function.take_if(|function| function == owner);
            }
        });
        self
    }
}

/// For logs and tests. A report is worded in its module's language.
impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.word(Language::Ir).text)
    }
}

/// An entry of the catalogue. That of `say::spill` is `say::spill::KIND`.
#[derive(Clone, Copy)]
pub struct Kind(&'static Entry);

struct Entry {
    name: &'static str,
    is_help: bool,
    roles: &'static [&'static str],
    /// Each template is in `⟦⟧`, by which `tests/e2e/wording` finds it in a program's file.
    template: &'static str,
    /// The templates of the languages that need their own.
    own: &'static [(Language, &'static str)],
}

impl Kind {
    /// Stable, such as `spill_to_agprs`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Whether it says what to do, and not what is so.
    pub fn is_help(self) -> bool {
        self.0.is_help
    }

    /// What it calls its subjects.
    pub fn roles(self) -> &'static [&'static str] {
        self.0.roles
    }

    pub fn template(self, language: Language) -> &'static str {
        let own = self.0.own.iter().find(|(each, _)| *each == language);
        own.map_or(self.0.template, |(_, template)| template).trim_matches(['⟦', '⟧'])
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Kind {}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static BY_NAME: LazyLock<FxHashMap<&str, Kind>> =
            LazyLock::new(|| kinds().map(|kind| (kind.name(), kind)).collect());
        let kind = BY_NAME.get(String::deserialize(deserializer)?.as_str()).copied();
        kind.ok_or_else(|| de::Error::custom("no such kind of phrase"))
    }
}
