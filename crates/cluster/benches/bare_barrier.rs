//! A barrier made of Zenoh and nothing else. `cargo xtask bench barrier` compares Cyclorama's barrier with it.
//!
//! The links are those of a show: each node listens, and the master dials each node in a session of its own, over QUIC
//! with mutual TLS and the settings of a control link. Callbacks only enqueue. A node says "ready" as soon as it has
//! the last release, and the master releases the nodes when all are ready.
//!
//! `bare_barrier node ADDRESS` prints a line once it listens. `bare_barrier master FRAMES ADDRESS...` prints a line
//! for each frame, with the `barrier_ms` and the `frame_ms` of a stats file. `CYCLORAMA_CLUSTER` names the credentials.
//! All hosts must share one clock, as the testbed's do.

#[path = "../src/link/settings.rs"]
mod settings;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use zenoh::Wait;
use zenoh::key_expr::KeyExpr;
use zenoh::liveliness::LivelinessToken;
use zenoh::qos::CongestionControl;
use zenoh::sample::Sample;

use self::settings::Side;

/// A process ends when it has waited this long for another.
const TIMEOUT: Duration = Duration::from_secs(20);

fn main() -> zenoh::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [role, address] if role == "node" => node(address),
        [role, frames, addresses @ ..] if role == "master" => master(frames.parse()?, addresses),
        _ => {
            eprintln!("This program is part of \"cargo xtask bench barrier\".");
            Ok(())
        }
    }
}

fn node(address: &str) -> zenoh::Result<()> {
    let (sender, releases) = flume::unbounded();
    let link = Link::open(Side::Listener, address, move |_| {
        sender.send(()).ok();
    })?;
    println!("listening");
    link.await_other_end()?;

    let mut release_received_ms = 0.0;
    loop {
        let ready = [release_received_ms, now_ms()].map(f64::to_le_bytes);
        link.send(ready.as_flattened())?;
        releases.recv_timeout(TIMEOUT)?;
        release_received_ms = now_ms();
    }
}

/// The latest of the nodes' times in one frame's "ready" messages.
#[derive(Default)]
struct Latest {
    /// When the release of the frame before was received.
    release_received_ms: f64,
    ready_sent_ms: f64,
}

fn master(frames: usize, addresses: &[String]) -> zenoh::Result<()> {
    let (sender, readies) = flume::unbounded();
    let mut links = Vec::new();
    for address in addresses {
        let sender = sender.clone();
        let link = Link::open(Side::Caller, address, move |sample| {
            sender.send(sample).ok();
        })?;
        link.await_other_end()?;
        links.push(link);
    }

    // One more frame brings the times at which the last release was received.
    let mut history = Vec::with_capacity(frames + 1);
    for _ in 0..=frames {
        let mut latest = Latest::default();
        for _ in &links {
            let ready = readies.recv_timeout(TIMEOUT)?;
            let bytes = ready.payload().to_bytes();
            let ([received, sent], []) = bytes.as_chunks() else { return Err("a message is damaged".into()) };
            latest.release_received_ms = latest.release_received_ms.max(f64::from_le_bytes(*received));
            latest.ready_sent_ms = latest.ready_sent_ms.max(f64::from_le_bytes(*sent));
        }
        for link in &links {
            link.send(&[0])?;
        }
        history.push(latest);
    }

    for (frame, next) in history.iter().zip(&history[1..]) {
        let barrier_ms = next.release_received_ms - frame.ready_sent_ms;
        let frame_ms = next.ready_sent_ms - frame.ready_sent_ms;
        println!("{{\"barrier_ms\": {barrier_ms:.4}, \"frame_ms\": {frame_ms:.4}}}");
    }
    Ok(())
}

/// One end of a link. Each end subscribes to its own key, and then declares a token of that name.
struct Link {
    _token: LivelinessToken,
    session: zenoh::Session,
    other_key: KeyExpr<'static>,
}

impl Link {
    fn open(side: Side, address: &str, on_message: impl Fn(Sample) + Send + Sync + 'static) -> zenoh::Result<Self> {
        let (verb, own_key, other_key) = match side {
            Side::Listener => ("listen", "node", "master"),
            Side::Caller => ("connect", "master", "node"),
        };
        let mut config = settings::config(side, &[settings::quic_locator(address)])?;
        let credentials = PathBuf::from(std::env::var("CYCLORAMA_CLUSTER")?);
        let mut set_file = |setting: &str, file: &str| {
            config.insert_json5(&format!("transport/link/tls/{setting}"), &format!("{:?}", credentials.join(file)))
        };
        set_file("root_ca_certificate", "authority.pem")?;
        set_file(&format!("{verb}_certificate"), "member.pem")?;
        set_file(&format!("{verb}_private_key"), "member.pem")?;

        let session = zenoh::open(config).wait()?;
        session.declare_subscriber(own_key).callback(on_message).background().wait()?;
        let token = session.liveliness().declare_token(own_key).wait()?;
        Ok(Self { _token: token, session, other_key: KeyExpr::new(other_key)? })
    }

    fn await_other_end(&self) -> zenoh::Result<()> {
        let tokens = self.session.liveliness().declare_subscriber(&self.other_key).history(true).wait()?;
        tokens.recv_timeout(TIMEOUT)?.ok_or("the other end did not appear")?;
        Ok(())
    }

    fn send(&self, bytes: &[u8]) -> zenoh::Result<()> {
        self.session.put(&self.other_key, bytes).congestion_control(CongestionControl::Block).express(true).wait()
    }
}

fn now_ms() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1e3
}
