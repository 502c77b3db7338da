//! The addresses of live pictures.

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::ffmpeg::Arguments;

/// Where live pictures come from. It is displayed without any password.
#[derive(Clone, PartialEq)]
pub struct LiveAddress {
    kind: Kind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Srt,
    Rtsp,
    Device,
    Screen,
}

const PREFIXES: [(&str, Kind); 6] = [
    ("srt://", Kind::Srt),
    ("rtsp://", Kind::Rtsp),
    ("rtsps://", Kind::Rtsp),
    ("/dev/video", Kind::Device),
    ("/dev/v4l/", Kind::Device),
    ("x11:", Kind::Screen),
];

impl FromStr for LiveAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let has_prefix =
            |prefix: &str| text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        let known = PREFIXES.iter().find(|(prefix, _)| has_prefix(prefix) && text.len() > prefix.len());
        match known.filter(|_| !text.contains(char::is_control)) {
            Some(&(prefix, kind)) if kind != Kind::Screen || text[prefix.len()..].contains(':') => {
                Ok(Self { kind, text: format!("{prefix}{}", &text[prefix.len()..]) })
            }
            _ => Err(Error::Unsuitable(
                "a live address is srt://HOST:PORT, rtsp://HOST/PATH, a capture device such as /dev/video0, or an X screen \
                 such as x11::0"
                    .into(),
            )),
        }
    }
}

impl LiveAddress {
    /// Whether a command line's word is meant as an address, and not as a file's name.
    pub fn is_meant_by(word: &str) -> bool {
        let has_scheme = word
            .split_once("://")
            .is_some_and(|(scheme, _)| scheme.bytes().all(|letter| letter.is_ascii_alphanumeric()));
        has_scheme || PREFIXES.iter().any(|(prefix, _)| word.starts_with(prefix))
    }

    /// Whether the source calls this machine, so that there is nothing to try again until it does.
    pub(super) fn is_listener(&self) -> bool {
        self.kind == Kind::Srt && self.text.contains("mode=listener")
    }

    /// All of it, if it may hold a password.
    pub(super) fn secret(&self) -> Option<String> {
        matches!(self.kind, Kind::Srt | Kind::Rtsp).then(|| self.text.clone())
    }

    /// FFmpeg's arguments for reading it. What it sends cannot make FFmpeg open a file, or use another protocol.
    pub(super) fn input(&self) -> Arguments {
        // Decoding several frames at once would hold each of them back.
        let arguments = Arguments::default().words("-thread_type slice -analyzeduration 500000 -noautorotate");
        match self.kind {
            Kind::Srt => arguments
                .words("-protocol_whitelist srt -format_whitelist mpegts,matroska,nut,flv,live_flv,h264,hevc")
                .option("-i", &self.text),
            Kind::Rtsp => arguments
                .words("-protocol_whitelist rtsp,rtsps,rtp,srtp,tcp,tls,udp -format_whitelist rtsp,mpegts")
                .words("-f rtsp -rtsp_flags prefer_tcp -allowed_media_types video")
                .option("-i", &self.text),
            Kind::Device => arguments.words("-f v4l2").option("-i", &self.text),
            Kind::Screen => {
                arguments.words("-f x11grab -framerate 60 -probesize 32").option("-i", &self.text["x11:".len()..])
            }
        }
    }
}

impl fmt::Display for LiveAddress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((scheme, rest)) = self.text.split_once("://") else { return out.write_str(&self.text) };
        // A password may stand before the host, in the path or among the options.
        let before_options = rest.split('?').next().unwrap_or_default();
        let is_ambiguous = self.kind == Kind::Rtsp && rest.contains('@') && !before_options.contains('@');
        let after_user = before_options.rsplit('@').next().filter(|_| !is_ambiguous).unwrap_or_default();
        write!(out, "{scheme}://{}", after_user.split('/').next().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_without_its_secrets_and_others_are_refused() {
        for (text, shown) in [
            ("rtsp://admin:se/cr@et@camera:554/key?token=secret", "rtsp://camera:554"),
            ("rtsp://admin:sec?ret@camera", "rtsp://"),
            (" SRT://:9000?mode=listener&passphrase=se@cret", "srt://:9000"),
            ("x11::0.1", "x11::0.1"),
            ("/dev/video0", "/dev/video0"),
        ] {
            assert_eq!(text.parse::<LiveAddress>().unwrap().to_string(), shown);
        }
        for text in ["http://host/a.m3u8", "file:/etc/passwd", "concat:a|b", "x11:0", "srt://", "-i", "srt://a\nb"] {
            assert!(text.parse::<LiveAddress>().is_err(), "{text}");
        }
    }
}
