//! The HIP library that the process already has. Nearly every call starts HIP, so callers first
//! make sure that it is running.

mod abi;

pub use abi::Hip;

use crate::failure::{Result, failure};
use crate::os::library::KeptLibrary;
use abi::{hipMemcpyDeviceToHost, hipStreamCaptureModeRelaxed, hipSuccess};
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_int};

/// How the library's file name begins.
pub const LIBRARY: &str = "libamdhip64";

static BOUND: OnceBox<Hip> = OnceBox::new();

fn checked(function: &str, status: c_int) -> Result<()> {
    match status == hipSuccess {
        true => Ok(()),
        false => Err(failure!("{function} failed with error {status}")),
    }
}

impl Hip {
    /// Binds the loaded library; see [`KeptLibrary::open`].
    pub fn find() -> Result<&'static Self> {
        BOUND.get_or_try_init(|| {
            let library = KeptLibrary::open(LIBRARY, None);
            Self::bind(&library.ok_or_else(|| failure!("HIP is not loaded"))?).map(Box::new)
        })
    }

    /// The PCI address of each device. HIP numbers them after its own visibility mask, so an HSA
    /// agent's position says nothing.
    fn pci_addresses(&self) -> Result<Vec<String>> {
        let mut count = 0;
        // SAFETY: `count` is ours to write.
        checked("hipGetDeviceCount", unsafe {
            (self.hipGetDeviceCount)(&mut count)
        })?;
        let address_of = |device| {
            let mut text = [0u8; 64];
            // SAFETY: the buffer is longer than the length given.
            let status =
                unsafe { (self.hipDeviceGetPCIBusId)(text.as_mut_ptr().cast(), 63, device) };
            checked("hipDeviceGetPCIBusId", status)?;
            Ok(CStr::from_bytes_until_nul(&text)?
                .to_str()?
                .to_ascii_lowercase())
        };
        (0..count).map(address_of).collect()
    }

    fn set_device(&self, device: usize) -> Result<()> {
        // SAFETY: it takes only a number, which HIP checks.
        checked("hipSetDevice", unsafe {
            (self.hipSetDevice)(device as c_int)
        })
    }

    /// Makes the GPU at this address the thread's current device.
    pub fn select(&self, pci_address: &str) -> Result<()> {
        let all = self.pci_addresses()?;
        match Vec::from_iter((0..all.len()).filter(|&device| all[device] == pci_address))[..] {
            [device] => self.set_device(device),
            _ => Err(failure!(
                "HIP does not have exactly one device at {pci_address}"
            )),
        }
    }

    /// Waits for every stream on the GPUs at these addresses, with no time limit. It changes the
    /// thread's capture mode and current device.
    ///
    /// HIP's documentation promises that wait before it frees host memory. `hipDeviceSynchronize` would
    /// spoil any stream capture in the process, whatever the thread's mode.
    pub fn wait_for(&self, pci_addresses: &[String]) -> Result<()> {
        let mut mode = hipStreamCaptureModeRelaxed;
        // SAFETY: `mode` is ours to write.
        checked("hipThreadExchangeStreamCaptureMode", unsafe {
            (self.hipThreadExchangeStreamCaptureMode)(&mut mode)
        })?;
        for (device, address) in self.pci_addresses()?.iter().enumerate() {
            // The parts of a split MI300 differ only after the dot, which HIP may not show.
            let is_same_card =
                |other: &String| other.split('.').next() == address.split('.').next();
            if pci_addresses.iter().any(is_same_card) {
                self.set_device(device)?;
                let mut memory = std::ptr::null_mut();
                // SAFETY: `memory` is ours to write, and is freed once if it was allocated.
                unsafe {
                    checked("hipHostMalloc", (self.hipHostMalloc)(&mut memory, 1, 0))?;
                    checked("hipHostFree", (self.hipHostFree)(memory))?;
                }
            }
        }
        Ok(())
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
