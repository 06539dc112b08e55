//! The route through the table behind HSA's API, which it lends to the tools that it loads.

use super::calls::{self, TABLE};
use super::shut_down;
use crate::amd::bindings::hsa::abi::{ApiTable, CoreApiTable, HSA_STATUS_SUCCESS, Status};
use crate::amd::bindings::hsa::{Hsa, Library, later_abi};
use crate::amd::life_cycle::{Event, HSA};
use crate::amd::{copies, source};
use crate::guest;
use crate::log::warning;
use crate::os::loaded;
use std::sync::atomic::{AtomicUsize, Ordering};

/// HSA takes every loaded library that has this symbol for a tool, and starts those with lower numbers
/// first. We come after the profilers, some of which replace `hsa_queue_create` and never call the old one.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 1000;

static NEXT_INIT: AtomicUsize = AtomicUsize::new(0);
static NEXT_SHUT_DOWN: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// HSA calls this as it starts, with its own table.
#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(
    table: *mut ApiTable,
    _version: u64,
    _failed: u64,
    _names: usize,
) -> bool {
    let attach = || {
        // SAFETY: HSA lends tools its table, and no other thread uses it yet. The size that the
        // table states is checked before any more of it is read.
        let core = unsafe {
            let core = (*table).core_;
            let [_major, size, ..] = (*core).version;
            (size as usize >= size_of::<CoreApiTable>()).then(|| &mut *core)
        }?;
        // The table lies in the library, whatever that file is called.
        if !Library::find(Some(table.addr()))?.holds(table.addr()) {
            let path = loaded::object_holding(table.addr())?.path;
            copies::warn_of(&String::from_utf8_lossy(&path));
            return None;
        }
        install_hooks(core);
        // SAFETY: it is lent with the rest, and states its size too.
        install_later_hooks(unsafe {
            let extension = (*table).amd_ext_;
            let [_major, size, ..] = *extension;
            std::slice::from_raw_parts_mut(extension.cast(), size as usize / size_of::<usize>())
        });
        HSA.apply(Event::TableLent);
        shut_down::guard_teardown();
        Some(())
    };
    guest::enter(attach).flatten().is_some()
}

fn replace(slot: &mut usize, next: &AtomicUsize, hook: *const ()) {
    next.store(std::mem::replace(slot, hook.addr()), Ordering::Release);
}

fn install_later_hooks(extension: &mut [usize]) {
    for (offset, next, hook) in [
        (
            later_abi::QUEUE_CREATE_OFFSET,
            &calls::NEXT_QUEUES_CREATE,
            calls::hsa_amd_queue_create::<TABLE> as *const (),
        ),
        (
            later_abi::COUNTED_QUEUE_ACQUIRE_OFFSET,
            &calls::NEXT_QUEUE_ACQUIRE,
            calls::hsa_amd_counted_queue_acquire::<TABLE> as _,
        ),
        (
            later_abi::COUNTED_QUEUE_RELEASE_OFFSET,
            &calls::NEXT_QUEUE_RELEASE,
            calls::hsa_amd_counted_queue_release::<TABLE> as _,
        ),
    ] {
        if let Some(slot) = extension.get_mut(offset / size_of::<usize>()) {
            replace(slot, next, hook);
        }
    }
}

fn install_hooks(core: &mut CoreApiTable) {
    replace(&mut core.hsa_init_fn, &NEXT_INIT, hsa_init as _);
    replace(
        &mut core.hsa_shut_down_fn,
        &NEXT_SHUT_DOWN,
        hsa_shut_down as _,
    );
    replace(
        &mut core.hsa_executable_freeze_fn,
        &calls::NEXT_FREEZE,
        calls::hsa_executable_freeze::<TABLE> as _,
    );
    replace(
        &mut core.hsa_executable_destroy_fn,
        &calls::NEXT_DESTROY,
        calls::hsa_executable_destroy::<TABLE> as _,
    );
    replace(
        &mut core.hsa_queue_create_fn,
        &calls::NEXT_QUEUE_CREATE,
        calls::hsa_queue_create::<TABLE> as _,
    );
    replace(
        &mut core.hsa_queue_destroy_fn,
        &calls::NEXT_QUEUE_DESTROY,
        calls::hsa_queue_destroy::<TABLE> as _,
    );
}

/// HSA calls this in its last shut-down, and then restores its table.
#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    HSA.apply(Event::TableReturned);
    guest::enter(|| {
        if !HSA.get().is_closed() && !Hsa::bound().is_some_and(Hsa::is_started) {
            warning!(
                "HSA was shut down without our seeing it, so the device counts that were not yet written are lost"
            );
        }
        shut_down::drain_and_close();
        source::forget_everything();
    });
}

/// # Safety
/// `OnLoad` must have saved a function without arguments in `next`.
unsafe fn call(next: &AtomicUsize) -> Status {
    type Next = unsafe extern "C" fn() -> Status;
    // SAFETY: by this function's contract, the word is the address of such a function.
    unsafe { std::mem::transmute::<usize, Next>(next.load(Ordering::Acquire))() }
}

unsafe extern "C" fn hsa_init() -> Status {
    // SAFETY: `OnLoad` saved the entry that this replaces.
    let status = unsafe { call(&NEXT_INIT) };
    if status == HSA_STATUS_SUCCESS {
        HSA.apply(Event::UserCame);
    }
    status
}

/// Drains ahead of the last shut-down. `OnUnload` would be the place for that, but ROCm 7.2 calls it
/// when it already refuses every call, and the counts of the executables still alive would be lost.
unsafe extern "C" fn hsa_shut_down() -> Status {
    let before = HSA.apply(Event::UserLeaving);
    let has_closed = before.users() <= 1
        && !before.is_closed()
        && guest::enter(shut_down::drain_and_close).is_some();
    // SAFETY: `OnLoad` saved the entry that this replaces.
    let status = unsafe { call(&NEXT_SHUT_DOWN) };
    // Without an `OnUnload` it was not the last after all: we miss a user that raced with the first
    // start, or that is another tool.
    if has_closed && HSA.get().users() > 0 {
        HSA.apply(Event::Reopen);
    }
    status
}
