//! The options that choose a compiler, a ROCm release and a CUDA toolkit.

use crate::setup::amd_clang::{self, AmdClang};
use crate::setup::rocm::Release;
use crate::setup::{cuda, llvm};
use anyhow::{Context, Result};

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
    pub cuda: Option<cuda::Release>,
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
            cuda: None,
        }
    }
}

#[derive(clap::Args)]
#[group(id = "choice")]
pub struct Options {
    /// Upstream's clang, 18 to 24 [default: 23]
    #[arg(long, value_name = "N", value_parser = upstream, overrides_with = "compiler")]
    llvm: Option<Compiler>,
    /// llvm-N, static, amd-7.2 or amd-10.0
    #[arg(long, value_name = "NAME", value_parser = Compiler::named)]
    compiler: Option<Compiler>,
    /// 6.3, 6.4 or 7.2 [default: an installed one, else the easiest to fetch]
    #[arg(long, value_name = "RELEASE", value_parser = release)]
    rocm: Option<Release>,
    /// The CUDA toolkit [default: an installed one, else 12]
    #[arg(long, value_name = "RELEASE")]
    cuda: Option<cuda::Release>,
}

impl Options {
    pub fn is_empty(&self) -> bool {
        self.llvm.or(self.compiler).is_none() && self.rocm.is_none() && self.cuda.is_none()
    }

    pub fn choice(&self) -> Choice {
        Choice {
            compiler: (self.llvm.or(self.compiler)).unwrap_or(Choice::default().compiler),
            rocm: self.rocm,
            cuda: self.cuda,
        }
    }
}

fn upstream(version: &str) -> Result<Compiler> {
    let known = version.parse().ok().filter(|n| llvm::VERSIONS.contains(n));
    known
        .map(Compiler::Upstream)
        .context("--llvm takes 18 to 24")
}

fn release(name: &str) -> Result<Release> {
    let known = Release::ALL.into_iter().find(|one| one.name() == name);
    known.context("--rocm takes 6.3, 6.4 or 7.2")
}
