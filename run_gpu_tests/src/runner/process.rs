//! Child processes, each in a process group that ends with it, with its time limit, or with us.

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

static LIVE_GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn live_groups() -> MutexGuard<'static, Vec<Pid>> {
    LIVE_GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The leader must not be reaped yet, or its number could be another's.
fn kill_group(leader: Pid) {
    let _ = kill_process_group(leader, Signal::KILL);
}

/// Dropping it kills whatever is left of the group.
pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut groups = live_groups();
        let child = command.process_group(0).spawn()?;
        groups.push(Pid::from_child(&child));
        Ok(Self(child))
    }

    /// The leader's status, or none if the time ran out and the group was killed.
    pub fn wait(&self, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let leader = Pid::from_child(&self.0);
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
        let leader = Pid::from_child(&self.0);
        kill_group(leader);
        live_groups().retain(|&other| other != leader);
        let _ = self.0.wait();
    }
}

fn wait_without_reaping(pid: Pid) -> io::Result<ExitStatus> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let ending = retry_on_intr(|| waitid(WaitId::Pid(pid), options))?;
    // As `waitpid` packs them: a signal in the low byte, or an exit code in the next.
    let packed = ending.and_then(|end| {
        end.terminating_signal()
            .or(end.exit_status().map(|code| code << 8))
    });
    Ok(ExitStatus::from_raw(
        packed.ok_or(io::ErrorKind::InvalidData)?,
    ))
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

/// Whether our parent had us ignore the signal, as `nohup` does SIGHUP.
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
