//! Waits for a child that may be told to stop, and outlives it.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const FORWARDED: [c_int; 6] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the child's id was known.
static EARLY: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes valid information under SA_SIGINFO, and a handler may call `kill`.
    unsafe {
        // The terminal has sent its Ctrl-C to the child as well.
        let child_has_it = (*info).si_code == libc::SI_KERNEL && signal != libc::SIGHUP;
        match CHILD.load(SeqCst) {
            0 => EARLY.store(signal, SeqCst),
            child if !child_has_it => _ = libc::kill(child, signal),
            _ => {}
        }
    }
}

fn swap_action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and both pointers are valid or null.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(
            signal,
            new.map_or(std::ptr::null(), std::ptr::from_ref),
            &mut old,
        );
        old
    }
}

/// Runs the command, and meanwhile passes on the signals that would have ended this process.
pub fn run_to_end(command: &mut Command) -> io::Result<ExitStatus> {
    let original = FORWARDED.map(|signal| (signal, swap_action(signal, None)));
    // What `nohup` ignores stays ignored, for the child too.
    for (signal, mut action) in original
        .into_iter()
        .filter(|(_, action)| action.sa_sigaction != libc::SIG_IGN)
    {
        action.sa_sigaction = forward as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        swap_action(signal, Some(&action));
    }
    let status = command.spawn().and_then(|mut child| {
        CHILD.store(child.id() as i32, SeqCst);
        // SAFETY: the call takes only integers, and signal 0 does nothing.
        unsafe { libc::kill(child.id() as i32, EARLY.load(SeqCst)) };
        child.wait()
    });
    for (signal, action) in &original {
        swap_action(*signal, Some(action));
    }
    status
}
