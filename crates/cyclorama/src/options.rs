//! The options of a show, as plain data. `arguments` fills them in from a command line.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use cyclorama_plan::{Balance, Exchange, Split, Strategy};
use cyclorama_site::{MAX_NODES, MAX_SIDE, Site, SiteError, UNITS_METRES};
use glam::UVec2;
use serde::{Deserialize, Serialize};

use crate::look::Look;
use crate::pattern::Pattern;
use crate::subframes::{MAX_PICTURE_PIXELS, MAX_PICTURE_SIDE};

pub(crate) const SCALES: RangeInclusive<f64> = 1e-6..=1e6;
pub(crate) const DEADLINES_SECONDS: RangeInclusive<f64> = 0.1..=86_400.0;
pub(crate) const TURN_SECONDS: RangeInclusive<f64> = 0.05..=86_400.0;
pub(crate) const FRAME_RATES: RangeInclusive<f64> = 0.001..=1e6;
pub(crate) const GPU_SPEEDS: RangeInclusive<f64> = 0.01..=100_000.0;
pub(crate) const LINK_SPEEDS_GBIT: RangeInclusive<f64> = 1e-6..=1e6;

/// How a show's frames are drawn.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Mode {
    /// In a window per display, in real time, until the show is stopped.
    View,
    /// Without windows, at 60 frames to each second of the scene's time.
    Render,
    /// As `Render`, but in this process alone. The times that are reported are those of a cluster with links of this
    /// many Gbit/s.
    Simulate(f64),
}

/// The options of a show. Each field has the name and the default of an option of `view` and `render`.
///
/// Start from [`ShowOptions::default`], and set the fields that you need. They are checked when the show starts.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ShowOptions {
    /// The site file. By default the site is a 2x1 wall on this machine.
    pub site: Option<PathBuf>,
    /// The width and height of one picture, in place of a site. One that is too large for a GPU is drawn in tiles.
    pub size: Option<[u32; 2]>,
    /// The folder of the cluster's credentials, for a site whose nodes name hosts.
    pub cluster: Option<PathBuf>,
    /// Runs this many nodes on this machine in place of the site's, and deals the displays out to them.
    pub local: Option<u16>,
    /// A factor for every display's size in pixels.
    pub scale: Option<f64>,
    /// Leaves out the site's warps, masks, blending and gain.
    pub uncorrected: bool,

    /// A camera path to follow, which also centres and scales the scene.
    pub path: Option<PathBuf>,
    /// How many frames to draw. By default [`Mode::View`] has no end, and the other modes draw the path once, one turn
    /// of the turntable, or one frame.
    pub frames: Option<u64>,
    /// The folder that gets each display's pictures, as `<display>/<frame>.png`. In [`Mode::Render`] it may also be one
    /// PNG file, or a film that ends in `.mp4`, `.mov`, `.mkv` or `.webm`.
    pub out: Option<PathBuf>,
    /// Gives the pictures of [`Self::out`] straight alpha, and no background.
    pub transparent: bool,
    /// Makes each picture of [`Self::out`] one of all displays, as the room would look unfolded.
    pub unfold: bool,
    /// The file that gets a line of [stats](crate::stats) for each frame.
    pub stats: Option<PathBuf>,
    /// Lets the outputs replace files that no earlier show wrote.
    pub force: bool,
    /// The application's random seed. By default it is new each time in [`Mode::View`], and otherwise 0.
    pub seed: Option<u64>,
    /// The seconds for which a node may make no progress. By default 30.
    pub deadline: f64,
    /// The same for [`Mode::View`] once its frames are flowing, unless they usually take longer. By default 1.5.
    pub stall_timeout: f64,

    /// The effects that scenes are drawn with.
    pub look: Look,
    /// Leaves out the sun's shadows.
    pub no_shadows: bool,
    /// Leaves out ambient occlusion.
    pub no_occlusion: bool,
    /// Leaves out eye-dome lighting.
    pub no_eye_dome: bool,
    /// Keeps to [`Self::samples`], where the full look would have 4 on a GPU. `--samples 1` sets it too.
    pub no_smooth_edges: bool,
    /// Draws full detail, at full resolution.
    pub exact: bool,
    /// Samples per pixel: 1, which is the default, or 4. See [`Settings::smooths_edges`](crate::Settings::smooths_edges).
    pub samples: u32,
    /// A frame rate to hold, by giving up detail, then effects, and then resolution.
    pub target_fps: Option<f64>,
    /// Tints each region by the node that drew it.
    pub tint: bool,
    /// A test pattern to show in place of the scene.
    pub pattern: Option<Pattern>,

    /// How work is moved between nodes.
    pub balance: Balancer,
    /// How work is divided.
    pub split: Decomposition,
    /// How the pictures of data ranges are composited.
    pub schedule: Schedule,
    /// The most nodes that may help one display.
    pub max_helpers: Option<usize>,
    /// Lets nodes help only the displays of their own host.
    pub within_host: bool,
    /// Lets unlike GPUs and drivers share a view, which may leave moving seams.
    pub mix_gpus: bool,
    /// For [`Mode::Simulate`]: how many times as fast as this machine the cluster's GPUs draw.
    pub gpu_speed: Option<f64>,

    /// How the viewer moves through the scene.
    pub camera: CameraOptions,

    /// An experiment: a region is always cut across its longer side.
    pub(crate) median_cut: bool,
    /// An experiment: the only term of the cost that the balancer counts.
    pub(crate) only_cost: Option<CostTerm>,
    /// An experiment: a node waits for each whole readback before it draws on.
    pub(crate) blocking_readback: bool,
    /// An experiment: pieces travel through sockets within a host too.
    pub(crate) no_shared_memory: bool,
    /// An experiment: the picture of `size` is drawn in tiles of at most about this size.
    pub(crate) max_tile: Option<[u32; 2]>,
    /// Whether the standard input is a console, which the show obeys.
    pub(crate) remote: bool,
}

