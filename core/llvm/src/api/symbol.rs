//! Functions, variables and aliases.

use std::{ops::Deref, ptr::null_mut};

use wavesmith_ir::view::{CallingConvention, Linkage};

use super::{
    Block, Instruction, Module, Type, TypeShape, Value, c_string, copied, counted,
    ffi::{Ref, llvm},
    list,
};

/// `LLVMAttributeFunctionIndex`
pub(super) const FUNCTION_INDEX: u32 = u32::MAX;

/// Each linkage with its value of `LLVMLinkage`.
const LINKAGES: [(Linkage, i32); 11] = [
    (Linkage::External, 0),
    (Linkage::AvailableExternally, 1),
    (Linkage::LinkOnce, 2),
    (Linkage::LinkOnceOdr, 3),
    (Linkage::Weak, 5),
    (Linkage::WeakOdr, 6),
    (Linkage::Appending, 7),
    (Linkage::Internal, 8),
    (Linkage::Private, 9),
    (Linkage::ExternalWeak, 12),
    (Linkage::Common, 14),
];

macro_rules! subclass {
    ($(#[$doc:meta])* $name:ident of $base:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>($base<'m>);

        impl $name<'_> {
            pub(super) fn new(raw: Ref) -> Self {
                Self($base::new(raw))
            }
        }

        impl<'m> Deref for $name<'m> {
            type Target = $base<'m>;

            fn deref(&self) -> &$base<'m> {
                &self.0
            }
        }
    };
}
pub(super) use subclass;

subclass!(
    /// A `GlobalValue`.
    Symbol of Value
);
subclass!(Variable of Symbol);
subclass!(Function of Symbol);

impl<'m> Symbol<'m> {
    pub fn value(self) -> Value<'m> {
        self.0
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw)) != 0
    }

    pub fn linkage(self) -> Linkage {
        let code = llvm!(LLVMGetLinkage(self.raw));
        // Weak is the linkage about which the least can be assumed.
        LINKAGES.iter().find(|(_, known)| *known == code).map_or(Linkage::Weak, |(found, _)| *found)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        if let Some((_, code)) = LINKAGES.iter().find(|(known, _)| *known == linkage) {
            llvm!(LLVMSetLinkage(self.raw, *code));
        }
    }

    pub fn is_hidden(self) -> bool {
        llvm!(LLVMGetVisibility(self.raw)) == 1
    }

    /// Makes it private to the module, and takes it out of its comdat.
    pub fn internalise(self) {
        llvm!(LLVMSetVisibility(self.raw, 0));
        self.set_linkage(Linkage::Internal);
        self.leave_comdat();
    }

    /// Keeps it out of the code object's exports, whatever its linkage.
    pub fn hide(self) {
        llvm!(LLVMSetVisibility(self.raw, 1));
    }

    /// A function or a variable, and no alias.
    fn is_object(self) -> bool {
        self.as_function().is_some() || self.as_variable().is_some()
    }

    pub fn has_comdat(self) -> bool {
        self.is_object() && !llvm!(LLVMGetComdat(self.raw)).is_null()
    }

    pub fn leave_comdat(self) {
        if self.is_object() {
            llvm!(LLVMSetComdat(self.raw, null_mut()));
        }
    }

    /// The C API has no `-ffunction-sections`, but a comdat of its own gives it a section of its own.
    pub fn take_own_section(self, module: &'m Module, number: usize) {
        if self.is_object() {
            let name = c_string(&format!("wavesmith.section.{number}"));
            let comdat = llvm!(LLVMGetOrInsertComdat(module.raw, name.as_ptr()));
            llvm!(LLVMSetComdat(self.raw, comdat));
            llvm!(LLVMSetSection(self.raw, c"".as_ptr()));
        }
    }

    pub fn section(self) -> Option<String> {
        Some(copied(llvm!(LLVMGetSection(self.raw)))).filter(|name| !name.is_empty())
    }

    pub fn has_unnamed_address(self) -> bool {
        const LOCALLY: i32 = 1;
        const GLOBALLY: i32 = 2;
        let kind = llvm!(LLVMGetUnnamedAddress(self.raw));
        kind == GLOBALLY || (kind == LOCALLY && self.linkage().is_local())
    }

    /// The node attached to it as `!name`.
    pub fn metadata(self, module: &'m Module, name: &str) -> Option<Value<'m>> {
        if !self.is_object() {
            return None;
        }
        let kind = module.context.metadata_kind(name);
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.raw, &raw mut count));
        let node = (0..count as u32)
            .find(|&index| llvm!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind)
            .map(|index| llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        node.map(|node| Value::new(llvm!(LLVMMetadataAsValue(module.context.raw, node))))
    }

    /// The type of what it points to.
    pub fn value_type(self) -> Type<'m> {
        Type::new(llvm!(LLVMGlobalGetValueType(self.raw)))
    }
}

