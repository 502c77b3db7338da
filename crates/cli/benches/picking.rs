//! How long a pick takes, in a large mesh and among many instances: `cargo xtask bench picking`.
//!
//! An argument gives the mesh another number of triangles than 20 million.

use std::fs::File;
use std::time::Instant;

use cyclorama_assets::model::{Instance, Model};
use cyclorama_assets::ray::{Cast, PageCache, Ray, RayCaster, Reach};
use cyclorama_assets::{AnimationChoice, Prepared, generate, mix};
use glam::{DAffine3, DVec3};
use rustix::fs::{Advice, fadvise};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RAY_COUNT: u64 = 1000;

/// Where a pick finds the pages that it needs.
#[derive(Clone, Copy, PartialEq)]
enum Pages {
    Decoded,
    /// In the system's cache of the file.
    InMemory,
    OnDisk,
}

/// A seeded point of the cube from -1 to 1.
fn random_point(seed: u64) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| mix(3 * seed + axis + 1) as f64 / u64::MAX as f64 * 2.0 - 1.0))
}

/// Small rocks that fill a cube at an even density.
fn crowd(count: u64) -> Model {
    let mut model = generate::rock(500, 1);
    let half_side = 3.0 * (count as f64).cbrt();
    let place = |index| DAffine3::from_translation(random_point(index) * half_side);
    model.instances =
        (0..count).map(|index| Instance { mesh: 0, joint: None, joint_from_mesh: place(index) }).collect();
    model
}

/// The median and the worst time of rays from all sides, in milliseconds.
fn time_picks(model: &Prepared, caster: &RayCaster, pages: Pages) -> Result<String> {
    let file = File::open(model.span().file().path())?;
    file.sync_all()?;
    let bounds = model.bounds();
    let mut times = Vec::new();
    for index in 0..RAY_COUNT {
        let origin = bounds.center() + random_point(1 << 40 | index).normalize() * bounds.size().length();
        let target = bounds.center() + random_point(1 << 41 | index) * bounds.size() / 2.0;
        let cast = Cast {
            ray: Ray { origin, direction: (target - origin).normalize() },
            span: 0.0..f64::INFINITY,
            reach: Reach::default(),
            room_from_model: DAffine3::IDENTITY,
            seconds: 0.0,
            animation: &AnimationChoice::First,
            both_sides: false,
            passes_deformed: false,
            passes: &|_| false,
        };
        let mut cache = PageCache::default();
        match pages {
            Pages::OnDisk => fadvise(&file, 0, None, Advice::DontNeed)?,
            _ => drop(caster.cast(&cast, &mut cache)?),
        }
        if pages == Pages::InMemory {
            cache = PageCache::default();
        }
        let began = Instant::now();
        let hit = caster.cast(&cast, &mut cache)?;
        times.extend(hit.map(|_| began.elapsed().as_secs_f64() * 1e3));
    }
    times.sort_by(f64::total_cmp);
    Ok(format!("{:.3} ({:.2})", times[times.len() / 2], times[times.len() - 1]))
}

fn measure(name: &str, model: Model) -> Result<()> {
    let model = Prepared::from_model(model, &|_| ())?;
    let began = Instant::now();
    let caster = RayCaster::new(Prepared::load(model.span().clone())?);
    let opening_ms = began.elapsed().as_secs_f64() * 1e3;
    let decoded = time_picks(&model, &caster, Pages::Decoded)?;
    let in_memory = time_picks(&model, &caster, Pages::InMemory)?;
    let on_disk = time_picks(&model, &caster, Pages::OnDisk)?;
    println!("| {name} | {opening_ms:.1} | {decoded} | {in_memory} | {on_disk} |");
    Ok(())
}

fn main() -> Result<()> {
    let triangles = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(20_000_000);
    println!("\nA pick that hits, in ms: the median of {RAY_COUNT} rays, and the worst\n");
    println!("| Model | Reading its tables, once | Pages decoded | Pages in memory | Pages on the disk |");
    println!("|---|---|---|---|---|");
    measure(&format!("{triangles} triangles"), generate::rock(triangles, 1))?;
    [1000, 10_000, 100_000].into_iter().try_for_each(|count| measure(&format!("{count} instances"), crowd(count)))
}
