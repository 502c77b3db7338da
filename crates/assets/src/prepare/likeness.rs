//! What a part looks like from so far away that it spans a few pixels: an ellipsoid of one colour.

use std::f32::consts::PI;

use glam::{Mat3, Vec2, Vec3, Vec4};
use image::RgbaImage;

use super::coverage::lines_through;
use super::patches::Patch;
use super::triangle::Triangle;
use super::weld::Geometry;
use crate::format::{Layout, Vertex};
use crate::model::{Alpha, Material, Texture, Wrap};
use crate::srgb;

/// The lines of sight from which coverage and colour are estimated.
const LINES: usize = 64;
/// Squaring a matrix this often tells apart radii that differ by 1%.
const SQUARINGS: usize = 8;

/// An ellipsoid that covers as many pixels as a part, and reflects as much light.
#[derive(Debug, Clone, Copy)]
pub(super) struct Likeness {
    pub center: Vec3,
    /// Its eigenvalues are the squares of the ellipsoid's radii.
    pub shape: Mat3,
    pub paint: Paint,
}

/// The mean of a surface's material, in linear light.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Paint {
    pub color: Vec3,
    pub emissive: Vec3,
    pub metallic: f32,
    pub roughness: f32,
}

/// A part's material, and a small copy of each of the model's images.
#[derive(Clone, Copy)]
pub(super) struct Palette<'a> {
    pub material: &'a Material,
    pub thumbnails: &'a [RgbaImage],
    /// Whether the part's vertices have colours of their own.
    pub colored: bool,
}

impl Likeness {
    /// `None` if the patches cover nothing.
    pub fn of(geometry: &Geometry, patches: &[Patch], palette: Palette<'_>) -> Option<Self> {
        let corners = Vec::from_iter(patches.iter().flat_map(|patch| {
            let triangles = patch.corners.as_chunks::<3>().0.iter();
            triangles.map(|corners| corners.map(|corner| patch.vertices[usize::from(corner)]))
        }));
        let triangles = Vec::from_iter(corners.iter().map(|corners| Triangle::of(&geometry.vertices, corners)));
        let area: f32 = triangles.iter().map(|triangle| triangle.vector_area().length()).sum();

        // By Crofton's formula, a line through the surface counts for less the more often it crosses it.
        let mut paint = Paint::default();
        let mut seen = 0.0;
        for (index, origin, direction) in lines_through(&triangles, f32::INFINITY, LINES) {
            let vertices = corners[index].map(|id| geometry.vertices[id as usize]);
            let Some(here) = palette.at(&vertices, origin, geometry.layout) else { continue };
            let crossings = triangles.iter().filter(|other| other.crossing(origin, direction).is_some()).count();
            let weight = (crossings.max(1) as f32).recip();
            paint.add(&here, weight);
            seen += weight;
        }
        let mean_coverage = area / 2.0 * seen / LINES as f32;

        let (center, moments) = moments(&triangles, area);
        let shape = moments * (mean_coverage / Spheroid::like(moments).mean_coverage());
        (shape.is_finite() && mean_coverage > 0.0).then(|| Self { center, shape, paint: paint.divided_by(seen) })
    }
}

/// The centre of a surface of that area, and its covariance.
fn moments(triangles: &[Triangle], area: f32) -> (Vec3, Mat3) {
    let share = |triangle: &Triangle| triangle.vector_area().length() / area;
    let center: Vec3 = triangles.iter().map(|triangle| triangle.centroid() * share(triangle)).sum();
    let of_triangle = |triangle: &Triangle| {
        let [a, b, c] = triangle.0.map(|corner| corner - center);
        (square(a) + square(b) + square(c) + square(a + b + c)) * (share(triangle) / 12.0)
    };
    (center, triangles.iter().map(of_triangle).sum())
}

fn square(vector: Vec3) -> Mat3 {
    Mat3::from_cols(vector * vector.x, vector * vector.y, vector * vector.z)
}

impl Paint {
    pub fn add(&mut self, other: &Self, weight: f32) {
        self.color += other.color * weight;
        self.emissive += other.emissive * weight;
        self.metallic += other.metallic * weight;
        self.roughness += other.roughness * weight;
    }

    pub fn divided_by(self, weight: f32) -> Self {
        let mut mean = Self::default();
        mean.add(&self, weight.recip());
        mean
    }
}

