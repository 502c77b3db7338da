//! How far each vertex is from a surface of another colour that runs just before or behind it.
//!
//! Two such surfaces, as a label on a tank or a core in its coat, pass through each other when simplifying moves them by
//! less than a pixel. So simplifying must know how much room it has. Each triangle looks along its normal, both ways.

use std::sync::atomic::{AtomicU32, Ordering};

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::source::Source;
use super::spatial;
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::bounds::{Extent, largest_stretch};
use crate::format::Layout;
use crate::model::{Alpha, Material, Model, Texture, Wrap};
use crate::srgb;

/// How far a triangle looks, as a share of its mesh's diagonal. Even the coarsest level seldom strays further.
const REACH: f32 = 0.03;
/// Surfaces that meet at a steeper angle merely cross, and moving the line where they do is an ordinary error.
const MIN_COSINE: f32 = 0.7;
/// Of 255, in any channel. A textured triangle is judged by one texel, which tells less.
const MIN_COLOR_DIFFERENCE: u8 = 16;
const MIN_TEXEL_DIFFERENCE: u8 = 48;
/// Surfaces that are nearer than this share of their coordinates coincide, as far as single precision can tell.
const COINCIDENT: f32 = 1e-6;
const LEAF_TRIANGLES: usize = 16;
/// Bounds the time of one search among long slivers, whose boxes all overlap.
const MAX_LEAVES_SEARCHED: u32 = 96;

/// Fills in each mesh's [`Geometry::clearances`]. `model` has their materials and images.
pub(super) fn measure(sources: &mut [Source], model: &Model) {
    let surfaces = Surface::all(sources, model);
    if !may_differ(&surfaces) {
        return;
    }
    let tree = Tree::new(&surfaces);

    // The bits of positive floats are ordered as the floats are.
    let unlimited = |source: &Source| source.geometry.sites.iter().map(|_| f32::INFINITY.to_bits().into()).collect();
    let clearances: Vec<Vec<AtomicU32>> = sources.iter().map(unlimited).collect();
    let probe = |face: &Face| {
        let Some((other, distance)) = tree.nearest_layer(&surfaces, face) else { return false };
        for face in [*face, other] {
            let surface = &surfaces[face.surface as usize];
            let bits = (distance / surface.stretch).to_bits();
            for site in surface.geometry.sites_of(&surface.triangles[face.triangle as usize]) {
                clearances[surface.source][site as usize].fetch_min(bits, Ordering::Relaxed);
            }
        }
        true
    };
    // Most leaves have no layer near them, which one or two of their triangles are enough to tell.
    tree.faces.par_chunks(LEAF_TRIANGLES).for_each(|leaf| {
        let color = leaf[0].color(&surfaces);
        let unlike = leaf.iter().find(|face| differ(color, face.color(&surfaces)));
        if probe(&leaf[0]) || unlike.is_some_and(probe) {
            leaf[1..].iter().for_each(|face| _ = probe(face));
        }
    });

    for (source, bits) in std::iter::zip(sources, clearances) {
        let distances: Vec<f32> = bits.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
        if distances.iter().any(|distance| distance.is_finite()) {
            source.geometry.clearances = distances;
        }
    }
}

/// Roughly how a triangle looks in even light.
#[derive(Clone, Copy)]
struct Color {
    srgb: [u8; 4],
    /// The least difference from it that counts.
    tolerance: u8,
}

fn differ(a: Color, b: Color) -> bool {
    std::iter::zip(a.srgb, b.srgb).any(|(from, to)| from.abs_diff(to) >= a.tolerance.max(b.tolerance))
}

