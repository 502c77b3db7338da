//! The model viewer: an ordinary application of the library.

use std::any::Any;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use cyclorama::{Application, Error, Frame, Progress, SharedFile, Startup};
use cyclorama_scene::{Bounds, DEFAULT_ERROR_PX, Pose, Prepared, Scene, generate};
use glam::{DAffine3, DMat3, DVec3};

use crate::models::ReadArgs;
use crate::pictures::{self, PictureKind};
use crate::renderer::{ViewerRenderer, ViewerWorld, VolumeStyle};
use crate::volumes::{VolumeAppearance, VolumeFormat};

#[derive(Args)]
pub struct Options {
    /// glTF, GLB, OBJ, STL, PLY or point files, shown together; or one NRRD, MetaImage or raw volume; or one picture
    /// [default: a demo scene]
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// The axis that points up in the models
    #[arg(long, value_enum, ignore_case = true, allow_hyphen_values = true, default_value_t = Up::Y)]
    up: Up,
    /// What a picture is of [default: wall]
    #[arg(long, value_enum, value_name = "KIND")]
    picture: Option<PictureKind>,
    /// How surfaces are coloured
    #[arg(long, value_enum, default_value_t = Shading::Lit)]
    shading: Shading,
    /// The error that the level of detail may show
    #[arg(long, value_name = "PIXELS", default_value_t = DEFAULT_ERROR_PX, value_parser = parse_error_px)]
    error: f32,
    /// The geometry, textures or voxels that each node may keep on its GPU [default: what the GPU has room for]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(4..))]
    memory_budget: Option<u32>,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    volume_format: VolumeFormat,
    #[command(flatten)]
    appearance: VolumeAppearance,
}

#[derive(Clone, Copy, ValueEnum)]
enum Up {
    X,
    Y,
    Z,
    #[value(name = "-x")]
    NegativeX,
    #[value(name = "-y")]
    NegativeY,
    #[value(name = "-z")]
    NegativeZ,
}

impl Up {
    /// The rotation that takes this axis to Y.
    fn upright_from_scene(self) -> DMat3 {
        let [x, y, z] = DVec3::AXES;
        match self {
            Self::X => DMat3::from_cols(y, -x, z),
            Self::Y => DMat3::IDENTITY,
            Self::Z => DMat3::from_cols(x, -z, y),
            Self::NegativeX => DMat3::from_cols(-y, x, z),
            Self::NegativeY => DMat3::from_cols(x, -y, -z),
            Self::NegativeZ => DMat3::from_cols(x, z, -y),
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shading {
    /// By their materials, lit from the room
    Lit,
    /// White where there is geometry; implies --exact and one sample
    Mask,
}

fn parse_error_px(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|pixels| (0.01..=1000.0).contains(pixels)).ok_or("expected a number from 0.01 to 1000")
}

/// Models or a volume, ready to be shown.
struct Loaded {
    world: ViewerWorld,
    bounds: Bounds,
    /// What the start view frames.
    bulk: Bounds,
    is_animated: bool,
    /// The owner of the prepared files, which may vanish once it is dropped.
    owner: Box<dyn Any>,
}

impl Options {
    fn load_models(&self, progress: &Progress) -> Result<Loaded, Error> {
        // A folder of slices is the likelier mistake than the options that come with it.
        if !self.models.iter().any(|path| path.is_dir()) {
            self.appearance.refuse_if_given()?;
            self.volume_format.refuse_if_given()?;
        }
        let mut models = self.reading.prepare_all(&self.models, progress)?;
        if models.is_empty() {
            models.push(Prepared::from_model(generate::demo(), &|done| progress.show(done.stage, done.fraction))?);
        }
        let name =
            |index: usize| self.models.get(index).map_or("the demo scene".into(), |path| path.display().to_string());
        let transparent_model = models.iter().position(Prepared::is_transparent).map(name);
        let world = ViewerWorld { transparent_model, ..ViewerWorld::of(&models) };
        let is_animated = models.iter().any(Prepared::is_animated);
        let scene = Scene::new(models);
        Ok(Loaded { world, bounds: scene.bounds(), bulk: scene.bulk(), is_animated, owner: Box::new(scene) })
    }

    fn load_volume(&self, path: &Path, progress: &Progress) -> Result<Loaded, Error> {
        if self.models.len() > 1 {
            return Err(format!("{} is a volume, which can only be shown alone", path.display()).into());
        }
        let (bricked, transfer) =
            self.volume_format.prepare(path, &self.appearance, &self.reading.options(), progress)?;
        let volume = Some(VolumeStyle { transfer, maximum: self.appearance.maximum });
        let world = ViewerWorld { files: vec![SharedFile::local(bricked.path())], volume, ..ViewerWorld::of(&[]) };
        let bounds = bricked.shape().bounds();
        Ok(Loaded { world, bounds, bulk: bounds, is_animated: false, owner: Box::new(bricked) })
    }
}

pub struct Viewer {
    upright_from_scene: DAffine3,
    is_animated: bool,
    /// The owner of the prepared files, kept so that a node which joins later can still open them.
    _owner: Box<dyn Any>,
}

impl Application for Viewer {
    type Options = Options;
    type Renderer = ViewerRenderer;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, ViewerWorld), Error> {
        if let Some(path) = pictures::find(&options.models, options.picture)? {
            options.appearance.refuse_if_given()?;
            options.volume_format.refuse_if_given()?;
            let model = pictures::prepare(path, options.picture, &options.reading.options(), startup)?;
            let files = vec![startup.share(model.path())?];
            let world = ViewerWorld { files, budget_mb: options.memory_budget, ..ViewerWorld::of(&[]) };
            return Ok((
                Self { upright_from_scene: DAffine3::IDENTITY, is_animated: false, _owner: Box::new(model) },
                world,
            ));
        }
        let mask = options.shading == Shading::Mask;
        if mask {
            startup.settings.exact = true;
            startup.settings.samples = 1;
            startup.settings.interpolates = false;
        }
        let volume_path = options.models.iter().find(|path| options.volume_format.is_volume(path));
        let Loaded { world, bounds, bulk, is_animated, owner } = match volume_path {
            Some(path) => options.load_volume(path, &startup.progress)?,
            None => options.load_models(&startup.progress)?,
        };
        let files = world.files.iter().map(|file| startup.share(file.path())).collect::<Result<_, _>>()?;
        let world = ViewerWorld { files, mask, error_px: options.error, budget_mb: options.memory_budget, ..world };

        let turn = options.up.upright_from_scene();
        let turned = |Bounds { min, max }| [(turn * min).min(turn * max), (turn * min).max(turn * max)];
        startup.bounds = turned(bounds);
        startup.bulk = (bulk != bounds).then(|| turned(bulk));
        Ok((Self { upright_from_scene: DAffine3::from_mat3(turn), is_animated, _owner: owner }, world))
    }

    fn update(&mut self, _: &ViewerWorld, frame: &Frame<'_>) -> Result<Pose, Error> {
        // The planner knows a still scene by a state that does not change.
        let seconds = if self.is_animated { frame.seconds } else { 0.0 };
        Ok(Pose { room_from_scene: frame.room_from_scene * self.upright_from_scene, seconds })
    }
}
