use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use quinn::rustls::{ClientConfig, ClientConnection};

use super::listener::MAX_GREETINGS;
use super::*;
use crate::address::Address;
use crate::credentials::{Cluster, DEFAULT_DAYS};

const HOST: &str = "127.0.0.1";
const TIMEOUT: Duration = Duration::from_secs(60);

/// A listener with TLS, which takes every call that passes its checks.
struct Fixture {
    folder: tempfile::TempDir,
    cluster: Cluster,
    listener: StreamListener,
    calls: flume::Receiver<(u32, Stream)>,
}

impl Fixture {
    fn new() -> Self {
        Self::at(HOST)
    }

    fn at(host: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cluster = Cluster::init(&folder.path().join("ours"), host.parse().unwrap(), false, DEFAULT_DAYS).unwrap();
        let (sender, calls) = flume::unbounded();
        let listener = StreamListener::on_free_port(host, 27540..27640, |address| {
            let sender = sender.clone();
            let address = StreamAddress { endpoint: StreamEndpoint::Tls(address), token: "token".into() };
            StreamListener::open(address, Some(&cluster), move |request, mut stream: Stream| {
                stream.writer.flush().unwrap();
                sender.send((request, stream)).unwrap();
            })
        });
        Self { folder, cluster, listener: listener.unwrap(), calls }
    }

    fn address(&self) -> Address {
        let StreamEndpoint::Tls(address) = &self.listener.address.endpoint else { unreachable!() };
        address.clone()
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address().resolve().unwrap()).unwrap()
    }

    /// Returns both ends of a member's call, which must be the first that the listener has taken.
    fn call(&self) -> [Stream; 2] {
        let caller = dial(&self.listener.address, Some(&self.cluster), &7, TIMEOUT).unwrap();
        let (request, callee) = self.calls.recv().unwrap();
        assert_eq!(request, 7);
        [caller, callee]
    }

    /// Whether a caller with these settings and the right token is welcomed.
    fn welcomes(&self, config: ClientConfig) -> bool {
        let tls = ClientConnection::new(Arc::new(config), HOST.try_into().unwrap()).unwrap();
        let greeted = Stream::open(Socket::new(self.connect()), Some(tls.into())).and_then(|mut stream| {
            stream.writer.send(&frame(&Hello { token: "token".into(), request: 1 }), &[])?;
            read_message::<Welcome>(&mut stream.reader)
        });
        greeted.is_ok()
    }
}

#[test]
fn only_a_member_with_the_token_gets_in() {
    let fixture = Fixture::new();
    let other = Cluster::init(&fixture.folder.path().join("other"), HOST.parse().unwrap(), false, DEFAULT_DAYS);
    let ours = fixture.cluster.identity(None).unwrap();

    // This caller trusts the listener, so only the listener's own check can keep it out.
    let mut stranger = other.unwrap().identity(None).unwrap();
    stranger.authority = ours.authority.clone();
    assert!(!fixture.welcomes(stranger.client_config(PROTOCOL).unwrap()));

    let mut anonymous = ours.client_config(PROTOCOL).unwrap();
    let without_certificate = ClientConfig::builder_with_provider(anonymous.crypto_provider().clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(quinn::rustls::RootCertStore::empty())
        .with_no_client_auth();
    anonymous.client_auth_cert_resolver = without_certificate.client_auth_cert_resolver;
    assert!(!fixture.welcomes(anonymous));

    let wrong_token = StreamAddress { token: "guess".into(), ..fixture.listener.address.clone() };
    assert!(dial(&wrong_token, Some(&fixture.cluster), &2, TIMEOUT).is_err());
    let in_the_clear = StreamAddress { endpoint: StreamEndpoint::Clear(fixture.address()), token: "token".into() };
    assert!(dial(&in_the_clear, None, &3, TIMEOUT).is_err());

    fixture.call();
    assert!(fixture.welcomes(ours.client_config(PROTOCOL).unwrap()));
}

#[test]
fn a_caller_accepts_only_its_own_cluster_at_the_address_that_it_dialled() {
    let fixture = Fixture::at("localhost");
    let refusal = |address, cluster| dial(address, Some(cluster), &1, TIMEOUT).err().unwrap().to_string();
    let other = Cluster::init(&fixture.folder.path().join("other"), HOST.parse().unwrap(), false, DEFAULT_DAYS);
    let other = other.unwrap();
    assert!(refusal(&fixture.listener.address, &other).contains("UnknownIssuer"));

    // The certificate lists the listener's name, and not its IP address.
    let alias = Address { host: fixture.address().resolve().unwrap().ip().to_string(), ..fixture.address() };
    let alias = StreamAddress { endpoint: StreamEndpoint::Tls(alias), token: "token".into() };
    let cause = refusal(&alias, &fixture.cluster);
    assert!(cause.contains("not valid for name"), "{cause}");
    fixture.call();
}

#[test]
fn unfinished_handshakes_keep_no_member_out_and_the_oldest_is_cut_off() {
    let fixture = Fixture::new();
    let mut stalled: Vec<TcpStream> = (0..MAX_GREETINGS).map(|_| fixture.connect()).collect();
    // These are the first bytes of a record of a handshake.
    stalled[1].write_all(&[22, 3, 1]).unwrap();
    fixture.call();
    stalled[0].set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    assert_eq!(stalled[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_download_has_the_bytes_of_its_upload_and_ends_where_that_does() {
    let fixture = Fixture::new();
    let bytes: Vec<u8> = (0..3_000_001).map(|index| (index % 251) as u8).collect();
    for expected_len in [bytes.len() as u64, u64::MAX] {
        let [caller, callee] = fixture.call();
        std::thread::scope(|scope| {
            let uploading = scope.spawn(|| upload(caller, &bytes[..]).unwrap());
            let mut received = Vec::new();
            Download::new(callee, expected_len).read_to_end(&mut received).unwrap();
            assert!(received == bytes);
            assert_eq!(uploading.join().unwrap(), bytes.len() as u64);
        });
    }
}
