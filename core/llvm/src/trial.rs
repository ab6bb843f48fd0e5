//! Tries to compile a small module, to learn whether the target can.

use wavesmith_ir::{diagnostic::any_error, gpu::Gpu};

use crate::{
    Engine,
    api::{Context, FileType, Module},
    engine::MachineKey,
    messages,
};

#[derive(Clone, Copy)]
pub struct TrialTarget<'a> {
    pub triple: &'a str,
    pub gpu: &'static Gpu,
    pub features: &'a str,
    pub opt_level: u8,
    pub global_isel: bool,
}

impl Engine {
    /// LLVM's usual way to say no is to abort, so run this in a process that can be lost.
    pub fn compiles(&self, target: TrialTarget<'_>, text: &str) -> bool {
        let TrialTarget { triple, gpu, features, opt_level, global_isel } = target;
        let (triple, features) = (triple.to_owned(), features.to_owned());
        let key = MachineKey { triple, cpu: gpu.name(), features, opt_level, global_isel };
        let Ok(machine) = self.machine(&key) else { return false };
        let layout = machine.layout_text();
        let text =
            format!("target datalayout = \"{layout}\"\ntarget triple = \"{}\"\n{text}", key.triple);
        let Ok(mut module) = Module::parse(&Context::new(), text.as_bytes()) else { return false };
        matches!(machine.emit(&mut module, FileType::Object, u64::MAX), Ok(Ok(_)))
            && !any_error(&messages::take(module.context()))
    }
}
