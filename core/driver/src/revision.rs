//! Plans an edited module from the plan of an earlier version, so that LLVM reads only the functions
//! that the edit reaches. The plan is the one that a read of the whole module would give.
//!
//! Each step gives `None` where it cannot be sure of that, and then the whole module must be read.

use std::sync::Arc;

use bytes::Bytes;
use wavesmith_bitcode::{Graph, compare, functions, hollow};
use wavesmith_ir::{
    cancel::{Cancel, Cancelled},
    changes::Changes,
    settings::Settings,
    view::{EntityRef, FunctionId, SecondaryMap},
};
use wavesmith_passes::summary::ModuleSummary;
use wavesmith_units::{Cut, Extent, Revised};

use crate::{
    plan::{Plan, Source},
    read::{Ir, Read, ReadModule},
    report::Report,
};

/// What is known of a module before LLVM reads it.
#[derive(Clone, Copy)]
pub struct Glance {
    /// The least digest of a kernel's name, which most edits leave as it is.
    pub family: [u8; 32],
    /// How many functions it has, and how many of them it defines.
    functions: (usize, usize),
}

/// A module that was read whole, with its plan.
pub struct Baseline {
    module: Bytes,
    plan: Arc<Plan>,
}

/// How a later version differs from a [`Baseline`].
pub struct Edit {
    /// What LLVM is to read, with the baseline's settings. `None` if only positions have changed.
    pub excerpt: Option<Bytes>,
    extent: Extent,
    changes: Changes,
    glance: Glance,
}

impl Glance {
    /// `None` for text, and for a module without kernels.
    pub fn at(module: &[u8]) -> Option<Self> {
        let functions = functions(module)?;
        let kernels = functions.iter().filter(|each| each.is_kernel);
        Some(Self {
            family: kernels.map(|each| *blake3::hash(each.name).as_bytes()).min()?,
            functions: (functions.len(), functions.iter().filter(|each| each.is_defined).count()),
        })
    }

    /// Whether reading has linked or declared no function. It might do so only for one that is hollow.
    fn has_all_of(self, summary: &ModuleSummary) -> bool {
        self.functions == (summary.functions.len(), summary.definitions().count())
    }
}

impl Baseline {
    pub fn new(module: &[u8], glance: Glance, plan: Arc<Plan>) -> Option<Self> {
        let is_fit =
            glance.has_all_of(&plan.module.summary) && plan.is_cut() && plan.units.len() > 1;
        (is_fit && plan.module.baseline_diagnostics.is_some())
            .then(|| Self { module: Bytes::copy_from_slice(module), plan })
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        const FOR_EACH_FUNCTION: usize = 4096;
        let functions = self.plan.module.summary.functions.len();
        self.module.len() + self.cut().bytes() + FOR_EACH_FUNCTION * functions
    }

    pub fn compare(&self, module: &[u8], glance: Glance) -> Option<Edit> {
        // So that the baseline's limit on memory bounds the graphs too.
        (module.len() <= 2 * self.module.len()).then_some(())?;
        let (old, new) = rayon::join(|| Graph::decode(&self.module), || Graph::decode(module));
        let (old, new) = (old?, new?);
        let changes = compare(&old, &new)?;
        let extent = self.cut().extent(&changes)?;
        let excerpt = (!changes.only_moves()).then(|| {
            let absent = self.cut().absent(&extent);
            hollow(&new, |name| !absent.contains(name)).into()
        });
        Some(Edit { excerpt, extent, changes, glance })
    }

    /// In place of reading and [`Plan::new`]. `read` is what came of the edit's excerpt.
    pub fn revise(
        &self,
        edit: &Edit,
        read: Option<Read>,
        request: &Settings,
        report: &mut Report,
        cancel: &Cancel,
    ) -> Result<Option<Plan>, Cancelled> {
        let earlier = &self.plan.module;
        let diagnostics = earlier.baseline_diagnostics.clone().unwrap_or_default();
        let (new, text, incompatible) = match read {
            None => (None, None, earlier.incompatible.clone()),
            Some(Read {
                diagnostics: said,
                lossy: false,
                module:
                    Some(ReadModule {
                        is_revisable: true,
                        ir: Ir::Text { graph, text },
                        machine,
                        language,
                        summary,
                        incompatible,
                        ..
                    }),
            }) if said == diagnostics
                && machine == self.plan.machine
                && language == earlier.language
                && edit.glance.has_all_of(&summary) =>
            {
                (Some(summary), Some((graph, text)), incompatible)
            }
            Some(_) => return Ok(None),
        };
        let Some(Revised { cut, origins }) =
            self.cut().revise(&edit.changes, &edit.extent, text, cancel)?
        else {
            return Ok(None);
        };
        let Some(summary) = self.summary(&edit.changes, &origins, new) else { return Ok(None) };
        report.diagnostics = diagnostics;
        let module = ReadModule {
            machine: self.plan.machine.clone(),
            language: earlier.language,
            summary,
            register_limits: Vec::new(),
            assumed: Vec::new(),
            incompatible,
            is_revisable: false,
            ir: cut,
        };
        Plan::with(module, |cut| Ok(Ok(cut)), request, report, cancel).map(Some)
    }

    fn summary(
        &self,
        changes: &Changes,
        origins: &[Option<FunctionId>],
        new: Option<ModuleSummary>,
    ) -> Option<ModuleSummary> {
        let mut ids: SecondaryMap<FunctionId, Option<FunctionId>> = SecondaryMap::new();
        for (index, origin) in origins.iter().enumerate() {
            origin.iter().for_each(|&origin| ids[origin] = Some(FunctionId::new(index)));
        }
        let mut new = new.into_iter().flat_map(|summary| summary.functions);
        let functions = origins.iter().map(|origin| {
            let read = new.next();
            let Some(origin) = *origin else { return read };
            let mut function =
                self.plan.module.summary.function(origin).renumbered(|id| ids[id])?;
            if let Some(location) = &mut function.location {
                *location = changes.moves.of_function(location)?;
            }
            Some(function)
        });
        Some(ModuleSummary { functions: functions.collect::<Option<_>>()?, is_strained: false })
    }

    fn cut(&self) -> &Cut {
        match &self.plan.source {
            Source::Cut(cut) => cut,
            Source::Whole(_) => unreachable!("a baseline is made only of a plan that is cut"),
        }
    }
}
