//! Subtitles from SubRip and WebVTT files. Only their times and their words are used.

/// More is never on the wall at once.
const MAX_LETTERS: usize = 1000;
/// What people write for the end of a line, within one.
const LINE_BREAKS: [&str; 4] = ["\\N", "<br>", "<br/>", "<br />"];

/// The subtitles of a film.
#[derive(Debug, Clone, PartialEq)]
pub struct Subtitles(Vec<Subtitle>);

#[derive(Debug, Clone, PartialEq)]
struct Subtitle {
    start_seconds: f64,
    end_seconds: f64,
    lines: Vec<String>,
}

impl Subtitles {
    /// The largest file.
    pub const MAX_BYTES: u64 = 4 << 20;

    /// Reads either format. An error names the line.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_webvtt = text.trim_start().starts_with("WEBVTT");
        let mut subtitles: Vec<Subtitle> = Vec::new();
        let mut is_in_subtitle = false;
        let mut lines = (1..).zip(text.lines().map(|line| line.trim_matches(is_blank))).peekable();
        while let Some((number, line)) = lines.next() {
            if line.contains([char::REPLACEMENT_CHARACTER, '\0']) {
                return Err(format!("line {number}: a letter cannot be read; save the file as UTF-8"));
            }
            let is_counter = line.parse::<u32>().is_ok() && lines.peek().is_none_or(|(_, next)| is_timing(next));
            if is_timing(line) {
                let mistake = || format!("line {number}: expected two times, as in 00:01:02,500 --> 00:01:04,000");
                let [start_seconds, end_seconds] = times(line).ok_or_else(mistake)?;
                subtitles.push(Subtitle { start_seconds, end_seconds, lines: Vec::new() });
                is_in_subtitle = true;
            } else if line.is_empty() {
                // SubRip has nothing between subtitles but their counters, so a stray empty line ends none.
                is_in_subtitle &= !is_webvtt;
            } else if let Some(subtitle) = subtitles.last_mut().filter(|_| is_in_subtitle)
                && (is_webvtt || !is_counter || subtitle.lines.is_empty() && lines.peek().is_none())
            {
                subtitle.lines.extend(Some(words(line)).filter(|words| !words.is_empty()));
            }
        }
        if subtitles.is_empty() {
            return Err("it holds no subtitles of SubRip (.srt) or WebVTT (.vtt)".into());
        }
        subtitles.sort_by(|one, other| one.start_seconds.total_cmp(&other.start_seconds));
        Ok(Self(subtitles))
    }

    /// The lines that are shown at that time of the film.
    pub fn at(&self, seconds: f64) -> String {
        let begun = &self.0[..self.0.partition_point(|subtitle| subtitle.start_seconds <= seconds)];
        let lines = begun.iter().filter(|subtitle| seconds < subtitle.end_seconds).flat_map(|subtitle| &subtitle.lines);
        let letters = lines.flat_map(|line| "\n".chars().chain(line.chars()));
        letters.skip(1).take(MAX_LETTERS).collect()
    }

    /// Each letter that they have, once.
    pub fn letters(&self) -> String {
        let letters = self.0.iter().flat_map(|subtitle| &subtitle.lines).flat_map(|line| line.chars());
        std::collections::BTreeSet::from_iter(letters).into_iter().collect()
    }
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

fn is_timing(line: &str) -> bool {
    let is_time =
        |text: &str| text.trim_start().starts_with(|letter: char| letter.is_ascii_digit()) && text.contains(':');
    line.split_once("-->").is_some_and(|(start, _)| is_time(start))
}

/// What follows the second time says where to put the text, and is not used.
fn times(line: &str) -> Option<[f64; 2]> {
    let (start, rest) = line.split_once("-->")?;
    Some([seconds(start.trim())?, seconds(rest.split_whitespace().next()?)?])
}

/// The hours may be left out.
fn seconds(time: &str) -> Option<f64> {
    let time = time.replace(',', ".");
    let parts = Vec::from_iter(time.split(':'));
    let is_plain = time.bytes().all(|letter| letter.is_ascii_digit() || b":.".contains(&letter));
    let sum = parts.iter().try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
    sum.filter(|_| is_plain && matches!(parts.len(), 2 | 3))
}

/// A line without its tags, such as `<i>` and `{\an8}`.
fn words(line: &str) -> String {
    let mut words = String::new();
    let line = LINE_BREAKS.iter().fold(line.to_owned(), |line, mark| line.replace(mark, "\n"));
    let mut rest = line.as_str();
    while let Some(start) = rest.find(['<', '{']) {
        let (before, tag) = rest.split_at(start);
        words += before;
        let is_tag = tag.starts_with("{\\")
            || tag.starts_with('<') && tag[1..].starts_with(|next: char| next == '/' || next.is_ascii_alphanumeric());
        let closing = if tag.starts_with('<') { '>' } else { '}' };
        // No tag is long, and looking further would make a line of openings take quadratic time.
        match tag.char_indices().take(200).find(|&(_, letter)| letter == closing).filter(|_| is_tag) {
            Some((end, _)) => rest = &tag[end + 1..],
            None => {
                words += &tag[..1];
                rest = &tag[1..];
            }
        }
    }
    words += rest;
    html_escape::decode_html_entities(words.trim()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entities_and_line_breaks_are_understood() {
        assert_eq!(words("it&#39;s\\N<i>caf&eacute;</i><br>&amp;lt; R&D"), "it's\ncafé\n&lt; R&D");
    }

    #[test]
    fn both_formats_give_their_words_at_their_times() {
        let subrip = "1\r\n00:00:01,000 --> 00:00:02,500 X1:4\r\n{\\an8}<i>Mars</i> is\r\n1 < 2 &amp; red\r\n2\r\n\
            0:00:02.0-->0:00:03,000\r\n1999\r\n\r\n3\r\n01:00:00,000 --> 01:00:01,000\r\nLate";
        let webvtt = "WEBVTT\n\nNOTE a note\nof two lines\n\nfirst\n00:01.000 --> 00:02.500 line:0\n<v Ann>Mars is\n\
            1 &lt; 2 &amp; red\n\n00:02.000 --> 00:03.000\n1999\n\nSTYLE\n::cue {}\n\n01:00:00.000 --> 01:00:01.000\nLate\n";
        for text in [subrip, webvtt] {
            let subtitles = Subtitles::parse(text).unwrap();
            let shown = [0.9, 1.0, 2.2, 2.5, 3.0, 3600.5].map(|seconds| subtitles.at(seconds));
            assert_eq!(shown, ["", "Mars is\n1 < 2 & red", "Mars is\n1 < 2 & red\n1999", "1999", "", "Late"]);
        }
    }

    #[test]
    fn mistakes_are_named_by_their_line() {
        let error = |text| Subtitles::parse(text).unwrap_err();
        assert!(error("1\n00:00:01,000 --> soon\nHello").starts_with("line 2: expected two times"));
        assert!(error("1\n00:00:01,000 --> 00:00:02,000\nCaf\u{fffd}").starts_with("line 3: a letter"));
        assert!(error("Hello").contains("no subtitles"));
    }
}
