//! What the runtime does only under `gpu-pgo run`.

use crate::{GPU, Run};

fn under_run(steps: &str) -> Run {
    Run::of(&format!(
        "timeout 120 gpu-pgo run --emulate {GPU} -- hip-steps {steps}"
    ))
}

#[test]
fn each_count_before_an_underscore_exit_is_written_once() {
    for (steps, status, calls, blocks) in [
        ("host=3 start=2 _exit=7", 7, 3, 2),
        ("host=3 launch=2 write_file _exit", 0, 3, 2),
        ("host=3 launch=2 dump _exit", 0, 3, 2),
        ("host=3 launch=2 _exit_in_destructor", 0, 3, 2),
        ("host=3 vfork host=1 launch=2", 0, 4, 2),
        (
            "host=3 child=host=5 child=launch=1 child=host=5 launch=2",
            0,
            13,
            3,
        ),
        ("host=3 launch=2 child=host=5 child=child=host=7", 0, 15, 2),
    ] {
        let run = under_run(steps).ended(status, &[]);
        assert_eq!(
            (run.entries("onHost"), run.entries("work")),
            (calls, 100 * blocks),
            "{steps}"
        );
    }
}

#[test]
fn nothing_is_written_from_a_signal_handler_or_without_run() {
    let run = under_run("host=3 on_alarm=_exit=7 sleep_ms=60000");
    run.ended(7, &["a signal handler has called _exit"]);
    let run =
        Run::of("emulate -- hip-steps host=3 launch=1 _exit; find . -name '*.profraw' -size +0");
    assert_eq!(run.ended(0, &[]).outcome.stdout, "");
}

/// All of these have the same signature for `%m`: one function, of one name, with one counter.
#[test]
fn programs_and_libraries_have_pools_of_their_own() {
    for build_id in ["sha1", "none"] {
        let run = Run::of(&format!(
            r#"build="clang -fprofile-instr-generate -Wl,--build-id={build_id}"
               for n in 1 2; do
                 echo "int main(void) {{ return $n - $n; }} int data = $n;" > $n.c
                 gpu-pgo cc $build -shared -fPIC $n.c -o lib$n.so
               done
               for n in 1 2; do
                 $build $n.c -o plain$n
                 gpu-pgo cc $build $n.c -o wrapped$n -Wl,--no-as-needed ./lib1.so ./lib2.so
               done
               gpu-pgo run --pool-size 1 --profiles out -- sh -ec 'for _ in 1 2 3; do plain1; plain2; wrapped1; wrapped2; done'
               for file in out/*.profraw; do llvm-profdata show "$file" | sed -n 's/^Maximum function count: //p'; done | sort"#
        ));
        assert_eq!(
            run.ended(0, &[]).outcome.stdout,
            "0\n0\n3\n3\n3\n3\n",
            "{build_id}"
        );
    }
}
