//! Each way of writing a report.

use super::*;

#[test]
fn annotated_source_has_a_column_for_each_side() {
    let shown = with_app()
        .run("gpu-pgo report app --show shared.h --show other.hip")
        .stdout
        .replace(' ', "");
    let line = line_with("shared.h", "return value / 2");
    assert_says(
        &shown,
        &[
            "Line|Count|host|gfx1100|gfx90a|",
            &format!("{line}|1029|5|0|1024|returnvalue/2;"),
            "true1029,false1029;diverges:100.0%",
            "1of3conditionsdecidealone;notshownforC2,C3",
        ],
    );
}

#[test]
fn lcov_and_cobertura_hold_the_same_counts() {
    let sandbox = with_app();
    let (body, test) = (
        line_with("main.hip", "sum *= 3"),
        line_with("main.hip", "one lane in four"),
    );
    let lcov = sandbox
        .run("gpu-pgo report app --include main.hip --lcov -")
        .stdout;
    assert!(lcov.starts_with("SF:/") && lcov.ends_with("end_of_record\n"));
    assert_says(
        &lcov,
        &[
            &format!(" DA:{body},512 "),
            &format!("BRDA:{test},0,0,256 BRDA:{test},0,1,768 "),
            "FNDA:1024,_Z4walkPi FNDA:0,_Z14never_launchedPi FNDA:1,main FNF:3 FNH:2",
        ],
    );
    let xml = sandbox.run("gpu-pgo report app --cobertura -").stdout;
    assert_says(
        &xml,
        &[
            r#"/main.hip" line-rate"#,
            &format!(r#"<line number="{body}" hits="512" branch="false"/>"#),
            &format!(
                r#"<line number="{test}" hits="1024" branch="true" condition-coverage="100% (2/2)"/>"#
            ),
        ],
    );
}

#[test]
fn the_pages_link_hot_and_divergent_lines_to_their_source() {
    let sandbox = with_app();
    let index = sandbox
        .run("gpu-pgo report app --html out >&2; cat out/index.html")
        .stdout;
    assert_says(
        &index,
        &[
            "Hottest GPU lines",
            "Most divergent branches",
            r#"title="walk(int*)""#,
            "<b>4,608</b>",
        ],
    );
    let links: Vec<_> = index
        .split("<a href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .filter(|link| !link.starts_with('#'))
        .collect();
    assert!(links.len() > 3);
    for link in links {
        let (page, anchor) = link.split_once('#').unwrap_or((link, "L1"));
        let page = std::fs::read_to_string(sandbox.path("out").join(page)).unwrap();
        assert!(page.contains(&format!("id=\"{anchor}\"")), "{link}");
    }
    let page = sandbox.run("cat out/files/main_hip-*").stdout;
    assert_says(
        &page,
        &["&lt;script&gt;alert(&quot;&amp;amp;&quot;)&lt;/script&gt;"],
    );
}

#[test]
fn odd_paths_and_sources_stay_text() {
    let sandbox = Sandbox::llvm(23);
    let source = b"\xef\xbb\xbfint main(int n, char **v) { return n > 1 ? 7 : 0; }\r\n// \x1b[2J caf\xe9 ]]>\r\n";
    sandbox.write("my dir/<b>&\"q\".c", source);
    sandbox.run(&format!("clang {COVERAGE} 'my dir'/*.c -o 'my app'; gpu-pgo run --profiles 'my profiles' -- './my app'"));
    let command = "gpu-pgo report --profiles 'my profiles' 'my app'";
    let xml = sandbox
        .run(&format!("{command} --cobertura - --html out"))
        .stdout;
    assert_says(
        &xml,
        &[r#"filename="my dir/&lt;b&gt;&amp;&quot;q&quot;.c""#],
    );
    let page = sandbox.run("cat out/files/*").stdout;
    assert_says(
        &page,
        &[
            "<h1>&lt;b&gt;&amp;&quot;q&quot;.c</h1>",
            "<code>int main",
            "? <mark>7</mark> : 0; }</code>",
        ],
    );

    assert_fails(
        &sandbox,
        &format!("mv 'my dir' moved; {command} --show '<b>&\"q\".c'"),
        &["cannot read", "--remap"],
    );
    let shown = sandbox
        .run(&format!(
            r#"{command} --remap "$PWD/my dir=$PWD/moved" --show moved/*"#
        ))
        .stdout;
    assert_says(&shown, &["1| 1|int main", "// \u{fffd}[2J caf\u{fffd} ]]>"]);
    assert!(!shown.contains('\r'));
}
