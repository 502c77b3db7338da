use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::time::Duration;

use cyclorama_site::Angles;
use glam::{DQuat, DVec3, Vec2};

use super::device::Device;
use super::link::DeviceReport;
use super::*;

fn tracking(head: Tracker, wand: TrackerSource) -> Tracking {
    let mut site = Site::small_wall();
    site.viewers[0].tracker = Some(head);
    site.wand = Some(Tracker::new(wand));
    let mut tracking = Tracking::default();
    tracking.set_site(&site);
    tracking
}

/// Samples until `condition`. The limit only keeps a broken test from hanging.
#[track_caller]
fn until(tracking: &mut Tracking, condition: impl Fn(&Tracking) -> bool) {
    let begun = Instant::now();
    while !condition(tracking) {
        assert!(begun.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(2));
        tracking.sample();
    }
}

fn vrpn_message(sender: i32, kind: i32, body: &[u8]) -> Vec<u8> {
    let header = [24 + body.len() as i32, 0, 0, sender, kind, 0].map(i32::to_be_bytes).concat();
    let mut message = [&header, body].concat();
    message.resize(message.len().next_multiple_of(8), 0);
    message
}

fn vrpn_pose(sender: i32, sensor: i32, pose: [f64; 7]) -> Vec<u8> {
    vrpn_message(sender, 5, &[[sensor; 2].map(i32::to_be_bytes).concat(), pose.map(f64::to_be_bytes).concat()].concat())
}

/// The states of the wand's `count` buttons, of which those are `down`.
fn vrpn_buttons(count: i32, down: &[i32]) -> Vec<u8> {
    let states = (0..count).map(|number| i32::from(down.contains(&number)));
    vrpn_message(2, 7, &[count].into_iter().chain(states).flat_map(i32::to_be_bytes).collect::<Vec<_>>())
}

fn vrpn_channels(values: &[f64]) -> Vec<u8> {
    let numbers = [&[values.len() as f64], values].concat();
    vrpn_message(2, 8, &numbers.into_iter().flat_map(f64::to_be_bytes).collect::<Vec<_>>())
}

fn vrpn_accept(server: &TcpListener) -> TcpStream {
    let (mut stream, _) = server.accept().unwrap();
    let mut greeting = [0; 24];
    stream.read_exact(&mut greeting).unwrap();
    assert!(greeting.starts_with(b"vrpn: ver. 07."));
    stream.set_nodelay(true).unwrap();
    stream.write_all(b"vrpn: ver. 07.38  0\0\0\0\0\0").unwrap();
    let names = [
        (-1, 1, "Head"),
        (-1, 2, "Wand"),
        (-2, 5, "vrpn_Tracker Pos_Quat"),
        (-2, 6, "vrpn_Button Change"),
        (-2, 7, "vrpn_Button States"),
        (-2, 8, "vrpn_Analog Channel"),
    ];
    for (kind, number, name) in names {
        let body = [&(name.len() as u32 + 1).to_be_bytes(), name.as_bytes(), b"\0"].concat();
        stream.write_all(&vrpn_message(number, kind, &body)).unwrap();
    }
    stream
}

#[test]
fn vrpn_poses_are_placed_in_the_room_held_in_silence_and_taken_up_again() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    let source = |device: &str, sensor| TrackerSource::Vrpn { device: device.into(), server: address.clone(), sensor };
    // A system in millimetres, whose Z is up.
    let orientation = Angles { pitch: -90.0, ..Angles::default() };
    let head = Tracker { scale: 0.001, orientation, origin: DVec3::X, ..Tracker::new(source("Head", 3)) };
    let mut tracking = tracking(head, source("Wand", 0));
    let is_at = |tracking: &Tracking, y| tracking.heads[0].translation.abs_diff_eq(DVec3::new(1.1, y, -0.2), 1e-9);

    let mut stream = vrpn_accept(&server);
    let pose = vrpn_pose(1, 3, [100.0, 200.0, 1700.0, 0.0, 0.0, 0.0, 1.0]);
    stream.write_all(&pose[..41]).unwrap();
    tracking.sample();
    stream.write_all(&pose[41..]).unwrap();
    until(&mut tracking, |tracking| is_at(tracking, 1.7));

    let click = [1, 0].map(|state: i32| vrpn_message(2, 6, &[2, state].map(i32::to_be_bytes).concat())).concat();
    let others = [vrpn_pose(1, 2, [0.5; 7]), vrpn_pose(1, 3, [f64::NAN; 7]), click, vrpn_pose(2, 0, [0.5; 7])];
    stream.write_all(&others.concat()).unwrap();
    until(&mut tracking, |tracking| tracking.wand.is_some());
    assert_eq!(tracking.wand.map(|wand| (wand.room_from_wand.translation.x, wand.buttons)), Some((0.5, 4)));

    stream.write_all(&[0xff; 24]).unwrap();
    until(&mut tracking, |tracking| tracking.followed[0].is_silent);
    assert!(is_at(&tracking, 1.7) && tracking.wand.is_some_and(|wand| wand.buttons == 0));
    let mut stream = vrpn_accept(&server);
    stream.write_all(&vrpn_pose(1, 3, [100.0, 200.0, 1500.0, 0.0, 0.0, 0.0, 1.0])).unwrap();
    until(&mut tracking, |tracking| is_at(tracking, 1.5));
}

