//! A thread for a call that may block, so that the caller need not wait for long.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// Makes one call at a time. A result is waited for only if the call before was quick, so calls that have turned slow
/// cost the caller a single timeout.
pub(super) struct Worker<Argument, Output> {
    arguments: Sender<Argument>,
    results: Receiver<Timed<Output>>,
    timeout: Duration,
    is_pending: bool,
    is_slow: bool,
}

struct Timed<T> {
    value: T,
    duration: Duration,
}

impl<Argument: Send + 'static, Output: Send + 'static> Worker<Argument, Output> {
    pub fn new(timeout: Duration, mut call: impl FnMut(Argument) -> Output + Send + 'static) -> Self {
        let (arguments, argument_receiver) = channel();
        let (result_sender, results) = channel();
        std::thread::spawn(move || {
            for argument in argument_receiver {
                let begun = Instant::now();
                let value = call(argument);
                result_sender.send(Timed { value, duration: begun.elapsed() }).ok();
            }
        });
        Self { arguments, results, timeout, is_pending: false, is_slow: false }
    }

    /// Whether a call has been started whose result has not been taken.
    pub fn is_pending(&self) -> bool {
        self.is_pending
    }

    /// Starts a call, unless one is pending.
    pub fn start(&mut self, argument: Argument) {
        if !self.is_pending {
            self.is_pending = self.arguments.send(argument).is_ok();
        }
    }

    /// Returns the pending call's result, or `None` if it does not come in time.
    pub fn take_result(&mut self) -> Option<Output> {
        let timeout = if self.is_slow { Duration::ZERO } else { self.timeout };
        let Ok(result) = self.results.recv_timeout(timeout) else {
            self.is_slow = true;
            return None;
        };
        self.is_pending = false;
        self.is_slow = result.duration > self.timeout;
        Some(result.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_call_is_waited_for_once_and_again_only_when_it_is_prompt() {
        let timeout = Duration::from_millis(300);
        let (unblock, blocked) = channel();
        let mut worker = Worker::new(timeout, move |()| blocked.recv().unwrap_or(0));
        let finish_call = |worker: &mut Worker<(), u32>, number| {
            unblock.send(number).unwrap();
            worker.start(());
            assert_eq!(std::iter::repeat_with(|| worker.take_result()).flatten().next(), Some(number));
        };
        // Waiting each time would take an hour.
        for _ in 0..12_000 {
            worker.start(());
            assert_eq!(worker.take_result(), None);
        }
        std::thread::sleep(timeout);
        finish_call(&mut worker, 1);
        assert!(worker.is_slow && !worker.is_pending());
        finish_call(&mut worker, 2);
        assert!(!worker.is_slow);
    }
}
