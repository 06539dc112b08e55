//! Builds the libraries that travel inside the command, and names each in a variable `PAYLOAD_…`.
//!
//! Stable Cargo cannot make one package depend on another's staticlib or cdylib, so this runs Cargo
//! again. A packager who has built some of them already names their folder in `GPU_PGO_PREBUILT`.

mod builder;
mod runtime;

use std::path::Path;
use std::{env, fs};

use gpu_pgo_contract::libraries::{EMULATOR, HOOK, PRELOAD, RUNTIME};

use builder::Builder;

const PREBUILT: &str = "GPU_PGO_PREBUILT";

fn main() {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let builder = Builder::new();
    let runtime_sources = ["contract", "profraw", "runtime"];
    provide(&builder, RUNTIME, &runtime_sources, || {
        runtime::seal(&builder)
    });
    runtime::link_preload(&builder);

    let hook_sources = [
        "contract",
        "device-ir",
        "device-job",
        "profraw",
        "toolchain",
    ];
    for (name, sources, package) in [
        (EMULATOR, &["contract", "emulator"][..], "gpu-pgo-emulator"),
        (HOOK, &hook_sources, "gpu-pgo-hook"),
    ] {
        provide(&builder, name, sources, || {
            let library = builder.shared_library(package, builder.profile_or("release"));
            copy(&library, &builder.out.join(name));
        });
    }
    for (part, name) in [
        ("RUNTIME", RUNTIME),
        ("PRELOAD", PRELOAD),
        ("EMULATOR", EMULATOR),
        ("HOOK", HOOK),
    ] {
        println!(
            "cargo::rustc-env=PAYLOAD_{part}={}",
            builder.out.join(name).display()
        );
    }
}

/// Takes `name` from the prebuilt folder, or else has `build` make it from the folders `sources`.
fn provide(builder: &Builder, name: &str, sources: &[&str], build: impl FnOnce()) {
    let watch = |path: &Path| println!("cargo::rerun-if-changed={}", path.display());
    let prebuilt = env::var_os(PREBUILT).map(|folder| Path::new(&folder).join(name));
    if let Some(prebuilt) = prebuilt.filter(|file| file.exists()) {
        watch(&prebuilt);
        return copy(&prebuilt, &builder.out.join(name));
    }
    for source in sources.iter().chain(&["Cargo.toml", "Cargo.lock"]) {
        watch(&builder.workspace.join(source));
    }
    build();
}

fn copy(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap_or_else(|error| panic!("cannot copy {}: {error}", from.display()));
}
