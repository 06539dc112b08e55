//! The licences of the code of others that is linked into what the archive holds.

use crate::folders::{entries, workspace};
use crate::process::{self, output_of};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The commands, and the libraries that `gpu-pgo` carries. Its build script makes those, so Cargo
/// does not know them as its dependencies.
const SHIPPED: [&str; 6] = [
    "gpu-pgo",
    "run_gpu_tests",
    "gpu-pgo-emulator",
    "gpu-pgo-entry",
    "gpu-pgo-hook",
    "gpu-pgo-runtime",
];

/// How the names of a crate's legal files begin, in any case.
const NOTICES: [&str; 6] = [
    "LICENSE",
    "LICENCE",
    "UNLICENSE",
    "COPYING",
    "COPYRIGHT",
    "NOTICE",
];

/// Below `share/doc/rust` of Rust's own folder.
const STANDARD_LIBRARY: [&str; 4] = [
    "COPYRIGHT-library.html",
    "licenses/Apache-2.0.txt",
    "licenses/MIT.txt",
    "licenses/Unicode-3.0.txt",
];

/// The part of `cargo metadata` that matters here.
#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    resolve: Graph,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: String,
    /// None for our own.
    source: Option<String>,
    license: Option<String>,
    license_file: Option<PathBuf>,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

#[derive(Deserialize)]
struct Graph {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    deps: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    pkg: String,
    dep_kinds: Vec<Use>,
}

#[derive(Deserialize)]
struct Use {
    /// `dev` or `build`, and none for a dependency that is linked.
    kind: Option<String>,
}

impl Metadata {
    fn read() -> Result<Self> {
        let options = ["--format-version=1", "--filter-platform=host-tuple"];
        let json = output_of(process::cargo("metadata").args(options))?;
        serde_json::from_str(&json).context("cannot read what `cargo metadata` prints")
    }

    /// The crates of others that [`SHIPPED`] links, in the order of their names. Cargo gives each
    /// crate the features of the whole workspace here, so there may be a few too many.
    fn linked(&self) -> Result<Vec<&Package>> {
        let packages = BTreeMap::from_iter(self.packages.iter().map(|one| (&one.id, one)));
        let nodes = BTreeMap::from_iter(self.resolve.nodes.iter().map(|node| (&node.id, node)));
        let mut waiting = Vec::new();
        for name in SHIPPED {
            let package = self.packages.iter().find(|package| package.name == name);
            waiting.push(
                &package
                    .with_context(|| format!("there is no package {name}"))?
                    .id,
            );
        }
        let mut linked = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            if !packages[id].is_macro() && linked.insert(id) {
                let is_linked =
                    |one: &&Dependency| one.dep_kinds.iter().any(|way| way.kind.is_none());
                waiting.extend(nodes[id].deps.iter().filter(is_linked).map(|one| &one.pkg));
            }
        }
        let linked = linked.into_iter().map(|id| packages[id]);
        Ok(linked.filter(|package| package.source.is_some()).collect())
    }
}

impl Package {
    /// A procedural macro runs in the compiler, and is not linked.
    fn is_macro(&self) -> bool {
        (self.targets.iter()).any(|target| target.kind == ["proc-macro"])
    }

    fn notices(&self) -> Result<Vec<PathBuf>> {
        let folder = self.manifest_path.parent().context("it has no folder")?;
        let mut files = entries(folder)?;
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (NOTICES.iter()).any(|start| name.to_uppercase().starts_with(start))
        });
        files.extend(self.license_file.iter().map(|file| folder.join(file)));
        files.sort();
        files.dedup();
        ensure!(
            !files.is_empty(),
            "{} holds no licence file",
            folder.display()
        );
        Ok(files)
    }
}

fn copy_into(folder: &Path, files: &[PathBuf]) -> Result<()> {
    fs::create_dir_all(folder)?;
    output_of(Command::new("cp").arg("-rL").args(files).arg(folder)).map(drop)
}

/// Fills `folder` with one folder of licence files for each crate, and a list of them.
pub fn write(folder: &Path) -> Result<()> {
    let mut list = String::from(
        "# Code of others in gpu-pgo\n\n\
         | Folder | Licence |\n| --- | --- |\n\
         | rust-standard-library | MIT OR Apache-2.0; its COPYRIGHT-library.html has the rest |\n",
    );
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let rust = output_of(
        Command::new(rustc)
            .arg("--print=sysroot")
            .current_dir(workspace()),
    )?;
    let documents = Path::new(rust.trim_end()).join("share/doc/rust");
    let files = STANDARD_LIBRARY.map(|name| documents.join(name));
    copy_into(&folder.join("rust-standard-library"), &files)
        .context("cannot copy the standard library's licences, which rustup installs with rustc")?;

    for package in Metadata::read()?.linked()? {
        let name = format!("{}-{}", package.name, package.version);
        (package
            .notices()
            .and_then(|files| copy_into(&folder.join(&name), &files)))
        .with_context(|| format!("cannot copy the licence of {name}"))?;
        let licence = package.license.as_deref().unwrap_or("see its files");
        list += &format!("| {name} | {licence} |\n");
    }
    Ok(fs::write(folder.join("README.md"), list)?)
}
