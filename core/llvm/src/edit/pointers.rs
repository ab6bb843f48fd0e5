//! Moves flat pointers into the address spaces that were inferred for them.

use rustc_hash::{FxHashMap, FxHashSet};
use wavesmith_ir::{
    pointer_edit::{Overload, PointerEdits, Recipe, Twin, UseEdit},
    view::{AddressSpace, EntityRef},
};

use crate::api::{Block, Builder, Function, Instruction, Module, Value, opcode};

const PTRMASK: &[u8] = b"llvm.ptrmask";
/// `LLVMIntNE`
const NOT_EQUAL: i32 = 33;

/// `values` holds the function's arguments and instructions, by [`wavesmith_ir::view::ValueId`].
pub fn apply<'m>(
    module: &'m Module,
    function: Function<'m>,
    values: &[Value<'m>],
    edits: &PointerEdits,
) {
    // Static allocas stay together at the top.
    let start = function.instructions().find(|each| each.opcode() != opcode::ALLOCA);
    let start = start.expect("an edited function has a body");
    let mut editor = Editor {
        module,
        twins: FxHashMap::default(),
        replaceable: FxHashSet::default(),
        released: Vec::new(),
        replaced: Vec::new(),
    };
    for twin in &edits.twins {
        editor.add_twin(values[twin.value.index()], twin, start);
    }
    for twin in &edits.twins {
        let old = values[twin.value.index()].as_instruction();
        if let Some(phi) = old.filter(|old| old.opcode() == opcode::PHI) {
            editor.fill_phi(phi, twin.space);
        }
    }
    for (user, edit) in &edits.uses {
        editor.edit_use(instruction(values[user.index()]), edit);
    }
    editor.finish();
}

struct Editor<'m> {
    module: &'m Module,
    twins: FxHashMap<Value<'m>, Value<'m>>,
    /// The values that a cast of their twin can stand for.
    replaceable: FxHashSet<Value<'m>>,
    /// Flat pointers that have lost a use.
    released: Vec<Value<'m>>,
    /// Instructions and their replacements. They stay until the end, since twins may name them.
    replaced: Vec<(Instruction<'m>, Value<'m>)>,
}

impl<'m> Editor<'m> {
    fn add_twin(&mut self, value: Value<'m>, twin: &Twin, start: Instruction<'m>) {
        let new = match (twin.recipe, value.as_instruction()) {
            (_, None) => Builder::before(self.module, start).address_space_cast(value, twin.space),
            (Recipe::Cast, Some(old)) => {
                let next = old.following().expect("a terminator has no twin");
                let builder = Builder::before(self.module, next).located_at(old);
                builder.address_space_cast(value, twin.space)
            }
            (Recipe::Source, Some(old)) => self.narrow(source(value), twin.space, old),
            (Recipe::Rebuild { exact }, Some(old)) => {
                if exact {
                    self.replaceable.insert(value);
                }
                self.rebuild(old, twin.space)
            }
        };
        if twin.recipe != Recipe::Source && !value.name().is_empty() && !new.is_constant() {
            new.set_name(
                &[value.name(), format!(".{}", twin.space).to_lowercase().as_bytes()].concat(),
            );
        }
        self.twins.insert(value, new);
    }

