//! The scenes and the sites of the self-test's shows.

use std::fs;

use cyclorama_assets::generate;
use glam::{UVec3, Vec3};

use super::failure::Failure;
use super::runner::Runner;

pub const SMALL_MODEL: &str = "small.ply";
pub const LARGE_MODEL: &str = "large.ply";
pub const VOLUME: &str = "shells.nrrd";
/// A camera path that sees the scene from another side in each frame.
pub const AROUND: &str = "around.txt";
/// The frames of that path: a round for the four nodes of a split by time.
pub const AROUND_FRAMES: usize = 4;
/// A camera path that stands so near that the scene covers most of the picture.
pub const NEAR: &str = "near.txt";

const VOLUME_SIDE: u32 = 64;

pub fn write(runner: &Runner) -> Result<(), Failure> {
    generate::write_ply(&generate::rock(40_000, 1), runner.path(SMALL_MODEL))?;
    generate::write_ply(&generate::rock(500_000, 1), runner.path(LARGE_MODEL))?;
    fs::write(runner.path(VOLUME), shells())?;
    let around = "20 30 0  1 -0.4 0.2 -2.2 0 0 0  1 0.2 0 -1.8 0 0 30  1 0 0 2 180 0 0  1 0 0 -1.5 0 0 -60";
    fs::write(runner.path(AROUND), around)?;
    fs::write(runner.path(NEAR), "0 0 0  1 0 0 -1.3 0 0 0")?;
    Ok(())
}

/// Returns an NRRD file of nested, rippled shells.
fn shells() -> Vec<u8> {
    let side = VOLUME_SIDE;
    let header = format!("NRRD0004\ntype: uchar\nencoding: raw\ndimension: 3\nsizes: {side} {side} {side}\n\n");
    let voxel = |index: u32| {
        let cell = UVec3::new(index % side, index / side % side, index / side / side);
        let from_centre = cell.as_vec3() / side as f32 * 2.0 - Vec3::ONE;
        let radius = from_centre.length();
        let ripple = (18.0 * radius + 3.0 * from_centre.x).sin();
        ((1.0 - radius).max(0.0).sqrt() * (150.0 + 100.0 * ripple)) as u8
    };
    header.bytes().chain((0..side.pow(3)).map(voxel)).collect()
}

/// A row of displays `d0`, `d1` and so on, each with a node of its own. Any further nodes only help.
#[derive(Clone, Copy)]
pub struct Wall {
    /// The GPU of every node. Without one, the nodes choose.
    pub gpu: Option<usize>,
    pub nodes: usize,
    pub displays: usize,
    pub size: [u32; 2],
    /// Whether each display shows both eyes, side by side.
    pub is_stereo: bool,
}

impl Wall {
    /// Returns the text of the site file. The wall is a metre high and a metre ahead.
    pub fn site(&self) -> String {
        let mut site = String::from("version = 1\n");
        for node in 0..self.nodes {
            site += &format!("[[node]]\nname = 'n{node}'\n");
            if let Some(gpu) = self.gpu {
                site += &format!("gpu = {gpu}\n");
            }
        }
        let eyes = if self.is_stereo { 2 } else { 1 };
        let width = f64::from(self.size[0] / eyes) / f64::from(self.size[1]);
        for display in 0..self.displays {
            let left = (display as f64 - self.displays as f64 / 2.0) * width;
            site += &format!("[[display]]\nname = 'd{display}'\nnode = 'n{display}'\nsize = {:?}\n", self.size);
            site += &format!("screen.lower_left = {:?}\n", [left, -0.5, -1.0]);
            site += &format!("screen.lower_right = {:?}\n", [left + width, -0.5, -1.0]);
            site += &format!("screen.upper_left = {:?}\n", [left, 0.5, -1.0]);
            if self.is_stereo {
                site += "stereo = 'side_by_side'\n";
            }
        }
        site
    }
}
