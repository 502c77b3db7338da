//! Unreal's nDisplay: the JSON of 4.27 and later, and the `.cfg` before it. Each cluster node has one window.

mod scene;

use glam::{DAffine3, DVec2};

use self::scene::{Named, Scene, angles, numbers};
use super::draft::{Draft, Part, pixels};
use super::mpcdi;
use super::syntax::{Entry, Result, excerpt};
use crate::site::MAX_VIEWPORTS;
use crate::{Choice, Eye, Frustum, Projection, Tile, Window};

/// A cluster node's entries, wherever its format keeps them.
struct Machine<'a> {
    name: &'a str,
    entry: &'a Entry,
    /// Has `fullscreen`.
    window: &'a Entry,
    /// Has the window's place and size.
    frame: &'a Entry,
    outputs: Vec<Output<'a>>,
}

struct Output<'a> {
    viewport: &'a Entry,
    region: &'a Entry,
    /// The kind of projection. Before 4.23 there was only `simple`.
    policy: Option<&'a Entry>,
    parameters: &'a Entry,
}

pub fn read_json(root: &Entry, draft: &mut Draft) -> Result<()> {
    root.skip("description|version|assetPath");
    let mut scene = Scene { unit: 0.01, eye_distance: 6.4, ..Scene::default() };
    let members = |kind: &str| root.get("scene").and_then(|all| all.get(kind)).map_or(&[][..], Entry::children);
    for kind in ["xforms", "cameras", "screens"] {
        members(kind).iter().for_each(|member| scene.members.add(&member.name, member));
    }
    members("screens").iter().for_each(|screen| scene.screens.add(&screen.name, screen));
    members("cameras").iter().for_each(|camera| scene.cameras.add(&camera.name, camera));
    let cameras = members("cameras");
    scene.camera = cameras.iter().find(|camera| camera.is("DefaultViewPoint")).or(cameras.first());
    let has_scene = !cameras.is_empty() || !members("screens").is_empty();
    if !has_scene {
        draft
            .notes
            .warn(root, "the file has no \"scene\": its geometry is in the .uasset, so export it again from Unreal");
    }

    let Some(cluster) = root.get("cluster") else { return Ok(()) };
    cluster.skip("primaryNode|masterNode");
    for entry in cluster.get("nodes").map_or(&[][..], Entry::children) {
        let output = |viewport| -> Result<Output> {
            let policy = Entry::need(viewport, "projectionPolicy")?;
            let (region, parameters) = (viewport.take().need("region")?, policy.get("parameters").unwrap_or(policy));
            Ok(Output { viewport, region, policy: policy.get("type"), parameters })
        };
        let outputs = entry.take().get("viewports").map_or(&[][..], Entry::children).iter().map(output);
        let (frame, outputs) = (entry.get("window").unwrap_or(entry), outputs.collect::<Result<_>>()?);
        Machine { name: &entry.name, entry, window: entry, frame, outputs }.add(&scene, has_scene, draft)?;
    }
    Ok(())
}

pub fn read_cfg(file: &Entry, draft: &mut Draft) -> Result<()> {
    file.skip("info");
    let scene = Scene {
        unit: 1.0,
        screens: Named::sections(file, "screen"),
        cameras: Named::sections(file, "camera"),
        members: Named::sections(file, "scene_node|screen|camera"),
        inputs: Named::sections(file, "input"),
        camera: file.children().iter().find(|section| section.is("camera")),
        eye_distance: file.get("stereo").map_or(Ok(0.064), |stereo| stereo.number_or("eye_dist", 0.064))?,
        swap_eyes: file.get("stereo").map_or(Ok(false), |stereo| stereo.flag_or("eye_swap", false))?,
    };
    if let Some(general) = file.get("general") {
        // The policies are 0 for none, 1 for software, and 2 for NVIDIA's swap lock.
        let policy = general.index("swap_sync_policy")?;
        draft.site.vsync = policy != Some(0);
        draft.site.present_barrier = policy == Some(2);
    }
    let [windows, viewports, projections] =
        ["window", "viewport", "projection"].map(|kind| Named::sections(file, kind));
    for entry in file.all("cluster_node") {
        // Until 4.21 the node itself named one viewport and one screen. In 4.22 the viewport named the screen.
        let window = entry.get("window").map_or(Ok(entry), |name| windows.find(name, "window", name.text()))?;
        let (names, mut outputs) = (window.need("viewports|viewport")?, Vec::new());
        for name in names.text().split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let viewport = viewports.find(names, "viewport", name)?;
            let parameters = match viewport.get("projection").filter(|name| name.text() != "") {
                Some(name) => projections.find(name, "projection", name.text())?,
                None => [viewport, entry][usize::from(viewport.peek("screen").is_none())],
            };
            outputs.push(Output { viewport, region: viewport, policy: parameters.get("type"), parameters });
        }
        entry.skip("master|port_cs|port_ss|port_ce");
        Machine { name: entry.need("id")?.text(), entry, window, frame: window, outputs }.add(&scene, true, draft)?;
    }
    Ok(())
}

