//! What `status` and `capabilities` print.

use std::{path::Path, time::Duration};

use indicatif::{BinaryBytes, HumanDuration};
use wavesmith_client::{
    Address,
    proto::{GetCapabilitiesResponse, GetStatusResponse, MissCount},
};

use super::{
    escape,
    table::{
        Column::{Number, Text},
        fields, table,
    },
};

pub fn status(address: &Address, log: Option<&Path>, status: &GetStatusResponse) -> String {
    let lines = [
        ("address", address.to_string()),
        ("version", status.version.clone()),
        ("pid", status.pid.to_string()),
        ("uptime", HumanDuration(Duration::from_secs(status.uptime_seconds)).to_string()),
        ("workers", status.workers.to_string()),
        ("in flight", status.requests_in_flight.to_string()),
        ("requests", status.requests.to_string()),
        ("cache hits", status.cache_hits.to_string()),
        ("units compiled", status.units_compiled.to_string()),
        ("worker failures", status.worker_failures.to_string()),
    ];
    // A tenant is not told these.
    let caches = [
        ("memory cache", status.memory_cache_bytes),
        ("disk cache", status.disk_cache_bytes),
        ("client store", status.store_bytes),
    ];
    let caches = caches.into_iter().filter(|&(_, bytes)| bytes > 0);
    let caches = caches.map(|(label, bytes)| (label, size(bytes)));
    let checks = [
        ("hits verified", status.cache_hits_verified),
        ("cache mismatches", status.cache_mismatches),
        ("store hits", status.store_hits),
        ("store misses", status.store_misses),
        ("store writes", status.store_writes),
    ];
    let checks = checks.into_iter().filter(|&(_, count)| count > 0);
    let checks = checks.map(|(label, count)| (label, count.to_string()));
    let log = log.map(|log| ("log", log.display().to_string()));
    fields(lines.into_iter().chain(caches).chain(checks).chain(log)) + &misses(&status.misses)
}

fn misses(counts: &[MissCount]) -> String {
    let rows = counts.iter().map(|it| [escape::name(&it.kind), it.kernels.to_string()]);
    match counts.is_empty() {
        true => String::new(),
        false => format!("\n{}", table([Text("reason for a miss"), Number("kernels")], rows)),
    }
}

pub fn capabilities(capabilities: &GetCapabilitiesResponse) -> String {
    let GetCapabilitiesResponse {
        version,
        engines,
        gpus,
        limits,
        device_libraries,
        llvm_flags,
        ..
    } = capabilities;
    let mut lines = vec![("version", version.clone())];
    for (index, engine) in engines.iter().enumerate() {
        let label = if index == 0 { "default engine" } else { "engine" };
        lines.push((label, format!("LLVM {} ({})", engine.version, engine.build)));
    }
    for engine in &capabilities.rocm_engines {
        lines.push(("ROCm's engine", format!("LLVM {} ({})", engine.version, engine.build)));
    }
    let libraries =
        if device_libraries.is_empty() { "none".to_owned() } else { device_libraries.join(" ") };
    lines.push(("device libraries", libraries));
    lines.push(("LLVM flags", llvm_flags.join(" ")));
    if let Some(limits) = limits {
        let seconds = |milliseconds| f64::from(milliseconds) / 1000.0;
        let (usual, most) = (seconds(limits.step_time_ms), seconds(limits.max_step_time_ms));
        lines.extend([
            ("input limit", size(limits.input_bytes)),
            ("output limit", size(limits.output_bytes)),
            ("variables limit", size(limits.variable_bytes)),
            ("worker memory", size(limits.worker_memory_bytes)),
            ("step time", format!("{usual} s, or up to {most} s with --timeout")),
            ("queue length", limits.queue_length.to_string()),
        ]);
    }

    let rows = gpus.iter().map(|gpu| {
        let waves: Vec<_> = gpu.wavefront_sizes.iter().map(u32::to_string).collect();
        let features = gpu.target_id_features.join(" ");
        [gpu.name.clone(), waves.join(" "), gpu.lds_bytes.to_string(), features]
    });
    let columns = [Text("GPU"), Text("wave sizes"), Number("LDS"), Text("target ID features")];
    format!("{}\n{}", fields(lines), table(columns, rows))
}

fn size(bytes: u64) -> String {
    BinaryBytes(bytes).to_string()
}
