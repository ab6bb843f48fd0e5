//! Findings about a user's module. They are data: a step gathers them all and carries on.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// Complete by itself: it names everything that the reader needs in order to act.
    pub message: String,
    pub function: Option<String>,
    pub location: Option<Location>,
    /// The chain of causes, nearest first, and advice.
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, code, message, function: None, location: None, notes: Vec::new() }
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn remark(code: Code, message: impl Into<String>) -> Self {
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

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity.name(), self.code.name(), self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))
    }
}

pub fn any_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// The start of a text that a module or LLVM chose, and that may be of any length.
pub fn excerpt(text: &str) -> String {
    let text = text.trim_end();
    match text.char_indices().nth(2000) {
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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Empty for the module's own text.
    pub file: String,
    pub line: u32,
    pub column: u32,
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
    NotIr = "not-ir",
    ParseError = "parse-error",
    TooNew = "too-new",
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
}
