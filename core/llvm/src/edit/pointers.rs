//! Moves flat pointers into the address spaces that were inferred for them.

use wavesmith_ir::pointer_edit::PointerEdits;

use crate::api::{Function, Module, Value};

/// `values` holds the function's arguments and instructions, by [`wavesmith_ir::view::ValueId`].
pub fn apply<'m>(_: &'m Module, _: Function<'m>, _: &[Value<'m>], _: &PointerEdits) {}
