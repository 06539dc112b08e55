//! One layer and its profiles, on their way through LLVM's tools.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_toolchain::llvm_tools::LlvmTools;
use gpu_pgo_toolchain::process;
use indicatif::ProgressBar;

use super::export::{Export, Function};
use super::layer::Layer;
use super::waves::UniformCounts;
use crate::profiles::indexing::{self, Treatment};
use crate::profiles::pool::{Group, Pool};
use crate::profiles::skipped::Skipped;

/// A layer, and the profiles that belong to it.
pub struct MeasuredLayer<'a> {
    pub layer: &'a Layer,
    pub groups: Vec<&'a Group>,
}

impl MeasuredLayer<'_> {
    /// Merges the profiles into `output`, and returns those that `llvm-profdata` refused.
    pub fn index(
        &mut self,
        pool: &Pool,
        tools: &LlvmTools,
        output: &Path,
        bar: &ProgressBar,
    ) -> Result<Vec<Skipped>> {
        let twins = self.layer.twins.iter();
        let treatment = Treatment {
            option: self.layer.correlation_option(),
            most_records: twins
                .map(|(&name, twins)| (name, twins.is_first_mapped.into()))
                .collect(),
        };
        let skipped = indexing::index(pool, &self.groups, tools, &treatment, output, bar)?;
        // A group with a refused file goes, or its uniform counters would count runs that the report lacks.
        self.groups.retain(|group| {
            !pool
                .paths(group)
                .any(|path| skipped.iter().any(|file| file.path == path))
        });
        Ok(skipped)
    }

    /// Runs `llvm-cov export` on the layer and its indexed profile.
    pub fn export(&self, tools: &LlvmTools, profile: &Path) -> Result<Vec<Function>> {
        let mut command = Command::new(tools.cov()?);
        command
            .args(["export", "-skip-expansions", "-instr-profile"])
            .args([profile, &self.layer.object]);
        let cannot_map = || {
            format!(
                "llvm-cov cannot map the {} code of {} (it has to be as new as the compiler)",
                self.layer.side,
                self.layer.binary.display()
            )
        };
        let output = process::capture(&mut command).with_context(cannot_map)?;
        let Export { data: [data] } =
            serde_json::from_str(&String::from_utf8_lossy(&output.stdout))
                .with_context(cannot_map)?;
        Ok(data.functions)
    }

    pub fn has_byte_counters(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.version.has_byte_counters())
    }

    pub fn uniform_counts(&self) -> HashMap<u64, UniformCounts> {
        let mut counts: HashMap<_, UniformCounts> = HashMap::new();
        for function in self.groups.iter().flat_map(|group| &group.functions) {
            let name = function.name_ref;
            if !function.uniform_counters.is_empty()
                && !self.layer.ignores_waves
                && !self.layer.twins.contains_key(&name)
            {
                counts
                    .entry(name)
                    .or_default()
                    .add(&function.counters, &function.uniform_counters);
            }
        }
        counts
    }
}
