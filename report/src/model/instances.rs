//! The instances of templates and the kernels, which a file's lines do not tell apart.

use super::coverage::{Coverage, FunctionCoverage, FunctionId, Instance};
use super::ratio::Ratio;

/// An instance, with its place in a [`Coverage`].
pub struct PlacedInstance<'a> {
    pub path: &'a str,
    pub id: &'a FunctionId,
    pub function: &'a FunctionCoverage,
    pub symbol: &'a str,
    pub instance: &'a Instance,
}

/// The kernels of the binaries that are in no reported file, and so in no ratio.
#[derive(Clone, Copy, Default)]
pub struct KernelsLeftOut {
    /// Those in system headers that the report leaves out, and how many of them ran.
    pub in_system_headers: Ratio,
    /// Those that clang did not map, as in a system header. Nothing tells whether they ran.
    pub unmapped: usize,
}

impl Coverage {
    /// In the order of files and lines.
    pub fn instances(&self) -> impl Iterator<Item = PlacedInstance<'_>> {
        let functions = self.files.iter().flat_map(|(path, file)| {
            (file.functions.iter()).map(move |(id, function)| (path, id, function))
        });
        functions.flat_map(|(path, id, function)| {
            (function.instances.iter()).map(move |(symbol, instance)| PlacedInstance {
                path,
                id,
                function,
                symbol,
                instance,
            })
        })
    }

    /// The kernels and the instances of templates that were compiled and never ran.
    pub fn unrun_instances(&self) -> impl Iterator<Item = PlacedInstance<'_>> {
        self.instances().filter(|placed| {
            let instance = placed.instance;
            instance.count == 0 && (instance.is_kernel || instance.is_template)
        })
    }
}
