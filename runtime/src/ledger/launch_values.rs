//! Writes the launch values that an image has recorded since its last drain.

use super::image::{Image, copy};
use crate::failure::{Result, failure};
use crate::request::{Action, Request};
use crate::{modules, output, settings};
use gpu_pgo_contract::launch_values::file::File;
use gpu_pgo_contract::launch_values::table;

/// `last` is the image's table as it was then, and is replaced once what is new has been written.
pub fn settle(
    last: &mut Vec<u8>,
    image: &Image,
    fingerprint: u64,
    request: &Request,
) -> Result<()> {
    if !settings::get().keeps_values {
        return Ok(());
    }
    let bounds = image.bounds;
    let now = copy(image.memory, "launch values", &bounds.launch_values)?;
    let values = table::news(last, &now).map_err(|cause| failure!("{cause}"))?;
    if request.action == Action::Write && !values.0.is_empty() {
        let file = File {
            profile: None,
            values,
        };
        let destination = modules::destination(image.owner, bounds.pattern.as_deref());
        output::add(&destination, image.architecture, fingerprint, file)?;
    }
    *last = now;
    Ok(())
}
