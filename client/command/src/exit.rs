//! How the command ends.

use std::{fmt, io, path::Path, process::ExitCode};

use wavesmith_client::Error;

/// The exit statuses, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Done = 0,
    Refused = 1,
    Misused = 2,
    Failed = 3,
}

impl Outcome {
    pub fn exit_code(self) -> ExitCode {
        ExitCode::from(self as u8)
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
        self.outcome().exit_code()
    }

    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Usage(_) => Outcome::Misused,
            Self::Server(_) => Outcome::Failed,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidAddress { .. } | Error::InvalidAccess(_) => {
                Self::Usage(error.to_string())
            }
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
