//! The kinds of content.

pub(crate) mod film;
mod label;
pub(crate) mod model;
mod picture;
mod projection;
mod shapes;
pub(crate) mod sky;
pub(crate) mod volume;

use crate::content::{Kind, Reader, Takes};

/// An item goes to the first kind that reads it. Where surfaces lie at one depth, the earlier kind is drawn first.
pub(crate) const KINDS: &[Kind] = &[
    #[cfg(test)]
    crate::tests::pane::KIND,
    shapes::KIND,
    film::KIND,
    sky::KIND,
    picture::KIND,
    volume::KIND,
    model::KIND,
    label::KIND,
];

/// The kind that draws labels draws legends too.
pub(crate) const LABELS: usize = KINDS.len() - 1;

/// The kinds that read items, by their names.
pub(crate) fn readers() -> impl Iterator<Item = (&'static str, &'static Reader)> {
    KINDS.iter().filter_map(|kind| match &kind.takes {
        Takes::Items(reader) => Some((kind.name, reader)),
        Takes::Nodes(_) => None,
    })
}
