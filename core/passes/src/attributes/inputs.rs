//! The `amdgpu-no-*` attributes: the inputs that neither a function nor its callees read.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};
use wavesmith_ir::{Severity, say};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict},
    scan::Scan,
};
use crate::solver::Lattice;

/// A set of inputs that are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Inputs(u32);

macro_rules! inputs {
    ($($bit:literal $constant:ident $name:literal,)*) => {
        impl Inputs {
            $(pub const $constant: Self = Self(1 << $bit);)*
        }
        const ASPECTS: &[Aspect] = &[$(Aspect::whole(concat!("amdgpu-no-", $name)),)*];
    };
}

inputs! {
    0 DISPATCH_PTR "dispatch-ptr",
    1 QUEUE_PTR "queue-ptr",
    2 DISPATCH_ID "dispatch-id",
    3 IMPLICITARG_PTR "implicitarg-ptr",
    4 MULTIGRID_SYNC "multigrid-sync-arg",
    5 HOSTCALL_PTR "hostcall-ptr",
    6 HEAP_PTR "heap-ptr",
    7 DEFAULT_QUEUE "default-queue",
    8 COMPLETION_ACTION "completion-action",
    9 LDS_KERNEL_ID "lds-kernel-id",
    10 FLAT_SCRATCH_INIT "flat-scratch-init",
    11 WORKITEM_X "workitem-id-x",
    12 WORKITEM_Y "workitem-id-y",
    13 WORKITEM_Z "workitem-id-z",
    14 WORKGROUP_X "workgroup-id-x",
    15 WORKGROUP_Y "workgroup-id-y",
    16 WORKGROUP_Z "workgroup-id-z",
    17 CLUSTER_X "cluster-id-x",
    18 CLUSTER_Y "cluster-id-y",
    19 CLUSTER_Z "cluster-id-z",
}

impl Inputs {
    pub const NONE: Self = Self(0);
    const ALL: Self = Self((1 << ASPECTS.len()) - 1);
    /// An entry point gets these whatever its attributes say.
    const ALWAYS_GIVEN: Self = Self(Self::WORKITEM_X.0 | Self::WORKGROUP_X.0 | Self::CLUSTER_X.0);

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn names(self) -> impl Iterator<Item = &'static str> {
        let held = ASPECTS.iter().enumerate().filter(move |(bit, _)| self.measure(*bit) != 0);
        held.map(|(_, aspect)| aspect.attribute)
    }
}

impl BitOr for Inputs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Lattice for Inputs {
    const BEST: Self = Self::NONE;

    fn join(self, other: Self) -> Self {
        self | other
    }
}

impl Attribute for Inputs {
    const ASPECTS: &[Aspect] = ASPECTS;
    const SURVIVES_OPTIMISER: bool = false;

    fn seed(scan: &mut Scan) -> Seed<Self> {
        let given = if scan.is_entry() { Self::ALWAYS_GIVEN } else { Self::NONE };
        let (mut known, mut hidden) = (Self::NONE, Self::NONE);
        for (certain, all) in [(true, &mut known), (false, &mut hidden)] {
            for each in scan.body.uses.iter().filter(|each| each.certain == certain) {
                let inputs = Self(each.inputs.0 & !given.0);
                inputs.names().for_each(|name| scan.reasons.add(name, || each.reason.clone()));
                *all = *all | inputs;
            }
        }
        let is_graphics = scan.function.calling_convention.is_graphics();
        if is_graphics {
            let reason = say::is_graphics;
            Self::ALL.names().for_each(|name| scan.reasons.add(name, reason));
        }
        if is_graphics || scan.body.opaque.is_some() {
            hidden = Self::ALL;
        }
        let admitted = ASPECTS
            .iter()
            .enumerate()
            .map(|(bit, aspect)| u32::from(!scan.function.attributes.has(aspect.attribute)) << bit);
        Seed::new(known, hidden, Some(Self(admitted.sum())))
    }

    fn measure(self, aspect: usize) -> u64 {
        (self.0 >> aspect & 1).into()
    }

    fn trust(self, claim: Self) -> Self {
        Self(self.0 & claim.0)
    }

    fn conclude(solved: &Solved<Self>, aspect: usize) -> Verdict {
        Verdict::flag(solved.assumed.measure(aspect) == 0)
    }

    fn severity(solved: &Solved<Self>, aspect: usize) -> Option<Severity> {
        let harmless = solved.function.entry && Self::ALWAYS_GIVEN.measure(aspect) != 0;
        (!harmless).then_some(Severity::Warning)
    }
}
