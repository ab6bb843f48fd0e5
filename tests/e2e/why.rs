//! Why kernels were compiled again: each reason names what was changed.

use std::fs;

use expect_test::expect;
use rustix::process::Signal;
use wavesmith_client::{
    Compiled, Module, Request,
    proto::{ArgumentFact, Constant, Emit, MissReason, Options, RegisterLimit, Specialization},
};

use crate::{
    operation::{MONITORED, metric},
    support::*,
};

const TEMPLATE: &str = include_str!("why.ll");

fn asking(ir: impl AsRef<[u8]>) -> Request {
    let mut request = request(ir, "gfx942");
    request.options.why = true;
    request
}

fn gist(reason: &MissReason) -> String {
    format!("{} {} {}", reason.kind, reason.subject, reason.part).trim_end().to_owned()
}

/// A line for each miss.
#[track_caller]
fn misses(server: &Server, request: &Request) -> String {
    let line = |miss: &wavesmith_client::proto::Miss| {
        let reasons = miss.reasons.iter().map(|reason| match [&reason.before, &reason.after] {
            [None, None] => gist(reason),
            values => {
                let [before, after] = values.map(|value| value.as_deref().unwrap_or("-"));
                format!("{} ({before} > {after})", gist(reason))
            }
        });
        format!("{}: {}", miss.kernels.join(" "), Vec::from_iter(reasons).join("; "))
    };
    Vec::from_iter(server.compile(request).accepted().report.misses.iter().map(line)).join("\n")
}

