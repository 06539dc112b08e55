//! What a program's build lacks for GPU counts. `doctor` and `run` say it in the same words.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gpu_pgo_contract::llvm::section::COUNTERS;
use gpu_pgo_report::binaries::{Binary, Gap, ImageKind, survey};
use gpu_pgo_report::text::a_few;

use super::findings::Problem;
use super::gpus::{self, Gpu};
use crate::emulate;

pub struct Build<'a> {
    /// The binary and those of its libraries that have the runtime, each with its images.
    pub modules: Vec<(&'a Binary, BTreeMap<ImageKind, usize>)>,
    /// Its other libraries with GPU code. Vendors' are large and never instrumented, so these are
    /// not opened up.
    pub plain_libraries: Vec<&'a Binary>,
}

impl<'a> Build<'a> {
    pub fn of(binary: &'a Binary, libraries: &'a [Binary]) -> Result<Self> {
        let (ours, plain_libraries): (Vec<_>, _) =
            libraries.iter().partition(|library| library.has_runtime());
        let modules = [binary].into_iter().chain(ours);
        let modules = modules.map(|module| Ok((module, survey(module)?)));
        Ok(Self {
            modules: modules.collect::<Result<_>>()?,
            plain_libraries,
        })
    }

    fn binaries(&self) -> impl Iterator<Item = &'a Binary> {
        self.modules.iter().map(|&(module, _)| module)
    }

    fn images(&self) -> impl Iterator<Item = &ImageKind> {
        self.modules.iter().flat_map(|(_, images)| images.keys())
    }

    fn instrumented_targets(&self) -> BTreeSet<&str> {
        let instrumented = self.images().filter(|kind| kind.instrumented.is_some());
        instrumented.map(|kind| kind.target.as_str()).collect()
    }

    pub fn has_gpu_code(&self) -> bool {
        self.images().next().is_some() || !self.plain_libraries.is_empty()
    }

    pub fn has_gpu_counters(&self) -> bool {
        !self.instrumented_targets().is_empty()
    }

    pub fn has_host_counters(&self) -> bool {
        let mut hosts = self.binaries().filter_map(Binary::host);
        hosts.any(|host| host.has_section(COUNTERS))
    }

    pub fn holder_of_runtime(&self) -> Option<&'a Binary> {
        self.binaries().find(|module| module.has_runtime())
    }

    /// For a build that has no [`Self::holder_of_runtime`].
    pub fn lack_of_runtime(&self) -> Problem {
        Problem::new(
            "the runtime is not linked, so nothing reads the GPU's counters",
            match self.has_host_counters() || self.has_gpu_counters() {
                true => {
                    "put `gpu-pgo cc` before the compiler that links, or add what `gpu-pgo flags --link` prints"
                }
                false => {
                    "link through `gpu-pgo cc` with the same profile flag as the compiles, or add what `gpu-pgo flags` prints"
                }
            },
        )
    }

    /// For a build that has GPU code. Counters on the host show that the profile flags were given.
    pub fn lack_of_counters(&self) -> Option<Problem> {
        const NONE: &str = "none of the GPU code is instrumented";
        if self.has_gpu_counters() {
            return None;
        }
        let gap = self.images().filter_map(|kind| kind.gap).min();
        Some(match gap.unwrap_or(Gap::NotInstrumented) {
            Gap::NotInstrumented if !self.has_host_counters() => {
                Problem::new(NONE, Gap::NotInstrumented.fix())
            }
            Gap::NotInstrumented if self.images().next().is_none() => Problem::new(
                format_args!(
                    "{NONE}: it all lies in libraries that were not built through `gpu-pgo cc`"
                ),
                "build those as the program was built",
            ),
            Gap::NotInstrumented => Problem::new(
                format_args!("{NONE}: the profile flags reached only the host's code"),
                match self.holder_of_runtime() {
                    None => "keep the flags, and put `gpu-pgo cc` before the compiler",
                    Some(_) => {
                        "compile the GPU's sources as the host's are: through `gpu-pgo cc`, with the same flags and no -Xarch_host before them"
                    }
                },
            ),
            gap => Problem::new(format_args!("{NONE}, as {}", gap.cause()), gap.fix()),
        })
    }

    /// For a build that has GPU counters.
    pub fn lack_of_gpu(&self, gpus: &[Gpu]) -> Option<Problem> {
        let targets = self.instrumented_targets();
        if targets.iter().any(|target| gpus::can_run(gpus, target)) {
            return None;
        }
        let visible = gpus.iter().filter(|gpu| gpu.hidden_by.is_none());
        let visible = BTreeSet::from_iter(visible.map(|gpu| &gpu.architecture));
        let (present, mut fix) = match visible.first() {
            Some(gpu) => (
                format!("the visible GPUs are {}", a_few(&visible)),
                format!("add --offload-arch={gpu} to the build"),
            ),
            None => (
                "no GPU is visible".to_owned(),
                "run it on a machine with such a GPU".to_owned(),
            ),
        };
        if let Some(emulated) =
            (targets.iter()).find(|target| target.parse::<emulate::Gpus>().is_ok())
        {
            fix += &format!(", or use `gpu-pgo run --emulate {emulated}`");
        }
        let targets = a_few(targets);
        let cause = format!("the instrumented code is built for {targets}, and {present}");
        Some(Problem { cause, fix })
    }
}
