//! What the server keeps of a module once a worker has read it.

use serde::{Deserialize, Serialize};
use wavesmith_ir::view::Module;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModuleSummary {
    /// The definitions, in the module's order.
    pub functions: Vec<FunctionSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionSummary {
    pub name: String,
    pub kernel: bool,
}

pub fn summarise(module: &Module) -> ModuleSummary {
    let functions = module.definitions().map(|(_, function)| FunctionSummary {
        name: function.name().to_owned(),
        kernel: function.is_kernel(),
    });
    ModuleSummary { functions: functions.collect() }
}
