//! The part of LLVM's C API that Wavesmith uses, looked up in a library at run time.
//!
//! Enums cross as plain integers, since a later LLVM may add values. Only functions that every
//! supported engine exports belong here: one that is missing makes the engine fail to load.
#![allow(non_snake_case)]

use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    path::Path,
    sync::OnceLock,
};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

/// Any `LLVM*Ref`. The handles in the sibling modules keep the kinds apart.
pub type Ref = *mut c_void;
type Text = *const c_char;
type Message = *mut c_char;
type Bool = c_int;

static API: OnceLock<Api> = OnceLock::new();

/// Loads the process's one LLVM. It is never unloaded.
pub fn load(path: &Path) -> Result<(), String> {
    // SAFETY: the operator names this library as an LLVM, whose initialisers have no preconditions.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
    let api = library.and_then(Api::resolve).map_err(|error| error.to_string())?;
    API.set(api).map_err(|_| "this process already has an LLVM".to_owned())
}

pub fn api() -> &'static Api {
    API.get().expect("every handle descends from a loaded Engine")
}

impl Api {
    pub fn exports(&self, symbol: &CStr) -> bool {
        // SAFETY: the address is not used.
        unsafe { self.library.get::<*const c_void>(symbol.to_bytes_with_nul()) }.is_ok()
    }
}

/// Calls a function of the C API on behalf of a handle.
macro_rules! llvm {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function = $crate::api::ffi::api().$name;
        // SAFETY: only the handles of `api` use this macro. Each holds a live object of the class
        // that its type names, and passes pointers that are valid for the call; `api/mod.rs` gives
        // the rules that keep this so.
        unsafe { function($($argument),*) }
    }};
}
pub(super) use llvm;

macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            library: Library,
        }

        impl Api {
            fn resolve(library: Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: each signature below is that of the function in LLVM's headers, and the
                    // library lives as long as the pointers do.
                    $($name: unsafe { *library.get(concat!(stringify!($name), "\0").as_bytes())? },)*
                    library,
                })
            }
        }
    };
}

