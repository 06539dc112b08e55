//! The ioctls that allocate and map memory.

use std::sync::Arc;

use gpu_pgo_isa::{LDS_APERTURE, SCRATCH_APERTURE};

use super::Caller;
use crate::abi::kfd as abi;
use crate::address_space::AddressSpace;
use crate::buffer::{Buffer, Home, PAGE_BYTES};
use crate::driver::Driver;
use crate::sys::{Errno, Pages};
use crate::topology;

const APERTURE_BYTES: u64 = 1 << 32;
const LOWEST_ADDRESS: u64 = 0x10000;
const ADDRESS_SPACE_BYTES: u64 = 1 << 47;

/// Tells the program each GPU's ranges of addresses. Given room for none, it says how many GPUs there are.
pub fn apertures(
    driver: &Driver,
    caller: &Caller,
    args: &mut abi::GetProcessApertures,
) -> Result<(), Errno> {
    let count = driver.gpus.len() as u32;
    if args.num_of_nodes == 0 {
        args.num_of_nodes = count;
        return Ok(());
    }
    args.num_of_nodes = args.num_of_nodes.min(count);
    caller.with_array(
        args.kfd_process_device_apertures_ptr,
        args.num_of_nodes,
        |all| {
            for (index, apertures) in all.iter_mut().enumerate() {
                *apertures = abi::Apertures {
                    lds_base: LDS_APERTURE,
                    lds_limit: LDS_APERTURE + APERTURE_BYTES - 1,
                    scratch_base: SCRATCH_APERTURE,
                    scratch_limit: SCRATCH_APERTURE + APERTURE_BYTES - 1,
                    gpuvm_base: LOWEST_ADDRESS,
                    gpuvm_limit: ADDRESS_SPACE_BYTES - 1,
                    gpu_id: topology::gpu_id(index),
                    pad: 0,
                };
            }
            Ok(())
        },
    )
}

pub fn allocate(driver: &Driver, args: &mut abi::AllocMemory) -> Result<(), Errno> {
    let gpu = driver.gpu(args.gpu_id)?.index;
    let has = |flag| args.flags & flag != 0;
    let fits = args.va_addr.saturating_add(args.size) <= ADDRESS_SPACE_BYTES;
    if args.size == 0 || !fits || !args.va_addr.is_multiple_of(PAGE_BYTES) {
        return Err(Errno::INVAL);
    }
    let home = match (has(abi::MEMORY_VRAM), has(abi::MEMORY_PUBLIC)) {
        (true, true) if !driver.settings.large_bar => return Err(Errno::INVAL),
        (true, visible_to_cpu) => Home::Vram {
            gpu,
            visible_to_cpu,
        },
        (false, _) => Home::System,
    };
    let size = args.size.next_multiple_of(PAGE_BYTES);
    let pages = if has(abi::MEMORY_USERPTR) {
        Pages::of_program(args.mmap_offset, size)?
    } else {
        Pages::allocate(size)?
    };
    args.handle = driver.buffers.insert(Buffer {
        address: args.va_addr,
        pages: Arc::new(pages),
        home,
        writable: has(abi::MEMORY_WRITABLE),
    })?;
    args.mmap_offset = Driver::mapping_offset(args.handle);
    Ok(())
}

pub fn free(driver: &Driver, args: &mut abi::FreeMemory) -> Result<(), Errno> {
    let buffer = driver.buffers.remove(args.handle)?;
    driver.exports.forget(args.handle);
    for gpu in &driver.gpus {
        gpu.memory.unmap(&buffer);
    }
    Ok(())
}

pub fn export(driver: &Driver, args: &mut abi::ExportDmabuf) -> Result<(), Errno> {
    driver.buffers.get(args.handle)?;
    args.dmabuf_fd = driver.exports.export(args.handle)? as u32;
    Ok(())
}

pub fn map(driver: &Driver, caller: &Caller, args: &mut abi::MapMemory) -> Result<(), Errno> {
    for_each_gpu(driver, caller, args, AddressSpace::map)
}

pub fn unmap(driver: &Driver, caller: &Caller, args: &mut abi::MapMemory) -> Result<(), Errno> {
    for_each_gpu(driver, caller, args, |memory, buffer| {
        memory.unmap(buffer);
        Ok(())
    })
}

fn for_each_gpu(
    driver: &Driver,
    caller: &Caller,
    args: &mut abi::MapMemory,
    action: impl Fn(&AddressSpace, &Buffer) -> Result<(), Errno>,
) -> Result<(), Errno> {
    let buffer = driver.buffers.get(args.handle)?;
    caller.with_array(
        args.device_ids_array_ptr,
        args.n_devices,
        |gpu_ids: &mut [u32]| {
            for &gpu_id in gpu_ids.iter().skip(args.n_success as usize) {
                action(&driver.gpu(gpu_id)?.memory, &buffer)?;
                args.n_success += 1;
            }
            Ok(())
        },
    )
}

pub fn available(driver: &Driver, args: &mut abi::AvailableMemory) -> Result<(), Errno> {
    args.available = driver.buffers.free_vram(driver.gpu(args.gpu_id)?.index);
    Ok(())
}
