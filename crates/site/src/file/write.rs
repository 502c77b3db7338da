//! A site as the text of a site file. Keys that have their default are left out.

use std::path::Path;

use serde::Serialize;

use super::VERSION;
use crate::{
    Angles, Correction, Curved, Display, Flip, MaskFile, PixelRect, Projection, Shape, Site, Tile, Tracker,
    TrackerSource, Viewer, Viewport, WarpFile, Window,
};

/// Keys and their values, in order.
#[derive(Default)]
struct Keys(Vec<String>);

impl Keys {
    fn text(mut self, key: &str, text: Option<String>) -> Self {
        self.0.extend(text.map(|text| format!("{key} = {text}")));
        self
    }

    /// `None` is left out.
    fn with(self, key: &str, value: impl Serialize) -> Self {
        self.text(key, toml::Value::try_from(value).ok().map(|value| value.to_string()))
    }

    fn unless<T: Serialize + PartialEq>(self, key: &str, value: T, usual: T) -> Self {
        if value == usual { self } else { self.with(key, value) }
    }

    fn angles(self, key: &str, Angles { yaw, pitch, roll }: Angles) -> Self {
        let keys = Self::default().unless("yaw", yaw, 0.0).unless("pitch", pitch, 0.0).unless("roll", roll, 0.0);
        self.text(key, (!keys.0.is_empty()).then(|| keys.inline()))
    }

    fn inline(self) -> String {
        if self.0.is_empty() { "{}".into() } else { format!("{{ {} }}", self.0.join(", ")) }
    }

    fn under(self, heading: &str) -> String {
        format!("\n{heading}\n{}\n", self.0.join("\n"))
    }

    /// A file's path alone, if these keys add nothing to it.
    fn of_file(self, path: &Path) -> String {
        let path = toml::Value::from(path.to_string_lossy().as_ref()).to_string();
        if self.0.is_empty() { path } else { format!("{{ path = {path}, {} }}", self.0.join(", ")) }
    }
}

impl Site {
    /// The text of a site file that reads back as this site. Paths are written as they are.
    pub fn to_toml(&self) -> String {
        let top = Keys::default().with("version", VERSION).unless("latency", self.latency, Default::default());
        let top = top.unless("vsync", self.vsync, true).unless("present_barrier", self.present_barrier, false);
        let mut text = top.0.join("\n") + "\n";
        for of in &self.viewers {
            text += &viewer(of).under(if self.viewers.len() == 1 { "[viewer]" } else { "[[viewer]]" });
        }
        text.extend(self.wand.iter().map(|wand| tracker(wand).under("[wand]")));
        if self.sound != crate::Sound::default() {
            let keys = Keys::default().with("host", &self.sound.host).with("device", &self.sound.device);
            text += &keys.with("channels", self.sound.channels).unless("delay", self.sound.delay, 0.0).under("[sound]");
        }
        for node in &self.nodes {
            let keys = Keys::default().with("name", &node.name).with("host", &node.host).with("gpu", &node.gpu);
            text += &keys.with("desktop", &node.desktop).under("[[node]]");
        }
        text.extend(self.displays.iter().map(|display| self.display_text(display)));
        text
    }

    fn display_text(&self, display: &Display) -> String {
        let node = self.nodes.get(display.node).map_or("", |node| &node.name);
        let keys = Keys::default().with("name", &display.name).with("node", node).with("size", display.size);
        let keys = match &display.window {
            Window::Preview => keys,
            Window::At(position) => keys.with("position", position),
            Window::Monitor(monitor) => keys.with("monitor", monitor),
        };
        let keys = keys
            .unless("stereo", display.stereo, Default::default())
            .unless("swap_eyes", display.swap_eyes, false)
            .unless("gain", display.gain, glam::DVec3::ONE)
            .with("gamma", display.gamma)
            .unless("blend_overlaps", display.blend_overlaps, false)
            .unless("black", display.black, 0.0);
        let listed =
            |of: &Viewport| self.picture(Keys::default().with("rect", of.rect), of).under("[[display.viewport]]");
        match &display.viewports[..] {
            [only] if only.rect == PixelRect::whole(display.size) => self.picture(keys, only).under("[[display]]"),
            several => keys.under("[[display]]") + &several.iter().map(listed).collect::<String>(),
        }
    }

