//! The thread that starts and stops shows, one at a time.

use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use cyclorama::remote::{Ending, Request};

use super::process::ShowProcess;
use super::state::{Phase, SharedState};

/// How often the thread checks whether the show has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_EVENTS: usize = 64;

/// A show that is to be started.
pub struct Launch {
    /// The name of the model, or `None` for the demo scene.
    pub model: Option<String>,
    pub command: Command,
}

pub enum Event {
    /// Start a show in place of the one that runs.
    Start(Box<Launch>),
    Stop,
    /// Pass a request on to the show that runs.
    Forward(Request),
    /// Stop the show, and then end the thread.
    Shutdown,
}

/// The runner has too many events waiting to take another.
pub struct Busy;

#[derive(Clone)]
pub struct RunnerHandle(SyncSender<Event>);

impl RunnerHandle {
    pub fn spawn(state: SharedState) -> (Self, JoinHandle<()>) {
        let (sender, events) = sync_channel(MAX_EVENTS);
        let runner = Runner { state, show: None, next: None, is_shutting_down: false, carried_over: Vec::new() };
        (Self(sender), std::thread::spawn(move || runner.run(&events)))
    }

    pub fn try_send(&self, event: Event) -> Result<(), Busy> {
        self.0.try_send(event).map_err(|_| Busy)
    }

    /// Stops the show, and then ends the thread. Unlike `try_send`, this waits for room in the queue.
    pub fn shut_down(&self) {
        self.0.send(Event::Shutdown).ok();
    }
}

struct Runner {
    state: SharedState,
    show: Option<ShowProcess>,
    /// The show that starts once the running one has ended.
    next: Option<Box<Launch>>,
    is_shutting_down: bool,
    /// The requests that give the next show the blackout and the balancer of the last.
    carried_over: Vec<Request>,
}

impl Runner {
    fn run(mut self, events: &Receiver<Event>) {
        while self.show.is_some() || !self.is_shutting_down {
            match events.recv_timeout(POLL_INTERVAL) {
                Ok(event) => self.handle(event),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if let Some(ending) = self.show.as_mut().and_then(ShowProcess::poll_ending) {
                self.show = None;
                self.state.lock().end_show(ending);
            }
            if self.show.is_none()
                && let Some(launch) = self.next.take()
            {
                self.start(*launch);
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Forward(request) => {
                if let Some(show) = &mut self.show {
                    show.send(request);
                }
            }
            Event::Start(_) if self.is_shutting_down => {}
            Event::Start(launch) => self.replace_show(Some(launch)),
            Event::Stop => self.replace_show(None),
            Event::Shutdown => {
                self.is_shutting_down = true;
                self.replace_show(None);
            }
        }
    }

    fn replace_show(&mut self, next: Option<Box<Launch>>) {
        self.remember_controls();
        self.next = next;
        if let Some(show) = &mut self.show {
            self.state.lock().phase = Phase::Stopping;
            show.stop();
        }
    }

    /// A blackout and the balancer last through a change of model, even to one that fails to open. They do not last
    /// through a stop.
    fn remember_controls(&mut self) {
        let state = self.state.lock();
        if state.phase == Phase::Stopped {
            self.carried_over.clear();
        } else if let Some(controls) = state.controls() {
            self.carried_over.clear();
            if controls.blackout {
                self.carried_over.push(Request::Blackout(true));
            }
            self.carried_over.push(Request::Balance(controls.balance));
        }
    }

    fn start(&mut self, launch: Launch) {
        let number = self.state.lock().begin_show(launch.model);
        match ShowProcess::spawn(launch.command, number, &self.state) {
            Ok(mut show) => {
                self.state.lock().pid = Some(show.pid());
                for request in &self.carried_over {
                    show.send(request.clone());
                }
                self.show = Some(show);
            }
            Err(cause) => {
                let cause = cyclorama_files::without_error_numbers(cause);
                let message = format!("cannot start the program: {cause}; was it moved?");
                self.state.lock().end_show(Ending::Failed { message });
            }
        }
    }
}
