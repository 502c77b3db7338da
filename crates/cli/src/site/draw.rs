//! `site draw`: the room in parallel projection, three times.

use cyclorama_site::{Curved, Projection, Shape, Site, Viewport};
use glam::{DAffine3, DMat3, DVec2, DVec3};
use maud::{Markup, html};

const WIDTH: f64 = 1320.0;
const HEIGHT: f64 = 720.0;
const MARGIN: f64 = 44.0;
const LINE_HEIGHT: f64 = 16.0;
const LEGEND_COLUMNS: usize = 4;
/// The radius in metres at which a curved surface that has none is drawn.
const DEFAULT_RADIUS: f64 = 2.0;
/// About how wide a letter of a label is.
const LETTER_WIDTH: f64 = 6.5;
const MAX_RULER_WIDTH: f64 = 120.0;

/// The surface that one viewport lights, as lines in the room.
struct Outline<'a> {
    name: &'a str,
    node: usize,
    /// A flat screen's outline begins with its top edge.
    lines: Vec<Vec<DVec3>>,
    is_flat: bool,
    middle: DVec3,
}

fn colour(node: usize) -> String {
    // The golden angle keeps neighbours apart.
    let channel = |third: f64| (115.0 + 100.0 * (node as f64 * 2.4 + 3.8 - third * 2.094).cos()) as u8;
    format!("#{:02x}{:02x}{:02x}", channel(0.0), channel(1.0), channel(2.0))
}

fn outlines(site: &Site) -> Vec<Outline<'_>> {
    let mut outlines = Vec::new();
    for display in &site.displays {
        for viewport in &display.viewports {
            let lines = lines_in_room(site, viewport);
            let points = || lines.iter().flatten();
            let middle = points().sum::<DVec3>() / points().count().max(1) as f64;
            let is_flat = matches!(viewport.projection, Projection::Flat(_));
            outlines.push(Outline { name: &display.name, node: display.node, lines, is_flat, middle });
        }
    }
    outlines
}

fn lines_in_room(site: &Site, viewport: &Viewport) -> Vec<Vec<DVec3>> {
    let viewer = &site.viewers[viewport.viewer];
    let head = if viewport.head_mounted { DVec3::ZERO } else { viewer.position };
    let mut lines = match &viewport.projection {
        Projection::Flat(screen) => vec![[2, 3, 1, 0].map(|corner| screen.corners()[corner]).into()],
        Projection::Curved(curved) => wireframe(curved, viewport, head),
    };
    let room_from_surface = if viewport.head_mounted { viewer.room_from_head() } else { DAffine3::IDENTITY };
    for point in lines.iter_mut().flatten() {
        *point = room_from_surface.transform_point3(*point);
    }
    lines
}

/// Lines over the part of a curved surface that is lit.
fn wireframe(curved: &Curved, viewport: &Viewport, head: DVec3) -> Vec<Vec<DVec3>> {
    let aspect = viewport.aspect(curved);
    let centre = curved.center.unwrap_or(head);
    let point = |u: f64, v: f64| {
        let at = match curved.shape {
            Shape::Dome { .. } => {
                let disc = DVec2::from_angle(u * std::f64::consts::TAU) * v * 0.4999;
                0.5 + disc * aspect.min(1.0) / DVec2::new(aspect, 1.0)
            }
            _ => DVec2::new(u, v),
        };
        let is_shown = at.cmpge(curved.tile.min).all() && at.cmple(curved.tile.at(DVec2::ONE)).all();
        let shape = if curved.shape == Shape::CubeMap { Shape::Equirectangular } else { curved.shape };
        let point = shape.point(at, aspect).filter(|_| is_shown)?;
        Some(centre + curved.rotation() * point * curved.radius.unwrap_or(DEFAULT_RADIUS))
    };
    let steps = |count: u32| (0..=count).map(move |step| f64::from(step) / f64::from(count));
    let across = steps(6).map(|v| steps(96).map(|u| point(u, v)).collect::<Vec<_>>());
    let down = steps(12).map(|u| steps(48).map(|v| point(u, v)).collect());
    let runs = |line: Vec<Option<DVec3>>| -> Vec<Vec<DVec3>> {
        line.split(Option::is_none)
            .filter(|run| run.len() > 1)
            .map(|run| run.iter().flatten().copied().collect())
            .collect()
    };
    across.chain(down).flat_map(runs).collect()
}

/// One of the three pictures of the room.
struct Panel {
    title: &'static str,
    corner: DVec2,
    size: DVec2,
    yaw_degrees: f64,
    pitch_degrees: f64,
}

