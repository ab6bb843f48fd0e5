//! Types and data layouts.

use std::marker::PhantomData;

use wavesmith_ir::view::AddressSpace;

use super::{
    Borrowed, Value, c_string,
    ffi::{Ref, llvm},
    taken,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'m> {
    pub(super) raw: Ref,
    module: Borrowed<'m>,
}

/// What kind of type it is, with its parts.
#[derive(Clone, Copy)]
pub enum TypeShape<'m> {
    Void,
    Int(u32),
    Float(u32),
    BFloat,
    Pointer(AddressSpace),
    Vector(Type<'m>, u32),
    ScalableVector,
    Array(Type<'m>, u64),
    /// The count of its fields.
    Struct(u32),
    Function {
        result: Type<'m>,
        variadic: bool,
    },
    Metadata,
    Token,
    Other,
}

impl<'m> Type<'m> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, module: PhantomData }
    }

    pub fn shape(self) -> TypeShape<'m> {
        let raw = self.raw;
        let element = || Self::new(llvm!(LLVMGetElementType(raw)));
        // The values of `LLVMTypeKind`.
        match llvm!(LLVMGetTypeKind(raw)) {
            0 => TypeShape::Void,
            1 => TypeShape::Float(16),
            2 => TypeShape::Float(32),
            3 => TypeShape::Float(64),
            4 => TypeShape::Float(80),
            5 | 6 => TypeShape::Float(128),
            8 => TypeShape::Int(llvm!(LLVMGetIntTypeWidth(raw))),
            9 => TypeShape::Function {
                result: Self::new(llvm!(LLVMGetReturnType(raw))),
                variadic: llvm!(LLVMIsFunctionVarArg(raw)) != 0,
            },
            10 => TypeShape::Struct(llvm!(LLVMCountStructElementTypes(raw))),
            11 => TypeShape::Array(element(), llvm!(LLVMGetArrayLength2(raw))),
            12 => TypeShape::Pointer(AddressSpace(llvm!(LLVMGetPointerAddressSpace(raw)))),
            13 => TypeShape::Vector(element(), llvm!(LLVMGetVectorSize(raw))),
            14 => TypeShape::Metadata,
            16 => TypeShape::Token,
            17 => TypeShape::ScalableVector,
            18 => TypeShape::BFloat,
            _ => TypeShape::Other,
        }
    }

    /// A structure's field.
    pub fn field(self, index: u32) -> Option<Self> {
        matches!(self.shape(), TypeShape::Struct(count) if index < count)
            .then(|| Self::new(llvm!(LLVMStructGetTypeAtIndex(self.raw, index))))
    }

    /// The address space of a scalar pointer.
    pub fn space(self) -> Option<AddressSpace> {
        match self.shape() {
            TypeShape::Pointer(space) => Some(space),
            _ => None,
        }
    }

    pub fn is_sized(self) -> bool {
        llvm!(LLVMTypeIsSized(self.raw)) != 0
    }

    pub fn vector(self, length: u32) -> Self {
        Self::new(llvm!(LLVMVectorType(self.raw, length)))
    }

    /// A constant of this integer type.
    pub fn constant(self, value: u64) -> Value<'m> {
        assert!(matches!(self.shape(), TypeShape::Int(_)));
        Value::new(llvm!(LLVMConstInt(self.raw, value, 0)))
    }

    pub fn print(self) -> String {
        taken(llvm!(LLVMPrintTypeToString(self.raw)))
    }
}

/// Its methods take types that have a fixed size; LLVM aborts on any other.
#[derive(Clone, Copy)]
pub struct Layout<'m> {
    pub(super) raw: Ref,
    owner: Borrowed<'m>,
}

impl Layout<'_> {
    pub(super) fn new(raw: Ref) -> Self {
        Self { raw, owner: PhantomData }
    }

    pub fn is_little_endian(self) -> bool {
        llvm!(LLVMByteOrder(self.raw)) == 1
    }

    /// The distance between elements of an array.
    pub fn stride(self, ty: Type<'_>) -> u64 {
        llvm!(LLVMABISizeOfType(self.raw, ty.raw))
    }

    pub fn store_size(self, ty: Type<'_>) -> u64 {
        llvm!(LLVMStoreSizeOfType(self.raw, ty.raw))
    }

    pub fn alignment(self, ty: Type<'_>) -> u32 {
        llvm!(LLVMABIAlignmentOfType(self.raw, ty.raw))
    }

    /// What a variable of this type gets if it states none.
    pub fn preferred_alignment(self, ty: Type<'_>) -> u32 {
        llvm!(LLVMPreferredAlignmentOfType(self.raw, ty.raw))
    }

    pub fn field_offset(self, structure: Type<'_>, index: u32) -> Option<u64> {
        structure.field(index).map(|_| llvm!(LLVMOffsetOfElement(self.raw, structure.raw, index)))
    }
}

/// A layout that belongs to no module.
pub struct OwnedLayout(Ref);

impl OwnedLayout {
    /// `text` must come from LLVM, which aborts on a malformed one.
    pub fn new(text: &str) -> Self {
        Self(llvm!(LLVMCreateTargetData(c_string(text).as_ptr())))
    }

    pub fn get(&self) -> Layout<'_> {
        Layout::new(self.0)
    }
}

impl Drop for OwnedLayout {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetData(self.0));
    }
}
