//! Reads a module as a client sent it, and makes it ready to compile for one target.
//!
//! After an edit, most functions may be hollow. So a step that looks at the users of a defined symbol
//! must report it: [`Prepared::heeded`].

mod alignment;
mod allocas;
mod arguments;
mod exceptions;
mod features;
mod format;
mod fusion;
mod language;
mod layout;
mod libraries;
mod linkage;
mod required_size;
mod selection;
mod specialise;
mod version;

pub use libraries::DeviceLibraries;

use std::{
    cell::RefCell,
    hash::{BuildHasher, Hash},
    rc::Rc,
};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use wavesmith_ir::{
    Code, Diagnostic,
    edit::{AttributeEdit, Edits},
    language::Language,
    say,
    settings::{Goal, Machine, Settings},
    specialization::Specialization,
    view,
};

use crate::{
    Engine,
    api::{Context, Module, Symbol, TargetMachine},
    dialect, edit,
    engine::MachineKey,
    errata::{self, Stage, Surroundings},
    lift::lift,
    messages,
};

/// A module that the verifier accepts, with its libraries linked and its target filled in.
pub struct Prepared {
    module: Module,
    pub machine: Machine,
    pub language: Language,
    /// The module with its own claims about the target still in it, for the checks to see.
    pub view: view::Module,
    heeded: Heeded,
    /// The names of the functions that a repair would have called if the module had defined them.
    pub missed: Vec<String>,
    /// The facts about launches that have been written into it.
    pub assumed: Vec<Specialization>,
}

/// The symbols whose users were looked at, each with a hash of how it was rewritten to suit them.
#[derive(Default)]
pub(crate) struct Heeded(RefCell<FxHashMap<Vec<u8>, u64>>);

impl Heeded {
    pub fn add(&self, symbol: Symbol<'_>) {
        self.0.borrow_mut().entry(symbol.name().to_vec()).or_default();
    }

    pub fn rewrite(&self, symbol: Symbol<'_>, how: impl Hash) {
        let mut all = self.0.borrow_mut();
        let hash = all.entry(symbol.name().to_vec()).or_default();
        *hash = FxBuildHasher.hash_one((*hash, how));
    }
}

impl Prepared {
    /// `None` if there is no valid module to speak of. A module may come with errors too.
    pub fn read(
        engine: &Engine,
        input: &[u8],
        libraries: &[&[u8]],
        device_libraries: &DeviceLibraries,
        settings: &Settings,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let linked = link(engine, input, libraries, device_libraries, settings, diagnostics);
        let prepared = linked.map(|linked| prepare(linked, settings, diagnostics));
        prepared.map_err(|error| diagnostics.push(error)).ok()
    }

    /// The same for the bitcode that [`select`] gave with this engine.
    pub fn read_selection(
        engine: &Engine,
        bitcode: &[u8],
        settings: &Settings,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let linked = machine_for(engine, settings).and_then(|target_machine| {
            let module = Module::parse(&Context::new(), bitcode)
                .map_err(|text| messages::ours(say::selection_unparsed(), &text))?;
            Ok(Linked { module, target_machine, missed: Vec::new() })
        });
        let prepared = linked.map(|linked| prepare(linked, settings, diagnostics));
        prepared.map_err(|error| diagnostics.push(error)).ok()
    }

    /// Whether it has what this LLVM does not know, and another may.
    pub fn is_lossy(&self) -> bool {
        let is_unknown = |function: &view::Function| {
            function.name().starts_with("llvm.") && function.intrinsic.is_none()
        };
        self.view.functions.values().any(is_unknown)
    }

    /// Changes the attributes of the module, and of its view alike.
    pub fn set_attributes(&mut self, attributes: Vec<AttributeEdit>) {
        for AttributeEdit { function, name, value } in &attributes {
            let own = &mut self.view.functions[*function].attributes.0;
            match value {
                Some(value) => own.insert(name.clone(), value.clone()),
                None => own.remove(name),
            };
        }
        edit::apply(&mut self.module, &Edits { attributes, ..Edits::default() });
    }

