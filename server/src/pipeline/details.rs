//! Details of units whose code is already in the cache.
//!
//! Listings cost too much to make for every compile, so a unit with details has an entry of its own
//! beside the plain one. Where only that is missing, the unit is optimised and analysed for its
//! listings, and its code is not generated again.

use wavesmith_driver::{
    plan::Plan,
    study::{CompiledUnit, Fate},
};

use super::{Run, store};
use crate::{error::Error, request::CacheUse};

/// For each of `units`, what a compile without details has left of it, if that may be used.
pub async fn plain(
    run: &Run,
    plan: &Plan,
    units: &[usize],
) -> Result<Vec<Option<CompiledUnit>>, Error> {
    if !plan.settings.details || plan.settings.goal.is_analysis() || run.cache_use != CacheUse::Full
    {
        return Ok(vec![None; units.len()]);
    }
    let keys: Vec<_> = units.iter().map(|&unit| store::plain_key(run, plan, unit)).collect();
    let found = store::load_keys(run, &keys).await?.into_iter();
    Ok(found.map(|unit| unit.filter(|it| !it.output.object.is_empty())).collect())
}

/// Like [`Plan::batches`], but the units that have their code stay apart from those that need it.
pub async fn batches(
    run: &Run,
    plan: &Plan,
    units: &[usize],
    workers: usize,
) -> Result<Vec<Vec<usize>>, Error> {
    let mut parts = [Vec::new(), Vec::new()];
    for (&unit, found) in units.iter().zip(plain(run, plan, units).await?) {
        parts[usize::from(found.is_some())].push(unit);
    }
    Ok(parts.iter().flat_map(|units| plan.batches(units, workers)).collect())
}

/// Makes each of `fates`, which have listings but no code, its plain unit with those listings.
pub fn complete(fates: &mut [Fate], plain: Vec<CompiledUnit>) {
    for (fate, mut unit) in fates.iter_mut().zip(plain) {
        let Fate::Compiled(listed) = fate else { continue };
        unit.findings.functions = std::mem::take(&mut listed.findings.functions);
        unit.findings.listed_with = Some(std::mem::take(&mut listed.stand_ins));
        *listed = unit;
    }
}
