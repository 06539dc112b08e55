//! ccache on either side of the wrapper.

use gpu_pgo_tests_host::Toolchain;

use crate::Project;
use crate::profile_use::COLLECT;

const ORDERS: [&str; 3] = [
    "gpu-pgo cc ccache clang++",
    "ccache gpu-pgo-clang++",
    "ccache gpu-pgo cc clang++",
];

fn hits(project: &Project) -> u32 {
    let script =
        "ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ {n += $2} END {printf n}'";
    project.run(script).stdout.parse().unwrap()
}

#[test]
fn instrumented_objects_are_cached_by_counter_mode() {
    for compiler in ORDERS {
        let project = Project::new(23);
        // ccache trusts no file that is brand new.
        project.run("touch -d yesterday *");
        let compile = format!("{compiler} $HIP $COUNT -x hip -c kernel.hip -o kernel.o");
        project.check(&format!(
            "{compile}; rm kernel.o; {compile}; cc $COUNT kernel.o main.cpp -lamdhip64 -o app"
        ));
        assert_eq!(hits(&project), 1, "{compiler}");
        project.run(&format!(
            "mv kernel.o fast.o; GPU_PGO_COUNTERS=wave {compile}; ! cmp -s kernel.o fast.o"
        ));
        assert_eq!(hits(&project), 1, "{compiler}");
    }
}

#[test]
fn a_changed_device_profile_is_not_hidden() {
    let project = Project::new(23);
    project.run(&format!(
        "cc $HIP -fprofile-generate=raw kernel.hip main.cpp -o app {COLLECT}; touch -d yesterday *"
    ));
    for compiler in ORDERS {
        let compile =
            format!("{compiler} $HIP -fprofile-use=app.profdata -x hip -c kernel.hip -o kernel.o");
        project.run(&format!("rm -rf ccache; {compile}; {compile}"));
        assert_eq!(hits(&project), 1, "{compiler}");
        project.run(&format!(
            "llvm-profdata merge gfx90a.app.profdata raw/gfx90a.* -o gfx90a.app.profdata; {compile}"
        ));
        assert_eq!(hits(&project), 1, "{compiler}");
    }
}

#[test]
fn an_order_that_defeats_it_is_named() {
    let project = Project::new(23);
    let compile = |compiler: &str| {
        let command = format!("{compiler} $COUNT -c main.cpp");
        project.run(&format!("{command}; {command}")).stderr
    };
    let said = compile("ccache gpu-pgo cc $TOOLCHAIN_BIN/clang++");
    assert_eq!(hits(&project), 0);
    let advice = "change the order to `gpu-pgo cc ccache COMPILER`\n";
    assert_eq!(
        (said.matches(advice).count(), said.lines().count()),
        (2, 2),
        "{said}"
    );
    assert_eq!(compile("gpu-pgo cc ccache $TOOLCHAIN_BIN/clang++"), "");
    assert_eq!(hits(&project), 1);
}

#[test]
fn a_static_clang_is_cached_only_from_the_front() {
    let project = Project::with(Toolchain::with("--compiler static"));
    let compile = "$HIP $COUNT -x hip -c kernel.hip";
    let behind = project
        .run(&format!("gpu-pgo cc ccache clang++ {compile}"))
        .stderr;
    assert!(
        behind.ends_with("change the order to `ccache gpu-pgo-clang++`\n"),
        "{behind}"
    );
    let front = project.run(&format!("ccache gpu-pgo-clang++ {compile}; ").repeat(2));
    assert_eq!((front.stderr.as_str(), hits(&project)), ("", 1));
}
