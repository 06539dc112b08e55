//! `cargo xtask env`: our commands, and a clang that builds HIP and CUDA with no path flags.

use crate::choice::{self, Choice, Compiler};
use crate::folders::{entries, target_folder};
use crate::process::{self, output_of};
use crate::setup::extras::Extra;
use crate::setup::llvm::Llvm;
use crate::setup::rocm::Rocm;
use crate::setup::{self, cuda, hipcc, llvm, openmp, rocm, static_clang};
use anyhow::{Context, Result};
use gpu_pgo_toolchain::files::{replace, replace_executable, replace_link};
use gpu_pgo_toolchain::process::{find_program, quote};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

const COMMANDS: [&str; 2] = ["gpu-pgo", "run_gpu_tests"];
const COMPILERS: [&str; 2] = ["clang", "clang++"];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    choice: choice::Options,
    /// Also fetch Debian's two hipccs, and name them in HIPCC_SYSTEM and HIPCC_SID
    #[arg(long)]
    hipcc: bool,
    /// Only the toolchain: do not build gpu-pgo and run_gpu_tests
    #[arg(long)]
    no_commands: bool,
    /// A gpu-pgo whose runtime, hook and emulator have overflow checks and debug assertions
    #[arg(long, conflicts_with = "no_commands")]
    checked: bool,
    /// Also fetch this, and name it in variables
    #[arg(long, value_name = "NAME")]
    with: Vec<Extra>,
}

pub struct Environment {
    variables: Vec<(&'static str, OsString)>,
}

impl Environment {
    /// Sets up what is missing and builds what is stale.
    pub fn prepare(choice: Choice) -> Result<Self> {
        Self::with_commands(choice, || build_commands(false).map(Some))
    }

    /// `commands` gives the folder of our own programs. It is called once the toolchain is found.
    fn with_commands(
        choice: Choice,
        commands: impl FnOnce() -> Result<Option<PathBuf>>,
    ) -> Result<Self> {
        setup::require_host_tools()?;
        let folder = target_folder()?.join("toolchains");
        let llvm = match choice.compiler {
            Compiler::Upstream(version) => llvm::find(version)?,
            Compiler::Static => static_clang::set_up()?,
            Compiler::Amd(amd) => {
                let program = build(&["amd-clang"])?.join("amd-clang");
                amd.set_up(&program, &folder.join(amd.name))?
            }
        };
        let rocm = rocm::find(choice.rocm, llvm.version)?;
        add_cmake_package(&rocm)?;
        let cuda = cuda::find(choice.cuda)?;
        let commands = commands()?;

        let mut name = format!("{}-rocm-{}", choice.compiler.name(), rocm.name);
        name.extend(
            choice
                .cuda
                .map(|release| format!("-cuda-{}", release as u32)),
        );
        let bin = folder.join(name).join("bin");
        let mut flags = clang_flags(&llvm, &rocm, cuda.as_deref())?;
        let offload = bin.with_file_name("openmp");
        flags.extend(openmp::set_up(llvm.version, &rocm.libraries, &offload)?);
        let linkers = bin.with_file_name("linkers");
        flags.extend(link_flags(&llvm, &rocm, &offload, &linkers)?);
        write_toolchain(&bin, &llvm, &flags)
            .with_context(|| format!("cannot fill {}", bin.display()))?;

        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let ours = Vec::from_iter(commands.into_iter().chain([bin.clone()]));
        let rest = std::env::split_paths(&inherited).filter(|folder| !ours.contains(folder));
        let mut variables = vec![
            (
                "PATH",
                std::env::join_paths(ours.iter().cloned().chain(rest))?,
            ),
            ("TOOLCHAIN_BIN", bin.into()),
            ("HIP_LIB_PATH", rocm.libraries.into()),
            ("HIP_INCLUDE_PATH", rocm.root.join("include").into()),
        ];
        variables.extend(cuda.map(|root| ("CUDA_LIB_PATH", root.join("lib64").into())));
        variables.extend((rocm.variables.into_iter()).map(|(name, path)| (name, path.into())));
        Ok(Self { variables })
    }

    /// A command that is looked up, and runs, in this environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn compiler(&self) -> Result<PathBuf> {
        let folder = self.folder("TOOLCHAIN_BIN");
        Ok(folder.context("there is no toolchain")?.join("clang++"))
    }

    /// A [`command`](Self::command) whose clang finds CUB. CUDA 13 keeps that in a folder of its own.
    pub fn command_with_cub(&self, program: &str) -> Command {
        let mut command = self.command(program);
        if let Some(libraries) = self.folder("CUDA_LIB_PATH") {
            let headers = libraries.with_file_name("include/cccl");
            command.env("CPLUS_INCLUDE_PATH", headers);
        }
        command
    }

    fn folder(&self, variable: &str) -> Option<&Path> {
        let found = self.variables.iter().find(|(name, _)| *name == variable);
        found.map(|(_, folder)| Path::new(folder))
    }
}

/// CMake's HIP language wants this file in the ROCm root; an assembled one has none of its own.
fn add_cmake_package(rocm: &Rocm) -> Result<()> {
    if !rocm.root.starts_with(setup::cache()?) {
        return Ok(());
    }
    let file = rocm.root.join("lib/cmake/hip-lang/hip-lang-config.cmake");
    replace(&file, include_str!("../hip-compat/hip-lang-config.cmake"))
}

