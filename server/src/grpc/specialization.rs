//! Turns the facts about launches from protobuf messages into the server's own words, and back.

use prost::Message;
use wavesmith_ir::{
    Code, Diagnostic, say,
    specialization::{
        ArgumentFact, Constant, Extent, MAX_BYTES, MAX_FACTS, Specialization, VariableFact,
    },
};
use wavesmith_proto::v1;

/// The wanted kernels, sorted, and the facts.
pub fn from_proto(options: &v1::Options) -> Result<(Vec<String>, Vec<Specialization>), Diagnostic> {
    let (kernels, stated) = (&options.kernels, &options.specializations);
    let facts: usize = stated.iter().map(|it| 1 + it.arguments.len() + it.variables.len()).sum();
    let sizes = kernels.iter().map(String::len).chain(stated.iter().map(Message::encoded_len));
    if kernels.len().max(facts) > MAX_FACTS || sizes.sum::<usize>() > MAX_BYTES {
        let message = say::too_many_facts(MAX_FACTS, MAX_BYTES);
        return Err(Diagnostic::error(Code::SizeLimit, message));
    }
    let mut kernels = kernels.clone();
    kernels.sort_unstable();
    kernels.dedup();
    Ok((kernels, stated.iter().map(specialization).collect::<Result<_, _>>()?))
}

fn specialization(stated: &v1::Specialization) -> Result<Specialization, Diagnostic> {
    let constant = |kind: &str, name: &str, value: &v1::Constant| {
        match (value.text.is_empty(), value.data.is_empty()) {
            (false, true) => return Ok(Constant::Text(value.text.clone())),
            (true, false) => return Ok(Constant::Data(value.data.to_vec())),
            _ => {}
        }
        let kernel = &stated.kernel;
        let message = say::value_without_form(kernel, kind, name);
        Err(Diagnostic::error(Code::Specialization, message))
    };
    let argument = |fact: &v1::ArgumentFact| {
        let value = fact.value.as_ref().map(|value| constant("argument", &fact.argument, value));
        Ok(ArgumentFact {
            argument: fact.argument.clone(),
            value: value.transpose()?,
            alignment: Some(fact.alignment).filter(|&alignment| alignment != 0),
            no_alias: fact.no_alias,
        })
    };
    let variable = |fact: &v1::VariableFact| {
        let value = constant("variable", &fact.variable, &fact.value.clone().unwrap_or_default())?;
        Ok(VariableFact { variable: fact.variable.clone(), value })
    };
    let extent = |v1::Extent { x, y, z }| [x, y.max(1), z.max(1)];
    Ok(Specialization {
        kernel: stated.kernel.clone(),
        arguments: stated.arguments.iter().map(argument).collect::<Result<_, Diagnostic>>()?,
        work_group_size: stated.work_group_size.map(extent),
        group_count: stated.group_count.map(extent),
        variables: stated.variables.iter().map(variable).collect::<Result<_, Diagnostic>>()?,
    })
}

pub fn to_proto(assumed: Specialization) -> v1::Specialization {
    let constant = |value| match value {
        Constant::Text(text) => v1::Constant { text, ..Default::default() },
        Constant::Data(data) => v1::Constant { data: data.into(), ..Default::default() },
    };
    let argument = |fact: ArgumentFact| v1::ArgumentFact {
        argument: fact.argument,
        value: fact.value.map(constant),
        alignment: fact.alignment.unwrap_or(0),
        no_alias: fact.no_alias,
    };
    let variable = |VariableFact { variable, value }| v1::VariableFact {
        variable,
        value: Some(constant(value)),
    };
    let extent = |[x, y, z]: Extent| v1::Extent { x, y, z };
    v1::Specialization {
        kernel: assumed.kernel,
        arguments: assumed.arguments.into_iter().map(argument).collect(),
        work_group_size: assumed.work_group_size.map(extent),
        group_count: assumed.group_count.map(extent),
        variables: assumed.variables.into_iter().map(variable).collect(),
    }
}
