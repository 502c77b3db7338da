//! Carrying out commands.

use cyclorama_scene::{Axis, Id};
use cyclorama_site::Angles;
use glam::{DAffine3, DQuat, DVec3};

use super::Tools;
use super::command::{Command, Part, Point, Tool, ToolError};
use super::cuts::direction;
use super::markup::{Cut, MAX_MARKS, MAX_TEXT_LETTERS, check_coordinates};
use super::scene::Scene;
use super::status::{Pick, PointLabel, Ruler, SectionStatus};
use crate::graph::Ray;

/// A plane through a picked point lies this share of the scene's size behind it. In the picked face itself, rounding would
/// decide for each pixel whether that is cut.
const PLANE_OFFSET: f64 = 1e-4;

impl Tools {
    pub(super) fn carry_out(&mut self, command: Command, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        self.is_used |= !matches!(command, Command::Status | Command::ListParts);
        let draws = matches!(
            command,
            Command::Take(Some(_)) | Command::Measure(_) | Command::AddRuler { .. } | Command::AddLabel { .. }
        );
        if draws && !scene.can_draw() {
            return Err(ToolError::CannotDraw);
        }
        match command {
            Command::Status | Command::ListParts => {}
            Command::Take(tool) => self.take(tool),
            Command::ToggleMenu => self.toggle_menu(scene)?,
            Command::Click(aim) => self.click(scene.ray(&aim)?, scene)?,

            Command::Pick(aim) => self.pick_along(scene.ray(&aim)?, scene)?,
            Command::Select(part) => self.select(self.part_or_pick(Some(part), scene)?, None, scene),
            Command::SelectParent => self.select_parent(scene)?,
            Command::Unpick => self.pick = None,

            Command::Hide(part) => {
                let part = self.part_or_pick(part, scene)?;
                self.items.hide(scene.graph, part)?;
                self.pick.take_if(|pick| pick.item == part.item && pick.part == part.part);
            }
            Command::Isolate(part) => {
                let part = self.part_or_pick(part, scene)?;
                self.items.isolate(scene, part)?;
            }
            Command::Ghost(part) => {
                let part = self.part_or_pick(part, scene)?;
                self.items.ghost(scene.graph, part)?;
            }
            Command::Show(part) => {
                let part = self.part_or_pick(part, scene)?;
                self.items.show(scene.graph, part)?;
            }
            Command::ShowAll => self.items.show_all(scene.graph)?,

            Command::Move { item, by } => {
                check_coordinates(by).map_err(ToolError::BadNumber)?;
                let item = self.part_or_pick(item.map(whole), scene)?.item;
                let start = self.items.get(scene.graph, item)?.own.matrix;
                self.move_item(scene, item, start, DAffine3::from_translation(by))?;
            }
            Command::PutBack(item) => self.put_back(item, scene)?,

            Command::AddSection(cut) => self.add_section(cut, scene)?,
            Command::AddPlane(axis) => self.add_plane(axis, scene)?,
            Command::AddBox => {
                let size = scene.bounds().size();
                // A flat scene still needs a box with some depth.
                let size = size.max(DVec3::splat(size.max_element() / 10.0)) / 2.0;
                let center = self.section_point(scene);
                self.add_section(Cut::Box { center, size, orientation: Angles::default() }, scene)?;
            }
            Command::SelectSection(id) => self.change_section(Some(id), scene, Ok)?,
            Command::SetSection { section, cut } => self.change_section(section, scene, |_| Ok(cut))?,
            Command::SlideSection { section, face, by } => self.change_section(section, scene, |cut| match cut {
                _ if !by.is_finite() => Err(ToolError::BadNumber("a length must be finite")),
                Cut::Plane { .. } if face.is_some() => Err(ToolError::FaceOfPlane),
                _ => Ok(cut.slid(face, by)),
            })?,
            Command::TurnSection { section, axis, degrees } => {
                let axis = axis.try_normalize().filter(|_| degrees.is_finite());
                let axis =
                    axis.ok_or(ToolError::BadNumber("a turn needs a finite angle, and an axis that is not zero"))?;
                let turn = DQuat::from_axis_angle(axis, degrees.to_radians());
                self.change_section(section, scene, |cut| Ok(cut.placed(cut.pivot(), turn)))?;
            }
            Command::FlipSection(section) => self.change_section(section, scene, |cut| match cut {
                Cut::Plane { point, normal } => Ok(Cut::Plane { point, normal: DVec3::ZERO - normal }),
                Cut::Box { .. } => Err(ToolError::FlippedBox),
            })?,
            Command::HoldSection(section) => self.hold_in_wand(self.sections.find(section)?, scene)?,
            Command::RemoveSection(section) => {
                let id = self.sections.find(section)?.id;
                self.sections.remove(scene.graph, id)?;
                self.hold = None;
            }

            Command::Measure(point) => self.measure(self.point_or_pick(point, scene)?, scene)?,
            Command::AddRuler { from, to } => self.add_ruler(from, to, scene)?,
            Command::RemoveRuler(None) if self.ruler_start.is_some() => self.ruler_start = None,
            Command::RemoveRuler(id) => _ = self.rulers.remove(find("ruler", &self.rulers, |ruler| ruler.id, id)?),

            Command::AddLabel { at, text } => self.add_label(at, text, scene)?,
            Command::SetLabel { label, text } => {
                let index = find("label", &self.labels, |label| label.id, label)?;
                self.labels[index].text = checked_text(text)?;
            }
            Command::RemoveLabel(id) => _ = self.labels.remove(find("label", &self.labels, |label| label.id, id)?),

            Command::Teleport => self.carry_out(Command::TeleportTo(self.point_or_pick(None, scene)?), scene)?,
            Command::TeleportTo(point) => {
                scene.check_point(point)?;
                scene.in_room(point).ok_or(ToolError::Hidden(point.item))?;
                self.destination = Some(point);
            }
            Command::Clear => self.clear(scene.graph),
            Command::Save if self.can_save => self.is_save_requested = true,
            Command::Save => return Err(ToolError::CannotSave),
        }
        Ok(())
    }

