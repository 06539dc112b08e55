//! The input is both the description of the spread counters and the device's memory.
#![no_main]

use gpu_pgo_contract::spread::{Section, fold};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (mut counters, mut uniform) = ([0; 256], [0; 256]);
    let section = |bytes| Section { address: 0, bytes };
    let mut read = |address: u64, buffer: &mut [u8]| {
        let bytes = data
            .get(address as usize..)
            .and_then(|rest| rest.get(..buffer.len()));
        bytes.map(|bytes| buffer.copy_from_slice(bytes)).is_some()
    };
    let _ = fold(
        data,
        section(&mut counters),
        section(&mut uniform),
        &mut read,
    );
});
