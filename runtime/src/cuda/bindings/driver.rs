//! The driver's library, and the questions that need no current context.

use super::abi::*;
use super::queries::Queries;
use super::status::{Result, answer};
use crate::os::library::KeptLibrary;
use once_cell::race::OnceBox;
use std::ffi::{CStr, CString};

/// How the library's file name begins.
pub const LIBRARY: &str = "libcuda.so";

macro_rules! from_raw {
    ($($name:ident),*) => {$(
        impl $name {
            /// # Safety
            /// `handle` must be one of this kind that the driver gave out. Once its object has been
            /// destroyed, it may only be compared, or for a context, be asked for its id.
            pub const unsafe fn from_raw(handle: usize) -> Self {
                Self(handle)
            }
        }
    )*};
}
from_raw!(CuContext, CuGreenContext, CuModule, CuLibrary, CuStream);

pub struct Driver {
    library: KeptLibrary,
    pub(super) functions: Functions,
    /// It is older than CUDA 12.0.
    pub is_too_old: bool,
}

static DRIVER: OnceBox<Driver> = OnceBox::new();

impl Driver {
    /// `None` until the program has loaded it. The caller must hold none of our locks.
    pub fn find() -> Option<&'static Self> {
        let bind = || {
            let library = KeptLibrary::open(LIBRARY, None)?;
            let functions = Functions::bind(&library).ok()?;
            let is_too_old = library.address_of(c"cuLibraryLoadData").is_none();
            Some(Box::new(Self {
                library,
                functions,
                is_too_old,
            }))
        };
        DRIVER.get_or_try_init(|| bind().ok_or(())).ok()
    }

    /// What `find` has found.
    pub fn bound() -> Option<&'static Self> {
        DRIVER.get()
    }

    pub fn imported_address_of(&self, name: &CStr) -> Option<usize> {
        self.library.imported_address_of(name, |_| false)
    }

    pub fn device_of_green(&self, green: CuGreenContext) -> Result<Device> {
        // SAFETY: the green context exists, by the contract of `from_raw`, and it only writes its answer.
        self.device_of(answer(|context| unsafe {
            (self.functions.cuCtxFromGreenCtx)(context, green)
        })?)
    }

    /// To answer, the driver may unpack or compile the library.
    pub fn library_has_kernel(&self, library: CuLibrary, name: &str) -> bool {
        let find = self.functions.cuLibraryGetKernel;
        CString::new(name).is_ok_and(|name| {
            // SAFETY: the library is loaded, by the contract of `from_raw`, and the name is a C string.
            answer(|kernel| unsafe { find(kernel, library, name.as_ptr()) }).is_ok()
        })
    }

    /// The module's context must be the current one.
    pub fn module_has_kernel(&self, module: CuModule, name: &str) -> bool {
        let find = self.functions.cuModuleGetFunction;
        CString::new(name).is_ok_and(|name| {
            // SAFETY: the module is loaded, by the contract of `from_raw`, and the name is a C string.
            answer(|kernel| unsafe { find(kernel, module, name.as_ptr()) }).is_ok()
        })
    }
}

impl Queries for Driver {
    fn device_count(&self) -> Result<Device> {
        // SAFETY: it only writes its answer.
        answer(|count| unsafe { (self.functions.cuDeviceGetCount)(count) })
    }

    fn has_primary_context(&self, device: Device) -> Result<bool> {
        let get_state = self.functions.cuDevicePrimaryCtxGetState;
        // SAFETY: it only writes its two answers, and checks the device's number.
        answer(|active| unsafe { get_state(device, &mut 0, active) }).map(|active| active != 0)
    }

    fn primary_context(&self, device: Device) -> Result<CuContext> {
        let driver = &self.functions;
        // SAFETY: it only writes its answer, and checks the device's number.
        let context =
            answer(|context| unsafe { (driver.cuDevicePrimaryCtxRetain)(context, device) })?;
        // SAFETY: it gives back the reference just taken, and leaves the program's.
        unsafe { (driver.cuDevicePrimaryCtxRelease_v2)(device) }.check()?;
        Ok(context)
    }

    fn context_of(&self, stream: CuStream) -> Result<CuContext> {
        // SAFETY: the stream exists, by the contract of `from_raw`, and it only writes its answer.
        let context = answer(|context| unsafe {
            match stream == CuStream::default() {
                // This succeeds without a context too. `compute-sanitizer` reports every call that fails.
                true => (self.functions.cuCtxGetCurrent)(context),
                false => (self.functions.cuStreamGetCtx)(stream, context),
            }
        })?;
        (context != CuContext::default())
            .then_some(context)
            .ok_or(CUDA_ERROR_INVALID_CONTEXT)
    }

    fn is_green(&self, stream: CuStream) -> bool {
        // SAFETY: the stream exists, by the contract of `from_raw`, and it only writes its answer.
        answer(|green| unsafe { (self.functions.cuStreamGetGreenCtx)(stream, green) })
            .is_ok_and(|green| green != CuGreenContext::default())
    }

    fn device_of(&self, mut context: CuContext) -> Result<Device> {
        let driver = &self.functions;
        // SAFETY: the context exists, by the contract of `from_raw`, and is popped again.
        unsafe {
            (driver.cuCtxPushCurrent_v2)(context).check()?;
            let device = answer(|device| (driver.cuCtxGetDevice)(device));
            (driver.cuCtxPopCurrent_v2)(&mut context);
            device
        }
    }

    fn context_id(&self, context: CuContext) -> Result<u64> {
        // SAFETY: the handle came from the driver, which has an error for a context that is destroyed.
        answer(|id| unsafe { (self.functions.cuCtxGetId)(context, id) })
    }
}
