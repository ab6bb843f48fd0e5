//! The command line.

use std::path::PathBuf;

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    value_parser,
};
use wavesmith_client::proto;

/// Compiles LLVM IR for AMD GPUs through a Wavesmith server.
#[derive(Debug, Parser)]
#[command(name = "wavesmith", version, args_override_self = true, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// http://HOST:PORT or unix:PATH [default: your local server, started on demand]
    #[arg(long, global = true, env = "WAVESMITH_SERVER", value_name = "URL")]
    pub server: Option<String>,
}

const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 refused, 2 wrong usage, 3 no server or it could not do the work.";

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compile a module to a code object
    Compile(Compile),
    /// Report on a module without generating its code
    Analyze(Analyze),
    /// List the server's engines, GPUs and limits
    Capabilities,
    /// Show the server's load and counters
    Status,
    /// Stop the local server, once it has finished its requests
    Stop,
}

#[derive(Debug, Args)]
pub struct Compile {
    /// Where to write the code; - is standard output [default: FILE's stem, in this folder]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to produce
    #[arg(long, value_enum, default_value_t = Emit::Hsaco)]
    pub emit: Emit,
    #[command(flatten)]
    pub job: Job,
}

#[derive(Debug, Args)]
pub struct Analyze {
    /// List each function's divergent values
    #[arg(long)]
    pub values: bool,
    #[command(flatten)]
    pub job: Job,
}

/// What `compile` and `analyze` share.
#[derive(Debug, Args)]
pub struct Job {
    /// LLVM IR, as text or bitcode; - is standard input
    pub file: PathBuf,
    /// An AMD target ID, such as gfx942 or gfx90a:sramecc+:xnack-
    // The server judges targets, so that a missing one is refused with a report like any other.
    #[arg(long, value_name = "TARGET", num_args = 0..=1, default_missing_value = "")]
    pub gpu: Option<String>,
    /// Link what the module needs from this library (repeatable)
    #[arg(long, value_name = "LIB.bc")]
    pub link: Vec<PathBuf>,
    /// Write the report as JSON, on refusal too; - is standard output
    #[arg(long, value_name = "OUT.json")]
    pub report: Option<PathBuf>,
    /// Show remarks as well as errors and warnings
    #[arg(short = 'v', long)]
    pub remarks: bool,
    /// Print diagnostics only
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Compiler options")]
pub struct Options {
    /// The optimisation level, -O0 to -O3 [default: 3]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = value_parser!(u32).range(0..=3))]
    opt_level: Option<u32>,
    /// Skip LLVM's IR optimiser, for IR that is already optimised
    #[arg(long)]
    no_opt: bool,
    /// Remove debug information
    #[arg(long)]
    strip_debug: bool,
    /// Keep LLVM's linkage rules, instead of exporting only the kernels
    #[arg(long)]
    open_world: bool,
    /// The major version of the LLVM to use [default: the server's choice]
    #[arg(long, value_name = "MAJOR")]
    llvm: Option<u32>,
    /// A subtarget feature, such as +cumode (repeatable)
    #[arg(long, allow_hyphen_values = true)]
    feature: Vec<String>,
    /// [default: the module's, or else the GPU's]
    #[arg(long, value_name = "LANES", value_parser = one_of(&["32", "64"]))]
    wavefront_size: Option<u32>,
    /// [default: the module's, or else 6]
    #[arg(long, value_name = "VERSION", value_parser = one_of(&["4", "5", "6"]))]
    code_object_version: Option<u32>,
    /// Neither read nor write any cache
    #[arg(long)]
    no_cache: bool,
    /// Refuse the module if it takes longer than this; fractions are allowed
    #[arg(long = "timeout", value_name = "SECONDS", value_parser = milliseconds)]
    timeout_ms: Option<u32>,
    #[command(flatten)]
    math: MathControls,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Math in the device libraries")]
struct MathControls {
    /// Allow results that are less exact
    #[arg(long)]
    unsafe_math: bool,
    /// Assume that no value is infinite or NaN
    #[arg(long)]
    finite_only: bool,
    /// Allow denormals to be flushed to zero
    #[arg(long)]
    denormals_are_zero: bool,
    /// Allow a square root that is not correctly rounded
    #[arg(long)]
    approximate_sqrt: bool,
}

impl Options {
    pub fn to_proto(&self) -> proto::Options {
        proto::Options {
            opt_level: self.opt_level,
            no_opt: self.no_opt,
            strip_debug: self.strip_debug,
            open_world: self.open_world,
            llvm_major: self.llvm.unwrap_or(0),
            features: self.feature.clone(),
            wavefront_size: self.wavefront_size.unwrap_or(0),
            code_object_version: self.code_object_version.unwrap_or(0),
            math: Some(proto::MathControls {
                unsafe_math: self.math.unsafe_math,
                finite_only: self.math.finite_only,
                denormals_are_zero: self.math.denormals_are_zero,
                approximate_sqrt: self.math.approximate_sqrt,
            }),
            no_cache: self.no_cache,
            timeout_ms: self.timeout_ms.unwrap_or(0),
        }
    }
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
}

impl Emit {
    pub fn to_proto(self) -> proto::Emit {
        match self {
            Self::Hsaco => proto::Emit::Hsaco,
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
        }
    }
}

fn one_of(numbers: &'static [&'static str]) -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(numbers).try_map(|number| number.parse::<u32>())
}

