//! What the compiler behind the driver can do, found by having it compile small samples.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use gpu_pgo_contract::llvm::symbol::{COUNTING_FUNCTION, RAW_VERSION};
use gpu_pgo_profraw::Version;

use crate::cache::{Cache, stamp};
use crate::driver::Driver;
use crate::workarounds;

const SAMPLE: &str = "
extern const int clang_major = __clang_major__;
void counted(void (*target)(void)) { target(); }
";

const HIP_SAMPLE: &str = "
__attribute__((device)) int variable;
struct Constructed { Constructed(); } constructed;
";

const CUDA_SAMPLE: &str = "
__attribute__((global, launch_bounds(64))) void kernel() {}
";

/// A compile that is tried. What it printed is kept, and nothing if it failed.
#[derive(Hash)]
struct Trial<'a> {
    triple: &'a str,
    flags: &'a str,
    source: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct Abilities {
    /// `__clang_major__`: for messages and for the names of tools, never for decisions.
    pub major: u32,
    /// The version of the raw profile format.
    pub raw_version: u32,
    /// A GPU's counters are updated through `__llvm_profile_instrument_gpu`, which also counts
    /// how often a whole wave went one way.
    pub counts_through_calls: bool,
    /// It would record the targets of indirect calls on a GPU too.
    pub profiles_values: bool,
    /// It has `-offload-pgo-sampling`, and so leaves out blocks unless it is told not to.
    pub samples_blocks: bool,
    /// LLVM's options that keep its AMD back end from faults that counting would bring out.
    pub workarounds: Vec<&'static str>,
    /// It takes `-load`, which a statically linked clang cannot.
    pub loads_libraries: bool,
    /// It must be told the kind of a profile. Otherwise it reads that from the file.
    pub needs_profile_kind: bool,
    /// The host's half of a relocatable HIP unit gets two lists of constructors.
    pub splits_constructors: bool,
    /// The front end's counter updates for AMD are invalid IR until they are lowered, so it cannot
    /// read back what `-save-temps` stores. That is so up to clang 19.
    pub saves_invalid_updates: bool,
    /// Its IR marks CUDA kernels and their launch bounds on the functions, where the rewrite looks.
    pub counts_cuda: bool,
}

impl Abilities {
    /// The inner error says why the compiler is of no use.
    pub(crate) fn of(cache: &Cache, driver: &Driver) -> Result<Result<Self, String>> {
        let (cpu, gpu) = (&*driver.default_target, &*driver.amd_target);
        let trial = |triple, flags, source| Trial {
            triple,
            flags,
            source,
        };
        let host_of_hip =
            format!("-x hip -aux-triple {gpu} -fgpu-rdc -cuid=1 -fprofile-instrument=clang");
        let trials = [
            trial(gpu, "-fprofile-instrument=llvm", SAMPLE),
            trial(cpu, "-fprofile-instrument=llvm", SAMPLE),
            trial(
                gpu,
                "-fprofile-instrument=clang -disable-llvm-passes",
                SAMPLE,
            ),
            trial(cpu, "-mllvm -offload-pgo-sampling=0", ""),
            trial(cpu, "-load libc.so.6", ""),
            trial(cpu, "-fprofile-instrument-use=none", ""),
            trial(cpu, &host_of_hip, HIP_SAMPLE),
            trial(
                "nvptx64-nvidia-cuda",
                "-x cuda -fcuda-is-device",
                CUDA_SAMPLE,
            ),
        ];
        let options = workarounds::TRIED.map(|option| format!("-mllvm {option}"));
        let options = options.each_ref().map(|flags| trial(cpu, flags, ""));
        let all = Vec::from_iter(trials.iter().chain(&options));
        let file = cache.file("trials", (stamp(&driver.clang), &all), |path| {
            let outputs = all.iter().map(|trial| trial.run(&driver.clang, path));
            Ok(fs::write(
                path,
                outputs.collect::<Result<Vec<_>>>()?.join("\0"),
            )?)
        })?;
        let outputs = fs::read_to_string(file)?;
        let mut outputs = outputs.split('\0');
        let mut next = || outputs.next().unwrap_or_default();
        let samples = trials.map(|_| next());
        let taken = workarounds::TRIED
            .into_iter()
            .filter(|_| !next().is_empty());
        Ok(Self::judge(samples, taken.collect()))
    }

    fn judge(
        [gpu, cpu, unlowered, sampling, loading, kind, hip, cuda]: [&str; 8],
        taken_options: Vec<&'static str>,
    ) -> Result<Self, String> {
        // An old clang may fail on the GPU's sample. The CPU's still shows its version.
        let ir = if gpu.is_empty() { cpu } else { gpu };
        let major = constant(ir, "clang_major").ok_or("is not clang")? as u32;
        let refusal = |fault: &str| format!("(clang {major}) {fault}");
        let raw_version =
            constant(ir, RAW_VERSION).ok_or_else(|| refusal("cannot instrument code"))? as u32;
        if !Version::SUPPORTED.contains(&raw_version) {
            let age = if raw_version < *Version::SUPPORTED.start() {
                "old"
            } else {
                "new"
            };
            return Err(refusal(&format!(
                "is too {age}: it writes raw profile version {raw_version}"
            )));
        }
        let callee = format!("@{COUNTING_FUNCTION}(");
        let counting_call =
            (ir.lines()).find(|line| line.starts_with("declare") && line.contains(&callee));
        if counting_call.is_some_and(|line| line.matches(',').count() != 2) {
            return Err(refusal(
                "is too new: it counts on the GPU in an unknown way",
            ));
        }
        Ok(Self {
            major,
            raw_version,
            counts_through_calls: counting_call.is_some(),
            profiles_values: ir.contains("@__llvm_profile_instrument_target("),
            samples_blocks: !sampling.is_empty(),
            workarounds: workarounds::needed(taken_options, counting_call.is_some()),
            loads_libraries: !loading.is_empty(),
            needs_profile_kind: !kind.is_empty(),
            splits_constructors: hip.contains("@llvm.global_ctors."),
            saves_invalid_updates: unlowered.contains("@llvm.instrprof.increment(ptr addrspace(1)"),
            counts_cuda: cuda.contains("ptx_kernel") && cuda.contains("\"nvvm.maxntid\"="),
        })
    }
}

impl Trial<'_> {
    fn run(&self, clang: &Path, beside: &Path) -> Result<String> {
        let (source, output) = (
            beside.with_file_name("sample.c"),
            beside.with_file_name("sample.ll"),
        );
        fs::write(&source, self.source)?;
        let status = Command::new(clang)
            .args([
                "-cc1",
                "-triple",
                self.triple,
                "-emit-llvm",
                "-disable-llvm-verifier",
            ])
            .args(self.flags.split(' '))
            .arg(&source)
            .arg("-o")
            .arg(&output)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .with_context(|| format!("cannot run {}", clang.display()))?;
        Ok(match status.success() {
            // A comment names the source, whose path may be any bytes.
            true => String::from_utf8_lossy(&fs::read(output)?).into_owned(),
            false => String::new(),
        })
    }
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
