//! Reads the arguments of lld for a GPU.

use wavesmith_client::proto::Lto;

use super::{
    declined::{Cause, Declined, unsupported_flag},
    device::{BackEnd, opt_level},
};

/// They change nothing about a code object that the server links.
const IDLE: &[&str] = &["--no-undefined", "-shared", "--whole-archive", "--no-whole-archive"];
const IDLE_STARTS: &[&str] = &["-L", "--lto-partitions=", "--lto-CGO", "--build-id="];
const IDLE_FOR_LTO: &[&str] = &["-debugger-tune=gdb", "-function-sections", "-data-sections"];

pub fn is_for_gpu(arguments: &[String]) -> bool {
    arguments.iter().any(|word| word == "elf64_amdgpu" || word.starts_with("-plugin-opt=mcpu=gfx"))
}

pub struct Link<'a> {
    /// As it would be if the inputs are bitcode.
    pub back_end: BackEnd,
    pub inputs: Vec<&'a str>,
    pub output: &'a str,
}

impl<'a> Link<'a> {
    pub fn new(arguments: &'a [String]) -> Result<Self, Declined> {
        let (mut back_end, mut inputs, mut output) = (BackEnd::new(""), Vec::new(), None);
        let (mut words, mut level) = (arguments.iter().map(String::as_str), 2);
        while let Some(word) = words.next() {
            let for_lto = ["-plugin-opt=", "--plugin-opt=", "-mllvm="];
            match for_lto.iter().find_map(|start| word.strip_prefix(start)) {
                Some(setting) if IDLE_FOR_LTO.iter().any(|idle| setting.starts_with(idle)) => {}
                Some(setting) => {
                    if let Some(gpu) = setting.strip_prefix("mcpu=") {
                        back_end.gpu = gpu.to_owned();
                    } else if let Some(features) = setting.strip_prefix("-mattr=") {
                        features.split(',').for_each(|feature| back_end.add_feature(feature));
                    } else if let Some(number) = setting.strip_prefix('O') {
                        level = opt_level(number)?;
                    } else {
                        back_end.add_llvm_flag(setting);
                    }
                }
                None if word == "-o" => output = words.next(),
                None if word == "-flavor" || word == "-m" => _ = words.next(),
                None if !word.starts_with(['-', '@']) => inputs.push(word),
                None if IDLE.contains(&word)
                    || IDLE_STARTS.iter().any(|it| word.starts_with(it)) => {}
                None if back_end.add_compression(word) => {}
                None => return unsupported_flag(word, " in the device's link"),
            }
        }
        back_end.options.opt_level = Some(level);
        back_end.options.set_lto(Lto::Link);
        match output {
            Some(output) if !back_end.gpu.is_empty() => Ok(Self { back_end, inputs, output }),
            _ => Cause::Compiler.decline("the device's link names no GPU or no output"),
        }
    }
}