/// Whether the triangles can have more than one colour.
fn may_differ(surfaces: &[Surface<'_>]) -> bool {
    surfaces.iter().any(|surface| surface.geometry.layout != Layout::Plain || surface.material != surfaces[0].material)
}

/// Triangles of one mesh, where one of its instances stands.
struct Surface<'a> {
    /// The index of that mesh.
    source: usize,
    geometry: &'a Geometry,
    triangles: &'a [[u32; 3]],
    material: &'a Material,
    images: &'a [RgbaImage],
    /// Whether only its fronts can be seen, because it is closed and opaque or its material says so.
    is_one_sided: bool,
    /// Into a space that all surfaces share, and whose origin is near them.
    space_from_mesh: Affine3A,
    stretch: f32,
    reach: f32,
}

impl<'a> Surface<'a> {
    fn all(sources: &'a [Source], model: &'a Model) -> Vec<Self> {
        let mut surfaces = Vec::new();
        for (index, source) in sources.iter().enumerate().filter(|(_, source)| !source.faces().is_empty()) {
            let extent = Extent::around_bulk(source.geometry.vertices.iter().map(|vertex| vertex.position));
            let material = &model.materials[source.material as usize];
            for place in &source.places {
                let translation = place.translation - sources[0].places[0].translation;
                let stretch = largest_stretch(place.matrix3);
                surfaces.extend(source.faces().iter().map(|faces| Self {
                    source: index,
                    geometry: &source.geometry,
                    triangles: &faces.triangles,
                    material,
                    images: &model.images,
                    is_one_sided: material.single_sided || faces.closed && material.alpha == Alpha::Opaque,
                    space_from_mesh: Affine3A::from_mat3_translation(place.matrix3.as_mat3(), translation.as_vec3()),
                    stretch,
                    reach: REACH * stretch * 2.0 * extent.half.length(),
                }));
            }
        }
        surfaces.retain(|surface| surface.stretch > 0.0 && !surface.triangles.is_empty());
        surfaces
    }

    fn triangle(&self, index: u32) -> Triangle {
        let Triangle([a, b, c]) = Triangle::of(&self.geometry.vertices, &self.triangles[index as usize]);
        let corners = if self.space_from_mesh.matrix3.determinant() < 0.0 { [a, c, b] } else { [a, b, c] };
        Triangle(corners.map(|corner| self.space_from_mesh.transform_point3(corner)))
    }

    fn color(&self, index: u32) -> Color {
        let corners = self.triangles[index as usize].map(|vertex| self.geometry.vertices[vertex as usize]);
        let unpack = |color: [u8; 4]| Vec4::from(color.map(f32::from)) / 255.0;
        let mut encoded = corners.iter().map(|corner| unpack(corner.color)).sum::<Vec4>() / 3.0;
        let mut tolerance = MIN_COLOR_DIFFERENCE;
        if let Some(texture) = self.material.base_color_texture.filter(|_| self.geometry.layout == Layout::Textured) {
            encoded *= unpack(self.texel(texture, corners.iter().map(|corner| corner.uv).sum::<Vec2>() / 3.0));
            tolerance = MIN_TEXEL_DIFFERENCE;
        }
        let linear = srgb::decode(encoded.truncate()).extend(encoded.w);
        let lit = linear * self.material.base_color.unwrap_or(Vec4::ONE) + self.material.emissive.extend(0.0);
        Color { srgb: srgb::encode(lit), tolerance }
    }

    fn texel(&self, texture: Texture, uv: Vec2) -> [u8; 4] {
        let image = &self.images[texture.image as usize];
        let point = texture.image_from_uv.transform_point2(uv);
        let index = |axis: usize, side: u32| {
            let wrapped = if texture.wrap[axis] == Wrap::Clamp { point[axis] } else { point[axis].rem_euclid(1.0) };
            ((wrapped * side as f32) as u32).min(side - 1)
        };
        image.get_pixel(index(0, image.width()), index(1, image.height())).0
    }
}

/// A triangle of one of the surfaces.
#[derive(Clone, Copy)]
struct Face {
    centroid: Vec3,
    surface: u32,
    triangle: u32,
}

