//! What `std::fs` lacks.

use std::ffi::CString;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Opens a file with a descriptor of 3 or more. A lower one is that of a standard stream which the
/// program has closed, and may still write to.
pub fn open(options: &OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.open(path)?;
    // A clone gets 3 or more.
    if file.as_raw_fd() <= libc::STDERR_FILENO {
        file.try_clone()
    } else {
        Ok(file)
    }
}

/// Closes a file and, unlike `drop`, gives the error: a network file system may report a full disk only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is ours, and is closed once.
    checked(unsafe { libc::close(file.into_raw_fd()) }.into())
}

/// Sets an open-file-description lock (see `fcntl(2)`). Unlike a process's lock, it survives the
/// program's own `close` of the same path. Unlike `flock`, it conflicts with compiler-rt's `F_SETLKW`.
/// Linux before 3.15 refuses it with `EINVAL`, and gets a process's lock.
fn set_lock(file: &File, kind: libc::c_int) -> io::Result<()> {
    let whole_file = libc::flock {
        l_type: kind as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the structure outlives the call.
    let set =
        |command| checked(unsafe { libc::fcntl(file.as_raw_fd(), command, &whole_file) }.into());
    match set(libc::F_OFD_SETLK) {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => set(libc::F_SETLK),
        result => result,
    }
}

/// False if someone else holds the lock.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match set_lock(file, libc::F_WRLCK) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
            Ok(false)
        }
        result => result.map(|()| true),
    }
}

pub fn unlock(file: &File) {
    let _ = set_lock(file, libc::F_UNLCK);
}

/// Fails with `AlreadyExists` if `to` exists. glibc has no function for the call before 2.28.
pub fn rename_if_free(from: &Path, to: &Path) -> io::Result<()> {
    let [from, to] = [from, to].map(|path| CString::new(path.as_os_str().as_bytes()));
    let (from, to, here) = (from?, to?, libc::AT_FDCWD);
    let flags = libc::RENAME_NOREPLACE;
    // SAFETY: both paths are C strings.
    checked(unsafe {
        libc::syscall(
            libc::SYS_renameat2,
            here,
            from.as_ptr(),
            here,
            to.as_ptr(),
            flags,
        )
    })
}
