//! The binding to AMD's LLVM library. Nothing is freed: the process does one job.
#![allow(unsafe_code)]

use crate::job::{Job, MCDC, Output};
use anyhow::{Context, Result, bail, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

type Handle = *mut c_void;
type Text = *const c_char;

/// `llvm::cl::ParseCommandLineOptions`. Unlike its twin in the C API, it refuses unknown options.
const PARSE_OPTIONS: &str = "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefE\
                             PNS_11raw_ostreamEPNS_3vfs10FileSystemES2_b";
const POSITION_INDEPENDENT: c_int = 2;
const RETURN_STATUS: c_int = 2;

/// Calls the library's function `name`, whose type the arguments and `result` spell out.
macro_rules! call {
    ($llvm:expr, $name:expr $(, $value:expr => $type:ty)* $(; $result:ty)?) => {
        $llvm.0.get::<unsafe extern "C" fn($($type),*) $(-> $result)?>($name)?($($value),*)
    };
}

/// Loads what follows `-load` into this process, as clang does.
pub fn load_plugin(path: &str) -> Result<()> {
    // SAFETY: running the plugin's initialisers is what was asked for.
    let plugin = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) };
    std::mem::forget(plugin.with_context(|| format!("unable to load plugin '{path}'"))?);
    Ok(())
}

fn text(string: &str) -> Result<Text> {
    Ok(CString::new(string)?.into_raw())
}

