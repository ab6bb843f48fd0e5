//! Places in the source, and which of them the user is pointed to.
//!
//! Inlined code is in several places at once: its own line, and that of each call that brought it
//! in. Debug information does not say which files are system headers, so their paths decide. A unit
//! is compiled without those, and so a location keeps all its frames until a report is written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The code itself, then each call that leads to it. Never empty.
    pub(crate) frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub file: Arc<SourceFile>,
    pub line: u32,
    pub column: u32,
    /// The function that the line is in, by its plain name in the source.
    pub function: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceFile {
    /// Empty for the module's own text.
    pub name: Vec<u8>,
    pub directory: Vec<u8>,
    pub checksum: Option<Checksum>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Checksum {
    Md5([u8; 16]),
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl Location {
    pub fn new(file: &str, line: u32, column: u32) -> Self {
        let file = Arc::new(SourceFile { name: file.into(), ..SourceFile::default() });
        Self { frames: vec![Frame { file, line, column, function: None }] }
    }

    /// `frames` starts with the innermost.
    pub fn of_frames(frames: Vec<Frame>) -> Option<Self> {
        (!frames.is_empty()).then_some(Self { frames })
    }

    /// The innermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The frame that the user is pointed to: the innermost in a file of their own. Where there is
    /// none, it is the innermost in the library that the whole function belongs to.
    pub fn shown(&self) -> &Frame {
        &self.frames[self.shown_at()]
    }

    /// The frames within that one and those around it, each with the innermost first.
    pub fn around_shown(&self) -> (&[Frame], &[Frame]) {
        let (inner, rest) = self.frames.split_at(self.shown_at());
        (inner, &rest[1..])
    }

    /// Whether the code is itself at [`Self::shown`], and not in something that is called there.
    pub fn is_direct(&self) -> bool {
        self.shown_at() == 0
    }

    /// Whether the user wrote none of it.
    pub fn is_in_library(&self) -> bool {
        self.shown().file.library().is_some()
    }

    /// The same code, as reached through a call that was not inlined.
    pub fn called_at(mut self, call: &Self) -> Self {
        self.frames.extend_from_slice(&call.frames);
        self
    }

    /// With only what [`Self::shown`] and [`Self::is_direct`] can depend on.
    pub fn abridged(mut self) -> Self {
        let outermost = self.frames.len() - 1;
        let mut kept: Vec<Frame> = Vec::new();
        for (at, frame) in self.frames.drain(..).enumerate() {
            if at == outermost || kept.iter().all(|inner| inner.file != frame.file) {
                kept.push(Frame { function: None, ..frame });
            }
        }
        Self { frames: kept }
    }

    /// The whole lines.
    pub fn without_columns(mut self) -> Self {
        self.frames.iter_mut().for_each(|frame| frame.column = 0);
        self
    }

    fn shown_at(&self) -> usize {
        let [.., _, outermost] = &self.frames[..] else { return 0 };
        let home = outermost.file.library();
        let distance = |at: &usize| match self.frames[*at].file.library() {
            None => 0,
            library => 1 + u8::from(library != home),
        };
        (0..self.frames.len()).min_by_key(distance).unwrap_or(0)
    }
}

impl From<Frame> for Location {
    fn from(frame: Frame) -> Self {
        Self { frames: vec![frame] }
    }
}

impl SourceFile {
    /// DWARF has room for no other kind.
    pub fn md5(&self) -> Option<[u8; 16]> {
        match self.checksum? {
            Checksum::Md5(digest) => Some(digest),
            _ => None,
        }
    }

    /// The folders down to that of the library that it belongs to, if it is in one.
    pub fn library(&self) -> Option<Vec<&[u8]>> {
        let directory = if self.name.starts_with(b"/") { &[][..] } else { &self.directory };
        let mut folders = Vec::new();
        let is_separator = |byte: &u8| matches!(byte, b'/' | b'\\');
        for part in directory.split(is_separator).chain(self.name.split(is_separator)) {
            match part {
                b"" | b"." => {}
                b".." => _ = folders.pop(),
                _ => folders.push(part),
            }
        }
        folders.pop();
        let length = (1..=folders.len()).rfind(|&length| is_library(&folders[..length]))?;
        folders.truncate(length);
        Some(folders)
    }
}

/// Whether all that is below these folders is a library's or the system's.
fn is_library(folders: &[&[u8]]) -> bool {
    match folders {
        [b"usr", b"include" | b"lib" | b"lib64"] | [b"usr", b"local", b"include" | b"lib"] => true,
        [b"opt", rocm, b"include" | b"lib" | b"llvm"] if rocm.starts_with(b"rocm") => true,
        [.., b"clang", _, b"include"] | [.., b"triton", b"language" | b"experimental"] => true,
        [.., b"site-packages" | b"dist-packages", _] => true,
        [.., b"third_party" | b"third-party" | b"3rdparty" | b"_deps", _] => true,
        [.., b"include", name] => INCLUDED.contains(name),
        _ => false,
    }
}

/// The known library in whose C++ namespace a symbol is.
pub fn library_of_symbol(symbol: &str) -> Option<&str> {
    let scope = symbol.strip_prefix("_ZN")?;
    let name = scope.trim_start_matches(|c: char| c.is_ascii_digit());
    let length = scope[..scope.len() - name.len()].parse().ok()?;
    name.get(..length).filter(|it| INCLUDED.contains(&it.as_bytes()))
}

/// Header libraries that device code uses, by their folder in `include`, wherever that is.
const INCLUDED: [&[u8]; 17] = [
    b"ATen", b"c++", b"c10", b"ck", b"ck_tile", b"cub", b"cuda", b"eigen3", b"hip", b"hipcub",
    b"hiprand", b"hsa", b"rocprim", b"rocrand", b"rocwmma", b"thrust", b"torch",
];

impl Checksum {
    /// From hexadecimal digits, whose number tells the kind.
    pub fn parse(digits: &[u8]) -> Option<Self> {
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
        let bytes: Vec<_> = digits.chunks(2).map(byte).collect::<Option<_>>()?;
        let bytes = &bytes[..];
        (bytes.try_into().map(Self::Md5))
            .or(bytes.try_into().map(Self::Sha1))
            .or(bytes.try_into().map(Self::Sha256))
            .ok()
    }
}

/// The kind and the digits, as in `md5:d41d…`.
impl std::fmt::Display for Checksum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, bytes) = match self {
            Self::Md5(bytes) => ("md5", &bytes[..]),
            Self::Sha1(bytes) => ("sha1", &bytes[..]),
            Self::Sha256(bytes) => ("sha256", &bytes[..]),
        };
        write!(f, "{kind}:")?;
        bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a directory and a name, the innermost first.
    fn shown(paths: &[(&str, &str)]) -> u32 {
        let frame = |(&(directory, name), line): (&(&str, &str), u32)| {
            let file =
                SourceFile { name: name.into(), directory: directory.into(), checksum: None };
            Frame { file: file.into(), line, column: 0, function: None }
        };
        let location = Location { frames: paths.iter().zip(0..).map(frame).collect() };
        assert_eq!(location.clone().abridged().shown(), location.shown());
        location.shown().line
    }

    #[test]
    fn the_users_innermost_line_is_shown() {
        let (main, own) = (("/app/build", "../src/k.hip"), ("/app", "include/app/tile.h"));
        let hip = ("/home", "me/sdk/include/hip/amd_detail/f.h");
        let prim = ("/app", "/opt/rocm-7.0/include/rocprim/block/../x.hpp");
        assert_eq!(shown(&[hip, hip, prim, main]), 3);
        assert_eq!(shown(&[hip, own, own, main]), 1);
        assert_eq!(shown(&[("", "/usr/lib/gcc/x/12/../../../../include/c++/12/cmath"), main]), 1);
        assert_eq!(shown(&[("/app", "/usr/lib/llvm-22/lib/clang/22/include/m.h"), main]), 1);
        assert_eq!(shown(&[("/opt/rocm/share/samples", "tile.h"), main]), 0);
        // A library's kernel, with and without the user's functor.
        assert_eq!(shown(&[hip, prim, main, prim]), 2);
        assert_eq!(shown(&[hip, prim, prim]), 1);
    }

    #[test]
    fn an_installed_kernel_is_not_part_of_triton() {
        let standard = ("/env/site-packages/triton/language", "standard.py");
        let helper = ("/env/site-packages/serve/ops", "util.py");
        assert_eq!(shown(&[standard, helper, ("/env/site-packages/serve", "attention.py")]), 1);
        assert_eq!(shown(&[("triton/language", "standard.py"), (".", "kernels.py")]), 1);
    }

    #[test]
    fn a_symbol_goes_by_its_outermost_namespace() {
        let symbols =
            ["_ZN7rocprim6detail1kEv", "_ZN3app7rocprim1kEv", "_ZN8rocprims1kEv", "_ZN99"];
        assert_eq!(symbols.map(library_of_symbol), [Some("rocprim"), None, None, None]);
    }

    #[test]
    fn checksums_go_by_their_length() {
        for (kind, length) in [("md5", 16), ("sha1", 20), ("sha256", 32)] {
            let parsed = Checksum::parse("0A".repeat(length).as_bytes()).unwrap();
            assert_eq!(parsed.to_string(), format!("{kind}:{}", "0a".repeat(length)));
        }
        assert_eq!([Checksum::parse(b"0a"), Checksum::parse(&[b'g'; 32])], [None, None]);
    }
}
