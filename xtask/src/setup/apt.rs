//! Debian's packages, fetched and unpacked by an apt that has its own state.

use super::cache;
use crate::folders::entries;
use crate::process::output_of;
use anyhow::{Context, Result, bail};
use gpu_pgo_toolchain::process::{capture, find_program};
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// Set-ups that follow each other share their lists. Older lists may name files that are gone.
const LISTS_LAST: Duration = Duration::from_secs(3600);

/// The programs of all but `System` need their suite's own, newer, C library.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Suite {
    /// The machine's own package sources; what is installed already is not fetched as a dependency.
    System,
    Sid,
    /// Only an addition to sid.
    Experimental,
    /// Debian 13, which keeps releases that sid has dropped.
    Trixie,
}

impl Suite {
    fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Sid => "sid",
            Self::Experimental => "experimental",
            Self::Trixie => "trixie",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Take {
    Alone,
    WithDependencies,
}

/// Debian does not offer a package, or not the release of it that was asked for.
#[derive(Debug)]
pub struct Gone(String);

impl fmt::Display for Gone {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Gone {}

/// The machine's Debian mirror. It is read from the sources, as the lists may never have been fetched.
fn mirror() -> Result<String> {
    let format = ["--no-release-info", "--format", "$(REPO_URI)"];
    let uris = output_of(Command::new("apt-get").arg("indextargets").args(format))?;
    uris.lines()
        .find(|uri| uri.trim_end_matches('/').ends_with("/debian"))
        .map(str::to_owned)
        .context("apt's sources name no Debian mirror")
}

/// Fresh lists of one suite's packages, which no other process changes while this lives.
struct Lists {
    suite: Suite,
    state: PathBuf,
    _lock: File,
}

impl Lists {
    fn open(suite: Suite, wanted: &[&str]) -> Result<Self> {
        if find_program("apt-get").is_none() {
            let wanted = wanted.join(", ");
            bail!("{wanted} must be installed by hand, since this system has no apt-get");
        }
        let state = cache()?.join("apt").join(suite.name());
        fs::create_dir_all(state.join("lists/partial"))?;
        let lock = File::create(state.join("lock"))?;
        lock.lock()?;
        let stamp = state.join("updated");
        let age = fs::metadata(&stamp).and_then(|stamp| stamp.modified());
        let lists = Self {
            suite,
            state,
            _lock: lock,
        };
        if !age.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LISTS_LAST)) {
            lists.update()?;
            fs::write(stamp, suite.name())?;
        }
        Ok(lists)
    }

    fn update(&self) -> Result<()> {
        let suites = match self.suite {
            Suite::System => &[][..],
            Suite::Experimental => &[Suite::Sid, Suite::Experimental],
            _ => &[self.suite],
        };
        let mut sources = String::new();
        for suite in suites {
            let (mirror, suite) = (mirror()?, suite.name());
            sources += &format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n");
        }
        fs::write(self.state.join("sources.list"), sources)?;
        let only_packages = [
            "-oAcquire::Languages=none",
            "-oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
            "-oAPT::Update::Error-Mode=any",
        ];
        capture(self.command("apt-get").args(only_packages).arg("update"))?;
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut apt = Command::new(program);
        let mut set = |key: &str, value: &Path| {
            apt.arg(format!("-o{key}={}", value.display()));
        };
        set("Dir::State::Lists", &self.state.join("lists"));
        set("Dir::Cache", &self.state);
        set("Dir::Cache::pkgcache", Path::new("pkgcache.bin"));
        if self.suite != Suite::System {
            set("Dir::Etc::SourceList", &self.state.join("sources.list"));
            set("Dir::Etc::SourceParts", Path::new("/dev/null"));
            set("Dir::State::status", Path::new("/dev/null"));
        }
        apt.args(["-oDebug::NoLocking=1", "-oAcquire::Retries=3"]);
        apt
    }

    /// Each version of `packages` that is on offer, after its package's name.
    fn offers(&self, packages: &[&str]) -> Result<Vec<(String, String)>> {
        let table = output_of(self.command("apt-cache").arg("madison").args(packages))?;
        let offer = |row: &str| {
            let mut cells = row.split('|').map(|cell| cell.trim().to_owned());
            cells.next().zip(cells.next())
        };
        Ok(table.lines().filter_map(offer).collect())
    }
}

