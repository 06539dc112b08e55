//! What can be done inside a context.

use super::abi::*;
use super::driver::Driver;
use super::runtime::Stub;
use super::status::{Result, answer};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A point in a context's work. It goes with its context, unless `Entered::discard` is called first.
#[derive(Clone, Copy)]
pub struct Mark(CuEvent);

/// A context that is this thread's current one until this is dropped.
pub struct Entered {
    pub driver: &'static Driver,
    /// Set by the thread that was waiting for this one. What it kept alive for us may be gone then.
    is_abandoned: Arc<AtomicBool>,
    context: CuContext,
    /// The thread's own mode, to be put back.
    capture_mode: c_int,
    stream: Cell<Option<CuStream>>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Entered {
    pub fn new(
        driver: &'static Driver,
        context: CuContext,
        is_abandoned: Arc<AtomicBool>,
    ) -> Result<Self> {
        let functions = &driver.functions;
        // SAFETY: the context exists, by the contract of `from_raw`. `drop` pops it again.
        unsafe { (functions.cuCtxPushCurrent_v2)(context) }.check()?;
        // In any other mode, our calls could break a stream capture, even another thread's.
        let mut capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: it only swaps the thread's mode with ours.
        unsafe { (functions.cuThreadExchangeStreamCaptureMode)(&mut capture_mode) };
        Ok(Self {
            driver,
            is_abandoned,
            context,
            capture_mode,
            stream: Cell::new(None),
            stays_on_its_thread: PhantomData,
        })
    }

    fn functions(&self) -> Result<&'static Functions> {
        match self.is_abandoned.load(Ordering::SeqCst) {
            true => Err(CUDA_ERROR_NOT_READY),
            false => Ok(&self.driver.functions),
        }
    }

    /// The library's module in this context. The driver loads it here if it has not yet.
    pub fn module_of(&self, library: CuLibrary) -> Result<CuModule> {
        let driver = self.functions()?;
        // SAFETY: the library is loaded, by the contract of `from_raw`.
        answer(|module| unsafe { (driver.cuLibraryGetModule)(module, library) })
    }

    /// The same for the code that holds a stub's kernel.
    pub fn module_behind(&self, stub: Stub) -> Result<CuModule> {
        let (function, driver) = (stub.function()?, self.functions()?);
        // SAFETY: the runtime has just given out the function.
        answer(|module| unsafe { (driver.cuFuncGetModule)(module, function) })
    }

    /// What follows `prefix` in each kernel's name that starts with it. A driver before CUDA 12.4
    /// cannot list kernels, and gives `CUDA_ERROR_NOT_SUPPORTED`.
    pub fn kernel_suffixes(&self, module: CuModule, prefix: &str) -> Result<Vec<String>> {
        let driver = self.functions()?;
        // SAFETY: the module is loaded, by the contract of `from_raw`.
        let count = answer(|count| unsafe { (driver.cuModuleGetFunctionCount)(count, module) })?;
        let mut kernels = vec![CuKernel::default(); count as usize];
        // SAFETY: there is room for `count` handles.
        unsafe { (driver.cuModuleEnumerateFunctions)(kernels.as_mut_ptr(), count, module) }
            .check()?;
        let mut suffixes = Vec::new();
        for kernel in kernels {
            // SAFETY: the driver has just listed the kernel. Its name is a C string that lasts as
            // long as the module.
            let name =
                unsafe { CStr::from_ptr(answer(|name| (driver.cuFuncGetName)(name, kernel))?) };
            let name = name.to_str().unwrap_or_default();
            suffixes.extend(name.strip_prefix(prefix).map(String::from));
        }
        Ok(suffixes)
    }

