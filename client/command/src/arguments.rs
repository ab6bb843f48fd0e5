//! The flags that several subcommands share.

use std::{collections::BTreeMap, ffi::OsStr, path::PathBuf};

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    parser::ValueSource,
    value_parser,
};
use wavesmith_client::{Access, Retry, proto};

// `Access::from_env` reads the credentials' variables, so that clap has no way to print them.
#[derive(Debug, Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArguments {
    /// http://HOST:PORT, https://HOST[:PORT] or unix:PATH [default: your local server, started on
    /// demand]
    #[arg(long, global = true, env = "WAVESMITH_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// A file with your token [env: WAVESMITH_TOKEN_FILE, or the token itself in WAVESMITH_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Send the token over http:// beyond loopback, where others may read it [env:
    /// WAVESMITH_ALLOW_PLAINTEXT_TOKEN=1]
    #[arg(long, global = true)]
    allow_plaintext_token: bool,
    /// Your tenant's name, which only helps a load balancer to route [env: WAVESMITH_TENANT]
    #[arg(long, global = true, value_name = "NAME")]
    tenant: Option<String>,
    /// The certificate authorities to trust [env: WAVESMITH_TLS_CA] [default: the system's]
    #[arg(long, global = true, value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// Your certificate, for mutual TLS [env: WAVESMITH_CLIENT_CERT]
    #[arg(long, global = true, value_name = "PEM")]
    client_cert: Option<PathBuf>,
    /// Its private key [env: WAVESMITH_CLIENT_KEY] [default: in the certificate's file]
    #[arg(long, global = true, value_name = "PEM")]
    client_key: Option<PathBuf>,
}

impl ServerArguments {
    /// The flags, over the environment.
    pub fn access(&self) -> Access {
        let mut given = Access::default();
        given.token_file = self.token_file.clone();
        given.allow_plaintext_token = self.allow_plaintext_token;
        given.tenant = self.tenant.clone();
        given.tls_ca = self.tls_ca.clone();
        given.client_cert = self.client_cert.clone();
        given.client_key = self.client_key.clone();
        let mut access = given.or_env();
        access.tenant = access.tenant.filter(|name| !name.is_empty());
        access
    }
}

/// What `compile`, `analyze` and `tune` share.
#[derive(Debug, Args)]
pub struct Job {
    // It is first, since each field takes its values out of the matches.
    #[command(flatten)]
    given: Given,
    /// An AMD target ID, such as gfx942 or gfx90a:sramecc+:xnack- (repeatable, except for tune)
    // The server judges targets, so that a missing one is refused with a report like any other.
    #[arg(long, value_name = "TARGET", num_args = 0..=1, default_missing_value = "")]
    #[arg(value_delimiter = ',')]
    pub gpu: Vec<String>,
    /// Link what the module needs from this library (repeatable)
    #[arg(long, value_name = "LIB.bc")]
    pub link: Vec<PathBuf>,
    /// Write the report as JSON, on refusal too; - is standard output
    #[arg(long, value_name = "OUT.json")]
    pub report: Option<PathBuf>,
    /// Write errors, warnings and findings as SARIF, on refusal too; - is standard output
    #[arg(long, value_name = "OUT.sarif")]
    pub sarif: Option<PathBuf>,
    /// Also look in this folder for the source lines to quote (repeatable)
    #[arg(long, value_name = "FOLDER", value_parser = folder)]
    pub source_root: Vec<PathBuf>,
    /// Show every finding, remark and kernel, and the symbols behind demangled names
    #[arg(short = 'v', long)]
    pub remarks: bool,
    /// Print errors and warnings only
    #[arg(short, long)]
    pub quiet: bool,
    /// How often to try again after a lost connection or a killed worker; unless it is 0, a busy
    /// server is waited for
    #[arg(long, env = "WAVESMITH_RETRIES", value_name = "N", default_value_t = Retry::default().retries)]
    retries: u32,
    #[command(flatten)]
    pub options: Options,
}

impl Job {
    pub fn retry(&self) -> Retry {
        Retry::times(self.retries)
    }

    /// What a suggested command must repeat in order to get the same code.
    pub fn flags(&self) -> &[String] {
        &self.given.0
    }
}

/// The libraries and the [`Options`] of the command line, as arguments.
#[derive(Debug)]
struct Given(Vec<String>);

