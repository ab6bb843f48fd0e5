//! Builds the flow graph of a module: where flat pointers come from and where they go.

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    call_graph::{CallGraph, direct_callee},
    cancel::{Cancel, Cancelled},
    cfg::Cfg,
    gpu::Gpu,
    view::{
        AddressSpace, CastOp, ConstantId, ConstantKind, EntityRef, Function, FunctionId, Module,
        Opcode, Operand, SecondaryMap, Type, TypeKind, Value, ValueId,
    },
};

use super::{
    flow::{Edge, Flow, Link, Node, Site, Transfer},
    guards::{self, Guards},
    memory::{self, Slot},
    spaces::{Spaces, is_flat, pointer_space},
};

/// The solved graph. Its first nodes are the module's constants.
#[derive(Default)]
pub struct Inferred {
    pub flow: Flow,
    /// The functions that handle a flat pointer.
    pub bodies: SecondaryMap<FunctionId, Option<Box<Body>>>,
}

#[derive(Clone)]
pub struct Body {
    /// A node for each value starts here. The one after them is for what the function returns.
    first: Node,
    pub cfg: Cfg,
    guards: Guards,
}

impl Body {
    pub fn node(&self, operand: Operand) -> Node {
        match operand {
            Operand::Value(value) => self.first + value.index(),
            Operand::Constant(constant) => constant.index(),
        }
    }

    pub fn mask(&self, user: ValueId, operand: u32) -> Spaces {
        self.guards.get(&(user, operand)).copied().unwrap_or(Spaces::ALL)
    }

    /// The reachable instructions, each after its operands unless it is a phi.
    pub fn instructions<'a>(
        &'a self,
        function: &'a Function,
    ) -> impl Iterator<Item = (ValueId, &'a Value)> {
        let blocks = self.cfg.reverse_post_order().iter();
        blocks
            .flat_map(|&block| function.blocks[block].instructions())
            .map(|id| (id, &function.values[id]))
    }
}

pub fn infer(
    module: &Module,
    graph: &CallGraph,
    gpu: &Gpu,
    cancel: &Cancel,
) -> Result<Inferred, Cancelled> {
    let flat: Vec<_> = module.types.values().map(|ty| is_flat(module, ty)).collect();
    let handles_flat = |value: &Value| {
        let is_call = matches!(value.opcode, Opcode::Call(_));
        let operands = if is_call { value.call_arguments() } else { &value.operands };
        flat[value.ty.index()]
            || operands.iter().any(|operand| match *operand {
                Operand::Constant(constant) => flat[module.constants[constant].ty.index()],
                Operand::Value(_) => false,
            })
    };
    // Where a flat pointer can name another lane's stack, "private" does not mean this lane's.
    let provable = if gpu.has("globally-addressable-scratch") { Spaces::LDS } else { Spaces::ALL };

    let Inferred { mut flow, mut bodies } = Inferred::default();
    // Where null is an address like any other, an offset from it may lead anywhere.
    let is_null_valid =
        module.definitions().any(|(_, function)| function.attributes.has("null_pointer_is_valid"));
    let null = if is_null_valid { Spaces::UNKNOWN } else { Spaces::NULL };
    seed_constants(module, null, &mut flow);
    for (id, function) in module.definitions() {
        cancel.check()?;
        if function.values.values().any(handles_flat) {
            let cfg = Cfg::new(function);
            let guards = guards::find(module, function, &cfg, provable);
            let first = flow.add_nodes(function.values.len() + 1);
            bodies[id] = Some(Box::new(Body { first, cfg, guards }));
        }
    }
    for (id, body) in bodies.iter() {
        let Some(body) = body else { continue };
        let function = &module.functions[id];
        Connector { module, graph, bodies: &bodies, id, function, body, null, flow: &mut flow }
            .connect(cancel)?;
    }
    flow.solve(cancel)?;
    Ok(Inferred { flow, bodies })
}

