//! The model viewer: an ordinary application of the library.

use std::any::Any;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use cyclorama::{Application, Error, Frame, Progress, SharedFile, Startup};
use cyclorama_scene::{Bounds, DEFAULT_ERROR_PX, Pose, Prepared, Scene, generate};
use glam::{DAffine3, DMat3, DVec3};

use crate::drawing::{DEFAULT_BUDGET_MB, Models, Setup};
use crate::models::Reading;
use crate::pictures::{self, Kind};
use crate::volumes::{Layout, Look};

#[derive(Args)]
pub struct Options {
    /// glTF, GLB, OBJ, STL, PLY or point files, shown together; or one NRRD, MetaImage or raw volume; or one picture [default: a demo scene]
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// The axis that points up in the models
    #[arg(long, value_enum, ignore_case = true, allow_hyphen_values = true, default_value_t = Up::Y)]
    up: Up,
    /// What a picture is of [default: wall]
    #[arg(long, value_enum, value_name = "KIND")]
    picture: Option<Kind>,
    /// How surfaces are coloured
    #[arg(long, value_enum, default_value_t = Shading::Lit)]
    shading: Shading,
    /// The error that the level of detail may show
    #[arg(long, value_name = "PIXELS", default_value_t = DEFAULT_ERROR_PX, value_parser = pixels)]
    error: f32,
    /// The geometry, textures or voxels that each node may keep on its GPU
    #[arg(long, value_name = "MB", default_value_t = DEFAULT_BUDGET_MB, value_parser = value_parser!(u32).range(4..))]
    memory_budget: u32,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    look: Look,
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

fn pixels(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|pixels| (0.01..=1000.0).contains(pixels)).ok_or("expected a number from 0.01 to 1000")
}

/// Models or a volume, ready to be shown.
struct Loaded {
    /// What the nodes are told.
    setup: Setup,
    bounds: Bounds,
    /// What the start view frames.
    bulk: Bounds,
    files: Box<dyn Any>,
}

impl Options {
    fn surfaces(&self, progress: &Progress) -> Result<Loaded, Error> {
        // A folder of slices is the likelier mistake than the options that come with it.
        if !self.models.iter().any(|path| path.is_dir()) {
            self.look.refuse()?;
            self.layout.refuse()?;
        }
        let mut models = self.reading.prepare_all(&self.models, progress)?;
        if models.is_empty() {
            models.push(Prepared::from_model(generate::demo(), &|done| progress.show(done.stage, done.fraction))?);
        }
        let name =
            |index: usize| self.models.get(index).map_or("the demo scene".into(), |path| path.display().to_string());
        let setup =
            Setup { transparent: models.iter().position(Prepared::is_transparent).map(name), ..Setup::of(&models) };
        let scene = Scene::new(models);
        Ok(Loaded { setup, bounds: scene.bounds(), bulk: scene.bulk(), files: Box::new(scene) })
    }

    fn volume(&self, path: &Path, progress: &Progress) -> Result<Loaded, Error> {
        if self.models.len() > 1 {
            return Err(format!("{} is a volume, which can only be shown alone", path.display()).into());
        }
        let (bricked, transfer) = self.layout.prepare(path, &self.look, &self.reading.options(), progress)?;
        let volume = Some((transfer, self.look.maximum));
        let setup = Setup { files: vec![SharedFile::local(bricked.path())], volume, ..Setup::of(&[]) };
        let bounds = bricked.shape().bounds();
        Ok(Loaded { setup, bounds, bulk: bounds, files: Box::new(bricked) })
    }
}

pub struct Viewer {
    upright_from_scene: DAffine3,
    /// Keeps the prepared files in being.
    _files: Box<dyn Any>,
}

impl Application for Viewer {
    type Options = Options;
    type Renderer = Models;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Setup), Error> {
        if let Some(path) = pictures::find(&options.models, options.picture)? {
            options.look.refuse()?;
            options.layout.refuse()?;
            let model = pictures::prepare(path, options.picture, &options.reading.options(), startup)?;
            let files = vec![startup.share(model.path())?];
            let setup = Setup { files, budget_mb: options.memory_budget, ..Setup::of(&[]) };
            return Ok((Self { upright_from_scene: DAffine3::IDENTITY, _files: Box::new(model) }, setup));
        }
        let mask = options.shading == Shading::Mask;
        if mask {
            (startup.settings.exact, startup.settings.samples, startup.settings.interpolates) = (true, 1, false);
        }
        let Loaded { setup, bounds, bulk, files: _files } =
            match options.models.iter().find(|path| options.layout.is_volume(path)) {
                Some(path) => options.volume(path, &startup.progress)?,
                None => options.surfaces(&startup.progress)?,
            };
        let files = setup.files.iter().map(|file| startup.share(file.path())).collect::<Result<_, _>>()?;
        let setup = Setup { files, mask, error_px: options.error, budget_mb: options.memory_budget, ..setup };
        let turn = options.up.upright_from_scene();
        let turned = |Bounds { min, max }| [(turn * min).min(turn * max), (turn * min).max(turn * max)];
        startup.bounds = turned(bounds);
        startup.bulk = (bulk != bounds).then(|| turned(bulk));
        Ok((Self { upright_from_scene: DAffine3::from_mat3(turn), _files }, setup))
    }

    fn update(&mut self, _: &Setup, frame: &Frame<'_>) -> Result<Pose, Error> {
        Ok(Pose { room_from_scene: frame.room_from_scene * self.upright_from_scene, seconds: frame.seconds })
    }
}
