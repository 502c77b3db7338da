//! From the keys of viewers and trackers to checked ones.

use toml::Spanned;

use super::values::{angles, check_names, fault, number, place};
use super::{Fault, syntax};
use crate::site::MAX_METRES;
use crate::{Tracker, TrackerSource, Viewer};

const MAX_VIEWERS: usize = 4096;
/// VRPN has buttons for this many.
const MAX_FLYSTICKS: u32 = 32;

pub fn viewers(written: &[syntax::Viewer]) -> Result<Vec<Viewer>, Fault> {
    if written.len() > MAX_VIEWERS {
        return Err(Fault::new(0..0, format!("a site may have {MAX_VIEWERS} viewers at most")));
    }
    let unnamed = Spanned::new(0..0, Viewer::default().name);
    check_names("viewer", written.iter().map(|viewer| viewer.name.as_ref().unwrap_or(&unnamed)))?;
    let viewer = |written: &syntax::Viewer| {
        let separation = "\"eye_separation\" is a distance in metres, such as 0.064";
        Ok(Viewer {
            name: written.name.as_ref().unwrap_or(&unnamed).get_ref().clone(),
            position: place(&written.position)?.unwrap_or_default(),
            orientation: angles(&written.orientation)?,
            eye_separation: number(&written.eye_separation, 0.0..=MAX_METRES, separation)?
                .unwrap_or(Viewer::default().eye_separation),
            tracker: written.tracker.as_ref().map(tracker).transpose()?,
        })
    };
    if written.is_empty() { Ok(vec![Viewer::default()]) } else { written.iter().map(viewer).collect() }
}

pub fn tracker(written: &Spanned<syntax::Tracker>) -> Result<Tracker, Fault> {
    let keys = written.get_ref();
    let source = match (&keys.vrpn, &keys.osc, &keys.address) {
        (Some(name), None, None) => {
            let form = || fault(name, "\"vrpn\" is a device and its server, such as \"Tracker0@localhost:3883\"");
            let (device, server) = name.get_ref().split_once('@').ok_or_else(form)?;
            let server = server.trim_start_matches("tcp://").trim_start_matches("x-vrpn://");
            if device.is_empty() || server.is_empty() {
                return Err(form());
            }
            TrackerSource::Vrpn { device: device.into(), server: server.into(), sensor: keys.sensor.unwrap_or(0) }
        }
        (None, Some(listen), Some(address)) if keys.sensor.is_none() => {
            if listen.get_ref().parse::<std::net::SocketAddr>().is_err() {
                return Err(fault(listen, "\"osc\" is the address and port to listen on, such as \"127.0.0.1:7000\""));
            }
            if !address.get_ref().starts_with('/') {
                return Err(fault(address, "an OSC \"address\" begins with a slash, as \"/head\" does"));
            }
            TrackerSource::Osc { listen: listen.get_ref().clone(), address: address.get_ref().clone() }
        }
        _ => {
            return Err(fault(
                written,
                "a tracker needs either \"vrpn\", with any \"sensor\", or \"osc\" and \"address\"",
            ));
        }
    };
    if let Some(number) = keys.flystick.as_ref().filter(|of| keys.vrpn.is_none() || *of.get_ref() >= MAX_FLYSTICKS) {
        let message = format!("\"flystick\" goes with \"vrpn\", and is a number from 0 to {}", MAX_FLYSTICKS - 1);
        return Err(fault(number, message));
    }
    let scale = "\"scale\" is the metres in one of the tracker's units, such as 0.001";
    Ok(Tracker {
        source,
        flystick: keys.flystick.as_ref().map(|number| *number.get_ref()),
        origin: place(&keys.origin)?.unwrap_or_default(),
        orientation: angles(&keys.orientation)?,
        scale: number(&keys.scale, 1e-9..=MAX_METRES, scale)?.unwrap_or(1.0),
        offset: place(&keys.offset)?.unwrap_or_default(),
        turn: angles(&keys.turn)?,
    })
}
