//! KTX2 textures.

use std::io::Write;

use super::materials::painted;
use super::*;

const RGBA8: u32 = 37;
const BASIS: u32 = 0;
const ZLIB: u32 = 3;

/// A file of 8 by 4 texels with one level.
fn ktx2(format: u32, supercompression: u32, level: &[u8], plain_bytes: u64) -> Vec<u8> {
    const UASTC_MODEL: u32 = 166;
    const UASTC_RGBA: u32 = 3;
    let descriptor =
        [44, 0, 40 << 16 | 2, 2 << 16 | 1 << 8 | UASTC_MODEL, 0x303, 16, 0, UASTC_RGBA << 24 | 127 << 16, 0, 0, !0];
    let header = [format, 1, 8, 4, 0, 0, 1, 1, supercompression, 104, 44, 0, 0, 0, 0, 0, 0];
    let mut file = b"\xabKTX 20\xbb\r\n\x1a\n".to_vec();
    file.extend(header.into_iter().flat_map(u32::to_le_bytes));
    file.extend([160, level.len() as u64, plain_bytes].into_iter().flat_map(u64::to_le_bytes));
    file.extend(descriptor.into_iter().flat_map(u32::to_le_bytes));
    file.resize(160, 0);
    [&file, level].concat()
}

/// UASTC's mode for one colour has a code of five bits, and then the colour.
fn solid_block(color: [u8; 4]) -> [u8; 16] {
    (0x17 | u128::from(u32::from_le_bytes(color)) << 5).to_le_bytes()
}

fn with_texture(file: &[u8]) -> Gltf {
    let mut gltf = painted(json!({"emissiveTexture": {"index": 0}}));
    gltf.json["images"][0] = json!({"bufferView": gltf.view(file)});
    gltf.with("textures/0", json!({"extensions": {"KHR_texture_basisu": {"source": 0}}}))
        .with("extensionsRequired", json!(["KHR_texture_basisu"]))
}

#[test]
fn basis_and_plain_texels_are_read() {
    let colors = [[200, 30, 7, 255], [1, 2, 250, 128]];
    let expected = Vec::from_iter((0..32).flat_map(|texel| colors[texel % 8 / 4]));
    let mut deflated = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    deflated.write_all(&expected).unwrap();
    for file in [
        ktx2(BASIS, 0, colors.map(solid_block).as_flattened(), 32),
        ktx2(RGBA8, 0, &expected, 128),
        ktx2(RGBA8, ZLIB, &deflated.finish().unwrap(), 128),
    ] {
        let model = with_texture(&file).model();
        assert_eq!((model.warnings, model.images[0].as_raw()), (Vec::new(), &expected));
    }
}

#[test]
fn a_damaged_texture_is_left_out_by_name() {
    let whole = ktx2(BASIS, 0, [[9; 4]; 2].map(solid_block).as_flattened(), 32);
    let short = ktx2(RGBA8, 0, &[0; 100], 100);
    let huge = ktx2(BASIS, 2, &[0; 32], 1 << 50);
    for file in [&whole[..whole.len() - 1], &whole[..50], &short, &huge] {
        let model = with_texture(file).model();
        assert!(model.images.is_empty() && model.warnings[0].contains("KTX2"), "{:?}", model.warnings);
    }
    for (at, byte) in (12..whole.len()).flat_map(|at| [(at, 0), (at, 3), (at, 255)]) {
        let mut file = whole.clone();
        file[at] = byte;
        let model = with_texture(&file).model();
        assert_eq!(model.images.len() + model.warnings.len(), 1, "byte {at}");
    }
}
