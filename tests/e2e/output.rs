//! Targets, and the kinds of output.

use object::{Object, ObjectKind};
use wavesmith_client::{Request, proto::Emit};

use crate::support::*;

fn saxpy(gpu: &str) -> Request {
    request(std::fs::read(repository("examples/saxpy.ll")).unwrap(), gpu)
}

#[test]
fn every_listed_gpu_compiles_in_each_of_its_wave_sizes() {
    let server = Server::shared();
    let gpus = block_on(server.client.capabilities()).unwrap().gpus;
    assert!(gpus.len() > 40);
    for gpu in gpus {
        for &size in &gpu.wavefront_sizes {
            let mut request = saxpy(&gpu.name);
            // The first size is the default, so it needs no asking for.
            request.options.wavefront_size = if size == gpu.wavefront_sizes[0] { 0 } else { size };
            let compiled = server.compile(&request).accepted();
            assert_eq!(compiled.messages(), "", "{}", gpu.name);
            let kernel = &compiled.report.kernels[0];
            assert!(kernel.wavefront_size == size && kernel.occupancy > 0, "{gpu:?}: {kernel:?}");
            assert!(contains(&compiled.output, &format!("amdgcn-amd-amdhsa--{}", gpu.name)));
            assert_eq!(exported_symbols(&compiled.output), ["saxpy", "saxpy.kd"]);
        }
    }
}

#[test]
fn a_target_id_is_made_canonical_and_recorded() {
    let compiled = Server::shared().compile(&saxpy("gfx90a:xnack-:sramecc+")).accepted();
    assert_eq!(compiled.report.target, "gfx90a:sramecc+:xnack-");
    let header = readelf("--file-header", &compiled.output);
    assert!(header.contains("gfx90a, xnack-, sramecc+"), "{header}");
}

#[test]
fn code_object_versions_4_to_6_come_from_the_request_or_the_module() {
    let server = Server::shared();
    // ELF's ABI version counts from code object version 2.
    let version_of = |request: &Request| {
        let compiled = server.compile(request).accepted();
        assert_eq!(u32::from(compiled.output[8]) + 2, compiled.report.code_object_version);
        compiled.report.code_object_version
    };
    assert_eq!(version_of(&saxpy("gfx942")), 6);
    for version in 4..=6 {
        let mut asking = saxpy("gfx942");
        asking.options.code_object_version = version;
        assert_eq!(version_of(&asking), version);

        let flag = format!("!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}");
        let flagged = format!("{}!llvm.module.flags = !{{!0}}\n{flag}", storing_module(1));
        assert_eq!(version_of(&request(flagged, "gfx942")), version);
    }
}

#[test]
fn each_kind_of_output_is_what_its_tool_reads() {
    let server = Server::shared();
    let [hsaco, object, assembly, ir] = [Emit::Hsaco, Emit::Object, Emit::Assembly, Emit::Llvm]
        .map(|emit| {
            let mut request = saxpy("gfx942");
            request.emit = emit;
            server.compile(&request).accepted()
        });
    let kind = |elf: &[u8]| object::File::parse(elf).unwrap().kind();
    assert_eq!(kind(&hsaco.output), ObjectKind::Dynamic);
    assert_eq!(kind(&object.output), ObjectKind::Relocatable);

    let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"];
    let assembled = llvm("llvm-mc", flags, assembly.text());
    let generated = llvm("llc", ["-O3", "-filetype=obj"], ir.text());
    for elf in [&*object.output, &assembled, &generated] {
        assert!(object::File::parse(elf).unwrap().symbol_by_name("saxpy.kd").is_some());
    }
    for other in [object, assembly, ir] {
        assert_eq!(other.report.kernels, hsaco.report.kernels);
    }
}

#[test]
fn the_report_agrees_with_the_metadata() {
    let body = "%slot = alloca [16 x i32], addrspace(5)
        store volatile i32 1, ptr addrspace(5) %slot
        store volatile i32 2, ptr addrspace(3) @tile
        call void asm sideeffect \"\", \"~{v37},~{a5},~{s41}\"()";
    let ir = format!("@tile = addrspace(3) global [768 x i32] poison\n{}", kernel("busy", body));
    let compiled = compile(ir, "gfx90a").accepted();
    let (kernel, notes) = (&compiled.report.kernels[0], readelf("--notes", &compiled.output));
    let notes = notes.split_whitespace().collect::<Vec<_>>().join(" ");
    for (key, value, at_least) in [
        ("vgpr_count", kernel.vgprs, 38 + 6),
        ("agpr_count", kernel.agprs, 6),
        ("sgpr_count", kernel.sgprs, 42),
        ("group_segment_fixed_size", kernel.lds_bytes, 3072),
        ("private_segment_fixed_size", kernel.scratch_bytes, 4),
        ("max_flat_workgroup_size", kernel.max_work_group_size, 1024),
    ] {
        assert!(
            value >= at_least && notes.contains(&format!(".{key}: {value} ")),
            "{key}: {notes}"
        );
    }
    let compiler = compiled.report.compiler.unwrap();
    assert!(compiler.llvm.starts_with("22.") && compiler.linker.contains("LLD"), "{compiler:?}");
}
