//! A weak symbol that nothing defines is left for the loader, which refuses the code object.
//!
//! In a code object nothing can define it later, so it becomes null, and a call of it traps. Some
//! stay as they are: what assembly or the linker may define, LDS that is sized at launch, and a
//! function that a kernel calls at once, without asking if it is there, which is refused by name.

use wavesmith_ir::{
    settings::{Goal, World},
    view::{AddressSpace, Linkage, USED_LISTS},
};

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::{Instruction, Symbol, Value};

pub const ERRATUM: Erratum = Erratum {
    name: "weak-symbols",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Linked,
    remedy: Remedy::Symbols(make_null),
};

const LINKER_PREFIXES: [&[u8]; 4] = [b"__start_", b"__stop_", b"__init_array_", b"__fini_array_"];

fn make_null(repair: &Repair<'_>) {
    let (module, settings) = (repair.module, repair.settings);
    if (settings.goal != Goal::Hsaco && settings.world == World::Open)
        || !module.assembly().is_empty()
    {
        return;
    }
    let is_absent = |symbol: &Symbol<'_>| {
        symbol.linkage() == Linkage::ExternalWeak
            && symbol.ty().space() != Some(AddressSpace::LDS)
            && !LINKER_PREFIXES.iter().any(|prefix| symbol.name().starts_with(prefix))
    };
    for symbol in module.symbols().filter(is_absent).collect::<Vec<_>>() {
        let is_call =
            |user: &Instruction<'_>| user.callee().is_some_and(|callee| *callee == symbol);
        let calls: Vec<_> =
            symbol.users().filter_map(Value::as_instruction).filter(is_call).collect();
        let is_certain = |call: &Instruction<'_>| {
            call.function().is_kernel() && call.function().blocks().next() == Some(call.block())
        };
        if calls.iter().any(is_certain) {
            continue;
        }
        calls.into_iter().for_each(|call| _ = repair.insert(call, &[], "call void @llvm.trap()"));
        for list in USED_LISTS.iter().filter_map(|name| module.variable(name.as_bytes())) {
            list.retain_elements(module, |entry| {
                entry != *symbol && entry.operand(0) != Some(*symbol)
            });
        }
        symbol.replace_uses_with(symbol.ty().null());
    }
}
