//! The thumbnails of cues. Each is drawn by a `render` process of its own, one at a time and at a low priority, and
//! only once a browser has asked for it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use cyclorama::Error;
use cyclorama_platform::Priority;

/// A cue that takes longer than this to prepare and draw gets no thumbnail.
const RENDER_TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Beyond this many stored thumbnails, the oldest are removed.
const MAX_STORED: usize = 2000;
const KEY_BYTES: usize = 16;

/// What one thumbnail is drawn from.
#[derive(Clone)]
pub struct PreviewJob {
    /// It changes with the cue and with the files that the cue names.
    pub key: String,
    /// The text of a show file of one cue.
    show: String,
}

impl PreviewJob {
    pub fn new(show: String, files: &[&Path]) -> Self {
        let mut identity = show.clone();
        for file in files {
            let version = file.metadata().ok().map(|found| (found.len(), found.modified().ok()));
            write!(identity, "{version:?}").ok();
        }
        Self { key: digest(&identity), show }
    }
}

fn digest(text: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    digest.as_ref()[..KEY_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Default)]
struct Queue {
    /// The text of the site for which thumbnails are drawn.
    site: String,
    /// The jobs of the open show, by their keys.
    jobs: HashMap<String, PreviewJob>,
    /// The keys that browsers have asked for, and that have not been drawn. The first is being drawn.
    wanted: VecDeque<String>,
    failed: HashSet<String>,
    is_closed: bool,
}

pub struct Previews {
    folder: PathBuf,
    /// The options of `render` that change how every cue looks.
    options: Vec<OsString>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Previews {
    pub fn new(folder: PathBuf, options: Vec<OsString>) -> Self {
        Self { folder, options, queue: Mutex::default(), changed: Condvar::new() }
    }

    pub fn set_site(&self, site: String) {
        self.lock().site = site;
    }

    /// Takes the jobs of the open show in place of the earlier ones.
    pub fn offer(&self, jobs: Vec<PreviewJob>) {
        let Queue { jobs: offered, failed, .. } = &mut *self.lock();
        *offered = jobs.into_iter().map(|job| (job.key.clone(), job)).collect();
        failed.retain(|key| offered.contains_key(key));
    }

    /// Returns those of the thumbnails that are ready, as JPEG in Base64, and `None` for each that cannot be drawn. The
    /// others will be drawn. A key that is not one of the open show's is ignored, so none can name a file.
    pub fn fetch(&self, keys: Vec<String>) -> BTreeMap<String, Option<String>> {
        let mut found = BTreeMap::new();
        for key in keys {
            let mut queue = self.lock();
            if !queue.jobs.contains_key(&key) || queue.wanted.contains(&key) {
                continue;
            }
            if queue.failed.contains(&key) {
                found.insert(key, None);
            } else if let Ok(jpeg) = fs::read(self.file_of(&key, &queue.site)) {
                found.insert(key, Some(base64::prelude::BASE64_STANDARD.encode(jpeg)));
            } else {
                queue.wanted.push_back(key);
                self.changed.notify_all();
            }
        }
        found
    }

    /// Makes [`Self::serve`] return soon.
    pub fn close(&self) {
        self.lock().is_closed = true;
        self.changed.notify_all();
    }

    /// Draws thumbnails on the calling thread, whose priority the processes inherit.
    pub fn serve(&self) {
        cyclorama_platform::lower_thread_priority(Priority::BelowNormal);
        loop {
            let queue = self.changed.wait_while(self.lock(), |queue| queue.wanted.is_empty() && !queue.is_closed);
            let queue = queue.unwrap_or_else(PoisonError::into_inner);
            if queue.is_closed {
                return;
            }
            let job = queue.jobs.get(&queue.wanted[0]).cloned();
            let site = queue.site.clone();
            drop(queue);

            // The cue's own failure is reported when the show comes to it.
            let failed = job.filter(|job| self.draw(job, &site).is_err());
            let mut queue = self.lock();
            queue.wanted.pop_front();
            queue.failed.extend(failed.map(|job| job.key));
        }
    }

    fn draw(&self, job: &PreviewJob, site: &str) -> Result<(), Error> {
        let scratch = tempfile::tempdir()?;
        let show_file = scratch.path().join("preview.show.toml");
        let site_file = scratch.path().join("site.toml");
        let out = scratch.path().join("out");
        fs::write(&show_file, &job.show)?;
        fs::write(&site_file, site)?;

        let mut command = Command::new(cyclorama_platform::running_program());
        command.arg("render").arg(show_file).arg("--site").arg(site_file).arg("--out").arg(&out);
        // A simulated show draws in its own process. A node's heartbeat would stop while the wall takes all the cores.
        command.args(["--simulate=10", "--frames=1", "--samples=4", "--deadline=600"]).args(&self.options);
        self.run(command)?;

        let mut jpeg = Vec::new();
        image::open(out.join("preview/00000.png"))?.write_to(&mut Cursor::new(&mut jpeg), image::ImageFormat::Jpeg)?;
        fs::create_dir_all(&self.folder)?;
        cyclorama_files::create(&self.file_of(&job.key, site), &jpeg)?;
        Ok(self.remove_oldest()?)
    }

    fn run(&self, mut command: Command) -> io::Result<()> {
        command.env_remove("CYCLORAMA_CLUSTER").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        cyclorama_platform::end_with_this_thread(&mut command);
        let mut child = command.spawn()?;
        let begun = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                return if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) };
            }
            if begun.elapsed() > RENDER_TIMEOUT || self.lock().is_closed {
                child.kill()?;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn remove_oldest(&self) -> io::Result<()> {
        let entries =
            self.folder.read_dir()?.flatten().filter(|entry| entry.path().extension() == Some("jpg".as_ref()));
        let mut files =
            Vec::from_iter(entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))));
        files.sort();
        files.iter().rev().skip(MAX_STORED).try_for_each(|(_, path)| fs::remove_file(path))
    }

    fn file_of(&self, key: &str, site: &str) -> PathBuf {
        self.folder.join(digest(&format!("{key}{site}{:?}", self.options))).with_extension("jpg")
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
