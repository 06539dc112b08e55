//! The HIP library that the process already has. Nearly every call starts HIP, so callers first
//! make sure that it is running.

use crate::Result;
use crate::os::loaded::{self, functions};
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_char, c_int, c_void};

/// `hipSuccess`
pub const SUCCESS: c_int = 0;
/// `hipMemcpyDeviceToHost`
pub const DEVICE_TO_HOST: c_int = 2;

functions! {
    pub(crate) struct Hip {
        hipGetDeviceCount: fn(*mut c_int) -> c_int,
        hipDeviceGetPCIBusId: fn(*mut c_char, c_int, c_int) -> c_int,
        hipSetDevice: fn(c_int) -> c_int,
        hipDeviceSynchronize: fn() -> c_int,
        hipGetSymbolAddress: fn(*mut u64, usize) -> c_int,
        hipMemcpy: fn(*mut c_void, u64, usize, c_int) -> c_int,
    }
}

static BOUND: OnceBox<Hip> = OnceBox::new();

fn checked(function: &str, status: c_int) -> Result<()> {
    match status {
        SUCCESS => Ok(()),
        _ => Err(failure!("{function} failed with error {status}")),
    }
}

/// Whether HIP or ROCm's OpenCL, which share their code for queues, is in the process.
pub fn is_clr_loaded() -> bool {
    ["libamdhip64", "libamdocl64"]
        .into_iter()
        .any(loaded::is_loaded)
}

impl Hip {
    /// Binds the loaded library; see [`loaded::library`].
    pub fn find() -> Result<&'static Self> {
        BOUND.get_or_try_init(|| {
            let library = loaded::library("libamdhip64", None);
            Self::bind(library.ok_or_else(|| failure!("HIP is not loaded"))?).map(Box::new)
        })
    }

    /// Makes the GPU at this address the thread's current device. HIP numbers devices after its own
    /// visibility mask, so an HSA agent's position says nothing.
    pub fn select(&self, pci_address: &str) -> Result<()> {
        let mut count = 0;
        // SAFETY: `count` is ours to write.
        checked("hipGetDeviceCount", unsafe {
            (self.hipGetDeviceCount)(&mut count)
        })?;
        let mut matches = Vec::new();
        for device in 0..count {
            let mut text = [0u8; 64];
            // SAFETY: the buffer is longer than the length given.
            let status =
                unsafe { (self.hipDeviceGetPCIBusId)(text.as_mut_ptr().cast(), 63, device) };
            checked("hipDeviceGetPCIBusId", status)?;
            let text = CStr::from_bytes_until_nul(&text)?.to_bytes();
            matches.extend(
                text.eq_ignore_ascii_case(pci_address.as_bytes())
                    .then_some(device),
            );
        }
        let [device] = matches[..] else {
            return Err(failure!(
                "HIP does not have exactly one device at {pci_address}"
            ));
        };
        // SAFETY: takes no pointer.
        checked("hipSetDevice", unsafe { (self.hipSetDevice)(device) })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: takes no pointer.
        checked("hipDeviceSynchronize", unsafe {
            (self.hipDeviceSynchronize)()
        })
    }

    /// The address of a shadow's variable on the current device. HIP loads the image if it is not
    /// there, and aborts if the image lacks the symbol.
    pub fn symbol_address(&self, shadow: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: HIP uses the shadow only as a key, and `address` is ours to write.
        checked("hipGetSymbolAddress", unsafe {
            (self.hipGetSymbolAddress)(&mut address, shadow)
        })?;
        Ok(address)
    }

    /// Copies the start of a shadow's variable, which `symbol_address` has made HIP's own. HIP
    /// would copy any other part of an image with the CPU, and fault.
    pub fn read_variable(&self, shadow: usize, buffer: &mut [u8]) -> Result<()> {
        let (from, to) = (self.symbol_address(shadow)?, buffer.as_mut_ptr().cast());
        // SAFETY: the size is the buffer's, and HIP refuses one that is over the variable's.
        checked("hipMemcpy", unsafe {
            (self.hipMemcpy)(to, from, buffer.len(), DEVICE_TO_HOST)
        })
    }
}
