//! The emulator, in a process that lives until a kernel brings it down.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use wavesmith_oracle::generate::arithmetic::{GROUP_SIZE, ITEMS, Kernel, ROW};

use crate::compiler::Configuration;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../emulator/serve.py");

pub struct Emulator {
    python: PathBuf,
    cache: PathBuf,
    folder: TempDir,
    process: Child,
    /// How many kernels gave the right numbers, by GPU and by an instruction that they executed.
    passes: HashMap<(String, String), usize>,
}

pub struct Run {
    /// Or why there is none.
    pub output: Result<Vec<u8>, String>,
    /// The names of the instructions that it executed.
    pub instructions: Vec<String>,
}

impl Emulator {
    pub fn new(python: &Path, cache: &Path) -> Result<Self> {
        let (folder, process) = (tempfile::tempdir()?, start(python, cache)?);
        Ok(Self {
            python: python.into(),
            cache: cache.into(),
            folder,
            process,
            passes: HashMap::new(),
        })
    }

    pub fn run(&mut self, code: &[u8], kernel: &Kernel) -> Result<Run> {
        let folder = self.folder.path();
        fs::write(folder.join("code"), code)?;
        fs::write(folder.join("input"), &kernel.input)?;
        fs::write(folder.join("output"), vec![0; kernel.output_rows * ROW])?;
        let request = json!({
            "folder": folder, "kernel": kernel.name, "groups": ITEMS / GROUP_SIZE, "size": GROUP_SIZE,
        });
        writeln!(self.process.stdin.as_mut().context("no pipe")?, "{request}")?;
        let Ok(reply) = serde_json::from_str::<Value>(&read_line(&mut self.process)?) else {
            let output = Err(format!("the emulator ended with {}", self.process.wait()?));
            self.process = start(&self.python, &self.cache)?;
            return Ok(Run { output, instructions: Vec::new() });
        };
        let text = |value: &Value| value.as_str().map(String::from);
        Ok(Run {
            output: text(&reply["error"]).map_or(Ok(fs::read(folder.join("output"))?), Err),
            instructions: serde_json::from_value(reply["instructions"].clone())?,
        })
    }

    pub fn note_pass(&mut self, configuration: &Configuration, instructions: Vec<String>) {
        for instruction in instructions {
            *self.passes.entry((configuration.gpu.clone(), instruction)).or_default() += 1;
        }
    }

    pub fn passes(&self, configuration: &Configuration, instruction: &str) -> usize {
        self.passes.get(&(configuration.gpu.clone(), instruction.into())).copied().unwrap_or(0)
    }
}

fn start(python: &Path, cache: &Path) -> Result<Child> {
    let mut command = Command::new(python);
    command.arg(SCRIPT).arg(cache).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = command.spawn().context("cannot start Python")?;
    ensure!(read_line(&mut process)? == "ready\n", "the emulator did not start");
    Ok(process)
}

/// The process writes one line and then waits, so no buffer needs to be kept.
fn read_line(process: &mut Child) -> Result<String> {
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().context("no pipe")?).read_line(&mut line)?;
    Ok(line)
}
