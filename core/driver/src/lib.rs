//! The way from a module to its code and report, as plain functions from one value to another.
//!
//! | step | takes | gives | needs |
//! |---|---|---|---|
//! | [`select::select`] | a [`read::Input`] that names kernels | a smaller module, for [`read::read_selection`] | LLVM |
//! | [`read::read`] | a [`read::Input`] | checks, summaries, the graph of symbols and the text | LLVM |
//! | [`plan::Plan::new`] | that | units, each with its digest, and a [`batch::Batch`] of any of them | |
//! | [`revision::Baseline::revise`] | an earlier plan, and a read of what an edit reaches | the same | |
//! | [`batch::optimise`] | a batch | a view | LLVM |
//! | [`study::study`] | the view | findings, edits, and questions for [`probe::probe`] | |
//! | [`batch::emit`] | the edits | an object | LLVM |
//! | [`study::share_out`] | all of these | a [`study::CompiledUnit`] for each unit | |
//! | [`plan::Plan::join`] | every unit | seldom, a plan with some units to compile again as one | |
//! | [`collect::collect`] | every unit, however it was come by | a [`collect::Link`] | |
//! | [`misses::explain`] | the records of this plan and an earlier one | why units were compiled | |
//! | [`finish::finish`] | what the linker made of that | the output, and the rest of the report | |
//!
//! A step reads nothing but its arguments, so whoever calls it may keep the result under a digest of
//! them. Where a step runs, when, and whether its result is at hand already, is the caller's affair.
//! Those that need LLVM belong in a process that can be lost.
#![forbid(unsafe_code)]

pub mod batch;
pub mod choice;
pub mod collect;
pub mod finish;
mod functions;
pub mod joining;
pub mod misses;
pub mod plan;
pub mod probe;
pub mod read;
pub mod recovery;
pub mod report;
pub mod revision;
pub mod select;
pub mod study;
mod target_id;
mod tidy;
