//! What a function's instructions call and use, with the uses that the back end will add for them.
//!
//! An `amdgpu-no-*` attribute is written only if nothing that runs after it can add a use. The back
//! end casts a pointer for a variadic call, for a `memmove` between spaces and for a 64-bit flat
//! atomic, and calls the hooks that attributes name. Its lowering of LDS, of sanitizers and of
//! allocas removes the attributes that it falsifies by itself.

use wavesmith_ir::{
    Phrase, say,
    view::{
        AddressSpace, CastOp, ConstantId, ConstantKind, FunctionId, Module, Opcode, Operand,
        SecondaryMap, Type, TypeKind, Value,
    },
};

use super::{Scanner, assembly, has_exact_body};
use crate::attributes::inputs::Inputs;

#[derive(Default)]
pub(crate) struct Body {
    /// Sorted, without intrinsics.
    pub callees: Vec<FunctionId>,
    /// Whether a call through a pointer may reach more than `callees`.
    pub has_untraced_call: bool,
    /// Why not all that it runs can be seen.
    pub opaque: Option<Phrase>,
    pub(in crate::attributes) uses: Vec<Use>,
    /// Its first convergent operation, other than a call of a definition.
    pub convergent: Option<Phrase>,
    /// Whether it may unwind, other than through `callees`.
    pub unwinds: bool,
    pub agprs: u16,
}

pub(in crate::attributes) struct Use {
    pub inputs: Inputs,
    /// Whether it disproves a claim that the inputs are unused.
    pub certain: bool,
    pub reason: Phrase,
}

impl Body {
    pub(super) fn add(&mut self, inputs: Inputs, certain: bool, reason: impl FnOnce() -> Phrase) {
        let is_same = |other: &Use| (other.inputs, other.certain) == (inputs, certain);
        if inputs != Inputs::NONE && !self.uses.iter().any(is_same) {
            self.uses.push(Use { inputs, certain, reason: reason() });
        }
    }
}

/// What a constant holds, at any depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    lds_variable: bool,
    lds_cast: bool,
    private_cast: bool,
}

pub(super) type ConstantTraits = SecondaryMap<ConstantId, Traits>;

pub(super) fn constant_traits(module: &Module) -> ConstantTraits {
    let mut all = ConstantTraits::new();
    for (id, constant) in &module.constants {
        let space = |of: ConstantId| space_of(module, &module.types[module.constants[of].ty]);
        let mut traits = match &constant.kind {
            ConstantKind::Variable(_) | ConstantKind::Alias(_) => Traits {
                lds_variable: matches!(space(id), Some(AddressSpace::LDS | AddressSpace::REGION)),
                ..Traits::default()
            },
            ConstantKind::Expression { opcode: Opcode::Cast(CastOp::AddressSpace), operands } => {
                Traits::of_cast(operands.first().and_then(|&source| space(source)))
            }
            _ => Traits::default(),
        };
        constant.kind.operands().iter().for_each(|&operand| traits.include(all[operand]));
        all[id] = traits;
    }
    all
}

impl Traits {
    fn of_cast(source: Option<AddressSpace>) -> Self {
        Self {
            lds_variable: false,
            lds_cast: source == Some(AddressSpace::LDS),
            private_cast: source == Some(AddressSpace::PRIVATE),
        }
    }

    fn include(&mut self, other: Self) {
        self.lds_variable |= other.lds_variable;
        self.lds_cast |= other.lds_cast;
        self.private_cast |= other.private_cast;
    }
}

/// The address space of a pointer, or of a vector of them.
fn space_of(module: &Module, ty: &Type) -> Option<AddressSpace> {
    match ty.kind {
        TypeKind::Vector { element, .. } => module.types[element].space(),
        _ => ty.space(),
    }
}

