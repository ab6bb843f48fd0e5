//! The words that the rest of Wavesmith speaks: targets, GPU facts, diagnostics and a read-only
//! view of an LLVM module. Nothing here knows of LLVM's library, gRPC, files or clocks.
#![forbid(unsafe_code)]

pub mod assembly;
pub mod call_graph;
pub mod cancel;
pub mod cfg;
pub mod changes;
pub mod code_object;
pub mod cycles;
pub mod diagnostic;
pub mod dominators;
pub mod edit;
pub mod fact;
pub mod gpu;
pub mod language;
pub mod listing;
pub mod location;
pub mod miss;
pub mod naming;
pub mod occupancy;
pub mod origin;
pub mod partition;
pub mod phrase;
pub mod pointer_edit;
pub mod positions;
pub mod pressure;
pub mod references;
pub mod repair;
pub mod settings;
pub mod source_terms;
pub mod specialization;
pub mod target;
pub mod view;

pub use diagnostic::{Code, Diagnostic, Severity};
pub use location::Location;
pub use phrase::{Local, Phrase, say};
