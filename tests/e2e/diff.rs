//! `wavesmith diff`.

use expect_test::expect;
use serde_json::{Value, json};
use wavesmith_client::{proto::RegisterLimit, report_value};

use crate::{command::User, occupancy::holding, support::*};

/// A kernel with this many bytes of LDS, and work-groups of 256.
pub fn lds_module(bytes: u32) -> String {
    format!(
        r#"@tile = addrspace(3) global [{bytes} x i8] poison
           define amdgpu_kernel void @k(i32 %i) "amdgpu-flat-work-group-size"="256,256" {{
             %p = getelementptr i8, ptr addrspace(3) @tile, i32 %i
             store volatile i8 1, ptr addrspace(3) %p
             ret void
           }}"#
    )
}

/// A report with no more than `diff` needs: names, waves, and spills of VGPRs and SGPRs.
fn report(kernels: &[(&str, u32, u32, u32)]) -> Value {
    let kernel = |&(name, waves, vector, scalar): &(&str, u32, u32, u32)| json!({ "name": name, "occupancy": waves, "vgpr_spills": vector, "sgpr_spills": scalar });
    json!({ "target": "gfx942", "kernels": kernels.iter().map(kernel).collect::<Vec<_>>() })
}

fn diff(old: impl ToString, new: impl ToString) -> Finished {
    let user = User::local();
    user.write("old.json", old.to_string());
    user.write("new.json", new.to_string());
    user.run("diff old.json new.json")
}

#[track_caller]
fn assert_blames_callee(stderr: &str, case: &str) {
    let mut errors = stderr.lines().filter(|line| line.starts_with("error[new-spill]: "));
    assert!(errors.any(|line| line.contains("`f`") && line.contains("`k`")), "{case}: {stderr}");
}

