//! Sites that are made or changed in memory pass through their own text, so that one set of rules checks them all.

use toml::{Table, Value};

use super::parse;
use super::syntax::{Picture, SURFACES};
use crate::error::requoted;
use crate::wording::unknown;
use crate::{Site, SiteError};

impl Site {
    /// This site, if its file could be read. Errors name the display at fault.
    pub fn checked(self) -> Result<Self, SiteError> {
        let text = self.to_toml();
        parse(&text).map_err(|fault| {
            let before = text.get(..fault.span.start).unwrap_or_default();
            let display = before.matches("\n[[display]]\n").count().checked_sub(1).and_then(|at| self.displays.get(at));
            let whose = display.map(|display| format!("display \"{}\"", display.name));
            SiteError::Unfit(match whose.filter(|whose| !fault.message.contains(whose)) {
                Some(whose) => format!("{whose}: {}", fault.message),
                None => fault.message,
            })
        })
    }

    /// Replaces keys of a display. A value is TOML, or else a bare word. A viewport's key goes to each of its viewports.
    /// After an error, which names the key, nothing has changed.
    pub fn override_display(&mut self, display: &str, keys: &[(String, String)]) -> Result<(), SiteError> {
        let names = || self.displays.iter().map(|of| of.name.as_str());
        let index = names().position(|name| name == display);
        let index = index.ok_or_else(|| SiteError::Unfit(unknown("display", display, names())))?;
        *self = self.overridden(index, keys).map_err(|message| {
            let alone = keys.chunks(1).find(|key| self.overridden(index, key).err().as_ref() == Some(&message));
            let named: Vec<String> = alone.unwrap_or(keys).iter().map(|(key, _)| format!("\"{key}\"")).collect();
            SiteError::Unfit(format!("display \"{display}\", key {}: {message}", named.join(" or ")))
        })?;
        Ok(())
    }

    fn overridden(&self, index: usize, keys: &[(String, String)]) -> Result<Self, String> {
        let mut file: Table = self.to_toml().parse().map_err(|error: toml::de::Error| requoted(error.message()))?;
        let display = file["display"][index].as_table_mut().expect("every display is written as a table");
        // A new list of viewports comes first, so that other keys go to those.
        let (lists, others): (Vec<_>, Vec<_>) = keys.iter().partition(|(key, _)| key == "viewport");
        for (key, text) in lists.into_iter().chain(others) {
            let value = text.trim().parse().unwrap_or_else(|_| Value::from(text.trim()));
            match (key.as_str(), display.get_mut("viewport")) {
                ("name" | "node", _) => return Err("only the site file can change it".into()),
                (key, Some(Value::Array(viewports))) if Picture::KEYS.contains(&key) => {
                    viewports.iter_mut().filter_map(Value::as_table_mut).for_each(|of| set(of, key, value.clone()));
                }
                (key, _) => set(display, key, value),
            }
        }
        parse(&file.to_string()).map_err(|fault| fault.message)
    }
}

/// Also takes out the keys that this one excludes.
fn set(table: &mut Table, key: &str, value: Value) {
    let rivals: &[&str] = match key {
        "viewport" => Picture::KEYS,
        "monitor" | "position" => &["monitor", "position"],
        _ if SURFACES.contains(&key) => &SURFACES,
        _ => &[],
    };
    table.retain(|other, _| !rivals.contains(&other));
    table.insert(key.into(), value);
}
