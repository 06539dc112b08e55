//! Images on NVIDIA GPUs. The driver cannot list them, so the hooks keep an inventory.

mod contexts;
mod inventory;
mod unit;

pub use inventory::{Code, Inventory, Selection};

use crate::cuda::bindings::{Context, Driver, Status};
use crate::drain::{self, Occasion, Request};
use crate::guest;
use crate::settings;
use crate::source::Source;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub struct Cuda;

/// Nothing that it lists is destroyed while this is locked. It is never held over a call of the
/// program's, which may block.
static INVENTORY: Mutex<Inventory> = Mutex::new(Inventory::new());

static IS_STARTED: AtomicBool = AtomicBool::new(false);

/// Call when the driver has done something for the program. Says whether that is news.
pub fn start() -> bool {
    !IS_STARTED.swap(true, Ordering::AcqRel)
}

/// Without a running driver no lock is taken, so a fork can leave none held.
pub fn inventory() -> Option<(MutexGuard<'static, Inventory>, &'static Driver)> {
    let driver = Cuda.is_started().then(Driver::get)??;
    Some((guest::lock(&INVENTORY), driver))
}

impl Source for Cuda {
    fn is_started(&self) -> bool {
        IS_STARTED.load(Ordering::Acquire)
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        inventory().is_none_or(|(mut inventory, driver)| {
            wait(
                &mut inventory,
                driver,
                Selection::Everything,
                occasion,
                deadline,
            )
        })
    }

    fn drain(&self, request: &Request) -> bool {
        inventory().is_none_or(|(mut inventory, driver)| {
            settle(&mut inventory, driver, Selection::Everything, request)
        })
    }
}

/// Drains images that are about to die.
pub fn drain_doomed(inventory: &mut Inventory, driver: &'static Driver, selection: Selection) {
    let deadline = Instant::now() + settings::get().wait;
    if !wait(inventory, driver, selection, Occasion::Unload, deadline) {
        drain::warn_of_running_kernel();
    }
    settle(
        inventory,
        driver,
        selection,
        &Request::write_all(Occasion::Unload),
    );
}

/// Only waits in contexts that hold instrumented code. Failures are left for the copy to find.
fn wait(
    inventory: &mut Inventory,
    driver: &'static Driver,
    selection: Selection,
    occasion: Occasion,
    deadline: Instant,
) -> bool {
    if inventory.has_given_up_at_exit {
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
    let is_done = |&context: &Context| {
        driver
            .enter(context)
            .and_then(|entered| entered.wait(&mut keep_waiting))
            != Err(Status::NOT_READY)
    };
    let are_done = inventory
        .contexts_with_images(driver, selection)
        .iter()
        .all(is_done);
    inventory.has_given_up_at_exit = !are_done && occasion == Occasion::Exit;
    are_done
}

fn settle(
    inventory: &mut Inventory,
    driver: &'static Driver,
    selection: Selection,
    request: &Request,
) -> bool {
    let mut succeeded = true;
    for context in inventory.contexts_with_images(driver, selection) {
        let entered = driver.enter(context);
        for image in inventory.images_in(context, selection) {
            let outcome = entered.as_ref().map_err(|&status| status.into());
            if let Err(cause) =
                outcome.and_then(|entered| unit::settle_all(image, entered, request))
            {
                cause.report();
                succeeded = false;
            }
        }
    }
    succeeded
}
