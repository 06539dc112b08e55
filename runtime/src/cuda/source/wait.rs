//! Waits for the kernels in one context. No lock is held between two looks.

use super::captures;
use super::load::Place;
use super::trouble::Trouble;
use super::visit::Visitor;
use crate::cuda::bindings::abi::CUDA_ERROR_NOT_SUPPORTED;
use crate::cuda::bindings::{Driver, Entered, Mark};
use crate::log::note;
use std::time::{Duration, Instant};

/// What a wait is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// All streams, even if that spoils a capture, which could not be ended anyway.
    AllAtAnyCost,
    /// All streams, or none while one is being captured.
    All,
    /// The default stream and those that synchronise with it. That spoils no capture, even an unseen one.
    DefaultStream,
}

#[derive(Clone, Copy)]
enum Progress {
    Unmarked(Reach),
    ShortOf(Mark),
    Done,
}

/// Says whether the kernels finished in time. Any other failure is left for the copy to find and report.
/// `can_enter` is asked under the right to visit.
pub fn for_kernels(
    driver: &'static Driver,
    place: Place,
    reach: Reach,
    deadline: Instant,
    can_enter: &dyn Fn() -> bool,
) -> bool {
    let (mut progress, mut pause) = (Progress::Unmarked(reach), Duration::from_micros(20));
    loop {
        let is_last = Instant::now() >= deadline;
        let mut visitor = Visitor::new(driver);
        let look = move |context: &Entered| {
            let progress = look(context, progress)?;
            if let (Progress::ShortOf(mark), true) = (progress, is_last) {
                context.discard(mark);
            }
            Ok(progress)
        };
        progress = match can_enter().then(|| visitor.visit(place.context, look)) {
            None | Some(Err(_) | Ok(Progress::Done)) => return true,
            Some(Ok(_)) if is_last => return false,
            Some(Ok(progress)) => progress,
        };
        drop(visitor);
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(5));
    }
}

fn look(context: &Entered, progress: Progress) -> Result<Progress, Trouble> {
    let mark = match progress {
        Progress::Done => return Ok(progress),
        Progress::ShortOf(mark) => mark,
        Progress::Unmarked(reach) => {
            let mut captures = captures::locked();
            if reach != Reach::AllAtAnyCost && captures.any(context.driver) {
                note!("Not waiting for CUDA kernels, since that would end a stream capture");
                return Ok(Progress::Done);
            }
            match (reach != Reach::DefaultStream).then(|| context.mark()) {
                Some(Err(CUDA_ERROR_NOT_SUPPORTED)) | None => {
                    return Ok(match context.is_default_stream_busy() {
                        true => progress,
                        false => Progress::Done,
                    });
                }
                Some(mark) => mark?,
            }
        }
    };
    if context.is_short_of(mark) {
        return Ok(Progress::ShortOf(mark));
    }
    context.discard(mark);
    Ok(Progress::Done)
}
