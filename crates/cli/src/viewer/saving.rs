//! Saving the markup of the cue on the wall.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cyclorama::graph::{Background, Item, Scenery, Source, VolumeLook};
use cyclorama::tools::Markup;
use cyclorama_assets::read::is_of_a_patient;
use serde_json::{Value, json};

use super::control::Refusal;
use super::loader::LoadedCue;
use super::options::Options;
use crate::console::{save_markup, save_new_show};
use crate::cues::{CueList, is_show_file};

/// The show files that were made for the cues of a list without one, by those cues' places.
#[derive(Default)]
pub(super) struct Saver(HashMap<usize, PathBuf>);

impl Saver {
    /// Saves to the list's show file, or else to a new one, which later calls then change. Returns the file.
    pub fn save(
        &mut self,
        list: &CueList,
        index: usize,
        shown: &LoadedCue,
        markup: &Markup,
        options: &Options,
    ) -> Result<PathBuf, Refusal> {
        let refusal = |error| Refusal::NotSaved(cyclorama_files::without_error_numbers(error));
        let of_list = list.path.as_ref().filter(|path| is_show_file(path) || path.is_file()).map(|path| (path, index));
        let own = self.0.get(&index).filter(|path| path.exists()).map(|path| (path, 0));
        if let Some((path, index)) = of_list.or(own) {
            return save_markup(path, index, &shown.cue, markup).map(|()| path.clone()).map_err(refusal);
        }

        let first = shown.cue.items.first().ok_or_else(|| Refusal::NotSaved("this scene has no file".into()))?;
        let items =
            shown.cue.items.iter().zip(&shown.requested).zip(&shown.loaded).map(|((written, requested), loaded)| {
                let mut item = written.item.with_source(requested.source.clone());
                item.reading = requested.reading.clone();
                item.volume = requested.volume.clone();
                options.style(&mut item, cyclorama_content::kind_name(requested), written);
                options.authored.choose_animation(&mut item, loaded);
                item_keys(&item, written.subtitles.as_deref())
            });
        let mut cue_keys =
            cue_keys(options.scene_units, options.scenery.of_cue(&shown.cue.scenery).unwrap_or_default());
        cue_keys["camera"] = json!(shown.camera.as_ref().map(|camera| &camera.name));
        let path = save_new_show(&title(first.file()), &cue_keys, &Vec::from_iter(items), markup).map_err(refusal)?;
        self.0.insert(index, path.clone());
        Ok(path)
    }
}

/// The wall shows the name of the new file, and a scan's own file is often named after the patient.
fn title(file: &Path) -> String {
    let stem = file.file_stem().filter(|_| !is_of_a_patient(file)).unwrap_or_default().to_string_lossy();
    let is_plain = |letter: &char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | ' ');
    let title = String::from_iter(stem.chars().filter(is_plain).take(40));
    if title.trim().is_empty() { "scene".into() } else { title }
}

/// The keys that give a cue what the command line has given it. Those that are null are not written.
fn cue_keys(units: Option<f64>, scenery: Scenery) -> Value {
    let background = scenery.background.map(|background| match background {
        Background::Color([red, green, blue, _]) => hex([red, green, blue]),
        _ => "sky".into(),
    });
    json!({
        "units": units,
        "background": background,
        "ground": scenery.ground.then_some(true),
        "sun": scenery.sun,
        "exposure": (scenery.exposure != 0.0).then_some(scenery.exposure),
    })
}

/// The same for an item.
fn item_keys(item: &Item, subtitles: Option<&Path>) -> Value {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let Item { reading, coloring, volume, .. } = item;
    let mut keys = json!({
        "file": item.path().map(text),
        "allow_folder": reading.allowed_folders.first().map(|folder| text(folder)),
        "picture": reading.picture,
        "stereo": reading.stereo,
        "page": reading.page,
        "fps": reading.fps,
        "sound": reading.sound.as_deref().map(text),
        "subtitles": subtitles.map(text),
        "raw": reading.raw,
        "spacing": reading.spacing,
        "transfer": reading.transfer.as_deref().map(text),
        "window": reading.window,
        "maximum": reading.maximum.then_some(true),
        "series": reading.series,
        "field": reading.field,
        "variant": reading.variant,
        "shading": reading.shading,
        "colormap": coloring.map,
        "range": coloring.range,
        "log": coloring.log.then_some(true),
        "legend": coloring.legend,
        "animation": item.animation.to_text(),
        "up": item.up,
    });
    if let Some(Source::Live(address)) = &item.source {
        keys["live"] = address.as_str().into();
    }
    if *volume != VolumeLook::default() {
        let slices = volume.slices.iter().map(|slice| {
            json!({ "normal": slice.normal, "point": slice.point, "share": slice.point.is_none().then_some(slice.share) })
        });
        let isosurfaces = volume.isosurfaces.iter().map(
            |surface| json!({ "value": surface.value, "color": surface.color.map(hex), "opacity": surface.opacity }),
        );
        keys["slices"] = slices.collect();
        keys["isosurfaces"] = isosurfaces.collect();
        keys["cloud"] = json!(volume.cloud);
    }
    keys
}

fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
