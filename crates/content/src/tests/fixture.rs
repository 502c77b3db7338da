//! A scene with a renderer that follows it, and what tests ask of its pictures.

use std::sync::LazyLock;

use cyclorama_assets::model::{Material, Mesh, Model};
use cyclorama_assets::{Prepared, text};
use cyclorama_gpu::{Gpu, TaskView, draw_picture};
use cyclorama_scene::{Anchors, Edit, Id, Item, Node};
use cyclorama_site::{Eye, PixelRect, Screen, Site};
use glam::{DAffine3, DMat4, DVec3, UVec2, Vec2, Vec3, Vec4};

use crate::{
    Binding, Error, Moment, OpenRequest, Options, PreparedAsset, Scene, SceneRenderer, Update, asset_of_model,
};

pub const SIDE: u32 = 128;
pub const WHOLE: PixelRect = PixelRect { x: 0, y: 0, width: SIDE, height: SIDE };
pub const BLACK: [u8; 3] = [0; 3];

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(None, 0).unwrap());

pub type Pixels = Vec<[u8; 3]>;

pub struct Fixture {
    pub scene: Scene,
    pub renderer: SceneRenderer,
    pub is_cube_face: bool,
    pub eye: Eye,
    /// The triangles of the last task that the GPU has chosen.
    pub chosen_by_gpu: u64,
    options: Options,
    last_id: u64,
}

impl Fixture {
    pub fn new(options: Options) -> Self {
        Self::of(Scene::default(), options)
    }

    fn of(scene: Scene, options: Options) -> Self {
        let renderer = SceneRenderer::new(&GPU, options, &scene, Vec::new()).unwrap();
        Self { scene, renderer, is_cube_face: false, eye: Eye::Center, chosen_by_gpu: 0, options, last_id: 0 }
    }

    /// A renderer that joins late. The scene must have no items.
    pub fn newcomer(&self) -> Self {
        let mut snapshot = Vec::new();
        ciborium::into_writer(&self.scene, &mut snapshot).unwrap();
        Self::of(ciborium::from_reader(&snapshot[..]).unwrap(), self.options)
    }

    pub fn edit(&mut self, edits: &[Edit]) {
        let mut update = Update { edits: edits.to_vec(), ..Update::default() };
        for edit in edits {
            if let Edit::Add { id, node, .. } | Edit::Set { id, node } = edit
                && let Some(label) = node.as_label()
            {
                let shaped = text::shape(&label.text, label.align.share_to_the_left());
                update.layouts.push((*id, shaped.layout));
                update.outlines.extend(shaped.outlines.into_iter().map(|(id, outline)| (id, (*outline).clone())));
            }
        }
        self.apply(&update, Vec::new());
    }

    fn apply(&mut self, update: &Update, requests: Vec<OpenRequest>) {
        self.scene.apply(update).unwrap();
        self.renderer.follow(&self.scene, update, requests).unwrap();
    }

    fn addition(&mut self, parent: Id, node: Node) -> (Id, Edit) {
        self.last_id += 1;
        (Id(self.last_id), Edit::Add { id: Id(self.last_id), parent, name: String::new(), node })
    }

    /// Adds each below the one before it, and returns their ids.
    pub fn chain<const N: usize>(&mut self, mut parent: Id, nodes: [Node; N]) -> [Id; N] {
        nodes.map(|node| {
            let (id, edit) = self.addition(parent, node);
            self.edit(&[edit]);
            parent = id;
            id
        })
    }

    /// Has the renderer open an asset in the background, and returns the outcome.
    pub fn open_ahead(&mut self, asset: &PreparedAsset) -> Result<(), String> {
        self.apply(&Update::default(), vec![request(asset)]);
        while !self.renderer.poll().pending.is_empty() {
            std::thread::yield_now();
        }
        self.renderer.poll().failures.first().map_or(Ok(()), |(_, error)| Err(error.to_string()))
    }

    pub fn show(&mut self, asset: &PreparedAsset, item: Item) -> Id {
        let (id, edit) = self.addition(Id::ROOT, item.into());
        let description = &asset.description;
        let binding = Binding { asset: asset.id(), partition: description.partition, effects: description.effects() };
        let update = Update { edits: vec![edit], bindings: vec![(id, Some(binding))], ..Update::default() };
        let requests = Vec::from_iter((!self.renderer.knows(asset.id())).then(|| request(asset)));
        self.apply(&update, requests);
        id
    }

    /// The pixels, and how many triangles were drawn.
    pub fn try_task(&mut self, moment: &Moment, rect: PixelRect) -> Result<(Pixels, u64), Error> {
        let [lower_left, lower_right, upper_left] =
            [(-1., -1.), (1., -1.), (-1., 1.)].map(|(x, y)| DVec3::new(x, y, -2.));
        let mut view = Screen { lower_left, lower_right, upper_left }.view(DVec3::ZERO, UVec2::splat(SIDE));
        view.is_cube_face = self.is_cube_face;
        view.stereo_eye = self.eye;
        let mut job = TaskView { view, rect, detail: Site::small_wall().detail() };
        job.detail.effects = self.options.effects;
        job.detail.pixel_angle = 0.8 / SIDE as f32;
        job.detail.nominal_pixel_angle = 1.0 / SIDE as f32;
        let (triangles, done) =
            draw_picture(&GPU, job, self.options.samples, |canvas| self.renderer.draw(&self.scene, moment, canvas))?;
        self.chosen_by_gpu = done.triangles;
        Ok((done.pixels.unwrap().to_rgb().unwrap().as_chunks().0.to_vec(), triangles + done.triangles))
    }

