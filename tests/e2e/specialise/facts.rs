//! Each kind of fact reaches the code.

use wavesmith_client::proto::Emit;

use super::*;

under_each_engine!(values_become_constants);
under_each_engine!(a_launch_folds_in_callees_and_leaves_other_kernels_general);
under_each_engine!(a_variable_folds_for_one_kernel_and_stays_for_the_rest);

fn optimised(server: &Server, mut request: Request) -> String {
    request.emit = Emit::Llvm;
    let compiled = server.compile(&request).accepted();
    assert!(!compiled.messages().contains("[internal]"), "{}", compiled.messages());
    compiled.text().to_owned()
}

fn body<'a>(ir: &'a str, function: &str) -> &'a str {
    let is_it = |text: &&str| text.lines().next().unwrap().contains(&format!("@{function}("));
    let found = ir.split("\ndefine ").skip(1).find(is_it);
    found.unwrap_or_else(|| panic!("no @{function} in {ir}")).split("\n}").next().unwrap()
}

fn values_become_constants(llvm: u32) {
    let server = Server::up_to_llvm(llvm, ["--workers", "1"]);
    let cases = [
        ("i1", text("true"), "i1 true"),
        ("i8", text("255"), "i8 -1"),
        ("i8", text("-128"), "i8 -128"),
        ("i32", text("0x10"), "i32 16"),
        ("i64", data(&(-5i64).to_le_bytes()), "i64 -5"),
        ("i128", text("0x10000000000000000"), "i128 18446744073709551616"),
        ("float", text("1.5"), "float 1.500000e+00"),
        ("double", data(&0.25f64.to_le_bytes()), "double 2.500000e-01"),
        ("<3 x i16>", text("{1, 2, -3}"), "<i16 1, i16 2, i16 -3>"),
        ("<3 x i16>", data(&[1, 0, 2, 0, 3, 0, 9, 9]), "<i16 1, i16 2, i16 3>"),
        ("{{[2 x i64]}}", text("{7, 78}"), "i64 78"),
        ("{{[2 x i64]}}", text("{{{7, 79}}}"), "i64 79"),
        ("{i8, [1 x i64]}", text(" { 7 , {77} } "), "i64 77"),
    ];
    for (ty, stated, expected) in cases {
        let ir = optimised(&server, specialised(storing(ty), arguments([value("x", stated)])));
        assert!(body(&ir, "k").contains(expected), "{ty}: {ir}");
    }
    let bits = [
        ("half", "-2", &[0, 0xc0][..]),
        ("bfloat", "1", &[0x80, 0x3f]),
        ("float", "-inf", &f32::NEG_INFINITY.to_le_bytes()),
        ("float", "0.1", &0.1f32.to_le_bytes()),
    ];
    for (ty, number, bytes) in bits {
        let [by_text, by_data] = [text(number), data(bytes)].map(|stated| {
            optimised(&server, specialised(storing(ty), arguments([value("1", stated)])))
        });
        assert_eq!(by_text, by_data);
    }
}

const STRUCTURE: &str = r#"
    struct Shape { char tag; int rows; float scale; };
    extern "C" __global__ void k(float* out, Shape shape, int count) {
        out[0] = shape.rows * shape.scale + count + __builtin_amdgcn_workgroup_size_x();
    }"#;

#[test]
fn clangs_arguments_go_by_their_names_in_the_ir_or_the_debug_information() {
    for flag in ["-g", "-fno-discard-value-names"] {
        let shape = if flag == "-g" { "shape" } else { "1" };
        let stated = [
            value(shape, text("{1, 6, 0.5}")),
            value("count", text("4")),
            pointer("out", 64, true),
        ];
        let facts = Specialization { arguments: stated.into(), ..launch(Some([64, 1, 1]), None) };
        let ir = optimised(&Server::shared(), specialised(hip(STRUCTURE, flag), facts));
        let kernel = body(&ir, "k");
        assert!(kernel.contains("store float 7.100000e+01") && !kernel.contains("load"), "{ir}");
        assert!(kernel.contains("noalias") && kernel.contains("align 64"), "{ir}");
    }
}

#[test]
fn the_arguments_lie_where_they_did_and_the_report_says_what_was_assumed() {
    let module = hip(STRUCTURE, "-g");
    let stated = [value("count", text("4")), value("1", data(&[1; 12])), pointer("0", 256, false)];
    let mut request = specialised(&module, arguments(stated.clone()));
    request.options.specializations.push(launch(Some([32, 2, 0]), Some([5, 0, 0])));
    let (general, special) =
        (compile(&module, "gfx942").accepted(), Server::shared().compile(&request).accepted());

    let layout = |code_object: &[u8]| {
        let notes = readelf("--notes", code_object);
        let is_kept =
            |line: &&str| [".offset:", ".size:", ".value_kind:"].iter().any(|it| line.contains(it));
        let lines = notes.lines().filter(is_kept);
        Vec::from_iter(lines.map(|line| line.trim_start_matches([' ', '-']).to_owned()))
    };
    let (before, after) = (layout(&general.output), layout(&special.output));
    assert!(after.len() >= 9 && before.starts_with(&after), "{before:?} and {after:?}");
    let notes: String = readelf("--notes", &special.output).split_whitespace().collect();
    assert!(notes.contains(".reqd_workgroup_size:-32-2-1"), "{notes}");
    assert!(notes.contains(".max_flat_workgroup_size:64"), "{notes}");

    let [count, shape, out] = stated;
    let arguments = vec![out, shape, ArgumentFact { argument: "2".into(), ..count }];
    let assumed = Specialization { arguments, ..launch(Some([32, 2, 1]), Some([5, 1, 1])) };
    assert_eq!(special.report.kernels[0].assumed, Some(assumed));
    assert_eq!(general.report.kernels[0].assumed, None);
}

