//! The CUDA driver that the process already has. Nothing here loads it or starts it.
#![allow(unsafe_code)]

use crate::os::loaded;
use once_cell::race::OnceBox;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::fmt;
use std::ops::Range;

pub const LIBRARY: &str = "libcuda.so";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Status(pub c_int);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const DEINITIALIZED: Self = Self(4);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const CONTEXT_IS_DESTROYED: Self = Self(709);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const CAPTURE_INVALIDATED: Self = Self(901);
    pub const CAPTURE_UNJOINED: Self = Self(904);

    /// The errors of a kernel, which stay with its context and make its memory unreadable.
    pub fn is_fault(self) -> bool {
        matches!(self.0, 700 | 702 | 710 | 714..=719)
    }

    fn check(self) -> Result<()> {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "CUDA error {}", self.0)
    }
}

pub type Result<T> = std::result::Result<T, Status>;

macro_rules! handles {
    ($($name:ident),*) => {$(
        /// The holder sees to it that the driver's object is alive while this is used.
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub usize);
    )*};
}
handles!(Context, Module, Library, Function, Stream, Event);

pub type Device = c_int;

/// Each becomes a method that answers `NOT_SUPPORTED` on a driver too old to have it.
macro_rules! driver {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            library: usize,
            $($name: Option<unsafe extern "C" fn($($type),*) -> Status>,)*
        }

        #[allow(non_snake_case)]
        impl Driver {
            fn bind(library: usize) -> Self {
                Self {
                    library,
                    $($name: look_up(library, concat!(stringify!($name), "\0").as_bytes()).map(|address| {
                        // SAFETY: the declaration mirrors cuda.h.
                        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>(address) }
                    }),)*
                }
            }

            $(unsafe fn $name(&self, $($argument: $type),*) -> Result<()> {
                let function = self.$name.ok_or(Status::NOT_SUPPORTED)?;
                // SAFETY: the caller vouches for the arguments.
                unsafe { function($($argument),*) }.check()
            })*
        }
    };
}

driver! {
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDevicePrimaryCtxGetState(device: Device, flags: *mut c_uint, active: *mut c_int);
    fn cuDevicePrimaryCtxRetain(context: *mut Context, device: Device);
    fn cuDevicePrimaryCtxRelease_v2(device: Device);
    fn cuCtxGetCurrent(context: *mut Context);
    fn cuCtxGetDevice(device: *mut Device);
    fn cuStreamGetGreenCtx(stream: Stream, green_context: *mut usize);
    fn cuCtxGetId(context: Context, id: *mut u64);
    fn cuCtxPushCurrent_v2(context: Context);
    fn cuCtxPopCurrent_v2(context: *mut Context);
    fn cuCtxRecordEvent(context: Context, event: Event);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut c_int);
    fn cuEventCreate(event: *mut Event, flags: c_uint);
    fn cuEventQuery(event: Event);
    fn cuEventDestroy_v2(event: Event);
    fn cuStreamCreate(stream: *mut Stream, flags: c_uint);
    fn cuStreamQuery(stream: Stream);
    fn cuStreamSynchronize(stream: Stream);
    fn cuStreamDestroy_v2(stream: Stream);
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, size: usize, stream: Stream);
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, size: usize, stream: Stream);
    fn cuLibraryGetKernel(kernel: *mut Function, library: Library, name: *const c_char);
    fn cuLibraryGetModule(module: *mut Module, library: Library);
    fn cuModuleGetFunction(function: *mut Function, module: Module, name: *const c_char);
    fn cuModuleGetFunctionCount(count: *mut c_uint, module: Module);
    fn cuModuleEnumerateFunctions(functions: *mut Function, most: c_uint, module: Module);
    fn cuModuleGetGlobal_v2(address: *mut u64, size: *mut u64, module: Module, name: *const c_char);
    fn cuFuncGetName(name: *mut *const c_char, function: Function);
}

