//! Debian's two `hipcc`s, for the wrapper's tests: Debian 12's is in Perl, sid's in C++.

use super::apt::{self, Suite, Take};
use super::{cached, debian};
use anyhow::Result;
use std::path::PathBuf;

/// The release of sid's that the tests are written for.
const NEW_RELEASE: &str = "7";

/// The programs, each after the variable that names it.
pub fn both() -> Result<[(&'static str, PathBuf); 2]> {
    let system = cached("hipcc-system", "Debian's hipcc", |prefix| {
        apt::unpack(Suite::System, &["hipcc"], Take::Alone, prefix)
    })?;
    let sid = cached("hipcc-sid", "Debian sid's hipcc", |prefix| {
        let packages = ["hipcc", "libc6", "libstdc++6", "libgcc-s1"];
        let suite = apt::suite_with("hipcc", NEW_RELEASE)?;
        apt::unpack(suite, &packages, Take::Alone, prefix)?;
        debian::relocate_programs(prefix, &prefix.join("usr/bin"))
    })?;
    let program = "usr/bin/hipcc";
    Ok([
        ("HIPCC_SYSTEM", system.join(program)),
        ("HIPCC_SID", sid.join(program)),
    ])
}
