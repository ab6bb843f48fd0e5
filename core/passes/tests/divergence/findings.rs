//! Which branches are findings, in the shapes that Clang and the optimiser give them.

use std::fmt::Write;

use expect_test::{Expect, expect};
use wavesmith_ir::{Diagnostic, cancel::Cancel, phrase::Subject, say, settings::Settings};

use crate::{divergence_of, support};

/// `A` and `B` are each a few dozen instructions that the optimiser cannot merge or speculate.
const PRELUDE: &str = "
    #define NOINLINE __attribute__((noinline)) static
    #define TID ((int)__builtin_amdgcn_workitem_id_x())
    #define TID_Y ((int)__builtin_amdgcn_workitem_id_y())
    #define GID ((int)__builtin_amdgcn_workgroup_id_x() * 256 + TID)
    #define FOUR(step) step(1) step(2) step(3) step(4)
    #define ROOT(k) out[i + k * n] = __builtin_sqrtf(in[i * k]);
    #define SUM(k) keys[i - k * n] += keys[i + k] * k;
    #define A { FOUR(ROOT) }
    #define B { FOUR(SUM) }
    #define ARGUMENTS global float *in, global float *out, global int *keys, int n
    #define KERNEL(name) kernel void name(ARGUMENTS)
    NOINLINE int __ockl_get_local_id(int axis) { return axis == 0 ? TID : axis == 1 ? TID_Y : 0; }
";

fn findings_in(ir: impl AsRef<[u8]>, settings: &Settings) -> Vec<Diagnostic> {
    let loaded = support::load(ir, settings);
    divergence_of(&loaded).findings(&loaded.view, &Cancel::default()).unwrap()
}

fn findings(source: &str, run_optimiser: bool) -> Vec<Diagnostic> {
    let arguments = "-x cl -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O3 \
                     -Xclang -disable-llvm-passes -fno-discard-value-names -S -emit-llvm -o - -";
    let arguments: Vec<_> = arguments.split_whitespace().collect();
    let ir = support::run("clang-22", &arguments, format!("{PRELUDE}{source}").as_bytes());
    let settings = Settings::new(support::as_written("gfx942").target);
    findings_in(ir.unwrap().0, &Settings { run_optimiser, ..settings })
}

fn check(source: &str, expected: Expect) {
    let mut text = String::new();
    for each in findings(source, true) {
        assert!(!each.notes.is_empty(), "{each}");
        writeln!(
            text,
            "{} {}\n  {}",
            each.weight,
            each.message,
            crate::support::joined(&each.causes, " < ")
        )
        .unwrap();
    }
    expected.assert_eq(&text);
}

