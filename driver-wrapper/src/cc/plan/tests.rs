use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::response_file::Word;
use gpu_pgo_toolchain::{Abilities, Driver, Toolchain};

use super::{Machine, Plan, UsedProfile, make};
use crate::cc::command_line::CommandLine;

/// A machine with only these files.
struct Files(&'static [&'static str]);

impl Machine for Files {
    fn runtime(&self) -> Result<PathBuf> {
        Ok("/lib/libgpu_pgo_rt.a".into())
    }

    fn header(&self) -> Result<PathBuf> {
        Ok("/include/gpu_pgo.h".into())
    }

    fn device_library(&self, _: &CommandLine) -> Result<PathBuf> {
        Ok("/device.o".into())
    }

    fn counter_flags(
        &self,
        _: &CommandLine,
        vendor: Vendor,
        _: &mut Vec<String>,
    ) -> Result<Vec<OsString>> {
        Ok(vec![format!("-count-{vendor:?}").into()])
    }

    fn profile_use_flags(&self, _: &mut Vec<String>) -> Result<Vec<OsString>> {
        Ok(Vec::new())
    }

    fn file_with(&self, _: &str, contents: &[u8]) -> Result<PathBuf> {
        Ok(format!("/file-with/{}", contents.trim_ascii().escape_ascii()).into())
    }

    fn instrumentation_of(&self, profile: &Path) -> Instrumentation {
        match profile.starts_with("ir") {
            true => Instrumentation::Ir,
            false => Instrumentation::FrontEnd,
        }
    }

    fn is_file(&self, path: &Path) -> bool {
        self.0.iter().any(|file| Path::new(file) == path)
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let inside = self
            .0
            .iter()
            .filter_map(|file| Path::new(file).strip_prefix(directory).ok());
        let names: Vec<OsString> = inside
            .map(OsString::from)
            .filter(|name| !name.is_empty())
            .collect();
        (!names.is_empty()).then_some(names)
    }
}

fn toolchain(compiler: &str) -> Toolchain {
    Toolchain {
        driver: Driver {
            clang: compiler.into(),
            resource_dir: "/resources".into(),
            default_target: "x86_64-pc-linux-gnu".replace("x86_64", std::env::consts::ARCH),
            amd_target: "amdgcn-amd-amdhsa".into(),
            implies_hip: compiler == "hipcc",
            drops_amd_flags: false,
            defers_to_link: true,
        },
        abilities: Abilities {
            counts_through_calls: true,
            samples_blocks: true,
            needs_profile_kind: true,
            major: 20,
            counts_cuda: compiler != "old-clang",
            ..Abilities::default()
        },
    }
}

/// The plan for a command, and its final arguments.
fn plan_with(command: &str, files: &'static [&'static str]) -> (Plan, String) {
    try_plan(command, files).unwrap()
}

fn try_plan(command: &str, files: &'static [&'static str]) -> Result<(Plan, String)> {
    let (compiler, args) = command.split_once(' ').unwrap();
    let args: Vec<OsString> = args.split(' ').map(OsString::from).collect();
    let words = args.iter().cloned().enumerate();
    let words: Vec<Word> = words.map(|(origin, text)| Word { text, origin }).collect();
    let line = CommandLine::read(&words, compiler == "clang-cl");
    let plan = make(&line, &toolchain(compiler), &Files(files))?;
    let result = text(&plan.apply(&line, &args, false));
    Ok((plan, result))
}

fn text(words: &[OsString]) -> String {
    words.join(" ".as_ref()).into_string().unwrap()
}

/// `c` for the counter mode's flags, `d` for the device library, `r` for the runtime.
fn parts(command: &str) -> String {
    let (_, result) = plan_with(command, &[]);
    let marks = [('c', "-count-"), ('d', "/device.o"), ('r', "gpu_pgo_rt")];
    marks
        .iter()
        .filter(|(_, sign)| result.contains(sign))
        .map(|(mark, _)| mark)
        .collect()
}

