//! The commands that Wavesmith is measured against. All their files are on tmpfs.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, Result};
use tempfile::TempDir;
use wavesmith_client::Module;

use crate::{
    code_object,
    command::{output, run},
    corpus::Input,
    engine::Major,
    tools, usage,
};

const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// Only kernels are called from outside, as HIP's driver tells LLVM.
const INTERNALISE: &str = "-amdgpu-internalize-symbols";
const EXTRACTED: &str = "extracted.bc";
const OPTIMISED: &str = "optimised.bc";
const OBJECT: &str = "out.o";
const OUTPUT: &str = "out.hsaco";

pub struct Peers {
    folder: TempDir,
}

/// A code object, and the seconds that it took to make.
pub struct Built {
    pub wall: f64,
    pub cpu: f64,
    pub output: Vec<u8>,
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

    /// `opt` where the module needs it, `llc` and `ld.lld`, as the corpus's README gives them.
    pub fn tools(&self, input: &Input) -> Result<Built> {
        let commands = self.opt_and_llc(input, self.stage(input)?, &[]);
        self.measure(input, commands.into_iter().chain([self.lld()]))
    }

    /// The same for one kernel, which `llvm-extract` first takes out of the module.
    pub fn extracting_tools(&self, input: &Input, kernel: &str) -> Result<Built> {
        let mut commands = vec![self.extract(input, kernel)?];
        commands.extend(self.opt_and_llc(input, EXTRACTED.into(), &[INTERNALISE]));
        commands.push(self.lld());
        self.measure(&Input { kernels: 1, ..input.clone() }, commands)
    }

    /// A module with one kernel, and only what that uses.
    pub fn kernel_alone(&self, input: &Input, kernel: &str) -> Result<Input> {
        run(&mut self.extract(input, kernel)?)?;
        let mut opt = self.opt(&input.gpu, "internalize,globaldce");
        opt.arg(format!("-internalize-public-api-list={kernel}"));
        let bitcode = output(opt.args([EXTRACTED, "-o", "-"]))?.stdout;
        Ok(Input { kernels: 1, module: Module::new(kernel, bitcode), ..input.clone() })
    }

    pub fn text(&self, input: &Input) -> Result<String> {
        self.print(input.module.data(), "llvm-dis-22", "-o=-")
    }

    /// `input`, with the bitcode of `text` for its module.
    pub fn assemble(&self, input: &Input, text: &str) -> Result<Input> {
        fs::write(self.folder.path().join("input"), text)?;
        let bitcode = output(self.command("llvm-as-22").args(["input", "-o", "-"]))?.stdout;
        Ok(Input { module: Module::new(&input.path, bitcode), ..input.clone() })
    }

    /// The variables must be asked for, or they become declarations.
    fn extract(&self, input: &Input, kernel: &str) -> Result<Command> {
        let mut extract = self.command("llvm-extract-22");
        extract.args(["--func", kernel, "--recursive", "--rglob=.*", "-o", EXTRACTED]);
        extract.arg(self.stage(input)?);
        Ok(extract)
    }

    fn lld(&self) -> Command {
        let mut lld = self.command("ld.lld-22");
        lld.args(["-shared", "--no-undefined", OBJECT, "-o", OUTPUT]);
        lld
    }

    /// The optimised IR and the object file, when only kernels are called from outside.
    pub fn internalised(&self, input: &Input) -> Result<(Vec<u8>, Vec<u8>)> {
        for mut command in self.opt_and_llc(input, self.stage(input)?, &[INTERNALISE]) {
            run(&mut command)?;
        }
        let read = |name| fs::read(self.folder.path().join(name));
        let ir = if input.is_optimised { input.module.data().to_vec() } else { read(OPTIMISED)? };
        Ok((ir, read(OBJECT)?))
    }

