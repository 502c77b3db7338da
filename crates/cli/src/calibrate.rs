//! `calibrate`: the scenes from which the scene graph's cost factors are measured.

use clap::Args;
use cyclorama::graph::{Graph, GraphRenderer, Id, LoadedItem};
use cyclorama::{Error, Gpu};
use cyclorama_assets::model::{Model, Texture, Wrap};
use cyclorama_assets::{Prepared, generate};
use glam::{Affine2, DAffine3, DVec3, Vec2};
use image::{Rgba, RgbaImage};

use crate::print::print;

#[derive(Args)]
pub struct Calibrate {
    /// Which of this machine's GPUs, from 0 [default: each kind of GPU that nodes would pick]
    #[arg(long, value_name = "N")]
    gpu: Option<u32>,
}

impl Calibrate {
    pub fn run(self) -> Result<(), Error> {
        let mut measured = Vec::new();
        // Nodes take the best GPUs in turn, so the turns come round to the first.
        for turn in 0.. {
            let gpu = Gpu::open(self.gpu, turn)?;
            let info = gpu.adapter.get_info();
            if measured.first() == Some(&info) {
                break;
            }
            if measured.iter().all(|known| known.name != info.name) {
                print(measure(&gpu)?)?;
            }
            measured.push(info);
        }
        Ok(())
    }
}

fn measure(gpu: &Gpu) -> Result<cyclorama::Calibration, Error> {
    // A GPU needs more triangles before they outweigh its overheads.
    let many_triangles = if gpu.is_software() { 300_000 } else { 4_000_000 };
    let models = [generate::rock(many_triangles, 1), generate::rock(5_000, 1), textured(false), textured(true)];
    let places = [2.0, 6.0].map(|distance| DAffine3::from_translation(DVec3::NEG_Z * distance));
    let scene = |model| {
        let mut graph = Graph::default();
        graph.add(Id::ROOT, "", LoadedItem::of_model(&Prepared::from_model(model, &|_| ())?).item.into())?;
        graph.into_still_frames(&places)
    };
    cyclorama::calibrate::<GraphRenderer>(gpu, models.into_iter().map(scene).collect::<Result<_, _>>()?)
}

/// A small model with a colour texture and, if it `is_fully_shaded`, with the other textures of a material too.
fn textured(is_fully_shaded: bool) -> Model {
    let mut model = generate::rock(5_000, 1);
    for mesh in &mut model.meshes {
        mesh.uvs = mesh.positions.iter().map(|position| Vec2::new(position.x, position.y)).collect();
    }
    model.images.push(RgbaImage::from_fn(1024, 1024, |x, y| Rgba([x as u8, y as u8, 255, 255])));
    let texture = Some(Texture {
        image: 0,
        wrap: [Wrap::Repeat; 2],
        nearest: false,
        image_from_uv: Affine2::IDENTITY,
        uv_set: 0,
    });
    let material = &mut model.materials[0];
    material.base_color_texture = texture;
    if is_fully_shaded {
        material.normal_texture = texture;
        material.metallic_roughness_texture = texture;
        material.occlusion_texture = texture;
    }
    model
}
