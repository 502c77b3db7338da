//! The options that are about volumes.

use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::Error;
use cyclorama::graph::{Isosurface, Item, Reading, Slice};
use cyclorama_assets::read::{self, RawLayout, VolumeOptions};

use crate::cues::{parse_color, slice_across};

/// How a volume is read.
#[derive(Args)]
#[command(next_help_heading = "Volumes")]
pub struct VolumeFormat {
    /// The size and type of a file of bare voxels, as in 256x256x128_uint16, with _big added for big-endian
    #[arg(long, value_name = "LAYOUT")]
    raw: Option<RawLayout>,
    /// The distances between voxels, in place of the file's
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_spacing, allow_hyphen_values = true)]
    spacing: Option<[f64; 3]>,
}

fn parse_spacing(text: &str) -> Result<[f64; 3], &'static str> {
    let numbers = text.split(',').map(|word| word.trim().parse().ok().filter(|number: &f64| number.is_normal()));
    numbers
        .collect::<Option<Vec<_>>>()
        .and_then(|all| all.try_into().ok())
        .ok_or("expected three numbers, as in 1,1,2.5")
}

impl VolumeFormat {
    pub fn options(&self) -> VolumeOptions {
        VolumeOptions { raw: self.raw, spacing: self.spacing, ..VolumeOptions::default() }
    }

    pub fn is_volume(&self, path: &Path) -> bool {
        read::is_volume(path, &self.options())
    }

    /// Fails if any of these options was given. A run that has no volume calls this.
    pub fn refuse_if_given(&self) -> Result<(), Error> {
        refuse_given(&[("--raw", self.raw.is_some()), ("--spacing", self.spacing.is_some())])
    }

    /// `--raw` holds only for a file that may be bare voxels.
    pub fn apply(&self, reading: &mut Reading, may_be_bare: bool) {
        reading.raw = self.raw.filter(|_| may_be_bare).map(|raw| raw.to_string());
        reading.spacing = self.spacing;
    }
}

fn refuse_given(options: &[(&str, bool)]) -> Result<(), Error> {
    match options.iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(format!("{option} is for volumes, and none is given; leave it out").into()),
        None => Ok(()),
    }
}

/// How a volume is drawn.
#[derive(Args)]
#[command(next_help_heading = "Volumes")]
pub struct VolumeAppearance {
    /// The transfer function: amber, grey, bone, fire, diverging, plant, ct, or a file [default: amber]
    #[arg(long, value_name = "PRESET|FILE")]
    transfer: Option<PathBuf>,
    /// The values that the transfer function spans [default: the volume's, without padding and stray voxels]
    #[arg(long, value_name = "LOW,HIGH", value_parser = parse_window, allow_hyphen_values = true)]
    window: Option<[f64; 2]>,
    /// Show the greatest value along each ray, in grey
    #[arg(long, conflicts_with = "transfer")]
    maximum: bool,
    /// Show a slice: across an axis, as in z, z=40% or z=12.5, or through a point and across a normal, as in 0,0,10:1,1,0; may be repeated
    #[arg(long, value_name = "PLANE", value_parser = parse_slice, allow_hyphen_values = true, conflicts_with = "maximum")]
    slice: Vec<Slice>,
    /// Show an isosurface, as in 500 or 500,#e0c0a0,0.4; may be repeated
    #[arg(long, value_name = "VALUE[,COLOR][,OPACITY]", value_parser = parse_isosurface)]
    #[arg(allow_hyphen_values = true, conflicts_with = "maximum")]
    isosurface: Vec<Isosurface>,
    /// Draw the transfer function too, though there are slices or isosurfaces
    #[arg(long, conflicts_with = "maximum")]
    cloud: bool,
}

fn parse_numbers(text: &str) -> Option<[f64; 3]> {
    text.split(',').map(|word| word.trim().parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn parse_slice(text: &str) -> Result<Slice, String> {
    let parse = || match text.split_once(':') {
        Some((point, normal)) => Some(Slice::through(parse_numbers(normal)?, parse_numbers(point)?)),
        None => {
            let (axis, place) = text.split_once('=').unwrap_or((text, "50%"));
            slice_across(["x", "y", "z"].iter().position(|name| axis.trim().eq_ignore_ascii_case(name))?, place)
        }
    };
    let slice =
        parse().ok_or("expected an axis, as in z, z=40% or z=12.5, or a point and a normal, as in 0,0,10:1,1,0")?;
    slice.check().map(|()| slice)
}

fn parse_isosurface(text: &str) -> Result<Isosurface, String> {
    let parse = || {
        let mut words = text.split(',').map(str::trim).peekable();
        let mut isosurface = Isosurface::at(words.next()?.parse().ok()?);
        if let Some(color) = words.next_if(|word| word.starts_with('#')) {
            let [red, green, blue, alpha] = parse_color(color)?;
            isosurface.color = Some([red, green, blue]);
            isosurface.opacity = f32::from(alpha) / 255.0;
        }
        if let Some(opacity) = words.next() {
            isosurface.opacity = opacity.parse().ok()?;
        }
        words.next().is_none().then_some(isosurface)
    };
    let isosurface = parse().ok_or("expected a value, and perhaps a colour and an opacity, as in 500,#e0c0a0,0.4")?;
    isosurface.check().map(|()| isosurface)
}

fn parse_window(text: &str) -> Result<[f64; 2], &'static str> {
    let number = |word: &str| word.trim().parse().ok().filter(|number: &f64| number.abs() < 1e30);
    let window = text.split_once(',').and_then(|(low, high)| Some([number(low)?, number(high)?]));
    window.filter(|[low, high]| low < high).ok_or("expected two rising numbers, as in -200,1200")
}

impl VolumeAppearance {
    /// Fails if any of these options was given. A run that has no volume calls this.
    pub fn refuse_if_given(&self) -> Result<(), Error> {
        refuse_given(&[
            ("--transfer", self.transfer.is_some()),
            ("--window", self.window.is_some()),
            ("--maximum", self.maximum),
            ("--slice", !self.slice.is_empty()),
            ("--isosurface", !self.isosurface.is_empty()),
            ("--cloud", self.cloud),
        ])
    }

    pub fn apply(&self, item: &mut Item) {
        item.reading.transfer = self.transfer.clone();
        item.reading.window = self.window;
        item.reading.maximum = self.maximum;
        item.volume.slices = self.slice.clone();
        item.volume.isosurfaces = self.isosurface.clone();
        item.volume.cloud = self.cloud.then_some(true);
    }
}
