//! From a volume's file or array to its bricks and its transfer function.

use std::fs::File;
use std::io;
use std::path::Path;

use super::appearance::{Appearance, TransferSource};
use super::bricks::Origin;
use super::{Bricked, Transfer, Volume};
use crate::format::Stamp;
use crate::read::{ReadOptions, VolumeOptions, fingerprint, read_volume};
use crate::{AssetFile, Cache, Error, Field, Metadata, Progress, Span};

/// Bricks may take this much memory however few voxels they hold.
const MAX_THIN_BYTES: usize = 1 << 30;

/// A volume, and how it is to be shown.
#[derive(Debug)]
pub struct PreparedVolume {
    /// Its voxels.
    pub bricked: Bricked,
    /// The colour and opacity of each value.
    pub transfer: Transfer,
    /// Whether its file says that its values are Hounsfield units. It is then shown as a CT unless the user chooses.
    pub is_hounsfield: bool,
    /// What its file says of units, of the up axis and of time.
    pub metadata: Metadata,
    /// All the fields of its file, if that names them. The voxels are those of one.
    pub fields: Vec<Field>,
    /// As [`Volume::default_field`].
    pub default_field: usize,
    /// What the user should hear.
    pub warnings: Vec<String>,
}

impl Cache {
    /// Like [`Self::prepare`], for a volume in a file or a folder. One entry serves every appearance that treats its
    /// padding alike.
    pub fn prepare_volume(
        &self,
        path: &Path,
        options: &ReadOptions,
        given: &VolumeOptions,
        appearance: &Appearance,
        progress: &dyn Fn(Progress),
    ) -> Result<PreparedVolume, Error> {
        // A mistake in the transfer function is reported before a large volume is read.
        let source = appearance.transfer_source()?;
        // It is taken before the files are read, so that a change in between makes the entry stale.
        let fingerprint = fingerprint(path);
        let is_suitable = |bricked: &Bricked| {
            let origin = bricked.origin();
            let differs = |done| source.fit(origin, appearance.window).is_ok_and(|fitted| fitted.clearing != done);
            origin.fingerprint == fingerprint && !origin.clearing.is_some_and(differs)
        };
        let write = |file: &File| {
            progress(Progress { stage: "reading", fraction: 0.0 });
            let mut sources = vec![Stamp::of(path)];
            let mut volume = read_volume(path, options, given)?;
            sources.extend(volume.side_files.iter().map(|side| Stamp::of(side)));
            if fingerprint.is_some() {
                sources.clear();
            }
            check_thickness(&path.display().to_string(), &volume)?;
            let origin = Origin { sources, fingerprint, ..clear_padding(&mut volume, source, appearance)? };
            Ok(write_bricks(&volume, origin, file, progress))
        };
        let bricked = self.obtain(path, &format!("{given:?} {options:?}"), &is_suitable, &write)?;
        PreparedVolume::fit(bricked, source, appearance)
    }
}

impl PreparedVolume {
    /// Prepares a volume into a temporary file without a name.
    pub fn from_volume(
        mut volume: Volume,
        appearance: &Appearance,
        progress: &dyn Fn(Progress),
    ) -> Result<Self, Error> {
        let source = appearance.transfer_source()?;
        check_thickness("the array", &volume)?;
        let origin = clear_padding(&mut volume, source, appearance)?;
        let file = AssetFile::temporary(|file| write_bricks(&volume, origin, file, progress))?;
        Self::fit(Bricked::load(Span::filling(file)?)?, source, appearance)
    }

    fn fit(bricked: Bricked, source: TransferSource<'_>, appearance: &Appearance) -> Result<Self, Error> {
        let origin = bricked.origin();
        let fitted = source.fit(origin, appearance.window)?;
        Ok(Self {
            transfer: fitted.transfer,
            is_hounsfield: origin.is_hounsfield,
            metadata: origin.metadata.clone(),
            fields: origin.fields.clone(),
            default_field: origin.default_field,
            warnings: [origin.warnings.clone(), fitted.warnings].concat(),
            bricked,
        })
    }
}

fn clear_padding(volume: &mut Volume, source: TransferSource<'_>, appearance: &Appearance) -> Result<Origin, Error> {
    let origin = Origin::of(volume);
    let clearing = source.fit(&origin, appearance.window)?.clearing;
    let has_padding = !origin.levels.padding.is_empty() || volume.missing.is_some();
    volume.clear_padding(&origin.levels, clearing.kept, clearing.empty);
    Ok(Origin { clearing: has_padding.then_some(clearing), ..origin })
}

fn write_bricks(volume: &Volume, origin: Origin, file: &File, progress: &dyn Fn(Progress)) -> io::Result<()> {
    volume.write(origin, file, &|fraction| progress(Progress { stage: "preparing", fraction }))
}

/// Bricks are cubes, so those of one huge slice are nearly all waste.
fn check_thickness(name: &str, volume: &Volume) -> Result<(), Error> {
    let bytes = volume.shape.bricks().as_usizevec3().element_product() * volume.shape.brick_bytes();
    if bytes <= MAX_THIN_BYTES.max(8 * volume.voxels.len()) {
        return Ok(());
    }
    let [x, y, z] = volume.shape.size.to_array();
    let megabytes = bytes / 1_000_000;
    Err(Error::Unsuitable(format!(
        "{name} is so thin, at {x}x{y}x{z}, that its bricks would take {megabytes} MB; save it as a picture"
    )))
}
