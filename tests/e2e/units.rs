//! Cutting modules into units: keys, groups, variables and scheduling.

use std::{fs, time::Duration};

use object::{Object, ObjectSymbol};
use rustix::process::Signal;
use wavesmith_client::{Client, Compiled, Request, proto::Priority};

use crate::support::*;

fn storing(name: &str, number: u32) -> String {
    kernel(name, &format!("store i32 {number}, ptr addrspace(1) %out"))
}

/// Kernels `@a` and `@b` with this body, and `@c`, which has nothing to do with them.
fn trio(prelude: &str, body: &str) -> Request {
    request([prelude, "\n", &kernel("a", body), &kernel("b", body), &storing("c", 1)].concat(), GPU)
}

const GPU: &str = "gfx942";

/// The units compiled, and all units.
fn units(compiled: &Compiled) -> (u32, u32) {
    let stats = compiled.report.stats.unwrap();
    (stats.units_compiled, stats.units_total)
}

fn definitions(compiled: &Compiled, name: &str) -> usize {
    let file = object::File::parse(&*compiled.output).unwrap();
    file.symbols().filter(|each| !each.is_undefined() && each.name() == Ok(name)).count()
}

#[test]
fn keys_ignore_the_rest_of_the_module() {
    let version = |n: u32| {
        let body = format!(
            "%p = getelementptr %pair.{n}, ptr addrspace(4) @.str.{n}, i64 1
             %1 = load i32, ptr addrspace(4) %p, !noundef !{n}0
             %2 = call i32 @callee(i32 %1)
             call void asm sideeffect \"s_nop 0\", \"\"(), !srcloc !{n}1
             store i32 %2, ptr addrspace(1) %out"
        );
        let rest = format!(
            "source_filename = \"{n}.hip\"
             %pair.{n} = type {{ i8, i8 }}
             @__hip_cuid_{n} = addrspace(1) global i8 0
             @.str.{n} = private unnamed_addr addrspace(4) constant [8 x i8] c\"abcdefgh\"
             !{n}0 = !{{}}
             !{n}1 = !{{i64 {n}}}\n"
        );
        (rest, kernel("k", &body))
    };
    let callee = "define i32 @callee(i32 %x) nounwind {\nret i32 %x\n}\n";
    let other = "%0 = type { i32 }\n%1 = type { %0 }
        define amdgpu_kernel void @other(ptr %p) cold {
          store %1 zeroinitializer, ptr %p, !nontemporal !{i32 1}
          ret void
        }\n";
    let server = Server::start();
    let (rest, k) = version(1);
    let first = server.compile(&request([&rest, callee, &k].concat(), GPU)).accepted();
    assert_eq!(units(&first), (1, 1));
    let (rest, k) = version(2);
    let second = server.compile(&request([&rest, other, &k, callee].concat(), GPU)).accepted();
    assert_eq!(units(&second), (1, 2));
}

#[test]
fn two_clients_in_flight_compile_a_common_kernel_once() {
    let server = Server::with(["--step-time", "600"]);
    let with = |own: &str| request(storing("common", 1) + &storing(own, 2), GPU);
    let client = block_on(Client::connect(&server.address().parse().unwrap())).unwrap();
    let workers = server.workers();
    workers.iter().for_each(|worker| worker.pause());
    std::thread::scope(|scope| {
        let first = server.begin(&with("first"));
        let second = scope.spawn(|| block_on(client.compile(&with("second"))).unwrap());
        wait_until("both are in flight", || server.status().requests_in_flight == 2);
        workers.iter().for_each(|worker| worker.resume());
        let replies = [first.reply().accepted(), second.join().unwrap().accepted()];
        assert_eq!(units(&replies[0]).0 + units(&replies[1]).0, 3);
    });
    assert_eq!(units(&server.compile(&with("third")).accepted()), (1, 2));
    assert_eq!(server.status().units_compiled, 4);
}

