//! Runs one kernel dispatch.

use crate::{Architecture, Cause, DeviceMemory, Fault};

/// The fields of an AQL dispatch packet, and what the queue adds to them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    pub workgroup_size: [u16; 3],
    /// In work-items.
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
    /// Where the kernel can read the packet until it ends.
    pub packet_address: u64,
    /// The address of the `amd_queue_t`.
    pub queue_address: u64,
    /// The packet's index in the queue.
    pub dispatch_id: u64,
}

/// What a running kernel needs from the driver.
pub trait Supervisor {
    /// Asked every few thousand instructions.
    fn cancelled(&self) -> bool;

    /// A wave raised an interrupt, as it does to set the event of a signal that the host waits for.
    fn interrupt(&self, event_id: u32);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished { wave_instructions: u64 },
    Cancelled,
}

/// One GPU's compute units. Any number of threads may dispatch at once.
pub struct Processor {
    architecture: Architecture,
}

impl Processor {
    pub fn new(architecture: Architecture) -> Self {
        Self { architecture }
    }

    /// Runs a kernel to its end on the calling thread.
    pub fn dispatch(
        &self,
        dispatch: &Dispatch,
        _memory: &dyn DeviceMemory,
        _supervisor: &dyn Supervisor,
    ) -> Result<Outcome, Box<Fault>> {
        Err(Box::new(Fault {
            kernel: format!("{:#x}", dispatch.kernel_object),
            location: None,
            cause: Cause::BadDispatch(format!("no {} instruction is emulated", self.architecture)),
        }))
    }

    /// Forgets decoded instructions. Call it when the instruction cache is flushed.
    pub fn invalidate_code(&self) {}
}
