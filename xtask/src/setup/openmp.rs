//! LLVM's OpenMP and offload libraries, from the suite of Debian that its clang came from.

use super::apt::{self, Suite, Take};
use super::debian::{self, LIBRARIES};
use super::{cache, cached};
use crate::folders::entries;
use anyhow::Result;
use gpu_pgo_toolchain::files::{replace, replace_link};
use std::path::{Path, PathBuf};

/// Debian has a device runtime for the first two. The others run only `ompx_bare` kernels.
pub const VERSIONS: [u32; 4] = [19, 21, 22, 23];

/// The name by which the offload library, which looks beside itself, finds ROCm's folder.
const ROCM_LINK: &str = "rocm";
const DEVICE_FOLDER: &str = "amdgcn-amd-amdhsa";

/// The folder that is LLVM's own in an installation. `None` for a release that we have no libraries
/// for, and for a clang that was installed, which has its own or none.
pub fn find(version: u32) -> Result<Option<PathBuf>> {
    let llvm = cache()?.join(format!("llvm-{version}"));
    let root = format!("usr/lib/llvm-{version}");
    if !VERSIONS.contains(&version) || !llvm.join(&root).exists() {
        return Ok(None);
    }
    let (name, what) = (format!("openmp-{version}"), format!("OpenMP {version}"));
    let prefix = cached(&name, &what, |prefix| {
        let suite = apt::suite_with(&format!("clang-{version}"), &version.to_string())?;
        let packages = packages(suite, version);
        let packages = Vec::from_iter(packages.iter().map(String::as_str));
        apt::unpack(suite, &packages, Take::Alone, prefix)?;
        let libraries = prefix.join(&root).join("lib");
        let search_path = format!(
            "$ORIGIN:{}:$ORIGIN/{ROCM_LINK}",
            llvm.join(LIBRARIES).display()
        );
        debian::set_search_path(&libraries.join("libomptarget.so"), &search_path)?;
        // The driver asks for the device runtime even where no kernel calls it.
        let device_runtime = libraries.join(DEVICE_FOLDER).join("libompdevice.a");
        if !device_runtime.exists() {
            replace(&device_runtime, "!<arch>\n")?;
        }
        Ok(())
    })?;
    Ok(Some(prefix.join(root)))
}

fn packages(suite: Suite, version: u32) -> Vec<String> {
    let host_runtime = match suite {
        Suite::System | Suite::Trixie => "libomp5-19",
        Suite::Sid | Suite::Experimental => "libomp5",
    };
    let mut packages = vec![host_runtime.to_owned(), format!("libomp-{version}-dev")];
    // That package of the stable suites holds release 19's offload library too.
    if host_runtime != format!("libomp5-{version}") {
        packages.extend(["", "-dev"].map(|kind| format!("liboffload-{version}{kind}")));
    }
    packages
}

/// Fills `folder` with the libraries for one ROCm, which programs are to search when they run, and
/// returns clang's flags.
pub fn set_up(version: u32, rocm_libraries: &Path, folder: &Path) -> Result<Vec<String>> {
    let Some(root) = find(version)? else {
        return Ok(Vec::new());
    };
    for library in entries(&root.join("lib"))? {
        let name = library.file_name().unwrap_or_default();
        if name.as_encoded_bytes().starts_with(b"libomp") {
            replace_link(&library, &folder.join(name))?;
        }
    }
    replace_link(rocm_libraries, &folder.join(ROCM_LINK))?;
    let device_libraries = root.join("lib").join(DEVICE_FOLDER);
    let headers = root.join(format!("lib/clang/{version}/include"));
    Ok(vec![
        format!("-idirafter{}", headers.display()),
        format!("-L{}", folder.display()),
        format!("-Xoffload-linker-{DEVICE_FOLDER}"),
        format!("-L{}", device_libraries.display()),
    ])
}
