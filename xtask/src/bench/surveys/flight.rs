//! A made airborne survey: overlapping strips of zigzag scan lines over hills, woods and houses, as LAS 1.2 in format 3.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

const HEADER_BYTES: u16 = 227;
const RECORD_BYTES: u16 = 34;
/// The corner of the survey in metres of a UTM zone. Coordinates count millimetres from there.
const ORIGIN: [f64; 3] = [480_000.0, 5_200_000.0, 0.0];
const SCALE_M: f64 = 0.001;
const SWATH_M: f64 = 400.0;
const STRIP_SPACING_M: f64 = 280.0;
const LINE_PULSES: u64 = 1200;
const LINE_SPACING_M: f64 = 0.35;
/// Every fourth strip is flown this many times as slowly, which makes the density uneven.
const SLOWNESS: f64 = 4.0;
/// One pulse in this many returns from the air.
const PULSES_PER_BIRD: u64 = 200_000;

/// What a pulse meets.
struct Return {
    height_m: f64,
    class: u8,
    color: [f64; 3],
}

/// The same count always gives the same file.
pub fn write(path: &Path, points: u32) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    file.write_all(&[0; HEADER_BYTES as usize])?;
    let area_m2 = f64::from(points) / LINE_PULSES as f64 * LINE_SPACING_M * STRIP_SPACING_M;
    let mut least = [f64::MAX; 3];
    let mut greatest = [f64::MIN; 3];
    for (pulse, [x, y]) in (0..u64::from(points)).zip(ground_track(area_m2.sqrt())) {
        let x = x + 0.05 * random(4 * pulse);
        let y = y + 0.05 * random(4 * pulse + 1);
        let met = meet(x, y, pulse);
        let position = [x, y, met.height_m];
        for axis in 0..3 {
            least[axis] = least[axis].min(position[axis]);
            greatest[axis] = greatest[axis].max(position[axis]);
            file.write_all(&((position[axis] / SCALE_M) as i32).to_le_bytes())?;
        }
        let brightness = 0.7 + 0.2 * noise(x / 3.0, y / 3.0) + 0.1 * random(4 * pulse + 2);
        file.write_all(&((brightness * met.color[1] * 4000.0) as u16).to_le_bytes())?;
        // The first of one return, the class, and no scan angle, user's data or source.
        file.write_all(&[0b1001, met.class, 0, 0, 0, 0])?;
        file.write_all(&(pulse as f64 / 200_000.0).to_le_bytes())?;
        for part in met.color {
            file.write_all(&(((brightness * part * 255.0) as u16) << 8).to_le_bytes())?;
        }
    }
    file.rewind()?;
    file.write_all(&header(points, least, greatest))?;
    file.flush()
}

/// Where each pulse points, strip after strip without end.
fn ground_track(strip_length_m: f64) -> impl Iterator<Item = [f64; 2]> {
    (0_u32..).flat_map(move |strip| {
        let line_spacing_m = if strip % 4 == 1 { LINE_SPACING_M / SLOWNESS } else { LINE_SPACING_M };
        let pulses = (strip_length_m / line_spacing_m) as u64 * LINE_PULSES + LINE_PULSES;
        (0..pulses).map(move |pulse| {
            let lines = pulse as f64 / LINE_PULSES as f64;
            let along = lines * line_spacing_m;
            // The mirror swings, so pulses crowd at the edges of the swath.
            let across = SWATH_M / 2.0 * (1.0 + (lines * std::f64::consts::PI).cos()) + 5.0 * (along / 90.0).sin();
            [f64::from(strip) * STRIP_SPACING_M + across, if strip % 2 == 0 { along } else { strip_length_m - along }]
        })
    })
}

fn meet(x: f64, y: f64, pulse: u64) -> Return {
    let hills = 120.0 * noise(x / 900.0, y / 900.0) + 15.0 * noise(x / 110.0, y / 110.0);
    let ground_m = 300.0 + hills + 0.04 * random(4 * pulse + 3);
    let cover = noise(x / 160.0 + 50.0, y / 160.0);
    let chance = random(!pulse);
    if pulse % PULSES_PER_BIRD == PULSES_PER_BIRD - 1 {
        Return { height_m: ground_m + 200.0 * chance, class: 7, color: [0.5; 3] }
    } else if cover > 0.6 && chance > 0.25 {
        let crown_m = 10.0 + 15.0 * noise(x / 5.0, y / 5.0);
        Return { height_m: ground_m + crown_m * chance.sqrt(), class: 5, color: [0.2, 0.5, 0.2] }
    } else if cover < 0.3 && x.rem_euclid(30.0) < 12.0 && y.rem_euclid(40.0) < 20.0 {
        let roof_m = 10.0 - (x.rem_euclid(30.0) - 6.0).abs() * 0.7;
        Return { height_m: ground_m + roof_m, class: 6, color: [0.8, 0.35, 0.3] }
    } else {
        Return { height_m: ground_m, class: 2, color: [0.65, 0.7, 0.4] }
    }
}

fn header(points: u32, least: [f64; 3], greatest: [f64; 3]) -> Vec<u8> {
    let mut header = b"LASF".to_vec();
    header.resize(24, 0);
    header.extend([1, 2]);
    header.resize(94, 0);
    header.extend(HEADER_BYTES.to_le_bytes());
    header.extend(u32::from(HEADER_BYTES).to_le_bytes());
    // No variable-length records, and the point format.
    header.extend([0, 0, 0, 0, 3]);
    header.extend(RECORD_BYTES.to_le_bytes());
    // All points, and those of each of five returns.
    header.extend([points, points, 0, 0, 0, 0].into_iter().flat_map(u32::to_le_bytes));
    let bounds = (0..3).flat_map(|axis| [greatest[axis], least[axis]].map(|end| ORIGIN[axis] + end));
    header.extend([SCALE_M; 3].into_iter().chain(ORIGIN).chain(bounds).flat_map(f64::to_le_bytes));
    header
}

/// Smooth values from 0 to 1, with features about one unit wide.
fn noise(x: f64, y: f64) -> f64 {
    let corner = |right: i64, up: i64| random((((x.floor() as i64 + right) << 32) + y.floor() as i64 + up) as u64);
    let blend = |from: f64, to: f64, at: f64| {
        let share = at - at.floor();
        from + (to - from) * share * share * (3.0 - 2.0 * share)
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y)
}

/// From 0 to 1, by the finaliser of SplitMix64.
fn random(seed: u64) -> f64 {
    let bits = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits ^ bits >> 31) as f64 / u64::MAX as f64
}
