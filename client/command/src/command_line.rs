//! The whole command line: each subcommand, with the flags that it declares itself.

use clap::{Parser, Subcommand};
use clap_complete::Shell;

use crate::{
    arguments::ServerArguments,
    launcher,
    subcommands::{analyze, compile, diff, explain, legal, merge, tune},
};

/// Compiles LLVM IR for AMD GPUs through a Wavesmith server.
#[derive(Debug, Parser)]
#[command(name = "wavesmith", version, args_override_self = true, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Colour diagnostics; auto does on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
    #[command(flatten)]
    pub server: ServerArguments,
}

const EXIT_STATUS: &str = "Exit status: 0 done, 1 refused, not legal or regressed, 2 wrong usage, 3 no server or it failed.";

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compile modules to code objects
    Compile(compile::Compile),
    /// Run a HIP compiler, with its device code compiled by the server
    Cc(launcher::Arguments),
    /// Report on a module without generating its code
    Analyze(analyze::Analyze),
    /// Compile a kernel at each register limit that changes its occupancy
    Tune(tune::Arguments),
    /// Say whether a feature or an intrinsic call is legal on a target
    Legal(legal::Legal),
    /// Compare two reports, and fail if a kernel loses occupancy or starts to spill
    Diff(diff::Arguments),
    /// Merge the reports that `cc` has left in a build folder
    Report(merge::Arguments),
    /// Describe a diagnostic's code
    Explain(explain::Arguments),
    /// List the server's engines, GPUs and limits
    Capabilities,
    /// Start the local server if need be, and print its address
    Start,
    /// Show the server's load and counters
    Status,
    /// Stop the local server, once it has finished its requests
    Stop,
    /// Say what is installed and what is missing, and try a compile
    Doctor,
    /// Print a script that completes this command in a shell
    Completions { shell: Shell },
}

#[cfg(test)]
mod tests {
    use wavesmith_client::proto;

    use super::*;
    use crate::subcommands::compile::{Compile, Emit};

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
             --link a.bc --link b.bc --emit asm --server unix:s --fuse-fp --llvm-flag=-a=1 \
             --llvm-flag -b",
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
            fuse_fp: true,
            llvm_flags: vec!["-a=1".to_owned(), "-b".to_owned()],
            ..Default::default()
        };
        assert_eq!(parsed.job.options.to_proto(), expected);
        assert_eq!(parsed.job.gpu, ["gfx1100:xnack-"]);
        assert_eq!(parsed.job.link.len(), 2);
        assert_eq!((parsed.emit, parsed.output), (Emit::Asm, Some("-".into())));
    }

    #[test]
    fn a_kernels_limits_are_merged() {
        let line = "k.ll --max-vgprs a=b=8 --max-sgprs k=0 --max-vgprs k=32 --max-vgprs k=64 \
                    --global-isel --assume-divergent --whole-module --priority batch";
        let options = compile(line).unwrap().job.options.to_proto();
        let limits = options.register_limits.iter().map(|l| (&*l.kernel, l.vgprs, l.sgprs));
        assert_eq!(limits.collect::<Vec<_>>(), [("a=b", Some(8), None), ("k", Some(64), Some(0))]);
        assert!(options.global_isel && options.assume_divergent && options.whole_module);
        assert_eq!(options.priority(), proto::Priority::Batch);
    }

    #[test]
    fn every_target_is_kept() {
        assert_eq!(
            compile("--gpu a,b:xnack- k.ll --gpu c").unwrap().job.gpu,
            ["a", "b:xnack-", "c"]
        );
    }

    #[test]
    fn the_target_may_be_missing() {
        for line in ["k.ll", "k.ll --gpu=", "k.ll --gpu ", "k.ll --gpu -o out"] {
            assert_eq!(compile(line).unwrap().job.gpu.concat(), "", "{line}");
        }
    }

    #[test]
    fn bad_values_are_wrong_usage() {
        for flag in [
            "-O4",
            "--emit=pdf",
            "--wavefront-size=16",
            "--timeout=0",
            "--timeout=nan",
            "--max-vgprs=64",
            "--max-vgprs==64",
            "--max-sgprs=k=-1",
            "--priority=high",
        ] {
            assert_eq!(compile(&format!("k.ll {flag}")).unwrap_err().exit_code(), 2, "{flag}");
        }
    }
}
