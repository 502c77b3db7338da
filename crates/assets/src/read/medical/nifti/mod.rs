//! NIfTI volumes: one file, or a pair of a header and its voxels, each of which may be compressed.

mod header;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use self::header::Header;
use super::folder::{Confinement, peek};
use super::values::{Numbers, Rescale, check_size, choose_channel, swap_bytes, zeroed};
use crate::read::error::{Cause, Result, invalid};
use crate::read::volume::{GZIP_MAGIC, MOST_DEFLATE_RATIO, choose_step, damaged, even_times, while_unchanged};
use crate::read::{ReadOptions, VolumeOptions, extension, limits, refuse_pointer};
use crate::volume::Volume;
use crate::{Axis, Field, Location, Metadata};

const MOST_COMPONENTS: u64 = 65_536;

/// Whether a file is one of a pair. Other formats end in .hdr and .img too.
pub(in crate::read) fn is_nifti_pair(path: &Path) -> bool {
    let [header, _] = pair_of(path);
    peek(&header).is_some_and(|file| read_start(&file).is_ok_and(|start| header::is_header(&start)))
}

/// The header's file and the voxels' file, given either.
pub(super) fn pair_of(path: &Path) -> [PathBuf; 2] {
    let bare = if extension(path) == "gz" { path.with_extension("") } else { path.to_owned() };
    ["hdr", "img"].map(|ending| {
        if extension(&bare) == ending {
            return path.to_owned();
        }
        let endings = [ending.to_owned(), ending.to_uppercase(), format!("{ending}.gz")];
        let found = endings.into_iter().map(|ending| bare.with_extension(ending)).find(|other| other.exists());
        found.unwrap_or_else(|| bare.with_extension(ending))
    })
}

pub(in crate::read) fn read_nifti(path: &Path, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let name = path.to_string_lossy().to_lowercase();
    if name.trim_end_matches(".gz").ends_with(".nii") {
        return while_unchanged(path, |file| {
            let header = header::parse(&read_start(file)?)?;
            if header.is_pair {
                return Err(invalid!("it is not marked as a NIfTI file that holds its own voxels"));
            }
            read_voxels(&header, file, options, given)
        });
    }

    let [header_path, voxels_path] = pair_of(path);
    let other = if header_path == path { &voxels_path } else { &header_path };
    let confinement = Confinement::of(path.parent().unwrap_or(path), options)?;
    confinement.check(other).map_err(|cause| cause.at("the other file of its pair"))?;
    let header = while_unchanged(&header_path, |file| header::parse(&read_start(file)?))?;
    while_unchanged(&voxels_path, |file| read_voxels(&header, file, options, given))
        .map_err(|cause| if header_path == path { cause.at("its .img file") } else { cause })
}

/// As much of a file as a header may take, decompressed.
fn read_start(file: &File) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let mut stream = Stream::of(file)?;
    stream.reader().take(header::MOST_BYTES).read_to_end(&mut start).map_err(damaged)?;
    refuse_pointer(&start)?;
    if start.is_empty() { Err(Cause::Empty) } else { Ok(start) }
}

