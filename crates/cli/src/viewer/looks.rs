//! Changing the look of the items on the wall without loading them again.
//!
//! A volume's window and preset are among the options that it is read with. When an edit changes only those, the item keeps
//! its data, and gets the new ones as its range and its look's preset.

use cyclorama::graph::{Item, Preset, Reading, VolumeLook};
use cyclorama::remote::ItemLook;

use super::arrangement::Part;
use super::loader::LoadedCue;

/// Whether the data of a cue can show these items.
pub(super) fn can_show(cue: &LoadedCue, requested: &[Item]) -> bool {
    let can_follow = |(loaded, wanted): (&Reading, &Reading)| {
        let mut changed = loaded.clone();
        changed.window = wanted.window.or(loaded.window);
        if has_preset(loaded) && has_preset(wanted) {
            changed.transfer = wanted.transfer.clone();
        }
        changed == *wanted
    };
    has_sources_of(cue, requested) && readings(cue, requested).all(can_follow)
}

/// Whether these items differ from a cue's only in their values and colours, so that the view can stay as it is.
pub(super) fn has_shapes_of(cue: &LoadedCue, requested: &[Item]) -> bool {
    let has_shape = |(loaded, wanted): (&Reading, &Reading)| {
        let mut changed = loaded.clone();
        changed.field = wanted.field.clone();
        changed.transfer = wanted.transfer.clone();
        changed.window = wanted.window;
        changed == *wanted
    };
    has_sources_of(cue, requested) && readings(cue, requested).all(has_shape)
}

fn has_sources_of(cue: &LoadedCue, requested: &[Item]) -> bool {
    cue.requested.iter().map(|item| &item.source).eq(requested.iter().map(|item| &item.source))
}

/// How each of a cue's items was read, and how it is now asked for.
fn readings<'a>(cue: &'a LoadedCue, requested: &'a [Item]) -> impl Iterator<Item = (&'a Reading, &'a Reading)> {
    cue.loaded.iter().zip(requested).map(|(loaded, wanted)| (&loaded.item.reading, &wanted.reading))
}

/// Whether its transfer function is from no file.
fn has_preset(reading: &Reading) -> bool {
    reading.transfer.as_deref().is_none_or(|name| Preset::named(name).is_some())
}

/// Gives the parts that show a cue's items the looks that were asked for, and returns those.
pub(super) fn restyle(parts: &mut [Part], cue: &LoadedCue) -> Vec<Option<ItemLook>> {
    let restyle_part = |(part, wanted): (&mut Part, &Item)| match part {
        Part::Item(item) => restyle_item(item, wanted),
        Part::OnWall { item, .. } => restyle_item(item, wanted),
        Part::Label(_) | Part::Scenery(_) => None,
    };
    parts.iter_mut().zip(&cue.requested).map(restyle_part).collect()
}

fn restyle_item(item: &mut Item, wanted: &Item) -> Option<ItemLook> {
    // The command line's slices and isosurfaces hold where a show file says nothing of those.
    if item.volume == VolumeLook::default() {
        item.volume = wanted.volume.clone();
    }
    if wanted.reading.window != item.reading.window {
        item.coloring.range = item.coloring.range.or(wanted.reading.window);
    }
    if wanted.reading.transfer != item.reading.transfer {
        let chosen = wanted.reading.transfer.as_deref().and_then(Preset::named);
        item.volume.preset = chosen.or_else(|| Some(ItemLook::of(item)?.volume?.usual_preset));
        // Under a colour map, an item takes a preset's own window only if it is given that.
        if item.coloring.map.is_some() {
            let mut unmapped = item.clone();
            unmapped.coloring.map = None;
            let window = ItemLook::of(&unmapped).and_then(|look| look.volume).map(|volume| volume.window);
            item.coloring.range = item.coloring.range.or(window);
        }
    }
    ItemLook::of(item)
}
