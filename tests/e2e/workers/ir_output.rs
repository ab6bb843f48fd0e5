//! IR comes back whatever becomes of the code generator.

use std::fs;

use wavesmith_client::proto::Emit;

use crate::support::*;

#[test]
fn a_failure_to_generate_code_is_a_warning_beside_the_ir() {
    let server = Server::start();
    let newer = "%id = call i32 @llvm.amdgcn.workitem.id.x()
        %x = call i32 @llvm.amdgcn.permlane64(i32 %id)
        store i32 %x, ptr addrspace(1) %out";
    let preset = "@tile = addrspace(3) global i32 1\n".to_owned()
        + &kernel("k", "store volatile i32 2, ptr addrspace(3) @tile");
    for (ir, code) in [
        (assembly_module("no_such_instruction"), "llvm"),
        (assembly_module("s_nop $9"), "llvm"),
        (kernel("k", newer), "illegal-intrinsic"),
        (preset, "unsupported"),
    ] {
        let mut request = request(&ir, "gfx942");
        server.compile(&request).refused(code);
        request.emit = Emit::Llvm;
        let compiled = server.compile(&request).accepted();
        assert!(
            compiled.messages().contains(&format!("warning[{code}]")),
            "{}",
            compiled.messages()
        );
        assert!(
            compiled.text().contains("define amdgpu_kernel") && compiled.report.kernels.is_empty()
        );
    }
}

#[test]
fn the_command_writes_the_ir_that_brought_llvm_down() {
    let server = Server::with(["--reproducers", "kept"]);
    let arguments = ["compile", "-", "--gpu", "gfx942", "--emit", "llvm", "-o", "out.ll"];
    let finished = server
        .wavesmith(arguments)
        .args(["--report", "-"])
        .run_with_input(assembly_module("s_nop $9"))
        .exited(0);
    assert!(finished.stderr.contains("warning[llvm]"), "{}", finished.stderr);
    assert!(finished.text().contains(r#""kind": "llvm_gave_up""#), "{}", finished.text());
    assert!(fs::read_to_string(server.folder().join("out.ll")).unwrap().contains("s_nop $9"));
    assert_eq!(fs::read_dir(server.folder().join("kept")).unwrap().count(), 1);
}
