//! LLVM's C API, taken from the compiler that loaded this plugin.
//!
//! Nothing is linked: one build then serves every LLVM release, and still loads into a compiler
//! that exports no C API.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// Any of the C API's opaque handles.
pub(crate) type Ref = *mut c_void;

/// The address of a function in this process.
pub(crate) fn find(name: &CStr) -> Option<usize> {
    // SAFETY: `name` is terminated, and `RTLD_DEFAULT` needs no open handle.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

/// Declares C API functions. Each is looked up at its first call, and panics if it is missing.
macro_rules! llvm_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub(crate) unsafe fn $name($($argument: $type),*) $(-> $result)? {
            static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
            let address = *ADDRESS.get_or_init(|| {
                std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes())
                    .ok()
                    .and_then($crate::llvm::sys::find)
                    .expect(concat!("this compiler does not export ", stringify!($name)))
            });
            type Function = unsafe extern "C" fn($($type),*) $(-> $result)?;
            // SAFETY: the declaration mirrors `llvm-c`, and the caller vouches for the arguments.
            unsafe { std::mem::transmute::<usize, Function>(address)($($argument),*) }
        }
    )*};
}
pub(crate) use llvm_functions;

llvm_functions! {
    fn LLVMGetVersion(major: *mut c_uint, minor: *mut c_uint, patch: *mut c_uint);
    fn LLVMParseCommandLineOptions(count: c_int, words: *const *const c_char, overview: *const c_char);
    fn LLVMDisposeMessage(message: *mut c_char);
    fn LLVMGetErrorMessage(error: Ref) -> *mut c_char;
    fn LLVMDisposeErrorMessage(message: *mut c_char);
    fn LLVMContextCreate() -> Ref;
    fn LLVMContextShouldDiscardValueNames(context: Ref) -> c_int;
    fn LLVMContextSetDiscardValueNames(context: Ref, discard: c_int);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(data: *const u8, size: usize, name: *const c_char) -> Ref;
    fn LLVMGetBufferStart(buffer: Ref) -> *const u8;
    fn LLVMGetBufferSize(buffer: Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(buffer: Ref);
    fn LLVMParseIRInContext(context: Ref, buffer: Ref, module: *mut Ref, message: *mut *mut c_char) -> c_int;
    fn LLVMWriteBitcodeToMemoryBuffer(module: Ref) -> Ref;
    fn LLVMPrintModuleToString(module: Ref) -> *mut c_char;
    fn LLVMLinkModules2(destination: Ref, source: Ref) -> c_int;
    fn LLVMCloneModule(module: Ref) -> Ref;
    fn LLVMDisposeModule(module: Ref);
    fn LLVMVerifyModule(module: Ref, action: c_int, message: *mut *mut c_char) -> c_int;
    fn LLVMCreatePassBuilderOptions() -> Ref;
    fn LLVMDisposePassBuilderOptions(options: Ref);
    fn LLVMPassBuilderOptionsSetSLPVectorization(options: Ref, enable: c_int);
    fn LLVMRunPasses(module: Ref, passes: *const c_char, machine: Ref, options: Ref) -> Ref;
    fn LLVMRunPassesOnFunction(function: Ref, passes: *const c_char, machine: Ref, options: Ref) -> Ref;
    fn LLVMTargetMachineEmitToMemoryBuffer(machine: Ref, module: Ref, kind: c_int, message: *mut *mut c_char, buffer: *mut Ref) -> c_int;

    fn LLVMGetModuleContext(module: Ref) -> Ref;
    fn LLVMGetTarget(module: Ref) -> *const c_char;
    fn LLVMGetDataLayoutStr(module: Ref) -> *const c_char;
    fn LLVMGetModuleDataLayout(module: Ref) -> Ref;
    fn LLVMABISizeOfType(layout: Ref, ty: Ref) -> u64;
    fn LLVMGetNamedMetadata(module: Ref, name: *const u8, size: usize) -> Ref;
    fn LLVMGetOrInsertNamedMetadata(module: Ref, name: *const c_char, size: usize) -> Ref;
    fn LLVMGetFirstGlobal(module: Ref) -> Ref;
    fn LLVMGetNextGlobal(global: Ref) -> Ref;
    fn LLVMGetFirstFunction(module: Ref) -> Ref;
    fn LLVMGetNextFunction(function: Ref) -> Ref;
    fn LLVMGetNamedGlobal(module: Ref, name: *const c_char) -> Ref;
    fn LLVMGetNamedFunction(module: Ref, name: *const c_char) -> Ref;
    fn LLVMAddGlobalInAddressSpace(module: Ref, ty: Ref, name: *const c_char, space: c_uint) -> Ref;

    fn LLVMIntTypeInContext(context: Ref, bits: c_uint) -> Ref;
    fn LLVMDoubleTypeInContext(context: Ref) -> Ref;
    fn LLVMPointerTypeInContext(context: Ref, space: c_uint) -> Ref;
    fn LLVMArrayType2(element: Ref, count: u64) -> Ref;
    fn LLVMGetTypeKind(ty: Ref) -> c_int;
    fn LLVMGetTypeContext(ty: Ref) -> Ref;
    fn LLVMGetIntTypeWidth(ty: Ref) -> c_uint;
    fn LLVMGetPointerAddressSpace(ty: Ref) -> c_uint;
    fn LLVMGetElementType(ty: Ref) -> Ref;

    fn LLVMConstInt(ty: Ref, value: u64, sign_extend: c_int) -> Ref;
    fn LLVMConstNull(ty: Ref) -> Ref;
    fn LLVMConstStructInContext(context: Ref, fields: *const Ref, count: c_uint, packed: c_int) -> Ref;
    fn LLVMConstNamedStruct(ty: Ref, fields: *const Ref, count: c_uint) -> Ref;
    fn LLVMConstArray2(element: Ref, values: *const Ref, count: u64) -> Ref;
    fn LLVMConstStringInContext2(context: Ref, bytes: *const u8, size: usize, unterminated: c_int) -> Ref;
    fn LLVMConstGEP2(ty: Ref, pointer: Ref, indices: *const Ref, count: c_uint) -> Ref;
    fn LLVMConstPointerCast(pointer: Ref, ty: Ref) -> Ref;
    fn LLVMConstIntGetZExtValue(constant: Ref) -> u64;
    fn LLVMGetConstOpcode(constant: Ref) -> c_int;
    fn LLVMGetAggregateElement(constant: Ref, index: c_uint) -> Ref;

    fn LLVMTypeOf(value: Ref) -> Ref;
    fn LLVMIsAInstruction(value: Ref) -> Ref;
    fn LLVMIsAFunction(value: Ref) -> Ref;
    fn LLVMIsAGlobalAlias(value: Ref) -> Ref;
    fn LLVMIsAGlobalVariable(value: Ref) -> Ref;
    fn LLVMIsAConstantExpr(value: Ref) -> Ref;
    fn LLVMIsAConstantInt(value: Ref) -> Ref;
    fn LLVMIsAConstantPointerNull(value: Ref) -> Ref;
    fn LLVMIsAInlineAsm(value: Ref) -> Ref;
    fn LLVMGetValueName2(value: Ref, size: *mut usize) -> *const u8;
    fn LLVMSetValueName2(value: Ref, name: *const u8, size: usize);
    fn LLVMReplaceAllUsesWith(old: Ref, new: Ref);
    fn LLVMGetFirstUse(value: Ref) -> Ref;
    fn LLVMGetNextUse(usage: Ref) -> Ref;
    fn LLVMGetUser(usage: Ref) -> Ref;
    fn LLVMIsAUser(value: Ref) -> Ref;
    fn LLVMGetNumOperands(value: Ref) -> c_int;
    fn LLVMGetOperand(value: Ref, index: c_uint) -> Ref;
    fn LLVMGetGEPSourceElementType(value: Ref) -> Ref;

    fn LLVMGlobalGetValueType(global: Ref) -> Ref;
    fn LLVMIsDeclaration(global: Ref) -> c_int;
    fn LLVMGetLinkage(global: Ref) -> c_int;
    fn LLVMSetLinkage(global: Ref, linkage: c_int);
    fn LLVMGetSection(global: Ref) -> *const c_char;
    fn LLVMSetSection(global: Ref, section: *const c_char);
    fn LLVMGetAlignment(global: Ref) -> c_uint;
    fn LLVMSetAlignment(global: Ref, bytes: c_uint);
    fn LLVMGetInitializer(global: Ref) -> Ref;
    fn LLVMSetInitializer(global: Ref, constant: Ref);
    fn LLVMSetGlobalConstant(global: Ref, constant: c_int);
    fn LLVMDeleteGlobal(global: Ref);
    fn LLVMDeleteFunction(function: Ref);

    fn LLVMGetFunctionCallConv(function: Ref) -> c_uint;
    fn LLVMGetEnumAttributeKindForName(name: *const u8, size: usize) -> c_uint;
    fn LLVMGetEnumAttributeAtIndex(function: Ref, index: c_uint, kind: c_uint) -> Ref;
    fn LLVMRemoveEnumAttributeAtIndex(function: Ref, index: c_uint, kind: c_uint);
    fn LLVMCreateEnumAttribute(context: Ref, kind: c_uint, value: u64) -> Ref;
    fn LLVMGetStringAttributeAtIndex(function: Ref, index: c_uint, key: *const u8, size: c_uint) -> Ref;
    fn LLVMGetStringAttributeValue(attribute: Ref, size: *mut c_uint) -> *const u8;
    fn LLVMRemoveStringAttributeAtIndex(function: Ref, index: c_uint, key: *const u8, size: c_uint);
    fn LLVMCreateStringAttribute(context: Ref, key: *const u8, key_size: c_uint, value: *const u8, value_size: c_uint) -> Ref;
    fn LLVMAddAttributeAtIndex(function: Ref, index: c_uint, attribute: Ref);

    fn LLVMGetFirstBasicBlock(function: Ref) -> Ref;
    fn LLVMGetNextBasicBlock(block: Ref) -> Ref;
    fn LLVMGetBasicBlockTerminator(block: Ref) -> Ref;
    fn LLVMGetFirstInstruction(block: Ref) -> Ref;
    fn LLVMGetNextInstruction(instruction: Ref) -> Ref;
    fn LLVMGetInstructionOpcode(instruction: Ref) -> c_int;
    fn LLVMInstructionEraseFromParent(instruction: Ref);
    fn LLVMGetNumSuccessors(terminator: Ref) -> c_uint;
    fn LLVMGetSuccessor(terminator: Ref, index: c_uint) -> Ref;
    fn LLVMGetCalledValue(call: Ref) -> Ref;
    fn LLVMGetInlineAsmAsmString(asm: Ref, size: *mut usize) -> *const u8;
    fn LLVMGetInlineAsmHasSideEffects(asm: Ref) -> c_int;
    fn LLVMGetNSW(instruction: Ref) -> c_int;
    fn LLVMGetVolatile(access: Ref) -> c_int;
    fn LLVMGetOrdering(access: Ref) -> c_int;
    fn LLVMGetAtomicRMWBinOp(instruction: Ref) -> c_int;

    fn LLVMCreateBuilderInContext(context: Ref) -> Ref;
    fn LLVMDisposeBuilder(builder: Ref);
    fn LLVMPositionBuilderBefore(builder: Ref, instruction: Ref);
    fn LLVMBuildCall2(builder: Ref, ty: Ref, callee: Ref, arguments: *const Ref, count: c_uint, name: *const c_char) -> Ref;
    fn LLVMBuildAlloca(builder: Ref, ty: Ref, name: *const c_char) -> Ref;
    fn LLVMBuildLoad2(builder: Ref, ty: Ref, pointer: Ref, name: *const c_char) -> Ref;
    fn LLVMBuildStore(builder: Ref, value: Ref, pointer: Ref) -> Ref;
    fn LLVMBuildAdd(builder: Ref, left: Ref, right: Ref, name: *const c_char) -> Ref;
    fn LLVMBuildOr(builder: Ref, left: Ref, right: Ref, name: *const c_char) -> Ref;
    fn LLVMBuildIntCast2(builder: Ref, value: Ref, ty: Ref, signed: c_int, name: *const c_char) -> Ref;
    fn LLVMBuildPointerCast(builder: Ref, value: Ref, ty: Ref, name: *const c_char) -> Ref;
}
