//! Batches: they change no byte of a reply, and what their units share is in the code object once.

use std::fs;

use object::{Object, ObjectSection, ObjectSymbol};
use wavesmith_client::{Compiled, Request, proto::RegisterLimit};

use crate::{
    operation::{MONITORED, assert_metrics},
    support::*,
};

const GPU: &str = "gfx942";

fn kernels(count: usize, body: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| kernel(&format!("k{index}"), &body(index))).collect()
}

fn sizes(compiled: &Compiled, name: &str) -> Vec<u64> {
    let file = object::File::parse(&*compiled.output).unwrap();
    file.symbols().filter(|each| each.name() == Ok(name)).map(|each| each.size()).collect()
}

/// Compiles it in one batch and unit by unit, and returns the one reply that both give.
fn together_and_alone(request: &Request) -> Compiled {
    let [together, alone] = [["--workers", "1"], ["--keep-ir", "kept"]]
        .map(|flags| Server::with(flags).compile(request));
    assert!(together.output == alone.output, "{}", together.messages());
    assert_eq!(together.report.diagnostics, alone.report.diagnostics);
    assert_eq!(together.report.kernels, alone.report.kernels);
    together
}

#[test]
fn many_kernels_take_one_step_and_are_counted_apart() {
    let server = Server::with(["--workers", "1"].iter().chain(&MONITORED));
    let module = kernels(20, |index| format!("store i32 {index}, ptr addrspace(1) %out"));
    let stats = server.compile(&request(module, GPU)).accepted().report.stats.unwrap();
    assert_eq!((stats.units_compiled, stats.units_total), (20, 20));
    assert_metrics(&server, &[r#"step_seconds_count{step="emit"} 1"#, "units_compiled_total 20"]);
}

#[test]
fn a_callee_and_a_table_are_there_once_and_their_twins_stay_apart() {
    let callee = |name| {
        format!(
            "@{name}_table = internal unnamed_addr addrspace(4) constant [4 x i32] [i32 3, i32 1, i32 4, i32 1]
             define internal i32 @{name}(i32 %x) noinline {{
               %p = getelementptr i32, ptr addrspace(4) @{name}_table, i32 %x
               %y = load i32, ptr addrspace(4) %p
               %more = icmp ne i32 %y, 1
               br i1 %more, label %again, label %done
             again:
               %z = call i32 @{name}(i32 %y)
               %w = udiv i32 %z, %x
               ret i32 %w
             done:
               ret i32 %x
             }}\n"
        )
    };
    let body = |index| {
        let callee = ["left", "right"][index % 2];
        format!(
            "%x = load i32, ptr addrspace(1) %out\n%y = call i32 @{callee}(i32 %x)
             store i32 %y, ptr addrspace(1) %out"
        )
    };
    let compiled =
        together_and_alone(&request(callee("left") + &callee("right") + &kernels(6, body), GPU));
    assert_eq!(compiled.report.stats.unwrap().units_total, 6);
    for name in ["left", "right", "left_table", "right_table"] {
        assert_eq!(sizes(&compiled, name).len(), 1, "{name}");
    }
}

fn check_padding(server: &Server) {
    let capabilities = block_on(server.client.capabilities()).unwrap();
    let plain = kernels(3, |_| String::new());
    let instance = |name| {
        format!(
            "${name} = comdat any\ndefine weak_odr amdgpu_kernel void @{name}() comdat {{\nret void\n}}\n"
        )
    };
    let instances = ["a", "b", "c"].map(instance).concat();
    let on_each_gpu = capabilities.gpus.iter().map(|gpu| (&plain, &gpu.name[..]));
    for (module, gpu) in on_each_gpu.chain([(&instances, GPU)]) {
        let mut request = request(module, gpu);
        let [cut, whole] = [false, true].map(|is_whole| {
            request.options.whole_module = is_whole;
            let compiled = server.compile(&request).accepted();
            let file = object::File::parse(&*compiled.output).unwrap();
            let code = file.section_by_name(".text").unwrap().data().unwrap();
            (code.len(), code[2 * 256..].to_vec())
        });
        assert_eq!(cut, whole, "{gpu}");
    }
}

#[test]
fn code_is_padded_once_as_llvm_22_does() {
    check_padding(&Server::shared());
}

#[test]
fn code_is_padded_once_as_llvm_23_does_needs_conda() {
    check_padding(&Server::both_engines());
}

#[test]
fn what_llvm_decides_for_a_whole_module_does_not_show() {
    let passing = |pointer: &str| format!("store ptr {pointer}, ptr addrspace(1) %out");
    let counting = |name: &str| {
        format!(
            "%n = load i32, ptr addrspace(1) {name}\n%m = add i32 %n, 1\nstore i32 %m, ptr addrspace(1) {name}\nstore i32 %n, ptr addrspace(1) %out"
        )
    };
    let calling = |call: &str| {
        format!(
            "%x = load float, ptr addrspace(1) %out\n%y = call float {call}\nstore float %y, ptr addrspace(1) %out"
        )
    };
    let wrapped = |pointer: &str| {
        format!("%p = addrspacecast ptr {pointer} to ptr\ncall void @wrapper(ptr %p)")
    };
    for (prelude, bodies) in [
        (
            "define internal float @_Z5rootnfi(float %x, i32 %n) noinline {\n%y = fmul float %x, 3.0\nret float %y\n}
             define internal float @_Z4cbrtf(float %x) {\n%y = fmul float %x, 1234.0\nret float %y\n}",
            [calling("@_Z5rootnfi(float %x, i32 3)"), calling("@_Z4cbrtf(float %x)")],
        ),
        (
            "@tile = internal addrspace(3) global i32 poison
             define internal void @leaf(ptr %p) noinline {\n%x = atomicrmw add ptr %p, i32 1 monotonic\nret void\n}
             define internal void @wrapper(ptr %p) {\ncall void @leaf(ptr %p)\nret void\n}",
            [wrapped("addrspace(1) %out"), wrapped("addrspace(3) @tile")],
        ),
        (
            "@x = internal addrspace(1) global [2 x i32] zeroinitializer\n@x.0 = internal addrspace(1) global i32 0",
            [counting("@x"), counting("@x.0")],
        ),
        ("@p = internal constant i32 1\n@q = internal constant i32 1", [passing("@p"), passing("@q")]),
    ] {
        let module = format!("{prelude}\n{}", kernels(2, |index| bodies[index].clone()));
        together_and_alone(&request(module, GPU)).accepted();
    }
}

#[test]
fn a_neighbours_constant_does_not_change_how_reciprocals_are_folded() {
    let inverse = |number: &str| {
        format!("%r = call float @inverse(float {number})\nstore float %r, ptr addrspace(1) %out")
    };
    let merged = format!(
        "%x = load volatile float, ptr addrspace(1) %out\n%is.zero = fcmp oeq float %x, 0.0
         br i1 %is.zero, label %zero, label %other
         zero:\nstore volatile i8 1, ptr addrspace(1) %out\nstore volatile i8 2, ptr addrspace(1) %out
         {}\nret void
         other:\nstore volatile i16 3, ptr addrspace(1) %out\n{}",
        inverse("2.0").replace("%r", "%half"),
        inverse("%x"),
    );
    let bodies = [merged, inverse("4.0")];
    let module = "define internal float @inverse(float %x) {
          %r = call float @llvm.amdgcn.rcp(float %x)\nret float %r\n}\n"
        .to_owned()
        + &kernels(2, |index| bodies[index].clone());
    together_and_alone(&request(module, GPU)).accepted();
}

#[test]
fn a_neighbours_required_size_costs_an_unoptimised_callee_no_repair() {
    let body = "%n = call i32 @lane()\nstore i32 %n, ptr addrspace(1) %out";
    let module = "define internal i32 @lane() noinline {
          %y = call i32 @llvm.amdgcn.workitem.id.y()\n%x = call i32 @llvm.amdgcn.workitem.id.x()
          %both = and i32 %x, %y\nret i32 %both\n}
        define amdgpu_kernel void @sized() !reqd_work_group_size !0 {\nret void\n}
        !0 = !{i32 64, i32 2, i32 1}\n"
        .to_owned()
        + &kernel("k", body);
    let mut request = request(module, GPU);
    request.options.no_opt = true;
    together_and_alone(&request).accepted();
}

