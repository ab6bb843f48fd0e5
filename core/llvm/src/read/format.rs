//! Tells text from bitcode from what is neither, and parses it.

use std::{io::Read, rc::Rc};

use encoding_rs_io::DecodeReaderBytesBuilder;
use wavesmith_ir::{Code, Diagnostic, Location, Phrase, diagnostic::excerpt, say};

use super::layout;
use crate::api::{self, Context, Module};

const BITCODE: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

type Format = (&'static [u8], fn() -> Phrase);

/// Files that get sent by mistake, by their first bytes.
const NOT_IR: &[Format] = &[
    (b"\x7FELF", say::elf_file),
    (b"__CLANG_OFFLOAD_BUNDLE__", say::offload_bundle),
    (b"CCOB", say::compressed_offload_bundle),
    (b"\x10\xFF\x10\xAD", say::offload_binary),
    (b"!<arch>\n", say::archive),
    (b"BC\xEF\xBF\xBD", say::damaged_bitcode),
    (b"BC\xC3\x80\xC3\x9E", say::damaged_bitcode),
    (b"\x03\x02\x23\x07", say::spirv),
    (b"ML\xEFR", say::mlir_bytecode),
    (b"\x1F\x8B", say::gzip_file),
    (b"\x28\xB5\x2F\xFD", say::zstd_file),
];

/// Text without a layout of its own is read with `layout`, which decides the alignments that it
/// leaves unstated.
pub fn parse(context: &Rc<Context>, bytes: &[u8], layout: &str) -> Result<Module, Diagnostic> {
    if let Some((_, what)) = NOT_IR.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Diagnostic::error(Code::NotIr, say::not_ir(what())));
    }
    if BITCODE.iter().any(|magic| bytes.starts_with(magic)) {
        return Module::parse(context, bytes).map_err(|message| {
            let reason = excerpt(message.trim_start_matches("input: error: "));
            if producer(&message).is_some_and(|major| major > api::version()[0]) {
                return Diagnostic::error(Code::TooNew, say::unreadable_bitcode(&reason));
            }
            Diagnostic::error(Code::ParseError, say::unreadable_bitcode(&reason))
                .note(say::why_bitcode_is_unreadable())
        });
    }

    // The module's own `target datalayout` line comes later, and so wins.
    let mut text = format!("target datalayout = \"{layout}\"\n").into_bytes();
    let start = text.len();
    text.reserve(bytes.len());
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
        .read_to_end(&mut text)
        .map_err(|error| {
            Diagnostic::error(Code::NotIr, say::undecodable_text(error.to_string()))
        })?;
    if text[start..].iter().all(|byte| byte.is_ascii_whitespace() || *byte == 0) {
        return Err(Diagnostic::error(Code::NotIr, say::empty_input()));
    }
    if holds_several_modules(&text[start..]) {
        let message = say::textual_offload_bundle();
        return Err(Diagnostic::error(Code::NotIr, message));
    }
    Module::parse(context, &text).map_err(|message| {
        // Its first lines may show that it is not wrong, but from a later LLVM.
        let lines =
            text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.starts_with(b"target "));
        let header = Module::parse(context, &lines.take(3).collect::<Vec<_>>().concat());
        let later = header.ok().and_then(|header| layout::check_age(&header, layout).err());
        later.unwrap_or_else(|| syntax_error(&message))
    })
}

/// The bundler's marks are comments, so a bundle of one module reads as that module.
fn holds_several_modules(text: &[u8]) -> bool {
    const START: &[u8] = b"; __CLANG_OFFLOAD_BUNDLE____START__";
    let starts = text.split(|&byte| byte == b'\n').filter(|line| line.starts_with(START));
    text.trim_ascii_start().starts_with(START) && starts.count() > 1
}

/// The major version in "(Producer: 'LLVM24.0.0' Reader: ...)", which ends LLVM's bitcode errors.
fn producer(message: &str) -> Option<u32> {
    message.split_once("Producer: 'LLVM")?.1.split('.').next()?.parse().ok()
}

/// LLVM's message reads `input:LINE:COLUMN: error: WHAT`, then the line and a caret.
fn syntax_error(message: &str) -> Diagnostic {
    let mut lines = message.lines();
    let Some((line, column, what)) = lines.next().and_then(split_heading) else {
        return Diagnostic::error(Code::ParseError, say::llvm_says(message));
    };
    let line = line.saturating_sub(1);
    let message = say::syntax_error(line, column, what);
    let location = Location::new("", line, column);
    let diagnostic = Diagnostic::error(Code::ParseError, message).at(Some(location));
    match lines.next().map(str::trim).filter(|source| !source.is_empty()) {
        Some(source) => {
            diagnostic.note(say::source_line(source.chars().take(200).collect::<String>()))
        }
        None => diagnostic,
    }
}

fn split_heading(heading: &str) -> Option<(u32, u32, &str)> {
    let (place, what) = heading.split_once(": error: ")?;
    let mut numbers = place.rsplit(':').map(str::parse);
    let column = numbers.next()?.ok()?;
    Some((numbers.next()?.ok()?, column, what))
}
