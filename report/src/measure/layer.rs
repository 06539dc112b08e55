//! A layer: the units of one binary that one run of `llvm-cov` can take together.
//!
//! `llvm-cov` knows a function by name and hash alone. It would give a host function the counts of its
//! device twin, or one test's `main` those of another's, so such code never shares a layer.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use gpu_pgo_profraw::Version;

use super::unit::{Mapped, Twins};
use crate::model::Side;

pub struct Layer {
    pub binary: PathBuf,
    pub build_id: Option<Vec<u8>>,
    /// What `gpu-pgo run` names the binary's profiles by.
    pub program: Option<u64>,
    /// The folder of code that was compiled at run time.
    pub saved_in: Option<PathBuf>,
    pub side: Side,
    /// The version of its profiles, which a stripped host binary and CUDA code do not tell.
    pub version: Option<Version>,
    /// Its profiles have counters alone, and the binary has their records.
    pub is_correlated: bool,
    /// It has MC/DC bitmaps.
    pub has_bitmaps: bool,
    pub is_sampled: bool,
    /// Its uniform counters are in the profile, and nothing adds to them.
    pub ignores_waves: bool,
    /// The file with its mapping, for `llvm-cov`.
    pub object: PathBuf,
    pub signatures: Vec<Signature>,
    /// By the hash of their names, as are the others below.
    pub functions: HashMap<u64, Mapped>,
    pub twins: HashMap<u64, Twins>,
    pub kernels: HashSet<u64>,
    /// Those of `kernels` that are not known to be compiled with a coverage mapping, where others are.
    pub unlisted_kernels: HashSet<u64>,
}

/// What one unit's profiles are known by.
#[derive(Clone, Copy)]
pub struct Signature {
    /// See [`names_hash`](crate::profiles::pool::names_hash).
    pub names: u64,
    /// See [`Unit::source_hash`](super::unit::Unit::source_hash).
    pub source: u64,
}

impl Layer {
    /// Whether this code could have written a profile of that version.
    pub fn counts_as(&self, version: Version) -> bool {
        self.version
            .map_or(!version.is_ir_level(), |own| own.can_mix_with(version))
    }

    /// What tells `llvm-profdata` where the records are that the profiles lack.
    pub fn correlation_option(&self) -> Option<OsString> {
        let mut option = self
            .is_correlated
            .then(|| OsString::from("--binary-file="))?;
        option.push(&self.binary);
        Some(option)
    }

    /// The hash of the control flow of a function that was emitted.
    pub fn hash_of(&self, name_ref: u64) -> Option<u64> {
        let mapped = self.functions.get(&name_ref)?;
        mapped.regions.and(Some(mapped.hash))
    }

    /// Whether both can be one layer: each name must stand for one function, which in units that are
    /// not linked together it may not.
    pub fn can_take(&self, other: &Self) -> bool {
        let agrees = |(name, mapped): (&u64, &Mapped)| {
            self.functions
                .get(name)
                .is_none_or(|own| own.is_same_function(mapped))
        };
        self.side == other.side
            && self.version == other.version
            && other.functions.iter().all(agrees)
    }

    pub fn take(&mut self, other: Self) {
        self.has_bitmaps |= other.has_bitmaps;
        self.is_sampled |= other.is_sampled;
        self.ignores_waves |= other.ignores_waves;
        self.signatures.extend(other.signatures);
        self.twins.extend(other.twins);
        self.kernels.extend(other.kernels);
        self.unlisted_kernels.extend(other.unlisted_kernels);
        for (name, mapped) in other.functions {
            if self.hash_of(name).is_none() {
                self.functions.insert(name, mapped);
            }
        }
    }
}
