//! How the command ends.

use std::{fmt, io, path::Path, process::ExitCode};

use wavesmith_client::Error;

/// The end of a command that got its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Refused,
}

impl Outcome {
    pub fn exit_code(self) -> ExitCode {
        match self {
            Self::Done => ExitCode::SUCCESS,
            Self::Refused => ExitCode::from(1),
        }
    }
}

#[derive(Debug)]
pub enum Failure {
    /// The command line is wrong, or names a file that cannot be read or written.
    Usage(String),
    /// There is no server, or it could not do the work.
    Server(Error),
}

impl Failure {
    pub fn file(verb: &str, path: &Path, error: io::Error) -> Self {
        Self::Usage(format!("cannot {verb} {path:?}: {error}"))
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) => ExitCode::from(2),
            Self::Server(_) => ExitCode::from(3),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidAddress { .. } => Self::Usage(error.to_string()),
            _ => Self::Server(error),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) => f.write_str(message),
            Self::Server(error) if error.retry_after().is_some() => {
                write!(f, "{error}\nnote: trying again later can help")
            }
            Self::Server(error) => write!(f, "{error}"),
        }
    }
}
