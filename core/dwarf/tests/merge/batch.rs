//! Compiles some kernels of a module into a piece, and reads what a merge makes of pieces.

use std::{fs, io::Write, process::Command, process::Stdio};

use object::{Object, ObjectSection, SectionIndex};
use regex::{Captures, Regex};
use wavesmith_dwarf::{Error, Kept, Piece, Section};
use wavesmith_ir::{
    location::Checksum,
    positions::{Positions, SourceFile, file_stand_in},
};

/// Compiles HIP to IR, as a file named `kernels.hip` in `/source`.
pub fn front_end(source: &str, options: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernels.hip"), source).unwrap();
    let mut clang = command(&format!(
        "clang-22 -w -std=c++17 --offload-arch=gfx942 --cuda-device-only -nogpulib -nogpuinc \
         -cuid=test -fdebug-compilation-dir=/source -S -emit-llvm {options} kernels.hip -o -"
    ));
    String::from_utf8(run(clang.current_dir(folder.path()), &[])).unwrap()
}

pub struct Batch {
    pub object: Vec<u8>,
    pub positions: Positions,
    pub is_kept_whole: bool,
}

impl Batch {
    /// The kernels and all variables, with stand-ins that `shift` makes unlike another batch's.
    pub fn new(module: &str, kernels: &[&str], shift: u32) -> Self {
        let variables = Regex::new(r"(?m)^@(\w+) =").unwrap();
        let variables = variables.captures_iter(module).map(|found| found.extract::<1>().1[0]);
        let public = kernels.iter().copied().chain(variables).collect::<Vec<_>>().join(",");
        let opt = "opt-22 -S -passes=internalize,globaldce -internalize-public-api-list";
        let module = run(&mut command(&format!("{opt}={public},none")), module.as_bytes());
        let (module, positions) = with_stand_ins(str::from_utf8(&module).unwrap(), shift);
        Self { positions, is_kept_whole: kernels.is_empty(), ..Self::plain(&module) }
    }

    /// All of a module, with its real positions.
    pub fn plain(module: &str) -> Self {
        let llc = "llc-22 -function-sections -data-sections -relocation-model=pic -filetype=obj";
        let object = run(&mut command(llc), module.as_bytes());
        Self { object, positions: Positions::default(), is_kept_whole: true }
    }

    /// Forgets the lines that only kernels outside `kept` use.
    pub fn narrowed(&self, kept: &Self) -> Self {
        let mut positions = self.positions.clone();
        positions.lines.retain(|_, line| kept.positions.lines.values().any(|other| other == line));
        Self { object: self.object.clone(), positions, is_kept_whole: false }
    }

    /// The sections of its functions and variables.
    pub fn sections(&self) -> Vec<(String, SectionIndex)> {
        let file = object::File::parse(&*self.object).unwrap();
        let sections = file.sections().map(|each| (each.name().unwrap().to_owned(), each.index()));
        let kinds = [".text.", ".data.", ".rodata.", ".bss."];
        sections.filter(|(name, _)| kinds.iter().any(|kind| name.starts_with(kind))).collect()
    }

    pub fn debug_size(&self) -> usize {
        let file = object::File::parse(&*self.object).unwrap();
        let sections = file.sections().filter(|each| each.name().unwrap().starts_with(".debug"));
        sections.map(|section| section.size() as usize).sum()
    }
}

/// Keeps the sections that `like` has, each from the first batch with one of that name.
pub fn merge(batches: &[&Batch], like: &Batch) -> Result<Vec<Section>, Error> {
    let sections: Vec<_> = batches.iter().map(|batch| batch.sections()).collect();
    let kept = like.sections().into_iter().map(|(name, _)| {
        let found = sections.iter().enumerate().find_map(|(piece, sections)| {
            Some(Kept { piece, section: sections.iter().find(|section| section.0 == name)?.1 })
        });
        found.unwrap()
    });
    let pieces = batches.iter().map(|batch| Piece {
        object: &batch.object,
        positions: &batch.positions,
        is_kept_whole: batch.is_kept_whole,
    });
    wavesmith_dwarf::merge(&pieces.collect::<Vec<_>>(), &kept.collect::<Vec<_>>())
}

/// Links the sections, checks them with `llvm-dwarfdump`, and returns what that prints.
pub fn dump(sections: &[Section], options: &str) -> String {
    let mut assembly = String::new();
    for section in sections {
        let mut bytes = section.bytes.clone();
        for relocation in &section.relocations {
            let address = ((relocation.target as i64 + 1) << 16) + relocation.addend;
            bytes[relocation.offset as usize..][..4].copy_from_slice(&address.to_le_bytes()[..4]);
        }
        let bytes: Vec<_> = bytes.iter().map(u8::to_string).collect();
        assembly += &format!(".section {}\n.byte {}\n", section.name, bytes.join(","));
    }
    let assembler = "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj";
    let mut object = run(&mut command(assembler), assembly.as_bytes());
    // Addresses in a relocatable object would be checked less.
    object[16] = object::elf::ET_DYN as u8;
    let dump = |options| {
        let text = run(&mut command(&format!("llvm-dwarfdump-22 {options} -")), &object);
        String::from_utf8(text).unwrap()
    };
    let report = dump("--verify");
    assert!(report.contains("No errors") && !report.contains("warning"), "{report}");
    dump(options)
}

/// The stand-ins run backwards, so that no order can come from them.
fn with_stand_ins(module: &str, shift: u32) -> (String, Positions) {
    let mut positions = Positions::default();
    let file = r#"!DIFile\(filename: "(.*?)", directory: "(.*?)"(?:.*checksum: "(\w+)")?\)"#;
    let module = Regex::new(file).unwrap().replace_all(module, |found: &Captures| {
        let number = shift + positions.files.len() as u32;
        let checksum = found.get(3).map(|md5| Checksum::parse(md5.as_str().as_bytes()).unwrap());
        let (name, directory) = (found[1].into(), found[2].into());
        let file = SourceFile { name, directory, checksum };
        positions.files.insert(number, file.into());
        format!(r#"!DIFile(filename: "{}", directory: "")"#, file_stand_in(number))
    });
    let place = r"(line: |scopeLine: |kernels\.hip:)([1-9]\d*)(?:(, column: |:)([1-9]\d*))?";
    let module = Regex::new(place).unwrap().replace_all(&module, |found: &Captures| {
        let real: u32 = found[2].parse().unwrap();
        let line = 5000 + 100 * shift - real;
        positions.lines.insert(line, real);
        let mut text = format!("{}{line}", found[1].replace("kernels.hip", &file_stand_in(shift)));
        if let Some(real) = found.get(4).map(|column| column.as_str().parse::<u32>().unwrap()) {
            let column = 300 + shift - real;
            positions.columns.insert((line, column), real);
            text += &format!("{}{column}", &found[3]);
        }
        text
    });
    (module.into_owned(), positions)
}

pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Each of LLVM's tools reads all of its input before it writes.
pub fn run(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    output.stdout
}
