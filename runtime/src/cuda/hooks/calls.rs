//! Reads the arguments of each hooked call, and does what is needed before it and after it.

use super::names::Call;
use super::uses;
use crate::cuda::bindings::abi::{
    CONFIGURED_STREAM_OFFSET, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
    CUDA_ERROR_STREAM_CAPTURE_UNJOINED, CUDA_SUCCESS,
};
use crate::cuda::bindings::runtime::{Runtime, Stub};
use crate::cuda::bindings::{
    CuContext, CuGreenContext, CuLibrary, CuModule, CuStream, Device, Driver, Status,
};
use crate::cuda::life_cycle::{CUDA, Event};
use crate::cuda::source::captures::{self, Stream};
use crate::cuda::source::{self, Code, Exposure, inventory};
use crate::guest;
use std::sync::atomic::Ordering;

pub type Arguments = [usize; 11];

fn with_driver<T>(work: impl FnOnce(&'static Driver) -> T) -> Option<T> {
    guest::enter(|| source::started_driver().map(work))?
}

/// Makes the call, with our work before and after it.
///
/// # Safety
/// `real` must make a call of the kind `call` with `arguments`, which its API must allow. It must be
/// a function of `runtime`, or without one, of the driver.
pub unsafe fn make(
    call: Call,
    runtime: Option<&'static Runtime>,
    arguments: &Arguments,
    real: &dyn Fn() -> Status,
) -> Status {
    let [first, second, ..] = *arguments;
    // The driver's hooks see all that a watched runtime does. A call may be the one that makes it so.
    let is_watched = || runtime.is_some_and(Runtime::is_watched);
    // SAFETY: the first argument is the handle that `Call` lists, and is used only before it is destroyed.
    unsafe {
        match call {
            Call::BeginCapture => return begin_capture(first, CuStream::from_raw(first), real),
            Call::EndCapture => return end_capture(first, real),
            // The runtime must hear of it first, and returns nothing.
            Call::RegisterKernel => {
                let status = real();
                let stub = |runtime| Stub {
                    runtime,
                    address: second,
                };
                if let Some(stub) = runtime.filter(|_| !is_watched()).map(stub) {
                    with_driver(|driver| uses::registered(driver, Code::FatBinary(first), stub));
                }
                return status;
            }
            Call::Unregister => return unload(Code::FatBinary(first), real),
            _ if is_watched() => return real(),
            Call::UnloadModule => return unload(Code::Module(CuModule::from_raw(first)), real),
            Call::UnloadLibrary => return unload(Code::Library(CuLibrary::from_raw(first)), real),
            Call::DestroyContext | Call::DetachContext => {
                let context = CuContext::from_raw(first);
                return close(&|_| Some(context), call == Call::DestroyContext, real);
            }
            Call::ReleasePrimary => return release(&|_| Some(first as Device), false, real),
            Call::ResetPrimary => return release(&|_| Some(first as Device), true, real),
            Call::ResetCurrent => {
                let device = |_: &Driver| runtime?.current_device().ok().filter(|_| !is_watched());
                return release(&device, true, real);
            }
            Call::DestroyGreen if first != 0 => {
                let green = CuGreenContext::from_raw(first);
                return release(&|driver| driver.device_of_green(green).ok(), false, real);
            }
            Call::Start => drop(guest::enter(uses::starting)),
            _ => {}
        }
    }
    let status = real();
    if status == CUDA_SUCCESS && !is_watched() {
        if let Some(runtime) = runtime.filter(|runtime| !runtime.is_late()) {
            runtime.ran_unseen();
            CUDA.apply(Event::RanUnseen);
        }
        // SAFETY: these arguments have just been accepted.
        unsafe { after_success(call, arguments) };
    }
    status
}

/// # Safety
/// `arguments` must just have been accepted for a call of the kind `call`.
unsafe fn after_success(call: Call, arguments: &Arguments) {
    let [first, second, ..] = *arguments;
    // SAFETY: each arm reads the arguments that `Call` lists for it.
    unsafe {
        let (kernel, stream) = match call {
            Call::Launch => (first, arguments[8]),
            Call::LaunchStub => (first, arguments[7]),
            Call::LaunchConfigured => (second, *((first + CONFIGURED_STREAM_OFFSET) as *const _)),
            Call::TakeFunction => (second, 0),
            Call::LaunchGraph => return source::HAS_LAUNCHED_GRAPH.store(true, Ordering::Relaxed),
            _ => {
                guest::enter(uses::call_succeeded);
                with_driver(|driver| record(driver, call, arguments));
                return;
            }
        };
        uses::launched(kernel, CuStream::from_raw(stream));
    }
}

/// Tells the inventory what the call made.
///
/// # Safety
/// The arguments must just have been accepted for a call of the kind `call`.
unsafe fn record(driver: &Driver, call: Call, &[first, second, third, ..]: &Arguments) {
    // SAFETY: each arm reads the arguments that `Call` lists for it, so `made` is a handle that has
    // just been stored. The hooks on destruction take each handle out of the inventory in time.
    unsafe {
        let made = || *(first as *const usize);
        let library = |handle| CuLibrary::from_raw(handle);
        match call {
            Call::CreateContext => inventory().contexts.created(CuContext::from_raw(made())),
            Call::RetainPrimary => {
                let context = Some(CuContext::from_raw(made()));
                inventory().contexts.retained(second as Device, context)
            }
            Call::CreateGreen => inventory().contexts.retained(third as Device, None),
            Call::LoadLibrary => uses::library_loaded(library(made()), second),
            Call::LoadModule => uses::module_loaded(driver, CuModule::from_raw(made()), second),
            Call::TakeKernel => uses::kernel_taken(driver, library(second), made()),
            Call::TakeAllKernels => drop(uses::expose(driver, library(third), Exposure::Anywhere)),
            Call::TakePointer => drop(uses::expose(driver, library(second), Exposure::Anywhere)),
            Call::TakeModule => uses::module_taken(driver, library(second)),
            Call::TakeVariable => uses::module_taken(driver, library(third)),
            _ => {}
        }
    }
}

fn unload(code: Code, real: &dyn Fn() -> Status) -> Status {
    with_driver(|driver| source::retire(driver, code));
    real()
}

/// Drains before a call that may destroy the context, and finds out afterwards whether it did.
fn close(
    context: &dyn Fn(&Driver) -> Option<CuContext>,
    is_certain: bool,
    real: &dyn Fn() -> Status,
) -> Status {
    let closing = with_driver(|driver| {
        context(driver).inspect(|&context| source::close(driver, context, is_certain))
    });
    let status = real();
    if let Some(context) = closing.flatten() {
        let is_destroyed = is_certain && status == CUDA_SUCCESS;
        with_driver(|driver| inventory().closed(driver, context, is_destroyed));
    }
    status
}

/// For a call that gives back a reference to the device's primary context, or resets it.
fn release(
    device: &dyn Fn(&Driver) -> Option<Device>,
    is_reset: bool,
    real: &dyn Fn() -> Status,
) -> Status {
    let doomed = |driver: &Driver| {
        let device = device(driver)?;
        let contexts = &mut inventory().contexts;
        // An unseen caller may have given back one that we saw taken.
        let may_die = contexts.give_back(device, is_reset) || CUDA.get().has_unseen_callers();
        may_die.then(|| contexts.primary(driver, device))?
    };
    close(&doomed, is_reset, real)
}

fn begin_capture(handle: usize, stream: CuStream, real: &dyn Fn() -> Status) -> Status {
    with_driver(|driver| captures::locked().begin(driver, Stream::new(handle), stream));
    let status = real();
    if status != CUDA_SUCCESS {
        with_driver(|_| captures::locked().end(Stream::new(handle), 1));
    }
    status
}

fn end_capture(handle: usize, real: &dyn Fn() -> Status) -> Status {
    let listed = with_driver(|_| captures::locked().count(Stream::new(handle)));
    let status = real();
    let is_over = matches!(
        status,
        CUDA_SUCCESS | CUDA_ERROR_STREAM_CAPTURE_INVALIDATED | CUDA_ERROR_STREAM_CAPTURE_UNJOINED
    );
    if let Some(count) = listed.filter(|&count| is_over && count > 0) {
        with_driver(|_| captures::locked().end(Stream::new(handle), count));
    }
    status
}
