//! The small text formats of the upper crates.

#[allow(dead_code, reason = "no address is resolved or reached")]
#[path = "../../../crates/cluster/src/address.rs"]
mod address;
#[path = "../../../crates/cli/src/manage/batch.rs"]
mod batch;
#[path = "../../../crates/cli/src/manage/names.rs"]
mod names;
#[allow(dead_code, reason = "nothing is recorded")]
#[path = "../../../crates/cyclorama/src/camera/path.rs"]
mod path;
#[path = "../../../crates/cli/src/report/mod.rs"]
mod report;

use clap::{Args, FromArgMatches};

use self::address::{Address, Ports};
use self::names::parse_name;
use self::path::CameraPath;
use self::report::Report;
use crate::files::Files;

pub fn camera_path(input: &[u8]) {
    if let Ok(path) = CameraPath::load(Files::of(input, &["txt"]).first()) {
        for frame in [0, 1, path.frames() / 2, path.frames() - 1, u64::MAX] {
            assert!(path.room_from_unit(frame).is_finite());
        }
        assert!(path.framed.is_none_or(|[min, max]| (max - min).is_finite() && min.cmple(max).all()));
    }
}

pub fn batch(input: &[u8]) {
    match batch::parse(&String::from_utf8_lossy(input)) {
        Ok(parameters) => {
            for of in parameters {
                assert!([&of.host, &of.group, &of.key].iter().all(|text| parse_name(text).is_ok()));
                assert!(of.value.is_none_or(|value| !value.contains('\n')));
            }
        }
        Err(cause) => assert!(cause.starts_with("line "), "{cause}"),
    }
}

pub fn address(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(address) = text.parse::<Address>() {
        assert_eq!(address.to_string().parse(), Ok(address));
    }
    if let Ok(ports) = text.parse::<Ports>() {
        assert_eq!(ports.shuffled().take(3).filter(|&port| port > 0).count(), 3);
        assert_eq!(ports.to_string().parse(), Ok(ports));
    }
}

pub fn report(input: &[u8]) {
    let files = Files::of(input, &["jsonl"]);
    let command = Report::augment_args(clap::Command::new("report"));
    let matches = command.get_matches_from(["report".as_ref(), files.first()]);
    _ = Report::from_arg_matches(&matches).unwrap().run();
}
