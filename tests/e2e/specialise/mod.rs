//! Requests that name their kernels, and state facts about their launches.

mod execution;
mod facts;
mod refusals;
mod selection;

use wavesmith_client::{
    Request,
    proto::{ArgumentFact, Constant, Extent, Specialization, VariableFact},
};

use crate::support::*;

fn specialised(ir: impl AsRef<[u8]>, facts: Specialization) -> Request {
    let mut request = request(ir, "gfx942");
    request.options.specializations.push(facts);
    request
}

/// Nothing about the kernel `@k`.
fn nothing() -> Specialization {
    Specialization { kernel: "k".into(), ..Default::default() }
}

fn arguments(arguments: impl IntoIterator<Item = ArgumentFact>) -> Specialization {
    Specialization { arguments: arguments.into_iter().collect(), ..nothing() }
}

fn launch(size: Option<[u32; 3]>, count: Option<[u32; 3]>) -> Specialization {
    let extent = |[x, y, z]: [u32; 3]| Extent { x, y, z };
    Specialization {
        work_group_size: size.map(extent),
        group_count: count.map(extent),
        ..nothing()
    }
}

fn variable(name: &str, value: Constant) -> Specialization {
    let variables = vec![VariableFact { variable: name.into(), value: Some(value) }];
    Specialization { variables, ..nothing() }
}

fn value(argument: &str, value: Constant) -> ArgumentFact {
    ArgumentFact { argument: argument.into(), value: Some(value), ..Default::default() }
}

fn pointer(argument: &str, alignment: u32, no_alias: bool) -> ArgumentFact {
    ArgumentFact { argument: argument.into(), value: None, alignment, no_alias }
}

fn text(text: &str) -> Constant {
    Constant { text: text.into(), ..Default::default() }
}

fn data(bytes: &[u8]) -> Constant {
    Constant { data: bytes.to_vec().into(), ..Default::default() }
}

/// A module whose kernel `@k` stores its argument `%x`.
fn storing(ty: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, {ty} %x) {{
           store {ty} %x, ptr addrspace(1) %out
           ret void
         }}"
    )
}
