//! What `--out` names, and whether the show's pictures can go there.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cyclorama_files::OutputKind;
use cyclorama_media::Container;
use cyclorama_site::Site;

use super::error::{FORCE_OPTION, OutputError, unwritable};
use super::frames::FRAME;
use super::unfolding::Unfolding;
use crate::options::{Mode, OptionsError, ShowOptions};
use crate::subframes::Subframes;

/// Whoever names one of these wants a file that we cannot write, and no folder of that name.
const OTHER_EXTENSIONS: [&str; 13] =
    ["jpg", "jpeg", "tif", "tiff", "exr", "bmp", "gif", "webp", "pdf", "svg", "avi", "m4v", "mpg"];

const FILM: OutputKind =
    OutputKind { earlier: "an earlier show's film", recognise: is_film, force_option: FORCE_OPTION };

fn is_film(file: File) -> io::Result<bool> {
    cyclorama_media::is_own_film(file)
}

/// What the path of `--out` stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// A folder, which gets a folder of PNG files for each display.
    Folder,
    /// One PNG file.
    Picture,
    Film(Container),
}

/// The lower-case extension of a path that does not name a folder.
fn extension(path: &Path) -> Option<String> {
    let is_folder = path.is_dir() || path.as_os_str().as_bytes().ends_with(b"/");
    Some(path.extension().filter(|_| !is_folder)?.to_str()?.to_ascii_lowercase())
}

impl Target {
    pub fn of(path: &Path) -> Self {
        match extension(path).as_deref() {
            Some("png") => Self::Picture,
            Some(extension) => Container::of_extension(extension).map_or(Self::Folder, Self::Film),
            None => Self::Folder,
        }
    }

    /// The rule for replacing the file, if it is one.
    pub fn kind(self) -> Option<&'static OutputKind> {
        match self {
            Self::Folder => None,
            Self::Picture => Some(&FRAME),
            Self::Film(_) => Some(&FILM),
        }
    }

    /// Refuses a show whose pictures do not fit in one file.
    pub fn check_fit(self, path: &Path, site: &Site, unfolds: bool, frame_count: u64) -> Result<(), OutputError> {
        let refuse = |why: String| Err(unwritable(path)(io::Error::new(ErrorKind::InvalidInput, why)));
        let displays = site.displays.len();
        match self {
            Self::Folder => Ok(()),
            _ if displays > 1 && !unfolds => refuse(format!(
                "it holds one display, and the site has {displays}; add --unfold for all of them, or use --size WxH in \
                 place of a site"
            )),
            Self::Picture if frame_count > 1 => refuse(format!(
                "it holds one frame, and the show has {frame_count}; add --frames 1, or name a folder or a film"
            )),
            Self::Picture => Ok(()),
            Self::Film(container) => {
                let size = if unfolds { Unfolding::of(site).size } else { site.displays[0].size };
                container.check(size).or_else(|error| refuse(error.to_string()))
            }
        }
    }
}

/// Whether the coordinator makes the files of `--out` from the nodes' pixels. Otherwise each node saves its own.
pub(crate) fn is_assembled(options: &ShowOptions, mode: Mode) -> bool {
    options.out.as_deref().is_some_and(|out| {
        Target::of(out) != Target::Folder || options.unfold || Subframes::new(options, mode) != Subframes::default()
    })
}

/// Refuses the options of `--out` that do not go together.
pub(crate) fn validate(options: &ShowOptions, mode: Mode) -> Result<(), OptionsError> {
    let Some(out) = &options.out else {
        let given = [("transparent", options.transparent), ("unfold", options.unfold)];
        let option = given.into_iter().find_map(|(option, is_given)| is_given.then_some(option));
        return option.map_or(Ok(()), |option| Err(OptionsError::Missing { option, needed: "out" }));
    };
    let refuse = |expected: &str| {
        Err(OptionsError::Invalid { option: "out", value: out.display().to_string(), expected: expected.to_owned() })
    };
    if extension(out).is_some_and(|extension| OTHER_EXTENSIONS.contains(&extension.as_str())) {
        return refuse("a folder, or a file that ends in .png, .mp4, .mov, .mkv or .webm");
    }
    if options.transparent && matches!(Target::of(out), Target::Film(_)) {
        return refuse("a folder or a PNG file, since a film cannot be transparent");
    }
    if mode != Mode::Render && is_assembled(options, mode) {
        return refuse(
            "a folder for each display's own pictures; single files, tiles, --transparent and --unfold need \"render\" \
             without --simulate",
        );
    }
    Ok(())
}
