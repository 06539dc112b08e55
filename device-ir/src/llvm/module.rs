//! Modules: reading, writing, linking and running passes.

use super::sys::*;
use super::{Kind, Linkage, Value, c_string, copy_text, list, take_message};
use std::ffi::c_char;
use std::ptr::null_mut;

const GLOBAL_ADDRESS_SPACE: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Module {
    pub(crate) raw: Ref,
}

/// The compiler's target machine.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub(crate) raw: Ref,
}

impl Module {
    /// Parses bitcode or text into a context of its own, which is never freed.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        // SAFETY: takes no arguments.
        Self::parse_in(unsafe { LLVMContextCreate() }, bytes)
    }

    fn parse_in(context: Ref, bytes: &[u8]) -> Result<Self, String> {
        let (mut raw, mut message) = (null_mut(), null_mut());
        // SAFETY: the context is live, and the parser takes over the copy of `bytes`.
        unsafe {
            // The text parser refuses a context that discards names, as clang's does.
            let discards = LLVMContextShouldDiscardValueNames(context);
            LLVMContextSetDiscardValueNames(context, 0);
            let name = c"gpu-pgo".as_ptr();
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), name);
            let failed = LLVMParseIRInContext(context, buffer, &mut raw, &mut message);
            LLVMContextSetDiscardValueNames(context, discards);
            match failed {
                0 => Ok(Self { raw }),
                _ => Err(take_message(message)),
            }
        }
    }

    pub(crate) fn context(self) -> Ref {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleContext(self.raw) }
    }

    /// Parses `ir` for this module's target and links it in.
    pub(crate) fn link_text(self, ir: &str) -> Result<(), String> {
        // SAFETY: the module is live and owns the terminated layout.
        let layout = unsafe { copy_text(LLVMGetDataLayoutStr(self.raw)) };
        let triple = self.triple();
        let text = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n{ir}");
        let source = Self::parse_in(self.context(), text.as_bytes())?;
        // SAFETY: both modules share a context, and the linker takes over `source`.
        match unsafe { LLVMLinkModules2(self.raw, source.raw) } {
            0 => Ok(()),
            _ => Err("cannot link the counting code into the unit".into()),
        }
    }

    pub(crate) fn to_bitcode(self) -> Vec<u8> {
        // SAFETY: the module is live, and the new buffer is ours.
        unsafe { take_buffer(LLVMWriteBitcodeToMemoryBuffer(self.raw)) }
    }

    pub(crate) fn to_text(self) -> String {
        // SAFETY: the module is live, and the new message is ours.
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    /// Generates assembly, which changes the module.
    pub(crate) fn into_assembly(self, machine: Machine) -> Result<Vec<u8>, String> {
        const ASSEMBLY: i32 = 0;
        let (mut message, mut buffer) = (null_mut(), null_mut());
        // SAFETY: both handles are live, and the message or the buffer becomes ours.
        unsafe {
            let (machine, module) = (machine.raw, self.raw);
            let failed = LLVMTargetMachineEmitToMemoryBuffer(
                machine,
                module,
                ASSEMBLY,
                &mut message,
                &mut buffer,
            );
            LLVMDisposeModule(module);
            match failed {
                0 => Ok(take_buffer(buffer)),
                _ => Err(take_message(message)),
            }
        }
    }

    pub(crate) fn duplicate(self) -> Self {
        // SAFETY: the module is live.
        let raw = unsafe { LLVMCloneModule(self.raw) };
        Self { raw }
    }

    pub(crate) fn verify(self) -> Result<(), String> {
        const RETURN_STATUS: i32 = 2;
        let mut message = null_mut();
        // SAFETY: the module is live, and the message becomes ours.
        unsafe {
            let broken = LLVMVerifyModule(self.raw, RETURN_STATUS, &mut message);
            let message = take_message(message);
            if broken == 0 { Ok(()) } else { Err(message) }
        }
    }

    /// Runs a pipeline, spelt as for `opt -passes=`. Passes may erase any value.
    pub(crate) fn run_passes(self, passes: &str, machine: Option<Machine>) -> Result<(), String> {
        // SAFETY: the module is live, and this is the function for a module.
        unsafe { run_passes(LLVMRunPasses, self.raw, passes, machine) }
    }

    pub(crate) fn triple(self) -> String {
        // SAFETY: the module is live and owns the terminated triple.
        unsafe { copy_text(LLVMGetTarget(self.raw)) }
    }

    /// A mark is named metadata without operands.
    pub(crate) fn has_mark(self, name: &str) -> bool {
        // SAFETY: the module is live, and the name has that size.
        !unsafe { LLVMGetNamedMetadata(self.raw, name.as_ptr(), name.len()) }.is_null()
    }

    pub(crate) fn add_mark(self, name: &str) {
        // SAFETY: the module is live, and the name is terminated and has that size.
        unsafe { LLVMGetOrInsertNamedMetadata(self.raw, c_string(name).as_ptr(), name.len()) };
    }

    pub(crate) fn globals(self) -> Vec<Value> {
        // SAFETY: the module is live, and the list is read to its end before anything changes.
        unsafe { list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal) }
            .map(Value::new)
            .collect()
    }

    pub(crate) fn functions(self) -> Vec<Value> {
        // SAFETY: the module is live, and the list is read to its end before anything changes.
        unsafe { list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction) }
            .map(Value::new)
            .collect()
    }

    pub(crate) fn global(self, name: &str) -> Option<Value> {
        // SAFETY: the module is live and the name terminated.
        Value::optional(unsafe { LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr()) })
    }

    pub(crate) fn function(self, name: &str) -> Option<Value> {
        // SAFETY: the module is live and the name terminated.
        Value::optional(unsafe { LLVMGetNamedFunction(self.raw, c_string(name).as_ptr()) })
    }

    /// Adds a variable in the GPU's global memory, with external linkage.
    pub(crate) fn add_global(self, name: &str, initializer: Value) -> Value {
        self.add_global_in(GLOBAL_ADDRESS_SPACE, name, initializer)
    }

    pub(crate) fn add_global_in(self, space: u32, name: &str, initializer: Value) -> Value {
        let (ty, name) = (initializer.ty().raw, c_string(name));
        // SAFETY: the handles are live and the name terminated.
        let raw = unsafe { LLVMAddGlobalInAddressSpace(self.raw, ty, name.as_ptr(), space) };
        let global = Value::new(raw);
        global.set_initializer(initializer);
        global
    }

    /// Adds to `llvm.used`, which keeps globals through the optimiser and the linker.
    pub(crate) fn retain(self, globals: &[Value]) {
        const NAME: &str = "llvm.used";
        let mut entries = Vec::new();
        let mut space = 0;
        if let Some(old) = self.global(NAME) {
            entries = old.initializer().map(Value::operands).unwrap_or_default();
            space = old.ty().address_space();
            old.erase();
        }
        let element = entries.first().map_or(self.pointer(0), |entry| entry.ty());
        entries.extend(globals.iter().map(|global| global.const_cast(element)));
        let used = self.add_global_in(space, NAME, element.const_array(&entries));
        used.set_linkage(Linkage::APPENDING);
        used.set_section("llvm.metadata");
    }
}