    /// Gives the diagnostics from its view the text of their instructions.
    pub fn quote(&self, diagnostics: &mut [Diagnostic]) {
        crate::quote::quote_in_place(&self.module, diagnostics);
    }

    /// To be cut into units. It has no comdats, which choose between the definitions of several modules.
    pub fn text(&self, settings: &Settings) -> String {
        if settings.optimises() {
            arguments::propagate(&self.module, &self.heeded);
        }
        self.print()
    }

    /// It takes the comdats out of the module, so [`Self::bitcode`] must come first.
    pub fn print(&self) -> String {
        self.module.symbols().for_each(Symbol::leave_comdat);
        self.module.print()
    }

    /// The names of the symbols whose users have had a say in the module so far, [`Self::text`] included.
    /// Each has a hash of how it was rewritten, or 0.
    pub fn heeded(&self) -> FxHashMap<Vec<u8>, u64> {
        self.heeded.0.borrow().clone()
    }

    /// Writing bitcode parses module-level assembly, so this can add errors.
    pub fn bitcode(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<u8> {
        let bitcode = self.module.bitcode();
        diagnostics.extend(messages::take(self.module.context()));
        bitcode
    }
}

/// The first half of reading: bitcode with only the kernels that `settings` names, and what they need
/// of the module and its libraries. `None` as for [`Prepared::read`].
pub fn select(
    engine: &Engine,
    input: &[u8],
    libraries: &[&[u8]],
    device_libraries: &DeviceLibraries,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<u8>> {
    let linked = link(engine, input, libraries, device_libraries, settings, diagnostics);
    let bitcode = linked.and_then(|Linked { mut module, target_machine, .. }| {
        selection::reduce(&mut module, &target_machine, settings)?;
        let bitcode = module.bitcode();
        diagnostics.extend(messages::take(module.context()));
        Ok(bitcode)
    });
    bitcode.map_err(|error| diagnostics.push(error)).ok()
}

/// A module that the verifier accepts, with its libraries linked.
struct Linked {
    module: Module,
    target_machine: Rc<TargetMachine>,
    missed: Vec<String>,
}

fn machine_for(engine: &Engine, settings: &Settings) -> Result<Rc<TargetMachine>, Diagnostic> {
    engine.machine(&MachineKey {
        triple: layout::HSA_TRIPLE.to_owned(),
        cpu: settings.target.gpu.name(),
        features: String::new(),
        opt_level: 0,
        global_isel: false,
    })
}

fn link(
    engine: &Engine,
    input: &[u8],
    libraries: &[&[u8]],
    device_libraries: &DeviceLibraries,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Linked, Diagnostic> {
    let target_machine = machine_for(engine, settings)?;
    let target_layout = target_machine.layout_text();
    let context = Context::new();
    let load = |bytes: &[u8], diagnostics: &mut Vec<Diagnostic>| {
        let mut module = format::parse(&context, bytes, &target_layout)?;
        layout::settle(&mut module, &target_layout, settings, diagnostics)?;
        diagnostics.extend(allocas::repair(&module));
        required_size::settle(&module);
        verify(&mut module, settings, diagnostics)?;
        if module.functions().any(dialect::has_earlier_spelling) {
            module = format::parse(&context, &module.bitcode(), &target_layout)?;
        }
        Ok::<_, Diagnostic>(module)
    };

    let mut module = load(input, diagnostics)?;
    let mut loaded = Vec::new();
    for (index, library) in libraries.iter().enumerate() {
        let mut found = Vec::new();
        let library = load(library, &mut found).map_err(|error| libraries::blame(index, error));
        diagnostics.extend(found.into_iter().map(|finding| libraries::blame(index, finding)));
        loaded.push(library?);
    }
    let surroundings = Surroundings::new(settings, &target_machine);
    let definitions =
        loaded.iter().flat_map(Module::functions).filter(|each| !each.is_declaration());
    let offered: FxHashSet<_> = definitions.map(|function| function.name().to_vec()).collect();
    let missed = RefCell::new(Vec::new());
    let is_offered = &|name: &str| {
        missed.borrow_mut().push(name.to_owned());
        device_libraries.has_math() || offered.contains(name.as_bytes())
    };
    for each in loaded.iter_mut().chain([&mut module]) {
        exceptions::remove(each, &target_machine)
            .map_err(|complaint| messages::ours(say::handlers_not_removed(), &complaint))?;
        let surroundings = Surroundings { is_offered, ..surroundings };
        diagnostics.extend(errata::apply(Stage::Parsed, each, surroundings));
    }
    if module.function(b"printf").is_some_and(|printf| printf.is_declaration()) {
        // It becomes calls into the OpenCL library, which must be there by the time that is linked.
        target_machine
            .run_passes(&mut module, "amdgpu-printf-runtime-binding,strip-dead-prototypes")
            .map_err(|message| Diagnostic::error(Code::Llvm, say::llvm_says(message)))?;
    }
    libraries::link(&mut module, loaded, device_libraries)?;
    if settings.strip_debug && !device_libraries.is_empty() {
        module.strip_debug_info();
    }
    if module.has_named_metadata("llvm.dependent-libraries") {
        let message = say::dependent_libraries();
        diagnostics.push(Diagnostic::error(Code::FileAccess, message));
    }
    Ok(Linked { module, target_machine, missed: missed.into_inner() })
}

fn prepare(linked: Linked, settings: &Settings, diagnostics: &mut Vec<Diagnostic>) -> Prepared {
    let Linked { mut module, target_machine, missed } = linked;
    let heeded = Heeded::default();
    let surroundings = Surroundings::new(settings, &target_machine);
    diagnostics.extend(alignment::check(&module));
    if let Some(ifunc) = module.ifuncs().next() {
        let name = String::from_utf8_lossy(ifunc.name());
        let message = say::ifunc(&name);
        diagnostics.push(Diagnostic::error(Code::Unsupported, message));
    }

    diagnostics.extend(errata::apply(Stage::Linked, &mut module, surroundings));
    if settings.fuse_fp {
        fusion::allow(&module);
    }
    let code_object_version = version::settle(&mut module, settings, diagnostics);
    let machine = features::settle(&module, settings, code_object_version, diagnostics);
    libraries::define_controls(&module, settings, &machine, diagnostics);
    linkage::settle(&module, settings);
    let assumed = specialise::apply(&module, settings, code_object_version, diagnostics);
    if settings.optimises() && settings.goal == Goal::Hsaco && !settings.cautious {
        crate::variables::settle_unwritten(&module, &heeded);
    }
    module.clear_names();
    diagnostics.extend(messages::take(module.context()));

    let (view, language) = (lift(&module), language::detect(&module));
    features::enforce(&module, &machine);
    Prepared { module, machine, language, view, heeded, missed, assumed }
}

fn verify(
    module: &mut Module,
    settings: &Settings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    if settings.strip_debug {
        module.strip_debug_info();
    } else if !module.has_current_debug_version() && module.strip_debug_info() {
        let message = say::debug_version_unknown();
        diagnostics.push(Diagnostic::warning(Code::InvalidIr, message));
    }
    let Err(mut complaint) = module.verify() else { return Ok(()) };
    // As LLVM's own tools do, drop debug information if nothing else is wrong.
    if module.strip_debug_info() {
        match module.verify() {
            Err(remaining) => complaint = remaining,
            Ok(()) => {
                let message = say::debug_information_invalid(&complaint);
                diagnostics.push(Diagnostic::warning(Code::InvalidIr, message));
                return Ok(());
            }
        }
    }
    let message = say::verifier_refuses(&complaint);
    Err(Diagnostic::error(Code::InvalidIr, message))
}
