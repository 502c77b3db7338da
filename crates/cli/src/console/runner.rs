//! The thread that starts and stops the show's process, and starts it again after a crash.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use cyclorama::remote::{Ending, LogLevel, LogRecord};

use super::context::Context;
use super::process::ShowProcess;
use super::state::Phase;
use super::storage::Owner;

/// How often the thread checks whether the show has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_EVENTS: usize = 64;
/// The wait before each restart in a row. Together they outlast the time for which hosts hold a dead show's displays.
const RESTART_DELAYS: [Duration; 4] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(2), Duration::from_secs(4)];
/// A crash after this long is not counted with those before it.
const STABLE_TIME: Duration = Duration::from_secs(60);

pub enum Event {
    /// Start a process for the state's program, unless one runs.
    Start,
    /// Replace the process that runs, if one does.
    Restart,
    /// End the process of a show that the state has stopped.
    Stop,
    /// Stop the show, and then end the thread.
    Shutdown,
}

#[derive(Debug, thiserror::Error)]
#[error("the console is busy; try again")]
pub struct Busy;

pub struct RunnerHandle(SyncSender<Event>);

impl RunnerHandle {
    /// The events are for [`run`].
    pub fn new() -> (Self, Receiver<Event>) {
        let (sender, events) = sync_channel(MAX_EVENTS);
        (Self(sender), events)
    }

    pub fn try_send(&self, event: Event) -> Result<(), Busy> {
        self.0.try_send(event).map_err(|_| Busy)
    }

    /// Stops the show, and then ends the thread. Unlike `try_send`, this waits for room in the queue.
    pub fn shut_down(&self) {
        self.0.send(Event::Shutdown).ok();
    }
}

/// Returns once the show has ended after [`RunnerHandle::shut_down`].
pub fn run(context: &Context, events: &Receiver<Event>) {
    let runner =
        Runner { context, process: None, drawing_since: None, start_at: None, restarts: 0, is_shutting_down: false };
    runner.run(events);
}

struct Runner<'a> {
    context: &'a Context,
    process: Option<ShowProcess>,
    /// When that process was first seen to have drawn.
    drawing_since: Option<Instant>,
    /// When the next process starts, once the present one has ended.
    start_at: Option<Instant>,
    /// How often in a row the process has been started again after a crash.
    restarts: usize,
    is_shutting_down: bool,
}

impl Runner<'_> {
    fn run(mut self, events: &Receiver<Event>) {
        while self.process.is_some() || !self.is_shutting_down {
            match events.recv_timeout(POLL_INTERVAL) {
                Ok(event) => self.handle(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let ending = self.process.as_mut().and_then(ShowProcess::poll_ending);
            if self.drawing_since.is_none() && self.context.state.lock().phase == Phase::Running {
                self.drawing_since = Some(Instant::now());
                self.context.hub.iter().for_each(|hub| hub.forget_earlier_values());
            }
            if let Some(ending) = ending {
                self.process = None;
                self.on_ended(&ending);
            }
            if self.process.is_none() && self.start_at.take_if(|at| *at <= Instant::now()).is_some() {
                self.start();
            }
        }
    }

    fn handle(&mut self, event: Event) {
        let is_live = self.context.state.lock().is_live();
        match event {
            Event::Start | Event::Restart if self.is_shutting_down => {}
            Event::Start if is_live => {}
            Event::Start => {
                self.restarts = 0;
                self.start_at = Some(Instant::now());
            }
            Event::Restart if self.process.is_none() || !is_live => {}
            Event::Restart => {
                self.start_at = Some(Instant::now());
                self.stop_process();
            }
            Event::Stop => self.stop_for_good(),
            Event::Shutdown => {
                self.is_shutting_down = true;
                self.stop_for_good();
            }
        }
    }

    fn stop_for_good(&mut self) {
        self.start_at = None;
        self.stop_process();
        if self.process.is_none() {
            self.context.state.lock().phase = Phase::Stopped;
        }
    }

    fn stop_process(&mut self) {
        if let Some(process) = &mut self.process {
            self.context.state.lock().phase = Phase::Stopping;
            process.stop();
        }
    }

    fn on_ended(&mut self, ending: &Ending) {
        let drawn_for = self.drawing_since.take().map(|since| since.elapsed());
        let mut state = self.context.state.lock();
        state.end_process(ending);
        if self.start_at.is_some() {
            return;
        }
        if state.phase == Phase::Stopping {
            // The operator may have chosen the next program already, whose event is on its way.
            state.phase = Phase::Stopped;
            return;
        }
        let Ending::Failed { message } = ending else { return state.stop() };
        // A show that cannot start at all needs the operator.
        if drawn_for.is_none() && self.restarts == 0 {
            return state.fail(None);
        }

        state.count_crash();
        if drawn_for.is_some_and(|time| time >= STABLE_TIME) {
            self.restarts = 0;
        }
        let Some(&delay) = RESTART_DELAYS.get(self.restarts) else {
            let crashes = self.restarts + 1;
            return state
                .fail(Some(format!("it was given up after {crashes} crashes in a row. At the last, {message}")));
        };
        self.restarts += 1;
        self.start_at = Some(Instant::now() + delay);
        state.phase = Phase::Restarting;
        state.log(LogRecord::new(LogLevel::Warning, format!("the show starts again in {delay:?}")));
    }

    fn start(&mut self) {
        let Context { state, template, storage, .. } = self.context;
        self.context.read_site_again();
        let is_blacked_out = state.lock().is_blacked_out;
        let pattern = template.test_pattern(state.lock().controls);
        let command = template.show_command(is_blacked_out, pattern, storage.options(&Owner::Show));
        match ShowProcess::spawn(command, pattern, state) {
            Ok(process) => self.process = Some(process),
            Err(cause) => {
                let cause = cyclorama_files::without_error_numbers(cause);
                state.lock().fail(Some(format!("cannot start the program: {cause}; was it moved?")));
            }
        }
    }
}
