//! The one LLVM of this process, and the target machines that it keeps warm.

use std::{cell::RefCell, path::Path, rc::Rc};

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Code, Diagnostic,
    gpu::is_feature_of,
    say,
    settings::{Machine, Settings},
};

use crate::api::{self, TargetMachine};

const FLAGS: &[&str] = &[
    // Otherwise the parser verifies any module with debug information and aborts if it is broken,
    // before it can be repaired. `read` verifies it, once.
    "-disable-auto-upgrade-debug-info",
    // That pass deletes functions that kernels still call.
    "-amdgpu-enable-remove-incompatible-functions=false",
    // A limit for the module as a whole would make a kernel's code depend on its batch. The limit on
    // each function's growth stays.
    "-funcspec-max-clones=1000",
    // Our own solver does its work.
    "-amdgpu-attributor-enable=false",
    // It acts on LLVM's idea of what is uniform, so a unit runs it once that has been repaired.
    "-amdgpu-enable-uniform-intrinsic-combine=false",
    // For `spills`.
    "-pass-remarks-missed=^regalloc$",
    "-pass-remarks-analysis=^stack-frame-layout$",
];

/// Each holds its subtargets, of about a megabyte each.
const MAX_MACHINES: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct MachineKey {
    pub triple: String,
    pub cpu: &'static str,
    pub features: String,
    pub opt_level: u8,
    pub global_isel: bool,
}

impl MachineKey {
    pub fn new(settings: &Settings, machine: &Machine) -> Self {
        let mut features = default_features(settings, machine);
        features.retain(|feature| is_feature_of(api::version()[0], &feature[1..]));
        Self {
            triple: machine.triple.clone(),
            cpu: machine.target.gpu.name(),
            features: features.join(","),
            opt_level: settings.opt_level,
            global_isel: settings.global_isel,
        }
    }

    pub fn create(&self) -> Result<TargetMachine, Diagnostic> {
        let mut machine =
            TargetMachine::new(&self.triple, self.cpu, &self.features, self.opt_level).map_err(
                |message| Diagnostic::error(Code::InvalidTarget, say::llvm_says(message)),
            )?;
        if self.global_isel {
            machine.use_global_isel();
        }
        Ok(machine)
    }
}

/// The features of a function that sets none itself.
pub(crate) fn default_features(settings: &Settings, machine: &Machine) -> Vec<String> {
    let requested = settings.features.iter().filter(|feature| !feature.contains("wavefrontsize"));
    let mut features = machine.target.llvm_features();
    features.extend(requested.cloned());
    features.push(format!("+wavefrontsize{}", machine.wave_size));
    features
}

pub struct Engine {
    /// Building a subtarget costs about as much as compiling a small kernel.
    machines: RefCell<FxHashMap<MachineKey, Rc<TargetMachine>>>,
}

impl Engine {
    /// A process can load only one library. Each thread that uses it needs an engine of its own.
    pub fn load(library: &Path) -> Result<Self, String> {
        Self::with_flags(library, FLAGS)
    }

    /// With a request's own `cl::opt` flags, which then hold for the whole process.
    pub fn load_with(library: &Path, flags: &[String]) -> Result<Self, String> {
        Self::with_flags(
            library,
            &[FLAGS, &flags.iter().map(String::as_str).collect::<Vec<_>>()].concat(),
        )
    }

    /// Loads LLVM for [`Self::compiles`], where no call may be folded away before it is selected.
    pub fn load_for_trials(library: &Path) -> Result<Self, String> {
        Self::with_flags(
            library,
            &[FLAGS, &["-amdgpu-enable-uniform-intrinsic-combine=false"]].concat(),
        )
    }

    fn with_flags(library: &Path, flags: &[&str]) -> Result<Self, String> {
        api::initialise(library, flags)?;
        Ok(Self { machines: RefCell::default() })
    }

    /// Major, minor and patch.
    pub fn version(&self) -> [u32; 3] {
        api::version()
    }

    pub fn is_rocm(&self) -> bool {
        api::is_rocm()
    }

    pub(crate) fn machine(&self, key: &MachineKey) -> Result<Rc<TargetMachine>, Diagnostic> {
        let mut machines = self.machines.borrow_mut();
        if let Some(machine) = machines.get(key) {
            return Ok(Rc::clone(machine));
        }
        if machines.len() >= MAX_MACHINES {
            machines.clear();
        }
        let machine = Rc::new(key.create()?);
        machines.insert(key.clone(), Rc::clone(&machine));
        Ok(machine)
    }
}