#[test]
fn lds_that_nothing_reads_takes_no_room() {
    let callee = "@tile = internal addrspace(3) global [64 x i32] poison
        define internal i32 @f(i32 %i, i1 %reads) {
          %p = getelementptr i32, ptr addrspace(3) @tile, i32 %i
          store i32 1, ptr addrspace(3) %p
          %x = load i32, ptr addrspace(3) @tile
          %y = select i1 %reads, i32 %x, i32 0
          ret i32 %y
        }\n";
    let body = |index| {
        format!(
            "%i = load i32, ptr addrspace(1) %out\n%y = call i32 @f(i32 %i, i1 {})
             store i32 %y, ptr addrspace(1) %out",
            index == 1
        )
    };
    let compiled =
        together_and_alone(&request(callee.to_owned() + &kernels(3, body), GPU)).accepted();
    assert_eq!(Vec::from_iter(compiled.report.kernels.iter().map(|it| it.lds_bytes)), [0, 256, 0]);
}

/// The callee finds the tile at another address in each kernel, so its copies differ.
#[test]
fn a_kernel_keeps_the_copy_of_a_callee_that_was_made_for_it() {
    let prelude = "@tile = internal addrspace(3) global i32 poison
        @wide = internal addrspace(3) global [64 x i128] poison, align 16
        define internal void @touch() noinline {\nstore volatile i32 1, ptr addrspace(3) @tile\nret void\n}
        define internal void @other() noinline {\nstore volatile i32 1, ptr addrspace(3) @wide\nret void\n}\n";
    let bodies =
        ["call void @touch()", "call void @touch()", "call void @touch()\ncall void @other()", ""];
    let module = prelude.to_owned() + &kernels(4, |index| bodies[index].into());
    let compiled = together_and_alone(&request(module, GPU)).accepted();
    assert_eq!(sizes(&compiled, "touch").len(), 2);
    let lds: Vec<_> = compiled.report.kernels.iter().map(|kernel| kernel.lds_bytes).collect();
    assert_eq!(lds, [4, 4, 1032, 0]);
}