fn rectangle(written: &Entry) -> Result<Tile> {
    let [x, y, w, h] = ["x|WinX", "y|WinY", "w|width|ResX", "h|height|ResY"].map(|name| written.number_or(name, 0.0));
    Ok(Tile { min: DVec2::new(x?, y?), size: DVec2::new(w?, h?) })
}

impl<'a> Machine<'a> {
    fn add(&self, scene: &Scene<'a>, has_scene: bool, draft: &mut Draft) -> Result<()> {
        let (mut parts, mut gpu) = (Vec::new(), self.entry.index("gpu|graphicsAdapter")?);
        let mut all_swap = true;
        for output in self.outputs.iter().take(MAX_VIEWPORTS + 1) {
            gpu = gpu.or(output.viewport.index("gPUIndex|gpu_node")?);
            if output.viewport.flag_or("rtt", false)? {
                draft.notes.leave(output.viewport);
            } else {
                parts.push(output.part(scene, has_scene, draft)?);
                all_swap &= scene.swaps_eyes(output.camera(scene))?;
            }
        }
        let node = draft.node(self.entry, Some(self.name), self.entry.word("host|addr"), gpu)?;
        let Some(extent) = parts.iter().map(|part| part.area.at(DVec2::ONE)).reduce(DVec2::max) else { return Ok(()) };
        let (frame, is_full) = (rectangle(self.frame)?, self.window.flag_or("fullScreen", false)?);
        let size = if is_full || frame.size.min_element() <= 0.0 { frame.size.max(extent) } else { frame.size };
        let mut display = draft.display(self.entry, None, node, size)?;
        display.window = if is_full { Window::Monitor(Choice::Number(0)) } else { Window::At(frame.min.as_ivec2()) };
        parts.iter_mut().for_each(|part| part.area = Tile { min: part.area.min / size, size: part.area.size / size });

        // Unreal's files name no kind of stereo, so a swap is kept for when the display is given one.
        display.swap_eyes = all_swap && parts.iter().all(|part| part.viewport.eye == Eye::Center);
        draft.add(self.entry, display, parts)
    }
}

impl<'a> Output<'a> {
    fn camera(&self, scene: &Scene<'a>) -> Option<&'a Entry> {
        self.viewport.word("camera").and_then(|name| scene.cameras.get(name)).or(scene.camera)
    }

    /// With its area in pixels.
    fn part(&self, scene: &Scene<'a>, has_scene: bool, draft: &mut Draft) -> Result<Part> {
        let Self { viewport, parameters, .. } = *self;
        let camera = self.camera(scene);
        if has_scene && viewport.word("camera").is_some_and(|name| scene.cameras.get(name).is_none()) {
            draft.notes.warn(viewport, "the viewport's camera is not in the file, so the default one is taken");
        }
        let (viewer, mut eye) = scene.viewer(viewport, camera, draft)?;
        if eye != Eye::Center && scene.swaps_eyes(camera)? {
            draft.notes.warn(viewport, "the camera is fixed to one eye and swaps the eyes, so the other eye is shown");
            eye = eye.other();
        }
        let mut part = Part::new(viewport, Tile::WHOLE, None, viewer);
        match self.policy.map_or("simple", Entry::text).to_ascii_lowercase().trim_start_matches("picp_") {
            "simple" => {
                if let Some(name) = parameters.get("screen").filter(|name| has_scene && name.text() != "") {
                    let (screen, is_mounted) =
                        scene.screen(scene.screens.find(name, "screen", name.text())?, camera)?;
                    (part.projection, part.viewport.head_mounted) = (Some(Projection::Flat(screen)), is_mounted);
                }
            }
            "manual" if parameters.word("frustum").is_some() => {
                let [left, right, down, up] =
                    numbers(parameters, "frustum", ["l|left", "r|right", "b|bottom", "t|top"])?;
                let frustum = Frustum { orientation: angles(parameters)?, left, right, down, up };
                frustum.checked().map_err(|cause| parameters.fault(cause))?;
                part.projection = Some(Projection::Flat(frustum.screen(draft.site.viewers[viewer].position, 10.0)));
            }
            "mpcdi" if parameters.word("file").is_some() => {
                let origin = parameters.word("origin").and_then(|name| scene.members.get(name));
                let pose = origin.map_or(Ok(DAffine3::IDENTITY), |origin| scene.pose(origin))?;
                parameters.skip("buffer");
                part = mpcdi::region(parameters.need("file")?, parameters.need("region")?.text(), pose, viewer, draft)?;
            }
            other => {
                let message =
                    format!("the geometry of this \"{}\" projection cannot be read from the file", excerpt(other));
                draft.notes.warn(viewport, message);
            }
        }
        (part.area, part.viewport.eye) = (rectangle(self.region)?, eye);
        let ratio = viewport.number_or("bufferRatio|buffer_ratio", 1.0)?;
        part.viewport.resolution = (ratio != 1.0).then(|| pixels(part.area.size * ratio));
        Ok(part)
    }
}
