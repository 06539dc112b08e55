//! The functions of libc and libdrm that this library replaces. Each passes on any call that is not
//! about an emulated GPU.
//!
//! On x86-64 and AArch64 Linux a variadic argument is passed like a fixed one, which lets `open` and
//! `ioctl` be defined with three.
#![allow(unsafe_code)]

/// Declares `next::name()`, the definition that ours hides, for each function.
macro_rules! hidden_definitions {
    ($($name:ident: $type:ty;)*) => {
        #[allow(non_snake_case)]
        pub(super) mod next {
            use super::*;

            $(pub fn $name() -> $type {
                static ADDRESS: $crate::interpose::Symbol =
                    $crate::interpose::Symbol::new(concat!(stringify!($name), "\0"));
                // SAFETY: the address is that of the C function with this name and type.
                unsafe { std::mem::transmute::<*mut std::ffi::c_void, $type>(ADDRESS.get()) }
            })*

            #[allow(dead_code, reason = "libdrm is not loaded yet when libc's functions are looked up")]
            pub fn resolve_all() {
                $($name();)*
            }
        }
    };
}

mod device;
mod directories;
mod drm;
mod drm_buffers;
mod files;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use gpu_pgo_emulator_settings::Settings;

use crate::driver::Driver;
use crate::sys::{self, Errno};
use crate::{report, rocm};

/// Null until `/dev/kfd` is opened. It is never freed: the program uses its GPUs until its last exit handler.
static DRIVER: AtomicPtr<Driver> = AtomicPtr::new(ptr::null_mut());

/// The driver of this process, or of the one from which it was forked.
fn any_driver() -> Option<&'static Driver> {
    // SAFETY: the pointer is null or a leaked box.
    unsafe { DRIVER.load(Ordering::Acquire).as_ref() }
}

fn own_driver() -> Option<&'static Driver> {
    any_driver().filter(|driver| !driver.is_inherited())
}

/// This process's driver, which the first call makes. It takes no lock, which a fork could leave held.
fn start_driver() -> Result<&'static Driver, Errno> {
    loop {
        let previous = DRIVER.load(Ordering::Acquire);
        if let Some(driver) = own_driver() {
            return Ok(driver);
        }
        let new = Box::into_raw(Box::new(Driver::new(settings())?));
        if DRIVER
            .compare_exchange(previous, new, Ordering::AcqRel, Ordering::Acquire)
            .is_err()
        {
            // SAFETY: no other thread has seen this box.
            drop(unsafe { Box::from_raw(new) });
        } else {
            rocm::warn_of_unknown_chips(&settings().gpus);
        }
    }
}

fn settings() -> Settings {
    match any_driver() {
        Some(driver) => driver.settings.clone(),
        None => Settings::from_environment().unwrap_or_else(|why| report::fatal(why)),
    }
}

/// The value, or `failure` with `errno` set.
fn or_errno<T>(result: Result<T, Errno>, failure: T) -> T {
    result.unwrap_or_else(|errno| {
        sys::set_errno(errno);
        failure
    })
}

/// # Safety
/// `path` must be null or a C string that outlives the result.
unsafe fn path_bytes<'a>(path: *const c_char) -> &'a [u8] {
    if path.is_null() {
        return b"";
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(path) }.to_bytes()
}

/// The definition of a function that ours hides, found at its first use.
struct Symbol {
    name_with_nul: &'static str,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    const fn new(name_with_nul: &'static str) -> Self {
        Self {
            name_with_nul,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    fn get(&self) -> *mut c_void {
        let mut address = self.address.load(Ordering::Relaxed);
        if address.is_null() {
            address = self.find();
            self.address.store(address, Ordering::Relaxed);
        }
        address
    }

    fn find(&self) -> *mut c_void {
        let name = self.name_with_nul.as_ptr().cast();
        // SAFETY: `name` is a C string.
        let address = unsafe { libc::dlsym(libc::RTLD_NEXT, name) };
        if !address.is_null() {
            return address;
        }
        // A graphics driver brings libdrm in privately, where RTLD_NEXT does not look.
        // SAFETY: both names are C strings, and the library is loaded already or not at all.
        let address = unsafe {
            let library = libc::dlopen(
                c"libdrm_amdgpu.so.1".as_ptr(),
                libc::RTLD_LAZY | libc::RTLD_NOLOAD,
            );
            if library.is_null() {
                library
            } else {
                libc::dlsym(library, name)
            }
        };
        if address.is_null() {
            report::fatal(format_args!(
                "no library defines {}",
                self.name_with_nul.trim_end_matches('\0')
            ));
        }
        address
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

/// Finds libc's definitions at once. `dlsym` takes the loader's lock, which a later caller, such as a
/// forked child, may never get.
extern "C" fn on_load() {
    device::next::resolve_all();
    directories::next::resolve_all();
    files::next::resolve_all();
}

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;

/// Has the statistics written last of all. Other libraries' destructors follow this one and may use a
/// GPU, but an exit handler that is added now follows them all.
extern "C" fn on_exit() {
    unsafe extern "C" {
        fn __cxa_atexit(
            handler: extern "C" fn(*mut c_void),
            argument: *mut c_void,
            library: *mut c_void,
        ) -> c_int;
    }
    extern "C" fn write_statistics(_: *mut c_void) {
        own_driver().map(Driver::write_statistics);
    }
    if own_driver().is_some_and(|driver| driver.settings.statistics.is_some()) {
        // SAFETY: a preloaded library stays mapped until the process ends.
        unsafe { __cxa_atexit(write_statistics, ptr::null_mut(), ptr::null_mut()) };
    }
}

/// One of the counts of `--stats` so far, summed over the GPUs. A benchmark finds this with `dlsym`.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn gpu_pgo_emulator_count(name: *const c_char) -> u64 {
    // SAFETY: as the caller promises.
    let wanted = unsafe { path_bytes(name) };
    let gpus = own_driver().into_iter().flat_map(|driver| &driver.gpus);
    let counts = gpus.flat_map(|gpu| gpu.statistics.by_name());
    counts
        .filter(|(name, _)| name.as_bytes() == wanted)
        .map(|(_, count)| count)
        .sum()
}
