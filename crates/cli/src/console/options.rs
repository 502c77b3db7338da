//! The options that a browser may choose. None of them names a file.

use std::collections::BTreeMap;

use super::catalogue::Kind;

/// Values by the names of their options. An option that is left out has its default.
pub type Options = BTreeMap<String, String>;

/// What an option belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The show's process, which must start again to take it.
    Process,
    File(Kind),
}

/// An option of `view`. One of a file is also a key of a show file's item.
pub struct Choice {
    pub name: &'static str,
    scopes: &'static [Scope],
    values: &'static [&'static str],
}

const PICTURES: &[Scope] = &[Scope::File(Kind::Picture), Scope::File(Kind::Film), Scope::File(Kind::Live)];

const CHOICES: [Choice; 7] = [
    Choice {
        name: "up",
        scopes: &[Scope::File(Kind::Model), Scope::File(Kind::Volume)],
        values: &["x", "y", "z", "-x", "-y", "-z"],
    },
    Choice {
        name: "transfer",
        scopes: &[Scope::File(Kind::Volume)],
        values: &["amber", "grey", "bone", "fire", "diverging", "plant", "ct"],
    },
    Choice { name: "picture", scopes: PICTURES, values: &["wall", "panorama", "dome"] },
    Choice { name: "stereo", scopes: PICTURES, values: &["side_by_side", "top_bottom"] },
    Choice { name: "split", scopes: &[Scope::Process], values: &["screen", "data", "time", "eye"] },
    Choice { name: "samples", scopes: &[Scope::Process], values: &["1", "4"] },
    Choice { name: "target-fps", scopes: &[Scope::Process], values: &["30", "60"] },
];

#[derive(Debug, thiserror::Error)]
#[error("that option cannot be chosen here")]
pub struct NotOffered;

impl Scope {
    pub fn choices(self) -> impl Iterator<Item = &'static Choice> {
        CHOICES.iter().filter(move |choice| choice.scopes.contains(&self))
    }

    /// A value of `None` asks for the default.
    pub fn check(self, name: &str, value: Option<&str>) -> Result<(), NotOffered> {
        let choice = self.choices().find(|choice| choice.name == name).ok_or(NotOffered)?;
        if value.is_none_or(|value| choice.values.contains(&value)) { Ok(()) } else { Err(NotOffered) }
    }
}
