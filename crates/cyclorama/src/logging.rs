//! Logs for people, on standard error: plain lines with no time and no module.

use std::fmt;
use std::time::Instant;

use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields, MakeWriter};
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use crate::remote::{LogRecord, forward_log};
use crate::stderr;

/// The engine and the drivers complain of things that the coordinator reports better.
const DEFAULT_FILTER: &str = "info,zenoh=off,wgpu=off,winit=off,naga=off,gilrs=off,quinn=off,rustls=off";

/// Makes these logs the process's own, unless the program has set up others.
pub(crate) fn install() {
    let filter = std::env::var("CYCLORAMA_LOG").ok();
    subscriber(filter.as_deref(), || stderr::Writer).try_init().ok();
}

/// Spans are printed only under a filter that the user gave.
fn subscriber<W>(filter: Option<&str>, output: W) -> impl Subscriber + Send + Sync + 'static
where
    W: for<'a> MakeWriter<'a> + Clone + Send + Sync + 'static,
{
    let events = tracing_subscriber::fmt::layer().with_ansi(false).log_internal_errors(false);
    let events = events.with_writer(output.clone()).event_format(PlainFormat);
    let spans = filter.map(|_| SpanDurations { output });
    tracing_subscriber::registry().with(events).with(spans).with(EnvFilter::new(filter.unwrap_or(DEFAULT_FILTER)))
}

struct PlainFormat;

impl<S, N> FormatEvent<S, N> for PlainFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut out: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let record = LogRecord::of(event);
        // A show that the console has started sends its log there instead.
        if forward_log(&record) {
            return Ok(());
        }
        writeln!(out, "{record}")
    }
}

/// Prints a line as each span closes, with its name, its fields and the time since it was made.
struct SpanDurations<W> {
    output: W,
}

struct SpanStart(Instant);

impl<S, W> Layer<S> for SpanDurations<W>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    fn on_new_span(&self, _: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(SpanStart(Instant::now()));
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let extensions = span.extensions();
        let Some(SpanStart(start)) = extensions.get() else { return };
        let duration_ms = start.elapsed().as_secs_f64() * 1e3;

        let mut line = format!("{}: {}", span.metadata().target(), span.name());
        if let Some(fields) = extensions.get::<FormattedFields<DefaultFields>>()
            && !fields.is_empty()
        {
            line += &format!(" {fields}");
        }
        line += &format!(" took {duration_ms:.3} ms\n");
        std::io::Write::write_all(&mut self.output.make_writer(), line.as_bytes()).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn log_of(filter: Option<&str>) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        tracing::subscriber::with_default(subscriber(filter, Arc::new(file.reopen().unwrap())), || {
            let _outer = tracing::info_span!(target: "application", "load").entered();
            let _inner = tracing::trace_span!(target: "cyclorama::frame", "draw", frame = 7).entered();
            tracing::warn!("slow");
        });
        std::fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn a_span_that_the_users_filter_enables_is_printed_as_it_closes() {
        assert_eq!(log_of(None), "warning: slow\n");
        let log = log_of(Some("warn,cyclorama::frame=trace"));
        let duration = log.strip_prefix("warning: slow\ncyclorama::frame: draw frame=7 took ").expect(&log);
        assert!(duration.strip_suffix(" ms\n").is_some_and(|ms| ms.parse::<f64>().is_ok()), "{log}");
    }
}
