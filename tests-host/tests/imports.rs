//! No cycle of imports runs through the files of the folders in [`FOLDERS`].
//!
//! A file imports another if any path in it, even inside a macro, leads into that file's module.
//! `mod child;` alone is no import, and a file's `mod tests` is left out.

use gpu_pgo_tests_host::workspace;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each lies in, or is, the `src` of a crate.
const FOLDERS: &[&str] = &[
    "contract/src",
    "device-ir/src",
    "device-job/src",
    "driver-wrapper/src",
    "report/src",
    "run_gpu_tests/src",
    "runtime/src",
    "toolchain/src",
    "xtask/src",
];

/// A path without its `::`. That of a module starts with `crate`.
type Names = Vec<String>;
type Graph = BTreeMap<Names, BTreeSet<Names>>;

/// The paths that one file holds.
#[derive(Default)]
struct Paths {
    all: Vec<Names>,
    /// What each name that a `use` brings in stands for.
    imported: BTreeMap<String, Names>,
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

impl Paths {
    fn scan(&mut self, stream: TokenStream) {
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (_, [name, TokenTree::Group(_), after @ ..])
                    if is(first, "mod") && is(name, "tests") =>
                {
                    after
                }
                (_, [TokenTree::Group(scope), after @ ..])
                    if is(first, "pub") && scope.delimiter() == Delimiter::Parenthesis =>
                {
                    after
                }
                _ if is(first, "use") => self.path(Vec::new(), after, true),
                (TokenTree::Ident(_), _) => self.path(Vec::new(), rest, false),
                (TokenTree::Group(group), _) => {
                    self.scan(group.stream());
                    after
                }
                _ => after,
            };
        }
    }

    /// Reads the path, or the tree of a `use`, that continues `names`. Returns the tokens after it.
    fn path<'a>(
        &mut self,
        mut names: Names,
        tokens: &'a [TokenTree],
        is_use: bool,
    ) -> &'a [TokenTree] {
        let after = match tokens {
            [TokenTree::Ident(name), after @ ..] => {
                if name != "self" || names.is_empty() {
                    names.push(name.to_string());
                }
                after
            }
            [TokenTree::Group(branches), after @ ..] if is_use => {
                let branches = Vec::from_iter(branches.stream());
                for branch in branches
                    .split(|token| is(token, ","))
                    .filter(|branch| !branch.is_empty())
                {
                    self.path(names.clone(), branch, true);
                }
                return after;
            }
            // A `*`, or generic arguments.
            _ => {
                self.all.push(names);
                return tokens;
            }
        };
        let alias = match after {
            [a, b, after @ ..] if is(a, ":") && is(b, ":") => {
                return self.path(names, after, is_use);
            }
            [word, alias, ..] if is(word, "as") => alias.to_string(),
            _ => names[names.len() - 1].clone(),
        };
        if is_use {
            self.imported.insert(alias, names.clone());
        }
        // Outside a `use`, a single name is a variable or has been imported.
        if is_use || names.len() > 1 {
            self.all.push(names);
        }
        after
    }

    /// The path as it reads from the crate's root, if it is written in `module`. A name that is neither
    /// imported nor a child leads to `module` itself.
    fn absolute(&self, module: &[String], path: &[String]) -> Names {
        let imported = path.first().and_then(|first| self.imported.get(first));
        let path = imported.map_or(path.to_vec(), |start| [start, &path[1..]].concat());
        let mut names = module.to_vec();
        for name in path {
            match &*name {
                "crate" => names.truncate(1),
                "super" => drop(names.pop()),
                "self" => {}
                _ => names.push(name),
            }
        }
        names
    }
}

/// For each of these modules, the others among them that its source imports.
fn graph(sources: &BTreeMap<Names, String>) -> Graph {
    let imports_of = |module: &Names, source: &str| {
        let mut paths = Paths::default();
        paths.scan(source.parse().expect("Rust's tokens"));
        let file_of = |path: &Names| {
            let path = paths.absolute(module, path);
            let mut starts = (1..=path.len()).rev().map(|length| &path[..length]);
            starts
                .find(|start| sources.contains_key(*start))
                .map(<[_]>::to_vec)
        };
        (paths.all.iter().filter_map(file_of))
            .filter(|other| other != module)
            .collect()
    };
    let modules = sources.iter();
    modules
        .map(|(module, source)| (module.clone(), imports_of(module, source)))
        .collect()
}

