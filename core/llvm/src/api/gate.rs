//! A call back before each pass. The C API has none, so this is a subclass of `llvm::OptPassGate`,
//! laid out as the Itanium C++ ABI has it.

use std::{cell::RefCell, ffi::c_char};

use super::{Function, Module, borrowed, ffi::llvm};

/// Is told the name of the pass that is about to run, and its function if it is a function pass.
/// It may rewrite that function's arithmetic, but not its blocks, callees or accesses to memory, for
/// LLVM keeps its analyses of those.
pub type Watcher<'w> = dyn for<'m> FnMut(&'m Module, &[u8], Option<Function<'m>>) + 'w;

#[repr(C)]
struct StringRef {
    start: *const c_char,
    length: usize,
}

#[repr(C)]
struct Methods {
    /// LLVM does not own a gate, so it calls neither.
    destructors: [usize; 2],
    should_run_pass: extern "C" fn(&Gate<'_, '_>, StringRef, StringRef) -> bool,
    is_enabled: extern "C" fn(&Gate<'_, '_>) -> bool,
}

#[repr(C)]
struct Gate<'g, 'w> {
    methods: &'static Methods,
    module: &'g Module,
    watcher: RefCell<&'g mut Watcher<'w>>,
}

/// `work` runs passes on the module.
pub(super) fn watching<T>(
    module: &Module,
    watcher: &mut Watcher<'_>,
    work: impl FnOnce() -> T,
) -> T {
    static METHODS: Methods = Methods { destructors: [0; 2], should_run_pass, is_enabled };
    let gate = Gate { methods: &METHODS, module, watcher: RefCell::new(watcher) };
    let context = module.context.raw;
    let set = |gate| llvm!(_ZN4llvm11LLVMContext14setOptPassGateERNS_11OptPassGateE(context, gate));
    let earlier = llvm!(_ZNK4llvm11LLVMContext14getOptPassGateEv(context));
    set((&raw const gate).cast_mut().cast());
    let result = work();
    set(earlier);
    result
}

/// `unit` is a function's name, or else describes a loop, a set of functions or the module.
extern "C" fn should_run_pass(gate: &Gate<'_, '_>, pass: StringRef, unit: StringRef) -> bool {
    let function = gate.module.function(borrowed(unit.start, unit.length));
    gate.watcher.borrow_mut()(gate.module, borrowed(pass.start, pass.length), function);
    true
}

extern "C" fn is_enabled(_: &Gate<'_, '_>) -> bool {
    true
}
