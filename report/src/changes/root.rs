//! The repository's folder, from which CI services and git name files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::model::paths::common_directory;

pub struct Root {
    /// With no links in it, like the paths of a report.
    pub folder: PathBuf,
    /// The same as text that ends in a slash.
    pub prefix: String,
}

impl Root {
    fn at(folder: &Path) -> Self {
        Self {
            prefix: folder.join("").to_string_lossy().into_owned(),
            folder: folder.to_owned(),
        }
    }

    pub fn named(folder: &Path) -> Result<Self> {
        let option = || format!("--root {}", folder.display());
        let real = folder.canonicalize().with_context(option)?;
        ensure!(real.is_dir(), "{} is not a directory", option());
        Ok(Self::at(&real))
    }

    /// The git checkout that we are in, or else the one with most of the sources. Without either,
    /// the folder that holds both the current one and the sources near it.
    pub fn find(sources: &[&str]) -> Self {
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let held = |root: &Self| sources.iter().filter(|path| root.holds(path)).count();
        let checkouts_of_sources = || {
            let absolute = sources
                .iter()
                .map(Path::new)
                .filter(|path| path.is_absolute());
            let folders = BTreeSet::from_iter(absolute.filter_map(Path::parent));
            BTreeSet::from_iter(folders.into_iter().filter_map(checkout_around))
        };
        (checkout_around(&here).map(Self::at))
            .filter(|root| held(root) > 0)
            .or_else(|| {
                checkouts_of_sources()
                    .into_iter()
                    .map(Self::at)
                    .max_by_key(held)
            })
            .unwrap_or_else(|| Self::around(&Self::at(&here), sources))
    }

    fn around(here: &Self, sources: &[&str]) -> Self {
        let mut paths = sources.to_vec();
        paths.retain(|path| path.starts_with('/'));
        let is_near = |path: &&str| common_directory(&[&here.prefix, path]) != "/";
        if paths.is_empty() || paths.iter().any(is_near) {
            paths.retain(is_near);
            paths.push(&here.prefix);
        }
        Self::at(Path::new(common_directory(&paths)))
    }

    /// A path that is relative already was compiled so, and is taken to start here.
    pub fn holds(&self, path: &str) -> bool {
        path.starts_with(&self.prefix) || !path.starts_with('/')
    }

    /// The path from here. That of a file elsewhere stays whole.
    pub fn relative<'a>(&self, path: &'a str) -> &'a str {
        let inside = path.strip_prefix(&self.prefix);
        inside.or(path.strip_prefix("./")).unwrap_or(path)
    }
}

/// This needs no git program, which a CI image may lack.
fn checkout_around(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_git_the_root_holds_the_build_folder_and_its_sources() {
        let root = |here: &str, sources| Root::around(&Root::at(here.as_ref()), sources).prefix;
        assert_eq!(root("/w/app", &["/w/app/src/a.hip"]), "/w/app/");
        assert_eq!(
            root("/w/app/build", &["/w/app/src/a.hip", "/opt/b.h"]),
            "/w/app/"
        );
        assert_eq!(root("/tmp", &["/w/app/src/a.hip", "/w/app/b.h"]), "/w/app/");
        assert_eq!(root("/w/app", &["src/a.hip"]), "/w/app/");
    }
}
