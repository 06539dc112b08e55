//! Raw profiles by function. They are read here, since hipRTC's need not suit the toolchain's tools.

use gpu_pgo_tests_host::Sandbox;
use md5::{Digest, Md5};
use std::collections::BTreeMap;

#[derive(Debug)]
pub struct Counts {
    pub hash: u64,
    pub totals: Vec<u64>,
    pub uniform: Option<Vec<u64>>,
}

impl Counts {
    pub fn are_partly_uniform(&self) -> bool {
        let mut pairs = self.totals.iter().zip(self.uniform.iter().flatten());
        pairs.any(|(total, uniform)| (1..*total).contains(uniform))
    }

    pub fn are_zero(&self) -> bool {
        self.totals.iter().all(|&total| total == 0)
    }
}

pub struct Profile(BTreeMap<u64, Counts>);

impl Profile {
    /// `files` are shell words.
    pub fn read(sandbox: &Sandbox, files: &str) -> Self {
        sandbox.run(&format!("cat {files} > joined.raw"));
        let bytes = std::fs::read(sandbox.path("joined.raw")).unwrap();
        let mut functions = BTreeMap::new();
        for profile in gpu_pgo_profraw::decode(&bytes) {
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
        Self(functions)
    }

    /// A function that the optimiser has made local has its file's name in front.
    pub fn of(&self, function: &str) -> Option<&Counts> {
        ["", "gpu.hip;"].iter().find_map(|file| {
            let digest = Md5::digest(format!("{file}{function}"));
            self.0.get(&u64::from_le_bytes(*digest.first_chunk()?))
        })
    }
}
