//! `cargo xtask fetch`: every toolchain that the tests need. Two are set up at a time, so that one
//! unpacks while the other downloads.

use crate::choice::Compiler;
use crate::setup::extras::Extra;
use crate::setup::rocm::{self, Release};
use crate::setup::{self, cuda, hipcc, llvm, openmp, static_clang};
use anyhow::Result;

fn compilers_and_extras() -> Result<()> {
    Compiler::all().try_for_each(|compiler| match compiler {
        Compiler::Upstream(version) => llvm::find(version).and(openmp::find(version)).map(drop),
        Compiler::Static => static_clang::set_up().map(drop),
        Compiler::Amd(amd) => amd.library().map(drop),
    })?;
    (Extra::ALL.into_iter()).try_for_each(|extra| extra.set_up().map(drop))
}

fn the_rest() -> Result<()> {
    for release in Release::ALL {
        rocm::find(Some(release), llvm::DEFAULT)?;
    }
    // The oldest clang needs device libraries of its own.
    rocm::find(Some(Release::V6_3), *llvm::VERSIONS.start())?;
    cuda::find(None)?;
    cuda::find(Some(cuda::Release::V13))?;
    hipcc::both()?;
    // The other thread starts with the oldest, so whichever of the two is free takes the next one.
    (llvm::VERSIONS.rev()).try_for_each(|version| llvm::find(version).map(drop))
}

pub fn run() -> Result<()> {
    setup::require_host_tools()?;
    std::thread::scope(|scope| {
        let other = scope.spawn(the_rest);
        compilers_and_extras().and(other.join().expect("setting up does not panic"))
    })
}
