//! What a ROCm installation is to clang, and how one is put together from packages.

use crate::folders::entries;
use anyhow::{Context, Result};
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
    /// What the linker needs, above all if its programs run on another C library than the system's.
    pub loader_flags: Vec<String>,
    /// What its programs need in their environment.
    pub variables: Vec<(&'static str, PathBuf)>,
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