fn look_up(library: usize, terminated_name: &[u8]) -> Option<usize> {
    let name = CStr::from_bytes_with_nul(terminated_name).ok()?;
    // SAFETY: a library that is never closed, and a terminated name. The program must not find our
    // failure in `dlerror`.
    unsafe {
        let address = libc::dlsym(library as *mut c_void, name.as_ptr());
        libc::dlerror();
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

/// Calls a driver function whose first argument is where it puts its answer.
macro_rules! ask {
    ($driver:expr, $name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        // SAFETY: room for the answer, live handles, and terminated names.
        unsafe { $driver.$name(&mut answer, $($argument),*) }.map(|()| answer)
    }};
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Status::NOT_FOUND)
}

impl Driver {
    pub fn get() -> Option<&'static Self> {
        static DRIVER: OnceBox<Driver> = OnceBox::new();
        let bind = || {
            let library = loaded::library(LIBRARY, None).ok_or(())?;
            Ok::<_, ()>(Box::new(Self::bind(library.into_raw().expose_provenance())))
        };
        DRIVER.get_or_try_init(bind).ok()
    }

    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        look_up(self.library, name.to_bytes_with_nul())
    }

    /// What an import of `name` gets, which may be in a library that was loaded ahead of the driver.
    /// An address in the executable only leads to the executable's own import.
    pub fn imported_address_of(&self, name: &CStr) -> Option<usize> {
        let first = look_up(libc::RTLD_DEFAULT.addr(), name.to_bytes_with_nul());
        first
            .filter(|&address| !loaded::is_in_executable(address))
            .or_else(|| self.address_of(name))
    }

    pub fn device_count(&self) -> Result<Device> {
        ask!(self, cuDeviceGetCount())
    }

    pub fn has_primary_context(&self, device: Device) -> Result<bool> {
        let (mut flags, mut active) = (0, 0);
        // SAFETY: two places to write to.
        unsafe { self.cuDevicePrimaryCtxGetState(device, &mut flags, &mut active) }?;
        Ok(active != 0)
    }

    /// Would create it, so only for a device that has one.
    pub fn primary_context(&self, device: Device) -> Result<Context> {
        let context = ask!(self, cuDevicePrimaryCtxRetain(device))?;
        // SAFETY: gives back the reference just taken.
        unsafe { self.cuDevicePrimaryCtxRelease_v2(device) }.map(|()| context)
    }

    pub fn current_context(&self) -> Result<Context> {
        ask!(self, cuCtxGetCurrent())
    }

    /// The device of the current context, if that is a share of a primary one.
    pub fn device_of_green_context(&self) -> Option<Device> {
        let mut green_context = 0;
        // SAFETY: the current context's default stream, and a place to write to.
        unsafe { self.cuStreamGetGreenCtx(Stream(0), &mut green_context) }.ok()?;
        (green_context != 0).then(|| ask!(self, cuCtxGetDevice()).ok())?
    }

    /// Unlike its handle, a context's id is never used again.
    pub fn context_id(&self, context: Context) -> Result<u64> {
        let mut id = 0;
        // SAFETY: a place to write to.
        unsafe { self.cuCtxGetId(context, &mut id) }.map(|()| id)
    }

    pub fn library_has_kernel(&self, library: Library, name: &str) -> bool {
        c_name(name)
            .is_ok_and(|name| ask!(self, cuLibraryGetKernel(library, name.as_ptr())).is_ok())
    }

    pub fn module_has_kernel(&self, module: Module, name: &str) -> bool {
        c_name(name)
            .is_ok_and(|name| ask!(self, cuModuleGetFunction(module, name.as_ptr())).is_ok())
    }

    /// Makes `context` this thread's until the result is dropped.
    pub fn enter(&'static self, context: Context) -> Result<Entered> {
        const RELAXED: c_int = 2;
        let mut capture_mode = RELAXED;
        // SAFETY: a live context, and a mode to swap. In any other mode, our calls could break a
        // stream capture, even another thread's.
        unsafe {
            self.cuCtxPushCurrent_v2(context)?;
            let _ = self.cuThreadExchangeStreamCaptureMode(&mut capture_mode);
        }
        Ok(Entered {
            driver: self,
            context,
            capture_mode,
            stream: Default::default(),
        })
    }
}

