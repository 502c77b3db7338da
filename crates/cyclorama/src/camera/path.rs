//! The camera paths of Equalizer's eqPly: a rotation of the model, then keys of `frames x y z u v w`. A recording has
//! the same numbers, after comments that say what they are measured from.

use std::io;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};

pub(super) const MAX_BYTES: u64 = 64 << 20;
const MAX_NUMBER: f64 = 1e9;

/// A recording's first line, before its version.
pub(super) const VERSION_LINE: &str = "# Cyclorama recording, version";
pub(super) const VERSION: u32 = 1;
/// The line of a recording that gives [`CameraPath::framed`], before its six numbers.
pub(super) const FRAMED_LINE: &str = "# Framed box:";

#[derive(Debug, thiserror::Error)]
#[error("cannot read the camera path {}: {cause}", path.display())]
pub(crate) struct PathError {
    path: PathBuf,
    cause: ParseError,
}

#[derive(Debug, thiserror::Error)]
enum ParseError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("line {line}: a recording begins inside the path; join only its keys to another")]
    LateHeader { line: usize },
    #[error("line {line}: this release reads version {VERSION}, not {found:.20}")]
    OtherVersion { line: usize, found: String },
    #[error("line {line}: expected a box's least corner and then its greatest")]
    BadBox { line: usize },
    #[error("line {line}: expected a number within a billion, with a point for decimals, but found {found:?}")]
    BadNumber { line: usize, found: String },
    #[error("it has no key; it needs three angles, and then groups of \"frames x y z u v w\"")]
    NoKey,
}

