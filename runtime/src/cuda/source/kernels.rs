//! The instrumented kernels that the program can launch in any context, and where it has.
//!
//! Every launch looks here, so this has a lock of its own, under which nothing is called.

use super::load::Code;
use crate::os::threads::{Guard, holds_a_lock, lock};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

struct Kernel {
    /// A library's `CUkernel`, or the address of a stub.
    handle: usize,
    code: Code,
    context_ids: Vec<u64>,
}

/// Sorted by handle.
static KERNELS: Mutex<Vec<Kernel>> = Mutex::new(Vec::new());

/// Spares the launches of a program that has none the lock.
static HAS_ANY: AtomicBool = AtomicBool::new(false);

fn locate(handle: usize) -> (Guard<'static, Vec<Kernel>>, Result<usize, usize>) {
    let kernels = lock(&KERNELS);
    let place = kernels.binary_search_by_key(&handle, |kernel| kernel.handle);
    (kernels, place)
}

pub fn add(handle: usize, code: Code) {
    let kernel = Kernel {
        handle,
        code,
        context_ids: Vec::new(),
    };
    match locate(handle) {
        (kernels, Ok(index)) if kernels[index].code == code => {}
        (mut kernels, Ok(index)) => kernels[index] = kernel,
        (mut kernels, Err(index)) => kernels.insert(index, kernel),
    }
    HAS_ANY.store(true, Ordering::Release);
}

pub fn forget(code: Code) {
    lock(&KERNELS).retain(|kernel| kernel.code != code);
}

pub fn has(handle: usize) -> bool {
    HAS_ANY.load(Ordering::Acquire) && !holds_a_lock() && locate(handle).1.is_ok()
}

/// The kernel's code, unless `launched` has been called for it in that context.
pub fn code_if_new(handle: usize, context_id: u64) -> Option<Code> {
    let (kernels, place) = locate(handle);
    let kernel = &kernels[place.ok()?];
    (!kernel.context_ids.contains(&context_id)).then_some(kernel.code)
}

pub fn launched(handle: usize, context_id: u64) {
    if let (mut kernels, Ok(index)) = locate(handle) {
        kernels[index].context_ids.push(context_id);
    }
}