/// The command has its own, or they leave the code as it is.
const NOT_REPEATED: [&str; 5] = ["kernel", "dynamic_lds", "no_cache", "priority", "timeout_ms"];

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let link = Arg::new("link").long("link").action(ArgAction::Append);
        let command = Options::augment_args(Command::new("").arg(link));
        let mut words = Vec::new();
        for flag in command.get_arguments() {
            let id = flag.get_id().as_str();
            if NOT_REPEATED.contains(&id)
                || matches.value_source(id) != Some(ValueSource::CommandLine)
            {
                continue;
            }
            for value in matches.get_raw(id).into_iter().flatten().map(OsStr::to_string_lossy) {
                words.extend(match (flag.get_long(), flag.get_action().takes_values()) {
                    (Some(long), true) => Some(format!("--{long}={value}")),
                    (Some(long), false) => Some(format!("--{long}")),
                    (None, _) => flag.get_short().map(|short| format!("-{short}{value}")),
                });
            }
        }
        Ok(Self(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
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
    #[command(flatten)]
    machine: Machine,
    /// Set amdgpu-num-vgpr on a kernel, named by its symbol or its demangled name; 0 lifts its own
    /// limit (repeatable)
    #[arg(long, value_name = "KERNEL=N", value_parser = register_limit)]
    max_vgprs: Vec<(String, u32)>,
    /// The same for amdgpu-num-sgpr (repeatable)
    #[arg(long, value_name = "KERNEL=N", value_parser = register_limit)]
    max_sgprs: Vec<(String, u32)>,
    /// Count this much LDS, which the launch adds, in the occupancy of the kernels that use it
    #[arg(long, value_name = "BYTES")]
    dynamic_lds: Option<u32>,
    /// Take every value for divergent, so that no convergent operation is sunk
    #[arg(long)]
    assume_divergent: bool,
    /// Let any multiplication and addition fuse, as -ffp-contract=fast does
    #[arg(long)]
    fuse_fp: bool,
    /// After the optimiser, inline every function that is not noinline, as Triton does
    #[arg(long)]
    inline_all: bool,
    /// Whether to unroll the loops that do not ask for it [default: from -O2]
    #[arg(long, value_name = "BOOL")]
    unroll_loops: Option<bool>,
    /// Turn off the loop vectoriser
    #[arg(long)]
    no_vectorize_loops: bool,
    /// Turn off the vectoriser of straight-line code
    #[arg(long)]
    no_vectorize_slp: bool,
    /// Run LLVM's pipelines for link-time optimisation
    #[arg(long, value_enum, value_name = "WHICH")]
    lto: Option<Lto>,
    /// One of LLVM's own flags that `capabilities` lists (repeatable)
    #[arg(long, value_name = "-NAME[=VALUE]", allow_hyphen_values = true)]
    llvm_flag: Vec<String>,
    /// Compile the module as one unit
    #[arg(long)]
    whole_module: bool,
    /// Who goes first when workers are scarce [default: interactive]
    #[arg(long, value_enum)]
    priority: Option<Priority>,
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
    #[command(flatten)]
    specializing: crate::specializing::Arguments,
}

/// The options that decide what is legal on a target.
#[derive(Debug, Args)]
pub struct Machine {
    /// The major version of the LLVM to use [default: the server's choice]
    #[arg(long, value_name = "MAJOR")]
    llvm: Option<u32>,
    /// Use ROCm's own LLVM, where `capabilities` lists one
    #[arg(long)]
    rocm_llvm: bool,
    /// A subtarget feature, such as +cumode (repeatable)
    #[arg(long, allow_hyphen_values = true)]
    feature: Vec<String>,
    /// [default: the module's, or else the GPU's]
    #[arg(long, value_name = "LANES", value_parser = one_of(&["32", "64"]))]
    wavefront_size: Option<u32>,
    /// Select instructions with GlobalISel in place of SelectionDAG
    #[arg(long)]
    global_isel: bool,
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
            code_object_version: self.code_object_version.unwrap_or(0),
            math: Some(proto::MathControls {
                unsafe_math: self.math.unsafe_math,
                finite_only: self.math.finite_only,
                denormals_are_zero: self.math.denormals_are_zero,
                approximate_sqrt: self.math.approximate_sqrt,
            }),
            no_cache: self.no_cache,
            timeout_ms: self.timeout_ms.unwrap_or(0),
            register_limits: self.register_limits(),
            kernels: self.specializing.kernel.clone(),
            specializations: self.specializing.specializations(),
            dynamic_lds_bytes: self.dynamic_lds,
            assume_divergent: self.assume_divergent,
            whole_module: self.whole_module,
            fuse_fp: self.fuse_fp,
            inline_all: self.inline_all,
            unroll_loops: self.unroll_loops,
            no_vectorize_loops: self.no_vectorize_loops,
            no_vectorize_slp: self.no_vectorize_slp,
            lto: self.lto.map_or(proto::Lto::Unspecified, Lto::to_proto).into(),
            llvm_flags: self.llvm_flag.clone(),
            priority: self.priority.map_or(proto::Priority::Unspecified, Priority::to_proto).into(),
            ..self.machine.to_proto()
        }
    }

    /// One entry for each kernel. As with other flags, a later value replaces an earlier one.
    fn register_limits(&self) -> Vec<proto::RegisterLimit> {
        let mut limits = BTreeMap::<&String, (Option<u32>, Option<u32>)>::new();
        for (kernel, count) in &self.max_vgprs {
            limits.entry(kernel).or_default().0 = Some(*count);
        }
        for (kernel, count) in &self.max_sgprs {
            limits.entry(kernel).or_default().1 = Some(*count);
        }
        limits
            .into_iter()
            .map(|(kernel, (vgprs, sgprs))| proto::RegisterLimit {
                kernel: kernel.clone(),
                vgprs,
                sgprs,
            })
            .collect()
    }
}

