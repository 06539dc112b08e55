//! What a compiler is and what it emits, asked once and then cached.
//!
//! The command may be a script, `hipcc` or a vendor's build, so neither its name nor its version string
//! decides anything: its own job list names the real clang, and that clang's output tells the rest.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

use crate::cache::{self, Cache};
use crate::cc::job::{self, Job};
use crate::process;

const SUPPORTED: &str = "gpu-pgo works with clang 19 to 23";

/// The settings through which a script or `hipcc` picks its clang.
const COMPILER_SETTINGS: [&str; 6] = [
    "PATH",
    "HIP_CLANG_PATH",
    "HIP_PATH",
    "HIP_PLATFORM",
    "ROCM_PATH",
    "CCACHE_PATH",
];

#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The real binary, which takes `-cc1`.
    pub clang: PathBuf,
    pub resource_dir: PathBuf,
    /// The triple that it builds for when a command names none.
    pub default_target: String,
    /// The command compiles C++ sources as HIP, as `hipcc` does.
    pub implies_hip: bool,
    /// `__clang_major__`: for messages and for the names of tools, not for decisions.
    pub major: u32,
    /// The version of the raw profile format: 10 or 11.
    pub raw_version: u32,
    /// A GPU's counters are updated through `__llvm_profile_instrument_gpu`, as from clang 23 on.
    pub counts_through_calls: bool,
    /// Its driver keeps profile flags from AMD compiles, as clang 19's does.
    pub drops_amd_flags: bool,
    /// It would record the targets of indirect calls on a GPU too.
    pub profiles_values: bool,
}

impl Toolchain {
    /// The toolchain behind a compiler command. One that we cannot work with is an error of one line.
    pub fn probe(compiler: impl AsRef<OsStr>) -> Result<Self> {
        let name = compiler.as_ref();
        let program = process::find_program(name)
            .with_context(|| format!("cannot find the compiler {}", name.display()))?;
        let cache = Cache::open()?;
        let driver = Driver::of(&cache, &std::path::absolute(program)?)?
            .ok_or_else(|| anyhow!("{} is not clang; {SUPPORTED}", name.display()))?;
        let sample = cache.file("sample.ll", (stamp(&driver.clang), SAMPLE), |path| {
            compile_sample(&driver.clang, path)
        })?;
        Self::judge(driver, &fs::read_to_string(sample)?)
            .map_err(|fault| anyhow!("{} {fault}; {SUPPORTED}", name.display()))
    }

    fn judge(driver: Driver, ir: &str) -> Result<Self, String> {
        let major = constant(ir, "clang_major").ok_or("is not clang")? as u32;
        let raw_version = constant(ir, "__llvm_profile_raw_version")
            .ok_or(format!("(clang {major}) cannot instrument code"))?
            as u32;
        let counting_call = ir.lines().find(|line| {
            line.starts_with("declare") && line.contains("@__llvm_profile_instrument_gpu(")
        });
        if raw_version < 9 {
            return Err(format!(
                "(clang {major}) is too old: it writes raw profile version {raw_version}"
            ));
        }
        if raw_version > 11 {
            return Err(format!(
                "(clang {major}) is too new: it writes raw profile version {raw_version}"
            ));
        }
        if counting_call.is_some_and(|line| line.matches(',').count() != 2) {
            return Err(format!(
                "(clang {major}) is too new: it counts on the GPU in an unknown way"
            ));
        }
        Ok(Self {
            clang: driver.clang,
            resource_dir: driver.resource_dir,
            default_target: driver.default_target,
            implies_hip: driver.implies_hip,
            major,
            raw_version,
            counts_through_calls: counting_call.is_some(),
            drops_amd_flags: !ir.contains("@driver_passes_flags"),
            profiles_values: ir.contains("@__llvm_profile_instrument_target("),
        })
    }

    /// Changes when the compiler is replaced: part of the cache key of whatever it builds.
    pub fn identity(&self) -> u64 {
        stamp(&self.clang)
    }

    /// An LLVM tool that belongs to this compiler, such as `llvm-profdata`.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let versioned = format!("{name}-{}", self.major);
        let real_clang = self
            .clang
            .canonicalize()
            .unwrap_or_else(|_| self.clang.clone());
        [&real_clang, &self.clang]
            .into_iter()
            .flat_map(|clang| [clang.with_file_name(name), clang.with_file_name(&versioned)])
            .find(|path| process::is_program(path))
            .or_else(|| process::find_program(&versioned))
            .with_context(|| {
                format!(
                    "there is no {name} beside {}, and no {versioned} on PATH",
                    self.clang.display()
                )
            })
    }

    /// The shared LLVM library that belongs to this compiler, if it has one.
    pub fn llvm_library(&self) -> Option<PathBuf> {
        let lib = self
            .clang
            .canonicalize()
            .ok()?
            .parent()?
            .parent()?
            .join("lib");
        let major = self.major;
        let names = [
            format!("libLLVM.so.{major}.1"),
            format!("libLLVM-{major}.so"),
            format!("libLLVM-{major}.so.1"),
            "libLLVM.so.1".to_owned(),
            "libLLVM.so".to_owned(),
        ];
        names
            .iter()
            .map(|name| lib.join(name))
            .find(|path| path.is_file())
    }
}

