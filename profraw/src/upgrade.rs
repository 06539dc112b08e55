//! Rewrites a profile for tools that read only the newest version.

use crate::{Error, Profile, Version};

impl Version {
    pub const NEWEST: u32 = 11;
}

impl Profile<'_> {
    /// The same counts in the newest version.
    pub fn upgraded(&self) -> Result<Self, Error> {
        let flags = self.version.word() - u64::from(self.version.number());
        let version = Version::new(flags | u64::from(Version::NEWEST))?;
        let mut upgraded = Self {
            version,
            records: vec![0; self.functions().len() * version.record_size()].into(),
            ..self.clone()
        };
        let deltas = upgraded.deltas();
        for (index, function) in self.functions().enumerate() {
            upgraded.set_record(index, &function, deltas);
        }
        Ok(upgraded)
    }
}
