//! What PrusaSlicer, Bambu Studio and OrcaSlicer keep beside the model: its names, its filaments, and which of its
//! volumes only steer the printer.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;

use super::document::push;
use super::properties::{Color, parse_color};
use super::xml::{self, Element};
use crate::read::cad::archive::Archive;
use crate::read::cad::part_name;
use crate::read::error::Result;

const BAMBU_OBJECTS: &str = "Metadata/model_settings.config";
const BAMBU_PROJECT: &str = "Metadata/project_settings.config";
const PRUSA_OBJECTS: &str = "Metadata/Slic3r_PE_model.config";
const PRUSA_PROJECT: &str = "Metadata/Slic3r_PE.config";

/// The settings of an object, or of one of its volumes.
#[derive(Default)]
pub(super) struct Settings {
    pub name: String,
    /// It counts from 1. With 0, a volume has its object's.
    pub filament: u8,
    /// Whether it is not printed, as a modifier or a blocker of supports is not.
    pub is_modifier: bool,
}

/// Some of an object's triangles.
pub(super) struct Volume {
    pub triangles: Range<usize>,
    pub settings: Settings,
}

#[derive(Default)]
pub(super) struct SlicerObject {
    pub settings: Settings,
    /// Bambu Studio's volumes, one for each of the object's components.
    pub components: Vec<Settings>,
    /// PrusaSlicer's volumes.
    pub volumes: Vec<Volume>,
}

#[derive(Default)]
pub(super) struct Project {
    /// By their ids in the main model part.
    pub objects: BTreeMap<u32, SlicerObject>,
    filament_colors: Vec<Option<Color>>,
    /// The object whose elements are being read.
    open_object: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BambuProject {
    filament_colour: Vec<String>,
}

impl Project {
    /// It is empty for a package that no slicer wrote.
    pub fn read(archive: &mut Archive) -> Result<Self> {
        let mut project = Self::default();
        if let Some(member) = [BAMBU_OBJECTS, PRUSA_OBJECTS].into_iter().find(|member| archive.has(member)) {
            xml::read(archive, member, |element| project.take(element))?;
        }
        if archive.has(BAMBU_PROJECT) {
            let settings: BambuProject = serde_json::from_slice(&archive.read(BAMBU_PROJECT)?).unwrap_or_default();
            project.filament_colors = settings.filament_colour.iter().map(|color| parse_color(color)).collect();
        } else if archive.has(PRUSA_PROJECT) {
            project.filament_colors = prusa_colors(&String::from_utf8_lossy(&archive.read(PRUSA_PROJECT)?));
        }
        Ok(project)
    }

    /// A part without a filament is printed with the first.
    pub fn color(&self, filament: u8) -> Option<Color> {
        *self.filament_colors.get(usize::from(filament.saturating_sub(1)))?
    }

    fn take(&mut self, element: &Element) -> Result<()> {
        if element.name() == b"object" {
            self.open_object = element.index("id")?;
            self.objects.insert(self.open_object, SlicerObject::default());
        }
        let Some(object) = self.objects.get_mut(&self.open_object) else { return Ok(()) };
        let settings = match (element.parent, element.name()) {
            (b"object", b"part") => {
                let is_modifier = !matches!(&*element.text("subtype")?, "" | "normal_part");
                return push(&mut object.components, Settings { is_modifier, ..Settings::default() });
            }
            (b"object", b"volume") => {
                let triangles = element.index("firstid")? as usize..element.index("lastid")? as usize + 1;
                return push(&mut object.volumes, Volume { triangles, settings: Settings::default() });
            }
            (b"object", b"metadata") => Some(&mut object.settings),
            (b"part", b"metadata") => object.components.last_mut(),
            (b"volume", b"metadata") => object.volumes.last_mut().map(|volume| &mut volume.settings),
            _ => None,
        };
        if let Some(settings) = settings {
            settings.set(&element.text("key")?, &element.text("value")?);
        }
        Ok(())
    }
}

impl Settings {
    pub fn filament_or(&self, inherited: u8) -> u8 {
        if self.filament == 0 { inherited } else { self.filament }
    }

    fn set(&mut self, key: &str, value: &str) {
        match key {
            "name" => self.name = part_name(value),
            "extruder" => self.filament = value.parse().unwrap_or(0),
            "volume_type" => self.is_modifier = value != "ModelPart",
            "modifier" => self.is_modifier = value == "1",
            _ => {}
        }
    }
}

/// The settings are lines such as `; filament_colour = #FF8000;#DB5182`. An extruder's colour hides its filament's.
fn prusa_colors(settings: &str) -> Vec<Option<Color>> {
    let colors = |key: &str| {
        let list = settings.lines().find_map(|line| line.strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(" = "));
        let colors = list.unwrap_or_default().split(';').map(|color| parse_color(color.trim_matches('"')));
        colors.chain(std::iter::repeat(None)).take(u8::MAX.into())
    };
    colors("extruder_colour").zip(colors("filament_colour")).map(|(extruder, filament)| extruder.or(filament)).collect()
}
