//! The environment variables that one part sets or clears, and another reads.

/// The counter mode of a compile.
pub const COUNTERS: &str = "GPU_PGO_COUNTERS";
/// One block in how many a compile's code counts.
pub const SAMPLE: &str = "GPU_PGO_SAMPLE";
/// With `0`, a compile neither records nor uses launch values, and the runtime writes none.
pub const VALUES: &str = "GPU_PGO_VALUES";
/// The folder where the runtime saves code that a program compiles as it runs, for a report to read.
pub const SAVE_IMAGES: &str = "GPU_PGO_SAVE_IMAGES";
/// The folder through which a CUDA unit's device jobs hand their coverage mappings to its host job.
pub const MAPPING_FOLDER: &str = "GPU_PGO_MAPPING_FOLDER";
/// The seconds between the runtime's periodic drains.
pub const INTERVAL: &str = "GPU_PGO_INTERVAL";
/// The absolute path of a [log](crate::run_log), in the folder of profiles. It tells the runtime that
/// the process is under `gpu-pgo run`.
pub const RUN_LOG: &str = "__GPU_PGO_RUN_LOG";
/// LLVM's pattern for the host's profile. Device profiles are named after that one.
pub const PROFILE_FILE: &str = "LLVM_PROFILE_FILE";

/// The value of a variable that turns something off or on.
pub fn switch(text: &str) -> Option<bool> {
    match text {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    }
}
