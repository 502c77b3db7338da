//! The thread that has FFmpeg receive a live source, and starts that again whenever the source has stopped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::card::card;
use super::{LiveAddress, Shared};
use crate::ffmpeg::{PictureStream, Process, picture_output};
use crate::frame::{Frame, Pool};
use crate::{Error, lock};

/// How often the thread looks whether the source has been closed.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A source that has sent nothing for this long is replaced by its card.
const CARD_TIMEOUT: Duration = Duration::from_secs(2);
/// A source that has sent nothing for this long is dialled again. It must allow for the time between two keyframes.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

struct Receiver {
    address: LiveAddress,
    shared: Arc<Shared>,
    pool: Pool,
    frame_count: u64,
    shows_card: bool,
    /// Whether people have been told that there is no signal.
    has_warned: bool,
}

/// Fails only if FFmpeg cannot be started.
pub(super) fn start(address: LiveAddress, shared: Arc<Shared>) -> Result<(), Error> {
    let mut receiver =
        Receiver { address, shared, pool: Pool::default(), frame_count: 0, shows_card: false, has_warned: false };
    receiver.show_card();
    let (started, outcome) = flume::bounded(1);
    std::thread::spawn(move || match receiver.dial() {
        Ok(first) => {
            started.send(Ok(())).ok();
            receiver.run(first);
        }
        Err(cause) => drop(started.send(Err(cause))),
    });
    outcome.recv().expect("the thread answers")
}

impl Receiver {
    fn dial(&self) -> Result<(Process, PictureStream), Error> {
        let output = picture_output("0:v:0", "", |layout| !layout.has_alpha);
        let (process, pipes) = Process::ffmpeg("info", self.address.input().then(output))?;
        Ok((process, PictureStream::new(pipes, self.pool.clone(), self.address.secret())))
    }

    fn run(&mut self, first: (Process, PictureStream)) {
        let mut dialled = Ok(first);
        while let Err(cause) = dialled.and_then(|(_process, pictures)| self.receive(pictures)) {
            self.lose_signal(&cause);
            std::thread::sleep(RETRY_INTERVAL);
            if self.is_closed() {
                return;
            }
            dialled = self.dial();
        }
    }

    /// Returns when the source has been closed, or else with the reason why it has stopped.
    fn receive(&mut self, mut pictures: PictureStream) -> Result<(), Error> {
        let mut last_picture_at = Instant::now();
        let mut awaits_call = self.address.is_listener();
        while !self.is_closed() {
            match pictures.next(POLL_INTERVAL) {
                Ok(Some(picture)) => {
                    last_picture_at = Instant::now();
                    awaits_call = false;
                    pictures.errors.take();
                    self.show(picture.frame);
                }
                Ok(None) => {
                    return Err(pictures.errors.take().map_or(Error::Unsuitable("it has ended".into()), Error::Ffmpeg));
                }
                Err(Error::Silent(_)) if last_picture_at.elapsed() < CARD_TIMEOUT => {}
                Err(Error::Silent(_)) if awaits_call || last_picture_at.elapsed() < SILENCE_TIMEOUT => {
                    if !self.shows_card {
                        self.lose_signal(&Error::Silent(CARD_TIMEOUT));
                    }
                }
                Err(Error::Silent(_)) => return Err(Error::Silent(SILENCE_TIMEOUT)),
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        lock(&self.shared.state).is_closed
    }

    fn show(&mut self, frame: Frame) {
        if std::mem::take(&mut self.shows_card) {
            tracing::info!("{} sends {}x{} pixels", self.address, frame.format.size.x, frame.format.size.y);
            self.has_warned = false;
        }
        self.publish(frame, true);
    }

    fn lose_signal(&mut self, cause: &Error) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("{} has no signal, and is tried again until it has: {cause}", self.address);
        }
        self.show_card();
        lock(&self.shared.state).has_answered = true;
        self.shared.changed.notify_all();
    }

    fn show_card(&mut self) {
        let last = lock(&self.shared.state).format;
        if !self.shows_card
            && let Ok(card) = card(&self.address, last, &self.pool)
        {
            self.shows_card = true;
            self.publish(card, false);
        }
    }

    fn publish(&mut self, frame: Frame, is_picture: bool) {
        let mut state = lock(&self.shared.state);
        if is_picture {
            state.format = Some(frame.format);
            state.has_answered = true;
        }
        state.received = Some((self.frame_count, frame.into()));
        self.frame_count += 1;
        self.shared.changed.notify_all();
    }
}
