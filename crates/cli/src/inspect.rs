//! `inspect`: what a file holds, without showing it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::Args;
use cyclorama::Error;
use cyclorama_assets::model::Animation;
use cyclorama_assets::read::{self, ListedPart, ReadOptions, Series, Summary, VolumeOptions};
use cyclorama_assets::volume::Volume;
use cyclorama_assets::{Camera, Channel, Field, FieldChoice, FieldRanges, Location, Metadata, NamedPart};
use cyclorama_files::numbered;
use serde_json::{Value, json};

use crate::fields::FieldSource;
use crate::print::{log_warnings, print};
use crate::sources::{ReadArgs, formats_help};
use crate::volumes::VolumeFormat;

/// The units that have names, with their metres.
const UNITS: [(&str, f64); 9] = [
    ("nanometres", 1e-9),
    ("micrometres", 1e-6),
    ("millimetres", 1e-3),
    ("centimetres", 1e-2),
    ("metres", 1.0),
    ("kilometres", 1e3),
    ("inches", 0.0254),
    ("feet", 0.3048),
    ("US survey feet", 1200.0 / 3937.0),
];
/// Without `--json`, no more parts than this are listed.
const MAX_LISTED_PARTS: usize = 200;

#[derive(Args)]
#[command(after_long_help = formats_help())]
pub struct Inspect {
    /// A model, a volume, a picture or a film
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only the tree of the parts that can be hidden, with their numbers
    #[arg(long)]
    parts: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    field_source: FieldSource,
    #[command(flatten)]
    volume_format: VolumeFormat,
}

impl Inspect {
    pub fn run(self) -> Result<(), Error> {
        if cyclorama_media::LiveAddress::is_meant_by(&self.path.to_string_lossy()) {
            return Err("only files can be inspected; \"cyclorama view\" shows live pictures".into());
        }
        let is_model = !cyclorama_media::is_film(&self.path)
            && !read::is_picture(&self.path)
            && !self.volume_format.is_volume(&self.path);
        if self.parts && !is_model {
            return Err(format!("{} is no model, so it has no parts", self.path.display()).into());
        }
        if cyclorama_media::is_film(&self.path) {
            self.volume_format.refuse_if_given()?;
            return crate::films::inspect(&self.path, self.json);
        }
        if read::is_sky(&self.path) && !numbered::is_pattern(&self.path) {
            return crate::pictures::inspect_sky(&self.path, self.json);
        }
        let options = self.reading.options();
        if read::is_picture(&self.path) {
            self.volume_format.refuse_if_given()?;
            return crate::pictures::inspect(&self.path, &options, self.json);
        }

        // Of numbered files the first is described, and their numbers are their times.
        let files = numbered::is_pattern(&self.path).then(|| numbered::files(&self.path)).transpose();
        let files = files.map_err(|cause| format!("cannot read {}: {cause}", self.path.display()))?.unwrap_or_default();
        let path = files.first().map_or(&self.path, |(_, first)| first);
        if self.parts {
            return print_part_tree(&read::inspect(path, &options)?.part_tree, self.json);
        }
        let (mut report, mut metadata) = if self.volume_format.is_volume(path) {
            self.describe_volume(path, &options)?
        } else {
            self.volume_format.refuse_if_given()?;
            describe_model(path, &options)?
        };
        if files.len() > 1 {
            metadata.times = files.iter().map(|&(number, _)| number.into()).collect();
        }
        report.add_metadata(&metadata);
        print(if self.json { report.json.to_string() } else { report.text() })
    }

    fn describe_volume(&self, path: &Path, options: &ReadOptions) -> Result<(Report, Metadata), Error> {
        let FieldSource { field, series } = &self.field_source;
        let given =
            VolumeOptions { field: field.clone().map(FieldChoice), series: *series, ..self.volume_format.options() };
        let Volume { shape, metadata, fields, series, warnings, .. } = read::read_volume(path, options, &given)?;
        log_warnings(path, &warnings);
        let size = shape.size.to_array();
        let spacing = shape.spacing().to_array();
        let mut report = Report::new(json!({ "size": size, "range": shape.range, "spacing": spacing }));
        report.add_line("size", spaced(size));
        report.add_line("range", spaced(shape.range));
        report.add_line("spacing", spaced(spacing.map(|step| step as f32)));
        report.add_fields(&fields, None);
        report.add_series(&series);
        Ok((report, metadata))
    }
}

fn describe_model(path: &Path, options: &ReadOptions) -> Result<(Report, Metadata), Error> {
    let summary: Summary = read::inspect(path, options)?;
    log_warnings(path, &summary.warnings);
    let mut report = Report::new(serde_json::to_value(&summary)?);
    report.add_line("triangles", summary.triangles);
    if summary.lines > 0 {
        report.add_line("lines", summary.lines);
    }
    report.add_line("points", summary.points);
    report.add_line("min", spaced(summary.min.map(|coordinate| format!("{coordinate:.6}"))));
    report.add_line("max", spaced(summary.max.map(|coordinate| format!("{coordinate:.6}"))));
    report.add_fields(&summary.fields, Some(&summary.field_ranges));
    if summary.lights > 0 {
        report.add_line("lights", summary.lights);
    }
    summary.variants.iter().for_each(|name| report.add_line("variants", name));
    report.add_animations(&summary.animations);
    report.add_cameras(&summary.cameras);
    report.add_parts(&summary.parts);
    Ok((report, summary.metadata))
}

