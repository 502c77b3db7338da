//! From the keys of a show file to a checked cue list.

mod look;
mod markup;
mod scenery;

use std::collections::{BTreeMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use cyclorama::graph::{Color, Item, Label, PictureKind, Playback, Reading, Source};
use cyclorama::{Angles, Viewpoint};
use cyclorama_assets::read::RawLayout;
use cyclorama_media::LiveAddress;
use glam::{DMat4, DVec3};
use toml::Spanned;

pub use self::look::{parse_color, slice_across};
pub use self::scenery::{CueScenery, check_sun, parse_background};
use super::syntax::{self, Key, Texts, Word};
use super::{
    Action, Cue, CueItem, CueLeg, CueList, FilmCommand, Hours, MAX_CUES, Mistake, Mistakes, ViewpointName, paths,
};

const VERSION: i64 = 1;
/// No time in a show is longer than a year.
const MAX_SECONDS: f64 = 366.0 * 86_400.0;
const COORDINATES: RangeInclusive<f64> = -1e15..=1e15;
const MAX_TEXT_LETTERS: usize = 1000;
const DEFAULT_LEG_SECONDS: f64 = 5.0;
const WAND_BUTTONS: u8 = 32;

pub(super) fn cue_list(text: &str, path: &Path) -> Result<CueList, Mistakes> {
    let line_ends = text.match_indices('\n').map(|(index, _)| index).collect();
    let mut checker = Checker { folder: path.parent().unwrap_or(path), line_ends, mistakes: Vec::new() };
    let show = checker.read(text).map_err(|mistake| Mistakes::one(path, mistake))?;
    let list = CueList { path: Some(path.to_owned()), ..checker.show(&show) };
    Mistakes::refuse(path, checker.mistakes).map(|()| list)
}

/// Notes each mistake, and goes on as if that key were not there.
struct Checker<'a> {
    folder: &'a Path,
    /// The place of each line break in the file.
    line_ends: Vec<usize>,
    mistakes: Vec<Mistake>,
}