fn read_voxels(header: &Header, file: &File, options: &ReadOptions, given: &VolumeOptions) -> Result<Volume> {
    let size = check_size(header.size)?;
    let times = even_times(header.steps, header.first_time, header.interval)?;
    let step = choose_step(options.step, &times)? as u64;
    let fields = fields(header)?;
    let component = choose_channel(&fields, given)?.component;

    // A block is one component of one step.
    let sample = header.datatype.sample;
    let block_bytes = size.as_u64vec3().element_product() * header.datatype.parts * sample.bytes() as u64;
    limits::VOLUME_BYTES.check(block_bytes)?;
    let end = block_bytes.saturating_mul(header.steps * header.components).saturating_add(header.voxels_offset);
    let mut stream = Stream::of(file)?;
    stream.check_length(end, file.metadata()?.len())?;

    let is_planar = header.components > 1;
    let blocks = match component {
        Some(component) if is_planar => component as u64..component as u64 + 1,
        _ => 0..header.components,
    };
    let mut bytes = zeroed(block_bytes * (blocks.end - blocks.start))?;
    let mut position = 0;
    for (block, out) in blocks.clone().zip(bytes.chunks_exact_mut(block_bytes as usize)) {
        let start = header.voxels_offset + (block * header.steps + step) * block_bytes;
        stream.skip(start - position).and_then(|()| stream.reader().read_exact(out)).map_err(damaged)?;
        position = start + block_bytes;
    }
    if position == end {
        // Reading on makes the decompressor check its sum.
        stream.skip(1).map_err(damaged)?;
    }
    if header.is_big_endian {
        swap_bytes(&mut bytes, sample.bytes());
    }

    let is_color = header.datatype.parts >= 3;
    let mut components = ((blocks.end - blocks.start) * header.datatype.parts) as usize;
    if header.datatype.parts == 4 {
        drop_alpha(&mut bytes);
        components = 3;
    }
    let rescale = if is_color { Rescale::NONE } else { header.rescale };
    let numbers = Numbers { bytes, sample, components, is_planar, rescale };
    let mut volume = numbers.into_volume(size, header.lps_from_grid, component.filter(|_| !is_planar))?;
    if !header.is_oriented {
        let guess = "its first axis is taken to run to their left, so left and right may be exchanged";
        volume.warnings.push(format!("it does not say how the patient lies; {guess}"));
    }
    volume.metadata = Metadata { units: Some(header.metres_per_unit), up: Some(Axis::Z), times };
    volume.fields = fields;
    Ok(volume)
}

/// A file with one number for each voxel has no fields.
fn fields(header: &Header) -> Result<Vec<Field>> {
    let (name, components) = match (header.datatype.parts, header.components) {
        (1, 1) => return Ok(Vec::new()),
        (1, count @ ..=MOST_COMPONENTS) => ("vector", count as u32),
        (1, count) => return Err(Cause::Limit { what: "components in a voxel", count, most: MOST_COMPONENTS }),
        (2, 1) => ("complex", 2),
        (_, 1) => ("rgb", 3),
        _ => return Err(invalid!("its voxels are vectors of colours or of complex numbers; save one component")),
    };
    Ok(vec![Field::new(name, Location::Points, components)])
}

fn drop_alpha(colors: &mut Vec<u8>) {
    let count = colors.len() / 4;
    for voxel in 0..count {
        colors.copy_within(4 * voxel..4 * voxel + 3, 3 * voxel);
    }
    colors.truncate(3 * count);
}

/// A file's bytes from its start, decompressed if need be.
enum Stream<'a> {
    Plain(&'a File),
    Gzip(Box<MultiGzDecoder<BufReader<&'a File>>>),
}

impl<'a> Stream<'a> {
    /// The name is not trusted, since browsers decompress a download and leave its name.
    fn of(mut file: &'a File) -> io::Result<Self> {
        file.rewind()?;
        // The third byte names Deflate, and tells gzip from the bare voxels of a pair.
        let mut start = [0; 3];
        let is_gzip = file.read_exact_at(&mut start, 0).is_ok() && start.starts_with(&GZIP_MAGIC) && start[2] == 8;
        Ok(match is_gzip {
            true => Self::Gzip(Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file)))),
            false => Self::Plain(file),
        })
    }

    fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(decoder) => decoder,
        }
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        match self {
            Self::Plain(file) => file.seek(SeekFrom::Current(bytes as i64)).map(drop),
            Self::Gzip(decoder) => io::copy(&mut decoder.take(bytes), &mut io::sink()).map(drop),
        }
    }

    fn check_length(&self, wanted: u64, file_bytes: u64) -> Result<()> {
        match self {
            Self::Plain(_) if wanted > file_bytes => {
                Err(Cause::Truncated(format!("it has {file_bytes} of the {wanted} bytes that its header describes")))
            }
            Self::Gzip(_) if wanted / MOST_DEFLATE_RATIO > file_bytes => {
                Err(Cause::Truncated(format!("its {file_bytes} compressed bytes cannot hold {wanted}")))
            }
            _ => Ok(()),
        }
    }
}
