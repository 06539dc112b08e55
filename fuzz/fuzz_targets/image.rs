//! An AMD image's memory, with its two tables at the start: no access may leave it.
#![no_main]

use gpu_pgo_runtime::image::Memory;
use gpu_pgo_runtime::{Result, table};
use std::ops::Range;

struct Bytes<'a>(&'a [u8]);

impl Memory for Bytes<'_> {
    fn holds(&self, range: &Range<u64>) -> bool {
        range.end <= self.0.len() as u64
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.0[address as usize..][..buffer.len()]);
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        assert!(self.holds(&(address..address + bytes.len() as u64)));
        Ok(())
    }
}

fn drain(memory: &Bytes) -> Result<()> {
    let bounds = table::bounds(memory, &table::copy(memory, &(0..72))?, Some(&(72..136)))?;
    let file = bounds.copy_profile(memory)?.encode();
    assert!(gpu_pgo_profraw::decode(&file).all(|profile| profile.is_ok()));
    bounds.clear_flags(memory)
}

libfuzzer_sys::fuzz_target!(|memory: &[u8]| drop(drain(&Bytes(memory))));
