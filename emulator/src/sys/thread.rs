//! Threads that the program does not notice.
//!
//! A `std::thread` starts by registering thread-local destructors, under the dynamic loader's lock.
//! Code that runs inside `dlclose` holds that lock, and may be waiting for the new queue.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use super::Errno;

const STACK_BYTES: usize = 8 << 20;

type Work = Box<dyn FnOnce() + Send>;

pub struct Thread(libc::pthread_t);

impl Thread {
    /// The thread has every signal blocked, so the program's handlers never run on it.
    pub fn spawn(name: &'static CStr, work: impl FnOnce() + Send + 'static) -> Result<Self, Errno> {
        let work: *mut Work = Box::into_raw(Box::new(Box::new(move || {
            let _ = rustix::thread::set_name(name);
            work();
        })));
        let mut thread = 0;
        let mut attributes = MaybeUninit::uninit();
        let (mut all, mut saved) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        // SAFETY: each object is initialised before its use. `work` goes to the thread, or is freed.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), saved.as_mut_ptr());
            let status = libc::pthread_create(&mut thread, attributes.as_ptr(), start, work.cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, saved.as_ptr(), ptr::null_mut());
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            if status != 0 {
                drop(Box::from_raw(work));
                return Err(Errno::from_raw_os_error(status));
            }
        }
        Ok(Self(thread))
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and `self` is consumed.
        unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
    }
}

extern "C" fn start(work: *mut c_void) -> *mut c_void {
    reset_floating_point_mode();
    // SAFETY: `spawn` passed this box, and gave it up.
    let work = unsafe { Box::from_raw(work.cast::<Work>()) };
    work();
    ptr::null_mut()
}

/// A thread inherits its creator's rounding mode, traps and flushing of denormals. A GPU does not.
fn reset_floating_point_mode() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the default mode, which Rust code assumes.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack, readonly));
    }
}