impl Palette<'_> {
    /// The paint at a point of a triangle, unless it is cut out there.
    fn at(&self, corners: &[Vertex; 3], point: Vec3, layout: Layout) -> Option<Paint> {
        let [a, b, c] = corners.map(|corner| corner.position);
        let areas = Vec3::from([[b, c], [c, a], [a, b]].map(|[from, to]| (from - point).cross(to - point).length()));
        let weights = (areas / areas.element_sum()).to_array();
        let corners = || std::iter::zip(corners, weights);
        let uv: Vec2 = corners().map(|(corner, weight)| corner.uv * weight).sum();
        let tint: Vec4 = corners().map(|(corner, weight)| linear(corner.color) * weight).sum();

        let material = self.material;
        let texel = |texture: Option<Texture>| {
            texture.filter(|texture| layout.has_uvs() && texture.uv_set == 0).map(|texture| self.texel(&texture, uv))
        };
        let base_texel = texel(material.base_color_texture);
        let color = material.color(self.colored || base_texel.is_some()) * tint * base_texel.map_or(Vec4::ONE, linear);
        let [_, roughness, metallic, _] = texel(material.metallic_roughness_texture).unwrap_or([255; 4]);
        let is_cut_out = matches!(material.alpha, Alpha::Mask(cutoff) if color.w < cutoff);
        (color.is_finite() && !is_cut_out).then(|| Paint {
            color: color.truncate(),
            emissive: material.emissive * texel(material.emissive_texture).map_or(Vec4::ONE, linear).truncate(),
            metallic: material.metallic * f32::from(metallic) / 255.0,
            roughness: material.roughness * f32::from(roughness) / 255.0,
        })
    }

    pub fn texel(&self, texture: &Texture, uv: Vec2) -> [u8; 4] {
        let image = &self.thumbnails[texture.image as usize];
        let point = texture.image_from_uv.transform_point2(uv);
        let index = |axis: usize, size: u32| {
            let within = match texture.wrap[axis] {
                Wrap::Repeat => point[axis].rem_euclid(1.0),
                Wrap::Mirror => 1.0 - (point[axis].rem_euclid(2.0) - 1.0).abs(),
                Wrap::Clamp => point[axis],
            };
            ((within * size as f32) as u32).min(size - 1)
        };
        image.get_pixel(index(0, image.width()), index(1, image.height())).0
    }
}

/// From sRGB colour and linear alpha.
pub(super) fn linear(color: [u8; 4]) -> Vec4 {
    let encoded = Vec4::from(color.map(f32::from)) / 255.0;
    srgb::decode(encoded.truncate()).extend(encoded.w)
}

/// An ellipsoid that is round about one axis. It can be a ball, a disc or a needle.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spheroid {
    pub axis: Vec3,
    /// The radius across the axis, and that along it.
    pub radii: Vec2,
}

impl Spheroid {
    /// The one nearest to an ellipsoid, whose two most alike radii it averages.
    pub fn like(shape: Mat3) -> Self {
        let trace = shape.x_axis.x + shape.y_axis.y + shape.z_axis.z;
        let unit_shape = shape * trace.recip();
        let longest = largest_eigenvector(unit_shape);
        let shortest = largest_eigenvector(Mat3::IDENTITY - unit_shape);
        let [long, short] = [longest, shortest].map(|axis| axis.dot(unit_shape * axis).max(0.0));
        let middle = (1.0 - long - short).max(0.0);
        let (axis, squares) = if long * short > middle * middle || middle < 1e-4 {
            (longest, Vec2::new((middle * short).sqrt().max(1e-6), long))
        } else {
            (shortest, Vec2::new((long * middle).sqrt(), short))
        };
        Self { axis, radii: (squares * trace).map(f32::sqrt) }
    }

    /// The matrix whose eigenvalues are the squares of its radii.
    pub fn shape(&self) -> Mat3 {
        let squares = self.radii * self.radii;
        Mat3::IDENTITY * squares.x + square(self.axis) * (squares.y - squares.x)
    }

    /// The area that it covers on average, which by Cauchy's formula is a quarter of its surface. That is found within
    /// about 1% by Thomsen's formula.
    pub fn mean_coverage(&self) -> f32 {
        const POWER: f32 = 1.6;
        let Vec2 { x: across, y: along } = self.radii;
        PI * across * across * ((1.0 + 2.0 * (along / across).powf(POWER)) / 3.0).powf(POWER.recip())
    }
}

/// By squaring the matrix again and again, after which each column is a multiple of the vector.
fn largest_eigenvector(matrix: Mat3) -> Vec3 {
    let squared = |matrix: Mat3, _| {
        let square = matrix * matrix;
        square * (square.x_axis.x + square.y_axis.y + square.z_axis.z).recip()
    };
    let power = (0..SQUARINGS).fold(matrix, squared);
    let column = Vec3::new(power.x_axis.x, power.y_axis.y, power.z_axis.z).max_position();
    power.col(column).normalize_or(Vec3::Y)
}
