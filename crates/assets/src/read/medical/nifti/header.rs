//! The headers of NIfTI-1, NIfTI-2 and Analyze 7.5, as nifti1.h and nifti2.h lay them out. None of their text is read.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::read::Sample;
use crate::read::error::{Cause, Result, invalid};
use crate::read::medical::values::Rescale;

/// The length of NIfTI-2's header, which is the longer one.
pub(super) const MOST_BYTES: u64 = 540;
/// The intents of CIFTI files.
const CIFTI: std::ops::Range<f64> = 3000.0..3100.0;

pub(super) struct Header {
    pub size: [u64; 3],
    pub steps: u64,
    /// The product of the fifth and later sizes. Each of these components has all the steps.
    pub components: u64,
    pub datatype: Datatype,
    pub is_big_endian: bool,
    /// Whether the voxels are in a file of their own.
    pub is_pair: bool,
    pub voxels_offset: u64,
    pub rescale: Rescale,
    pub lps_from_grid: DAffine3,
    /// Whether the file says how the patient lies.
    pub is_oriented: bool,
    pub metres_per_unit: f64,
    /// In seconds, as is `interval`, if the file names a unit of time.
    pub first_time: f64,
    pub interval: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Datatype {
    pub sample: Sample,
    /// The numbers that lie together in each voxel.
    pub parts: u64,
}

/// Where each field lies in one version of the header, by the standard's names.
struct Layout {
    bytes: usize,
    /// The types of `dim`, of the real numbers, of the two forms' codes, of `vox_offset` and of `xyzt_units`.
    size_type: Sample,
    real_type: Sample,
    code_type: Sample,
    offset_type: Sample,
    units_type: Sample,
    magic: usize,
    dim: usize,
    intent_code: usize,
    datatype: usize,
    pixdim: usize,
    vox_offset: usize,
    /// `scl_inter` follows.
    scl_slope: usize,
    xyzt_units: usize,
    toffset: usize,
    /// `sform_code` follows.
    qform_code: usize,
    /// The rest of the quaternion follows, then its offset, and then the three rows of the sform.
    quatern_b: usize,
}

const VERSION_1: Layout = Layout {
    bytes: 348,
    size_type: Sample::Signed(2),
    real_type: Sample::Float(4),
    code_type: Sample::Signed(2),
    offset_type: Sample::Float(4),
    units_type: Sample::Unsigned(1),
    magic: 344,
    dim: 40,
    intent_code: 68,
    datatype: 70,
    pixdim: 76,
    vox_offset: 108,
    scl_slope: 112,
    xyzt_units: 123,
    toffset: 136,
    qform_code: 252,
    quatern_b: 256,
};

const VERSION_2: Layout = Layout {
    bytes: 540,
    size_type: Sample::Signed(8),
    real_type: Sample::Float(8),
    code_type: Sample::Signed(4),
    offset_type: Sample::Signed(8),
    units_type: Sample::Signed(4),
    magic: 4,
    dim: 16,
    intent_code: 504,
    datatype: 12,
    pixdim: 104,
    vox_offset: 168,
    scl_slope: 176,
    xyzt_units: 500,
    toffset: 216,
    qform_code: 344,
    quatern_b: 352,
};

/// The bytes of a whole header.
struct Fields<'a> {
    bytes: &'a [u8],
    layout: &'static Layout,
    is_big_endian: bool,
}

/// Whether a file starts as a header does.
pub(super) fn is_header(start: &[u8]) -> bool {
    Fields::of(start).is_ok()
}

