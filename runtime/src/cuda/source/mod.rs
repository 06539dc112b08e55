//! Images on NVIDIA GPUs. The driver cannot list them, so the hooks keep an inventory.
//!
//! The locks, in order: the right to visit, a load's progress, and then one of the inventory, the
//! captures and the kernels. Only the first two are held over a copy or a file's write, none over a wait
//! for kernels, and none over a call of the program's, which may block.

pub mod captures;
mod contexts;
#[cfg(test)]
mod fake_driver;
mod inventory;
pub mod kernels;
mod load;
mod trouble;
mod unit;
mod visit;
mod wait;

pub use inventory::{Exposure, Inventory};
pub use load::Code;

use crate::cuda::bindings::{CuContext, Driver};
use crate::cuda::life_cycle::{CUDA, Event};
use crate::log::warning;
use crate::os::threads::{Guard, lock};
use crate::request::{Occasion, Request};
use crate::source::{Source, warn_of_running_kernel};
use crate::{modules, settings};
use inventory::Selection;
use load::Load;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use visit::Visitor;
use wait::Reach;

pub struct Cuda;

/// Set once the program has launched a graph. Its nodes may hold kernels that were never launched.
pub static HAS_LAUNCHED_GRAPH: AtomicBool = AtomicBool::new(false);

/// Under this lock the driver is asked only about contexts, which loads nothing and waits for no kernel.
pub fn inventory() -> Guard<'static, Inventory> {
    static INVENTORY: Mutex<Inventory> = Mutex::new(Inventory::new());
    lock(&INVENTORY)
}

/// `None` unless the program has started it. Without it, take none of this folder's locks.
pub fn started_driver() -> Option<&'static Driver> {
    Driver::bound().filter(|_| CUDA.get().is_started())
}

impl Source for Cuda {
    fn is_started(&self) -> bool {
        CUDA.get().is_started()
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        let reach = match occasion {
            Occasion::Exit => Reach::AllAtAnyCost,
            _ => cautious_reach(),
        };
        let all = Selection::Everything;
        started_driver().is_none_or(|driver| wait(driver, all, occasion, reach, deadline))
    }

    fn drain(&self, request: &Request) -> bool {
        let Some(driver) = started_driver() else {
            return true;
        };
        if request.occasion == Occasion::Exit {
            explain_finding_nothing(driver);
        }
        settle(&mut Visitor::new(driver), Selection::Everything, request)
    }
}

/// For a wait whose kernels can be counted later, or will probably not be lost.
fn cautious_reach() -> Reach {
    match CUDA.get().has_unseen_callers() {
        true => Reach::DefaultStream,
        false => Reach::All,
    }
}

/// Drains code that is about to be destroyed, and forgets it.
pub fn retire(driver: &'static Driver, code: Code) {
    let may_have_run = inventory().may_have_run(code);
    let _visitor = may_have_run.then(|| last_read(driver, Selection::Code(code), Reach::All));
    inventory().forget(code);
    kernels::forget(code);
}

/// Drains a context that may be about to be destroyed, and keeps drains out until `Inventory::closed`.
pub fn close(driver: &'static Driver, context: CuContext, is_certain: bool) {
    let reach = match is_certain {
        true => Reach::All,
        false => cautious_reach(),
    };
    let _visitor = last_read(driver, Selection::Context(context), reach);
    inventory().contexts.closing(context);
}

fn last_read(driver: &'static Driver, selection: Selection, reach: Reach) -> Visitor {
    let deadline = Instant::now() + settings::get().wait;
    if !wait(driver, selection, Occasion::Unload, reach, deadline) {
        warn_of_running_kernel();
    }
    let (mut visitor, request) = (Visitor::new(driver), Request::write_all(Occasion::Unload));
    settle(&mut visitor, selection, &request);
    visitor
}

/// A last read looks wherever a kernel can have run. Any other looks where one has, and so loads nothing.
fn loads(driver: &Driver, selection: Selection, occasion: Occasion) -> Vec<Arc<Load>> {
    let is_last = matches!(occasion, Occasion::Unload | Occasion::Exit);
    let presumed = match is_last || HAS_LAUNCHED_GRAPH.load(Ordering::Relaxed) {
        true => Exposure::Followed,
        false => Exposure::Anywhere,
    };
    inventory().loads(driver, selection, presumed)
}

/// Waits in the contexts that hold selected loads, and says whether they finished in time.
fn wait(
    driver: &'static Driver,
    selection: Selection,
    occasion: Occasion,
    reach: Reach,
    deadline: Instant,
) -> bool {
    if CUDA.get().is_stuck {
        return true;
    }
    let (mut places, mut are_done) = (Vec::new(), true);
    for load in loads(driver, selection, occasion) {
        let place = load.place;
        if !places.contains(&place) {
            places.push(place);
            let can_enter =
                || !inventory().contexts.is_closing(place.context) && place.exists(driver);
            are_done &= wait::for_kernels(driver, place, reach, deadline, &can_enter);
        }
    }
    if !are_done && occasion == Occasion::Exit {
        CUDA.apply(Event::GaveUpAtExit);
    }
    are_done
}

/// Reports each failure, and says whether there was none.
fn settle(visitor: &mut Visitor, selection: Selection, request: &Request) -> bool {
    let loads = loads(visitor.driver, selection, request.occasion);
    let mut succeeded = !inventory().take_loss();
    for load in loads.iter().filter(|load| request.covers(&load.owner)) {
        if let Err(cause) = load.settle(visitor, request) {
            cause.report();
            succeeded = false;
        }
    }
    succeeded
}

/// We cannot know of code that we cannot reach. But a program that links us has probably run some.
fn explain_finding_nothing(driver: &Driver) {
    let mut inventory = inventory();
    if inventory.has_found_code || !modules::has_linked_module() {
        return;
    }
    if driver.is_too_old {
        warning!("the CUDA driver is older than 12.0, so device counts cannot be collected");
    } else if CUDA.get().has_unseen_callers() && !inventory.contexts.all(driver).is_empty() {
        warning!(
            "no instrumented CUDA code was found; any that was loaded through functions looked up before gpu-pgo was loaded is out of reach, and `gpu-pgo run` loads it first"
        );
    }
}
