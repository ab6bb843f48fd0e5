//! The commands that Wavesmith is measured against. All their files are on tmpfs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{code_object, corpus::Input, usage};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
const OPTIMISED: &str = "optimised.bc";
const OBJECT: &str = "out.o";
const OUTPUT: &str = "out.hsaco";

pub struct Peers {
    folder: TempDir,
}

/// What some commands took, in seconds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

impl Peers {
    pub fn new() -> Result<Self> {
        let folder = TempDir::with_prefix_in("wavesmith-bench-", "/dev/shm");
        Ok(Self { folder: folder.context("cannot make a folder in /dev/shm")? })
    }

    pub fn version(&self) -> Result<String> {
        let printed = run(self.command("clang-22").arg("-dumpversion"))?;
        Ok(format!("LLVM {}", printed.trim()))
    }

    pub fn library_folder(&self) -> Result<String> {
        Ok(run(self.command("llvm-config-22").arg("--libdir"))?.trim().to_owned())
    }

    /// `opt` where the module needs it, `llc` and `ld.lld`, as the corpus's README gives them.
    pub fn tools(&self, input: &Input) -> Result<Cost> {
        let mut lld = self.command("ld.lld-22");
        lld.args(["-shared", "--no-undefined", OBJECT, "-o", OUTPUT]);
        self.measure(input, self.opt_and_llc(input, &[])?.into_iter().chain([lld]))
    }

    /// The optimised IR and the object file, when only kernels are called from outside.
    pub fn internalised(&self, input: &Input) -> Result<(Vec<u8>, Vec<u8>)> {
        for mut command in self.opt_and_llc(input, &["-amdgpu-internalize-symbols"])? {
            run(&mut command)?;
        }
        let read = |name| fs::read(self.folder.path().join(name));
        let ir = if input.is_optimised { input.module.data().to_vec() } else { read(OPTIMISED)? };
        Ok((ir, read(OBJECT)?))
    }

    /// The seconds that `opt` takes with one pass, and what the pass prints.
    pub fn pass(&self, ir: &[u8], gpu: &str, pass: &str) -> Result<(f64, String)> {
        fs::write(self.folder.path().join("input"), ir)?;
        let mut opt = self.command("opt-22");
        opt.args([format!("-mtriple={TRIPLE}"), format!("-mcpu={gpu}"), format!("-passes={pass}")]);
        let start = Instant::now();
        let printed = output(opt.args(["-disable-output", "input"]))?.stderr;
        Ok((start.elapsed().as_secs_f64(), String::from_utf8_lossy(&printed).into_owned()))
    }

    pub fn disassemble(&self, object: &[u8]) -> Result<String> {
        fs::write(self.folder.path().join("input"), object)?;
        run(self.command("llvm-objdump-22").args(["-d", "input"]))
    }

    fn opt_and_llc(&self, input: &Input, opt_flags: &[&str]) -> Result<Vec<Command>> {
        let flags = ["-O3".into(), format!("-mtriple={TRIPLE}"), format!("-mcpu={}", input.gpu)];
        let (mut commands, mut source) = (Vec::new(), self.stage(input)?);
        if !input.is_optimised {
            let mut opt = self.command("opt-22");
            opt.args(&flags).args(opt_flags).arg(source).args(["-o", OPTIMISED]);
            // The verifier refuses tinygrad's allocas, which are in address space 0.
            opt.args((input.producer == "tinygrad").then_some("-disable-verify"));
            commands.push(opt);
            source = OPTIMISED.into();
        }
        let mut llc = self.command("llc-22");
        llc.args(&flags).args(["-relocation-model=pic", "-filetype=obj"]);
        llc.arg(source).args(["-o", OBJECT]);
        commands.push(llc);
        Ok(commands)
    }

    pub fn clang(&self, input: &Input) -> Result<Cost> {
        let mut clang = self.command("clang-22");
        clang.args(["-O3", "-target", TRIPLE, &format!("-mcpu={}", input.gpu), "-nogpulib"]);
        clang.arg(self.stage(input)?).args(["-o", OUTPUT]);
        self.measure(input, [clang])
    }

    /// lld's link-time optimisation, which generates code on two threads.
    pub fn lld_lto(&self, input: &Input) -> Result<Cost> {
        let mut lld = self.command("ld.lld-22");
        lld.args(["-shared", "--lto-O3", "--lto-CGO3", "--lto-partitions=2"]);
        // Without this, the code object's header names no GPU.
        lld.arg(format!("-plugin-opt=mcpu={}", input.gpu));
        lld.arg(self.stage(input)?).args(["-o", OUTPUT]);
        self.measure(input, [lld])
    }

    /// Wavesmith's own command, on the same terms as the peers, and without caches.
    pub fn wavesmith(&self, input: &Input, server: &str) -> Result<Cost> {
        let mut wavesmith = self.command(env!("CARGO_BIN_EXE_wavesmith"));
        wavesmith.arg("compile").arg(self.stage(input)?);
        wavesmith.args(["--gpu", &input.gpu, "--no-cache", "--server", server, "-o", OUTPUT]);
        wavesmith.args(input.is_optimised.then_some("--no-opt"));
        self.measure(input, [wavesmith])
    }

    fn stage(&self, input: &Input) -> Result<PathBuf> {
        let name = Path::new(&input.path).file_name().context("the module has no name")?;
        let path = self.folder.path().join(name);
        fs::write(&path, input.module.data())?;
        Ok(path)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("TMPDIR", self.folder.path());
        // Cargo puts its own folders there, and every start would search them for each library.
        command.env_remove("LD_LIBRARY_PATH");
        command
    }

    fn measure(&self, input: &Input, commands: impl IntoIterator<Item = Command>) -> Result<Cost> {
        let cpu_before = usage::finished_children_cpu()?;
        let start = Instant::now();
        for mut command in commands {
            run(&mut command)?;
        }
        let wall = start.elapsed().as_secs_f64();
        let cpu = usage::finished_children_cpu()? - cpu_before;

        let output = self.folder.path().join(OUTPUT);
        code_object::check(&fs::read(&output)?, &input.gpu, input.kernels)
            .with_context(|| format!("a command's output for {} is wrong", input.path))?;
        // It must not pass for the output of the next command.
        fs::remove_file(output)?;
        Ok(Cost { wall, cpu })
    }
}

fn run(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?.stdout).into_owned())
}

fn output(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}):\n{complaints}", output.status);
    Ok(output)
}
