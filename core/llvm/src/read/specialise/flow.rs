//! Follows a value to the instructions that do something with it.
//!
//! Front ends keep everything in variables on the stack and pass it to small functions, so the way
//! leads through those. Whatever is not known to pass a value on is an end.

use rustc_hash::FxHashSet;
use wavesmith_ir::view::AddressSpace;

use crate::api::{Function, Instruction, Module, Type, Value, opcode};

/// An instruction, and the position of one of its operands.
pub type Use<'m> = (Instruction<'m>, usize);

/// Where the operands at `start`, and the pointers that are made from them, end up.
pub fn ends<'m>(module: &'m Module, start: impl IntoIterator<Item = Use<'m>>) -> Vec<Use<'m>> {
    let (mut open, mut seen) = (Vec::from_iter(start), FxHashSet::default());
    let mut ends = Vec::new();
    while let Some(at) = open.pop() {
        match heirs(module, at) {
            Some(heirs) => {
                open.extend(heirs.into_iter().filter(|&heir| seen.insert(heir)).flat_map(uses));
            }
            None => ends.push(at),
        }
    }
    ends
}

/// The uses of a value by instructions.
pub fn uses<'m>(value: Value<'m>) -> Vec<Use<'m>> {
    let mut seen = FxHashSet::default();
    let users = value.users().filter_map(Value::as_instruction).filter(|&user| seen.insert(user));
    let places = |user: Instruction<'m>| {
        let operands = user.operands().enumerate();
        operands.filter(move |&(_, operand)| operand == value).map(move |(index, _)| (user, index))
    };
    users.flat_map(places).collect()
}

/// The values that carry an operand on, if that is all that its instruction does with it.
fn heirs<'m>(module: &'m Module, (user, index): Use<'m>) -> Option<Vec<Value<'m>>> {
    match (user.opcode(), index) {
        (opcode::GEP, 0) | (opcode::ADDRSPACECAST | opcode::PHI, _) | (opcode::SELECT, 1..) => {
            Some(vec![*user])
        }
        (opcode::STORE, 0) => Some(Slot::at(module, user.operand(1)?)?.loads),
        (opcode::RET, _) => {
            let function = Some(user.function()).filter(|each| each.linkage().is_local())?;
            let call = |(call, index): Use<'m>| {
                let is_callee = index + 1 == call.operands().len();
                (is_callee && body_called_by(call) == Some(function)).then_some(*call)
            };
            function.users().all(|each| each.as_instruction().is_some()).then_some(())?;
            uses(function.value()).into_iter().map(call).collect()
        }
        (opcode::CALL, _) if index < user.argument_count() as usize => {
            let callee = body_called_by(user)?;
            Some(vec![callee.parameters().nth(index)?]).filter(|_| !callee.takes_copy(index as u32))
        }
        _ => None,
    }
}

/// The function that a call runs, if that is certain.
pub fn body_called_by(call: Instruction<'_>) -> Option<Function<'_>> {
    call.callee().filter(|callee| {
        !callee.is_declaration()
            && !callee.linkage().is_interposable()
            && !callee.is_kernel()
            && !callee.has("naked")
            && call.called_type() == callee.value_type()
    })
}

/// A variable on the stack that is only ever loaded and stored whole, as one type or as pointers.
pub struct Slot<'m> {
    pub loads: Vec<Value<'m>>,
    pub stored: Vec<Value<'m>>,
}

impl<'m> Slot<'m> {
    pub fn at(module: &'m Module, address: Value<'m>) -> Option<Self> {
        let alloca = alloca_at(address)?;
        let (mut slot, mut open) = (Self { loads: Vec::new(), stored: Vec::new() }, uses(*alloca));
        while let Some((user, index)) = open.pop() {
            let (list, value) = match (user.opcode(), index) {
                (opcode::ADDRSPACECAST, _) => {
                    open.extend(uses(*user));
                    continue;
                }
                (opcode::LOAD, _) => (&mut slot.loads, *user),
                (opcode::STORE, 1) => (&mut slot.stored, user.operand(0)?),
                _ if marks_lifetime(user) => continue,
                _ => return None,
            };
            let types = [value.ty(), alloca.allocated_type()];
            let is_whole = types[0] == types[1] || types.into_iter().all(is_wide_pointer);
            (is_plain(module, user) && is_whole).then_some(())?;
            list.push(value);
        }
        Some(slot)
    }
}

/// The variable on the stack that an address is the start of.
pub fn alloca_at(address: Value<'_>) -> Option<Instruction<'_>> {
    let mut made = address.as_instruction()?;
    if made.opcode() == opcode::ADDRSPACECAST {
        made = made.operand(0)?.as_instruction()?;
    }
    (made.opcode() == opcode::ALLOCA).then_some(made)
}

/// Whether it is a pointer whose bits are a flat address.
pub fn is_wide_pointer(ty: Type<'_>) -> bool {
    matches!(ty.space(), Some(AddressSpace::FLAT | AddressSpace::GLOBAL | AddressSpace::CONSTANT))
}

pub fn marks_lifetime(call: Instruction<'_>) -> bool {
    matches!(call.intrinsic(), Some("llvm.lifetime.start" | "llvm.lifetime.end"))
}

/// Whether a load or a store is neither volatile nor atomic.
pub fn is_plain<'m>(module: &'m Module, access: Instruction<'m>) -> bool {
    let access = access.access(module);
    !access.volatile && !access.atomic
}
