//! The header of a CUDA unit: whatever is accepted lies inside the unit, and survives encoding.
#![no_main]

use gpu_pgo_contract::cuda_unit::UnitHeader;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let size = data.len() as u64;
    if let Ok(header) = UnitHeader::decode(data, size) {
        assert!(header.file_name.end <= size && header.counters.end <= size);
        assert_eq!(UnitHeader::decode(&header.encode(), size), Ok(header));
    }
});