/// What can be done in a context.
pub struct Entered {
    driver: &'static Driver,
    context: Context,
    capture_mode: c_int,
    stream: std::cell::Cell<Option<Stream>>,
}

impl Entered {
    /// Loads the library here if it is not loaded yet.
    pub fn module_of(&self, library: Library) -> Result<Module> {
        ask!(self.driver, cuLibraryGetModule(library))
    }

    /// What follows `prefix` in each kernel's name that starts with it.
    pub fn kernel_suffixes(&self, module: Module, prefix: &str) -> Result<Vec<String>> {
        let count: c_uint = ask!(self.driver, cuModuleGetFunctionCount(module))?;
        let mut kernels = vec![Function(0); count as usize];
        // SAFETY: room for `count` handles.
        unsafe {
            self.driver
                .cuModuleEnumerateFunctions(kernels.as_mut_ptr(), count, module)
        }?;
        let mut suffixes = Vec::new();
        for kernel in kernels {
            let name = ask!(self.driver, cuFuncGetName(kernel))?;
            // SAFETY: a terminated name that lives as long as the module.
            let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
            suffixes.extend(name.strip_prefix(prefix).map(String::from));
        }
        Ok(suffixes)
    }

    pub fn variable(&self, module: Module, name: &str) -> Result<Option<Range<u64>>> {
        let (name, mut size) = (c_name(name)?, 0);
        match ask!(
            self.driver,
            cuModuleGetGlobal_v2(&mut size, module, name.as_ptr())
        ) {
            Ok(address) => Ok(Some(address..address + size)),
            Err(Status::NOT_FOUND) => Ok(None),
            Err(status) => Err(status),
        }
    }

    /// Calls `keep_waiting` until the work given to the context so far is done, or it says no.
    /// A driver before CUDA 12.5 can only tell of the streams that wait for the default one.
    pub fn wait(&self, mut keep_waiting: impl FnMut() -> bool) -> Result<()> {
        const NO_TIMING: c_uint = 2;
        let driver = self.driver;
        let event = ask!(driver, cuEventCreate(NO_TIMING))?;
        // SAFETY: a live context, its default stream, and an event of ours that is destroyed last.
        unsafe {
            let is_recorded = driver.cuCtxRecordEvent(self.context, event).is_ok();
            let outcome = loop {
                let state = if is_recorded {
                    driver.cuEventQuery(event)
                } else {
                    driver.cuStreamQuery(Stream(0))
                };
                if state != Err(Status::NOT_READY) || !keep_waiting() {
                    break state;
                }
            };
            let _ = driver.cuEventDestroy_v2(event);
            outcome
        }
    }

    /// A stream of our own, so that a copy waits for no kernel.
    fn stream(&self) -> Result<Stream> {
        const NON_BLOCKING: c_uint = 1;
        let stream = match self.stream.get() {
            Some(stream) => stream,
            None => ask!(self.driver, cuStreamCreate(NON_BLOCKING))?,
        };
        self.stream.set(Some(stream));
        Ok(stream)
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let stream = self.stream()?;
        // SAFETY: `bytes` outlives the copy, and the driver checks the device's side.
        unsafe {
            self.driver
                .cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), address, bytes.len(), stream)?;
            self.driver.cuStreamSynchronize(stream)
        }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let stream = self.stream()?;
        // SAFETY: `bytes` outlives the copy, and the driver checks the device's side.
        unsafe {
            self.driver
                .cuMemcpyHtoDAsync_v2(address, bytes.as_ptr(), bytes.len(), stream)?;
            self.driver.cuStreamSynchronize(stream)
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: undoes what `enter` and `stream` did.
        unsafe {
            if let Some(stream) = self.stream.get() {
                let _ = self.driver.cuStreamDestroy_v2(stream);
            }
            let _ = self
                .driver
                .cuThreadExchangeStreamCaptureMode(&mut self.capture_mode);
            let _ = self.driver.cuCtxPopCurrent_v2(&mut self.context);
        }
    }
}
