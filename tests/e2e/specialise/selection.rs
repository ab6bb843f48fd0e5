//! Only the kernels that are named, and what that does to the caches.

use wavesmith_client::proto::{Emit, RegisterLimit};

use super::*;

const OVERLOADS: &str = "
    __device__ int counter;
    __global__ void fill(int* out, int x, int unused) { *out = x; }
    __global__ void fill(float* out) { *out = counter++; }
    template <int N> __global__ void put(int* out) { *out = N; }
    template __global__ void put<3>(int*);";
const FILL: &str = "_Z4fillPiii";

fn only(module: impl AsRef<[u8]>, kernels: &[&str]) -> Request {
    let mut request = request(module, "gfx942");
    request.options.kernels = kernels.iter().map(|&name| name.into()).collect();
    request
}

fn filling(module: &[u8], x: &str, unused: &str) -> Request {
    let mut request = only(module, &[FILL]);
    let facts = arguments([value("1", text(x)), value("2", text(unused))]);
    request.options.specializations.push(Specialization { kernel: "fill".into(), ..facts });
    request
}

under_each_engine!(the_output_has_only_the_named_kernels_and_the_hosts_variables);

fn the_output_has_only_the_named_kernels_and_the_hosts_variables(llvm: u32) {
    let server = Server::up_to_llvm(llvm, ["--workers", "1"]);
    for flag in ["-g0", "-g"] {
        let mut request = only(hip(OVERLOADS, flag), &["put<3>", "fill(int*, int, int)"]);
        let compiled = server.compile(&request).accepted();
        assert_eq!(compiled.kernel_names(), [FILL, "_Z3putILi3EEvPi"]);
        let symbols = exported_symbols(&compiled.output);
        assert!(symbols.len() == 5 && symbols.contains(&"counter".into()), "{symbols:?}");
        request.emit = Emit::Object;
        assert_eq!(server.compile(&request).accepted().kernel_names(), compiled.kernel_names());
    }
}

#[test]
fn a_name_must_fit_one_kernel() {
    let (server, module) = (Server::shared(), hip(OVERLOADS, "-g0"));
    let compiled = server.compile(&only(&module, &["fill"]));
    let notes = compiled.refused("unknown-kernel").notes.join("\n");
    assert!(notes.contains(FILL) && notes.contains("fill(float*)"), "{notes}");
    let compiled = server.compile(&only(&module, &["put<4>"]));
    assert!(compiled.refused("unknown-kernel").message.contains("`put<4>`"));

    let limited = |name: &str| {
        let mut request = only(&module, &[]);
        let limit = RegisterLimit { kernel: name.into(), vgprs: Some(32), sgprs: None };
        request.options.register_limits.push(limit);
        server.compile(&request)
    };
    assert_eq!(limited("put<3>").accepted().report.register_limits[0].kernel, "_Z3putILi3EEvPi");
    limited("fill").refused("register-limit").assert_says("ambiguous_symbol(fill, 2, kernel)");
}

#[test]
fn used_lists_aliases_and_faults_of_other_kernels_hold_nothing_back() {
    let ir = kernel("k", "")
        + &kernel("broken", "call void @missing()")
        + r#"declare void @missing()
        @twin = alias void (ptr addrspace(1)), ptr @k
        @llvm.used = appending global [2 x ptr] [ptr @broken, ptr @k], section "llvm.metadata""#;
    for name in ["k", "twin"] {
        let compiled = Server::shared().compile(&only(&ir, &[name])).accepted();
        assert_eq!(compiled.kernel_names(), [name]);
    }
}

#[test]
fn libraries_are_linked_before_the_kernels_are_chosen() {
    let ir = kernel("k", "call void @set(ptr addrspace(1) %out)")
        + "declare void @set(ptr addrspace(1))";
    for number in [41, 42] {
        let mut request = only(&ir, &["k"]);
        request.libraries.push(module(format!(
            "define void @set(ptr addrspace(1) %p) {{
               store i32 {number}, ptr addrspace(1) %p
               ret void
             }}"
        )));
        request.emit = Emit::Llvm;
        let compiled = Server::shared().compile(&request).accepted();
        assert!(compiled.text().contains(&format!("store i32 {number}")));
    }
}

