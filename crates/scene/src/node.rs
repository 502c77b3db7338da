//! The kinds of node, and what each holds.

use std::borrow::Cow;
use std::fmt;

use glam::{DMat4, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::{Array, Element, Item, Label, Scenery, Section};

/// Red, green, blue and alpha, in sRGB. What has an alpha below 255 is blended with what lies behind it.
pub type Color = [u8; 4];

/// A node's number. Whoever adds the node chooses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Id(pub u64);

impl Id {
    /// The node that every graph has. Its name is `root`.
    pub const ROOT: Self = Self(0);
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// What a node holds. A node that draws takes its points, triangles, normals, colours of points and texture
/// each from its nearest ancestor of that kind. An element's id is its place in its array, from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Node {
    /// The top of the tree.
    Root {
        /// What shows behind everything.
        background: Color,
    },
    /// Moves all that is below it.
    Transform {
        /// From its children's coordinates to its parent's. It must be affine.
        matrix: DMat4,
    },
    /// All that is below it is in the room's coordinates, in metres, wherever the user moves the scene.
    Room {},
    /// Shows or hides all that is below it.
    Visibility {
        /// Whether it is shown.
        visible: bool,
    },
    /// All that is below it is left out of each view that cannot see this sphere.
    BoundingSphere {
        /// Its middle.
        center: Vec3,
        /// Its size.
        radius: f32,
    },
    /// Positions for the nodes below it. What touches one that is not finite is not drawn.
    Points {
        /// By point id.
        positions: Array<Vec3>,
    },
    /// Triangles for the nodes below it. Needs points.
    Triangles {
        /// By triangle id, the ids of three points.
        corners: Array<[u32; 3]>,
    },
    /// Normals for the triangles below it, which are flat without any.
    Normals {
        /// By triangle id: one for each triangle, or three.
        normals: Array<Vec3>,
    },
    /// Normals for the triangles below it, by their points. It counts as normals among their ancestors.
    PointNormals {
        /// One for each point.
        normals: Array<Vec3>,
    },
    /// Colours for the points, lines and triangles below it, by their points. They multiply those nodes' own colours.
    PointColors {
        /// One for each point.
        colors: Array<Color>,
    },
    /// A picture for the nodes below it. It repeats beyond its edges.
    Texture {
        /// In pixels.
        width: u32,
        /// In pixels.
        height: u32,
        /// Row by row, from the top left.
        pixels: Array<Color>,
    },
    /// Draws every point as a disc. Needs points.
    ColoredPoints {
        /// One for all, or one for each point.
        colors: Array<Color>,
        /// In pixels.
        width: f32,
    },
    /// Draws lines. Needs points.
    ColoredLines {
        /// By line id, the ids of two points.
        ends: Array<[u32; 2]>,
        /// One for all, one for each line, or two.
        colors: Array<Color>,
        /// In pixels.
        width: f32,
    },
    /// Draws both sides of triangles. Needs triangles.
    ColoredTriangles {
        /// The ids of those to draw, unless all are.
        triangles: Option<Array<u32>>,
        /// One for all, one for each that is drawn, or three.
        colors: Array<Color>,
        /// Whether the room's lights shade them.
        lit: bool,
    },
    /// Draws both sides of triangles with a picture on them. Needs triangles and a texture.
    TexturedTriangles {
        /// The ids of those to draw, unless all are.
        triangles: Option<Array<u32>>,
        /// Three for each that is drawn: from (0, 0) at the picture's top left to (1, 1) at its bottom right.
        coordinates: Array<Vec2>,
        /// Whether the room's lights shade them.
        lit: bool,
    },
    /// Draws a centred [`Label`] that faces the viewer.
    Billboard {
        /// It may have several lines.
        text: String,
        /// Its middle.
        position: Vec3,
        /// Of one line.
        height: f32,
        /// Of the letters.
        color: Color,
        /// Of the board.
        background: Color,
    },
    /// Draws a file as [`Item::file`] does, and reads it again whenever the node is set.
    Model {
        /// On the coordinator's machine. Other hosts are sent a copy.
        path: String,
    },
    /// Chooses the background, the ground and the sun.
    Scenery(Scenery),
    /// Draws a model, a volume or a picture.
    Item(Box<Item>),
    /// Draws text.
    Label(Label),
    /// Cuts the scene open.
    Section(Section),
}

/// One of a node's arrays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "they are the names of the nodes' fields")]
pub enum Field {
    Positions,
    Corners,
    Normals,
    Pixels,
    Ends,
    Triangles,
    Colors,
    Coordinates,
}

impl Field {
    /// The size of one element.
    pub fn stride(self) -> usize {
        match self {
            Self::Positions | Self::Corners | Self::Normals => 12,
            Self::Ends | Self::Coordinates => 8,
            Self::Pixels | Self::Triangles | Self::Colors => 4,
        }
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Calls `$bytes` on each of a node's arrays, whichever way the node is borrowed.
macro_rules! arrays {
    ($node:expr, $bytes:ident) => {
        match $node {
            Node::Points { positions } => [Some((Field::Positions, $bytes(positions))), None],
            Node::Triangles { corners } => [Some((Field::Corners, $bytes(corners))), None],
            Node::Normals { normals } | Node::PointNormals { normals } => [Some((Field::Normals, $bytes(normals))), None],
            Node::Texture { pixels, .. } => [Some((Field::Pixels, $bytes(pixels))), None],
            Node::ColoredPoints { colors, .. } | Node::PointColors { colors } => [Some((Field::Colors, $bytes(colors))), None],
            Node::ColoredLines { ends, colors, .. } => {
                [Some((Field::Ends, $bytes(ends))), Some((Field::Colors, $bytes(colors)))]
            }
            Node::ColoredTriangles { triangles, colors, .. } => {
                [Some((Field::Colors, $bytes(colors))), arrays!(@chosen triangles, $bytes)]
            }
            Node::TexturedTriangles { triangles, coordinates, .. } => {
                [Some((Field::Coordinates, $bytes(coordinates))), arrays!(@chosen triangles, $bytes)]
            }
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    };
    (@chosen $triangles:ident, $bytes:ident) => {
        $triangles.into_iter().next().map(|ids| (Field::Triangles, $bytes(ids)))
    };
}

/// Each of its arrays as bytes.
pub(crate) fn arrays(node: &Node) -> impl Iterator<Item = (Field, &[u8])> {
    fn bytes<T: Element>(array: &Array<T>) -> &[u8] {
        array.as_bytes()
    }
    arrays!(node, bytes)
}

pub(crate) fn array_mut(node: &mut Node, field: Field) -> Option<&mut [u8]> {
    fn bytes<T: Element>(array: &mut Array<T>) -> &mut [u8] {
        bytemuck::cast_slice_mut(array)
    }
    arrays!(node, bytes).find(|array| array.0 == field).map(|array| array.1)
}

impl Node {
    /// The item that it is or stands for, if any.
    pub fn as_item(&self) -> Option<Cow<'_, Item>> {
        match self {
            Self::Item(item) => Some(Cow::Borrowed(item)),
            Self::Model { path } => Some(Cow::Owned(Item::file(path))),
            _ => None,
        }
    }

    /// The label that it is or stands for, if any.
    pub fn as_label(&self) -> Option<Cow<'_, Label>> {
        match *self {
            Self::Label(ref label) => Some(Cow::Borrowed(label)),
            Self::Billboard { ref text, position, height, color, background } => {
                Some(Cow::Owned(Label { position, height, color, background, ..Label::new(text) }))
            }
            _ => None,
        }
    }

    /// What messages call its kind.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Root { .. } => "root",
            Self::Transform { .. } => "transform",
            Self::Room { .. } => "room",
            Self::Visibility { .. } => "visibility",
            Self::BoundingSphere { .. } => "bounding_sphere",
            Self::Points { .. } => "points",
            Self::Triangles { .. } => "triangles",
            Self::Normals { .. } => "normals",
            Self::Texture { .. } => "texture",
            Self::ColoredPoints { .. } => "colored_points",
            Self::ColoredLines { .. } => "colored_lines",
            Self::ColoredTriangles { .. } => "colored_triangles",
            Self::TexturedTriangles { .. } => "textured_triangles",
            Self::Billboard { .. } => "billboard",
            Self::Model { .. } => "model",
            Self::PointNormals { .. } => "point_normals",
            Self::PointColors { .. } => "point_colors",
            Self::Scenery(_) => "scenery",
            Self::Item(_) => "item",
            Self::Label(_) => "label",
            Self::Section(_) => "section",
        }
    }
}