    fn rebuild(&self, old: Instruction<'m>, space: AddressSpace) -> Value<'m> {
        let builder = Builder::before(self.module, old);
        let narrow = |index| self.narrow(operand(*old, index), space, old);
        match old.opcode() {
            opcode::GEP => builder.gep_like(*old, narrow(0)),
            opcode::SELECT => builder.select_like(old, narrow(1), narrow(2)),
            opcode::PHI => *builder.phi(self.module.moved_type(old.ty(), space)),
            _ => {
                let (pointer, mask) = (narrow(0), operand(*old, 1));
                let mask = if space.is_global_memory() { mask } else { builder.truncate(mask, 32) };
                let callee = self.module.declare_intrinsic(PTRMASK, &[pointer.ty(), mask.ty()]);
                builder.call_like(old, callee.expect("LLVM has ptrmask"), &[pointer, mask])
            }
        }
    }

    fn fill_phi(&self, old: Instruction<'m>, space: AddressSpace) {
        let phi = instruction(self.twins[&*old]);
        // A block that is listed twice must bring the same value both times.
        let mut incoming: FxHashMap<Block<'m>, Value<'m>> = FxHashMap::default();
        for (value, block) in old.operands().zip(old.incoming_blocks()) {
            let narrow = || self.narrow(value, space, block.terminator());
            phi.add_incoming(*incoming.entry(block).or_insert_with(narrow), block);
        }
    }

    /// `pointer` in `space`, for use by `user`.
    fn narrow(&self, pointer: Value<'m>, space: AddressSpace, user: Instruction<'m>) -> Value<'m> {
        let builder = Builder::before(self.module, user);
        // A constant is a chain of offsets and casts. The offsets are applied again in `space`.
        let (mut base, mut offsets) = (pointer, Vec::new());
        while is_flat(base) {
            match base.expression_opcode() {
                Some(opcode::GEP) => {
                    offsets.push(base);
                    base = operand(base, 0);
                }
                Some(opcode::ADDRSPACECAST) => base = source(base),
                Some(opcode::INT_TO_PTR)
                    if operand(base, 0).expression_opcode() == Some(opcode::PTR_TO_INT) =>
                {
                    base = source(base);
                }
                _ => break,
            }
        }
        let base = self.twins.get(&base).copied().unwrap_or(base);
        let from = base.ty().element_space().expect("only pointers are narrowed");
        let both_global = from.is_global_memory() && space.is_global_memory();
        if from != space && from != AddressSpace::FLAT && !both_global {
            // Only code that never runs asks for this, but the cast must still be a legal one.
            return self.module.moved_type(pointer.ty(), space).poison();
        }
        let base = builder.address_space_cast(base, space);
        offsets.into_iter().rfold(base, |base, gep| builder.gep_like(gep, base))
    }

    fn edit_use(&mut self, user: Instruction<'m>, edit: &UseEdit) {
        let builder = Builder::before(self.module, user);
        let narrow = |index, space| self.narrow(operand(*user, index), space, user);
        let new = match *edit {
            UseEdit::NotPrivate => return user.exclude_space(self.module, AddressSpace::PRIVATE),
            UseEdit::Address { operand: index, space } => {
                let address = narrow(index, space);
                self.released.push(operand(*user, index));
                return user.set_operand(index as usize, address);
            }
            UseEdit::Intrinsic { ref operands, ref overloads, ref rename } => {
                let count = user.argument_count() as usize;
                let mut arguments: Vec<_> = user.operands().take(count).collect();
                for &(index, space) in operands {
                    arguments[index as usize] = narrow(index, space);
                }
                let ty = |overload: &Overload| match *overload {
                    Overload::Result => user.ty(),
                    Overload::Operand(index) => arguments[index as usize].ty(),
                };
                let types: Vec<_> = overloads.iter().map(ty).collect();
                let names = rename.as_deref().map(str::as_bytes).into_iter();
                let callee = (names.chain(user.callee().and_then(Function::intrinsic)))
                    .find_map(|name| self.module.declare_intrinsic(name, &types));
                builder.call_like(user, callee.expect("it calls an intrinsic"), &arguments)
            }
            UseEdit::Compare(space) => {
                builder.compare(user.predicate(), narrow(0, space), narrow(1, space))
            }
            UseEdit::Uncast(space) => narrow(0, space),
            UseEdit::Fold(answer) => user.ty().constant(answer.into()),
            UseEdit::NotNull(space) => {
                let null = builder.address_space_cast(operand(*user, 0).ty().null(), space);
                builder.compare(NOT_EQUAL, narrow(0, space), null)
            }
        };
        self.replaced.push((user, new));
    }

