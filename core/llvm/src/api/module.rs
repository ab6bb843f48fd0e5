//! An owned LLVM module.

use std::{ptr::null_mut, rc::Rc};

use wavesmith_ir::{Severity, view::AddressSpace};

use super::{
    Context, Function, Layout, Symbol, Type, Value, Variable, c_string, copied, counted,
    ffi::{Ref, llvm},
    list, taken, taken_buffer,
};

pub struct Module {
    pub(super) raw: Ref,
    pub(super) context: Rc<Context>,
}

impl Module {
    /// Reads text or bitcode. The error is LLVM's message.
    pub fn parse(context: &Rc<Context>, bytes: &[u8]) -> Result<Self, String> {
        // The copy ends in the NUL that the lexer needs, and the parser frees it. Without a name,
        // LLVM's messages give no line.
        let (start, name) = (bytes.as_ptr().cast(), c"input".as_ptr());
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name));
        let (mut raw, mut message) = (null_mut(), null_mut());
        match llvm!(LLVMParseIRInContext(context.raw, buffer, &raw mut raw, &raw mut message)) {
            0 => Ok(Self { raw, context: Rc::clone(context) }),
            _ => Err(taken(message)),
        }
    }

    /// Opens bitcode without reading its function bodies; linking reads those that it needs.
    pub fn open_lazily(context: &Rc<Context>, bitcode: &'static [u8]) -> Result<Self, String> {
        let (start, name) = (bitcode.as_ptr().cast(), c"".as_ptr());
        let buffer = llvm!(LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), name, 0));
        let mut raw = null_mut();
        if llvm!(LLVMGetBitcodeModuleInContext2(context.raw, buffer, &raw mut raw)) == 0 {
            return Ok(Self { raw, context: Rc::clone(context) });
        }
        // Only a module that was opened takes the buffer over.
        llvm!(LLVMDisposeMemoryBuffer(buffer));
        Err(errors(context))
    }

    pub fn context(&self) -> &Rc<Context> {
        &self.context
    }

    pub fn duplicate(&self) -> Self {
        Self { raw: llvm!(LLVMCloneModule(self.raw)), context: Rc::clone(&self.context) }
    }

    pub fn link(&mut self, mut other: Self) -> Result<(), String> {
        assert!(Rc::ptr_eq(&self.context, &other.context));
        // The linker disposes of its source, whether it succeeds or not.
        let source = std::mem::replace(&mut other.raw, null_mut());
        match llvm!(LLVMLinkModules2(self.raw, source)) {
            0 => Ok(()),
            _ => Err(errors(&self.context)),
        }
    }

    pub fn verify(&self) -> Result<(), String> {
        const RETURN_STATUS: i32 = 2;
        let mut message = null_mut();
        let broken = llvm!(LLVMVerifyModule(self.raw, RETURN_STATUS, &raw mut message)) != 0;
        let message = taken(message);
        if broken { Err(message) } else { Ok(()) }
    }

    pub fn print(&self) -> String {
        taken(llvm!(LLVMPrintModuleToString(self.raw)))
    }

    pub fn bitcode(&self) -> Vec<u8> {
        taken_buffer(llvm!(LLVMWriteBitcodeToMemoryBuffer(self.raw)), u64::MAX).unwrap_or_default()
    }

    pub fn triple(&self) -> String {
        copied(llvm!(LLVMGetTarget(self.raw)))
    }

    pub fn set_triple(&mut self, triple: &str) {
        llvm!(LLVMSetTarget(self.raw, c_string(triple).as_ptr()));
    }

    pub fn layout_text(&self) -> String {
        copied(llvm!(LLVMGetDataLayoutStr(self.raw)))
    }

    /// `layout` must come from LLVM, which aborts on a malformed one.
    pub fn set_layout(&mut self, layout: &str) {
        llvm!(LLVMSetDataLayout(self.raw, c_string(layout).as_ptr()));
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout::new(llvm!(LLVMGetModuleDataLayout(self.raw)))
    }

    /// Forgets which file it came from.
    pub fn clear_names(&mut self) {
        llvm!(LLVMSetSourceFileName(self.raw, c"".as_ptr(), 0));
        llvm!(LLVMSetModuleIdentifier(self.raw, c"".as_ptr(), 0));
    }

    pub fn assembly(&self) -> &[u8] {
        counted(|length| llvm!(LLVMGetModuleInlineAsm(self.raw, length)))
    }

    /// A module flag's value, as a metadata value.
    pub fn flag(&self, name: &str) -> Option<Value<'_>> {
        let flag = llvm!(LLVMGetModuleFlag(self.raw, name.as_ptr().cast(), name.len()));
        (!flag.is_null()).then(|| Value::new(llvm!(LLVMMetadataAsValue(self.context.raw, flag))))
    }

    /// Adds a flag that every module linked with this one must agree on.
    pub fn add_flag(&mut self, name: &str, value: u32) {
        const BEHAVIOUR_ERROR: i32 = 0;
        let value = llvm!(LLVMValueAsMetadata(self.int_type(32).constant(value.into()).raw));
        let key = name.as_ptr().cast();
        llvm!(LLVMAddModuleFlag(self.raw, BEHAVIOUR_ERROR, key, name.len(), value));
    }

    pub fn has_named_metadata(&self, name: &str) -> bool {
        llvm!(LLVMGetNamedMetadataNumOperands(self.raw, c_string(name).as_ptr())) > 0
    }

    pub fn named_metadata(&self) -> impl Iterator<Item = &[u8]> {
        list(llvm!(LLVMGetFirstNamedMetadata(self.raw)), |each| {
            llvm!(LLVMGetNextNamedMetadata(each))
        })
        .map(|each| counted(|length| llvm!(LLVMGetNamedMetadataName(each, length))))
    }

    /// Whether its debug information, if any, is in the format that this LLVM reads.
    pub fn has_current_debug_version(&self) -> bool {
        llvm!(LLVMGetModuleDebugMetadataVersion(self.raw)) == llvm!(LLVMDebugMetadataVersion())
    }

    /// Returns whether there was any.
    pub fn strip_debug_info(&mut self) -> bool {
        llvm!(LLVMStripModuleDebugInfo(self.raw)) != 0
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let first = llvm!(LLVMGetFirstFunction(self.raw));
        list(first, |function| llvm!(LLVMGetNextFunction(function))).map(Function::new)
    }

    /// Those of all its functions.
    pub fn instructions(&self) -> impl Iterator<Item = super::Instruction<'_>> {
        self.functions().flat_map(Function::instructions)
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        let first = llvm!(LLVMGetFirstGlobal(self.raw));
        list(first, |variable| llvm!(LLVMGetNextGlobal(variable))).map(Variable::new)
    }

    /// Aliases, whose one operand is what they stand for.
    pub fn aliases(&self) -> impl Iterator<Item = Symbol<'_>> {
        let first = llvm!(LLVMGetFirstGlobalAlias(self.raw));
        list(first, |alias| llvm!(LLVMGetNextGlobalAlias(alias))).map(Symbol::new)
    }

    /// Ifuncs, whose one operand is their resolver.
    pub fn ifuncs(&self) -> impl Iterator<Item = Symbol<'_>> {
        let first = llvm!(LLVMGetFirstGlobalIFunc(self.raw));
        list(first, |ifunc| llvm!(LLVMGetNextGlobalIFunc(ifunc))).map(Symbol::new)
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        let functions = self.functions().map(|function| *function);
        functions.chain(self.variables().map(|variable| *variable)).chain(self.aliases())
    }

    pub fn function(&self, name: &[u8]) -> Option<Function<'_>> {
        let raw = llvm!(LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()));
        (!raw.is_null()).then(|| Function::new(raw))
    }

    pub fn variable(&self, name: &[u8]) -> Option<Variable<'_>> {
        let raw = llvm!(LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len()));
        (!raw.is_null()).then(|| Variable::new(raw))
    }

    /// The function, variable or alias of this name.
    pub fn symbol(&self, name: &[u8]) -> Option<Symbol<'_>> {
        let alias = llvm!(LLVMGetNamedGlobalAlias(self.raw, name.as_ptr().cast(), name.len()));
        let alias = (!alias.is_null()).then(|| Symbol::new(alias));
        self.function(name).map(|each| *each).or(self.variable(name).map(|each| *each)).or(alias)
    }

    pub fn int_type(&self, bits: u32) -> Type<'_> {
        Type::new(llvm!(LLVMIntTypeInContext(self.context.raw, bits)))
    }

    /// `half`, `float` and `double`.
    pub fn float_types(&self) -> [Type<'_>; 3] {
        let context = self.context.raw;
        let half = llvm!(LLVMHalfTypeInContext(context));
        [half, llvm!(LLVMFloatTypeInContext(context)), llvm!(LLVMDoubleTypeInContext(context))]
            .map(Type::new)
    }

    pub fn pointer_type(&self, space: AddressSpace) -> Type<'_> {
        Type::new(llvm!(LLVMPointerTypeInContext(self.context.raw, space.0)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            llvm!(LLVMDisposeModule(self.raw));
        }
    }
}

fn errors(context: &Context) -> String {
    let messages = context.take_messages().into_iter();
    let errors = messages.filter(|(severity, _)| *severity == Severity::Error);
    errors.map(|(_, text)| text).collect::<Vec<_>>().join("\n")
}
