//! What two parts of gpu-pgo must agree on. Each format's writer stands beside its reader.
//!
//! Most of this is stored in users' programs and files, so it never changes; it only gains. Nothing
//! here does I/O. Where C or assembly repeats a part, `tests-host/tests/contracts.rs` compares them.

pub mod core_events;
pub mod counting;
pub mod coverage_mapping;
pub mod cuda_mapping;
pub mod cuda_unit;
pub mod file_name;
pub mod identity;
pub mod launch_values;
pub mod libraries;
pub mod llvm;
pub mod mapping_sections;
pub mod pool;
pub mod run_log;
pub mod spread;
pub mod tables;
pub mod target;
pub mod variables;
pub mod vendor;
