//! The camera's lines in the list of keys.

use super::Camera;
use crate::notices::KeyList;
use crate::options::NavigationMode;
use crate::shot::Placing;

impl Camera {
    /// What the mouse and the keys do to the view, in the present shot and mode.
    pub fn keys(&self) -> KeyList {
        let mut list = KeyList::default();
        match (self.shot.placing, self.navigator.mode) {
            (Placing::Around | Placing::Dome, _) => list.add("Drag, W, A, S, D", "Look around"),
            (Placing::Wall, _) => {
                list.add("Drag, A, D, Page Up, Page Down", "Pan");
                list.add("Scroll, W, S", "Zoom");
            }
            (Placing::Stage, NavigationMode::Orbit) => {
                list.add("Drag, Left, Right", "Turn the scene");
                list.add("Right drag, A, D", "Pan");
                list.add("Page Up, Page Down", "Pan up and down");
                list.add("Scroll, W, S, Up, Down", "Zoom");
            }
            (Placing::Stage, NavigationMode::Walk | NavigationMode::Fly) => {
                list.add("Drag, Left, Right", "Look around");
                list.add("W, S, Up, Down", "Go forwards and back");
                list.add("A, D", "Go sideways");
                list.add("Page Up, Page Down", "Go up and down");
                list.add("Scroll", "Change the speed");
            }
        }
        list.add("Shift", "Hold to move faster");
        if self.is_on_foot() {
            list.add("Control", "Hold to walk through walls");
        }
        if self.shot.placing == Placing::Stage {
            let is_orbit = self.navigator.mode == NavigationMode::Orbit;
            list.add("J", if is_orbit { "Turn about what is ahead" } else { "Teleport to what is ahead" });
            list.add("M", "Orbit, walk or fly");
        }
        list.add("R", "Reset the view");
        list.add("V and a digit", "Save the view");
        if !self.viewpoints().all().is_empty() {
            list.add("A digit", "Go to that saved view");
            list.add("Tab", "Go to the next saved view");
        }
        list
    }
}
