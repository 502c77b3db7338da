//! A mesh that is prepared region by region, against the same mesh in one piece.

use std::collections::BTreeSet;

use super::detail::{open_edges, volume};
use super::*;
use crate::generate::rock;
use crate::model::{Material, Mesh};
use crate::{AssetFile, Span, mix, prepare};

const TRIANGLES: u64 = 24_000;
const REGION_TRIANGLES: usize = 2_500;

fn in_regions(mesh: Mesh, region_triangles: usize) -> Prepared {
    let model = Model::from_meshes(vec![mesh], vec![Material::default()]);
    let file =
        AssetFile::temporary(|file| prepare::write_in_regions(model, region_triangles, Vec::new(), file, &|_| ()));
    Prepared::load(Span::filling(file.unwrap()).unwrap()).unwrap()
}

fn stone(triangles: u64) -> Mesh {
    rock(triangles, 9).meshes.remove(0)
}

fn changed(change: impl FnOnce(&mut Mesh)) -> Mesh {
    let mut mesh = stone(TRIANGLES);
    change(&mut mesh);
    mesh
}

fn flip(mesh: &mut Mesh, one_in: u64) {
    let chosen = mesh.triangles.iter_mut().zip(0..).filter(|&(_, index)| mix(index).is_multiple_of(one_in));
    chosen.for_each(|(triangle, _)| triangle.swap(0, 1));
}

