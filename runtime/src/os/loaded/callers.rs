//! Redirects the calls of chosen objects, whatever library they go to.

use super::{Object, for_each};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

/// An executable's larger data is not searched for pointers.
const MOST_SEARCHED_BYTES: usize = 64 << 20;

pub struct Caller<'a> {
    object: &'a Object<'a>,
    pub is_executable: bool,
}

impl Caller<'_> {
    pub fn is_named(&self, stem: &str) -> bool {
        self.object.file_name().starts_with(stem.as_bytes())
    }

    pub fn needs(&self, stem: &str) -> bool {
        self.object.needs(stem)
    }

    pub fn holds(&self, address: usize) -> bool {
        self.object.extent().contains(&address)
    }
}

type Filter<'a> = &'a dyn Fn(&Caller) -> bool;

fn for_each_wanted(is_wanted: Filter, visit: &mut dyn FnMut(&Object)) {
    let mut is_first = true;
    for_each(&mut |object| {
        let is_executable = std::mem::take(&mut is_first);
        if is_wanted(&Caller {
            object,
            is_executable,
        }) {
            visit(object);
        }
    });
}

/// Sends the calls that the wanted objects make to these imported functions to our own.
///
/// # Safety
/// Each address must be a function that can stand in for the one named, for ever.
pub unsafe fn patch_imports(is_wanted: Filter, replacements: &[(&CStr, usize)]) {
    for_each_wanted(is_wanted, &mut |object| {
        for (name, slot) in object.imports() {
            if let Some((_, function)) = replacements.iter().find(|(wanted, _)| *wanted == name) {
                object.fill_slot(slot, *function);
            }
        }
    });
}

/// Replaces each first address by the second, wherever the objects' own data holds it.
///
/// # Safety
/// Each second address must be a function that can stand in for the first, for ever.
pub unsafe fn patch_pointers(is_wanted: Filter, replacements: &[(usize, usize)]) {
    let addresses = replacements.iter().map(|&(old, _)| old);
    let span = addresses.clone().min().unwrap_or(1)..=addresses.max().unwrap_or(0);
    for_each_wanted(is_wanted, &mut |object| {
        let writable = object
            .segments_of(libc::PT_LOAD)
            .filter(|segment| segment.p_flags & libc::PF_W != 0);
        for range in writable
            .map(|segment| object.range(segment))
            .filter(|range| range.len() <= MOST_SEARCHED_BYTES)
        {
            for slot in (range.start.next_multiple_of(8)..range.end.saturating_sub(7)).step_by(8) {
                // SAFETY: an aligned word of a mapped segment.
                let value =
                    unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.load(Ordering::Relaxed);
                if span.contains(&value)
                    && let Some(&(_, new)) = replacements.iter().find(|&&(old, _)| old == value)
                {
                    object.fill_slot(slot, new);
                }
            }
        }
    });
}
