//! From what a user asks of a volume's look to a transfer function that fits its values.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bricks::Origin;
use super::{CtScale, Levels, Preset, Transfer};
use crate::{Error, read};

/// How a volume is to look.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Appearance {
    /// The name of a preset, or else a file.
    pub transfer: Option<PathBuf>,
    /// The values that the transfer function spans, unless they follow from the volume.
    pub window: Option<[f64; 2]>,
    /// Whether a pixel shows the greatest value along its ray.
    pub maximum: bool,
}

/// A transfer function, before it is fitted to a volume.
#[derive(Clone, Copy)]
pub(super) enum TransferSource<'a> {
    /// The user has chosen none, so it follows from the volume.
    Default,
    Preset(Preset),
    File(&'a Path),
}

/// A transfer function for one volume.
pub(super) struct Fitted {
    pub transfer: Transfer,
    pub clearing: Clearing,
    /// One for each guess that was made.
    pub warnings: Vec<String>,
}

/// What is to be done with a volume's padding.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Clearing {
    /// The values that stay even if they are padding.
    pub kept: Option<[f64; 2]>,
    /// The value that other padding gets.
    pub empty: f64,
}

impl Appearance {
    pub(super) fn transfer_source(&self) -> Result<TransferSource<'_>, Error> {
        let Some(given) = &self.transfer else {
            return Ok(if self.maximum { TransferSource::Preset(Preset::Grey) } else { TransferSource::Default });
        };
        if let Some((_, preset)) = Preset::ALL.iter().find(|(name, _)| given.as_os_str().eq_ignore_ascii_case(name)) {
            return Ok(TransferSource::Preset(*preset));
        }
        let name = given.display();
        if !given.exists() {
            let presets = Preset::ALL.map(|(name, _)| name).join(", ");
            return Err(Error::Unsuitable(format!("--transfer {name} is neither a file nor one of {presets}")));
        }
        cyclorama_files::open(given).map_err(|cause| Error::Unsuitable(format!("cannot read {name}: {cause}")))?;
        Ok(TransferSource::File(given))
    }
}

impl TransferSource<'_> {
    pub fn fit(self, origin: &Origin, given_window: Option<[f64; 2]>) -> Result<Fitted, Error> {
        let levels = &origin.levels;
        let mut warnings = Vec::new();
        let window = given_window.unwrap_or(levels.window);
        let (mut transfer, follows_window) = match self {
            Self::Default => {
                let preset = if origin.is_hounsfield { Preset::Ct } else { Preset::Amber };
                return Self::Preset(preset).fit(origin, given_window);
            }
            Self::Preset(preset) => (preset.transfer(window), preset != Preset::Ct),
            Self::File(path) => read::read_transfer(path, window).map(|file| (file.transfer, file.follows_window))?,
        };
        match (given_window, follows_window) {
            (Some(window), false) => transfer = transfer.across(window),
            (None, true) => warnings.extend(outside_window_warning(levels)),
            (None, false) if matches!(self, Self::Preset(Preset::Ct)) && !origin.is_hounsfield => {
                let scale = CtScale::of(levels);
                warnings.extend(ct_scale_warning(scale, transfer.window()));
                let window = transfer.window().map(|units| scale.value(units));
                transfer = transfer.across(window);
            }
            _ => {}
        }

        // Padding stays if the user's own numbers reach it.
        let own_values = matches!(self, Self::File(_)) && !follows_window;
        let kept = given_window.or(own_values.then(|| transfer.window()));
        let clearing = Clearing { kept, empty: transfer.empty_value(levels.window) };
        Ok(Fitted { transfer, clearing, warnings })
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
