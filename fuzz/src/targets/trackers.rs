//! What trackers send. No socket is opened.

#![allow(dead_code, reason = "the included files also connect")]

#[path = "../../../crates/cyclorama/src/tracking/link.rs"]
mod link;
#[path = "../../../crates/cyclorama/src/tracking/osc.rs"]
mod osc;
#[path = "../../../crates/cyclorama/src/tracking/vrpn.rs"]
mod vrpn;

/// A stream says the same however it is cut.
pub fn read_vrpn(input: &[u8]) {
    let heard = |cut: usize| {
        let (mut reader, mut heard) = (vrpn::Reader::default(), Vec::new());
        let mut hear = |device: &str, report| heard.push(format!("{device} {report:?}"));
        if let Ok(used) = reader.read(&input[..cut], &mut hear) {
            _ = reader.read(&input[used..], &mut hear);
        }
        heard
    };
    assert_eq!(heard(input.len()), heard(input.len() / 2));
}

pub fn read_osc(input: &[u8]) {
    osc::read(input, &mut |_, _| ());
}

pub fn vrpn_stream() -> Vec<Vec<u8>> {
    let message = |sender: i32, kind: i32, body: &[u8]| {
        let mut message =
            [&[24 + body.len() as i32, 0, 0, sender, kind, 0].map(i32::to_be_bytes).concat(), body].concat();
        message.resize(message.len().next_multiple_of(8), 0);
        message
    };
    let mut stream = message(1, -1, b"\0\0\0\x05Head\0");
    let names = ["vrpn_Tracker Pos_Quat", "vrpn_Button Change", "vrpn_Button States", "vrpn_Analog Channel"];
    for (kind, name) in (0..).zip(names) {
        stream.extend(message(kind, -2, format!("\0\0\0\0{name}\0").as_bytes()));
        stream.extend(message(1, kind, &[0.5_f64; 8].map(f64::to_be_bytes).concat()));
    }
    vec![stream]
}

pub fn osc_packets() -> Vec<Vec<u8>> {
    let message = |start: &[u8], words: usize| [start, &0.5_f32.to_be_bytes().repeat(words)].concat();
    let mut packets = vec![
        message(b"/head\0\0\0,fffffff\0\0\0\0", 7),
        message(b"/head\0\0\0,dif\0\0\0\0", 4),
        message(b"/head\0\0\0,[hff]\0\0", 4),
        message(b"/wand/stick\0,ff\0", 2),
        message(b"/wand/button\0\0\0\0,iT\0", 1),
    ];
    let sized = packets.iter().flat_map(|packet| [&(packet.len() as u32).to_be_bytes(), &packet[..]].concat());
    packets.push(b"#bundle\0\0\0\0\0\0\0\0\x01".iter().copied().chain(sized).collect());
    packets
}
