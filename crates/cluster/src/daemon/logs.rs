//! The last lines that a daemon and its processes wrote.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::hub::{DAEMON, Outcome};
use crate::lock;

const MAX_LINES: usize = 5000;
/// A longer line counts as several.
const MAX_LINE_BYTES: u64 = 2000;

/// Each with its process's name.
type Lines = VecDeque<(String, String)>;

/// How many lines were dropped, and the rest. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Logs(Arc<Mutex<(u64, Lines)>>);

impl Logs {
    /// Adds a line of the daemon's own.
    pub fn note(&self, line: String) {
        tracing::info!("{line}");
        self.add(DAEMON, cyclorama_files::without_error_numbers(line));
    }

    /// Takes in all that the command's process will write, and gives `relay` each line too.
    pub fn capture(&self, name: &str, command: &mut Command, relay: impl Fn(&str) + Send + 'static) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let (logs, name, mut reader, mut bytes) = (self.clone(), name.to_owned(), BufReader::new(reader), Vec::new());
        std::thread::spawn(move || {
            while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
                let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
                tracing::info!("{name}: {line}");
                relay(&line);
                logs.add(&name, line);
                bytes.clear();
            }
        });
        Ok(())
    }

    /// From the line with that number on, of one process or of all.
    pub fn read(&self, from: u64, of: Option<&str>) -> Outcome {
        let (dropped, lines) = &*lock(&self.0);
        let wanted = lines.iter().skip(from.saturating_sub(*dropped) as usize);
        let wanted = wanted.filter(|(name, _)| of.is_none_or(|of| of == name));
        Outcome::Logs(dropped + lines.len() as u64, wanted.cloned().collect())
    }

    fn add(&self, name: &str, line: String) {
        let (dropped, lines) = &mut *lock(&self.0);
        if lines.len() == MAX_LINES {
            (*dropped, _) = (*dropped + 1, lines.pop_front());
        }
        lines.push_back((name.to_owned(), line));
    }
}
