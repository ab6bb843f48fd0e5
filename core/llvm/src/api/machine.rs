//! The AMDGPU back end: its start-up, its passes and its code generator.

use std::{
    ffi::CString,
    path::{Path, PathBuf},
    ptr::null_mut,
    sync::{OnceLock, PoisonError, RwLock},
};

use wavesmith_ir::settings::Tuning;

use super::{
    Module, Watcher, c_string, copied,
    ffi::{self, Ref, llvm},
    gate, taken, taken_buffer,
};

/// Loads LLVM into this process and sets its process-wide `cl::opt` flags. Doing so again with the
/// same library changes nothing.
pub fn initialise(library: &Path, flags: &[&str]) -> Result<(), String> {
    static LOADED: OnceLock<(PathBuf, Result<(), String>)> = OnceLock::new();
    match LOADED.get_or_init(|| (library.to_owned(), load(library, flags))) {
        (loaded, result) if loaded == library => result.clone(),
        (loaded, _) => Err(format!("this process already has {}", loaded.display())),
    }
}

fn load(library: &Path, flags: &[&str]) -> Result<(), String> {
    ffi::load(library)?;
    llvm!(LLVMInitializeAMDGPUTargetInfo());
    llvm!(LLVMInitializeAMDGPUTarget());
    llvm!(LLVMInitializeAMDGPUTargetMC());
    llvm!(LLVMInitializeAMDGPUAsmPrinter());
    llvm!(LLVMInitializeAMDGPUAsmParser());
    set_flags(flags);
    Ok(())
}

/// Held to write while the flags are not those that [`initialise`] set.
static FLAGS: RwLock<()> = RwLock::new(());

fn set_flags(flags: &[&str]) {
    let words: Vec<CString> =
        ["wavesmith"].iter().chain(flags).map(|word| c_string(word)).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    llvm!(LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr()));
}

pub fn version() -> [u32; 3] {
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    llvm!(LLVMGetVersion(&raw mut major, &raw mut minor, &raw mut patch));
    [major, minor, patch]
}

/// The oldest major version whose faults this LLVM may have. A snapshot of the development branch
/// has the next version's number long before it has its fixes.
pub fn oldest_faults() -> u32 {
    let [major, minor, _] = version();
    major - u32::from(minor == 0)
}

/// Whether this is AMD's fork, which alone has its own kind of DWARF expressions.
pub fn is_rocm() -> bool {
    ffi::api().exports(c"_ZN4llvm13DIExprBuilderC1ERNS_11LLVMContextE")
}

/// The values of `LLVMCodeGenFileType`.
#[derive(Clone, Copy)]
pub enum FileType {
    Assembly = 0,
    Object = 1,
}

pub struct TargetMachine {
    raw: Ref,
    opt_level: u8,
}