functions! {
    // The process
    fn LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    fn LLVMParseCommandLineOptions(c_int, *const Text, Text);
    fn LLVMInitializeAMDGPUTargetInfo();
    fn LLVMInitializeAMDGPUTarget();
    fn LLVMInitializeAMDGPUTargetMC();
    fn LLVMInitializeAMDGPUAsmPrinter();
    fn LLVMInitializeAMDGPUAsmParser();
    fn LLVMDisposeMessage(Message);
    fn LLVMGetErrorMessage(Ref) -> Message;
    fn LLVMDisposeErrorMessage(Message);

    // Buffers
    fn LLVMCreateMemoryBufferWithMemoryRange(Text, usize, Text, Bool) -> Ref;
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    fn LLVMGetBufferStart(Ref) -> Text;
    fn LLVMGetBufferSize(Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(Ref);

    // Contexts
    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(Ref);
    fn LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, *mut c_void), *mut c_void);
    fn LLVMGetDiagInfoDescription(Ref) -> Message;
    fn LLVMGetDiagInfoSeverity(Ref) -> c_int;
    fn LLVMGetMDKindIDInContext(Ref, Text, c_uint) -> c_uint;

    // Modules
    fn LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> Bool;
    fn LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> Bool;
    fn LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    fn LLVMPrintModuleToString(Ref) -> Message;
    fn LLVMCloneModule(Ref) -> Ref;
    fn LLVMDisposeModule(Ref);
    fn LLVMLinkModules2(Ref, Ref) -> Bool;
    fn LLVMVerifyModule(Ref, c_int, *mut Message) -> Bool;
    fn LLVMGetTarget(Ref) -> Text;
    fn LLVMSetTarget(Ref, Text);
    fn LLVMGetDataLayoutStr(Ref) -> Text;
    fn LLVMSetDataLayout(Ref, Text);
    fn LLVMGetModuleDataLayout(Ref) -> Ref;
    fn LLVMSetSourceFileName(Ref, Text, usize);
    fn LLVMSetModuleIdentifier(Ref, Text, usize);
    fn LLVMGetModuleInlineAsm(Ref, *mut usize) -> Text;
    fn LLVMGetModuleFlag(Ref, Text, usize) -> Ref;
    fn LLVMAddModuleFlag(Ref, c_int, Text, usize, Ref);
    fn LLVMGetNamedMetadataNumOperands(Ref, Text) -> c_uint;
    fn LLVMGetFirstNamedMetadata(Ref) -> Ref;
    fn LLVMGetNextNamedMetadata(Ref) -> Ref;
    fn LLVMGetNamedMetadataName(Ref, *mut usize) -> Text;
    fn LLVMGetModuleDebugMetadataVersion(Ref) -> c_uint;
    fn LLVMDebugMetadataVersion() -> c_uint;
    fn LLVMStripModuleDebugInfo(Ref) -> Bool;
    fn LLVMGetFirstFunction(Ref) -> Ref;
    fn LLVMGetNextFunction(Ref) -> Ref;
    fn LLVMGetFirstGlobal(Ref) -> Ref;
    fn LLVMGetNextGlobal(Ref) -> Ref;
    fn LLVMGetFirstGlobalAlias(Ref) -> Ref;
    fn LLVMGetNextGlobalAlias(Ref) -> Ref;
    fn LLVMGetFirstGlobalIFunc(Ref) -> Ref;
    fn LLVMGetNextGlobalIFunc(Ref) -> Ref;
    fn LLVMGetNamedFunctionWithLength(Ref, Text, usize) -> Ref;
    fn LLVMGetNamedGlobalWithLength(Ref, Text, usize) -> Ref;

    // Types and layouts
    fn LLVMGetTypeKind(Ref) -> c_int;
    fn LLVMTypeIsSized(Ref) -> Bool;
    fn LLVMGetIntTypeWidth(Ref) -> c_uint;
    fn LLVMGetPointerAddressSpace(Ref) -> c_uint;
    fn LLVMGetElementType(Ref) -> Ref;
    fn LLVMGetVectorSize(Ref) -> c_uint;
    fn LLVMGetArrayLength2(Ref) -> u64;
    fn LLVMCountStructElementTypes(Ref) -> c_uint;
    fn LLVMStructGetTypeAtIndex(Ref, c_uint) -> Ref;
    fn LLVMGetReturnType(Ref) -> Ref;
    fn LLVMIsFunctionVarArg(Ref) -> Bool;
    fn LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    fn LLVMHalfTypeInContext(Ref) -> Ref;
    fn LLVMFloatTypeInContext(Ref) -> Ref;
    fn LLVMDoubleTypeInContext(Ref) -> Ref;
    fn LLVMPointerTypeInContext(Ref, c_uint) -> Ref;
    fn LLVMVectorType(Ref, c_uint) -> Ref;
    fn LLVMPrintTypeToString(Ref) -> Message;
    fn LLVMPrintValueToString(Ref) -> Message;
    fn LLVMByteOrder(Ref) -> c_int;
    fn LLVMABISizeOfType(Ref, Ref) -> u64;
    fn LLVMStoreSizeOfType(Ref, Ref) -> u64;
    fn LLVMABIAlignmentOfType(Ref, Ref) -> c_uint;
    fn LLVMPreferredAlignmentOfType(Ref, Ref) -> c_uint;
    fn LLVMPreferredAlignmentOfGlobal(Ref, Ref) -> c_uint;
    fn LLVMOffsetOfElement(Ref, Ref, c_uint) -> u64;

    // Values and constants
    fn LLVMGetValueKind(Ref) -> c_int;
    fn LLVMTypeOf(Ref) -> Ref;
    fn LLVMGetValueName2(Ref, *mut usize) -> Text;
    fn LLVMSetValueName2(Ref, Text, usize);
    fn LLVMReplaceAllUsesWith(Ref, Ref);
    fn LLVMGetFirstUse(Ref) -> Ref;
    fn LLVMGetNextUse(Ref) -> Ref;
    fn LLVMGetUser(Ref) -> Ref;
    fn LLVMGetNumOperands(Ref) -> c_int;
    fn LLVMGetOperand(Ref, c_uint) -> Ref;
    fn LLVMIsAConstantInt(Ref) -> Ref;
    fn LLVMIsAConstant(Ref) -> Ref;
    fn LLVMIsAConstantExpr(Ref) -> Ref;
    fn LLVMIsAConstantArray(Ref) -> Ref;
    fn LLVMIsAConstantStruct(Ref) -> Ref;
    fn LLVMIsAConstantVector(Ref) -> Ref;
    fn LLVMIsAInlineAsm(Ref) -> Ref;
    fn LLVMIsAInstruction(Ref) -> Ref;
    fn LLVMIsAMDNode(Ref) -> Ref;
    fn LLVMIsAMDString(Ref) -> Ref;
    fn LLVMIsNull(Ref) -> Bool;
    fn LLVMIsUndef(Ref) -> Bool;
    fn LLVMIsPoison(Ref) -> Bool;
    fn LLVMConstInt(Ref, u64, Bool) -> Ref;
    fn LLVMConstIntGetZExtValue(Ref) -> u64;
    fn LLVMConstIntGetSExtValue(Ref) -> i64;
    fn LLVMGetConstOpcode(Ref) -> c_int;
    fn LLVMGetInlineAsmAsmString(Ref, *mut usize) -> Text;
    fn LLVMGetInlineAsmConstraintString(Ref, *mut usize) -> Text;
    fn LLVMGetInlineAsmHasSideEffects(Ref) -> Bool;

    // Metadata
    fn LLVMValueAsMetadata(Ref) -> Ref;
    fn LLVMMetadataAsValue(Ref, Ref) -> Ref;
    fn LLVMGetMDString(Ref, *mut c_uint) -> Text;
    fn LLVMGetMDNodeNumOperands(Ref) -> c_uint;
    fn LLVMGetMDNodeOperands(Ref, *mut Ref);
    fn LLVMGlobalEraseMetadata(Ref, c_uint);
    fn LLVMGlobalCopyAllMetadata(Ref, *mut usize) -> Ref;
    fn LLVMValueMetadataEntriesGetKind(Ref, c_uint) -> c_uint;
    fn LLVMValueMetadataEntriesGetMetadata(Ref, c_uint) -> Ref;
    fn LLVMDisposeValueMetadataEntries(Ref);

    // Debug information
    fn LLVMGetValueContext(Ref) -> Ref;
    fn LLVMGetSubprogram(Ref) -> Ref;
    fn LLVMGetDINodeTag(Ref) -> u16;
    fn LLVMDISubprogramGetLine(Ref) -> c_uint;
    fn LLVMDILocationGetLine(Ref) -> c_uint;
    fn LLVMDILocationGetColumn(Ref) -> c_uint;
    fn LLVMDILocationGetScope(Ref) -> Ref;
    fn LLVMDILocationGetInlinedAt(Ref) -> Ref;
    fn LLVMDIScopeGetFile(Ref) -> Ref;
    fn LLVMDIFileGetFilename(Ref, *mut c_uint) -> Text;
    fn LLVMDIFileGetDirectory(Ref, *mut c_uint) -> Text;
    fn LLVMDIVariableGetScope(Ref) -> Ref;
    fn LLVMDIVariableGetFile(Ref) -> Ref;
    fn LLVMDIVariableGetLine(Ref) -> c_uint;
    fn LLVMGetFirstDbgRecord(Ref) -> Ref;
    fn LLVMGetNextDbgRecord(Ref) -> Ref;
    fn LLVMDbgRecordGetKind(Ref) -> c_int;
    fn LLVMDbgRecordGetDebugLoc(Ref) -> Ref;
    fn LLVMDbgVariableRecordGetValue(Ref, c_uint) -> Ref;
    fn LLVMDbgVariableRecordGetVariable(Ref) -> Ref;
    fn LLVMDbgVariableRecordGetExpression(Ref) -> Ref;

    // Symbols
    fn LLVMIsDeclaration(Ref) -> Bool;
    fn LLVMGetLinkage(Ref) -> c_int;
    fn LLVMSetLinkage(Ref, c_int);
    fn LLVMGetVisibility(Ref) -> c_int;
    fn LLVMSetVisibility(Ref, c_int);
    fn LLVMSetComdat(Ref, Ref);
    fn LLVMGetComdat(Ref) -> Ref;
    fn LLVMGetOrInsertComdat(Ref, Text) -> Ref;
    fn LLVMGetUnnamedAddress(Ref) -> c_int;
    fn LLVMGetGC(Ref) -> Text;
    fn LLVMGlobalGetValueType(Ref) -> Ref;
    fn LLVMGetAlignment(Ref) -> c_uint;
    fn LLVMSetAlignment(Ref, c_uint);
    fn LLVMGetInitializer(Ref) -> Ref;
    fn LLVMSetInitializer(Ref, Ref);
    fn LLVMIsGlobalConstant(Ref) -> Bool;
    fn LLVMSetGlobalConstant(Ref, Bool);
    fn LLVMIsExternallyInitialized(Ref) -> Bool;
    fn LLVMIsThreadLocal(Ref) -> Bool;
    fn LLVMConstArray2(Ref, *mut Ref, u64) -> Ref;
    fn LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    fn LLVMDeleteGlobal(Ref);
    fn LLVMGetSection(Ref) -> Text;
    fn LLVMSetSection(Ref, Text);
    fn LLVMGetNamedGlobalAlias(Ref, Text, usize) -> Ref;

    // Functions and attributes
    fn LLVMGetFunctionCallConv(Ref) -> c_uint;
    fn LLVMGetIntrinsicID(Ref) -> c_uint;
    fn LLVMIntrinsicGetName(c_uint, *mut usize) -> Text;
    fn LLVMHasPersonalityFn(Ref) -> Bool;
    fn LLVMGetPersonalityFn(Ref) -> Ref;
    fn LLVMGetFirstParam(Ref) -> Ref;
    fn LLVMGetNextParam(Ref) -> Ref;
    fn LLVMGetFirstBasicBlock(Ref) -> Ref;
    fn LLVMGetNextBasicBlock(Ref) -> Ref;
    fn LLVMGetEnumAttributeKindForName(Text, usize) -> c_uint;
    fn LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    fn LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    fn LLVMGetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    fn LLVMGetStringAttributeAtIndex(Ref, c_uint, Text, c_uint) -> Ref;
    fn LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    fn LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    fn LLVMRemoveStringAttributeAtIndex(Ref, c_uint, Text, c_uint);
    fn LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    fn LLVMCreateStringAttribute(Ref, Text, c_uint, Text, c_uint) -> Ref;
    fn LLVMIsStringAttribute(Ref) -> Bool;
    fn LLVMIsTypeAttribute(Ref) -> Bool;
    fn LLVMGetTypeAttributeValue(Ref) -> Ref;
    fn LLVMGetEnumAttributeValue(Ref) -> u64;
    fn LLVMGetStringAttributeKind(Ref, *mut c_uint) -> Text;
    fn LLVMGetStringAttributeValue(Ref, *mut c_uint) -> Text;

    // Blocks and instructions
    fn LLVMBasicBlockAsValue(Ref) -> Ref;
    fn LLVMGetFirstInstruction(Ref) -> Ref;
    fn LLVMGetNextInstruction(Ref) -> Ref;
    fn LLVMGetBasicBlockParent(Ref) -> Ref;
    fn LLVMGetInstructionOpcode(Ref) -> c_int;
    fn LLVMIsATerminatorInst(Ref) -> Ref;
    fn LLVMGetNumSuccessors(Ref) -> c_uint;
    fn LLVMGetSuccessor(Ref, c_uint) -> Ref;
    fn LLVMGetSwitchCaseValue(Ref, c_uint) -> Ref;
    fn LLVMGetIncomingBlock(Ref, c_uint) -> Ref;
    fn LLVMGetICmpPredicate(Ref) -> c_int;
    fn LLVMGetGEPSourceElementType(Ref) -> Ref;
    fn LLVMIsInBounds(Ref) -> Bool;
    fn LLVMGetAllocatedType(Ref) -> Ref;
    fn LLVMGetFastMathFlags(Ref) -> c_uint;
    fn LLVMSetFastMathFlags(Ref, c_uint);
    fn LLVMGetVolatile(Ref) -> Bool;
    fn LLVMSetVolatile(Ref, Bool);
    fn LLVMSetWeak(Ref, Bool);
    fn LLVMMoveBasicBlockBefore(Ref, Ref);
    fn LLVMGetOrdering(Ref) -> c_int;
    fn LLVMGetAtomicRMWBinOp(Ref) -> c_int;
    fn LLVMGetNumIndices(Ref) -> c_uint;
    fn LLVMGetMaskValue(Ref, c_uint) -> c_int;
    fn LLVMGetIndices(Ref) -> *const c_uint;
    fn LLVMGetNumArgOperands(Ref) -> c_uint;
    fn LLVMGetInstructionCallConv(Ref) -> c_uint;
    fn LLVMGetCalledFunctionType(Ref) -> Ref;
    fn LLVMGetNumOperandBundles(Ref) -> c_uint;
    fn LLVMCreateOperandBundle(*const c_char, usize, *const Ref, c_uint) -> Ref;
    fn LLVMDisposeOperandBundle(Ref);
    fn LLVMBuildCallWithOperandBundles(Ref, Ref, Ref, *const Ref, c_uint, *const Ref, c_uint, *const c_char) -> Ref;
    fn LLVMGetInsertBlock(Ref) -> Ref;
    fn LLVMGetTailCallKind(Ref) -> c_int;
    fn LLVMGetCallSiteEnumAttribute(Ref, c_uint, c_uint) -> Ref;
    fn LLVMRemoveCallSiteEnumAttribute(Ref, c_uint, c_uint);
    fn LLVMRemoveCallSiteStringAttribute(Ref, c_uint, Text, c_uint);
    fn LLVMInstructionEraseFromParent(Ref);
    fn LLVMInstructionRemoveFromParent(Ref);
    fn LLVMInsertIntoBuilderWithName(Ref, Ref, Text);
    fn LLVMInstructionGetDebugLoc(Ref) -> Ref;
    fn LLVMInstructionSetDebugLoc(Ref, Ref);

    // Building
    fn LLVMCreateBuilderInContext(Ref) -> Ref;
    fn LLVMDisposeBuilder(Ref);
    fn LLVMPositionBuilderBefore(Ref, Ref);
    fn LLVMBuildArrayAlloca(Ref, Ref, Ref, Text) -> Ref;
    fn LLVMBuildAddrSpaceCast(Ref, Ref, Ref, Text) -> Ref;
    fn LLVMBuildGEPWithNoWrapFlags(Ref, Ref, Ref, *const Ref, c_uint, Text, c_uint) -> Ref;
    fn LLVMGEPGetNoWrapFlags(Ref) -> c_uint;
    fn LLVMBuildSelect(Ref, Ref, Ref, Ref, Text) -> Ref;
    fn LLVMBuildPhi(Ref, Ref, Text) -> Ref;
    fn LLVMAddIncoming(Ref, *const Ref, *const Ref, c_uint);
    fn LLVMBuildICmp(Ref, c_int, Ref, Ref, Text) -> Ref;
    fn LLVMBuildCast(Ref, c_int, Ref, Ref, Text) -> Ref;
    fn LLVMBuildBinOp(Ref, c_int, Ref, Ref, Text) -> Ref;
    fn LLVMBuildBr(Ref, Ref) -> Ref;
    fn LLVMBuildCondBr(Ref, Ref, Ref, Ref) -> Ref;
    fn LLVMPositionBuilderAtEnd(Ref, Ref);
    fn LLVMInsertBasicBlockInContext(Ref, Ref, Text) -> Ref;
    fn LLVMFunctionType(Ref, *const Ref, c_uint, Bool) -> Ref;
    fn LLVMGetInlineAsm(Ref, Text, usize, Text, usize, Bool, Bool, c_int, Bool) -> Ref;
    fn LLVMBuildTrunc(Ref, Ref, Ref, Text) -> Ref;
    fn LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    fn LLVMSetCurrentDebugLocation2(Ref, Ref);
    fn LLVMLookupIntrinsicID(Text, usize) -> c_uint;
    fn LLVMGetIntrinsicDeclaration(Ref, c_uint, *const Ref, usize) -> Ref;
    fn LLVMSetOperand(Ref, c_uint, Ref);
    fn LLVMGetPoison(Ref) -> Ref;
    fn LLVMConstNull(Ref) -> Ref;
    fn LLVMGetBasicBlockTerminator(Ref) -> Ref;
    fn LLVMGetInstructionParent(Ref) -> Ref;
    fn LLVMSetTailCallKind(Ref, c_int);
    fn LLVMGetCallSiteAttributeCount(Ref, c_uint) -> c_uint;
    fn LLVMGetCallSiteAttributes(Ref, c_uint, *mut Ref);
    fn LLVMAddCallSiteAttribute(Ref, c_uint, Ref);
    fn LLVMCanValueUseFastMathFlags(Ref) -> Bool;
    fn LLVMHasMetadata(Ref) -> Bool;
    fn LLVMGetMetadata(Ref, c_uint) -> Ref;
    fn LLVMSetMetadata(Ref, c_uint, Ref);
    fn LLVMMDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    fn LLVMInstructionGetAllMetadataOtherThanDebugLoc(Ref, *mut usize) -> Ref;
    fn LLVMGetAtomicSyncScopeID(Ref) -> c_uint;
    fn LLVMGetSyncScopeID(Ref, Text, usize) -> c_uint;

    // Copying and rewriting
    fn LLVMModuleCreateWithNameInContext(Text, Ref) -> Ref;
    fn LLVMVoidTypeInContext(Ref) -> Ref;
    fn LLVMAddFunction(Ref, Text, Ref) -> Ref;
    fn LLVMSetFunctionCallConv(Ref, c_uint);
    fn LLVMSetInstructionCallConv(Ref, c_uint);
    fn LLVMBuildInsertValue(Ref, Ref, Ref, c_uint, Text) -> Ref;
    fn LLVMSetPersonalityFn(Ref, Ref);
    fn LLVMHasPrologueData(Ref) -> Bool;
    fn LLVMSetPrologueData(Ref, Ref);
    fn LLVMGlobalSetMetadata(Ref, c_uint, Ref);
    fn LLVMAppendBasicBlockInContext(Ref, Ref, Text) -> Ref;
    fn LLVMInstructionClone(Ref) -> Ref;
    fn LLVMGetFCmpPredicate(Ref) -> c_int;
    fn LLVMBuildStore(Ref, Ref, Ref) -> Ref;
    fn LLVMBuildRetVoid(Ref) -> Ref;
    fn LLVMBuildUnreachable(Ref) -> Ref;
    fn LLVMBuildSwitch(Ref, Ref, Ref, c_uint) -> Ref;
    fn LLVMAddCase(Ref, Ref, Ref);
    fn LLVMIsAConstantFP(Ref) -> Ref;
    fn LLVMConstRealGetDouble(Ref, *mut Bool) -> f64;
    fn LLVMGetAggregateElement(Ref, c_uint) -> Ref;
    fn LLVMConstIntToPtr(Ref, Ref) -> Ref;
    fn LLVMConstStringInContext2(Ref, Text, usize, Bool) -> Ref;
    fn LLVMBlockAddress(Ref, Ref) -> Ref;

    // Specialising
    fn LLVMConstIntOfArbitraryPrecision(Ref, c_uint, *const u64) -> Ref;
    fn LLVMConstReal(Ref, f64) -> Ref;
    fn LLVMConstBitCast(Ref, Ref) -> Ref;
    fn LLVMConstNamedStruct(Ref, *mut Ref, c_uint) -> Ref;
    fn LLVMConstVector(*mut Ref, c_uint) -> Ref;
    fn LLVMSetUnnamedAddress(Ref, c_int);

    // Targets and passes
    fn LLVMGetTargetFromTriple(Text, *mut Ref, *mut Message) -> Bool;
    fn LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    fn LLVMDisposeTargetMachine(Ref);
    fn LLVMSetTargetMachineAsmVerbosity(Ref, Bool);
    fn LLVMSetTargetMachineGlobalISel(Ref, Bool);
    fn LLVMSetTargetMachineGlobalISelAbort(Ref, c_int);
    fn LLVMCreateTargetDataLayout(Ref) -> Ref;
    fn LLVMCopyStringRepOfTargetData(Ref) -> Message;
    fn LLVMCreateTargetData(Text) -> Ref;
    fn LLVMDisposeTargetData(Ref);
    fn LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Message, *mut Ref) -> Bool;
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMDisposePassBuilderOptions(Ref);
    fn LLVMPassBuilderOptionsSetLoopInterleaving(Ref, Bool);
    fn LLVMPassBuilderOptionsSetLoopUnrolling(Ref, Bool);
    fn LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn LLVMRunPassesOnFunction(Ref, Text, Ref, Ref) -> Ref;

    // Two methods of `llvm::LLVMContext`, for `gate.rs`
    fn _ZNK4llvm11LLVMContext14getOptPassGateEv(Ref) -> Ref;
    fn _ZN4llvm11LLVMContext14setOptPassGateERNS_11OptPassGateE(Ref, Ref);
}
