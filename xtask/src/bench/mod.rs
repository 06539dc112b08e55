//! `cargo xtask bench`: every figure is a ratio between things measured in one run.

mod host;
mod kernels;
mod wrapper;

use anyhow::{Result, bail};

pub fn run(arguments: &[String]) -> Result<()> {
    let Some((name, rest)) = arguments.split_first() else {
        host::run(&[])?;
        return wrapper::run(&[]);
    };
    match name.as_str() {
        "host" => host::run(rest),
        "kernels" => kernels::run(rest),
        "wrapper" => wrapper::run(rest),
        unknown => bail!("unknown benchmark `{unknown}`; there are host, kernels and wrapper"),
    }
}
