//! What is kept of a request, for the next of its name.

use serde::{Deserialize, Serialize};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    settings::Settings,
    specialization::Specialization,
    view::{EntityRef, FunctionId},
};
use wavesmith_units::outline::Outline;

use super::conditions::Conditions;
use crate::{
    plan::{Plan, Source},
    report::Identity,
};

pub struct Record {
    pub(super) conditions: Conditions,
    pub(super) units: Vec<Unit>,
    pub(super) outline: Option<Outline>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Unit {
    pub digest: [u8; 32],
    pub kernels: Vec<String>,
    /// For a unit without kernels: its exported function, or nothing for the module's data.
    pub label: String,
}

/// All that a record has beside the plan.
pub struct Inputs {
    pub settings: Settings,
    pub compiler: Identity,
    pub assumed: Vec<Specialization>,
    pub module: [u8; 32],
    /// Each with its name.
    pub libraries: Vec<(String, [u8; 32])>,
    pub device_libraries: [u8; 32],
}

impl Record {
    /// It names the encoding of [`Conditions`], which other builds of Wavesmith read too.
    pub const FORMAT: u32 = 1;

    pub fn new(plan: &Plan, inputs: &Inputs, cancel: &Cancel) -> Result<Self, Cancelled> {
        let inferred = |function: FunctionId| {
            let stamps = plan.module.stamps[function.index()].iter();
            stamps.map(|stamp| (stamp.name.as_str(), stamp.value.as_deref())).collect()
        };
        let outline = match (&plan.source, &plan.printed) {
            (Source::Cut(cut), _) => cut.outline(inferred, cancel)?,
            (_, Some(printed)) => Some(printed.outline(inferred, cancel)?),
            _ => None,
        };
        let units = plan.units.iter().enumerate().map(|(place, unit)| Unit {
            digest: unit.digest,
            kernels: plan.kernel_names(place),
            label: match &plan.source {
                Source::Cut(cut) if unit.kernels.is_empty() => cut.exported_function(place),
                _ => String::new(),
            },
        });
        Ok(Self { conditions: Conditions::new(plan, inputs), units: units.collect(), outline })
    }

    /// At most `limit` bytes. A record that is too large loses its symbols first.
    pub fn encode(&self, limit: usize) -> Option<Vec<u8>> {
        [self.outline.as_ref(), None].into_iter().find_map(|outline| {
            let bytes = postcard::to_stdvec(&(&self.conditions, &self.units, outline));
            bytes.ok().filter(|bytes| bytes.len() <= limit)
        })
    }

    /// Of another build's record it takes only the conditions, which then explain every miss.
    pub fn decode(bytes: &[u8], compiler: &Identity) -> Option<Self> {
        let (conditions, rest) = postcard::take_from_bytes::<Conditions>(bytes).ok()?;
        let (units, outline) = match conditions.is_of_build(compiler) {
            true => postcard::from_bytes(rest).ok()?,
            false => Default::default(),
        };
        Some(Self { conditions, units, outline })
    }
}

impl Unit {
    /// What it is known by from one request to the next.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let label = self.kernels.is_empty().then_some(&self.label);
        self.kernels.iter().chain(label).map(String::as_str)
    }
}
