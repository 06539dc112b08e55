//! Hooks on the CUDA driver's contexts, modules and libraries. None is on the path of a launch.
//!
//! A caller gets a driver function in one of three ways, and each is made to give it the hook: an
//! import, `dlsym`, or `cuGetProcAddress`. The CUDA runtime, static or shared, uses the last two.
#![allow(unsafe_code)]

mod calls;
mod stand_ins;

use crate::cuda::bindings::{self as cuda, Driver};
use crate::cuda::source::Cuda;
use crate::modules;
use crate::os::loaded;
use crate::os::loaded::callers::{self, Caller};
use crate::source::Source;
use calls::Call;
use std::ffi::{CStr, CString, c_char, c_void};

const RUNTIME: &str = "libcudart";

pub fn module_opened(is_first: bool) {
    redirect_imports();
    // A CUDA runtime that started before we were loaded has its driver functions already.
    if let Some(driver) = Driver::get().filter(|_| is_first) {
        let pair = |name: CString| {
            driver
                .address_of(&name)
                .map(|real| (real, stand_ins::intercept(&name, real)))
        };
        let replacements: Vec<_> = Call::exported_names().filter_map(pair).collect();
        let may_hold_runtime = |caller: &Caller| caller.is_executable || caller.is_named(RUNTIME);
        // SAFETY: a stand-in does what its function does, and is never unloaded.
        unsafe { callers::patch_pointers(&may_hold_runtime, &replacements) };
    }
}

fn redirect_imports() {
    // Reading an object's imports takes time, so until the driver runs, only those that are likely
    // to start it are read.
    let modules = modules::module_ids();
    let is_likely = |caller: &Caller| {
        caller.is_executable
            || caller.is_named(RUNTIME)
            || caller.needs(cuda::LIBRARY)
            || modules.iter().any(|&module| caller.holds(module))
    };
    let is_exempt = |caller: &Caller| {
        caller.holds((module_opened as *const ()).addr()) || caller.is_named(cuda::LIBRARY)
    };
    let is_wanted =
        |caller: &Caller| (Cuda.is_started() || is_likely(caller)) && !is_exempt(caller);

    let driver = Driver::get();
    let names: Vec<CString> = driver.iter().flat_map(|_| Call::exported_names()).collect();
    let mut replacements: Vec<(&CStr, usize)> = (names.iter())
        .filter_map(|name| {
            Some((
                &**name,
                stand_ins::intercept(name, driver?.imported_address_of(name)?),
            ))
        })
        .collect();
    // If our own `dlsym` led through the executable's import, its stand-in would call itself.
    #[cfg(target_arch = "x86_64")]
    if !loaded::is_in_executable((libc::dlsym as *const ()).addr()) {
        replacements.push((c"dlsym", (look_up as *const ()).addr()));
    }
    // SAFETY: each replacement does what the function of that name does, and is never unloaded.
    unsafe { callers::patch_imports(&is_wanted, &replacements) };
}

/// Stands in for `dlsym`. What `RTLD_DEFAULT` and `RTLD_NEXT` find depends on the return address,
/// so they, and every name that does not start with "cu", go on by a jump.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn look_up(library: *mut c_void, name: *const c_char) -> *mut c_void {
    std::arch::naked_asm!(
        "endbr64",
        "lea rax, [rdi + 1]",
        "cmp rax, 1",
        "jbe 2f",
        "cmp byte ptr [rsi], {c}",
        "jne 2f",
        "cmp byte ptr [rsi + 1], {u}",
        "je {in_library}",
        "2: jmp qword ptr [rip + {dlsym}@GOTPCREL]",
        c = const b'c',
        u = const b'u',
        in_library = sym look_up_in_library,
        dlsym = sym libc::dlsym,
    )
}

#[cfg(target_arch = "x86_64")]
unsafe extern "C" fn look_up_in_library(library: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: these are the arguments of the program's call to `dlsym`.
    unsafe {
        stand_ins::intercept(
            CStr::from_ptr(name),
            libc::dlsym(library, name).expose_provenance(),
        )
    }
}
