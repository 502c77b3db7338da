//! The screenshots of the key F12: the unfolded room, in a new file that is named by the date and the time.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::thread::JoinHandle;
use std::time::Duration;

use cyclorama_platform::{Priority, lower_thread_priority};
use cyclorama_site::Site;

use super::frames::write_png;
use super::unfolding::Unfolding;
use crate::error::Error;
use crate::notices::Notifier;
use crate::raster::Raster;
use crate::screenshot::{DisplayPicture, ScreenshotSender};

/// How long the nodes may take to send their pictures.
const PICTURES_TIMEOUT: Duration = Duration::from_secs(60);
/// How many screenshots may be under way. A further one waits for its turn.
const MAX_UNDER_WAY: usize = 4;

/// Each screenshot is saved by a thread of its own, so no frame waits for one.
#[derive(Default)]
pub(crate) struct ScreenshotFiles {
    pub is_wanted: bool,
    threads: Vec<JoinHandle<()>>,
}

impl ScreenshotFiles {
    /// Begins the screenshot that is wanted, if any, and returns where its pictures must go.
    pub fn begin(&mut self, site: &Site, notifier: &Notifier) -> Option<ScreenshotSender> {
        self.threads.retain(|thread| !thread.is_finished());
        if !self.is_wanted || self.threads.len() >= MAX_UNDER_WAY {
            return None;
        }
        self.is_wanted = false;
        let (sender, receiver): (ScreenshotSender, _) = flume::bounded(1);
        let site = site.clone();
        let notifier = notifier.clone();
        self.threads.push(std::thread::spawn(move || {
            lower_thread_priority(Priority::BelowNormal);
            let stem = format!("cyclorama-{}", jiff::ZonedDateTime::now().strftime("%Y-%m-%d-%H%M%S"));
            let saved = match receiver.recv_timeout(PICTURES_TIMEOUT) {
                Ok(Ok(pictures)) => save(&site, &pictures, &stem),
                Ok(Err(missing)) => Err(missing.into()),
                Err(_) => Err("the nodes have sent no pictures".into()),
            };
            match saved {
                Ok(path) => {
                    tracing::info!("screenshot saved as {}", path.display());
                    notifier.notify(format!("screenshot saved as {}", path.display()));
                }
                Err(error) => {
                    let cause = cyclorama_files::without_error_numbers(error);
                    tracing::warn!("no screenshot was saved: {cause}");
                    notifier.notify(format!("no screenshot was saved: {cause}"));
                }
            }
        }));
        Some(sender)
    }

    /// Waits for the files that are being written. Every sender must have been used or dropped.
    pub fn finish(&mut self) {
        for thread in self.threads.drain(..) {
            thread.join().ok();
        }
    }
}

fn save(site: &Site, pictures: &[DisplayPicture], stem: &str) -> Result<PathBuf, Error> {
    if !pictures.iter().map(|picture| picture.size).eq(site.displays.iter().map(|display| display.size)) {
        return Err("the site has changed meanwhile".into());
    }
    let rasters = pictures.iter().map(|picture| Raster::decompress(picture.size, &picture.pixels));
    let rasters = rasters.collect::<io::Result<_>>()?;
    let unfolding = Unfolding::of(site);
    let mut png = Vec::new();
    write_png(&mut png, unfolding.size, false, |rows| unfolding.write(rasters, rows))?;

    let folder = folder().ok_or("neither the working folder nor the home folder can be written in")?;
    let mut path = folder.join(format!("{stem}.png"));
    for number in 2.. {
        match cyclorama_files::create(&path, &png) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                path.set_file_name(format!("{stem}-{number}.png"))
            }
            Err(error) => return Err(format!("cannot write {}: {error}", path.display()).into()),
        }
    }
    Ok(path)
}

/// The working folder. A show that a service manager has started may not write there, and uses the user's own.
fn folder() -> Option<PathBuf> {
    let folders = [std::env::current_dir().ok(), dirs::picture_dir(), dirs::home_dir()];
    folders.into_iter().flatten().find(|folder| folder.is_dir() && cyclorama_files::check_folder(folder).is_ok())
}
