//! `site new`: the site file of a usual kind of room, from a few measurements.

use clap::{Args, Subcommand, ValueEnum, value_parser};
use cyclorama::Error;
use cyclorama_site::{
    Curved, Display, Eye, MAX_NODES, MAX_SIDE, Mirror, Node, PixelRect, Projection, Screen, Shape, Site, Stereo,
    Viewport,
};
use glam::{DVec2, DVec3, UVec2};

use super::site_output::SiteOutput;

#[derive(Subcommand)]
pub enum Preset {
    /// A flat wall of monitors or projectors, straight ahead of the viewer
    Wall(Wall),
    /// Screens around the viewer, with the origin in the middle of the floor
    Cave(Cave),
    /// A dome around the viewer, lit through a fisheye lens or by way of a spherical mirror
    Dome(Dome),
}

#[derive(Args)]
pub struct Wall {
    /// Displays from left to right
    #[arg(long, default_value = "2", value_parser = value_parser!(u32).range(1..=64))]
    columns: u32,
    /// Displays from top to bottom
    #[arg(long, default_value = "1", value_parser = value_parser!(u32).range(1..=64))]
    rows: u32,
    /// The pixels of each display
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = parse_size)]
    size: UVec2,
    /// Metres across one display's picture. Pixels are square
    #[arg(long, value_name = "M", default_value = "1.2", value_parser = parse_metres)]
    width: f64,
    /// Metres from one picture to the next, which is two bezels: one number, or across and down
    #[arg(long, value_name = "M[,M]", value_parser = parse_pair, conflicts_with = "overlap")]
    bezel: Option<DVec2>,
    /// Pixels that neighbouring projectors share and blend: one number, or across and down
    #[arg(long, value_name = "PX[,PX]", value_parser = parse_pair)]
    overlap: Option<DVec2>,
    /// Metres from the viewer to the wall's middle [default: as far as the wall is wide or high]
    #[arg(long, value_name = "M", value_parser = parse_metres)]
    distance: Option<f64>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Cave {
    /// Its screens
    #[arg(long, value_delimiter = ',', default_value = "left,front,right,floor")]
    sides: Vec<Side>,
    /// Metres from left to right
    #[arg(long, value_name = "M", default_value = "3", value_parser = parse_metres)]
    width: f64,
    /// Metres from floor to ceiling [default: the width]
    #[arg(long, value_name = "M", value_parser = parse_metres)]
    height: Option<f64>,
    /// Metres from front to back [default: the width]
    #[arg(long, value_name = "M", value_parser = parse_metres)]
    depth: Option<f64>,
    /// The pixels along the room's longest edge, from which each screen gets its own size; or those of every screen
    #[arg(long, value_name = "N|WxH", default_value = "1200", value_parser = parse_cave_size)]
    size: CaveSize,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy)]
enum CaveSize {
    /// Pixels are square, and of one size on all screens.
    LongestEdge(u32),
    EveryScreen(UVec2),
}

#[derive(Args)]
pub struct Dome {
    /// The degrees that the fisheye spans
    #[arg(long, value_name = "DEGREES", default_value = "180", conflicts_with = "mirror")]
    aperture: f64,
    /// Degrees from the zenith towards straight ahead
    #[arg(long, value_name = "DEGREES", default_value = "0", allow_negative_numbers = true)]
    tilt: f64,
    /// Metres from the viewer to the dome
    #[arg(long, value_name = "M", default_value = "2.5", value_parser = parse_metres)]
    radius: f64,
    /// A projector and a spherical mirror at the back, in place of a fisheye lens
    #[arg(long)]
    mirror: bool,
    /// The display's pixels [default: 2048x2048, or 1920x1080 with a mirror]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<UVec2>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// How both eyes are shown
    #[arg(long)]
    stereo: Option<StereoChoice>,
    /// How many displays each node drives
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u16).range(1..))]
    per_node: u16,
    /// Further nodes that only help
    #[arg(long, value_name = "N", default_value = "0")]
    helpers: u8,
    /// Machines that share the nodes evenly, in order [default: this one]
    #[arg(long, value_name = "HOST,...", value_delimiter = ',')]
    hosts: Vec<String>,
    #[command(flatten)]
    site_output: SiteOutput,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum StereoChoice {
    /// A display for each eye
    Passive,
    SideBySide,
    TopBottom,
    Rows,
    Anaglyph,
    /// Frame by frame. Experimental
    Sequential,
    /// Active stereo, on a workstation GPU
    QuadBuffer,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Side {
    Left,
    Front,
    Right,
    Back,
    Floor,
    Ceiling,
}

fn parse_size(text: &str) -> Result<UVec2, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    side(width).zip(side(height)).map(UVec2::from).ok_or(format!("it is such as 1920x1080, up to {MAX_SIDE} each way"))
}

