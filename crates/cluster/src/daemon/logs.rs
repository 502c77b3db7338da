//! The last lines that a daemon and its processes wrote.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::hub::{DAEMON, Outcome};
use crate::util::lock;

const MAX_LINES: usize = 5000;
/// A longer line counts as several.
const MAX_LINE_BYTES: u64 = 2000;

struct Line {
    /// The name of the process that wrote the line.
    process: String,
    text: String,
}

#[derive(Default)]
struct Buffer {
    /// The number of the first line, which is also how many lines were dropped.
    first_number: u64,
    lines: VecDeque<Line>,
}

/// A host's log. Clones share the lines.
#[derive(Clone, Default)]
pub(super) struct Logs(Arc<Mutex<Buffer>>);

impl Logs {
    /// Adds a line of the daemon's own.
    pub fn info(&self, line: String) {
        tracing::info!("{line}");
        self.add(DAEMON, cyclorama_files::without_error_numbers(line));
    }

    /// Adds all that the command's process will write, and calls `on_line` with each line too.
    pub fn capture(
        &self,
        name: &str,
        command: &mut Command,
        on_line: impl Fn(&str) + Send + 'static,
    ) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let logs = self.clone();
        let name = name.to_owned();
        std::thread::spawn(move || {
            let mut reader = BufReader::new(reader);
            let mut bytes = Vec::new();
            while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|count| count > 0) {
                let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
                tracing::info!("{name}: {line}");
                on_line(&line);
                logs.add(&name, line);
                bytes.clear();
            }
        });
        Ok(())
    }

    /// Returns the lines from the one with that number on, of one process or of all.
    pub fn read(&self, first_number: u64, process: Option<&str>) -> Outcome {
        let buffer = lock(&self.0);
        let recent = buffer.lines.iter().skip(first_number.saturating_sub(buffer.first_number) as usize);
        let wanted = recent.filter(|line| process.is_none_or(|process| process == line.process));
        let next_number = buffer.first_number + buffer.lines.len() as u64;
        Outcome::Logs(next_number, wanted.map(|line| (line.process.clone(), line.text.clone())).collect())
    }

    fn add(&self, process: &str, text: String) {
        let mut buffer = lock(&self.0);
        if buffer.lines.len() == MAX_LINES {
            buffer.lines.pop_front();
            buffer.first_number += 1;
        }
        buffer.lines.push_back(Line { process: process.to_owned(), text });
    }
}
