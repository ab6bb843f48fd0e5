//! Inline assembly that wants a value in a scalar register, which holds one for the whole wave.
//!
//! Given a value that it takes for divergent, LLVM 22 names a vector register in the assembly, and
//! LLVM 23 takes the first lane's value. So each such operand is one of three kinds:
//!
//! - Uniform, by the trusted analysis. It is read from the first lane, since both also name a vector
//!   register for a uniform value that was computed in one. LLVM drops a read of a scalar register.
//! - Plainly the lane's own: its id, or what is computed or loaded from that alone. It is refused.
//! - Neither, such as `id.x / 64` in a group of unknown shape. The assembly runs once for each value
//!   in the wave. That is once if the author was right, and gives each lane its own result if not.

use wavesmith_ir::{
    Code, Diagnostic, Local,
    call_graph::CallSite,
    repair::{Remedy, Repair},
    say,
    view::{
        BinaryOp, CastOp, EntityRef, Function, FunctionId, Module, Opcode, Operand, Predicate,
        Type, TypeKind, ValueId,
    },
};

use super::{
    Divergence, MAX_WARNINGS, Repairs,
    constraints::scalar_inputs,
    explain::Explainer,
    graph::Graph,
    rules::{Rule, Source},
};

/// The longest chain of values that is followed to a lane's id.
const MAX_STEPS: usize = 64;

pub fn has_any(module: &Module, function: &Function) -> bool {
    function.instructions().any(|(_, value)| !scalar_inputs(module, function, value).is_empty())
}

pub fn check(trusted: &Divergence, module: &Module, id: FunctionId, found: &mut Repairs) {
    let (function, graph) = (&module.functions[id], trusted.graph(id));
    let most = found.diagnostics.len() + MAX_WARNINGS;
    // A block can be split only if plain branches lead to it.
    let can_loop = function.blocks.keys().all(|block| {
        use Opcode::{Branch, Return, Switch, Unreachable};
        matches!(function.terminator(block).opcode, Branch | Return | Switch(_) | Unreachable)
    });
    for (call, value) in function.instructions() {
        let Some(assembly) = module.assembly(value) else { continue };
        if !graph.cfg.is_reachable(value.block) {
            continue;
        }
        let (varying, uniform): (Vec<_>, Vec<_>) = scalar_inputs(module, function, value)
            .into_iter()
            .partition(|&(index, _)| trusted.is_divergent_use(id, call, index as usize));
        let fits = |index: u32| {
            fills_registers(module, module.type_of(function, value.operands[index as usize]))
        };
        let mut repair =
            |remedy| found.edits.push(Repair { function: id, instruction: call, remedy });

        let unplaced: Vec<_> = (uniform.iter().map(|&(index, _)| index))
            .filter(|&index| {
                fits(index)
                    && !is_in_scalar_register(
                        module,
                        function,
                        graph,
                        value.operands[index as usize],
                    )
            })
            .collect();
        if !unplaced.is_empty() {
            repair(Remedy::ReadFirstLane(unplaced));
        }
        let Some(first) = varying.first() else { continue };
        // A convergence token may not be used in a cycle that it comes from outside of.
        let has_bundles = matches!(value.opcode, Opcode::Call(call) if call.has_bundles);
        let refused = varying.iter().find(|&&(index, _)| {
            !can_loop
                || has_bundles
                || !fits(index)
                || is_lanes_own(trusted, module, CallSite { caller: id, call }, index as usize)
        });
        if refused.is_none() {
            repair(Remedy::RepeatForEachValue(varying.iter().map(|&(index, _)| index).collect()));
            if found.diagnostics.len() >= most {
                continue;
            }
        }
        let &(index, constraint) = refused.unwrap_or(first);
        let operand = value.operands[index as usize].value().expect("a constant is uniform");
        let subject = say::wants_scalar(
            &assembly.text,
            function.name(),
            Local::value(module, id, operand),
            constraint,
        );
        let diagnostic = match refused {
            Some(_) => {
                Diagnostic::error(Code::DivergentOperand, say::scalar_operand_diverges(&subject))
            }
            None => Diagnostic::warning(
                Code::DivergentOperand,
                say::scalar_operand_may_diverge(&subject),
            ),
        };
        let causes = match trusted.is_divergent(id, operand) {
            true => Explainer::new(trusted, module).chain(id, operand),
            false => vec![say::leaves_own_cycle()],
        };
        found.diagnostics.push(
            diagnostic
                .at_instruction(module, id, call)
                .because(causes)
                .note(say::read_first_lane()),
        );
        if refused.is_some() {
            return;
        }
    }
}

