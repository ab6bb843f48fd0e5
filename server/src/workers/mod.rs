//! The worker processes: starting them, lending them out, and saying why one died.

mod failure;
mod memory;
mod pool;
mod process;
mod scheduler;

pub use failure::{Failure, timed_out};
pub use memory::Watch;
pub use pool::{Lease, Policy, Pool};
pub use scheduler::{Caller, Priority, Scheduler, Slot, Ticket, footprint};
