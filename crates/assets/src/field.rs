//! Fields: the named arrays of numbers that a file gives to its points or cells.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One array of a model or a volume, without its values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// What the file calls it.
    pub name: String,
    /// What has the values.
    pub location: Location,
    /// The numbers in each value: 1 for a scalar, and 3 for a vector in space.
    pub components: u32,
    /// What its values stand for, if they are classes and not amounts.
    pub classes: Vec<Class>,
    /// What a colour map spans by default, if a few outliers lie far beyond the other values.
    pub usual_range: Option<[f32; 2]>,
}

impl Field {
    /// A field of amounts.
    pub fn new(name: impl Into<String>, location: Location, components: u32) -> Self {
        Self { name: name.into(), location, components, classes: Vec::new(), usual_range: None }
    }
}

/// What has the values of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    /// Each point has one, and values between points are interpolated.
    Points,
    /// Each cell has one, which holds for all of the cell.
    Cells,
}

/// One of the values of a field of classes, such as the ground in a survey.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// The value in the field.
    pub value: u8,
    /// What a legend calls it.
    pub name: String,
    /// Its usual colour, in sRGB.
    pub color: [u8; 3],
}

/// What the user has chosen to colour by: `pressure`, `velocity` for a vector's length, or `velocity:x` for one component.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FieldChoice(pub String);

/// One number at each point or cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Channel {
    /// The place of its field among the file's.
    pub field: usize,
    /// Which of a value's numbers it is. Without this it is a scalar itself, or a vector's length.
    pub component: Option<usize>,
}

impl Channel {
    /// Its number in one value of its field.
    pub fn of(self, value: &[f32]) -> f32 {
        match (self.component, value) {
            (Some(component), _) => value[component],
            (None, &[scalar]) => scalar,
            (None, vector) => length(vector.iter().copied()),
        }
    }

    /// What a legend calls it, and the choice that finds it again.
    pub fn name(self, fields: &[Field]) -> String {
        let Field { name, location, components, .. } = &fields[self.field];
        let has_namesake = fields.iter().any(|other| other.name == *name && other.location == Location::Points)
            && *location == Location::Cells;
        let name = if has_namesake { format!("{name}:cells") } else { name.clone() };
        match self.component {
            Some(component) if *components <= 3 => format!("{name}:{}", ['x', 'y', 'z'][component]),
            Some(component) => format!("{name}:{component}"),
            None => name,
        }
    }

    /// The components that it is made of, when those of all fields are counted in a row.
    pub(crate) fn columns(self, fields: &[Field]) -> Range<usize> {
        let first: usize = fields[..self.field].iter().map(|field| field.components as usize).sum();
        match self.component {
            Some(component) => first + component..first + component + 1,
            None => first..first + fields[self.field].components as usize,
        }
    }
}

pub(crate) fn length(vector: impl Iterator<Item = f32>) -> f32 {
    vector.map(|component| f64::from(component).powi(2)).sum::<f64>().sqrt() as f32
}

impl FieldChoice {
    /// Finds it among a file's fields. The error lists those.
    ///
    /// Where points and cells each have a field of one name, `name:cells` means that of the cells.
    pub fn among(&self, fields: &[Field]) -> Result<Channel, String> {
        find(&self.0, fields).ok_or_else(|| match fields {
            [] => format!("it has no fields, so it cannot be coloured by {:?}", self.0),
            _ => {
                let names = Vec::from_iter(fields.iter().map(|field| format!("{:?}", field.name)));
                format!("it has no field {:?}; it has {}", self.0, names.join(", "))
            }
        })
    }
}

fn find(text: &str, fields: &[Field]) -> Option<Channel> {
    let whole = |field| Channel { field, component: None };
    let namesakes = (0..fields.len()).filter(|&field| fields[field].name == text);
    let exact = namesakes.min_by_key(|&field| fields[field].location == Location::Cells);
    let alike = || fields.iter().position(|field| field.name.trim().eq_ignore_ascii_case(text.trim()));
    if let Some(field) = exact.or_else(alike) {
        return Some(whole(field));
    }

    let (name, suffix) = text.rsplit_once(':')?;
    let channel = find(name, fields).filter(|channel| channel.component.is_none())?;
    let Field { name, components, .. } = &fields[channel.field];
    let component = match &*suffix.to_lowercase() {
        "cells" => {
            return fields.iter().position(|field| field.name == *name && field.location == Location::Cells).map(whole);
        }
        "x" => 0,
        "y" => 1,
        "z" => 2,
        number => number.parse().ok()?,
    };
    (component < *components as usize).then_some(Channel { component: Some(component), ..channel })
}