#[test]
fn a_shared_callee_owes_nothing_to_the_callers_in_its_batch() {
    let callee = "define internal i32 @f(ptr %p, i32 %scale) noinline {
          %x = load i32, ptr %p
          %y = udiv i32 %x, %scale
          store i32 %y, ptr %p
          ret i32 %y
        }\n";
    let body = |index| {
        let kept = if index == 0 { "store i32 %y, ptr addrspace(1) %out" } else { "" };
        format!(
            "%p = addrspacecast ptr addrspace(1) %out to ptr
             %y = call i32 @f(ptr %p, i32 {})\n{kept}",
            index + 2
        )
    };
    let mut request = request(callee.to_owned() + &kernels(3, body), GPU);
    assert_eq!(sizes(&together_and_alone(&request).accepted(), "f").len(), 1);

    let server = Server::start();
    server.compile(&request).accepted();
    let limit = RegisterLimit { kernel: "k1".into(), vgprs: Some(48), sgprs: None };
    request.options.register_limits = vec![limit];
    let limited = server.compile(&request).accepted();
    assert_eq!(limited.report.stats.unwrap().units_compiled, 1);
    assert!(limited.output == together_and_alone(&request).output);
}

#[test]
fn a_number_that_all_callers_pass_reaches_a_shared_callee() {
    let size = |first: u32| {
        let callee = "define internal i32 @f(i32 %x, i32 %by) noinline {\n%y = udiv i32 %x, %by\nret i32 %y\n}\n";
        let body = |index| {
            format!(
                "%x = load i32, ptr addrspace(1) %out\n%y = call i32 @f(i32 %x, i32 {})
                 store i32 %y, ptr addrspace(1) %out",
                if index == 0 { first } else { 8 }
            )
        };
        sizes(&compile(callee.to_owned() + &kernels(3, body), GPU).accepted(), "f")[0]
    };
    assert!(size(8) <= 16 && size(7) > 64);
}

#[test]
fn a_number_reaches_a_loop_behind_a_shared_wrapper() {
    let callees = "define internal void @fill(ptr addrspace(1) %p, i32 %count) {
        entry:
          br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          store volatile i32 %i, ptr addrspace(1) %p
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, %count
          br i1 %more, label %loop, label %end
        end:
          ret void
        }
        define internal void @wrapper(ptr addrspace(1) %p) alwaysinline {
          call void @fill(ptr addrspace(1) %p, i32 4) noinline
          ret void
        }\n";
    let body = |_| "call void @wrapper(ptr addrspace(1) %out)".to_owned();
    let size =
        |callees: String| sizes(&compile(callees + &kernels(3, body), GPU).accepted(), "fill")[0];
    assert!(size(callees.replace("i32 4)", "i32 1)")) < size(callees.to_owned()));
}