fn stamp(program: &Path) -> u64 {
    let file = program.metadata().ok();
    cache::digest((
        std::path::absolute(program).ok(),
        file.map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec())),
    ))
}

/// `clang` or `clang++` as it is on `PATH`; Debian, for one, may have only `clang++-22`.
pub fn default_compiler(name: &str) -> OsString {
    let versioned = (19..=23).rev().map(|major| format!("{name}-{major}"));
    let mut names = [name.to_owned()].into_iter().chain(versioned);
    names
        .find(|name| process::find_program(name).is_some())
        .unwrap_or(name.to_owned())
        .into()
}

/// What a compiler command says of itself through `-###`.
struct Driver {
    clang: PathBuf,
    resource_dir: PathBuf,
    default_target: String,
    implies_hip: bool,
}

impl Driver {
    /// `None` if the program is not clang.
    fn of(cache: &Cache, program: &Path) -> Result<Option<Self>> {
        let mut key = cache::digest((stamp(program), COMPILER_SETTINGS.map(std::env::var_os)));
        // A script may outlive the clang that it ran. Its answer then leads on to a newer one.
        loop {
            let mut is_fresh = false;
            let answer = cache.file("jobs", key, |path| {
                is_fresh = true;
                list_jobs(program, path)
            });
            let driver = match answer {
                Ok(answer) => Self::from_jobs(&job::parse(&fs::read(answer)?)),
                Err(error) if error.is::<NoJobs>() => None,
                Err(error) => return Err(error),
            };
            match driver {
                Some(driver) if !is_fresh && !driver.clang.exists() => key = cache::digest(key),
                driver => return Ok(driver),
            }
        }
    }

    fn from_jobs(jobs: &[Job]) -> Option<Self> {
        let last = jobs.iter().rfind(|job| job.is_cc1())?;
        Some(Self {
            clang: last.program.clone(),
            resource_dir: last.value_of("-resource-dir")?.into(),
            default_target: last.value_of("-triple")?.to_str()?.to_owned(),
            implies_hip: jobs.iter().any(|job| job.has("-fcuda-is-device")),
        })
    }
}

#[derive(Debug)]
struct NoJobs;

impl std::fmt::Display for NoJobs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("the program lists no clang jobs")
    }
}

fn list_jobs(program: &Path, answer: &Path) -> Result<()> {
    let source = answer.with_extension("cpp");
    fs::write(&source, "")?;
    // With an architecture, hipcc does not go looking for GPUs.
    let output = Command::new(program)
        .args([
            "-###",
            "-c",
            "--offload-arch=gfx90a",
            "-nogpulib",
            "-nogpuinc",
            "jobs.cpp",
        ])
        .current_dir(source.parent().unwrap_or(&source))
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    // A failure is not kept: it may pass.
    ensure!(job::parse(&output.stderr).iter().any(Job::is_cc1), NoJobs);
    Ok(fs::write(answer, output.stderr)?)
}

const SAMPLE: &str = "
const int clang_major = __clang_major__;
void counted(void (*target)(void)) { target(); }
#ifdef DRIVER_PASSES_FLAGS
int driver_passes_flags;
#endif
";

fn compile_sample(clang: &Path, output: &Path) -> Result<()> {
    let source = output.with_extension("c");
    fs::write(&source, SAMPLE)?;
    let listing = Command::new(clang)
        .args([
            "--driver-mode=gcc",
            "-###",
            "--target=amdgcn-amd-amdhsa",
            "-nogpulib",
            "-fprofile-generate",
            "-c",
        ])
        .arg(&source)
        .output()
        .with_context(|| format!("cannot run {}", clang.display()))?;
    let passes_flags = job::parse(&listing.stderr)
        .iter()
        .any(|job| job.has("-fprofile-instrument=llvm"));
    let compile_for = |triple: &str| {
        let mut command = Command::new(clang);
        command.args([
            "-cc1",
            "-triple",
            triple,
            "-emit-llvm",
            "-fprofile-instrument=llvm",
            "-disable-llvm-verifier",
        ]);
        command.args(passes_flags.then_some("-DDRIVER_PASSES_FLAGS"));
        process::capture(command.arg(&source).arg("-o").arg(output))
    };
    // An old clang may fail on the GPU's; the CPU's still shows its version.
    compile_for("amdgcn-amd-amdhsa").or_else(|_| compile_for("x86_64-linux-gnu"))?;
    Ok(())
}

/// The value of an integer global in IR text.
fn constant(ir: &str, name: &str) -> Option<u64> {
    let definition = ir.lines().find_map(|line| {
        line.strip_prefix('@')?
            .strip_prefix(name)?
            .strip_prefix(" = ")
    })?;
    definition
        .split(',')
        .next()?
        .rsplit(' ')
        .next()?
        .parse()
        .ok()
}