/// Never 0, which would tell the server that there is no limit.
fn milliseconds(seconds: &str) -> Result<u32, &'static str> {
    match seconds.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds.is_finite() => {
            Ok(((seconds * 1000.0).round() as u32).max(1))
        }
        _ => Err("expected a number of seconds above zero"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(line: &str) -> Result<Compile, clap::Error> {
        let words = ["wavesmith", "compile"].into_iter().chain(line.split(' '));
        match Arguments::try_parse_from(words)?.command {
            Command::Compile(compile) => Ok(compile),
            other => panic!("parsed as {other:?}"),
        }
    }

    #[test]
    fn flags_become_options() {
        let parsed = compile(
            "--gpu gfx1100:xnack- k.ll -O3 -O1 --no-opt --llvm 23 --feature +cumode --feature -dpp \
             --wavefront-size 64 --code-object-version 5 --finite-only --timeout 1.5 -o - \
             --link a.bc --link b.bc --emit asm --server unix:s",
        )
        .unwrap();
        let expected = proto::Options {
            opt_level: Some(1),
            no_opt: true,
            llvm_major: 23,
            features: vec!["+cumode".to_owned(), "-dpp".to_owned()],
            wavefront_size: 64,
            code_object_version: 5,
            math: Some(proto::MathControls { finite_only: true, ..Default::default() }),
            timeout_ms: 1500,
            ..Default::default()
        };
        assert_eq!(parsed.job.options.to_proto(), expected);
        assert_eq!(parsed.job.gpu.as_deref(), Some("gfx1100:xnack-"));
        assert_eq!(parsed.job.link.len(), 2);
        assert_eq!((parsed.emit, parsed.output), (Emit::Asm, Some("-".into())));
    }

    #[test]
    fn the_target_may_be_missing() {
        for line in ["k.ll", "k.ll --gpu=", "k.ll --gpu ", "k.ll --gpu -o out"] {
            assert_eq!(compile(line).unwrap().job.gpu.unwrap_or_default(), "", "{line}");
        }
    }

    #[test]
    fn bad_values_are_wrong_usage() {
        for flag in ["-O4", "--emit=pdf", "--wavefront-size=16", "--timeout=0", "--timeout=nan"] {
            assert_eq!(compile(&format!("k.ll {flag}")).unwrap_err().exit_code(), 2, "{flag}");
        }
    }

    #[test]
    fn a_timeout_never_becomes_no_limit() {
        assert_eq!(milliseconds("0.00001"), Ok(1));
        assert_eq!(milliseconds("1e30"), Ok(u32::MAX));
    }
}