#[test]
fn each_kind_of_command_gets_the_parts_it_needs() {
    for (expected, command) in [
        ("cdr", "clang -fprofile-generate a.hip"),
        (
            "cdr",
            "clang -fprofile-instr-generate=a.profraw -x hip a.cpp",
        ),
        ("cdr", "clang -fcs-profile-generate -xhip -"),
        ("cdr", "clang -Xarch_device -fprofile-generate=dir a.hip"),
        (
            "cdr",
            "clang -Xarch_gfx90a -fprofile-generate --offload-arch=gfx1100,gfx90a a.hip",
        ),
        (
            "cdr",
            "clang -fprofile-generate -Xarch_host -fno-profile-generate a.hip",
        ),
        (
            "cdr",
            "clang -fprofile-generate -fno-profile-instr-generate a.hip",
        ),
        ("cdr", "hipcc -fprofile-generate a.cpp"),
        ("cdr", "hipcc -fprofile-generate a.cu"),
        ("cd", "clang -fprofile-generate -c a.hip"),
        ("cd", "clang -fprofile-generate -S a.hip"),
        ("cd", "clang -fprofile-generate --offload-device-only a.hip"),
        ("cd", "hipcc -fprofile-generate --genco a.cpp"),
        (
            "cd",
            "clang -fprofile-generate --target=amdgcn-amd-amdhsa a.cl",
        ),
        (
            "c",
            "clang -fprofile-generate -target amdgcn-amd-amdhsa -c a.cl",
        ),
        ("cr", "clang -fprofile-generate a.cu"),
        ("dr", "clang -fprofile-generate -shared a.o libb.a"),
        (
            "dr",
            "clang -Xarch_device -fprofile-generate -Wl,--whole-archive,libb.a",
        ),
        ("d", "clang -fprofile-generate -r a.o"),
        (
            "d",
            "clang -fprofile-generate --emit-static-lib -fgpu-rdc a.o",
        ),
        ("d", "clang -fprofile-generate -static a.o"),
        ("r", "clang -fprofile-generate a.cpp"),
        ("r", "clang -Xarch_host -fprofile-generate a.hip"),
        (
            "r",
            "clang -fprofile-generate -Xarch_device -fno-profile-generate a.hip",
        ),
        ("r", "clang -fprofile-generate -x hip -x none a.cpp"),
        ("r", "clang -fprofile-generate --offload-host-only a.hip"),
        ("", "clang -fprofile-generate -c a.cpp"),
        ("", "clang -fprofile-generate -fno-profile-generate a.hip"),
        (
            "",
            "clang -fcs-profile-generate -fno-profile-generate a.hip",
        ),
        (
            "",
            "clang -Xarch_gfx90a -fprofile-generate --offload-arch=gfx1100 -c a.hip",
        ),
        ("", "clang -fprofile-generate -E a.hip"),
        ("", "clang -fprofile-generate -M a.hip"),
        ("", "clang -fprofile-generate -fsyntax-only a.hip"),
        ("", "clang -fprofile-generate --version a.hip"),
        ("", "clang -fprofile-generate -print-search-dirs a.o"),
        ("", "clang -fprofile-generate -v"),
        ("", "clang -fprofile-generate a.h -o a.pch"),
    ] {
        assert_eq!(parts(command), expected, "{command}");
    }
}

#[test]
fn the_value_of_an_option_is_neither_an_option_nor_an_input() {
    assert_eq!(
        parts("clang -fprofile-generate a.hip -o -c -Xlinker -E -MF -M"),
        "cdr"
    );
    assert_eq!(
        parts("clang a.hip -D -fprofile-generate -Xclang -fprofile-generate"),
        ""
    );
    assert_eq!(
        parts("clang -fprofile-generate -c a.cpp -include b.hip -MT c.hip"),
        ""
    );
    assert_eq!(parts("clang a.hip -- -fprofile-generate"), "");
}

#[test]
fn the_runtime_follows_the_objects_and_precedes_clangs_archives() {
    let (_, result) = plan_with(
        "clang -fprofile-generate a.o /x/libclang_rt.profile_rocm.a -lm",
        &[],
    );
    assert!(
        result.starts_with("-fprofile-generate a.o -Xlinker /lib/libgpu_pgo_rt.a "),
        "{result}"
    );
    let (_, result) = plan_with("clang -fprofile-generate -- a.hip", &[]);
    assert!(
        result.ends_with("--end-no-unused-arguments -- a.hip"),
        "{result}"
    );
}

#[test]
fn no_argument_for_hipcc_ends_like_an_archive() {
    let (_, result) = plan_with("hipcc -fprofile-generate a.o", &[]);
    assert!(
        result.contains("-L/lib -lgpu_pgo_rt") && !result.contains(".a"),
        "{result}"
    );
}

