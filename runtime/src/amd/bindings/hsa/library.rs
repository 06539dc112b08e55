//! The HSA library that the process already has. Nothing here starts it.

use super::abi::*;
use super::later_abi::LaterHsa;
use crate::failure::{Result, failure};
use crate::log::warning;
use crate::os::library::KeptLibrary;
use crate::os::loaded;
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_void};

/// How the library's file name begins, in every ROCm release and in Python wheels.
pub const LIBRARY: &str = "libhsa-runtime64";

static BOUND: OnceBox<Library> = OnceBox::new();

/// One loaded copy of HSA.
pub struct Library {
    file: KeptLibrary,
    pub hsa: Hsa,
    pub later: LaterHsa,
}

impl Library {
    /// The copy that we work with, if [`Self::find`] has found one. This takes no lock.
    pub fn bound() -> Option<&'static Self> {
        BOUND.get()
    }

    /// The same, or else the one around `address` if that is given, or the first. See [`KeptLibrary::open`].
    pub fn find(address: Option<usize>) -> Option<&'static Self> {
        let bind = || Self::bind(address).map(Box::new).ok_or(());
        BOUND.get_or_try_init(bind).ok()
    }

    pub fn bind(address: Option<usize>) -> Option<Self> {
        let file = KeptLibrary::open(LIBRARY, address)?;
        let both = Hsa::bind(&file).and_then(|hsa| Ok((hsa, LaterHsa::bind(&file)?)));
        let (hsa, later) =
            (both.map_err(|cause| warning!("cannot use this ROCm: {cause}"))).ok()?;
        Some(Self { file, hsa, later })
    }

    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        self.file.address_of(name)
    }

    pub fn holds(&self, address: usize) -> bool {
        let ours = (self.hsa.hsa_init as *const ()).addr();
        loaded::any(&|object| object.holds(ours) && object.holds(address))
    }
}

/// A CPU, a GPU or an NPU. It exists for as long as HSA runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Agent(pub(super) Handle);

impl Agent {
    /// # Safety
    /// `handle` must be an agent of the HSA that is running.
    pub unsafe fn from_raw(handle: Handle) -> Self {
        Self(handle)
    }
}

pub(super) fn checked(function: &str, status: Status) -> Result<()> {
    match status {
        HSA_STATUS_SUCCESS => Ok(()),
        _ => Err(failure!("{function} failed with status {status:#x}")),
    }
}

/// # Safety
/// `get` must take `handle`, whose object must exist. `T` must be plain integers, and at least as large
/// as the attribute.
pub(super) unsafe fn info<T>(
    function: &str,
    get: GetInfo,
    handle: Handle,
    attribute: u32,
) -> Result<T> {
    let mut value = std::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: by the contract, `get` writes within `value`, and any bytes there are a `T`.
    unsafe {
        checked(function, get(handle, attribute, value.as_mut_ptr().cast()))?;
        Ok(value.assume_init())
    }
}

/// Our only callback, since HSA's loader holds locks during one that its other functions need.
///
/// # Safety
/// `list` must come from [`gathered`].
pub(super) unsafe extern "C" fn gather(handle: Handle, list: *mut c_void) -> Status {
    // SAFETY: it then points to a vector that nothing else is using.
    unsafe { (*list.cast::<Vec<Handle>>()).push(handle) };
    HSA_STATUS_SUCCESS
}

/// Runs an iteration whose callback is [`gather`], and gives it the list that that expects.
pub(super) fn gathered(
    function: &str,
    iterate: impl FnOnce(*mut c_void) -> Status,
) -> Result<Vec<Handle>> {
    let mut list = Vec::new();
    checked(function, iterate((&raw mut list).cast()))?;
    Ok(list)
}

impl Hsa {
    /// The functions of [`Library::bound`].
    pub fn bound() -> Option<&'static Self> {
        Library::bound().map(|library| &library.hsa)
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

    /// # Safety
    /// `T` must be plain integers, and at least as large as the attribute.
    unsafe fn agent_info<T>(&self, agent: Agent, attribute: u32) -> Result<T> {
        // SAFETY: an `Agent` comes from HSA, which keeps it while it runs and refuses every call after.
        unsafe {
            info(
                "hsa_agent_get_info",
                self.hsa_agent_get_info,
                agent.0,
                attribute,
            )
        }
    }

    fn device_type(&self, agent: Agent) -> Result<u32> {
        // SAFETY: this attribute is an enum of 32 bits.
        unsafe { self.agent_info(agent, HSA_AGENT_INFO_DEVICE) }
    }

    pub fn is_gpu(&self, agent: Agent) -> bool {
        self.device_type(agent) == Ok(HSA_DEVICE_TYPE_GPU)
    }

    fn agents(&self, wanted: u32) -> Result<Vec<Agent>> {
        // SAFETY: `gather` gets the list that it expects.
        let all = gathered("hsa_iterate_agents", |list| unsafe {
            (self.hsa_iterate_agents)(gather, list)
        })?;
        let mut agents = Vec::new();
        for agent in all.into_iter().map(Agent) {
            if self.device_type(agent)? == wanted {
                agents.push(agent);
            }
        }
        Ok(agents)
    }

    pub fn gpu_count(&self) -> Result<usize> {
        Ok(self.agents(HSA_DEVICE_TYPE_GPU)?.len())
    }

    pub(super) fn cpu(&self) -> Result<Agent> {
        let first = self.agents(HSA_DEVICE_TYPE_CPU)?.first().copied();
        first.ok_or_else(|| failure!("HSA lists no CPU"))
    }

    /// Such as `gfx90a`, without features.
    pub fn architecture(&self, agent: Agent) -> Result<String> {
        // SAFETY: this attribute is 64 characters.
        let name: [u8; 64] = unsafe { self.agent_info(agent, HSA_AGENT_INFO_NAME) }?;
        let name = name
            .split(|&byte| byte == 0 || byte == b':')
            .next()
            .unwrap_or_default();
        Ok(String::from_utf8_lossy(name).into())
    }

    /// Such as `0000:c1:00.0`, which is how HIP spells it.
    pub fn pci_address(&self, agent: Agent) -> Result<String> {
        // SAFETY: both attributes below are u32s.
        let number = |attribute| unsafe { self.agent_info::<u32>(agent, attribute) };
        let (domain, place) = (
            number(HSA_AMD_AGENT_INFO_DOMAIN)?,
            number(HSA_AMD_AGENT_INFO_BDFID)?,
        );
        let (bus, device, function) = ((place >> 8) & 0xff, (place >> 3) & 0x1f, place & 7);
        Ok(format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }
}
