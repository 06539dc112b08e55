//! The source files in their folders.

use super::page::digest;
use super::totals::Totals;
use crate::model::Report;
use crate::model::paths::common_directory;

/// A file, or a folder. Folders that hold nothing but each other are one node, such as `include/lib/`.
pub struct Node<'a> {
    /// The short path, which for a folder ends in a slash.
    pub path: &'a str,
    /// The end of `path` that the parent's lacks.
    pub name: &'a str,
    /// A file's path in the report.
    pub file: Option<&'a str>,
    pub totals: Totals,
    /// Folders first.
    children: Vec<Node<'a>>,
}

impl Node<'_> {
    /// The id of a folder's row in the index.
    pub fn anchor(&self) -> String {
        format!("folder-{}", digest(self.path))
    }
}

pub fn of(report: &Report) -> Vec<Node<'_>> {
    let mut files: Vec<_> = (report.total.files.keys())
        .map(|path| (report.short_path(path), path.as_str()))
        .collect();
    files.sort_unstable();
    nodes(report, &files, 0)
}

/// `files` are short and whole paths, sorted, and the short ones share their first `shared` bytes.
fn nodes<'a>(report: &'a Report, files: &[(&'a str, &'a str)], shared: usize) -> Vec<Node<'a>> {
    let subfolder = |path: &'a str| Some(path[shared..].split_once('/')?.0);
    let groups = files.chunk_by(|left, right| {
        subfolder(left.0).is_some() && subfolder(left.0) == subfolder(right.0)
    });
    let node = |group: &[(&'a str, &'a str)]| {
        let ((first, file), (last, _)) = (group[0], group[group.len() - 1]);
        if subfolder(first).is_none() {
            return Node {
                path: first,
                name: &first[shared..],
                file: Some(file),
                totals: Totals::of([&report.total.files[file]]),
                children: Vec::new(),
            };
        }
        let path = common_directory(&[first, last]);
        let children = nodes(report, group, path.len());
        Node {
            path,
            name: &path[shared..],
            file: None,
            totals: children.iter().map(|child| child.totals).sum(),
            children,
        }
    };
    let mut nodes: Vec<_> = groups.map(node).collect();
    nodes.sort_by_key(|node| node.file.is_some());
    nodes
}

/// Shows `see` each node, from the top down, with the folders that it lies in.
pub fn visit<E>(
    tree: &[Node],
    see: &mut impl FnMut(&Node, &[&Node]) -> Result<(), E>,
) -> Result<(), E> {
    let mut waiting: Vec<_> = tree.iter().rev().map(|node| (node, 0)).collect();
    let mut folders = Vec::new();
    while let Some((node, depth)) = waiting.pop() {
        folders.truncate(depth);
        see(node, &folders)?;
        folders.push(node);
        waiting.extend(node.children.iter().rev().map(|child| (child, depth + 1)));
    }
    Ok(())
}