fn seed_constants(module: &Module, null: Spaces, flow: &mut Flow) {
    flow.add_nodes(module.constants.len());
    for (id, constant) in module.constants.iter() {
        if !is_flat(module, &module.types[constant.ty]) {
            continue;
        }
        let set_of =
            |id: ConstantId| match pointer_space(module, &module.types[module.constants[id].ty]) {
                Some(AddressSpace::FLAT) => flow.sets[id.index()],
                space => space.map_or(Spaces::UNKNOWN, Spaces::of),
            };
        flow.sets[id.index()] = match &constant.kind {
            ConstantKind::Undef | ConstantKind::Poison => Spaces::NONE,
            ConstantKind::Zero => null,
            ConstantKind::Expression { opcode, operands } => match opcode {
                Opcode::Cast(CastOp::AddressSpace) => match module.constants[operands[0]].kind {
                    ConstantKind::Variable(_) | ConstantKind::Zero => set_of(operands[0]),
                    ConstantKind::Expression { opcode: Opcode::Gep(Some(ref gep)), .. }
                        if gep.in_bounds =>
                    {
                        set_of(operands[0])
                    }
                    _ => set_of(operands[0]) | null,
                },
                Opcode::Gep(_) if set_of(operands[0]).has_space() => {
                    offset_transfer(opcode).apply(set_of(operands[0]))
                }
                Opcode::Cast(CastOp::IntToPtr) => {
                    match round_trip(module, None, Operand::Constant(operands[0])) {
                        Some(Operand::Constant(pointer)) => set_of(pointer),
                        _ => Spaces::UNKNOWN,
                    }
                }
                _ => Spaces::UNKNOWN,
            },
            _ => Spaces::UNKNOWN,
        };
    }
}

fn offset_transfer(gep: &Opcode) -> Transfer {
    if matches!(gep, Opcode::Gep(Some(gep)) if gep.in_bounds) {
        Transfer::Copy
    } else {
        Transfer::Stray
    }
}

/// An offset from null is an integer in disguise.
pub fn is_from_integer(module: &Module, pointer: &Value) -> bool {
    match pointer.opcode {
        Opcode::Gep(_) => matches!(module.constant(pointer.operands[0]), Some(ConstantKind::Zero)),
        _ => matches!(pointer.opcode, Opcode::Cast(CastOp::IntToPtr)),
    }
}

/// The pointer whose flat address `integer` is, bit for bit.
pub fn round_trip(
    module: &Module,
    function: Option<&Function>,
    integer: Operand,
) -> Option<Operand> {
    let ty = |operand| {
        Some(
            &module.types[match operand {
                Operand::Value(value) => function?.values[value].ty,
                Operand::Constant(constant) => module.constants[constant].ty,
            }],
        )
    };
    let (opcode, pointer) = match (integer, module.constant(integer)) {
        (Operand::Value(id), _) => {
            let value = &function?.values[id];
            (&value.opcode, *value.operands.first()?)
        }
        (_, Some(ConstantKind::Expression { opcode, operands })) => {
            (opcode, Operand::Constant(operands[0]))
        }
        _ => return None,
    };
    let space = pointer_space(module, ty(pointer)?)?;
    let same_bits = (space == AddressSpace::FLAT || space.is_global_memory())
        && has_64_bit_elements(module, ty(integer)?);
    (*opcode == Opcode::Cast(CastOp::PtrToInt) && same_bits).then_some(pointer)
}

fn has_64_bit_elements(module: &Module, ty: &Type) -> bool {
    let kind = match ty.kind {
        TypeKind::Vector { element, .. } => module.types[element].kind,
        kind => kind,
    };
    kind == TypeKind::Int { bits: 64 }
}

/// Adds the edges of one function.
struct Connector<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    bodies: &'a SecondaryMap<FunctionId, Option<Box<Body>>>,
    id: FunctionId,
    function: &'a Function,
    body: &'a Body,
    /// What a pointer that may be null brings to a set.
    null: Spaces,
    flow: &'a mut Flow,
}

