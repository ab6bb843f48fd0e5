//! End-to-end tests: real programs, real LLVM and real gRPC. They are one program, because each
//! program costs a link.
#![cfg(feature = "server")]

mod analyses;
mod batch;
mod batching;
mod c_library;
mod cache;
mod cases;
mod client_store;
mod clients;
mod command;
mod configuration;
mod conformance;
mod cutting;
mod debug_info;
mod details;
mod diff;
mod discovery;
mod edits;
mod engines;
mod errata;
mod execution;
mod farm;
mod faults;
mod frozen;
mod input;
mod launcher;
mod layouts;
mod libraries;
mod load;
mod local_server;
mod mutation;
mod occupancy;
mod operation;
mod output;
mod rotation;
mod sarif;
mod service;
mod shared_cache;
mod support;
mod tenants;
mod terminal;
mod tune;
mod tutorial;
mod units;
mod workers;