impl<'m> Variable<'m> {
    pub fn initializer(self) -> Option<Value<'m>> {
        Value::optional(llvm!(LLVMGetInitializer(self.raw)))
    }

    pub fn define_as_constant(self, value: Value<'m>) {
        assert!(value.is_constant() && value.ty() == self.value_type());
        llvm!(LLVMSetInitializer(self.raw, value.raw));
        llvm!(LLVMSetGlobalConstant(self.raw, 1));
    }

    /// Replaces an array that nothing refers to with one of fewer elements. This handle is then dead.
    pub fn retain_elements(self, module: &'m Module, keeps: impl Fn(Value<'m>) -> bool) {
        let (TypeShape::Array(element, _), Some(array)) =
            (self.value_type().shape(), self.initializer())
        else {
            return;
        };
        if self.is_used() || array.operands().all(&keeps) {
            return;
        }
        let mut kept: Vec<_> =
            array.operands().filter(|&each| keeps(each)).map(|each| each.raw).collect();
        let array =
            Value::new(llvm!(LLVMConstArray2(element.raw, kept.as_mut_ptr(), kept.len() as u64)));
        let space = self.ty().space().map_or(0, |space| space.0);
        let new = Self::new(llvm!(LLVMAddGlobalInAddressSpace(
            module.raw,
            array.ty().raw,
            c"".as_ptr(),
            space
        )));
        let (name, section) = (self.name().to_vec(), llvm!(LLVMGetSection(self.raw)));
        llvm!(LLVMSetInitializer(new.raw, array.raw));
        llvm!(LLVMSetSection(new.raw, if section.is_null() { c"".as_ptr() } else { section }));
        new.set_linkage(self.linkage());
        llvm!(LLVMDeleteGlobal(self.raw));
        new.set_name(&name);
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.raw)) != 0
    }

    pub fn is_externally_initialized(self) -> bool {
        llvm!(LLVMIsExternallyInitialized(self.raw)) != 0
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.raw)) != 0
    }

    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw))
    }

    /// The alignment that it states, or else 0. The greatest, 2^32, is too wide for the C API.
    pub fn exact_alignment(self, module: &Module) -> u64 {
        let has_one_in_effect =
            || llvm!(LLVMPreferredAlignmentOfGlobal(module.layout().raw, self.raw)) != 0;
        match self.alignment() {
            0 if self.value_type().is_sized() && !has_one_in_effect() => 1 << 32,
            stated => stated.into(),
        }
    }
}

/// A keyword attribute, such as `nounwind`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AttributeKind(pub(super) u32);

impl AttributeKind {
    /// `None` if this LLVM has no such keyword.
    pub fn named(name: &str) -> Option<Self> {
        let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        (kind != 0).then_some(Self(kind))
    }
}

/// The number that a keyword attribute carries, if it is there: 0 for one without.
pub(super) fn keyword_value(attribute: Ref) -> Option<u64> {
    (!attribute.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(attribute)))
}

