//! Saving the pictures that other hosts send, on a thread of their own, so that a disk that stalls is named in time.

use std::path::PathBuf;
use std::time::Duration;

use super::error::OutputError;
use super::frames::save_frame;
use crate::error::Error;
use crate::line_writer::MOMENT;

struct QueuedPicture {
    display: String,
    frame: u64,
    png: Vec<u8>,
}

pub(super) struct PictureWriter {
    root: PathBuf,
    /// How long the disk may take for one picture.
    timeout: Duration,
    queue: flume::Sender<QueuedPicture>,
    outcomes: flume::Receiver<Result<(), Error>>,
    /// How many outcomes have yet to be looked at.
    unconfirmed: usize,
}

impl PictureWriter {
    pub fn start(root: PathBuf, timeout: Duration) -> Self {
        let (queue, queued) = flume::unbounded();
        let (done, outcomes) = flume::unbounded();
        let folder = root.clone();
        std::thread::spawn(move || {
            for QueuedPicture { display, frame, png } in queued {
                done.send(save_frame(&folder, &display, frame, &png)).ok();
            }
        });
        Self { root, timeout, queue, outcomes, unconfirmed: 0 }
    }

    pub fn add(&mut self, display: &str, frame: u64, png: Vec<u8>) {
        self.queue.send(QueuedPicture { display: display.to_owned(), frame, png }).ok();
        self.unconfirmed += 1;
    }

    /// Waits until every picture is saved. After an error it does not wait for those pictures again.
    pub fn flush(&mut self) -> Result<(), Error> {
        for _ in 0..std::mem::take(&mut self.unconfirmed) {
            let moment = MOMENT.min(self.timeout);
            let outcome = self.outcomes.recv_timeout(moment).or_else(|_| {
                tracing::info!("waiting for the disk to take a picture in {}", self.root.display());
                self.outcomes.recv_timeout(self.timeout - moment)
            });
            outcome.map_err(|_| OutputError::PictureStalled { folder: self.root.clone(), timeout: self.timeout })??;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_are_saved_until_the_disk_stalls_and_then_it_is_named() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("left")).unwrap();
        let fifo = root.path().join("left/00001.png");
        assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());

        let mut writer = PictureWriter::start(root.path().to_owned(), Duration::from_secs(2));
        writer.add("left", 0, vec![7]);
        writer.flush().unwrap();
        assert_eq!(std::fs::read(root.path().join("left/00000.png")).unwrap(), [7]);
        writer.add("left", 1, vec![7]);
        let error = writer.flush().unwrap_err();
        assert!(error.to_string().contains("took no picture for 2s"), "{error}");
    }
}
