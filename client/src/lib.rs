//! The Rust client of the Wavesmith compile server.
