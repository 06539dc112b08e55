//! The streams that are being captured into graphs. A wait for all of a context's work spoils them.

use crate::cuda::bindings::{CuContext, CuStream, Queries};
use crate::os::threads::{Guard, lock};
use std::sync::Mutex;

/// A stream as the program names it. Each thread means another by a default stream's handle.
#[derive(Clone, Copy, PartialEq)]
pub struct Stream(usize);

struct Capture {
    stream: Stream,
    /// The stream's context and its id, if the driver could tell. A capture ends with its context.
    context: Option<(CuContext, u64)>,
}

/// A capture is listed from before it begins until after it has ended. It is listed twice if we see
/// both a CUDA runtime's call and the driver's.
pub struct Captures(Vec<Capture>);

/// No capture can begin while this is held.
pub fn locked() -> Guard<'static, Captures> {
    static CAPTURES: Mutex<Captures> = Mutex::new(Captures(Vec::new()));
    lock(&CAPTURES)
}

impl Stream {
    pub fn new(handle: usize) -> Self {
        /// `CU_STREAM_PER_THREAD`.
        const LAST_DEFAULT: usize = 2;
        thread_local!(static THREAD: u8 = const { 0 });
        match handle {
            0..=LAST_DEFAULT => Self(THREAD.with(|own| (&raw const *own).addr())),
            _ => Self(handle),
        }
    }
}

impl Captures {
    pub fn begin(&mut self, driver: &dyn Queries, stream: Stream, handle: CuStream) {
        let with_id = |context| Ok((context, driver.context_id(context)?));
        let context = driver.context_of(handle).and_then(with_id).ok();
        self.0.push(Capture { stream, context });
    }

    pub fn count(&self, stream: Stream) -> usize {
        let of_stream = |capture: &&Capture| capture.stream == stream;
        self.0.iter().filter(of_stream).count()
    }

    /// Takes the stream's oldest `count` off the list. Another thread may have begun the next already.
    pub fn end(&mut self, stream: Stream, mut count: usize) {
        self.0.retain(|capture| {
            let ends = capture.stream == stream && count > 0;
            count -= usize::from(ends);
            !ends
        });
    }

    /// A capture can spread to any context's streams, so one anywhere counts.
    pub fn any(&mut self, driver: &dyn Queries) -> bool {
        let exists = |(context, id)| driver.context_id(context) == Ok(id);
        self.0.retain(|capture| capture.context.is_none_or(exists));
        !self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::source::fake_driver::*;

    #[test]
    fn a_capture_ends_with_its_own_stream_or_context() {
        let (mut driver, mut captures) = (FakeDriver::default(), Captures(Vec::new()));
        driver.create(GREEN);
        let streams = [10, 20].map(Stream::new);
        for stream in [streams[0], streams[1], streams[0]] {
            captures.begin(&driver, stream, CuStream::default());
        }
        captures.end(streams[0], captures.count(streams[0]));
        assert_eq!(streams.map(|stream| captures.count(stream)), [0, 1]);
        assert!(captures.any(&driver));
        driver.destroy(GREEN);
        driver.create(GREEN);
        assert!(!captures.any(&driver));
    }

    #[test]
    fn each_thread_has_one_default_stream() {
        let others = std::thread::spawn(|| Stream::new(2)).join().unwrap();
        assert!(Stream::new(0) == Stream::new(2) && Stream::new(2) != others);
    }
}
