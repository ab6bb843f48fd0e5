//! Findings about a user's module. They are data: a step gathers them all and carries on.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Location, Phrase,
    view::{FunctionId, Module, ValueId},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// Complete by itself: it names everything that the reader needs in order to act.
    pub message: Phrase,
    pub function: Option<String>,
    pub location: Option<Location>,
    /// What it points at, where debug information gives no line.
    pub instruction: Option<Quote>,
    /// Nearest first.
    pub causes: Vec<Phrase>,
    /// Details, and help: each one's kind says which it is.
    pub notes: Vec<Phrase>,
    /// Above 0 for a finding: a remark that tells the author what to change. It only ranks them.
    pub weight: u32,
}

/// The view has no text as a rule, so a pass says which instruction it means, and LLVM prints it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Quote {
    Wanted(Site),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub function: FunctionId,
    pub value: ValueId,
    /// That of the view which the ids belong to.
    pub is_as_written: bool,
}

impl Quote {
    pub fn wanted(diagnostics: &[Diagnostic]) -> Vec<Site> {
        let site = |each: &Diagnostic| match each.instruction {
            Some(Self::Wanted(site)) => Some(site),
            _ => None,
        };
        diagnostics.iter().filter_map(site).collect()
    }

    /// `texts` answers [`Self::wanted`], in its order.
    pub fn supply(diagnostics: &mut [Diagnostic], texts: Vec<Option<String>>) {
        let quotes = diagnostics.iter_mut().map(|each| &mut each.instruction);
        let wanted = quotes.filter(|quote| matches!(quote, Some(Self::Wanted(_))));
        wanted.zip(texts).for_each(|(quote, text)| *quote = text.map(Self::Text));
    }
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, message: Phrase) -> Self {
        Self {
            severity,
            code,
            message,
            function: None,
            location: None,
            instruction: None,
            causes: Vec::new(),
            notes: Vec::new(),
            weight: 0,
        }
    }

    pub fn error(code: Code, message: Phrase) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: Phrase) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn remark(code: Code, message: Phrase) -> Self {
        Self::new(Severity::Remark, code, message)
    }

    pub fn in_function(mut self, name: &str) -> Self {
        self.function = Some(name.to_owned());
        self
    }

    pub fn at(mut self, location: Option<Location>) -> Self {
        self.location = location;
        self
    }

    /// Sets the function, and the source line or else the instruction.
    pub fn at_instruction(mut self, module: &Module, function: FunctionId, value: ValueId) -> Self {
        let lifted = &module.functions[function];
        let location = module.location(lifted.position_of(value));
        let site = Site { function, value, is_as_written: module.is_as_written };
        self.instruction = location.is_none().then(|| match module.text(function, value) {
            Some(text) => Quote::Text(text.to_owned()),
            None => Quote::Wanted(site),
        });
        self.in_function(lifted.name()).at(location)
    }

    pub fn because(self, causes: Vec<Phrase>) -> Self {
        Self { causes, ..self }
    }

    pub fn weighing(self, weight: u32) -> Self {
        Self { weight, ..self }
    }

    pub fn note(mut self, note: Phrase) -> Self {
        self.notes.push(note);
        self
    }

    /// Puts its message inside another, which says more.
    pub fn inside(self, outer: impl FnOnce(Phrase) -> Phrase) -> Self {
        Self { message: outer(self.message), ..self }
    }

    pub fn phrases_mut(&mut self) -> impl Iterator<Item = &mut Phrase> {
        [&mut self.message].into_iter().chain(&mut self.causes).chain(&mut self.notes)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity.name(), self.code.name(), self.message)?;
        self.causes.iter().try_for_each(|cause| write!(f, "\n  cause: {cause}"))?;
        let label = |note: &Phrase| if note.kind().is_help() { "help" } else { "note" };
        self.notes.iter().try_for_each(|note| write!(f, "\n  {}: {note}", label(note)))
    }
}

pub fn any_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// The start of a text that a module or LLVM chose, and that may be of any length.
pub fn excerpt(text: &str) -> String {
    cut(text.trim_end(), 2000)
}

pub(crate) fn cut(text: &str, most_chars: usize) -> String {
    if text.len() <= most_chars {
        return text.to_owned();
    }
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{} [...]", &text[..end]),
        None => text.to_owned(),
    }
}

/// Ordered with the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
        }
    }
}

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The kinds of finding. Their names are stable, and `docs/diagnostics.md` describes each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    InvalidTarget = "invalid-target",
    InvalidOption = "invalid-option",
    IgnoredFlag = "ignored-flag",
    NotIr = "not-ir",
    ParseError = "parse-error",
    TooNew = "too-new",
    OlderEngine = "older-engine",
    InvalidIr = "invalid-ir",
    WrongTriple = "wrong-triple",
    WrongDataLayout = "wrong-datalayout",
    CodeObjectVersion = "code-object-version",
    TargetMismatch = "target-mismatch",
    UnknownFeature = "unknown-feature",
    IllegalFeature = "illegal-feature",
    WaveSize = "wave-size",
    NoKernel = "no-kernel",
    KernelName = "kernel-name",
    UnknownKernel = "unknown-kernel",
    Specialization = "specialization",
    KernelNotExported = "kernel-not-exported",
    CallingConvention = "calling-convention",
    AddressSpace = "address-space",
    Unsupported = "unsupported",
    UndefinedBehaviour = "undefined-behaviour",
    UnknownIntrinsic = "unknown-intrinsic",
    UndefinedSymbol = "undefined-symbol",
    FileAccess = "file-access",
    IllegalIntrinsic = "illegal-intrinsic",
    FunctionDropped = "function-dropped",
    InvalidAttribute = "invalid-attribute",
    AttributeCorrected = "attribute-corrected",
    RegisterLimit = "register-limit",
    FlatAccess = "flat-access",
    AtomicLoop = "atomic-loop",
    DivergentBarrier = "divergent-barrier",
    DivergentOperand = "divergent-operand",
    DivergentBranch = "divergent-branch",
    Spill = "spill",
    Scratch = "scratch",
    LowOccupancy = "low-occupancy",
    WorthSpecializing = "worth-specializing",
    UnsoundUniformity = "unsound-uniformity",
    Sunk = "sunk",
    LdsLimit = "lds-limit",
    AllocaMoved = "alloca-moved",
    LibraryLink = "library-link",
    Llvm = "llvm",
    LlvmCrash = "llvm-crash",
    WorkerKilled = "worker-killed",
    Link = "link",
    SizeLimit = "size-limit",
    TimeLimit = "time-limit",
    MemoryLimit = "memory-limit",
    Internal = "internal",
}