/// Compiles kernels `k0` and `k1` with these bodies, and an idle `k2`. Their figures must be those of the
/// whole module.
fn check_against_whole(callees: &str, bodies: [&str; 2], units: u32) {
    let body = |index| bodies.get(index).map_or(String::new(), |body: &&str| body.to_string());
    let mut request = request(callees.to_owned() + &kernels(3, body), GPU);
    let cut = together_and_alone(&request).accepted();
    request.options.whole_module = true;
    let whole = Server::shared().compile(&request).accepted();
    let figures = |compiled: &Compiled| {
        Vec::from_iter(compiled.report.kernels.iter().map(|it| (it.vgprs, it.scratch_bytes)))
    };
    assert_eq!(figures(&cut), figures(&whole));
    let stats = cut.report.stats.unwrap();
    assert_eq!((stats.units_compiled, stats.units_total), (units, units));
}

#[test]
fn kernels_are_joined_if_a_callee_could_take_their_variable_in_registers() {
    let callees = "define internal i32 @read(ptr %p) noinline {
          %x = load i32, ptr %p
          %y = mul i32 %x, %x
          ret i32 %y
        }
        define internal i32 @wrapper(ptr %p) {\n%y = call i32 @read(ptr %p)\nret i32 %y\n}
        define internal i32 @other(ptr %p) {\n%y = call i32 @read(ptr %p)\nret i32 %y\n}\n";
    let body = "%slot = alloca i32, addrspace(5)
        %p = addrspacecast ptr addrspace(5) %slot to ptr
        %x = load i32, ptr addrspace(1) %out
        store i32 %x, ptr %p
        %y = call i32 @wrapper(ptr %p)
        store i32 %y, ptr addrspace(1) %out";
    check_against_whole(callees, [body, &body.replace("@wrapper", "@other")], 2);
}

#[test]
fn a_kernel_with_the_only_call_that_is_left_inlines_it() {
    let stores: String =
        (0..900).map(|n| format!("store volatile i32 {n}, ptr addrspace(1) %p\n")).collect();
    let callee = format!(
        "define internal void @f(ptr addrspace(1) %p, i1 %all) {{
           br i1 %all, label %long, label %end
         long:\n{stores}br label %end
         end:\nret void\n}}\n"
    );
    let call = |all| format!("call void @f(ptr addrspace(1) %out, i1 {all})");
    check_against_whole(&callee, [&call(false), &call(true)], 3);
}

#[test]
fn an_illegal_call_that_no_caller_can_reach_is_no_error() {
    let callee = "define internal void @f(i32 %kind) noinline {
          %is_new = icmp eq i32 %kind, 1
          br i1 %is_new, label %new, label %end
        new:
          call void @llvm.amdgcn.s.barrier.signal(i32 -1)
          br label %end
        end:
          fence seq_cst
          ret void
        }\n";
    let body = "%slot = alloca i32, addrspace(5)
        store i32 0, ptr addrspace(5) %slot
        %kind = load i32, ptr addrspace(5) %slot
        call void @f(i32 %kind)";
    check_against_whole(callee, [body; 2], 3);
}

#[test]
fn a_switch_that_nothing_sets_costs_no_scratch() {
    let body = "%slot = alloca [99 x i32], addrspace(5)
        %is_on = load i1, ptr addrspace(1) @switch
        br i1 %is_on, label %on, label %end
      on:
        store volatile i32 1, ptr addrspace(5) %slot
        br label %end
      end:";
    check_against_whole("@switch = internal addrspace(1) global i1 false\n", [body; 2], 4);
}

/// The attribute puts both tables in one section, of which the second request wants only a part.
#[test]
fn an_outdated_variable_does_not_come_along_with_its_section() {
    let module = |value: u32| {
        let table = |index, value| {
            format!(
                "@t{index} = internal unnamed_addr addrspace(4) constant i32 {value} \"rodata-section\"=\"own\"\n"
            )
        };
        let body = |index| format!("store ptr addrspace(4) @t{index}, ptr addrspace(1) %out");
        request(table(0, 1) + &table(1, value) + &kernels(2, body), GPU)
    };
    let server = Server::with(["--workers", "1"]);
    server.compile(&module(2)).accepted();
    assert!(server.compile(&module(3)).accepted().output == together_and_alone(&module(3)).output);
}