    fn take(&mut self, tool: Option<Tool>) {
        self.tool = tool;
        self.menu = None;
        self.hold = None;
        self.ruler_start = None;
        self.devices.typing = None;
        self.pick.take_if(|_| tool.is_none());
    }

    /// Uses the tool in hand on what a ray hits.
    fn click(&mut self, ray: Ray, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let tool = self.tool.ok_or(ToolError::NoTool)?;
        self.pick_along(ray, scene)?;
        let command = match (tool, self.sections.selected()) {
            (Tool::Pick | Tool::Move, _) => return Ok(()),
            (Tool::Section, None) => Command::AddPlane(None),
            (Tool::Section, Some(SectionStatus { id, cut })) => {
                let pivot = self.section_point(scene) - cut.outwards(None) * self.plane_offset(scene);
                Command::SetSection { section: Some(id), cut: cut.placed(pivot, DQuat::IDENTITY) }
            }
            (Tool::Ruler, _) => Command::Measure(None),
            (Tool::Label, _) => Command::AddLabel { at: None, text: None },
            (Tool::Teleport, _) => Command::Teleport,
        };
        self.carry_out(command, scene)
    }

    /// A ray that hits nothing leaves nothing picked.
    fn pick_along(&mut self, ray: Ray, scene: &Scene<'_>) -> Result<(), ToolError> {
        self.pick = None;
        let hit = scene.hit(ray).ok_or(ToolError::NoHit)?;
        self.select(Part { item: hit.item, part: hit.part }, Some(hit.item_position), scene);
        Ok(())
    }

    fn select(&mut self, part: Part, position: Option<DVec3>, scene: &Scene<'_>) {
        self.pick = Some(Pick { item: part.item, part: part.part, name: scene.name(part), position });
    }

    fn select_parent(&mut self, scene: &Scene<'_>) -> Result<(), ToolError> {
        let &Pick { item, part, position, .. } = self.pick.as_ref().ok_or(ToolError::NoPick)?;
        let parent = scene.graph.part_tree(item)[part.ok_or(ToolError::NoParent)? as usize].parent;
        self.select(Part { item, part: parent }, position, scene);
        Ok(())
    }

    fn part_or_pick(&self, given: Option<Part>, scene: &Scene<'_>) -> Result<Part, ToolError> {
        let picked = self.pick.as_ref().map(|pick| Part { item: pick.item, part: pick.part });
        let part = given.or(picked).ok_or(ToolError::NoPick)?;
        scene.check_part(part).map(|()| part)
    }

    fn point_or_pick(&self, given: Option<Point>, scene: &Scene<'_>) -> Result<Point, ToolError> {
        if let Some(point) = given {
            return scene.check_point(point).map(|()| point);
        }
        let pick = self.pick.as_ref().ok_or(ToolError::NoPick)?;
        Ok(Point { item: pick.item, position: pick.position.ok_or(ToolError::NoPoint)? })
    }

