//! The animations and the cameras that a cue's models come with: choosing among them, and the key that plays the next.

use clap::Args;
use cyclorama::graph::{Animation, AnimationChoice, Camera, Item, LoadedItem};
use cyclorama::{Angles, Viewpoint};
use glam::{DAffine3, DMat3, DQuat};

use crate::cues::Cue;

/// What the command line chooses. In a show file it holds for the cues and items that do not choose for themselves.
#[derive(Args)]
pub struct Authored {
    /// The animation that plays: its name, its number from 1, none or all [default: the first that moves anything]
    #[arg(long, value_name = "NAME")]
    animation: Option<AnimationChoice>,
    /// Begin at one of a model's own cameras: its name, or its number from 1
    #[arg(long, value_name = "NAME", conflicts_with = "viewpoint")]
    camera: Option<String>,
}

/// A camera of one of a cue's items.
pub(super) struct ChosenCamera {
    /// The place of that item in its cue.
    pub item: usize,
    /// The name or the number by which it was chosen.
    pub name: String,
    camera: Camera,
}

impl Authored {
    /// Fails if a cue names an animation that its model lacks. The command line's must be one that any of the items has, if
    /// the cue `is_alone`.
    pub(super) fn check_animations(&self, cue: &Cue, loaded: &[LoadedItem], is_alone: bool) -> Result<(), String> {
        for (index, (written, model)) in cue.items.iter().zip(loaded).enumerate() {
            written.item.animation.find(&model.animations).map_err(|cause| of_item(cue, index, &cause))?;
        }
        match self.animation.as_ref().filter(|_| is_alone) {
            Some(choice) => first_found(cue, loaded, |model| choice.find(&model.animations)).map(drop),
            None => Ok(()),
        }
    }

    /// Gives an item the command line's animation, if its model has that one.
    pub(super) fn choose_animation(&self, item: &mut Item, loaded: &LoadedItem) {
        let fits = |choice: &&AnimationChoice| item.animation.is_default() && choice.find(&loaded.animations).is_ok();
        if let Some(choice) = self.animation.as_ref().filter(fits) {
            item.animation = choice.clone();
        }
    }

    /// The camera at which a cue begins. The command line's need only be there if the cue `is_alone`.
    pub(super) fn find_camera(
        &self,
        cue: &Cue,
        loaded: &[LoadedItem],
        is_alone: bool,
    ) -> Result<Option<ChosenCamera>, String> {
        let find = |name: &String| {
            let (item, camera) = first_found(cue, loaded, |model| Camera::find(&model.cameras, name).cloned())?;
            Ok(ChosenCamera { item, name: name.clone(), camera })
        };
        match &cue.camera {
            Some(name) => find(name).map(Some),
            None if cue.view.is_some() => Ok(None),
            None if is_alone => self.camera.as_ref().map(find).transpose(),
            None => Ok(self.camera.as_ref().and_then(|name| find(name).ok())),
        }
    }
}

impl ChosenCamera {
    /// The view in which the head is at the camera, and straight ahead in the room is the way that it looks.
    pub fn viewpoint(&self, scene_from_item: &DAffine3) -> Viewpoint {
        let Camera { position, direction, up, .. } = self.camera;
        let [direction, up] = [direction, up].map(|axis| scene_from_item.transform_vector3(axis).normalize());
        let mut viewpoint = Viewpoint::default();
        viewpoint.position = scene_from_item.transform_point3(position);
        viewpoint.orientation = Angles::of(DQuat::from_mat3(&DMat3::from_cols(direction.cross(up), up, -direction)));
        viewpoint
    }
}

/// What `find` gives for the first item that has it, and that item's place. The error tells of the items that have
/// anything to choose from, or else of the first.
fn first_found<T>(
    cue: &Cue,
    loaded: &[LoadedItem],
    find: impl Fn(&LoadedItem) -> Result<T, String>,
) -> Result<(usize, T), String> {
    let mut causes = Vec::new();
    for (index, model) in loaded.iter().enumerate() {
        match find(model) {
            Ok(found) => return Ok((index, found)),
            Err(cause) if index == 0 || !(model.animations.is_empty() && model.cameras.is_empty()) => {
                causes.push(of_item(cue, index, &cause));
            }
            Err(_) => {}
        }
    }
    Err(if causes.is_empty() { "the cue has no model".into() } else { causes.join(". ") })
}

fn of_item(cue: &Cue, index: usize, cause: &str) -> String {
    match cue.items.get(index) {
        Some(item) => format!("{}: {cause}", item.file().display()),
        None => format!("the demo scene: {cause}"),
    }
}

pub(super) fn is_animated(loaded: &LoadedItem) -> bool {
    loaded.animations.iter().any(Animation::moves_anything)
}

/// Has an item play its model's next animation, and returns what people are told of that.
pub(super) fn play_next(item: &mut Item, loaded: &LoadedItem) -> String {
    item.animation = item.animation.next(&loaded.animations);
    let AnimationChoice::Number(number) = item.animation else { return "no animation".into() };
    let place = format!("animation {number} of {}", loaded.animations.len());
    match &*loaded.animations[number as usize - 1].name {
        "" => place,
        name => format!("{place}: {name}"),
    }
}
