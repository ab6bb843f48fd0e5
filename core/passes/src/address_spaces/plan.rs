//! Decides which uses move to a narrower space, and which pointers need a twin for that.
//!
//! | Edit | Preconditions, besides a single space |
//! |---|---|
//! | An access | It is not volatile, has no operand bundle, and exists in that space |
//! | A comparison | In a 32-bit space: in bounds, unsigned, and never null if it orders |
//! | A cast back | To that space, and not of an offset from a possible null |
//! | `is.shared`, `is.private` | In bounds, and no mask may have cleared the aperture |
//! | The flat pointer, made again by a cast | In bounds, on a GPU with aperture registers |

use wavesmith_ir::{
    gpu::Gpu,
    pointer_edit::{PointerEdits, Recipe, Twin, UseEdit},
    view::{
        AddressSpace, CastOp, EntitySet, Function, FunctionId, Module, Opcode, Operand, Predicate,
        Value, ValueId,
    },
};

use super::{
    accesses::{Addresses, Role, addresses},
    flow::Node,
    guards::tested_space,
    infer::{Body, Inferred, round_trip},
    spaces::{Spaces, is_flat, pointer_space},
};

/// An access that stays flat.
#[derive(Clone, Copy)]
pub struct FlatAccess {
    pub instruction: ValueId,
    pub operand: u32,
    pub role: Role,
    pub node: Node,
    pub spaces: Spaces,
}

pub fn plan(
    module: &Module,
    inferred: &Inferred,
    gpu: &Gpu,
    id: FunctionId,
) -> (PointerEdits, Vec<FlatAccess>) {
    let function = &module.functions[id];
    let Some(body) = &inferred.bodies[id] else {
        let rename = |(id, value)| {
            Some((
                id,
                intrinsic_edit(module, function, value, &addresses(module, value)?, Vec::new())?,
            ))
        };
        let uses = function.instructions().filter_map(rename).collect();
        return (PointerEdits { function: id, twins: Vec::new(), uses }, Vec::new());
    };
    let sets = &inferred.flow.sets;
    let has_private_atomics = !gpu.has("globally-addressable-scratch");
    let mut planner = Planner {
        has_private_atomics,
        has_apertures: gpu.has("aperture-regs"),
        module,
        function,
        body,
        sets,
        wanted: Vec::new(),
        flat: Vec::new(),
    };
    let edit = |(id, value)| Some((id, planner.edit(id, value)?));
    let uses = body.instructions(function).filter_map(edit).collect();
    let twins = planner.twins();
    planner.flat.sort_by_key(|access| access.instruction);
    (PointerEdits { function: id, twins, uses }, planner.flat)
}

/// LLVM's optimiser may have left a flat atomic intrinsic on a global pointer, with nothing to move.
fn intrinsic_edit(
    module: &Module,
    function: &Function,
    call: &Value,
    addresses: &Addresses,
    operands: Vec<(u32, AddressSpace)>,
) -> Option<UseEdit> {
    let is_global =
        || module.type_of(function, call.operands[0]).space() == Some(AddressSpace::GLOBAL);
    (!operands.is_empty() || (addresses.global_form.is_some() && is_global())).then(|| {
        UseEdit::Intrinsic {
            operands,
            overloads: addresses.overloads.to_vec(),
            rename: addresses.global_form.map(str::to_owned),
        }
    })
}

struct Planner<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Body,
    sets: &'a [Spaces],
    /// False where LLVM makes a private atomic flat again, and then fails on those that need a loop.
    has_private_atomics: bool,
    /// False where a cast from a 32-bit space reads a hidden argument. The attributes are solved
    /// for the code as it is, so no edit may add such a cast there.
    has_apertures: bool,
    /// The pointers that are needed in their own space.
    wanted: Vec<Operand>,
    flat: Vec<FlatAccess>,
}

