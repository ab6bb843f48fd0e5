//! An alias of a kernel gets a symbol, but no descriptor and no metadata, so it cannot be launched.
//!
//! An exported alias becomes a kernel of its own. The first alias of a kernel that is not exported
//! gives that kernel its name; any other is a copy, without debug information. Code that takes the
//! alias's address gets the kernel's, so the two still compare equal.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Function, Symbol, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "kernel-alias",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Symbols(define_kernels),
};

fn define_kernels(repair: &Repair<'_>) {
    let module = repair.module;
    let is_exported = |symbol: Symbol<'_>| !symbol.linkage().is_local() && !symbol.is_hidden();
    // An alias of an alias comes to name the kernel, once the one between is replaced.
    while let Some((alias, kernel)) = module.aliases().find_map(|alias| {
        let is_pending = is_exported(alias) || alias.is_used();
        Some((alias, kernel_of(alias)?)).filter(|_| is_pending)
    }) {
        alias.replace_uses_with(alias.operand(0).expect("it names the kernel"));
        if !is_exported(alias) {
            continue;
        }
        let heir = if is_exported(*kernel) { module.copy_function(kernel) } else { kernel };
        let name = alias.name().to_vec();
        alias.set_name(&[&name[..], b".alias"].concat());
        heir.set_name(&name);
        heir.leave_comdat();
        heir.export_like(alias);
        alias.internalise();
    }
}

fn kernel_of(alias: Symbol<'_>) -> Option<Function<'_>> {
    let target = alias.operand(0)?;
    let is_cast = target.expression_opcode() == Some(opcode::ADDRSPACECAST);
    if is_cast { target.operand(0)? } else { target }.as_function().filter(|each| each.is_kernel())
}