    fn picture(&self, keys: Keys, viewport: &Viewport) -> Keys {
        let keys = match &viewport.projection {
            Projection::Curved(of) => curved(keys, of),
            Projection::Flat(screen) => {
                let corners =
                    Keys::default().with("lower_left", screen.lower_left).with("lower_right", screen.lower_right);
                keys.text("screen", Some(corners.with("upper_left", screen.upper_left).inline()))
            }
        };
        let viewer = self.viewers.get(viewport.viewer).map_or("", |viewer| &viewer.name);
        let keys = keys
            .unless("eye", viewport.eye, Default::default())
            .with("viewer", (viewport.viewer > 0).then_some(viewer))
            .unless("head_mounted", viewport.head_mounted, false)
            .with("resolution", viewport.resolution);
        correction(keys, &viewport.correction)
    }
}

fn viewer(viewer: &Viewer) -> Keys {
    Keys::default()
        .unless("name", &viewer.name, &Viewer::default().name)
        .with("position", viewer.position)
        .angles("orientation", viewer.orientation)
        .with("eye_separation", viewer.eye_separation)
        .text("tracker", viewer.tracker.as_ref().map(|of| tracker(of).inline()))
}

fn tracker(tracker: &Tracker) -> Keys {
    let keys = match &tracker.source {
        TrackerSource::Vrpn { device, server, sensor } => {
            Keys::default().with("vrpn", format!("{device}@{server}")).unless("sensor", *sensor, 0)
        }
        TrackerSource::Osc { listen, address } => Keys::default().with("osc", listen).with("address", address),
    };
    keys.with("flystick", tracker.flystick)
        .unless("origin", tracker.origin, Default::default())
        .angles("orientation", tracker.orientation)
        .unless("scale", tracker.scale, 1.0)
        .unless("offset", tracker.offset, Default::default())
        .angles("turn", tracker.turn)
}

fn curved(keys: Keys, curved: &Curved) -> Keys {
    let own = Keys::default();
    let (key, own) = match curved.shape {
        Shape::Dome { aperture, tilt } => {
            ("dome", own.with("aperture", aperture).with("tilt", tilt).unless("stretch", curved.stretch, false))
        }
        Shape::Cylinder { arc, bottom, top } => {
            ("cylinder", own.with("arc", arc).with("bottom", bottom).with("top", top))
        }
        Shape::Equirectangular => ("equirectangular", own),
        Shape::CubeMap => ("cube_map", own),
        Shape::Mirror(of) => {
            let own = own.with("ball", of.ball).with("ball_radius", of.ball_radius).with("projector", of.projector);
            ("spherical_mirror", own.with("aim", of.aim).with("throw", of.throw).with("tilt", of.tilt))
        }
    };
    let own = own.angles("orientation", curved.orientation).with("radius", curved.radius).with("center", curved.center);
    let numbers = |Tile { min, size }| [min.x, min.y, size.x, size.y];
    keys.text(key, Some(own.inline())).unless("tile", numbers(curved.tile), numbers(Tile::WHOLE))
}

fn correction(keys: Keys, correction: &Correction) -> Keys {
    let mask = |file: &MaskFile| {
        Keys::default().with("gamma", file.gamma).unless("mirror", file.mirror, Flip::None).of_file(&file.path)
    };
    let warp = |file: &WarpFile| {
        let keys = Keys::default().with("format", file.format).with("region", &file.region).with("values", file.values);
        keys.unless("flip_rows", file.flip_rows, false)
            .unless("use_frustum", file.use_frustum, true)
            .unless("mirror", file.mirror, Flip::None)
            .of_file(&file.path)
    };
    keys.unless("mirror", Flip::new(correction.mirror_x, correction.mirror_y), Flip::None)
        .unless("rotate", u32::from(correction.quarter_turns) * 90, 0)
        .text("warp", correction.warp.as_ref().map(warp))
        .text("blend", correction.blend.as_ref().map(mask))
        .text("black_level", correction.black_level.as_ref().map(mask))
}