pub(super) fn parse(start: &[u8]) -> Result<Header> {
    let fields = Fields::of(start)?;
    let layout = fields.layout;
    let magic = &start[layout.magic..][..4];
    let is_pair = !matches!(magic, [b'n', b'+', b'1' | b'2', 0]);
    let is_analyze = is_pair && !matches!(magic, [b'n', b'i', b'1' | b'2', 0]);
    if !is_analyze && CIFTI.contains(&fields.number(layout.code_type, layout.intent_code, 0)) {
        return Err(invalid!("it is a CIFTI file, which holds no volume; extract one with wb_command -cifti-separate"));
    }

    let sizes = fields.sizes()?;
    let size = [sizes[0], sizes[1], sizes[2]];
    let placed = if is_analyze { None } else { fields.sform().or_else(|| fields.qform()) };
    let ras_from_grid = placed.unwrap_or_else(|| fields.centred(size));
    let units = if is_analyze { 0 } else { fields.number(layout.units_type, layout.xyzt_units, 0) as u8 };
    let seconds_per_unit = match units & 0x38 {
        16 => 1e-3,
        24 => 1e-6,
        _ => 1.0,
    };
    // In a single file, four bytes that announce extensions follow the header.
    let least_offset = if is_pair { 0 } else { layout.bytes as u64 + 4 };
    Ok(Header {
        size,
        steps: sizes[3],
        components: sizes[4..].iter().fold(1, |product, &size| product.saturating_mul(size)),
        datatype: datatype(fields.number(Sample::Signed(2), layout.datatype, 0) as i16)?,
        is_big_endian: fields.is_big_endian,
        is_pair,
        voxels_offset: (fields.number(layout.offset_type, layout.vox_offset, 0) as u64).max(least_offset),
        rescale: fields.rescale(),
        lps_from_grid: DAffine3::from_scale(DVec3::new(-1.0, -1.0, 1.0)) * ras_from_grid,
        is_oriented: placed.is_some(),
        metres_per_unit: match units & 7 {
            1 => 1.0,
            3 => 1e-6,
            _ => 1e-3,
        },
        first_time: if is_analyze { 0.0 } else { fields.real(layout.toffset, 0) * seconds_per_unit },
        interval: fields.real(layout.pixdim, 4) * seconds_per_unit,
    })
}

impl<'a> Fields<'a> {
    /// A header starts with its own length, which tells its version and its byte order.
    fn of(bytes: &'a [u8]) -> Result<Self> {
        let first = *bytes.first_chunk().unwrap_or(&[0; 4]);
        let lengths = [u32::from_le_bytes(first), u32::from_be_bytes(first)];
        let layout = [&VERSION_1, &VERSION_2].into_iter().find(|layout| lengths.contains(&(layout.bytes as u32)));
        let layout = layout.ok_or_else(|| invalid!("it does not start as a NIfTI file does"))?;
        if bytes.len() < layout.bytes {
            return Err(Cause::Truncated("it ends within its header".into()));
        }
        Ok(Self { bytes, layout, is_big_endian: lengths[1] == layout.bytes as u32 })
    }

    /// One number of the array that starts at `offset`.
    fn number(&self, sample: Sample, offset: usize, index: usize) -> f64 {
        let mut bytes = self.bytes[offset + index * sample.bytes()..][..sample.bytes()].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        sample.value(&bytes)
    }

    fn real(&self, offset: usize, index: usize) -> f64 {
        self.number(self.layout.real_type, offset, index)
    }

    fn vector(&self, offset: usize, first: usize) -> DVec3 {
        DVec3::from([0, 1, 2].map(|axis| self.real(offset, first + axis)))
    }

    /// Along all seven axes.
    fn sizes(&self) -> Result<[u64; 7]> {
        let dim = |index| self.number(self.layout.size_type, self.layout.dim, index);
        if !(1.0..=7.0).contains(&dim(0)) {
            return Err(invalid!("its header is damaged: it has {} axes, and may have 1 to 7", dim(0)));
        }
        let mut sizes = [1; 7];
        for (axis, size) in sizes.iter_mut().enumerate().take(dim(0) as usize) {
            // Some programs write 0 for an unused axis after those of space.
            let stated = dim(axis + 1);
            if stated < 0.0 || stated == 0.0 && axis < 3 {
                return Err(invalid!("its header is damaged: one of its sizes is {stated}"));
            }
            *size = (stated as u64).max(1);
        }
        Ok(sizes)
    }

