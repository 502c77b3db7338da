//! The lines of FFmpeg's log. Its filter `showinfo` says there what each picture in the pipe is.
//!
//! Another thread's text may stand before or after that of a line. The fuzzer includes this file, so it uses nothing of the
//! crate.

/// The line before which no picture is described. Earlier ones repeat the file's own tags, which could say anything.
pub const START_OF_WORK: &str = "[info] Stream mapping:";
const MAX_ERROR_LETTERS: usize = 200;

/// What `showinfo` says of a picture in its first line.
#[derive(Debug, Clone, PartialEq)]
pub struct PictureLine {
    /// In the ticks of its stream.
    pub timestamp: Option<i64>,
    pub pixel_format: String,
    pub size: [u32; 2],
    /// A pixel's width over its height, if that is known.
    pub pixel_aspect: Option<f64>,
}

/// What `showinfo` says of a picture in its last line.
#[derive(Debug, Clone, PartialEq)]
pub struct ColorLine {
    pub range: String,
    pub matrix: String,
    pub primaries: String,
    pub transfer: String,
}

pub fn picture(line: &str) -> Option<PictureLine> {
    field(line, " pts_time:")?;
    let (width, height) = field(line, " s:")?.split_once('x')?;
    Some(PictureLine {
        timestamp: field(line, " pts:")?.parse().ok(),
        pixel_format: field(line, " fmt:")?.into(),
        size: [width.parse().ok()?, height.parse().ok()?],
        pixel_aspect: field(line, " sar:").and_then(ratio),
    })
}

pub fn colors(line: &str) -> Option<ColorLine> {
    Some(ColorLine {
        range: field(line, "color_range:")?.into(),
        matrix: field(line, " color_space:")?.into(),
        primaries: field(line, " color_primaries:")?.into(),
        transfer: field(line, " color_trc:")?.into(),
    })
}

/// When a block of sound begins, as `ashowinfo` says it.
pub fn sound_seconds(line: &str) -> Option<f64> {
    field(line, " nb_samples:")?;
    field(line, " pts_time:")?.parse().ok().filter(|seconds: &f64| seconds.is_finite())
}

/// The frames in a second, as FFmpeg guesses them for a stream.
pub fn frame_rate(line: &str) -> Option<f64> {
    field(line, "config in time_base:")?;
    ratio(field(line, " frame_rate:")?)
}

/// The text of an error, without what only a programmer could use.
pub fn error(line: &str) -> Option<String> {
    let (before, text) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] "))?;
    // The first repeats a file's tag. The second is about FFmpeg's output, whose times are not used.
    if before.contains("[info] ") || text.contains("increasing dts to muxer") {
        return None;
    }
    let text = text.replace(char::is_control, " ");
    // The input's name is a descriptor's path, or an address that may have a password in it.
    let words = text.split_whitespace().filter(|word| !word.contains("/proc/") && !word.contains("://"));
    let text: String = Vec::from_iter(words).join(" ").chars().take(MAX_ERROR_LETTERS).collect();
    (!text.is_empty()).then_some(text)
}

/// A positive number that is written as `30000/1001` or as `4:3`.
pub fn ratio(text: &str) -> Option<f64> {
    let (above, below) = text.split_once(['/', ':'])?;
    let [above, below] = [above, below].map(|number| number.parse::<u32>().ok().filter(|&number| number > 0));
    Some(f64::from(above?) / f64::from(below?))
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_once(name)?.1.split_whitespace().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_are_found_in_the_lines_of_old_and_new_versions_and_errors_lose_their_secrets() {
        let expected = PictureLine {
            timestamp: Some(35035),
            pixel_format: "yuv420p".into(),
            size: [320, 180],
            pixel_aspect: Some(2.0),
        };
        for line in [
            "[Parsed_showinfo_2 @ 0x56] [info] n:   0 pts:  35035 pts_time:1.1 pos:  5 fmt:yuv420p sar:2/1 s:320x180 i:P",
            "Output #0, n:1234 pts:35035 pts_time:1.1 duration: 1 duration_time:0.04 fmt:yuv420p cl:left sar:2/1 s:320x180 ",
        ] {
            assert_eq!(picture(line).as_ref(), Some(&expected));
        }
        assert_eq!(error("[error] rtsp://me:secret@camera/1: Connection refused").unwrap(), "Connection refused");
        assert_eq!(error("[info]     title : The [error] of our ways"), None);
    }
}