impl Planner<'_> {
    fn edit(&mut self, id: ValueId, value: &Value) -> Option<UseEdit> {
        if let Some(addresses) = addresses(self.module, value) {
            return self.access(id, value, &addresses);
        }
        if !self.is_flat(*value.operands.first()?) {
            return None;
        }
        let set = Some(self.at_use(id, 0)).filter(|set| set.keeps_aperture())?;
        let edit = match value.opcode {
            Opcode::Compare(predicate) => {
                let both = set | self.at_use(id, 1);
                let space =
                    both.single().filter(|&space| compares_alike(predicate, both, space))?;
                self.wanted.push(value.operands[1]);
                UseEdit::Compare(space)
            }
            Opcode::Cast(CastOp::AddressSpace) => {
                let to = pointer_space(self.module, &self.module.types[value.ty])?;
                let from = set.single()?;
                let is_same = from == to || (from.is_global_memory() && to.is_global_memory());
                // An offset from null is not the same address in a space whose null is all ones.
                let is_exact =
                    to.is_global_memory() || !set.has(Spaces::STRAY) || !set.has(Spaces::NULL);
                (is_same && is_exact).then_some(UseEdit::Uncast(to))?
            }
            _ => {
                // A test reads bits, and those of a pointer that is out of bounds may be anywhere.
                let is_placed = set.has_space() && !set.has(Spaces::STRAY);
                let tested = tested_space(self.module, value).filter(|_| is_placed)?;
                if !set.has(tested) {
                    return Some(UseEdit::Fold(false));
                }
                let space = set.single()?;
                if !set.has(Spaces::NULL) {
                    return Some(UseEdit::Fold(true));
                }
                UseEdit::NotNull(space)
            }
        };
        self.wanted.push(value.operands[0]);
        Some(edit)
    }

    fn access(&mut self, id: ValueId, value: &Value, addresses: &Addresses) -> Option<UseEdit> {
        // LLVM casts one side of a `memmove` to compare it with a side that stays flat.
        let stays_flat = |(operand, role): (u32, Role)| {
            self.is_flat(value.operands[operand as usize])
                && self.at_use(id, operand).single().and_then(|space| role.target(space)).is_none()
        };
        let would_cast = !self.has_apertures
            && self.module.intrinsic(value) == Some("llvm.memmove")
            && addresses.operands().any(stays_flat);
        let mut moved = Vec::new();
        for (operand, role) in addresses.operands() {
            let pointer = value.operands[operand as usize];
            if !self.is_flat(pointer) {
                continue;
            }
            let spaces = self.at_use(id, operand);
            let is_update = matches!(value.opcode, Opcode::AtomicRmw(..) | Opcode::CmpXchg(_));
            let is_usable = |&space: &AddressSpace| {
                (space != AddressSpace::PRIVATE || !is_update || self.has_private_atomics)
                    && (!would_cast || space.is_global_memory())
            };
            if let Some(space) =
                spaces.single().and_then(|space| role.target(space)).filter(is_usable)
            {
                self.wanted.push(pointer);
                moved.push((operand, space));
            } else if role.is_access() && self.flat.last().is_none_or(|last| last.instruction != id)
            {
                let node = self.body.node(pointer);
                self.flat.push(FlatAccess { instruction: id, operand, role, node, spaces });
            }
        }
        match (&value.opcode, moved.first()) {
            (Opcode::Call(_), _) => {
                intrinsic_edit(self.module, self.function, value, addresses, moved)
            }
            (_, Some(&(operand, space))) => Some(UseEdit::Address { operand, space }),
            (Opcode::AtomicRmw(_, access) | Opcode::CmpXchg(access), None) => {
                let set = self.at_use(id, 0);
                let is_news =
                    set.has_space() && !set.has(Spaces::PRIVATE) && !access.hints.not_private;
                is_news.then_some(UseEdit::NotPrivate)
            }
            _ => None,
        }
    }

    fn twins(&mut self) -> Vec<Twin> {
        let mut needed = EntitySet::new();
        while let Some(pointer) = self.wanted.pop() {
            let Some(twin) = pointer.value().and_then(|id| self.twin(id)) else { continue };
            if !needed.insert(twin.value) {
                continue;
            }
            let value = &self.function.values[twin.value];
            match (twin.recipe, &value.opcode) {
                (Recipe::Cast, _) => {}
                (_, Opcode::Cast(CastOp::IntToPtr)) => {
                    self.wanted.extend(round_trip(
                        self.module,
                        Some(self.function),
                        value.operands[0],
                    ));
                }
                _ => self.wanted.extend(&value.operands),
            }
        }
        let order = self
            .function
            .arguments()
            .chain(self.body.instructions(self.function).map(|(id, _)| id));
        order.filter(|&id| needed.contains(id)).filter_map(|id| self.twin(id)).collect()
    }

    fn twin(&self, id: ValueId) -> Option<Twin> {
        let set = self.sets[self.body.node(Operand::Value(id))];
        let space = set.single()?;
        let value = &self.function.values[id];
        let casts_back = self.has_apertures && !set.has(Spaces::STRAY);
        let rebuild = Recipe::Rebuild { exact: space.is_global_memory() || casts_back };
        let recipe = match value.opcode {
            Opcode::Cast(CastOp::AddressSpace | CastOp::IntToPtr) => Recipe::Source,
            Opcode::Gep(_) | Opcode::Phi(_) | Opcode::Select => rebuild,
            // The masks of the buffer spaces have other widths.
            Opcode::Call(call)
                if self.module.intrinsic(value) == Some("llvm.ptrmask")
                    && !call.has_bundles
                    && space < AddressSpace::BUFFER_FAT_POINTER =>
            {
                rebuild
            }
            _ => Recipe::Cast,
        };
        Some(Twin { value: id, space, recipe })
    }

    fn at_use(&self, user: ValueId, operand: u32) -> Spaces {
        let pointer = self.function.values[user].operands[operand as usize];
        self.sets[self.body.node(pointer)].guarded(self.body.mask(user, operand))
    }

    fn is_flat(&self, operand: Operand) -> bool {
        is_flat(self.module, self.module.type_of(self.function, operand))
    }
}

/// In a 32-bit space, null is the highest address, the sign bit is another, and offsets wrap.
fn compares_alike(predicate: Predicate, set: Spaces, space: AddressSpace) -> bool {
    use Predicate::*;
    space.is_global_memory()
        || match predicate {
            Eq | Ne => !set.has(Spaces::STRAY),
            Ugt | Uge | Ult | Ule => !set.has(Spaces::STRAY | Spaces::NULL),
            Sgt | Sge | Slt | Sle => false,
        }
}