impl Scanner<'_> {
    pub(super) fn body(&mut self, id: FunctionId) -> Body {
        let (module, mut body) = (self.module, Body::default());
        let function = &module.functions[id];
        if !function.is_defined() {
            body.opaque = Some(say::is_only_declared());
        } else if !has_exact_body(function) {
            body.opaque = Some(say::may_be_replaced());
        } else if function.attributes.has("naked") {
            body.opaque = Some(say::is_naked());
        } else if function.attributes.0.keys().any(|name| name.starts_with("instrument-function-"))
        {
            body.opaque = Some(say::calls_profiling_hook());
        }
        if function.attributes.0.keys().any(|name| name.starts_with("sanitize_")) {
            let inputs = Inputs::IMPLICITARG_PTR | Inputs::HOSTCALL_PTR | Inputs::FLAT_SCRATCH_INIT;
            body.add(inputs, true, say::is_sanitized);
        }

        let mut traits = Traits::default();
        let mut implicit_pointers = Vec::new();
        for (value_id, value) in function.instructions() {
            let space = |index| space_of(module, module.type_of(function, value.operands[index]));
            for operand in &value.operands {
                if let Operand::Constant(constant) = *operand {
                    traits.include(self.constants[constant]);
                }
            }
            match value.opcode {
                Opcode::Cast(CastOp::AddressSpace) => traits.include(Traits::of_cast(space(0))),
                Opcode::OtherTerminator => body.unwinds = true,
                // Scratch has no such atomics, so the back end tests the pointer with `is.private`.
                Opcode::AtomicRmw(_, access) | Opcode::CmpXchg(access)
                    if space(0) == Some(AddressSpace::FLAT)
                        && !access.hints.not_private
                        && module.type_of(function, value.operands[1]).size == 8 =>
                {
                    body.add(self.apertures(), true, say::has_wide_flat_atomic);
                }
                Opcode::Call(_) => {
                    match module.intrinsic(value) {
                        Some("llvm.amdgcn.implicitarg.ptr") => implicit_pointers.push(value_id),
                        Some("llvm.amdgcn.addrspacecast.nonnull") => {
                            traits.include(Traits::of_cast(space(0)));
                        }
                        // The direction of the move is found by comparing the sides as flat pointers.
                        Some("llvm.memmove" | "llvm.memmove.element.unordered.atomic") => {
                            let sides = [space(0), space(1)];
                            let has = |space| sides.contains(&Some(space));
                            if has(AddressSpace::FLAT)
                                && (has(AddressSpace::LDS) || has(AddressSpace::PRIVATE))
                            {
                                let reason = || say::has_mixed_memmove();
                                body.add(self.apertures(), true, reason);
                            }
                        }
                        _ => {}
                    }
                    self.call(id, value, &mut body);
                    body.agprs = body.agprs.max(assembly::named_agprs(module, function, value_id));
                }
                _ => {}
            }
        }

        if traits.private_cast {
            let inputs = self.apertures() | Inputs::FLAT_SCRATCH_INIT;
            body.add(inputs, true, say::casts_private_pointer);
        }
        if traits.lds_cast {
            body.add(self.apertures(), true, say::casts_lds_pointer);
        }
        if traits.lds_variable && !function.calling_convention.is_entry() {
            let reason = || say::uses_lds_variable();
            body.add(self.queue_source(), false, reason);
        }
        self.hidden_arguments(id, &implicit_pointers, &mut body);
        body.callees.sort_unstable();
        body.callees.dedup();
        body
    }

    fn call(&mut self, caller: FunctionId, value: &Value, body: &mut Body) {
        let (Opcode::Call(call), Some(called)) = (&value.opcode, value.called_operand()) else {
            return;
        };
        let module = self.module;
        let named = module.callee(value).map(|callee| &module.functions[callee]);
        let is_assembly = module.assembly(value).is_some();
        let deed = || match named {
            Some(callee) => say::calls(callee.name()),
            None if is_assembly => say::has_assembly(),
            None => say::calls_indirectly(),
        };

        let mut sees_callees = false;
        if let Some((callee, name)) = named.and_then(|f| Some((f, f.intrinsic.as_deref()?))) {
            match self.intrinsic_inputs(name) {
                Some(inputs) => body.add(inputs, true, deed),
                None if callee.attributes.has("nocallback") => {}
                None => _ = body.opaque.get_or_insert_with(|| say::may_run_anything(deed())),
            }
        } else if !is_assembly {
            match self.values.functions(caller, called) {
                Some(callees) => {
                    sees_callees = callees.iter().all(|&each| module.functions[each].is_defined());
                    if callees.iter().any(|&each| module.functions[each].variadic) {
                        let reason = || say::passes_variable_arguments(deed());
                        body.add(self.apertures() | Inputs::FLAT_SCRATCH_INIT, true, reason);
                    }
                    body.callees.extend(callees);
                }
                None => {
                    body.has_untraced_call = true;
                    body.opaque.get_or_insert_with(|| say::reaches_unknown_function(deed()));
                }
            }
        }
        if !sees_callees {
            body.unwinds |= !call.effects.no_unwind;
            if call.effects.convergent {
                body.convergent.get_or_insert_with(|| say::does_convergent(deed()));
            }
        }
    }

    fn intrinsic_inputs(&self, name: &str) -> Option<Inputs> {
        let queue = Inputs::QUEUE_PTR | self.queue_source();
        if matches!(name, "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap") {
            // From gfx9 the trap handler finds the queue by its doorbell.
            return Some(if self.machine.target.gpu.major() >= 9 { Inputs::NONE } else { queue });
        }
        Some(match name.strip_prefix("llvm.amdgcn.").or(name.strip_prefix("llvm.r600.read."))? {
            "workitem.id.x" | "tidig.x" => Inputs::WORKITEM_X,
            "workitem.id.y" | "tidig.y" => Inputs::WORKITEM_Y,
            "workitem.id.z" | "tidig.z" => Inputs::WORKITEM_Z,
            "workgroup.id.x" | "tgid.x" => Inputs::WORKGROUP_X,
            "workgroup.id.y" | "tgid.y" => Inputs::WORKGROUP_Y,
            "workgroup.id.z" | "tgid.z" => Inputs::WORKGROUP_Z,
            "cluster.id.x" => Inputs::CLUSTER_X,
            "cluster.id.y" => Inputs::CLUSTER_Y,
            "cluster.id.z" => Inputs::CLUSTER_Z,
            "lds.kernel.id" => Inputs::LDS_KERNEL_ID,
            "dispatch.ptr" => Inputs::DISPATCH_PTR,
            "dispatch.id" => Inputs::DISPATCH_ID,
            "implicitarg.ptr" => Inputs::IMPLICITARG_PTR,
            "queue.ptr" => queue,
            "is.shared" | "is.private" => self.apertures(),
            _ => return None,
        })
    }

    /// Where the addresses of LDS and scratch in the flat space come from.
    fn apertures(&self) -> Inputs {
        if self.machine.target.gpu.has("aperture-regs") {
            Inputs::NONE
        } else {
            self.queue_source()
        }
    }

    /// Version 5 moved what code needs of the queue into the hidden arguments.
    fn queue_source(&self) -> Inputs {
        match self.machine.code_object_version {
            ..5 => Inputs::QUEUE_PTR,
            _ => Inputs::IMPLICITARG_PTR,
        }
    }
}
