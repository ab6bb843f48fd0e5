//! Units in the cache.
//!
//! Each unit has an entry under its own key. The object of a batch of several is kept once, under its
//! digest, and the units' entries name it. A unit whose object is gone is a miss.

use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use wavesmith_driver::{
    batch::Output,
    plan::Plan,
    report::is_repeatable,
    study::{CompiledUnit, Fate, Findings},
};
use wavesmith_ir::positions::StandIn;

use super::Run;
use crate::{cache::Key, error::Error};

#[derive(Serialize, Deserialize)]
struct Entry<F, S> {
    findings: F,
    stand_ins: S,
    code: Code,
}

type Loaded = Entry<Findings, Vec<StandIn>>;

#[derive(Clone, Serialize, Deserialize)]
enum Code {
    Own(Output),
    OfBatch(Key),
}

pub fn key(run: &Run, plan: &Plan, unit: usize) -> Key {
    let plain = plain_key(run, plan, unit);
    if plan.settings.details { run.tenant().key("details", &plain) } else { plain }
}

/// That of the unit without details.
pub fn plain_key(run: &Run, plan: &Plan, unit: usize) -> Key {
    run.tenant().key("unit", &(&run.engine().identity, plan.units[unit].digest))
}

/// Those of `units` that any tier has.
pub async fn load(
    run: &Run,
    plan: &Plan,
    units: &[usize],
) -> Result<Vec<Option<CompiledUnit>>, Error> {
    load_keys(run, &Vec::from_iter(units.iter().map(|&unit| key(run, plan, unit)))).await
}

pub async fn load_keys(run: &Run, keys: &[Key]) -> Result<Vec<Option<CompiledUnit>>, Error> {
    let cache = &run.services.cache;
    let entries = cache.get_many("unit", keys).await;
    let size = entries.iter().flatten().map(Bytes::len).sum();
    let decode_all = move || entries.iter().map(|entry| decode(entry.as_ref()?)).collect();
    let entries: Vec<Option<Loaded>> = run.services.threads.run_if_large(size, decode_all).await?;

    let batch_of =
        |entry: &Loaded| if let Code::OfBatch(key) = entry.code { Some(key) } else { None };
    let mut batches: Vec<_> = entries.iter().flatten().filter_map(batch_of).collect();
    batches.sort_unstable();
    batches.dedup();
    let objects = cache.get_many("batch", &batches).await;
    let object = |key| objects[batches.binary_search(&key).ok()?].clone();
    Ok(entries.into_iter().map(|entry| complete(entry?, object)).collect())
}

/// Finds the units that other requests have compiled since [`load`].
#[derive(Default)]
pub struct Recent {
    /// The units of a batch get the very same bytes, by which the link tells that they are one piece.
    objects: FxHashMap<Key, Option<Bytes>>,
}

impl Recent {
    pub fn get(&mut self, run: &Run, key: &Key) -> Option<CompiledUnit> {
        let cache = &run.services.cache;
        let object =
            |key| self.objects.entry(key).or_insert_with(|| cache.get_from_memory(&key)).clone();
        complete(decode(&cache.get_from_memory(key)?)?, object)
    }
}

/// Keeps the results of one batch that follow from its input alone.
pub fn save(run: &Run, plan: &Plan, units: &[usize], fates: &[Fate]) {
    let cache = &run.services.cache;
    let mut codes = FxHashMap::default();
    for (&unit, fate) in units.iter().zip(fates) {
        let Fate::Compiled(CompiledUnit { findings, stand_ins, output, is_new }) = fate else {
            continue;
        };
        if !is_repeatable(&findings.diagnostics) {
            continue;
        }
        // Units that were only listed have the objects of their earlier batches.
        let code = codes.entry(output.object.as_ptr()).or_insert_with(|| {
            if !output.text.is_empty() || (units.len() == 1 && *is_new) {
                return Code::Own(output.clone());
            }
            let key = run.tenant().key("batch", blake3::hash(&output.object).as_bytes());
            cache.put(key, output.object.clone());
            Code::OfBatch(key)
        });
        let put = |key, findings: &Findings| {
            let entry = Entry { findings, stand_ins, code: code.clone() };
            postcard::to_stdvec(&entry).into_iter().for_each(|entry| cache.put(key, entry.into()));
        };
        put(key(run, plan, unit), findings);
        if plan.settings.details && *is_new && !output.object.is_empty() {
            put(
                plain_key(run, plan, unit),
                &Findings { functions: Vec::new(), ..findings.clone() },
            );
        }
    }
}

fn decode(entry: &Bytes) -> Option<Loaded> {
    postcard::from_bytes(entry).ok()
}

fn complete(entry: Loaded, object: impl FnOnce(Key) -> Option<Bytes>) -> Option<CompiledUnit> {
    let output = match entry.code {
        Code::Own(output) => output,
        Code::OfBatch(key) => Output { object: object(key)?, text: Bytes::new() },
    };
    Some(CompiledUnit {
        findings: entry.findings,
        stand_ins: entry.stand_ins,
        output,
        is_new: false,
    })
}
