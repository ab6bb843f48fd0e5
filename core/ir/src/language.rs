//! The language that a module was written in. It chooses the words of advice, and never the code.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// No front end that we know has left its marks.
    #[default]
    Ir,
    Hip,
    OpenCl,
    Triton,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::Ir, Self::Hip, Self::OpenCl, Self::Triton];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            Self::Hip => "hip",
            Self::OpenCl => "opencl",
            Self::Triton => "triton",
        }
    }
}
