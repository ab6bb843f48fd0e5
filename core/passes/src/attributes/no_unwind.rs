//! `nounwind`: holds unless a function reaches code that may throw.

use wavesmith_ir::say;

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict, flag_lattice},
    scan::Scan,
};

const NAME: &str = "nounwind";

flag_lattice!(Unwinds);

impl Attribute for Unwinds {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        if scan.function.attributes.has(NAME) {
            return Seed::new(Self(false), Self(false), Some(Self(false)));
        }
        if scan.body.unwinds {
            scan.reasons.add(NAME, say::may_unwind);
        }
        Seed::new(Self(false), Self(scan.body.unwinds || !scan.has_exact_body()), None)
    }

    fn measure(self, _: usize) -> u64 {
        self.0.into()
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        Verdict::flag(!solved.assumed.0)
    }
}
