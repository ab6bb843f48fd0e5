//! LLVM 23 beside LLVM 22, and the options that JIT runtimes need.

use wavesmith_client::{Request, proto::Emit};

use crate::support::*;

const MULTIPLY_ADD: &str = "
    define amdgpu_kernel void @mad(ptr addrspace(1) %out, float %a, float %b, float %c) #0 {
      %product = fmul float %a, %b
      %sum = fadd float %product, %c
      store float %sum, ptr addrspace(1) %out
      ret void
    }";

fn multiply_add(attributes: &str) -> Request {
    let mut request =
        request(format!("{MULTIPLY_ADD}\nattributes #0 = {{ nounwind {attributes} }}"), "gfx942");
    request.emit = Emit::Assembly;
    request
}

#[test]
fn multiplications_fuse_only_when_asked() {
    for fuse in [false, true] {
        let mut request = multiply_add("");
        request.options.fuse_fp = fuse;
        assert_eq!(Server::shared().compile(&request).accepted().text().contains("v_fma"), fuse);
    }
}

#[test]
fn an_allowed_flag_holds_for_its_own_request_alone() {
    let server = Server::with(["--workers", "1"]);
    let preloads = |flags: &[&str]| {
        let mut request = multiply_add("");
        request.options.no_cache = true;
        request.options.llvm_flags = flags.iter().map(|&flag| flag.to_owned()).collect();
        !server.compile(&request).accepted().text().contains("kernarg_preload_length 0")
    };
    assert_eq!(
        [preloads(&[]), preloads(&["-amdgpu-kernarg-preload-count=2"]), preloads(&[])],
        [false, true, false]
    );

    for flag in ["-load=plugin.so", "-help", "-inline-threshold=many", "@file"] {
        let mut request = multiply_add("");
        request.options.llvm_flags = vec![flag.to_owned()];
        assert!(server.compile(&request).refused("invalid-option").message.contains(flag));
    }
}

#[test]
fn a_later_triple_is_too_new_for_llvm_22_even_if_the_rest_does_not_parse() {
    for body in ["", "later_instruction"] {
        let mut request = request(
            format!("target triple = \"amdgpu9.42-amd-amdhsa\"\n{}", kernel("k", body)),
            "gfx942",
        );
        request.options.llvm_major = 22;
        Server::shared()
            .compile(&request)
            .refused("too-new")
            .assert_says("too_new_for_")
            .assert_says("(22.");
    }
}

#[test]
fn a_gpu_that_came_with_llvm_23_is_refused_without_it() {
    let server = Server::shared();
    let refused = server.compile(&request(storing_module(1), "gfx1170"));
    refused.refused("invalid-target").assert_says("gpu_after_engines(gfx1170, 23, 22)");
    let listed = block_on(server.client.capabilities()).unwrap().gpus;
    assert!(listed.iter().all(|gpu| gpu.name != "gfx1170"));
}

#[test]
fn a_request_may_switch_off_a_feature_that_llvm_lacks() {
    let mut request = multiply_add("");
    request.options.features = vec!["-turbo".into(), "-mqsad-insts".into()];
    let report = Server::shared().compile(&request).accepted().report;
    report.diagnostics.assert_says("features_ignored(22, turbo, mqsad-insts)");
}

mod needs_conda {
    use std::{collections::BTreeSet, fs};

    use object::{FileFlags, Object};
    use wavesmith_client::{Compiled, proto::Engine};
    use wavesmith_ir::gpu::Gpu;

    use super::*;
    use crate::occupancy::holding;

    fn engine(compiled: &Compiled) -> u32 {
        compiled.report.compiler.as_ref().unwrap().llvm_major
    }

