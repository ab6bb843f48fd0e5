//! `norecurse`: holds for a function that is in no cycle and reaches no code that could call back.
//! The back end sizes the stack by it.

use wavesmith_ir::{Phrase, say};

use super::{
    attribute::{Aspect, Attribute, Seed, Solved, Verdict, flag_lattice},
    scan::Scan,
};

const NAME: &str = "norecurse";

flag_lattice! {
    /// Whether it reaches unseen code that may call into the module.
    CallsBack
}

impl Attribute for CallsBack {
    const ASPECTS: &[Aspect] = &[Aspect::whole(NAME)];

    fn seed(scan: &mut Scan) -> Seed<Self> {
        let has = |name| scan.function.attributes.has(name);
        let harmless = !scan.function.is_defined() && (has(NAME) || has("nocallback"));
        Seed::new(Self(false), Self(scan.body.opaque.is_some() && !harmless), None)
    }

    fn measure(self, _: usize) -> u64 {
        self.0.into()
    }

    fn conclude(solved: &Solved<Self>, _: usize) -> Verdict {
        if solved.assumed.0 && !solved.recursive {
            return Verdict::Keep;
        }
        Verdict::flag(!solved.recursive)
    }

    fn objection(solved: &Solved<Self>) -> Option<Phrase> {
        solved.recursive.then(say::is_recursive)
    }
}