impl Default for ShowOptions {
    fn default() -> Self {
        Self {
            site: None,
            size: None,
            cluster: None,
            local: None,
            scale: None,
            uncorrected: false,
            path: None,
            frames: None,
            out: None,
            transparent: false,
            unfold: false,
            stats: None,
            force: false,
            seed: None,
            deadline: 30.0,
            stall_timeout: 1.5,
            look: Look::default(),
            no_shadows: false,
            no_occlusion: false,
            no_eye_dome: false,
            no_smooth_edges: false,
            exact: false,
            samples: 1,
            target_fps: None,
            tint: false,
            pattern: None,
            balance: Balancer::default(),
            split: Decomposition::default(),
            schedule: Schedule::default(),
            max_helpers: None,
            within_host: false,
            mix_gpus: false,
            gpu_speed: None,
            camera: CameraOptions::default(),
            median_cut: false,
            only_cost: None,
            blocking_readback: false,
            no_shared_memory: false,
            max_tile: None,
            remote: false,
        }
    }
}

/// The options for moving through a scene.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct CameraOptions {
    /// The metres in one unit of the scene, which is then shown at its true size.
    pub units: Option<f64>,
    /// What the mouse, the keys and the sticks do at first.
    pub navigate: NavigationMode,
    /// Turns the scene once in this many seconds, or the other way if that is negative. A shot's own
    /// [motion](crate::Shot::motion) comes first.
    pub turntable: Option<f64>,
    /// The file in which viewpoints are kept.
    pub viewpoints: Option<PathBuf>,
    /// The digit of the saved viewpoint at which to start. It needs [`Self::viewpoints`].
    pub viewpoint: Option<u8>,
    /// The file that gets every frame's camera, as a path.
    pub record: Option<PathBuf>,
    /// The device of a gamepad to steer with. `Some(None)` takes the first that is found.
    pub gamepad: Option<Option<PathBuf>>,
    /// Follows the site's trackers in every mode, and not only in [`Mode::View`].
    pub track: bool,
    /// Leaves every head at rest, in [`Mode::View`] too.
    pub no_track: bool,
}

/// How the viewer moves through a scene.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NavigationMode {
    /// Turn the scene about its middle
    #[default]
    Orbit,
    /// Move on the level
    Walk,
    /// Move the way that you point
    Fly,
}

/// How work is moved between nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Balancer {
    /// Each node draws only its own displays
    Off,
    /// From past timings (Erol et al.)
    Feedback,
    /// From this frame's projected bounds (Roth et al.)
    Estimate,
    /// From both, counting what it costs to move pixels
    #[default]
    Auto,
}

impl Balancer {
    pub(crate) fn for_planner(self) -> Balance {
        match self {
            Self::Off => Balance::Off,
            Self::Feedback => Balance::Feedback,
            Self::Estimate => Balance::Estimate,
            Self::Auto => Balance::Auto,
        }
    }
}