#[test]
fn a_wand_is_let_go_when_its_server_restarts_or_falls_silent() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap().to_string();
    let source = |device: &str| TrackerSource::Vrpn { device: device.into(), server: address.clone(), sensor: 0 };
    let mut tracking = tracking(Tracker::new(source("Head")), source("Wand"));
    // Sends messages and then a pose, and gives the controls in the frame after that pose.
    let send = |tracking: &mut Tracking, mut stream: &TcpStream, messages: &[u8], x: f64| {
        stream.write_all(&[messages, &vrpn_pose(2, 0, [x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])].concat()).unwrap();
        until(tracking, |tracking| tracking.wand.is_some_and(|wand| wand.room_from_wand.translation.x == x));
        tracking.sample();
        tracking.wand.map(|wand| (wand.buttons, wand.stick)).unwrap()
    };
    let push = [vrpn_buttons(4, &[0, 2]), vrpn_channels(&[0.5, 1.0])].concat();
    let pushed = (0b101, Vec2::new(0.5, 1.0));

    let stream = vrpn_accept(&server);
    assert_eq!(send(&mut tracking, &stream, &push, 1.0), pushed);
    assert_eq!(send(&mut tracking, &stream, &vrpn_buttons(4, &[1]), 2.0).0, 0b10);
    drop(stream);
    let stream = vrpn_accept(&server);
    assert_eq!(send(&mut tracking, &stream, &[], 3.0), (0, Vec2::ZERO));

    assert_eq!(send(&mut tracking, &stream, &push, 4.0), pushed);
    until(&mut tracking, |tracking| tracking.wand.is_some_and(|wand| wand.buttons == 0));
    assert_eq!(send(&mut tracking, &stream, &[], 5.0), (0, Vec2::ZERO));
}

/// The buttons and the stick's X of the wand on `sensor`, of a device that has a head on sensor 0.
fn controls(sensor: u32, flystick: Option<u32>, seen: &[u32], down: &[u32], channels: &[f64]) -> (u32, f32) {
    let mut device = Device::default();
    device.follow(0);
    device.follow(sensor);
    device.receive(DeviceReport::Buttons((0..16).map(|number| down.contains(&number)).collect()));
    device.receive(DeviceReport::Channels(channels.into()));
    for &sensor in seen {
        device.receive(DeviceReport::Pose { sensor, position: DVec3::ZERO, rotation: DQuat::IDENTITY });
    }
    let WandControls { buttons, stick } = device.take_controls(sensor, flystick, false);
    (buttons, stick.x)
}

#[test]
fn each_of_two_flysticks_has_its_own_buttons_and_stick() {
    let both = |sensor, flystick, seen: &[u32]| controls(sensor, flystick, seen, &[0, 9], &[0.25, 0.0, 0.5, 0.0]);
    let first = (0b01, 0.25);
    let second = (0b10, 0.5);
    assert_eq!(both(1, None, &[0, 1, 2]), first);
    assert_eq!(both(2, None, &[0, 1, 2]), second);
    assert_eq!(both(1, None, &[0, 1]), first);
    assert_eq!(both(3, None, &[0, 3, 4]), first);
    assert_eq!(both(4, None, &[0, 3, 4]), second);
    // Single markers come after the Flysticks, so the site must say which it is.
    assert_eq!(both(2, Some(1), &[0, 1, 2, 3, 4]), second);

    // The only Flystick in the room may be either one.
    assert_eq!(controls(2, None, &[0, 2], &[1], &[0.5, 0.0, 0.0, 0.0]), second);
    assert_eq!(controls(2, None, &[0, 2], &[9], &[0.0, 0.0, 0.5, 0.0]), second);
}

#[test]
fn a_wand_that_is_no_flystick_keeps_all_its_buttons() {
    assert_eq!(controls(2, None, &[0, 1, 2], &[0, 9], &[0.25, 0.0, 0.5]), (0x201, 0.25));
    assert_eq!(controls(1, None, &[0, 1], &[0, 9], &[]), (0x201, 0.0));
}

