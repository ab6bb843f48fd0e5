//! Builds the view of a module that the verifier has accepted.
//!
//! Functions, blocks and values are numbered by position, so an edit that names them by id finds
//! them again by walking the same module.

mod constants;
mod function;
mod instruction;
mod source;
mod types;

use rustc_hash::FxHashMap;
use wavesmith_ir::view::{self, AddressSpace, ConstantId, ConstantKind, TypeId};

use self::source::SourceLifter;
pub use self::source::location_of;
use crate::api::{AttributeKind, Function, Module, Symbol, Type, Value, Variable};

pub fn lift(module: &Module) -> view::Module {
    lift_with(Lifter::new(module))
}

/// Also says which values are variables of the source.
pub fn lift_with_variables(module: &Module) -> view::Module {
    lift_with(Lifter { wants_variables: true, ..Lifter::new(module) })
}

fn lift_with(mut lifter: Lifter<'_>) -> view::Module {
    let module = lifter.module;
    let aliases: Vec<_> = module.aliases().chain(module.ifuncs()).collect();
    for (index, function) in module.functions().enumerate() {
        lifter.symbols.insert(function.value(), ConstantKind::Function(id(index)));
    }
    for (index, variable) in module.variables().enumerate() {
        lifter.symbols.insert(variable.value(), ConstantKind::Variable(id(index)));
    }
    for (index, alias) in aliases.iter().enumerate() {
        lifter.symbols.insert(alias.value(), ConstantKind::Alias(index as u32));
    }

    for variable in module.variables() {
        let variable = lifter.variable(variable);
        lifter.view.variables.push(variable);
    }
    for alias in aliases {
        let target = lifter.constant(alias.operand(0).unwrap_or(alias.value()));
        lifter.view.aliases.push(view::Alias { symbol: symbol(module, alias), target });
    }
    for function in module.functions() {
        let function = lifter.function(function);
        lifter.view.functions.push(function);
    }
    lifter.view.has_assembly = !module.assembly().is_empty();
    let version =
        module.flag("Dwarf Version").and_then(|flag| *flag.metadata_operands().first()?);
    lifter.view.dwarf_version = version.and_then(Value::as_unsigned);
    lifter.view.named_metadata = module.named_metadata().map(text).collect();
    lifter.view.llvm_major = crate::api::version()[0];
    lifter.view.oldest_faults = crate::api::oldest_faults();
    view::Module { source: lifter.source.source, ..lifter.view }
}

fn id<Id: view::EntityRef>(index: usize) -> Id {
    Id::new(index)
}

struct Lifter<'m> {
    module: &'m Module,
    view: view::Module,
    keywords: Vec<(&'static str, AttributeKind)>,
    kinds: Kinds,
    symbols: FxHashMap<Value<'m>, ConstantKind>,
    types: FxHashMap<Type<'m>, TypeId>,
    constants: FxHashMap<Value<'m>, ConstantId>,
    source: SourceLifter<'m>,
    wants_variables: bool,
}

/// The keyword attributes that the view has fields for.
struct Kinds {
    in_register: AttributeKind,
    by_value: AttributeKind,
    by_reference: AttributeKind,
    immediate: AttributeKind,
    memory: AttributeKind,
    convergent: AttributeKind,
    no_unwind: AttributeKind,
    will_return: AttributeKind,
    no_divergence_source: AttributeKind,
}

impl<'m> Lifter<'m> {
    fn new(module: &'m Module) -> Self {
        let kind = |name| AttributeKind::named(name).expect("every supported LLVM has it");
        let keywords = view::Attributes::KEYWORDS.iter().map(|&name| (name, kind(name))).collect();
        let kinds = Kinds {
            in_register: kind("inreg"),
            by_value: kind("byval"),
            by_reference: kind("byref"),
            immediate: kind("immarg"),
            memory: kind("memory"),
            convergent: kind("convergent"),
            no_unwind: kind("nounwind"),
            will_return: kind("willreturn"),
            no_divergence_source: kind("nodivergencesource"),
        };
        Self {
            module,
            view: view::Module::default(),
            keywords,
            kinds,
            symbols: FxHashMap::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            source: SourceLifter::default(),
            wants_variables: false,
        }
    }

    fn variable(&mut self, variable: Variable<'m>) -> view::Variable {
        let ty = self.ty(variable.value_type());
        view::Variable {
            symbol: symbol(self.module, *variable),
            space: variable.ty().space().unwrap_or(AddressSpace::FLAT),
            size: self.view.types[ty].size,
            alignment: variable.alignment(),
            natural_alignment: match variable.value_type().is_sized() {
                true => self.module.layout().alignment(variable.value_type()),
                false => 1,
            },
            initializer: variable.initializer().map(|value| self.constant(value)),
            constant: variable.is_read_only(),
            externally_initialized: variable.is_externally_initialized(),
            thread_local: variable.is_thread_local(),
        }
    }
}

fn symbol<'m>(module: &'m Module, symbol: Symbol<'m>) -> view::Symbol {
    let has = |name| symbol.metadata(module, name).is_some();
    view::Symbol {
        name: text(symbol.name()),
        raw_name: std::str::from_utf8(symbol.name()).is_err().then(|| symbol.name().to_vec()),
        linkage: symbol.linkage(),
        hidden: symbol.is_hidden(),
        unnamed_address: symbol.has_unnamed_address(),
        section: symbol.section(),
        has_comdat: symbol.has_comdat(),
        is_unusual: has("associated")
            || has("absolute_symbol")
            || symbol.as_function().is_some_and(Function::has_collector),
    }
}

pub fn text(bytes: &[u8]) -> String {
    // The strict check is several times faster, and lists of features are long.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), str::to_owned)
}