#[test]
fn a_loop_counts_its_constant_trips() {
    let length = |header: &str| {
        let source = format!(
            "KERNEL(k) {{ int i = TID;
               if (i & 1) {{ _Pragma(\"nounroll\") for ({header}) {{ ROOT(j) A }} }} else {{ B }} }}"
        );
        let mut lengths = Vec::new();
        findings(&source, true).remove(0).message.visit(&mut |subject| {
            if let Subject::Number(length) = subject {
                lengths.push(*length as f64);
            }
        });
        lengths[0]
    };
    let trip = length("int j = 0; j < 64; j++") / 64.0;
    for (header, trips) in [
        ("int j = 0; j < 16; j++", 16.0),
        ("int j = -20; j <= 20; j += 2", 21.0),
        ("long j = 30; j > 0; j -= 3", 10.0),
        ("int j = 0; j < 100000; j++", 64.0),
        ("int j = 0; j < n; j++", 8.0),
        ("int j = 0; j < 64 && keys[j]; j++", 8.0),
    ] {
        let found = length(header) / trip;
        assert!((found / trips - 1.0).abs() < 0.2, "{header}: {found}");
    }
}

#[test]
fn trips_are_counted_past_an_offset_a_sign_bit_and_an_assertion() {
    let weight = |start: u8, test: &str, failed: &str| {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %keys, i1 %sound) {{
             entry:
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               %slot = getelementptr ptr, ptr addrspace(1) %keys, i32 %id
               %target = load ptr, ptr addrspace(1) %slot
               br label %loop
             loop:
               %i = phi i8 [{start}, %entry], [%next, %latch]
               call void %target()
               br i1 %sound, label %latch, label %{failed}
             latch:
               %next = add i8 %i, 1
               %moved = add i8 %i, -100
               %more = icmp ult i8 {test}
               br i1 %more, label %loop, label %done
             trap:
               call void @llvm.trap()
               unreachable
             done:
               ret void
             }}"
        );
        findings_in(ir, &support::as_written("gfx942")).remove(0).weight
    };
    let plain = |trips: u8| weight(0, &format!("%next, {trips}"), "latch");
    assert!(plain(8) < plain(11) && plain(11) < plain(64));
    assert_eq!(weight(100, "%moved, 10", "latch"), plain(11));
    assert_eq!(weight(0, "%i, 10", "latch"), plain(11));
    assert_eq!(weight(0, "%next, 200", "latch"), plain(64));
    assert_eq!(weight(0, "%next, 64", "trap"), plain(64));
    assert_eq!(weight(0, "%next, 64", "done"), plain(8));
}

#[test]
fn ordinary_guards_are_not_findings() {
    let source = "
        KERNEL(guard) { int i = GID; if (i < n) { A B } }
        KERNEL(early_return) { int i = GID; if (i >= n) return; A B }
        KERNEL(two_axes) { int i = GID; if (i < n && TID_Y < keys[0]) { A B } }
        KERNEL(row_and_column) { int i = GID; if (i % n < n - 1 && i / n > 0) { A B } }
        KERNEL(edge) { int i = GID; if (i + 4 < n) A else B }
        KERNEL(grid_stride) { for (int i = GID; i < n; i += 4096) { A B } }
        KERNEL(wave_stride) { for (int i = TID % 64; i < n; i += 64) { A B } }
        KERNEL(first_lane) { int i = GID; if (i % 64 == 0) { A B } }
        KERNEL(tree) { int i = TID; for (int s = n; s; s /= 2) if (i < s) { A B } }
        KERNEL(by_wave) { int i = GID; if (i / 64 % 2) A else B }
        KERNEL(row_for_each_wave) { for (int i = TID % 64; i < keys[GID / 64]; i += 64) A }
        KERNEL(row_for_each_y) { for (int i = TID; i < keys[TID_Y]; i += 64) A }
        KERNEL(queue) { int i = __sync_fetch_and_add(keys, 1); if (i < n) { A B } }
        KERNEL(wrapped) { int i = __ockl_get_local_id(n & 1); if (i < n) { A B } }
        NOINLINE void callee(ARGUMENTS, int i) { if (i < n) { A B } }
        KERNEL(passed) { callee(in, out, keys, n, GID); }
        NOINLINE int least(int a, int b) { return a < b ? a : b; }
        KERNEL(shared_helper) { int i = GID; keys[i] = least(keys[i], n); if (least(i, n) < 99) A }
    ";
    for run_optimiser in [true, false] {
        assert_eq!(findings(source, run_optimiser), []);
    }
}

#[test]
fn cheap_and_rare_sides_are_not_findings() {
    let source = "
        KERNEL(small) { int i = GID; if (in[i] > 0) out[i] = 1; }
        KERNEL(assertion) { int i = GID; if (keys[i] < 0) __builtin_trap(); A B }
        KERNEL(retry) {
            int old = keys[0], seen;
            while ((seen = __sync_val_compare_and_swap(keys, old, old * n)) != old) old = seen;
        }
        #define STEP(k) x = __builtin_sqrtf(x + k);
        KERNEL(huge_argument) {
            float x = in[GID];
            if (__builtin_fabsf(x) > 1e9f) { FOUR(STEP) FOUR(STEP) }
            out[GID] = x;
        }
    ";
    assert_eq!(findings(source, true), []);
}

#[test]
fn sides_that_run_in_turn() {
    check(
        "KERNEL(parity) { int i = GID; if (i & 1) A else B }
         KERNEL(in_a_loop) { for (int i = GID; i < n; i += 4095) if (i % 3) A else B }
         KERNEL(on_data) { int i = GID; if (i < n && in[i] > 0) A else B }
         KERNEL(wrapped) { int i = __ockl_get_local_id(n & 1); if (i & 1) A else B }
         KERNEL(cases) {
             int i = GID;
             switch (keys[i]) { case 0: A break; case 1: B break; case 5: B A }
         }",
        expect![[r#"
            685 this branch in @in_a_loop diverges: a wave runs both sides in turn, of about 79 and 68 instructions
              %tobool.not.i < %rem.i < %i.0.i2 < %add.i < workitem.id.x in @in_a_loop
            405 this switch in @cases diverges: a wave runs up to 3 cases in turn, of about 301 instructions in all
              the load %2 < %arrayidx.i < %idxprom.i < %add.i < workitem.id.x in @cases
            243 this branch in @on_data diverges: a wave runs both sides in turn, of about 77 and 71 instructions
              %cmp1.i < the load %2 < %arrayidx.i < ... < workitem.id.x in @on_data
            218 this branch in @parity diverges: a wave runs both sides in turn, of about 81 and 70 instructions
              %tobool.not.i < %and.i < workitem.id.x in @parity
            218 this branch in @wrapped diverges: a wave runs both sides in turn, of about 81 and 70 instructions
              %tobool.not.i < %and1.i < %call.i < the result of @__ockl_get_local_id < %cond5 < workitem.id.x in @__ockl_get_local_id
        "#]],
    );
}

#[test]
fn data_that_guards_much_or_ends_a_loop() {
    check(
        "KERNEL(sparse) { int i = GID; if (i < n && keys[i]) { A B } }
         KERNEL(rows) { for (int i = keys[GID], end = keys[GID + 1]; i < end; i++) A }
         KERNEL(escape) {
             float c = GID * in[0], z = c;
             int steps = 0;
             while (z < 4 && steps < n) z = z * z + c, steps++;
             keys[GID] = steps;
         }
         KERNEL(narrowed) {
             int i = __builtin_amdgcn_workgroup_id_x() * (long)n + TID;
             if (keys[i]) { A B }
         }
         KERNEL(newton) {
             float a = in[GID], x = 1;
             while (__builtin_fabsf(x * x - a) > 1e-6f) x = (x + a / x) / 2;
             out[GID] = x;
         }",
        expect![[r#"
            721 this loop in @rows diverges on data: a wave repeats about 81 instructions until its last lane is done
              %cmp.i < %4 < the load %2 < ... < workitem.id.x in @rows
            161 this loop in @newton diverges on data: a wave repeats about 6 instructions until its last lane is done
              %cmp.i < %6 < %5 < %neg.i < the load %2 < ... < workitem.id.x in @newton
            137 this loop in @escape diverges on data: a wave repeats about 5 instructions until its last lane is done
              %5 < %cmp.i < %4 < %z.0.i3, a recurrence < ... < workitem.id.x in @escape
            68 this branch in @sparse diverges on data: the lanes that skip it wait through about 149 instructions
              %tobool.not.i < the load %2 < %arrayidx.i < ... < workitem.id.x in @sparse
            68 this branch in @narrowed diverges on data: the lanes that skip it wait through about 149 instructions
              %tobool.not.i < the load %2 < %arrayidx.i < ... < workitem.id.x in @narrowed
        "#]],
    );
}

#[test]
fn a_guess_weighs_less_than_an_evident_cause() {
    let ir = "define void @unknown(ptr %target) {
                call void %target()
                ret void
              }
              define amdgpu_kernel void @table(ptr addrspace(1) %targets) {
                %id = call i32 @llvm.amdgcn.workitem.id.x()
                %slot = getelementptr ptr, ptr addrspace(1) %targets, i32 %id
                %target = load ptr, ptr addrspace(1) %slot
                call void %target()
                %same = load ptr, ptr addrspace(1) %targets
                call void %same()
                ret void
              }";
    let found = findings_in(ir, &support::as_written("gfx942"));
    let text: String = found.iter().map(|each| format!("{} {each}\n", each.weight)).collect();
    expect![[r#"
        444 remark[divergent-branch]: this indirect call in @table diverges: a wave calls each of its lanes' targets in turn
          cause: the load %target
          cause: %slot
          cause: workitem.id.x in @table
          help: group the work by target, or switch on a tag and call directly, which also lets the callees be inlined
        166 remark[divergent-branch]: this indirect call in @unknown may diverge: a wave calls each of its lanes' targets in turn
          cause: argument 0 of @unknown
          cause: a caller of @unknown may pass anything
          help: group the work by target, or switch on a tag and call directly, which also lets the callees be inlined
          help: check that lanes do differ here: if they never do, nothing is lost
    "#]].assert_eq(&text);
}

/// Triton's masks and `printf`, and the inlined sines of `signal`, all diverge. Only a sort matters.
#[test]
fn real_modules_have_few_findings() {
    let Some(shared) = support::shared() else { return };
    for (path, functions) in [
        ("triton/attention_fp16_64x32_d64_causal.gfx1100.ll", &[][..]),
        ("triton/checked_gather_print.gfx942.ll", &[]),
        ("opencl/signal.gfx942.bc", &[]),
        ("opencl/imaging.gfx1100.bc", &["sort"]),
    ] {
        let gpu = path.split('.').nth(1).unwrap();
        let ir = std::fs::read(shared.join("corpus").join(path)).unwrap();
        let found = findings_in(ir, &Settings::new(support::as_written(gpu).target));
        let found: Vec<_> = found.iter().map(|each| each.function.as_deref().unwrap()).collect();
        assert_eq!(found, functions, "{path}");
    }
}

#[test]
fn long_functions_give_few_findings_and_short_chains() {
    let mut ir = String::new();
    for function in 0..40 {
        writeln!(ir, "define amdgpu_kernel void @k{function}(ptr addrspace(1) %p) {{").unwrap();
        ir += "%v0 = call i32 @llvm.amdgcn.workitem.id.x()\n";
        for at in 0..200 {
            writeln!(
                ir,
                "%a{at} = getelementptr i32, ptr addrspace(1) %p, i32 %v{at}
                 %v{next} = load i32, ptr addrspace(1) %a{at}
                 %f{at} = inttoptr i32 %v{next} to ptr
                 call void %f{at}()",
                next = at + 1
            )
            .unwrap();
        }
        ir +=
            "br label %loop\nloop:\n%c = icmp eq i32 %v200, 0\nbr i1 %c, label %loop, label %end\n";
        ir += "end:\nret void\n}\n";
    }
    let found = findings_in(ir, &support::as_written("gfx942"));
    assert_eq!(found.len(), 32);
    for each in found {
        assert!(each.causes.len() <= 12 && (1..1000).contains(&each.weight), "{each}");
        let last = each.causes.last().unwrap();
        assert!(
            last.kind() == say::diverges_from::KIND && last.to_string().contains("workitem.id.x"),
            "{each}"
        );
    }
}