/// How a frame's work is divided among the nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Decomposition {
    /// By regions of the displays (sort-first)
    #[default]
    Screen,
    /// By ranges of the data, so that each node loads only its own (sort-last)
    Data,
    /// By whole frames, in turn
    Time,
    /// By eye
    Eye,
    /// By ranges of the data within each host, and by regions between hosts
    #[value(name = "data+screen", aliases = ["data,screen", "screen+data", "screen,data"])]
    DataAndScreen,
    /// By eye between groups of nodes, and by regions within each group
    #[value(name = "eye+screen", aliases = ["eye,screen", "screen+eye", "screen,eye"])]
    EyeAndScreen,
}

/// The order in which nodes exchange and composite the pictures of data ranges.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// The planner chooses.
    #[default]
    Auto,
    /// Every node sends to every other, in one round.
    DirectSend,
    /// Nodes exchange in groups of this size, which is 2 or more. With 2 it is binary swap.
    Radix(usize),
}

/// A term of the estimated cost of drawing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum CostTerm {
    Constant,
    Relative,
    Pixel,
}

/// Why a show cannot start with its [`ShowOptions`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    /// A field has a value that it cannot take.
    #[error("the option \"{option}\" is {value}; expected {expected}")]
    Invalid {
        /// The field's name.
        option: &'static str,
        /// The value that it has.
        value: String,
        /// The values that it can take.
        expected: String,
    },
    /// A field is set without another that it needs.
    #[error("the option \"{option}\" needs \"{needed}\" too")]
    Missing {
        /// The field that is set.
        option: &'static str,
        /// The field that is not.
        needed: &'static str,
    },
    /// Two fields that exclude each other are both set.
    #[error("the options \"{option}\" and \"{other}\" exclude each other; leave one out")]
    Conflict {
        /// The name of one field.
        option: &'static str,
        /// The name of the other.
        other: &'static str,
    },
}