    fn put_back(&mut self, item: Option<Id>, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        self.hold = None;
        match item.or(self.pick.as_ref().map(|pick| pick.item)) {
            Some(item) => self.items.edit(scene.graph, item, |edited| edited.own.matrix = edited.original.matrix),
            None => self.items.edit_all(scene.graph, |_, edited| edited.own.matrix = edited.original.matrix),
        }
    }

    /// The picked point in the scene's coordinates.
    fn picked_point(&self, scene: &Scene<'_>) -> Option<DVec3> {
        let in_room = scene.in_room(self.point_or_pick(None, scene).ok()?)?;
        Some(scene.scene_from_room().transform_point3(in_room))
    }

    /// Where a new section goes.
    pub(super) fn section_point(&self, scene: &Scene<'_>) -> DVec3 {
        self.picked_point(scene).unwrap_or_else(|| scene.bounds().center())
    }

    fn plane_offset(&self, scene: &Scene<'_>) -> f64 {
        self.picked_point(scene).map_or(0.0, |_| PLANE_OFFSET * scene.bounds().size().max_element())
    }

    fn add_plane(&mut self, axis: Option<Axis>, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let point = self.section_point(scene);
        let normal = direction(axis.unwrap_or_else(|| scene.axis_to_viewer(point, |_| true)));
        self.add_section(Cut::Plane { point: point - normal * self.plane_offset(scene), normal }, scene)
    }

    pub(super) fn add_section(&mut self, cut: Cut, scene: &mut Scene<'_>) -> Result<(), ToolError> {
        let id = self.next_id();
        self.sections.set(scene.graph, id, cut)
    }

    fn change_section(
        &mut self,
        section: Option<u32>,
        scene: &mut Scene<'_>,
        change: impl FnOnce(Cut) -> Result<Cut, ToolError>,
    ) -> Result<(), ToolError> {
        let SectionStatus { id, cut } = self.sections.find(section)?;
        self.sections.set(scene.graph, id, change(cut)?)?;
        self.hold = None;
        Ok(())
    }

    fn measure(&mut self, point: Point, scene: &Scene<'_>) -> Result<(), ToolError> {
        match self.ruler_start.take() {
            Some(start) => self.add_ruler(start, point, scene)?,
            None => self.ruler_start = Some(point),
        }
        Ok(())
    }

    fn add_ruler(&mut self, from: Point, to: Point, scene: &Scene<'_>) -> Result<(), ToolError> {
        scene.check_point(from)?;
        scene.check_point(to)?;
        if self.rulers.len() >= MAX_MARKS {
            return Err(ToolError::TooMany("ruler"));
        }
        let ruler = Ruler::between(scene, self.next_id(), from, to)?;
        self.rulers.push(ruler);
        Ok(())
    }

    fn add_label(&mut self, at: Option<Point>, text: Option<String>, scene: &Scene<'_>) -> Result<(), ToolError> {
        let point = self.point_or_pick(at, scene)?;
        let name = scene.name(self.part_or_pick(at.map(|at| whole(at.item)), scene)?);
        self.push_label(point, text.unwrap_or_else(|| name.chars().take(MAX_TEXT_LETTERS).collect()))
    }

    pub(super) fn push_label(&mut self, at: Point, text: String) -> Result<(), ToolError> {
        if self.labels.len() >= MAX_MARKS {
            return Err(ToolError::TooMany("label"));
        }
        let label = PointLabel { text: checked_text(text)?, at, id: self.next_id() };
        self.labels.push(label);
        Ok(())
    }
}

fn whole(item: Id) -> Part {
    Part { item, part: None }
}

fn checked_text(text: String) -> Result<String, ToolError> {
    let is_good = !text.trim().is_empty() && text.chars().count() <= MAX_TEXT_LETTERS;
    // A show file takes this letter for a sign that it is damaged.
    is_good.then(|| text.replace(char::REPLACEMENT_CHARACTER, "?")).ok_or(ToolError::BadText)
}

/// The index of the ruler or the label with that id, or else of the latest.
fn find<T>(kind: &'static str, all: &[T], id_of: impl Fn(&T) -> u32, id: Option<u32>) -> Result<usize, ToolError> {
    match id {
        Some(id) => all.iter().position(|one| id_of(one) == id).ok_or(ToolError::Unknown { kind, id }),
        None => all.len().checked_sub(1).ok_or(ToolError::NoneYet(kind)),
    }
}
