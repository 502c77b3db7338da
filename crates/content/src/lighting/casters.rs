//! Drawing the surfaces that cast shadows and occlude, for a shadow map or a grid of voxels.

use cyclorama_gpu::Canvas;
use cyclorama_gpu::resources::shader_bytes;
use cyclorama_scene::Section;
use cyclorama_site::{Detail, PixelRect, Screen};
use glam::{DAffine3, DMat4, DVec3, UVec2};

use super::setting::Caster;
use crate::content::Content;
use crate::context::Context;
use crate::draws::DrawList;
use crate::open_assets::OpenAssets;
use crate::target::{Offscreen, PhaseTarget};
use crate::task::{DataPart, Shown, Task};
use crate::view::ViewUniforms;
use crate::{Error, Moment, Scene};

/// A view of the scene that does not depend on where the user has moved it. So a map that one node drew long ago has the
/// bytes of one that another draws now.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct CasterView {
    /// To the coordinates that stand in for the room's. Their origin is near what is drawn, which keeps it precise.
    pub frame_from_scene: DAffine3,
    pub screen: Screen,
    /// It is so far away that its rays are nearly parallel.
    pub eye: DVec3,
    pub size: UVec2,
}

impl CasterView {
    pub fn clip_from_scene(&self) -> DMat4 {
        self.screen.clip_from_room(self.eye) * DMat4::from(self.frame_from_scene)
    }

    fn detail(&self) -> Detail {
        let mut detail = Detail::default();
        detail.head = self.eye.as_vec3();
        detail.pixel_angle = (self.pixel_side() / self.eye.length()) as f32;
        detail.nominal_pixel_angle = detail.pixel_angle;
        detail
    }

    /// The side of a pixel on its screen.
    pub fn pixel_side(&self) -> f64 {
        self.screen.across().length() / f64::from(self.size.x)
    }
}

/// What draws casters, with the same kinds of content that draw pictures.
pub(crate) struct CasterPainter<'a> {
    pub context: &'a Context,
    pub contents: &'a mut [Option<Box<dyn Content>>],
    pub assets: &'a OpenAssets,
    pub scene: &'a Scene,
    pub moment: &'a Moment,
}

/// Draws all of a scene's casters for one view.
pub(super) type DrawCasters<'a> = dyn FnMut(&CasterView, Offscreen<'_>, &mut Canvas<'_>) -> Result<(), Error> + 'a;

impl CasterPainter<'_> {
    /// Draws casters and submits that, since the next view may load other pages in the place of theirs.
    pub(super) fn draw(
        &mut self,
        casters: &[Caster],
        seen: &CasterView,
        offscreen: Offscreen<'_>,
        canvas: &mut Canvas<'_>,
    ) -> Result<(), Error> {
        let mut moment = *self.moment;
        moment.anchors.room_from_scene = seen.frame_from_scene;
        let in_scene = Section::of_planes(self.scene.tree.section_planes_in_scene(&self.moment.anchors));
        let task = Task {
            scene: self.scene,
            moment: &moment,
            view: seen.screen.view(seen.eye, seen.size),
            rect: PixelRect::whole(seen.size),
            detail: seen.detail(),
            part: DataPart::All,
            purpose: offscreen.purpose(),
            section: in_scene.planes_in(seen.frame_from_scene).collect(),
        };
        let view_group = &self.context.view_group;
        canvas.write_buffer(&view_group.view, 0, &shader_bytes(&ViewUniforms::of(&task)));

        let mut shown = vec![Vec::new(); self.contents.len()];
        for &Caster { id, asset, mut placement } in casters {
            let (Ok(entry), Some(open)) = (self.scene.tree.get(id), self.assets.get(asset)) else { continue };
            placement.room_from_node = seen.frame_from_scene * placement.anchor_from_node;
            shown[open.kind].push(Shown { entry, placement, asset: Some((asset, &*open.opened)) });
        }
        // A pass cannot read the map that it writes.
        let binding = view_group.binding_with(&view_group.no_maps);
        let mut draws = DrawList::default();
        for (kind, (content, nodes)) in self.contents.iter_mut().zip(&shown).enumerate() {
            if let Some(content) = content.as_mut().filter(|_| !nodes.is_empty()) {
                draws.kind = kind;
                content.prepare_task(&task, nodes, canvas, &mut draws)?;
            }
        }
        let mut target = PhaseTarget::new(canvas, wgpu::Color::BLACK, &binding, None).offscreen(offscreen);
        target.is_cut = !task.section.is_empty();
        for run in draws.runs() {
            self.contents[run.kind].as_mut().expect("it added the draws").draw(run.draws.clone(), &mut target)?;
        }
        target.clear();
        target.flush();
        Ok(())
    }
}

/// A screen with that middle, which reaches as far as those vectors to the right and upwards.
pub(super) fn screen_around(middle: DVec3, right: DVec3, up: DVec3) -> Screen {
    Screen { lower_left: middle - right - up, lower_right: middle + right - up, upper_left: middle - right + up }
}
