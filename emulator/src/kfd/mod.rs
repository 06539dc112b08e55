//! The ioctls of `/dev/kfd`.

mod caller;
mod events;
mod memory;
mod shared_memory;

use std::sync::atomic::Ordering;

pub use caller::Caller;

use crate::abi::kfd as abi;
use crate::driver::Driver;
use crate::queue::{DOORBELLS_OFFSET, Engine, Layout};
use crate::sys::{self, Errno};

/// The driver's version is the lowest that every tested ROCm works with, because a later one makes ROCr
/// ask for more than is emulated. Before 1.14 ROCr spins when two threads wait for a signal, and before
/// 1.15 HIP 7.2's `hipMallocManaged` fails.
const VERSION: (u32, u32) = (1, 15);

pub fn ioctl(driver: &'static Driver, number: u8, caller: &Caller) -> Result<(), Errno> {
    driver.watcher.look();
    match number {
        abi::GET_VERSION => caller.with(|args: &mut abi::GetVersion| {
            (args.major_version, args.minor_version) = VERSION;
            Ok(())
        }),
        abi::GET_CLOCK_COUNTERS => caller.with(read_clocks),
        abi::GET_TILE_CONFIG => caller.with(no_tiling),
        abi::SET_XNACK_MODE => caller.with(|args| set_xnack_mode(driver, args)),

        abi::GET_PROCESS_APERTURES_NEW => {
            caller.with(|args| memory::apertures(driver, caller, args))
        }
        abi::ALLOC_MEMORY_OF_GPU => caller.with(|args| memory::allocate(driver, args)),
        abi::FREE_MEMORY_OF_GPU => caller.with(|args| memory::free(driver, args)),
        abi::MAP_MEMORY_TO_GPU => caller.with(|args| memory::map(driver, caller, args)),
        abi::UNMAP_MEMORY_FROM_GPU => caller.with(|args| memory::unmap(driver, caller, args)),
        abi::AVAILABLE_MEMORY => caller.with(|args| memory::available(driver, args)),
        abi::EXPORT_DMABUF => caller.with(|args| memory::export(driver, args)),
        abi::SVM => caller.with(|args| shared_memory::attributes(driver, caller, args)),

        abi::CREATE_QUEUE => caller.with(|args| create_queue(driver, args)),
        abi::DESTROY_QUEUE => {
            caller.with(|args: &mut abi::DestroyQueue| driver.queues.destroy(args.queue_id))
        }
        abi::ALLOC_QUEUE_GWS => caller.with(|args: &mut abi::AllocQueueGws| {
            args.first_gws = 0;
            driver.queues.check(args.queue_id)
        }),

        abi::CREATE_EVENT => caller.with(|args| events::create(driver, args)),
        abi::DESTROY_EVENT => {
            caller.with(|args: &mut abi::OneEvent| driver.events.destroy(args.event_id))
        }
        abi::SET_EVENT => caller.with(|args: &mut abi::OneEvent| driver.events.set(args.event_id)),
        abi::RESET_EVENT => {
            caller.with(|args: &mut abi::OneEvent| driver.events.reset(args.event_id))
        }
        abi::WAIT_EVENTS => caller.with(|args| events::wait(driver, caller, args)),

        // These tune what the emulator has no model of: caches, priorities, the placing of waves and
        // of their private memory, the code that hardware runs after a fault, and debuggers.
        abi::ACQUIRE_VM
        | abi::SET_MEMORY_POLICY
        | abi::UPDATE_QUEUE
        | abi::SET_CU_MASK
        | abi::SET_SCRATCH_BACKING_VA
        | abi::SET_TRAP_HANDLER
        | abi::RUNTIME_ENABLE => Ok(()),
        _ => Err(Errno::INVAL),
    }
}

fn read_clocks(args: &mut abi::GetClockCounters) -> Result<(), Errno> {
    let now = sys::now();
    args.gpu_clock_counter = now;
    args.cpu_clock_counter = now;
    args.system_clock_counter = now;
    args.system_clock_freq = 1_000_000_000;
    Ok(())
}

fn no_tiling(args: &mut abi::GetTileConfig) -> Result<(), Errno> {
    args.num_tile_configs = 0;
    args.num_macro_tile_configs = 0;
    args.gb_addr_config = 0;
    args.num_banks = 0;
    args.num_ranks = 0;
    Ok(())
}

/// A negative mode asks for the current one.
fn set_xnack_mode(driver: &Driver, args: &mut abi::SetXnackMode) -> Result<(), Errno> {
    match args.xnack_enabled {
        ..=-1 => args.xnack_enabled = driver.shared_memory.xnack.load(Ordering::Relaxed).into(),
        _ if driver.queues.any() => return Err(Errno::BUSY),
        1.. if !driver.settings.gpus.can_use_xnack() => return Err(Errno::PERM),
        mode => driver
            .shared_memory
            .xnack
            .store(mode != 0, Ordering::Relaxed),
    }
    Ok(())
}

fn create_queue(driver: &'static Driver, args: &mut abi::CreateQueue) -> Result<(), Errno> {
    let engine = match args.queue_type {
        abi::QUEUE_TYPE_COMPUTE_AQL => Engine::Compute,
        abi::QUEUE_TYPE_SDMA | abi::QUEUE_TYPE_SDMA_XGMI => Engine::Dma,
        _ => return Err(Errno::NOTSUP),
    };
    let layout = Layout {
        ring: args.ring_base_address,
        ring_bytes: args.ring_size.into(),
        read_pointer: args.read_pointer_address,
        write_pointer: args.write_pointer_address,
        save_area: args.ctx_save_restore_address,
    };
    args.queue_id =
        driver
            .queues
            .create(driver.services(), driver.gpu(args.gpu_id)?, engine, layout)?;
    args.doorbell_offset = DOORBELLS_OFFSET + 8 * u64::from(args.queue_id);
    Ok(())
}