#[test]
fn the_report_says_why_kernels_stay_together() {
    let server = Server::shared();
    let check = |request: Request, kernels: &[&str], kind: &str| {
        let compiled = server.compile(&request).accepted();
        let [group] = &compiled.report.kept_together[..] else {
            panic!("{kind}: {:?}", compiled.report.kept_together)
        };
        assert_eq!(group.kernels, kernels, "{kind}");
        assert_eq!(group.typed_reason.as_ref().unwrap().kind, kind);
        compiled
    };
    let (pair, all) = (["a", "b"], ["a", "b", "c"]);
    let function = "define void @f() {\nret void\n}\n";
    let indirect = "%f = load ptr, ptr addrspace(1) %out\ncall void %f()";
    check(trio("", indirect), &pair, "together_by_address");
    check(trio(function, "store ptr @f, ptr addrspace(1) %out"), &pair, "together_by_address");
    let stores = "store volatile i32 1, ptr addrspace(1) %p\n".repeat(150);
    let heavy = format!("define void @f(ptr addrspace(1) %p) noinline {{\n{stores}ret void\n}}");
    check(trio(&heavy, "call void @f(ptr addrspace(1) %out)"), &pair, "together_for_weight");
    let borrower = "define void @f(ptr addrspace(5) %p) noinline {\nstore volatile i32 1, ptr addrspace(5) %p\nret void\n}";
    let lending = "%slot = alloca i32, addrspace(5)\ncall void @f(ptr addrspace(5) %slot)";
    check(trio(borrower, lending), &pair, "together_for_pointer");

    let lds = "@tile = internal addrspace(3) global i32 poison
        define void @f() noinline {\nstore volatile i32 1, ptr addrspace(3) @tile\nret void\n}";
    let mut open = trio(lds, "call void @f()");
    open.options.open_world = true;
    assert_eq!(check(open, &pair, "together_for_lds").messages(), "");

    let constructor = "@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] \
                       [{ i32, ptr, ptr } { i32 1, ptr @f, ptr null }]\n";
    let variable = "@x = addrspace(1) global i32 0\n";
    for (prelude, kind) in [
        ("module asm \"s_nop 0\"".to_owned(), "whole_for_assembly"),
        (format!("{constructor}{function}"), "whole_for_lists"),
        (format!("{variable}@y = alias i32, ptr addrspace(1) @x"), "whole_for_aliases"),
        (
            format!("{variable}!list = !{{!0}}\n!0 = !{{ptr addrspace(1) @x}}"),
            "whole_for_metadata_symbols",
        ),
        ("!llvm.printf.fmts = !{!0}\n!0 = !{!\"1:0:hello\"}".to_owned(), "whole_for_printf"),
    ] {
        check(trio(&prelude, ""), &all, kind);
    }
    for name in ["@.Lx", "@\"x@y\""] {
        let variable = format!("{name} = private addrspace(1) global i32 0");
        let store = format!("store volatile i32 1, ptr addrspace(1) {name}");
        check(trio(&variable, &store), &all, "whole_for_variable_name");
    }
    let label = "call void asm sideeffect \"here${:uid}:\", \"\"()";
    check(trio("", label), &all, "whole_for_assembly_symbol");

    let mut plain = trio("", "");
    assert_eq!(server.compile(&plain).accepted().report.kept_together, []);
    plain.options.whole_module = true;
    assert_eq!(units(&check(plain, &all, "whole_on_request")).1, 1);
}

#[test]
fn an_indirect_call_has_room_for_any_exported_function() {
    let greedy =
        "define void @greedy() {\ncall void asm sideeffect \"\", \"~{v60}\"()\nret void\n}\n";
    let caller = kernel("k", "%f = load ptr, ptr addrspace(1) %out\ncall void %f()");
    let mut request = request(caller + greedy, GPU);
    request.options.open_world = true;
    assert!(Server::shared().compile(&request).accepted().report.kernels[0].vgprs > 60);
}

