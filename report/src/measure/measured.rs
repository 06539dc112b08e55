//! One layer's coverage, as `llvm-cov` maps it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_profraw::name_ref;
use gpu_pgo_toolchain::llvm_tools::LlvmTools;
use gpu_pgo_toolchain::process;

use super::export::Export;
use super::filter::{Filter, Verdict};
use super::layer::Layer;
use super::waves::UniformCounts;
use crate::model::coverage::{Absorb, Coverage};
use crate::profiles::pool::Group;

/// A layer, the profiles that belong to it, and what they say.
pub struct MeasuredLayer<'a> {
    pub layer: &'a Layer,
    pub groups: Vec<&'a Group>,
    pub coverage: Coverage,
}

/// Runs `llvm-cov export` on a layer and its indexed profile.
pub fn export(layer: &Layer, tools: &LlvmTools, profile: &Path) -> Result<Export> {
    let mut command = Command::new(tools.cov()?);
    command
        .args(["export", "-skip-expansions", "-instr-profile"])
        .arg(profile);
    for object in &layer.objects {
        command.arg("-object").arg(object);
    }
    let cannot_map = || {
        format!(
            "llvm-cov cannot map the {} code of {} (it has to be as new as the compiler)",
            layer.side,
            layer.binary.display()
        )
    };
    let output = process::capture(&mut command).with_context(cannot_map)?;
    serde_json::from_str(&String::from_utf8_lossy(&output.stdout)).with_context(cannot_map)
}

impl MeasuredLayer<'_> {
    pub fn has_byte_counters(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.version.has_byte_counters())
    }

    fn uniform_counts(&self) -> HashMap<u64, UniformCounts> {
        let mut counts: HashMap<_, UniformCounts> = HashMap::new();
        for function in self.groups.iter().flat_map(|group| &group.functions) {
            if !function.uniform_counters.is_empty() && !self.layer.ignores_waves {
                counts
                    .entry(function.name_ref)
                    .or_default()
                    .add(&function.counters, &function.uniform_counters);
            }
        }
        counts
    }

    /// Takes in the files that the filter keeps, and adds the system headers that it drops to `system_files`.
    pub fn read(&mut self, export: &Export, filter: &Filter, system_files: &mut BTreeSet<String>) {
        let [data] = &export.data;
        let mut coverage = Coverage::default();
        let mut kept = HashMap::new();
        for file in &data.files {
            let path = filter.remapped(&file.filename);
            match filter.judge(&path) {
                Verdict::Keep => {
                    coverage
                        .files
                        .entry(file.filename.clone())
                        .or_default()
                        .lines = file.lines();
                    kept.insert(file.filename.as_str(), path);
                }
                Verdict::System => _ = system_files.insert(path),
                Verdict::Filtered => {}
            }
        }
        let uniform_counts = self.uniform_counts();
        for instance in &data.functions {
            let Some((path, span)) = instance.place().filter(|(path, _)| kept.contains_key(path))
            else {
                continue;
            };
            let name = name_ref(&instance.name);
            if self.layer.borrowed_functions.contains(&name) {
                let lines = &mut coverage.files.entry(path.to_owned()).or_default().lines;
                lines
                    .extract_if(span.lines(), |_, count| *count == 0)
                    .for_each(drop);
            } else {
                let record = self
                    .layer
                    .functions
                    .get(&name)
                    .and_then(|record| record.decode());
                let is_kernel = self.layer.kernels.contains(&name);
                instance.add_to(
                    &mut coverage,
                    record.as_ref(),
                    uniform_counts.get(&name),
                    is_kernel,
                );
            }
        }
        for (path, mut file) in coverage
            .files
            .into_iter()
            .filter(|(_, file)| !file.lines.is_empty())
        {
            if self.has_byte_counters() {
                file.keep_only_hits();
            }
            self.coverage
                .files
                .entry(kept[path.as_str()].clone())
                .or_default()
                .absorb(&file);
        }
    }
}
