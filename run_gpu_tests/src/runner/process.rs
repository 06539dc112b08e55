//! Child processes, each in a process group that ends with it, with its time limit, or with us.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

static LIVE_GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn live_groups() -> MutexGuard<'static, Vec<u32>> {
    LIVE_GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn kill_group(leader: u32) {
    // SAFETY: no memory is passed. The leader is not reaped yet, so the number is still ours.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}

/// Dropping it kills whatever is left of the group.
pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut groups = live_groups();
        let child = command.process_group(0).spawn()?;
        groups.push(child.id());
        Ok(Self(child))
    }

    /// The leader's status, or none if the time ran out and the group was killed.
    pub fn wait(&self, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let leader = self.0.id();
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(move || sender.send(wait_without_reaping(leader)));
            let status = receiver.recv_timeout(limit.unwrap_or(Duration::MAX)).ok();
            if status.is_none() {
                kill_group(leader);
            }
            status.transpose()
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        kill_group(self.0.id());
        live_groups().retain(|&leader| leader != self.0.id());
        let _ = self.0.wait();
    }
}

fn wait_without_reaping(pid: u32) -> io::Result<ExitStatus> {
    // SAFETY: zeros are a valid `siginfo_t`.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    // SAFETY: `info` is writable.
    while unsafe { libc::waitid(libc::P_PID, pid, &mut info, libc::WEXITED | libc::WNOWAIT) } != 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    // SAFETY: `waitid` filled in the fields of a child's change of state.
    let status = unsafe { info.si_status() };
    Ok(ExitStatus::from_raw(if info.si_code == libc::CLD_EXITED {
        status << 8
    } else {
        status
    }))
}

/// The terminal's Ctrl-C does not reach other process groups, so on that and like signals this
/// kills them, calls `clean_up`, and dies of the signal.
pub fn end_groups_on_interrupt(clean_up: impl FnOnce() + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let heeded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // Held to the end, so that nothing more starts.
            let groups = live_groups();
            groups.iter().copied().for_each(kill_group);
            clean_up();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// As `nohup` leaves SIGHUP.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
