//! Bricks and empty space, on a ball in a corner of a volume.

use glam::{DAffine3, UVec3, Vec3};

use super::*;

const SIZE: UVec3 = UVec3::new(200, 150, 131);

fn voxel(at: UVec3) -> u8 {
    (255.0 - 3.0 * at.as_vec3().distance(Vec3::new(80.0, 70.0, 70.0))) as u8
}

fn ball() -> (Bricked, Occupancy) {
    let shape =
        Shape { size: SIZE, scene_from_grid: DAffine3::IDENTITY, stored: Stored::U8, offset: 0.0, range: [0.0, 255.0] };
    let volume = Volume::new(shape, lattice(SIZE).map(voxel).collect());
    let bricked = Bricked::from_volume(&volume).unwrap();
    let occupancy = Occupancy::of(&bricked, [60.0, 255.0], |entry| entry > 0).unwrap();
    (bricked, occupancy)
}

#[test]
fn bricks_have_their_ghosts_and_no_leap_reaches_a_voxel_that_shows() {
    let ((bricked, occupancy), mut bytes) = (ball(), Vec::new());
    for brick in [UVec3::new(4, 3, 5), UVec3::new(5, 4, 8), UVec3::new(12, 9, 8)] {
        bricked.read_brick(brick.into(), &mut bytes).unwrap();
        let expected = lattice(UVec3::splat(BRICK_VOXELS)).map(|at| voxel((brick * BRICK_CELLS + at).min(SIZE - 1)));
        assert!(expected.eq(bytes.iter().copied()), "{brick}");
    }
    let blocks = bricked.shape().blocks();
    let shows = |block: &UVec3| lattice(UVec3::splat(9)).any(|at| voxel((block * 8 + at).min(SIZE - 1)) > 60);
    let showing: Vec<_> = lattice(blocks).filter(shows).collect();
    for (block, &clearance) in lattice(blocks).zip(&occupancy.clearances) {
        let nearest = showing.iter().map(|other| other.chebyshev_distance(block)).min().unwrap();
        assert_eq!(u32::from(clearance), nearest.min(8), "{block}");
    }
}

#[test]
fn a_body_has_the_same_bricks_whichever_way_its_axes_are_stored() {
    let size = UVec3::new(21, 18, 35);
    let bricked = |backward: UVec3| {
        let mirror = DAffine3::from_scale(1.0 - 2.0 * backward.as_dvec3());
        let scene_from_grid = DAffine3::from_translation((backward * (size - 1)).as_dvec3()) * mirror;
        let value = |at: UVec3| index(size, scene_from_grid.transform_point3(at.as_dvec3()).as_uvec3()) as u16;
        let voxels = lattice(size).map(value).flat_map(u16::to_le_bytes).collect();
        let shape = Shape { size, scene_from_grid, stored: Stored::U16, offset: 0.0, range: [0.0, 65_535.0] };
        Bricked::from_volume(&Volume::new(shape, voxels)).unwrap()
    };
    let contents = |bricked: &Bricked| {
        let mut bricks = vec![Vec::new(); 13];
        bricked.read_brick(Brick { level: 1, at: UVec3::ZERO }, &mut bricks[12]).unwrap();
        for (brick, bytes) in lattice(bricked.shape().bricks()).zip(&mut bricks) {
            bricked.read_brick(brick.into(), bytes).unwrap();
        }
        (*bricked.shape(), bricks, bricked.extremes().unwrap())
    };
    let expected = contents(&bricked(UVec3::ZERO));
    for backward in lattice(UVec3::splat(2)) {
        let made = bricked(backward);
        assert!(contents(&made) == expected, "{backward}");
    }
}

#[test]
fn coarser_levels_follow_the_original_and_fewer_bricks_cover_it_finest_near_the_head() {
    let (bricked, occupancy) = ball();
    let mut bytes = Vec::new();
    bricked.read_brick(Brick { level: 2, at: UVec3::new(1, 1, 0) }, &mut bytes).unwrap();
    for (at, &coarse) in lattice(UVec3::splat(BRICK_VOXELS)).zip(&bytes) {
        let original = voxel((UVec3::new(16, 16, 0) + at) * 4);
        assert!(coarse.abs_diff(original) <= 8, "{at}: {coarse} for {original}");
    }

    let octree = Octree::new(bricked.shape(), &occupancy.bricks);
    let vantage = octree.vantage(glam::DVec3::new(-20.0, 70.0, 70.0));
    assert_eq!(vantage, octree.vantage(glam::DVec3::new(-21.0, 71.0, 71.0)));
    assert_eq!(octree.choose(vantage, usize::MAX).len(), occupancy.bricks.len());
    let chosen = octree.choose(vantage, occupancy.bricks.len() / 3);
    assert!((0..8).contains(&(occupancy.bricks.len() / 3 - chosen.len())));
    let level_of = |finest: &UVec3| {
        let [holder] = Vec::from_iter(chosen.iter().filter(|brick| finest >> brick.level == brick.at))[..] else {
            panic!("{finest} is not covered once");
        };
        holder.level
    };
    let coarse_count =
        |is_near: bool| occupancy.bricks.iter().filter(|brick| (brick.x < 3) == is_near && level_of(brick) > 0).count();
    assert!(coarse_count(true) < 30 && coarse_count(false) > 300, "{} {}", coarse_count(true), coarse_count(false));
}
