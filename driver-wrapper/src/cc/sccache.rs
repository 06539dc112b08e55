//! Lets sccache cache what we compile, and keeps it from answering with an object made from other inputs.
//!
//! sccache gives up on some of our flags and reorders others, so it never sees them: it takes us for the
//! compiler. It knows an object by the compiler's arguments and by what `-E` prints, to which we add
//! a digest of all else that the object depends on.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use gpu_pgo_toolchain::cache::{self, Cache};
use gpu_pgo_toolchain::{Toolchain, files, process};

use super::ccache::profiles_digest;
use super::command_line::{CommandLine, Stage};
use super::counter_mode::Choices;
use super::invocation::{ALREADY_WRAPPED, Invocation, SCCACHE, parent_name};
use super::machine::ThisMachine;
use super::plan::{self, Machine};
use super::profile::{Setting, Side};

/// With these, sccache has clang print no line numbers and file names, which a coverage mapping holds.
const HIDE_POSITIONS: [&str; 2] = ["-P", "-fminimize-whitespace"];

/// sccache finds out what a compiler is with `-E FILE`, and shows our answer if that fails.
pub fn refuse_as_launcher(words: &[OsString]) -> Result<()> {
    ensure!(
        words.get(1).is_none_or(|word| word != "-E") || !parent_name().contains(SCCACHE),
        "sccache cannot cache `gpu-pgo cc`; change the order to `gpu-pgo cc sccache COMPILER`"
    );
    Ok(())
}

/// Whether sccache is preprocessing a source through us, in order to look it up.
pub fn is_looking_up(invocation: &Invocation) -> bool {
    matches!(&invocation.args[..], [x, _, e, ..] if x == "-x" && e == "-E")
        && parent_name().contains(SCCACHE)
}

/// Whether sccache can take the compile. It fails one whose profile is missing, where we only warn,
/// and it would empty one that is a pipe.
pub fn can_take(line: &CommandLine, machine: &dyn Machine) -> bool {
    let is_missing = |setting: &Setting| match setting {
        Setting::Use(path) => !machine.profile_at(path).is_file(),
        _ => false,
    };
    line.stage == Stage::Compile
        && !(line.profile_flags.iter()).any(|flag| is_missing(&flag.setting))
}

/// A script that compiles through us, for sccache to run. sccache remembers a compiler's kind by its
/// path, so each has a script of its own.
pub fn stand_in(compiler: &OsStr, choices: Choices) -> Result<PathBuf> {
    let compiler = process::find_program(compiler)
        .with_context(|| format!("cannot find the compiler {}", compiler.display()))?;
    let mut words: Vec<OsString> = vec![own_program()?.into(), "cc".into()];
    words.extend(choices.as_options().map(OsString::from));
    words.push(std::path::absolute(&compiler)?.into());
    let words = Vec::from_iter(words.iter().map(process::shell_word)).join(OsStr::new(" "));
    let script = [b"#!/bin/sh\nexec ", words.as_bytes(), b" \"$@\"\n"].concat();
    let name = compiler.file_name().unwrap_or_default().to_string_lossy();
    Cache::open()?.file(&name, &script, |path| {
        files::replace_executable(path, &script)
    })
}

fn own_program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find gpu-pgo's own file")
}

/// Runs the preprocessor, and adds the digest to its output.
pub fn preprocess(invocation: &Invocation, choices: Choices) -> Result<ExitCode> {
    let line = &invocation.line;
    // sccache would not notice another compiler behind us, nor another clang behind a script.
    let toolchain = Toolchain::probe(&invocation.compiler);
    let compiler = [
        process::find_program(&invocation.compiler),
        (toolchain.as_ref().ok()).map(|toolchain| toolchain.driver.clang.clone()),
    ];
    let compiler = compiler.map(|program| stamp(&program?));
    if !line.has_profile_flag() {
        return run_and_sign(invocation.command(&invocation.args), compiler, false);
    }
    let toolchain = toolchain?;
    let machine = ThisMachine {
        toolchain: &toolchain,
        choices,
        runs_compiler: true,
    };
    let as_compile = CommandLine {
        stage: Stage::Compile,
        ..line.clone()
    };
    let compile = plan::make(&as_compile, &toolchain, &machine)?;
    let directory = match &line.coverage_directory {
        Some(given) => given.into(),
        None => std::env::current_dir().unwrap_or_default(),
    };
    let inputs = (
        compiler,
        stamp(&own_program()?),
        &compile.compile,
        profiles_digest(&compile)?,
        directory,
    );
    let mut args = invocation.args.clone();
    args.retain(|arg| !HIDE_POSITIONS.iter().any(|flag| arg == flag));
    let args = plan::make(line, &toolchain, &machine)?.apply(line, &args, false);
    let is_mapped = line.profile(Side::Host).is_mapped()
        || (line.device_profiles().iter()).any(|(_, profile)| profile.is_mapped());
    run_and_sign(invocation.command(&args), inputs, is_mapped)
}

/// Changes when a program is replaced, but not from one machine with the same package to the next.
fn stamp(program: &Path) -> Option<(PathBuf, u64, i64)> {
    let file = program.metadata().ok()?;
    Some((program.canonicalize().ok()?, file.len(), file.mtime()))
}

/// A mapping has columns, which preprocessing loses, so with `hashes_sources` their text is an input too.
fn run_and_sign(
    mut command: Command,
    inputs: impl std::hash::Hash,
    hashes_sources: bool,
) -> Result<ExitCode> {
    let mut compiler =
        process::spawn_tied(command.env(ALREADY_WRAPPED, "1").stdout(Stdio::piped()))?;
    let printed = compiler
        .stdout
        .take()
        .context("the compiler has no output")?;
    let (mut out, mut sources) = (BufWriter::new(std::io::stdout().lock()), BTreeSet::new());
    for line in BufReader::new(printed).split(b'\n') {
        let line = line.context("cannot read the preprocessor's output")?;
        sources.extend(file_of_line_marker(&line).filter(|_| hashes_sources));
        out.write_all(&line).and_then(|()| out.write_all(b"\n"))?;
    }
    let status = compiler.wait()?;
    // `#line` can name a file that does not exist, and reading a pipe would empty it.
    let texts = (sources.iter().filter(|path| path.is_file()))
        .map(|path| std::fs::read(path).map(cache::digest).ok());
    let digest = cache::digest((inputs, texts.collect::<Vec<_>>()));
    // The mention of `.incbin` keeps sccache from its direct mode, in which it would not ask us.
    writeln!(
        out,
        "#pragma gpu_pgo inputs {digest:016x} .incbin \"nothing\""
    )?;
    out.flush()?;
    Ok(process::end_like(status))
}

/// Of a line such as `# 12 "a.h" 2`, in which clang writes a byte that is not printable in octal.
fn file_of_line_marker(line: &[u8]) -> Option<PathBuf> {
    let line = line.strip_prefix(b"# ")?;
    let mut rest = &line[memchr::memchr(b'"', line)? + 1..];
    let mut name = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'"', ..] | [] => return Some(OsString::from_vec(name).into()),
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                rest @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        name.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_marker_names_its_file() {
        let file = |line: &str| file_of_line_marker(line.as_bytes());
        assert_eq!(file(r#"# 12 "a b.h" 2"#), Some("a b.h".into()));
        assert_eq!(
            file(r#"# 1 "caf\303\251/\"\\\t.h""#),
            Some("café/\"\\\t.h".into())
        );
        assert_eq!(file(r#"#pragma message "a.h""#), None);
    }
}
