//! Pictures: their colour spaces, the part of a panorama that they cover, and files that are cut short.

use std::path::Path;

use glam::{UVec2, Vec2};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, ImageEncoder, RgbImage};
use moxcms::ColorProfile;
use png::chunk::{self, ChunkType};
use png::{BitDepth, ColorType};

use super::Folder;
use crate::read::{Crop, PageChoice, ReadOptions, is_picture, read_picture};
use crate::{Pyramid, TileId};

const GREEN: [u8; 3] = [110, 170, 80];
/// What `GREEN` of Adobe RGB is in sRGB.
const ADOBE_GREEN: [u8; 3] = [67, 172, 72];

#[derive(Debug)]
struct Shown {
    /// Its first tile.
    pixels: RgbImage,
    upright_size: UVec2,
    crop: Option<Crop>,
    warnings: Vec<String>,
}

fn open(name: &str, file: &[u8]) -> Result<Shown, String> {
    open_at(&Folder::new().write(name, file))
}

fn open_at(path: &Path) -> Result<Shown, String> {
    let picture = read_picture(path, &ReadOptions::default(), PageChoice::default());
    let pyramid = Pyramid::from_picture(picture.map_err(|error| error.to_string())?, &|_| ());
    let pyramid = pyramid.map_err(|error| error.to_string())?;
    Ok(Shown {
        pixels: pyramid.read_tile(TileId { level: 0, at: UVec2::ZERO }).unwrap(),
        upright_size: pyramid.orientation().upright_size(pyramid.grid().size),
        crop: pyramid.crop(),
        warnings: pyramid.warnings().to_vec(),
    })
}

#[track_caller]
fn assert_shows(file: &[u8], expected: [u8; 3]) {
    let Shown { pixels, warnings, .. } = open("a.png", file).unwrap();
    let found = pixels[(0, 0)].0;
    assert!((0..3).all(|at| found[at].abs_diff(expected[at]) <= 2), "{found:?}, not {expected:?}");
    assert!(warnings.is_empty(), "{warnings:?}");
}

/// Writes 8 by 8 of a grey or an RGB `pixel`.
fn encode(mut encoder: impl ImageEncoder, profile: Vec<u8>, pixel: &[u8]) {
    encoder.set_icc_profile(profile).unwrap();
    let layout = if pixel.len() == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
    encoder.write_image(&pixel.repeat(64), 8, 8, layout).unwrap();
}

/// The same picture as a PNG, a JPEG and a WebP.
fn with_profile(profile: &[u8], pixel: &[u8]) -> [Vec<u8>; 3] {
    let [mut png, mut jpeg, mut webp] = [const { Vec::new() }; 3];
    encode(PngEncoder::new(&mut png), profile.into(), pixel);
    encode(JpegEncoder::new_with_quality(&mut jpeg, 100), profile.into(), pixel);
    encode(WebPEncoder::new_lossless(&mut webp), profile.into(), pixel);
    [png, jpeg, webp]
}

/// One pixel: 8-bit grey, 16-bit grey or RGB, by its length.
fn png(pixel: &[u8], chunks: &[(ChunkType, &[u8])]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(if pixel.len() == 3 { ColorType::Rgb } else { ColorType::Grayscale });
    encoder.set_depth(if pixel.len() == 2 { BitDepth::Sixteen } else { BitDepth::Eight });
    let mut writer = encoder.write_header().unwrap();
    chunks.iter().for_each(|&(name, data)| writer.write_chunk(name, data).unwrap());
    writer.write_image_data(pixel).and_then(|()| writer.finish()).unwrap();
    file
}

/// A JPEG of 64 by 32 pixels of noise, with an APP1 segment.
fn jpeg(segment: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let noise: Vec<_> = (0..64 * 32_u32).map(|index| (index * index % 251) as u8).collect();
    JpegEncoder::new(&mut file).write_image(&noise, 64, 32, ExtendedColorType::L8).unwrap();
    [&file[..2], &[0xff, 0xe1], &(segment.len() as u16 + 2).to_be_bytes(), segment, &file[2..]].concat()
}

#[test]
fn an_icc_profile_counts_in_every_format_in_colour_and_in_grey() {
    let cases = [
        (ColorProfile::new_adobe_rgb(), &GREEN[..], ADOBE_GREEN),
        (ColorProfile::new_srgb(), &GREEN[..], GREEN),
        (ColorProfile::new_gray_with_gamma(1.0), &[128], [188; 3]),
    ];
    for (profile, pixel, expected) in cases {
        with_profile(&profile.encode().unwrap(), pixel).iter().for_each(|file| assert_shows(file, expected));
    }
}

