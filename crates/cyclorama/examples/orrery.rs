//! A renderer of one's own that also draws a scene graph: a planet from a shader circles inside any file, with a label.
//!
//! A large file is loaded in the background, and appears when every node has it.

use std::path::PathBuf;

use cyclorama::glam::{DAffine3, DMat4, DVec3, Mat4, Vec3};
use cyclorama::graph::{Changes, Graph, GraphRenderer, Id, Item, Label, LoadStatus, LoadedItem, Loading, Replica};
use cyclorama::wgpu::util::{BufferInitDescriptor, DeviceExt};
use cyclorama::{
    Application, Canvas, Error, Estimate, Frame, Gpu, LoadReport, Renderer, Settings, Startup, clap, wgpu,
};
use serde::{Deserialize, Serialize};

/// An octahedron, each of whose faces has a shade of its own.
const SHADER: &str = "
    @group(0) @binding(0) var<uniform> clip_from_planet: mat4x4f;
    struct Corner { @builtin(position) clip: vec4f, @location(0) shade: f32 }
    @vertex fn corner(@builtin(vertex_index) index: u32) -> Corner {
        let signs = vec3f((vec3u(index / 3) >> vec3u(0, 1, 2)) & vec3u(1)) * 2.0 - 1.0;
        let position = signs * vec3f(vec3u(index % 3) == vec3u(0, 1, 2));
        return Corner(clip_from_planet * vec4f(position, 1.0), 0.55 + dot(signs, vec3f(0.1, 0.25, 0.1)));
    }
    @fragment fn paint(corner: Corner) -> @location(0) vec4f { return vec4f(vec3f(0.1, 0.5, 1.0) * corner.shade, 1.0); }";

#[derive(clap::Args)]
struct Options {
    /// A model, a volume or a picture
    file: Option<PathBuf>,
}

struct Orrery {
    graph: Graph,
    loading: Option<Loading>,
    orbit: Id,
}

#[derive(Serialize, Deserialize)]
struct Sky {
    changes: Changes,
    room_from_planet: Mat4,
}

/// Scales an item into the cube from -1 to 1. A flat picture fits that by itself.
fn fitted(LoadedItem { mut item, bounds: [min, max], .. }: LoadedItem) -> Item {
    if min.z < max.z {
        let scale = DVec3::splat(2.0 / (max - min).max_element());
        item.matrix = DMat4::from_scale(scale) * DMat4::from_translation(-min.midpoint(max));
    }
    item
}

impl Application for Orrery {
    type Options = Options;
    type Renderer = Planet;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Replica), Error> {
        let mut graph = Graph::default();
        let orbit = graph.add(Id::ROOT, "orbit", Item::default().into())?;
        let mut label = Label::new("a planet of our own");
        label.position = Vec3::Y * 0.3;
        graph.add(orbit, "label", label.into())?;
        let mut loading = options.file.map(|file| graph.load(vec![Item::file(file)]));
        if let Some(begun) = &loading
            && let Some(mut items) = begun.wait_at_start(startup)?
        {
            graph.add(Id::ROOT, "file", fitted(items.remove(0)).into())?;
            loading = None;
        }
        let world = graph.replica(startup)?;
        Ok((Self { graph, loading, orbit }, world))
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Sky, Error> {
        match self.loading.as_ref().map(Loading::status) {
            Some(LoadStatus::Ready(mut items)) => {
                self.graph.add(Id::ROOT, "file", fitted(items.remove(0)).into())?;
                self.loading = None;
            }
            Some(LoadStatus::Failed(error)) => return Err(error.into()),
            Some(LoadStatus::Busy { .. }) | None => {}
        }

        let scene_from_orbit = DAffine3::from_rotation_y(frame.seconds) * DAffine3::from_translation(DVec3::X * 0.7);
        let mut orbit = Item::default();
        orbit.matrix = scene_from_orbit.into();
        self.graph.set(self.orbit, orbit.into())?;
        let room_from_planet = frame.room_from_scene * scene_from_orbit * DAffine3::from_scale(DVec3::splat(0.2));
        Ok(Sky { changes: self.graph.changes(frame)?, room_from_planet: DMat4::from(room_from_planet).as_mat4() })
    }
}

struct Planet {
    graph: GraphRenderer,
    pipeline: wgpu::RenderPipeline,
    matrix: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

impl Renderer for Planet {
    type World = Replica;
    type State = Sky;

    fn new(gpu: &Gpu, world: &Replica, settings: &Settings) -> Result<Self, Error> {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let entry_point = None;
        let targets = &[Some(settings.color_format().into())];
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("planet"),
            layout: None,
            vertex: wgpu::VertexState { module, entry_point, compilation_options: <_>::default(), buffers: &[] },
            primitive: wgpu::PrimitiveState::default(),
            depth_stencil: Some(settings.depth_state()),
            multisample: settings.multisample_state(),
            fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options: <_>::default(), targets }),
            multiview_mask: None,
            cache: None,
        });
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let matrix = gpu.device.create_buffer_init(&BufferInitDescriptor { label: None, contents: &[0; 64], usage });
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: matrix.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Self { graph: GraphRenderer::new(gpu, world, settings)?, pipeline, matrix, bindings })
    }

    fn draw(&mut self, world: &Replica, sky: &Sky, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        self.graph.draw_with(world, &sky.changes, canvas, |canvas| {
            let clip_from_planet = canvas.view.clip_from_eye() * canvas.view.eye_from_room() * sky.room_from_planet;
            canvas.write_buffer(&self.matrix, 0, clip_from_planet.to_cols_array().map(f32::to_ne_bytes).as_flattened());
            let mut pass = canvas.pass(wgpu::Color::BLACK);
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.bindings, &[]);
            pass.draw(0..24, 0..1);
            Ok(8)
        })
    }

    // All else is the graph's.

    fn step(world: &mut Replica, sky: &Sky) -> bool {
        GraphRenderer::step(world, &sky.changes)
    }

    fn follow(&mut self, gpu: &Gpu, world: &Replica, sky: &Sky) -> Result<(), Error> {
        self.graph.follow(gpu, world, &sky.changes)
    }

    fn digest(world: &Replica) -> u64 {
        GraphRenderer::digest(world)
    }

    fn estimate(&self, world: &Replica, sky: &Sky, estimate: &mut Estimate) {
        self.graph.estimate(world, &sky.changes, estimate);
    }

    fn effects(world: &Replica) -> cyclorama::Effects {
        GraphRenderer::effects(world)
    }

    fn resident_bytes(&self) -> u64 {
        self.graph.resident_bytes()
    }

    fn load_report(&mut self) -> LoadReport {
        self.graph.load_report()
    }
}

fn main() -> std::process::ExitCode {
    cyclorama::main::<Orrery>()
}
