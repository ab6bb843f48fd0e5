//! Why a kernel was compiled and not taken from the cache: the reasons as data, and their words.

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
    /// A symbol if the kind [has one](Kind::has_symbol). Otherwise an option, a library or the like.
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

    /// Whether a reason's subject, if it has one, is a function or a variable.
    pub fn has_symbol(self) -> bool {
        !matches!(self, Self::Engine | Self::Option | Self::Library | Self::Metadata)
    }
}

impl Reason {
    pub fn new(kind: Kind, subject: impl Into<String>) -> Self {
        let (part, through) = Default::default();
        Self { kind, subject: subject.into(), part, before: None, after: None, through }
    }

    /// For people. `show` gives the text for a symbol.
    pub fn words(&self, show: impl Fn(&str) -> String) -> String {
        let Self { kind, subject, part, .. } = self;
        let has_subject = !subject.is_empty();
        let it = if kind.has_symbol() { show(subject) } else { subject.clone() };
        let change = self.change();
        let words = match kind {
            Kind::NoRecord => "no earlier request of this name is on record".to_owned(),
            Kind::Uncached => "the caches were not used".to_owned(),
            Kind::Evicted => "nothing changed, but the cache no longer had the code".to_owned(),
            Kind::Target => format!("the target {change}"),
            Kind::Engine => format!("the engine's {it} {change}"),
            Kind::Option => format!("the option {it} {change}"),
            Kind::New if has_subject => format!("{it} is new"),
            Kind::New => "new since the last request".to_owned(),
            Kind::Specialization => format!("the specialised {part} of {it} {change}"),
            Kind::Bound => format!("the bound {part} of {it} {change}"),
            Kind::Function => format!("the function {it} changed"),
            Kind::Variable => format!("the variable {it} changed"),
            Kind::Attribute => format!("the attribute {part} of {it} {change}"),
            Kind::Added => format!("{it} is now used"),
            Kind::Removed => format!("{it} is no longer used"),
            Kind::Library if has_subject => format!("the library {it} {change}"),
            Kind::Library => "the server's device libraries changed".to_owned(),
            Kind::Metadata => format!("the module's {it} changed"),
            Kind::Inferred => format!("{part}, as inferred for {it}, {change}"),
            Kind::Sharing => format!("{it} is shared with other kernels in another way"),
            Kind::Grouping => "other kernels are compiled together with it".to_owned(),
            Kind::DebugInfo if has_subject => format!("the debug information of {it} changed"),
            Kind::DebugInfo => format!("debug information {change}"),
            Kind::Other => {
                "the module changed, but in no function or variable on record".to_owned()
            }
            Kind::Unlisted => "there are too many reasons to list them all".to_owned(),
        };
        match self.through.as_str() {
            "" => words,
            shared => format!("{words}, in other code that uses {}", show(shared)),
        }
    }

    fn change(&self) -> String {
        match (self.before.as_deref(), self.after.as_deref()) {
            (Some(""), None) => "was removed".to_owned(),
            (None, Some("")) => "was added".to_owned(),
            (Some(before), None) => format!("was removed (it was {before})"),
            (None, Some(after)) => format!("was set to {after}"),
            (Some(""), Some(after)) if !after.is_empty() => format!("gained {after}"),
            (Some(before), Some("")) if !before.is_empty() => format!("lost {before}"),
            (Some(before), Some(after)) if before != after => {
                format!("changed from {before} to {after}")
            }
            _ => "changed".to_owned(),
        }
    }
}
