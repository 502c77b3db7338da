//! Making the files of `--out` from the pixels of each subframe's displays.
//!
//! Rows go to a file as soon as they are complete, so no more than one row of tiles is ever in memory.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use cyclorama_files::replace;
use cyclorama_media::{Container, FilmEncoder};
use cyclorama_site::Site;
use glam::UVec2;
use serde_bytes::ByteBuf;

use super::alpha;
use super::error::{OutputError, unwritable};
use super::frames::{UNFOLDED_FOLDER, frame_path, write_png};
use super::target::Target;
use super::unfolding::Unfolding;
use crate::raster::{Raster, write_mosaic};
use crate::subframes::{Subframes, Tiling};

/// What an assembly is to write.
#[derive(Clone)]
pub(super) struct Order {
    pub path: PathBuf,
    pub target: Target,
    pub subframes: Subframes,
    pub unfolds: bool,
    pub frame_count: u64,
}

/// What an assembly has done.
pub(super) enum Step {
    /// It has taken a subframe from its queue.
    Taken,
    /// The files of one frame are saved, or the film is.
    Saved,
    Failed(OutputError),
}

pub(super) struct Assembly {
    pub order: Order,
    /// The site as the nodes have it.
    pub site: Site,
    /// Each subframe's compressed pixels, by display.
    pub queue: flume::Receiver<Vec<ByteBuf>>,
    pub steps: flume::Sender<Step>,
}

impl Assembly {
    /// Writes all files. If the queue is closed early, the file that is under way never appears.
    pub fn run(self) {
        let outcome = match self.order.target {
            Target::Film(container) => self.save_film(container),
            Target::Picture => self.save_picture(&self.order.path).map(|()| self.report(Step::Saved)),
            Target::Folder => (0..self.order.frame_count).try_for_each(|frame| self.save_frame(frame)),
        };
        if let Err(error) = outcome {
            self.report(Step::Failed(error));
        }
    }

    fn report(&self, step: Step) {
        self.steps.send(step).ok();
    }

    fn save_film(&self, container: Container) -> Result<(), OutputError> {
        let saved = replace(&self.order.path, |out| {
            let mut film = FilmEncoder::start(container, self.size(), out.get_ref())?;
            for _ in 0..self.order.frame_count {
                self.write_frame(&mut film)?;
            }
            film.finish()
        });
        saved.map(|()| self.report(Step::Saved)).map_err(unwritable(&self.order.path))
    }

    fn save_frame(&self, frame: u64) -> Result<(), OutputError> {
        let path_in = |folder: &str| frame_path(&self.order.path, folder, frame);
        match &self.site.displays[..] {
            _ if self.order.unfolds => self.save_picture(&path_in(UNFOLDED_FOLDER))?,
            [display] => self.save_picture(&path_in(&display.name))?,
            displays => {
                let rasters = self.next_pictures().map_err(unwritable(&self.order.path))?;
                for (display, raster) in displays.iter().zip(rasters) {
                    self.save_png(&path_in(&display.name), raster.size, |rows| rows.write_all(&raster.bytes))?;
                }
            }
        }
        self.report(Step::Saved);
        Ok(())
    }

    fn save_picture(&self, path: &Path) -> Result<(), OutputError> {
        self.save_png(path, self.size(), |rows| self.write_frame(rows))
    }

    fn save_png(
        &self,
        path: &Path,
        size: UVec2,
        write_rows: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), OutputError> {
        let has_alpha = self.order.subframes.is_transparent;
        replace(path, |out| write_png(out, size, has_alpha, write_rows)).map_err(unwritable(path))
    }

    /// The size of what [`Self::write_frame`] writes.
    fn size(&self) -> UVec2 {
        self.order.subframes.tiling.map_or_else(
            || if self.order.unfolds { Unfolding::of(&self.site).size } else { self.site.displays[0].size },
            |tiling| tiling.picture_size,
        )
    }

    /// Writes the rows of the next frame, as one picture.
    fn write_frame(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.order.subframes.tiling {
            Some(tiling) => self.write_tiles(tiling, out),
            None if self.order.unfolds => Unfolding::of(&self.site).write(self.next_pictures()?, out),
            None => out.write_all(&self.next_pictures()?[0].bytes),
        }
    }

    fn write_tiles(&self, tiling: Tiling, out: &mut dyn Write) -> io::Result<()> {
        let Tiling { picture_size, tile_size } = tiling;
        for row in 0..tiling.counts().y {
            let mut tiles = Vec::new();
            for column in 0..tiling.counts().x {
                tiles.push((UVec2::new(column * tile_size.x, 0), self.next_pictures()?.remove(0)));
            }
            let height = tile_size.y.min(picture_size.y - row * tile_size.y);
            write_mosaic(picture_size.with_y(height), &tiles, out)?;
        }
        Ok(())
    }

    /// Each display's next picture or tile, with its alpha if it is to have any.
    fn next_pictures(&self) -> io::Result<Vec<Raster>> {
        let first = self.next_subframe()?;
        if !self.order.subframes.is_transparent {
            return Ok(first);
        }
        let over_white = self.next_subframe()?;
        Ok(first.into_iter().zip(over_white).map(|(black, white)| alpha::solve(&black, &white)).collect())
    }

    fn next_subframe(&self) -> io::Result<Vec<Raster>> {
        let pixels = self.queue.recv().map_err(|_| io::Error::new(ErrorKind::UnexpectedEof, "the show has ended"))?;
        self.report(Step::Taken);
        self.site.displays.iter().zip(pixels).map(|(display, zlib)| Raster::decompress(display.size, &zlib)).collect()
    }
}
