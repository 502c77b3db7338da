//! The viewer's arguments, and the items that they ask for.

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use cyclorama::Error;
use cyclorama::graph::{Axis, Item};
use cyclorama_assets::DEFAULT_ERROR_PX;
use cyclorama_content::kind_name;

use crate::sources::Sources;

#[derive(Args)]
pub struct Options {
    /// Models (glTF, GLB, OBJ, STL, PLY or points), volumes (NRRD, MetaImage or raw) and pictures, shown together
    /// [default: a demo scene]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The axis that points up in the models and volumes
    #[arg(long, value_enum, ignore_case = true, allow_hyphen_values = true, default_value_t = Up::Y)]
    up: Up,
    /// How surfaces are coloured
    #[arg(long, value_enum, default_value_t = Shading::Lit)]
    shading: Shading,
    /// The error that the level of detail may show
    #[arg(long, value_name = "PIXELS", default_value_t = DEFAULT_ERROR_PX, value_parser = parse_error_px)]
    error: f32,
    /// The geometry, textures or voxels that each node may keep on its GPU [default: what the GPU has room for]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(4..))]
    memory_budget: Option<u32>,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, ValueEnum)]
enum Up {
    X,
    Y,
    Z,
    #[value(name = "-x")]
    NegativeX,
    #[value(name = "-y")]
    NegativeY,
    #[value(name = "-z")]
    NegativeZ,
}

impl From<Up> for Axis {
    fn from(up: Up) -> Self {
        match up {
            Up::X => Self::X,
            Up::Y => Self::Y,
            Up::Z => Self::Z,
            Up::NegativeX => Self::NegativeX,
            Up::NegativeY => Self::NegativeY,
            Up::NegativeZ => Self::NegativeZ,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shading {
    /// By their materials, lit from the room
    Lit,
    /// White where there is geometry; implies --exact and one sample
    Mask,
}

fn parse_error_px(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|pixels| (0.01..=1000.0).contains(pixels)).ok_or("expected a number from 0.01 to 1000")
}

impl Options {
    pub fn is_mask(&self) -> bool {
        self.shading == Shading::Mask
    }

    /// In bytes.
    pub fn memory_budget(&self) -> Option<u64> {
        self.memory_budget.map(|megabytes| u64::from(megabytes) * 1_000_000)
    }

    pub fn items(&self) -> Result<Vec<Item>, Error> {
        let mut items = self.sources.items(&self.files)?;
        for item in &mut items {
            match kind_name(item) {
                "model" => self.style_model(item),
                "volume" => item.up = self.up.into(),
                _ => {}
            }
        }
        Ok(items)
    }

    pub fn style_model(&self, item: &mut Item) {
        item.up = self.up.into();
        item.quality = DEFAULT_ERROR_PX / self.error;
    }
}
