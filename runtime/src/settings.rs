//! The settings in the environment. They are read once, while the first module is being loaded.

use crate::log::{self, warning};
use gpu_pgo_contract::variables;
use once_cell::race::OnceBox;
use std::env::var_os;
use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_WAIT: Duration = Duration::from_secs(10);
const DEFAULT_LOCK_WAIT: Duration = Duration::from_secs(60);
/// A year: keeps every deadline within what a clock can hold.
const MOST_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

pub struct Settings {
    /// Whether `GPU_PGO_PASS` allows each of the two ways to find an AMD image.
    pub hsa_pass: bool,
    pub shadow_pass: bool,
    /// How long a drain waits for running kernels.
    pub wait: Duration,
    /// How long a write waits for another process's lock.
    pub lock_wait: Duration,
    /// The time between periodic drains, if they are wanted.
    pub interval: Option<Duration>,
    /// Where code objects that were compiled at run time are kept.
    pub save_images: Option<PathBuf>,
    /// Whether launch values are written.
    pub keeps_values: bool,
}

pub fn get() -> &'static Settings {
    static SETTINGS: OnceBox<Settings> = OnceBox::new();
    SETTINGS.get_or_init(|| Box::new(read()))
}

fn read() -> Settings {
    log::set_verbose(var_os("LLVM_PROFILE_VERBOSE").is_some());
    let passes = parsed("GPU_PGO_PASS", "hsa, shadow or both", |text| match text {
        "hsa" => Some((true, false)),
        "shadow" => Some((false, true)),
        "both" => Some((true, true)),
        _ => None,
    });
    let (hsa_pass, shadow_pass) = passes.unwrap_or((true, true));
    let time = |name| parsed(name, "a number of seconds, such as 30 or 0.5", seconds);
    Settings {
        hsa_pass,
        shadow_pass,
        wait: time("GPU_PGO_WAIT").unwrap_or(DEFAULT_WAIT),
        lock_wait: time("GPU_PGO_LOCK_WAIT").unwrap_or(DEFAULT_LOCK_WAIT),
        interval: time(variables::INTERVAL).filter(|interval| !interval.is_zero()),
        save_images: var_os(variables::SAVE_IMAGES)
            .filter(|name| !name.is_empty())
            .map(PathBuf::from),
        keeps_values: parsed(variables::VALUES, "0 or 1", variables::switch).unwrap_or(true),
    }
}

fn parsed<T>(name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    let value = var_os(name).filter(|value| !value.is_empty())?;
    let value = value.to_string_lossy();
    parse(value.trim()).or_else(|| {
        warning!("ignoring {name}={value}: it takes {expected}");
        None
    })
}

/// Decimal seconds. Parsing a float would add 20 KiB to every program.
fn seconds(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let value = |digit: u8| f64::from(digit - b'0');
    let whole = whole
        .bytes()
        .fold(0.0, |sum, digit| sum * 10.0 + value(digit));
    let fraction = fraction
        .bytes()
        .rfold(0.0, |sum, digit| (sum + value(digit)) / 10.0);
    Some(Duration::from_secs_f64(
        (whole + fraction).min(MOST_SECONDS),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_decimal_and_bounded() {
        assert_eq!(seconds("30"), Some(Duration::from_secs(30)));
        assert_eq!(seconds("1.25"), Some(Duration::from_millis(1250)));
        assert_eq!(seconds(".5"), Some(Duration::from_millis(500)));
        assert_eq!(
            seconds(&"9".repeat(400)),
            Some(Duration::from_secs(31_536_000))
        );
        for bad in ["", ".", "-1", "1e3", "5s", "1.2.3"] {
            assert_eq!(seconds(bad), None, "{bad}");
        }
    }
}
