//! Short names for source files, for people to read.

use std::collections::{BTreeMap, HashMap, HashSet};

/// From this depth on, a directory is taken to be one project's, rather than `/usr` or `/home/me`.
const PROJECT_DEPTH: usize = 3;

fn directory_of(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..=slash])
}

fn parent_of(directory: &str) -> &str {
    directory_of(directory.strip_suffix('/').unwrap_or(directory))
}

/// The deepest directory that holds all the paths. It ends in a slash, unless it is empty.
pub fn common_directory<'a>(paths: &[&'a str]) -> &'a str {
    let mut common = paths.first().map_or("", |path| directory_of(path));
    for path in paths {
        while !path.starts_with(common) {
            common = parent_of(common);
        }
    }
    common
}

/// Each path without the directory that all share. Where they lie far apart, as a test and an installed
/// library do, each cluster keeps only its own last directory, unless two files would then read alike.
pub fn short_names(paths: &[&str]) -> HashMap<String, String> {
    let common = common_directory(paths).len();
    let mut names = Vec::new();
    shorten(paths, true, &mut names);
    if names
        .iter()
        .map(|(_, name)| name)
        .collect::<HashSet<_>>()
        .len()
        < names.len()
    {
        names = paths
            .iter()
            .map(|path| (*path, &path[if common > 1 { common } else { 0 }..]))
            .collect();
    }
    names
        .into_iter()
        .map(|(path, name)| (path.to_owned(), name.to_owned()))
        .collect()
}

fn shorten<'a>(paths: &[&'a str], is_all: bool, names: &mut Vec<(&'a str, &'a str)>) {
    let common = common_directory(paths);
    let dropped = if is_all { common } else { parent_of(common) };
    let is_project = !common.starts_with('/') || common.matches('/').count() > PROJECT_DEPTH;
    let mut clusters: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &path in paths {
        match path[common.len()..].split_once('/') {
            Some((child, _)) if !is_project => clusters.entry(child).or_default().push(path),
            _ => names.push((path, &path[dropped.len()..])),
        }
    }
    clusters
        .values()
        .for_each(|cluster| shorten(cluster, false, names));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn short<const N: usize>(paths: [&str; N]) -> [String; N] {
        let names = short_names(&paths);
        paths.map(|path| names[path].clone())
    }

    #[test]
    fn one_project_loses_its_directory() {
        assert_eq!(
            short(["/home/me/app/src/a/b.hip", "/home/me/app/c.h"]),
            ["src/a/b.hip", "c.h"]
        );
        assert_eq!(
            short(["/app/src/a.hip", "/app/test/a.hip", "/app/c.h"]),
            ["src/a.hip", "test/a.hip", "c.h"]
        );
    }

    #[test]
    fn distant_clusters_keep_their_last_directory() {
        let paths = [
            "/opt/rocm/include/prim/block/a.h",
            "/opt/rocm/include/prim/b.h",
            "/home/me/app/main.hip",
        ];
        assert_eq!(short(paths), ["prim/block/a.h", "prim/b.h", "app/main.hip"]);
        assert_eq!(
            short(["/one/src/a.h", "/two/src/a.h"]),
            ["/one/src/a.h", "/two/src/a.h"]
        );
    }
}
