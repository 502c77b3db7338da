//! Tests with the real FFmpeg.

mod decoding;
mod sound;

use std::sync::Arc;

use cyclorama_assets::Cache;
use cyclorama_testbed::film::ffmpeg;

use crate::{Film, FilmOptions};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn ffmpeg(&self, arguments: &str) {
        ffmpeg(self.0.path(), arguments);
    }

    fn prepare(&self, name: &str, options: FilmOptions<'_>) -> Result<Arc<Film>, String> {
        let film = Film::prepare(&self.path(name), options, &Cache::at(self.path("cache")), &|_| ());
        film.map(Arc::new).map_err(|error| error.to_string())
    }

    /// Has FFmpeg make a file with these arguments, and prepares it.
    fn film(&self, arguments: &str, name: &str) -> Arc<Film> {
        self.ffmpeg(&format!("{arguments} {name}"));
        self.prepare(name, FilmOptions::default()).unwrap()
    }
}
