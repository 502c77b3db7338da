//! Show files, and the commands that a show takes by OSC. No socket is opened.

#![allow(dead_code, reason = "the included files also serve the player")]

#[path = "../../../crates/cli/src/viewer/control.rs"]
mod control;
#[path = "../../../crates/cli/src/viewer/osc.rs"]
mod osc;

use crate::cues::{CueList, with_forward_slashes};
use crate::files::FOLDER;

/// A list reaches the player as JSON, and each mistake has a line of the file.
pub fn read(input: &[u8]) {
    let text = cyclorama_files::text(input);
    assert_eq!(with_forward_slashes(&text).len(), text.len());
    match CueList::parse(&text, &FOLDER.join("a.show.toml")) {
        Ok(list) => {
            let sent: CueList = serde_json::from_value(serde_json::to_value(&list).unwrap()).unwrap();
            assert_eq!(sent, list);
            assert!(list.cues.iter().flat_map(|cue| &cue.items).all(|item| item.item.matrix.is_finite()));
            assert!((0..7).any(|day| (0..24 * 60).any(|minute| list.hours.include(day, minute))));
        }
        Err(mistakes) => {
            assert!(mistakes.all.iter().all(|mistake| (1..=text.lines().count() + 1).contains(&mistake.line)));
        }
    }
}

pub fn read_osc(input: &[u8]) {
    osc::read(input);
}

pub fn osc_packets() -> Vec<Vec<u8>> {
    let packets: [&[u8]; 3] = [
        b"/cyclorama/next\0,\0\0\0",
        b"/cyclorama/go\0\0\0,s\0\0Engine\0\0",
        b"#bundle\0\0\0\0\0\0\0\0\x01\0\0\0\x1c/cyclorama/blackout\0,i\0\0\0\0\0\x01",
    ];
    packets.map(Vec::from).into()
}
