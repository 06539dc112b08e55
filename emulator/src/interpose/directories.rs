//! Listing the directories of the topology.
//!
//! The program gets a real stream over `/`, so that any function that we do not replace is safe to
//! call on it, and `readdir` answers from a list kept beside it.

use std::ffi::{c_char, c_int};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{mem, ptr};

use libc::{DIR, dirent64};

use super::{or_errno, path_bytes, settings};
use crate::sys::Errno;
use crate::topology::{self, Entry};

hidden_definitions! {
    opendir: unsafe extern "C" fn(*const c_char) -> *mut DIR;
    readdir: unsafe extern "C" fn(*mut DIR) -> *mut dirent64;
    readdir64: unsafe extern "C" fn(*mut DIR) -> *mut dirent64;
    closedir: unsafe extern "C" fn(*mut DIR) -> c_int;
}

struct Listing {
    stream: usize,
    entries: Vec<dirent64>,
    position: usize,
}

static LISTINGS: Mutex<Vec<Listing>> = Mutex::new(Vec::new());
/// The length of `LISTINGS`. While it is zero, reading an ordinary directory takes no lock.
static LISTING_COUNT: AtomicUsize = AtomicUsize::new(0);

fn with_listings<T>(action: impl FnOnce(&mut Vec<Listing>) -> Option<T>) -> Option<T> {
    if LISTING_COUNT.load(Ordering::Acquire) == 0 {
        return None;
    }
    action(&mut LISTINGS.lock().unwrap())
}

fn entry(name: &str) -> dirent64 {
    // SAFETY: the structure holds only integers.
    let mut entry: dirent64 = unsafe { mem::zeroed() };
    entry.d_ino = 1;
    entry.d_reclen = size_of::<dirent64>() as u16;
    for (slot, byte) in entry.d_name.iter_mut().zip(name.bytes()) {
        *slot = byte as c_char;
    }
    entry
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the caller passes a C string.
    let Some(relative_path) = topology::relative_path(unsafe { path_bytes(path) }) else {
        // SAFETY: the caller's own argument.
        return unsafe { next::opendir()(path) };
    };
    let names = match topology::lookup(&settings(), relative_path) {
        Some(Entry::Directory(names)) => names,
        Some(Entry::File(_)) => return or_errno(Err(Errno::NOTDIR), ptr::null_mut()),
        None => return or_errno(Err(Errno::NOENT), ptr::null_mut()),
    };
    // SAFETY: the argument is a C string.
    let stream = unsafe { next::opendir()(c"/".as_ptr()) };
    if !stream.is_null() {
        let entries = names.iter().map(|name| entry(name)).collect();
        LISTINGS.lock().unwrap().push(Listing {
            stream: stream as usize,
            entries,
            position: 0,
        });
        LISTING_COUNT.fetch_add(1, Ordering::Release);
    }
    stream
}

/// The next entry, or null at the end, if the stream is one of ours.
fn read_emulated(stream: *mut DIR) -> Option<*mut dirent64> {
    with_listings(|listings| {
        let listing = listings
            .iter_mut()
            .find(|listing| listing.stream == stream as usize)?;
        listing.position += 1;
        Some(
            listing
                .entries
                .get_mut(listing.position - 1)
                .map_or(ptr::null_mut(), ptr::from_mut),
        )
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the caller's own argument.
    read_emulated(stream).unwrap_or_else(|| unsafe { next::readdir()(stream) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(stream: *mut DIR) -> *mut dirent64 {
    // SAFETY: the caller's own argument.
    read_emulated(stream).unwrap_or_else(|| unsafe { next::readdir64()(stream) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    with_listings(|listings| {
        let index = listings
            .iter()
            .position(|listing| listing.stream == stream as usize)?;
        listings.swap_remove(index);
        Some(LISTING_COUNT.fetch_sub(1, Ordering::Release))
    });
    // SAFETY: the caller's own argument.
    unsafe { next::closedir()(stream) }
}
