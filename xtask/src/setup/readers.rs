//! The programs that CI jobs feed our reports to, for the tests of the formats.

use super::apt::{self, Suite, Take};
use super::{cached, pypi};
use crate::process::output_of;
use anyhow::Result;
use gpu_pgo_toolchain::files::{replace, replace_executable};
use gpu_pgo_toolchain::process::quote;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Neither Debian nor conda-forge has it.
const PYCOBERTURA: &str = "pycobertura==4.1.0";
/// What lcov 2 needs, taken from the system's suite so that it fits the system's Perl.
const PERL_MODULES: [&str; 3] = [
    "libcapture-tiny-perl",
    "libdatetime-perl",
    "libtimedate-perl",
];
/// In each prefix, the script that starts its program.
const LAUNCHER: &str = "launch";

/// The programs, each after the variable that names it.
pub fn all() -> Result<[(&'static str, PathBuf); 4]> {
    let prefixes = [
        ("GENHTML_1", cached("lcov-1", "lcov 1", old_lcov)?),
        ("GENHTML_2", cached("lcov-2", "lcov 2", new_lcov)?),
        (
            "PYCOBERTURA",
            cached("pycobertura", "pycobertura", pycobertura)?,
        ),
        (
            "DIFF_COVER",
            cached("diff-cover", "diff-cover", diff_cover)?,
        ),
    ];
    Ok(prefixes.map(|(name, prefix)| (name, prefix.join(LAUNCHER))))
}

fn write_launcher(prefix: &Path, command: &str) -> Result<()> {
    let script = format!("#!/bin/sh\nprefix={}\n{command} \"$@\"\n", quote(prefix));
    replace_executable(&prefix.join(LAUNCHER), script)
}

fn old_lcov(prefix: &Path) -> Result<()> {
    apt::unpack(
        apt::suite_with("lcov", "1")?,
        &["lcov"],
        Take::Alone,
        prefix,
    )?;
    write_launcher(prefix, r#"exec "$prefix/usr/bin/genhtml""#)
}

fn new_lcov(prefix: &Path) -> Result<()> {
    apt::unpack(
        apt::suite_with("lcov", "2")?,
        &["lcov"],
        Take::Alone,
        prefix,
    )?;
    apt::unpack(Suite::System, &PERL_MODULES, Take::WithDependencies, prefix)?;
    // The library asks a script for its version, by the path that it would have if installed.
    let (library, scripts) = (
        prefix.join("usr/share/perl5/lcovutil.pm"),
        "/usr/share/lcov/",
    );
    let text = fs::read_to_string(&library)?;
    replace(
        &library,
        text.replace(
            &format!("`{scripts}"),
            &format!("`{}{scripts}", quote(prefix)),
        ),
    )?;
    write_launcher(
        prefix,
        r#"for compiled in "$prefix"/usr/lib/*/perl5/*; do :; done
exec /usr/bin/perl -I"$prefix/usr/share/perl5" -I"$compiled" "$prefix/usr/bin/genhtml""#,
    )
}

fn pycobertura(prefix: &Path) -> Result<()> {
    pypi::install(PYCOBERTURA, prefix)?;
    let ask = ["-c", "import sys; print(sys.executable)"];
    let python = quote(output_of(Command::new("python3").args(ask))?.trim_end());
    write_launcher(
        prefix,
        &format!(r#"PYTHONPATH=$prefix exec {python} "$prefix/bin/pycobertura""#),
    )
}

fn diff_cover(prefix: &Path) -> Result<()> {
    apt::unpack(
        Suite::System,
        &["diff-cover"],
        Take::WithDependencies,
        prefix,
    )?;
    write_launcher(
        prefix,
        r#"PYTHONPATH=$prefix/usr/lib/python3/dist-packages exec "$prefix/usr/bin/diff-cover""#,
    )
}
