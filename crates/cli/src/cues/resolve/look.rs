//! The keys that say how an item is coloured, and what is drawn of a volume.

use cyclorama::graph::{Color, Coloring, Isosurface, Slice, VolumeLook};
use glam::DVec3;
use toml::Spanned;

use super::{Checker, syntax};

const SLICE_FORMS: &str =
    "expected a slice such as { z = \"40%\" }, { z = 12.5 } or { normal = [1, 1, 0], point = [0, 0, 10] }";

impl Checker<'_> {
    pub(super) fn coloring(&mut self, written: &syntax::Item) -> Coloring {
        let mut coloring = Coloring::default();
        coloring.range = self.numbers(&written.range, "[low, high]");
        coloring.log = written.log;
        coloring.legend = written.legend;
        if let Some(key) = &written.range {
            self.check(key, coloring.check());
        }
        coloring.map = written.colormap.as_ref().and_then(|key| self.check(key, key.get_ref().parse()));
        coloring
    }

    pub(super) fn volume_look(&mut self, written: &syntax::Item) -> VolumeLook {
        let mut look = VolumeLook::default();
        look.cloud = written.cloud;
        if let Some(key) = &written.opacities {
            let point = |point: &Vec<f64>| <[f64; 2]>::try_from(&point[..]).map(|[at, opacity]| (at, opacity as f32));
            let points = key.get_ref().iter().map(point).collect::<Result<_, _>>();
            let form = "expected shares of the window with their opacities, as in [[0.2, 0], [1, 0.5]]";
            look.opacities = self.check(key, points.map_err(|_| form)).unwrap_or_default();
            if self.check(key, look.check()).is_none() {
                look.opacities.clear();
            }
        }
        look.slices = written.slices.iter().filter_map(|slice| self.slice(slice)).collect();
        look.isosurfaces = written.isosurfaces.iter().filter_map(|isosurface| self.isosurface(isosurface)).collect();

        let last_slice = written.slices.last().map(Spanned::span);
        if let Some(span) = written.isosurfaces.last().map(Spanned::span).or(last_slice) {
            let key = Spanned::new(span, ());
            self.check(&key, look.check());
            if written.maximum {
                self.note(&key, "a volume that shows its maximum cannot have slices or isosurfaces");
            }
        }
        look
    }

    fn slice(&mut self, table: &Spanned<syntax::Slice>) -> Option<Slice> {
        let syntax::Slice { x, y, z, normal, point, share } = table.get_ref();
        let axes = [x, y, z].into_iter().enumerate().filter_map(|(axis, place)| Some((axis, place.as_ref()?)));
        let slice = match (&Vec::from_iter(axes)[..], normal, point, share) {
            (&[(axis, place)], None, None, None) => slice_across(axis, &place.to_string()),
            ([], Some(_), Some(_), None) => {
                Some(Slice::through(self.numbers(normal, "[x, y, z]")?, self.numbers(point, "[x, y, z]")?))
            }
            ([], Some(_), None, _) => {
                let share = self.number(share, 0.0..=1.0).unwrap_or(Slice::default().share);
                Some(Slice::at_share(self.numbers(normal, "[x, y, z]")?, share))
            }
            _ => None,
        };
        let slice = self.check(table, slice.ok_or(SLICE_FORMS))?;
        self.check(table, slice.check().map(|()| slice))
    }

    fn isosurface(&mut self, table: &Spanned<syntax::Isosurface>) -> Option<Isosurface> {
        let written = table.get_ref();
        let mut isosurface = Isosurface::at(written.value);
        if let Some([red, green, blue, alpha]) = self.color(&written.color) {
            isosurface.color = Some([red, green, blue]);
            isosurface.opacity = f32::from(alpha) / 255.0;
        }
        if let Some(opacity) = self.number(&written.opacity, 0.0..=1.0) {
            isosurface.opacity = opacity as f32;
        }
        self.check(table, isosurface.check().map(|()| isosurface))
    }
}

/// A slice across the axis with that place among X, Y and Z. `place` is a coordinate, or a share such as `40%`.
pub fn slice_across(axis: usize, place: &str) -> Option<Slice> {
    let normal = DVec3::AXES[axis];
    Some(match place.trim().strip_suffix('%') {
        Some(percent) => Slice::at_share(normal.into(), percent.trim().parse::<f64>().ok()? / 100.0),
        None => Slice::through(normal.into(), (normal * place.trim().parse::<f64>().ok()?).into()),
    })
}

/// Reads a colour such as `#ffc040`, or `#00000080` with its alpha.
pub fn parse_color(text: &str) -> Option<Color> {
    let is_color =
        |digits: &&str| matches!(digits.len(), 6 | 8) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let digits = text.strip_prefix('#').filter(is_color)?;
    u32::from_str_radix(&format!("{digits:f<8}"), 16).ok().map(u32::to_be_bytes)
}
