//! One file for each subcommand.

pub mod analyze;
pub mod capabilities;
pub mod compile;
pub mod status;
pub mod stop;