#[test]
fn a_damaged_profile_leaves_the_pixels_with_a_warning_and_never_panics() {
    let picture = open("a.png", &with_profile(&[7; 200], &GREEN)[0]).unwrap();
    assert!(picture.pixels[(0, 0)].0[..3] == GREEN && picture.warnings[0].contains("save it in sRGB"));
    for profile in cyclorama_testbed::damaged(&ColorProfile::new_display_p3().encode().unwrap()).take(100) {
        let mut file = Vec::new();
        encode(JpegEncoder::new(&mut file), profile, &GREEN);
        assert_eq!(open("a.jpg", &file).unwrap().pixels.dimensions(), (8, 8));
    }
}

#[test]
fn the_colour_chunks_of_a_png_count_in_the_order_of_its_specification() {
    let linear = (chunk::gAMA, &100_000_u32.to_be_bytes()[..]);
    let usual = (chunk::gAMA, &45_455_u32.to_be_bytes()[..]);
    let adobe = [31_270_u32, 32_900, 64_000, 33_000, 21_000, 71_000, 15_000, 6000].map(u32::to_be_bytes).concat();
    assert_shows(&png(&[128; 3], &[linear]), [188; 3]);
    assert_shows(&png(&[128], &[linear]), [188; 3]);
    assert_shows(&png(&100_u16.to_be_bytes(), &[linear]), [5; 3]);
    assert_shows(&png(&[20], &[usual]), [20; 3]);
    assert_shows(&png(&[128], &[(chunk::sRGB, &[0]), linear]), [128; 3]);
    assert_shows(&png(&GREEN, &[(chunk::cHRM, &adobe), usual]), [70, 170, 73]);
    assert_shows(&png(&[128; 3], &[(chunk::cICP, &[1, 8, 0, 1]), (chunk::sRGB, &[0])]), [188; 3]);
    assert_shows(&png(&[235; 3], &[(chunk::cICP, &[1, 13, 0, 0])]), [255; 3]);
    // The diffuse white of PQ.
    assert_shows(&png(&[148; 3], &[(chunk::cICP, &[9, 16, 0, 1])]), [255; 3]);
}

#[test]
fn exif_turns_a_picture_upright() {
    let turned = b"Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    assert_eq!(open("a.jpg", &jpeg(turned)).unwrap().upright_size, UVec2::new(32, 64));
}

#[test]
fn gpano_tags_place_a_picture_as_attributes_or_as_elements() {
    let open = |xmp: &str| open("a.jpg", &jpeg(format!("http://ns.adobe.com/xap/1.0/\0{xmp}").as_bytes())).unwrap();
    let tags = [
        ("FullPanoWidthPixels", 1600),
        ("FullPanoHeightPixels", 800),
        ("CroppedAreaImageWidthPixels", 400),
        ("CroppedAreaImageHeightPixels", 200),
        ("CroppedAreaLeftPixels", 200),
        ("CroppedAreaTopPixels", 400),
    ];
    let attributes =
        format!("<rdf:Description{}/>", tags.map(|(name, value)| format!(" GPano:{name}='{value}'")).concat());
    let elements = tags.map(|(name, value)| format!("<GPano:{name}> {value} </GPano:{name}>\n")).concat();
    for xmp in [&attributes, &format!("<rdf:Description>{elements}</rdf:Description>")] {
        assert_eq!(open(xmp).crop, Some(Crop { corner: Vec2::new(0.125, 0.5), size: Vec2::splat(0.25) }), "{xmp}");
    }
    let impossible = open(&attributes.replace("1600", "0"));
    assert!(impossible.crop.is_none() && impossible.warnings[0].contains("GPano"));
}

#[test]
fn nrrd_and_metaimage_may_hold_a_colour_picture() {
    let nrrd = "NRRD0005\ntype: uchar\nencoding: raw\ndimension: 3\n";
    let files = [
        ("a.nrrd", format!("{nrrd}sizes: 3 2 1\nkinds: RGB-color domain domain\n\nabcdef")),
        ("a.nrrd", format!("{nrrd}sizes: 2 1 3\nkinds: space space 3-color\n\nadbecf")),
        (
            "a.mha",
            "NDims=2\nDimSize=2 1\nElementNumberOfChannels=3\nElementType=MET_UCHAR\nElementDataFile=LOCAL\nabcdef"
                .into(),
        ),
    ];
    for (name, file) in files {
        assert!(is_picture(&Folder::new().write(name, &file)));
        let pixels = open(name, file.as_bytes()).unwrap().pixels;
        assert_eq!((pixels.dimensions(), &pixels.as_raw()[..]), ((2, 1), &b"abcdef"[..]), "{file}");
    }
}

