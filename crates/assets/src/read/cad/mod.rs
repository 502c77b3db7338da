//! CAD and buildings: FBX, 3MF, STEP and IFC.

mod archive;
mod conversions;
mod converter;
mod exchange;
mod fbx;
mod ifc;
mod step;
mod three_mf;
mod tree;

pub(super) use self::fbx::read as read_fbx;
pub(super) use self::ifc::read as read_ifc;
pub(super) use self::step::read as read_step;
pub(super) use self::three_mf::read as read_3mf;
pub(super) use self::tree::{add_part, part_name};
