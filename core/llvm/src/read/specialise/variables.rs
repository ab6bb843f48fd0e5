//! The facts about variables that are constant for a launch.
//!
//! The variable itself stays, for the host and for other kernels. The kernel gets a private constant
//! in its place wherever the address is only read through. Where the address itself might matter,
//! the kernel still reads the variable, which holds the same.

use std::{cell::OnceCell, collections::BTreeMap};

use rustc_hash::FxHashSet;
use wavesmith_ir::{
    Code, Diagnostic, Phrase, naming::Names, say, specialization::VariableFact, view::AddressSpace,
};

use super::{
    callees,
    flow::{self, Use},
    refusal, values,
};
use crate::{
    api::{Builder, Function, Instruction, Module, Value, Variable, opcode},
    read::linkage::{keep_for_host, reached_from},
};

/// A module's own variables.
pub struct Known<'m> {
    module: &'m Module,
    variables: Vec<Variable<'m>>,
    names: OnceCell<Names>,
}

impl<'m> Known<'m> {
    pub fn new(module: &'m Module) -> Self {
        let is_own = |it: &Variable<'m>| !it.is_declaration() && !it.name().starts_with(b"llvm.");
        let variables = module.variables().filter(is_own).collect();
        Self { module, variables, names: OnceCell::new() }
    }

    /// Returns one fact for each variable, by its symbol.
    pub fn apply<'s>(
        &self,
        kernel: Function<'m>,
        stated: impl Iterator<Item = &'s VariableFact>,
    ) -> Result<Vec<VariableFact>, Diagnostic> {
        let symbol =
            |variable: &Variable<'m>| String::from_utf8_lossy(variable.name()).into_owned();
        let mut by_index: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for fact in stated {
            let names = self.names.get_or_init(|| Names::new(self.variables.iter().map(symbol)));
            let index = names.find(&fact.variable, "variable", Code::Specialization)?;
            by_index.entry(index).or_default().push(fact);
        }
        let one = |(index, facts): (usize, Vec<&VariableFact>)| {
            let name = symbol(&self.variables[index]);
            assume(self.module, kernel, self.variables[index], &facts)
                .map_err(|problem| refusal(say::of_variable(&name, &problem)))?;
            Ok(VariableFact { variable: name, value: facts[0].value.clone() })
        };
        by_index.into_iter().map(one).collect()
    }
}

fn assume<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    variable: Variable<'m>,
    facts: &[&VariableFact],
) -> Result<(), Phrase> {
    let Some(space @ (AddressSpace::GLOBAL | AddressSpace::CONSTANT)) = variable.ty().space()
    else {
        return Err(say::not_global_memory());
    };
    // Clang makes two of a `__managed__` variable: a pointer, and the value to start from.
    let partner = [variable.name(), b".managed"].concat();
    if variable.name().ends_with(b".managed") || module.variable(&partner).is_some() {
        return Err(say::managed_memory());
    }
    let ty = variable.value_type();
    let bytes = values::bytes(module, ty, &facts[0].value)?;
    for other in &facts[1..] {
        if values::bytes(module, ty, &other.value)? != bytes {
            return Err(say::two_values());
        }
    }
    let addresses = addresses(variable);
    if space == AddressSpace::GLOBAL && !variable.is_read_only() {
        check_unwritten(module, kernel, variable, &addresses)?;
    }

    let reads = |function: Function<'m>| {
        let places = function.instructions().flat_map(|user| {
            let operands = user.operands().enumerate();
            operands.filter(|(_, it)| addresses.contains(it)).map(move |(index, _)| (user, index))
        });
        let is_read = |&at: &Use<'m>| {
            flow::ends(module, [at]).into_iter().all(|end| is_plain_read(module, end))
        };
        places.filter(is_read).collect::<Vec<_>>()
    };
    let functions = callees::claim(module, kernel, |function| !reads(function).is_empty());
    let places: Vec<_> = functions.into_iter().flat_map(reads).collect();
    if places.is_empty() || bytes.is_empty() {
        return Ok(());
    }
    keep_for_host(variable);
    let alignment = variable.alignment().max(module.layout().preferred_alignment(ty));
    // LLVM gives a large variable that states no alignment this one.
    let copy = module.add_bytes(space, &bytes, alignment.max(16));
    for (user, index) in places {
        let address = user.operand(index).expect("it was found there");
        let moved = rebase(&Builder::before(module, user), address, copy);
        user.set_operand(index, moved);
    }
    Ok(())
}

/// The variable, and the constants that are offsets or casts of it.
fn addresses(variable: Variable<'_>) -> FxHashSet<Value<'_>> {
    let (mut open, mut found) = (vec![variable.value()], FxHashSet::default());
    while let Some(address) = open.pop() {
        if found.insert(address) {
            open.extend(address.users().filter(|user| {
                matches!(user.expression_opcode(), Some(opcode::GEP | opcode::ADDRSPACECAST))
            }));
        }
    }
    found
}

/// The same offsets and casts of `copy`. They are constants again.
fn rebase<'m>(builder: &Builder<'m>, address: Value<'m>, copy: Value<'m>) -> Value<'m> {
    let steps = std::iter::successors(Some(address), |step| step.operand(0));
    let steps: Vec<_> = steps.take_while(|step| step.as_variable().is_none()).collect();
    steps.into_iter().rev().fold(copy, |base, step| match step.ty().element_space() {
        Some(space) if step.gep_source().is_none() => builder.address_space_cast(base, space),
        _ => builder.gep_like(step, base),
    })
}

fn is_plain_read<'m>(module: &'m Module, (user, index): Use<'m>) -> bool {
    match user.opcode() {
        opcode::LOAD => flow::is_plain(module, user),
        _ => user.copies() && index == 1 && user.operand(3).is_some_and(Value::is_zero),
    }
}

/// Refuses unless all that the kernel can do with the variable's address is to read and compare.
fn check_unwritten<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    variable: Variable<'m>,
    addresses: &FxHashSet<Value<'m>>,
) -> Result<(), Phrase> {
    let reached = reached_from([kernel.value()]);
    let is_run = |(user, _): &Use<'m>| reached.contains(&user.function().value());
    let refuse = |user: Instruction<'m>, how: Phrase| {
        let function = String::from_utf8_lossy(user.function().name());
        Err(say::may_be_written(&function, &how))
    };
    let mut holders = addresses.iter().flat_map(|address| address.users());
    if holders.any(|user| reached.contains(&user) && !addresses.contains(&user)) {
        return Err(say::address_in_data());
    }
    let uses = addresses.iter().flat_map(|&address| flow::uses(address)).filter(is_run);
    let is_harmless = |&(user, index): &Use<'m>| {
        matches!(user.opcode(), opcode::LOAD | opcode::ICMP) || (user.copies() && index == 1)
    };
    let writes = flow::ends(module, uses).into_iter().filter(|it| is_run(it) && !is_harmless(it));
    if let Some((user, _)) = writes.min_by_key(|(user, _)| user.function().name()) {
        return refuse(user, say::stores_or_leaks());
    }

    let is_unseen = |call: &Instruction<'m>| {
        call.is_call()
            && call.intrinsic().is_none()
            && call.operands().next_back().and_then(Value::as_assembly).is_none()
            && flow::body_called_by(*call).is_none()
            && (call.callee().is_none() || !variable.linkage().is_local())
    };
    match callees::of(kernel).into_iter().flat_map(Function::instructions).find(is_unseen) {
        Some(call) => refuse(call, say::calls_unknown_code()),
        None => Ok(()),
    }
}
