//! What this process was started with, so that a command gets the same, as it would from `env`.
//!
//! Before `main`, Rust ignores SIGPIPE and opens /dev/null in place of a closed standard stream, and
//! it gives every child the default for SIGPIPE. So only a constructor can see how they were.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// Those below the real-time signals, which nothing here touches.
const SIGNALS: usize = 32;

struct Start {
    is_ignored: [bool; SIGNALS],
    blocked: libc::sigset_t,
    is_stream_closed: [bool; 3],
}

static START: OnceLock<Start> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = record;

extern "C" fn record() {
    start();
}

fn start() -> &'static Start {
    // SAFETY: all zeros is a valid action and a valid set, and these calls only fill in the old ones.
    START.get_or_init(|| unsafe {
        let mut blocked = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut blocked);
        Start {
            is_ignored: std::array::from_fn(|signal| {
                let mut action: libc::sigaction = zeroed();
                libc::sigaction(signal as c_int, null(), &mut action);
                action.sa_sigaction == libc::SIG_IGN
            }),
            blocked,
            is_stream_closed: [0, 1, 2].map(|stream| libc::fcntl(stream, libc::F_GETFD) < 0),
        }
    })
}

/// Call this first in `main`. It lets the process wait for its children, which an ignored SIGCHLD
/// does not, and keeps from them the /dev/null that stands for a closed stream.
pub fn prepare_for_children() {
    let streams = (0..).zip(start().is_stream_closed);
    // SAFETY: plain calls, which set no handler and close nothing in this process.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        for (stream, _) in streams.filter(|&(_, is_closed)| is_closed) {
            libc::fcntl(stream, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}

/// Makes the command ignore and block the signals that this process did when it started.
pub(super) fn hand_on(command: &mut Command) -> &mut Command {
    let start = start();
    // SAFETY: the closure calls only functions that are allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            for (signal, _) in (0..).zip(start.is_ignored).filter(|&(_, is)| is) {
                libc::signal(signal, libc::SIG_IGN);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &start.blocked, null_mut());
            Ok(())
        })
    }
}

/// Whether this process was started with the signal ignored or blocked.
pub fn is_shielded_from(signal: c_int) -> bool {
    // SAFETY: the set is one that the C library filled in.
    let is_blocked = unsafe { libc::sigismember(&start().blocked, signal) } == 1;
    is_blocked || start().is_ignored.get(signal as usize) == Some(&true)
}

/// Lets these signals reach this thread, and the threads that it starts.
pub fn unblock(signals: &[c_int]) {
    // SAFETY: all zeros is the empty set, and the calls touch nothing but it and the thread's mask.
    unsafe {
        let mut set = zeroed();
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, null_mut());
    }
}