impl Face {
    fn corners(&self, surfaces: &[Surface<'_>]) -> Triangle {
        surfaces[self.surface as usize].triangle(self.triangle)
    }

    fn color(&self, surfaces: &[Surface<'_>]) -> Color {
        surfaces[self.surface as usize].color(self.triangle)
    }
}

/// A binary tree of boxes over the triangles, in the order of a k-d tree.
struct Tree {
    faces: Vec<Face>,
    /// The box of each leaf, then the box of each pair of those, and so on up to the root.
    levels: Vec<Vec<Extent>>,
}

impl Tree {
    fn new(surfaces: &[Surface<'_>]) -> Self {
        let mut faces = Vec::with_capacity(surfaces.iter().map(|surface| surface.triangles.len()).sum());
        for (index, surface) in (0..).zip(surfaces) {
            let face = |triangle| Face { centroid: surface.triangle(triangle).centroid(), surface: index, triangle };
            faces.extend((0..surface.triangles.len() as u32).map(face));
        }
        spatial::sort(&mut faces, LEAF_TRIANGLES, &|face| face.centroid);

        let around = |leaf: &[Face]| Extent::around(leaf.iter().flat_map(|face| face.corners(surfaces).0));
        let mut levels: Vec<Vec<Extent>> = vec![faces.par_chunks(LEAF_TRIANGLES).map(around).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            levels.push(below.chunks(2).map(|pair| Extent::enclosing(pair.iter().copied())).collect());
        }
        Self { faces, levels }
    }

    /// The nearest triangle along a face's normal that runs beside it in another colour, and its distance.
    fn nearest_layer(&self, surfaces: &[Surface<'_>], face: &Face) -> Option<(Face, f32)> {
        let surface = &surfaces[face.surface as usize];
        let normal = face.corners(surfaces).vector_area().try_normalize()?;
        let color = face.color(surfaces);
        let layer_distance = |other: &Face| {
            let triangle = other.corners(surfaces);
            let distance = triangle.crossing(face.centroid, normal)?.abs();
            let cosine = triangle.vector_area().normalize_or_zero().dot(normal);
            // Fronts that face opposite ways are never seen together, as where two solids touch or a wall is thin.
            let are_one_sided = surface.is_one_sided && surfaces[other.surface as usize].is_one_sided;
            let is_harmless = cosine < 0.0 && (are_one_sided || distance <= COINCIDENT * face.centroid.length());
            (cosine.abs() >= MIN_COSINE && !is_harmless && differ(color, other.color(surfaces))).then_some(distance)
        };

        let mut nearest = None;
        let mut reach = surface.reach;
        let mut leaves_left = MAX_LEAVES_SEARCHED;
        let mut pending = vec![(self.levels.len() - 1, 0)];
        while let Some((level, index)) = pending.pop().filter(|_| leaves_left > 0) {
            if !self.levels[level].get(index).is_some_and(|extent| meets(extent, face.centroid, normal * reach)) {
                continue;
            }
            if level > 0 {
                pending.extend([(level - 1, 2 * index), (level - 1, 2 * index + 1)]);
                continue;
            }
            leaves_left -= 1;
            for other in self.faces[index * LEAF_TRIANGLES..].iter().take(LEAF_TRIANGLES) {
                if let Some(distance) = layer_distance(other).filter(|&distance| distance < reach) {
                    nearest = Some((*other, distance));
                    reach = distance;
                }
            }
        }
        nearest
    }
}

/// Whether a box meets the segment from `middle - half` to `middle + half`, by the separating axis theorem.
fn meets(extent: &Extent, middle: Vec3, half: Vec3) -> bool {
    let offset = middle - extent.center;
    let across = extent.half.yzx() * half.abs().zxy() + extent.half.zxy() * half.abs().yzx();
    offset.abs().cmple(extent.half + half.abs()).all() && offset.cross(half).abs().cmple(across).all()
}
