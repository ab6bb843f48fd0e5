//! A buffer store of more than 8 bytes still reads its data in the next cycle. LLVM waits for that
//! only where the scalar offset is an immediate, so the next instruction may change what is stored.
//!
//! The data is put in vector registers that stay in use until after a wait.

use super::{Erratum, Remedy, Repair, Stage};
use crate::api::{Instruction, Value, opcode};

pub const ERRATUM: Erratum = Erratum {
    name: "store-hazard",
    engines: &[22],
    gpus: |gpu| gpu.has("gfx940-insts"),
    stage: Stage::Edited,
    remedy: Remedy::Instruction(&[opcode::CALL], wait),
};

fn wait<'m>(repair: &Repair<'m>, store: Instruction<'m>) {
    let name = store.intrinsic().and_then(|name| name.strip_prefix("llvm.amdgcn."));
    let Some(name) = name.filter(|name| name.contains("buffer.store")) else { return };
    let offset = store.operand(if name.starts_with("struct.") { 4 } else { 3 });
    let (Some(data), Some(next)) = (store.operand(0), store.following()) else { return };
    let size = repair.module.layout().store_size(data.ty());
    if !matches!(size, 12 | 16) || matches!(offset.and_then(Value::as_signed), Some(-16..=64)) {
        return;
    }
    let ty = data.ty().print();
    let words = match data.ty().element_space() {
        Some(_) => ty.clone(),
        None => format!("<{} x i32>", size / 4),
    };
    let ir = format!(
        "%words = bitcast {ty} %a to {words}
         %pinned = call {words} asm \"\", \"=v,0\"({words} %words) nounwind willreturn memory(none)"
    );
    let pinned = repair.insert(store, &[data], &ir);
    store.set_operand(
        0,
        repair.insert(store, &[pinned], &format!("%data = bitcast {words} %a to {ty}")),
    );
    repair.insert(
        next,
        &[pinned],
        &format!("call void asm sideeffect \"s_nop 0\", \"v\"({words} %a)"),
    );
}
