//! The functions that callers get in place of the driver's and of a late runtime's.
//!
//! One name can mean several functions, one for each version of the API, so stand-ins are handed
//! out by address. All that are hooked take at most eleven words, and return a status or nothing.
//! Passing on more than a function takes is harmless.

use super::calls::{self, Arguments};
use super::names::Call;
use crate::cuda::bindings::Status;
use crate::cuda::bindings::abi::CUDA_SUCCESS;
use crate::cuda::bindings::runtime::Runtime;
use crate::log::warning;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

type Word = usize;
type Hooked = unsafe extern "C" fn(
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
    Word,
) -> Status;

/// How many functions can be hooked. CUDA 13's driver has some 55 under the hooked names and a runtime
/// 25, and a profiler such as Nsight Compute hands out functions of its own.
const CAPACITY: usize = 192;

/// What one stand-in stands for. It takes no lock, so a fork can leave none held.
struct Slot {
    /// The function, or 0 while the slot is free.
    real: AtomicUsize,
    /// The index of its [`Call`].
    call: AtomicU8,
    /// The number of its [`Runtime`], if it is not the driver's.
    runtime: AtomicU8,
}

static SLOTS: [Slot; CAPACITY] = [const {
    Slot {
        real: AtomicUsize::new(0),
        call: AtomicU8::new(0),
        runtime: AtomicU8::new(0),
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

static STAND_INS: [Hooked; CAPACITY] =
    stand_ins!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

/// The address to give a caller in place of `real`.
pub fn for_function(real: usize, call: Call, runtime: Option<&Runtime>) -> usize {
    if STAND_INS.iter().any(|&function| function as usize == real) {
        return real;
    }
    for (slot, &function) in SLOTS.iter().zip(&STAND_INS) {
        let earlier = slot
            .real
            .compare_exchange(0, real, Ordering::AcqRel, Ordering::Acquire);
        if earlier.is_ok() || earlier == Err(real) {
            let number = runtime.map_or(u8::MAX, |runtime| runtime.number as u8);
            slot.runtime.store(number, Ordering::Release);
            slot.call.store(call.index() as u8, Ordering::Release);
            return function as usize;
        }
    }
    warning!("too many copies of CUDA are in use, so device counts may be lost");
    real
}

#[allow(clippy::too_many_arguments)]
unsafe extern "C" fn stand_in<const SLOT: usize>(
    a: Word,
    b: Word,
    c: Word,
    d: Word,
    e: Word,
    f: Word,
    g: Word,
    h: Word,
    i: Word,
    j: Word,
    k: Word,
) -> Status {
    // SAFETY: these are the arguments of a call to the slot's function.
    unsafe { dispatch(&SLOTS[SLOT], [a, b, c, d, e, f, g, h, i, j, k]) }
}

/// Not inlined, so that each of the many stand-ins stays a few instructions.
///
/// # Safety
/// `arguments` must be those of a call to the slot's function.
#[inline(never)]
unsafe fn dispatch(slot: &Slot, arguments: Arguments) -> Status {
    let [a, b, c, d, e, f, g, h, i, j, k] = arguments;
    let call = Call::at(slot.call.load(Ordering::Acquire).into());
    let runtime = Runtime::numbered(slot.runtime.load(Ordering::Acquire).into());
    // SAFETY: `for_function` stored a hooked function here before it handed out the stand-in.
    let real = unsafe { std::mem::transmute::<usize, Hooked>(slot.real.load(Ordering::Acquire)) };
    // SAFETY: it gets its caller's arguments.
    let real = || unsafe { real(a, b, c, d, e, f, g, h, i, j, k) };
    if call != Call::LookUp {
        // SAFETY: `call` was stored with `real`, and says what that does.
        return unsafe { calls::make(call, runtime, &arguments, &real) };
    }
    let status = real();
    if status == CUDA_SUCCESS {
        // SAFETY: the driver has accepted the name, and has put the function that it found in that place.
        let (name, function) = unsafe { (CStr::from_ptr(a as *const c_char), &mut *(b as *mut _)) };
        if let Some(call) = Call::of_driver(name).filter(|_| *function != 0) {
            *function = for_function(*function, call, None);
        }
    }
    status
}