/// Builds the programs of `packages`, and returns their folder.
fn build(packages: &[&str]) -> Result<PathBuf> {
    let packages = packages.iter().flat_map(|package| ["--package", package]);
    process::run(process::cargo("build").args(packages))?;
    Ok(target_folder()?.join("debug"))
}

/// Builds our commands with the feature `checked`. They get a folder of their own, so that both kinds
/// can be in use at once, while all that they have in common is built only once.
fn build_checked() -> Result<PathBuf> {
    let (shared, own) = (target_folder()?, target_folder()?.join("checked"));
    let mut cargo = process::cargo("build");
    cargo.args(COMMANDS.map(|package| format!("--package={package}")));
    cargo.args(["--features=gpu-pgo/checked", "--target-dir"]);
    process::run(cargo.arg(&own).env("CARGO_BUILD_BUILD_DIR", shared))?;
    Ok(own.join("debug"))
}

fn build_commands(checked: bool) -> Result<PathBuf> {
    let commands = if checked {
        build_checked()?
    } else {
        build(&COMMANDS)?
    };
    // Cargo cannot give a program this name.
    replace_link(
        Path::new("gpu-pgo-clang"),
        &commands.join("gpu-pgo-clang++"),
    )?;
    Ok(commands)
}

fn clang_flags(llvm: &Llvm, rocm: &Rocm, cuda: Option<&Path>) -> Result<Vec<String>> {
    // A private clang would otherwise pick the newer libstdc++ that came with it.
    let libgcc = output_of(Command::new("g++").arg("-print-libgcc-file-name"))?;
    let gcc = Path::new(libgcc.trim())
        .parent()
        .context("g++ names no libgcc")?;
    let mut flags = vec![format!("--gcc-install-dir={}", gcc.display())];
    flags.extend(llvm.clang_flags.iter().chain(&rocm.clang_flags).cloned());
    flags.push(format!("-L{}", rocm.libraries.display()));
    if let Some(root) = cuda {
        flags.push(format!("--cuda-path={}", root.display()));
        flags.push(format!("-L{}", root.join("lib64").display()));
    }
    Ok(flags)
}

/// Flags that make programs find ROCm when they run. A plain `-Wl,` flag would not do: it counts as
/// an input, so clang would link whenever it saw one.
fn link_flags(llvm: &Llvm, rocm: &Rocm, offload: &Path, linkers: &Path) -> Result<Vec<String>> {
    let search_path = |folder: &Path| format!("-rpath={}", folder.display());
    let mut flags = Vec::from_iter(offload.exists().then(|| search_path(offload)));
    flags.push(search_path(&rocm.libraries));
    flags.extend(rocm.loader_flags.iter().cloned());
    if llvm.version >= 20 {
        // In a configuration file, `$` marks a flag as only for links.
        return Ok(flags.iter().map(|flag| format!("$-Wl,{flag}")).collect());
    }
    // Older ones have no such mark, so they get linkers that add the flags.
    let flags = Vec::from_iter(flags.iter().map(quote)).join(" ");
    for name in ["ld", "ld.bfd", "ld.gold", "ld.lld"] {
        let own = Some(llvm.tools.join(name)).filter(|linker| linker.exists());
        if let Some(linker) = own.or_else(|| find_program(name)) {
            let script = format!("#!/bin/sh\nexec {} \"$@\" {flags}\n", quote(linker));
            replace_executable(&linkers.join(name), &script)?;
        }
    }
    Ok(vec![format!("-B{}", linkers.display())])
}

/// Fills `bin` with links to the tools, and with compilers that read `flags` from a file.
fn write_toolchain(bin: &Path, llvm: &Llvm, flags: &[String]) -> Result<()> {
    for tool in entries(&llvm.tools)? {
        let name = tool.file_name().unwrap_or_default();
        if !COMPILERS.iter().any(|compiler| name == *compiler) {
            replace_link(&tool, &bin.join(name))?;
        }
    }
    let configuration = bin.with_file_name("clang.cfg");
    let lines: String = flags.iter().map(|flag| quote(flag) + "\n").collect();
    replace(&configuration, &lines)?;
    for compiler in COMPILERS {
        let real = quote(llvm.tools.join(compiler));
        let file = quote(&configuration);
        let script = format!(
            "#!/bin/sh\ncase $1 in -cc1*) exec {real} \"$@\" ;; esac\n\
             exec {real} --config={file} \"$@\"\n"
        );
        replace_executable(&bin.join(compiler), &script)?;
    }
    Ok(())
}

pub fn run(options: Options) -> Result<()> {
    let commands = || {
        (!options.no_commands)
            .then(|| build_commands(options.checked))
            .transpose()
    };
    let mut variables = Environment::with_commands(options.choice.choice(), commands)?.variables;
    for extra in options.with {
        variables.extend((extra.set_up()?.into_iter()).map(|(name, path)| (name, path.into())));
    }
    if options.hipcc {
        variables.extend(hipcc::both()?.map(|(name, program)| (name, program.into())));
    }
    for (name, value) in variables {
        println!("export {name}={}", quote(value));
    }
    Ok(())
}
