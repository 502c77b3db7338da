//! The table of formats. It chooses each file's reader, and the help, the console and the messages list it.

use std::io::Read;
use std::path::Path;

use super::error::Result;
use super::files::{self, SideFiles};
use super::{
    Contents, ReadOptions, VolumeOptions, cad, extension, gltf, medical, obj, ply, stl, survey, volume, vtk, xyz,
};
use crate::volume::Volume;

/// Pictures that are not read. Some of them begin as films do.
pub(super) const UNREAD_PICTURES: [&str; 5] = ["avif", "heic", "heif", "jxl", "psd"];

/// What a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Triangles, lines or points.
    Model,
    /// Voxels.
    Volume,
    /// Pixels.
    Picture,
    /// Moving pictures.
    Film,
    /// The light from all directions.
    Sky,
}

/// One format of files.
pub struct Format {
    /// What people call it.
    pub name: &'static str,
    /// How the names of its files end, in lower case and the usual way first.
    pub extensions: &'static [&'static str],
    pub(super) reader: Reader,
    /// Tells its files from others whose names end alike.
    only_if: fn(&Path) -> bool,
    /// Finds its files and folders among those whose names say nothing.
    also_if: fn(&Path) -> bool,
}

pub(super) type ReadModel = fn(&Path, &ReadOptions, &mut SideFiles) -> Result<Contents>;
pub(super) type OpenSurvey = fn(&Path) -> Result<survey::Survey>;

pub(super) enum Reader {
    Model(ReadModel),
    /// Tables of points. Most files with such names hold something else, so they are left out of lists of a folder's files.
    Table(ReadModel),
    /// Points that may be too many for memory.
    Survey(OpenSurvey),
    Volume(fn(&Path, &ReadOptions, &VolumeOptions) -> Result<Volume>),
    /// Pictures are told apart by their first bytes.
    Picture,
    /// FFmpeg tells films apart.
    Film,
    Sky,
}

/// A file has the first format that fits it.
pub const FORMATS: &[Format] = &[
    Format::new(
        "VTK images",
        &["vti", "vtk", "pvti", "pvtk", "vtm", "vtmb", "vtpc", "vtpd", "pvd", "series"],
        Reader::Volume(vtk::read_volume),
    )
    .only_if(vtk::holds_volume),
    Format::new("NIfTI", &["nii", "nii.gz"], Reader::Volume(medical::read_nifti)),
    Format::new("NIfTI pairs", &["hdr", "img", "hdr.gz", "img.gz"], Reader::Volume(medical::read_nifti))
        .only_if(medical::is_nifti_pair),
    Format::new("DICOM", &["dcm", "dicom", "ima"], Reader::Volume(medical::read_dicom)).also_if(medical::is_dicom),
    Format::new("TIFF stacks", &["tif", "tiff", "btf", "lsm"], Reader::Volume(medical::read_tiff_stack))
        .only_if(medical::is_tiff_stack)
        .also_if(|path| path.is_dir() && medical::is_tiff_stack(path)),
    Format::new("NRRD", &["nrrd", "nhdr"], Reader::Volume(volume::read_by_header))
        .only_if(|path| !volume::holds_picture(path)),
    Format::new("MetaImage", &["mhd", "mha"], Reader::Volume(volume::read_by_header))
        .only_if(|path| !volume::holds_picture(path)),
    Format::new("bare voxels", &["raw"], Reader::Volume(volume::read_by_header)),
    Format::new(
        "glTF",
        &["glb", "gltf"],
        Reader::Model(|path, options, sides| gltf::read(&files::read(path)?, options.variant.as_deref(), sides)),
    ),
    Format::new("OBJ", &["obj"], Reader::Model(|path, _, sides| obj::read(&files::read(path)?, sides))),
    Format::new("STL", &["stl"], Reader::Model(|path, _, _| stl::read(&files::read(path)?))),
    Format::new("PLY", &["ply"], Reader::Model(|path, _, sides| ply::read(path, sides))),
    Format::new("FBX", &["fbx"], Reader::Model(cad::read_fbx)),
    Format::new("3MF", &["3mf"], Reader::Model(cad::read_3mf)),
    Format::new("STEP", &["step", "stp", "stpz"], Reader::Model(cad::read_step)),
    Format::new("IFC", &["ifc", "ifczip"], Reader::Model(cad::read_ifc)),
    Format::new("LAS, LAZ and COPC", &["las", "laz"], Reader::Survey(survey::open_las)),
    Format::new("E57", &["e57"], Reader::Survey(survey::open_e57)),
    Format::new("VTK", &["vtk", "vtp", "vtu", "vts", "vtr", "vti"], Reader::Model(vtk::read_model)),
    Format::new(
        "VTK collections",
        &["vtm", "pvd", "series", "vtmb", "vtpc", "vtpd", "vthb", "pvtk", "pvtp", "pvtu", "pvts", "pvtr", "pvti"],
        Reader::Model(vtk::read_model),
    ),
    Format::new(
        "tables of points",
        &["xyz", "xyzn", "xyzrgb", "pts", "asc", "csv", "txt"],
        Reader::Table(|path, _, _| xyz::read(&files::read(path)?, path)),
    ),
    Format::new("PNG", &["png"], Reader::Picture),
    Format::new("JPEG", &["jpg", "jpeg", "jfif"], Reader::Picture),
    Format::new("WebP", &["webp"], Reader::Picture),
    Format::new("BMP", &["bmp"], Reader::Picture),
    Format::new("TGA", &["tga"], Reader::Picture),
    Format::new("TIFF", &["tif", "tiff", "btf", "svs"], Reader::Picture),
    Format::new("Deep Zoom", &["dzi"], Reader::Picture),
    Format::new("PDF", &["pdf"], Reader::Picture),
    Format::new("NRRD and MetaImage in colour", &["nrrd", "nhdr", "mhd", "mha"], Reader::Picture),
    Format::new("Radiance", &["hdr"], Reader::Sky),
    Format::new("OpenEXR", &["exr"], Reader::Sky),
    Format::new("whatever FFmpeg reads", FILM_EXTENSIONS, Reader::Film).also_if(begins_as_film),
];