#[test]
fn shared_variables_have_one_definition_and_kernels_one_note() {
    let linkages = ["", "internal", "weak", "weak_odr", "linkonce", "linkonce_odr", "common"];
    let (mut prelude, mut body) = (String::new(), String::new());
    for linkage in linkages {
        prelude += &format!("@v_{linkage} = {linkage} addrspace(1) global i32 0\n");
        body += &format!("atomicrmw add ptr addrspace(1) @v_{linkage}, i32 1 monotonic\n");
    }
    prelude += "@v_constant = internal addrspace(4) constant i32 7";
    body += "store ptr addrspace(4) @v_constant, ptr addrspace(1) %out";
    let compiled = Server::shared().compile(&trio(&prelude, &body)).accepted();
    assert_eq!(units(&compiled).1, 4);
    for name in linkages.into_iter().chain(["constant"]) {
        assert_eq!(definitions(&compiled, &format!("v_{name}")), 1, "{name}");
    }
    let notes = readelf("--notes", &compiled.output);
    assert_eq!(notes.matches("NT_AMDGPU_METADATA").count(), 1);
    assert_eq!(notes.matches(".symbol:").count(), 3);
}

const ODD_MODULE: &str = r#"
%0 = type { i32, i8 }
%1 = type { %0, i64 }
%out = type <{ i8, ptr addrspace(1) }>
%"a b.1" = type { %out }
$group = comdat any
@0 = private addrspace(1) global i32 1
@"x\22; %y" = addrspace(1) global %"a b.1" { %out <{ i8 1, ptr addrspace(1) @0 }> }, section "a, comdat"
@global = linkonce_odr addrspace(1) global ptr addrspace(1) @0, comdat($group), align 16
@alias = private unnamed_addr addrspace(4) constant [9 x i8] c"@0;\22\0A}!0#"
@tile = addrspace(3) global i32 poison
@vtable = linkonce_odr unnamed_addr addrspace(1) constant { [1 x ptr] } { [1 x ptr] [ptr @method] }
@llvm.used = appending addrspace(1) global [2 x ptr] [ptr @kept, ptr addrspacecast (ptr addrspace(3) @tile to ptr)], section "llvm.metadata"

define internal void @kept() prefix i32 7 {
  ret void
}
define linkonce_odr void @method() comdat($group) {
  store i32 2, ptr addrspace(1) @0
  ret void
}
define internal %0 @1(i32 %0, %1 %1) noinline {
  %3 = alloca [2 x %0], addrspace(5)
  %4 = extractvalue %1 %1, 0
  store volatile %0 %4, ptr addrspace(5) %3
  ret %0 %4
}
define amdgpu_kernel void @define(ptr addrspace(1) %out) {
  %1 = load %1, ptr addrspace(1) %out
  %2 = call %0 @1(i32 1, %1 %1)
  store %0 %2, ptr addrspace(1) @global
  store volatile i32 1, ptr addrspace(3) @tile
  br label %"}"
"}":
  %p = getelementptr %out, ptr addrspace(1) @"x\22; %y", i64 0, i32 1
  store ptr addrspace(4) @alias, ptr addrspace(1) %p
  ret void
}
define amdgpu_kernel void @comdat(ptr addrspace(1) %out) {
  store ptr addrspace(1) @vtable, ptr addrspace(1) %out
  store ptr addrspace(4) @alias, ptr addrspace(1) @global
  br label %1
1:
  ret void
}
"#;

#[test]
fn odd_but_valid_ir_exports_what_it_does_when_whole() {
    let server = Server::shared();
    for (level, open_world) in [(0, false), (0, true), (3, false), (3, true)] {
        let mut request = request(ODD_MODULE, GPU);
        (request.options.opt_level, request.options.open_world) = (Some(level), open_world);
        let split = server.compile(&request).accepted();
        request.options.whole_module = true;
        let whole = server.compile(&request).accepted();
        assert!(units(&split).1 > 2);
        let exported = exported_symbols(&split.output);
        for name in exported_symbols(&whole.output) {
            // A copy of a `linkonce` function is internal.
            assert!(exported.contains(&name) || name == "method", "-O{level}: {name} is missing");
        }
    }
}

