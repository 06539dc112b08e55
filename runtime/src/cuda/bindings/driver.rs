//! The driver's library, and the questions that need no current context.

use super::abi::*;
use super::queries::Queries;
use super::status::{Result, answer};
use crate::os::library::KeptLibrary;
use crate::os::loaded;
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
from_raw!(CuContext, CuModule, CuLibrary);

pub struct Driver {
    library: KeptLibrary,
    pub(super) functions: Functions,
}

impl Driver {
    /// `None` until the program has loaded it.
    pub fn get() -> Option<&'static Self> {
        static DRIVER: OnceBox<Driver> = OnceBox::new();
        let bind = || {
            let library = KeptLibrary::open(LIBRARY, None)?;
            let functions = Functions::bind(&library).ok()?;
            Some(Box::new(Self { library, functions }))
        };
        DRIVER.get_or_try_init(|| bind().ok_or(())).ok()
    }

    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        self.library.address_of(name)
    }

    /// What an import of `name` gets, which may be in a library that was loaded ahead of the driver.
    /// An address in the executable is passed over, since it only leads to the executable's own import.
    pub fn imported_address_of(&self, name: &CStr) -> Option<usize> {
        let first = KeptLibrary::global_scope().address_of(name);
        first
            .filter(|&address| !loaded::is_in_executable(address))
            .or_else(|| self.address_of(name))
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

    fn current_context(&self) -> Result<CuContext> {
        // SAFETY: it only writes its answer.
        answer(|context| unsafe { (self.functions.cuCtxGetCurrent)(context) })
    }

    fn device_of_green_context(&self) -> Option<Device> {
        let (driver, default_stream) = (&self.functions, CuStream::default());
        // SAFETY: a null stream is the current context's default one, and it only writes its answer.
        let green = answer(|green| unsafe { (driver.cuStreamGetGreenCtx)(default_stream, green) });
        if green.ok()? == CuGreenContext::default() {
            return None;
        }
        // SAFETY: it only writes its answer.
        answer(|device| unsafe { (driver.cuCtxGetDevice)(device) }).ok()
    }

    fn context_id(&self, context: CuContext) -> Result<u64> {
        // SAFETY: the handle came from the driver, which has an error for a context that is destroyed.
        answer(|id| unsafe { (self.functions.cuCtxGetId)(context, id) })
    }

    fn library_has_kernel(&self, library: CuLibrary, name: &str) -> bool {
        let find = self.functions.cuLibraryGetKernel;
        CString::new(name).is_ok_and(|name| {
            // SAFETY: the library is loaded, by the contract of `from_raw`, and the name is a C string.
            answer(|kernel| unsafe { find(kernel, library, name.as_ptr()) }).is_ok()
        })
    }

    fn module_has_kernel(&self, module: CuModule, name: &str) -> bool {
        let find = self.functions.cuModuleGetFunction;
        CString::new(name).is_ok_and(|name| {
            // SAFETY: the module is loaded, by the contract of `from_raw`, and the name is a C string.
            answer(|kernel| unsafe { find(kernel, module, name.as_ptr()) }).is_ok()
        })
    }
}
