//! Finds the core that another module loaded, or loads the copy that this one carries.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use gpu_pgo_contract::libraries::{CORE_FUNCTION, CORE_SONAME};

unsafe extern "C" {
    // Sealing adds the core's file between these.
    static gpu_pgo_core_start: u8;
    static gpu_pgo_core_end: u8;
    fn dprintf(descriptor: c_int, format: *const c_char, ...) -> c_int;
}

const PATH_SIZE: usize = libc::PATH_MAX as usize;

/// The lowest descriptor that the core's file may have; it stays open, for debuggers. This is above those
/// that a program expects its own files to get, yet inside the kernel's first table of 64.
const LOWEST_DESCRIPTOR: c_int = 60;

/// The core's function, or null.
pub fn core() -> *mut c_void {
    // SAFETY: every name and message is a C string, as is what `getenv` and `dlerror` give when it is
    // not null. The handle is never closed, so the function stays valid.
    unsafe {
        let errno = *libc::__errno_location();
        let mut core = match libc::dl_iterate_phdr(Some(may_be_core), null_mut()) {
            0 => null_mut(),
            _ => libc::dlopen(CORE_SONAME.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD),
        };
        if core.is_null() {
            core = from_memory();
        }
        for directory in [
            libc::getenv(c"TMPDIR".as_ptr()).cast_const(),
            c"/tmp".as_ptr(),
        ] {
            if core.is_null() && !directory.is_null() {
                core = from_file_in(directory);
            }
        }
        let function = if core.is_null() {
            let cause = libc::dlerror().cast_const();
            let cause = if cause.is_null() {
                c"no file can be made".as_ptr()
            } else {
                cause
            };
            let message = c"LLVM Profile Warning: gpu-pgo cannot load its collector, so there will be no device profiles: %s\n";
            dprintf(libc::STDERR_FILENO, message.as_ptr(), cause);
            null_mut()
        } else {
            libc::dlsym(core, CORE_FUNCTION.as_ptr())
        };
        // The program must not find an error of ours waiting.
        libc::dlerror();
        *libc::__errno_location() = errno;
        function
    }
}

/// Whether an object's path is like those that we give the core. Only then is the loader asked for it
/// by name, since asking for a library that is absent makes it search the disk.
unsafe extern "C" fn may_be_core(
    object: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the loader passes a valid description, whose name is null or a C string.
    unsafe {
        let path = (*object).dlpi_name;
        let holds = |part: &CStr| !libc::strstr(path, part.as_ptr()).is_null();
        c_int::from(!path.is_null() && (holds(c"/fd/./") || holds(c"/gpu-pgo-core-")))
    }
}

fn write_core(descriptor: c_int) -> bool {
    let (mut next, end) = (&raw const gpu_pgo_core_start, &raw const gpu_pgo_core_end);
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is ours to write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    // A write past the limit would end the program with SIGXFSZ.
    if limit.rlim_cur < end.addr().wrapping_sub(next.addr()) as u64 {
        return false;
    }
    while next < end {
        // SAFETY: the bytes from `next` to `end` are part of this module.
        let written = unsafe { libc::write(descriptor, next.cast(), end.addr() - next.addr()) };
        if written <= 0 {
            return false;
        }
        next = next.wrapping_offset(written);
    }
    true
}

/// Loads the core from a memory file. glibc has no function for `memfd_create` before 2.27.
fn from_memory() -> *mut c_void {
    const NAME: &CStr = c"gpu-pgo";
    let mut path = [0 as c_char; 64];
    // SAFETY: plain C calls on descriptors of our own and on a buffer whose size is given.
    unsafe {
        let created = libc::syscall(libc::SYS_memfd_create, NAME.as_ptr(), libc::MFD_CLOEXEC);
        if created < 0 {
            return null_mut();
        }
        let file = libc::fcntl(created as c_int, libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
        libc::close(created as c_int);
        // The path names the process as /proc does. "self" would mean the debugger to a debugger,
        // and in a container `getpid` may give another number.
        let mut process = [0 as c_char; 24];
        let length = libc::readlink(c"/proc/self".as_ptr(), process.as_mut_ptr(), 23);
        // The loader knows libraries by path: the dot keeps this one from answering for another
        // that the program loads in the same way.
        let format = c"/proc/%s/fd/./%d".as_ptr();
        libc::snprintf(
            path.as_mut_ptr(),
            path.len(),
            format,
            process.as_ptr(),
            file,
        );
        let core = match length > 0 && write_core(file) {
            true => libc::dlopen(path.as_ptr(), libc::RTLD_NOW),
            false => null_mut(),
        };
        if core.is_null() {
            libc::close(file);
        }
        core
    }
}

/// For systems without `/proc`, or that forbid executable memory files.
///
/// # Safety
/// `directory` must be a C string.
unsafe fn from_file_in(directory: *const c_char) -> *mut c_void {
    let mut path = [0 as c_char; PATH_SIZE];
    // SAFETY: plain C calls on a file of our own and on a buffer whose size is given.
    unsafe {
        libc::snprintf(
            path.as_mut_ptr(),
            PATH_SIZE,
            c"%s/gpu-pgo-core-XXXXXX".as_ptr(),
            directory,
        );
        let file = libc::mkostemp(path.as_mut_ptr(), libc::O_CLOEXEC);
        if file < 0 {
            return null_mut();
        }
        let core = match write_core(file) {
            true => libc::dlopen(path.as_ptr(), libc::RTLD_NOW),
            false => null_mut(),
        };
        libc::close(file);
        libc::unlink(path.as_ptr());
        core
    }
}
