//! The keys of the site file, as they are written.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use crate::{Angles, Choice, Eye, Flip, Latency, Stereo, WarpFormat, WarpValues};

/// Read first and alone, so that a newer file is refused for its version and not for its new keys.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "version", default)]
    pub _version: i64,
    #[serde(default)]
    pub latency: Latency,
    pub vsync: Option<bool>,
    pub present_barrier: Key<bool>,
    pub viewer: Option<Several<Viewer>>,
    pub wand: Key<Tracker>,
    pub sound: Option<Sound>,
    #[serde(default)]
    pub node: Vec<Node>,
    #[serde(default)]
    pub window: Vec<Window>,
    #[serde(default)]
    pub display: Vec<Display>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sound {
    pub host: Key<String>,
    pub device: Key<String>,
    pub channels: Key<u32>,
    pub delay: Key<f64>,
}

/// Lists are read at any length: serde would drop a fourth coordinate in silence.
pub type List<T> = Spanned<Vec<T>>;
/// A key that may be left out.
pub type Key<T> = Option<Spanned<T>>;

/// A table with these keys, besides `shared` ones. Serde's `flatten` would lose their places and allow unknown ones.
macro_rules! table {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($own)* }
    };
    ($name:ident { $($own:tt)* } + $shared:ident { $($key:ident: $kind:ty,)* }) => {
        table!($name { $($own)* $(pub $key: $kind,)* });
        impl $name {
            pub fn shared(&self) -> $shared<'_> {
                $shared { $($key: &self.$key,)* }
            }
        }
    };
}

/// Keys that several tables have.
macro_rules! tables {
    ($shared:ident $keys:tt $($name:ident $own:tt)*) => {
        tables!(@lent $shared $keys);
        $(table!($name $own + $shared $keys);)*
    };
    (@lent $shared:ident { $($key:ident: $kind:ty,)* }) => {
        pub struct $shared<'a> { $(pub $key: &'a $kind,)* }
        #[allow(dead_code, reason = "only some sets of keys move between tables")]
        impl $shared<'_> {
            pub const KEYS: &'static [&'static str] = &[$(stringify!($key),)*];

            pub fn given(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$key.as_ref().map(|_| stringify!($key)),)*].into_iter().flatten()
            }
        }
    };
}

table!(Viewer {
    pub name: Key<String>,
    pub position: Option<List<f64>>,
    pub orientation: Key<Angles>,
    pub eye_separation: Key<f64>,
    pub tracker: Key<Tracker>,
});

table!(Tracker {
    pub vrpn: Key<String>,
    pub sensor: Option<u32>,
    pub flystick: Key<u32>,
    pub osc: Key<String>,
    pub address: Key<String>,
    pub origin: Option<List<f64>>,
    pub orientation: Key<Angles>,
    pub scale: Key<f64>,
    pub offset: Option<List<f64>>,
    pub turn: Key<Angles>,
});

table!(Node {
    pub name: Spanned<String>,
    pub host: Key<String>,
    pub gpu: Option<Choice>,
    pub desktop: Key<String>,
});

tables! {
    Picture {
        screen: Key<Screen>,
        dome: Key<Dome>,
        cylinder: Key<Cylinder>,
        equirectangular: Key<Sphere>,
        cube_map: Key<Sphere>,
        spherical_mirror: Key<Mirror>,
        tile: Option<List<f64>>,
        eye: Option<Eye>,
        viewer: Key<String>,
        head_mounted: Option<bool>,
        resolution: Option<List<u32>>,
        mirror: Option<Flip>,
        rotate: Key<i32>,
        warp: Key<Path<Warp>>,
        blend: Key<Path<Mask>>,
        black_level: Key<Path<Mask>>,
    }
    Display {
        pub name: Spanned<String>,
        pub node: Spanned<String>,
        pub size: List<u32>,
        pub position: Option<List<i32>>,
        pub monitor: Option<Choice>,
        pub window: Key<String>,
        pub at: Option<List<u32>>,
        pub stereo: Option<Stereo>,
        pub swap_eyes: Option<bool>,
        pub gain: Option<List<f64>>,
        pub gamma: Key<f64>,
        pub blend_overlaps: Option<bool>,
        pub black: Key<f64>,
        #[serde(default)]
        pub viewport: Vec<Viewport>,
    }
    Window {
        pub name: Spanned<String>,
        pub size: List<u32>,
        #[serde(default)]
        pub viewport: Vec<Viewport>,
    }
    Viewport {
        pub rect: List<u32>,
    }
}

/// The keys that say what surface a picture lights.
pub const SURFACES: [&str; 6] = ["screen", "dome", "cylinder", "equirectangular", "cube_map", "spherical_mirror"];
/// The keys that belong to a projector.
pub const CORRECTIONS: [&str; 5] = ["mirror", "rotate", "warp", "blend", "black_level"];

table!(Screen {
    pub lower_left: List<f64>,
    pub lower_right: List<f64>,
    pub upper_left: List<f64>,
});

tables! {
    Place {
        orientation: Key<Angles>,
        radius: Key<f64>,
        center: Option<List<f64>>,
    }
    Dome {
        pub aperture: Option<f64>,
        pub tilt: Key<f64>,
        pub stretch: Option<bool>,
    }
    Cylinder {
        pub arc: Key<f64>,
        pub bottom: Key<f64>,
        pub top: Key<f64>,
    }
    Sphere {}
    Mirror {
        pub ball: Option<List<f64>>,
        pub ball_radius: Key<f64>,
        pub projector: Option<List<f64>>,
        pub aim: Option<List<f64>>,
        pub throw: Key<f64>,
        pub tilt: Key<f64>,
    }
}

table!(Warp {
    pub path: String,
    pub format: Option<WarpFormat>,
    pub region: Option<String>,
    pub values: Option<WarpValues>,
    pub flip_rows: Option<bool>,
    pub use_frustum: Option<bool>,
    pub mirror: Option<Flip>,
});

table!(Mask {
    pub path: String,
    pub gamma: Key<f64>,
    pub mirror: Option<Flip>,
});

/// One table, or a list of them.
pub struct Several<T>(pub Vec<T>);
/// A table, or only its `path`.
pub struct Path<T>(pub T);

struct Either<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Either::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<Several<T>> {
    type Value = Several<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a table or a list of tables")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        Ok(Several(vec![T::deserialize(MapAccessDeserializer::new(table))?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Several)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Path<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Either::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<Path<T>> {
    type Value = Path<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a path, or a table with a path")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(Path)
    }

    fn visit_str<E: Error>(self, path: &str) -> Result<Self::Value, E> {
        T::deserialize(MapDeserializer::new([("path", path)].into_iter())).map(Path)
    }
}
