//! Rewrites a profile for tools that read only another version.

use crate::{Error, Profile};

impl Profile<'_> {
    /// The same counts in version `number`, without the uniform counters if it has none.
    pub fn converted(&self, number: u32) -> Result<Self, Error> {
        let version = self.version.with_number(number)?;
        let mut converted = Self {
            version,
            records: vec![0; self.functions().len() * version.record_size()].into(),
            ..self.clone()
        };
        if !version.has_uniform_counters() {
            converted.uniform_counters = Default::default();
        }
        let deltas = converted.deltas();
        for (index, function) in self.functions().enumerate() {
            converted.set_record(index, &function, deltas);
        }
        Ok(converted)
    }
}
