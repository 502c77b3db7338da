//! The options of the viewer and of `inspect` that are about volumes, and loading a volume by them.

use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::{Error, Progress};
use cyclorama_scene::read::{self, RawLayout, ReadOptions, VolumeOptions};
use cyclorama_scene::volume::{Bricked, CtScale, Levels, Preset, Transfer, Volume};

use crate::print::{log_warnings, print};

/// Bricks may take this much memory however few voxels they hold.
const MAX_THIN_BYTES: usize = 1 << 30;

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
    fn options(&self) -> VolumeOptions {
        VolumeOptions { raw: self.raw, spacing: self.spacing }
    }

    pub fn is_volume(&self, path: &Path) -> bool {
        read::is_volume(path, &self.options())
    }

    fn read(&self, path: &Path, options: &ReadOptions) -> Result<Volume, Error> {
        Ok(read::read_volume(path, options, &self.options())?)
    }

    /// Fails if any of these options was given. A run that has no volume calls this.
    pub fn refuse_if_given(&self) -> Result<(), Error> {
        refuse_given(&[("--raw", self.raw.is_some()), ("--spacing", self.spacing.is_some())])
    }

    /// Returns the volume's bricks, and the transfer function that shows them.
    pub fn prepare(
        &self,
        path: &Path,
        appearance: &VolumeAppearance,
        options: &ReadOptions,
        progress: &Progress,
    ) -> Result<(Bricked, Transfer), Error> {
        // A mistake in the transfer function is reported before a large volume is read.
        let source = appearance.transfer_source()?;
        let name = path.file_name().unwrap_or_default().display();
        progress.show(&format!("reading {name}"), 0.0);
        let mut volume = self.read(path, options)?;
        check_thickness(path, &volume)?;
        let transfer = source.fit(&mut volume, appearance.window)?;
        progress.suspend(|| log_warnings(path, &volume.warnings));
        let bricked = Bricked::from_volume(&volume, &|done| progress.show(&format!("preparing {name}"), done))?;
        Ok((bricked, transfer))
    }

    pub fn inspect(&self, path: &Path, options: &ReadOptions, as_json: bool) -> Result<(), Error> {
        let Volume { shape, warnings, .. } = self.read(path, options)?;
        log_warnings(path, &warnings);
        let [x, y, z] = shape.size.to_array();
        let [least, most] = shape.range;
        let spacing = shape.spacing().to_array();
        if as_json {
            return print(serde_json::json!({ "size": [x, y, z], "range": [least, most], "spacing": spacing }));
        }
        let spacing = spacing.map(|step| (step as f32).to_string()).join(" ");
        print(format_args!("size     {x} {y} {z}\nrange    {least} {most}\nspacing  {spacing}"))
    }
}

fn refuse_given(options: &[(&str, bool)]) -> Result<(), Error> {
    match options.iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(format!("{option} is for volumes, and none is given; leave it out").into()),
        None => Ok(()),
    }
}

/// Bricks are cubes, so those of one huge slice are nearly all waste.
fn check_thickness(path: &Path, volume: &Volume) -> Result<(), Error> {
    let bytes = volume.shape.bricks().as_usizevec3().element_product() * volume.shape.brick_bytes();
    if bytes <= MAX_THIN_BYTES.max(8 * volume.voxels.len()) {
        return Ok(());
    }
    let [x, y, z] = volume.shape.size.to_array();
    let name = path.display();
    let megabytes = bytes / 1_000_000;
    Err(format!("{name} is so thin, at {x}x{y}x{z}, that its bricks would take {megabytes} MB; save it as a picture")
        .into())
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
    pub maximum: bool,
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

    fn transfer_source(&self) -> Result<TransferSource<'_>, Error> {
        let Some(given) = &self.transfer else {
            return Ok(TransferSource::Preset(if self.maximum { Preset::Grey } else { Preset::Amber }));
        };
        if let Some((_, preset)) = Preset::ALL.iter().find(|(name, _)| given.as_os_str().eq_ignore_ascii_case(name)) {
            return Ok(TransferSource::Preset(*preset));
        }
        if !given.exists() {
            let presets = Preset::ALL.map(|(name, _)| name).join(", ");
            return Err(format!("--transfer {} is neither a file nor one of {presets}", given.display()).into());
        }
        cyclorama_files::open(given).map_err(|cause| format!("cannot read {}: {cause}", given.display()))?;
        Ok(TransferSource::File(given))
    }
}

/// A transfer function, before it is fitted to a volume.
enum TransferSource<'a> {
    Preset(Preset),
    File(&'a Path),
}

impl TransferSource<'_> {
    /// Fits the transfer function to the volume's values. Also clears the volume's padding, and adds a warning to the
    /// volume for each guess that was made.
    fn fit(self, volume: &mut Volume, given_window: Option<[f64; 2]>) -> Result<Transfer, Error> {
        let levels = volume.levels();
        let window = given_window.unwrap_or(levels.window);
        let (mut transfer, follows_window) = match self {
            Self::Preset(preset) => (preset.transfer(window), preset != Preset::Ct),
            Self::File(path) => read::read_transfer(path, window).map(|file| (file.transfer, file.follows_window))?,
        };
        match (given_window, follows_window) {
            (Some(window), false) => transfer = transfer.across(window),
            (None, true) => volume.warnings.extend(outside_window_warning(&levels)),
            (None, false) if matches!(self, Self::Preset(Preset::Ct)) => {
                let scale = CtScale::of(&levels);
                volume.warnings.extend(ct_scale_warning(scale, transfer.window()));
                let window = transfer.window().map(|units| scale.value(units));
                transfer = transfer.across(window);
            }
            _ => {}
        }

        // Padding stays if the user's own numbers reach it.
        let own_values = matches!(self, Self::File(_)) && !follows_window;
        let kept = given_window.or(own_values.then(|| transfer.window()));
        volume.clear_padding(&levels, kept, transfer.empty_value(levels.window));
        Ok(transfer)
    }
}

fn outside_window_warning(levels: &Levels) -> Option<String> {
    let mut outside: Vec<_> = levels.padding.iter().map(|&value| format!("the padding of {}", value as f32)).collect();
    match levels.strays {
        0 => {}
        1 => outside.push("1 stray voxel".into()),
        strays => outside.push(format!("{strays} stray voxels")),
    }
    let [low, high] = levels.window.map(|value| value as f32);
    if outside.is_empty() {
        return None;
    }
    let outside = outside.join(" and ");
    Some(format!(
        "the window is {low} to {high}, which leaves {outside} outside; choose another with --window LOW,HIGH"
    ))
}

fn ct_scale_warning(scale: CtScale, [low, high]: [f64; 2]) -> Option<String> {
    let guess = match scale {
        CtScale::Hounsfield => return None,
        CtScale::Offset(offset) => format!("its values are taken for Hounsfield units plus {offset}"),
        CtScale::Rescaled { air, flesh } => {
            format!(
                "its values are no Hounsfield units, so {} is taken for air and {} for flesh",
                air as f32, flesh as f32
            )
        }
    };
    Some(format!("{guess}; if that is wrong, give the values of {low} and {high} units with --window LOW,HIGH"))
}
