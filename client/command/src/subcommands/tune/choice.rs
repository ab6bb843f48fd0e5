//! Which kernels to tune.

use std::cmp::Reverse;

use wavesmith_client::proto::Kernel;

use super::trial::is_capped;
use crate::{
    exit::Failure,
    render::{escape, names::demangled},
};

/// Each kernel costs up to a dozen compiles, and a table.
const MAX_UNNAMED: usize = 5;
const MAX_LISTED: usize = 10;

pub struct Choice<'a> {
    pub kernels: Vec<&'a Kernel>,
    /// Others that spill or that registers hold down, most in need first.
    pub left_out: Vec<&'a Kernel>,
    /// How many were passed over because no limit can help them.
    pub settled: usize,
}

pub fn choose<'a>(all: &'a [Kernel], names: &[String]) -> Result<Choice<'a>, Failure> {
    let mut kernels = Vec::new();
    for name in names {
        let mut found = find(all, name)?;
        found.retain(|kernel| !kernels.contains(kernel));
        kernels.extend(found);
    }
    if !names.is_empty() || all.len() == 1 {
        kernels.extend(all.first().filter(|_| names.is_empty()));
        return Ok(Choice { kernels, left_out: Vec::new(), settled: 0 });
    }

    let can_gain = |kernel: &&Kernel| kernel.vgpr_spills > 0 || !is_capped(kernel);
    kernels.extend(all.iter().filter(can_gain));
    kernels.sort_by_key(|kernel| (Reverse(kernel.vgpr_spills), kernel.occupancy));
    let settled = all.len() - kernels.len();
    let left_out = kernels.split_off(kernels.len().min(MAX_UNNAMED));
    Ok(Choice { kernels, left_out, settled })
}

/// A C++ name may lack its namespaces, its parameters, or its template arguments too, and then means all that fit.
fn find<'a>(all: &'a [Kernel], name: &str) -> Result<Vec<&'a Kernel>, Failure> {
    if let Some(kernel) = all.iter().find(|kernel| kernel.name == name) {
        return Ok(vec![kernel]);
    }
    let unspaced = |text: &str| text.replace(' ', "");
    let wanted = unspaced(name);
    let fits = |kernel: &&Kernel| {
        let full = unspaced(&demangled(&kernel.name));
        let scopes = &full[..full.find(['(', '<']).unwrap_or(full.len())];
        let starts = [0].into_iter().chain(scopes.match_indices("::").map(|(at, _)| at + 2));
        let mut rests = starts.filter_map(|start| full[start..].strip_prefix(&wanted));
        !wanted.is_empty() && rests.any(|rest| rest.is_empty() || rest.starts_with(['(', '<']))
    };
    let found: Vec<_> = all.iter().filter(fits).collect();
    if !found.is_empty() {
        return Ok(found);
    }

    let mut known: Vec<_> = all.iter().map(|kernel| demangled(&kernel.name)).collect();
    known.sort_by_key(|known| !known.contains(name));
    let mut message = format!("the module has no kernel `{}`; it has", escape::name(name));
    for known in known.iter().take(MAX_LISTED) {
        message += &format!("\n{}", escape::short_name(known, 100));
    }
    if known.len() > MAX_LISTED {
        message += &format!("\nand {} more", known.len() - MAX_LISTED);
    }
    Err(Failure::Usage(message))
}
