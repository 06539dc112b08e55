//! The ioctls that make events and wait for them.

use std::time::Duration;

use byteorder::{ByteOrder, LittleEndian};

use super::Caller;
use crate::abi::kfd as abi;
use crate::driver::Driver;
use crate::events::{Kind, MemoryFault, Wanted};
use crate::sys::Errno;

const WAIT_FOR_EVER: u32 = u32::MAX;

pub fn create(driver: &Driver, args: &mut abi::CreateEvent) -> Result<(), Errno> {
    let kind = match args.event_type {
        abi::EVENT_SIGNAL | abi::EVENT_DEBUG => Kind::Signal,
        abi::EVENT_MEMORY => Kind::Memory,
        _ => Kind::Other,
    };
    args.event_id = driver.events.create(kind, args.auto_reset != 0)?;
    args.event_trigger_data = args.event_id;
    args.event_slot_index = args.event_id;
    // The program brings its own page of mailboxes, so any offset but zero will do.
    args.event_page_offset = u64::from(kind == Kind::Signal) << 63;
    Ok(())
}

pub fn wait(driver: &Driver, caller: &Caller, args: &mut abi::WaitEvents) -> Result<(), Errno> {
    let timeout =
        (args.timeout != WAIT_FOR_EVER).then(|| Duration::from_millis(args.timeout.into()));
    caller.with_array(
        args.events_ptr,
        args.num_events,
        |events: &mut [abi::EventData]| {
            let mut wanted: Vec<_> = events
                .iter()
                .map(|event| {
                    Wanted::new(
                        event.event_id,
                        LittleEndian::read_u64(&event.memory_exception_data),
                    )
                })
                .collect();
            let fired = driver
                .events
                .wait(&mut wanted, args.wait_for_all != 0, timeout)?;
            for (event, wanted) in events.iter_mut().zip(wanted) {
                match wanted.fault {
                    Some(fault) => event.memory_exception_data = exception_data(fault),
                    None => LittleEndian::write_u64(&mut event.memory_exception_data, wanted.age),
                }
            }
            args.wait_result = if fired {
                abi::WAIT_RESULT_COMPLETE
            } else {
                abi::WAIT_RESULT_TIMEOUT
            };
            Ok(())
        },
    )
}

fn exception_data(fault: MemoryFault) -> [u8; 32] {
    let mut data = [0; _];
    let reason = if fault.read_only {
        abi::FAULT_READ_ONLY
    } else {
        abi::FAULT_NOT_PRESENT
    };
    LittleEndian::write_u32(&mut data[reason..], 1);
    LittleEndian::write_u64(&mut data[abi::FAULT_ADDRESS..], fault.page);
    LittleEndian::write_u32(&mut data[abi::FAULT_GPU..], fault.gpu_id);
    data
}
