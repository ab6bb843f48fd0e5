//! Compiles kernels, runs them both ways and compares what they stored.

use std::{collections::HashMap, fmt};

use anyhow::{Context, Result};
use wavesmith_oracle::{
    generate::arithmetic::{CELL, GROUP_SIZE, ITEMS, Kernel, ROW},
    interpreter::{Hardware, Launch, Machine, Value},
    syntax::parse,
};

use crate::{
    compiler::{Compiler, Configuration},
    emulator::Emulator,
};

pub struct Bench {
    pub compiler: Compiler,
    pub emulator: Emulator,
}

#[derive(Clone)]
pub enum Outcome {
    Right,
    /// The first cell that differs.
    Wrong {
        row: usize,
        item: usize,
        right: Vec<u8>,
        got: Vec<u8>,
        instructions: Vec<String>,
    },
    Refused(String),
    /// The emulator could not run it to its end.
    Stopped(String),
}

impl Outcome {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Wrong { .. } => "wrong",
            Self::Refused(_) => "refused",
            Self::Stopped(_) => "stopped",
        }
    }

    pub fn is_finding(&self) -> bool {
        !matches!(self, Self::Right)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |bytes: &[u8]| {
            let digits: String = bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
            format!("0x{:0>1}", digits.trim_start_matches('0'))
        };
        match self {
            Self::Wrong { row, item, right, got, .. } => {
                write!(f, "item {item} stores {} in row {row}, not {}", number(got), number(right))
            }
            Self::Refused(why) | Self::Stopped(why) => write!(f, "{}: {}", self.kind(), why.trim()),
            Self::Right => f.write_str(self.kind()),
        }
    }
}

impl Bench {
    /// In one module, unless that is refused.
    pub fn try_all(
        &mut self,
        kernels: &[Kernel],
        configuration: &Configuration,
    ) -> Result<Vec<Outcome>> {
        match self.compiler.compile(&module(kernels), configuration, "hsaco")? {
            Ok(code) => kernels.iter().map(|it| self.judge(&code, it, configuration)).collect(),
            Err(why) if kernels.len() == 1 => Ok(vec![Outcome::Refused(why)]),
            Err(_) => kernels.iter().map(|it| self.try_one(it, configuration)).collect(),
        }
    }

    pub fn try_one(&mut self, kernel: &Kernel, configuration: &Configuration) -> Result<Outcome> {
        Ok(self.try_all(std::slice::from_ref(kernel), configuration)?.remove(0))
    }

    fn judge(
        &mut self,
        code: &[u8],
        kernel: &Kernel,
        configuration: &Configuration,
    ) -> Result<Outcome> {
        let right = interpret(kernel)
            .with_context(|| format!("the generator is at fault:\n{kernel}"))?
            .output;
        let run = self.emulator.run(code, kernel)?;
        let got = match run.output {
            Ok(got) if got == right => {
                self.emulator.note_pass(configuration, run.instructions);
                return Ok(Outcome::Right);
            }
            Err(why) => return Ok(Outcome::Stopped(why)),
            Ok(got) => got,
        };
        let mut cells = right.chunks(CELL).zip(got.chunks(CELL)).enumerate();
        let (cell, (right, got)) =
            cells.find(|(_, (right, got))| right != got).context("no cell differs")?;
        let (row, item, instructions) = (cell / ITEMS, cell % ITEMS, run.instructions);
        Ok(Outcome::Wrong { row, item, right: right.into(), got: got.into(), instructions })
    }
}

pub fn module(kernels: &[Kernel]) -> String {
    let definitions: String = kernels.iter().map(|kernel| format!("\n{kernel}")).collect();
    format!("target triple = \"amdgcn-amd-amdhsa\"\n{definitions}")
}

pub struct Interpreted {
    pub output: Vec<u8>,
    /// What each work-item last computed, by the value's name.
    pub values: HashMap<String, Vec<Value>>,
}

/// Fails if the kernel has undefined behaviour, or stores poison.
pub fn interpret(kernel: &Kernel) -> Result<Interpreted> {
    let units = [parse(&kernel.to_string())?];
    let mut machine =
        Machine::load(&units, Hardware { wave_size: 64, has_aperture_registers: true, seed: 0 })?;
    let size = kernel.output_rows * ROW;
    let tables = [machine.buffer(&kernel.input)?, machine.buffer(&vec![0; size])?];
    let [grid, group] = [ITEMS, GROUP_SIZE].map(|width| [width as u64, 1, 1]);
    let mut values = HashMap::new();
    machine.launch_observed(
        &Launch { kernel: kernel.name.clone(), grid, group },
        &tables,
        &mut |step| {
            if let Some(name) = step.name {
                let zero = || vec![Value::filled(step.ty, &mut |_| Value::Bits(0)); ITEMS];
                let items: &mut Vec<_> = values.entry(format!("%{name}")).or_insert_with(zero);
                step.lanes
                    .iter()
                    .for_each(|&it| items[step.first_item + it] = step.output[it].clone());
            }
        },
    )?;
    let output = machine.read(tables[1], size)?.into_iter().collect::<Option<_>>();
    Ok(Interpreted { output: output.context("it stores poison")?, values })
}
