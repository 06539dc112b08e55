//! Waits for kernels: through HIP for its queues, known to us or not, and by itself for the others.

use super::queues::{self, Maker};
use super::{locked, reach};
use crate::amd::bindings::hip::Hip;
use crate::amd::bindings::hsa::{Agent, faults};
use crate::failure::{Failure, Result};
use crate::life_cycle::PROCESS;
use crate::log::warning;
use crate::modules;
use crate::os::stack;
use crate::os::threads::{Aside, lock};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Whatever the limit, an idle GPU gets the moment that it takes to say so.
const LEAST_TIME: Duration = Duration::from_millis(250);
/// How long HIP's queues are watched when HIP refuses to wait. The one that has failed never moves again.
const TIME_AFTER_ERROR: Duration = Duration::from_secs(2);
/// How long the exit is held up for a call of HIP's that we had left behind.
const TIME_TO_RETURN: Duration = Duration::from_secs(1);

/// One of the kernels that HIP and OpenCL load on each GPU that they use.
const BUILT_IN_KERNEL: &str = "__amd_rocclr_copyBuffer.kd";

/// A wait of HIP's that has outlasted its time, and goes on.
static LEFT_BEHIND: Mutex<Option<Aside<Result<()>>>> = Mutex::new(None);

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Running,
    Exit,
    /// Inside `hsa_shut_down`, which HIP calls when it is half torn down itself.
    ShutDown,
}

/// The GPUs that can be read and have instrumented code.
#[derive(Default)]
struct Gpus {
    all: BTreeSet<Agent>,
    /// The PCI addresses of those that HIP uses. Calling a HIP that uses none would start it.
    of_hip: Vec<String>,
}

/// Says whether the kernels launched so far have finished in time.
pub fn for_kernels(moment: Moment, deadline: Instant) -> bool {
    let deadline = deadline.max(Instant::now() + LEAST_TIME);
    let gpus = Gpus::find().unwrap_or_else(|cause| {
        warn_of(&cause);
        Gpus::default()
    });
    let is_hip_done = gpus.of_hip.is_empty() || !may_ask_hip(moment) || for_hip(&gpus, deadline);
    let is_other = |maker, agent| maker != Maker::Hip && gpus.all.contains(&agent);
    queues::wait(&is_other, moment != Moment::Running, deadline) && is_hip_done
}

/// Where it may not, nothing is lost: HIP unloads an image only once its kernels have finished.
fn may_ask_hip(moment: Moment) -> bool {
    // A thread's first call of HIP takes the dynamic loader's lock, which this one must not hold.
    match (moment, PROCESS.get().is_exiting()) {
        (Moment::ShutDown, _) => false,
        (Moment::Exit, false) => true,
        (Moment::Running, false) => !stack::may_be_in_loader(),
        (_, true) => modules::is_any_using_hip() && !stack::may_be_in_loader(),
    }
}

fn warn_of(cause: &Failure) {
    warning!(
        "cannot wait for kernels, so only the counts that they have stored are written: {cause}"
    );
}

fn for_hip(gpus: &Gpus, deadline: Instant) -> bool {
    let Ok(hip) = Hip::find() else {
        return true;
    };
    let cause = match through_hip(hip, gpus.of_hip.clone(), deadline) {
        Ok(is_done) => return is_done,
        Err(cause) => cause,
    };
    // After an error on any GPU, HIP 7 refuses every call. A fault has a line of its own.
    if !faults::has_any_faulted() {
        warn_of(&cause);
    }
    let is_hips = |maker, agent| maker == Maker::Hip && gpus.all.contains(&agent);
    queues::wait(
        &is_hips,
        false,
        deadline.min(Instant::now() + TIME_AFTER_ERROR),
    );
    true
}

fn through_hip(hip: &'static Hip, gpus: Vec<String>, deadline: Instant) -> Result<bool> {
    let finish = |work: Aside<_>| {
        let outcome = work.finish_by(deadline);
        outcome
            .map_err(|work| *lock(&LEFT_BEHIND) = Some(work))
            .ok()
    };
    // An earlier wait goes first, so that threads do not pile up behind a kernel that never ends.
    let earlier = lock(&LEFT_BEHIND).take();
    if earlier.is_some_and(|earlier| finish(earlier).is_none()) {
        return Ok(false);
    }
    let outcome = finish(Aside::start(move || hip.wait_for(&gpus))?);
    Ok(outcome.transpose()?.is_some())
}

/// HIP ends by waiting for its kernels, so a wait that we left behind is returning just then. It must
/// be out of HIP before that is torn down.
pub fn for_our_own_thread() {
    let earlier = lock(&LEFT_BEHIND).take_if(|_| PROCESS.get().is_exiting());
    if let Some(earlier) = earlier {
        let _ = earlier.finish_by(Instant::now() + TIME_TO_RETURN);
    }
}

impl Gpus {
    fn find() -> Result<Self> {
        let found = locked::if_running(|residents, loader| {
            let (mut all, mut with_built_ins) = (BTreeSet::new(), BTreeSet::new());
            for executable in loader.executables()? {
                for resident in residents.of(loader, executable)? {
                    let gpu = resident.object.agent();
                    if !resident.tables.is_empty() {
                        all.insert(gpu);
                    } else if loader.symbol(&resident.object, BUILT_IN_KERNEL)?.is_some() {
                        with_built_ins.insert(gpu);
                    }
                }
            }
            all.retain(|&gpu| reach::is_reachable(gpu));
            let is_hips = |&&gpu: &&Agent| {
                queues::has_one(Maker::Hip, gpu)
                    || with_built_ins.contains(&gpu) && !queues::has_one(Maker::OpenCl, gpu)
            };
            let of_hip = all.iter().filter(is_hips);
            let of_hip = of_hip.map(|&gpu| loader.hsa().pci_address(gpu));
            let of_hip = of_hip.collect::<Result<_>>()?;
            Ok(Self { all, of_hip })
        });
        Ok(found?.unwrap_or_default())
    }
}
