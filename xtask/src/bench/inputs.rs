//! The sites, camera paths and scenes of the benchmarks.

use serde_json::json;

pub const PATHS: [(&str, &str); 8] = [
    ("drift", "20 0 0  1 0 0 -1.5 0 0 0  200 0.05 0 -1.4 0 0 0"),
    ("close", "0 0 0  1 0 0 -0.25 0 0 0"),
    ("overview", "0 0 0  1 0 0 -2.2 0 0 0"),
    ("corner", "0 0 0  1 -1.5 0.6 -3 0 0 0"),
    (
        "tour",
        "0 0 0  1 0 0 -4 0 0 0  30 0 0 -2.2 0 0 0  20 -1.1 0.1 -1.8 0 0 0  20 -1.5 0.6 -3 0 0 0  20 0 0 -1.1 0 0 0
         20 0 0 -4 0 0 0",
    ),
    // The model is somewhere else in every frame, twice in a row on the same side.
    (
        "jumps",
        "0 0 0  1 -1.5 0.6 -3 0 0 0  1 -1.1 -0.3 -2.4 0 0 0  1 1.5 -0.5 -3 0 0 0  1 1.1 0.1 -1.8 0 0 0  1 0 0 -2.2 0 0 0",
    ),
    // The keys of the tour, for scenes that are too slow for all of it.
    ("keys", "0 0 0  1 0 0 -4 0 0 0  1 0 0 -2.2 0 0 0  1 -1.1 0.1 -1.8 0 0 0  1 -1.5 0.6 -3 0 0 0  1 0 0 -1.1 0 0 0"),
    // A slow approach, which a balancer that uses past timings can follow.
    ("approach", "0 0 0  1 0 0 -3 0 0 0  20 0 0 -2.6 0 0 0"),
];

/// A flat wall that is a metre high and a metre ahead, with square pixels.
#[derive(Clone, Copy)]
pub struct Wall {
    pub displays: [u32; 2],
    pub pixels: [u32; 2],
    /// Each host has the nodes of this many neighbouring displays.
    pub displays_per_host: Option<u32>,
    /// Whether each display's host has a helper too.
    pub has_helpers: bool,
    /// Whether there is one frame in flight.
    pub lowest_latency: bool,
}

impl Wall {
    pub fn new(displays: [u32; 2], pixels: [u32; 2]) -> Self {
        Self { displays, pixels, displays_per_host: None, has_helpers: false, lowest_latency: false }
    }

    pub fn site(&self) -> String {
        let ([columns, rows], [x_px, y_px]) = (self.displays, self.pixels);
        let (height, width) = (1.0 / f64::from(rows), f64::from(x_px) / f64::from(y_px * rows));
        let mut site = format!("version = 1\nlatency = '{}'\n", if self.lowest_latency { "lowest" } else { "normal" });
        for index in 0..columns * rows {
            let host = self.displays_per_host.map(|count| format!("host = 'h{}'\n", index / count)).unwrap_or_default();
            site += &format!("[[node]]\nname = 'n{index}'\n{host}");
            if self.has_helpers {
                site += &format!("[[node]]\nname = 'helper{index}'\n{host}");
            }
            let left = (f64::from(index % columns) - f64::from(columns) / 2.0) * width;
            let top = 0.5 - f64::from(index / columns) * height;
            let [a, b, c] = [[left, top - height, -1.0], [left + width, top - height, -1.0], [left, top, -1.0]];
            site += &format!("[[display]]\nname = 'd{index}'\nnode = 'n{index}'\nsize = [{x_px}, {y_px}]\n");
            site += &format!("screen = {{ lower_left = {a:?}, lower_right = {b:?}, upper_left = {c:?} }}\n");
        }
        site
    }
}

/// A glTF scene of that many separate triangles, on a square.
pub fn objects(count: u32) -> String {
    let side = f64::from(count).sqrt().ceil() as u32;
    let nodes: Vec<_> =
        (0..count).map(|index| json!({ "mesh": 0, "translation": [index % side, index / side, 0] })).collect();
    let corners = "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA";
    json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": (0..count).collect::<Vec<_>>() }],
        "nodes": nodes,
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0] }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": corners }],
    })
    .to_string()
}
