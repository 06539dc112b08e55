use gpu_pgo_contract::counting::{Counting, Mode};

use super::*;
use gpu_pgo_contract::llvm::symbol::SAMPLING_FUNCTION;

pub(crate) const LOOP: &str = include_str!("../../fixtures/ir/loop.ll");
const ENTRY_UPDATE: &str =
    "%3 = atomicrmw add ptr addrspace(1) @__profc_k, i64 1 monotonic, align 8";

pub(crate) fn settings(mode: Mode, period: &str) -> Settings {
    Settings {
        vendor: Vendor::Amd,
        counting: Counting {
            mode,
            sample: period.parse().unwrap(),
        },
        processor: "gfx942".into(),
        has_old_back_end: false,
        features: String::new(),
        is_optimised: true,
        relocatable: false,
        is_mapped: false,
        hands_over_mapping: false,
        records_values: false,
    }
}

fn rewritten(ir: &str, settings: &Settings) -> String {
    rewrite(ir, settings).unwrap().unwrap().ir
}

fn kernel(ir: &str) -> &str {
    let (_, rest) = ir.split_once("void @k(").unwrap();
    rest.split_once("\n}").unwrap().0
}

fn kernel_attributes(ir: &str) -> &str {
    let header = kernel(ir).lines().next().unwrap();
    let group = header
        .split(' ')
        .find(|word| word.starts_with('#'))
        .unwrap();
    let start = format!("attributes {group} ");
    ir.lines().find(|line| line.starts_with(&start)).unwrap()
}

#[test]
fn every_mode_replaces_llvms_updates_and_no_other_atomic() {
    for mode in [Mode::Fast, Mode::Hit, Mode::Wave] {
        let settings = settings(mode, "1");
        let ir = rewritten(LOOP, &settings);
        let atomics = Vec::from_iter(
            kernel(&ir)
                .lines()
                .filter(|line| line.contains("atomicrmw")),
        );
        assert!(
            matches!(atomics[..], [only] if only.contains("%theirs")),
            "{ir}"
        );
        assert!(
            ir.contains(settings.counting.label().trim_end_matches('\0')),
            "{ir}"
        );
        assert_eq!(
            ir.contains("section \"__gpu_pgo_spread\""),
            mode != Mode::Wave
        );
    }
}

#[test]
fn an_or_with_zero_is_an_addition_of_zero() {
    let spelled = |operation: &str, step: &str| {
        let update = ENTRY_UPDATE.replace("add ptr", operation);
        LOOP.replace(ENTRY_UPDATE, &update.replace("i64 1", step))
    };
    for mode in [Mode::Fast, Mode::Hit, Mode::Wave] {
        let settings = settings(mode, "1");
        assert_eq!(
            rewritten(&spelled("or ptr", "i64 0"), &settings),
            rewritten(&spelled("add ptr", "i64 0"), &settings)
        );
        assert!(rewrite(&spelled("or ptr", "i64 1"), &settings).is_err());
    }
}

