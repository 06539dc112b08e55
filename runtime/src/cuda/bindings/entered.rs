//! What can be done inside a context.

use super::abi::*;
use super::driver::Driver;
use super::status::{Result, answer};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int};
use std::marker::PhantomData;
use std::ops::Range;

/// A context that is this thread's current one until this is dropped.
pub struct Entered {
    driver: &'static Functions,
    context: CuContext,
    /// The thread's own mode, to be put back.
    capture_mode: c_int,
    stream: Cell<Option<CuStream>>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Entered {
    pub fn new(driver: &'static Driver, context: CuContext) -> Result<Self> {
        let driver = &driver.functions;
        // SAFETY: the context exists, by the contract of `from_raw`. `drop` pops it again.
        unsafe { (driver.cuCtxPushCurrent_v2)(context) }.check()?;
        // In any other mode, our calls could break a stream capture, even another thread's.
        let mut capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: it only swaps the thread's mode with ours.
        unsafe { (driver.cuThreadExchangeStreamCaptureMode)(&mut capture_mode) };
        Ok(Self {
            driver,
            context,
            capture_mode,
            stream: Cell::new(None),
            stays_on_its_thread: PhantomData,
        })
    }

    /// The library's module in this context. The driver loads it here if it has not yet.
    pub fn module_of(&self, library: CuLibrary) -> Result<CuModule> {
        // SAFETY: the library is loaded, by the contract of `from_raw`.
        answer(|module| unsafe { (self.driver.cuLibraryGetModule)(module, library) })
    }

    /// What follows `prefix` in each kernel's name that starts with it. A driver before CUDA 12.4
    /// cannot list kernels, and gives `CUDA_ERROR_NOT_SUPPORTED`.
    pub fn kernel_suffixes(&self, module: CuModule, prefix: &str) -> Result<Vec<String>> {
        let driver = self.driver;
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
        let (find, mut size) = (self.driver.cuModuleGetGlobal_v2, 0);
        // SAFETY: the module is loaded, by the contract of `from_raw`, and the name is a C string.
        match answer(|address| unsafe { find(address, &mut size, module, name.as_ptr()) }) {
            Ok(address) => Ok(Some(address..address + size)),
            Err(CUDA_ERROR_NOT_FOUND) => Ok(None),
            Err(status) => Err(status),
        }
    }

    /// Calls `keep_waiting` until the work given to the context so far is done, or it says no.
    ///
    /// A driver before CUDA 12.5 has no `cuCtxRecordEvent`. There the wait is for the default stream,
    /// and so for only those streams that synchronise with it.
    pub fn wait(&self, mut keep_waiting: impl FnMut() -> bool) -> Result<()> {
        let driver = self.driver;
        // SAFETY: it only writes its answer.
        let event =
            answer(|event| unsafe { (driver.cuEventCreate)(event, CU_EVENT_DISABLE_TIMING) })?;
        // SAFETY: the context is current, a null stream is its default one, and the event is ours
        // and is destroyed last.
        unsafe {
            let is_recorded = (driver.cuCtxRecordEvent)(self.context, event) == CUDA_SUCCESS;
            let outcome = loop {
                let state = match is_recorded {
                    true => (driver.cuEventQuery)(event),
                    false => (driver.cuStreamQuery)(CuStream::default()),
                };
                if state != CUDA_ERROR_NOT_READY || !keep_waiting() {
                    break state;
                }
            };
            (driver.cuEventDestroy_v2)(event);
            outcome.check()
        }
    }

    /// A stream of our own, so that a copy waits for no kernel.
    fn stream(&self) -> Result<CuStream> {
        let create = self.driver.cuStreamCreate;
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
            (self.driver.cuMemcpyDtoHAsync_v2)(to, address, bytes.len(), stream).check()?;
            (self.driver.cuStreamSynchronize)(stream).check()
        }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let (stream, from) = (self.stream()?, bytes.as_ptr().cast());
        // SAFETY: `bytes` stays borrowed until the copy has ended, and the driver checks the device's side.
        unsafe {
            (self.driver.cuMemcpyHtoDAsync_v2)(address, from, bytes.len(), stream).check()?;
            (self.driver.cuStreamSynchronize)(stream).check()
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and this is the thread on which `new` swapped the mode and
        // pushed the context.
        unsafe {
            if let Some(stream) = self.stream.get() {
                (self.driver.cuStreamDestroy_v2)(stream);
            }
            (self.driver.cuThreadExchangeStreamCaptureMode)(&mut self.capture_mode);
            (self.driver.cuCtxPopCurrent_v2)(&mut self.context);
        }
    }
}