    #[test]
    fn a_module_gets_the_newest_engine_that_loses_nothing() {
        let server = Server::both_engines();
        for (attributes, expected) in [
            ("", 23),
            ("\"uniform-work-group-size\"=\"true\"", 23),
            ("\"target-features\"=\"-promote-alloca,-never-heard-of\"", 23),
            ("\"target-features\"=\"+promote-alloca\"", 22),
            ("\"uniform-work-group-size\"", 23),
            ("denormal_fpenv(float: preservesign)", 23),
            ("\"target-features\"=\"+mqsad-insts\"", 23),
        ] {
            let compiled = server.compile(&multiply_add(attributes)).accepted();
            assert_eq!(engine(&compiled), expected, "{attributes}");
            assert_eq!(compiled.messages().contains("warning[older-engine]"), expected == 22);
        }
        let mistake = server.compile(&request(kernel("k", "not_an_instruction"), "gfx942"));
        mistake.refused("parse-error").assert_says("syntax_error(");

        let for_another_gpu =
            format!("target triple = \"amdgpu11.00-amd-amdhsa\"\n{}", kernel("k", ""));
        server.compile(&request(&for_another_gpu, "gfx1100")).accepted();
        server.compile(&request(&for_another_gpu, "gfx942")).refused("target-mismatch");
    }

    #[test]
    fn only_the_versions_that_are_asked_for_are_looked_for() {
        let data = tempfile::tempdir().unwrap();
        fs::create_dir(data.path().join("wavesmith")).unwrap();
        std::os::unix::fs::symlink(conda_tool("llvm23"), data.path().join("wavesmith/llvm23"))
            .unwrap();
        for (sought, expected) in [("", &[23, 22][..]), ("22", &[22]), ("23", &[23])] {
            let variables = [
                ("XDG_DATA_HOME", data.path().as_os_str()),
                ("WAVESMITH_FIND_LLVM", sought.as_ref()),
            ];
            let server = Server::with_variables([""; 0], &variables);
            let engines = block_on(server.client.capabilities()).unwrap().engines;
            assert_eq!(engines.iter().map(|engine| engine.major).collect::<Vec<_>>(), expected);
            let doctor = server.wavesmith(["doctor"]).run().exited(0).text();
            // Only the default engine has more than its version on its first line.
            let has_role = |engine: &&Engine| doctor.contains(&format!("  {}, ", engine.version));
            assert_eq!(Vec::from_iter(engines.iter().filter(has_role)), [&engines[0]], "{doctor}");
            assert_eq!(doctor.contains("install-llvm"), sought == "22", "{doctor}");
            assert!(doctor.contains("--no-opt"), "{doctor}");
            assert_eq!(doctor.contains("v_bitop3"), sought == "22", "{doctor}");
        }
    }

    #[test]
    fn the_gpus_that_came_with_llvm_23_are_targets() {
        let server = Server::both_engines();
        let listed = block_on(server.client.capabilities()).unwrap().gpus;
        let ir = storing_module(1) + &kernel("barrier", "call void @llvm.amdgcn.s.barrier()");
        let mut flags = BTreeSet::new();
        for gpu in Gpu::all().iter().filter(|gpu| gpu.first_llvm() == 23).map(Gpu::name) {
            assert!(listed.iter().any(|each| each.name == gpu), "{gpu}");
            let mut request = request(&ir, gpu);
            let linked = server.compile(&request).accepted().output;
            assert!(readelf("--notes", &linked).contains(&format!("amdgcn-amd-amdhsa--{gpu}")));

            // lld 22 has never heard of the processor, and must pass its number on.
            request.emit = Emit::Object;
            let object = server.compile(&request).accepted().output;
            assert_eq!(e_flags(&linked), e_flags(&object), "{gpu}");
            assert!(flags.insert(e_flags(&linked)), "{gpu}");

            request.options.llvm_major = 22;
            let refused = server.compile(&request);
            refused
                .refused("invalid-target")
                .assert_says(&format!("gpu_after_named_llvm({gpu}, 23, 22)"));
        }
        assert!(!flags.is_empty());
    }

