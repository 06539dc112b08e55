//! `gpu-pgo report --html`: the pages in a browser, and the folder that they go into.

use std::fmt::Write;

use gpu_pgo_tests_host::{Sandbox, Toolchain, workspace};
use serde_json::json;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";

/// Writes 2,000 headers in 200 folders and `all.c`, which calls a function in each. `files.json` has
/// each header's path and lines, of which four run.
fn write_many_files(sandbox: &Sandbox) {
    let (mut includes, mut calls, mut files) = (String::new(), String::new(), Vec::new());
    for number in 0..2000 {
        let path = match number {
            7 => "src/part0/unit0/<img src=x> & 'é'.h".to_owned(),
            _ => format!(
                "src/part{}/unit{}/file{number}.h",
                number / 100,
                number / 10 % 10
            ),
        };
        let skipped = if number == 1234 {
            300
        } else {
            number * 5 % 13 + 1
        };
        let body = "    n += 1;\n".repeat(skipped);
        let text = format!(
            "static int f{number}(int n) {{\n  if (n > 1) {{\n{body}  }}\n  return n;\n}}\n"
        );
        sandbox.write(&path, text);
        writeln!(includes, "#include \"{path}\"").unwrap();
        write!(calls, "f{number}(n); ").unwrap();
        files.push(json!({"path": path, "covered": 4, "lines": 5 + skipped}));
    }
    let all = format!("{includes}int call_every_file(int n) {{ {calls}return 0; }}\n");
    sandbox.write("all.c", all);
    sandbox.write("files.json", json!(files).to_string());
}

#[test]
fn two_thousand_files_can_be_sorted_filtered_and_read_in_chromium() {
    let sandbox = Sandbox::new(Toolchain::with("--llvm 23 --with node"));
    write_many_files(&sandbox);
    sandbox.run(&format!(
        r#"cp -r "$FIXTURES"/pages "$FIXTURES"/wrapper .
        clang {COVERAGE} -c all.c
        gpu-pgo cc clang++ {COVERAGE} -O1 -nogpuinc -nogpulib --offload-arch=gfx90a all.o pages/kernels.hip -lamdhip64 -o app
        gpu-pgo run --emulate gfx90a -- ./app
        gpu-pgo report app --include 'src/part|kernels.hip' --html out >/dev/null
        "$NODE" '{}/report/browser/pages.test.js'"#,
        workspace().display()
    ));
}

#[test]
fn the_folder_loses_only_our_own_stale_pages() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("one.h", "int one(void) { return 0; }\n");
    sandbox.write(
        "two.c",
        "#include \"one.h\"\nint main(void) { return one(); }\n",
    );
    sandbox.run(&format!(
        "clang {COVERAGE} two.c -o app; gpu-pgo run -- ./app; gpu-pgo report app --html out"
    ));
    // As the first release ended its pages.
    let released = "<footer>gpu-pgo 0.1.0</footer>\n</body>\n</html>\n";
    sandbox.write("out/files/gone_c-0123456789abcdef.html", released);
    sandbox.write("out/index.html", released);
    sandbox.write("out/files/mine-0123456789abcdef.html", "mine");
    let pages = sandbox.run(
        "cp out/files/one_h-* out/files/saved.html
        gpu-pgo report app --exclude one.h --html out >&2
        grep -q two.c out/index.html; cd out/files; ls *.html | cut -d- -f1",
    );
    assert_eq!(pages.stdout, "mine\nsaved.html\ntwo_c\n");

    for taken in ["index.html", "files/gpu-pgo.css", "files/two_c-*"] {
        let refused = sandbox.attempt(&format!(
            "rm -rf site; mkdir -p site/files; name=$(cd out; echo {taken}); echo mine >site/$name
            gpu-pgo report app --html site"
        ));
        assert_eq!(refused.status, 1);
        assert!(
            refused.stderr.contains("which gpu-pgo did not write"),
            "{refused:?}"
        );
        assert_eq!(
            sandbox.run("find site -type f | xargs cat").stdout,
            "mine\n"
        );
    }
}
