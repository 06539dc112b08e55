//! Makes the runtime: its core as a shared library, inside an archive that exports only the C API.

use std::fs;
use std::path::Path;

use gpu_pgo_contract::libraries::{
    ASAN_ANY_LINK_ORDER, CORE_FUNCTION, CORE_SONAME, PRELOAD, RUNTIME,
};
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;
use object::read::archive::ArchiveFile;

use crate::builder::{Builder, run};

/// By these, HSA finds the core as a tool.
const TOOL_EXPORTS: [&str; 3] = ["HSA_AMD_TOOL_PRIORITY", "OnLoad", "OnUnload"];
/// How the names that a program may refer to begin.
const API_PREFIXES: [&str; 3] = [RUNTIME_PREFIX, "__wrap_", "__gpu_pgo_"];

/// Makes one object of the entry points and the core's bytes, in which only the C API and the
/// `--wrap` functions are global. That lets it be linked beside any other Rust staticlib.
pub fn seal(builder: &Builder) {
    link_core(builder);
    builder.write(
        "core.s",
        ".section .rodata.gpu_pgo_core, \"a\"\n\
         .globl gpu_pgo_core_start, gpu_pgo_core_end\n\
         gpu_pgo_core_start: .incbin \"core.so\"\n\
         gpu_pgo_core_end:\n\
         .section .note.GNU-stack, \"\", %progbits\n",
    );
    run(builder.tool("cc").args(["-c", "core.s", "-o", "core.o"]));

    // The entry points are never built with checks: they have no way to catch a panic.
    let entry = builder.static_library("gpu-pgo-entry", "entry");
    let exports = api_of(&entry).expect("Cargo makes archives with an index");
    let with_each =
        |option: &'static str| exports.iter().map(move |name| format!("{option}={name}"));
    let mut link = builder.tool("ld");
    link.args(["-r", "--gc-sections", "--force-group-allocation"]);
    link.args(with_each("--undefined"));
    run(link.args(["-o", "whole.o", "core.o"]).arg(entry));

    let mut hide = builder.tool("objcopy");
    hide.args(with_each("--keep-global-symbol"));
    hide.args(["--strip-unneeded", "-R.llvmbc", "-R.llvmcmd", "-R.comment"]);
    run(hide.args(["whole.o", "gpu_pgo_rt.o"]));
    let _ = fs::remove_file(builder.out.join(RUNTIME));
    run(builder.tool("ar").args(["rcsD", RUNTIME, "gpu_pgo_rt.o"]));
}

/// The runtime as a library for `LD_PRELOAD`, for programs that compile their kernels as they run.
pub fn link_preload(builder: &Builder) {
    // For a test that replaces the `ASAN_OPTIONS` of `gpu-pgo run`. A program's own defaults come first.
    let defaults = format!(
        r#"const char *__asan_default_options(void) {{ return "{ASAN_ANY_LINK_ORDER}"; }}"#
    );
    builder.write("asan.c", &defaults);
    let mut link = builder.tool("cc");
    link.args(["-fPIC", "asan.c"]);
    link.args(["-shared", "-s", "-o", PRELOAD]);
    let marker = gpu_pgo_contract::preloaded_symbol!();
    link.arg(format!("-Wl,--defsym={marker}=__gpu_pgo_module"));
    run(link.args([
        "-Wl,--whole-archive",
        RUNTIME,
        "-Wl,--no-whole-archive",
        "-ldl",
    ]));
}

/// Every program carries and loads the core, so its size is also start-up time.
fn link_core(builder: &Builder) {
    let archive = builder.static_library("gpu-pgo-runtime", builder.profile_or("guest"));
    // In Rust 1.95 the standard library's printer of backtraces is half of the core, and never runs:
    // the core has a panic hook of its own. Once this function refers to nothing, the linker drops the
    // printer. Should Rust rename it, the core only grows.
    let cut = "--remove-relocations=.text.*DisplayBacktrace*";
    run(builder.tool("objcopy").arg(cut).arg(archive).arg("core.a"));

    let function = CORE_FUNCTION.to_string_lossy();
    let exports = [&[&*function], &TOOL_EXPORTS[..]].concat();
    builder.write(
        "core.map",
        &format!("{{ global: {}; local: *; }};", exports.join("; ")),
    );
    let mut link = builder.tool("cc");
    link.args([
        "-shared",
        "-s",
        "-o",
        "core.so",
        "-Wl,--version-script=core.map",
    ]);
    link.arg(format!("-Wl,-soname,{}", CORE_SONAME.to_string_lossy()));
    link.arg("-Wl,-z,nodelete,-z,now,-z,relro,-z,noexecstack");
    link.arg("-Wl,--gc-sections,--no-undefined,--as-needed");
    link.args(exports.iter().map(|name| format!("-Wl,-u,{name}")));
    run(link.args(["core.a", "-lgcc_s", "-lpthread", "-ldl"]));
}

/// From the archive's index of what its members define.
fn api_of(archive: &Path) -> Option<Vec<String>> {
    let bytes = fs::read(archive).ok()?;
    let symbols = ArchiveFile::parse(&*bytes).ok()?.symbols().ok()??;
    let names = symbols.filter_map(|symbol| str::from_utf8(symbol.ok()?.name()).ok());
    let is_api = |name: &&str| API_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    Some(names.filter(is_api).map(String::from).collect())
}
