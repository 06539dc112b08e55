//! Programs and libraries that only a few tests need.

use super::apt::{self, Suite, Take};
use super::rocm::Release;
use super::{cached, conda, debian, readers};
use anyhow::Result;
use gpu_pgo_toolchain::process::capture;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const NODE: &str = "nodejs=24";
const OLD_SCCACHE: &str = "sccache=0.11.0";
const NPM_FILES: [(&str, &str); 2] = [
    ("package.json", include_str!("../../../report/package.json")),
    (
        "package-lock.json",
        include_str!("../../../report/package-lock.json"),
    ),
];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Extra {
    /// Node.js in NODE, and in NODE_PATH the packages that lint and test the HTML report
    Node,
    /// The readers of reports, in GENHTML_1, GENHTML_2, PYCOBERTURA and DIFF_COVER
    Readers,
    /// rocRAND's headers, in RAND_INCLUDE_PATH
    Rocrand,
    /// rocThrust's headers, in THRUST_INCLUDE_PATH
    Rocthrust,
    /// conda-forge's sccache in SCCACHE_OLD, and Debian sid's in SCCACHE_NEW
    Sccache,
}

impl Extra {
    /// Those that the tests need.
    pub const ALL: [Self; 4] = [Self::Node, Self::Readers, Self::Rocthrust, Self::Sccache];

    /// Its paths, each after the variable that names it.
    pub fn set_up(self) -> Result<Vec<(&'static str, PathBuf)>> {
        match self {
            Self::Node => node(),
            Self::Readers => readers::all().map(Vec::from),
            Self::Rocrand => rocm_headers("rocRAND", Release::V7_2, "RAND_INCLUDE_PATH"),
            // Of the release whose HIP and rocPRIM headers the default toolchain has.
            Self::Rocthrust => rocm_headers("rocThrust", Release::V6_4, "THRUST_INCLUDE_PATH"),
            Self::Sccache => sccache(),
        }
    }
}

fn node() -> Result<Vec<(&'static str, PathBuf)>> {
    let node = cached(&NODE.replace('=', "-"), "Node.js", |prefix| {
        conda::install(&[NODE], prefix)
    })?;
    let name = format!("npm-{:016x}", gpu_pgo_toolchain::cache::digest(NPM_FILES));
    let packages = cached(&name, "ESLint, TypeScript and Playwright", |prefix| {
        fs::create_dir_all(prefix)?;
        for (name, text) in NPM_FILES {
            fs::write(prefix.join(name), text)?;
        }
        let mut npm = Command::new(node.join("bin/node"));
        npm.arg(node.join("bin/npm")).current_dir(prefix);
        capture(npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"])).map(drop)
    })?;
    Ok(vec![
        ("NODE", node.join("bin/node")),
        ("NODE_PATH", packages.join("node_modules")),
    ])
}

fn rocm_headers(
    library: &str,
    release: Release,
    variable: &'static str,
) -> Result<Vec<(&'static str, PathBuf)>> {
    let name = library.to_lowercase();
    let prefix = cached(&name, library, |prefix| {
        let package = &*format!("lib{name}-dev");
        let suite = apt::suite_with(package, release.name())?;
        apt::unpack(suite, &[package], Take::Alone, prefix)
    })?;
    Ok(vec![(variable, prefix.join("usr/include"))])
}

fn sccache() -> Result<Vec<(&'static str, PathBuf)>> {
    let old = cached(
        &OLD_SCCACHE.replace('=', "-"),
        "conda-forge's sccache",
        |prefix| conda::install(&[OLD_SCCACHE], prefix),
    )?;
    let new = cached("sccache-sid", "Debian sid's sccache", |prefix| {
        apt::unpack(Suite::Sid, &["sccache"], Take::WithDependencies, prefix)?;
        debian::relocate_programs(prefix, &prefix.join("usr/bin"))
    })?;
    Ok(vec![
        ("SCCACHE_OLD", old.join("bin/sccache")),
        ("SCCACHE_NEW", new.join("usr/bin/sccache")),
    ])
}
