//! One file for each subcommand.

pub mod analyze;
pub mod capabilities;
pub mod compile;
pub mod legal;
pub mod status;
pub mod stop;