/// A path, and how many numbers followed its last whole key.
#[derive(Debug)]
struct Parsed {
    path: CameraPath,
    left_over: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Key {
    frame: u64,
    position: DVec3,
    degrees: DVec3,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CameraPath {
    /// Whether places are measured from the head at rest, as a recording's are, and not from the room's origin.
    pub is_from_head: bool,
    /// The box in the scene's coordinates by which the scene is centred and scaled, in place of its whole box.
    pub framed: Option<[DVec3; 2]>,
    model_degrees: DVec3,
    /// There is at least one key, and their frames rise.
    keys: Vec<Key>,
}

impl CameraPath {
    pub fn load(path: &Path) -> Result<Self, PathError> {
        let in_file = |cause| PathError { path: path.to_owned(), cause };
        let text = cyclorama_files::read_text(path, MAX_BYTES).map_err(|cause| in_file(cause.into()))?;
        let Parsed { path: parsed, left_over } = Self::parse(&text).map_err(in_file)?;
        if left_over > 0 {
            tracing::warn!("{}: the last {left_over} numbers are not a whole key, and are ignored", path.display());
        }
        Ok(parsed)
    }

    fn parse(text: &str) -> Result<Parsed, ParseError> {
        // Gather the numbers, and what a recording's comments say.
        let mut numbers = Vec::new();
        let mut is_from_head = false;
        let mut framed = None;
        for (line, text) in (1..).zip(text.lines().map(str::trim)) {
            if let Some(version) = text.strip_prefix(VERSION_LINE).map(str::trim) {
                if !numbers.is_empty() {
                    return Err(ParseError::LateHeader { line });
                }
                if version.parse() != Ok(VERSION) {
                    return Err(ParseError::OtherVersion { line, found: version.to_owned() });
                }
                is_from_head = true;
            } else if let Some(corners) = text.strip_prefix(FRAMED_LINE) {
                framed = Some(parse_box(corners).ok_or(ParseError::BadBox { line })?);
            } else {
                let before_comment = text.split('#').next().unwrap_or_default();
                for word in before_comment.split_whitespace() {
                    numbers.push(parse_number(word, line)?);
                }
            }
        }

        // After the model's three angles, each group of seven is a key.
        let (groups, left_over) = numbers.get(3..).unwrap_or_default().as_chunks::<7>();
        if groups.is_empty() {
            return Err(ParseError::NoKey);
        }
        let mut keys = Vec::new();
        let mut frame = 0;
        for &[frames, x, y, z, u, v, w] in groups {
            frame += (frames as u64).max(1);
            keys.push(Key { frame, position: DVec3::new(x, y, z), degrees: DVec3::new(u, v, w) });
        }
        let path = Self { is_from_head, framed, model_degrees: DVec3::from_slice(&numbers), keys };
        Ok(Parsed { path, left_over: left_over.len() })
    }

    /// The first key's count is no pause: eqPly starts just after it, or on it if its count is 1.
    fn first_frame(&self) -> u64 {
        let first_key = self.keys[0].frame;
        if first_key == 1 || self.keys.len() == 1 { first_key } else { first_key + 1 }
    }

    /// How many frames one loop has.
    pub fn frames(&self) -> u64 {
        self.keys[self.keys.len() - 1].frame + 1 - self.first_frame()
    }

    /// Where the centred and scaled scene is, from the room's origin or from the head.
    pub fn room_from_unit(&self, frame: u64) -> DAffine3 {
        let frame = self.first_frame() + frame % self.frames();
        let next = self.keys.partition_point(|key| key.frame < frame);
        let from = self.keys[next.saturating_sub(1)];
        let to = self.keys[next];
        let along = (frame - from.frame) as f64 / (to.frame - from.frame).max(1) as f64;
        let [u, v, w] = from.degrees.lerp(to.degrees, along).to_array();
        let turn = |[x, y, z]: [f64; 3]| {
            let [x, y, z] = [x, y, z].map(f64::to_radians);
            DAffine3::from_rotation_x(x) * DAffine3::from_rotation_y(y) * DAffine3::from_rotation_z(z)
        };
        turn([-v, u, w])
            * DAffine3::from_translation(from.position.lerp(to.position, along))
            * turn(self.model_degrees.into())
    }
}

fn parse_number(word: &str, line: usize) -> Result<f64, ParseError> {
    match word.parse::<f64>() {
        Ok(number) if number.abs() <= MAX_NUMBER => Ok(number),
        _ => Err(ParseError::BadNumber { line, found: word.chars().take(20).collect() }),
    }
}

fn parse_box(text: &str) -> Option<[DVec3; 2]> {
    let numbers = text.split_whitespace().map(|word| word.parse().ok().filter(|number: &f64| number.abs() < 1e100));
    let numbers: [f64; 6] = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let [min, max] = [&numbers[..3], &numbers[3..]].map(DVec3::from_slice);
    // The scene is scaled by the inverse of the longest side.
    let longest = (max - min).max_element();
    (min.cmple(max).all() && (longest == 0.0 || longest > 1e-100)).then_some([min, max])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> CameraPath {
        CameraPath::parse(text).unwrap().path
    }

    #[test]
    fn keys_are_interpolated_and_loop() {
        let path = parse("0 0 0\n1 0 0 -4 0 0 0\n4 0 0 -2 0 0 0\n7 7");
        assert_eq!([0, 1, 4, 5].map(|frame| path.room_from_unit(frame).translation.z), [-4.0, -3.5, -2.0, -4.0]);
        let late = parse("0 0 0  100 0 0 -4 0 0 0  4 0 0 -2 0 0 0");
        assert_eq!((late.frames(), late.room_from_unit(0).translation.z), (4, -3.5));
        assert_eq!(parse("0 0 0  50 1 2 3 0 0 0").room_from_unit(77).translation, DVec3::new(1.0, 2.0, 3.0));
    }

    #[test]
    fn u_turns_about_y_and_v_backwards_about_x_after_the_move() {
        let place = |text: &str| parse(text).room_from_unit(0).transform_point3(DVec3::X);
        assert!(place("0 0 90  1 0 0 -2  90 0 0").abs_diff_eq(DVec3::new(-2.0, 1.0, 0.0), 1e-9));
        assert!(place("0 0 0  1 0 0 -2  0 90 0").abs_diff_eq(DVec3::new(1.0, -2.0, 0.0), 1e-9));
    }

    #[test]
    fn files_from_windows_read_alike_and_faults_are_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}0\t0 0 # upright\r\n1 0 0 -2.5 0 0 0\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(CameraPath::load(file.path()).unwrap(), parse("0 0 0 1 0 0 -2.5 0 0 0"));
        }
        let faults = [
            ("", "no key"),
            ("0 0 0\n1 0 0 -2,5 0 0 0", "line 2"),
            ("nan", "\"nan\""),
            ("# Cyclorama recording, version 2\n", "reads version 1, not 2"),
            ("0 0 0\n# Cyclorama recording, version 1\n", "line 2: a recording begins inside"),
            ("# Framed box: 0 0 0 1 1 -1\n", "least corner"),
        ];
        for (text, cause) in faults {
            assert!(CameraPath::parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn a_damaged_path_is_refused_or_gives_finite_places() {
        let read = |bytes: Vec<u8>| CameraPath::parse(&String::from_utf8_lossy(&bytes)).ok();
        let damaged = cyclorama_testbed::damaged(b"0 0 90\n1 0 0 -4 0 0 0\n4 0 0 -2 10 20 30\n").take(3000);
        let paths: Vec<_> = damaged.filter_map(read).collect();
        assert!((500..2500).contains(&paths.len()), "{}", paths.len());
        for Parsed { path, .. } in paths {
            assert!([0, 1, path.frames() - 1, u64::MAX].iter().all(|&frame| path.room_from_unit(frame).is_finite()));
        }
    }
}
