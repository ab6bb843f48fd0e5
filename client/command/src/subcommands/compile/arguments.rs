//! The flags of `compile`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use wavesmith_client::proto;

use crate::arguments::Job;

#[derive(Debug, Args)]
pub struct Compile {
    /// LLVM IR, as text or bitcode; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The file or folder for the code; - is standard output [default: FILE's stem, in this folder]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to produce
    #[arg(long, value_enum, default_value_t = Emit::Hsaco)]
    pub emit: Emit,
    /// For each kernel that no cache had, say what changed since FILE was last compiled
    #[arg(long)]
    pub why: bool,
    #[command(flatten)]
    pub html: crate::html::Arguments,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// A code object that the ROCm runtime loads (.hsaco)
    Hsaco,
    /// A relocatable object; implies --open-world (.o)
    Object,
    /// Assembly (.s)
    Asm,
    /// The IR that the code generator is given (.opt.ll)
    Llvm,
    /// A clang offload bundle, with a code object for each GPU (.hipfb)
    Bundle,
}

impl Emit {
    pub fn to_proto(self) -> proto::Emit {
        match self {
            Self::Hsaco | Self::Bundle => proto::Emit::Hsaco,
            Self::Object => proto::Emit::Object,
            Self::Asm => proto::Emit::Assembly,
            Self::Llvm => proto::Emit::Llvm,
        }
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Self::Hsaco => ".hsaco",
            Self::Object => ".o",
            Self::Asm => ".s",
            Self::Llvm => ".opt.ll",
            Self::Bundle => ".hipfb",
        }
    }
}