fn a_launch_folds_in_callees_and_leaves_other_kernels_general(llvm: u32) {
    let source = r#"
        __device__ __attribute__((noinline)) void sizes(unsigned* out) {
            auto hidden = (const unsigned*)__builtin_amdgcn_implicitarg_ptr();
            out[0] = __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_grid_size_x() + hidden[0]
                + __builtin_amdgcn_workgroup_id_y() + (__builtin_amdgcn_workitem_id_x() >= 64);
        }
        extern "C" __global__ void k(unsigned* out) { sizes(out); }
        extern "C" __global__ void other(unsigned* out) { sizes(out); }"#;
    let server = Server::up_to_llvm(llvm, ["--workers", "1"]);
    for flag in ["-g0", "-g"] {
        let request = specialised(hip(source, flag), launch(Some([64, 1, 1]), Some([10, 1, 1])));
        let ir = optimised(&server, request.clone());
        assert!(body(&ir, "_Z5sizesPj.specialised").contains("store i32 714"), "{ir}");
        assert!(body(&ir, "_Z5sizesPj").contains("load"), "{ir}");
        assert!(!body(&ir, "other").contains("specialised"), "{ir}");
        let compiled = server.compile(&request).accepted();
        assert!(!compiled.messages().contains("[internal]"), "{}", compiled.messages());
        let sizes = compiled.report.kernels.iter().map(|kernel| kernel.max_work_group_size);
        assert_eq!(Vec::from_iter(sizes), [64, 1024]);
    }
}

#[test]
fn a_count_alone_says_nothing_of_whole_groups_where_the_last_may_be_short() {
    let ir = kernel(
        "k",
        "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
         %whole = load i32, ptr addrspace(4) %hidden
         store i32 %whole, ptr addrspace(1) %out",
    );
    let of =
        |ir: &str| optimised(&Server::shared(), specialised(ir, launch(None, Some([9, 1, 1]))));
    assert!(of(&ir).contains("load i32"));
    assert!(
        of(&ir.replacen('{', r#""uniform-work-group-size"="true" {"#, 1)).contains("i32 9, ptr")
    );
}

fn a_variable_folds_for_one_kernel_and_stays_for_the_rest(llvm: u32) {
    let source = r#"
        struct Table { int at[2]; __device__ int last() const { return at[1]; } };
        namespace space { __constant__ Table table; }
        __device__ int offset;
        __device__ int sum() { return space::table.last() + space::table.at[0] + offset; }
        extern "C" __global__ void k(int* out, const void** address) {
            *out = sum();
            *address = &space::table;
        }
        extern "C" __global__ void other(int* out) { *out = sum(); offset = 1; }"#;
    let server = Server::up_to_llvm(llvm, ["--workers", "1"]);
    let mut request = specialised(hip(source, "-g0"), variable("space::table", text("{{20, 3}}")));
    request.options.specializations.push(variable("offset", data(&100i32.to_le_bytes())));
    let ir = optimised(&server, request.clone());
    let kernel = body(&ir, "k");
    assert!(kernel.contains("store i32 123") && kernel.contains("@_ZN5space5tableE"), "{ir}");
    let other = body(&ir, "other");
    assert!(other.contains("@_ZN5space5tableE") && other.contains("load i32"), "{ir}");

    request.options.kernels.push("k".into());
    let compiled = server.compile(&request).accepted();
    assert_eq!(exported_symbols(&compiled.output), ["_ZN5space5tableE", "k", "k.kd", "offset"]);
    let assumed = compiled.report.kernels[0].assumed.as_ref().unwrap();
    assert_eq!(assumed.variables[0].variable, "_ZN5space5tableE");
}

under_each_engine!(stated_values_do_not_wake_the_optimisers_faults);

fn stated_values_do_not_wake_the_optimisers_faults(llvm: u32) {
    let server = Server::up_to_llvm(llvm, ["--workers", "1"]);
    let shifting =
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, <2 x i32> %by, <2 x i32> %x) {
        %y = call <2 x i32> @llvm.fshl.v2i32(<2 x i32> zeroinitializer, <2 x i32> %x, <2 x i32> %by)
        store <2 x i32> %y, ptr addrspace(1) %out
        ret void
    }";
    let ir = optimised(&server, specialised(shifting, arguments([value("by", text("{0, 3}"))])));
    assert!(!body(&ir, "k").contains("i32 32") && body(&ir, "k").contains("i32 0,"), "{ir}");

    let asking = "@lds = addrspace(3) global i32 poison
    define amdgpu_kernel void @k(ptr addrspace(1) %out, {ptr} %box, i1 %c) {
        %given = extractvalue {ptr} %box, 0
        %p = select i1 %c, ptr %given, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
        %is = call i1 @llvm.amdgcn.is.shared(ptr %p)
        %word = zext i1 %is to i32
        store i32 %word, ptr addrspace(1) %out
        ret void
    }";
    let ir = optimised(&server, specialised(asking, arguments([value("box", text("{0}"))])));
    assert!(body(&ir, "k").contains("i1 %c,") || body(&ir, "k").contains("xor i1 %c"), "{ir}");
}

#[test]
fn one_group_that_may_be_partial_leaves_the_count_of_full_ones_open() {
    let body = "%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
                %full = load i32, ptr addrspace(4) %hidden
                store i32 %full, ptr addrspace(1) %out";
    let mut request = specialised(kernel("k", body), launch(None, Some([1, 1, 1])));
    request.emit = wavesmith_client::proto::Emit::Llvm;
    assert!(contains(&Server::shared().compile(&request).accepted().output, "load i32"));
}
