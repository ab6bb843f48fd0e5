//! One file for each subcommand.

pub mod analyze;
pub mod capabilities;
pub mod compile;
pub mod completions;
pub mod diff;
pub mod doctor;
pub mod explain;
pub mod legal;
pub mod merge;
pub mod start;
pub mod status;
pub mod stop;
pub mod tune;
