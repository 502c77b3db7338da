//! Expected corners are worked out by hand, from each system's own conventions.

mod damage;
mod equalizer;
mod eyes;
mod ndisplay;
mod others;
mod samples;
mod sgct;

use std::path::{Path, PathBuf};

use glam::DVec3;

use crate::{Projection, Reading, Site, SiteError, Viewport};

/// A folder that goes when the test ends.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}

/// Other systems' real files, if they lie beside the repository.
pub fn samples() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/foreign");
    if !folder.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    }
    Some(folder)
}

/// The file has no extension, so its contents tell its format.
fn try_read(contents: impl AsRef<[u8]>) -> Result<Reading, SiteError> {
    Reading::of(&Folder::new().write("room", contents))
}

#[track_caller]
fn read(contents: impl AsRef<[u8]>) -> Reading {
    let reading = try_read(contents).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(Site::parse("written", &reading.site.to_toml()).unwrap(), reading.site);
    reading
}

/// Lower left, lower right and upper left.
#[track_caller]
fn assert_corners(viewport: &Viewport, expected: [[f64; 3]; 3]) {
    let Projection::Flat(screen) = viewport.projection else { panic!("{viewport:?} is curved") };
    let is_right =
        screen.corners().iter().zip(expected).all(|(found, wanted)| found.abs_diff_eq(DVec3::from(wanted), 1e-6));
    assert!(is_right, "{screen:?} is not {expected:?}");
}

#[track_caller]
fn assert_says(lines: &[String], words: &str) {
    assert!(lines.iter().any(|line| line.contains(words)), "{lines:#?} lacks {words:?}");
}

/// Each case replaces the first of something in `text`, and gives a part of the error.
#[track_caller]
fn assert_errors(text: &str, cases: &[(&str, &str, &str)]) {
    for (from, to, expected) in cases {
        assert!(text.contains(from), "{from}");
        let error = try_read(text.replacen(from, to, 1)).expect_err(to).to_string();
        assert!(error.contains(&format!("room, {expected}")), "{error}");
    }
}

fn rect(viewport: &Viewport) -> [u32; 4] {
    viewport.rect.into()
}

/// A view from 45 degrees left to 0 and from 0 up to 45, at a distance of 2, has the corners (-2, 0, -2), (0, 0, -2)
/// and (-2, 2, -2). These are where 90 degrees of yaw to the right, of pitch, of roll to the right, and of all three
/// take them.
const TURNED: [([f64; 3], [[f64; 3]; 3]); 4] = [
    ([90.0, 0.0, 0.0], [[2.0, 0.0, -2.0], [2.0, 0.0, 0.0], [2.0, 2.0, -2.0]]),
    ([0.0, 90.0, 0.0], [[-2.0, 2.0, 0.0], [0.0, 2.0, 0.0], [-2.0, 2.0, 2.0]]),
    ([0.0, 0.0, 90.0], [[0.0, 2.0, -2.0], [0.0, 0.0, -2.0], [2.0, 2.0, -2.0]]),
    ([90.0, 90.0, 90.0], [[-2.0, 2.0, 0.0], [0.0, 2.0, 0.0], [-2.0, 2.0, 2.0]]),
];
