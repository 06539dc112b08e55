//! The ioctl that sets and reads the attributes of shared virtual memory.

use std::ops::Range;

use super::Caller;
use crate::abi::kfd::{self as abi, SvmAttribute};
use crate::buffer::PAGE_BYTES;
use crate::driver::Driver;
use crate::shared_memory::Attributes;
use crate::sys::{Errno, Pages};

const LARGEST_GRANULARITY: u32 = 63;

pub fn attributes(driver: &Driver, caller: &Caller, args: &mut abi::Svm) -> Result<(), Errno> {
    let (start, size) = (args.start_addr, args.size);
    let end = start.checked_add(size).ok_or(Errno::INVAL)?;
    if start == 0 || size == 0 || !(start | size).is_multiple_of(PAGE_BYTES) {
        return Err(Errno::INVAL);
    }
    Pages::of_program(start, size)?;
    if driver
        .gpus
        .iter()
        .any(|gpu| gpu.memory.has_buffer_in(start..end))
    {
        return Err(Errno::ADDRINUSE);
    }
    let after_args = caller.address() + size_of::<abi::Svm>() as u64;
    caller.with_array(after_args, args.nattr, |list| match args.op {
        abi::SVM_SET => set(driver, start..end, list),
        abi::SVM_GET => get(driver, start..end, list),
        _ => Err(Errno::INVAL),
    })
}

fn set(driver: &Driver, range: Range<u64>, list: &[SvmAttribute]) -> Result<(), Errno> {
    let apply_all = |to: &mut Attributes| list.iter().try_for_each(|&one| apply(driver, one, to));
    // A list with a bad attribute changes nothing.
    apply_all(&mut driver.shared_memory.defaults())?;
    driver.shared_memory.change(range, |to| _ = apply_all(to));
    Ok(())
}

fn apply(driver: &Driver, attribute: SvmAttribute, to: &mut Attributes) -> Result<(), Errno> {
    let SvmAttribute { kind, value } = attribute;
    let location = || match value {
        abi::SVM_LOCATION_SYSTEM => Ok(value),
        abi::SVM_LOCATION_UNDEFINED if kind == abi::SVM_PREFERRED_LOCATION => Ok(value),
        _ => driver.gpu(value).map(|_| value),
    };
    match kind {
        abi::SVM_PREFERRED_LOCATION => to.preferred_location = location()?,
        abi::SVM_PREFETCH_LOCATION => to.prefetch_location = location()?,
        abi::SVM_ACCESS | abi::SVM_ACCESS_IN_PLACE | abi::SVM_NO_ACCESS => {
            to.access[driver.gpu(value)?.index] = kind
        }
        abi::SVM_SET_FLAGS => to.flags |= value,
        abi::SVM_CLEAR_FLAGS => to.flags &= !value,
        abi::SVM_GRANULARITY => to.granularity = value.min(LARGEST_GRANULARITY),
        _ => return Err(Errno::INVAL),
    }
    Ok(())
}

/// Answers with what holds for the whole range.
fn get(driver: &Driver, range: Range<u64>, list: &mut [SvmAttribute]) -> Result<(), Errno> {
    let parts = driver.shared_memory.parts(range);
    let all = || parts.iter().map(|(_, attributes)| attributes);
    let common = |field: &dyn Fn(&Attributes) -> u32, otherwise| {
        let agreed = all()
            .map(field)
            .reduce(|a, b| if a == b { a } else { otherwise });
        agreed.unwrap_or(otherwise)
    };
    for SvmAttribute { kind, value } in list {
        match *kind {
            abi::SVM_PREFERRED_LOCATION => {
                *value = common(&|part| part.preferred_location, abi::SVM_LOCATION_UNDEFINED)
            }
            abi::SVM_PREFETCH_LOCATION => {
                *value = common(&|part| part.prefetch_location, abi::SVM_LOCATION_UNDEFINED)
            }
            abi::SVM_ACCESS => {
                let gpu = driver.gpu(*value)?.index;
                *kind = common(&|part| part.access[gpu], abi::SVM_NO_ACCESS);
            }
            abi::SVM_SET_FLAGS => *value = all().fold(u32::MAX, |set, part| set & part.flags),
            abi::SVM_CLEAR_FLAGS => {
                *value = all().fold(u32::MAX, |clear, part| clear & !part.flags)
            }
            abi::SVM_GRANULARITY => {
                *value = all().fold(u32::MAX, |least, part| least.min(part.granularity))
            }
            _ => return Err(Errno::INVAL),
        }
    }
    Ok(())
}
