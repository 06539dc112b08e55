//! sccache on either side of the wrapper, each time with a server, a socket and a cache of the test's own.

use gpu_pgo_tests_host::Toolchain;

use crate::Project;
use crate::profile_use::COLLECT;

/// `expect hit|miss COMMAND…` fails unless the command is answered from the cache, or is put into it.
const SERVER: &str = r#"
mkdir bin; ln -s "$program" bin/sccache; touch empty.toml
export PATH="$PWD/bin:$PATH" SCCACHE_DIR="$PWD/sccache" SCCACHE_CONF="$PWD/empty.toml"
export SCCACHE_SERVER_UDS="$PWD/socket" SCCACHE_IDLE_TIMEOUT=300
sccache --start-server; trap 'sccache --stop-server >/dev/null' EXIT
expect() {
  local row=hits; [ "$1" = hit ] || row=misses
  sccache --zero-stats >/dev/null; rm -f kernel.o
  # sccache's direct mode trusts no file that is brand new.
  touch -d yesterday *.hip *.h; "${@:2}"
  sccache --show-stats >stats
  grep -qE "^Cache $row +1$" stats || { echo "no $1: ${*:2}"; cat stats; exit 1; }
}
"#;

fn project() -> Project {
    Project::with(Toolchain::with("--llvm 23 --with sccache"))
}

/// Whatever an object depends on is changed in turn. Each miss follows a compile that differs in that alone.
fn check(program: &str, compiler: &str) {
    let project = project();
    project.check(&format!(
        r#"program=${program}; {SERVER}
        compile() {{ {compiler} $HIP -nogpulib -x hip -c kernel.hip -o kernel.o "$@"; }}
        cover() {{ compile $COUNT=app.profraw -fcoverage-mapping; }}
        expect miss cover; expect hit cover
        GPU_PGO_SAMPLE=8 expect miss cover
        sed -i 's/index < 40/index  <  40/' helper.hip; expect miss cover
        expect hit cover; cc $COUNT kernel.o main.cpp -lamdhip64 -o counted
        mkdir elsewhere; cp *.hip *.h elsewhere; (cd elsewhere; expect miss cover)

        expect miss compile -fprofile-generate=raw
        cc -fprofile-generate=raw kernel.o main.cpp -lamdhip64 -o app {COLLECT}
        expect miss compile -fprofile-use=app.profdata; expect hit compile -fprofile-use=app.profdata
        llvm-profdata merge gfx90a.app.profdata raw/gfx90a.* -o gfx90a.app.profdata
        expect miss compile -fprofile-use=app.profdata
        mv counted app"#
    ));
}

#[test]
fn behind_the_wrapper_it_caches_and_is_never_stale() {
    check("SCCACHE_NEW", "gpu-pgo cc sccache clang++");
}

#[test]
fn before_the_wrapper_it_caches_and_is_never_stale() {
    check("SCCACHE_OLD", "sccache gpu-pgo-clang++");
}

#[test]
fn other_arrangements_are_cached_or_say_why_not() {
    let outcome = project().run(&format!(
        r#"program=$SCCACHE_NEW; {SERVER}
        plain='-c main.cpp -o kernel.o'
        # Without a profile flag, another compiler behind us is a miss too.
        expect miss sccache gpu-pgo-clang++ $plain; expect hit sccache gpu-pgo-clang++ $plain
        mkdir other; printf '#!/bin/sh\nexec "$TOOLCHAIN_BIN/clang++" -O3 "$@"\n' >other/clang++; chmod +x other/clang++
        PATH="$PWD/other:$PATH" expect miss sccache gpu-pgo-clang++ $plain

        mkdir links; ln -s "$program" links/clang++
        for outcome in miss hit; do PATH="$PWD/links:$PATH" expect $outcome cc $COUNT $plain; done
        gpu-pgo cc sccache clang++ -fprofile-use=missing.profdata $plain
        if sccache gpu-pgo cc clang++ $COUNT $plain; then exit 1; fi"#
    ));
    for phrase in [
        "missing.profdata is missing",
        "change the order to `gpu-pgo cc sccache COMPILER`",
    ] {
        assert!(outcome.stderr.contains(phrase), "{}", outcome.stderr);
    }
}