#[test]
fn a_small_request_overtakes_a_large_batch() {
    let server = Server::with(["--workers", "1", "--step-time", "600"]);
    let workers = server.workers();
    workers.iter().for_each(|worker| worker.pause());
    let mut running = request(storing_module(1), GPU);
    running.options.set_priority(Priority::Batch);
    let running = server.begin(&running);
    running.wait_for_step("read");

    // If any of these got the worker first, the small request would never end.
    let endless = |number| request(hanging_module() + &storing_module(number), GPU);
    let jobs: Vec<_> = (0..50).map(endless).collect();
    let mut batch = server.client.compile_batch(&jobs);
    wait_until("the batch is queued", || {
        let poll = async { tokio::time::timeout(Duration::from_millis(20), batch.next()).await };
        assert!(block_on(poll).is_err());
        server.status().requests_in_flight > 1
    });
    let small = server.begin(&request(storing_module(2), GPU));
    wait_until("the small request is queued", || small.step().is_some());
    workers.iter().for_each(|worker| worker.resume());
    small.reply().accepted();
}

/// Changes a number in every entry on disk that holds it, and keeps their checksums right.
fn tamper(server: &Server, number: u32) {
    const CHECKSUM: std::ops::Range<usize> = 44..76;
    for path in server.cache_entries() {
        let mut entry = fs::read(&path).unwrap();
        let Some(at) = entry.windows(4).position(|bytes| bytes == number.to_le_bytes()) else {
            continue;
        };
        entry[at] ^= 1;
        let checksum = blake3::hash(&entry[CHECKSUM.end..]);
        entry[CHECKSUM].copy_from_slice(checksum.as_bytes());
        fs::write(path, entry).unwrap();
    }
}

#[test]
fn verifying_the_cache_finds_wrong_entries_and_no_others() {
    let mut server = Server::with(["--verify-cache", "1"]);
    let numbers = [0x1234_5678, 0x2345_6789, 0x3456_789a];
    let [sound, wrong_reply, wrong_unit] = numbers.map(storing_module);
    let right = [&sound, &wrong_reply, &wrong_unit].map(|ir| server.compile(&request(ir, GPU)));
    assert!(server.stop(Signal::TERM));
    numbers[1..].iter().for_each(|&number| tamper(&server, number));
    server.restart(Signal::TERM);

    let mismatches_after = |ir: &str| {
        let before = server.status().cache_hits_verified;
        server.compile(&request(ir, GPU)).accepted();
        wait_until("the hit is verified", || server.status().cache_hits_verified > before);
        server.status().cache_mismatches
    };
    assert_eq!(mismatches_after(&sound), 0);
    assert_eq!(mismatches_after(&(sound + &storing("more", 1))), 0);
    assert!(!server.has_logged("cache-mismatch"));
    assert_eq!(mismatches_after(&wrong_reply), 1);
    assert_eq!(mismatches_after(&(wrong_unit + &storing("more", 1))), 2);
    assert!(server.has_logged("cache-mismatch"));
    assert!(server.compile(&request(wrong_reply, GPU)).output == right[1].output);
}

#[test]
fn conformance_edits_compile_only_the_units_that_they_touch() {
    let Some(folder) = shared("corpus/hip") else { return };
    let server = Server::with(["--step-time", "600"]);
    let compile = |name: &str| {
        let request = request(fs::read(folder.join(format!("{name}.{GPU}.bc"))).unwrap(), GPU);
        units(&server.compile(&request).accepted()).0
    };
    assert!(compile("primitives") > 100);
    assert_eq!(compile("primitives_edit_kernel"), 1);
    assert_eq!(compile("primitives_edit_callee"), 24);
    compile("primitives_g");
    assert_eq!(compile("primitives_g_edit_comment"), 0);
}