    fn finish(mut self) {
        // A replacement may itself be replaced. It then dominates, and so is earlier in the list.
        let mut forwarded: FxHashMap<Value<'m>, Value<'m>> = FxHashMap::default();
        for &(old, new) in &self.replaced {
            let new = forwarded.get(&new).copied().unwrap_or(new);
            if new.as_instruction().is_some() && new.name().is_empty() {
                take_name(new, old);
            }
            old.replace_uses_with(new);
            forwarded.insert(*old, new);
            self.released.extend(old.operands().filter(|&each| is_flat(each)));
        }
        for twin in self.twins.values_mut() {
            *twin = forwarded.get(twin).copied().unwrap_or(*twin);
        }
        self.replaced.drain(..).for_each(|(old, _)| old.erase());
        self.sweep();
    }

    /// Deletes the flat arithmetic that is no longer needed, cycles of phis included.
    fn sweep(mut self) {
        let (mut candidates, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(value) = self.released.pop() {
            let Some(each) = value.as_instruction().filter(|&each| is_arithmetic(each)) else {
                continue;
            };
            if seen.insert(value) {
                candidates.push(each);
                let from_integer = each.opcode() == opcode::INT_TO_PTR;
                self.released.extend(each.operands().filter(|&each| from_integer || is_flat(each)));
            }
        }

        let is_needed = |value: &Value<'m>| value.users().any(|user| !seen.contains(&user));
        let mut pending: Vec<_> = candidates.iter().map(|each| **each).filter(is_needed).collect();
        let mut needed = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if needed.insert(value) && !self.replaceable.contains(&value) {
                pending.extend(value.operands().filter(|each| seen.contains(each)));
            }
        }

        // Keeping both forms of a pointer alive would cost registers, so the flat one is recomputed.
        candidates.retain(|old| !needed.contains(&**old) || self.replaceable.contains(&**old));
        let mut after_phis: FxHashMap<Block<'m>, Instruction<'m>> = FxHashMap::default();
        for &old in &candidates {
            if !needed.contains(&*old) {
                continue;
            }
            let place = match old.opcode() {
                opcode::PHI => *after_phis.entry(old.block()).or_insert_with(|| {
                    let first =
                        old.block().instructions().find(|each| each.opcode() != opcode::PHI);
                    first.expect("a block has a terminator")
                }),
                _ => old,
            };
            let builder = Builder::before(self.module, place).located_at(old);
            let flat = builder.address_space_cast(self.twins[&*old], AddressSpace::FLAT);
            take_name(flat, old);
            old.replace_uses_with(flat);
        }
        for old in &candidates {
            old.replace_uses_with(old.ty().poison());
        }
        candidates.into_iter().for_each(Instruction::erase);
    }
}

fn take_name(new: Value<'_>, old: Instruction<'_>) {
    let name = old.name().to_vec();
    if !name.is_empty() {
        old.set_name(b"");
        new.set_name(&name);
    }
}

fn is_arithmetic(each: Instruction<'_>) -> bool {
    match each.opcode() {
        opcode::GEP | opcode::PHI | opcode::SELECT | opcode::ADDRSPACECAST | opcode::INT_TO_PTR => {
            is_flat(*each)
        }
        opcode::PTR_TO_INT => true,
        _ => each.callee().and_then(Function::intrinsic) == Some(PTRMASK),
    }
}

fn is_flat(value: Value<'_>) -> bool {
    value.ty().element_space() == Some(AddressSpace::FLAT)
}

/// The pointer behind an `addrspacecast`, or behind an `inttoptr` of a `ptrtoint`.
fn source(cast: Value<'_>) -> Value<'_> {
    let inner = operand(cast, 0);
    if inner.ty().element_space().is_some() { inner } else { operand(inner, 0) }
}

fn operand(value: Value<'_>, index: u32) -> Value<'_> {
    value.operand(index as usize).expect("edits name operands that exist")
}

fn instruction(value: Value<'_>) -> Instruction<'_> {
    value.as_instruction().expect("edits name instructions")
}
