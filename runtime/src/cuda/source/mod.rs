//! Images on NVIDIA GPUs. The driver cannot list them, so the hooks keep an inventory.

mod contexts;
#[cfg(test)]
mod fake_driver;
mod inventory;
mod load;
mod trouble;
mod unit;

pub use inventory::{Inventory, Selection};
pub use load::Code;

use crate::cuda::bindings::abi::CUDA_ERROR_NOT_READY;
use crate::cuda::bindings::{CuContext, Driver, Entered};
use crate::cuda::life_cycle::{CUDA, CudaState, Event};
use crate::log::note;
use crate::os::threads::lock;
use crate::request::{Occasion, Request};
use crate::settings;
use crate::source::{Source, warn_of_running_kernel};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Cuda;

/// Nothing that it lists is destroyed while this is locked. It is never held over a call of the
/// program's, which may block.
static INVENTORY: Mutex<Inventory> = Mutex::new(Inventory::new());

/// Runs `work` under the lock, or gives `None` if the program has not started the driver.
pub fn with_inventory<T>(work: impl FnOnce(&mut Inventory, &'static Driver) -> T) -> Option<T> {
    let driver = Cuda.is_started().then(Driver::get)??;
    Some(work(&mut lock(&INVENTORY), driver))
}

impl Source for Cuda {
    fn is_started(&self) -> bool {
        CUDA.get() != CudaState::Unused
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        let all = Selection::Everything;
        with_inventory(|inventory, driver| wait(inventory, driver, all, occasion, deadline))
            .unwrap_or(true)
    }

    fn drain(&self, request: &Request) -> bool {
        let all = Selection::Everything;
        with_inventory(|inventory, driver| settle(inventory, driver, all, request)).unwrap_or(true)
    }
}

/// Drains loads that are about to be destroyed.
pub fn drain_doomed(inventory: &mut Inventory, driver: &'static Driver, selection: Selection) {
    let deadline = Instant::now() + settings::get().wait;
    if !wait(inventory, driver, selection, Occasion::Unload, deadline) {
        warn_of_running_kernel();
    }
    let request = Request::write_all(Occasion::Unload);
    settle(inventory, driver, selection, &request);
}

/// Waits in the contexts that hold selected loads, and says whether they finished in time. Any other
/// failure is left for the copy to find and report.
fn wait(
    inventory: &mut Inventory,
    driver: &'static Driver,
    selection: Selection,
    occasion: Occasion,
    deadline: Instant,
) -> bool {
    if CUDA.get() == CudaState::Stuck {
        return true;
    }
    if inventory.captures > 0 && occasion != Occasion::Exit {
        note!("Not waiting for CUDA kernels, since that would end a stream capture");
        return true;
    }
    let mut pause = Duration::from_micros(20);
    let mut keep_waiting = || {
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(5));
        Instant::now() < deadline
    };
    let is_done = |&context: &CuContext| {
        let outcome =
            Entered::new(driver, context).and_then(|entered| entered.wait(&mut keep_waiting));
        outcome != Err(CUDA_ERROR_NOT_READY)
    };
    let contexts = inventory.contexts_with_loads(driver, selection);
    let are_done = contexts.iter().all(is_done);
    if !are_done && occasion == Occasion::Exit {
        CUDA.apply(Event::GaveUpAtExit);
    }
    are_done
}

/// Reports each failure, and says whether there was none.
fn settle(
    inventory: &mut Inventory,
    driver: &'static Driver,
    selection: Selection,
    request: &Request,
) -> bool {
    let mut succeeded = true;
    for context in inventory.contexts_with_loads(driver, selection) {
        let entered = Entered::new(driver, context);
        for load in inventory.loads_in(context, selection) {
            let entered = entered.as_ref().map_err(|&status| status.into());
            if let Err(cause) = entered.and_then(|entered| load.settle(entered, request)) {
                cause.report();
                succeeded = false;
            }
        }
    }
    succeeded
}
