//! What a function holds in registers where it holds the most.

use serde::{Deserialize, Serialize};

use crate::{Local, Location, Phrase, say};

/// An estimate from the IR. The code generator reorders, packs and recomputes values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Peak {
    /// Whether it counts SGPRs rather than VGPRs.
    pub is_scalar: bool,
    pub registers: u32,
    /// The kernel, or one that it calls.
    pub function: String,
    pub location: Option<Location>,
    /// The largest first. Small ones are left out.
    pub live: Vec<Live>,
}

/// Values that are one variable, or of one kind and from one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Live {
    /// The first of them.
    pub value: Local,
    pub registers: u32,
}

impl Peak {
    const MAX_SHOWN: usize = 6;

    /// A note for a finding of `kernel`. The locations must be real.
    pub fn note(&self, kernel: &str) -> Phrase {
        let mut place = self.location.as_ref().map(say::at_place);
        if self.function != kernel {
            place = Some(say::in_callee(&self.function, place));
        }
        let live: Vec<_> = self.shown().into_iter().map(Live::phrase).collect();
        match self.is_scalar {
            true => say::sgpr_peak(self.registers, place, live),
            false => say::vgpr_peak(self.registers, place, live),
        }
    }

    /// The largest groups, with those joined that the user cannot tell apart.
    fn shown(&self) -> Vec<Live> {
        let mut groups: Vec<Live> = Vec::new();
        for Live { value, registers } in &self.live {
            let origin = value.origin.shown_line();
            match groups.iter_mut().find(|group| group.value.origin == origin) {
                Some(group) => group.registers += registers,
                None => groups
                    .push(Live { value: Local { origin, ..value.clone() }, registers: *registers }),
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.registers));
        groups.truncate(Self::MAX_SHOWN);
        let largest = groups.first().map_or(0, |group| group.registers);
        groups.retain(|group| group.registers >= largest / 12);
        groups
    }

    pub fn locations(&mut self) -> impl Iterator<Item = &mut Location> {
        self.location
            .iter_mut()
            .chain(self.live.iter_mut().flat_map(|it| it.value.origin.locations()))
    }
}

impl Live {
    fn phrase(self) -> Phrase {
        let Self { value, registers } = self;
        let origin = &value.origin;
        match &origin.variable {
            Some((_, declared)) => say::live_variable(registers, &value, declared),
            None => {
                let place = origin.location.as_ref().map(say::at_place);
                say::live_values(registers, origin.operation.noun(2), place)
            }
        }
    }
}