#[test]
fn a_foreign_host_gets_a_warning_instead_of_the_runtime() {
    let (plan, _) = plan_with(
        "clang -fprofile-generate --target=riscv64-linux-gnu a.o",
        &[],
    );
    assert!(plan.host_link.is_empty());
    assert!(plan.warnings[0].contains("riscv64-linux-gnu"));
}

#[test]
fn clang_cl_gets_the_toolchains_collector_in_its_link_section() {
    const LIBRARY: &str = "/resources/lib/windows/clang_rt.profile_rocm-x86_64.lib";
    let tail = format!("{LIBRARY} -include:__llvm_profile_offload_register_dynamic_module");
    let command = "clang-cl --target=x86_64-pc-windows-msvc -fprofile-generate a.obj";
    assert!(
        plan_with(command, &[LIBRARY])
            .1
            .ends_with(&format!("arguments /link {tail}"))
    );
    let (_, result) = plan_with(&format!("{command} /link /DEBUG"), &[LIBRARY]);
    assert!(
        result.ends_with(&format!("arguments /link /DEBUG {tail}")),
        "{result}"
    );
    assert!(
        plan_with(&format!("{command} /c"), &[LIBRARY])
            .0
            .msvc_link
            .is_empty()
    );
}

const PROFILES: &[&str] = &[
    "p/app.profdata",
    "p/gfx90a.app.profdata",
    "p/gfx942.app.profdata",
    "q/default.profdata",
];

#[test]
fn each_architecture_takes_the_profile_beside_the_hosts() {
    let (plan, _) = plan_with(
        "clang -c a.hip --offload-arch=gfx90a:xnack-,gfx1100 -fprofile-use=p/app.profdata",
        PROFILES,
    );
    assert_eq!(
        text(&plan.compile),
        "-fprofile-use=p/app.profdata -Xarch_gfx1100 -fprofile-use=p/gfx942.app.profdata \
         -Xarch_gfx90a:xnack- -fprofile-use=p/gfx90a.app.profdata"
    );
    assert_eq!(
        plan.warnings,
        [
            "the profile p/gfx1100.app.profdata is missing; compiling for gfx1100 with p/gfx942.app.profdata"
        ]
    );
}

