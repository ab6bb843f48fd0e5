//! A GPU has no stack guard, and the code generator gives up on a function that asks for one.
//!
//! The request is dropped, as clang drops `-fstack-protector` for a GPU.

use super::{Erratum, Remedy, Repair, Stage, every_gpu};
use crate::api::Function;

pub const ERRATUM: Erratum = Erratum {
    name: "stack-protector",
    engines: &[22, 23],
    gpus: every_gpu,
    stage: Stage::Parsed,
    remedy: Remedy::Function(drop_request),
};

fn drop_request<'m>(_: &Repair<'m>, function: Function<'m>) {
    for name in ["ssp", "sspstrong", "sspreq", "safestack"] {
        function.remove_attribute(name);
    }
}