#[test]
fn a_pointer_that_nothing_reads_joins_no_kernels() {
    let units = |afterwards: &str| {
        let body = format!(
            "%slot = alloca ptr, addrspace(5)\nstore ptr @f, ptr addrspace(5) %slot\n{afterwards}"
        );
        let module =
            "define internal void @f() {\nret void\n}\n".to_owned() + &kernels(3, |_| body.clone());
        together_and_alone(&request(module, GPU)).accepted().report.stats.unwrap().units_total
    };
    assert_eq!(units("call void @f()"), 3);
    assert_eq!(
        units("%f = load ptr, ptr addrspace(5) %slot\nstore ptr %f, ptr addrspace(1) %out"),
        1
    );
}

#[test]
fn llvms_warnings_stay_with_their_kernels() {
    let unrolled = "br label %loop
        loop:
          %x = load volatile i32, ptr addrspace(1) %out
          call void @llvm.amdgcn.s.barrier()
          %more = icmp ne i32 %x, 0
          br i1 %more, label %loop, label %done, !llvm.loop !0
        done:";
    let greedy = "define amdgpu_kernel void @greedy() \"amdgpu-waves-per-eu\"=\"8\" \"amdgpu-flat-work-group-size\"=\"1,64\" {
          store volatile i8 1, ptr addrspace(3) @tile
          ret void
        }
        @tile = internal addrspace(3) global [60000 x i8] poison\n";
    let rest =
        kernel("quiet", "") + "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.unroll.full\"}\n";
    let server = Server::with(["--workers", "1"].iter().chain(&MONITORED));
    let warned = |module: &str| {
        let compiled = server.compile(&request(module, GPU)).accepted();
        let llvms = compiled.report.diagnostics.iter().filter(|each| each.code == "llvm");
        llvms.map(|each| each.function.clone()).collect::<Vec<_>>()
    };
    assert_eq!(
        warned(&[&kernel("looping", unrolled), greedy, &rest].concat()),
        ["looping", "greedy"]
    );
    assert_eq!(warned(&rest), [""; 0]);
    assert_metrics(&server, &[r#"step_seconds_count{step="emit"} 1"#]);
}

#[test]
fn an_error_in_one_kernel_leaves_the_others_cached() {
    let server = Server::with(["--workers", "1"]);
    let module = |text: &str| {
        let assembly = format!("call void asm sideeffect \"{text}\", \"\"()");
        request(kernels(4, |index| if index == 2 { assembly.clone() } else { String::new() }), GPU)
    };
    assert!(server.compile(&module("s_nonsense")).report.refused);
    assert_eq!(
        server.compile(&module("s_nop 0")).accepted().report.stats.unwrap().units_compiled,
        1
    );
}

#[test]
fn a_unit_whose_batch_is_gone_from_the_cache_is_compiled_again() {
    let mut server = Server::with(["--workers", "1"]);
    let module = |count| request(kernels(count, |_| String::new()), GPU);
    server.compile(&module(4)).accepted();
    assert!(server.stop(rustix::process::Signal::TERM));
    let objects =
        server.cache_entries().into_iter().filter(|it| contains(&fs::read(it).unwrap(), "\x7fELF"));
    objects.for_each(|path| fs::remove_file(path).unwrap());
    server.restart(rustix::process::Signal::TERM);
    assert_eq!(server.compile(&module(3)).accepted().report.stats.unwrap().units_compiled, 3);
}

#[test]
fn conformance_real_modules_are_the_same_in_batches_and_alone() {
    for (path, gpu) in [
        ("hip/solver_g.gfx942.bc", "gfx942"),
        ("hip/primitives_small.gfx1100.bc", "gfx1100"),
        ("opencl/imaging_g.gfx90a.bc", "gfx90a"),
        ("rocprim/scan.gfx90a.bc", "gfx90a"),
    ] {
        let Some(path) = shared(&format!("corpus/{path}")) else { return };
        together_and_alone(&request(fs::read(path).unwrap(), gpu)).accepted();
    }
}
