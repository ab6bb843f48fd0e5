//! Reads IR with the real LLVM, in the test's own process, and runs LLVM's tools as oracles.
#![allow(dead_code, reason = "each test program uses a part")]

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use wavesmith_ir::{
    Diagnostic,
    call_graph::CallGraph,
    diagnostic::any_error,
    edit::Edits,
    settings::{Goal, Machine, Settings, World},
    target::Target,
    view::{FunctionId, Module},
};
use wavesmith_llvm::{DeviceLibraries, Engine, Prepared, Unit};

/// A module that has been read, and optimised if the settings say so.
pub struct Loaded {
    pub view: Module,
    pub graph: CallGraph,
    pub settings: Settings,
    pub machine: Machine,
    unit: Unit,
}

/// The settings of `wavesmith analyze --no-opt --open-world --values`.
pub fn as_written(gpu: &str) -> Settings {
    Settings {
        goal: Goal::Analysis { values: true },
        run_optimiser: false,
        world: World::Open,
        ..Settings::new(Target::parse(gpu).unwrap())
    }
}

pub fn load(ir: impl AsRef<[u8]>, settings: &Settings) -> Loaded {
    try_load(ir, settings).unwrap_or_else(|errors| panic!("{errors:#?}"))
}

pub fn with_engine<T>(work: impl FnOnce(&Engine) -> T) -> T {
    thread_local!(static ENGINE: Engine = Engine::load(library()).unwrap());
    ENGINE.with(work)
}

pub fn try_load(ir: impl AsRef<[u8]>, settings: &Settings) -> Result<Loaded, Vec<Diagnostic>> {
    with_engine(|engine| {
        let (mut found, none) = (Vec::new(), DeviceLibraries::default());
        let Some(prepared) = Prepared::read(engine, ir.as_ref(), &[], &none, settings, &mut found)
        else {
            return Err(found);
        };
        let machine = prepared.machine.clone();
        let bitcode = prepared.bitcode(&mut found);
        let parse = || Unit::parse(engine, &bitcode, settings, &machine);
        let mut unit = parse().map_err(|error| vec![error])?;
        if settings.run_optimiser {
            unit.optimise(parse).map_err(|error| vec![error])?;
        }
        let view = unit.view();
        let graph = CallGraph::new(&view, settings);
        Ok(Loaded { view, graph, settings: settings.clone(), machine, unit })
    })
}

impl Loaded {
    pub fn function(&self, name: &str) -> FunctionId {
        let found = self.view.functions.iter().find(|(_, function)| function.name() == name);
        found.unwrap_or_else(|| panic!("no function @{name}")).0
    }

    /// Applies edits, has LLVM verify the result, and lifts it again.
    pub fn edit(&mut self, edits: &Edits) {
        self.unit.edit(edits).unwrap();
        self.unit.verify().unwrap_or_else(|error| panic!("{error}\n{}", self.text()));
        self.view = self.unit.view();
        self.graph = CallGraph::new(&self.view, &self.settings);
    }

    /// Applies edits and generates code. Returns the IR or the assembly, as the goal says.
    pub fn emit(&mut self, edits: &Edits) -> String {
        let emitted = self.unit.emit(edits);
        assert!(!any_error(&emitted.diagnostics), "{:#?}", emitted.diagnostics);
        String::from_utf8(emitted.text).unwrap()
    }

    pub fn text(&self) -> String {
        self.unit.text()
    }
}

static LIBRARY: OnceLock<PathBuf> = OnceLock::new();

/// For every test of this program, which must have `needs_conda` in its path.
pub fn use_llvm_23() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/llvm23/lib/libLLVM.so.23.1");
    assert!(path.exists(), "{} is missing; scripts/test installs it", path.display());
    assert_eq!(LIBRARY.get_or_init(|| path.clone()), &path);
}

fn library() -> &'static Path {
    LIBRARY.get_or_init(|| {
        let folder = run("llvm-config-22", &["--libdir"], b"").unwrap().0;
        Path::new(folder.trim()).join("libLLVM.so.22.1")
    })
}

/// Standard output and standard error, or standard error if the tool fails.
pub fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Result<(String, String), String> {
    let mut command = Command::new(tool);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() { Ok((out, err)) } else { Err(err) }
}

/// The conformance material beside the checkout. CI must have it.
pub fn shared() -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !path.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "CI needs ../shared");
        // Not `eprintln!`, which the harness hides when a test passes.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        _ = writeln!(std::io::stderr(), "SKIPPED {test}: ../shared is absent");
        return None;
    }
    Some(path)
}

/// The `.ll` and `.bc` files in and below a folder, sorted.
pub fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(modules_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "ll" || extension == "bc") {
            found.push(path);
        }
    }
    found.sort();
    found
}

pub fn joined(chain: &[wavesmith_ir::Phrase], separator: &str) -> String {
    chain.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}
