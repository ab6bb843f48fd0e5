//! Small modules.

use super::Run;

/// A kernel with the argument `ptr addrspace(1) %out`.
pub fn kernel(name: &str, body: &str) -> String {
    format!("define amdgpu_kernel void @{name}(ptr addrspace(1) %out) {{\n{body}\nret void\n}}\n")
}

/// A module whose kernel `@store` stores this number. Different numbers give different code.
pub fn storing_module(number: u32) -> String {
    kernel("store", &format!("store i32 {number}, ptr addrspace(1) %out"))
}

/// A module whose kernel holds these lines of assembly, which run in the `emit` step.
pub fn assembly_module(lines: &str) -> String {
    let escaped = lines.replace('"', "\\22").replace('\n', "\\0A");
    kernel("assembly", &format!("call void asm sideeffect \"{escaped}\", \"\"()"))
}

/// A module that keeps LLVM in the `emit` step for ever, in constant memory.
pub fn hanging_module() -> String {
    assembly_module(".rept 0x7fffffffffffffff\n.endr")
}

/// Takes the second text of each `«a|b»` whose number `is_changed` accepts, and the first of any other.
pub fn choose(template: &str, is_changed: impl Fn(usize) -> bool) -> String {
    let mut parts = template.split('«');
    let mut text = parts.next().unwrap().to_owned();
    for (place, part) in parts.enumerate() {
        let (options, rest) = part.split_once('»').unwrap();
        text.extend([options.split('|').nth(is_changed(place).into()).unwrap(), rest]);
    }
    text
}

/// What clang makes of HIP before it optimises, with the device libraries left out.
pub fn hip(source: &str, flag: &str) -> Vec<u8> {
    let source = format!(
        "#define __global__ __attribute__((global))
         #define __device__ __attribute__((device))
         #define __constant__ __attribute__((constant))
         {source}"
    );
    let flags = "-x hip --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output \
                 -nogpulib -nogpuinc -O3 -Xclang -disable-llvm-passes -emit-llvm -c -o - -";
    let mut clang = std::process::Command::new("clang-22");
    clang.arg(flag).args(flags.split_whitespace()).run_with_input(source).exited(0).stdout
}
