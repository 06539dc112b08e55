//! Waits for a child that may be told to stop, and outlives it.

use std::ffi::c_int;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use gpu_pgo_toolchain::process::{self, inherited};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::flag::register_conditional_default;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

type Signals = SignalsInfo<WithRawSiginfo>;

/// Runs the command, and meanwhile passes on the signals that are meant to end it. That includes those
/// which it starts with ignored or blocked, as it may still take them. Afterwards the others end this
/// process again.
pub fn run_to_end(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = Signals::new(FORWARDED)?;
    let has_ended = Arc::new(AtomicBool::new(false));
    for signal in FORWARDED {
        if !inherited::is_shielded_from(signal) {
            register_conditional_default(signal, has_ended.clone())?;
        }
    }
    inherited::unblock(&FORWARDED);
    let status = process::tie(command)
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
