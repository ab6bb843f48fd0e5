//! Details of units whose code is already in the cache.
//!
//! Listings cost too much to make for every compile, so a unit with details has an entry of its own
//! beside the plain one. A plain compile puts its batch's optimised bitcode aside, which costs about a
//! hundredth of its time, and listings are later made from that. Where the bitcode is gone, or another
//! replica has it, the optimiser runs again. The code generator never does.

use std::collections::BTreeMap;

use bytes::Bytes;
use wavesmith_driver::{
    plan::Plan,
    study::{CompiledUnit, Fate},
};

use super::{Run, store};
use crate::{cache::Key, error::Error, request::CacheUse};

/// What compiles without details have left of all the units of a batch.
pub struct Earlier {
    units: Vec<CompiledUnit>,
    bitcode: Option<Bytes>,
}

impl Earlier {
    pub async fn find(run: &Run, plan: &Plan, units: &[usize]) -> Result<Option<Self>, Error> {
        let found: Option<Vec<_>> = plain(run, plan, units).await?.into_iter().collect();
        let Some(units) = found else { return Ok(None) };
        let mut digests = units.iter().map(|unit| unit.findings.bitcode);
        let bitcode = match digests.next().flatten() {
            Some(digest) if digests.all(|other| other == Some(digest)) => {
                run.services.cache.get_local(&bitcode_key(run, &digest)).await
            }
            _ => None,
        };
        Ok(Some(Self { units, bitcode }))
    }

    pub fn bitcode(&self) -> Option<Bytes> {
        self.bitcode.clone()
    }

    /// Makes each of `fates`, which have listings but no code, its plain unit with those listings.
    pub fn complete(self, fates: &mut [Fate]) {
        for (fate, mut unit) in fates.iter_mut().zip(self.units) {
            let Fate::Compiled(listed) = fate else { continue };
            unit.findings.functions = std::mem::take(&mut listed.findings.functions);
            // The bitcode has the stand-ins of the code.
            if self.bitcode.is_none() {
                unit.findings.listed_with = Some(std::mem::take(&mut listed.stand_ins));
            }
            *listed = unit;
        }
    }
}

/// Without the optimiser, the input serves as well.
pub fn wants_bitcode(run: &Run, plan: &Plan) -> bool {
    let settings = &plan.settings;
    run.cache_use != CacheUse::Off
        && settings.optimises()
        && !settings.details
        && !settings.goal.is_analysis()
}

/// Returns its digest.
pub fn keep(run: &Run, bitcode: Bytes) -> [u8; 32] {
    let digest = blake3::hash(&bitcode).into();
    run.services.cache.put_aside(bitcode_key(run, &digest), bitcode);
    digest
}

fn bitcode_key(run: &Run, digest: &[u8; 32]) -> Key {
    run.tenant().key("optimised", digest)
}

/// Like [`Plan::batches`], but the units that have their code stay with those of the same bitcode.
pub async fn batches(
    run: &Run,
    plan: &Plan,
    units: &[usize],
    workers: usize,
) -> Result<Vec<Vec<usize>>, Error> {
    let mut parts: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (&unit, found) in units.iter().zip(plain(run, plan, units).await?) {
        parts.entry(found.map(|it| it.findings.bitcode)).or_default().push(unit);
    }
    let split = |(found, units): (&Option<Option<_>>, &Vec<_>)| {
        plan.batches(units, if found.flatten().is_some() { 1 } else { workers })
    };
    Ok(parts.iter().flat_map(split).collect())
}

/// For each of `units`, what a compile without details has left of it, if that may be used.
async fn plain(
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
