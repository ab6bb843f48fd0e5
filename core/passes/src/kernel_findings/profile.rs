//! What a kernel's IR, as the code generator gets it, says about the figures of its code.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    Location, Phrase,
    code_object::{CalleeSpills, KernelResources},
    gpu::Gpu,
    naming::declared_name,
    references::Reach,
    say,
    view::{AddressSpace, EntityRef, FunctionId, Module, Opcode, Operand, Value, ValueId},
};

use super::{
    arrays::{Hold, array},
    fatal,
    pressure::Peaks,
};
use crate::{advice::ArgumentAdvice, launch::Launch};

/// What a frame may hold besides its arrays and spills: alignment, a slot for emergencies, and in
/// a function that makes calls, its own return address.
pub(super) const FRAME_SLACK: u32 = 16;
const MAX_NAMED_ARRAYS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub launch: Launch,
    pub location: Option<Location>,
    /// Whether it uses LDS whose size is given at launch.
    pub dynamic_lds: bool,
    /// Empty until the analyses have run.
    pub worth_specializing: Vec<ArgumentAdvice>,
    /// Likewise.
    pub peaks: Peaks,
    /// `None` until we have generated its code.
    pub callee_spills: Option<Vec<CalleeSpills>>,
    /// Whether it has arrays and calls only on the way to a trap.
    pub(super) frame_is_fatal: bool,
    /// The largest allocas that the optimiser left, largest first. The back end may yet remove some.
    pub(super) arrays: Vec<Phrase>,
    /// What keeps the first of those in memory.
    pub(super) hold: Option<Hold>,
    /// Its largest variables in LDS, largest first.
    pub(super) lds_variables: Vec<Phrase>,
    /// The most scratch that all of its frames could take if no register went to memory. `None` if
    /// a call puts more than registers on the stack.
    frame_bytes: Option<u32>,
    /// Whether a call is left that needs a frame.
    pub(super) calls: bool,
    /// What keeps the size of its stack from being known, if not recursion.
    pub(super) unbounded: Option<Phrase>,
}

impl Profile {
    pub fn of(module: &Module, id: FunctionId, gpu: &'static Gpu) -> Self {
        let kernel = &module.functions[id];
        let reach = Reach::from_functions(module, [id]);
        let variables = reach.variables.iter().map(|variable| &module.variables[variable]);
        let mut lds: Vec<_> = variables.filter(|it| it.space == AddressSpace::LDS).collect();
        lds.sort_by_key(|it| (Reverse(it.size), &it.symbol.name));
        let is_lds = |argument| {
            module.type_of(kernel, Operand::Value(argument)).space() == Some(AddressSpace::LDS)
        };
        let dynamic_lds = kernel.arguments().any(is_lds) || lds.iter().any(|it| it.size == 0);

        let (mut arrays, mut calls, mut unbounded) = (Vec::new(), false, None);
        let (mut frame_bytes, mut copies_arguments) = (0u64, false);
        for function_id in reach.functions.iter() {
            let function = &module.functions[function_id];
            let (owner, mut is_leaf) = (function.name(), true);
            let is_copy =
                |id| matches!(function.values[id].opcode, Opcode::Argument(it) if it.by_value);
            copies_arguments |= function.variadic || function.arguments().any(is_copy);
            for (id, value) in function.instructions() {
                match value.opcode {
                    Opcode::Alloca { element_size, alignment } => {
                        match module.integer(value.operands[0]).filter(|_| value.block.index() == 0)
                        {
                            Some(count) => {
                                let bytes = count.saturating_mul(element_size);
                                let padded = bytes.saturating_add(most_padding(alignment));
                                frame_bytes = frame_bytes.saturating_add(padded);
                                arrays.push((bytes, function_id, id));
                            }
                            None => {
                                let why =
                                    || say::dynamic_alloca(array(module, function_id, id), owner);
                                unbounded.get_or_insert_with(why);
                            }
                        }
                    }
                    _ if needs_frame(module, value) => {
                        is_leaf = false;
                        let why = || match module.callee(value).map(|id| &module.functions[id]) {
                            None => Some(say::calls_through_pointer(owner)),
                            Some(callee) if callee.is_defined() => None,
                            Some(callee) => Some(say::calls_undefined(owner, callee.name())),
                        };
                        unbounded = unbounded.or_else(why);
                    }
                    _ => {}
                }
            }
            if !is_leaf {
                calls = true;
                frame_bytes = frame_bytes.saturating_add(FRAME_SLACK.into());
            }
        }
        arrays.sort_by_key(|&(bytes, ..)| Reverse(bytes));
        let describe = |(bytes, owner, value): (u64, FunctionId, ValueId)| {
            say::array_in_memory(array(module, owner, value), &module.functions[owner], bytes)
        };
        let sized = lds.iter().filter(|it| it.size > 0).take(MAX_NAMED_ARRAYS);
        Self {
            launch: Launch::of(kernel, gpu),
            location: module.location(kernel.position),
            dynamic_lds,
            worth_specializing: Vec::new(),
            peaks: Peaks::default(),
            callee_spills: None,
            frame_is_fatal: (calls || !arrays.is_empty())
                && fatal::has_frame_only_to_trap(module, kernel),
            hold: arrays.first().and_then(|&(bytes, owner, it)| Hold::of(module, owner, it, bytes)),
            arrays: arrays.into_iter().take(MAX_NAMED_ARRAYS).map(describe).collect(),
            lds_variables: sized
                .map(|it| say::lds_share(declared_name(&it.symbol.name), it.size))
                .collect(),
            frame_bytes: frame_bytes.try_into().ok().filter(|_| !copies_arguments),
            calls,
            unbounded,
        }
    }

    pub fn phrases_mut(&mut self) -> impl Iterator<Item = &mut Phrase> {
        let hold = self.hold.iter_mut().map(|it| &mut it.cause);
        self.arrays.iter_mut().chain(hold).chain(&mut self.unbounded)
    }

    /// The scratch that only the registers of callees can account for. It errs on the low side,
    /// since the frames of functions that never run at the same time are all taken off.
    pub fn callee_spill_bytes(&self, kernel: &KernelResources) -> Option<u32> {
        let frames = self.frame_bytes.filter(|_| !kernel.dynamic_stack)?;
        Some(if self.calls { scratch_besides_spills(kernel).saturating_sub(frames) } else { 0 })
    }
}

/// Whether it calls a function, as opposed to an intrinsic or assembly.
pub(super) fn needs_frame(module: &Module, value: &Value) -> bool {
    matches!(value.opcode, Opcode::Call(_))
        && module.intrinsic(value).is_none()
        && module.assembly(value).is_none()
}

/// An array that is aligned beyond the stack can cost its alignment three times: before itself, in
/// the rounding of its frame, and to move that frame into place.
fn most_padding(alignment: u32) -> u64 {
    if alignment > FRAME_SLACK { 3 * u64::from(alignment) } else { FRAME_SLACK.into() }
}

/// Besides those of the kernel's own code, which are the only ones that LLVM counts.
pub(super) fn scratch_besides_spills(kernel: &KernelResources) -> u32 {
    let slack = if kernel.vgpr_spills > 0 { FRAME_SLACK } else { 0 };
    let spilled = kernel.vgpr_spills.saturating_mul(4).saturating_add(slack);
    kernel.scratch_bytes.saturating_sub(spilled)
}
