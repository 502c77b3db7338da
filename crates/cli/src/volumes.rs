//! The options that are about volumes.

use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::Error;
use cyclorama::graph::Reading;
use cyclorama_assets::read::{self, RawLayout, VolumeOptions};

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
        ])
    }

    pub fn apply(&self, reading: &mut Reading) {
        reading.transfer = self.transfer.clone();
        reading.window = self.window;
        reading.maximum = self.maximum;
    }
}