impl Connector<'_> {
    fn connect(mut self, cancel: &Cancel) -> Result<(), Cancelled> {
        let (module, function, body) = (self.module, self.function, self.body);
        let is_pointer = |&id: &ValueId| is_flat(module, &module.types[function.values[id].ty]);
        for id in function.arguments().filter(is_pointer) {
            if is_from_host(function, &function.values[id]) {
                self.seed(id, Spaces::GLOBAL);
            } else if !self.follows_callers(self.id, id) {
                self.seed(id, Spaces::UNKNOWN);
            }
        }
        let slots = memory::slots(module, function, &body.cfg);
        let mut slot_nodes: FxHashMap<Slot, Node> = FxHashMap::default();
        let first_reads = memory::first_reads(module, function, &body.cfg);
        // Exception handling has blocks with no room for a cast.
        let unwinds = function
            .values
            .values()
            .any(|value| matches!(value.opcode, Opcode::OtherTerminator | Opcode::Other));

        for (id, value) in body.instructions(function) {
            cancel.check()?;
            let slot = slots
                .get(&id)
                .map(|&slot| *slot_nodes.entry(slot).or_insert_with(|| self.flow.add_nodes(1)));
            match (&value.opcode, slot) {
                (Opcode::Store(_), Some(slot)) => {
                    self.pass(id, 0, slot, Transfer::Copy, Link::Store)
                }
                (Opcode::Return, _) if value.operands.iter().any(|&each| self.is_flat(each)) => {
                    self.pass(
                        id,
                        0,
                        body.first + function.values.len(),
                        Transfer::Copy,
                        Link::Return,
                    );
                }
                (Opcode::Call(_), _) => self.pass_arguments(id, value),
                _ => {}
            }
            if !self.is_flat(Operand::Value(id)) {
                continue;
            }
            match (&value.opcode, slot) {
                (Opcode::Load(_), Some(slot)) => self.receive(id, slot),
                (Opcode::Load(_), None) => self.load(id, value, first_reads.contains(id)),
                (Opcode::Phi(_), _) if unwinds => self.seed(id, Spaces::UNKNOWN),
                _ => self.define(id, value),
            }
        }
        Ok(())
    }

    fn define(&mut self, id: ValueId, value: &Value) {
        let (module, function) = (self.module, self.function);
        match &value.opcode {
            Opcode::Cast(CastOp::AddressSpace) => self.copy_of(id, value.operands[0]),
            Opcode::Cast(CastOp::IntToPtr) => {
                match round_trip(module, Some(function), value.operands[0]) {
                    Some(pointer) => match value.operands[0] {
                        Operand::Value(integer) if self.is_flat(pointer) => {
                            self.pass(integer, 0, self.node(id), Transfer::Copy, Link::Operand)
                        }
                        _ => self.copy_of(id, pointer),
                    },
                    None => self.seed(id, Spaces::UNKNOWN),
                }
            }
            Opcode::Gep(_) if is_from_integer(module, value) => self.seed(id, Spaces::UNKNOWN),
            Opcode::Gep(_) => self.join(id, value, offset_transfer(&value.opcode)),
            Opcode::Phi(blocks) => {
                for (&block, index) in blocks.iter().zip(0..) {
                    if self.body.cfg.is_reachable(block) {
                        self.pass(id, index, self.node(id), Transfer::Copy, Link::Operand);
                    }
                }
            }
            Opcode::Select | Opcode::Vector => self.join(id, value, Transfer::Copy),
            // LLVM 23 also casts bytes to pointers.
            Opcode::Cast(CastOp::BitCast) if self.is_flat(value.operands[0]) => {
                self.join(id, value, Transfer::Copy)
            }
            Opcode::Freeze => self.join(id, value, Transfer::Stray),
            Opcode::ExtractValue(_) if self.is_host_aggregate(value.operands[0]) => {
                self.seed(id, Spaces::GLOBAL)
            }
            Opcode::Call(_) if module.intrinsic(value) == Some("llvm.ptrmask") => {
                let keeps_aperture =
                    module.integer(value.operands[1]).is_some_and(|mask| mask.leading_ones() >= 32);
                let transfer = if keeps_aperture { Transfer::Mask } else { Transfer::WideMask };
                self.pass(id, 0, self.node(id), transfer, Link::Operand);
            }
            Opcode::Call(_) => match self.returned_node(id, value) {
                Some(returned) => self.receive(id, returned),
                None => self.seed(id, Spaces::UNKNOWN),
            },
            _ => self.seed(id, Spaces::UNKNOWN),
        }
    }

    fn load(&mut self, id: ValueId, value: &Value, is_first_read: bool) {
        let host = if is_first_read { Spaces::CONSTANT | Spaces::GLOBAL } else { Spaces::CONSTANT };
        match self.space(value.operands[0]) {
            AddressSpace::FLAT => {
                self.pass(id, 0, self.node(id), Transfer::Load(host), Link::Operand)
            }
            space => self.seed(id, Transfer::Load(host).apply(Spaces::of(space))),
        }
    }

    fn pass_arguments(&mut self, id: ValueId, call: &Value) {
        let Some(callee) = direct_callee(self.module, call) else { return };
        let Some(body) =
            self.bodies[callee].as_ref().filter(|_| self.graph.counts_as_caller(self.id, callee))
        else {
            return;
        };
        for (parameter, index) in self.module.functions[callee].arguments().zip(0..) {
            if self.is_flat(call.operands[index as usize])
                && self.follows_callers(callee, parameter)
            {
                let to = body.node(Operand::Value(parameter));
                self.pass(id, index, to, Transfer::Copy, Link::Argument(index));
            }
        }
    }

    /// Whether a parameter is just what the calls in this module pass.
    fn follows_callers(&self, function: FunctionId, parameter: ValueId) -> bool {
        let opcode = &self.module.functions[function].values[parameter].opcode;
        matches!(opcode, Opcode::Argument(argument) if !argument.by_value)
            && !self.graph.has_unknown_callers(self.module, function)
    }

    fn returned_node(&self, id: ValueId, call: &Value) -> Option<Node> {
        let callee = direct_callee(self.module, call)?;
        let function = &self.module.functions[callee];
        let is_plain = self.function.blocks[call.block].terminator() != id
            && function.symbol.linkage.is_exact()
            && !function.attributes.has("naked")
            // Otherwise the callee's facts leave out what this call passes.
            && self.graph.counts_as_caller(self.id, callee);
        Some(self.bodies[callee].as_ref().filter(|_| is_plain)?.first + function.values.len())
    }

    /// Whether an aggregate is, or is a part of, a kernel argument or constant memory.
    fn is_host_aggregate(&self, aggregate: Operand) -> bool {
        let value = |operand: Operand| Some(&self.function.values[operand.value()?]);
        let outer = |each: &&Value| {
            matches!(each.opcode, Opcode::ExtractValue(_)).then(|| value(each.operands[0]))?
        };
        std::iter::successors(value(aggregate), outer).take(8).any(|each| match each.opcode {
            Opcode::Load(_) => self.space(each.operands[0]) == AddressSpace::CONSTANT,
            _ => is_from_host(self.function, each),
        })
    }

    fn copy_of(&mut self, id: ValueId, pointer: Operand) {
        match self.space(pointer) {
            AddressSpace::FLAT => self.receive(id, self.body.node(pointer)),
            space if space.is_global_memory() || self.is_in_object(pointer) => {
                self.seed(id, Spaces::of(space))
            }
            space => self.seed(id, Spaces::of(space) | self.null),
        }
    }

    /// Whether a pointer plainly points into a variable, a stack slot or a kernel's argument.
    fn is_in_object(&self, pointer: Operand) -> bool {
        let base = |pointer: &Operand| {
            let (opcode, base) = match self.module.constant(*pointer) {
                Some(ConstantKind::Expression { opcode, operands }) => {
                    (opcode, Operand::Constant(operands[0]))
                }
                _ => {
                    let value = &self.function.values[pointer.value()?];
                    (&value.opcode, *value.operands.first()?)
                }
            };
            matches!(opcode, Opcode::Gep(Some(gep)) if gep.in_bounds).then_some(base)
        };
        std::iter::successors(Some(pointer), base).take(8).any(|each| match each {
            Operand::Value(id) => {
                let value = &self.function.values[id];
                matches!(value.opcode, Opcode::Alloca { .. }) || is_from_host(self.function, value)
            }
            constant => matches!(self.module.constant(constant), Some(ConstantKind::Variable(_))),
        })
    }

    /// Makes `id` the union of its pointer operands.
    fn join(&mut self, id: ValueId, value: &Value, transfer: Transfer) {
        for (&operand, index) in value.operands.iter().zip(0..) {
            if self.is_flat(operand) {
                self.pass(id, index, self.node(id), transfer, Link::Operand);
            }
        }
    }

    /// An edge from an operand of `user`.
    fn pass(&mut self, user: ValueId, operand: u32, to: Node, transfer: Transfer, link: Link) {
        let from = self.body.node(self.function.values[user].operands[operand as usize]);
        let (mask, site) = (self.body.mask(user, operand), self.site(user));
        self.flow.edges.push(Edge { from, to, mask, transfer, link, site });
    }

    fn receive(&mut self, id: ValueId, from: Node) {
        let (to, site) = (self.node(id), self.site(id));
        let (mask, transfer, link) = (Spaces::ALL, Transfer::Copy, Link::Operand);
        self.flow.edges.push(Edge { from, to, mask, transfer, link, site });
    }

    fn seed(&mut self, id: ValueId, set: Spaces) {
        self.flow.seed(self.node(id), set, self.site(id));
    }

    fn node(&self, id: ValueId) -> Node {
        self.body.node(Operand::Value(id))
    }

    fn site(&self, value: ValueId) -> Site {
        Site { function: self.id, value }
    }

    fn space(&self, pointer: Operand) -> AddressSpace {
        pointer_space(self.module, self.module.type_of(self.function, pointer))
            .unwrap_or(AddressSpace::FLAT)
    }

    fn is_flat(&self, operand: Operand) -> bool {
        is_flat(self.module, self.module.type_of(self.function, operand))
    }
}

/// Whether it is a kernel's argument. The host can name nothing but global memory.
fn is_from_host(function: &Function, value: &Value) -> bool {
    function.is_kernel()
        && matches!(value.opcode, Opcode::Argument(argument) if !argument.by_reference && !argument.by_value)
}
