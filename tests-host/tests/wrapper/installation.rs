//! Both ways to install, used once the checkout and the build tree are gone.

use gpu_pgo_tests_host::{Sandbox, workspace};

use crate::Project;
use crate::cmake::check_example;

/// Leaves only the installed commands, the compiler and the system on `PATH`.
fn use_only(prefix: &str) -> String {
    format!(
        "export PATH=\"$PWD/{prefix}/bin:$TOOLCHAIN_BIN:/usr/bin:/bin\" GPU_PGO_CACHE=\"$PWD/cache\""
    )
}

/// A `CARGO_HOME` of the test's own, which only reads the crates that the developer's has fetched.
const OWN_CARGO_HOME: &str = r#"
mkdir -p cargo/registry
ln -s "${CARGO_HOME:-$HOME/.cargo}"/registry/{cache,index} cargo/registry
ln -s "${CARGO_HOME:-$HOME/.cargo}"/config.toml cargo
export CARGO_HOME="$PWD/cargo" CARGO_CACHE_AUTO_CLEAN_FREQUENCY=never
"#;

#[test]
fn cargo_install_from_git() {
    let project = Project::new(23);
    // To save minutes, the build takes the emulator and the hook as they are. The runtime, whose
    // build is the unusual one, is built from source, but its core is not optimised.
    project.run(&format!(
        r#"{OWN_CARGO_HOME}
        mkdir checkout
        git -C '{0}' ls-files -z --cached --others --exclude-standard | tar -C '{0}' --null --ignore-failed-read -T - -c | tar -C checkout -x
        git -C checkout init -q; git -C checkout add -A
        git -C checkout -c user.name=test -c user.email=test@localhost commit -qm copy
        gpu-pgo unpack parts; rm parts/lib/libgpu_pgo_rt.a
        install=(cargo install --locked --debug --git "file://$PWD/checkout" --root installed --target-dir "$PWD/tree")
        # Offline, cargo clones nothing, not even from a folder. Asking for a package that is not there does only that.
        "${{install[@]}}" no-such-package 2> clone.log || grep 'could not find' clone.log
        export CARGO_PROFILE_GUEST_{{LTO=off,OPT_LEVEL=0}} CARGO_PROFILE_ENTRY_{{LTO=fat,OPT_LEVEL=s}}
        install+=(--config profile.dev.package.gpu-pgo-toolchain.opt-level=0)
        CARGO_NET_OFFLINE=true GPU_PGO_PREBUILT="$PWD/parts/lib" "${{install[@]}}" gpu-pgo run_gpu_tests
        rm -rf cargo checkout parts tree"#,
        workspace().display()
    ));
    let path = use_only("installed");
    project.check(&format!(
        "{path}; gpu-pgo --version; gpu-pgo-clang++ $HIP $COUNT kernel.hip main.cpp -o app"
    ));
    project.0.write("true.hip", "// RUN: %clangxx -nogpuinc --offload-arch=gfx90a -fprofile-generate -c %S/kernel.hip -o %t.o\n");
    project.run(&format!("{path}; gpu-pgo emulate -- run_gpu_tests --toolchain-bin \"$TOOLCHAIN_BIN\" true.hip | grep '^PASS'"));
}

#[test]
fn the_release_archive_works_wherever_it_is_unpacked() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        r#"tar -xf "$(cd '{}' && cargo xtask dist --debug)"; mv gpu-pgo-* 'my tools'
        cd 'my tools'; ls bin/{{gpu-pgo-clang,gpu-pgo-clang++,run_gpu_tests}} include/gpu_pgo.h"#,
        workspace().display()
    ));
    check_licences(&sandbox);
    let path = use_only("my tools");
    sandbox.run(&format!(
        "{path}; test \"$(gpu-pgo flags --runtime)\" -ef 'my tools/lib/libgpu_pgo_rt.a'"
    ));
    check_example(&sandbox, &path, "-G 'Unix Makefiles' -DCOVERAGE=ON");
}

/// `cargo tree` is asked here, where the archive was made from `cargo metadata`.
fn check_licences(sandbox: &Sandbox) {
    let tree = sandbox.run(&format!(
        "cd '{}'; cargo tree --locked --edges normal,no-proc-macro --prefix none \
           --package={{run_gpu_tests,gpu-pgo{{,-emulator,-entry,-hook,-runtime}}}}",
        workspace().display()
    ));
    // Ours have their path in brackets, and a crate that was listed before has `(*)`.
    let lines = tree.stdout.lines();
    let others = lines.filter(|line| !line.is_empty() && !line.contains('('));
    let mut folders = Vec::from_iter(others.map(|line| line.replace(" v", "-")));
    // One crate each of the runtime, the emulator and the runner.
    for name in ["once_cell-", "arrayvec-", "quick-junit-"] {
        assert!(
            folders.iter().any(|folder| folder.starts_with(name)),
            "{name}"
        );
    }
    folders.push("rust-standard-library".into());
    sandbox.run(&format!(
        r#"cd 'my tools/share/doc/gpu-pgo/licenses'
        for folder in {}; do
          grep -F "| $folder |" README.md && grep -rliE 'permission|public domain' "$folder" || {{ echo "no licence: $folder"; exit 1; }}
        done
        test -z "$(find . -name 'criterion-*' -o -name 'syn-*')""#,
        folders.join(" ")
    ));
}