#[test]
fn a_module_is_reduced_once_and_only_values_that_are_read_compile_anew() {
    let server = Server::with_variables(["--workers", "1"], &[("WAVESMITH_LOG", "debug".as_ref())]);
    let module = hip(OVERLOADS, "-g0");
    let compile = |x, unused| server.compile(&filling(&module, x, unused)).accepted();
    let compiled = |reply: &wavesmith_client::Compiled| reply.report.stats.unwrap().units_compiled;

    let (first, other) = (compile("1", "0"), compile("2", "0"));
    assert!(compiled(&other) == 1 && other.output != first.output);
    let unread = compile("0x1", "5");
    assert!(compiled(&unread) == 0 && unread.output == first.output);
    assert!(compile("1", "0").is_cached());
    // One step to select, and one to read for each of the three.
    let is_read = |line: &&str| line.contains(" step=read micros=");
    wait_until("the reads are logged", || server.log().lines().filter(is_read).count() >= 4);
    assert_eq!(server.log().lines().filter(is_read).count(), 4);

    let mut fresh = filling(&module, "2", "0");
    fresh.options.no_cache = true;
    assert_eq!(server.compile(&fresh).output, other.output);
}

#[test]
fn facts_about_unread_structures_pointers_and_variables_compile_nothing() {
    let source = r#"
        struct Pair { int first, second; };
        __constant__ int scale;
        extern "C" __global__ void k(int* out, Pair pair, int* spare) { *out = 5; }"#;
    let (server, module) = (Server::start(), hip(source, "-g0"));
    let general = server.compile(&request(&module, "gfx942")).accepted();
    let stated = vec![value("1", text("{1, 2}")), pointer("2", 64, true)];
    let facts = Specialization { arguments: stated, ..variable("scale", text("3")) };
    let special = server.compile(&specialised(&module, facts)).accepted();
    assert_eq!(special.report.stats.unwrap().units_compiled, 0);
    assert_eq!(special.output, general.output);
}

#[test]
fn batches_and_analyses_take_the_same_options() {
    let (server, module) = (Server::shared(), hip(OVERLOADS, "-g0"));
    let requests = ["7", "8", "oops"].map(|x| filling(&module, x, "0"));
    let mut batch = server.client.compile_batch(&requests);
    for _ in &requests {
        let (index, reply) = block_on(batch.next()).unwrap();
        let reply = reply.unwrap();
        assert_eq!(reply.report.refused, index == 2);
        assert_eq!(reply.output, server.compile(&requests[index]).output);
    }

    let mut request = requests[0].clone();
    request.options.specializations[0].work_group_size = Some(Extent { x: 96, y: 0, z: 0 });
    let report = block_on(server.client.analyze(&request)).unwrap();
    let [kernel] = &report.functions[..] else { panic!("{report:?}") };
    assert_eq!(kernel.attributes["amdgpu-flat-work-group-size"], "96,96");
    assert!(block_on(server.client.analyze(&requests[2])).unwrap().refused);
}

#[test]
fn the_kernels_that_the_runtime_launches_stay() {
    let others = r#"
        @handle = internal addrspace(1) externally_initialized constant {ptr addrspace(1), i32, i32} zeroinitializer, section ".amdgpu.kernel.runtime.handle"
        @llvm.used = appending addrspace(1) global [2 x ptr] [ptr @block, ptr addrspacecast (ptr addrspace(1) @handle to ptr)], section "llvm.metadata"
        define internal amdgpu_kernel void @block() !associated !0 { ret void }
        define weak_odr amdgpu_kernel void @amdgcn.device.init() "device-init" { ret void }
        !0 = !{ptr addrspace(1) @handle}
    "#;
    let enqueues = kernel("k", "store ptr addrspace(1) @handle, ptr addrspace(1) %out");
    let request = only(enqueues + &storing_module(1) + others, &["k"]);
    let compiled = Server::shared().compile(&request).accepted();
    for (name, stays) in [("block.kd", true), ("amdgcn.device.init.kd", true), ("store.kd", false)]
    {
        assert_eq!(contains(&compiled.output, name), stays, "{name}");
    }
}