impl TargetMachine {
    pub fn new(triple: &str, cpu: &str, features: &str, opt_level: u8) -> Result<Self, String> {
        const RELOCATION_PIC: i32 = 2;
        const CODE_MODEL_DEFAULT: i32 = 0;
        let triple = c_string(triple);
        let (mut target, mut message) = (null_mut(), null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &raw mut target, &raw mut message)) != 0 {
            return Err(taken(message));
        }
        let raw = llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            c_string(cpu).as_ptr(),
            c_string(features).as_ptr(),
            opt_level.min(3).into(),
            RELOCATION_PIC,
            CODE_MODEL_DEFAULT,
        ));
        if raw.is_null() {
            return Err(format!("LLVM has no code generator for {cpu}"));
        }
        Ok(Self { raw, opt_level })
    }

    /// Has assembly carry LLVM's comments, the register counts and occupancy among them.
    pub fn write_comments(&mut self) {
        llvm!(LLVMSetTargetMachineAsmVerbosity(self.raw, 1));
    }

    /// A function that GlobalISel cannot select falls back to SelectionDAG, with a warning.
    pub fn use_global_isel(&mut self) {
        const FALL_BACK_WITH_WARNING: i32 = 2;
        llvm!(LLVMSetTargetMachineGlobalISel(self.raw, 1));
        llvm!(LLVMSetTargetMachineGlobalISelAbort(self.raw, FALL_BACK_WITH_WARNING));
    }

    pub fn layout_text(&self) -> String {
        let layout = llvm!(LLVMCreateTargetDataLayout(self.raw));
        let text = taken(llvm!(LLVMCopyStringRepOfTargetData(layout)));
        llvm!(LLVMDisposeTargetData(layout));
        text
    }

    /// Runs a pipeline, written as `opt -passes=` takes it.
    pub fn run_passes(&self, module: &mut Module, pipeline: &str) -> Result<(), String> {
        let pipeline = c_string(pipeline);
        self.with_options(Tuning::default(), |options| {
            llvm!(LLVMRunPasses(module.raw, pipeline.as_ptr(), self.raw, options))
        })
    }

    pub fn run_watched_passes(
        &self,
        module: &mut Module,
        pipeline: &str,
        tuning: Tuning,
        watcher: &mut Watcher<'_>,
    ) -> Result<(), String> {
        let pipeline = c_string(pipeline);
        self.with_options(tuning, |options| {
            gate::watching(module, watcher, || {
                llvm!(LLVMRunPasses(module.raw, pipeline.as_ptr(), self.raw, options))
            })
        })
    }

    /// Runs a pipeline that adds and removes no definition, on `optnone` functions too.
    pub fn run_passes_on_all(&self, module: &mut Module, pipeline: &str) -> Result<(), String> {
        let exempt =
            module.functions().filter(|each| !each.is_declaration() && each.has("optnone"));
        let exempt: Vec<_> = exempt.collect();
        exempt.iter().for_each(|each| each.remove_attribute("optnone"));
        let pipeline = c_string(pipeline);
        let result = self.with_options(Tuning::default(), |options| {
            llvm!(LLVMRunPasses(module.raw, pipeline.as_ptr(), self.raw, options))
        });
        exempt.iter().for_each(|each| each.set_attribute(module, "optnone", ""));
        result
    }

    /// Runs function passes on the functions at some positions in the module, `optnone` or not.
    pub fn run_function_passes(
        &self,
        module: &mut Module,
        positions: &[usize],
        pipeline: &str,
    ) -> Result<(), String> {
        let pipeline = c_string(pipeline);
        let functions: Vec<_> = module.functions().collect();
        positions.iter().try_for_each(|&position| {
            let function = functions[position];
            let is_optnone = function.has("optnone");
            function.remove_attribute("optnone");
            let result = self.with_options(Tuning::default(), |options| {
                llvm!(LLVMRunPassesOnFunction(function.raw, pipeline.as_ptr(), self.raw, options))
            });
            if is_optnone {
                function.set_attribute(module, "optnone", "");
            }
            result
        })
    }

    /// Tunes the pipeline as clang does.
    fn with_options(&self, tuning: Tuning, run: impl FnOnce(Ref) -> Ref) -> Result<(), String> {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        let unrolls = i32::from(tuning.unroll_loops.unwrap_or(self.opt_level > 1));
        llvm!(LLVMPassBuilderOptionsSetLoopInterleaving(options, unrolls));
        llvm!(LLVMPassBuilderOptionsSetLoopUnrolling(options, unrolls));
        let error = run(options);
        llvm!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() {
            return Ok(());
        }
        let message = llvm!(LLVMGetErrorMessage(error));
        let text = copied(message);
        llvm!(LLVMDisposeErrorMessage(message));
        Err(text)
    }

    /// Generates code, which rewrites the module. The inner `Err` is a size that is over `limit`.
    /// Errors in the module itself go to its context.
    pub fn emit(
        &self,
        module: &mut Module,
        file_type: FileType,
        limit: u64,
    ) -> Result<Result<Vec<u8>, u64>, String> {
        let _usual = FLAGS.read().unwrap_or_else(PoisonError::into_inner);
        self.generate(module, file_type, limit)
    }

    /// Runs the code generator's passes on IR, up to the one that structures control flow.
    pub fn prepare_to_structure(&self, module: &mut Module) -> Result<(), String> {
        let _changed = FLAGS.write().unwrap_or_else(PoisonError::into_inner);
        // LLVM knows a pass by its name only once it has made one.
        static KNOWN: OnceLock<()> = OnceLock::new();
        KNOWN.get_or_init(|| _ = self.generate(&mut module.empty_like(), FileType::Object, 0));
        set_flags(&["-stop-before=structurizecfg"]);
        let result = self.generate(module, FileType::Object, 0);
        set_flags(&["-stop-before="]);
        result.map(drop)
    }

    fn generate(
        &self,
        module: &mut Module,
        file_type: FileType,
        limit: u64,
    ) -> Result<Result<Vec<u8>, u64>, String> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        let failed = llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.raw,
            module.raw,
            file_type as i32,
            &raw mut message,
            &raw mut buffer,
        ));
        let output = taken_buffer(buffer, limit);
        if failed == 0 { Ok(output) } else { Err(taken(message)) }
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.raw));
    }
}