/// Whether a value can be taken apart into 32-bit words and put together again.
fn fills_registers(module: &Module, ty: &Type) -> bool {
    let is_number = |ty: &Type| match ty.kind {
        TypeKind::Int { bits } | TypeKind::Float { bits } => u64::from(bits) == 8 * ty.size,
        kind => kind == TypeKind::BFloat,
    };
    let has_only_bits = match ty.kind {
        TypeKind::Vector { element, .. } => is_number(&module.types[element]),
        TypeKind::Pointer(_) => ty.size <= 16,
        _ => is_number(ty),
    };
    has_only_bits && matches!(ty.size, 1 | 2 | 4 | 8 | 12 | 16 | 32 | 64)
}

/// Whether a uniform value is sure to be in one: it is passed there, or an instruction puts it there.
fn is_in_scalar_register(
    module: &Module,
    function: &Function,
    graph: &Graph,
    operand: Operand,
) -> bool {
    let Some(id) = operand.value() else { return true };
    let value = &function.values[id];
    match (&value.opcode, module.intrinsic(value)) {
        (Opcode::Argument(argument), _) => function.is_kernel() || argument.in_register,
        // LLVM puts a uniform operand in the place of these.
        (_, Some("llvm.amdgcn.readfirstlane" | "llvm.amdgcn.readlane")) => false,
        _ => graph.rules[id.index()] == Rule::WaveUniform,
    }
}

/// Whether an argument leads back to the lane's id, through steps that keep neighbours apart.
fn is_lanes_own(trusted: &Divergence, module: &Module, site: CallSite, argument: usize) -> bool {
    let CallSite { caller: mut id, call: mut user } = site;
    let mut index = argument;
    for _ in 0..MAX_STEPS {
        let (function, graph) = (&module.functions[id], trusted.graph(id));
        let Some(at) = function.values[user].operands[index].value() else { return false };
        let is_call = matches!(function.values[user].opcode, Opcode::Call(_));
        if is_call && may_single_out_a_lane(trusted, module, id, user) {
            return false;
        }
        let value = &function.values[at];
        let mut varying =
            (0..value.operands.len()).filter(|&each| trusted.is_divergent_use(id, at, each));
        let only = varying.next().filter(|_| varying.next().is_none());
        let constant = value.operands.get(1).and_then(|&operand| module.integer(operand));
        let keeps_apart = match (&value.opcode, graph.rules[at.index()]) {
            (_, Rule::WorkItemId(axis)) => return axis == 0,
            (_, Rule::Diverges(Source::Intrinsic)) => {
                return module.intrinsic(value).is_some_and(|name| name.contains(".mbcnt."))
                    && module.integer(value.operands[0]) == Some(u32::MAX.into());
            }
            (_, Rule::Diverges(_)) => false,
            (Opcode::Argument(_), _) => {
                let Some(culprit) = graph.culprits[at.index()] else { return false };
                (id, user, index) = (culprit.caller, culprit.call, at.index());
                continue;
            }
            (Opcode::Binary(BinaryOp::Mul | BinaryOp::Shl), _) => constant.is_some(),
            (Opcode::Binary(BinaryOp::And), _) => constant.is_some_and(|mask| mask & 1 == 1),
            (Opcode::Binary(operation), _) => {
                matches!(operation, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
            }
            (Opcode::Cast(cast), _) => *cast != CastOp::Float,
            (opcode, _) => matches!(opcode, Opcode::Gep(_) | Opcode::Load(_)),
        };
        let Some(next) = only.filter(|_| keeps_apart) else { return false };
        (user, index) = (at, next);
    }
    false
}

/// Under a test such as `lane == 0`, a lane's own value is the only one.
fn may_single_out_a_lane(
    trusted: &Divergence,
    module: &Module,
    id: FunctionId,
    at: ValueId,
) -> bool {
    let (function, cfg) = (&module.functions[id], &trusted.graph(id).cfg);
    let block = function.values[at].block;
    let before = cfg.reverse_post_order().iter().take_while(|&&each| each != block);
    before.map(|&each| function.blocks[each].terminator()).any(|branch| {
        let condition = function.values[branch].operands.first().copied().and_then(Operand::value);
        let is_range = condition.is_some_and(|condition| {
            matches!(function.values[condition].opcode, Opcode::Compare(predicate)
                if !matches!(predicate, Predicate::Eq | Predicate::Ne))
        });
        trusted.is_divergent(id, branch) && !is_range
    })
}
