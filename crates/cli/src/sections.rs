//! The sections that the viewer's options ask for.

use clap::Args;
use cyclorama::graph::Section;
use cyclorama::tools::Cut;
use cyclorama::{Angles, Error};
use glam::DVec3;

/// No coordinate is as large as this.
const MAX_COORDINATE: f64 = 1e14;

#[derive(Args)]
#[command(next_help_heading = "Sections")]
pub struct SectionOptions {
    /// Hide what lies beyond a plane: x=0 hides where x is greater, and -x=0 where it is less; also y and z. These are the
    /// scene's coordinates, with y up and in metres unless --units says otherwise. May be given several times
    #[arg(long, value_name = "AXIS=PLACE", value_parser = parse_plane, allow_hyphen_values = true)]
    section: Vec<Cut>,
    /// Hide what lies outside the box with these two corners, in the same coordinates
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = parse_box, allow_hyphen_values = true)]
    section_box: Option<Cut>,
}

impl SectionOptions {
    /// Fails if there are more planes than can be drawn.
    pub fn check(&self) -> Result<(), Error> {
        let count = self.section.len() + 6 * usize::from(self.section_box.is_some());
        if count > Section::MAX_PLANES {
            let most = Section::MAX_PLANES;
            return Err(format!("the sections have {count} planes, and may have at most {most}; a box has 6").into());
        }
        Ok(())
    }

    /// The sections, with the box last. A plane's point, by which the tools hold it, is the nearest to the scene's `middle`.
    pub fn cuts(&self, middle: DVec3) -> Vec<Cut> {
        let centred = |&cut: &Cut| match cut {
            Cut::Plane { point, normal } => Cut::Plane { point: point + middle.reject_from_normalized(normal), normal },
            Cut::Box { .. } => cut,
        };
        self.section.iter().chain(&self.section_box).map(centred).collect()
    }
}

fn parse_coordinate(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|coordinate: &f64| coordinate.abs() < MAX_COORDINATE)
}

fn parse_plane(text: &str) -> Result<Cut, &'static str> {
    const EXPECTED: &str = "expected an axis and a number, as in x=0, y=1.5 or -z=2";
    let (side, place) = text.split_once('=').ok_or(EXPECTED)?;
    let (sign, name) = side.trim().strip_prefix('-').map_or((1.0, side.trim()), |name| (-1.0, name));
    let axis = ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(name)).ok_or(EXPECTED)?;
    let axis = DVec3::AXES[axis];
    Ok(Cut::Plane { point: axis * parse_coordinate(place).ok_or(EXPECTED)?, normal: axis * sign })
}

fn parse_box(text: &str) -> Result<Cut, &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(parse_coordinate).collect();
    let Some(&[x0, y0, z0, x1, y1, z1]) = numbers.as_deref() else {
        return Err("expected the six coordinates of two corners, as in -1,0,-1,1,2,1");
    };
    let one = DVec3::new(x0, y0, z0);
    let other = DVec3::new(x1, y1, z1);
    if one.cmpeq(other).any() {
        return Err("the corners must differ along every axis");
    }
    Ok(Cut::Box { center: one.midpoint(other), size: (one - other).abs(), orientation: Angles::default() })
}