    /// A slope of zero, or one that is no number, says that the values are stored as they are.
    fn rescale(&self) -> Rescale {
        let slope = self.real(self.layout.scl_slope, 0);
        let intercept = Some(self.real(self.layout.scl_slope, 1)).filter(|intercept| intercept.is_finite());
        if slope.is_normal() { Rescale { slope, intercept: intercept.unwrap_or(0.0) } } else { Rescale::NONE }
    }

    fn spacing(&self) -> DVec3 {
        self.vector(self.layout.pixdim, 1).map(|spacing| if spacing.is_normal() { spacing.abs() } else { 1.0 })
    }

    /// Whether the qform, which is number 0, or the sform is in use.
    fn has_form(&self, number: usize) -> bool {
        (1.0..=5.0).contains(&self.number(self.layout.code_type, self.layout.qform_code, number))
    }

    fn sform(&self) -> Option<DAffine3> {
        let column = |at: usize| DVec3::from([0, 1, 2].map(|row| self.real(self.layout.quatern_b, 6 + 4 * row + at)));
        let sform = DAffine3::from_cols(column(0), column(1), column(2), column(3));
        (self.has_form(1) && sform.is_finite() && sform.matrix3.determinant() != 0.0).then_some(sform)
    }

    fn qform(&self) -> Option<DAffine3> {
        let axis = self.vector(self.layout.quatern_b, 0);
        // Within the rounding of 32-bit floats, a real part this small stands for half a turn.
        let square = 1.0 - axis.length_squared();
        let real = if square < 3.0 * f64::from(f32::EPSILON) { 0.0 } else { square.sqrt() };
        let rotation = DQuat::from_vec4(axis.extend(real).try_normalize()?);
        let handedness = if self.real(self.layout.pixdim, 0) < 0.0 { -1.0 } else { 1.0 };
        let axes = DMat3::from_quat(rotation) * DMat3::from_diagonal(self.spacing() * DVec3::new(1.0, 1.0, handedness));
        let qform = DAffine3::from_mat3_translation(axes, self.vector(self.layout.quatern_b, 3));
        (self.has_form(0) && qform.is_finite()).then_some(qform)
    }

    /// As in Analyze and nibabel, the first axis runs to the patient's left, and the middle is the origin.
    fn centred(&self, size: [u64; 3]) -> DAffine3 {
        let middle = DVec3::from(size.map(|side| (side - 1) as f64 / 2.0));
        DAffine3::from_scale(self.spacing() * DVec3::new(-1.0, 1.0, 1.0)) * DAffine3::from_translation(-middle)
    }
}

fn datatype(code: i16) -> Result<Datatype> {
    let (sample, parts) = match code {
        2 => (Sample::Unsigned(1), 1),
        4 => (Sample::Signed(2), 1),
        8 => (Sample::Signed(4), 1),
        16 => (Sample::Float(4), 1),
        32 => (Sample::Float(4), 2),
        64 => (Sample::Float(8), 1),
        128 => (Sample::Unsigned(1), 3),
        256 => (Sample::Signed(1), 1),
        512 => (Sample::Unsigned(2), 1),
        768 => (Sample::Unsigned(4), 1),
        1024 => (Sample::Signed(8), 1),
        1280 => (Sample::Unsigned(8), 1),
        1792 => (Sample::Float(8), 2),
        2304 => (Sample::Unsigned(1), 4),
        1 => return Err(invalid!("its voxels are single bits, which cannot be read; save them as bytes")),
        1536 | 2048 => return Err(invalid!("its floats have 128 bits, which cannot be read; save them with 32")),
        _ => return Err(invalid!("its header is damaged: {code} is no type of voxel")),
    };
    Ok(Datatype { sample, parts })
}