#[test]
fn no_gpu_gets_the_hosts_profile() {
    const FILES: &[&str] = &["./a", "./gfx1100.a", "./gfx90a.a", "./b", "./sm_90.b"];
    for (flags, expected) in [
        (
            "--offload-arch=gfx942 -fprofile-use=./a",
            &["./gfx90a.a"][..],
        ),
        ("--offload-arch=gfx1101 -fprofile-use=./a", &["./gfx1100.a"]),
        ("--offload-arch=gfx942 -fprofile-use=./b", &[]),
        ("--offload-arch=native -fprofile-use=./b", &[]),
    ] {
        let (plan, _) = plan_with(&format!("clang -c a.hip {flags}"), FILES);
        let is_for_gfx =
            |used: &&UsedProfile| used.side.as_deref().is_none_or(|it| it.starts_with("gfx"));
        let used = plan.used_profiles.iter().filter(is_for_gfx);
        assert_eq!(
            Vec::from_iter(used.map(|it| it.file.to_str().unwrap())),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_flag_for_one_architecture_beats_the_file_beside_the_hosts() {
    let (plan, _) = plan_with(
        "clang -c a.hip --offload-arch=gfx90a:xnack- -fprofile-use=p/app.profdata -Xarch_gfx90a -fprofile-use=q",
        PROFILES,
    );
    let files: Vec<_> = plan
        .used_profiles
        .iter()
        .map(|used| used.file.to_str().unwrap())
        .collect();
    assert_eq!(files, ["q/default.profdata", "p/app.profdata"]);
    assert!(text(&plan.compile).ends_with("-Xarch_gfx90a:xnack- -fprofile-use=q"));
}

#[test]
fn a_missing_profile_is_named_and_left_out() {
    let (plan, _) = plan_with(
        "clang -c a.hip --offload-arch=gfx90a -fprofile-instr-use=gone -Xarch_device -fprofile-use=q",
        PROFILES,
    );
    assert_eq!(
        text(&plan.compile),
        "-fno-profile-instr-use -Xarch_device -fprofile-use=q"
    );
    assert_eq!(
        plan.warnings,
        ["the profile gone is missing; compiling for host without it"]
    );
}

#[test]
fn a_command_with_its_one_profile_in_place_is_not_changed() {
    let (plan, result) = plan_with("clang a.cpp -fprofile-use=q", PROFILES);
    assert_eq!(result, "a.cpp -fprofile-use=q");
    assert!(plan.warnings.is_empty());
}

/// The flags of a CUDA compile that follow the counter mode's.
fn cuda_flags(command: &str, files: &'static [&'static str]) -> String {
    let flags = text(&plan_with(command, files).0.compile);
    flags.rsplit("-count-Nvidia ").next().unwrap().into()
}

#[test]
fn each_cuda_architecture_gets_its_own_flags() {
    let command = "clang -c a.cu --offload-arch=sm_80,sm_90 -Xarch_sm_90 -fprofile-generate=d";
    assert_eq!(
        cuda_flags(command, &[]),
        "-Qunused-arguments -Xarch_sm_90 -Wp,-fprofile-instrument=llvm \
         -Xarch_sm_90 -Wp,-fprofile-update=atomic \
         -Xarch_sm_90 -Wp,-fprofile-instrument-path=d/default_%m.profraw"
    );
}

#[test]
fn a_dropped_profile_is_named_with_its_kind() {
    assert_eq!(
        cuda_flags("clang -c a.cu -fprofile-use=ir", &["ir/default.profdata"]),
        "-Xarch_device -Wp,-fprofile-instrument-use=llvm \
         -Xarch_device -Wp,-fprofile-instrument-use-path=ir/default.profdata"
    );
}

#[test]
fn a_dropped_flag_with_a_comma_travels_in_a_file() {
    let flags = cuda_flags("clang -c a.cu -fprofile-instr-generate=a,b", &[]);
    assert!(
        flags.ends_with(r#"-Wp,@/file-with/\"-fprofile-instrument-path=a,b\""#),
        "{flags}"
    );
}

#[test]
fn saved_temporaries_need_one_profile_for_all() {
    let command = "clang -c a.cu -save-temps -fprofile-instr-generate -fcoverage-mapping";
    assert!(cuda_flags(command, &[]).ends_with("-Xclang -fcoverage-mapping"));
    let error = try_plan(
        "clang -c a.cu -save-temps=obj -Xarch_device -fprofile-generate",
        &[],
    );
    assert!(error.unwrap_err().to_string().contains("-save-temps"));
}

#[test]
fn a_clang_too_old_for_cuda_is_named() {
    let error = try_plan("old-clang -c a.cu -fprofile-generate", &[]).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("need clang 21 or later, and this is clang 20")
    );
}

#[test]
fn an_architecture_is_openmps_only_where_it_is_not_hips() {
    for (command, expected, is_openmp) in [
        ("clang -fopenmp --offload-arch=gfx90a a.c", "cdr", true),
        ("clang -fopenmp -fopenmp-targets=amdgcn a.c", "cdr", true),
        ("clang -fopenmp --offload-arch=gfx90a a.o", "dr", true),
        ("clang --offload-link a.o -lomptarget", "dr", true),
        ("clang -fopenmp a.c", "r", false),
        (
            "clang -fopenmp=libgomp --offload-arch=gfx90a a.c",
            "r",
            false,
        ),
        ("clang -fopenmp --offload-arch=gfx90a a.hip", "cdr", false),
        (
            "clang -fopenmp --offload-arch=gfx90a --hip-link a.o",
            "dr",
            false,
        ),
        ("hipcc -fopenmp --offload-arch=gfx90a a.o", "dr", false),
        (
            "clang -fopenmp --offload-arch=gfx90a -fopenmp-target-jit a.c",
            "r",
            false,
        ),
    ] {
        let command = format!("{command} -fprofile-generate");
        assert_eq!(parts(&command), expected, "{command}");
        let (_, result) = plan_with(&command, &[]);
        assert_eq!(result.contains(" nostart-stop-gc"), is_openmp, "{command}");
    }
}

#[test]
fn openmps_one_architecture_gets_its_own_profile() {
    let (_, result) = plan_with(
        "clang -fopenmp -fopenmp-targets=amdgcn -Xopenmp-target -march=gfx90a -fprofile-use=p/a -c a.c",
        &["p/a", "p/gfx90a.a", "p/gfx942.a"],
    );
    assert!(
        result.contains("-Xarch_device -fprofile-use=p/gfx90a.a"),
        "{result}"
    );
    assert!(!result.contains("gfx942"), "{result}");
}
