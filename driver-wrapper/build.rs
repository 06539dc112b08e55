//! Builds the files that travel inside the command, and leaves them in `OUT_DIR`.
//!
//! A packager who has built some of them already names their folder in `GPU_PGO_PREBUILT`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const RUNTIME: &str = "libgpu_pgo_rt.a";
const PRELOAD: &str = "libgpu_pgo_preload.so";
const EMULATOR: &str = "libgpu_pgo_emulator.so";
const HOOK: &str = "libgpu_pgo_device_ir.so";

const CORE_EXPORTS: [&str; 4] = [
    "gpu_pgo_core_event",
    "HSA_AMD_TOOL_PRIORITY",
    "OnLoad",
    "OnUnload",
];

struct Builder {
    workspace: PathBuf,
    /// The outer cargo holds the lock of its own folder, so the parts have another. All profiles
    /// and `cargo clippy` share it.
    target: PathBuf,
    out: PathBuf,
}

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
}

fn output(command: &mut Command) -> String {
    let result = command.stderr(Stdio::inherit()).output();
    match result {
        Ok(result) if result.status.success() => String::from_utf8_lossy(&result.stdout).into(),
        Ok(result) => panic!("{command:?} failed ({})", result.status),
        Err(error) => panic!("cannot start {command:?}: {error}. Are gcc and binutils installed?"),
    }
}

fn copy(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap_or_else(|error| panic!("cannot copy {}: {error}", from.display()));
}

impl Builder {
    fn new() -> Self {
        let out = PathBuf::from(variable("OUT_DIR"));
        // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
        let target = out.ancestors().nth(4).unwrap_or(&out).join("payload");
        let package = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
        let workspace = package.parent().expect("a workspace").to_owned();
        Self {
            workspace,
            target,
            out,
        }
    }

    /// Takes `name` from `GPU_PGO_PREBUILT`, or else has `build` make it from `sources`.
    fn provide(&self, name: &str, sources: &[&str], build: impl FnOnce(&Path)) {
        let prebuilt = env::var_os("GPU_PGO_PREBUILT").map(|folder| Path::new(&folder).join(name));
        if let Some(prebuilt) = prebuilt.filter(|file| file.exists()) {
            println!("cargo::rerun-if-changed={}", prebuilt.display());
            return copy(&prebuilt, &self.out.join(name));
        }
        for source in sources.iter().chain(&["Cargo.toml", "Cargo.lock"]) {
            println!(
                "cargo::rerun-if-changed={}",
                self.workspace.join(source).display()
            );
        }
        build(&self.out.join(name));
    }

    /// Builds a package's library, and returns the folder that holds it.
    fn library(&self, package: &str, profile: &str, kind: &str, link_flags: &[&str]) -> PathBuf {
        let triple = variable("TARGET");
        let mut cargo = Command::new(variable("CARGO"));
        cargo.current_dir(&self.workspace);
        // Lints, coverage and sanitizers that are meant for the command must not reach the parts.
        for name in [
            "RUSTC_WORKSPACE_WRAPPER",
            "CARGO_ENCODED_RUSTFLAGS",
            "RUSTFLAGS",
        ] {
            cargo.env_remove(name);
        }
        cargo.args(["rustc", "--lib", "--package", package, "--profile", profile]);
        cargo.args(["--crate-type", kind, "--target"]).arg(&triple);
        cargo.arg("--target-dir").arg(&self.target).arg("--");
        cargo.args(link_flags.iter().map(|flag| format!("-Clink-arg={flag}")));
        output(&mut cargo);
        self.target.join(triple).join(profile)
    }

    fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.out);
        command
    }

    /// Links the core, which every program carries and loads, so its size is also start-up time.
    fn link_core(&self) {
        let folder = self.library("gpu-pgo-runtime", "guest", "staticlib", &[]);
        // The standard library's printer of backtraces is half of the core, and never runs: the
        // core has a panic hook of its own. Once this function refers to nothing, the linker drops it.
        let cut = "--remove-relocations=.text.*DisplayBacktrace*";
        let archive = folder.join("libgpu_pgo_runtime.a");
        output(self.tool("objcopy").arg(cut).arg(archive).arg("core.a"));
        let script = format!("{{ global: {}; local: *; }};", CORE_EXPORTS.join("; "));
        fs::write(self.out.join("core.map"), script).expect("OUT_DIR is writable");
        let mut link = self.tool("cc");
        link.args([
            "-shared",
            "-s",
            "-o",
            "core.so",
            "-Wl,--version-script=core.map",
        ]);
        link.args([
            "-Wl,-soname,libgpu_pgo_core.so.1",
            "-Wl,-z,nodelete,-z,now,-z,relro",
        ]);
        link.args(["-Wl,--gc-sections,--no-undefined,-z,noexecstack,--as-needed"]);
        link.args(CORE_EXPORTS.map(|name| format!("-Wl,-u,{name}")));
        output(link.args(["core.a", "-lgcc_s", "-lpthread", "-ldl"]));
    }

    /// Makes one object of the entry points and the core's bytes, in which only the C API and the
    /// `--wrap` functions are global. That lets it be linked beside any other Rust staticlib.
    fn seal_runtime(&self, archive: &Path) {
        self.link_core();
        let assembly = ".section .rodata.gpu_pgo_core, \"a\"\n\
             .globl gpu_pgo_core_start, gpu_pgo_core_end\n\
             gpu_pgo_core_start: .incbin \"core.so\"\n\
             gpu_pgo_core_end:\n\
             .section .note.GNU-stack, \"\", %progbits\n";
        fs::write(self.out.join("core.s"), assembly).expect("OUT_DIR is writable");
        output(self.tool("cc").args(["-c", "core.s", "-o", "core.o"]));

        let entry = self.library("gpu-pgo-entry", "entry", "staticlib", &[]);
        let entry = entry.join("libgpu_pgo_entry.a");
        let symbols = output(self.tool("readelf").arg("-sW").arg(&entry));
        let exports: Vec<&str> = (symbols.lines())
            .filter(|line| line.contains(" GLOBAL ") && !line.contains(" UND "))
            .filter_map(|line| line.split_whitespace().last())
            .filter(|name| {
                ["__llvm_profile_", "__wrap_", "__gpu_pgo_"]
                    .iter()
                    .any(|start| name.starts_with(start))
            })
            .collect();
        let mut link = self.tool("ld");
        link.args([
            "-r",
            "--gc-sections",
            "--force-group-allocation",
            "-o",
            "whole.o",
        ]);
        link.args(exports.iter().map(|name| format!("--undefined={name}")));
        output(link.arg("core.o").arg(entry));
        let mut hide = self.tool("objcopy");
        hide.args(
            exports
                .iter()
                .map(|name| format!("--keep-global-symbol={name}")),
        );
        hide.args([
            "--strip-unneeded",
            "-R",
            ".llvmbc",
            "-R",
            ".llvmcmd",
            "-R",
            ".comment",
        ]);
        output(hide.args(["whole.o", "gpu_pgo_rt.o"]));
        let _ = fs::remove_file(archive);
        output(self.tool("ar").arg("rcsD").arg(archive).arg("gpu_pgo_rt.o"));
    }

    /// The runtime as a library for `LD_PRELOAD`, for programs that compile their kernels as they run.
    fn link_preload(&self) {
        let archive = ["-Wl,--whole-archive", RUNTIME, "-Wl,--no-whole-archive"];
        output(
            self.tool("cc")
                .args(["-shared", "-s", "-o", PRELOAD])
                .args(archive)
                .arg("-ldl"),
        );
    }
}

fn main() {
    println!("cargo::rerun-if-env-changed=GPU_PGO_PREBUILT");
    let builder = Builder::new();
    builder.provide(RUNTIME, &["contract", "profraw", "runtime"], |archive| {
        builder.seal_runtime(archive)
    });
    builder.link_preload();
    let hook_sources = [
        "contract",
        "device-ir",
        "device-job",
        "profraw",
        "toolchain",
    ];
    for (name, sources, package) in [
        (EMULATOR, &["emulator", "contract"][..], "gpu-pgo-emulator"),
        (HOOK, &hook_sources, "gpu-pgo-hook"),
    ] {
        builder.provide(name, sources, |file| {
            let folder = builder.library(package, "release", "cdylib", &["-Wl,-s"]);
            copy(
                &folder.join(format!("lib{}.so", package.replace('-', "_"))),
                file,
            );
        });
    }
}