const PANELS: [Panel; 3] = [
    Panel {
        title: "The room",
        corner: DVec2::ZERO,
        size: DVec2::new(WIDTH * 2.0 / 3.0, HEIGHT),
        yaw_degrees: -24.0,
        pitch_degrees: 22.0,
    },
    Panel {
        title: "From above",
        corner: DVec2::new(WIDTH * 2.0 / 3.0, 0.0),
        size: DVec2::new(WIDTH / 3.0, HEIGHT / 2.0),
        yaw_degrees: 0.0,
        pitch_degrees: 90.0,
    },
    Panel {
        title: "From behind the viewer",
        corner: DVec2::new(WIDTH * 2.0 / 3.0, HEIGHT / 2.0),
        size: DVec2::new(WIDTH / 3.0, HEIGHT / 2.0),
        yaw_degrees: 0.0,
        pitch_degrees: 0.0,
    },
];

/// The parallel projection from the room to a panel.
struct Camera {
    turn: DMat3,
    /// The middle of the turned room, which lands in the middle of the panel.
    target: DVec3,
    panel_size: DVec2,
    pixels_per_metre: f64,
}

impl Camera {
    /// Fits all outlines and viewers into the panel.
    fn fitting(panel: &Panel, site: &Site, outlines: &[Outline]) -> Self {
        let turn = DMat3::from_rotation_x(panel.pitch_degrees.to_radians())
            * DMat3::from_rotation_y(panel.yaw_degrees.to_radians());
        let points = outlines.iter().flat_map(|outline| outline.lines.iter().flatten().copied());
        let mut min = DVec3::MAX;
        let mut max = DVec3::MIN;
        for point in points.chain(site.viewers.iter().map(|viewer| viewer.position)) {
            min = min.min(turn * point);
            max = max.max(turn * point);
        }
        let metres = (max - min).truncate().max(DVec2::splat(1e-3));
        let pixels_per_metre = ((panel.size - 2.0 * MARGIN) / metres).min_element();
        Self { turn, target: min.midpoint(max), panel_size: panel.size, pixels_per_metre }
    }

    /// A point's place in the panel, to a tenth of a pixel.
    fn project(&self, point: DVec3) -> DVec2 {
        let scale = DVec2::new(self.pixels_per_metre, -self.pixels_per_metre);
        let pixel = self.panel_size / 2.0 + (self.turn * point - self.target).truncate() * scale;
        (pixel * 10.0).round() / 10.0
    }

    /// A line as the value of SVG's attribute `points`.
    fn points(&self, line: &[DVec3]) -> String {
        line.iter().map(|&point| self.project(point)).map(|pixel| format!("{},{} ", pixel.x, pixel.y)).collect()
    }

    /// The longest round length that the scale bar has room for.
    fn ruler_metres(&self) -> f64 {
        let power_of_ten = 10_f64.powf((MAX_RULER_WIDTH / self.pixels_per_metre).log10().floor());
        let mut lengths = [5.0, 2.0, 1.0].into_iter().map(|factor| factor * power_of_ten);
        lengths.find(|metres| metres * self.pixels_per_metre <= MAX_RULER_WIDTH).unwrap_or(power_of_ten)
    }
}

struct Label<'a> {
    text: &'a str,
    middle: DVec2,
}

impl Label<'_> {
    fn width(&self) -> f64 {
        self.text.chars().count() as f64 * LETTER_WIDTH
    }

    fn covers(&self, pixel: DVec2) -> bool {
        (pixel - self.middle).abs().cmplt(DVec2::new(self.width() / 2.0, LINE_HEIGHT - 4.0)).all()
    }

    fn is_clear_of(&self, other: &Self) -> bool {
        let apart = (other.middle - self.middle).abs();
        apart.y >= LINE_HEIGHT - 2.0 || apart.x > (self.width() + other.width()) / 2.0
    }
}

