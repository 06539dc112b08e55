//! The functions that `--wrap` sends here; `link-flags.txt` lists them.

use crate::{announce, send};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::{null, null_mut};
use core::sync::atomic::{AtomicPtr, Ordering};
use gpu_pgo_contract::core_events::event;
use gpu_pgo_contract::tables::SectionTable;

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

/// The host's failure, or else the device's.
fn either(device: c_int, host: c_int) -> c_int {
    if host != 0 { host } else { device }
}

wrap!(fn __llvm_profile_write_file() -> c_int, |real| {
    // SAFETY: the pointer is only compared with null.
    let device = unsafe { send(event::COLLECT, core::ptr::dangling(), null()) };
    either(device, real())
});

wrap!(fn __llvm_profile_dump() -> c_int, |real| either(announce(event::DUMP), real()));

wrap!(fn __llvm_profile_reset_counters() -> (), |real| {
    announce(event::RESET);
    real()
});

wrap!(fn __llvm_profile_set_filename(pattern: *const c_char) -> (), |real| {
    real();
    // SAFETY: the caller passes a C string or null.
    unsafe { send(event::SET_FILE_NAME, pattern.cast(), null()) };
});

// Tells the core the name of each table's shadow, which clang registers with us by address alone. By the
// name, the core can see whether the image is on a device without asking HIP.
wrap!(
    fn __hipRegisterVar(
        fat_binary: Pointer, shadow: Pointer, host_name: Pointer, name: *const c_char,
        is_external: c_int, size: usize, is_constant: c_int, is_global: c_int
    ) -> (),
    |real| {
        let prefix = SectionTable::UNIT_SYMBOL_PREFIX;
        // SAFETY: HIP requires `name` to be a C string, and no more of the prefix is read than it has.
        unsafe {
            if libc::strncmp(name, prefix.as_ptr().cast(), prefix.len()) == 0 {
                send(event::TABLE_NAME, shadow, name.cast());
            }
        }
        real()
    }
);

// Tells the core one kernel of each fat binary. That traces an image to this module when its address does
// not, as with a compressed one, which HIP unpacks on the heap.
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
