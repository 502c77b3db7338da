use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::cluster::{Cluster, DEFAULT_DAYS, MEMBER, SETTINGS};
use crate::error::ClusterError;

fn init(folder: &Path) -> Cluster {
    Cluster::init(folder, "10.0.0.1".parse().unwrap(), false, DEFAULT_DAYS).unwrap()
}

fn refusal<T>(result: Result<T, ClusterError>) -> String {
    result.err().expect("it is refused").to_string()
}

#[test]
fn only_the_owner_can_read_credentials_and_only_the_first_folder_has_the_authoritys_key() {
    let parent = tempfile::tempdir().unwrap();
    let cluster = init(&parent.path().join("all"));
    let host = cluster.enrol(&parent.path().join("one"), "render1", &["10.0.0.2".parse().unwrap()], 10).unwrap();
    for (folder, files) in [(cluster.folder(), 4), (host.folder(), 3)] {
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        let modes: Vec<u32> = folder.read_dir().unwrap().map(|entry| mode(&entry.unwrap().path())).collect();
        assert_eq!((mode(folder), modes), (0o700, vec![0o600; files]));
    }
    assert!(refusal(host.enrol(&parent.path().join("two"), "render2", &[], 10)).contains("lacks the authority's key"));
    assert!(host.identity(Some("10.0.0.2")).is_ok() && cluster.identity(Some("10.0.0.3")).is_ok());
    assert!(refusal(host.identity(Some("10.0.0.3"))).contains("--address 10.0.0.3"));
    assert!(refusal(Cluster::init(host.folder(), cluster.hub().clone(), false, 1)).contains("never overwritten"));
}

#[test]
fn renewal_keeps_the_names_and_stays_within_the_cluster() {
    let parent = tempfile::tempdir().unwrap();
    let cluster = init(&parent.path().join("ours"));
    let other = init(&parent.path().join("theirs"));
    let addresses = ["10.0.0.2", "render1.lab"].map(|address| address.parse().unwrap());
    let host = cluster.enrol(&parent.path().join("one"), "render1", &addresses, 0).unwrap();
    assert!(refusal(host.identity(None)).contains("expired on"));
    assert!(refusal(other.renew(&host, 100)).contains("another cluster"));
    cluster.renew(&host, 100).unwrap();
    let renewed = host.certificate().unwrap();
    assert_eq!((renewed.name.as_str(), renewed.warning()), ("render1", None));
    assert_eq!(renewed.addresses, ["10.0.0.2", "render1.lab"]);
}

#[test]
fn settings_of_version_1_open_and_later_ones_are_refused_by_their_version() {
    let folder = tempfile::tempdir().unwrap();
    let open =
        |text: &str| fs::write(folder.path().join(SETTINGS), text).map(|()| Cluster::open(folder.path())).unwrap();
    let cluster =
        open(&format!("\u{feff}version = 1\r\nhub = \"hub.lab\"\r\ndiscovery = true\r\nsecret = \"{:064}\"\r\n", 0))
            .unwrap();
    assert_eq!((cluster.hub().to_string().as_str(), cluster.has_discovery()), ("hub.lab:7440", true));
    assert!(refusal(open("version = 2\nnew = 1")).contains("version 1, not 2"));
}

#[test]
fn renewal_keeps_the_owner_and_the_mode_of_the_key() {
    use std::os::unix::fs::{MetadataExt, chown};

    let parent = tempfile::tempdir().unwrap();
    let cluster = init(&parent.path().join("all"));
    let key = cluster.folder().join(MEMBER);
    // Root renews the files of another user, as under sudo. Any other user can only check the mode.
    if rustix::process::geteuid().is_root() {
        chown(cluster.folder(), Some(1234), Some(1234)).unwrap();
        chown(&key, Some(1234), Some(4321)).unwrap();
    }
    fs::set_permissions(&key, Permissions::from_mode(0o640)).unwrap();
    let access = |path: &Path| path.metadata().map(|found| (found.uid(), found.gid(), found.mode())).unwrap();
    let access_before = access(&key);
    let key_before = fs::read(&key).unwrap();

    cluster.renew(&cluster, 100).unwrap();
    assert_eq!(access(&key), access_before);
    assert_ne!(fs::read(&key).unwrap(), key_before);
    assert_eq!(access(&cluster.browser_certificate("10.0.0.1").unwrap()).0, access(cluster.folder()).0);
}