fn check_range<T>(option: &'static str, value: Option<T>, range: RangeInclusive<T>) -> Result<(), OptionsError>
where
    T: PartialOrd + std::fmt::Display,
{
    match value {
        Some(value) if !range.contains(&value) => {
            Err(invalid(option, value, &format!("a number from {} to {}", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

/// Returns a size that a picture may have, or else what is expected of one.
pub(crate) fn check_size(size: [u32; 2]) -> Result<[u32; 2], String> {
    let has_fit_sides = size.iter().all(|side| (1..=MAX_PICTURE_SIDE).contains(side));
    if has_fit_sides && u64::from(size[0]) * u64::from(size[1]) <= MAX_PICTURE_PIXELS {
        return Ok(size);
    }
    Err(format!("from 1 to {MAX_PICTURE_SIDE} pixels along a side, and at most {MAX_PICTURE_PIXELS} in all"))
}

fn invalid(option: &'static str, value: impl ToString, expected: &str) -> OptionsError {
    OptionsError::Invalid { option, value: value.to_string(), expected: expected.to_owned() }
}

impl ShowOptions {
    /// Refuses the values that the command line would refuse. The rest of the library relies on this.
    pub(crate) fn validate(&self, mode: Mode) -> Result<(), OptionsError> {
        check_range("local", self.local.map(usize::from), 1..=MAX_NODES)?;
        check_range("scale", self.scale, SCALES)?;
        check_range("deadline", Some(self.deadline), DEADLINES_SECONDS)?;
        check_range("stall_timeout", Some(self.stall_timeout), DEADLINES_SECONDS)?;
        check_range("target_fps", self.target_fps, FRAME_RATES)?;
        check_range("units", self.camera.units, UNITS_METRES)?;
        check_range("turntable", self.camera.turntable.map(f64::abs), TURN_SECONDS)?;
        check_range("viewpoint", self.camera.viewpoint, 0..=9)?;
        if let Mode::Simulate(gbit) = mode {
            check_range("simulate", Some(gbit), LINK_SPEEDS_GBIT)?;
            check_range("gpu_speed", self.gpu_speed, GPU_SPEEDS)?;
        } else if let Some(speed) = self.gpu_speed {
            return Err(invalid("gpu_speed", speed, "left out, unless the show is simulated"));
        }
        self.validate_size(mode)?;
        crate::outputs::validate(self, mode)?;
        if self.frames == Some(0) {
            return Err(invalid("frames", 0, "1 or more"));
        }
        if !matches!(self.samples, 1 | 4) {
            return Err(invalid("samples", self.samples, "1 or 4"));
        }
        if let Schedule::Radix(radix @ ..2) = self.schedule {
            return Err(invalid("schedule", format!("radix-{radix}"), "a radix of 2 or more"));
        }
        if self.camera.viewpoint.is_some() && self.camera.viewpoints.is_none() {
            return Err(OptionsError::Missing { option: "viewpoint", needed: "viewpoints" });
        }
        if self.camera.turntable.is_some() && self.path.is_some() {
            return Err(OptionsError::Conflict { option: "turntable", other: "path" });
        }
        if self.camera.track && self.camera.no_track {
            return Err(OptionsError::Conflict { option: "track", other: "no_track" });
        }
        Ok(())
    }

    fn validate_size(&self, mode: Mode) -> Result<(), OptionsError> {
        let (Some(given), Some(scaled)) = (self.size, self.picture_size()) else { return Ok(()) };
        if self.site.is_some() {
            return Err(OptionsError::Conflict { option: "size", other: "site" });
        }
        let refuse = |expected: &str| Err(invalid("size", format!("{}x{}", scaled.x, scaled.y), expected));
        if let Err(expected) = check_size(given).and_then(|_| check_size(scaled.into())) {
            return refuse(&expected);
        }
        if mode == Mode::View && scaled.max_element() > MAX_SIDE {
            return refuse(&format!(
                "at most {MAX_SIDE} pixels along a side of a window; \"render\" draws larger ones"
            ));
        }
        Ok(())
    }

    /// The size of the one picture, with `scale` applied.
    pub(crate) fn picture_size(&self) -> Option<UVec2> {
        let scaled = UVec2::from(self.size?).as_dvec2() * self.scale.unwrap_or(1.0);
        Some(scaled.round().as_uvec2().max(UVec2::ONE))
    }

    /// Reads a site file, or gives that of `size` or the default wall, and applies `local`. Only the site of `size` is
    /// scaled already.
    pub(crate) fn load_site(&self, file: Option<&Path>) -> Result<Site, SiteError> {
        let mut site = match file {
            Some(file) => {
                cyclorama_files::note_input(file);
                Site::load(file)?
            }
            None => self.picture_size().map_or_else(Site::small_wall, Site::of_size),
        };
        if let Some(count) = self.local {
            site.make_local(count.into());
        }
        Ok(site)
    }

    /// What the planner is to do, but for the experiments.
    pub(crate) fn strategy(&self) -> Strategy {
        Strategy {
            split: match self.split {
                Decomposition::Screen => Split::Screen,
                Decomposition::Data => Split::Data,
                Decomposition::DataAndScreen => Split::DataAndScreen,
                Decomposition::Time => Split::Time,
                Decomposition::Eye => Split::Eye,
                Decomposition::EyeAndScreen => Split::EyeAndScreen,
            },
            exchange: match self.schedule {
                Schedule::Auto => Exchange::Auto,
                Schedule::DirectSend => Exchange::Direct,
                Schedule::Radix(radix) => Exchange::Radix(radix),
            },
            balance: self.balance.for_planner(),
            most_helpers: self.max_helpers.unwrap_or(usize::MAX),
            within_host: self.within_host,
            ..Strategy::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_refused(name: &str, change: fn(&mut ShowOptions)) {
        let mut options = ShowOptions::default();
        change(&mut options);
        let message = options.validate(Mode::Render).unwrap_err().to_string();
        assert!(message.contains(&format!("\"{name}\"")), "{message}");
    }

    #[test]
    fn a_value_that_the_command_line_would_refuse_is_refused_by_name() {
        assert_eq!(ShowOptions::default().validate(Mode::Simulate(10.0)), Ok(()));
        assert!(ShowOptions::default().validate(Mode::Simulate(0.0)).is_err());
        assert_refused("local", |options| options.local = Some(0));
        assert_refused("local", |options| options.local = Some(u16::MAX));
        assert_refused("scale", |options| options.scale = Some(f64::NAN));
        assert_refused("deadline", |options| options.deadline = -1.0);
        assert_refused("deadline", |options| options.deadline = f64::INFINITY);
        assert_refused("target_fps", |options| options.target_fps = Some(0.0));
        assert_refused("frames", |options| options.frames = Some(0));
        assert_refused("size", |options| options.size = Some([0, 1]));
        assert_refused("size", |options| options.size = Some([100_000, 100_000]));
        assert_refused("out", |options| options.transparent = true);
        assert_refused("out", |options| options.out = Some("poster.jpg".into()));
        assert_refused("samples", |options| options.samples = 2);
        assert_refused("schedule", |options| options.schedule = Schedule::Radix(1));
        assert_refused("units", |options| options.camera.units = Some(0.0));
        assert_refused("viewpoint", |options| options.camera.viewpoint = Some(10));
        assert_refused("viewpoints", |options| options.camera.viewpoint = Some(1));
        assert_refused("no_track", |options| {
            options.camera.track = true;
            options.camera.no_track = true;
        });
    }
}
