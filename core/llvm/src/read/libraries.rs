//! Links what a module needs from its libraries, and sets the device libraries' controls.

use wavesmith_ir::{
    Code, Diagnostic, Phrase, say,
    settings::{Machine, Settings},
    view::Linkage,
};

use crate::api::{Module, Symbol, TypeShape};

/// ROCm's device libraries, in an order in which each needs only later ones.
#[derive(Default)]
pub struct DeviceLibraries(Vec<(String, &'static [u8])>);

impl DeviceLibraries {
    /// Takes file names and bitcode, which then stays for the life of the process.
    pub fn new(libraries: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        Self(libraries.into_iter().map(|(name, bitcode)| (name, &*bitcode.leak())).collect())
    }

    /// Whether the maths library is among them.
    pub(super) fn has_math(&self) -> bool {
        self.0.iter().any(|(name, _)| name == "ocml.bc")
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Says that a finding is about a library, not the module. Names are no part of a cache key, so
/// the library goes by its position.
pub fn blame(index: usize, finding: Diagnostic) -> Diagnostic {
    finding.inside(|message| say::in_library(index + 1, message)).at(None)
}

pub fn link(
    module: &mut Module,
    libraries: Vec<Module>,
    device_libraries: &DeviceLibraries,
) -> Result<(), Diagnostic> {
    if let Some(combined) = combine(libraries)? {
        link_needed(module, combined).map_err(|message| failure(say::the_libraries(), &message))?;
    }
    for (name, bitcode) in &device_libraries.0 {
        // It defines names as plain as `sin`, which mean something else outside OpenCL.
        let unwanted = name == "opencl.bc" && !module.has_named_metadata("opencl.ocl.version");
        if unwanted || undefined(module).next().is_none() {
            continue;
        }
        let fail = |message: String| failure(say::device_library(name), &message);
        let mut library = Module::open_lazily(module.context(), bitcode).map_err(fail)?;
        if undefined(module).any(|symbol| defines(&library, symbol.name())) {
            library.set_triple(&module.triple());
            library.set_layout(&module.layout_text());
            link_needed(module, library).map_err(fail)?;
        }
    }
    Ok(())
}

/// Joins libraries whole, so that they may need each other in any order. Of two definitions of a
/// name, the earlier stays, unless only the later is strong.
fn combine(libraries: Vec<Module>) -> Result<Option<Module>, Diagnostic> {
    let mut combined: Option<Module> = None;
    for (index, library) in libraries.into_iter().enumerate() {
        for symbol in library.symbols().filter(|&symbol| is_offered(symbol)) {
            let is_repeat =
                combined.as_ref().and_then(|earlier| linkage_in(earlier, symbol.name()))
                    == Some(Linkage::External);
            match symbol.linkage() {
                // The linker would drop these, since nothing refers to them yet.
                Linkage::LinkOnceOdr | Linkage::AvailableExternally => {
                    symbol.set_linkage(Linkage::WeakOdr);
                }
                Linkage::LinkOnce => symbol.set_linkage(Linkage::Weak),
                Linkage::External if is_repeat => symbol.set_linkage(Linkage::Weak),
                _ => {}
            }
            symbol.leave_comdat();
        }
        match &mut combined {
            None => combined = Some(library),
            Some(combined) => {
                let name = say::library(index + 1);
                combined.link(library).map_err(|message| failure(name, &message))?;
            }
        }
    }
    Ok(combined)
}

/// LLVM links a `linkonce_odr` definition only if something refers to it. A library's symbol may
/// be called one because no later link brings a rival, unless it must replace the module's own.
fn link_needed(module: &mut Module, library: Module) -> Result<(), String> {
    let mut exported = Vec::new();
    for symbol in library.symbols().filter(|&symbol| is_offered(symbol)) {
        let is_data = symbol.as_variable().is_some_and(|variable| {
            !variable.is_read_only() || variable.is_externally_initialized()
        });
        if is_data && !defines(module, symbol.name()) {
            exported.push((symbol.name().to_vec(), symbol.linkage()));
        }
        // LLVM must see a common variable as one, to keep the larger of the two.
        let overrides = matches!(symbol.linkage(), Linkage::External | Linkage::Common)
            && linkage_in(module, symbol.name()).is_some_and(Linkage::is_interposable);
        if !overrides {
            symbol.set_linkage(Linkage::LinkOnceOdr);
        }
    }
    module.link(library)?;
    // The host may look these up by name, so the optimiser must not take them for its own.
    for (name, linkage) in exported {
        if let Some(variable) = module.variable(&name).filter(|found| !found.is_declaration()) {
            variable.set_linkage(linkage);
        }
    }
    Ok(())
}

fn is_offered(symbol: Symbol<'_>) -> bool {
    let linkage = symbol.linkage();
    !symbol.is_declaration() && !linkage.is_local() && linkage != Linkage::Appending
}

fn defines(module: &Module, name: &[u8]) -> bool {
    module.symbol(name).is_some_and(is_offered)
}

fn linkage_in(module: &Module, name: &[u8]) -> Option<Linkage> {
    module.symbol(name).filter(|&symbol| is_offered(symbol)).map(Symbol::linkage)
}

fn undefined(module: &Module) -> impl Iterator<Item = Symbol<'_>> {
    module.symbols().filter(|symbol| {
        let name = symbol.name();
        symbol.is_declaration()
            && !name.starts_with(b"llvm.")
            && !name.starts_with(b"__oclc_")
            && symbol.is_used()
    })
}

fn failure(what: Phrase, message: &str) -> Diagnostic {
    Diagnostic::error(Code::LibraryLink, say::cannot_link(&what, message))
}

/// Defines the `__oclc_*` constants that the module only declares. One that it defines must agree
/// with the target, if it describes the target.
pub fn define_controls(
    module: &Module,
    settings: &Settings,
    machine: &Machine,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let (math, gpu, wave) = (settings.math, machine.target.gpu, machine.wave_size);
    let version = machine.code_object_version;
    let abi = say::version_emitted(version);
    let advice = say::set_code_object_version();
    let abi = Diagnostic::error(Code::CodeObjectVersion, abi).note(advice);
    let waves = Diagnostic::error(Code::WaveSize, say::wave_size_is(wave));
    let isa = say::isa_version_is(gpu.name(), gpu.isa_version());
    // A library built for a relative of this GPU may well run on it; what cannot is refused later.
    let isa = Diagnostic::warning(Code::TargetMismatch, isa);
    let controls = [
        ("__oclc_ABI_version", version * 100, Some(&abi)),
        ("__oclc_ISA_version", gpu.isa_version(), Some(&isa)),
        ("__oclc_wavefrontsize64", u32::from(wave == 64), Some(&waves)),
        ("__oclc_wavefrontsize_log2", wave.ilog2(), Some(&waves)),
        ("__oclc_unsafe_math_opt", math.unsafe_math.into(), None),
        ("__oclc_finite_only_opt", math.finite_only.into(), None),
        ("__oclc_daz_opt", math.denormals_are_zero.into(), None),
        ("__oclc_correctly_rounded_sqrt32", (!math.approximate_sqrt).into(), None),
    ];
    for (name, value, conflict) in controls {
        let Some(variable) = module.variable(name.as_bytes()) else { continue };
        let ty = variable.value_type();
        if variable.is_declaration() && matches!(ty.shape(), TypeShape::Int(_)) {
            variable.define_as_constant(ty.constant(value.into()));
            variable.internalise();
        }
        let found = variable.initializer().and_then(|found| found.as_unsigned());
        let Some(found) = found.filter(|&found| found != value.into() && variable.is_used()) else {
            continue;
        };
        if let Some(conflict) = conflict {
            diagnostics
                .push(conflict.clone().inside(|fact| say::control_conflicts(name, found, fact)));
        }
    }
    let is_used = |name: &[u8]| module.variable(name).is_some_and(|variable| variable.is_used());
    let mixes_sizes = module.functions().filter(|function| function.is_kernel()).any(|kernel| {
        let features = kernel.string_attribute("target-features").unwrap_or_default();
        let size = wavesmith_ir::settings::wave_size_of(&crate::lift::text(features));
        size.is_some_and(|size| size != wave)
    });
    if mixes_sizes && (is_used(b"__oclc_wavefrontsize64") || is_used(b"__oclc_wavefrontsize_log2"))
    {
        let message = say::libraries_for_one_wave_size();
        diagnostics.push(Diagnostic::error(Code::WaveSize, message));
    }
}
