//! What `doctor` learns of a host and of its links.

use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use super::buffers::BufferSetting;
use super::login::Login;
use super::messages::{FromDaemon, STALLED_STREAM, StreamRequest, ToDaemon, dial, dial_stream};
use super::programs::{AllowList, program_name};
use crate::address::Address;
use crate::content::Content;
use crate::credentials::Cluster;
use crate::environment::set_desktop;
use crate::error::{ClusterError, cannot};
use crate::hub::{Health, LinkMeasurement, Order, Outcome, PendingOrder};
use crate::link::LinkEvent;
use crate::stream::upload;

const SURVEY_TIMEOUT: Duration = Duration::from_secs(10);
const ECHO_TIMEOUT: Duration = Duration::from_secs(5);
const PINGS: usize = 21;
const BURST: Duration = Duration::from_millis(300);

/// Why a host's GPUs and monitors cannot be listed.
#[derive(Debug, thiserror::Error)]
enum SurveyError {
    #[error("asking its driver ended with {0}")]
    Failed(ExitStatus),
    #[error("its driver did not answer within {SURVEY_TIMEOUT:?}")]
    TimedOut,
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Answers the orders of `doctor`.
#[derive(Clone)]
pub(super) struct HealthChecker {
    cluster: Cluster,
    allowed: AllowList,
    build: Content,
    clear_pieces: Option<String>,
    survey_arguments: Vec<String>,
    login: Login,
}

impl HealthChecker {
    pub fn new(
        cluster: &Cluster,
        allowed: &AllowList,
        clear_pieces: Option<String>,
        survey_arguments: Vec<String>,
        login: Login,
    ) -> Result<Self, ClusterError> {
        let build = Content::of_this_program().map_err(cannot("read this program's file"))?;
        Ok(Self { cluster: cluster.clone(), allowed: allowed.clone(), build, clear_pieces, survey_arguments, login })
    }

    /// Answers on another thread, since the checks take time.
    pub fn answer(&self, pending: PendingOrder) {
        let checker = self.clone();
        std::thread::spawn(move || {
            let outcome = match &pending.order {
                Order::Measure(host, address) => measure(&checker.cluster, host, address).map(Outcome::Measured),
                Order::Examine(desktop, gpu) => {
                    checker.examine(desktop.as_deref(), gpu.as_deref()).map(Outcome::Health)
                }
                _ => Ok(Outcome::NotApplicable),
            };
            pending.answer(outcome.map_err(|error| error.to_string()));
        });
    }

    fn examine(self, desktop: Option<&str>, gpu: Option<&str>) -> Result<Health, ClusterError> {
        let certificate = self.cluster.certificate()?;
        let survey = self.survey(desktop, gpu).map_err(|error| error.to_string());
        Ok(Health {
            version: env!("CARGO_PKG_VERSION").into(),
            build: self.build,
            certified_until: certificate.last_day(),
            certificate_warning: certificate.warning(),
            allowed: self.allowed.programs().iter().map(|program| program_name(program)).collect(),
            clear_pieces: self.clear_pieces,
            survey,
            buffers: BufferSetting::read_all(),
            clock: SystemTime::now(),
        })
    }

    /// Lists the GPUs and monitors in another process, which a broken driver can hang or crash without harm.
    fn survey(&self, desktop: Option<&str>, gpu: Option<&str>) -> Result<String, SurveyError> {
        let begun = Instant::now();
        let mut output = cyclorama_platform::memory_file("survey")?;
        let mut command = Command::new(&self.allowed.own_program);
        command.args(&self.survey_arguments).arg("--").args(gpu).stdin(Stdio::null()).stdout(output.try_clone()?);
        self.login.apply(&mut command);
        set_desktop(&mut command, desktop);
        let mut child = command.spawn()?;
        while child.try_wait()?.is_none() && begun.elapsed() < SURVEY_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }

        match child.try_wait()? {
            Some(status) if status.success() => {
                let mut text = String::new();
                output.rewind()?;
                output.read_to_string(&mut text)?;
                Ok(text)
            }
            Some(status) => Err(SurveyError::Failed(status)),
            None => {
                child.kill()?;
                // A process that is stuck in a driver may never end, so another thread reaps it.
                std::thread::spawn(move || child.wait());
                Err(SurveyError::TimedOut)
            }
        }
    }
}

/// Measures the link from this machine to a host's daemon. It fills the link for a third of a second.
pub fn measure(cluster: &Cluster, host: &str, address: &Address) -> Result<LinkMeasurement, ClusterError> {
    let round_trip_ms = measure_round_trip(cluster, host, address)?.as_secs_f64() * 1e3;

    let stream = dial_stream(cluster, host, address, &StreamRequest::Filler)?;
    let begun = Instant::now();
    let explain = |error: io::Error| match error.kind() {
        io::ErrorKind::WouldBlock => io::Error::other(STALLED_STREAM),
        _ => error,
    };
    let uploaded = upload(stream, Filler { until: begun + BURST }).map_err(explain);
    let bytes = uploaded.map_err(cannot(format!("send to host \"{host}\"")))?;
    let gbit_per_s = bytes as f64 * 8e-9 / begun.elapsed().as_secs_f64();
    Ok(LinkMeasurement { round_trip_ms, gbit_per_s })
}

/// Returns the median round trip of an empty message, on a link such as the barrier's.
fn measure_round_trip(cluster: &Cluster, host: &str, address: &Address) -> Result<Duration, ClusterError> {
    let (sender, events) = flume::unbounded();
    let link = dial(cluster, host, address, move |event| {
        sender.send(event).ok();
    })?;
    let mut round_trips = Vec::new();
    for _ in 0..PINGS {
        let begun = Instant::now();
        link.send(&ToDaemon::Echo(Vec::new().into()))?;
        let Ok(LinkEvent::Message(FromDaemon::Echo)) = events.recv_timeout(ECHO_TIMEOUT) else {
            return Err(ClusterError::TimedOut(format!("host \"{host}\"")));
        };
        round_trips.push(begun.elapsed());
    }
    link.close();
    round_trips.sort();
    Ok(round_trips[PINGS / 2])
}

/// Yields zeros until a time.
struct Filler {
    until: Instant,
}

impl Read for Filler {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() < self.until { io::repeat(0).read(buffer) } else { Ok(0) }
    }
}
