//! Why a kernel was compiled and not taken from the cache.

use crate::{Phrase, phrase::Subject, say};

/// Kernels that were compiled for the same reasons.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Miss {
    /// Empty for the module's data, and for exported functions.
    pub kernels: Vec<String>,
    /// The weightiest first.
    pub reasons: Vec<Reason>,
    /// How many were left out.
    pub more_reasons: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reason {
    pub kind: Kind,
    /// A symbol, an option, a library, named metadata or a field of the engine's identity.
    pub subject: String,
    /// The part of a symbol: an attribute, or one fact of a specialization.
    pub part: String,
    /// `None` where it was not there, or has no value to show.
    pub before: Option<String>,
    pub after: Option<String>,
    /// For a change in another kernel's code: the symbol that both use.
    pub through: String,
}

macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        /// In the order in which reasons are listed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: [Self; [$($name,)*].len()] = [$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    NoRecord = "no-record",
    Uncached = "uncached",
    Evicted = "evicted",
    Target = "target",
    Engine = "engine",
    Option = "option",
    New = "new",
    Specialization = "specialization",
    Bound = "bound",
    Function = "function",
    Variable = "variable",
    Attribute = "attribute",
    Added = "added",
    Removed = "removed",
    Library = "library",
    Metadata = "metadata",
    Inferred = "inferred",
    Sharing = "sharing",
    Grouping = "grouping",
    DebugInfo = "debug-info",
    Other = "other",
    Unlisted = "unlisted",
}

impl Kind {
    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl Reason {
    pub fn new(kind: Kind, subject: impl Into<String>) -> Self {
        let (part, through) = Default::default();
        Self { kind, subject: subject.into(), part, before: None, after: None, through }
    }

    /// For people. `show` gives the text for a symbol.
    pub fn words(&self, show: impl Fn(&str) -> String) -> String {
        let mut phrase = self.phrase();
        phrase.visit(&mut |subject| {
            if let Subject::Function(name) | Subject::Variable(name) = subject {
                *subject = Subject::Text(show(name));
            }
        });
        phrase.to_string()
    }

    fn phrase(&self) -> Phrase {
        let Self { kind, subject: it, part, .. } = self;
        let (has_subject, change) = (!it.is_empty(), self.change());
        let phrase = match kind {
            Kind::NoRecord => say::miss_no_record(),
            Kind::Uncached => say::miss_uncached(),
            Kind::Evicted => say::miss_evicted(),
            Kind::Target => say::miss_target(change),
            Kind::Engine => say::miss_engine(it, change),
            Kind::Option => say::miss_option(it, change),
            Kind::New if has_subject => say::miss_new_symbol(it),
            Kind::New => say::miss_new(),
            Kind::Specialization => say::miss_specialization(part, it, change),
            Kind::Bound => say::miss_bound(part, it, change),
            Kind::Function => say::miss_function(it),
            Kind::Variable => say::miss_variable(it),
            Kind::Attribute if has_subject => say::miss_attribute(part, it, change),
            Kind::Attribute => say::miss_attribute_of_many(part, change),
            Kind::Added => say::miss_added(it),
            Kind::Removed => say::miss_removed(it),
            Kind::Library if has_subject => say::miss_library(it, change),
            Kind::Library => say::miss_device_libraries(),
            Kind::Metadata => say::miss_metadata(it),
            Kind::Inferred if part.is_empty() => say::miss_inferred_values(it),
            Kind::Inferred => say::miss_inferred(part, it, change),
            Kind::Sharing => say::miss_sharing(it),
            Kind::Grouping => say::miss_grouping(),
            Kind::DebugInfo if has_subject => say::miss_debug_info_of(it),
            Kind::DebugInfo => say::miss_debug_info(change),
            Kind::Other => say::miss_other(),
            Kind::Unlisted => say::miss_unlisted(),
        };
        match self.through.as_str() {
            "" => phrase,
            shared => say::miss_through(phrase, shared),
        }
    }

    fn change(&self) -> Phrase {
        match (self.before.as_deref(), self.after.as_deref()) {
            (Some(""), None) => say::change_removed(),
            (None, Some("")) => say::change_added(),
            (Some(before), None) => say::change_unset(before),
            (None, Some(after)) => say::change_set(after),
            (Some(""), Some(after)) if !after.is_empty() => say::change_gained(after),
            (Some(before), Some("")) if !before.is_empty() => say::change_lost(before),
            (Some(before), Some(after)) if before != after => say::change_of_value(before, after),
            _ => say::change_unshown(),
        }
    }
}
