//! What several commands need of films: what `inspect` says of one, its subtitles, and times as people write them.

use std::path::Path;

use cyclorama::{Error, Progress};
use cyclorama_assets::Cache;
use cyclorama_media::{Facts, Film, FilmOptions, Matrix, Subtitles, Transfer};
use serde_json::json;

use crate::print::{log_warnings, print};

pub const NO_FILM: &str = "it has seconds = \"film\", and no film";

pub fn inspect(path: &Path, as_json: bool) -> Result<(), Error> {
    let progress = Progress::default();
    let film =
        Film::prepare(path, FilmOptions::default(), &Cache::user(), &|done| progress.show(done.stage, done.fraction))?;
    drop(progress);
    let Facts { video, index, sound, warnings, .. } = &film.facts;
    log_warnings(path, warnings);

    let format = video.format;
    let matrix = match format.colors.matrix {
        _ if format.layout.rgb_order.is_some() => "rgb",
        Some(Matrix::Bt601) => "bt601",
        Some(Matrix::Bt709) => "bt709",
        Some(Matrix::Bt2020) => "bt2020",
        Some(Matrix::Smpte240) => "smpte240",
        Some(Matrix::Fcc) => "fcc",
        None => "untagged, taken for bt601",
    };
    let facts = [
        ("size", json!(video.orientation.upright_size(format.size))),
        ("frames", json!(index.frames())),
        ("seconds", json!(index.seconds())),
        ("fps", json!(index.rate())),
        ("codec", json!(video.codec)),
        ("bits", json!(format.layout.bits)),
        ("matrix", json!(matrix)),
        ("hdr", json!(matches!(format.colors.transfer, Transfer::Pq | Transfer::Hlg))),
        ("alpha", json!(format.layout.has_alpha)),
        ("picture", json!(if video.panorama.is_some() { "panorama" } else { "wall" })),
        ("stereo", json!(video.stereo)),
        ("channels", json!(sound.as_ref().map_or(0, |sound| sound.channels))),
    ];
    if as_json {
        return print(serde_json::Value::from_iter(facts));
    }
    let line = |(name, value): (&str, serde_json::Value)| match value.as_f64() {
        Some(number) => format!("{name:<9} {}", (number * 1e3).round() / 1e3),
        None if value.is_null() => format!("{name:<9} {}", if name == "fps" { "varies" } else { "none" }),
        None => format!(
            "{name:<9} {}",
            value.as_str().map_or(value.to_string().replace(['[', ']'], "").replace(',', " "), Into::into)
        ),
    };
    print(facts.map(line).join("\n"))
}

pub fn read_subtitles(path: &Path) -> Result<Subtitles, String> {
    let text = cyclorama_files::read_text(path, Subtitles::MAX_BYTES).map_err(cyclorama_files::without_error_numbers);
    text.and_then(|text| Subtitles::parse(&text)).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

/// Reads seconds, which may come after minutes and hours, as in `1:30`.
pub fn parse_time(text: &str) -> Result<f64, &'static str> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let add =
        |sum: f64, part: &str| Some(60.0 * sum + part.parse::<f64>().ok().filter(|part| (0.0..1e9).contains(part))?);
    let seconds = unsigned.splitn(3, ':').try_fold(0.0, add);
    seconds.map(|seconds| sign * seconds).ok_or("expected seconds, or a time such as 1:30")
}

/// As in `1:30`.
pub fn clock_time(seconds: f64) -> String {
    format!("{}:{:02}", seconds as u64 / 60, seconds as u64 % 60)
}