fn parse_cave_size(text: &str) -> Result<CaveSize, String> {
    let size = parse_size(text)?;
    Ok(if text.contains(['x', 'X']) { CaveSize::EveryScreen(size) } else { CaveSize::LongestEdge(size.x) })
}

fn parse_metres(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|metres| (1e-3..=1e4).contains(metres)).ok_or("it is from 0.001 to 10000 metres")
}

fn parse_pair(text: &str) -> Result<DVec2, &'static str> {
    let number = |text: &str| text.trim().parse().ok().filter(|number| (0.0..=1e5).contains(number));
    let (across, down) = text.split_once(',').unwrap_or((text, text));
    number(across).zip(number(down)).map(DVec2::from).ok_or("it is a number from 0, or two with a comma between")
}

/// A screen by its middle and its edges, to the micrometre.
fn screen(middle: DVec3, across: DVec3, up: DVec3) -> Projection {
    // Adding zero turns -0 into 0.
    let corner = |x: f64, y: f64| ((middle + (across * x + up * y) / 2.0) * 1e6).round() / 1e6 + 0.0;
    Projection::Flat(Screen {
        lower_left: corner(-1.0, -1.0),
        lower_right: corner(1.0, -1.0),
        upper_left: corner(-1.0, 1.0),
    })
}

fn display(name: String, size: UVec2, projection: Projection) -> Display {
    Display::new(name, 0, size, vec![Viewport::new(PixelRect::whole(size), projection)])
}

impl Preset {
    pub fn write(self) -> Result<(), Error> {
        match self {
            Self::Wall(wall) => wall.common.write("A wall", wall.displays()?, DVec3::ZERO),
            Self::Cave(cave) => {
                let eye_height = (cave.height.unwrap_or(cave.width) * 0.75).min(1.6);
                cave.common.write("A CAVE", cave.displays(), DVec3::Y * eye_height)
            }
            Self::Dome(Dome { aperture, tilt, radius, mirror, size, common }) => {
                let shape = if mirror {
                    Shape::Mirror(Mirror { tilt, ..Mirror::default() })
                } else {
                    Shape::Dome { aperture, tilt }
                };
                let default_size = if mirror { UVec2::new(1920, 1080) } else { UVec2::splat(2048) };
                let dome = Projection::Curved(Curved { radius: Some(radius), ..Curved::new(shape) });
                common.write("A dome", vec![display("dome".into(), size.unwrap_or(default_size), dome)], DVec3::ZERO)
            }
        }
    }
}

impl Wall {
    fn displays(&self) -> Result<Vec<Display>, Error> {
        let counts = UVec2::new(self.columns, self.rows);
        let metres_per_pixel = self.width / f64::from(self.size.x);
        let picture = self.size.as_dvec2() * metres_per_pixel;
        let overlap = self.overlap.unwrap_or_default();
        if (counts.cmpgt(UVec2::ONE) & (overlap * 2.0).cmpgt(self.size.as_dvec2())).any() {
            return Err("--overlap may be half of a display's pixels at most".into());
        }
        let step = picture + self.bezel.unwrap_or_default() - overlap * metres_per_pixel;
        let spread = step * (counts - 1).as_dvec2();
        let distance = self.distance.unwrap_or((spread + picture).max_element());
        let tile = |index: u32| {
            let at = UVec2::new(index % self.columns, index / self.columns);
            let middle = ((at.as_dvec2() * step - spread / 2.0) * DVec2::new(1.0, -1.0)).extend(-distance);
            let screen = screen(middle, DVec3::X * picture.x, DVec3::Y * picture.y);
            let display = display(format!("r{}c{}", at.y + 1, at.x + 1), self.size, screen);
            Display { blend_overlaps: overlap != DVec2::ZERO, ..display }
        };
        Ok((0..counts.element_product()).map(tile).collect())
    }
}

