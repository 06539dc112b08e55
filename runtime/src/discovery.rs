//! Looks for GPU runtimes, and puts our hooks into the libraries that may call them.
//!
//! A runtime may be loaded at any time, and need not tell us. So we look again as each module opens,
//! at each drain, as the exit begins, and whenever a program asks a library for a symbol, which is
//! what follows nearly every `dlopen`. `dlopen` itself cannot be hooked: where it searches depends on
//! who calls it.
#![allow(unsafe_code)]

use crate::os::loaded::Object;
use crate::os::patch::{self, Redirect};
use crate::os::threads;
use crate::{amd, cuda, guest, triggers};
use std::ffi::{CStr, c_char, c_void};

/// Costs next to nothing unless a library has been loaded. Call it from outside our locks.
pub fn look_again() {
    let redirects = || {
        let mut all = amd::hooks::redirects();
        all.extend(cuda::hooks::redirects());
        all.extend(triggers::quick_exit::redirects());
        #[cfg(target_arch = "x86_64")]
        all.extend(Redirect::around(c"dlsym", libc::dlsym as _, look_up as _));
        all
    };
    // SAFETY: each hook does what the function of its name does, and the core is never unloaded.
    unsafe { patch::newcomers(&is_caller, &redirects) };
    cuda::hooks::look_for_start();
}

fn is_caller(object: &Object) -> bool {
    let is_core = object.holds((look_again as *const ()).addr());
    !is_core && !object.is_named(cuda::hooks::DRIVER)
}

/// The main thread's own destructors are the first thing that `exit` runs. So a GPU runtime that
/// nothing has shown us until then is still found before it is torn down.
pub fn look_again_as_exit_begins() {
    struct AtExit;
    impl Drop for AtExit {
        fn drop(&mut self) {
            let _ = guest::try_enter(look_again);
        }
    }
    thread_local!(static AT_EXIT: AtExit = const { AtExit });
    if threads::is_main_thread() {
        let _ = AT_EXIT.try_with(|_| ());
    }
}

/// Stands in for `dlsym`. Without a library's handle the call goes on by a jump, since what
/// `RTLD_DEFAULT` (0) and `RTLD_NEXT` (-1) find depends on the return address.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn look_up(library: *mut c_void, name: *const c_char) -> *mut c_void {
    std::arch::naked_asm!(
        "endbr64",
        "lea rax, [rdi + 1]",
        "cmp rax, 1",
        "ja {in_library}",
        "jmp qword ptr [rip + {dlsym}@GOTPCREL]",
        in_library = sym look_up_in_library,
        dlsym = sym libc::dlsym,
    )
}

#[cfg(target_arch = "x86_64")]
unsafe extern "C" fn look_up_in_library(library: *mut c_void, name: *const c_char) -> usize {
    // This comes first, so that `dlerror` tells of the program's own call.
    let _ = guest::try_enter(look_again);
    // SAFETY: these are the arguments of the program's call to `dlsym`.
    let (real, name) = unsafe { (libc::dlsym(library, name), CStr::from_ptr(name)) };
    cuda::hooks::intercept(name, amd::hooks::intercept(name, real.expose_provenance()))
}
