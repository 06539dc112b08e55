//! What follows from the program's uses of the driver and of code: entries in the inventory, and the
//! drain at exit. To ask whether code is instrumented may load it, so that is done under no lock.

use crate::cuda::bindings::runtime::Stub;
use crate::cuda::bindings::{CuLibrary, CuModule, CuStream, Driver, Queries};
use crate::cuda::life_cycle::{CUDA, Event, Phase};
use crate::cuda::source::{self, Code, Exposure, inventory, kernels};
use crate::life_cycle::GpuUse;
use crate::modules::{self, Module};
use crate::{guest, triggers};
use gpu_pgo_contract::cuda_unit::MARKER_KERNEL;
use std::sync::Arc;

/// Notices a driver that a caller without our hooks has started. Asking starts nothing.
pub fn look_for_start() {
    if CUDA.get().phase == Phase::Unused
        && guest::may_use_gpus()
        && Driver::bound().is_some_and(|driver| driver.device_count().is_ok())
    {
        CUDA.apply(Event::FoundRunning);
        triggers::gpu_in_use(GpuUse::CudaStarted);
    }
}

pub fn starting() {
    look_for_start();
    CUDA.apply(Event::StartBegan);
}

pub fn call_succeeded() {
    if !CUDA.apply(Event::CallSucceeded).is_started() {
        triggers::gpu_in_use(GpuUse::CudaStarted);
    }
}

/// Code belongs to the module in which its image, or else its path, lies.
fn owner(image: usize) -> Option<Arc<Module>> {
    modules::module_holding(image).or_else(modules::main_module)
}

pub fn module_loaded(driver: &Driver, module: CuModule, image: usize) {
    if driver.module_has_kernel(module, MARKER_KERNEL) {
        loaded(
            driver,
            Code::Module(module),
            CuStream::default(),
            owner(image),
        );
    }
}

fn loaded(driver: &Driver, code: Code, stream: CuStream, owner: Option<Arc<Module>>) {
    inventory().loaded(driver, code, stream, owner);
    triggers::gpu_in_use(GpuUse::CudaCodeUsed);
}

pub fn library_loaded(library: CuLibrary, image: usize) {
    if let Some(owner) = owner(image) {
        inventory().list(Code::Library(library), owner);
    }
}

fn is_instrumented(driver: &Driver, library: CuLibrary) -> bool {
    let code = Code::Library(library);
    let Some(known) = inventory().portable(code).map(|it| it.is_instrumented) else {
        return false;
    };
    let answer = known.unwrap_or_else(|| driver.library_has_kernel(library, MARKER_KERNEL));
    if let Some(known) = inventory().portable(code) {
        known.is_instrumented = Some(answer);
    }
    answer
}

/// The program has the library's module in the current context, or a variable of it.
pub fn module_taken(driver: &Driver, library: CuLibrary) {
    if is_instrumented(driver, library) {
        loaded(driver, Code::Library(library), CuStream::default(), None);
    }
}

/// Says whether the library is instrumented.
pub fn expose(driver: &Driver, library: CuLibrary, exposure: Exposure) -> bool {
    let is_instrumented = is_instrumented(driver, library);
    if is_instrumented {
        inventory().expose(driver, Code::Library(library), exposure);
        triggers::gpu_in_use(GpuUse::CudaCodeUsed);
    }
    is_instrumented
}

pub fn kernel_taken(driver: &Driver, library: CuLibrary, kernel: usize) {
    if expose(driver, library, Exposure::Followed) {
        kernels::add(kernel, Code::Library(library));
    }
}

/// A late runtime has been told of a kernel. Only a module's can be instrumented.
pub fn registered(driver: &Driver, code: Code, stub: Stub) {
    let Some(owner) = modules::module_holding(stub.address) else {
        return;
    };
    let mut inventory = inventory();
    if inventory.list(code, owner).stub.replace(stub).is_none() {
        inventory.expose(driver, code, Exposure::Followed);
    }
    drop(inventory);
    kernels::add(stub.address, code);
}

/// Runs after every launch, so all but a kernel's first in a context must cost next to nothing.
pub fn launched(kernel: usize, stream: CuStream) {
    let first_launch = || {
        let driver = kernels::has(kernel).then(source::started_driver)??;
        let context_id = driver.context_id(driver.context_of(stream).ok()?).ok()?;
        Some((
            driver,
            context_id,
            kernels::code_if_new(kernel, context_id)?,
        ))
    };
    let Some((driver, context_id, code)) = first_launch() else {
        return;
    };
    guest::enter(|| {
        // To ask for any other kernel of the fat binary would load that, and wait for those that run.
        if let Some(stub) = inventory().portable(code).and_then(|it| it.stub.as_mut()) {
            stub.address = kernel;
        }
        loaded(driver, code, stream, None);
        kernels::launched(kernel, context_id);
    });
}
