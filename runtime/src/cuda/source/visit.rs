//! Work inside a context, with a deadline.
//!
//! The driver's calls have no time limit. Loading code waits for every running kernel, and any call may
//! wait behind another thread's. So the work is done on a thread that we can leave behind.

use super::trouble::Trouble;
use crate::cuda::bindings::{CuContext, Driver, Entered};
use crate::failure::Failure;
use crate::os::threads::{Aside, Guard, lock};
use crate::settings;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A visit gets the time of `GPU_PGO_WAIT`, but at least this.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);

/// The visits that have outlasted their time, and go on.
type LeftBehind = Vec<(CuContext, Aside<()>)>;

/// The right to visit. The hooks take it before they let a load or a context be destroyed, and for
/// nothing else, so a drain holds up no other call of the program's.
pub struct Visitor {
    pub driver: &'static Driver,
    left_behind: Guard<'static, LeftBehind>,
}

impl Visitor {
    pub fn new(driver: &'static Driver) -> Self {
        static VISITS: Mutex<LeftBehind> = Mutex::new(Vec::new());
        let left_behind = lock(&VISITS);
        Self {
            driver,
            left_behind,
        }
    }

    pub fn visit<T: Send + 'static>(
        &mut self,
        context: CuContext,
        work: impl FnOnce(&Entered) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, Trouble> {
        let result = Arc::new(Mutex::new(None));
        let workers = result.clone();
        let work = move |entered: Result<&Entered, Trouble>| {
            let outcome = entered.and_then(work);
            *lock(&workers) = Some(outcome);
        };
        self.run(context, Box::new(work))?;
        let outcome = lock(&result).take();
        outcome.expect("the work has ended")
    }

    /// Apart from `visit`, so that there is one copy of it.
    #[allow(clippy::type_complexity)]
    fn run(
        &mut self,
        context: CuContext,
        work: Box<dyn FnOnce(Result<&Entered, Trouble>) + Send>,
    ) -> Result<(), Trouble> {
        let patience = settings::get().wait.max(LEAST_PATIENCE);
        // Threads must not pile up in a context that does not answer, nor may each load there cost the time again.
        for (context, earlier) in std::mem::take(&mut *self.left_behind) {
            let going_on = earlier.finish_by(Instant::now()).err();
            self.left_behind
                .extend(going_on.map(|work| (context, work)));
        }
        if self.left_behind.iter().any(|(stuck, _)| *stuck == context) {
            return Err(Trouble::NoAnswer(patience));
        }
        let (driver, is_abandoned) = (self.driver, Arc::new(AtomicBool::new(false)));
        let workers = is_abandoned.clone();
        let work = Aside::start(move || match Entered::new(driver, context, workers) {
            Ok(entered) => work(Ok(&entered)),
            Err(status) => work(Err(status.into())),
        });
        let work = work.map_err(Failure::from)?;
        work.finish_by(Instant::now() + patience).map_err(|work| {
            is_abandoned.store(true, Ordering::SeqCst);
            self.left_behind.push((context, work));
            Trouble::NoAnswer(patience)
        })
    }
}