/// Each display's name is written once, where its screen has room for it and it covers no viewer and no other name.
fn place_labels<'a>(site: &Site, outlines: &[Outline<'a>], camera: &Camera) -> Vec<Label<'a>> {
    let mut labels: Vec<Label> = Vec::new();
    for outline in outlines {
        let centred = Label { text: outline.name, middle: camera.project(outline.middle) };
        let pixels = outline.lines.iter().flatten().map(|&point| camera.project(point));
        let size = pixels.clone().fold(DVec2::MIN, DVec2::max) - pixels.fold(DVec2::MAX, DVec2::min);
        let has_room = size.x > centred.width() * 0.7 && size.y > LINE_HEIGHT;
        if !has_room || labels.iter().any(|label| label.text == outline.name) {
            continue;
        }
        for lines_down in [0.0, 1.0, -1.0, 2.0] {
            let label = Label { middle: centred.middle + DVec2::Y * lines_down * LINE_HEIGHT, ..centred };
            let covers_viewer = site.viewers.iter().any(|viewer| label.covers(camera.project(viewer.position)));
            if !covers_viewer && labels.iter().all(|other| label.is_clear_of(other)) {
                labels.push(label);
                break;
            }
        }
    }
    labels
}

fn draw_panel(panel: &Panel, site: &Site, outlines: &[Outline]) -> Markup {
    let Panel { title, corner, size, .. } = panel;
    let camera = Camera::fitting(panel, site, outlines);
    let labels = place_labels(site, outlines, &camera);
    let ruler = camera.ruler_metres();
    let ruler_width = ruler * camera.pixels_per_metre;
    let mut far_to_near: Vec<&Outline> = outlines.iter().collect();
    far_to_near.sort_by(|a, b| (camera.turn * a.middle).z.total_cmp(&(camera.turn * b.middle).z));
    html! {
        g transform={ "translate(" (corner.x) " " (corner.y) ")" } {
            rect width=(size.x) height=(size.y) fill="none" stroke="#ccc" {}
            text x="12" y="20" font-weight="bold" { (title) }
            @for outline in far_to_near {
                g stroke=(colour(outline.node)) fill="none" stroke-linejoin="round" {
                    title { (outline.name) ", on node " (site.nodes[outline.node].name) }
                    @for line in &outline.lines {
                        @if outline.is_flat {
                            polygon points=(camera.points(line)) fill=(colour(outline.node)) fill-opacity="0.16" {}
                            polyline points=(camera.points(&line[..2])) stroke-width="3" {}
                        } @else {
                            polyline points=(camera.points(line)) stroke-opacity="0.7" {}
                        }
                    }
                }
            }
            @for viewer in &site.viewers {
                @let gaze = viewer.position + viewer.orientation.rotation() * DVec3::NEG_Z * 26.0 / camera.pixels_per_metre;
                @let head = camera.project(viewer.position);
                polyline points=(camera.points(&[viewer.position, gaze])) stroke="#222" stroke-width="2" {}
                circle cx=(head.x) cy=(head.y) r="5" fill="#222" { title { (viewer.name) } }
            }
            @for label in labels { text x=(label.middle.x) y=(label.middle.y + 4.0) text-anchor="middle" { (label.text) } }
            path d={ "M12 " (size.y - 18.0) "v6h" (format!("{:.1}", ruler_width)) "v-6" } fill="none" stroke="#222" {}
            text x=(format!("{:.1}", 18.0 + ruler_width)) y=(size.y - 11.0) { ((ruler * 1e6).round() / 1e6) " m" }
        }
    }
}

pub fn svg(site: &Site) -> String {
    let outlines = outlines(site);
    let height = HEIGHT + 2.5 * LINE_HEIGHT + site.nodes.len().div_ceil(LEGEND_COLUMNS) as f64 * LINE_HEIGHT;
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height) viewBox={ "0 0 " (WIDTH) " " (height) }
            font-family="sans-serif" font-size="12" {
            rect width=(WIDTH) height=(height) fill="white" {}
            @for panel in &PANELS { (draw_panel(panel, site, &outlines)) }
            text x="12" y=(HEIGHT + 1.2 * LINE_HEIGHT) fill="#555" {
                "A dot is a viewer. A screen has its node's colour, and its thick edge is the top of its picture."
            }
            @for (index, node) in site.nodes.iter().enumerate() {
                @let x = 12.0 + (index % LEGEND_COLUMNS) as f64 * WIDTH / LEGEND_COLUMNS as f64;
                @let y = HEIGHT + (2.6 + (index / LEGEND_COLUMNS) as f64) * LINE_HEIGHT;
                rect x=(x) y=(y - 10.0) width="10" height="10" fill=(colour(index)) {}
                text x=(x + 16.0) y=(y) {
                    (node.name)
                    @if let Some(host) = node.host.as_ref().filter(|&host| *host != node.name) { " on " (host) }
                    @if site.displays.iter().all(|display| display.node != index) { ", a helper" }
                }
            }
        }
    };
    picture.into_string()
}
