//! The functions that `--wrap` sends here; `link-flags.txt` lists them.

use crate::interface::{UNIT_TABLE_PREFIX, event};
use crate::{announce, send};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::{null, null_mut};
use core::sync::atomic::{AtomicPtr, Ordering};

/// Defines `__wrap_NAME` for this module alone. The body gets a closure that calls the real
/// function, or gives 0 in a link that has none.
macro_rules! wrap {
    (fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, |$real:ident| $body:expr) => {
        core::arch::global_asm!(
            concat!(".hidden __wrap_", stringify!($name)),
            concat!(".weak __real_", stringify!($name)),
            ".pushsection .data.rel.ro.gpu_pgo_real, \"aw\"",
            ".balign 8",
            concat!(".globl gpu_pgo_real", stringify!($name)),
            concat!(".hidden gpu_pgo_real", stringify!($name)),
            concat!("gpu_pgo_real", stringify!($name), ": .quad __real_", stringify!($name)),
            ".popsection",
        );

        #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
        #[allow(non_snake_case)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            unsafe extern "C" {
                #[link_name = concat!("gpu_pgo_real", stringify!($name))]
                static REAL: Option<unsafe extern "C" fn($($type),*) -> $result>;
            }
            // SAFETY: the real function has this signature, and gets its caller's arguments.
            let $real = || unsafe { REAL.map(|real| real($($argument),*)) }.unwrap_or_default();
            $body
        }
    };
}

type Pointer = *mut c_void;

wrap!(fn __llvm_profile_write_file() -> c_int, |real| {
    announce(event::COLLECT);
    real()
});

wrap!(fn __llvm_profile_dump() -> c_int, |real| {
    announce(event::DUMP);
    real()
});

wrap!(fn __llvm_profile_reset_counters() -> (), |real| {
    announce(event::RESET);
    real()
});

wrap!(fn __llvm_profile_set_filename(pattern: *const c_char) -> (), |real| {
    real();
    // SAFETY: the caller passes a C string or null.
    unsafe { send(event::SET_FILE_NAME, pattern.cast(), null()) };
});

// A shadow is registered by address alone. Its name is what tells, without asking HIP, whether its
// image is on a device.
wrap!(
    fn __hipRegisterVar(
        fat_binary: Pointer, shadow: Pointer, host_name: Pointer, name: *const c_char,
        is_external: c_int, size: usize, is_constant: c_int, is_global: c_int
    ) -> (),
    |real| {
        let prefix = UNIT_TABLE_PREFIX;
        // SAFETY: HIP requires `name` to be a C string.
        unsafe {
            if libc::strncmp(name, prefix.as_ptr(), prefix.count_bytes()) == 0 {
                send(event::TABLE_NAME, shadow, name.cast());
            }
        }
        real()
    }
);

// A compressed image is loaded from the heap. One kernel's name is enough to trace it to us.
wrap!(
    fn __hipRegisterFunction(
        fat_binary: Pointer, stub: Pointer, device_function: Pointer, name: *const c_char,
        thread_limit: c_int, thread: Pointer, block: Pointer, block_size: Pointer,
        grid_size: Pointer, wave_size: Pointer
    ) -> c_int,
    |real| {
        static LAST_FAT_BINARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        if LAST_FAT_BINARY.swap(fat_binary, Ordering::Relaxed) != fat_binary {
            // SAFETY: HIP requires `name` to be a C string.
            unsafe { send(event::KERNEL_NAME, name.cast(), null()) };
        }
        real()
    }
);
