//! Runs one kernel dispatch.

use crate::chips::Chip;
use crate::code::{self, Code, SharedCode};
use crate::decode::{self, Target};
use crate::descriptor::Kernel;
use crate::execute::Machine;
use crate::fault::MAX_WORKGROUP_ITEMS;
use crate::memory::Global;
use crate::schedule::{Crash, Scheduler};
use crate::symbols::Image;
use crate::{Cause, DeviceMemory, Fault, Location};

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
    /// Asked every few milliseconds.
    fn cancelled(&self) -> bool;

    /// A wave raised an interrupt, as it does to set the event of a signal that the host waits for.
    fn interrupt(&self, event_id: u32);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Finished {
        wave_instructions: u64,
        /// What vector atomics did to memory, with each lane counted.
        atomic_updates: u64,
    },
    Cancelled,
}

/// One GPU's compute units. Any number of threads may dispatch at once.
pub struct Processor {
    chip: &'static Chip,
    code: SharedCode,
}

impl Processor {
    pub fn new(chip: &'static Chip) -> Self {
        Self {
            chip,
            code: SharedCode::default(),
        }
    }

    /// Runs a kernel to its end on the calling thread.
    pub fn dispatch(
        &self,
        dispatch: &Dispatch,
        memory: &dyn DeviceMemory,
        supervisor: &dyn Supervisor,
    ) -> Result<Outcome, Box<Fault>> {
        let mut global = Global::new(memory);
        let kernel = check(self.chip, dispatch)
            .and_then(|()| Kernel::read(self.chip, dispatch, &mut global));
        let kernel = kernel.map_err(|cause| self.fault(dispatch, memory, cause, None))?;
        let code = Code::new(
            &self.code,
            Target {
                chip: self.chip,
                wave64: kernel.lanes == 64,
            },
        );
        let mut scheduler = Scheduler::new(
            dispatch,
            kernel,
            code,
            Machine::new(self.chip, global, supervisor),
        );
        scheduler.run().map_err(
            |Crash {
                 cause,
                 address,
                 workgroup,
             }| { self.fault(dispatch, memory, cause, Some((address, workgroup))) },
        )
    }

    /// Forgets decoded instructions. Call it when the instruction cache is flushed.
    pub fn invalidate_code(&self) {
        self.code.clear();
    }

    fn fault(
        &self,
        dispatch: &Dispatch,
        memory: &dyn DeviceMemory,
        cause: Cause,
        at: Option<(u64, [u32; 3])>,
    ) -> Box<Fault> {
        let global = &mut Global::new(memory);
        let image = Image::around(global, dispatch.kernel_object);
        let name = image
            .as_ref()
            .and_then(|image| image.kernel_name(global, dispatch.kernel_object));
        let location = at.map(|(address, workgroup)| Location {
            address,
            offset: image.and_then(|image| image.offset_of(address)),
            instruction: self.describe(global, address),
            workgroup,
        });
        Box::new(Fault {
            kernel: name.unwrap_or_else(|| format!("{:#x}", dispatch.kernel_object)),
            location,
            cause,
        })
    }

    fn describe(&self, global: &mut Global, address: u64) -> String {
        let Ok((words, available)) = code::fetch(global, address) else {
            return "no code there".to_owned();
        };
        let length = decode::decode(
            Target {
                chip: self.chip,
                wave64: true,
            },
            address,
            words,
        )
        .words;
        let encoding: Vec<_> = words[..length.min(available)]
            .iter()
            .map(|word| format!("{word:08X}"))
            .collect();
        let mnemonic = decode::mnemonic(self.chip, words[0]).unwrap_or("no mnemonic");
        format!("{mnemonic} ({} encoding {})", self.chip, encoding.join(" "))
    }
}

fn check(chip: &Chip, dispatch: &Dispatch) -> Result<(), Cause> {
    let items: u64 = dispatch.workgroup_size.into_iter().map(u64::from).product();
    if !(1..=MAX_WORKGROUP_ITEMS).contains(&items) {
        return Err(Cause::WorkgroupSize { items });
    }
    if dispatch.group_segment_size > chip.lds_bytes {
        let (size, most) = (dispatch.group_segment_size, chip.lds_bytes);
        return Err(Cause::LdsSize { size, most });
    }
    Ok(())
}
