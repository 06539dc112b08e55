//! The names that LLVM gives the parts of an instrumented program.

pub mod section {
    /// One record for each function.
    pub const RECORDS: &str = "__llvm_prf_data";
    pub const COUNTERS: &str = "__llvm_prf_cnts";
    /// The part of each count that whole waves made.
    pub const UNIFORM_COUNTERS: &str = "__llvm_prf_ucnts";
    /// MC/DC bitmaps.
    pub const BITMAPS: &str = "__llvm_prf_bits";
    pub const NAMES: &str = "__llvm_prf_names";
    /// The records under `-profile-correlate=binary`, which are not loaded.
    pub const CORRELATED_RECORDS: &str = "__llvm_covdata";
    /// The names of those records.
    pub const CORRELATED_NAMES: &str = "__llvm_covnames";
    /// The source files of the coverage mapping.
    pub const MAPPING_FILES: &str = "__llvm_covmap";
    /// The functions of the coverage mapping, with their regions.
    pub const MAPPING_FUNCTIONS: &str = "__llvm_covfun";
}

pub mod symbol {
    /// How the names of the profile runtime's functions and variables begin.
    pub const RUNTIME_PREFIX: &str = "__llvm_profile_";
    /// The version word.
    pub const RAW_VERSION: &str = "__llvm_profile_raw_version";
    /// How the name of a function's counters begins.
    pub const COUNTERS_PREFIX: &str = "__profc_";
    /// The pattern of `-fprofile-instr-generate=`.
    pub const FILE_NAME: &str = "__llvm_profile_filename";
    /// What GPU code calls to count, from clang 23 on: `void (u64 *counter, u64 *uniform, u64 step)`.
    pub const COUNTING_FUNCTION: &str = "__llvm_profile_instrument_gpu";
    /// What it calls to ask whether its block is counted: `int (u32 bits)`.
    pub const SAMPLING_FUNCTION: &str = "__llvm_profile_sampling_gpu";

    /// How the name of an OpenMP target region begins. Two numbers for its file follow, then the
    /// function that it is in, and `_l` with its line.
    pub const OPENMP_KERNEL_PREFIX: &str = "__omp_offloading_";
    /// In the name of the function that holds the body of any other directive, after a `.` or `_`.
    pub const OPENMP_OUTLINED: &str = "omp_outlined";

    /// How the name of an OpenCL kernel's body begins.
    ///
    /// Since clang 21 a kernel is a stub that calls its body. The stub gets a coverage mapping but
    /// neither counters nor a name, and for that `llvm-cov` refuses the whole code object. The rewrite
    /// drops such mappings. In code that it never saw, the report hides them.
    pub const OPENCL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";
}
