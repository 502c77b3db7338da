//! Stacks of TIFF pictures, and the pictures that must not be taken for them.

use std::io::Cursor;

use tiff::encoder::colortype::{Gray8, Gray16, RGB8};
use tiff::encoder::{Compression, Rational, TiffEncoder};
use tiff::tags::{ResolutionUnit, Tag};

use super::*;
use crate::Axis;
use crate::read::{Kind, kind_of};

/// Compressed pages of 3 by 2 pixels, at 2 pixels to the unit. Each has its number as its value.
pub(super) fn tiff(pages: std::ops::Range<u16>, description: &str) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new_big(&mut file).unwrap().with_compression(Compression::Lzw);
    for page in pages {
        let mut image = encoder.new_image::<Gray16>(3, 2).unwrap();
        image.resolution(ResolutionUnit::None, Rational { n: 2, d: 1 });
        image.encoder().write_tag(Tag::ImageDescription, description).unwrap();
        image.write_data(&[page; 6]).unwrap();
    }
    file.into_inner()
}

/// Pages of 8 bits with those sizes, at 100 dots to the inch.
fn byte_pages(sizes: &[[u32; 2]]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for &[width, height] in sizes {
        let mut image = encoder.new_image::<Gray8>(width, height).unwrap();
        image.resolution(ResolutionUnit::Inch, Rational { n: 100, d: 1 });
        image.write_data(&vec![9_u8; (width * height) as usize]).unwrap();
    }
    file.into_inner()
}

/// A big-endian file with one directory, as ImageJ writes beyond 4 GB. It has a palette, and planes of 3 by 2 bytes.
fn imagej_with_one_directory(planes: u8) -> Vec<u8> {
    let description = format!("{:64}", format!("ImageJ=1.54\nimages={planes}\nslices={planes}\n"));
    let tags: [(u16, u32); 7] = [(256, 3), (257, 2), (258, 8), (262, 3), (270, 98), (273, 162), (279, 6)];
    let mut file = b"MM\0\x2a\0\0\0\x08\0\x07".to_vec();
    for (tag, value) in tags {
        let (kind, count): (u16, u32) = if tag == 270 { (2, 64) } else { (4, 1) };
        file.extend([&tag.to_be_bytes()[..], &kind.to_be_bytes(), &count.to_be_bytes(), &value.to_be_bytes()].concat());
    }
    [file, vec![0; 4], description.into(), (0..planes).flat_map(|plane| [plane; 6]).collect()].concat()
}

