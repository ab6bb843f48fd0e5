//! What the server tells of itself: its engines, its GPUs and its limits.

use std::{sync::Arc, time::Duration};

use wavesmith_ir::{
    code_object::MAX_LOADED_BYTES,
    gpu::Gpu,
    settings::{MAX_INPUT_BYTES, MAX_OUTPUT_BYTES},
};
use wavesmith_proto::v1;

use crate::{
    Config, VERSION,
    cache::Key,
    installation::SUPPORTED_LLVMS,
    toolchain::{Engine, Toolchain},
};

pub fn capabilities(config: &Config, toolchain: &Toolchain) -> v1::GetCapabilitiesResponse {
    let milliseconds = |time: Duration| u32::try_from(time.as_millis()).unwrap_or(u32::MAX);
    let describe = |engine: &Arc<Engine>| v1::Engine {
        major: engine.major,
        version: engine.version.to_string(),
        build: engine.build.clone(),
        library: engine.library.display().to_string(),
        reason: engine.reason.clone(),
    };
    let passed_over = toolchain.passed_over.iter().map(|each| v1::UnusedLibrary {
        major: each.major,
        library: each.library.display().to_string(),
        reason: each.reason.clone(),
    });
    let gpus = Gpu::known_to(toolchain.engines[0].major).map(|gpu| v1::Gpu {
        name: gpu.name().to_owned(),
        wavefront_sizes: gpu.wave_sizes().to_vec(),
        target_id_features: gpu.target_id_features().iter().map(|&name| name.to_owned()).collect(),
        lds_bytes: gpu.lds_bytes(),
    });
    let identities: Vec<_> = toolchain.all_engines().map(|engine| &engine.identity).collect();
    v1::GetCapabilitiesResponse {
        version: VERSION.to_owned(),
        engines: toolchain.engines.iter().map(describe).collect(),
        rocm_engines: toolchain.rocm_engines.iter().map(describe).collect(),
        gpus: gpus.collect(),
        limits: Some(v1::Limits {
            input_bytes: MAX_INPUT_BYTES,
            output_bytes: MAX_OUTPUT_BYTES,
            variable_bytes: MAX_LOADED_BYTES,
            worker_memory_bytes: config.worker_memory.0,
            step_time_ms: milliseconds(config.step_time(None)),
            max_step_time_ms: milliseconds(config.max_step_time),
            queue_length: u32::try_from(config.queue_length.get()).unwrap_or(u32::MAX),
        }),
        device_libraries: toolchain.device_libraries.clone(),
        llvm_flags: crate::flags::names().map(str::to_owned).collect(),
        unused_libraries: passed_over.collect(),
        revision: v1::REVISION,
        newest_supported_llvm: SUPPORTED_LLVMS[0],
        identity: Key::of("identity", &(identities, toolchain.device_libraries_key)).to_string(),
    }
}
