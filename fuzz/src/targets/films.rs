//! Subtitles, and what FFmpeg writes to its log. No program is started.

#[allow(dead_code, reason = "no process is read")]
#[path = "../../../crates/media/src/ffmpeg/log.rs"]
mod log;

use cyclorama_media::{LiveAddress, Subtitles};

/// Whatever is shown fits a label.
pub fn read_subtitles(input: &[u8]) {
    if let Ok(subtitles) = Subtitles::parse(&cyclorama_files::text(input)) {
        assert!([0.0, 1.5, 3600.0].iter().all(|&seconds| subtitles.at(seconds).chars().count() <= 1000));
    }
}

/// No address gets into a message, nor does what follows its host.
pub fn read_log(input: &[u8]) {
    for line in String::from_utf8_lossy(input).lines() {
        assert!(log::picture(line).and_then(|picture| picture.pixel_aspect).is_none_or(f64::is_normal));
        assert!(log::frame_rate(line).is_none_or(f64::is_normal));
        assert!(log::error(line).is_none_or(|error| !error.contains("://")));
        assert!(log::sound_seconds(line).is_none_or(f64::is_finite));
        log::colors(line);
        if let Some((_, shown)) =
            line.parse::<LiveAddress>().map(|address| address.to_string()).unwrap_or_default().split_once("://")
        {
            assert!(line.trim_start().starts_with(['x', 'X', '/']) || !shown.contains(['@', '?', '/']));
        }
    }
}
