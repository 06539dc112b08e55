//! The functions that callers get in place of the driver's.
//!
//! One name can mean several functions, one for each version of the API, so stand-ins are handed
//! out by address. All that are hooked take at most eight integers and return a status. Passing on
//! more than a function takes is harmless.

use super::calls::{self, Arguments};
use super::names::Call;
use crate::cuda::bindings::abi::CUDA_SUCCESS;
use crate::cuda::bindings::{Driver, Status};
use crate::log::warning;
use crate::os::loaded::Object;
use crate::os::patch::{self, Redirect};
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicUsize, Ordering};

type Hooked =
    unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> Status;

/// How many functions can be hooked. It is four times what CUDA 13 has under the hooked names, because
/// a profiler such as Nsight Compute hands out functions of its own.
const CAPACITY: usize = 128;

/// What one stand-in stands for. It takes no lock, so a fork can leave none held.
struct Slot {
    /// The driver's function, or 0 while the slot is free.
    real: AtomicUsize,
    /// The index of its [`Call`].
    call: AtomicUsize,
}

static SLOTS: [Slot; CAPACITY] = [const {
    Slot {
        real: AtomicUsize::new(0),
        call: AtomicUsize::new(0),
    }
}; CAPACITY];

macro_rules! stand_ins {
    ($($eight:literal)*) => {
        [$(
            stand_in::<{ 8 * $eight }>, stand_in::<{ 8 * $eight + 1 }>,
            stand_in::<{ 8 * $eight + 2 }>, stand_in::<{ 8 * $eight + 3 }>,
            stand_in::<{ 8 * $eight + 4 }>, stand_in::<{ 8 * $eight + 5 }>,
            stand_in::<{ 8 * $eight + 6 }>, stand_in::<{ 8 * $eight + 7 }>,
        )*]
    };
}

static STAND_INS: [Hooked; CAPACITY] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

/// The stand-ins for the callers that import the driver's functions.
pub fn redirects() -> Vec<Redirect> {
    let Some(driver) = Driver::get() else {
        return Vec::new();
    };
    let redirect = |name: CString| {
        let function = intercept(&name, driver.imported_address_of(&name)?);
        Some(Redirect { name, function })
    };
    Call::exported_names().filter_map(redirect).collect()
}

/// Replaces the driver's functions in the data of a CUDA runtime that looked them up before we were loaded.
pub fn install_in_data() {
    let Some(driver) = Driver::get() else {
        return;
    };
    let pair = |name: CString| {
        driver
            .address_of(&name)
            .map(|real| (real, intercept(&name, real)))
    };
    let replacements: Vec<_> = Call::exported_names().filter_map(pair).collect();
    let may_hold_runtime = |object: &Object| object.is_executable || object.is_named("libcudart");
    // SAFETY: a stand-in does what its function does, and is never unloaded. The rest of the contract is
    // assumed, not known: a program that has put a guard page in its data makes this fault.
    unsafe { patch::pointers(&may_hold_runtime, &replacements) };
}

/// The address to give a caller that asked for `name` and would have got `real`.
pub fn intercept(name: &CStr, real: usize) -> usize {
    let is_ours = STAND_INS.iter().any(|&function| function as usize == real);
    let Some(call) = Call::named(name).filter(|_| real != 0 && !is_ours) else {
        return real;
    };
    for (slot, &function) in SLOTS.iter().zip(&STAND_INS) {
        let earlier = slot
            .real
            .compare_exchange(0, real, Ordering::AcqRel, Ordering::Acquire);
        if earlier.is_ok() || earlier == Err(real) {
            slot.call.store(call.index(), Ordering::Release);
            return function as usize;
        }
    }
    warning!("too many copies of the CUDA driver are in use, so device counts may be lost");
    real
}

#[allow(clippy::too_many_arguments)]
unsafe extern "C" fn stand_in<const SLOT: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
) -> Status {
    // SAFETY: these are the arguments of a call to the slot's function.
    unsafe { dispatch(&SLOTS[SLOT], [a, b, c, d, e, f, g, h]) }
}

/// Not inlined, so that each of the many stand-ins stays a few instructions.
///
/// # Safety
/// `arguments` must be those of a call to the slot's function.
#[inline(never)]
unsafe fn dispatch(slot: &Slot, arguments: Arguments) -> Status {
    let [a, b, c, d, e, f, g, h] = arguments;
    let call = Call::at(slot.call.load(Ordering::Acquire));
    // SAFETY: `intercept` stored a hooked function here before it handed out the stand-in.
    let real = unsafe { std::mem::transmute::<usize, Hooked>(slot.real.load(Ordering::Acquire)) };
    // SAFETY: it gets its caller's arguments.
    let real = || unsafe { real(a, b, c, d, e, f, g, h) };
    if call != Call::LookUp {
        // SAFETY: `call` was stored with `real`, and says what that does.
        return unsafe { calls::make(call, &arguments, &real) };
    }
    let status = real();
    if status == CUDA_SUCCESS {
        let (name, function) = (a as *const c_char, b as *mut usize);
        // SAFETY: the driver has accepted the name, and has put the function that it found in that place.
        unsafe { *function = intercept(CStr::from_ptr(name), *function) };
    }
    status
}
