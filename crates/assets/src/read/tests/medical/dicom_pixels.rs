//! The values of DICOM slices, in each transfer syntax.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::dicom_file::*;
use super::*;
use crate::volume::{Appearance, PreparedVolume, Preset, Stored};

const PIXELS: [i16; 6] = [-1000, -1, 0, 1, 300, 2047];
// These two are those pixels as OpenJPEG and libjpeg-turbo compress them.
const JPEG_2000: &str = "\
    /0//UQApAAAAAAADAAAAAgAAAAAAAAAAAAAAAwAAAAIAAAAAAAAAAAABjwEB/1IADAAAAAEAAAQEAAH/XAAEQID/kAAKAAAAAAAa\
    AAH/k8D+QgAT8yoPN/kuq//Z";
const LOSSLESS_JPEG: &str = "\
    /9j/4AAQSkZJRgABAQAAAQABAAD/wwALEAACAAMBAREA/8QAGAAAAgMAAAAAAAAAAAAAAAAAAQoJCw//2gAIAQEAAQAA3wYfnL9M\
    ld2n/9k=";

fn volume_of(slice: Dicom) -> Volume {
    open(&Folder::new().write("a.dcm", slice.file()))
}

/// The same slice in each syntax that can be read.
fn files() -> Vec<Vec<u8>> {
    let plain = Dicom::slice(0.0, 0).pixels(&PIXELS);
    let mut files = Vec::from([IMPLICIT, EXPLICIT, BIG_ENDIAN, DEFLATED].map(|syntax| plain.file_in(syntax)));
    files.push(plain.elements(IMPLICIT));

    let mut rle = [2, 64, 72].map(u32::to_le_bytes).concat();
    rle.resize(64, 0);
    rle.extend([1, 0xfc, 0xff, 255, 0, 1, 1, 7, 5]);
    rle.extend(PIXELS.map(|pixel| pixel as u8));
    let mut jpeg_ls = Vec::new();
    jpegls::encode(&PIXELS.map(|pixel| pixel as u16), 3, 2, &mut jpeg_ls).unwrap();
    let [lossless, jpeg_2000] = [LOSSLESS_JPEG, JPEG_2000].map(|text| BASE64_STANDARD.decode(text).unwrap());
    for (ending, stream) in [("5", rle), ("4.70", lossless), ("4.80", jpeg_ls), ("4.90", jpeg_2000)] {
        let fragments = [&stream[..10], &stream[10..]];
        files.push(plain.clone().fragments(&fragments).file_in(&format!("{IMPLICIT}.{ending}")));
    }
    files
}

#[test]
fn every_syntax_gives_the_same_values() {
    for (index, file) in files().into_iter().enumerate() {
        assert_eq!(values(&open(&Folder::new().write("slice", file))), PIXELS.map(f64::from), "file {index}");
    }
}

#[test]
fn bits_are_masked_and_white_zeros_inverted() {
    let twelve_bits = Dicom::slice(0.0, 0).short(BITS_STORED, 12).pixels(&[0x7fff, 0x1001, 0x800, 0, 0, 0]);
    assert_eq!(values(&volume_of(twelve_bits.clone()))[..3], [-1.0, 1.0, -2048.0]);
    let unsigned = twelve_bits.short(0x0028_0103, 0);
    assert_eq!(values(&volume_of(unsigned.clone()))[..3], [4095.0, 1.0, 2048.0]);
    assert_eq!(values(&volume_of(unsigned.text(0x0028_0004, "MONOCHROME1")))[..3], [0.0, 4094.0, 2047.0]);
}

#[test]
fn a_ct_has_hounsfield_units_without_its_padding_and_is_shown_as_a_ct() {
    let ct =
        Dicom::slice(0.0, 0).text(MODALITY, "CT").text(INTERCEPT, -1024).pixels(&[-2000, 24, 1024, 2024, 900, 950]);
    let padded = ct.clone().short(0x0028_0120, -2000_i16 as u16);
    let volume = volume_of(padded.clone());
    assert_eq!(values(&volume)[1..4], [-1000.0, 0.0, 1000.0]);
    assert_eq!(volume.shape.range, [-1000.0, 1000.0]);
    assert_eq!(volume.shape.stored, Stored::U16);
    assert_eq!(volume.missing, Some(volume.stored(0)));
    assert_eq!(volume_of(padded.text(SLOPE, 0.5)).shape.range, [-1012.0, -12.0]);
    assert_eq!(volume_of(ct.clone().short(0x0028_0120, 1024)).missing, None);

    let transfer = |volume| PreparedVolume::from_volume(volume, &Appearance::default(), &|_| ()).unwrap().transfer;
    assert_eq!(transfer(volume), Preset::Ct.transfer([0.0, 1.0]));
    assert_ne!(transfer(volume_of(ct.text(MODALITY, "MR"))), Preset::Ct.transfer([0.0, 1.0]));
}

#[test]
fn what_cannot_be_read_is_refused_by_its_cause() {
    let slice = || Dicom::slice(0.0, 0);
    let nested = (0..40).fold(Dicom::default(), |inner, _| Dicom::default().items(0x0040_a730, [inner]));
    let huge = slice().short(ROWS, 16_000).short(COLUMNS, 16_000);
    let cases = [
        (slice().fragments(&[&[0; 4]]).file_in("1.2.840.10008.1.2.4.201"), "High-Throughput JPEG 2000"),
        (slice().short(0x0028_0002, 3).file(), "colour picture"),
        (slice().text(IMAGE_TYPE, "ORIGINAL\\MOSAIC").file(), "dcm2niix"),
        (slice().text(FRAMES, 2_000_000_000).file(), "too many frames"),
        (slice().items(0x0040_a730, [nested]).file(), "nested sequences"),
        (huge.file(), "truncated"),
        (huge.fragments(&[&[0; 4]]).file_in("1.2.840.10008.1.2.4.90"), "too many pixels"),
        (b"<html>".to_vec(), "does not start as a DICOM file"),
    ];
    for (file, cause) in cases {
        assert_refused(&Folder::new().write("a.dcm", file), cause);
    }
}

#[test]
fn a_jpeg_2000_stream_of_countless_code_blocks_is_not_decoded() {
    let mut stream = BASE64_STANDARD.decode(JPEG_2000).unwrap();
    for offset in [8, 12, 24, 28] {
        stream[offset..offset + 4].copy_from_slice(&512_u32.to_be_bytes());
    }
    let coding_style = memchr::memmem::find(&stream, &[0xff, 0x52]).unwrap();
    stream[coding_style + 10..coding_style + 12].fill(0);
    let slice = Dicom::slice(0.0, 0).short(ROWS, 512).short(COLUMNS, 512).fragments(&[&stream]);
    assert_refused(&Folder::new().write("a.dcm", slice.file_in("1.2.840.10008.1.2.4.90")), "JPEG 2000");
}

#[test]
fn damaged_files_are_refused() {
    files().iter().for_each(|file| assert_survives("a.dcm", file));
}