    /// Where a variable lies on the device, if the module has it.
    pub fn variable(&self, module: CuModule, name: &str) -> Result<Option<Range<u64>>> {
        let name = CString::new(name).map_err(|_| CUDA_ERROR_NOT_FOUND)?;
        let (find, mut size) = (self.functions()?.cuModuleGetGlobal_v2, 0);
        // SAFETY: the module is loaded, by the contract of `from_raw`, and the name is a C string.
        match answer(|address| unsafe { find(address, &mut size, module, name.as_ptr()) }) {
            Ok(address) => Ok(Some(address..address + size)),
            Err(CUDA_ERROR_NOT_FOUND) => Ok(None),
            Err(status) => Err(status),
        }
    }

    /// Marks the work given to the context so far, in all its streams and green contexts. This spoils
    /// any stream capture there. A driver before CUDA 12.5 gives `CUDA_ERROR_NOT_SUPPORTED`.
    pub fn mark(&self) -> Result<Mark> {
        let driver = self.functions()?;
        // SAFETY: it only writes its answer.
        let event =
            answer(|event| unsafe { (driver.cuEventCreate)(event, CU_EVENT_DISABLE_TIMING) })?;
        // SAFETY: the context is current, and the event is ours.
        let recorded = unsafe { (driver.cuCtxRecordEvent)(self.context, event) }.check();
        recorded.inspect_err(|_| self.discard(Mark(event)))?;
        Ok(Mark(event))
    }

    pub fn is_short_of(&self, Mark(event): Mark) -> bool {
        // SAFETY: the event is ours, in this context.
        let state = |driver: &Functions| unsafe { (driver.cuEventQuery)(event) };
        self.functions().map(state) == Ok(CUDA_ERROR_NOT_READY)
    }

    pub fn discard(&self, Mark(event): Mark) {
        if let Ok(driver) = self.functions() {
            // SAFETY: the event is ours, in this context.
            unsafe { (driver.cuEventDestroy_v2)(event) };
        }
    }

    /// Whether there is work in the default stream, or in one that synchronises with it. If one of
    /// those is being captured the answer is no, since asking would spoil the capture.
    pub fn is_default_stream_busy(&self) -> bool {
        let stream = CuStream::default();
        // SAFETY: a null stream is the current context's default one, and the answer is ours to write.
        self.functions().is_ok_and(|driver| unsafe {
            (driver.cuStreamIsCapturing)(stream, &mut 0) == CUDA_SUCCESS
                && (driver.cuStreamQuery)(stream) == CUDA_ERROR_NOT_READY
        })
    }

    /// A stream of our own, so that a copy waits for no kernel.
    fn stream(&self) -> Result<CuStream> {
        let create = self.functions()?.cuStreamCreate;
        let stream = match self.stream.get() {
            Some(stream) => stream,
            // SAFETY: it only writes its answer.
            None => answer(|stream| unsafe { create(stream, CU_STREAM_NON_BLOCKING) })?,
        };
        self.stream.set(Some(stream));
        Ok(stream)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (stream, to) = (self.stream()?, bytes.as_mut_ptr().cast());
        // SAFETY: `bytes` stays borrowed until the copy has ended, and the driver checks the device's side.
        unsafe {
            (self.functions()?.cuMemcpyDtoHAsync_v2)(to, address, bytes.len(), stream).check()?;
            (self.driver.functions.cuStreamSynchronize)(stream).check()
        }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let (stream, from) = (self.stream()?, bytes.as_ptr().cast());
        // SAFETY: `bytes` stays borrowed until the copy has ended, and the driver checks the device's side.
        unsafe {
            (self.functions()?.cuMemcpyHtoDAsync_v2)(address, from, bytes.len(), stream).check()?;
            (self.driver.functions.cuStreamSynchronize)(stream).check()
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let driver = &self.driver.functions;
        // SAFETY: the stream is ours, and this is the thread on which `new` swapped the mode and
        // pushed the context.
        unsafe {
            if let Some(stream) = self.stream.get().filter(|_| self.functions().is_ok()) {
                (driver.cuStreamDestroy_v2)(stream);
            }
            (driver.cuThreadExchangeStreamCaptureMode)(&mut self.capture_mode);
            (driver.cuCtxPopCurrent_v2)(&mut self.context);
        }
    }
}
