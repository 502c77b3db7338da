//! What a survey's points can be coloured by.

use super::classes;
use super::point::Point;
use super::tally::{Extremes, Ranges, Tally};
use crate::model::Mesh;
use crate::{Channel, Class, Field, FieldRanges, Location};

/// The colour of a point that has none, in a survey whose other points do.
const GREY: [u8; 4] = [160, 160, 160, 255];
/// At each end of a field's range, one value in this many may be an outlier.
const OUTLIERS_ONE_IN: usize = 200;
/// Outliers are left out of the usual range only if they would make it this many times as wide.
const MIN_OUTLIER_STRETCH: f32 = 2.0;

/// Those attributes that differ from point to point. Writers fill the others with zeros or with some other constant.
pub(crate) struct Attributes {
    /// How far colours are shifted down to make 8 bits, if there are colours.
    color_shift: Option<u32>,
    /// The fields, in their order.
    pub(super) quantities: Vec<Quantity>,
    classes: Vec<Class>,
    /// What the file's heights have been multiplied by.
    height_scale: f64,
}

/// What a field holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Intensity,
    Class,
    Height,
}

impl Attributes {
    pub(super) fn of(ranges: &Ranges, height_scale: f64) -> Self {
        let has_colors = std::iter::zip(ranges.least_color, ranges.greatest_color).any(|(least, most)| least < most);
        // LAS asks for 16 bits, and many programs write 8.
        let color_shift = if ranges.greatest_color.iter().all(|&part| part < 256) { 0 } else { 8 };
        let classes = (0..=u8::MAX).filter(|&class| ranges.has_class[usize::from(class)]);
        let classes = Vec::from_iter(classes.map(classes::class));
        let quantities = [
            (ranges.intensity.least < ranges.intensity.greatest).then_some(Quantity::Intensity),
            (classes.len() > 1).then_some(Quantity::Class),
            (ranges.z.least < ranges.z.greatest).then_some(Quantity::Height),
        ];
        let quantities = quantities.into_iter().flatten().collect();
        Self { color_shift: has_colors.then_some(color_shift), quantities, classes, height_scale }
    }

    fn fields(&self) -> Vec<Field> {
        let named = |name| Field::new(name, Location::Points, 1);
        let field = |quantity: &Quantity| match quantity {
            Quantity::Intensity => named("intensity"),
            Quantity::Class => Field { classes: self.classes.clone(), ..named("class") },
            Quantity::Height => named("height"),
        };
        self.quantities.iter().map(field).collect()
    }

    /// A few reflectors or birds would otherwise leave all other points one colour.
    pub(super) fn fields_with_usual_ranges(&self, tally: &Tally) -> Vec<Field> {
        let ranges = self.field_ranges(&tally.drawn);
        let mut fields = self.fields();
        for (index, field) in fields.iter_mut().enumerate().filter(|(_, field)| field.classes.is_empty()) {
            let mut sample = self.values(self.quantities[index], &tally.sample);
            sample.retain(|value| value.is_finite());
            sample.sort_by(f32::total_cmp);
            let tail = sample.len() / OUTLIERS_ONE_IN;
            let Some(all) = ranges.get(Channel { field: index, component: None }).filter(|_| tail > 0) else {
                continue;
            };
            let [low, high] = [sample[tail], sample[sample.len() - 1 - tail]];
            let has_outliers = low < high && all.greatest - all.least > MIN_OUTLIER_STRETCH * (high - low);
            field.usual_range = has_outliers.then_some([low, high]);
        }
        fields
    }

    /// The ranges of the fields, given those of all points.
    pub(super) fn field_ranges(&self, ranges: &Ranges) -> FieldRanges {
        let list = |Extremes { least, greatest, least_positive }, scale: f64| {
            Vec::from([least, greatest, least_positive].map(|value| (value / scale) as f32))
        };
        let telling_values = |quantity: &Quantity| match quantity {
            Quantity::Intensity => list(ranges.intensity, 1.0),
            Quantity::Class => self.classes.iter().map(|class| class.value.into()).collect(),
            Quantity::Height => list(ranges.z, self.height_scale),
        };
        let mesh = Mesh { values: self.quantities.iter().map(telling_values).collect(), ..Mesh::default() };
        FieldRanges::of(&self.fields(), &[mesh])
    }

    pub(super) fn default_field(&self) -> Option<usize> {
        let find = |wanted| self.quantities.iter().position(|&quantity| quantity == wanted);
        if self.color_shift.is_some() { None } else { find(Quantity::Intensity).or_else(|| find(Quantity::Height)) }
    }

    /// The colours of some points, or none if the survey has none.
    pub(super) fn colors(&self, points: &[Point]) -> Vec<[u8; 4]> {
        let Some(shift) = self.color_shift else { return Vec::new() };
        let color = |point: &Point| {
            let [red, green, blue] = point.color.map(|part| (part >> shift) as u8);
            if point.has(Point::HAS_COLOR) { [red, green, blue, 255] } else { GREY }
        };
        points.iter().map(color).collect()
    }

    pub(super) fn values(&self, quantity: Quantity, points: &[Point]) -> Vec<f32> {
        let points = points.iter();
        match quantity {
            Quantity::Intensity => points.map(|point| point.intensity).collect(),
            Quantity::Class => points.map(|point| point.class.into()).collect(),
            Quantity::Height => points.map(|point| (point.position.z / self.height_scale) as f32).collect(),
        }
    }
}
