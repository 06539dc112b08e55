//! MemorySanitizer does not see our stores, so it would take what we give the C library for
//! uninitialised, and end the program.
#![allow(unsafe_code)]

// Stable Rust has no weak references. Both addresses are null in a program without that sanitizer.
std::arch::global_asm!(
    ".weak __msan_scoped_disable_interceptor_checks, __msan_scoped_enable_interceptor_checks",
    ".pushsection .data.rel.ro.gpu_pgo_msan, \"aw\"",
    ".balign 8",
    ".globl gpu_pgo_msan",
    ".hidden gpu_pgo_msan",
    "gpu_pgo_msan:",
    ".quad __msan_scoped_disable_interceptor_checks, __msan_scoped_enable_interceptor_checks",
    ".popsection",
);

// SAFETY: the table above, which only the loader writes. The functions count in a thread-local.
unsafe extern "C" {
    safe static gpu_pgo_msan: [Option<extern "C" fn()>; 2];
}

/// Runs `work`, which must not unwind, without those checks on this thread.
pub fn unchecked<T>(work: impl FnOnce() -> T) -> T {
    let [Some(disable), Some(enable)] = gpu_pgo_msan else {
        return work();
    };
    disable();
    let result = work();
    enable();
    result
}
