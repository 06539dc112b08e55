//! The functions that callers get in place of the driver's.
//!
//! One name can mean several functions, one for each version of the API, so stand-ins are handed
//! out by address. All that are hooked take at most eight integers and return a status. Passing on
//! more than a function takes is harmless.

use super::calls::{Arguments, Call};
use crate::cuda::bindings::Status;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};

type Function =
    unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize) -> Status;

/// Four times the number of functions that CUDA 13 has under the hooked names. A profiler adds its own.
const CAPACITY: usize = 128;

/// Atomics, so that a fork can leave no lock held.
struct Slot {
    real: AtomicUsize,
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

static STAND_INS: [Function; CAPACITY] = stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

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
    warn!("too many copies of the CUDA driver are in use, so device counts may be lost");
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

#[inline(never)]
unsafe fn dispatch(slot: &Slot, arguments: Arguments) -> Status {
    let [a, b, c, d, e, f, g, h] = arguments;
    let call = Call::at(slot.call.load(Ordering::Acquire));
    // SAFETY: the slot holds a function of the kind `call`, which gets its caller's arguments.
    unsafe {
        let real = std::mem::transmute::<usize, Function>(slot.real.load(Ordering::Acquire));
        call.make(&arguments, &|| real(a, b, c, d, e, f, g, h))
    }
}
