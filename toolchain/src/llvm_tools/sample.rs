//! The smallest raw profile, on which a tool shows whether it reads a version.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_profraw::{Profile, Record, Sections, Version, name_ref};
use tempfile::NamedTempFile;

use crate::process;

/// A names section of one name, `f`, which is not compressed.
const NAMES: &[u8] = b"\x01\x00f";

pub struct SampleProfile(NamedTempFile);

impl SampleProfile {
    /// One function with one counter, in the version of this number.
    pub fn write(number: u32) -> Result<Self> {
        let version = Version::new(number.into())?;
        let record = Record {
            name_ref: name_ref("f"),
            counter_count: 1,
            ..Record::default()
        };
        let mut sections = Sections {
            names: NAMES.into(),
            ..Sections::default()
        };
        sections.records.bytes = record.encode(version).into();
        sections.counters.bytes = vec![0; version.counter_size()].into();
        let file = NamedTempFile::new().context("cannot create a temporary file")?;
        std::fs::write(&file, Profile::from_memory(version, sections)?.encode())?;
        Ok(Self(file))
    }

    pub fn is_read_by(&self, profdata: &Path) -> bool {
        process::capture(Command::new(profdata).arg("show").arg(self.0.path())).is_ok()
    }
}
