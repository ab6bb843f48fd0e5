//! Edits that move flat pointers into the address spaces that were inferred for them.

use serde::{Deserialize, Serialize};

use crate::view::FunctionId;

/// The edits of one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PointerEdits {
    pub function: FunctionId,
}