impl Checker<'_> {
    fn read(&self, text: &str) -> Result<syntax::Show, Mistake> {
        let from_toml = |error: toml::de::Error| Mistake {
            line: self.line_at(error.span().unwrap_or_default().start),
            message: cyclorama_site::in_users_words(error.message()),
        };
        let version = toml::from_str::<syntax::Versioned>(text).map_err(from_toml)?.version;
        if let Some(other) = version.as_ref().filter(|version| *version.get_ref() != VERSION) {
            let message = format!("this release reads show files of version {VERSION}, not {}", other.get_ref());
            return Err(Mistake { line: self.line(other), message });
        }
        let show: syntax::Show = toml::from_str(text).map_err(from_toml)?;
        let message = match show.cue.len() {
            _ if version.is_none() => format!("the file must begin with version = {VERSION}"),
            0 => "it has no [[cue]]".into(),
            count if count > MAX_CUES => format!("it has {count} cues, and may have {MAX_CUES}"),
            _ => return Ok(show),
        };
        Err(Mistake { line: 1, message })
    }

    fn show(&mut self, show: &syntax::Show) -> CueList {
        let mut names = HashSet::new();
        for name in show.cue.iter().filter_map(|cue| cue.get_ref().name.as_ref()) {
            if !names.insert(name.get_ref().trim()) {
                self.note(name, format!("two cues are named \"{}\"", name.get_ref()));
            }
        }
        let mut list = CueList {
            cues: show.cue.iter().map(|cue| self.cue(cue)).collect(),
            loops: show.loops,
            idle_seconds: self.seconds(&show.idle),
            hours: show.hours.as_ref().map(|hours| self.hours(hours)).unwrap_or_default(),
            osc: show.osc.as_ref().and_then(|address| self.address(address)),
            ..CueList::default()
        };
        list.wand = show.wand.as_ref().map(|buttons| self.wand(buttons, &list));
        list
    }

    fn hours(&mut self, written: &Spanned<Texts>) -> Hours {
        let texts = match written.get_ref() {
            Texts::One(text) => std::slice::from_ref(text),
            Texts::Several(texts) => texts,
        };
        Hours(texts.iter().filter_map(|text| self.check(written, text.parse())).collect())
    }

    /// A port alone is one of the loopback address.
    fn address(&mut self, written: &Spanned<Word>) -> Option<SocketAddr> {
        let text = written.get_ref().to_string();
        let address = text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
        let address = address.ok().filter(|address: &SocketAddr| address.port() != 0);
        self.check(written, address.ok_or("expected a port, or an address and a port such as \"10.0.0.1:9000\""))
    }

    fn wand(&mut self, written: &BTreeMap<String, Spanned<String>>, list: &CueList) -> Vec<(u8, Action)> {
        let mut buttons = Vec::new();
        for (button, text) in written {
            let button = button.parse().ok().filter(|&button| button < WAND_BUTTONS);
            let button = self.check(text, button.ok_or("the wand's buttons are numbered from 0 to 31"));
            let action = match text.get_ref().trim() {
                "next" => Ok(Action::Next),
                "back" => Ok(Action::Back),
                "pause" => Ok(Action::TogglePause),
                "blackout" => Ok(Action::ToggleBlackout),
                "menu" => Ok(Action::ToggleMenu),
                other => match other.strip_prefix("go ") {
                    Some(cue) if list.find(cue).is_some() => Ok(Action::GoTo(cue.into())),
                    Some(cue) => Err(format!("no cue has the name or the number \"{cue}\"")),
                    None => film_action(other),
                },
            };
            buttons.extend(button.zip(self.check(text, action)));
        }
        buttons
    }

    fn cue(&mut self, written: &Spanned<syntax::Cue>) -> Cue {
        let cue = written.get_ref();
        let turntable = self.number(&cue.turntable, -MAX_SECONDS..=MAX_SECONDS);
        match &cue.turntable {
            Some(key) if !cue.flight.is_empty() => self.note(key, "a cue has a turntable or a flight, but not both"),
            Some(key) if turntable == Some(0.0) => self.note(key, "expected the seconds that one turn takes"),
            _ => {}
        }
        let mut names = HashSet::new();
        for viewpoint in &cue.viewpoint {
            let Viewpoint { name, position, orientation, .. } = viewpoint.get_ref();
            self.check(viewpoint, within(&position.to_array(), COORDINATES).and(check_angles(orientation)));
            if let Some(name) = name.as_ref().filter(|name| !names.insert(*name)) {
                self.note(viewpoint, format!("two viewpoints of this cue are named \"{name}\""));
            }
        }
        if let Some(camera) = cue.camera.as_ref().filter(|_| cue.view.is_some()) {
            self.note(camera, "a cue starts at a view or at a camera, but not both");
        }
        let (seconds, ends_with_film) = self.length(&cue.seconds);
        Cue {
            line: self.line(written),
            name: self.text(&cue.name).map(|name| name.trim().to_owned()),
            seconds,
            ends_with_film,
            fade_seconds: self.number(&cue.fade, 0.0..=MAX_SECONDS).unwrap_or(0.0),
            items: cue.item.iter().map(|item| self.item(item)).collect(),
            is_demo: false,
            title: self.text(&cue.title),
            caption: self.text(&cue.caption),
            labels: cue.label.iter().map(|label| self.label(label)).collect(),
            scenery: self.scenery(cue),
            markup: self.markup(cue),
            units: self.units(&cue.units),
            navigate: cue.navigate,
            viewpoints: cue.viewpoints.as_ref().and_then(|file| self.path(file)),
            own_viewpoints: cue.viewpoint.iter().map(|viewpoint| viewpoint.get_ref().clone()).collect(),
            view: cue.view.as_ref().map(|name| self.viewpoint_name(name)),
            camera: cue.camera.as_ref().map(|name| name.get_ref().to_string()),
            turntable,
            flight: cue.flight.iter().map(|leg| self.leg(leg)).collect(),
        }
    }

    /// A cue's seconds, and whether it ends with its film instead.
    fn length(&mut self, key: &Key<Word>) -> (Option<f64>, bool) {
        let Some(key) = key else { return (None, false) };
        match key.get_ref() {
            &Word::Number(seconds) => (self.seconds(&Some(Spanned::new(key.span(), seconds))), false),
            Word::Text(text) if text.trim().eq_ignore_ascii_case("film") => (None, true),
            Word::Text(_) => (self.check(key, Err("expected a number without quotes, or \"film\"")), false),
        }
    }

    fn leg(&mut self, leg: &syntax::Leg) -> CueLeg {
        CueLeg {
            to: self.viewpoint_name(&leg.to),
            seconds: self.seconds(&leg.seconds).unwrap_or(DEFAULT_LEG_SECONDS),
            hold_seconds: self.number(&leg.hold, 0.0..=MAX_SECONDS).unwrap_or(0.0),
        }
    }

    fn viewpoint_name(&self, written: &Spanned<Word>) -> ViewpointName {
        ViewpointName { line: self.line(written), text: written.get_ref().to_string() }
    }

    fn item(&mut self, table: &Spanned<syntax::Item>) -> CueItem {
        let written = table.get_ref();
        let position = self.numbers(&written.position, "[x, y, z]").map(DVec3::from);
        let orientation = written.orientation.as_ref().and_then(|key| self.check(key, check_angles(key.get_ref())));
        let scale = self.number(&written.scale, 1e-15..=1e15);

        let mut item = Item::of(self.source(table).unwrap_or(Source::File(PathBuf::new())));
        item.reading = self.reading(written);
        item.coloring = self.coloring(written);
        item.volume = self.volume_look(written);
        if let Some(Ok(choice)) = written.animation.as_ref().map(|key| key.get_ref().to_string().parse()) {
            item.animation = choice;
        }
        item.fixed_to = written.fixed_to;
        item.matrix = DMat4::from_scale_rotation_translation(
            DVec3::splat(scale.unwrap_or(1.0)),
            orientation.unwrap_or_default().rotation(),
            position.unwrap_or_default(),
        );
        item.units = self.units(&written.units);
        item.visible = written.visible.unwrap_or(true);
        item.opacity = self.number(&written.opacity, 0.0..=1.0).unwrap_or(1.0) as f32;
        item.playback.volume = self.number(&written.volume, Playback::VOLUMES).unwrap_or(1.0);
        item.playback.speed = self.number(&written.speed, Playback::SPEEDS).unwrap_or(1.0);
        item.playback.loops = written.loops.unwrap_or(true);

        let has_place = position.is_some() || scale.is_some() || item.units.is_some() || item.fixed_to.is_some();
        let rect = self.numbers(&written.rect, "[x, y, width, height]");
        if let Some((key, [x, y, width, height])) = written.rect.as_ref().zip(rect) {
            if within(&[x, y], -100.0..=100.0).and(within(&[width, height], 1e-6..=100.0)).is_err() {
                self.note(key, "a rect is in shares of the wall, as in [0.5, 0, 0.5, 1] for its right half");
            } else if has_place {
                self.note(key, "a rect places the item, so it cannot have a position, a scale, units or fixed_to too");
            } else if item.reading.picture.is_some_and(|kind| kind != PictureKind::Flat) {
                self.note(key, "a panorama or a dome master surrounds the viewer, so it cannot have a rect");
            }
        }
        CueItem {
            line: written.file.as_ref().or(written.live.as_ref()).map_or(self.line(table), |key| self.line(key)),
            item,
            up: written.up,
            error_px: self.number(&written.error, 0.01..=1000.0).map(|pixels| pixels as f32),
            is_placed: has_place || orientation.is_some(),
            rect,
            subtitles: written.subtitles.as_ref().and_then(|file| self.path(file)),
        }
    }

    fn source(&mut self, table: &Spanned<syntax::Item>) -> Option<Source> {
        match (&table.get_ref().file, &table.get_ref().live) {
            (Some(file), None) if LiveAddress::is_meant_by(file.get_ref()) => {
                self.check(file, Err("this is an address and no file; for live pictures, write it as live = \"...\""))
            }
            (Some(file), None) => self.path(file).map(Source::File),
            (None, Some(live)) => {
                self.check(live, live.get_ref().parse::<LiveAddress>().map(|_| Source::Live(live.get_ref().clone())))
            }
            (Some(_), Some(live)) => self.check(live, Err("an item has a file or a live address, but not both")),
            (None, None) => self.check(table, Err("an item needs the key \"file\", or \"live\"")),
        }
    }

    fn reading(&mut self, written: &syntax::Item) -> Reading {
        let mut reading = Reading::default();
        reading.allowed_folders.extend(written.allow_folder.as_ref().and_then(|folder| self.path(folder)));
        reading.picture = written.picture.map(|picture| match picture {
            syntax::Picture::Wall => PictureKind::Flat,
            syntax::Picture::Panorama => PictureKind::Panorama,
            syntax::Picture::Dome => PictureKind::Dome,
        });
        reading.stereo = written.stereo;
        if let Some(page) = &written.page {
            reading.page = self.check(page, Some(*page.get_ref()).filter(|&page| page > 0).ok_or("pages count from 1"));
        }
        reading.fps = self.number(&written.fps, 0.001..=1000.0);
        reading.sound = written.sound.as_ref().and_then(|file| self.path(file));
        if let Some(raw) = &written.raw {
            reading.raw = self.check(raw, raw.get_ref().parse::<RawLayout>()).map(|layout| layout.to_string());
        }
        reading.spacing = self.numbers(&written.spacing, "[x, y, z]");
        if let Some((key, _)) = written.spacing.as_ref().zip(reading.spacing.filter(|all| all.contains(&0.0))) {
            self.note(key, "voxels cannot be 0 apart");
        }
        reading.window = self.numbers(&written.window, "[low, high]");
        if let Some((key, _)) = written.window.as_ref().zip(reading.window.filter(|[low, high]| low >= high)) {
            self.note(key, "expected two rising numbers, as in [-200, 1200]");
        }
        reading.maximum = written.maximum;
        reading.field = self.text(&written.field);
        reading.variant = self.text(&written.variant);
        reading.shading = written.shading;
        reading.series = written.series;
        if let Some(transfer) = &written.transfer {
            let preset = Some(PathBuf::from(transfer.get_ref())).filter(|name| paths::is_preset(name));
            reading.transfer = preset.or_else(|| self.path(transfer));
            if written.maximum {
                self.note(transfer, "a volume has a transfer function or shows its maximum, but not both");
            }
        }
        reading
    }

    fn label(&mut self, written: &syntax::Label) -> Label {
        let mut label = Label::new(self.check(&written.text, check_text(written.text.get_ref())).unwrap_or_default());
        label.position = self.numbers(&written.position, "[x, y, z]").map(DVec3::from).unwrap_or_default().as_vec3();
        label.height = self.number(&written.height, 1e-15..=1e15).map_or(label.height, |height| height as f32);
        label.color = self.color(&written.color).unwrap_or(label.color);
        label.background = self.color(&written.background).unwrap_or(label.background);
        label.facing = written.facing.unwrap_or(label.facing);
        label.align = written.align.unwrap_or(label.align);
        label.vertical_align = written.vertical_align.unwrap_or(label.vertical_align);
        label
    }

    fn color(&mut self, key: &Key<String>) -> Option<Color> {
        let key = key.as_ref()?;
        self.check(key, parse_color(key.get_ref()).ok_or("expected a colour such as \"#ffc040\" or \"#00000080\""))
    }

    fn units(&mut self, key: &Key<Word>) -> Option<f64> {
        let key = key.as_ref()?;
        self.check(key, cyclorama_site::parse_unit(&key.get_ref().to_string()))
    }

    fn path(&mut self, written: &Spanned<String>) -> Option<PathBuf> {
        let text = self.check(written, check_text(written.get_ref()))?;
        self.check(written, paths::resolve(self.folder, &text))
    }

    fn text(&mut self, key: &Key<String>) -> Option<String> {
        let key = key.as_ref()?;
        self.check(key, check_text(key.get_ref())).filter(|text| !text.trim().is_empty())
    }

    fn seconds(&mut self, key: &Key<f64>) -> Option<f64> {
        self.number(key, 0.001..=MAX_SECONDS)
    }

    fn number(&mut self, key: &Key<f64>, range: RangeInclusive<f64>) -> Option<f64> {
        let key = key.as_ref()?;
        self.check(key, within(&[*key.get_ref()], range).map(|()| *key.get_ref()))
    }

    fn numbers<const N: usize>(&mut self, key: &Key<Vec<f64>>, form: &str) -> Option<[f64; N]> {
        let key = key.as_ref()?;
        self.check(key, within(key.get_ref(), COORDINATES))?;
        self.check(key, key.get_ref()[..].try_into().map_err(|_| format!("expected {N} numbers, {form}")))
    }

    fn check<K, T>(&mut self, key: &Spanned<K>, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome.map_err(|message| self.note(key, message)).ok()
    }

    fn note<K>(&mut self, key: &Spanned<K>, message: impl ToString) {
        self.mistakes.push(Mistake { line: self.line(key), message: message.to_string() });
    }

    fn line<K>(&self, key: &Spanned<K>) -> usize {
        self.line_at(key.span().start)
    }

    fn line_at(&self, byte: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < byte)
    }
}

fn film_action(text: &str) -> Result<Action, String> {
    let command = text.split_once(' ').and_then(|(name, value)| FilmCommand::named(name, value.trim().parse().ok()?));
    let expected = "expected \"next\", \"back\", \"pause\", \"blackout\", \"menu\", or \"go\" and a cue, or \"seek\", \"skip\", \"speed\" \
        or \"volume\" and a number";
    command.ok_or(expected)?.check().map(Action::Film)
}

fn within(numbers: &[f64], range: RangeInclusive<f64>) -> Result<(), String> {
    match numbers.iter().find(|number| !range.contains(number)) {
        Some(number) => Err(format!("expected a number from {} to {}, not {number}", range.start(), range.end())),
        None => Ok(()),
    }
}

fn check_angles(angles: &Angles) -> Result<Angles, String> {
    within(&[angles.yaw, angles.pitch, angles.roll], -720.0..=720.0).map(|()| *angles)
}

fn check_text(text: &str) -> Result<String, String> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("a letter here cannot be read; save the show file as UTF-8".into());
    }
    if text.chars().count() > MAX_TEXT_LETTERS {
        return Err(format!("a text may have {MAX_TEXT_LETTERS} letters at most"));
    }
    Ok(text.replace("\r\n", "\n"))
}
