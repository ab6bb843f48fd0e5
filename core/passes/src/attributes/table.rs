//! The list of attributes. A new one takes a file of its own and a line here.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wavesmith_ir::view::Function;

use super::{
    Direction, Solution,
    attribute::{Attribute, Seed, State},
    scan::Scan,
};
use crate::solver::Lattice;

macro_rules! attributes {
    ($($direction:ident $values:ident $upward:literal { $($file:ident: $type:ident,)* })*) => {
        $($(use super::$file::$type;)*)*

        #[derive(Clone, Debug, Hash, Serialize, Deserialize)]
        pub(crate) struct Seeds {
            $($($file: Seed<$type>,)*)*
        }

        impl Seeds {
            pub(crate) fn of(scan: &mut Scan) -> Self {
                Self { $($($file: $type::seed(scan),)*)* }
            }
        }

        static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let aspects = [$($($type::ASPECTS,)*)*].into_iter().flatten();
            aspects.map(|aspect| aspect.attribute).collect()
        });

        pub(super) fn for_each_attribute(visitor: &mut impl Visitor) {
            $($(visitor.visit::<$type>();)*)*
        }

        $(
            #[derive(Clone, Copy, PartialEq, Eq, Hash)]
            pub(super) struct $direction {
                $(pub $file: State<$type>,)*
            }

            impl Lattice for $direction {
                const BEST: Self = Self { $($file: State::BEST,)* };

                fn join(self, other: Self) -> Self {
                    Self { $($file: self.$file.join(other.$file),)* }
                }
            }

            impl Direction for $direction {
                fn transfer(self, seeds: &Seeds) -> Self {
                    Self { $($file: seeds.$file.transfer(self.$file),)* }
                }

                fn transfer_unclaimed(self, seeds: &Seeds) -> Self {
                    Self { $($file: seeds.$file.transfer_unclaimed(self.$file),)* }
                }

                fn transfer_corrected(self, seeds: &Seeds, unclaimed: Self) -> Self {
                    Self { $($file: seeds.$file.transfer_corrected(self.$file, unclaimed.$file),)* }
                }

                fn disproves(self, seeds: &Seeds) -> bool {
                    $(seeds.$file.is_disproved(self.$file))||*
                }
            }

            $(impl Listed for $type {
                const UPWARD: bool = $upward;

                fn seed_in(seeds: &Seeds) -> &Seed<Self> {
                    &seeds.$file
                }

                fn state_in(solution: &Solution, node: u32) -> State<Self> {
                    solution.$values[node as usize].$file
                }
            })*
        )*
    };
}

attributes! {
    Downward downward false {
        work_group_size: WorkGroupSize,
        waves_per_eu: WavesPerEu,
        uniform_work_groups: Ragged,
        work_group_count: WorkGroupCount,
        cluster_dims: ClusterDims,
        register_limits: RegisterLimits,
    }
    Upward upward true {
        inputs: Inputs,
        agprs: Agprs,
        convergent: Convergent,
        no_unwind: Unwinds,
        no_recurse: CallsBack,
    }
}

/// An attribute's place among the others.
pub(super) trait Listed: Attribute {
    const UPWARD: bool;

    fn seed_in(seeds: &Seeds) -> &Seed<Self>;
    fn state_in(solution: &Solution, node: u32) -> State<Self>;
}

pub(super) trait Visitor {
    fn visit<A: Listed>(&mut self);
}

/// Texts or phrases by the name of an attribute, which is stored as its index in [`NAMES`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Named<T = String>(Vec<(u8, T)>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Named {
    pub(crate) fn written_on(function: &Function) -> Self {
        let attributes = function.attributes.0.iter().filter(|_| function.is_defined());
        Self(attributes.filter_map(|(name, text)| Some((index(name)?, text.clone()))).collect())
    }
}

impl<T> Named<T> {
    pub(super) fn get(&self, name: &str) -> Option<&T> {
        let found = self.0.iter().find(|(index, _)| NAMES.get(*index as usize) == Some(&name));
        found.map(|(_, text)| text)
    }

    /// The first text for a name stays.
    pub(super) fn add(&mut self, name: &str, text: impl FnOnce() -> T) {
        if self.get(name).is_none() {
            self.0.extend(index(name).map(|index| (index, text())));
        }
    }
}

fn index(name: &str) -> Option<u8> {
    NAMES.iter().position(|each| *each == name).map(|index| index as u8)
}
