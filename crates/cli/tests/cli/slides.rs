//! The pages of PDF files, against poppler's.

use image::RgbImage;
use image::imageops::{blur, crop_imm};

use crate::support::Room;

/// Two screens with a bezel between them that hides 40 pixels: a wall of 1280 by 720.
const SITE: &str = "version = 1
node = [{ name = 'a' }]
[[display]]
name = 'left'
node = 'a'
size = [620, 720]
screen = { lower_left = [-0.64, -0.36, -1], lower_right = [-0.02, -0.36, -1], upper_left = [-0.64, 0.36, -1] }
[[display]]
name = 'right'
node = 'a'
size = [620, 720]
screen = { lower_left = [0.02, -0.36, -1], lower_right = [0.64, -0.36, -1], upper_left = [0.02, 0.36, -1] }
";
/// The built-in fonts of two programs differ, so this one's only letter is drawn by the file.
const FONT: &str = "<< /Type /Font /Subtype /Type3 /FontBBox [0 0 10 10] /FontMatrix [0.1 0 0 0.1 0 0] /FirstChar 97 \
                    /LastChar 97 /Widths [10] /Encoding << /Differences [97 /a] >> /CharProcs << /a 3 0 R >> >>";
const LETTER: &str = "10 0 d0 1 0 m 5 9 l 9 0 l 7 0 l 5 5 l 3 0 l f";
const SHAPES: &str = "0.1 0.3 0.7 rg 0 300 640 60 re f  1 0.5 0 RG 4 w 40 40 m 200 400 400 -100 600 250 c S \
                      BT /F 30 Tf 0 g 40 200 Td (aaaaaaaa) Tj ET  /Half gs 0 0.8 0 rg 200 100 m 500 330 l 560 60 l f";
/// Lines that are one pixel of the wall wide.
const HAIRLINES: &str = "0 g 50 0 0.5 360 re 51 0 0.5 360 re 0 100 480 0.5 re f";

/// A file whose pages have these widths and contents, and a height of 360.
pub fn pdf(pages: &[(u32, &str)]) -> String {
    let stream = |content: &str| format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len());
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Count {} /Kids [{kids}] >>", pages.len()),
        stream(LETTER),
    ];
    for (width, content) in pages {
        let resources = format!("<< /Font << /F {FONT} >> /ExtGState << /Half << /ca 0.5 >> >> >>");
        let keys = format!("/MediaBox [0 0 {width} 360] /Resources {resources} /Contents {} 0 R", objects.len() + 2);
        objects.extend([format!("<< /Type /Page /Parent 2 0 R {keys} >>"), stream(content)]);
    }

    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1);
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size {} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", objects.len() + 1, file.len())
}

fn with_slides() -> Room {
    let room = Room::new();
    room.write("site.toml", SITE);
    room.write("talk.pdf", pdf(&[(640, SHAPES), (480, HAIRLINES)]));
    room
}

#[test]
fn a_page_is_within_30_db_of_popplers() {
    let room = with_slides();
    if !room.run_tool("pdftoppm", "-r 144 -png -singlefile talk.pdf expected") {
        return;
    }
    room.render("out", "talk.pdf --site site.toml");
    for (display, left) in [("left", 0), ("right", 660)] {
        let expected = crop_imm(&room.picture("expected.png"), left, 0, 620, 720).to_image();
        let [found, expected]: [RgbImage; 2] =
            [room.picture(&format!("out/{display}/00000.png")), expected].map(|picture| blur(&picture, 1.0));
        let errors = Vec::from_iter(std::iter::zip(found.iter(), expected.iter()).map(|(a, b)| a.abs_diff(*b)));
        let mean_square = errors.iter().map(|&error| f64::from(error).powi(2)).sum::<f64>() / errors.len() as f64;
        let decibels = 10.0 * (255.0 * 255.0 / mean_square).log10();
        let worst = errors.into_iter().max().unwrap();
        assert!(decibels > 30.0 && worst < 48, "{display}: {decibels} dB, and a pixel is {worst} off");
    }
}

#[test]
fn a_chosen_page_is_drawn_on_white_with_the_very_pixels_of_the_wall() {
    let room = with_slides();
    room.render("out", "talk.pdf --page 2 --site site.toml");
    for (x, y, pixel) in room.picture("out/left/00000.png").enumerate_pixels() {
        let is_black = x < 160 || x == 260 || x == 262 || y == 519;
        assert_eq!(pixel.0, [if is_black { 0 } else { 255 }; 3], "{x}, {y}");
    }

    assert_eq!(room.run("inspect talk.pdf --json")[0].trim(), r#"{"pages":2,"size":[640,360]}"#);
    let output = room.output("render talk.pdf --page 3");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("talk.pdf: it has no page 3"), "{message}");
}
