//! Changing TOML without losing its comments, whether a list of tables is written as `[[name]]` or inline.

use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

/// The tables of the list under `key`.
pub fn list<'a>(parent: &'a dyn TableLike, key: &str) -> Vec<&'a dyn TableLike> {
    match parent.get(key) {
        Some(Item::ArrayOfTables(tables)) => tables.iter().map(|table| table as &dyn TableLike).collect(),
        Some(Item::Value(Value::Array(values))) => {
            values.iter().filter_map(Value::as_inline_table).map(|table| table as &dyn TableLike).collect()
        }
        _ => Vec::new(),
    }
}

/// A table that can be changed.
pub enum TableMut<'a> {
    Standard(&'a mut Table),
    Inline(&'a mut InlineTable),
}

impl<'a> TableMut<'a> {
    pub fn keys(&mut self) -> &mut dyn TableLike {
        match self {
            Self::Standard(table) => *table,
            Self::Inline(table) => *table,
        }
    }

    /// The tables of the list under `key`.
    pub fn into_list(self, key: &str) -> Vec<TableMut<'a>> {
        let keys: &'a mut dyn TableLike = match self {
            Self::Standard(table) => table,
            Self::Inline(table) => table,
        };
        match keys.get_mut(key) {
            Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(TableMut::Standard).collect(),
            Some(Item::Value(Value::Array(values))) => {
                values.iter_mut().filter_map(Value::as_inline_table_mut).map(TableMut::Inline).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn list(&mut self, key: &str) -> Vec<TableMut<'_>> {
        match self {
            Self::Standard(table) => TableMut::Standard(table).into_list(key),
            Self::Inline(table) => TableMut::Inline(table).into_list(key),
        }
    }

    /// Gives a key its value, or removes the key. A comment beside the old value stays.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        let Some(mut value) = value else { return self.remove(key) };
        match self.keys().get_mut(key) {
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            _ => {
                self.remove(key);
                self.keys().insert(key, Item::Value(value));
            }
        }
    }

    /// The comments above and beside the key move above the table's header.
    fn remove(&mut self, key: &str) {
        let Self::Standard(table) = self else {
            self.keys().remove(key);
            return;
        };
        let Some((key, item)) = table.remove_entry(key) else { return };
        let above = text_of(key.leaf_decor().prefix());
        let beside = text_of(item.as_value().and_then(|value| value.decor().suffix()));
        let comments = above.lines().chain(beside.lines()).map(str::trim).filter(|line| line.starts_with('#'));
        for comment in comments {
            let earlier = table.decor().prefix().map_or("\n", |prefix| text_of(Some(prefix)));
            let prefix = format!("{earlier}{comment}\n");
            table.decor_mut().set_prefix(prefix);
        }
    }

    /// Adds a table to the end of the list under `key`, which is made if need be.
    pub fn push(&mut self, key: &str, table: Table) {
        if !self.keys().contains_key(key) {
            let empty = match self {
                Self::Standard(_) => Item::ArrayOfTables(ArrayOfTables::new()),
                Self::Inline(_) => Item::Value(Value::Array(Default::default())),
            };
            self.keys().insert(key, empty);
        }
        match self.keys().get_mut(key) {
            Some(Item::ArrayOfTables(tables)) => tables.push(table),
            Some(Item::Value(Value::Array(values))) => values.push(table.into_inline_table()),
            _ => {}
        }
    }

    /// Moves a table of the list under `key`, with its comments, to the index `to`. Without one, it is removed.
    /// Returns false if the list is too short for that.
    pub fn move_or_remove(&mut self, key: &str, from: usize, to: Option<usize>) -> bool {
        let count = self.list(key).len();
        if from >= count || to.is_some_and(|to| to >= count) {
            return false;
        }
        let mut left_behind = None;
        match self.keys().get_mut(key) {
            Some(Item::ArrayOfTables(_)) if to == Some(from) => {}
            Some(Item::ArrayOfTables(tables)) => {
                let mut table = tables.remove(from);
                left_behind = take_detached_comments(&mut table);
                if let Some(neighbour) = tables.get_mut(from.min(count.saturating_sub(2))) {
                    left_behind.take().iter().for_each(|comments| put_above(neighbour, comments));
                }
                if let Some(to) = to {
                    tables.insert(to, table);
                }
            }
            Some(Item::Value(Value::Array(values))) => {
                let value = values.remove(from);
                if let Some(to) = to {
                    values.insert_formatted(to, value);
                }
            }
            _ => {}
        }
        if let (Self::Standard(parent), Some(comments)) = (self, left_behind) {
            put_above(parent, &comments);
        }
        true
    }
}

/// Takes the comments above a table's header that a blank line parts from it. They are about what comes before the table.
fn take_detached_comments(table: &mut Table) -> Option<String> {
    let prefix = text_of(table.decor().prefix()).to_owned();
    let lines = Vec::from_iter(prefix.split_inclusive('\n'));
    let blank = lines.iter().rposition(|line| line.ends_with('\n') && line.trim().is_empty())?;
    let detached = Some(lines[..blank].concat()).filter(|text| text.contains('#'))?;
    table.decor_mut().set_prefix(lines[blank..].concat());
    Some(detached)
}

/// Puts comments above those of a table's header, with a blank line between them.
fn put_above(table: &mut Table, comments: &str) {
    let prefix = format!("{comments}\n{}", text_of(table.decor().prefix()).trim_start_matches('\n'));
    table.decor_mut().set_prefix(prefix);
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// Has the tables under `key` written in the order of their lists. Otherwise each keeps its place in the old file.
pub fn write_in_order(document: &mut DocumentMut, key: &str) {
    let Some(Item::ArrayOfTables(tables)) = document.get_mut(key) else { return };
    let first = tables.iter().filter_map(Table::position).min();
    for table in tables.iter_mut() {
        set_position(table, first);
    }
}

/// Tables of equal position are written in the order in which they are nested and listed.
fn set_position(table: &mut Table, position: Option<isize>) {
    table.set_position(position);
    for (_, item) in table.iter_mut() {
        match item {
            Item::Table(inner) => set_position(inner, position),
            Item::ArrayOfTables(tables) => tables.iter_mut().for_each(|inner| set_position(inner, position)),
            _ => {}
        }
    }
}

/// A whole number is written without a point, as people write it.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { Value::from(value) }
}

/// Returns `None` for null, which TOML lacks.
pub fn from_json(json: &serde_json::Value) -> Option<Value> {
    use serde_json::Value as Json;
    Some(match json {
        Json::Null => return None,
        Json::Bool(value) => Value::from(*value),
        Json::Number(value) => number(value.as_f64()?),
        Json::String(text) => Value::from(text),
        Json::Array(values) => Value::Array(values.iter().filter_map(from_json).collect()),
        Json::Object(keys) => {
            Value::InlineTable(keys.iter().filter_map(|(key, value)| Some((key, from_json(value)?))).collect())
        }
    })
}

pub fn to_json(table: &dyn TableLike) -> serde_json::Value {
    table.iter().map(|(key, item)| (key, item_to_json(item))).collect()
}

fn item_to_json(item: &Item) -> serde_json::Value {
    match item {
        Item::None => serde_json::Value::Null,
        Item::Value(value) => value_to_json(value),
        Item::Table(table) => to_json(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| to_json(table)).collect(),
    }
}

fn value_to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(value) => (*value.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(values) => values.iter().map(value_to_json).collect(),
        Value::InlineTable(table) => to_json(table),
    }
}
