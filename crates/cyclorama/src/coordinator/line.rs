//! The show's end of its line to the console. Threads of its own wait on the socket, and only the latest of each kind
//! of news is kept, so a console that is slow or stopped costs the frames nothing.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Error;
use crate::remote::{self, News, Request};

const MOST_REQUESTS: usize = 256;

/// By display, and the status under `None`.
type Outbox = Mutex<BTreeMap<Option<String>, News>>;

pub(super) struct Line {
    pub requests: flume::Receiver<Request>,
    outbox: Arc<Outbox>,
    bell: flume::Sender<()>,
}

impl Line {
    pub fn open() -> Result<Self, Error> {
        let socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        socket.peer_addr().map_err(|_| format!("only \"cyclorama console\" can give {}", remote::OPTION))?;
        let (mut reader, (heard, requests)) = (BufReader::new(socket.try_clone()?), flume::bounded(MOST_REQUESTS));
        std::thread::spawn(move || {
            while let Some(request) = remote::receive(&mut reader) {
                // Waiting for room would keep the hanging up from being seen.
                heard.try_send(request).ok();
            }
            // As a signal, which also ends a show that is still loading.
            signal_hook::low_level::raise(signal_hook::consts::SIGTERM).ok();
        });
        let (outbox, (bell, rung)) = (Arc::<Outbox>::default(), flume::bounded(1));
        let posted = outbox.clone();
        std::thread::spawn(move || {
            rung.iter().try_for_each(|()| {
                let all = std::mem::take(&mut *posted.lock().unwrap_or_else(PoisonError::into_inner));
                all.values().try_for_each(|news| remote::send(&socket, news))
            })
        });
        Ok(Self { requests, outbox, bell })
    }

    /// Never waits.
    pub fn post(&self, news: News) {
        let subject = match &news {
            News::Status(_) => None,
            News::Thumbnail(display, _) => Some(display.clone()),
        };
        self.outbox.lock().unwrap_or_else(PoisonError::into_inner).insert(subject, news);
        self.bell.try_send(()).ok();
    }
}
