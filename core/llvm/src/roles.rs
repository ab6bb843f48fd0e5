//! Keeps a batch free of context, so that each unit's code is what it would be alone.
//!
//! LLVM changes a local symbol to suit its users: it passes constants into a function, inlines the
//! last call of it whatever the cost, and splits or realigns a variable. Even its code generator
//! lets a local function's callers decide who saves registers. So whatever has users in other batches
//! is not local until the linker has it.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    Diagnostic,
    edit::Role,
    say,
    view::{AddressSpace, Linkage},
};

use crate::{
    api::{Function, Module, Symbol, TargetMachine},
    messages::ours,
    variables::drop_unread_stores,
};

pub struct Roles {
    /// The functions that other batches may hold too.
    shared: FxHashMap<Vec<u8>, Role>,
    /// The LDS that was local, and that other batches may hold too.
    local_lds: Vec<Vec<u8>>,
}

impl Roles {
    pub fn assign(module: &Module, roles: &[(Vec<u8>, Role)]) -> Result<Self, Diagnostic> {
        for symbol in module.symbols() {
            match symbol.linkage() {
                // The linker finds it by its name, and takes what has none for the optimiser's own.
                Linkage::Private => symbol.set_linkage(Linkage::Internal),
                Linkage::Common => symbol.set_linkage(Linkage::Weak),
                _ => {}
            }
        }
        let mut local_lds = Vec::new();
        for (name, role) in roles {
            let missing = || ours(say::batch_lacks_symbol(), &String::from_utf8_lossy(name));
            let symbol = module.symbol(name).ok_or_else(missing)?;
            if symbol.linkage().is_local() && symbol.ty().space() == Some(AddressSpace::LDS) {
                local_lds.push(name.clone());
            }
            match (role, symbol.linkage()) {
                (Role::Private | Role::Inner, _) => symbol.internalise(),
                (Role::Shared, _) => link_as(symbol, Linkage::External),
                (Role::Fleeting | Role::Copy, _) => link_as(symbol, Linkage::LinkOnceOdr),
                (Role::Known, _) => link_as(symbol, Linkage::AvailableExternally),
                (Role::Home, Linkage::Internal) => link_as(symbol, Linkage::External),
                // Its own unit may not use it, and must not drop it.
                (Role::Home, Linkage::LinkOnce) => symbol.set_linkage(Linkage::Weak),
                (Role::Home, Linkage::LinkOnceOdr) => symbol.set_linkage(Linkage::WeakOdr),
                (Role::Home, _) => {}
            }
        }
        Ok(Self { local_lds, ..Self::assigned(roles) })
    }

    /// For a module that got them before it was optimised.
    pub fn assigned(roles: &[(Vec<u8>, Role)]) -> Self {
        let is_shared = |role| matches!(role, Role::Shared | Role::Fleeting | Role::Inner);
        let shared = roles.iter().filter(|&&(_, role)| is_shared(role)).cloned().collect();
        Self { shared, local_lds: Vec::new() }
    }

    pub fn shared_as(&self, function: &[u8]) -> Option<Role> {
        self.shared.get(function).copied()
    }

    /// After the optimiser. Deletes the shared functions that are no longer called.
    pub fn release(&self, module: &mut Module, machine: &TargetMachine) -> Result<(), String> {
        if self.functions(module).next().is_some() {
            self.functions(module).for_each(|function| function.internalise());
            machine.run_passes(module, "globaldce")?;
            self.functions(module).for_each(|function| link_as(*function, Linkage::External));
        }
        let lds = self.local_lds.iter().filter_map(|name| module.variable(name));
        lds.for_each(|lds| drop_unread_stores(module, lds));
        Ok(())
    }

    /// Prints the module with its shared functions local, as the linker will make them.
    pub fn print(&self, module: &Module) -> String {
        self.functions(module).for_each(|function| function.internalise());
        let text = module.print();
        self.functions(module).for_each(|function| link_as(*function, Linkage::External));
        text
    }

    fn functions<'m>(&self, module: &'m Module) -> impl Iterator<Item = Function<'m>> {
        module.functions().filter(|function| self.shared.contains_key(function.name()))
    }
}

/// Deletes the functions that neither these symbols nor any variable leads to.
pub fn keep_reached(
    module: &mut Module,
    machine: &TargetMachine,
    roots: &[Vec<u8>],
) -> Result<(), String> {
    let roots: FxHashSet<_> = roots.iter().map(Vec::as_slice).collect();
    let functions = module.functions().filter(|it| !it.is_declaration());
    let others = functions.filter(|it| !roots.contains(it.name()));
    let exported = others.filter(|it| !it.linkage().is_local());
    let exported: Vec<_> = exported.map(|it| (it.name().to_owned(), it.linkage())).collect();
    exported.iter().filter_map(|it| module.function(&it.0)).for_each(|it| it.internalise());
    machine.run_passes(module, "globaldce")?;
    // The analyses must still allow for callers that they cannot see.
    for (name, linkage) in &exported {
        module.function(name).into_iter().for_each(|it| it.set_linkage(*linkage));
    }
    Ok(())
}

/// Gives each definition a section, but for the variables whose section the module names.
pub fn separate(module: &Module) {
    let is_emitted = |symbol: &Symbol<'_>| {
        !symbol.is_declaration() && symbol.linkage() != Linkage::AvailableExternally
    };
    for (number, symbol) in module.symbols().filter(is_emitted).enumerate() {
        if symbol.as_function().is_some() || symbol.section().is_none() {
            symbol.take_own_section(module, number);
        }
    }
}

fn link_as(symbol: Symbol<'_>, linkage: Linkage) {
    symbol.set_linkage(linkage);
    symbol.hide();
}
