//! The facts about a kernel's arguments.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavesmith_ir::{
    Diagnostic, Phrase,
    diagnostic::excerpt,
    say,
    specialization::{ArgumentFact, Constant},
    view::AddressSpace,
};

use super::{flow, refusal, values};
use crate::api::{Function, Module, Value, opcode};

/// Returns one fact for each argument that has any, by its index.
pub fn apply<'m, 's>(
    module: &'m Module,
    kernel: Function<'m>,
    stated: impl Iterator<Item = &'s ArgumentFact>,
) -> Result<Vec<ArgumentFact>, Diagnostic> {
    let parameters: Vec<_> = kernel.parameters().collect();
    let names = names(module, kernel, &parameters);
    let mut by_index: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for fact in stated {
        by_index.entry(find(&fact.argument, &names)?).or_default().push(fact);
    }
    let one = |(index, facts): (usize, Vec<&ArgumentFact>)| {
        let merged = ArgumentFact {
            argument: index.to_string(),
            value: facts.iter().find_map(|fact| fact.value.clone()),
            alignment: facts.iter().filter_map(|fact| fact.alignment).max(),
            no_alias: facts.iter().any(|fact| fact.no_alias),
        };
        let argument = Argument { module, kernel, index: index as u32, value: parameters[index] };
        argument.assume(&facts, &merged).map(|()| merged).map_err(|problem| {
            let name = names[index].first().map(say::named);
            refusal(say::of_argument(index, name, &problem))
        })
    };
    by_index.into_iter().map(one).collect()
}

struct Argument<'m> {
    module: &'m Module,
    kernel: Function<'m>,
    index: u32,
    value: Value<'m>,
}

impl Argument<'_> {
    fn assume(&self, facts: &[&ArgumentFact], merged: &ArgumentFact) -> Result<(), Phrase> {
        let Self { module, kernel, index, value } = *self;
        let stated: Vec<_> = facts.iter().filter_map(|fact| fact.value.as_ref()).collect();
        // The alignment of a `byref` decides where the argument lies.
        if value.ty().space().is_none() || kernel.referenced_type(index).is_some() {
            return match merged.alignment.is_some() || merged.no_alias {
                true => Err(say::not_a_pointer()),
                false => self.assume_value(&stated),
            };
        }
        if !stated.is_empty() {
            return Err(say::value_for_pointer());
        }
        let mut alignments = facts.iter().filter_map(|fact| fact.alignment);
        if let Some(odd) = alignments.find(|each| !each.is_power_of_two()) {
            return Err(say::odd_alignment(odd));
        }
        if !self.is_read() {
            return Ok(());
        }
        let alignment = merged.alignment.map(u64::from);
        if let Some(alignment) = alignment.filter(|_| alignment > kernel.parameter_alignment(index))
        {
            kernel.mark_parameter(module, index, "align", alignment);
        }
        if merged.no_alias {
            kernel.mark_parameter(module, index, "noalias", 0);
        }
        Ok(())
    }

    fn assume_value(&self, stated: &[&Constant]) -> Result<(), Phrase> {
        let Self { module, kernel, index, value } = *self;
        let Some((first, others)) = stated.split_first() else { return Ok(()) };
        let ty = kernel.referenced_type(index).unwrap_or(value.ty());
        let bytes = values::bytes(module, ty, first)?;
        for other in others {
            if values::bytes(module, ty, other)? != bytes {
                return Err(say::two_values());
            }
        }
        match value.ty().space() {
            None => {
                let constant = values::constant(module, ty, &bytes)?;
                if self.is_read() {
                    value.replace_uses_with(constant);
                }
            }
            // As bytes, since a union may have data where its type has padding.
            Some(space @ AddressSpace::CONSTANT) if self.is_read() && !bytes.is_empty() => {
                let natural = module.layout().alignment(ty).into();
                let alignment = kernel.parameter_alignment(index).unwrap_or(1).max(natural);
                let alignment = alignment.try_into().map_err(|_| say::aligned_too_strictly())?;
                value.replace_uses_with(module.add_bytes(space, &bytes, alignment));
            }
            Some(AddressSpace::CONSTANT) => {}
            Some(_) => return Err(say::byref_elsewhere()),
        }
        Ok(())
    }

    fn is_read(&self) -> bool {
        let ends = flow::ends(self.module, flow::uses(self.value));
        ends.into_iter().any(|(user, index)| {
            let copy = user.operand(0).filter(|_| user.copies() && index == 1);
            !copy.and_then(flow::alloca_at).is_some_and(|copy| {
                let ends = flow::ends(self.module, flow::uses(*copy));
                ends.iter().all(|&(other, _)| other == user || flow::marks_lifetime(other))
            })
        })
    }
}

