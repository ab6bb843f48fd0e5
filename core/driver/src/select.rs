//! The select step: reduce a module to the kernels that a request names, before it is read.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wavesmith_ir::Diagnostic;
use wavesmith_llvm::{DeviceLibraries, Engine};

use crate::read::Input;

#[derive(Serialize, Deserialize)]
pub struct Selection {
    pub diagnostics: Vec<Diagnostic>,
    /// With all that it needs of its libraries. `None` if there is no module to go on with.
    pub bitcode: Option<Bytes>,
}

pub fn select(engine: &Engine, device_libraries: &DeviceLibraries, input: &Input) -> Selection {
    let Input { module, libraries, settings } = input;
    let libraries: Vec<&[u8]> = libraries.iter().map(AsRef::as_ref).collect();
    let mut diagnostics = Vec::new();
    let bitcode = wavesmith_llvm::select(
        engine,
        module,
        &libraries,
        device_libraries,
        settings,
        &mut diagnostics,
    );
    Selection { diagnostics, bitcode: bitcode.map(Bytes::from) }
}
