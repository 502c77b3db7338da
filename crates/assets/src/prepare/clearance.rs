//! How far each vertex is from a surface of another colour that runs just before or behind it.
//!
//! Two such surfaces, as a label on a tank or a core in its coat, pass through each other when simplifying moves them by
//! less than a pixel. So simplifying must know how much room it has. Each triangle looks along its normal, both ways.

use std::sync::atomic::{AtomicU32, Ordering};

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::faces::Vertices;
use super::source::{Primitives, Source};
use super::spatial;
use super::triangle::Triangle;
use super::weld;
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

/// Fills in each mesh's [`Vertices::clearances`]. `model` has their materials and images.
pub(super) fn measure(sources: &mut [Source], model: &Model) {
    if !may_differ(sources, model) {
        return;
    }
    sources.par_iter_mut().for_each(sort_into_leaves);
    let surfaces = Surface::all(sources, model);
    let tree = Tree::new(&surfaces);

    // The bits of positive floats are ordered as the floats are.
    let unlimited = |source: &Source| match &source.primitives {
        Primitives::Faces(vertices, _) => {
            vertices.mesh.positions.iter().map(|_| f32::INFINITY.to_bits().into()).collect()
        }
        Primitives::Marks(..) => Vec::new(),
    };
    let clearances: Vec<Vec<AtomicU32>> = sources.iter().map(unlimited).collect();
    let probe = |face: Face| {
        let Some((other, distance)) = tree.nearest_layer(&surfaces, face) else { return false };
        for face in [face, other] {
            let surface = &surfaces[face.surface as usize];
            let bits = (distance / surface.stretch).to_bits();
            for vertex in surface.triangles[face.triangle as usize] {
                clearances[surface.source][vertex as usize].fetch_min(bits, Ordering::Relaxed);
            }
        }
        true
    };
    // Most leaves have no layer near them, which one or two of their triangles are enough to tell.
    tree.leaves.par_iter().for_each(|leaf| {
        let color = leaf.first.color(&surfaces);
        let others = || leaf.faces(&surfaces).skip(1);
        if probe(leaf.first) || others().find(|face| differ(color, face.color(&surfaces))).is_some_and(probe) {
            others().for_each(|face| _ = probe(face));
        }
    });

    for (source, bits) in std::iter::zip(sources, clearances) {
        let distances: Vec<f32> = bits.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
        if let Primitives::Faces(vertices, _) = &mut source.primitives
            && distances.iter().any(|distance| distance.is_finite())
        {
            vertices.clearances = distances;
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
fn may_differ(sources: &[Source], model: &Model) -> bool {
    let mut first_material = None;
    sources.iter().any(|source| {
        let Primitives::Faces(vertices, _) = &source.primitives else { return false };
        let material = &model.materials[source.material as usize];
        vertices.layout != Layout::Plain || material != *first_material.get_or_insert(material)
    })
}

/// Orders each region's triangles so that every run of [`LEAF_TRIANGLES`] is compact. The tree then needs no list of them.
fn sort_into_leaves(source: &mut Source) {
    let Primitives::Faces(vertices, parts) = &mut source.primitives else { return };
    parts.par_iter_mut().flat_map(|faces| &mut faces.regions).for_each(|region| {
        let with_middle = |triangle: &[u32; 3]| (Triangle::at(&vertices.mesh.positions, triangle).middle(), *triangle);
        let mut placed: Vec<_> = region.triangles.iter().map(with_middle).collect();
        spatial::sort(&mut placed, LEAF_TRIANGLES, &|&(middle, _)| middle);
        std::iter::zip(&mut region.triangles, placed).for_each(|(slot, (_, triangle))| *slot = triangle);
    });
}

/// The triangles of one region of a mesh, where one of its instances stands.
struct Surface<'a> {
    /// The index of that mesh.
    source: usize,
    vertices: &'a Vertices,
    triangles: &'a [[u32; 3]],
    material: &'a Material,
    images: &'a [RgbaImage],
    /// Whether only its fronts can be seen, because it is closed and opaque or its material says so. The far wall of a
    /// cavity would show at the outline, if simplifying let it pass through the outer wall.
    is_one_sided: bool,
    /// Into a space that all surfaces share, and whose origin is near them.
    space_from_mesh: Affine3A,
    is_mirrored: bool,
    stretch: f32,
    reach: f32,
}

impl<'a> Surface<'a> {
    fn all(sources: &'a [Source], model: &'a Model) -> Vec<Self> {
        let mut surfaces = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let Primitives::Faces(vertices, parts) = &source.primitives else { continue };
            let material = &model.materials[source.material as usize];
            // A mesh that deforms stays beside no other surface.
            for place in source.places.iter().filter(|_| !vertices.deforms) {
                let translation = place.translation - sources[0].places[0].translation;
                let stretch = largest_stretch(place.matrix3);
                let regions = parts.iter().flat_map(|faces| faces.regions.iter().map(move |region| (faces, region)));
                surfaces.extend(regions.map(|(faces, region)| Self {
                    source: index,
                    vertices,
                    triangles: &region.triangles,
                    material,
                    images: &model.images,
                    is_one_sided: material.single_sided
                        || faces.closed && !faces.has_cavities && material.alpha == Alpha::Opaque,
                    space_from_mesh: Affine3A::from_mat3_translation(place.matrix3.as_mat3(), translation.as_vec3()),
                    is_mirrored: place.matrix3.determinant() < 0.0,
                    stretch,
                    reach: REACH * stretch * vertices.diagonal,
                }));
            }
        }
        surfaces.retain(|surface| surface.stretch > 0.0 && !surface.triangles.is_empty());
        surfaces
    }

    fn triangle(&self, index: u32) -> Triangle {
        let Triangle([a, b, c]) = Triangle::at(&self.vertices.mesh.positions, &self.triangles[index as usize]);
        let place = |corner: Vec3| self.space_from_mesh.transform_point3(corner);
        Triangle(if self.is_mirrored { [place(a), place(c), place(b)] } else { [place(a), place(b), place(c)] })
    }

    fn color(&self, index: u32) -> Color {
        let corners = self.triangles[index as usize].map(|vertex| weld::vertex(&self.vertices.mesh, vertex as usize));
        let unpack = |color: [u8; 4]| Vec4::from(color.map(f32::from)) / 255.0;
        let mut encoded = corners.iter().map(|corner| unpack(corner.color)).sum::<Vec4>() / 3.0;
        let mut tolerance = MIN_COLOR_DIFFERENCE;
        if let Some(texture) = self.material.base_color_texture.filter(|_| self.vertices.layout.has_uvs()) {
            encoded *= unpack(self.texel(texture, corners.iter().map(|corner| corner.uv).sum::<Vec2>() / 3.0));
            tolerance = MIN_TEXEL_DIFFERENCE;
        }
        // Any two surfaces may differ in one of their fields.
        if self.vertices.has_values {
            tolerance = 0;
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

/// A run of up to [`LEAF_TRIANGLES`] triangles of one surface.
#[derive(Clone, Copy)]
struct Leaf {
    first: Face,
    extent: Extent,
}

impl Leaf {
    fn faces(&self, surfaces: &[Surface<'_>]) -> impl Iterator<Item = Face> + use<> {
        let Face { surface, triangle } = self.first;
        let triangles = triangle..surfaces[surface as usize].triangles.len() as u32;
        triangles.take(LEAF_TRIANGLES).map(move |triangle| Face { surface, triangle })
    }
}

/// A binary tree of boxes over the triangles.
struct Tree {
    /// In the order of a k-d tree.
    leaves: Vec<Leaf>,
    /// The box of each pair of leaves, then the box of each pair of those, and so on up to the root.
    levels: Vec<Vec<Extent>>,
}

impl Tree {
    fn new(surfaces: &[Surface<'_>]) -> Self {
        let mut leaves = Vec::new();
        for (surface, Surface { triangles, .. }) in (0..).zip(surfaces) {
            let firsts = (0..triangles.len() as u32).step_by(LEAF_TRIANGLES).map(|triangle| Face { surface, triangle });
            leaves.extend(firsts.map(|first| Leaf { first, extent: Extent::default() }));
        }
        leaves.par_iter_mut().for_each(|leaf| {
            leaf.extent = Extent::around(leaf.faces(surfaces).flat_map(|face| face.corners(surfaces).0));
        });
        spatial::sort(&mut leaves, 2, &|leaf| leaf.extent.center);

        let around = |pair: &[Leaf]| Extent::enclosing(pair.iter().map(|leaf| leaf.extent));
        let mut levels: Vec<Vec<Extent>> = vec![leaves.chunks(2).map(around).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            levels.push(below.chunks(2).map(|pair| Extent::enclosing(pair.iter().copied())).collect());
        }
        Self { leaves, levels }
    }

    /// The box of a node that is `height` levels above the leaves, if there is one.
    fn extent(&self, height: usize, index: usize) -> Option<&Extent> {
        match height {
            0 => self.leaves.get(index).map(|leaf| &leaf.extent),
            _ => self.levels[height - 1].get(index),
        }
    }

    /// The nearest triangle along a face's normal that runs beside it in another colour, and its distance.
    fn nearest_layer(&self, surfaces: &[Surface<'_>], face: Face) -> Option<(Face, f32)> {
        let surface = &surfaces[face.surface as usize];
        let own = face.corners(surfaces);
        let centroid = own.centroid();
        let normal = own.vector_area().try_normalize()?;
        let color = face.color(surfaces);
        let layer_distance = |other: Face| {
            let triangle = other.corners(surfaces);
            let distance = triangle.crossing(centroid, normal)?.abs();
            let cosine = triangle.vector_area().normalize_or_zero().dot(normal);
            // Fronts that face opposite ways are never seen together, as where two solids touch or a wall is thin.
            let are_one_sided = surface.is_one_sided && surfaces[other.surface as usize].is_one_sided;
            let is_harmless = cosine < 0.0 && (are_one_sided || distance <= COINCIDENT * centroid.length());
            (cosine.abs() >= MIN_COSINE && !is_harmless && differ(color, other.color(surfaces))).then_some(distance)
        };

        let mut nearest = None;
        let mut reach = surface.reach;
        let mut leaves_left = MAX_LEAVES_SEARCHED;
        let mut pending = vec![(self.levels.len(), 0)];
        while let Some((height, index)) = pending.pop().filter(|_| leaves_left > 0) {
            if !self.extent(height, index).is_some_and(|extent| meets(extent, centroid, normal * reach)) {
                continue;
            }
            if height > 0 {
                pending.extend([(height - 1, 2 * index), (height - 1, 2 * index + 1)]);
                continue;
            }
            leaves_left -= 1;
            for other in self.leaves[index].faces(surfaces) {
                if let Some(distance) = layer_distance(other).filter(|&distance| distance < reach) {
                    nearest = Some((other, distance));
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