fn ome(contents: &str) -> String {
    let sizes = r#"DimensionOrder="XYZTC" SizeZ="3" SizeC="2" SizeT="2" TimeIncrement="250" TimeIncrementUnit="ms""#;
    let spacing = r#"PhysicalSizeX="500" PhysicalSizeXUnit="nm" PhysicalSizeZ="3""#;
    let channels = r#"<Channel Name="DAPI"/><Channel Name="GFP"/>"#;
    format!(r#"<OME UUID="own"><Image><Pixels {sizes} {spacing}>{channels}{contents}</Pixels></Image></OME>"#)
}

/// The first value of each slice.
fn column(volume: &Volume) -> Vec<f64> {
    values(volume).into_iter().step_by(6).collect()
}

#[test]
fn plain_pages_are_slices_whose_first_row_is_at_the_top() {
    let volume = open(&Folder::new().write("a.tif", tiff(0..3, "")));
    assert_eq!(column(&volume), [0.0, 1.0, 2.0]);
    assert_eq!(volume.metadata, crate::Metadata { units: None, up: Some(Axis::NegativeY), times: vec![] });
    assert_warns(&volume, "--spacing");
}

#[test]
fn a_hyperstack_has_its_spacing_steps_and_channels() {
    let folder = Folder::new();
    let imagej = "ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\nunit=\\u00B5m\nspacing=3\nfinterval=0.25\n";
    let cases = [(imagej.to_owned(), "channel2", [7.0, 9.0, 11.0]), (ome("<TiffData/>"), "GFP", [9.0, 10.0, 11.0])];
    for (description, channel, pages) in cases {
        let path = folder.write("a.tif", tiff(0..12, &description));
        let volume = open_with(&path, 1, &field(channel)).unwrap();
        assert_eq!(column(&volume), pages);
        assert_lies_at(&volume, [1.0; 3], [0.5, 0.5, 3.0]);
        assert_eq!(volume.metadata.units, Some(1e-6));
        assert_eq!(volume.metadata.times, [0.0, 0.25]);
        assert_eq!(volume.fields.len(), 2);
        assert_eq!(volume.warnings, [""; 0]);
        assert!(open_with(&path, 0, &field("red")).unwrap_err().contains(channel));
    }
}

#[test]
fn an_ome_file_gives_the_channels_that_it_holds_itself() {
    let elsewhere = r#"<TiffData PlaneCount="6"><UUID>other</UUID></TiffData>"#;
    let own = r#"<TiffData FirstC="1" IFD="0" PlaneCount="6"><UUID>own</UUID></TiffData>"#;
    let volume = open_step(&Folder::new().write("a.ome.tif", tiff(0..6, &ome(&[elsewhere, own].concat()))), 1);
    assert_eq!(column(&volume), [3.0, 4.0, 5.0]);
    assert_warns(&volume, "not in this file");
}

#[test]
fn an_lsm_file_has_its_channels_in_each_page_and_thumbnails_between_them() {
    let mut info = [0_u8; 120];
    info[16] = 2;
    info[40..64].copy_from_slice(&[1e-6, 1e-6, 4e-6].map(f64::to_le_bytes).concat());
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for page in 0..4_u8 {
        let mut image = encoder.new_image::<RGB8>(3, 2).unwrap();
        image.encoder().write_tag(Tag::Unknown(34_412), &info[..]).unwrap();
        image.encoder().write_tag(Tag::NewSubfileType, u32::from(page % 2)).unwrap();
        image.write_data(&[page, 10 + page, 20 + page].repeat(6)).unwrap();
    }
    let volume = open_with(&Folder::new().write("a.lsm", file.into_inner()), 0, &field("channel2")).unwrap();
    assert_eq!(column(&volume), [10.0, 12.0]);
    assert_lies_at(&volume, [1.0; 3], [1.0, 1.0, 4.0]);
}

#[test]
fn planes_may_follow_a_single_directory() {
    let folder = Folder::new();
    let file = imagej_with_one_directory(4);
    assert_eq!(column(&open(&folder.write("a.tif", &file))), [0.0, 1.0, 2.0, 3.0]);
    assert_refused(&folder.write("a.tif", &file[..file.len() - 1]), "too short for its 4 pictures");
}

#[test]
fn pictures_are_not_taken_for_stacks() {
    let kind = |file: Vec<u8>| kind_of(&Folder::new().write("a.tif", file)).unwrap();
    assert_eq!(kind(byte_pages(&[[40, 60]; 3])), Kind::Volume);
    assert_eq!(kind(byte_pages(&[[40, 60]])), Kind::Picture);
    assert_eq!(kind(byte_pages(&[[40, 60], [20, 30], [10, 15]])), Kind::Picture);
    assert_eq!(kind(byte_pages(&[[583, 827]; 3])), Kind::Picture);
    assert_eq!(kind(tiff(0..3, "ImageJ=1.54\nimages=3\nchannels=3\nmode=composite\n")), Kind::Picture);
}

#[test]
fn a_folder_of_numbered_slices_is_a_stack_and_one_of_slides_is_not() {
    let folder = Folder::new();
    for number in (1..=12).filter(|&number| number != 5) {
        folder.write(&format!("scan2_z{number}_ch0.tif"), tiff(number..number + 1, ""));
    }
    folder.write("scan.log", "");
    let volume = open(folder.0.path());
    assert_eq!(column(&volume), [1, 2, 3, 4, 4, 6, 7, 8, 9, 10, 11, 12].map(f64::from));
    assert_warns(&volume, "from number 5");

    folder.write("scan2_z3_ch0.tif", byte_pages(&[[3, 2]]));
    assert_refused(folder.0.path(), "slice 3: it has another size or type");
    folder.write("title.png", "");
    folder.write("end.png", "");
    assert_eq!(kind_of(folder.0.path()), None);

    let slides = Folder::new();
    for number in 1..=4 {
        slides.write(&format!("{number}.tif"), byte_pages(&[[4, 3]]));
    }
    assert_eq!(kind_of(slides.0.path()), None);
}

#[test]
fn damaged_stacks_are_refused() {
    let short = tiff(0..3, "ImageJ=1.54\nimages=4\nslices=4\n");
    assert_refused(&Folder::new().write("a.tif", short), "3 of the 4 pages");
    assert_survives("a.tif", &tiff(0..3, ""));
    assert_survives("a.tif", &tiff(0..3, r#"{"shape": [3, 1, 2, 3], "axes": "ZCYX"}"#));
    assert_survives("a.tif", &tiff(0..3, &ome(r#"<TiffData PlaneCount="3"/>"#)));
    assert_survives("a.tif", &imagej_with_one_directory(4));
}
