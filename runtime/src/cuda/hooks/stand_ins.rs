//! The functions that callers get in place of the driver's.
//!
//! One name can mean several functions, one for each version of the API, so stand-ins are handed
//! out by address. All that are hooked take at most eight integers and return a status. Passing on
//! more than a function takes is harmless.

use super::callers;
use super::calls::{self, Arguments};
use super::names::Call;
use crate::cuda::bindings::abi::CUDA_SUCCESS;
use crate::cuda::bindings::{Driver, Status};
use crate::log::warning;
use crate::os::patch;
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

/// Puts stand-ins for the driver's functions, and for `dlsym`, into the import slots of their callers.
pub fn install_in_imports() {
    let is_wanted = callers::with_imports_to_patch();
    let driver = Driver::get();
    let names: Vec<CString> = driver.iter().flat_map(|_| Call::exported_names()).collect();
    let mut replacements: Vec<(&CStr, usize)> = (names.iter())
        .filter_map(|name| Some((&**name, intercept(name, driver?.imported_address_of(name)?))))
        .collect();
    // `dlsym` is left alone where our own calls of it lead through the executable's import, as they do
    // when a program that is not position-independent takes its address. The stand-in would call itself.
    #[cfg(target_arch = "x86_64")]
    if !crate::os::loaded::is_in_executable((libc::dlsym as *const ()).addr()) {
        replacements.push((c"dlsym", (look_up as *const ()).addr()));
    }
    // SAFETY: each replacement does what the function of that name does, and is never unloaded.
    unsafe { patch::imports(&is_wanted, &replacements) };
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
    // SAFETY: a stand-in does what its function does, and is never unloaded. The rest of the contract is
    // assumed, not known: a program that has put a guard page in its data makes this fault.
    unsafe { patch::pointers(&callers::may_hold_runtime, &replacements) };
}

/// The address to give a caller that asked for `name` and would have got `real`.
fn intercept(name: &CStr, real: usize) -> usize {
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
        return unsafe { calls::make(call, &arguments, &real, install_in_imports) };
    }
    let status = real();
    if status == CUDA_SUCCESS {
        let (name, function) = (a as *const c_char, b as *mut usize);
        // SAFETY: the driver has accepted the name, and has put the function that it found in that place.
        unsafe { *function = intercept(CStr::from_ptr(name), *function) };
    }
    status
}

/// Stands in for `dlsym`, and intercepts the names that start with "cu" when a library's handle is given.
/// All else goes on by a jump, since what `RTLD_DEFAULT` (0) and `RTLD_NEXT` (-1) find depends on the
/// return address.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn look_up(library: *mut libc::c_void, name: *const c_char) -> *mut libc::c_void {
    std::arch::naked_asm!(
        "endbr64",
        "lea rax, [rdi + 1]",
        "cmp rax, 1",
        "jbe 2f",
        "cmp byte ptr [rsi], {c}",
        "jne 2f",
        "cmp byte ptr [rsi + 1], {u}",
        "je {in_library}",
        "2: jmp qword ptr [rip + {dlsym}@GOTPCREL]",
        c = const b'c',
        u = const b'u',
        in_library = sym look_up_in_library,
        dlsym = sym libc::dlsym,
    )
}

#[cfg(target_arch = "x86_64")]
unsafe extern "C" fn look_up_in_library(library: *mut libc::c_void, name: *const c_char) -> usize {
    // SAFETY: these are the arguments of the program's call to `dlsym`.
    unsafe {
        intercept(
            CStr::from_ptr(name),
            libc::dlsym(library, name).expose_provenance(),
        )
    }
}
