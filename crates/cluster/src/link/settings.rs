//! Zenoh's settings for every link. The bare barrier's benchmark includes this file, so it uses nothing of the crate.

/// The end of a link at which a session is.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Side {
    Listener,
    Caller,
}

const SETTINGS: [(&str, &str); 15] = [
    // The defaults listen and call on every interface.
    ("scouting/multicast/enabled", "false"),
    ("scouting/gossip/enabled", "false"),
    // Opening proves nothing about peers, so callers wait for the listener's token instead.
    ("open/return_conditions/connect_scouted", "false"),
    ("open/return_conditions/declares", "false"),
    // Zenoh makes one attempt, because the caller knows better why that failed and whether to try again.
    ("connect/timeout_ms", "0"),
    // Zenoh's own shared memory loses messages under an ordinary limit on locked memory.
    ("transport/shared_memory/enabled", "false"),
    // With a single queue, tokens and messages keep their order.
    ("transport/unicast/qos/enabled", "false"),
    ("transport/unicast/accept_pending", "300"),
    // A process that is silent for this many milliseconds is dead. This heartbeat alone decides that.
    ("transport/link/tx/lease", "1000"),
    ("transport/link/tx/keep_alive", "4"),
    // The unit is the microsecond. With the default, one stopped peer stalls a sender for seconds.
    ("transport/link/tx/queue/congestion_control/block/wait_before_close", "500000"),
    ("transport/link/tx/queue/size/data", "16"),
    ("transport/link/tx/queue/size/control", "16"),
    // Without mutual TLS, a caller with no certificate gets in.
    ("transport/link/tls/enable_mtls", "true"),
    ("transport/link/tls/verify_name_on_connect", "true"),
];

/// Returns a configuration that lacks only the credentials.
pub(crate) fn config(side: Side, locators: &[String]) -> zenoh::Result<zenoh::Config> {
    let mut config = zenoh::Config::default();
    for (key, value) in SETTINGS {
        config.insert_json5(key, value)?;
    }
    let (mode, endpoints_key) = match side {
        Side::Listener => ("peer", "listen/endpoints"),
        Side::Caller => ("client", "connect/endpoints"),
    };
    config.insert_json5("mode", &format!("{mode:?}"))?;
    config.insert_json5(endpoints_key, &format!("{locators:?}"))?;
    Ok(config)
}

/// Zenoh's name for a QUIC endpoint at `HOST:PORT`.
pub(crate) fn quic_locator(address: impl std::fmt::Display) -> String {
    format!("quic/{address}?multistream=0")
}
