//! Raw profiles by function. They are read here, since hipRTC's need not suit the toolchain's tools.

use gpu_pgo_contract::file_name::DeviceProfile;
use gpu_pgo_profraw::name_ref;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub struct Counts {
    /// Of the function's control flow.
    pub hash: u64,
    pub totals: Vec<u64>,
    pub uniform: Option<Vec<u64>>,
}

impl Counts {
    /// Whether both whole and partial waves added to some counter.
    pub fn are_partly_uniform(&self) -> bool {
        let mut pairs = self.totals.iter().zip(self.uniform.iter().flatten());
        pairs.any(|(total, uniform)| (1..*total).contains(uniform))
    }

    pub fn are_zero(&self) -> bool {
        self.totals.iter().all(|&total| total == 0)
    }
}

/// By the hash of each function's name.
#[derive(Debug, PartialEq)]
pub struct Profile(BTreeMap<u64, Counts>);

impl Profile {
    pub fn read(files: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut functions = BTreeMap::new();
        for file in files {
            for profile in gpu_pgo_profraw::decode(&fs::read(file).unwrap()) {
                let (_, profile) = profile.unwrap();
                functions.extend(profile.functions().map(|function| {
                    let counts = Counts {
                        hash: function.hash,
                        totals: profile.counts(&function),
                        uniform: profile.uniform_counts(&function),
                    };
                    (function.name_ref, counts)
                }));
            }
        }
        Self(functions)
    }

    /// What GPUs left in the folder. It is a failure if that is nothing.
    #[track_caller]
    pub fn of_devices(folder: &Path) -> Self {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let devices = entries.filter(|entry| DeviceProfile::parse(&entry.file_name()).is_some());
        let mut files = Vec::from_iter(devices.map(|entry| entry.path()));
        assert!(
            !files.is_empty(),
            "no GPU's profile in {}",
            folder.display()
        );
        files.sort();
        Self::read(files)
    }

    /// A function that the optimiser has made local has its file's name in front.
    pub fn of(&self, function: &str) -> Option<&Counts> {
        let mut files = ["", "gpu.hip;"].into_iter();
        files.find_map(|file| self.0.get(&name_ref(&format!("{file}{function}"))))
    }
}
