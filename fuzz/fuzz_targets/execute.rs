//! Any bytes may be run as a kernel, or read as a code object. The last byte picks the chip.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(gpu_pgo_isa::rig::run_garbage(bytes)));
