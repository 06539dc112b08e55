//! Waits for a child that may be told to stop, and outlives it.

use std::ffi::c_int;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::flag::register_conditional_default;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const FORWARDED: [c_int; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

type Signals = SignalsInfo<WithRawSiginfo>;

/// Runs the command, and meanwhile passes on the signals that would have ended this process.
/// Afterwards they end it again.
pub fn run_to_end(command: &mut Command) -> io::Result<ExitStatus> {
    // What `nohup` ignores stays ignored, for the child too.
    let caught = Vec::from_iter(FORWARDED.into_iter().filter(|&signal| !is_ignored(signal)));
    let mut signals = Signals::new(&caught)?;
    let has_ended = Arc::new(AtomicBool::new(false));
    for &signal in &caught {
        register_conditional_default(signal, has_ended.clone())?;
    }
    let status = command
        .spawn()
        .and_then(|child| wait_and_forward(child, &mut signals));
    has_ended.store(true, SeqCst);
    status
}

fn wait_and_forward(mut child: Child, signals: &mut Signals) -> io::Result<ExitStatus> {
    let pid = Pid::from_child(&child);
    let forward =
        |signal| _ = Signal::from_named_raw(signal).map(|signal| kill_process(pid, signal));
    // The child has missed those that came before it started, whoever sent them.
    signals.pending().for_each(|info| forward(info.si_signo));
    let handle = signals.handle();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for info in signals.forever() {
                // The terminal sends its Ctrl-C to the child as well, but not its hang-up.
                let child_has_it = info.si_code == libc::SI_KERNEL && info.si_signo != SIGHUP;
                if !child_has_it {
                    forward(info.si_signo);
                }
            }
        });
        let status = child.wait();
        handle.close();
        status
    })
}

/// Neither signal-hook nor rustix has a way to ask this.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid action, and without a new one the call only fills in the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
