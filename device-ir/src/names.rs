//! LLVM's names for what only its IR shows. Those that reach an image are in the contract.

pub(crate) use gpu_pgo_contract::llvm::symbol::COUNTERS_PREFIX;

/// How the name of a function's uniform counters begins. The function's name follows, as below.
pub(crate) const UNIFORM_COUNTERS_PREFIX: &str = "__llvm_prf_unifcnt_";
/// Of the variable that holds its name until the updates are lowered.
pub(crate) const NAME_PREFIX: &str = "__profn_";
/// Of its MC/DC bitmap.
pub(crate) const BITMAP_PREFIX: &str = "__profbm_";
/// Of its record, which points to its counters and its bitmap.
pub(crate) const RECORD_PREFIX: &str = "__profd_";
/// Of its coverage mapping. The hash of the function's name follows.
pub(crate) const MAPPING_PREFIX: &str = "__covrec_";

/// The variable that holds the names of a unit's functions.
pub(crate) const NAMES_VARIABLE: &str = "__llvm_prf_nm";
/// The list of the names of the functions that a unit maps and does not emit.
pub(crate) const UNEMITTED_NAMES: &str = "__llvm_coverage_names";
/// How the names of the intrinsics begin that stand for updates until those are lowered.
pub(crate) const UPDATE_PREFIX: &str = "llvm.instrprof.";
/// What `-ftemporal-profile` calls on entry to a function.
pub(crate) const TIMESTAMP_FUNCTION: &str = "__llvm_profile_set_timestamp";
/// How the names of the functions begin that hand a record to the runtime, on targets without sections.
pub(crate) const REGISTRATION_PREFIX: &str = "__llvm_profile_register";

pub(crate) const CONSTRUCTORS: &str = "llvm.global_ctors";
pub(crate) const INTRINSIC_PREFIX: &str = "llvm.";