/// Whether Debian's `version` is of `release`, as `1:7.2.4-1` is of `7` and of `7.2`.
fn is_of_release(version: &str, release: &str) -> bool {
    let upstream = version.split_once(':').map_or(version, |(_, rest)| rest);
    (upstream.strip_prefix(release))
        .is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
}

/// The suite whose newest `package` is of `release`, or else the error [`Gone`].
pub fn suite_with(package: &str, release: &str) -> Result<Suite> {
    let mut others = Vec::new();
    for suite in [
        Suite::System,
        Suite::Sid,
        Suite::Experimental,
        Suite::Trixie,
    ] {
        let offers = Lists::open(suite, &[package])?.offers(&[package])?;
        match offers.first() {
            Some((_, version)) if is_of_release(version, release) => return Ok(suite),
            Some((_, version)) => others.push(format!("; {} has {version}", suite.name())),
            None => {}
        }
    }
    let others = others.concat();
    bail!(Gone(format!(
        "no suite of Debian has the package {package} in release {release}{others}"
    )))
}

/// The suite that has HIP `release`, and the rocPRIM that belongs to it, or else the error [`Gone`].
pub fn suite_with_rocm(release: &str) -> Result<Suite> {
    let (suite, package) = (suite_with("libamdhip64-dev", release)?, "librocprim-dev");
    let offers = Lists::open(suite, &[package])?.offers(&[package])?;
    match offers.first() {
        Some((_, version)) if !is_of_release(version, release) => bail!(Gone(format!(
            "Debian's {} suite has HIP {release}, but {package} {version}",
            suite.name()
        ))),
        _ => Ok(suite),
    }
}

/// Whether the machine's own package sources have `package`.
pub fn system_offers(package: &str) -> Result<bool> {
    let offers = Lists::open(Suite::System, &[package])?.offers(&[package])?;
    Ok(!offers.is_empty())
}

/// Fetches `packages` and unpacks them into `prefix`. For one that `suite` lacks the error is [`Gone`].
pub fn unpack(suite: Suite, packages: &[&str], take: Take, prefix: &Path) -> Result<()> {
    let lists = Lists::open(suite, packages)?;
    let offers = lists.offers(packages)?;
    let mut missing = packages.to_vec();
    missing.retain(|package| offers.iter().all(|(name, _)| name != package));
    if !missing.is_empty() {
        let (missing, suite) = (missing.join(", "), suite.name());
        bail!(Gone(format!("Debian's {suite} suite lacks {missing}")));
    }

    eprintln!("  fetching {}", packages.join(" "));
    let archives = tempfile::tempdir_in(cache()?)?;
    let archives = archives.path();
    fs::create_dir(archives.join("partial"))?;
    let mut apt = lists.command("apt-get");
    apt.arg(format!("-oDir::Cache::archives={}", archives.display()));
    if suite == Suite::Experimental {
        apt.args(["-t", suite.name()]);
    }
    match take {
        Take::Alone => apt.arg("download"),
        Take::WithDependencies => apt
            .args(["install", "-y", "--reinstall"])
            .args(["--download-only", "--no-install-recommends"]),
    };
    capture(apt.args(packages).current_dir(archives))?;
    drop(lists);

    let mut files = entries(archives)?;
    files.retain(|file| file.extension().is_some_and(|ending| ending == "deb"));
    eprintln!("  unpacking {} packages", files.len());
    fs::create_dir_all(prefix)?;
    for file in files {
        capture(Command::new("dpkg").arg("-x").arg(file).arg(prefix))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_of_release;

    #[test]
    fn a_release_is_whole_numbers_at_the_start_of_a_version() {
        assert!(is_of_release("7.2.4-1~exp2", "7.2"));
        assert!(is_of_release("1:24~++20261025+7e3c-1~exp1", "24"));
        assert!(is_of_release("1:18.1.8-18+b1", "18"));
        assert!(!is_of_release("7.20.0-1", "7.2"));
        assert!(!is_of_release("6.4.3-5", "7.2"));
        assert!(!is_of_release("1:18.1.8-18", "1"));
    }
}
