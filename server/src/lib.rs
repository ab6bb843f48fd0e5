//! The compile server.

pub mod cache;
