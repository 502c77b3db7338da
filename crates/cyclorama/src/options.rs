//! The options that every application's `view` and `render` have.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};
use cyclorama_plan::{Balance, Cut, Exchange, Split, Strategy};
use cyclorama_site::{MAX_NODES, Site, SiteError};
use serde::{Deserialize, Serialize};

use crate::camera::CameraOptions;
use crate::pattern::Pattern;

#[derive(Debug, Args)]
pub(crate) struct ShowOptions {
    /// The site file [default: a 2x1 wall on this machine]
    #[arg(long, value_name = "FILE", help_heading = "Site")]
    pub site: Option<PathBuf>,
    /// The cluster's credentials, for a site whose nodes name hosts
    #[arg(long, value_name = "DIR", env = "CYCLORAMA_CLUSTER", help_heading = "Site")]
    pub cluster: Option<PathBuf>,
    /// Ignore the site's nodes and hosts: run N nodes here, and deal the displays out to them
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=MAX_NODES as i64), help_heading = "Site")]
    pub local: Option<u16>,
    /// Multiply every display's size in pixels
    #[arg(long, value_name = "F", value_parser = within(1e-6..=1e6), help_heading = "Site")]
    pub scale: Option<f64>,
    /// Leave out the site's warps, masks, blending and gain, as when its calibration files are not at hand
    #[arg(long, help_heading = "Site")]
    pub uncorrected: bool,

    /// Follow an eqPly camera path, which also centres and scales the scene
    #[arg(long, value_name = "FILE", help_heading = "Frames")]
    pub path: Option<PathBuf>,
    /// How many frames to draw [default: "view" until quit; "render" the path once, or one frame]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..), help_heading = "Frames")]
    pub frames: Option<u64>,
    /// Write each display's pictures to DIR/<display>/<frame>.png, in place of an earlier show's
    #[arg(long, value_name = "DIR", help_heading = "Frames")]
    pub out: Option<PathBuf>,
    /// Write one line of JSON per frame
    #[arg(long, value_name = "FILE", help_heading = "Frames")]
    pub stats: Option<PathBuf>,
    /// Let --out, --stats and --record replace files that no earlier show wrote
    #[arg(long, help_heading = "Frames")]
    pub show_force: bool,
    /// The application's random seed [default: 0 in "render", a new one in "view"]
    #[arg(long, value_name = "N", help_heading = "Frames")]
    pub seed: Option<u64>,
    /// Drop a node that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0, value_parser = within(0.1..=86_400.0), help_heading = "Frames")]
    pub deadline: f64,

    /// Draw full detail, at full resolution
    #[arg(long, help_heading = "Picture")]
    pub exact: bool,
    /// Samples per pixel, for smooth edges
    #[arg(long, value_name = "N", default_value = "1", help_heading = "Picture",
          value_parser = PossibleValuesParser::new(["1", "4"]).try_map(|text| text.parse::<u32>()))]
    pub samples: u32,
    /// Hold this frame rate by lowering the detail and then the resolution
    #[arg(long, value_name = "FPS", value_parser = within(0.001..=1e6), help_heading = "Picture")]
    pub target_fps: Option<f64>,
    /// Tint each region by the node that drew it; in a window, T does so too
    #[arg(long, help_heading = "Picture")]
    pub tint: bool,
    /// Show this in place of the scene; in a window, P steps through the patterns, N shows names and B blacks out
    #[arg(long, value_enum, help_heading = "Picture")]
    pub pattern: Option<Pattern>,

    /// How work is moved between nodes
    #[arg(long, value_enum, default_value_t = Balancer::Auto, help_heading = "Balancing")]
    pub balance: Balancer,
    /// How work is divided
    #[arg(long, value_enum, default_value_t = Division::Screen, help_heading = "Balancing")]
    split: Division,
    /// How the pictures of data ranges are composited: auto, direct-send, binary-swap, or radix-K such as radix-4
    #[arg(long, default_value = "auto", value_parser = exchange, help_heading = "Balancing")]
    schedule: Exchange,
    /// The most nodes that may help one display
    #[arg(long, value_name = "N", help_heading = "Balancing")]
    max_helpers: Option<usize>,
    /// Let nodes help only displays of their own host
    #[arg(long, help_heading = "Balancing")]
    within_host: bool,

    /// Always cut a region's longer side, instead of the better one
    #[arg(long, hide_short_help = true, help_heading = "Experiments")]
    median_cut: bool,
    /// Let "--balance estimate" count only one term of the cost
    #[arg(long, value_name = "TERM", hide_short_help = true, help_heading = "Experiments")]
    only_cost: Option<Term>,
    /// Wait for each whole readback before drawing on
    #[arg(long, hide_short_help = true, help_heading = "Experiments")]
    blocking_readback: bool,
    /// Send pieces through sockets, instead of shared memory
    #[arg(long, hide_short_help = true, help_heading = "Experiments")]
    pub no_shared_memory: bool,
    /// Obey the console that is the standard input
    #[arg(long, hide = true)]
    pub remote: bool,

    #[command(flatten)]
    pub camera: CameraOptions,
}

/// How work is moved between nodes.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Balancer {
    /// Each node draws only its own displays
    Off,
    /// From past timings (Erol et al.)
    Feedback,
    /// From this frame's projected bounds (Roth et al.)
    Estimate,
    /// From both, counting what it costs to move pixels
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

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Division {
    /// By regions of the displays
    Screen,
    /// By ranges of the data, so that each node loads only its own
    Data,
    /// By whole frames, in turn
    Time,
    /// By eye
    Eye,
}

fn exchange(text: &str) -> Result<Exchange, &'static str> {
    match (text, text.strip_prefix("radix-").and_then(|radix| radix.parse().ok())) {
        ("auto", _) => Ok(Exchange::Auto),
        ("direct-send", _) => Ok(Exchange::Direct),
        ("binary-swap", _) => Ok(Exchange::Radix(2)),
        (_, Some(radix @ 2..)) => Ok(Exchange::Radix(radix)),
        _ => Err("expected auto, direct-send, binary-swap, or radix-K with a K of 2 or more"),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Term {
    Constant,
    Relative,
    Pixel,
}

pub(crate) fn within(range: RangeInclusive<f64>) -> impl TypedValueParser<Value = f64> {
    move |text: &str| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

impl ShowOptions {
    /// Not yet scaled.
    pub fn load_site(&self, file: Option<&Path>) -> Result<Site, SiteError> {
        if let Some(file) = file {
            cyclorama_files::note_input(file);
        }
        let mut site = file.map_or_else(|| Ok(Site::small_wall()), Site::load)?;
        if let Some(count) = self.local {
            site.make_local(count.into());
        }
        Ok(site)
    }

    pub fn strategy(&self) -> Strategy {
        Strategy {
            split: match self.split {
                Division::Screen => Split::Screen,
                Division::Data => Split::Data,
                Division::Time => Split::Time,
                Division::Eye => Split::Eye,
            },
            exchange: self.schedule,
            cuts_through: !self.blocking_readback,
            balance: self.balance.for_planner(),
            most_helpers: self.max_helpers.unwrap_or(usize::MAX),
            within_host: self.within_host,
            cut: if self.median_cut { Cut::Median } else { Cut::Best },
            terms: [Term::Constant, Term::Relative, Term::Pixel]
                .map(|term| self.only_cost.is_none_or(|only| only == term)),
        }
    }
}
