//! What `doctor` learns of a host and of its links.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::programs::{self, Allowed};
use super::{CHUNK_BYTES, FromDaemon, Login, ToDaemon, role};
use crate::error::cannot;
use crate::hub::{Order, Outcome, PendingOrder};
use crate::link::{Heard, dial_member};
use crate::{Address, Cluster, ClusterError, Content};

const SURVEY_PATIENCE: Duration = Duration::from_secs(10);
const ECHO_PATIENCE: Duration = Duration::from_secs(5);
const PINGS: usize = 21;
const WINDOW: usize = 8;
const BURST: Duration = Duration::from_millis(300);

/// A host, as its daemon sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Of Cyclorama.
    pub version: String,
    /// Of the daemon's program.
    pub build: Content,
    /// As the answer left.
    pub clock: SystemTime,
    /// The day on which its certificate expires.
    pub certified_until: String,
    /// What is or will soon be wrong with it.
    pub certificate_warning: Option<String>,
    /// The names of the programs that it allows.
    pub allowed: Vec<String>,
    /// Where it takes pieces in the clear.
    pub clear_pieces: Option<String>,
    /// What [`Options::survey`](super::Options::survey) printed, or why it did not.
    pub survey: Result<String, String>,
}

/// An encrypted link, as measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinkMeasurement {
    /// The median, for a small message.
    pub round_trip_ms: f64,
    /// Towards the other end.
    pub gbit_per_s: f64,
}

#[derive(Clone)]
pub(super) struct Examiner {
    cluster: Cluster,
    allowed: Allowed,
    build: Content,
    clear_pieces: Option<String>,
    survey: Vec<String>,
    login: Login,
}

impl Examiner {
    pub fn new(
        cluster: &Cluster,
        allowed: &Allowed,
        clear_pieces: Option<String>,
        survey: Vec<String>,
        login: Login,
    ) -> Result<Self, ClusterError> {
        let build = Content::of_this_program().map_err(cannot("read this program's file"))?;
        Ok(Self { cluster: cluster.clone(), allowed: allowed.clone(), build, clear_pieces, survey, login })
    }

    /// On a thread of its own, since it takes time.
    pub fn answer(&self, ordered: PendingOrder) {
        let examiner = self.clone();
        std::thread::spawn(move || {
            let outcome = match &ordered.order {
                Order::Measure(host, address) => measure(&examiner.cluster, host, address).map(Outcome::Measured),
                Order::Examine(desktop, gpu) => {
                    examiner.examine(desktop.as_deref(), gpu.as_deref()).map(Outcome::Health)
                }
                _ => Ok(Outcome::NotApplicable),
            };
            ordered.answer(outcome.map_err(|error| error.to_string()));
        });
    }

    fn examine(self, desktop: Option<&str>, gpu: Option<&str>) -> Result<Health, ClusterError> {
        let (certificate, survey) =
            (self.cluster.certificate()?, self.survey(desktop, gpu).map_err(|error| error.to_string()));
        Ok(Health {
            version: env!("CARGO_PKG_VERSION").into(),
            build: self.build,
            certified_until: certificate.last_day(),
            certificate_warning: certificate.warning(),
            allowed: self.allowed.programs().iter().map(|program| programs::name(program)).collect(),
            clear_pieces: self.clear_pieces,
            survey,
            clock: SystemTime::now(),
        })
    }

    /// In a process of its own, which a broken driver can hang or crash without harm.
    fn survey(&self, desktop: Option<&str>, gpu: Option<&str>) -> std::io::Result<String> {
        let mut file = cyclorama_platform::memory_file("survey")?;
        let mut command = Command::new(&self.allowed.own);
        let begun = Instant::now();
        self.login.apply(&mut command);
        crate::show::supervisor::name_desktop(&mut command, desktop);
        let mut child =
            command.args(&self.survey).arg("--").args(gpu).stdin(Stdio::null()).stdout(file.try_clone()?).spawn()?;
        while child.try_wait()?.is_none() && begun.elapsed() < SURVEY_PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        let failure = match child.try_wait()? {
            Some(status) if status.success() => {
                let mut text = String::new();
                return file.rewind().and_then(|()| file.read_to_string(&mut text)).map(|_| text);
            }
            Some(status) => format!("asking its driver ended with {status}"),
            None => format!("its driver did not answer within {SURVEY_PATIENCE:?}"),
        };
        child.kill()?;
        std::thread::spawn(move || child.wait());
        Err(std::io::Error::other(failure))
    }
}

/// Measures the link from this machine to a host's daemon. It fills the link for a third of a second.
pub fn measure(cluster: &Cluster, host: &str, address: &Address) -> Result<LinkMeasurement, ClusterError> {
    let (peer, (sender, echoes)) = (format!("host \"{host}\""), flume::unbounded());
    let link = dial_member(cluster, (&peer, &role(host)), address, move |heard| drop(sender.send(heard)))?;
    let send = |bytes: u64| link.send(&ToDaemon::Echo(vec![0; bytes as usize].into()));
    let echo = || match echoes.recv_timeout(ECHO_PATIENCE) {
        Ok(Heard::Message(FromDaemon::Echo)) => Ok(()),
        _ => Err(ClusterError::TimedOut(peer.clone())),
    };
    let ping = |_| {
        let begun = Instant::now();
        send(0).and_then(|()| echo()).map(|()| begun.elapsed())
    };
    let mut round_trips = (0..PINGS).map(ping).collect::<Result<Vec<_>, _>>()?;
    round_trips.sort();
    let (begun, mut chunks) = (Instant::now(), WINDOW as u64);
    (0..WINDOW).try_for_each(|_| send(CHUNK_BYTES))?;
    while begun.elapsed() < BURST {
        echo().and_then(|()| send(CHUNK_BYTES))?;
        chunks += 1;
    }
    (0..WINDOW).try_for_each(|_| echo())?;
    let gbit_per_s = (8 * chunks * CHUNK_BYTES) as f64 / begun.elapsed().as_secs_f64() / 1e9;
    link.close();
    Ok(LinkMeasurement { round_trip_ms: round_trips[PINGS / 2].as_secs_f64() * 1e3, gbit_per_s })
}
