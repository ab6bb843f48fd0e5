//! Why the launcher leaves a job to the compiler.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Debug)]
pub struct Declined {
    pub cause: Cause,
    pub reason: String,
    /// What the server said of code that it refused, as rendered.
    pub diagnostics: String,
}

/// The counts on disk know a cause by its position, so a new one goes last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// It is neither clang nor hipcc, or its driver does what the launcher cannot follow.
    Compiler,
    /// Its name, without any value.
    Flag(String),
    /// The job does not make one object file of one source.
    OtherJob,
    /// Its device code is compiled when it is linked.
    Relocatable,
    Files,
    NoEngine,
    /// Only clang can tell whether a warning of LLVM's is an error.
    Warning,
    /// The server is down, late or broken.
    Server,
    /// A token or certificate was refused, which no later job will find mended.
    Denied,
    /// The server refused the device code.
    Refused,
}

impl Cause {
    pub fn because(self, reason: impl Display) -> Declined {
        Declined { cause: self, reason: reason.to_string(), diagnostics: String::new() }
    }

    pub fn decline<T>(self, reason: impl Display) -> Result<T, Declined> {
        Err(self.because(reason))
    }

    /// What `wavesmith status` calls it.
    pub fn label(&self) -> &str {
        match self {
            Self::Compiler => "unknown compiler",
            Self::Flag(flag) => flag,
            Self::OtherJob => "not one object file",
            Self::Relocatable => "compiled at link time",
            Self::Files => "unusable file",
            Self::NoEngine => "no engine",
            Self::Warning => "warning under -Werror",
            Self::Server => "server down or late",
            Self::Denied => "access denied",
            Self::Refused => "code refused",
        }
    }

    /// The status with which a strict launcher fails.
    pub fn strict_status(&self) -> Option<u8> {
        match self {
            Self::Server | Self::Denied => Some(3),
            Self::Refused => Some(1),
            _ => None,
        }
    }
}

/// `place` follows "is not supported".
pub fn unsupported_flag<T>(flag: &str, place: &str) -> Result<T, Declined> {
    let name = flag.split('=').next().unwrap_or(flag);
    Cause::Flag(name.to_owned()).decline(format!("`{flag}` is not supported{place}"))
}
