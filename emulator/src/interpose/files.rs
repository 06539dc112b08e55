//! Opening the device nodes and the files of the topology.

use std::ffi::{c_char, c_int, c_uint};
use std::os::fd::{IntoRawFd, RawFd};
use std::ptr;

use libc::FILE;
use rustix::pipe::{PipeFlags, pipe_with};

use super::{or_errno, own_driver, path_bytes, settings, start_driver};
use crate::sys::Errno;
use crate::topology::{self, Entry};

hidden_definitions! {
    open: unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;
    open64: unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;
    __open_2: unsafe extern "C" fn(*const c_char, c_int) -> c_int;
    __open64_2: unsafe extern "C" fn(*const c_char, c_int) -> c_int;
    fopen: unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE;
    fopen64: unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE;
}

/// Opens `path`, if it is one of the emulator's.
fn open_emulated(path: &[u8]) -> Option<Result<RawFd, Errno>> {
    if path == b"/dev/kfd" {
        return Some(start_driver().and_then(|driver| driver.kfd_node.open()));
    }
    if let Some(minor) = path.strip_prefix(b"/dev/dri/renderD") {
        return open_render_node(str::from_utf8(minor).ok()?.parse().ok()?);
    }
    let relative_path = topology::relative_path(path)?;
    Some(match topology::lookup(&settings(), relative_path) {
        Some(Entry::File(text)) => pipe_holding(&text),
        Some(Entry::Directory(_)) => Err(Errno::ISDIR),
        None => Err(Errno::NOENT),
    })
}

pub fn open_render_node(minor: u32) -> Option<Result<RawFd, Errno>> {
    let gpu = own_driver()?
        .gpus
        .get(topology::gpu_of_render_minor(minor)?)?;
    Some(gpu.render_node.open())
}

/// A descriptor from which the program reads `text`. It is a pipe, because a file is subject to the
/// limit on file sizes. Like any file in sysfs the text is smaller than a page, so one write takes it.
fn pipe_holding(text: &str) -> Result<RawFd, Errno> {
    let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
    rustix::io::write(writer, text.as_bytes())?;
    Ok(reader.into_raw_fd())
}

macro_rules! define_open {
    ($name:ident $(, $mode:ident)?) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, flags: c_int $(, $mode: c_uint)?) -> c_int {
            // SAFETY: the caller passes a C string.
            match open_emulated(unsafe { path_bytes(path) }) {
                Some(result) => or_errno(result, -1),
                // SAFETY: the caller's own arguments.
                None => unsafe { next::$name()(path, flags $(, $mode)?) },
            }
        }
    };
}

define_open!(open, mode);
define_open!(open64, mode);
define_open!(__open_2);
define_open!(__open64_2);

macro_rules! define_fopen {
    ($name:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, mode: *const c_char) -> *mut FILE {
            // SAFETY: the caller passes a C string.
            match open_emulated(unsafe { path_bytes(path) }) {
                // SAFETY: the descriptor is new, and the stream takes it over.
                Some(Ok(descriptor)) => unsafe { libc::fdopen(descriptor, c"r".as_ptr()) },
                Some(Err(errno)) => or_errno(Err(errno), ptr::null_mut()),
                // SAFETY: the caller's own arguments.
                None => unsafe { next::$name()(path, mode) },
            }
        }
    };
}

define_fopen!(fopen);
define_fopen!(fopen64);
