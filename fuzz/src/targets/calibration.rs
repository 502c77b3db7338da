//! Warp meshes and masks.

use cyclorama_site::{Correction, Eye, MaskFile, WarpAndBlend, WarpFile, WarpFormat, WarpValues, calibration};
use glam::UVec2;

use crate::files::Files;

pub fn read_text(input: &[u8]) {
    load(Some(WarpFile::new(Files::of(input, &["data", "obj", "csv", "simcad"]).first())), None);
}

/// A PFM is read in each of its meanings.
pub fn read_binary(input: &[u8]) {
    let files = Files::of(input, &["sgc"]);
    let warp = |format, values| Some(WarpFile { format: Some(format), values, ..WarpFile::new(files.first()) });
    match input {
        [b'S', ..] => load(warp(WarpFormat::Sciss, None), None),
        [b'P', b'K', ..] => load(warp(WarpFormat::Mpcdi, None), None),
        _ => {
            load(None, Some(MaskFile::new(files.first())));
            load(warp(WarpFormat::Pfm, None), None);
            load(warp(WarpFormat::Pfm, Some(WarpValues::Offsets)), None);
            load(warp(WarpFormat::PfmPair, None), None);
        }
    }
}

fn load(warp: Option<WarpFile>, blend: Option<MaskFile>) {
    let correction = Correction { warp, blend, ..Correction::default() };
    calibration::load(&correction, UVec2::new(200, 100), Eye::Right).iter().for_each(check);
}

pub fn check(calibration: &WarpAndBlend) {
    if let Some(mesh) = &calibration.warp {
        assert!(mesh.vertices.iter().all(|of| of.position.is_finite() && of.source.is_finite()));
        assert!(mesh.triangles.as_flattened().iter().all(|&index| (index as usize) < mesh.vertices.len()));
    }
    for mask in calibration.blend.iter().chain(&calibration.black_level) {
        assert!(!mask.texels.is_empty() && mask.texels.len() == mask.size.element_product() as usize);
        assert!(mask.gamma.is_none_or(f32::is_normal), "{:?}", mask.gamma);
    }
}

fn reals(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn pfm() -> Vec<u8> {
    let samples = [0.0, 1.0].into_iter().flat_map(|y| [0.0, 0.3, 0.6, 1.0].map(|x| [x, y, -1.0]));
    [b"PF\n4 2\n-1.0\n".to_vec(), reals(samples.collect::<Vec<_>>().as_flattened())].concat()
}

pub fn binary() -> Vec<Vec<u8>> {
    let view = reals(&[0.0, 0.0, -0.5, 0.0, 0.5, 0.0, 0.0, 0.0, 10.0, -20.0, -30.0, 40.0]);
    let nodes = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|[x, y]| reals(&[x, y, 0.0, x, y, 0.0]));
    let [sizes, indices] = [&[2_u32, 2][..], &[4, 0, 2, 1, 3]].map(|of| of.iter().flat_map(|word| word.to_le_bytes()));
    vec![pfm(), [b"SGC\x01".to_vec(), view, sizes.collect(), nodes.concat(), indices.collect()].concat()]
}

pub fn mpcdi() -> Vec<Vec<u8>> {
    let package = |profile: &str| {
        let xml = format!(
            "<MPCDI profile='{profile}'><display><buffer><region id='r' xResolution='4' yResolution='2'/></buffer>\
             </display><files><fileset region='r'><geometryWarpFile><path>w.pfm</path><geometricUnit>cm</geometricUnit>\
             </geometryWarpFile><alphaMap><path>w.pfm</path><gammaEmbedded>2.2</gammaEmbedded></alphaMap>\
             <betaMap><path>w.pfm</path></betaMap></fileset></files></MPCDI>\n@@w.pfm\n"
        );
        [xml.into_bytes(), pfm()].concat()
    };
    ["2d", "3d", "a3"].map(package).into()
}
