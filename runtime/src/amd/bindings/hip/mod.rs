//! The HIP library that the process already has. Nearly every call starts HIP, so callers first
//! make sure that it is running.

mod abi;

pub use abi::Hip;

use crate::failure::{Result, failure};
use crate::os::library::KeptLibrary;
use crate::os::loaded;
use abi::{hipMemcpyDeviceToHost, hipSuccess};
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_int};

/// How the library's file name begins.
const LIBRARY: &str = "libamdhip64";

static BOUND: OnceBox<Hip> = OnceBox::new();

fn checked(function: &str, status: c_int) -> Result<()> {
    match status == hipSuccess {
        true => Ok(()),
        false => Err(failure!("{function} failed with error {status}")),
    }
}

/// Whether HIP or ROCm's OpenCL is in the process. Both are built on CLR, which makes their queues.
pub fn is_clr_loaded() -> bool {
    [LIBRARY, "libamdocl64"].into_iter().any(loaded::is_loaded)
}

impl Hip {
    /// Binds the loaded library; see [`KeptLibrary::open`].
    pub fn find() -> Result<&'static Self> {
        BOUND.get_or_try_init(|| {
            let library = KeptLibrary::open(LIBRARY, None);
            Self::bind(&library.ok_or_else(|| failure!("HIP is not loaded"))?).map(Box::new)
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
        // SAFETY: it takes only a number, which HIP checks.
        checked("hipSetDevice", unsafe { (self.hipSetDevice)(device) })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes no argument.
        checked("hipDeviceSynchronize", unsafe {
            (self.hipDeviceSynchronize)()
        })
    }

    /// The address of a shadow's variable on the current device. Ask only for one that is known to be
    /// there: HIP would load its image, and if that lacks the symbol, ROCm 6.3 aborts the program with
    /// "Cannot create GlobalVar Obj for symbol".
    pub fn symbol_address(&self, shadow: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: HIP uses the shadow only as a key, and `address` is ours to write.
        checked("hipGetSymbolAddress", unsafe {
            (self.hipGetSymbolAddress)(&mut address, shadow)
        })?;
        Ok(address)
    }

    /// Copies the start of a shadow's variable. HIP can copy only the variables that it has looked up:
    /// ROCm 6.3 reads any other part of an image with the CPU, and faults.
    pub fn read_variable(&self, shadow: usize, buffer: &mut [u8]) -> Result<()> {
        let (from, to) = (self.symbol_address(shadow)?, buffer.as_mut_ptr().cast());
        // SAFETY: the size is the buffer's, and HIP refuses one that is over the variable's.
        checked("hipMemcpy", unsafe {
            (self.hipMemcpy)(to, from, buffer.len(), hipMemcpyDeviceToHost)
        })
    }
}
