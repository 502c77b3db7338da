//! The keys of an item that the page's editor of looks sets. None of them names a file.

use std::collections::BTreeMap;
use std::path::Path;

use cyclorama::graph::{Item, VolumeLook};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::DocumentError;
use super::tables::{self, TableMut};
use crate::console::catalogue::Kind;
use crate::console::options::NotOffered;
use crate::cues::CueList;

const COLORING_KEYS: [&str; 5] = ["field", "colormap", "range", "log", "legend"];
const VOLUME_KEYS: [&str; 4] = ["opacities", "slices", "isosurfaces", "cloud"];

/// Values as a show file has them, by their keys. In a change, null removes a key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LookKeys(BTreeMap<String, Value>);

impl LookKeys {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses the keys that a file of this kind cannot be given. Their values are left to the parser.
    pub fn check(&self, kind: Kind) -> Result<(), NotOffered> {
        let is_offered = |key: &String| match kind {
            Kind::Model => COLORING_KEYS.contains(&&**key),
            Kind::Volume => COLORING_KEYS.contains(&&**key) || VOLUME_KEYS.contains(&&**key),
            _ => false,
        };
        if self.0.keys().all(is_offered) { Ok(()) } else { Err(NotOffered) }
    }

    pub fn change(&mut self, changes: &Self) {
        self.0.extend(changes.0.clone());
        self.0.retain(|_, value| !value.is_null());
    }

    pub(super) fn write(&self, item: &mut TableMut<'_>) {
        for (key, value) in &self.0 {
            item.set(key, tables::from_json(value));
        }
    }

    /// Gives the keys to an item that is in no show file.
    pub fn apply(&self, kind: Kind, item: &mut Item) -> Result<(), DocumentError> {
        self.check(kind)?;
        let mut keys = json!(self.0);
        keys["file"] = "file".into();
        let table = tables::from_json(&keys).expect("a table is not null");
        let parsed = CueList::parse(&format!("version = 1\ncue = [{{ item = [{table}] }}]\n"), Path::new(""));
        let list = parsed.map_err(|mut mistakes| DocumentError::BadEdit(mistakes.all.swap_remove(0).message))?;
        let own = list.cues[0].items[0].item.clone();

        item.reading.field = own.reading.field.or(item.reading.field.take());
        item.coloring.map = own.coloring.map.or(item.coloring.map.take());
        item.coloring.range = own.coloring.range.or(item.coloring.range);
        item.coloring.log |= own.coloring.log;
        item.coloring.legend = own.coloring.legend.or(item.coloring.legend);
        if own.volume != VolumeLook::default() {
            item.volume = own.volume;
        }
        Ok(())
    }
}