impl Cave {
    fn displays(&self) -> Vec<Display> {
        let room = DVec3::new(self.width, self.height.unwrap_or(self.width), self.depth.unwrap_or(self.width));
        let side = |side: &Side| {
            // The floor and the ceiling unfold from the front.
            let (ahead, up) = match side {
                Side::Left => (DVec3::NEG_X, DVec3::Y),
                Side::Front => (DVec3::NEG_Z, DVec3::Y),
                Side::Right => (DVec3::X, DVec3::Y),
                Side::Back => (DVec3::Z, DVec3::Y),
                Side::Floor => (DVec3::NEG_Y, DVec3::NEG_Z),
                Side::Ceiling => (DVec3::Y, DVec3::Z),
            };
            let name = format!("{side:?}").to_lowercase();
            let width = ahead.cross(up) * room;
            let height = up * room;
            let size = self.pixels(&name, DVec2::new(width.length(), height.length()), room.max_element());
            display(name, size, screen((ahead + DVec3::Y) * room / 2.0, width, height))
        };
        self.sides.iter().map(side).collect()
    }

    /// The pixels of the screen `name`, which measures `metres`.
    fn pixels(&self, name: &str, metres: DVec2, longest_edge: f64) -> UVec2 {
        match self.size {
            CaveSize::LongestEdge(count) => {
                (metres / longest_edge * f64::from(count)).round().as_uvec2().max(UVec2::ONE)
            }
            CaveSize::EveryScreen(size) => {
                let pitch = metres / size.as_dvec2();
                if pitch.max_element() > 1.01 * pitch.min_element() {
                    tracing::warn!(
                        "\"{name}\" measures {} x {} m, so its {}x{} pixels are not square; --size {} fits each screen",
                        metres.x,
                        metres.y,
                        size.x,
                        size.y,
                        size.max_element()
                    );
                }
                size
            }
        }
    }
}

impl Common {
    /// Deals the displays out to nodes, and writes the site. `what` begins the file's first comment.
    fn write(&self, what: &str, mut displays: Vec<Display>, viewer: DVec3) -> Result<(), Error> {
        let stereo = match self.stereo {
            None | Some(StereoChoice::Passive) => Stereo::Off,
            Some(StereoChoice::SideBySide) => Stereo::SideBySide,
            Some(StereoChoice::TopBottom) => Stereo::TopBottom,
            Some(StereoChoice::Rows) => Stereo::Rows,
            Some(StereoChoice::Anaglyph) => Stereo::Anaglyph,
            Some(StereoChoice::Sequential) => Stereo::Sequential,
            Some(StereoChoice::QuadBuffer) => Stereo::QuadBuffer,
        };
        if self.stereo == Some(StereoChoice::Passive) {
            let for_eye = |mut display: Display, eye: Eye, name: &str| {
                display.viewports[0].eye = eye;
                Display { name: format!("{}-{name}-eye", display.name), ..display }
            };
            let both =
                |display: Display| [for_eye(display.clone(), Eye::Left, "left"), for_eye(display, Eye::Right, "right")];
            displays = displays.into_iter().flat_map(both).collect();
        }
        for (index, display) in displays.iter_mut().enumerate() {
            display.node = index / usize::from(self.per_node);
            display.stereo = stereo;
        }
        let count = displays.len().div_ceil(self.per_node.into()) + usize::from(self.helpers);
        if count > MAX_NODES {
            return Err(format!("that is {count} nodes, and a site may have {MAX_NODES}; raise --per-node").into());
        }
        let host = |index: usize| self.hosts.get(index * self.hosts.len() / count).cloned();
        let nodes = (0..count).map(|index| Node { host: host(index), ..Node::new(format!("node{}", index + 1)) });
        let mut site = Site::new(nodes.collect(), displays);
        site.viewers[0].position = viewer;
        let comments = format!(
            "# {what}. Metres and degrees; X right, Y up, -Z ahead.\n\
             # Each display is an ordinary window until it is given a \"monitor\" or a \"position\".\n"
        );
        self.site_output.write(&comments, site.checked()?)
    }
}