/// A change to a request, with the reason that must name it.
type Switch = (&'static str, fn(&mut Request));

const SWITCHES: [Switch; 6] = [
    ("option opt_level", |it| it.options.opt_level = Some(1)),
    ("option features", |it| it.options.features = vec!["+tgsplit".into()]),
    ("option unroll_loops", |it| it.options.unroll_loops = Some(false)),
    ("option no_vectorize_slp", |it| it.options.no_vectorize_slp = true),
    ("option code_object_version", |it| it.options.code_object_version = 5),
    ("bound first amdgpu-num-vgpr", |it| {
        let limit = RegisterLimit { kernel: "first".into(), vgprs: Some(48), sgprs: None };
        it.options.register_limits = vec![limit];
    }),
];

/// Makes each choice of `template` and each of `switches` go the other way `rounds` times, one at a
/// time, and often changes it back.
fn mutate(
    server: &Server,
    (seed, rounds): (u64, usize),
    (template, switches): (&str, &[Switch]),
    prepare: impl Fn(String) -> Request,
) {
    let (heading, template) = template.split_once('\n').unwrap();
    let comment = heading.split_inclusive(' ').next().unwrap();
    let lines = template.lines().filter(|line| line.contains('«'));
    let in_text = lines.map(|line| line.rsplit_once(comment).unwrap().1);
    let expected: Vec<_> = in_text.chain(switches.iter().map(|(reason, _)| *reason)).collect();
    let compile = |state: &[bool]| {
        let mut request = prepare(choose(template, |at| state[at]));
        let chosen = switches.iter().zip(&state[state.len() - switches.len()..]);
        chosen.filter(|(_, is_on)| **is_on).for_each(|((_, switch), _)| switch(&mut request));
        server.compile(&request).accepted()
    };

    let mut random = fastrand::Rng::with_seed(seed);
    let mut state: Vec<_> = expected.iter().map(|_| random.bool()).collect();
    compile(&state);
    let mut order: Vec<_> = (0..rounds).flat_map(|_| 0..expected.len()).collect();
    random.shuffle(&mut order);
    for (step, &at) in order.iter().enumerate() {
        state[at] ^= true;
        let Compiled { report, .. } = compile(&state);
        let context = format!("seed {seed}, `{}`: {:#?}", expected[at], report.misses);
        let compiled = report.stats.unwrap().units_compiled as usize;
        let explained: usize = report.misses.iter().map(|miss| miss.kernels.len().max(1)).sum();
        assert!(explained >= compiled && (explained == 0) == (compiled == 0), "{context}");
        // Only a change that has been made before may find its units in the cache.
        assert!(compiled > 0 || order[..step].contains(&at), "{context}");
        for miss in &report.misses {
            assert_eq!(gist(&miss.reasons[0]), expected[at], "{context}");
            let consequences = ["added", "removed", "inferred", "sharing", "grouping"];
            let is_consequence = |reason: &MissReason| consequences.contains(&&*reason.kind);
            assert!(miss.reasons[1..].iter().all(is_consequence), "{context}");
        }
        if random.bool() {
            state[at] ^= true;
            assert!(compile(&state).is_cached());
        }
    }
}

#[test]
fn the_reason_names_the_mutation_in_text() {
    mutate(&Server::start(), (1, 2), (TEMPLATE, &SWITCHES), asking);
}

#[test]
fn the_reason_names_the_mutation_when_only_the_edit_is_read() {
    let server = Server::with(MONITORED);
    mutate(&server, (2, 2), (TEMPLATE, &[]), |ir| asking(llvm("llvm-as", [], ir)));
    assert!(metric(&server, r#"cache_hits_total{kind="baseline",tier="memory"}"#) > 5);
    assert!(metric(&server, r#"kernels_compiled_total{reason="bound"}"#) > 0);
    assert!(metric(&server, r#"step_seconds_count{step="explain"}"#) > 0);
}

#[test]
fn the_reason_names_the_mutation_in_a_whole_module() {
    mutate(&Server::start(), (3, 1), (TEMPLATE, &SWITCHES), |ir| {
        let mut request = asking(ir);
        request.options.whole_module = true;
        request
    });
}

#[test]
fn the_reason_names_the_mutation_between_engines_needs_conda() {
    let engine: Switch = ("engine llvm", |it| it.options.llvm_major = 22);
    mutate(&Server::both_engines(), (4, 2), (TEMPLATE, &[engine]), asking);
}

#[test]
fn the_reason_names_the_mutation_in_hip_with_and_without_debug_information() {
    for (seed, flag) in [(5, "-g0"), (6, "-g")] {
        let template = (include_str!("why.hip"), &[][..]);
        mutate(&Server::start(), (seed, 2), template, |source| asking(hip(&source, flag)));
    }
}

#[test]
fn a_change_reaches_the_kernels_that_it_should_and_says_how() {
    let server = Server::start();
    let original = choose(TEMPLATE.split_once('\n').unwrap().1, |_| false);
    let edited = |from: &str, to: &str| {
        server.compile(&request(&original, "gfx942"));
        assert!(original.contains(from));
        misses(&server, &asking(original.replace(from, to)))
    };
    let all = [
        edited("mul i32 %x, 3", "mul i32 %x, 4"),
        edited("\"1,64\"", "\"1,512\""),
        edited("@middle", "@centre"),
        edited("@text(", "@prose("),
        edited("!0 = ", "!llvm.ident = !{!2}\n!2 = !{!\"clang\"}\n!0 = "),
    ];
    expect![[r#"
        first second tiled: function leaf

        narrow: bound narrow amdgpu-flat-work-group-size (1,64 > 1,512)
        neighbour: bound narrow amdgpu-flat-work-group-size (1,64 > 1,512); inferred slow amdgpu-flat-work-group-size (1,128 > 1,512)

        first: function first; added centre; removed middle

        prose: new

        first second tiled typed text narrow neighbour: metadata !llvm.ident (- > )
        : metadata !llvm.ident (- > )"#]].assert_eq(&all.join("\n\n"));
}

#[test]
fn a_callee_is_not_blamed_for_what_its_callers_pass_nor_they_for_its_edit() {
    let module = |limit: u32, passed: u32, stored: u32| {
        let body = |passed, stored| {
            format!(
                "%v = call i32 @clip(i32 {passed})\nstore volatile i32 %v, ptr addrspace(1) %out
                 store i32 {stored}, ptr addrspace(1) %out"
            )
        };
        format!(
            "define internal i32 @clip(i32 %x) noinline {{ %y = udiv i32 {limit}, %x\nret i32 %y }}\n"
        ) + &kernel("a", &body(5, 0))
            + &kernel("b", &body(passed, stored))
    };
    let forms: [fn(String) -> Request; 2] = [asking, |ir| asking(llvm("llvm-as", [], ir))];
    for form in forms {
        let server = Server::start();
        server.compile(&form(module(70, 5, 0))).accepted();
        for (ir, expected) in [
            (module(70, 6, 0), "a: function b; inferred clip\nb: function b; inferred clip"),
            (module(80, 6, 1), "a: function clip\nb: function b; function clip"),
        ] {
            assert_eq!(misses(&server, &form(ir)), expected);
        }
    }
}

#[test]
fn an_attribute_that_changes_in_every_kernel_is_one_reason() {
    let module = |attribute: &str| {
        let one = |at| storing_module(at).replace("@store", &format!("@k{at}"));
        (0..10).map(one).collect::<String>().replace("%out) {", &format!("%out) {attribute} {{"))
    };
    let server = Server::start();
    server.compile(&asking(module(""))).accepted();
    let said = misses(&server, &asking(module("cold")));
    assert_eq!(said, "k0 k1 k2 k3 k4 k5 k6 k7 k8 k9: attribute  cold (- > )");
}

#[test]
fn the_edit_that_joins_or_parts_kernels_is_named_for_both() {
    let module = |body: &str| {
        let taking = "store ptr @f, ptr addrspace(1) %out";
        "define internal void @f() { ret void }\n".to_owned()
            + &kernel("a", taking)
            + &kernel("b", if body.is_empty() { taking } else { body })
    };
    let [apart, joined] = ["store i32 1, ptr addrspace(1) %out", ""].map(module);
    for (before, after) in [(&apart, &joined), (&joined, &apart)] {
        let server = Server::start();
        server.compile(&asking(before)).accepted();
        assert_eq!(misses(&server, &asking(after)), "a b: function b; grouping");
    }
}

#[test]
fn debug_information_is_blamed_only_when_nothing_else_changed() {
    let module = |number: u32, variable: &str| {
        format!(
            r#"define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !3 {{
              #dbg_value(ptr addrspace(1) %out, !5, !DIExpression(), !6)
              store i32 {number}, ptr addrspace(1) %out, !dbg !6
              ret void
            }}
            !llvm.dbg.cu = !{{!0}}
            !llvm.module.flags = !{{!2}}
            !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
            !1 = !DIFile(filename: "k.c", directory: "/")
            !2 = !{{i32 2, !"Debug Info Version", i32 3}}
            !3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, unit: !0, spFlags: DISPFlagDefinition)
            !4 = !DISubroutineType(types: !{{}})
            !5 = !DILocalVariable(name: "{variable}", scope: !3, file: !1, line: 1, type: !7)
            !6 = !DILocation(line: 2, scope: !3)
            !7 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)"#
        )
    };
    let server = Server::start();
    server.compile(&asking(kernel("k", "store i32 1, ptr addrspace(1) %out")));
    for (ir, expected) in [
        (module(1, "a"), "k: debug-info (- > )"),
        (module(1, "b"), "k: debug-info k"),
        (module(2, "c"), "k: function k"),
    ] {
        assert_eq!(misses(&server, &asking(ir)).lines().next(), Some(expected));
    }
}

#[test]
fn each_setting_is_named() {
    let server = Server::start();
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {\n\
              store i32 %n, ptr addrspace(1) %out\nret void\n}\n"
        .to_owned()
        + &storing_module(1);
    let with = |change: &dyn Fn(&mut Request)| {
        let mut request = asking(&ir);
        change(&mut request);
        misses(&server, &request)
    };
    let specialised = |value: &str| {
        let value = Some(Constant { text: value.to_owned(), ..Constant::default() });
        let arguments = vec![ArgumentFact { argument: "1".into(), value, ..Default::default() }];
        vec![Specialization { kernel: "k".into(), arguments, ..Default::default() }]
    };
    let limit = RegisterLimit { kernel: "k".into(), vgprs: Some(32), sgprs: None };
    let changes: [&dyn Fn(&mut Request); 9] = [
        &|_| {},
        &|it| it.options.opt_level = Some(1),
        &|it| it.options.features = vec!["+tgsplit".into()],
        &|it| it.options.whole_module = true,
        &|it| it.options.register_limits = vec![limit.clone()],
        &|it| it.options.specializations = specialised("3"),
        &|it| it.options.no_cache = true,
        &|it| it.emit = Emit::Assembly,
        &|it| it.target = "gfx1100".into(),
    ];
    let mut all = Vec::new();
    for change in changes {
        all.push(with(change));
        assert_eq!(with(&|_| {}), "");
    }
    for value in ["4", "5"] {
        all.push(with(&|it| {
            it.options = Options {
                kernels: vec!["k".into()],
                specializations: specialised(value),
                ..it.options.clone()
            }
        }));
    }
    expect![[r#"
        k store: no-record
        k store: option opt_level (3 > 1)
        k store: option features (- > +tgsplit)
        k store: option whole_module (- > )
        k: bound k amdgpu-num-vgpr (- > 32)
        k: specialization k arguments[1].value (- > 3)
        k store: uncached
        k store: option emit (hsaco > assembly)
        k store: target (gfx942 > gfx1100)
        k: specialization k arguments[1].value (- > 4)
        k: specialization k arguments[1].value (4 > 5)"#]]
    .assert_eq(&all.join("\n"));
}

#[test]
fn another_engine_is_named_needs_conda() {
    let (server, mut request) = (Server::both_engines(), asking(storing_module(1)));
    server.compile(&request);
    request.options.llvm_major = 22;
    let reason = server.compile(&request).report.misses[0].reasons[0].clone();
    assert_eq!(gist(&reason), "engine llvm");
    assert!(reason.before().contains("23.") && reason.after().contains("22."), "{reason:?}");
}

#[test]
fn a_library_is_named_with_its_function() {
    let server = Server::start();
    let caller = "declare i32 @f()\n".to_owned()
        + &kernel("k", "%v = call i32 @f()\nstore i32 %v, ptr addrspace(1) %out");
    let with = |number: u32| {
        let mut request = asking(caller.clone() + &storing_module(1));
        let library = format!("define i32 @f() {{ ret i32 {number} }}");
        request.libraries = vec![Module::new("lib.ll", library)];
        misses(&server, &request)
    };
    with(1);
    assert_eq!(with(2), "k: function f; library lib.ll");
}

#[test]
fn targets_variants_and_names_each_have_their_own_past() {
    let server = Server::start();
    let form = |name: &str, variant: &str, gpu: &str, ir: String| {
        let mut request = Request::new(Module::new(name, ir), gpu);
        (request.options.why, request.options.variant) = (true, variant.to_owned());
        request
    };
    let module = |a, b| storing_module(a) + &storing_module(b).replace("@store", "@other");
    let forms =
        [("a", "", "gfx942"), ("a", "", "gfx90a"), ("a", "x", "gfx942"), ("b", "", "gfx942")];
    for (number, (name, variant, gpu)) in (0..).zip(forms) {
        server.compile(&form(name, variant, gpu, module(number, number)));
    }
    for (number, (name, variant, gpu)) in (0..).zip(forms) {
        let ir = module(number, number)
            .replace("@other(ptr addrspace(1) %out)", "@other(ptr addrspace(1) %out) cold");
        assert_eq!(
            misses(&server, &form(name, variant, gpu, ir)),
            "other: attribute other cold (- > )"
        );
    }
    // Files with the same bytes share an upload in a batch, and keep their names.
    let twins = ["c", "d"].map(|name| form(name, "", "gfx942", module(7, 7)));
    block_on(async {
        let mut batch = server.client.compile_batch(&twins);
        while batch.next().await.is_some() {}
    });
    assert_eq!(misses(&server, &form("d", "", "gfx942", module(7, 8))), "other: function other");
}

#[test]
fn the_history_needs_no_asking_and_outlives_refusals_and_the_server() {
    let mut server = Server::start();
    assert_eq!(server.compile(&request(storing_module(1), "gfx942")).report.misses, []);
    for number in [0, 1, 2, 3, 3, 0] {
        assert!(server.compile(&asking(format!("nonsense {number}"))).report.refused);
    }
    server.restart(Signal::TERM);
    let fresh = server.compile(&asking(storing_module(2)));
    assert_eq!(gist(&fresh.report.misses[0].reasons[0]), "function store");

    // A cached reply is the same for all who ask, whatever came before.
    let cached = server.compile(&asking(storing_module(2)));
    assert!(cached.is_cached() && cached.report.misses.is_empty());
    let mut other = request(storing_module(2), "gfx942");
    other.module = other.module.with_name("other.ll");
    assert_eq!(server.compile(&other).report, cached.report);
}

#[test]
fn what_the_cache_has_lost_is_evicted() {
    let server = Server::with(["--memory-cache=0", "--disk-cache=0"]);
    assert_eq!(misses(&server, &asking(storing_module(1))), "store: no-record");
    assert_eq!(misses(&server, &asking(storing_module(1))), "store: evicted");
}

#[test]
fn the_history_and_the_reasons_are_bounded() {
    let server = Server::with(["--history=64KiB", "--disk-cache=0"]);
    let chain = |number: u32| {
        let link = |at: u32| {
            format!(
                "define internal i32 @f{at}() {{\n%v = call i32 @f{}()\n\
                     %w = add i32 %v, {number}\nret i32 %w\n}}\n",
                at + 1
            )
        };
        (0..20).map(link).collect::<String>()
            + "define internal i32 @f20() { ret i32 0 }\n"
            + &kernel("k", "%v = call i32 @f0()\nstore i32 %v, ptr addrspace(1) %out")
    };
    server.compile(&asking(chain(1)));
    let miss = server.compile(&asking(chain(2))).report.misses.remove(0);
    assert_eq!((miss.reasons.len(), miss.more_reasons), (8, 12));

    let mut flood = asking(chain(2));
    for number in 0..400 {
        flood.module = flood.module.with_name(number.to_string());
        assert!(server.compile(&flood).is_cached());
    }
    assert_eq!(misses(&server, &asking(chain(3))), "k: no-record");

    let server = Server::with(["--history=0"]);
    server.compile(&asking(chain(1)));
    assert_eq!(misses(&server, &asking(chain(2))), "k: no-record");
}

#[test]
fn the_command_says_why_and_status_sums_up() {
    let server = Server::start();
    let run = |ir: String, arguments: &str| {
        fs::write(server.folder().join("k.ll"), ir).unwrap();
        server.wavesmith(arguments.split(' ')).run().exited(0)
    };
    let module = |number| storing_module(number).replace("@store", "@_Z4fillPi");
    assert_eq!(run(module(1), "compile k.ll --gpu gfx942").stderr, "");
    let compiled = run(module(2), "compile k.ll --gpu gfx942 --why --report -");
    assert_eq!(compiled.json()["misses"][0]["reasons"][0]["subject"], "_Z4fillPi");
    let many = run(module(2), "compile k.ll --gpu gfx942,gfx90a --why");
    run(module(2), "analyze k.ll --gpu gfx942");
    let analysed = run(module(3), "analyze k.ll --gpu gfx942 --why").text();
    assert!(analysed.contains(&compiled.stderr), "{analysed}");
    let status = run(module(3), "status").text();
    let sums = status.split_once("\n\n").unwrap().1;
    expect![[r#"
        cache miss: `fill`
          the function `fill` changed
        while compiling k.ll for gfx90a
        cache miss: `fill`
          the target changed from gfx942 to gfx90a
        reason for a miss  kernels
        no-record                1
        target                   1
        function                 1
    "#]]
    .assert_eq(&[&compiled.stderr, &many.stderr, sums].concat());
}
