//! Keeps the developer's settings away from a test's commands, and those away from the developer's caches.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

/// All that a command inherits; `*` stands for any ending. The variables that change what a compiler,
/// ROCm, CUDA, CMake, ccache or gpu-pgo does are too many to list instead.
const INHERITED: [&str; 22] = [
    "HOME",
    "LD_LIBRARY_PATH",
    "PATH",
    "TMPDIR",
    "USER",
    // Where `cargo xtask` finds toolchains.
    "CUDA_PATH",
    "GPU_PGO_TOOLCHAINS",
    "ROCM_PATH",
    "XDG_CACHE_HOME",
    // How cargo builds. With other values it would build everything again.
    "CARGO",
    "CARGO_*",
    "GPU_PGO_PREBUILT",
    "RUST*",
    // How cargo reaches its registry.
    "CURL_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Each variable that moves a cache, and that cache's name. All tests share them, to stay quick.
const CACHES: [(&str, &str); 4] = [
    ("AMD_COMGR_CACHE_DIR", "comgr"),
    ("CCACHE_DIR", "ccache"),
    ("CUDA_CACHE_PATH", "cuda"),
    ("GPU_PGO_CACHE", "gpu-pgo"),
];

/// Whether cargo set the variable to describe the package under test. Build scripts watch some of
/// these, so a nested cargo that saw them would run those scripts again.
pub(crate) fn describes_the_package(name: &str) -> bool {
    name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
}

fn is_inherited(name: &str) -> bool {
    let matches = |pattern: &&str| match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == *pattern,
    };
    INHERITED.iter().any(matches) && !describes_the_package(name)
}

fn cache_folder() -> PathBuf {
    let program = std::env::current_exe().expect("the test program has a path");
    // It is TARGET/PROFILE/deps/NAME.
    let target = program.ancestors().nth(3).expect("a target folder");
    target.join("tmp/caches")
}

/// A command with none of the developer's settings, and with its caches in the target folder.
///
/// A third of a small HIP compile goes on parts of the C++ library that no test uses, so `CPATH` hides
/// them. A test of the headers as users have them unsets it.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let inherited = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
    let mut command = Command::new(program);
    command.env_clear().envs(inherited);
    command.envs(CACHES.map(|(variable, name)| (variable, cache_folder().join(name))));
    command.env("CPATH", crate::fixture("lean-headers"));
    command.env("LANG", "C.UTF-8");
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    command
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sandbox;

    const HOSTILE: &str = "hostile-setting";
    const SETTINGS: [&str; 16] = [
        "AMD_COMGR_CACHE_DIR",
        "AMD_LOG_LEVEL",
        "CCACHE_DIR",
        "CCACHE_DISABLE",
        "CCC_OVERRIDE_OPTIONS",
        "CUDA_VISIBLE_DEVICES",
        "CXXFLAGS",
        "FILECHECK_OPTS",
        "GPU_PGO_CACHE",
        "GPU_PGO_COUNTERS",
        "HIP_LAUNCH_BLOCKING",
        "HIP_VISIBLE_DEVICES",
        "HSA_OVERRIDE_GFX_VERSION",
        "LLVM_PROFILE_FILE",
        "ROCR_VISIBLE_DEVICES",
        "SCENARIO_SURVEY",
    ];

    /// A process cannot safely change its own environment, so the check runs in another.
    #[test]
    fn a_hostile_setting_reaches_no_command() {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "among_hostile_settings"])
            .envs(SETTINGS.map(|name| (name, HOSTILE)))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("ok. 1 passed"), "{report}");
    }

    #[test]
    #[ignore = "the test above runs it"]
    fn among_hostile_settings() {
        let sandbox = Sandbox::llvm(23);
        let environment = sandbox.run("env").stdout;
        assert!(!environment.contains(HOSTILE), "{environment}");
        let runtime = sandbox.run("gpu-pgo flags --runtime").stdout;
        assert!(PathBuf::from(runtime).starts_with(cache_folder()));
    }
}