/// # Safety
/// The caller owns `buffer`.
unsafe fn take_buffer(buffer: Ref) -> Vec<u8> {
    // SAFETY: the buffer's bytes are copied before it is freed.
    unsafe {
        let (start, size) = (LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
        let bytes = std::slice::from_raw_parts(start, size).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}

impl Value {
    pub(crate) fn run_passes(self, passes: &str, machine: Option<Machine>) -> Result<(), String> {
        assert_eq!(self.kind(), Kind::Function);
        // SAFETY: a live function, and this is the function for one.
        unsafe { run_passes(LLVMRunPassesOnFunction, self.raw, passes, machine) }
    }
}

/// # Safety
/// `code` is live, and of the kind that `run` takes.
unsafe fn run_passes(
    run: unsafe fn(Ref, *const c_char, Ref, Ref) -> Ref,
    code: Ref,
    passes: &str,
    machine: Option<Machine>,
) -> Result<(), String> {
    let passes = c_string(passes);
    let machine = machine.map_or(null_mut(), |machine| machine.raw);
    // SAFETY: the handles are live, the machine may be null, and what is created is disposed of.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
        let error = run(code, passes.as_ptr(), machine, options);
        LLVMDisposePassBuilderOptions(options);
        if error.is_null() {
            return Ok(());
        }
        let message = LLVMGetErrorMessage(error);
        let text = copy_text(message);
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}
