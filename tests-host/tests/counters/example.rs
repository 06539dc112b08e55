//! The worked example of the counting code's README, from its source to its counts.

use crate::{build, profile, run};
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::spread;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::{Settings, rewrite};
use gpu_pgo_tests_host::Sandbox;

const TEXT: &str = include_str!("../../../device-ir/src/counting/README.md");
const FLAGS: &str = "-O2 -fprofile-instr-generate example.hip";

/// The launch that the text describes.
const MAIN: &str = "
int main() {
  int limits[] = {64, 16, 0}, *memory;
  if (hipMalloc(&memory, 1024) || hipMemcpy(memory, limits, sizeof limits, hipMemcpyDefault))
    return 1;
  example<<<1, 64>>>(memory + 3, memory, 3);
  return hipDeviceSynchronize();
}";

fn listing(language: &str) -> &'static str {
    let (_, rest) = TEXT.split_once(&format!("```{language}")).unwrap();
    rest.split_once("```").unwrap().0
}

/// The strings in a unit's description, which are its header and its terms.
fn header_and_terms(ir: &str) -> Vec<&str> {
    let line = ir.lines().find(|line| line.contains(spread::SECTION));
    Vec::from_iter(line.unwrap().split('"').skip(1).step_by(2).take(2))
}

#[test]
fn the_source_has_the_terms_of_the_ir_and_the_counts_of_the_text() {
    let sandbox = Sandbox::quick(23);
    let source = format!("#include <hip/hip_runtime.h>{}{MAIN}", listing("cpp"));
    sandbox.write("example.hip", source);

    let compiled = sandbox.run(&format!(
        "gpu-pgo cc clang++ --offload-arch=gfx90a --offload-device-only -S -emit-llvm {FLAGS} -o -"
    ));
    let settings = Settings {
        vendor: Vendor::Amd,
        counting: Counting::default(),
        processor: "gfx90a".into(),
        has_old_back_end: false,
        features: String::new(),
        is_optimised: true,
        relocatable: false,
        is_mapped: false,
        hands_over_mapping: false,
        records_values: false,
    };
    let shortened = rewrite(listing("llvm"), &settings).unwrap().unwrap();
    assert_eq!(
        header_and_terms(&compiled.stdout),
        header_and_terms(&shortened.ir)
    );

    build(&sandbox, "example", "", "gfx90a", FLAGS);
    run(&sandbox, "example", "gfx90a", "");
    let (profile, mut rows) = (profile(&sandbox, "example"), String::new());
    for function in ["example", "twice"] {
        let counts = profile.of(function).unwrap();
        let pairs = counts.totals.iter().zip(counts.uniform.as_ref().unwrap());
        for (index, (total, uniform)) in pairs.enumerate() {
            rows += &format!("| `{function}[{index}]` | {total} | {uniform} |\n");
        }
    }
    assert!(TEXT.contains(&format!("---: |\n{rows}\n")), "{rows}");
}