    /// The seconds that `opt` takes with one pass, and what the pass prints.
    pub fn pass(&self, ir: &[u8], gpu: &str, pass: &str) -> Result<(f64, String)> {
        fs::write(self.folder.path().join("input"), ir)?;
        let mut opt = self.opt(gpu, pass);
        let start = Instant::now();
        let printed = output(opt.args(["-disable-output", "input"]))?.stderr;
        Ok((start.elapsed().as_secs_f64(), String::from_utf8_lossy(&printed).into_owned()))
    }

    pub fn disassemble(&self, object: &[u8]) -> Result<String> {
        self.print(object, "llvm-objdump-22", "-d")
    }

    pub fn notes(&self, object: &[u8]) -> Result<String> {
        self.print(object, "llvm-readelf-22", "--notes")
    }

    fn print(&self, object: &[u8], program: &str, flag: &str) -> Result<String> {
        fs::write(self.folder.path().join("input"), object)?;
        run(self.command(program).args([flag, "input"]))
    }

    fn opt_and_llc(&self, input: &Input, mut source: PathBuf, opt_flags: &[&str]) -> Vec<Command> {
        let flags = ["-O3".into(), format!("-mtriple={TRIPLE}"), format!("-mcpu={}", input.gpu)];
        let mut commands = Vec::new();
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
        commands
    }

    pub fn clang(&self, input: &Input, major: Major) -> Result<Built> {
        let mut clang = match major {
            Major::Llvm22 => self.command("clang-22"),
            Major::Llvm23 => self.command(tools::conda("clang23", "clang-23", "bin/clang-23")?),
        };
        clang.args(["-O3", "-target", TRIPLE, &format!("-mcpu={}", input.gpu), "-nogpulib"]);
        // conda-forge's clang comes without a linker, which here generates no code.
        clang.arg(format!("--ld-path={}", which::which("ld.lld-22")?.display()));
        clang.args(["-mllvm", INTERNALISE]).arg(self.stage(input)?).args(["-o", OUTPUT]);
        self.measure(input, [clang])
    }

    /// Link-time optimisation, which generates code on two threads. Without the pipeline that
    /// precedes the link it is faster, but kernels lose occupancy.
    pub fn lto(&self, input: &Input) -> Result<Built> {
        let mut opt = self.opt(&input.gpu, "lto-pre-link<O3>");
        opt.arg(INTERNALISE).arg(self.stage(input)?).args(["-o", OPTIMISED]);
        let mut lld = self.command("ld.lld-22");
        lld.args(["-shared", "--lto-O3", "--lto-CGO3", "--lto-partitions=2"]);
        // Without this, the code object's header names no GPU.
        lld.arg(format!("-plugin-opt=mcpu={}", input.gpu));
        lld.args(["-mllvm", INTERNALISE, OPTIMISED, "-o", OUTPUT]);
        self.measure(input, [opt, lld])
    }

    fn opt(&self, gpu: &str, passes: &str) -> Command {
        let mut opt = self.command("opt-22");
        opt.args([
            format!("-mtriple={TRIPLE}"),
            format!("-mcpu={gpu}"),
            format!("-passes={passes}"),
        ]);
        opt
    }

    /// Wavesmith's own command, on the same terms as the peers, and without caches.
    pub fn wavesmith(&self, input: &Input, server: &str) -> Result<Built> {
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

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("TMPDIR", self.folder.path());
        // Cargo puts its own folders there, and every start would search them for each library.
        command.env_remove("LD_LIBRARY_PATH");
        command
    }

    fn measure(&self, input: &Input, commands: impl IntoIterator<Item = Command>) -> Result<Built> {
        let cpu_before = usage::finished_children_cpu()?;
        let start = Instant::now();
        for mut command in commands {
            run(&mut command)?;
        }
        let wall = start.elapsed().as_secs_f64();
        let cpu = usage::finished_children_cpu()? - cpu_before;

        let path = self.folder.path().join(OUTPUT);
        let output = fs::read(&path)?;
        code_object::check(&output, &input.gpu, input.kernels)
            .with_context(|| format!("a command's output for {} is wrong", input.path))?;
        // It must not pass for the output of the next command.
        fs::remove_file(path)?;
        Ok(Built { wall, cpu, output })
    }
}
