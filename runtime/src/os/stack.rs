//! Who has called us. Nothing here allocates, so it is safe in a signal handler.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn _Unwind_Backtrace(
        step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    fn __cxa_finalize(library: *mut c_void);
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
}

/// Far more than lie between us and any caller that we look for.
const MOST_FRAMES: usize = 256;

pub struct Frame {
    pub return_address: usize,
    function: usize,
}

impl Frame {
    /// Whether the frame above is that of a signal handler, which returns to a call of `rt_sigreturn`.
    fn ends_signal_handler(&self) -> bool {
        const SIGRETURN: &[u8] = match cfg!(target_arch = "x86_64") {
            true => b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05",
            false => b"\x68\x11\x80\xd2\x01\0\0\xd4",
        };
        let code = self.return_address as *const u8;
        // SAFETY: a return address points to code, and each byte is read only if those before it
        // have begun an instruction that includes it.
        let is_there = |(index, &byte)| unsafe { *code.add(index) == byte };
        !code.is_null() && SIGRETURN.iter().enumerate().all(is_there)
    }
}

/// Whether any frame passes the test. The walk ends with a signal handler's: what that has interrupted
/// may have a broken stack.
pub fn any(test: &mut dyn FnMut(&Frame) -> bool) -> bool {
    struct Walk<'a> {
        test: &'a mut dyn FnMut(&Frame) -> bool,
        frames: usize,
        has_passed: bool,
    }
    unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
        // SAFETY: `walk` is the one below, and the context is the unwinder's.
        let (walk, frame) = unsafe {
            let frame = Frame {
                return_address: _Unwind_GetIP(context),
                function: _Unwind_GetRegionStart(context),
            };
            (&mut *walk.cast::<Walk>(), frame)
        };
        walk.frames += 1;
        walk.has_passed = (walk.test)(&frame);
        c_int::from(walk.has_passed || walk.frames == MOST_FRAMES || frame.ends_signal_handler())
    }
    let mut walk = Walk {
        test,
        frames: 0,
        has_passed: false,
    };
    // SAFETY: `step` gets the `Walk` that it expects, which outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
    walk.has_passed
}

pub fn is_called_by(functions: &[*const ()]) -> bool {
    any(&mut |frame| {
        functions
            .iter()
            .any(|function| function.addr() == frame.function)
    })
}

pub fn is_in_exit() -> bool {
    is_called_by(&[libc::exit as _])
}

/// Whether a library's constructor or destructor has called us, perhaps under the dynamic loader's lock.
pub fn may_be_in_loader() -> bool {
    // A walk from a static destructor may end at `__cxa_finalize`, whose caller has no unwind table.
    let functions = [
        libc::dlopen as *const (),
        libc::dlclose as _,
        __cxa_finalize as _,
    ];
    is_called_by(&functions)
}

pub fn is_in_signal_handler() -> bool {
    any(&mut Frame::ends_signal_handler)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    #[test]
    fn a_signal_handler_is_told_from_other_callers() {
        static WAS_IN_HANDLER: AtomicBool = AtomicBool::new(false);
        extern "C" fn handler(_: c_int) {
            WAS_IN_HANDLER.store(is_in_signal_handler(), SeqCst);
        }
        // SAFETY: no other test uses this signal, and the handler only stores a flag.
        unsafe {
            libc::signal(libc::SIGUSR2, (handler as *const ()).addr());
            libc::raise(libc::SIGUSR2);
        }
        assert!(WAS_IN_HANDLER.load(SeqCst) && !is_in_signal_handler());
    }
}
