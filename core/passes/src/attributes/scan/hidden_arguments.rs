//! Follows `llvm.amdgcn.implicitarg.ptr` to the hidden kernel arguments that are read through it.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    call_graph::direct_callee,
    say,
    view::{CastOp, ConstantKind, FunctionId, Gep, Opcode, Operand, Value, ValueId},
};

use super::{Scanner, body::Body, has_exact_body};
use crate::attributes::inputs::Inputs;

/// The offsets of the pointers that the runtime fills in only on request.
const VERSION_4: &[(i64, Inputs)] = &[
    (24, Inputs::HOSTCALL_PTR),
    (32, Inputs::DEFAULT_QUEUE),
    (40, Inputs::COMPLETION_ACTION),
    (48, Inputs::MULTIGRID_SYNC),
];
const VERSION_5: &[(i64, Inputs)] = &[
    (80, Inputs::HOSTCALL_PTR),
    (88, Inputs::MULTIGRID_SYNC),
    (96, Inputs::HEAP_PTR),
    (104, Inputs::DEFAULT_QUEUE),
    (112, Inputs::COMPLETION_ACTION),
    (200, Inputs::QUEUE_PTR),
];

/// The most offsets that one pointer is followed with.
const MAX_OFFSETS: usize = 32;
/// The most uses that are followed in callees, which many callers may share.
const MAX_FOREIGN_USES: usize = 1024;

/// What an instruction does with a pointer.
enum Effect {
    Nothing,
    Accesses(u64),
    /// Makes another pointer, at each of these distances from it.
    Derives(FunctionId, ValueId, Vec<i64>),
    /// Keeps it in a stack slot, which these loads read.
    Spills(Vec<ValueId>),
    Escapes,
}

impl Scanner<'_> {
    pub(super) fn hidden_arguments(&mut self, id: FunctionId, roots: &[ValueId], body: &mut Body) {
        let layout = if self.machine.code_object_version < 5 { VERSION_4 } else { VERSION_5 };
        let mut seen: FxHashMap<_, FxHashSet<i64>> = FxHashMap::default();
        let mut work: Vec<_> = roots.iter().map(|&root| (id, root, 0i64)).collect();
        let (mut escapes, mut foreign_uses) = (false, 0);
        while let Some((owner, pointer, offset)) = work.pop() {
            let offsets = seen.entry((owner, pointer)).or_default();
            if !offsets.insert(offset) {
                continue;
            }
            let users = self.values.users(owner);
            let users = users.of(pointer.as_u32());
            foreign_uses += if owner == id { 0 } else { users.len() };
            if offsets.len() > MAX_OFFSETS || foreign_uses > MAX_FOREIGN_USES {
                escapes = true;
                continue;
            }
            for &user in users {
                match self.effect(owner, ValueId::from_u32(user), Operand::Value(pointer)) {
                    Effect::Nothing => {}
                    Effect::Escapes => escapes = true,
                    Effect::Derives(owner, derived, steps) => work.extend(
                        steps.into_iter().map(|step| (owner, derived, offset.wrapping_add(step))),
                    ),
                    Effect::Spills(loads) => {
                        work.extend(loads.into_iter().map(|load| (owner, load, offset)))
                    }
                    Effect::Accesses(bytes) => {
                        let end = offset.saturating_add_unsigned(bytes);
                        for &(at, input) in layout {
                            if offset < at + 8 && at < end {
                                let reason = || say::reads_hidden_argument(at.unsigned_abs());
                                body.add(input, true, reason);
                            }
                        }
                    }
                }
            }
        }
        if escapes {
            let all = layout.iter().fold(Inputs::NONE, |all, &(_, input)| all | input);
            body.add(all, false, say::uses_hidden_arguments);
        }
    }

    fn effect(&mut self, owner: FunctionId, id: ValueId, pointer: Operand) -> Effect {
        let module = self.module;
        let user = &module.functions[owner].values[id];
        match &user.opcode {
            Opcode::Load(_) => Effect::Accesses(module.types[user.ty].size),
            Opcode::Compare(_) => Effect::Nothing,
            Opcode::Store(_) => match module.constant(user.operands[1]) {
                Some(ConstantKind::Undef | ConstantKind::Poison) => Effect::Nothing,
                _ => {
                    let kind = module.type_of(&module.functions[owner], pointer).kind;
                    let slot = self.values.slot(owner, user.operands[1], kind);
                    slot.map_or(Effect::Escapes, |slot| Effect::Spills(slot.loads))
                }
            },
            Opcode::Phi(_)
            | Opcode::Select
            | Opcode::Freeze
            | Opcode::Cast(CastOp::AddressSpace | CastOp::BitCast) => {
                Effect::Derives(owner, id, vec![0])
            }
            Opcode::Gep(Some(gep)) => self
                .distances(owner, user, gep)
                .map_or(Effect::Escapes, |steps| Effect::Derives(owner, id, steps)),
            Opcode::Call(_) => self.call_effect(user, pointer).unwrap_or(Effect::Escapes),
            _ => Effect::Escapes,
        }
    }

    fn distances(&mut self, owner: FunctionId, user: &Value, gep: &Gep) -> Option<Vec<i64>> {
        gep.scaled.iter().try_fold(vec![gep.offset], |sums, &(position, stride)| {
            let indices = self.values.integers(owner, user.operands[position as usize])?;
            let steps = indices.iter().map(|index| index.wrapping_mul(stride as i64));
            let next = steps.flat_map(|step| sums.iter().map(move |sum| sum.wrapping_add(step)));
            Some(next.collect::<Vec<_>>()).filter(|next| next.len() <= MAX_OFFSETS)
        })
    }

    fn call_effect(&self, call: &Value, pointer: Operand) -> Option<Effect> {
        let (module, arguments) = (self.module, call.call_arguments());
        match module.intrinsic(call) {
            Some("llvm.assume") => return Some(Effect::Nothing),
            Some("llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove") => {
                return module.integer(*arguments.get(2)?).map(Effect::Accesses);
            }
            _ => {}
        }
        let callee =
            direct_callee(module, call).filter(|&f| has_exact_body(&module.functions[f]))?;
        let position = arguments.iter().position(|&argument| argument == pointer)?;
        let parameter = module.functions[callee].arguments().nth(position)?;
        let is_only_use = call.operands.iter().filter(|&&operand| operand == pointer).count() == 1;
        is_only_use.then(|| Effect::Derives(callee, parameter, vec![0]))
    }
}
