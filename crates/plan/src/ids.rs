//! A type for each kind of index, so that a node cannot be taken for a view. Each indexes vectors and slices directly.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub usize);

        impl $name {
            /// The first `count` ids.
            pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
                (0..count).map(Self)
            }
        }

        id!(@index $name, Vec<T>);
        id!(@index $name, [T]);
    };
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.0]
            }
        }

        impl<T> IndexMut<$name> for $list {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.0]
            }
        }
    };
}

id! {
    /// A node, by its place in the site.
    NodeId
}
id! {
    /// A view, by its place among the site's views.
    ViewId
}
id! {
    /// A task, by its place in its frame's plan.
    TaskId
}
id! {
    /// A tile, by its place among the tiles of its frame's plan.
    TileId
}
id! {
    /// A step, by its place in its tile's schedule.
    StepId
}