const FILM_EXTENSIONS: &[&str] = &[
    "mp4", "mov", "mkv", "webm", "264", "265", "3gp", "apng", "asf", "avi", "dv", "f4v", "flv", "gif", "h264", "h265",
    "hevc", "ivf", "m2t", "m2ts", "m2v", "m4v", "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "ts", "vob", "wmv", "y4m",
];

impl Kind {
    const ALL: [Self; 5] = [Self::Model, Self::Volume, Self::Picture, Self::Film, Self::Sky];

    /// What messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Volume => "volume",
            Self::Picture => "picture",
            Self::Film => "film",
            Self::Sky => "sky",
        }
    }

    fn plural(self) -> String {
        if self == Self::Sky { "skies".into() } else { format!("{}s", self.name()) }
    }

    /// The formats that hold it.
    pub fn formats(self) -> impl Iterator<Item = &'static Format> {
        FORMATS.iter().filter(move |format| format.kind() == self)
    }
}

impl Format {
    const fn new(name: &'static str, extensions: &'static [&'static str], reader: Reader) -> Self {
        Self { name, extensions, reader, only_if: |_| true, also_if: |_| false }
    }

    const fn only_if(self, only_if: fn(&Path) -> bool) -> Self {
        Self { only_if, ..self }
    }

    const fn also_if(self, also_if: fn(&Path) -> bool) -> Self {
        Self { also_if, ..self }
    }

    /// The format of a file or a folder. Only its name and its headers are looked at.
    pub fn of(path: &Path) -> Option<&'static Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let has_ending = |ending: &&str| name.strip_suffix(ending).is_some_and(|stem| stem.ends_with('.'));
        let by_name = FORMATS.iter().find(|format| format.extensions.iter().any(has_ending) && (format.only_if)(path));
        by_name.or_else(|| FORMATS.iter().find(|format| (format.also_if)(path)))
    }

    /// What its files hold.
    pub fn kind(&self) -> Kind {
        match self.reader {
            Reader::Model(_) | Reader::Table(_) | Reader::Survey(_) => Kind::Model,
            Reader::Volume(_) => Kind::Volume,
            Reader::Picture => Kind::Picture,
            Reader::Film => Kind::Film,
            Reader::Sky => Kind::Sky,
        }
    }

    /// Whether its files are tables of points, whose names most other tables and texts have too.
    pub fn is_table(&self) -> bool {
        matches!(self.reader, Reader::Table(_))
    }
}

/// What a file or a folder holds, if it has a known format.
pub fn kind_of(path: &Path) -> Option<Kind> {
    Format::of(path).map(Format::kind)
}

/// Whether a file is a film, by its extension or else by how it begins.
pub fn is_film(path: &Path) -> bool {
    kind_of(path) == Some(Kind::Film) || begins_as_film(path)
}

fn begins_as_film(path: &Path) -> bool {
    let mut start = [0; 12];
    !UNREAD_PICTURES.contains(&&*extension(path))
        && cyclorama_files::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && has_film_signature(&start)
}

/// MP4 and QuickTime, and then Matroska and WebM.
pub(super) fn has_film_signature(start: &[u8]) -> bool {
    matches!(start, [0, 0, _, _, b'f', b't', b'y', b'p', ..] | [0x1a, 0x45, 0xdf, 0xa3, ..])
}

/// A line for each kind of file, with the names and the extensions of its formats.
pub fn list_formats() -> String {
    let describe = |format: &Format| format!("{} (.{})", format.name, format.extensions.join(" ."));
    let line = |kind: Kind| format!("{}: {}", kind.plural(), Vec::from_iter(kind.formats().map(describe)).join(", "));
    Kind::ALL.map(line).join("\n")
}

/// The first extension of each format, by the kind of file.
pub(super) fn usual_extensions() -> String {
    let list = |kind: Kind| {
        let extensions = Vec::from_iter(kind.formats().map(|format| format.extensions[0]));
        format!("{} such as .{}", kind.plural(), extensions.join(", ."))
    };
    Kind::ALL.map(list).join("; ")
}
