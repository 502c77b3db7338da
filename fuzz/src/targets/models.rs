//! Meshes and point clouds: reading, preparing, and choosing what to draw.

use std::fs;
use std::sync::LazyLock;

use cyclorama_assets::generate::{rock, write_ply};
use cyclorama_assets::read::{self, ReadOptions};
use cyclorama_assets::{Encoding, ModelRange, PlacedModel, Prepared, Tolerance, loads};
use cyclorama_site::{DataRange, Detail, Site, View};
use glam::{DAffine3, DVec3};

use crate::files::Files;

/// A small file may rightly describe more than this, which is read but not prepared.
const MOST_PREPARED: u64 = 20_000;

static SIGHT: LazyLock<(View, Detail)> = LazyLock::new(|| {
    let site = Site::single_screen();
    (site.views()[0].view, site.detail())
});

pub fn read(input: &[u8], extensions: &[&str]) {
    let (files, options) = (Files::of(input, extensions), ReadOptions::default());
    let summary = match read::inspect(files.first(), &options) {
        Ok(summary) => summary,
        Err(error) => return assert!(error.to_string().starts_with("cannot read")),
    };
    assert!(summary.min.iter().chain(&summary.max).all(|end| end.is_finite()), "{summary:?}");
    if summary.triangles.max(summary.lines).max(summary.points) > MOST_PREPARED {
        return;
    }
    let prepared = Prepared::from_model(read::read(files.first(), &options).unwrap(), &|_| ()).unwrap();
    assert_eq!(prepared.triangles(), summary.triangles);
    for meshlet in prepared.groups().iter().flat_map(|group| prepared.meshlets(group)) {
        assert!(meshlet.extent.center.is_finite() && meshlet.extent.half.is_finite(), "{meshlet:?}");
    }

    let bounds = prepared.bounds();
    let room_from_scene = DAffine3::from_translation(DVec3::NEG_Z)
        * DAffine3::from_scale(DVec3::splat(bounds.size().length().recip()))
        * DAffine3::from_translation(-bounds.center());
    loads(&[PlacedModel::new(&prepared, room_from_scene, Tolerance::default())], 0.7, &SIGHT.0, &SIGHT.1, &mut |_| ());
    ModelRange::new(&[&prepared], DataRange::between(&[0.0, 0.5, 1.0]).remove(1)).groups(&[&prepared]);
    prepared.weigh(|_, _| ());
}

/// The directory's checksum is put right first, or nothing behind it would be reached. What the tables say of each
/// other is not followed: only their own checksums guard that.
pub fn open_prepared(input: &[u8]) {
    let mut bytes = input.to_vec();
    if let Some(&[_, _, offset, ..]) = input.as_chunks().0.first_chunk::<5>()
        && let Some(directory) = input.get(u64::from_ne_bytes(offset) as usize..)
    {
        bytes[32..40].copy_from_slice(&blake3::hash(directory).as_bytes()[..8]);
    }
    let Ok(prepared) = Prepared::open(Files::of(&bytes, &["prepared"]).first()) else { return };
    let mut read = Vec::new();
    prepared.groups().iter().for_each(|group| drop(prepared.read_page(group, &mut read)));
    for image in prepared.images() {
        (0..image.level_count()).for_each(|level| drop(prepared.read_texels(image, level, Encoding::Rgba8)));
    }
}

pub fn prepared() -> Vec<Vec<u8>> {
    let mut model = rock(12, 1);
    model.images.push(Default::default());
    let texture = cyclorama_assets::model::Texture {
        image: 0,
        wrap: [cyclorama_assets::model::Wrap::Repeat; 2],
        nearest: false,
        image_from_uv: Default::default(),
        uv_set: 0,
    };
    model.materials[0].base_color_texture = Some(texture);
    let prepared = Prepared::from_model(model, &|_| ()).unwrap();
    vec![fs::read(prepared.span().file().path()).unwrap()]
}

/// The input is the texture of one triangle. It is read, or else left out with a warning.
pub fn read_texture(input: &[u8]) {
    let model = b"mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n@@a.mtl\nnewmtl m\nmap_Kd a.ktx2\n@@a.ktx2\n";
    let files = Files::of(&[&model[..], input].concat(), &["obj"]);
    if let Ok(model) = read::read(files.first(), &ReadOptions::default()) {
        assert!(model.images.len() + model.warnings.len() > 0);
    }
}

/// Files of 4 by 4 texels, in UASTC, ETC1S, RGBA and BC7.
pub fn ktx2() -> Vec<Vec<u8>> {
    let file = |[format, color_model, supercompression]: [u32; 3]| {
        let header = [format, 1, 4, 4, 0, 0, 1, 1, supercompression, 104, 44, 0, 0, 148, 0, 76, 0];
        let level = [224, 0, 64, 0, 64, 0];
        let descriptor = [44, 0, 40 << 16 | 2, 2 << 16 | 1 << 8 | color_model, 0x303, 16, 0, 127 << 16, 0, 0, u32::MAX];
        let words = [&header[..], &level, &descriptor].concat();
        let bytes = words.into_iter().flat_map(u32::to_le_bytes).chain([0x17; 140]);
        b"\xabKTX 20\xbb\r\n\x1a\n".iter().copied().chain(bytes).collect()
    };
    [[0, 166, 0], [0, 163, 1], [37, 1, 0], [145, 134, 0]].map(file).into()
}

/// The larger has several meshlets, so it is simplified.
pub fn binary_ply() -> Vec<Vec<u8>> {
    let files = Files::of(&[], &["ply"]);
    let written = |triangles| write_ply(&rock(triangles, 1), files.first()).and_then(|()| fs::read(files.first()));
    vec![written(12).unwrap(), written(108).unwrap()]
}

pub fn binary_stl() -> Vec<Vec<u8>> {
    let mesh = &rock(12, 1).meshes[0];
    let facets = mesh.triangles.iter().flat_map(|&[a, b, c]| {
        let numbers = [a, a, b, c].into_iter().flat_map(|corner| mesh.positions[corner as usize].to_array());
        numbers.flat_map(f32::to_le_bytes).chain([a as u8, 0x80])
    });
    vec![format!("{:80}", "COLOR=abcd").bytes().chain(12_u32.to_le_bytes()).chain(facets).collect()]
}

pub fn glb() -> Vec<Vec<u8>> {
    let json = r#"{"asset":{"version":"2.0"},"nodes":[{"mesh":0}],"buffers":[{"byteLength":36}],
        "meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}],"bufferViews":[{"buffer":0,"byteLength":36}],
        "accessors":[{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3"}]}"#;
    let corners = glam::Mat3::IDENTITY.to_cols_array().map(f32::to_le_bytes).concat();
    let word = |number: usize| (number as u32).to_le_bytes();
    let header = [*b"glTF", word(2), word(28 + 320 + 36), word(320), *b"JSON"].concat();
    vec![[&header, format!("{json:320}").as_bytes(), &word(36), b"BIN\0", &corners].concat()]
}