#[test]
fn osc_numbers_may_be_of_any_type() {
    use rosc::OscType::{Array, Bool, Double, Float, Int, Long};
    let reports = |address: &str, args: Vec<rosc::OscType>| {
        let message = rosc::OscPacket::Message(rosc::OscMessage { addr: address.into(), args });
        let mut reports = None;
        osc::read(&rosc::encoder::encode(&message).unwrap(), &mut |_, report| reports = Some(report));
        reports
    };
    let pose = Some(DeviceReport::Pose { sensor: 0, position: DVec3::new(-1.0, 2.0, 3.0), rotation: DQuat::IDENTITY });
    let numbers = vec![Long(-1), Double(2.0), Float(3.0)];
    assert_eq!(reports("/head", numbers.clone()), pose);
    assert_eq!(reports("/head", vec![Array(rosc::OscArray { content: numbers })]), pose);
    assert_eq!(
        reports("/wand/button", vec![Long(2), Bool(true)]),
        Some(DeviceReport::Button { number: 2, is_down: true })
    );
    assert_eq!(reports("/wand/stick", vec![Long(1), Int(0)]), Some(DeviceReport::Channels(vec![1.0, 0.0])));
    assert_eq!(reports("/wand/button", vec![Int(-1), Int(1)]), None);
}

#[test]
fn an_osc_pose_is_in_the_first_sample_after_it_arrived() {
    let listen = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let source = |address: &str| TrackerSource::Osc { listen: listen.clone(), address: address.into() };
    let mut tracking = tracking(Tracker::new(source("/head")), source("/wand"));
    until(&mut tracking, |tracking| tracking.followed[0].feed.lock().link.is_some());
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    let message = |start: &[u8], numbers: &[f32]| {
        [start.to_vec(), numbers.iter().flat_map(|of| of.to_be_bytes()).collect()].concat()
    };
    // On loopback, a packet has arrived when it is sent.
    for x in (0..50_u8).map(f32::from) {
        sender.send_to(b"not OSC", &listen).unwrap();
        sender.send_to(&message(b"/head\0\0\0,fff\0\0\0\0", &[x, 0.0, 0.0]), &listen).unwrap();
        tracking.sample();
        assert_eq!(tracking.heads[0].translation.x, f64::from(x));
    }

    let wand = message(b"/wand\0\0\0,fffffff\0\0\0\0", &[0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0]);
    let parts = [wand, message(b"/wand/stick\0,ff\0", &[0.5, 7.0])];
    let bundle = |parts: &[Vec<u8>]| {
        let sized = parts.iter().flat_map(|part| [&(part.len() as u32).to_be_bytes(), &part[..]].concat());
        b"#bundle\0\0\0\0\0\0\0\0\x01".iter().copied().chain(sized).collect::<Vec<u8>>()
    };
    sender.send_to(&(0..400).fold(bundle(&parts), |inner, _| bundle(&[inner])), &listen).unwrap();
    tracking.sample();
    let wand = tracking.wand.unwrap();
    assert!(wand.room_from_wand.transform_point3(DVec3::NEG_Z).abs_diff_eq(DVec3::new(-1.0, 1.0, 0.0), 1e-6));
    assert_eq!(wand.stick, Vec2::new(0.5, 1.0));
}

#[test]
fn only_this_machine_s_servers_are_local() {
    let local = |server: &str| {
        is_local(&Tracker::new(TrackerSource::Vrpn { device: "d".into(), server: server.into(), sensor: 0 }))
    };
    assert!(["localhost", "127.0.0.1:4000", "[::1]:3883", "::1"].into_iter().all(local));
    assert!(!["tracker", "localhost.example:3883", "192.0.2.1"].into_iter().any(local));
}

#[test]
fn a_damaged_vrpn_stream_says_the_same_however_it_is_cut() {
    let names = [vrpn_message(1, -1, b"\0\0\0\x05Head\0"), vrpn_message(5, -2, b"\0\0\0\x16vrpn_Tracker Pos_Quat\0")];
    let stream = [names.concat(), vrpn_pose(1, 0, [0.5; 7]), vrpn_pose(1, 1, [0.25; 7])].concat();
    let reports = |bytes: &[u8], cut: usize| {
        let mut reader = vrpn::Reader::default();
        let mut reports = Vec::new();
        let mut receive = |device: &str, report| reports.push(format!("{device} {report:?}"));
        if let Ok(used) = reader.read(&bytes[..cut], &mut receive) {
            reader.read(&bytes[used..], &mut receive).ok();
        }
        reports
    };
    assert_eq!(reports(&stream, 0).len(), 2);
    for (round, bytes) in cyclorama_testbed::damaged(&stream).take(2000).enumerate() {
        assert_eq!(reports(&bytes, round % (bytes.len() + 1)), reports(&bytes, 0));
    }
}

#[test]
fn a_damaged_osc_bundle_says_no_more_than_it_holds() {
    let bundle = b"#bundle\0\0\0\0\0\0\0\0\x01\0\0\0\x1c/head\0\0\0,fif\0\0\0\0?\0\0\0\0\0\0\x01?\0\0\0\
                   \0\0\0\x18/wand/button\0\0\0\0,iT\0\0\0\0\x02";
    let count = |packet: &[u8]| {
        let mut count = 0;
        osc::read(packet, &mut |_, _| count += 1);
        count
    };
    assert_eq!(count(bundle), 2);
    assert!(cyclorama_testbed::damaged(bundle).take(3000).all(|packet| count(&packet) <= 2));
}
