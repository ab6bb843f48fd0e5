//! What a compiler's command line asks for, as far as that shows without running the compiler.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::Path,
};

/// Response files may name each other, even in a circle.
const MAX_RESPONSE_FILES: usize = 64;

const MAKE_OBJECT: &[&str] = &["-c", "--cuda-device-only", "--offload-device-only", "--genco"];
const STOP_EARLIER: &[&str] = &["-E", "-S", "-M", "-MM", "-fsyntax-only"];

/// The arguments, with those of each response file in its place.
pub struct Words(pub Vec<String>);

impl Words {
    /// A response file that cannot be read, or read twice, stays as `@FILE`.
    pub fn new(flags: &[OsString]) -> Self {
        let mut left: Vec<String> =
            flags.iter().rev().map(|it| it.to_string_lossy().into()).collect();
        let (mut words, mut files) = (Vec::new(), 0);
        while let Some(word) = left.pop() {
            let path = word
                .strip_prefix('@')
                .filter(|path| files < MAX_RESPONSE_FILES && Path::new(path).is_file());
            let text = path.and_then(|path| fs::read_to_string(path).ok());
            match text.map(|text| split(text.trim_start_matches('\u{feff}'))) {
                Some(inner) => {
                    files += 1;
                    left.extend(inner.into_iter().rev());
                }
                None => words.push(word),
            }
        }
        Self(words)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// Whether it may compile HIP to an object file. hipcc takes any C++ for HIP.
    pub fn compile_hip(&self, compiler: &OsStr) -> bool {
        let names_hip = |word: &String| {
            word == "hip"
                || word == "-xhip"
                || word.ends_with(".hip")
                || word.starts_with("--offload-arch")
        };
        self.has_any(MAKE_OBJECT) && (is_hipcc(compiler) || self.0.iter().any(names_hip))
    }

    /// Whether it makes code of a HIP source in some other way, as when it links in the same command.
    pub fn generate_hip(&self, compiler: &OsStr) -> bool {
        let is_source = |word: &String| {
            let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
            let is_cpp = ["cu", "cpp", "cc", "cxx"].contains(&extension);
            let is_for_hip = is_hipcc(compiler) || self.has_any(&["hip", "-xhip"]);
            !word.starts_with('-') && (extension == "hip" || (is_cpp && is_for_hip))
        };
        self.0.iter().any(is_source) && (self.has("-S") || !self.has_any(STOP_EARLIER))
    }

    /// Whether it links relocatable device code.
    pub fn link_device_code(&self) -> bool {
        let choice =
            self.0.iter().rfind(|word| ["-fgpu-rdc", "-fno-gpu-rdc"].contains(&word.as_str()));
        let is_relocatable = choice.map_or(self.has("--hip-link"), |word| word == "-fgpu-rdc");
        is_relocatable && !self.has_any(MAKE_OBJECT) && !self.has_any(STOP_EARLIER)
    }

    /// The word after the last `-o`.
    pub fn output(&self) -> Option<&Path> {
        self.0.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]))
    }

    fn has_any(&self, flags: &[&str]) -> bool {
        flags.iter().any(|flag| self.has(flag))
    }
}

pub fn name_of(program: &OsStr) -> String {
    Path::new(program).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn is_hipcc(compiler: &OsStr) -> bool {
    name_of(compiler).starts_with("hipcc")
}

/// As clang does, and unlike a shell: `#` starts no comment, and a backslash works within any quotes.
pub fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.extend(characters.next()),
            ('"' | '\'', None) => quote = Some(character),
            _ if Some(character) == quote => quote = None,
            (' ' | '\t' | '\r' | '\n', None) => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_file_is_split_as_clang_does_and_a_circle_ends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let itself = format!("@{}", file.path().display());
        fs::write(&file, format!("\u{feff}#a '-DX=a \\'b'\r\n\"-M\"J {itself}")).unwrap();
        let Words(words) = Words::new(&["-c".into(), itself.clone().into()]);
        assert_eq!(words[..4], ["-c", "#a", "-DX=a 'b", "-MJ"]);
        assert_eq!(words.last(), Some(&itself));
    }
}
