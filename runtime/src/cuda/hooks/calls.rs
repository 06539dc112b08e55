//! What is done around each hooked call of the driver.

use super::names::Call;
use crate::cuda::bindings::abi::{
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, CUDA_SUCCESS,
};
use crate::cuda::bindings::{CuContext, CuLibrary, CuModule, Device, Driver, Status};
use crate::cuda::life_cycle::{CUDA, Event};
use crate::cuda::source::{self, Code, Inventory, Selection};
use crate::life_cycle::GpuUse;
use crate::{guest, modules, triggers};

pub type Arguments = [usize; 8];

fn with_inventory<T>(work: impl FnOnce(&mut Inventory, &'static Driver) -> T) -> Option<T> {
    guest::enter(|| source::with_inventory(work))?
}

/// Makes the call, with our work before and after it.
///
/// # Safety
/// `real` must make a call of the kind `call` with `arguments`, which the driver's API must allow.
pub unsafe fn make(call: Call, arguments: &Arguments, real: &dyn Fn() -> Status) -> Status {
    let first = arguments[0];
    // SAFETY: the first argument of each of these calls is such a handle, and the inventory forgets it
    // before the call destroys its object.
    let doomed = unsafe {
        match call {
            Call::DestroyContext => Some(Selection::Context(CuContext::from_raw(first))),
            Call::UnloadModule => Some(Selection::Code(Code::Module(CuModule::from_raw(first)))),
            Call::UnloadLibrary => Some(Selection::Code(Code::Library(CuLibrary::from_raw(first)))),
            _ => None,
        }
    };
    if let Some(selection) = doomed {
        with_inventory(|inventory, driver| {
            source::drain_doomed(inventory, driver, selection);
            inventory.forget(selection);
        });
        return real();
    }
    match call {
        Call::ReleasePrimary | Call::ResetPrimary => {
            close_primary(first as Device, call == Call::ResetPrimary, real)
        }
        Call::BeginCapture | Call::EndCapture => count_captures(call == Call::BeginCapture, real),
        _ => {
            let status = real();
            if status == CUDA_SUCCESS {
                // SAFETY: the driver has just accepted these arguments.
                unsafe { after_success(call, arguments) };
            }
            status
        }
    }
}

/// # Safety
/// The driver must just have accepted `arguments` for a call of the kind `call`.
unsafe fn after_success(call: Call, arguments: &Arguments) {
    guest::enter(|| CUDA.apply(Event::CallSucceeded));
    // SAFETY: this function has the same contract.
    let sign =
        with_inventory(|inventory, driver| unsafe { record(call, arguments, inventory, driver) });
    if let Some(sign) = sign.flatten() {
        guest::enter(|| triggers::gpu_in_use(sign));
    }
}

/// Tells the inventory what the call made, and says whether it is a sign that a drain will be needed.
///
/// # Safety
/// The driver must just have accepted the arguments for a call of the kind `call`.
unsafe fn record(
    call: Call,
    &[first, second, third, ..]: &Arguments,
    inventory: &mut Inventory,
    driver: &Driver,
) -> Option<GpuUse> {
    // Code belongs to the module in which its image, or else its path, lies.
    let owner = || modules::module_holding(second).or_else(modules::main_module);
    // SAFETY: each arm reads the arguments that `Call` lists for it, so `made` is a handle that the driver
    // has just stored. The hooks on destruction take each handle out of the inventory in time.
    let is_instrumented = unsafe {
        let made = || *(first as *const usize);
        match call {
            Call::Start => return Some(GpuUse::CudaStarted),
            Call::CreateContext => {
                inventory.contexts.created(CuContext::from_raw(made()));
                false
            }
            Call::RetainPrimary => {
                inventory
                    .contexts
                    .retained(second as Device, CuContext::from_raw(made()));
                false
            }
            Call::LoadLibrary => {
                inventory.library_loaded(CuLibrary::from_raw(made()), owner()?);
                false
            }
            Call::LoadModule => {
                inventory.module_loaded(driver, CuModule::from_raw(made()), owner()?)
            }
            Call::TakeKernel => inventory.kernel_taken(driver, CuLibrary::from_raw(second)),
            Call::TakeAllKernels => inventory.kernel_taken(driver, CuLibrary::from_raw(third)),
            Call::TakeModule => inventory.module_taken(driver, CuLibrary::from_raw(second)),
            _ => false,
        }
    };
    is_instrumented.then_some(GpuUse::CudaCodeUsed)
}

/// Drains before a release or reset that may destroy the context, and finds out afterwards whether it did.
fn close_primary(device: Device, is_reset: bool, real: &dyn Fn() -> Status) -> Status {
    let may_die = with_inventory(|inventory, driver| {
        let may_die = inventory.contexts.give_back(device, is_reset);
        if may_die {
            if let Some(context) = inventory.contexts.primary(driver, device) {
                source::drain_doomed(inventory, driver, Selection::Context(context));
            }
            inventory.contexts.closing(device);
        }
        may_die
    });
    let status = real();
    if may_die == Some(true) {
        with_inventory(|inventory, driver| inventory.primary_closed(driver, device));
    }
    status
}

/// The count goes up before a capture begins, and down after it has ended or failed to begin.
fn count_captures(begins: bool, real: &dyn Fn() -> Status) -> Status {
    if begins {
        with_inventory(|inventory, _| inventory.captures += 1);
    }
    let status = real();
    let is_over = match status {
        CUDA_SUCCESS => !begins,
        CUDA_ERROR_STREAM_CAPTURE_INVALIDATED | CUDA_ERROR_STREAM_CAPTURE_UNJOINED => true,
        _ => begins,
    };
    if is_over {
        with_inventory(|inventory, _| inventory.captures = inventory.captures.saturating_sub(1));
    }
    status
}
