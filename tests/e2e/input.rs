//! The forms and sizes that a module comes in.

use object::{Object, ObjectSection, ObjectSymbol};
use wavesmith_client::{MAX_INPUT_BYTES, Module, Request};

use crate::support::*;

#[test]
fn every_encoding_gives_the_same_code() {
    let server = Server::shared();
    let text = std::fs::read_to_string(repository("examples/saxpy.ll")).unwrap();
    let text = text.replace("@saxpy", "@\"größe\"");
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let clean = server.compile(&request(&text, "gfx942")).accepted();
    assert_eq!(clean.kernel_names(), ["größe"]);
    for (form, bytes) in [
        ("UTF-8 with a mark", marked.clone().into_bytes()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("CRLF", text.replace('\n', "\r\n").into_bytes()),
        ("no final newline", text.trim_end().into()),
        ("a C string", format!("{text}\0").into_bytes()),
        ("bitcode", llvm("llvm-as", [], &text)),
    ] {
        let compiled = server.compile(&request(bytes, "gfx942")).accepted();
        assert!(compiled.output == clean.output, "{form} gives other code");
    }
}

#[test]
fn a_file_that_is_not_ir_is_named_for_what_it_is() {
    let server = Server::shared();
    let bitcode = llvm("llvm-as", [], storing_module(1));
    let code_object = server.compile(&request(&bitcode, "gfx942")).accepted().output;
    let as_latin1: String = bitcode.iter().map(|&byte| char::from(byte)).collect();
    for (bytes, code, kind) in [
        (&b""[..], "not-ir", "empty_input()"),
        (b"\xEF\xBB\xBF \r\n", "not-ir", "empty_input()"),
        (&code_object, "not-ir", "elf_file()"),
        (b"__CLANG_OFFLOAD_BUNDLE__\x01\0\0\0", "not-ir", "not_ir(offload_bundle())"),
        (b"CCOB\x02\0\x01\0", "not-ir", "compressed_offload_bundle()"),
        (b"\x10\xFF\x10\xAD\x01\0\0\0", "not-ir", "offload_binary()"),
        (b"!<arch>\n", "not-ir", "archive()"),
        (b"\x03\x02\x23\x07\0\0\x01\0", "not-ir", "spirv()"),
        (b"ML\xEFR\x0D", "not-ir", "mlir_bytecode()"),
        (b"\x1F\x8B\x08\0", "not-ir", "gzip_file()"),
        (b"\x28\xB5\x2F\xFD\x20", "not-ir", "zstd_file()"),
        (String::from_utf8_lossy(&bitcode).as_bytes(), "not-ir", "damaged_bitcode()"),
        (as_latin1.as_bytes(), "not-ir", "damaged_bitcode()"),
        (&bitcode[..400], "parse-error", "unreadable_bitcode("),
    ] {
        let compiled = server.compile(&request(bytes, "gfx942"));
        compiled.refused(code).assert_says(kind);
    }
}

#[test]
fn types_may_nest_only_so_deep() {
    let nested = |depth| {
        let ty = format!("{}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
        format!("@deep = addrspace(1) global {ty} zeroinitializer\n{}", storing_module(1))
    };
    let server = Server::shared();
    server.compile(&request(nested(500), "gfx942")).accepted();
    let compiled = server.compile(&request(nested(5000), "gfx942"));
    compiled.refused("size-limit").assert_says("type_nested_too_deeply(");
}

#[test]
fn findings_of_one_kind_are_counted_past_the_first_32() {
    let hidden = |index| format!("define hidden amdgpu_kernel void @k{index}() {{ ret void }}\n");
    let compiled = compile((0..40).map(hidden).collect::<String>(), "gfx942");
    assert_eq!(compiled.report.diagnostics.len(), 32);
    let notes = &compiled.report.diagnostics[31].typed_notes;
    assert_eq!(
        Vec::from_iter(notes.iter().flat_map(|it| &it.phrase).map(Said::gist)),
        ["more_of_kind(8)"]
    );
}

#[test]
fn a_module_may_be_as_large_as_the_limit() {
    let server = Server::start();
    let small = server.compile(&request(storing_module(1), "gfx942")).accepted();
    // The kernel comes last, so all that goes before it must have arrived.
    let mut text = vec![b';'; MAX_INPUT_BYTES as usize - storing_module(1).len() - 1];
    text.extend(format!("\n{}", storing_module(1)).bytes());
    assert!(server.compile(&patient(text)).accepted().output == small.output);
}

#[test]
fn a_large_module_may_be_nearly_all_data() {
    let data = "0123456789abcde.".repeat((MAX_INPUT_BYTES as usize - 4096) / 16);
    let table = format!("@table = addrspace(4) constant [{} x i8] c\"{data}\"\n", data.len());
    let text = table + &kernel("point", "store ptr addrspace(4) @table, ptr addrspace(1) %out");
    let compiled = Server::start().compile(&patient(text.into_bytes())).accepted();

    let file = object::File::parse(&*compiled.output).unwrap();
    let symbol = file.symbol_by_name("table").unwrap();
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    assert!(section.data_range(symbol.address(), symbol.size()).unwrap() == Some(data.as_bytes()));
}

/// A request that no step's time limit will stop, however busy the machine is.
fn patient(text: Vec<u8>) -> Request {
    let mut request = Request::new(Module::new("large.ll", text), "gfx942");
    request.options.timeout_ms = 600_000;
    request
}
