//! A progress bar that never waits for the terminal during a show.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle, TermLike};

use crate::stderr;

const STEPS: u64 = 1000;
const DRAWS_PER_SECOND: u8 = 20;
/// How long a terminal gets to take the bar off before something else is printed.
const CLEAR_TIMEOUT: Duration = Duration::from_millis(5);

/// A progress bar on the terminal, if there is one. It is cleared when dropped.
pub struct Progress(ProgressBar);

impl Default for Progress {
    fn default() -> Self {
        let template = "{msg} {wide_bar} {percent:>3}% {elapsed}";
        let style = ProgressStyle::with_template(template).expect("the template is sound");
        let target = if ProgressDrawTarget::stderr().is_hidden() {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::term_like_with_hz(Box::new(QueuedTerminal::default()), DRAWS_PER_SECOND)
        };
        Self(ProgressBar::with_draw_target(Some(STEPS), target).with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

impl Progress {
    /// Shows what is being done, and how much of it from 0 to 1.
    pub fn show(&self, doing: &str, fraction: f32) {
        if self.0.message() != doing {
            self.0.set_message(doing.to_owned());
        }
        self.0.set_position((fraction * STEPS as f32) as u64);
    }

    /// Takes the bar off the terminal while `print` writes there.
    pub fn suspend(&self, print: impl FnOnce()) {
        // A bar that has not been shown would be drawn after `print`, with nothing in it.
        if self.0.is_hidden() || self.0.message().is_empty() {
            return print();
        }
        self.0.suspend(|| {
            // `print` may write to the terminal directly, past the queue.
            stderr::flush_within(CLEAR_TIMEOUT);
            print();
        });
    }
}

/// Collects each drawing of the bar, and passes it to [`stderr`] in one piece.
#[derive(Debug, Default)]
struct QueuedTerminal(Mutex<Drawing>);

#[derive(Debug, Default)]
struct Drawing {
    text: String,
    /// Whether the text draws the bar, and does not only clear it.
    has_bar: bool,
    /// Whether the text that was last passed on drew the bar.
    is_bar_shown: bool,
}

impl QueuedTerminal {
    fn drawing(&self) -> MutexGuard<'_, Drawing> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `direction` is the last letter of the terminal's control sequence.
    fn move_cursor(&self, direction: char, steps: usize) -> io::Result<()> {
        if steps > 0 {
            self.drawing().text += &format!("\x1b[{steps}{direction}");
        }
        Ok(())
    }
}

impl TermLike for QueuedTerminal {
    fn width(&self) -> u16 {
        let (_, columns) = Term::stderr().size();
        columns
    }

    fn move_cursor_up(&self, steps: usize) -> io::Result<()> {
        self.move_cursor('A', steps)
    }

    fn move_cursor_down(&self, steps: usize) -> io::Result<()> {
        self.move_cursor('B', steps)
    }

    fn move_cursor_right(&self, steps: usize) -> io::Result<()> {
        self.move_cursor('C', steps)
    }

    fn move_cursor_left(&self, steps: usize) -> io::Result<()> {
        self.move_cursor('D', steps)
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.write_str(&format!("{text}\n"))
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        let mut drawing = self.drawing();
        drawing.text += text;
        drawing.has_bar |= !text.is_empty();
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        self.drawing().text += "\r\x1b[2K";
        Ok(())
    }

    /// While the terminal is behind, the bar is not drawn, so that it does not crowd log lines out of the queue.
    fn flush(&self) -> io::Result<()> {
        let mut drawing = self.drawing();
        let text = std::mem::take(&mut drawing.text);
        let has_bar = std::mem::take(&mut drawing.has_bar);
        let is_needed = if has_bar { !stderr::is_behind() } else { drawing.is_bar_shown };
        if is_needed {
            stderr::write(text.as_bytes());
            drawing.is_bar_shown = has_bar;
        }
        Ok(())
    }
}
