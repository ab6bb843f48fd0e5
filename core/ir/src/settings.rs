//! How a module is to be compiled. All of it goes into cache keys.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{specialization::Specialization, target::Target};

/// The largest module, with its libraries, that a request may carry.
pub const MAX_INPUT_BYTES: u64 = 256 << 20;
/// The largest output. It leaves room for a module that is nearly all data.
pub const MAX_OUTPUT_BYTES: u64 = 512 << 20;
/// The deepest nesting of types. LLVM recurses over them, at a cost that grows with the square.
pub const MAX_TYPE_DEPTH: u32 = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub target: Target,
    pub goal: Goal,
    /// 0 to 3.
    pub opt_level: u8,
    pub run_optimiser: bool,
    pub strip_debug: bool,
    pub world: World,
    /// Signed features (`+cumode`) for every function that does not set them itself.
    pub features: Vec<String>,
    pub wave_size: Option<u32>,
    pub code_object_version: Option<u32>,
    pub math: MathControls,
    /// Sorted by kernel. They win over the kernels' own attributes.
    pub register_limits: Vec<RegisterLimit>,
    /// Selects instructions with GlobalISel in place of SelectionDAG.
    pub global_isel: bool,
    /// Takes every value for divergent, which turns sinking off.
    pub assume_divergent: bool,
    /// Sets aside the module's own `target-cpu` and that processor's features.
    pub retarget: bool,
    pub whole_module: bool,
    /// Lets any multiplication and addition fuse.
    pub fuse_fp: bool,
    /// After the optimiser, inlines every function that allows it.
    #[serde(default)]
    pub inline_all: bool,
    #[serde(default)]
    pub lto: Option<Lto>,
    #[serde(default)]
    pub tuning: Tuning,
    #[serde(default)]
    pub compress_debug: Option<Compression>,
    #[serde(default)]
    pub kernels_optional: bool,
    /// The only kernels that are wanted, by the request's names, sorted. With none, all are.
    #[serde(default)]
    pub kernels: Vec<String>,
    #[serde(default)]
    pub specializations: Vec<Specialization>,
    /// For an analysis: what another compiler made of the module, whose figures the report gives.
    #[serde(default)]
    pub code_object: Option<Bytes>,
    /// `cl::opt` flags, sorted.
    pub llvm_flags: Vec<String>,
    /// Has the report list each function, with its facts.
    pub details: bool,
    /// The LDS that a launch adds, which only the report's occupancy depends on.
    pub dynamic_lds_bytes: Option<u32>,
    /// For the second attempt after a fault of ours, and never a client's to set. The module stays
    /// whole, and of our rewrites only those are made that right code or the request needs.
    #[serde(default)]
    pub cautious: bool,
    /// Has each unit of a code object come with its final IR. The server sets it, not a client.
    #[serde(default)]
    pub keep_ir: bool,
    /// Whether the request goes into the history that explains misses, for which even a module that
    /// stays whole is printed. The server sets it.
    #[serde(default)]
    pub is_recorded: bool,
}

/// The register limits that a request sets for one kernel. `Some(0)` lifts the kernel's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisterLimit {
    pub kernel: String,
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
}

