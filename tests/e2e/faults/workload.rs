//! A seeded, endless series of new, edited and repeated modules.

use fastrand::Rng;
use wavesmith_client::{Module, Request};

use crate::support::kernel;

const GPUS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// One state of one file. Every other has a different code object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    file: usize,
    /// One for each kernel.
    constants: Vec<u32>,
}

pub struct Workload {
    rng: Rng,
    versions: Vec<Version>,
    last_constant: u32,
}

impl Workload {
    pub fn new(rng: Rng) -> Self {
        Self { rng, versions: Vec::new(), last_constant: 0 }
    }

    /// Of a hundred, eight are new files, sixteen are edits of one kernel, and the rest repeats.
    pub fn draw(&mut self) -> Version {
        let earlier = self.rng.choice(&self.versions).cloned();
        match (self.rng.u8(..100), earlier) {
            (24.., Some(repeated)) => repeated,
            (8.., Some(mut edited)) => {
                let kernel = self.rng.usize(..edited.constants.len());
                edited.constants[kernel] = self.new_constant();
                self.keep(edited)
            }
            _ => self.new_file(),
        }
    }

    pub fn new_file(&mut self) -> Version {
        let constants = (0..self.rng.u8(2..=4)).map(|_| self.new_constant()).collect();
        self.keep(Version { file: self.versions.len(), constants })
    }

    fn keep(&mut self, version: Version) -> Version {
        self.versions.push(version.clone());
        version
    }

    fn new_constant(&mut self) -> u32 {
        self.last_constant += 1;
        self.last_constant
    }
}

impl Version {
    pub fn request(&self) -> Request {
        let kernels = self.constants.iter().enumerate().map(|(index, constant)| {
            let body = format!(
                "%old = load i32, ptr addrspace(1) %out\n\
                 %new = xor i32 %old, {constant}\n\
                 store i32 %new, ptr addrspace(1) %out"
            );
            kernel(&format!("kernel_{index}"), &body)
        });
        let module = Module::new(format!("file_{}.ll", self.file), kernels.collect::<String>());
        Request::new(module, GPUS[self.file % GPUS.len()])
    }
}
