//! Modules of many kernels that share functions and variables, for the whole way of a request.
//!
//! Every kernel is `(ptr addrspace(1) %out, ptr addrspace(1) %log, i32 %zero)`. The IR decides all
//! that it writes to `%out`, so no address and no `undef` goes there. `%log` takes whatever must
//! merely be stored. A work-item has a `%slot`, and touches only that part of any shared memory.

mod arrays;
mod body;
mod kernels;
mod pointers;
mod symbols;
mod types;
mod values;
mod variables;
mod votes;

use fastrand::Rng;

use self::{body::Body, symbols::Symbols, variables::Pools};
use super::choose;
use crate::interpreter::Launch;

/// The most work-items in a launch.
const SLOTS: usize = 256;
/// A slot's share of `%log`, and of each variable that pointers lead to.
const CELL: usize = 16;
const MAX_RECORDS: usize = 16;

pub const OUT_BYTES: usize = MAX_RECORDS * SLOTS * 4;
pub const LOG_BYTES: usize = 2 * SLOTS * CELL;

pub struct Program {
    pub text: String,
    /// In order. Each sees the variables as the earlier ones left them.
    pub launches: Vec<Launch>,
    /// Whether its data layout is not AMDGPU's, for which it may be refused.
    pub has_foreign_layout: bool,
}

/// The kinds of things that a program does.
#[derive(Clone, Copy, PartialEq)]
enum Topic {
    Pointers,
    Arrays,
    Votes,
    Variables,
    Sections,
    Inputs,
    Types,
    Calls,
}

struct Generator {
    rng: Rng,
    wave_size: usize,
    /// Only some of all, since features that crowd each other out hide faults.
    topics: Vec<Topic>,
    /// Whether kernels store the addresses of functions, which keeps them in one unit.
    takes_addresses: bool,
    /// Whether functions call intrinsics that have a type's name in theirs.
    names_types: bool,
    symbols: Symbols,
    pools: Pools,
    /// Functions from an `i32` to an `i32`, which any later function may call.
    helpers: Vec<String>,
    body: Body,
}

pub fn generate(seed: u64, wave_size: usize) -> Program {
    use Topic::*;
    let mut rng = Rng::with_seed(seed);
    let all = [
        Pointers, Pointers, Pointers, Votes, Votes, Variables, Variables, Sections, Inputs, Types,
        Calls, Arrays, Arrays,
    ];
    let topics = (0..rng.usize(2..5)).map(|_| choose(&mut rng, &all)).collect();
    let (takes_addresses, names_types) = (rng.u8(..3) == 0, rng.bool());
    let symbols = Symbols::new(&mut rng);
    let (pools, helpers, body) = Default::default();
    let mut generator = Generator {
        rng,
        wave_size,
        topics,
        takes_addresses,
        names_types,
        symbols,
        pools,
        helpers,
        body,
    };

    let mut launches: Vec<_> =
        (0..generator.rng.usize(2..6)).map(|it| generator.kernel(it)).collect();
    if generator.topics.contains(&Variables) {
        launches.extend_from_within(..);
    }
    let layout = generator.foreign_layout();
    let header =
        layout.iter().map(|it| format!("target datalayout = \"{it}\"\n")).collect::<String>();
    let text = header + &generator.symbols.print(&mut generator.rng);
    Program { text, launches, has_foreign_layout: layout.is_some() }
}

impl Generator {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choose(&mut self.rng, choices)
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn topic(&mut self) -> Topic {
        choose(&mut self.rng, &self.topics)
    }
}
