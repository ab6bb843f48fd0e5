//! A server of the fuzzer's own, and the command that talks to it.

use std::{
    fmt,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// The engines that a finding is tried on, where the server has them.
const ENGINES: [u32; 2] = [22, 23];

#[derive(Clone)]
pub struct Configuration {
    pub gpu: String,
    pub level: u8,
    pub llvm: Option<u32>,
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -O{}", self.gpu, self.level)?;
        self.llvm.map_or(Ok(()), |llvm| write!(f, " --llvm {llvm}"))
    }
}

pub struct Compiler {
    server: Child,
    command: PathBuf,
    address: String,
    folder: TempDir,
}

impl Compiler {
    pub fn start(programs: &Path, flags: &[String]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let log = folder.path().join("log");
        let server = Command::new(programs.join("wavesmithd"))
            .args(["--listen", "127.0.0.1:0", "--workers", "1", "--cache-dir"])
            .arg(folder.path().join("cache"))
            .args(flags)
            .stderr(File::create(&log)?)
            .spawn()
            .context("cannot start wavesmithd")?;
        let command = programs.join("wavesmith");
        let mut compiler = Self { server, command, address: String::new(), folder };
        loop {
            let log = fs::read_to_string(&log)?;
            if let Some((address, _)) =
                log.split_once("listening on ").and_then(|(_, rest)| rest.split_once(['\n', '"']))
            {
                compiler.address = address.into();
                return Ok(compiler);
            }
            ensure!(compiler.server.try_wait()?.is_none(), "wavesmithd did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The output, or what the command said instead.
    pub fn compile(
        &mut self,
        module: &str,
        configuration: &Configuration,
        emit: &str,
    ) -> Result<Result<Vec<u8>, String>> {
        let (input, output) = (self.folder.path().join("in.ll"), self.folder.path().join("out"));
        fs::write(&input, module)?;
        let result = Command::new(&self.command)
            .args([
                "compile",
                "--quiet",
                "--no-cache",
                "--server",
                &self.address,
                "--emit",
                emit,
                "--gpu",
            ])
            .args(configuration.to_string().split(' '))
            .args([&input, Path::new("-o"), &output])
            .stdin(Stdio::null())
            .output()
            .context("cannot run wavesmith")?;
        ensure!(self.server.try_wait()?.is_none(), "wavesmithd died of:\n{module}");
        Ok(match result.status.success() {
            true => Ok(fs::read(output)?),
            false => Err(String::from_utf8_lossy(&result.stderr).into()),
        })
    }

    pub fn engines(&mut self) -> Result<Vec<u32>> {
        let module =
            "target triple = \"amdgcn-amd-amdhsa\" define amdgpu_kernel void @k() { ret void }";
        let mut engines = Vec::new();
        for llvm in ENGINES {
            let configuration = Configuration { gpu: "gfx942".into(), level: 0, llvm: Some(llvm) };
            engines.extend(self.compile(module, &configuration, "asm")?.map(|_| llvm));
        }
        Ok(engines)
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
