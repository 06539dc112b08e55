//! Any bytes, as a table on a device or as a file, are refused or read. What is read can be written.
#![no_main]

use gpu_pgo_contract::launch_values::file::File;
use gpu_pgo_contract::launch_values::table;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(file) = File::decode(data) {
        assert_eq!(File::decode(file.encode().as_bytes()), Ok(file));
    }
    if let Ok(values) = table::news(&data[..data.len() / 2], data) {
        let profile = None;
        let _ = File::decode(File { profile, values }.encode().as_bytes());
    }
});