#[test]
fn a_lost_wave_is_said_to_come_with_another_bound() {
    let [mut old, mut new] = [4, 1].map(|waves| report(&[("k", waves, 0, 0)]));
    old["kernels"][0]["max_work_group_size"] = 1024.into();
    new["kernels"][0]["max_work_group_size"] = 256.into();
    expect![[r#"
        error[occupancy-lost]: `k` falls from 4 waves to 1 on gfx942
        --> new.json, in `k`
         |
         = note: its largest work-group went from 1024 work-items to 256, and each figure is for the best size within its bound

    "#]].assert_eq(&diff(old, new).exited(1).stderr);
}

#[test]
fn fails_when_a_real_kernel_loses_occupancy_or_is_refused() {
    let server = Server::shared();
    let user = User::of(&server);
    for (name, bytes, status) in [("small", 1024, 0), ("large", 32768, 0), ("over", 99999, 1)] {
        user.write("k.ll", lds_module(bytes));
        user.run(&format!("compile k.ll --gpu gfx942 --report {name}.json")).exited(status);
    }
    expect![[r#"
        1 kernel: 1 unchanged
    "#]]
    .assert_eq(&user.run("diff small.json small.json").exited(0).text());
    assert!(user.run("diff large.json small.json").exited(0).text().contains(" 2 → 8"));
    let lost = user.run("diff small.json large.json").exited(1).stderr;
    expect!["error[occupancy-lost]: `k` falls from 8 waves to 2 on gfx942"]
        .assert_eq(lost.lines().next().unwrap());

    let refused = user.run("diff small.json over.json").exited(1);
    assert!(refused.stderr.contains("error[lds-limit]"));
    expect![[r#"
        0 kernels: 1 job refused
    "#]]
    .assert_eq(&refused.text());
    assert!(user.run("diff over.json small.json").exited(0).stderr.contains("warning:"));

    user.run("analyze saxpy.ll --gpu gfx942 --report facts.json").exited(0);
    for files in ["facts.json small.json", "small.json facts.json"] {
        assert!(user.run(&format!("diff {files}")).exited(2).stderr.contains("`analyze`"));
    }
}

#[test]
fn fails_when_a_callee_starts_to_spill_but_not_for_an_array_or_a_frame() {
    let server = Server::shared();
    let user = User::of(&server);
    let array = "%a = alloca [99 x i32], addrspace(5)
                 call void asm sideeffect \"\", \"v\"(ptr addrspace(5) %a)";
    let call = "call void @leaf(ptr addrspace(1) %out) store volatile i8 0, ptr addrspace(1) %out";
    let aligned = array.replace("[99 x i32],", "[4 x i32], align 256,");
    let copy = format!("{array} call void @copies(ptr addrspace(5) byval([4 x i32]) %a)");
    let copies = "define internal void @copies(ptr addrspace(5) byval([4 x i32]) %a) noinline {
                    call void asm sideeffect \"\", \"v\"(ptr addrspace(5) %a)
                    ret void
                  }";
    let harmless = [("array", array), ("frame", call), ("aligned", &aligned), ("copy", &copy)];
    let cases = harmless.map(|(name, more)| (name, 4, more));
    for (name, values, more) in [("plain", 4, ""), ("spills", 100, "")].into_iter().chain(cases) {
        let callee =
            |name, values| holding(name, values, "noinline").replace("amdgpu_kernel", "internal");
        let module = callee("f", values).replace("ret void", &format!("{more} ret void"))
            + &callee("leaf", 1)
            + copies
            + &kernel("k", "call void @f(ptr addrspace(1) %out)");
        user.write("k.ll", module);
        let flags = format!("--gpu gfx1100 --max-vgprs k=48 --report {name}.json");
        user.run(&format!("compile k.ll {flags}")).exited(0);
        let figures = user.json(&format!("{name}.json"))["kernels"][0].take();
        assert!(figures["vgpr_spills"] == 0 && figures["occupancy"] == 16, "{figures}");
    }
    let summary =
        |finished: Finished| format!("{}\n", finished.exited(0).text().lines().last().unwrap());
    let summaries =
        harmless.map(|(name, _)| summary(user.run(&format!("diff plain.json {name}.json"))));
    expect![[r#"
        1 kernel: 1 worse
        1 kernel: 1 worse
        1 kernel: 1 worse
        1 kernel: 1 worse
    "#]]
    .assert_eq(&summaries.concat());
    for name in ["plain", "frame"] {
        assert_blames_callee(
            &user.run(&format!("diff {name}.json spills.json")).exited(1).stderr,
            name,
        );
    }
    user.run("diff spills.json spills.json").exited(0);

    // Without the list of callees there is still the lower bound.
    let mut unknown = user.json("plain.json");
    unknown["kernels"][0].as_object_mut().unwrap().remove("callee_spills").unwrap();
    assert!(diff(&unknown, user.json("spills.json")).exited(1).stderr.contains("error[new-spill]"));
    // A report without either does not say that nothing spilled.
    unknown["kernels"][0].as_object_mut().unwrap().remove("callee_spill_bytes").unwrap();
    expect![[r#"
        1 kernel: 1 worse
    "#]]
    .assert_eq(&summary(diff(unknown, user.json("spills.json"))));
}

under_each_engine!(fails_on_any_new_spill_in_a_callee);
fn fails_on_any_new_spill_in_a_callee(llvm_major: u32) {
    let server = Server::up_to_llvm(llvm_major, ["--workers", "1"]);
    let callee = |name: &str, values, more: &str| {
        let callee = holding(name, values, "noinline").replace("amdgpu_kernel", "internal");
        callee.replace("ret void", &format!("{more}\nret void"))
    };
    let calling = |name| format!("call void @{name}(ptr addrspace(1) %out)\n");
    let scalars = |count| {
        let define = |at| format!("%s{at} = call i32 asm sideeffect \"\", \"=s\"()\n");
        let take = |at| format!("call void asm sideeffect \"\", \"s\"(i32 %s{at})\n");
        (0..count).map(define).chain((0..count).map(take)).collect::<String>()
    };
    let array = "%a = alloca [99 x i32], align 256, addrspace(5)
                 call void asm sideeffect \"\", \"v\"(ptr addrspace(5) %a)";
    let again = format!("{} store volatile i8 0, ptr addrspace(1) %out", calling("f"));
    let again = format!(
        "%c = load volatile i1, ptr addrspace(1) %p
        br i1 %c, label %again, label %end\nagain: {again} br label %end\nend:"
    );
    let k = kernel("k", &calling("f"));
    let both = kernel("k", &(calling("f") + &calling("g"))) + &callee("g", 120, "");
    let spilling = holding("k", 120, "").replace("ret void", &(calling("f") + "ret void"));
    let sharing = k.clone() + &kernel("other", &calling("f"));
    let through_pointer = kernel(
        "k",
        "%f = load ptr, ptr addrspace(1) %out
        call void %f(ptr addrspace(1) %out)",
    ) + "@table = addrspace(1) global ptr @f";
    let compiled = |ir: &str| {
        let mut request = request(ir, "gfx1100");
        let limit = RegisterLimit { kernel: "k".to_owned(), vgprs: Some(48), sgprs: None };
        request.options.register_limits.push(limit);
        report_value(&server.compile(&request).accepted().report)
    };
    for (what, rest, old, new) in [
        ("few", &k, callee("f", 30, ""), callee("f", 48, "")),
        ("more", &k, callee("f", 60, ""), callee("f", 62, "")),
        ("scalar", &k, callee("f", 1, &scalars(8)), callee("f", 1, &scalars(110))),
        ("for an array", &k, callee("f", 30, array), callee("f", 48, "")),
        ("recursive", &k, callee("f", 4, &again), callee("f", 60, &again)),
        ("beside another", &both, callee("f", 30, ""), callee("f", 48, "")),
        ("beside the kernel", &spilling, callee("f", 30, ""), callee("f", 48, "")),
        ("shared", &sharing, callee("f", 30, ""), callee("f", 48, "")),
        ("through a pointer", &through_pointer, callee("f", 30, ""), callee("f", 200, "")),
    ] {
        let (old, new) = (compiled(&(old + rest)), compiled(&(new + rest)));
        let stderr = diff(&old, &new).stderr;
        assert_blames_callee(&stderr, what);
        assert!(!stderr.contains("`g`") && !stderr.contains("`other`"), "{what}: {stderr}");
        assert!(!diff(new, old).stderr.contains("new-spill"), "{what}");
    }
    let named = |name| compiled(&(callee(name, 60, "") + &kernel("k", &calling(name))));
    diff(named("f"), named("renamed")).exited(0);
}

#[test]
fn a_kernel_that_moved_is_not_taken_for_a_new_overload() {
    let job =
        |file, symbol, waves| json!({ "file": file, "report": report(&[(symbol, waves, 0, 0)]) });
    let old = json!({ "jobs": [job("a.ll", "_Z1kPf", 8)] });
    let new = json!({ "jobs": [job("a.ll", "_Z1kPi", 8), job("b.ll", "_Z1kPf", 4)] });
    expect![[r#"
        verdict    file  kernel     figures
        regressed  b.ll  k(float*)  waves 8 → 4
        added      a.ll  k(int*)    waves 8, spills 0
        2 kernels: 1 regressed, 1 added
    "#]]
    .assert_eq(&diff(old, new).exited(1).text());
}

#[test]
fn more_lds_at_launch_is_a_change() {
    let with = |bytes: u32| {
        let mut report = report(&[("k", 8, 0, 0)]);
        report["kernels"][0]["dynamic_lds"] = json!(true);
        report["kernels"][0]["dynamic_lds_bytes"] = json!(bytes);
        report
    };
    assert!(diff(with(1000), with(2000)).exited(0).text().contains("LDS 0+1000 → 0+2000"));
}

#[test]
fn matches_jobs_by_file_and_target() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("a.ll", lds_module(32768));
    user.write("b.ll", lds_module(1024));
    user.run("compile a.ll b.ll --gpu gfx942,gfx90a --report old.json").exited(0);
    user.run("compile ./b.ll a.ll --gpu gfx90a,gfx942 --report same.json").exited(0);
    expect![[r#"
        4 kernels: 4 unchanged
    "#]]
    .assert_eq(&user.run("diff old.json same.json").exited(0).text());

    user.write("b.ll", lds_module(16384));
    user.run("compile a.ll b.ll --gpu gfx942,gfx950 --report new.json").exited(0);
    expect![[r#"
        verdict    file  target  kernel  figures
        regressed  b.ll  gfx942  k       waves 8 → 4, LDS 1024 → 16384
        added      a.ll  gfx950  k       waves 4, spills 0
        added      b.ll  gfx950  k       waves 8, spills 0
        removed    a.ll  gfx90a  k       waves 2, spills 0
        removed    b.ll  gfx90a  k       waves 8, spills 0
        6 kernels: 1 regressed, 2 added, 2 removed, 1 unchanged
    "#]]
    .assert_eq(&user.run("diff old.json new.json").exited(1).text());
    user.write("moved.ll", lds_module(16384));
    user.run("compile a.ll moved.ll --gpu gfx942 --report moved.json").exited(0);
    expect![[r#"
        verdict    file      target  kernel  figures
        regressed  moved.ll  gfx942  k       waves 8 → 4, LDS 1024 → 16384
        removed    a.ll      gfx90a  k       waves 2, spills 0
        removed    b.ll      gfx90a  k       waves 8, spills 0
        4 kernels: 1 regressed, 2 removed, 1 unchanged
    "#]]
    .assert_eq(&user.run("diff old.json moved.json").exited(1).text());

    user.run("compile a.ll b.ll --gpu gfx1100 --report other.json").exited(0);
    expect![[r#"
        error: the two reports have no target in common
    "#]]
    .assert_eq(&user.run("diff old.json other.json").exited(2).stderr);
    user.run("compile a.ll absent.ll --gpu gfx942 --report failed.json").exited(2);
    assert!(user.run("diff old.json failed.json").exited(1).stderr.contains("error[not-done]"));
}

#[test]
fn judges_each_kind_of_change() {
    let old = report(&[
        ("same", 8, 0, 0),
        ("gone", 8, 0, 0),
        ("vector", 4, 0, 3),
        ("scalar", 4, 0, 0),
        ("more", 4, 2, 0),
        ("fewer", 4, 90, 0),
        ("_Z4blurPf", 8, 0, 0),
    ]);
    let new = report(&[
        ("same", 8, 0, 0),
        ("a\x1b[2J\n", 1, 7, 0),
        ("vector", 5, 1, 3),
        ("scalar", 4, 0, 1),
        ("more", 4, 20, 0),
        ("fewer", 4, 0, 2),
        ("_Z4blurPfi", 7, 0, 0),
    ]);
    let finished = diff(old, new).exited(1);
    expect![[r#"
        error[new-spill]: `vector` now spills 1 VGPR and 3 SGPRs on gfx942
        --> new.json, in `vector`

        error[new-spill]: `scalar` now spills 1 SGPR on gfx942
        --> new.json, in `scalar`

        error[occupancy-lost]: `blur` falls from 8 waves to 7 on gfx942
        --> new.json, in `blur`

        verdict    kernel        figures
        regressed  vector        waves 4 → 5, spills 3s → 1v+3s
        regressed  scalar        spills 0 → 1s
        regressed  blur          waves 8 → 7
        worse      more          spills 2v → 20v
        improved   fewer         spills 90v → 2s
        added      a\u{1b}[2J\n  waves 1, spills 7v
        removed    gone          waves 8, spills 0
        8 kernels: 3 regressed, 1 worse, 1 improved, 1 added, 1 removed, 1 unchanged
    "#]]
    .assert_eq(&(finished.stderr.clone() + &finished.text()));
    diff(report(&[("k", 4, 2, 0)]), report(&[("k", 4, 20, 0), ("added", 1, 9, 9)])).exited(0);
    assert!(diff(report(&[("a", 8, 0, 0)]), report(&[("b", 1, 0, 0)])).stderr.contains("warning:"));
}

#[test]
fn reads_any_report_and_nothing_else() {
    let good = report(&[("k", 8, 0, 0)]);
    let mut later = good.clone();
    later["kernels"][0]["novelty"] = json!([1]);
    later["novelty"] = json!({});
    diff(&good, format!("\u{feff}{later:#}\n").replace('\n', "\r\n")).exited(0);

    let mut mistyped = good.clone();
    mistyped["kernels"][0]["occupancy"] = json!(-1);
    let mut said = String::new();
    for text in [
        "",
        "{\"kernels\": [",
        "[]",
        "{}",
        "{\"kernels\": [{\"name\": \"k\"}]}",
        "{\"jobs\": [7]}",
        &mistyped.to_string(),
    ] {
        said += &diff(&good, text).exited(2).stderr;
    }
    expect![[r#"
        error: "new.json" is not a report: it is not JSON (EOF while parsing a value at line 1 column 0)
        error: "new.json" is not a report: it is not JSON (EOF while parsing a list at line 1 column 13)
        error: "new.json" is not a report: it has no list of "kernels"
        error: "new.json" is not a report: it has no list of "kernels"
        error: "new.json" is not a report: a kernel has no "occupancy"
        error: "new.json" is not a report: a job has no "file"
        error: "new.json" is not a report: out of range integral type conversion attempted
    "#]].assert_eq(&said);
    User::local().run("diff absent.json absent.json").exited(2);
}