pub struct Llvm(&'static Library);

impl Llvm {
    /// The process ends, with LLVM's own message, if one of `options` is unknown.
    pub fn load(path: &Path, options: &[String]) -> Result<Self> {
        let mut words = vec![text("clang (LLVM option parsing)")?];
        for option in options {
            words.push(text(option)?);
        }
        // SAFETY: the library is LLVM's, the types are those of its headers (a `StringRef` is two
        // words), and the strings are never freed.
        unsafe {
            let llvm = Self(Box::leak(Box::new(Library::new(path)?)));
            for part in [
                "TargetInfo",
                "Target",
                "TargetMC",
                "AsmPrinter",
                "AsmParser",
            ] {
                call!(llvm, &*format!("LLVMInitializeAMDGPU{part}"));
            }
            call!(llvm, PARSE_OPTIONS, words.len() as c_int => c_int, words.as_ptr() => *const Text,
                text("")? => Text, 0 => usize, null_mut() => Handle, null_mut() => Handle,
                std::ptr::null() => Text, false => bool; bool);
            Ok(llvm)
        }
    }

    /// Reads `input`, as text or bitcode, runs `passes` on it, and returns it as `output`.
    pub fn compile(
        &self,
        job: &Job,
        name: &str,
        input: &[u8],
        passes: &str,
        output: Output,
    ) -> Result<Vec<u8>> {
        let machine = self.machine(job)?;
        let context = self.context(job)?;
        let module = self.parse(job, name, input, context, machine)?;
        for file in &job.linked {
            let bitcode = std::fs::read(file).with_context(|| format!("cannot open '{file}'"))?;
            self.link(module, self.parse(job, file, &bitcode, context, machine)?)?;
        }
        if !passes.is_empty() {
            self.run(job, module, passes, machine)?;
        }
        if !job.has("-disable-llvm-verifier") {
            self.verify(module)?;
        }
        self.emit(module, machine, output)
    }

    fn machine(&self, job: &Job) -> Result<Handle> {
        let triple = text(job.value("-triple").unwrap_or_default())?;
        let processor = text(job.value("-target-cpu").unwrap_or_default())?;
        let features = text(&Vec::from_iter(job.values("-target-feature")).join(","))?;
        let (mut target, mut message): (Handle, Text) = (null_mut(), std::ptr::null());
        // SAFETY: the types are those of llvm-c/TargetMachine.h, and a failure sets the message.
        unsafe {
            let failed = call!(self, "LLVMGetTargetFromTriple", triple => Text,
                &mut target => *mut Handle, &mut message => *mut Text; c_int);
            ensure!(failed == 0, "{}", CStr::from_ptr(message).to_string_lossy());
            Ok(
                call!(self, "LLVMCreateTargetMachine", target => Handle, triple => Text,
                processor => Text, features => Text, job.optimisation().into() => c_int,
                POSITION_INDEPENDENT => c_int, 0 => c_int; Handle),
            )
        }
    }

    fn context(&self, job: &Job) -> Result<Handle> {
        // Text cannot be read without its names.
        let discards_names = job.has("-discard-value-names") && !job.has(MCDC);
        // SAFETY: the types are those of llvm-c/Core.h.
        unsafe {
            let context = call!(self, "LLVMContextCreate"; Handle);
            call!(self, "LLVMContextSetDiscardValueNames", context => Handle,
                discards_names.into() => c_int);
            Ok(context)
        }
    }

    fn link(&self, module: Handle, other: Handle) -> Result<()> {
        // SAFETY: the types are those of llvm-c/Linker.h, and `other` is not used again.
        let failed =
            unsafe { call!(self, "LLVMLinkModules2", module => Handle, other => Handle; c_int) };
        ensure!(failed == 0, "cannot link a module");
        Ok(())
    }

    fn parse(
        &self,
        job: &Job,
        name: &str,
        input: &[u8],
        context: Handle,
        machine: Handle,
    ) -> Result<Handle> {
        let (mut module, mut message): (Handle, Text) = (null_mut(), std::ptr::null());
        // SAFETY: the types are those of llvm-c/Core.h, IRReader.h and Target.h, the input is
        // copied, and a failure sets the message.
        unsafe {
            let buffer = call!(self, "LLVMCreateMemoryBufferWithMemoryRangeCopy",
                input.as_ptr() => *const u8, input.len() => usize, text(name)? => Text; Handle);
            let failed = call!(self, "LLVMParseIRInContext", context => Handle, buffer => Handle,
                &mut module => *mut Handle, &mut message => *mut Text; c_int);
            ensure!(failed == 0, "{}", CStr::from_ptr(message).to_string_lossy());
            let layout = call!(self, "LLVMCreateTargetDataLayout", machine => Handle; Handle);
            call!(self, "LLVMSetModuleDataLayout", module => Handle, layout => Handle);
        }
        if job.ir_input().is_some() {
            self.verify(module)?;
        }
        Ok(module)
    }

    fn verify(&self, module: Handle) -> Result<()> {
        let mut message: Text = std::ptr::null();
        // SAFETY: the types are those of llvm-c/Analysis.h, and the message is always set.
        unsafe {
            let failed = call!(self, "LLVMVerifyModule", module => Handle, RETURN_STATUS => c_int,
                &mut message => *mut Text; c_int);
            let message = CStr::from_ptr(message).to_string_lossy();
            ensure!(failed == 0, "invalid LLVM IR: {message}");
        }
        Ok(())
    }

    fn run(&self, job: &Job, module: Handle, passes: &str, machine: Handle) -> Result<()> {
        // SAFETY: the types are those of llvm-c/Transforms/PassBuilder.h and Error.h.
        unsafe {
            let options = call!(self, "LLVMCreatePassBuilderOptions"; Handle);
            let unrolls = job.optimisation() > 1 && !job.has("-fno-unroll-loops");
            for (setting, is_on) in [
                ("LoopVectorization", job.has("-vectorize-loops")),
                ("SLPVectorization", job.has("-vectorize-slp")),
                ("LoopUnrolling", unrolls),
                ("LoopInterleaving", unrolls),
            ] {
                call!(self, &*format!("LLVMPassBuilderOptionsSet{setting}"), options => Handle,
                    is_on.into() => c_int);
            }
            let error = call!(self, "LLVMRunPasses", module => Handle, text(passes)? => Text,
                machine => Handle, options => Handle; Handle);
            if !error.is_null() {
                let message = call!(self, "LLVMGetErrorMessage", error => Handle; Text);
                bail!("{}", CStr::from_ptr(message).to_string_lossy());
            }
        }
        Ok(())
    }

    fn emit(&self, module: Handle, machine: Handle, output: Output) -> Result<Vec<u8>> {
        let (mut buffer, mut message): (Handle, Text) = (null_mut(), std::ptr::null());
        // SAFETY: the types are those of llvm-c/Core.h, BitWriter.h and TargetMachine.h, a failure
        // sets the message, and a buffer holds as many bytes as it says.
        unsafe {
            match output {
                Output::Text => {
                    let text = call!(self, "LLVMPrintModuleToString", module => Handle; Text);
                    return Ok(CStr::from_ptr(text).to_bytes().into());
                }
                Output::Bitcode => {
                    buffer = call!(self, "LLVMWriteBitcodeToMemoryBuffer", module => Handle; Handle)
                }
                Output::Assembly | Output::Object => {
                    let failed = call!(self, "LLVMTargetMachineEmitToMemoryBuffer",
                        machine => Handle, module => Handle,
                        (output == Output::Object).into() => c_int, &mut message => *mut Text,
                        &mut buffer => *mut Handle; c_int);
                    ensure!(failed == 0, "{}", CStr::from_ptr(message).to_string_lossy());
                }
            }
            let start = call!(self, "LLVMGetBufferStart", buffer => Handle; *const u8);
            let size = call!(self, "LLVMGetBufferSize", buffer => Handle; usize);
            Ok(std::slice::from_raw_parts(start, size).into())
        }
    }
}