#[test]
fn a_picture_that_is_cut_short_or_promises_too_much_is_refused() {
    // The segment ends as a thumbnail does.
    let whole = jpeg(b"Exif\0\0\xff\xd9");
    let frame = memchr::memmem::find(&whole, &[0xff, 0xc0]).unwrap();
    let huge = [&whole[..frame + 5], &[0x3e, 0x80, 0x3e, 0x80], &whole[frame + 9..]].concat();
    let png = png(&GREEN, &[]);
    let cases = [
        (&whole[..whole.len() - 300], "truncated"),
        (&huge, "truncated"),
        (&png[..png.len() - 20], "truncated"),
        (b"GIF89a", "format GIF"),
        (b"<html>", "no PNG, JPEG"),
        (b"II*\0\x08\0\0\0\x09", "truncated"),
        (b"%PDF-1.4\n1 0 obj", "truncated"),
        (b"%PDF-1.4\n%%EOF", "damaged PDF"),
        (b"", "empty"),
    ];
    for (file, cause) in cases {
        let message = open("a.jpg", file).unwrap_err();
        assert!(message.contains("a.jpg") && message.contains(cause), "{message}");
    }
}

const DEEP_ZOOM: &str = "<?xml version='1.0'?>\n<Image xmlns='http://schemas.microsoft.com/deepzoom/2008' Format='png' \
                         Overlap='1' TileSize='254'><Size Height='1' Width='1'/></Image>";

#[test]
fn a_deep_zoom_file_is_checked_and_reaches_only_its_own_folder() {
    let folder = Folder::new();
    let tile = folder.write("in/a_files/0/0_0.png", png(&GREEN, &[]));
    let open = |xml: &str| open_at(&folder.write("in/a.dzi", xml));
    assert_eq!(open(DEEP_ZOOM).unwrap().pixels.into_raw(), GREEN);

    let cases = [
        ("'png'", "'png/../../../b.png'", "its Format is"),
        ("'254'", "'0'", "its TileSize is 0"),
        ("Overlap='1'", "", "does not give its Overlap"),
        ("Width='1'", "Width='wide'", "its Width is \"wide\""),
        ("Width='1'", "Width='2'", "a_files/1"),
        ("Width='1'", "Width='4000000000'", "4000000000x1"),
        ("Image", "Collection", "a Deep Zoom collection"),
    ];
    for (good, bad, cause) in cases {
        let message = open(&DEEP_ZOOM.replace(good, bad)).unwrap_err();
        assert!(message.contains("a.dzi") && message.contains(cause), "{message}");
    }

    std::fs::remove_file(&tile).unwrap();
    assert!(open(DEEP_ZOOM).unwrap_err().contains("0_0.png"));
    std::os::unix::fs::symlink(folder.write("secret.png", png(&GREEN, &[])), &tile).unwrap();
    assert!(open(DEEP_ZOOM).unwrap_err().contains("--allow-folder"));
}

#[test]
fn damaged_tiff_and_deep_zoom_files_are_shown_or_refused_by_name() {
    let mut tiff = std::io::Cursor::new(Vec::new());
    let encoder = tiff::encoder::TiffEncoder::new(&mut tiff).unwrap();
    let mut encoder = encoder.with_compression(tiff::encoder::Compression::Lzw);
    encoder.write_image::<tiff::encoder::colortype::RGB8>(4, 3, &GREEN.repeat(12)).unwrap();
    let folder = Folder::new();
    folder.write("a_files/0/0_0.png", png(&GREEN, &[]));
    for (name, intact) in [("a.tif", tiff.get_ref().as_slice()), ("a.dzi", DEEP_ZOOM.as_bytes())] {
        assert_eq!(open_at(&folder.write(name, intact)).unwrap().pixels[(0, 0)].0, GREEN);
        for file in cyclorama_testbed::damaged(intact).take(500) {
            if let Err(message) = open_at(&folder.write(name, file)) {
                assert!(message.contains(name), "{message}");
            }
        }
    }
}
