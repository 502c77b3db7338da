//! A sky from a file, prepared for image-based light: as it is seen, as rough mirrors show it, and as it lights matt surfaces.

mod light;
mod panorama;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use glam::{UVec2, Vec3};
use serde::{Deserialize, Serialize};

pub use self::light::SkyLight;
use self::light::{REFLECTIONS_SIZE, luminance, reflections};
pub(crate) use self::panorama::Panorama;
use crate::cache::Cached;
use crate::format::{Blob, BlobWriter, Stamp};
use crate::{AssetFile, Cache, Error, Progress, Span, read};

const MAGIC: [u8; 8] = *b"CYCLOSKY";
/// Files have no common unit of light. A sky is scaled as little as it takes to bring a white surface that faces its
/// brightest side into this range.
const BRIGHTEST_WHITE: RangeInclusive<f32> = 0.7..=1.4;
/// The panorama is halved until it is no wider than this.
const LEAST_WIDTH: u32 = 512;

/// A prepared sky.
#[derive(Debug)]
pub struct Sky {
    span: Span,
    directory: Directory,
    warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Directory {
    light: SkyLight,
    panorama: SkyImage,
    reflections: SkyImage,
    sources: Vec<Stamp>,
}

/// An equirectangular texture of a sky. Each level is half as large as the one before it.
#[derive(Debug, Serialize, Deserialize)]
pub struct SkyImage {
    /// That of its first level.
    pub size: UVec2,
    levels: Vec<Blob>,
}

impl SkyImage {
    /// How many levels it has.
    pub fn level_count(&self) -> u32 {
        self.levels.len() as u32
    }
}

impl Cache {
    /// Like [`Self::prepare`], for a sky.
    pub fn prepare_sky(&self, path: &Path, progress: &dyn Fn(Progress)) -> Result<Sky, Error> {
        self.obtain(path, "sky", &|_| true, &|file| {
            progress(Progress { stage: "reading", fraction: 0.0 });
            let sources = vec![Stamp::of(path)];
            let panorama = read::read_sky(path)?;
            progress(Progress { stage: "preparing", fraction: 0.5 });
            Ok(write(panorama, sources, file))
        })
    }
}

impl Sky {
    /// Prepares a sky that has the same light in every direction, into a temporary file without a name.
    pub fn even(light: Vec3) -> Result<Self, Error> {
        let panorama = Panorama::from_fn(UVec2::new(16, 8), |_| light);
        Self::load(Span::filling(AssetFile::temporary(|file| write(panorama, Vec::new(), file))?)?)
    }

    /// Reads its directory.
    pub fn load(span: Span) -> Result<Self, Error> {
        Ok(Self { directory: span.directory(MAGIC)?, span, warnings: Vec::new() })
    }

    /// Where it lies.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// What the user should hear.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How it lights matt surfaces.
    pub fn light(&self) -> SkyLight {
        self.directory.light
    }

    /// The sky as it is seen.
    pub fn panorama(&self) -> &SkyImage {
        &self.directory.panorama
    }

    /// The sky without its sun. Its levels are blurred for evenly spaced roughnesses, from 0 to 1.
    pub fn reflections(&self) -> &SkyImage {
        &self.directory.reflections
    }

    /// The texels of one level of one of its images, in the format RGB9E5.
    pub fn read_level(&self, image: &SkyImage, level: u32) -> Result<Vec<u32>, Error> {
        self.span.table(image.levels[level as usize]).map_err(|error| error.with_source(&self.directory.sources))
    }
}

impl Cached for Sky {
    fn load(span: Span) -> Result<Self, Error> {
        Self::load(span)
    }

    fn sources(&self) -> &[Stamp] {
        &self.directory.sources
    }

    fn is_intact(&self) -> bool {
        self.panorama().levels.iter().chain(&self.reflections().levels).all(|&level| self.span.is_intact(level))
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }
}

fn write(panorama: Panorama, sources: Vec<Stamp>, file: &File) -> io::Result<()> {
    let mut sunless = panorama.resized(REFLECTIONS_SIZE);
    let light = SkyLight::extract(&mut sunless);
    let gain = gain(&light);
    let halve = |larger: &Panorama| (larger.size.x > LEAST_WIDTH).then(|| larger.resized(larger.size / 2));

    let mut writer = BlobWriter::begin(file)?;
    let mut write_image = |levels: Vec<Panorama>| -> io::Result<SkyImage> {
        let blobs = levels.iter().map(|level| writer.push(bytemuck::cast_slice(&level.packed(gain))));
        Ok(SkyImage { size: levels[0].size, levels: blobs.collect::<io::Result<_>>()? })
    };
    let directory = Directory {
        light: light.scaled(gain),
        panorama: write_image(std::iter::successors(Some(panorama), halve).collect())?,
        reflections: write_image(reflections(sunless))?,
        sources,
    };
    writer.finish(MAGIC, &directory)
}

fn gain(light: &SkyLight) -> f32 {
    let normals = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]).chain([light.sun_direction]);
    let brightest = normals.map(|normal| luminance(light.irradiance(normal))).fold(0.0, f32::max);
    let gain = brightest.clamp(*BRIGHTEST_WHITE.start(), *BRIGHTEST_WHITE.end()) / brightest;
    if gain.is_finite() { gain } else { 1.0 }
}