#[test]
fn a_call_to_the_counting_function_is_an_update_too() {
    let call = "call void @__llvm_profile_instrument_gpu(ptr addrspacecast (ptr addrspace(1) @__profc_k to ptr), ptr null, i64 1)";
    let calling = LOOP.replace(ENTRY_UPDATE, call)
        + "declare void @__llvm_profile_instrument_gpu(ptr, ptr, i64)\n";
    let settings = settings(Mode::Fast, "1");
    let [calling, adding] = [&calling, LOOP].map(|ir| rewritten(ir, &settings));
    assert!(!kernel(&calling).contains("__llvm_profile"), "{calling}");
    let description = |ir: &str| {
        ir.lines()
            .find(|line| line.contains("__gpu_pgo_spread"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(description(&calling), description(&adding));
}

#[test]
fn what_stands_in_for_the_sampling_function_has_its_signature() {
    let call = format!("%asked = call i32 @{SAMPLING_FUNCTION}(i32 3)\n  {ENTRY_UPDATE}");
    let ir =
        LOOP.replace(ENTRY_UPDATE, &call) + &format!("declare i32 @{SAMPLING_FUNCTION}(i32)\n");
    let ir = rewritten(&ir, &settings(Mode::Fast, "1"));
    let (_, rest) = ir.split_once("%asked = call i32 ").unwrap();
    let (ours, _) = rest.split_once('(').unwrap();
    assert!(
        ir.contains(&format!("define internal i32 {ours}(i32 %bits)")),
        "{ir}"
    );
    assert!(!ir.contains(SAMPLING_FUNCTION), "{ir}");
}

#[test]
fn the_same_input_gives_the_same_output_and_is_rewritten_once() {
    let settings = settings(Mode::Fast, "8");
    let ir = rewritten(LOOP, &settings);
    assert_eq!(ir, rewritten(LOOP, &settings));
    assert!(rewrite(&ir, &settings).unwrap().is_none());
}

#[test]
fn a_unit_without_counters_gets_only_the_stamp() {
    let plain = "define void @f() {\n  ret void\n}\n";
    let ir = rewritten(plain, &settings(Mode::Fast, "1"));
    assert_eq!(ir, format!("{plain}\n!{REWRITTEN} = !{{}}\n"));
}

#[test]
fn promises_that_counting_breaks_are_withdrawn() {
    for (period, keeps_y) in [("1", true), ("2", false)] {
        let ir = rewritten(LOOP, &settings(Mode::Fast, period));
        let attributes = kernel_attributes(&ir);
        assert!(attributes.contains("convergent") && attributes.contains("gfx942"));
        assert!(!attributes.contains("memory(") && !attributes.contains("workgroup-id-x"));
        assert_eq!(attributes.contains("workgroup-id-y"), keeps_y);
    }
}

#[test]
fn a_tail_call_stays_a_promise_where_it_is_the_only_exit() {
    let call = "%r = musttail call i32 @g(i1 %c)\n  ret i32 %r";
    let branch = format!("br i1 %c, label %a, label %b\na:\n  ret i32 0\nb:\n  {call}");
    for (body, stays) in [(call, true), (&branch, false)] {
        let ir = format!("{LOOP}define i32 @g(i1 %c) {{\n  {body}\n}}\n");
        let ir = rewritten(&ir, &settings(Mode::Fast, "1"));
        assert_eq!(ir.contains("musttail call i32 @g"), stays);
        assert!(ir.contains("tail call i32 @g"));
    }
}

#[test]
fn relocatable_units_do_not_export_their_names() {
    for (relocatable, linkage) in [(true, "internal"), (false, "protected")] {
        let ir = rewritten(
            LOOP,
            &Settings {
                relocatable,
                ..settings(Mode::Wave, "1")
            },
        );
        assert!(ir.contains(&format!("@__llvm_prf_nm = {linkage} ")), "{ir}");
    }
}

#[test]
fn an_update_of_an_unknown_kind_is_an_error_that_quotes_it() {
    for line in [
        "store i64 1, ptr addrspace(1) @__profc_k, align 8",
        "%3 = atomicrmw or ptr addrspace(1) @__profc_k, i64 1 monotonic",
        "%3 = atomicrmw add ptr addrspace(1) @__profc_k, i32 1 monotonic",
        "call void @__llvm_profile_instrument_gpu(ptr addrspace(1) @__profc_k, i64 1)",
        "call void @__llvm_profile_count(ptr addrspace(1) @__profc_k)",
    ] {
        let outcome = rewrite(
            &LOOP.replace(ENTRY_UPDATE, line),
            &settings(Mode::Fast, "1"),
        );
        let error = outcome
            .err()
            .unwrap_or_else(|| panic!("accepted: {line}"))
            .to_string();
        assert!(error.ends_with(line), "{error}");
    }
}

#[test]
fn the_hosts_constructors_end_in_one_list() {
    let list = |name: &str, function: &str| {
        format!(
            "@{name} = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 65535, ptr @{function}, ptr null }}]\n"
        )
    };
    let host = list("llvm.global_ctors", "first") + &list("llvm.global_ctors.1", "second");
    let mended = mend_host(&host, &[]).unwrap();
    let lists = Vec::from_iter(mended.lines().filter(|line| line.contains("global_ctors")));
    let [only] = lists[..] else {
        panic!("{mended}")
    };
    assert!(
        only.starts_with("@llvm.global_ctors = appending global [2 x "),
        "{only}"
    );
    assert!(only.contains("@first") && only.contains("@second"));
}

/// The fuzzer `rewrite` goes on from here.
#[test]
fn damaged_ir_never_panics() {
    let words = Vec::from_iter(LOOP.split_inclusive([' ', '\n']));
    let mut random = fastrand::Rng::with_seed(0);
    let mut below = |bound: usize| random.usize(..bound);
    let mut refused = 0;
    const TRIES: usize = 300;
    for _ in 0..TRIES {
        let mut damaged = words.clone();
        for _ in 0..=below(3) {
            damaged[below(words.len())] = words[below(words.len())];
        }
        let vendor = [Vendor::Amd, Vendor::Nvidia][below(2)];
        let settings = Settings {
            vendor,
            ..settings([Mode::Fast, Mode::Hit][below(2)], "1")
        };
        refused += usize::from(rewrite(&damaged.concat(), &settings).is_err());
    }
    assert!((1..TRIES).contains(&refused), "{refused}");
}