    pub fn task(&mut self, moment: &Moment, rect: PixelRect) -> (Pixels, u64) {
        self.try_task(moment, rect).unwrap()
    }

    /// The whole picture, which spans -1 to 1 at the scene's Z of 0.
    pub fn picture(&mut self) -> Pixels {
        self.task(&ahead(2.0), WHOLE).0
    }

    pub fn at<const N: usize>(&mut self, places: [(f32, f32); N]) -> [[u8; 3]; N] {
        let pixels = self.picture();
        places.map(|(x, y)| at(&pixels, x, y))
    }

    /// Checks that some rectangles have the bytes of the whole picture.
    #[track_caller]
    pub fn assert_tasks_match(&mut self) {
        let whole = self.picture();
        for rect in [[0, 0, 37, 41], [37, 0, 91, 63], [63, 63, 2, 65], [99, 41, 29, 87]].map(PixelRect::from) {
            assert_eq!(worst_difference(&self.task(&ahead(2.0), rect).0, &crop(&whole, rect)), 0, "{rect:?}");
        }
    }
}

fn request(asset: &PreparedAsset) -> OpenRequest {
    let span = asset.span.clone();
    OpenRequest {
        id: asset.id(),
        description: asset.description.clone(),
        find: Box::new(move || Ok(span)),
        route: Default::default(),
    }
}

pub fn asset(model: Model) -> PreparedAsset {
    asset_of_model(&Prepared::from_model(model, &|_| ()).unwrap())
}

/// The wall fills the picture, and the sky is 1,000 away.
pub fn placed(room_from_scene: DAffine3) -> Moment {
    let room_from_wall = DAffine3::from_translation(DVec3::NEG_Z * 2.0);
    let room_from_sky = DAffine3::from_scale(DVec3::splat(1000.0));
    Moment { anchors: Anchors { room_from_wall, room_from_sky, ..Anchors::of_scene(room_from_scene) }, seconds: 0.0 }
}

/// At a distance of 2, the picture spans -1 to 1.
pub fn ahead(distance: f64) -> Moment {
    placed(DAffine3::from_translation(DVec3::NEG_Z * distance))
}

/// An item in that place.
pub fn item_at(x: f64, y: f64, z: f64) -> Item {
    let mut item = Item::default();
    item.matrix = DMat4::from_translation(DVec3::new(x, y, z));
    item
}

pub fn with_opacity(mut item: Item, opacity: f32) -> Item {
    item.opacity = opacity;
    item
}

/// The pixel that shows (x, y) at a distance of 2.
pub fn at(pixels: &Pixels, x: f32, y: f32) -> [u8; 3] {
    let [column, row] = [1.0 + x, 1.0 - y].map(|side| (side * SIDE as f32 / 2.0) as u32);
    pixels[(row * SIDE + column) as usize]
}

pub fn crop(pixels: &Pixels, rect: PixelRect) -> Pixels {
    let rows = pixels.chunks(SIDE as usize).skip(rect.y as usize).take(rect.height as usize);
    rows.flat_map(|row| &row[rect.x as usize..rect.end().x as usize]).copied().collect()
}

pub fn difference(a: [u8; 3], b: [u8; 3]) -> u8 {
    std::iter::zip(a, b).map(|(a, b)| a.abs_diff(b)).max().unwrap()
}

pub fn worst_difference(a: &[[u8; 3]], b: &[[u8; 3]]) -> u8 {
    std::iter::zip(a, b).map(|(&a, &b)| difference(a, b)).max().unwrap()
}

pub fn covered(pixels: &Pixels) -> usize {
    pixels.iter().filter(|&&pixel| pixel != BLACK).count()
}

/// Checks a pixel against linear light.
#[track_caller]
pub fn assert_light(pixel: [u8; 3], light: [f32; 3]) {
    let encode = |light: f32| if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    let expected = light.map(|light| (encode(light) * 255.0).round() as u8);
    assert!(difference(pixel, expected) <= 2, "{pixel:?}, not {expected:?}");
}

/// A square from -0.5 to 0.5 in X and Y, facing +Z, with the whole of its texture upright on it.
pub fn square(z: f32, material: u32) -> Mesh {
    let uvs = vec![Vec2::Y, Vec2::ONE, Vec2::X, Vec2::ZERO];
    let positions = uvs.iter().map(|uv| Vec3::new(uv.x - 0.5, 0.5 - uv.y, z)).collect();
    Mesh { positions, uvs, triangles: vec![[0, 1, 2], [0, 2, 3]], material, ..Mesh::default() }
}

pub fn unlit(color: [f32; 4]) -> Material {
    Material { base_color: Some(Vec4::from(color)), unlit: true, ..Material::default() }
}

/// That square as an opaque model of one colour.
pub fn plate([red, green, blue]: [f32; 3]) -> PreparedAsset {
    asset(Model::from_meshes(vec![square(0.0, 0)], vec![unlit([red, green, blue, 1.0])]))
}
