//! The options that choose a compiler and a ROCm release.

use crate::setup::amd_clang::{self, AmdClang};
use crate::setup::llvm;
use crate::setup::rocm::Release;
use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    Upstream(u32),
    Static,
    Amd(&'static AmdClang),
}

impl Compiler {
    pub const AMD_7_2: Self = Self::Amd(&amd_clang::ROCM_7_2);
    pub const AMD_10_0: Self = Self::Amd(&amd_clang::ROCM_10_0);

    pub fn all() -> impl Iterator<Item = Self> {
        let others = [Self::Static, Self::AMD_7_2, Self::AMD_10_0];
        llvm::VERSIONS.map(Self::Upstream).chain(others)
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::all().find(|one| one.name() == name).with_context(|| {
            let known = Vec::from_iter(Self::all().map(Self::name)).join(", ");
            format!("there is no compiler `{name}`, only {known}")
        })
    }

    pub fn name(self) -> String {
        match self {
            Self::Upstream(version) => format!("llvm-{version}"),
            Self::Static => "static".to_owned(),
            Self::Amd(amd) => amd.name.to_owned(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub compiler: Compiler,
    pub rocm: Option<Release>,
}

impl Default for Choice {
    fn default() -> Self {
        Self::llvm(llvm::DEFAULT)
    }
}

impl Choice {
    pub fn llvm(version: u32) -> Self {
        Self {
            compiler: Compiler::Upstream(version),
            rocm: None,
        }
    }

    pub fn parse(arguments: &[impl AsRef<str>]) -> Result<Self> {
        let mut choice = Self::default();
        let mut words = arguments
            .iter()
            .flat_map(|word| word.as_ref().splitn(2, '='));
        while let Some(option) = words.next() {
            match (option, words.next().unwrap_or_default()) {
                ("--llvm", version) => {
                    let known = version.parse().ok().filter(|n| llvm::VERSIONS.contains(n));
                    choice.compiler = Compiler::Upstream(known.context("--llvm takes 18 to 24")?);
                }
                ("--compiler", name) => choice.compiler = Compiler::named(name)?,
                ("--rocm", name) => {
                    let known = Release::ALL.into_iter().find(|one| one.name() == name);
                    choice.rocm = Some(known.context("--rocm takes 6.3, 6.4 or 7.2")?);
                }
                _ => bail!(
                    "unknown option `{option}`; there are --llvm, --compiler, --rocm and --hipcc"
                ),
            }
        }
        Ok(choice)
    }
}
