use std::io::Write;
use std::process::{Command, Stdio};

/// Runs a tool that reads all of its standard input before it writes.
pub fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let child =
        Command::new(tool).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    output.stdout
}

pub fn compile_for(gpu: &str, ir: &str) -> Vec<u8> {
    let arguments = ["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", gpu];
    run("llc-22", &arguments, ir.as_bytes())
}

pub fn compile(ir: &str) -> Vec<u8> {
    compile_for("gfx942", ir)
}

/// `name` is in LLVM's spelling.
pub fn kernel(name: &str, body: &str) -> String {
    format!("define amdgpu_kernel void @\"{name}\"(ptr addrspace(1) %p) {{\n{body}\nret void\n}}\n")
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}
