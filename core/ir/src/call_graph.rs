//! Who calls whom, for the analyses that pass facts through arguments and results.

use crate::{
    references::Reach,
    settings::{Settings, World},
    view::{
        ConstantId, ConstantKind, EntitySet, FunctionId, Module, Opcode, Operand, SecondaryMap,
        Value, ValueId,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub caller: FunctionId,
    pub call: ValueId,
}

pub struct CallGraph {
    callers: SecondaryMap<FunctionId, Vec<CallSite>>,
    address_taken: EntitySet<FunctionId>,
    /// Called by name, but with another type.
    mistyped: EntitySet<FunctionId>,
    dead: EntitySet<FunctionId>,
}

impl CallGraph {
    pub fn new(module: &Module, settings: &Settings) -> Self {
        let dead = dead_functions(module, settings);
        let (address_taken, mistyped) = (EntitySet::new(), EntitySet::new());
        let mut graph = Self { callers: SecondaryMap::new(), address_taken, mistyped, dead };
        // The constants that are used other than as the callee of a call.
        let mut escaped: Vec<ConstantId> = Vec::new();
        for (caller, function) in module.definitions() {
            escaped.extend(&function.attached);
            for (call, value) in function.instructions() {
                let mut operands = &value.operands[..];
                if let Some(callee) = direct_callee(module, value) {
                    operands = &operands[..operands.len() - 1];
                    if graph.counts_as_caller(caller, callee) {
                        graph.callers[callee].push(CallSite { caller, call });
                    }
                } else if let Some(callee) = module.callee(value) {
                    operands = &operands[..operands.len() - 1];
                    graph.mistyped.insert(callee);
                }
                escaped.extend(operands.iter().filter_map(|operand| match *operand {
                    Operand::Constant(constant) => Some(constant),
                    Operand::Value(_) => None,
                }));
            }
        }
        escaped.extend(module.variables.values().filter_map(|variable| variable.initializer));
        escaped.extend(module.constants.values().flat_map(|constant| constant.kind.operands()));
        for constant in escaped {
            if let ConstantKind::Function(function) = module.constants[constant].kind {
                graph.address_taken.insert(function);
            }
        }
        for alias in &module.aliases {
            if let ConstantKind::Function(function) = module.constants[alias.target].kind {
                graph.address_taken.insert(function);
            }
        }
        graph
    }

    /// The calls of `function` by name and with its own type, so that their arguments line up with
    /// its parameters. Those for which [`Self::counts_as_caller`] is false are left out.
    pub fn callers(&self, function: FunctionId) -> &[CallSite] {
        &self.callers[function]
    }

    /// Whether it may be launched, or called from outside the module or through a pointer.
    pub fn has_unknown_callers(&self, module: &Module, id: FunctionId) -> bool {
        let function = &module.functions[id];
        function.calling_convention.is_entry()
            || !function.symbol.linkage.is_local()
            || self.is_address_taken(id)
    }

    pub fn is_address_taken(&self, function: FunctionId) -> bool {
        self.address_taken.contains(function) || self.mistyped.contains(function)
    }

    /// Whether it is used other than by calling it by name, with whatever type.
    pub fn escapes(&self, function: FunctionId) -> bool {
        self.address_taken.contains(function)
    }

    /// An analysis covers functions that a closed-world compile would delete. Their calls must not
    /// weaken the facts of functions that stay.
    pub fn counts_as_caller(&self, caller: FunctionId, callee: FunctionId) -> bool {
        !self.dead.contains(caller) || self.dead.contains(callee)
    }
}

/// The function that `value` calls by name, if the call has that function's type.
pub fn direct_callee(module: &Module, value: &Value) -> Option<FunctionId> {
    let Opcode::Call(call) = &value.opcode else { return None };
    module.callee(value).filter(|&callee| module.functions[callee].signature == call.signature)
}

fn dead_functions(module: &Module, settings: &Settings) -> EntitySet<FunctionId> {
    let mut dead = EntitySet::new();
    if settings.world == World::Closed && settings.goal.is_analysis() {
        let reach = Reach::from_entries(module);
        for (id, _) in module.definitions().filter(|(id, _)| !reach.functions.contains(*id)) {
            dead.insert(id);
        }
    }
    dead
}
