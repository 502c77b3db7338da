//! What `inspect` says of a picture or a sky.

use std::path::Path;

use cyclorama::Error;
use cyclorama_assets::read::{self, PageChoice, ReadOptions};

use crate::print::{log_warnings, print};

/// The size of a PDF file is that of its first page, in points.
pub fn inspect(path: &Path, options: &ReadOptions, as_json: bool) -> Result<(), Error> {
    let picture = read::read_picture(path, options, PageChoice::default())?;
    log_warnings(path, &picture.warnings);
    let [width, height] = picture.orientation.upright_size(picture.size).to_array();
    let pages = picture.pages;
    if as_json {
        return print(serde_json::json!({ "size": [width, height], "pages": pages }));
    }
    print(format_args!("size   {width} {height}\npages  {pages}"))
}

pub fn inspect_sky(path: &Path, as_json: bool) -> Result<(), Error> {
    let [width, height] = read::sky_size(path)?.to_array();
    if as_json {
        return print(serde_json::json!({ "size": [width, height] }));
    }
    print(format_args!("size  {width} {height}"))
}
