#![no_main]
#![allow(dead_code, reason = "the tests use more of the rig")]

#[path = "../../../emulator/isa/tests/gpu/garbage.rs"]
mod garbage;
#[path = "../../../emulator/isa/tests/gpu/rig.rs"]
mod rig;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = garbage::run(bytes);
});
