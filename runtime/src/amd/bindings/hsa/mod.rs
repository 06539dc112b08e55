//! The HSA library that the process already has. Nothing here starts it.

pub mod abi;
pub mod batch;
mod loader;
mod queue;

pub use loader::{CodeObject, Executable, Loader, Symbol};
pub use queue::{Queue, Signal};

use crate::Result;
use crate::os::loaded::{self, functions};
use abi::*;
use once_cell::race::OnceBox;
use std::ffi::{c_char, c_int, c_void};

/// How the library's file name begins, in every ROCm release and in Python wheels.
pub const LIBRARY: &str = "libhsa-runtime64";

functions! {
    pub(crate) struct Hsa {
        hsa_system_get_info: fn(u32, *mut c_void) -> Status,
        hsa_system_get_major_extension_table: fn(u16, u16, usize, *mut c_void) -> Status,
        hsa_init: fn() -> Status,
        hsa_shut_down: fn() -> Status,
        hsa_iterate_agents: fn(Visit, *mut c_void) -> Status,
        hsa_agent_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_memory_copy: fn(*mut c_void, *const c_void, usize) -> Status,
        hsa_amd_memory_lock: fn(*mut c_void, usize, *mut Handle, c_int, *mut *mut c_void) -> Status,
        hsa_amd_memory_unlock: fn(*mut c_void) -> Status,
        hsa_amd_memory_async_copy: fn(*mut c_void, Handle, *const c_void, Handle, usize, u32, *const Handle, Handle) -> Status,
        hsa_executable_freeze: fn(Handle, *const c_char) -> Status,
        hsa_executable_destroy: fn(Handle) -> Status,
        hsa_executable_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_executable_get_symbol_by_name: fn(Handle, *const c_char, *const Handle, *mut Handle) -> Status,
        hsa_executable_iterate_agent_symbols: fn(Handle, Handle, VisitSymbol, *mut c_void) -> Status,
        hsa_executable_symbol_get_info: fn(Handle, u32, *mut c_void) -> Status,
        hsa_queue_create: fn(Handle, u32, u32, usize, usize, u32, u32, *mut *mut abi::Queue) -> Status,
        hsa_queue_destroy: fn(*mut abi::Queue) -> Status,
        hsa_queue_load_read_index_scacquire: fn(*const abi::Queue) -> u64,
        hsa_queue_load_write_index_scacquire: fn(*const abi::Queue) -> u64,
        hsa_queue_cas_write_index_scacq_screl: fn(*const abi::Queue, u64, u64) -> u64,
        hsa_signal_create: fn(i64, u32, *const Handle, *mut Handle) -> Status,
        hsa_signal_destroy: fn(Handle) -> Status,
        hsa_signal_load_scacquire: fn(Handle) -> i64,
        hsa_signal_store_screlease: fn(Handle, i64),
    }
}

static BOUND: OnceBox<Hsa> = OnceBox::new();

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Agent(pub Handle);

fn checked(function: &str, status: Status) -> Result<()> {
    match status {
        HSA_STATUS_SUCCESS => Ok(()),
        _ => Err(failure!("{function} failed with status {status:#x}")),
    }
}

/// # Safety
/// `handle` must be alive, and `T` must be the attribute's type, which zero bytes are a value of.
unsafe fn info<T>(function: &str, get: GetInfo, handle: Handle, attribute: u32) -> Result<T> {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the caller vouches for both.
    unsafe {
        checked(function, get(handle, attribute, value.as_mut_ptr().cast()))?;
        Ok(value.assume_init())
    }
}

/// Callbacks only gather handles: the loader holds locks during them.
unsafe extern "C" fn gather(handle: Handle, list: *mut c_void) -> Status {
    // SAFETY: `gathered` passes its list.
    unsafe { (*list.cast::<Vec<Handle>>()).push(handle) };
    HSA_STATUS_SUCCESS
}

fn gathered(function: &str, iterate: impl FnOnce(*mut c_void) -> Status) -> Result<Vec<Handle>> {
    let mut list = Vec::new();
    checked(function, iterate((&raw mut list).cast()))?;
    Ok(list)
}

impl Hsa {
    pub fn bound() -> Option<&'static Self> {
        BOUND.get()
    }

    /// Binds the loaded library: the one around `address`, if that is given. See [`loaded::library`].
    pub fn find(address: Option<usize>) -> Option<&'static Self> {
        let bind = || {
            let bound = Self::bind(loaded::library(LIBRARY, address).ok_or(())?);
            bound
                .map(Box::new)
                .map_err(|cause| warn!("cannot use this ROCm: {cause}"))
        };
        BOUND.get_or_try_init(bind).ok()
    }

    /// Whether the program has started it. Asking starts nothing.
    pub fn is_started(&self) -> bool {
        let mut version = 0u16;
        // SAFETY: this attribute is a u16, and the function may be called before `hsa_init`.
        let status = unsafe {
            (self.hsa_system_get_info)(HSA_SYSTEM_INFO_VERSION_MAJOR, (&raw mut version).cast())
        };
        status != HSA_STATUS_ERROR_NOT_INITIALIZED
    }

    fn agent_info<T>(&self, agent: Agent, attribute: u32) -> Result<T> {
        // SAFETY: agents live as long as the runtime, and the callers below name the right types.
        unsafe {
            info(
                "hsa_agent_get_info",
                self.hsa_agent_get_info,
                agent.0,
                attribute,
            )
        }
    }

    fn agents(&self, wanted: u32) -> Result<Vec<Agent>> {
        // SAFETY: `gather` gets the list that it expects.
        let all = gathered("hsa_iterate_agents", |list| unsafe {
            (self.hsa_iterate_agents)(gather, list)
        })?;
        let mut agents = Vec::new();
        for agent in all.into_iter().map(Agent) {
            if self.agent_info::<u32>(agent, HSA_AGENT_INFO_DEVICE)? == wanted {
                agents.push(agent);
            }
        }
        Ok(agents)
    }

    pub fn gpu_count(&self) -> Result<usize> {
        Ok(self.agents(HSA_DEVICE_TYPE_GPU)?.len())
    }

    fn cpu(&self) -> Result<Agent> {
        let first = self.agents(HSA_DEVICE_TYPE_CPU)?.first().copied();
        first.ok_or_else(|| failure!("HSA lists no CPU"))
    }

    /// Such as `gfx90a`, without features.
    pub fn architecture(&self, agent: Agent) -> Result<String> {
        let name: [u8; 64] = self.agent_info(agent, HSA_AGENT_INFO_NAME)?;
        let name = name
            .split(|&byte| byte == 0 || byte == b':')
            .next()
            .unwrap_or_default();
        Ok(String::from_utf8_lossy(name).into())
    }

    /// As HIP spells it.
    pub fn pci_address(&self, agent: Agent) -> Result<String> {
        let domain: u32 = self.agent_info(agent, HSA_AMD_AGENT_INFO_DOMAIN)?;
        let place: u32 = self.agent_info(agent, HSA_AMD_AGENT_INFO_BDFID)?;
        let (bus, device, function) = ((place >> 8) & 0xff, (place >> 3) & 0x1f, place & 7);
        Ok(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }
}