    fn e_flags(elf: &[u8]) -> u32 {
        match object::File::parse(elf).unwrap().flags() {
            FileFlags::Elf { e_flags, .. } => e_flags,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_refusal_names_the_gpus_that_its_engine_knows() {
        let server = Server::both_engines();
        let call = "%r = call i32 @llvm.amdgcn.permlane64.i32(i32 %id)";
        let body = format!(
            "%id = call i32 @llvm.amdgcn.workitem.id.x()\n{call}\nstore i32 %r, ptr addrspace(1) %out"
        );
        for major in [22, 23] {
            let mut request = request(kernel("k", &body), "gfx1030");
            request.options.llvm_major = major;
            let message = server.compile(&request).refused("illegal-intrinsic").message.clone();
            assert!(message.contains("gfx1100"), "{message}");
            assert_eq!(message.contains("gfx1170"), major == 23, "{message}");
        }
    }

    #[test]
    fn a_required_size_needs_no_range_that_matches_it() {
        let server = Server::both_engines();
        let module = |range: &str| {
            format!(
                "define amdgpu_kernel void @k(ptr addrspace(1) %out) {range} !reqd_work_group_size !0 {{
                   call void @twin(ptr addrspace(1) %out)
                   ret void
                 }}
                 define void @twin(ptr addrspace(1) %out) !reqd_work_group_size !1 {{
                   %id = call i32 @llvm.amdgcn.workitem.id.y()
                   store i32 %id, ptr addrspace(1) %out
                   ret void
                 }}
                 !0 = !{{i32 32, i32 4, i32 1}}
                 !1 = !{{i32 64, i32 1, i32 1}}"
            )
        };
        for range in ["", r#""amdgpu-flat-work-group-size"="1,256""#] {
            let compiled = server.compile(&request(module(range), "gfx942")).accepted();
            let size = compiled.report.kernels[0].max_work_group_size;
            assert_eq!((engine(&compiled), size), (23, 128), "{range}");
        }
        let too_narrow = module(r#""amdgpu-flat-work-group-size"="1,64""#);
        server.compile(&request(too_narrow, "gfx942")).refused("invalid-attribute");

        // The callee's size is not its caller's, so its `id.y` is not always 0.
        for major in [22, 23] {
            let mut request = request(module(""), "gfx942");
            (request.emit, request.options.llvm_major) = (Emit::Llvm, major);
            let compiled = server.compile(&request).accepted();
            assert!(compiled.text().contains("store i32 %"), "{}", compiled.text());
        }
    }

    /// A loader goes by these to tell whether a code object is for its GPU.
    #[test]
    fn both_engines_write_the_same_target() {
        let server = Server::both_engines();
        for target in ["gfx90a", "gfx942:sramecc+:xnack-", "gfx906:xnack+", "gfx1100", "gfx1250"] {
            for version in [4, 5, 6] {
                for emit in [Emit::Hsaco, Emit::Object] {
                    let [old, new] = [22, 23].map(|major| {
                        let mut request = request(storing_module(1), target);
                        (request.emit, request.options.llvm_major) = (emit, major);
                        request.options.code_object_version = version;
                        let elf = server.compile(&request).accepted().output;
                        let notes = readelf("--notes", &elf);
                        assert!(notes.contains(&format!("amdgcn-amd-amdhsa--{target}")), "{notes}");
                        object::File::parse(&*elf).unwrap().flags()
                    });
                    assert_eq!(old, new, "{target}, version {version}");
                }
            }
        }
        let assembly = server.compile(&multiply_add("")).accepted().output;
        let flags = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"];
        assert!(readelf("--notes", &llvm("llvm-mc", flags, assembly)).contains("amdhsa--gfx942"));
    }

    #[test]
    fn older_spellings_mean_the_same_to_both_engines() {
        let server = Server::both_engines();
        for (attributes, line, expected) in [
            ("\"uniform-work-group-size\"=\"true\"", ".uniform_work_group_size: 1", true),
            ("\"uniform-work-group-size\"", ".uniform_work_group_size: 1", true),
            ("\"uniform-work-group-size\"=\"false\"", ".uniform_work_group_size: 1", false),
            ("", ".uniform_work_group_size: 1", false),
            ("\"denormal-fp-math-f32\"=\"preserve-sign\"", "float_denorm_mode_32 0", true),
            ("", "float_denorm_mode_32 0", false),
        ] {
            for major in [22, 23] {
                let mut request = multiply_add(attributes);
                request.options.llvm_major = major;
                let compiled = server.compile(&request).accepted();
                assert_eq!(compiled.text().contains(line), expected, "{attributes} on {major}");
            }
        }
    }

    /// Five work-groups have room for this LDS, but only four once LLVM 23 has rounded it up. Each
    /// engine drops a limit that would let more waves in.
    #[test]
    fn a_register_limit_holds_by_each_engines_count_of_lds() {
        let attributes = r#""amdgpu-flat-work-group-size"="256,256" "amdgpu-num-vgpr"="44""#;
        let ir = "@lds = internal addrspace(3) global [13000 x i8] poison\n".to_owned()
            + &holding("k", 150, attributes)
                .replace("ret void", "store volatile i8 0, ptr addrspace(3) @lds ret void");
        let server = Server::both_engines();
        for (major, expected) in [(22, (88, false)), (23, (98, true))] {
            let mut request = request(&ir, "gfx942");
            request.options.llvm_major = major;
            let budget = server.compile(&request).accepted().report.register_limits.remove(0);
            assert_eq!((budget.effective, budget.overridden), expected, "{budget:?}");
            assert!(budget.used <= budget.effective, "{budget:?}");
        }
    }

    #[test]
    fn newer_producers_compile_or_are_named_too_new() {
        let Some(folder) = shared("corpus/newer-llvm") else { return };
        let (server, manifest) =
            (Server::both_engines(), fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap());
        for row in manifest.lines().skip(1) {
            let [file, producer, gpu, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{row}")
            };
            let mut request = request(fs::read(folder.join(file)).unwrap(), gpu);
            request.options.no_opt = true;
            let compiled = server.compile(&request);
            if producer.starts_with("iree 3.14") {
                compiled
                    .refused("too-new")
                    .assert_says("too_new_for_server(23.")
                    .assert_says(", 22.");
            } else {
                let compiled = compiled.accepted();
                assert_eq!(
                    (engine(&compiled), compiled.report.kernels.is_empty()),
                    (23, false),
                    "{file}"
                );
                assert!(
                    readelf("--notes", &compiled.output)
                        .contains(&format!("amdgcn-amd-amdhsa--{gpu}"))
                );
            }
        }
    }

    #[test]
    fn the_passes_give_the_same_facts_on_both() {
        let Some(folder) = shared("") else { return };
        let server = Server::both_engines();
        let mut files: Vec<_> =
            ["uniformity", "uniformity/irreducible", "address-spaces", "attributes"]
                .iter()
                .flat_map(|topic| fs::read_dir(folder.join("llvm-tests").join(topic)).unwrap())
                .map(|entry| (entry.unwrap().path(), "gfx90a"))
                .filter(|(path, _)| path.is_file())
                .collect();
        files.extend([
            (folder.join("corpus/hip/raytrace.gfx942.bc"), "gfx942"),
            (folder.join("corpus/hip/solver.gfx90a.bc"), "gfx90a"),
            (folder.join("corpus/triton/softmax.gfx1100.ll"), "gfx1100"),
            (folder.join("corpus/tinygrad/softmax.gfx942.ll"), "gfx942"),
        ]);
        let (mut compared, mut different) = (0, Vec::new());
        for (path, gpu) in &files {
            let [old, new] = [22, 23].map(|major| {
                let mut request = request(fs::read(path).unwrap(), gpu);
                request.values = true;
                (request.options.no_opt, request.options.open_world, request.options.llvm_major) =
                    (true, true, major);
                let mut report = block_on(server.client.analyze(&request)).unwrap();
                // Where 22 has "uniform-work-group-size"="false", 23 has nothing, and its cause says so.
                for function in &mut report.functions {
                    function.facts.retain(|fact| fact.subject != "uniform-work-group-size");
                    // That shifts the positions of the other facts' phrases, whose texts remain.
                    function.phrases.clear();
                    for fact in &mut function.facts {
                        (fact.typed_causes, fact.typed_subject) = Default::default();
                    }
                }
                report
            });
            // LLVM 23 no longer reads a few of the files.
            if !new.functions.is_empty() {
                compared += 1;
                let pairs = old.functions.iter().zip(&new.functions);
                different.extend(
                    pairs
                        .filter(|(old, new)| old != new)
                        .take(1)
                        .map(|pair| format!("{path:?}: {pair:?}")),
                );
            }
        }
        assert!(different.is_empty(), "{different:#?}");
        assert!(
            compared * 10 >= files.len() * 9,
            "only {compared} of {} were compared",
            files.len()
        );
    }
}
