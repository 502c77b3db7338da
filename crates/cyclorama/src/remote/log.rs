//! A line of the log, with what the console needs to colour and filter it.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};
use tracing::field::{Field, Visit};
use tracing::{Event, Level};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogLevel {
    Info,
    Warning,
    Error,
}

/// Its `Display` is the line as a terminal shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogRecord {
    pub level: LogLevel,
    /// The node that the line is about. An event names it in a field: `warn!(node = name, "...")`.
    pub node: Option<String>,
    pub text: String,
}

impl LogRecord {
    /// A line that is about no node in particular.
    pub fn new(level: LogLevel, text: impl Into<String>) -> Self {
        Self { level, node: None, text: text.into() }
    }

    pub(crate) fn of(event: &Event<'_>) -> Self {
        let metadata = event.metadata();
        let mut record = match *metadata.level() {
            Level::ERROR => Self::new(LogLevel::Error, ""),
            Level::WARN => Self::new(LogLevel::Warning, ""),
            Level::INFO => Self::new(LogLevel::Info, ""),
            _ => Self::new(LogLevel::Info, format!("{}: ", metadata.target())),
        };
        event.record(&mut record);
        record.text = cyclorama_files::without_error_numbers(escape_controls(&record.text));
        record
    }
}

impl Visit for LogRecord {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "node" => self.node = Some(format!("{value:?}")),
            "message" => self.text += &format!("{value:?}"),
            // These fields say where an event of the `log` crate came from.
            name if name.starts_with("log.") => {}
            name => self.text += &format!(" {name}={value:?}"),
        }
    }
}

impl fmt::Display for LogRecord {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.level {
            LogLevel::Info => "",
            LogLevel::Warning => "warning: ",
            LogLevel::Error => "error: ",
        };
        write!(out, "{prefix}{}", self.text)
    }
}

/// A message may quote a user's file, whose control characters must not reach the terminal.
fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t' | '\r') {
            write!(escaped, "\\x{:02x}", u32::from(character)).ok();
        } else {
            escaped.push(character);
        }
    }
    escaped
}
