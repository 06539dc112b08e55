//! `gpu-pgo extract`, judged by stock `llvm-cov`.

use super::*;

#[test]
fn stock_llvm_cov_counts_the_images_by_the_documented_commands() {
    let sandbox = with_app();
    let page =
        std::fs::read_to_string(gpu_pgo_tests_host::workspace().join("docs/moving.md")).unwrap();
    let mut blocks = page
        .split("```sh")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let commands = blocks
        .find(|block| block.contains("gpu-pgo extract"))
        .unwrap();
    sandbox.write(
        "images/gfx90a/app.3.elf",
        "left from a build with more units",
    );
    let printed = sandbox.run(commands).stdout;
    let images = "images/gfx1100/app.1.elf\nimages/gfx1100/app.2.elf\nimages/gfx90a/app.1.elf\nimages/gfx90a/app.2.elf\n";
    assert_eq!(sandbox.run("ls images/*/*").stdout, images);
    assert!(
        images.lines().all(|image| printed.contains(image)),
        "{printed}"
    );

    let lcov = std::fs::read_to_string(sandbox.path("gfx90a.info")).unwrap();
    for name in ["main.hip", "other.hip", "shared.h"] {
        let is_it = |record: &&str| {
            record
                .lines()
                .next()
                .is_some_and(|path| path.ends_with(name))
        };
        let record = lcov.split("SF:").find(is_it).expect(name);
        for (line, code) in (1..).zip(source(name).lines()) {
            if let Some(Ok(count)) = code
                .split_once("gpu=")
                .map(|(_, count)| count.parse::<u64>())
            {
                assert!(
                    record.contains(&format!("\nDA:{line},{count}\n")),
                    "{name}:{line}\n{record}"
                );
            }
        }
    }
}

#[test]
fn a_binary_without_mapped_gpu_code_is_an_error() {
    assert_fails(
        &with_host_program(),
        "gpu-pgo extract host",
        &[
            "host has no GPU code with a coverage mapping",
            "no image to extract",
        ],
    );
}
