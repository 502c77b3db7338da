//! From single values of the file to checked ones.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use glam::{DVec3, UVec2};
use toml::Spanned;

use super::Fault;
use super::syntax::{Key, List};
use crate::Angles;
use crate::site::{MAX_METRES, is_near};

const MAX_NAME_BYTES: usize = 100;

pub fn fault<T>(at: &Spanned<T>, message: impl Into<String>) -> Fault {
    Fault::new(at.span(), message)
}

/// Names become folders and appear in logs.
pub fn check_names<'a>(kind: &str, names: impl Iterator<Item = &'a Spanned<String>>) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for written in names {
        let name = written.get_ref();
        let unfit = |c: char| c.is_control() || c == '/' || c == '\\';
        if matches!(name.trim(), "" | "." | "..") || name.len() > MAX_NAME_BYTES || name.contains(unfit) {
            let rule = format!("it needs 1 to {MAX_NAME_BYTES} bytes, with no slash, and is not \".\" or \"..\"");
            return Err(fault(written, format!("{name:?} cannot name a {kind}: {rule}")));
        }
        if !seen.insert(name) {
            return Err(fault(written, format!("two {kind}s are named \"{name}\"")));
        }
    }
    Ok(())
}

pub fn size(written: &List<u32>, whose: &str, most: u32) -> Result<UVec2, Fault> {
    let size = UVec2::from(list(written, "[width, height]")?);
    if size.min_element() == 0 || size.max_element() > most {
        return Err(fault(written, format!("each side of {whose} needs 1 to {most} pixels")));
    }
    Ok(size)
}

pub fn number(key: &Key<f64>, range: RangeInclusive<f64>, rule: &str) -> Result<Option<f64>, Fault> {
    let checked =
        |key: &Spanned<f64>| Some(*key.get_ref()).filter(|of| range.contains(of)).ok_or_else(|| fault(key, rule));
    key.as_ref().map(checked).transpose()
}

pub fn angles(key: &Key<Angles>) -> Result<Angles, Fault> {
    let Some(written) = key else { return Ok(Angles::default()) };
    let Angles { yaw, pitch, roll } = *written.get_ref();
    if [yaw, pitch, roll].iter().all(|degrees| degrees.abs() <= 720.0) {
        return Ok(*written.get_ref());
    }
    Err(fault(written, "an angle is a number of degrees from -720 to 720"))
}

pub fn place(key: &Option<List<f64>>) -> Result<Option<DVec3>, Fault> {
    key.as_ref().map(point).transpose()
}

pub fn point(written: &List<f64>) -> Result<DVec3, Fault> {
    let point = DVec3::from(list(written, "[x, y, z]")?);
    if is_near(point) {
        return Ok(point);
    }
    Err(fault(written, format!("a coordinate must be a number of metres within {MAX_METRES} of the origin")))
}

pub fn list<T: Copy, const N: usize>(written: &List<T>, form: &str) -> Result<[T; N], Fault> {
    let numbers = written.get_ref().as_slice();
    numbers.try_into().map_err(|_| fault(written, format!("expected {N} numbers, {form}, but found {}", numbers.len())))
}
