//! The ROCm libraries, headers and device bitcode.

use super::apt::{self, Gone, Take};
use super::device_libraries::DeviceLibraries;
use super::{cached, conda, rocm_debian};
use crate::folders::entries;
use anyhow::{Context, Result, bail};
use gpu_pgo_toolchain::process::find_program;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Release {
    /// conda-forge's, which runs on the system's C library.
    V6_3,
    /// Debian's, with OpenCL.
    V6_4,
    /// Debian's, with OpenCL.
    V7_2,
}

impl Release {
    pub const ALL: [Self; 3] = [Self::V6_3, Self::V6_4, Self::V7_2];

    pub fn name(self) -> &'static str {
        match self {
            Self::V6_3 => "6.3",
            Self::V6_4 => "6.4",
            Self::V7_2 => "7.2",
        }
    }
}

pub struct Rocm {
    /// Tells apart the environments made for different installations.
    pub name: &'static str,
    /// Holds `include` and `lib`.
    pub root: PathBuf,
    /// Holds `libamdhip64.so`.
    pub libraries: PathBuf,
    /// What clang needs to compile HIP programs with it.
    pub clang_flags: Vec<String>,
    /// What the linker needs, if its programs run on another C library than the system's.
    pub loader_flags: Vec<String>,
    /// What its programs need in their environment.
    pub variables: Vec<(&'static str, PathBuf)>,
}

/// An installed ROCm, or the asked-for or easiest release, for use with LLVM `clang`.
pub fn find(release: Option<Release>, clang: u32) -> Result<Rocm> {
    match release {
        Some(Release::V7_2) if clang < 19 => {
            bail!("HIP 7.2's headers need clang 19 or later; take --rocm 6.3 or 6.4")
        }
        Some(Release::V6_3) => from_conda(clang),
        Some(release) => rocm_debian::set_up(release, clang),
        None => installed().map_or_else(|| easiest(clang), Ok),
    }
}

/// 6.3 if there is a conda tool, or else Debian's 6.4. Both need Debian to have 6.4, and once it has
/// dropped that, this is 7.2.
fn easiest(clang: u32) -> Result<Rocm> {
    let release = match conda::installer() {
        Some(_) => Release::V6_3,
        None => Release::V6_4,
    };
    match find(Some(release), clang) {
        Err(error) if error.is::<Gone>() => {
            eprintln!("note: {error:#}. Taking ROCm 7.2.");
            find(Some(Release::V7_2), clang)
        }
        outcome => outcome,
    }
}

fn installed() -> Option<Rocm> {
    let beside_hipcc = find_program("hipcc")
        .and_then(|hipcc| Some(hipcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let named = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    let root = [named, beside_hipcc, Some("/opt/rocm".into())]
        .into_iter()
        .flatten()
        .find(|root| {
            root.join("lib/libamdhip64.so").exists() && root.join("include/hip").exists()
        })?;
    Some(Rocm {
        name: "installed",
        libraries: root.join("lib"),
        clang_flags: vec![format!("--rocm-path={}", root.display())],
        root,
        loader_flags: Vec::new(),
        variables: Vec::new(),
    })
}

/// The major, minor and patch number that HIP's headers state.
pub(super) struct HipVersion([u32; 3]);

impl HipVersion {
    pub fn of(headers: &Path) -> Result<Self> {
        let file = headers.join("hip/hip_version.h");
        let text =
            fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let number = |part: &str| {
            let start = format!("#define HIP_VERSION_{part} ");
            (text.lines())
                .find_map(|line| line.strip_prefix(&start)?.trim().parse().ok())
                .with_context(|| format!("{} has no HIP_VERSION_{part}", file.display()))
        };
        Ok(Self([number("MAJOR")?, number("MINOR")?, number("PATCH")?]))
    }

    pub fn release(&self) -> String {
        format!("{}.{}", self.0[0], self.0[1])
    }
}

impl fmt::Display for HipVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.release(), self.0[2])
    }
}

/// Debian's HIP and rocPRIM headers, for use with 6.3: conda-forge has none, and 6.4 is the nearest.
fn headers() -> Result<PathBuf> {
    let prefix = cached("hip-headers", "the HIP and rocPRIM headers", |prefix| {
        let packages = ["libamdhip64-dev", "librocprim-dev"];
        let suite = apt::suite_with_rocm(Release::V6_4.name())?;
        apt::unpack(suite, &packages, Take::Alone, prefix)
    })?;
    Ok(prefix.join("usr/include"))
}

/// Makes `root` look like a ROCm installation, from folders of headers and one of libraries.
pub(super) fn assemble(root: &Path, headers: &[PathBuf], libraries: &Path) -> Result<()> {
    fs::create_dir_all(root.join("include"))?;
    fs::create_dir_all(root.join("lib"))?;
    let link_into = |folder: &str, target: &Path| {
        symlink(
            target,
            root.join(folder)
                .join(target.file_name().unwrap_or_default()),
        )
    };
    for folder in headers {
        link_into("include", folder)?;
    }
    // Only ROCm's own: the folder goes on search paths, where another libstdc++ would do harm.
    for library in entries(libraries)? {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        let stems = ["libamd", "libhsa-", "libhiprtc", "libOpenCL"];
        if stems.iter().any(|stem| name.starts_with(stem)) {
            link_into("lib", &library)?;
        }
    }
    Ok(())
}

/// The flags for an [`assemble`]d installation.
pub(super) fn compile_flags(root: &Path, bitcode: &Path) -> Result<Vec<String>> {
    let headers = root.join("include");
    let version = HipVersion::of(&headers)?;
    let mut flags = vec![
        format!("--rocm-path={}", root.display()),
        format!("--rocm-device-lib-path={}", bitcode.display()),
        format!("--hip-version={version}"),
        format!("-idirafter{}", headers.display()),
    ];
    if version.0[0] < 7 {
        let shim = Path::new(env!("CARGO_MANIFEST_DIR")).join("hip-compat");
        flags.push(format!("-isystem{}", shim.display()));
    }
    Ok(flags)
}

/// The LLVM with which conda-forge built the packages below.
pub(super) const CONDA_LLVM: u32 = 19;

fn conda_root() -> Result<PathBuf> {
    cached("rocm-6.3", "ROCm 6.3", |root| {
        let packages = [
            "hip-runtime-amd=6.3.3",
            "rocr-runtime=6.3.3",
            "rocm-comgr=6.3.3",
            "rocm-device-libs=6.4.3",
        ];
        let prefix = root.join("conda");
        let mut headers = entries(&headers()?)?;
        conda::install(&packages, &prefix)?;
        headers.push(prefix.join("include/hsa"));
        assemble(root, &headers, &prefix.join("lib"))
    })
}

pub(super) fn conda_device_libraries() -> Result<DeviceLibraries> {
    Ok(DeviceLibraries {
        folder: conda_root()?.join("conda/lib/amdgcn/bitcode"),
        llvm: CONDA_LLVM,
    })
}

fn from_conda(clang: u32) -> Result<Rocm> {
    let root = conda_root()?;
    let libraries = root.join("conda/lib");
    let bitcode = conda_device_libraries()?;
    Ok(Rocm {
        name: Release::V6_3.name(),
        clang_flags: compile_flags(&root, &bitcode.readable_by(clang)?)?,
        root,
        libraries,
        loader_flags: Vec::new(),
        variables: Vec::new(),
    })
}
