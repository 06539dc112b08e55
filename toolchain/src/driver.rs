//! What a compiler command says of itself through `-###`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cache::{self, Cache};
use crate::job::{self, Job};

/// The settings through which a script or `hipcc` picks its clang.
const COMPILER_SETTINGS: [&str; 6] = [
    "PATH",
    "HIP_CLANG_PATH",
    "HIP_PATH",
    "HIP_PLATFORM",
    "ROCM_PATH",
    "CCACHE_PATH",
];

const CXX_COMPILE: &[&str] = &["jobs.cpp"];
const HIP_COMPILE: &[&str] = &["jobs.hip", "-fprofile-instr-generate", "-fcoverage-mapping"];

#[derive(Clone, Debug, Default)]
pub struct Driver {
    /// The real binary, which takes `-cc1`.
    pub clang: PathBuf,
    pub resource_dir: PathBuf,
    /// The triple that it builds for when a command names none.
    pub default_target: String,
    /// The triple that stands for all of AMD's GPUs.
    pub amd_target: String,
    /// The command compiles C++ sources as HIP, as `hipcc` does.
    pub implies_hip: bool,
    /// It keeps profile flags from AMD compiles.
    pub drops_amd_flags: bool,
    /// An ordinary HIP compile leaves code generation to the device link.
    pub defers_to_link: bool,
}

impl Driver {
    /// `None` if the program is not clang.
    pub(crate) fn of(cache: &Cache, program: &Path) -> Result<Option<Self>> {
        let mut key = cache::digest((
            cache::stamp(program),
            COMPILER_SETTINGS.map(std::env::var_os),
        ));
        // A script may outlive the clang that it ran. Its answer then leads on to a newer one.
        loop {
            let mut is_fresh = false;
            let mut jobs_of = |compile| -> Result<_> {
                let answer = cache.file("jobs", (key, compile), |path| {
                    is_fresh = true;
                    list_jobs(program, compile, path)
                });
                match answer {
                    Ok(answer) => Ok(job::parse(&fs::read(answer)?)),
                    Err(error) if error.is::<NoJobs>() => Ok(Vec::new()),
                    Err(error) => Err(error),
                }
            };
            match Self::from_jobs(&jobs_of(CXX_COMPILE)?, &jobs_of(HIP_COMPILE)?) {
                Some(driver) if !is_fresh && !driver.clang.exists() => key = cache::digest(key),
                driver => return Ok(driver),
            }
        }
    }

    /// The triple of the code that these options make. From clang 24 on, it names the processor.
    pub fn triple_for(&self, target: &str, cpu: Option<&str>) -> String {
        let mut listing = Command::new(&self.clang);
        listing.args([
            "--driver-mode=gcc",
            "-###",
            "-nogpulib",
            "-c",
            "-x",
            "c",
            "/dev/null",
        ]);
        listing
            .arg(format!("--target={target}"))
            .args(cpu.map(|cpu| format!("-mcpu={cpu}")));
        let jobs = listing
            .output()
            .map_or(Vec::new(), |output| job::parse(&output.stderr));
        let triple = jobs.iter().find_map(|job| job.text_of("-triple"));
        triple.unwrap_or(target).to_owned()
    }

    fn from_jobs(cxx: &[Job], hip: &[Job]) -> Option<Self> {
        let is_device = |job: &&Job| job.has("-fcuda-is-device");
        let last = cxx.iter().rfind(|job| job.is_cc1())?;
        let device = hip.iter().find(is_device);
        let host = hip.iter().rfind(|job| job.is_cc1());
        let amd_target = host.and_then(|job| job.text_of("-aux-triple"));
        Some(Self {
            clang: last.program.clone(),
            resource_dir: last.value_of("-resource-dir")?.into(),
            default_target: last.text_of("-triple")?.to_owned(),
            amd_target: amd_target.unwrap_or("amdgcn-amd-amdhsa").to_owned(),
            implies_hip: cxx.iter().any(|job| is_device(&job)),
            drops_amd_flags: !device.is_some_and(|job| {
                job.has("-fprofile-instrument=clang") && job.has("-fcoverage-mapping")
            }),
            defers_to_link: device.is_some_and(|job| job.has("-emit-llvm-bc")),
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

/// `compile` starts with the name of its source.
fn list_jobs(program: &Path, compile: &[&str], answer: &Path) -> Result<()> {
    let source = answer.with_file_name(compile[0]);
    fs::write(&source, "")?;
    // With an architecture, hipcc does not go looking for GPUs.
    let output = Command::new(program)
        .args([
            "-###",
            "-c",
            "--offload-arch=gfx90a",
            "-nogpulib",
            "-nogpuinc",
        ])
        .args(compile)
        .current_dir(source.parent().unwrap_or(&source))
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    // A failure is not kept: it may pass.
    ensure!(job::parse(&output.stderr).iter().any(Job::is_cc1), NoJobs);
    Ok(fs::write(answer, output.stderr)?)
}
