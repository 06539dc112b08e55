//! The report as static pages: an index, and one page for each source file. They load nothing but
//! their own style sheet and scripts, and the scripts only rearrange what the pages already say.

mod folder;
mod index;
mod listing;
mod page;
mod source_page;
mod table;
mod totals;
mod tree;
mod unrun;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::folder::Folder;
use self::page::{ASSETS, INDEX, file_page_path};
use self::unrun::Unrun;
use crate::model::Report;

/// Writes the pages into `directory`, and returns the path of the one to start at.
pub fn write_pages(report: &Report, directory: &Path) -> Result<PathBuf> {
    let names = (report.total.files.keys().map(|path| file_page_path(path)))
        .chain(ASSETS.iter().map(|asset| asset.path()))
        .chain([INDEX.to_owned()]);
    let folder = Folder::claim(directory, names.collect())?;
    for asset in ASSETS {
        folder.write(&asset.path(), &asset.contents())?;
    }
    let (tree, unrun) = (tree::of(report), Unrun::of(report));
    tree::visit(&tree, &mut |node, folders| match node.file {
        Some(path) => {
            let page =
                rendered(|out| source_page::write(report, path, node, folders, &unrun, out))?;
            folder.write(&file_page_path(path), &page)
        }
        None => Ok(()),
    })?;
    folder.write(
        INDEX,
        &rendered(|out| index::write(report, &tree, &unrun, out))?,
    )?;
    folder.delete_stale_pages()?;
    Ok(directory.join(INDEX))
}

fn rendered(render: impl FnOnce(&mut String) -> fmt::Result) -> Result<String> {
    let mut page = String::new();
    render(&mut page)?;
    Ok(page)
}
