//! GPU facts.