fn find(argument: &str, names: &[Vec<String>]) -> Result<usize, Diagnostic> {
    let (shown, count) = (excerpt(argument), names.len());
    if !argument.is_empty() && argument.bytes().all(|byte| byte.is_ascii_digit()) {
        let missing = || refusal(say::no_such_argument(&shown, count));
        return argument.parse().ok().filter(|&index| index < count).ok_or_else(missing);
    }
    let is_named = |&index: &usize| names[index].iter().any(|name| name == argument);
    match (0..count).filter(is_named).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        [] => {
            let known: Vec<_> = names.iter().filter_map(|all| all.first().cloned()).collect();
            let note = match known.is_empty() {
                true => say::arguments_unnamed(),
                false => say::argument_names(known.join(", ")),
            };
            Err(refusal(say::no_argument_named(&shown)).note(note))
        }
        _ => Err(refusal(say::ambiguous_argument(&shown))),
    }
}

/// For each parameter, its names in the source and in the IR.
fn names<'m>(
    module: &'m Module,
    kernel: Function<'m>,
    parameters: &[Value<'m>],
) -> Vec<Vec<String>> {
    // Later records say what is assigned to a variable, or describe another that holds the same.
    let (mut first_values, mut described) = (FxHashMap::default(), FxHashMap::default());
    for (name, value) in kernel.source_variables() {
        let value = flow::alloca_at(value).map_or(value, |alloca| *alloca);
        if *first_values.entry(name).or_insert(value) == value {
            described.entry(value).or_insert(name);
        }
    }
    let listed = kernel.metadata(module, "kernel_arg_name").map(Value::metadata_operands);
    let listed = listed.filter(|all| all.len() == parameters.len()).unwrap_or_default();
    let of = |(index, &parameter): (usize, &Value<'m>)| {
        let own = parameter.name();
        let by_opencl = listed.get(index).and_then(|name| (*name)?.as_metadata_string());
        let in_source = homes(module, parameter).find_map(|home| described.get(&home));
        // Clang adds the suffix where the calling convention changes the type.
        let names = [by_opencl, own.strip_suffix(b".coerce"), Some(own), in_source.copied()];
        let names = names.into_iter().flatten().filter(|name| !name.is_empty());
        names.map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    };
    parameters.iter().enumerate().map(of).collect()
}

/// The parameter, then each place that a front end moves it to on the way to its variable.
fn homes<'m>(module: &'m Module, parameter: Value<'m>) -> impl Iterator<Item = Value<'m>> {
    const MAX_MOVES: usize = 8;
    let next = move |&value: &Value<'m>| {
        if let Some(slot) = flow::Slot::at(module, value) {
            return slot.loads.first().copied().filter(|_| slot.loads.len() == 1);
        }
        let [(user, index)] = flow::uses(value)[..] else { return None };
        let address = match (user.opcode(), index) {
            (opcode::ZEXT | opcode::ADDRSPACECAST, _) => return Some(*user),
            (opcode::STORE, 0) => user.operand(1),
            (_, 1) if user.copies() => user.operand(0),
            _ => None,
        };
        Some(*flow::alloca_at(address?)?)
    };
    std::iter::successors(Some(parameter), next).take(MAX_MOVES)
}
