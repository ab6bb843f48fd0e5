//! Removes exception handling. Nothing unwinds on a GPU, so a personality need not be defined.

use crate::api::{Module, TargetMachine};

/// Each `invoke` becomes a call, as it would in the code generator, and its handlers go.
pub fn remove(module: &mut Module, machine: &TargetMachine) -> Result<(), String> {
    let functions = module.functions().enumerate();
    let handlers: Vec<_> =
        functions.filter(|(_, each)| each.personality().is_some()).map(|(at, _)| at).collect();
    machine.run_function_passes(module, &handlers, "lower-invoke,unreachableblockelim")?;
    module.functions().for_each(|function| function.remove_personality());
    Ok(())
}