fn add(mesh: &mut Mesh, other: &Mesh, place: impl Fn(Vec3) -> Vec3) {
    let first = mesh.positions.len() as u32;
    mesh.positions.extend(other.positions.iter().map(|&position| place(position)));
    mesh.triangles.extend(other.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
}

/// Gives each triangle vertices of its own, as STL does.
fn unweld(mesh: &mut Mesh) {
    mesh.positions = mesh.triangles.as_flattened().iter().map(|&vertex| mesh.positions[vertex as usize]).collect();
    mesh.triangles = (0..mesh.triangles.len() as u32).map(|index| [3 * index, 3 * index + 1, 3 * index + 2]).collect();
    mesh.faceted = true;
}

/// Fins inside the stone, which meet it in edges that three triangles share.
fn add_fins(mesh: &mut Mesh) {
    let apex = mesh.positions.len() as u32;
    mesh.positions.push(Vec3::ZERO);
    let fins: Vec<_> = mesh.triangles.iter().step_by(50).map(|&[a, b, _]| [a, b, apex]).collect();
    mesh.triangles.extend(fins);
}

fn samples() -> Vec<(&'static str, Mesh, Vec<bool>)> {
    let with_normals = |mesh: &mut Mesh| mesh.normals = mesh.positions.iter().map(|&position| -position).collect();
    let bowl = |mesh: &mut Mesh| mesh.triangles.truncate(mesh.triangles.len() / 2);
    let beside = |mesh: &mut Mesh, other: Mesh| add(mesh, &other, |position| position * 0.8 + Vec3::X * 0.7);
    vec![
        ("smooth", stone(TRIANGLES), vec![true]),
        ("dense", stone(150_000), vec![true]),
        ("inside out", changed(|mesh| flip(mesh, 1)), vec![true]),
        ("flipped faces", changed(|mesh| flip(mesh, 2)), vec![true]),
        ("unwelded", changed(unweld), vec![true]),
        ("normals that point inwards", changed(with_normals), vec![true]),
        ("open", changed(bowl), vec![false]),
        ("open, with flipped faces", changed(|mesh| (bowl(mesh), flip(mesh, 3)).0), vec![false]),
        ("not manifold", changed(add_fins), vec![false]),
        ("two shells", changed(|mesh| beside(mesh, changed(|other| flip(other, 1)))), vec![true]),
        ("closed and open", changed(|mesh| beside(mesh, changed(bowl))), vec![true, false]),
    ]
}

#[test]
fn regions_change_no_triangle_no_winding_and_no_normal() {
    for (name, mesh, closed) in samples() {
        let count = mesh.triangles.len();
        let [whole, divided] = [usize::MAX, count / 10].map(|region_triangles| {
            let model = in_regions(mesh.clone(), region_triangles);
            assert_eq!(Vec::from_iter(model.parts().iter().map(|part| part.closed)), closed, "{name}");
            let turned = |[a, b, c]: [[u32; 4]; 3]| [a, b, c].min([b, c, a]).min([c, a, b]);
            let mut triangles = Vec::from_iter(corners(&model, &ahead(5.0), None, Tolerance::EXACT, true).map(turned));
            triangles.sort_unstable();
            triangles
        });
        assert_eq!(whole.len(), count, "{name}");
        let off = |a: u32, b: u32| (crate::format::unpack_normal(a) - crate::format::unpack_normal(b)).length();
        for (a, b) in std::iter::zip(whole.as_flattened(), divided.as_flattened()) {
            // The faces around a vertex are summed in another order, which may round its last bit the other way.
            assert!(a[..3] == b[..3] && off(a[3], b[3]) < 0.004, "{name}: {a:?} {b:?}");
        }
    }
}

#[test]
fn regions_open_no_crack_and_cost_few_more_triangles() {
    for (name, mesh, _) in samples().into_iter().filter(|(.., closed)| *closed == [true]) {
        let [whole, divided] = [usize::MAX, mesh.triangles.len() / 10].map(|size| in_regions(mesh.clone(), size));
        let exact_volume = volume(&drawn(&divided, &ahead(20.0), None, Tolerance::EXACT, true));
        assert!(exact_volume > 0.0, "{name}");
        let mut ratios = Vec::new();
        for step in 0..14 {
            let tolerance = Tolerance { error_px: Some(0.02 * 1.7_f32.powi(step)) };
            let [usual, triangles] = [&whole, &divided].map(|model| drawn(model, &ahead(20.0), None, tolerance, true));
            assert_eq!(open_edges(&triangles), 0, "{name}: {tolerance:?}");
            assert!((volume(&triangles) / exact_volume - 1.0).abs() < 0.1, "{name}: {tolerance:?}");
            ratios.push(triangles.len() as f32 / usual.len() as f32);
        }
        // Levels are a factor of two apart, and their errors are not quite the same.
        assert!(ratios.iter().all(|&ratio| ratio < 2.6), "{name}: {ratios:?}");
        assert!(ratios.iter().sum::<f32>() < 1.25 * ratios.len() as f32, "{name}: {ratios:?}");
    }
}

#[test]
fn a_mesh_that_cannot_be_simplified_is_stored_once_and_never_vanishes() {
    let mut leaves = changed(unweld);
    leaves
        .positions
        .iter_mut()
        .zip(0..)
        .for_each(|(position, index)| *position *= 1.0 + (index / 3 % 97) as f32 / 97.0);
    let count = leaves.triangles.len();
    let model = in_regions(leaves, REGION_TRIANGLES);
    assert_eq!(model.groups().iter().map(|group| group.element_count as usize).sum::<usize>(), count);
    assert_eq!(drawn(&model, &ahead(5_000.0), None, Tolerance::default(), true).len(), count);
}

#[test]
fn copies_of_a_vertex_keep_one_normal_beside_a_folded_face() {
    let mut mesh = stone(2_000);
    let [a, b, c] = mesh.triangles[100].map(|vertex| vertex as usize);
    mesh.positions[a] = mesh.positions[a].lerp(mesh.positions[b].midpoint(mesh.positions[c]), 1.2);
    let vertex_count = mesh.positions.len();
    unweld(&mut mesh);
    mesh.normals = mesh.positions.clone();
    mesh.triangles[900].swap(0, 1);
    let model = in_regions(mesh, usize::MAX);
    let vertices = BTreeSet::from_iter(corners(&model, &ahead(5.0), None, Tolerance::EXACT, true).flatten());
    assert_eq!(vertices.len(), vertex_count);
}

#[test]
fn triangles_that_no_plane_divides_stay_in_one_region() {
    let copies = Mesh { positions: Vec3::AXES.into(), triangles: vec![[0, 1, 2]; 9_000], ..Mesh::default() };
    let model = in_regions(copies, REGION_TRIANGLES);
    assert_eq!(drawn(&model, &ahead(5.0), None, Tolerance::EXACT, true).len(), 9_000);
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let prepared = pool.install(|| in_regions(stone(60_000), 3 * REGION_TRIANGLES));
        std::fs::read(prepared.span().file().path()).unwrap()
    });
    assert!(one == three);
}