/// One cycle, as `crate::a -> crate::b -> crate::a`.
fn cycle(mut graph: Graph) -> Option<String> {
    // What is left once no module without imports can be taken away is, or leads to, a cycle.
    while let Some((leaf, _)) = graph.iter().find(|(_, imports)| imports.is_empty()) {
        let leaf = leaf.clone();
        graph.remove(&leaf);
        for imports in graph.values_mut() {
            imports.remove(&leaf);
        }
    }
    let mut walk = vec![graph.keys().next()?];
    loop {
        let next = graph[walk[walk.len() - 1]].first()?;
        let earlier = walk.iter().position(|&module| module == next);
        walk.push(next);
        if let Some(start) = earlier {
            return Some(
                Vec::from_iter(walk[start..].iter().map(|module| module.join("::"))).join(" -> "),
            );
        }
    }
}

/// The module of a file such as `src/a/mod.rs`.
fn module_of(file: &Path) -> Names {
    let parts = file.with_extension("");
    let parts = parts.iter().map(|part| part.to_string_lossy().into_owned());
    let below_root = parts.skip_while(|part| part != "src").skip(1);
    let names = below_root.filter(|part| !["mod", "lib", "main"].contains(&&**part));
    ["crate".to_owned()].into_iter().chain(names).collect()
}

#[test]
fn no_folder_has_a_cycle_of_imports() {
    let mut cycles = Vec::new();
    for folder in FOLDERS {
        let mut sources = BTreeMap::<Names, String>::new();
        for file in walkdir::WalkDir::new(workspace().join(folder)) {
            let file = file.unwrap().into_path();
            if file.extension().is_some_and(|ending| ending == "rs") {
                let module = module_of(file.strip_prefix(workspace()).unwrap());
                *sources.entry(module).or_default() += &std::fs::read_to_string(file).unwrap();
            }
        }
        let graph = graph(&sources);
        assert!(
            graph.values().any(|imports| !imports.is_empty()),
            "no import is found in {folder}"
        );
        if let Some(cycle) = cycle(graph) {
            cycles.push(format!("{folder}: {cycle}"));
        }
    }
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}

#[test]
fn every_way_to_name_another_file_counts_and_nothing_else_does() {
    let cycle_with = |child: &str| {
        let files = [
            ("src/lib.rs", "mod a; mod other;"),
            ("src/other.rs", ""),
            (
                "src/a/mod.rs",
                "mod b; mod c; pub use b::Thing; pub struct Shared;",
            ),
            ("src/a/b.rs", "use super::c::work;"),
            ("src/a/c.rs", child),
        ];
        cycle(graph(
            &files
                .map(|(file, source)| (module_of(file.as_ref()), source.into()))
                .into(),
        ))
    };
    let through_parent = Some("crate::a -> crate::a::b -> crate::a::c -> crate::a");
    let through_sibling = Some("crate::a::b -> crate::a::c -> crate::a::b");
    for (child, expected) in [
        ("use super::Shared;", through_parent),
        ("use super::*;", through_parent),
        ("use crate::{other, a::{self, Shared}};", through_parent),
        ("use super::b as sibling;", through_sibling),
        (
            "fn work() { println!(\"{}\", super::b::VALUE) }",
            through_sibling,
        ),
        (
            "macro_rules! m { () => { $crate::a::b::make::<u8>() } }",
            through_sibling,
        ),
        (
            "use crate as root; fn work(_: root::a::b::Thing) {}",
            through_sibling,
        ),
        (
            "use crate::other; use std::fmt; pub(in crate::a) fn work(b: u8) {}",
            None,
        ),
        (
            "/// See [`super::b`].\nfn work() {} mod tests { use crate::a::b; }",
            None,
        ),
    ] {
        assert_eq!(cycle_with(child).as_deref(), expected, "{child}");
    }
}
