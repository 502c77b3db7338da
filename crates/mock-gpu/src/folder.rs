//! The files through which the layer and its user talk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::LAYER_NAME;
use crate::records::{Counter, Counts, Picture, Present, Swapchain, SwapchainId};
use crate::settings::Settings;

const SETTINGS: &str = "settings";
const SWAPCHAINS: &str = "swapchains";
const PRESENTS: &str = "presents";
const COUNTERS: &str = "counters";
const MONITORS: &str = "monitors";
const PICTURES: &str = "pictures";
const COUNTER_FILE_BYTES: usize = Counter::COUNT * size_of::<u64>();

/// The folder that holds the layer's manifest, its settings and its records. The records can be read at any time.
pub struct Folder(PathBuf);

impl Folder {
    /// Fills an empty folder. `library` is the path of this crate's shared library.
    pub fn create(path: &Path, library: &Path, settings: &Settings) -> Self {
        for name in [COUNTERS, MONITORS, PICTURES] {
            fs::create_dir(path.join(name)).unwrap();
        }
        for name in [SWAPCHAINS, PRESENTS] {
            File::create(path.join(name)).unwrap();
        }
        fs::write(path.join(SETTINGS), serde_json::to_vec(settings).unwrap()).unwrap();
        fs::write(path.join("manifest.json"), manifest(library, settings)).unwrap();
        Self(path.to_owned())
    }

    /// Returns the counts of every process that has loaded the layer, by process id.
    pub fn counts(&self) -> BTreeMap<u32, Counts> {
        let mut counts = BTreeMap::new();
        for path in self.files(COUNTERS) {
            let pid = path.file_name().unwrap().to_str().unwrap().parse().unwrap();
            // A file that has only just been created is still empty.
            let mut bytes = fs::read(&path).unwrap();
            bytes.resize(COUNTER_FILE_BYTES, 0);
            let (words, _) = bytes.as_chunks();
            counts.insert(pid, Counts::from_counters(|counter| u64::from_ne_bytes(words[counter as usize])));
        }
        counts
    }

    /// Returns every swap chain so far, in the order of their creation.
    pub fn swapchains(&self) -> Vec<Swapchain> {
        self.read_log(SWAPCHAINS)
    }

    /// Returns every present so far, in the order of the calls.
    pub fn presents(&self) -> Vec<Present> {
        let mut presents: Vec<Present> = self.read_log(PRESENTS);
        presents.sort_by(|a, b| a.called_s.total_cmp(&b.called_s));
        presents
    }

    /// Returns the pictures that were kept, in the order of their swap chains' ids.
    pub fn pictures(&self) -> Vec<Picture> {
        let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        let mut pictures: Vec<Picture> = self.files(PICTURES).map(read).collect();
        pictures.sort_by_key(|picture| picture.swapchain);
        pictures
    }

    pub(crate) fn open(path: PathBuf) -> Self {
        Self(path)
    }

    pub(crate) fn settings(&self) -> Settings {
        serde_json::from_slice(&fs::read(self.0.join(SETTINGS)).unwrap()).unwrap()
    }

    /// Opens this process's file of counters. The counts survive when the loader unloads the layer and loads it again.
    pub(crate) fn counter_file(&self) -> File {
        let path = self.0.join(COUNTERS).join(std::process::id().to_string());
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap();
        file.set_len(COUNTER_FILE_BYTES as u64).unwrap();
        file
    }

    /// Returns the lowest number that no process has claimed yet.
    pub(crate) fn claim_monitor(&self) -> u32 {
        let claim = |number: &u32| match File::create_new(self.0.join(MONITORS).join(number.to_string())) {
            Ok(_) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) => panic!("cannot claim a monitor: {error}"),
        };
        (0..u32::MAX).find(claim).unwrap()
    }

    pub(crate) fn log_swapchain(&self, swapchain: &Swapchain) {
        self.append(SWAPCHAINS, swapchain);
    }

    pub(crate) fn log_present(&self, present: &Present) {
        self.append(PRESENTS, present);
    }

    /// Replaces the swap chain's picture in one step, so that no reader sees a part of it.
    pub(crate) fn keep_picture(&self, picture: &Picture) {
        let SwapchainId { pid, number } = picture.swapchain;
        let name = format!("{pid}-{number}");
        let unfinished = self.0.join(&name);
        fs::write(&unfinished, serde_json::to_vec(picture).unwrap()).unwrap();
        fs::rename(unfinished, self.0.join(PICTURES).join(name)).unwrap();
    }

    /// A line is written by one call, so the lines of several processes do not mix.
    fn append(&self, log: &str, record: &impl Serialize) {
        let line = serde_json::to_string(record).unwrap() + "\n";
        let mut file = File::options().append(true).open(self.0.join(log)).unwrap();
        file.write_all(line.as_bytes()).unwrap();
    }

    fn read_log<T: DeserializeOwned>(&self, log: &str) -> Vec<T> {
        let text = fs::read_to_string(self.0.join(log)).unwrap();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn files(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        self.0.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path())
    }
}

/// The loader lets a program enable an extension that the driver lacks only if a layer's manifest lists it.
fn manifest(library: &Path, settings: &Settings) -> String {
    let describe = |name: &std::ffi::CStr| json!({ "name": name.to_string_lossy(), "spec_version": "1" });
    let extensions: Vec<_> = settings.added_extensions().into_iter().map(describe).collect();
    let layer = json!({
        "name": LAYER_NAME,
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "type": "GLOBAL",
        "library_path": library,
        "api_version": "1.4.0",
        "implementation_version": "1",
        "device_extensions": extensions,
    });
    json!({ "file_format_version": "1.1.2", "layer": layer }).to_string()
}