impl Settings {
    /// An optimised, closed-world code object.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            goal: Goal::Hsaco,
            opt_level: 3,
            run_optimiser: true,
            strip_debug: false,
            world: World::Closed,
            features: Vec::new(),
            wave_size: None,
            code_object_version: None,
            math: MathControls::default(),
            register_limits: Vec::new(),
            global_isel: false,
            assume_divergent: false,
            retarget: false,
            whole_module: false,
            fuse_fp: false,
            inline_all: false,
            lto: None,
            tuning: Tuning::default(),
            compress_debug: None,
            kernels_optional: false,
            kernels: Vec::new(),
            specializations: Vec::new(),
            code_object: None,
            llvm_flags: Vec::new(),
            details: false,
            dynamic_lds_bytes: None,
            cautious: false,
            keep_ir: false,
            is_recorded: false,
        }
    }

    /// Without what reading a module has already written into it.
    pub fn for_units(&self) -> Self {
        Self {
            goal: self.goal,
            opt_level: self.opt_level,
            run_optimiser: self.run_optimiser,
            inline_all: self.inline_all,
            lto: self.lto,
            tuning: self.tuning,
            world: self.world,
            features: self.features.clone(),
            llvm_flags: self.llvm_flags.clone(),
            global_isel: self.global_isel,
            details: self.details,
            assume_divergent: self.assume_divergent,
            cautious: self.cautious,
            keep_ir: self.keep_ir,
            ..Self::new(self.target)
        }
    }

    /// Without what may differ between the launches of the wanted kernels.
    pub fn for_selection(&self) -> Self {
        Self {
            specializations: Vec::new(),
            register_limits: Vec::new(),
            dynamic_lds_bytes: None,
            code_object: None,
            ..self.clone()
        }
    }

    /// The `cl::opt` flags of the worker that optimises.
    pub fn worker_flags(&self) -> Vec<String> {
        // The pipeline for link time ends by laying out the LDS of all kernels together, which would
        // tie a unit to its batch and hide LDS from our analyses. The code generator does it anyway.
        const LATE_LDS: &str = "-opt-disable=amdgpu-lower-module-lds,amdgpu-lower-exec-sync";
        // A pipeline that is named by its text overwrites the pass builder's own switches for these.
        let own = [
            (self.lto.is_some(), LATE_LDS),
            (self.tuning.no_loop_vectoriser, "-vectorize-loops=false"),
            (self.tuning.no_slp_vectoriser, "-vectorize-slp=false"),
        ];
        let own = own.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, flag)| flag.into());
        self.llvm_flags.iter().cloned().chain(own).collect()
    }

    /// Whether LLVM's pipeline will do more than inline what must be inlined.
    pub fn optimises(&self) -> bool {
        self.run_optimiser && self.opt_level > 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    Hsaco,
    Object,
    Assembly,
    Llvm,
    /// Facts only. With `values`, every divergent value is listed.
    Analysis {
        values: bool,
    },
}

impl Goal {
    pub fn is_analysis(self) -> bool {
        matches!(self, Self::Analysis { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lto {
    /// The pipeline before the link, and then the one for link time.
    Full,
    /// Only the one for link time.
    Link,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    pub no_loop_vectoriser: bool,
    pub no_slp_vectoriser: bool,
    /// With `None`, from level 2.
    pub unroll_loops: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compression {
    Zlib,
    Zstd,
}

/// Who can call a module's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum World {
    /// Only kernels are called from outside.
    Closed,
    /// Whatever LLVM's linkage rules allow.
    Open,
}

/// The values of the device libraries' `__oclc_*` constants. All false is exact IEEE arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MathControls {
    pub unsafe_math: bool,
    pub finite_only: bool,
    pub denormals_are_zero: bool,
    pub approximate_sqrt: bool,
}

/// The settings that the request and the module decide together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub triple: String,
    /// The request's target, narrowed by the `xnack` and `sramecc` that the functions ask for.
    pub target: Target,
    /// For the functions that name none.
    pub wave_size: u32,
    pub code_object_version: u32,
}

/// Splits `+a,-b` into names, each with whether it is turned on.
pub fn split_features(features: &str) -> impl Iterator<Item = (&str, bool)> {
    features.split(',').filter(|feature| !feature.is_empty()).map(|feature| {
        match feature.strip_prefix('-') {
            Some(name) => (name, false),
            None => (feature.strip_prefix('+').unwrap_or(feature), true),
        }
    })
}

/// Whether the last mention of `feature` turns it on. A list can have hundreds, so it is not split.
pub fn setting_of(features: &str, feature: &str) -> Option<bool> {
    let bytes = features.as_bytes();
    let mentions = memchr::memmem::find_iter(bytes, feature).filter_map(|at| {
        let is_whole = matches!(bytes.get(at + feature.len()), None | Some(b','));
        match bytes[..at] {
            [] | [.., b','] | [b'+'] | [.., b',', b'+'] => is_whole.then_some(true),
            [b'-'] | [.., b',', b'-'] => is_whole.then_some(false),
            _ => None,
        }
    });
    mentions.last()
}

/// The wave size that a feature string asks for. Turning one size off asks for the other.
pub fn wave_size_of(features: &str) -> Option<u32> {
    match (setting_of(features, "wavefrontsize32"), setting_of(features, "wavefrontsize64")) {
        (Some(true), _) | (None, Some(false)) => Some(32),
        (_, Some(true)) | (Some(false), None) => Some(64),
        _ => None,
    }
}
