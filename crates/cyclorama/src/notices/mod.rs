//! What the operator's display shows besides the scene: short notices, and the list of keys.
//!
//! The coordinator shapes the text, and sends it with the first frame that is to show it. The display's owner lays it over
//! the window's picture, so nothing that is read back ever has it.

mod keys;
mod notifier;
mod panel;
mod placement;

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cyclorama_site::Site;

pub(crate) use self::keys::KeyList;
pub(crate) use self::notifier::Notifier;
pub(crate) use self::panel::{Panel, Panels};
pub(crate) use self::placement::{Area, Role, sheet_rects};

/// A notice stays for this long, and for [`TIME_PER_LETTER`] more for each letter that has to be read.
const LEAST_TIME: Duration = Duration::from_millis(1500);
const TIME_PER_LETTER: Duration = Duration::from_millis(50);
const MAX_NOTICE_LETTERS: usize = 200;

struct Notice {
    text: String,
    /// When it ends. This is set by the first frame that shows it.
    until: Option<Instant>,
}

/// The words that panels are made from.
#[derive(Clone, Default, PartialEq)]
struct Wording {
    notice: Option<String>,
    keys: Option<KeyList>,
    /// The display that shows them, or 0 while there are none.
    display: usize,
}

/// Decides what the operator's display shows.
#[derive(Default)]
pub(crate) struct Notices {
    /// The operator's display: the one whose window last had a key or a click.
    pub display: usize,
    notice: Option<Notice>,
    /// The words of the panels that are being shaped, or else of those that are shown.
    wording: Wording,
    /// Looking for a font can take the time of many frames, so a thread shapes the text.
    shaping: Option<JoinHandle<Panels>>,
    shown: Panels,
}

impl Notices {
    pub fn show(&mut self, text: &str) {
        let text: String = text.trim().chars().take(MAX_NOTICE_LETTERS).collect();
        self.notice = (!text.is_empty()).then_some(Notice { text, until: None });
    }

    /// Goes on to the next frame, which lists `keys` if there are any. Returns the panels if they have changed, or if a node
    /// has joined that does not know them.
    pub fn advance(&mut self, site: &Site, keys: Option<KeyList>, has_newcomer: bool) -> Option<Box<Panels>> {
        let now = Instant::now();
        self.notice.take_if(|notice| notice.until.is_some_and(|until| until <= now));
        let shaped = self.shaping.take_if(|thread| thread.is_finished());
        let has_changed = shaped.is_some();
        if let Some(thread) = shaped {
            self.shown = thread.join().unwrap_or_default();
        }

        let notice = self.notice.as_ref().map(|notice| notice.text.clone());
        let has_words = notice.is_some() || keys.is_some();
        let display = if has_words && self.display < site.displays.len() { self.display } else { 0 };
        let wording = Wording { notice, keys, display };
        if self.shaping.is_none() {
            if wording != self.wording {
                self.begin_shaping(wording, site);
            } else if let Some(notice) = &mut self.notice {
                notice.until.get_or_insert(now + LEAST_TIME + TIME_PER_LETTER * notice.text.chars().count() as u32);
            }
        }
        (has_changed || has_newcomer && !self.shown.is_empty()).then(|| Box::new(self.shown.clone()))
    }

    fn begin_shaping(&mut self, wording: Wording, site: &Site) {
        self.wording = wording.clone();
        let Wording { notice, keys, display } = wording;
        let viewport = &site.displays[display].viewports[0];
        let keys_area = Area::of(Role::Keys, viewport, viewport.correction.upright(viewport.rect.size()));
        self.shaping = Some(std::thread::spawn(move || Panels {
            display,
            notice: notice.map(|text| Panel::of_notice(&text)),
            keys: keys.map(|keys| Panel::of_keys(&keys, keys_area.size)),
        }));
    }
}
