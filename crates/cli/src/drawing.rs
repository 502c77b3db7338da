//! The viewer's part on every node: drawing models, or a volume.

use cyclorama::{
    Blend, Canvas, Compositing, DataRange, Error, Estimate, Gpu, Nearest, Renderer, Settings, SharedFile, Surface, View,
};
use cyclorama_render::{ModelOptions, ModelRenderer, VolumeOptions, VolumeRenderer};
use cyclorama_scene::volume::{Bricked, Transfer};
use cyclorama_scene::{DEFAULT_ERROR_PX, Pose, Prepared, Quality, Scene};
use serde::{Deserialize, Serialize};

pub const DEFAULT_BUDGET_MB: u32 = 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// Prepared files, which the nodes open. Each holds one model or several.
    pub files: Vec<SharedFile>,
    /// If the one file is a volume: its transfer function, and whether its maximum is shown.
    pub volume: Option<(Transfer, bool)>,
    /// A model that has surfaces to blend.
    pub transparent: Option<String>,
    pub mask: bool,
    pub error_px: f32,
    pub budget_mb: u32,
}

impl Setup {
    /// The models must outlive its use.
    pub fn of(models: &[Prepared]) -> Self {
        let mut files: Vec<_> = models.iter().map(|model| SharedFile::local(model.path())).collect();
        files.dedup();
        Self {
            files,
            volume: None,
            transparent: None,
            mask: false,
            error_px: DEFAULT_ERROR_PX,
            budget_mb: DEFAULT_BUDGET_MB,
        }
    }
}

pub enum Models {
    Surfaces(Box<ModelRenderer>, Quality),
    Volume(Box<VolumeRenderer>),
}

impl Renderer for Models {
    type World = Setup;
    type State = Pose;

    fn new(gpu: &Gpu, setup: &Setup, settings: &Settings) -> Result<Self, Error> {
        let (mask, samples, memory_budget) = (setup.mask, settings.samples, u64::from(setup.budget_mb) * 1_000_000);
        if let (Some((transfer, maximum)), [file]) = (setup.volume.clone(), &setup.files[..]) {
            let options =
                VolumeOptions { transfer, maximum, mask, format: settings.color_format(), samples, memory_budget };
            return Ok(Self::Volume(VolumeRenderer::new(gpu, Bricked::open(file.path())?, &options)?.into()));
        }
        let mut models = Vec::new();
        for file in &setup.files {
            models.extend(Prepared::open_all(file.path())?);
        }
        let scene = Scene::new(models);
        let quality = Quality { error_px: (!settings.exact).then_some(setup.error_px) };
        let options = ModelOptions { mask, quality, samples, memory_budget };
        Ok(Self::Surfaces(ModelRenderer::new(gpu, scene, options).into(), quality))
    }

    fn draw(&mut self, _: &Setup, pose: &Pose, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        match self {
            Self::Surfaces(renderer, _) => Ok(renderer.draw(canvas, pose)?),
            Self::Volume(renderer) => Ok(renderer.draw(canvas, &pose.room_from_scene).map(|()| 0)?),
        }
    }

    fn estimate(&self, _: &Setup, pose: &Pose, estimate: &mut Estimate) {
        let (view, detail) = (estimate.view, estimate.detail);
        match self {
            Self::Surfaces(renderer, quality) => renderer.scene().loads(pose, &view, &detail, *quality, &mut |load| {
                estimate.add_projected([load.min, load.max], load.triangles, load.surface);
            }),
            Self::Volume(renderer) => {
                renderer.loads(&pose.room_from_scene).for_each(|bounds| estimate.add(bounds, 0, Surface::Shaded));
            }
        }
    }

    fn compositing(setup: &Setup) -> Result<Compositing, Error> {
        match (&setup.volume, &setup.transparent) {
            (Some((_, true)), _) => Ok(Compositing::by(Blend::Max)),
            (Some((_, false)), _) => Ok(Compositing::by(Blend::Over)),
            (None, Some(model)) if !setup.mask => Err(format!(
                "{model} has transparent surfaces, which must be blended in order with all that lies behind them, \
                 whichever node has it; use --split screen or --split time"
            )
            .into()),
            (None, _) => Ok(Compositing::by(Nearest)),
        }
    }

    fn order(&self, _: &Setup, pose: &Pose, view: &View, ranges: &mut [DataRange]) {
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
