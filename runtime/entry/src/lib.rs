//! The staticlib that programs link. It holds the C API and passes each call to the runtime's
//! core, which it carries as bytes and loads once for the whole process. So the hooks outlive any
//! `dlclose`, and all modules share one record of what has been written.
#![allow(unsafe_code)]

mod api;
mod load;
mod wrapped;

use core::ffi::{c_int, c_void};
use core::ptr::{null, null_mut};
use core::sync::atomic::{AtomicPtr, Ordering};
use gpu_pgo_contract::core_events::{CoreFunction, HostModule, event};

/// Assembly for the address that a symbol has in this module, or null.
macro_rules! weak_address {
    ($name:expr) => {
        concat!(".weak ", $name, "\n.hidden ", $name, "\n.quad ", $name)
    };
}

// Stable Rust has no weak references, so the description of this module is assembly. The note
// tells `gpu-pgo doctor` that the runtime is linked, and survives stripping.
core::arch::global_asm!(
    ".pushsection .data.rel.ro.gpu_pgo_module, \"aw\"",
    ".balign 8",
    ".globl __gpu_pgo_module",
    ".hidden __gpu_pgo_module",
    "__gpu_pgo_module: .quad {size}",
    weak_address!("__llvm_profile_get_filename"),
    weak_address!("__llvm_profile_filename"),
    weak_address!(gpu_pgo_contract::preloaded_symbol!()),
    ".weak __real___llvm_profile_write_file",
    ".quad __real___llvm_profile_write_file",
    weak_address!("__llvm_profile_is_continuous_mode_enabled"),
    weak_address!("__llvm_profile_get_version"),
    weak_address!("__llvm_profile_begin_data"),
    weak_address!("__llvm_profile_end_data"),
    weak_address!("__llvm_profile_begin_counters"),
    weak_address!("__llvm_profile_end_counters"),
    ".popsection",
    concat!(".pushsection \"", gpu_pgo_contract::runtime_note_section!(), "\", \"aR\", %note"),
    ".balign 4",
    ".long 8, 0, 1",
    ".asciz \"gpu-pgo\"",
    ".popsection",
    size = const size_of::<HostModule>(),
);

unsafe extern "C" {
    static __gpu_pgo_module: HostModule;
}

static CORE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// # Safety
/// The pointers must be what `event` calls for.
unsafe fn send(event: u32, first: *const c_void, second: *const c_void) -> c_int {
    // SAFETY: `CORE` is null or the core's function, which is never unloaded.
    let core: Option<CoreFunction> = unsafe { core::mem::transmute(CORE.load(Ordering::Acquire)) };
    // SAFETY: the module's description is ours, and the caller vouches for the rest.
    core.map_or(-1, |core| unsafe {
        core(&raw const __gpu_pgo_module, event, first, second)
    })
}

fn announce(event: u32) -> c_int {
    // SAFETY: every event takes null pointers.
    unsafe { send(event, null(), null()) }
}

extern "C" fn open() {
    CORE.store(load::core(), Ordering::Release);
    announce(event::OPEN);
    // SAFETY: `atexit` ties the handler to this module, so it also runs at `dlclose`.
    unsafe { libc::atexit(close) };
}

extern "C" fn close() {
    announce(event::CLOSE);
}

/// Programs may use priorities from 101, so `open` runs before all their constructors, and `close`
/// after all their destructors.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static CONSTRUCTOR: extern "C" fn() = open;
