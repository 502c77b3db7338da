//! The viewer's part on every node: drawing models, or a volume.

use cyclorama::{
    Blend, Canvas, Compositing, DataRange, Error, Estimate, Gpu, Nearest, Renderer, Settings, SharedFile, Surface, View,
};
use cyclorama_render::{ModelOptions, ModelRenderer, VolumeOptions, VolumeRenderer};
use cyclorama_scene::volume::{Bricked, Transfer};
use cyclorama_scene::{DEFAULT_ERROR_PX, Pose, Prepared, Scene, Tolerance};
use serde::{Deserialize, Serialize};

/// What every node knows of the viewer's scene.
#[derive(Clone, Serialize, Deserialize)]
pub struct ViewerWorld {
    /// Prepared files, which the nodes open. Each holds one model or several.
    pub files: Vec<SharedFile>,
    /// How to draw the one file, if that is a volume.
    pub volume: Option<VolumeStyle>,
    /// The name of a model that has surfaces to blend, if any has.
    pub transparent_model: Option<String>,
    pub mask: bool,
    pub error_px: f32,
    /// Without it, each node takes its budget from its own GPU.
    pub budget_mb: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct VolumeStyle {
    pub transfer: Transfer,
    /// Whether a pixel shows the greatest value along its ray.
    pub maximum: bool,
}

impl ViewerWorld {
    /// A world of these models, with default options. The models must be kept for as long as it is drawn.
    pub fn of(models: &[Prepared]) -> Self {
        let mut files: Vec<_> = models.iter().map(|model| SharedFile::local(model.path())).collect();
        files.dedup();
        Self { files, volume: None, transparent_model: None, mask: false, error_px: DEFAULT_ERROR_PX, budget_mb: None }
    }
}

pub enum ViewerRenderer {
    Surfaces(Box<ModelRenderer>, Tolerance),
    Volume(Box<VolumeRenderer>),
}

impl Renderer for ViewerRenderer {
    type World = ViewerWorld;
    type State = Pose;

    fn new(gpu: &Gpu, world: &ViewerWorld, settings: &Settings) -> Result<Self, Error> {
        let mask = world.mask;
        let samples = settings.samples;
        let memory_budget = world.budget_mb.map(|megabytes| u64::from(megabytes) * 1_000_000);
        if let Some(VolumeStyle { transfer, maximum }) = world.volume.clone()
            && let [file] = &world.files[..]
        {
            let options =
                VolumeOptions { transfer, maximum, mask, format: settings.color_format(), samples, memory_budget };
            return Ok(Self::Volume(VolumeRenderer::new(gpu, Bricked::open(file.path())?, &options)?.into()));
        }
        let mut models = Vec::new();
        for file in &world.files {
            models.extend(Prepared::open_all(file.path())?);
        }
        let scene = Scene::new(models);
        let tolerance = Tolerance { error_px: (!settings.exact).then_some(world.error_px) };
        let options = ModelOptions { mask, tolerance, samples, memory_budget };
        Ok(Self::Surfaces(ModelRenderer::new(gpu, scene, options).into(), tolerance))
    }

    fn draw(&mut self, _: &ViewerWorld, pose: &Pose, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        match self {
            Self::Surfaces(renderer, _) => Ok(renderer.draw(canvas, pose)?),
            Self::Volume(renderer) => {
                renderer.draw(canvas, &pose.room_from_scene)?;
                // A volume has no triangles to count.
                Ok(0)
            }
        }
    }

    fn estimate(&self, _: &ViewerWorld, pose: &Pose, estimate: &mut Estimate) {
        let view = estimate.view;
        let detail = estimate.detail;
        match self {
            Self::Surfaces(renderer, tolerance) => {
                renderer.scene().loads(pose, &view, &detail, *tolerance, &mut |load| {
                    estimate.add_projected([load.min, load.max], load.triangles, load.surface);
                })
            }
            Self::Volume(renderer) => {
                for bounds in renderer.loads(&pose.room_from_scene) {
                    estimate.add(bounds, 0, Surface::Shaded);
                }
            }
        }
    }

    fn compositing(world: &ViewerWorld) -> Result<Compositing, Error> {
        if let Some(volume) = &world.volume {
            return Ok(Compositing::by(if volume.maximum { Blend::Max } else { Blend::Over }));
        }
        match &world.transparent_model {
            Some(model) if !world.mask => Err(format!(
                "{model} has transparent surfaces, which must be blended in order with all that lies behind them, \
                 whichever node has it; use --split screen or --split time"
            )
            .into()),
            _ => Ok(Compositing::by(Nearest)),
        }
    }

    fn order(&self, _: &ViewerWorld, pose: &Pose, view: &View, ranges: &mut [DataRange]) {
        if let Self::Volume(renderer) = self {
            renderer.order(&pose.room_from_scene, view.eye, ranges);
        }
    }

    fn resident_bytes(&self) -> u64 {
        match self {
            Self::Surfaces(renderer, _) => renderer.resident_bytes(),
            Self::Volume(renderer) => renderer.resident_bytes(),
        }
    }
}
