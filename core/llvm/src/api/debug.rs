//! Reading debug information that the verifier has accepted.

use super::{
    Borrowed, Instruction, Value, counted,
    ffi::{Ref, llvm},
    list,
};

const SUBPROGRAM: u16 = 0x2e;
const LABEL_RECORD: i32 = 0;

macro_rules! nodes {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>(Ref, Owner<'m>);

        impl<'m> $name<'m> {
            fn optional(owner: Owner<'m>, raw: Ref) -> Option<Self> {
                (!raw.is_null()).then_some(Self(raw, owner))
            }
        }
    )*};
}

nodes! {
    DebugLocation,
    /// A subprogram, or a block within one.
    DebugScope,
    DebugFile,
    DebugVariable,
    DebugExpression,
    /// Says where a variable is, from the instruction that it stands before.
    DebugRecord,
}

/// The context that a node lives in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Owner<'m>(Ref, Borrowed<'m>);

impl<'m> Owner<'m> {
    fn of(value: Value<'m>) -> Self {
        Self(llvm!(LLVMGetValueContext(value.raw)), std::marker::PhantomData)
    }

    fn as_value(self, node: Ref) -> Value<'m> {
        Value::new(llvm!(LLVMMetadataAsValue(self.0, node)))
    }

    fn string_operand(self, node: Ref, index: usize) -> Option<&'m [u8]> {
        self.as_value(node).metadata_operands().get(index).copied()??.as_metadata_string()
    }
}

impl<'m> Instruction<'m> {
    pub fn debug_location(self) -> Option<DebugLocation<'m>> {
        DebugLocation::optional(Owner::of(*self), llvm!(LLVMInstructionGetDebugLoc(self.raw)))
    }

    pub fn debug_records(self) -> impl Iterator<Item = DebugRecord<'m>> {
        let next = |record| llvm!(LLVMGetNextDbgRecord(record));
        list(llvm!(LLVMGetFirstDbgRecord(self.raw)), next)
            .filter(|&record| llvm!(LLVMDbgRecordGetKind(record)) != LABEL_RECORD)
            .filter_map(move |record| DebugRecord::optional(Owner::of(*self), record))
    }
}

impl<'m> super::Function<'m> {
    /// With the line that it starts at.
    pub fn subprogram(self) -> Option<(DebugScope<'m>, u32)> {
        let scope =
            DebugScope::optional(Owner::of(self.value()), llvm!(LLVMGetSubprogram(self.raw)))?;
        Some((scope, llvm!(LLVMDISubprogramGetLine(scope.0))))
    }
}

impl<'m> DebugLocation<'m> {
    pub fn line_and_column(self) -> (u32, u32) {
        (llvm!(LLVMDILocationGetLine(self.0)), llvm!(LLVMDILocationGetColumn(self.0)))
    }

    pub fn scope(self) -> DebugScope<'m> {
        DebugScope(llvm!(LLVMDILocationGetScope(self.0)), self.1)
    }

    pub fn inlined_at(self) -> Option<Self> {
        Self::optional(self.1, llvm!(LLVMDILocationGetInlinedAt(self.0)))
    }
}

impl<'m> DebugScope<'m> {
    pub fn file(self) -> Option<DebugFile<'m>> {
        DebugFile::optional(self.1, llvm!(LLVMDIScopeGetFile(self.0)))
    }

    /// What a block is in. `None` for a subprogram.
    pub fn parent(self) -> Option<Self> {
        let is_block = llvm!(LLVMGetDINodeTag(self.0)) != SUBPROGRAM;
        let operands = is_block.then(|| self.1.as_value(self.0).metadata_operands())?;
        Self::optional(self.1, llvm!(LLVMValueAsMetadata(operands.get(1).copied()??.raw)))
    }

    /// That of a subprogram.
    pub fn name(self) -> Option<&'m [u8]> {
        self.1.string_operand(self.0, 2)
    }
}

impl<'m> DebugFile<'m> {
    pub fn name(self) -> &'m [u8] {
        counted(|length| llvm!(LLVMDIFileGetFilename(self.0, length)))
    }

    pub fn directory(self) -> &'m [u8] {
        counted(|length| llvm!(LLVMDIFileGetDirectory(self.0, length)))
    }

    /// In hexadecimal digits.
    pub fn checksum(self) -> Option<&'m [u8]> {
        self.1.string_operand(self.0, 2)
    }
}

impl<'m> DebugRecord<'m> {
    pub fn location(self) -> Option<DebugLocation<'m>> {
        DebugLocation::optional(self.1, llvm!(LLVMDbgRecordGetDebugLoc(self.0)))
    }

    pub fn variable(self) -> Option<DebugVariable<'m>> {
        DebugVariable::optional(self.1, llvm!(LLVMDbgVariableRecordGetVariable(self.0)))
    }

    pub fn expression(self) -> Option<DebugExpression<'m>> {
        DebugExpression::optional(self.1, llvm!(LLVMDbgVariableRecordGetExpression(self.0)))
    }

    /// The first that its expression works on. That of a constant may have none to ask for.
    pub fn value(self) -> Option<Value<'m>> {
        Value::optional(llvm!(LLVMDbgVariableRecordGetValue(self.0, 0)))
    }
}

impl<'m> DebugVariable<'m> {
    pub fn scope(self) -> Option<DebugScope<'m>> {
        DebugScope::optional(self.1, llvm!(LLVMDIVariableGetScope(self.0)))
    }

    pub fn name(self) -> Option<&'m [u8]> {
        self.1.string_operand(self.0, 1)
    }

    pub fn file(self) -> Option<DebugFile<'m>> {
        DebugFile::optional(self.1, llvm!(LLVMDIVariableGetFile(self.0)))
    }

    pub fn line(self) -> u32 {
        llvm!(LLVMDIVariableGetLine(self.0))
    }
}

impl<'m> DebugExpression<'m> {
    /// Whether the variable is worked out from the record's values, rather than held in one. The C
    /// API gives an expression's operations only as text.
    pub fn computes(self) -> bool {
        const HOLDING: [&str; 9] = [
            "DIExpression",
            "DIOpArg",
            "DIOpDeref",
            "DIOpFragment",
            "DW_OP_LLVM_fragment",
            "DW_OP_constu",
            "DW_OP_deref",
            "DW_OP_swap",
            "DW_OP_xderef",
        ];
        let printed = self.1.as_value(self.0).print();
        let mut words = printed.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| word.starts_with('D') && !HOLDING.contains(&word))
    }
}