/// The inverse of [`Options::to_proto`], for those of the launcher's options that shape the code.
pub fn flags_for(options: &proto::Options) -> Vec<String> {
    let lto = Lto::value_variants().iter().find(|it| it.to_proto() == options.lto());
    let nonzero = |number: u32| (number > 0).then(|| number.to_string());
    let single = [
        ("llvm", nonzero(options.llvm_major)),
        ("wavefront-size", nonzero(options.wavefront_size)),
        ("code-object-version", nonzero(options.code_object_version)),
        ("unroll-loops", options.unroll_loops.map(|is_on| is_on.to_string())),
        ("lto", lto.and_then(Lto::to_possible_value).map(|it| it.get_name().to_owned())),
    ];
    let switches = [
        ("rocm-llvm", options.rocm_llvm),
        ("fuse-fp", options.fuse_fp),
        ("no-vectorize-loops", options.no_vectorize_loops),
        ("no-vectorize-slp", options.no_vectorize_slp),
    ];
    let mut flags = Vec::from_iter(options.opt_level.map(|level| format!("-O{level}")));
    flags.extend(single.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?))));
    flags.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("--{name}")));
    flags.extend(options.features.iter().map(|it| format!("--feature={it}")));
    flags.extend(options.llvm_flags.iter().map(|it| format!("--llvm-flag={it}")));
    flags
}

impl Machine {
    pub fn to_proto(&self) -> proto::Options {
        proto::Options {
            llvm_major: self.llvm.unwrap_or(0),
            rocm_llvm: self.rocm_llvm,
            features: self.feature.clone(),
            wavefront_size: self.wavefront_size.unwrap_or(0),
            global_isel: self.global_isel,
            ..proto::Options::default()
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Lto {
    /// The one before the link and the one for link time, as -flto=full does
    Full,
    /// Only the one for link time, for modules that were optimised apart and then linked
    Link,
}

impl Lto {
    fn to_proto(self) -> proto::Lto {
        match self {
            Self::Full => proto::Lto::Full,
            Self::Link => proto::Lto::Link,
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Priority {
    Interactive,
    Batch,
}

impl Priority {
    fn to_proto(self) -> proto::Priority {
        match self {
            Self::Interactive => proto::Priority::Interactive,
            Self::Batch => proto::Priority::Batch,
        }
    }
}

fn one_of(numbers: &'static [&'static str]) -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(numbers).try_map(|number| number.parse::<u32>())
}

pub fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}

/// The last `=` divides, since a kernel's name may hold one too.
fn register_limit(text: &str) -> Result<(String, u32), &'static str> {
    text.rsplit_once('=')
        .filter(|(kernel, _)| !kernel.is_empty())
        .and_then(|(kernel, count)| Some((kernel.to_owned(), count.parse().ok()?)))
        .ok_or("expected a kernel's name and a number of registers, such as saxpy=64")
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

    #[test]
    fn the_launchers_options_survive_as_flags() {
        let parse = |flags: &[String]| {
            let command = Options::augment_args(Command::new("").no_binary_name(true));
            Options::from_arg_matches(&command.get_matches_from(flags)).unwrap().to_proto()
        };
        let line = "-O2 --llvm=22 --wavefront-size=64 --code-object-version=5 --unroll-loops=false \
                    --lto=link --rocm-llvm --fuse-fp --no-vectorize-loops --no-vectorize-slp \
                    --feature=-cumode --llvm-flag=-some=1";
        let flags = Vec::from_iter(line.split(' ').map(str::to_owned));
        assert_eq!(flags_for(&parse(&flags)), flags);
        assert!(flags_for(&parse(&[])).is_empty());
    }

    #[test]
    fn a_timeout_never_becomes_no_limit() {
        assert_eq!(milliseconds("0.00001"), Ok(1));
        assert_eq!(milliseconds("1e30"), Ok(u32::MAX));
    }
}
