//! Images on AMD GPUs. The HSA pass finds them all; the shadow pass is a second way to those that
//! clang 23 registered with HIP.

mod elf;
mod hsa_pass;
mod memory;
pub mod queues;
mod read_ahead;
mod resident;
pub mod saved;
mod shadow_pass;
pub mod table;

use crate::Result;
use crate::amd::bindings::hip::Hip;
use crate::amd::bindings::hsa::{Executable, Hsa, Loader};
use crate::drain::{self, Occasion, Request};
use crate::guest;
use crate::os::process;
use crate::settings;
use crate::source::Source;
use hsa_pass::Tally;
use read_ahead::ReadAhead;
use resident::Residents;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

pub struct Amd;

/// No executable is destroyed, and HSA is not shut down, while this is locked. Never call HIP or
/// the dynamic loader under it: a thread that holds their locks may be waiting for it.
static RESIDENTS: Mutex<Residents> = Mutex::new(Residents::new());

/// Set while HSA must not be called, although it would still say that it is running.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// The threads that are starting HSA. It says that it is running long before it can be called.
static STARTERS: AtomicUsize = AtomicUsize::new(0);

fn running() -> Option<&'static Hsa> {
    // In this order, a start that begins between two of the questions is noticed.
    Hsa::bound()
        .filter(|hsa| !is_closed() && hsa.is_started() && STARTERS.load(Ordering::SeqCst) == 0)
}

/// Keeps drains away while the program's call may be starting HSA.
pub fn while_starting<T>(hsa: &Hsa, call: impl FnOnce() -> T) -> T {
    let starters = usize::from(!hsa.is_started());
    STARTERS.fetch_add(starters, Ordering::SeqCst);
    let outcome = call();
    STARTERS.fetch_sub(starters, Ordering::SeqCst);
    outcome
}

fn lock_running() -> Result<Option<(MutexGuard<'static, Residents>, Loader)>> {
    // Without a GPU runtime no lock is taken, so a fork can leave none held.
    if running().is_none() {
        return Ok(None);
    }
    let residents = guest::lock(&RESIDENTS);
    running()
        .map(|hsa| Ok((residents, Loader::new(hsa)?)))
        .transpose()
}

impl Source for Amd {
    fn is_started(&self) -> bool {
        Hsa::bound().is_some_and(Hsa::is_started)
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        if running().is_none() {
            return true;
        }
        // HIP's own way to wait would end a stream capture, so it is left for the exit.
        let needs_hip = !queues::knows_all() && occasion == Occasion::Exit && !drain::is_exiting();
        queues::wait(occasion, deadline) && (!needs_hip || wait_through_hip(deadline))
    }

    fn drain(&self, request: &Request) -> bool {
        let mut tally = Tally::default();
        if let Err(cause) = drain_passes(request, &mut tally) {
            tally.fail(&cause);
        }
        let is_news = request.occasion != Occasion::Periodic && !drain::is_exiting();
        if is_news || tally.drained > 0 {
            tally.note();
        }
        !tally.has_failed
    }
}

fn drain_passes(request: &Request, tally: &mut Tally) -> Result<()> {
    let settings = settings::get();
    let Some((mut residents, loader)) = lock_running()? else {
        return Ok(());
    };
    let mut left = Vec::new();
    if settings.is_verbose && settings.hsa_pass {
        tally.agents = loader.hsa.gpu_count().unwrap_or_default();
    }
    let all = loader.executables()?;
    for executables in all.chunks(read_ahead::EXECUTABLES) {
        let ahead = &ReadAhead::of(&mut residents, &loader, executables, all.len(), request);
        for &executable in executables {
            left.extend(hsa_pass::visit(
                &mut residents,
                &loader,
                executable,
                ahead,
                request,
                tally,
            ));
        }
    }
    // HIP forgets its shadows as modules are destroyed, and must not be called inside `dlclose`.
    if settings.shadow_pass && request.occasion != Occasion::Unload && !drain::is_exiting() {
        let wanted = shadow_pass::wanted(&residents, &loader, &left, request);
        drop(residents);
        tally.has_failed |= !shadow_pass::drain(wanted, request);
    }
    Ok(())
}

/// For queues that were made before we were loaded.
fn wait_through_hip(deadline: Instant) -> bool {
    let (Ok(gpus), Ok(hip)) = (gpus_that_hip_uses(), Hip::find()) else {
        return true;
    };
    let wait = move || {
        for gpu in gpus {
            if let Err(cause) = hip.select(&gpu).and_then(|()| hip.synchronize()) {
                note!("Cannot wait for the GPU at {gpu}: {cause}");
            }
        }
    };
    // A limit of zero asks for no wait at all.
    Instant::now() >= deadline || process::run_aside(deadline, wait).is_some()
}

/// HIP loads its own kernels on a GPU when it makes the first queue there.
fn gpus_that_hip_uses() -> Result<Vec<String>> {
    let mut gpus = Vec::new();
    if let Some((_alive, loader)) = lock_running()? {
        for executable in loader.executables()? {
            for object in loader.code_objects(executable)? {
                if loader
                    .symbol(&object, c"__amd_rocclr_copyBuffer.kd")?
                    .is_some()
                {
                    gpus.push(loader.hsa.pci_address(object.agent)?);
                }
            }
        }
    }
    Ok(gpus)
}

/// Drains an executable for the last time. It must be destroyed before the result is dropped.
pub fn retire(hsa: &'static Hsa, executable: Executable) -> impl Sized {
    let mut residents = guest::lock(&RESIDENTS);
    let mut tally = Tally::default();
    let request = Request::write_all(Occasion::Unload);
    match Loader::new(hsa) {
        // What is not listed is a bad handle, which HSA will report to the program.
        Ok(loader) if residents.knows(executable) || is_listed(&loader, executable) => {
            let ahead = &ReadAhead::default();
            hsa_pass::visit(
                &mut residents,
                &loader,
                executable,
                ahead,
                &request,
                &mut tally,
            );
        }
        Ok(_) => {}
        Err(cause) => tally.fail(&cause),
    }
    residents.forget(executable);
    residents
}

fn is_listed(loader: &Loader, executable: Executable) -> bool {
    loader
        .executables()
        .map_or(true, |all| all.contains(&executable))
}

/// Drains everything while HSA, which is being shut down, still works.
pub fn drain_before_shut_down() {
    reopen();
    drain::wait_for_kernels(Occasion::Exit);
    let mut tally = Tally::default();
    if let Err(cause) = drain_passes(&Request::write_all(Occasion::Unload), &mut tally) {
        tally.fail(&cause);
    }
    if tally.drained > 0 {
        tally.note();
    }
    close();
}

/// Stops all calls into HSA but those from its own hooks, once the current drain is over.
pub fn close() {
    let _no_drain = guest::lock(&RESIDENTS);
    IS_CLOSED.store(true, Ordering::Release);
    queues::pause();
}

pub fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Acquire)
}

pub fn reopen() {
    IS_CLOSED.store(false, Ordering::Release);
}

/// For when HSA has been shut down, which destroys all executables and queues.
pub fn forget_everything() {
    guest::lock(&RESIDENTS).forget_all();
    queues::forget_all();
}
