//! The two kinds of device file, each of which adds up.

use gpu_pgo_contract::file_name;
use gpu_pgo_contract::launch_values::file::{self, File};
use gpu_pgo_profraw::{Profile, decode};
use std::borrow::Cow;
use std::path::PathBuf;

pub trait Contents {
    /// What the file is, for messages.
    fn kind(&self) -> &'static str;
    /// Launch values come second, and the profile has then said that files cannot be locked.
    fn warns_of_locks(&self) -> bool;
    /// Its file, given that of the image's profile.
    fn path(&self, profile: PathBuf) -> PathBuf;
    /// No larger file can be added to it.
    fn most_bytes(&self) -> u64;
    /// Adds what a file holds, or is left as it was and says why not.
    fn add(&mut self, earlier: &[u8]) -> Result<(), String>;
    fn pieces(&self) -> Vec<Cow<'_, [u8]>>;
}

impl Contents for Profile<'_> {
    fn kind(&self) -> &'static str {
        "device profile"
    }

    fn warns_of_locks(&self) -> bool {
        true
    }

    fn path(&self, profile: PathBuf) -> PathBuf {
        profile
    }

    fn most_bytes(&self) -> u64 {
        self.pieces().iter().map(|piece| piece.len() as u64).sum()
    }

    fn add(&mut self, earlier: &[u8]) -> Result<(), String> {
        let first = decode(earlier).next();
        let merged = first.map_or(Ok(()), |earlier| self.merge(&earlier?.1));
        merged.map_err(|cause| cause.to_string())
    }

    fn pieces(&self) -> Vec<Cow<'_, [u8]>> {
        Profile::pieces(self)
    }
}

impl Contents for File {
    fn kind(&self) -> &'static str {
        "launch values"
    }

    fn warns_of_locks(&self) -> bool {
        false
    }

    fn path(&self, profile: PathBuf) -> PathBuf {
        file_name::values_of(&profile)
    }

    fn most_bytes(&self) -> u64 {
        file::MOST_BYTES
    }

    fn add(&mut self, earlier: &[u8]) -> Result<(), String> {
        self.values.add_all(Self::decode(earlier)?.values);
        Ok(())
    }

    fn pieces(&self) -> Vec<Cow<'_, [u8]>> {
        vec![self.encode().into_bytes().into()]
    }
}