impl<'m> Function<'m> {
    pub fn calling_convention(self) -> CallingConvention {
        CallingConvention(llvm!(LLVMGetFunctionCallConv(self.raw)))
    }

    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.raw))
    }

    pub fn set_calling_convention(self, convention: CallingConvention) {
        llvm!(LLVMSetFunctionCallConv(self.raw, convention.0));
    }

    pub fn is_kernel(self) -> bool {
        self.calling_convention().is_kernel()
    }

    /// Its name without type suffixes, if this LLVM knows it as an intrinsic.
    pub fn intrinsic(self) -> Option<&'static [u8]> {
        let id = llvm!(LLVMGetIntrinsicID(self.raw));
        (id != 0).then(|| counted(|length| llvm!(LLVMIntrinsicGetName(id, length))))
    }

    pub fn personality(self) -> Option<Value<'m>> {
        (llvm!(LLVMHasPersonalityFn(self.raw)) != 0)
            .then(|| Value::new(llvm!(LLVMGetPersonalityFn(self.raw))))
    }

    pub fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        list(llvm!(LLVMGetFirstParam(self.raw)), |each| llvm!(LLVMGetNextParam(each)))
            .map(Value::new)
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        list(llvm!(LLVMGetFirstBasicBlock(self.raw)), |each| llvm!(LLVMGetNextBasicBlock(each)))
            .map(Block::new)
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn has_collector(self) -> bool {
        !llvm!(LLVMGetGC(self.raw)).is_null()
    }

    pub fn erase_metadata(self, module: &'m Module, name: &str) {
        llvm!(LLVMGlobalEraseMetadata(self.raw, module.context.metadata_kind(name)));
    }

    pub fn keyword(self, kind: AttributeKind) -> Option<u64> {
        keyword_value(llvm!(LLVMGetEnumAttributeAtIndex(self.raw, FUNCTION_INDEX, kind.0)))
    }

    pub fn parameter_has(self, parameter: u32, kind: AttributeKind) -> bool {
        !llvm!(LLVMGetEnumAttributeAtIndex(self.raw, parameter + 1, kind.0)).is_null()
    }

    pub fn string_attribute(self, name: &str) -> Option<&'m [u8]> {
        let (key, size) = (name.as_ptr().cast(), name.len() as u32);
        let attribute = llvm!(LLVMGetStringAttributeAtIndex(self.raw, FUNCTION_INDEX, key, size));
        (!attribute.is_null())
            .then(|| counted(|length| llvm!(LLVMGetStringAttributeValue(attribute, length))))
    }

    pub fn string_attributes(self) -> impl Iterator<Item = (&'m [u8], &'m [u8])> {
        let attributes = self.attributes_at(FUNCTION_INDEX);
        attributes.into_iter().filter(|&each| llvm!(LLVMIsStringAttribute(each)) != 0).map(|each| {
            let name = counted(|length| llvm!(LLVMGetStringAttributeKind(each, length)));
            (name, counted(|length| llvm!(LLVMGetStringAttributeValue(each, length))))
        })
    }

    /// Sets a string attribute, or a keyword that takes no number.
    pub fn set_attribute(self, module: &'m Module, name: &str, value: &str) {
        let context = module.context.raw;
        let attribute = match AttributeKind::named(name) {
            Some(kind) => llvm!(LLVMCreateEnumAttribute(context, kind.0, 0)),
            None => llvm!(LLVMCreateStringAttribute(
                context,
                name.as_ptr().cast(),
                name.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            )),
        };
        llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION_INDEX, attribute));
    }

    pub fn remove_attribute(self, name: &str) {
        let (key, size) = (name.as_ptr().cast(), name.len() as u32);
        match AttributeKind::named(name) {
            Some(kind) => llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, FUNCTION_INDEX, kind.0)),
            None => llvm!(LLVMRemoveStringAttributeAtIndex(self.raw, FUNCTION_INDEX, key, size)),
        }
    }
}
