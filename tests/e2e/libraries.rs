//! Libraries that a request brings, and ROCm's device libraries.

use wavesmith_client::{Request, proto::Emit};

use crate::support::*;

fn caller() -> Request {
    let body = "%n = call i32 @outer()\nstore i32 %n, ptr addrspace(1) %out";
    let mut request = request(kernel("caller", body) + "declare i32 @outer()", "gfx942");
    request.emit = Emit::Llvm;
    request
}

#[test]
fn libraries_may_need_each_other_in_either_order() {
    let first = "define i32 @outer() { %n = call i32 @middle() ret i32 %n }
        define i32 @inner() { ret i32 4321 }
        declare i32 @middle()";
    let second = "define i32 @middle() { %n = call i32 @inner() ret i32 %n }
        declare i32 @inner()";
    let (first, second) = (module(first), module(llvm("llvm-as", [], second)));
    let server = Server::shared();
    for libraries in [vec![first.clone(), second.clone()], vec![second, first]] {
        let mut request = caller();
        request.libraries = libraries;
        let compiled = server.compile(&request).accepted();
        assert!(compiled.text().contains("store i32 4321"), "{}", compiled.text());
    }
}

#[test]
fn a_changed_library_is_a_miss() {
    let server = Server::shared();
    for number in [111, 222] {
        let libraries = vec![module(format!("define i32 @outer() {{ ret i32 {number} }}"))];
        let mut request = caller();
        request.libraries = libraries;
        let compiled = server.compile(&request).accepted();
        assert!(compiled.text().contains(&format!("store i32 {number}")), "{}", compiled.text());
    }
}

mod needs_conda {
    use wavesmith_client::proto::MathControls;

    use super::*;

    const FOLDER: &str = "device-libs/lib/amdgcn/bitcode";

    const MATH: &str = "
        define amdgpu_kernel void @wave(ptr addrspace(1) %out, float %x) {
          %id = call i64 @__ockl_get_global_id(i32 0)
          %sine = call float @__ocml_sin_f32(float %x)
          %power = call float @__ocml_exp_f32(float %sine)
          %sum = call float @__ockl_wfred_add_f32(float %power)
          %place = getelementptr float, ptr addrspace(1) %out, i64 %id
          store float %sum, ptr addrspace(1) %place
          ret void
        }
        declare i64 @__ockl_get_global_id(i32)
        declare float @__ocml_sin_f32(float)
        declare float @__ocml_exp_f32(float)
        declare float @__ockl_wfred_add_f32(float)";

    fn server() -> Server {
        Server::with(["--device-libs".as_ref(), conda_tool(FOLDER).as_os_str()])
    }

    #[test]
    fn device_libraries_are_linked_at_every_level() {
        let server = server();
        let listed = block_on(server.client.capabilities()).unwrap().device_libraries;
        assert!(listed.contains(&"ocml.bc".to_owned()), "{listed:?}");
        for (gpu, size) in [("gfx803", 64), ("gfx942", 64), ("gfx1100", 32), ("gfx1201", 64)] {
            for level in [0, 3] {
                let mut request = request(MATH, gpu);
                request.options.opt_level = Some(level);
                request.options.wavefront_size = size;
                let compiled = server.compile(&request).accepted();
                assert_eq!(exported_symbols(&compiled.output), ["wave", "wave.kd"], "{gpu}");
                assert_eq!(compiled.report.kernels[0].wavefront_size, size);
            }
        }
    }

    #[test]
    fn math_controls_reach_the_device_libraries() {
        let server = server();
        for level in [0, 3] {
            let [exact, fast] = [false, true].map(|finite_only| {
                let mut request = request(MATH, "gfx942");
                request.options.opt_level = Some(level);
                request.options.math = Some(MathControls { finite_only, ..Default::default() });
                server.compile(&request).accepted().output
            });
            assert!(exact != fast, "-O{level}");
        }
    }

    #[test]
    fn device_libraries_may_come_with_the_request() {
        let server = Server::shared();
        let mut request = request(MATH, "gfx942");
        assert!(server.compile(&request).refused("undefined-symbol").notes[0].contains("--link"));

        let read = |name| module(std::fs::read(conda_tool(FOLDER).join(name)).unwrap());
        request.libraries = vec![read("ockl.bc"), read("ocml.bc")];
        let compiled = server.compile(&request).accepted();
        assert_eq!(exported_symbols(&compiled.output), ["wave", "wave.kd"]);
    }
}
