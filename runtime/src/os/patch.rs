//! Sends the calls that chosen objects make to functions of our own.

use super::loaded::{self, Object};
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// How often a patch starts again because another thread has loaded more. The next one catches up.
const MOST_ATTEMPTS: usize = 8;

/// Chooses the objects to patch. It runs under a lock of the dynamic loader's.
pub type Filter<'a> = &'a dyn Fn(&Object) -> bool;

/// Chooses import slots by their object and by the address that they hold, under the same lock.
pub type SlotFilter = Box<dyn Fn(&Object, usize) -> bool>;

/// The function that callers get for an imported name.
pub struct Redirect {
    pub name: CString,
    pub function: usize,
    /// For a name that several libraries define.
    pub only_for: Option<SlotFilter>,
}

impl Redirect {
    /// For a `hook` that calls `real`, our own import of `name`. There is none if that leads through
    /// the executable's import, where the hook would call itself. A program that is not
    /// position-independent brings that about by taking the function's address.
    pub fn around(name: &CStr, real: *const (), hook: *const ()) -> Option<Self> {
        (!loaded::is_in_executable(real.addr())).then(|| Self {
            name: name.into(),
            function: hook.addr(),
            only_for: None,
        })
    }
}

/// Fills the import slots of the objects that have been loaded since the last call. If there are
/// any, it first asks for the `redirects`, under no lock.
///
/// # Safety
/// Each redirect must be to a function that can stand in for the one named, for ever.
pub unsafe fn newcomers(is_wanted: Filter, redirects: &dyn Fn() -> Vec<Redirect>) {
    static PATCHED_LOADS: AtomicU64 = AtomicU64::new(0);
    for _ in 0..MOST_ATTEMPTS {
        let (patched, loads) = (
            PATCHED_LOADS.load(Ordering::Acquire),
            loaded::loads_so_far(),
        );
        if patched >= loads {
            return;
        }
        // An object is listed before it is relocated. To seal its slots then would crash the loader.
        loaded::wait_for_loader();
        let redirects = redirects();
        let mut patch = |object: &Object| {
            for (name, slot) in is_wanted(object)
                .then(|| object.imports())
                .into_iter()
                .flatten()
            {
                // SAFETY: an import's slot is aligned and mapped.
                let held = || unsafe { AtomicUsize::from_ptr(slot as _) }.load(Ordering::Relaxed);
                let is_meant = |redirect: &&Redirect| {
                    *redirect.name == *name
                        && (redirect.only_for.as_ref()).is_none_or(|test| test(object, held()))
                };
                if let Some(redirect) = redirects.iter().find(is_meant) {
                    // SAFETY: the slot is the object's own for `name`, which the function may stand in for.
                    unsafe { fill_slot(object, slot, redirect.function) };
                }
            }
        };
        if loaded::for_each_between(patched..loads, &mut patch) {
            PATCHED_LOADS.fetch_max(loads, Ordering::Release);
        }
    }
}

/// # Safety
/// `address` must be that of a function pointer in a writable segment of `object`, and `function`
/// must be able to stand in for the one there.
unsafe fn fill_slot(object: &Object, address: usize, function: usize) {
    // SAFETY: the slot is aligned and mapped, and is written in one step, since other threads may be
    // calling through it. A page that the loader has made read-only (RELRO) is opened for the write.
    unsafe {
        let slot = AtomicUsize::from_ptr(address as *mut usize);
        let page_size = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let page = |address: usize| address & !(page_size - 1);
        let is_sealed = (object.segments_of(libc::PT_GNU_RELRO))
            .map(|segment| object.range(segment))
            .any(|range| (page(range.start)..page(range.end)).contains(&address));
        let protect =
            |access| !is_sealed || libc::mprotect(page(address) as _, page_size, access) == 0;
        if slot.load(Ordering::Relaxed) != function && protect(libc::PROT_READ | libc::PROT_WRITE) {
            slot.store(function, Ordering::Release);
            protect(libc::PROT_READ);
        }
    }
}