fn print_part_tree(tree: &[NamedPart], is_json: bool) -> Result<(), Error> {
    if is_json {
        return print(json!(tree).to_string());
    } else if tree.is_empty() {
        return print("it has no named parts");
    }
    let width = (tree.len() - 1).to_string().len();
    let mut depths = Vec::with_capacity(tree.len());
    let mut lines = Vec::new();
    for (number, NamedPart { name, parent }) in tree.iter().enumerate() {
        let depth = parent.map_or(0, |parent| depths[parent as usize] + 1);
        depths.push(depth);
        lines.push(format!("{number:width$}  {}{}", "  ".repeat(depth), name.replace(char::is_control, " ")));
    }
    print(lines.join("\n"))
}

fn spaced(values: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(values.into_iter().map(|value| value.to_string())).join(" ")
}

fn numbered_name(number: usize, name: &str) -> String {
    if name.is_empty() { number.to_string() } else { format!("{number} \"{name}\"") }
}

/// What is said of a file, both for people and as JSON.
struct Report {
    /// Each line with its heading.
    lines: Vec<(&'static str, String)>,
    json: Value,
}

impl Report {
    fn new(json: Value) -> Self {
        Self { lines: Vec::new(), json }
    }

    /// Names in a file cannot steer the terminal.
    fn add_line(&mut self, heading: &'static str, text: impl Display) {
        self.lines.push((heading, text.to_string().replace(char::is_control, " ")));
    }

    fn add_fields(&mut self, fields: &[Field], ranges: Option<&FieldRanges>) {
        let mut listed = Vec::new();
        for (index, Field { name, location, components, classes, .. }) in fields.iter().enumerate() {
            let range = ranges.and_then(|ranges| ranges.get(Channel { field: index, component: None }));
            let range = range.map(|range| [range.least, range.greatest]);
            let mut text = format!("{name}: on {}", if *location == Location::Cells { "cells" } else { "points" });
            if *components > 1 {
                text += &format!(", {components} components");
            }
            if let Some([least, greatest]) = range {
                text += &format!(", {}from {least:?} to {greatest:?}", if *components > 1 { "lengths " } else { "" });
            }
            if !classes.is_empty() {
                text += &format!(" ({})", Vec::from_iter(classes.iter().map(|class| &*class.name)).join(", "));
            }
            self.add_line("fields", text);
            listed.push(json!({ "name": name, "location": location, "components": components, "range": range }));
        }
        if !listed.is_empty() {
            self.json["fields"] = listed.into();
        }
    }

    fn add_animations(&mut self, animations: &[Animation]) {
        for (number, animation) in (1..).zip(animations) {
            let length = match animation.moves_anything() {
                true => format!("{:.2} s", animation.seconds),
                false => "moves nothing that is drawn".into(),
            };
            self.add_line("animations", format_args!("{}: {length}", numbered_name(number, &animation.name)));
        }
        if !animations.is_empty() {
            let listed =
                animations.iter().map(|Animation { name, seconds, .. }| json!({ "name": name, "seconds": seconds }));
            self.json["animations"] = listed.collect();
        }
    }

    fn add_cameras(&mut self, cameras: &[Camera]) {
        for (number, Camera { name, position, .. }) in (1..).zip(cameras) {
            let place = spaced(position.to_array().map(|coordinate| format!("{coordinate:.6}")));
            self.add_line("cameras", format_args!("{}: at {place}", numbered_name(number, name)));
        }
    }

    fn add_parts(&mut self, parts: &[ListedPart]) {
        for ListedPart { name, depth } in parts.iter().take(MAX_LISTED_PARTS) {
            self.add_line("parts", format_args!("{}{name}", "  ".repeat(*depth)));
        }
        if parts.len() > MAX_LISTED_PARTS {
            self.add_line("parts", format_args!("and {} more, which --json lists", parts.len() - MAX_LISTED_PARTS));
        }
    }

    fn add_series(&mut self, all: &[Series]) {
        for Series { number, modality, size: [x, y, z], .. } in all {
            self.add_line("series", format_args!("{number}: {modality}, {x}x{y}x{z}"));
        }
        if !all.is_empty() {
            self.json["series"] = json!(all);
        }
    }

    fn add_metadata(&mut self, Metadata { units, up, times }: &Metadata) {
        if let Some(metres) = *units {
            let named = UNITS.iter().find(|(_, known)| (metres / known - 1.0).abs() < 1e-7);
            self.add_line("units", named.map_or_else(|| format!("{metres} m"), |(name, _)| (*name).into()));
            self.json["metres_per_unit"] = metres.into();
        }
        if let Some(up) = up {
            self.json["up"] = json!(up);
            self.add_line("up", json!(up).as_str().unwrap_or_default());
        }
        if let [first, .., last] = times[..] {
            self.add_line("steps", format_args!("{}, from {} to {}", times.len(), first as f32, last as f32));
            self.json["times"] = json!(times);
        }
    }

    /// Lines that share a heading have it once.
    fn text(&self) -> String {
        let width = self.lines.iter().map(|(heading, _)| heading.len() + 2).max().unwrap_or(0);
        let mut last_heading = "";
        let line = |&(heading, ref text): &(&'static str, String)| {
            let is_repeated = std::mem::replace(&mut last_heading, heading) == heading;
            format!("{:width$}{text}", if is_repeated { "" } else { heading })
        };
        Vec::from_iter(self.lines.iter().map(line)).join("\n")
    }
}
