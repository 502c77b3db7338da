//! A flock of birds (Reynolds 1987). It is simulated on the coordinator, and each frame's state is all of it. The birds
//! follow the wand, if the site has one, and scatter when Space is pressed in any window.

use cyclorama::glam::{DMat4, Mat4, Vec3};
use cyclorama::{Application, Array, Canvas, Error, Estimate, Frame, Gpu, Input, Renderer, Settings, Startup};
use cyclorama::{Surface, clap, wgpu};
use serde::{Deserialize, Serialize};

/// How far a bird sees, and how near it lets another come, in a scene from -1 to 1.
const SIGHT: f32 = 0.35;
const SPACE: f32 = 0.12;
const SPEED: f32 = 0.7;
/// From a bird's middle to its farthest corner, as in flock.wgsl.
const BIRD_SIZE: f32 = 0.08;
const MAX_BIRDS: u16 = 5000;

#[derive(clap::Args)]
struct Options {
    /// How many birds
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_BIRDS)))]
    birds: u16,
}

struct Flock {
    places: Vec<Vec3>,
    velocities: Vec<Vec3>,
    seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Flight {
    room_from_scene: Mat4,
    places: Array<Vec3>,
    velocities: Array<Vec3>,
}

/// A point from -1 to 1 that depends on nothing but its arguments.
fn scattered(seed: u64, index: usize) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| cyclorama::digest(&(seed, index, axis)) as i16 as f32 / 32_768.0))
}

impl Flock {
    /// How a bird is pulled towards those that it sees, away from those that are too near, and into their direction.
    fn pull_on(&self, bird: usize) -> Vec3 {
        let place = self.places[bird];
        let velocity = self.velocities[bird];
        let mut pull = Vec3::ZERO;
        let mut seen = 0.0;
        for (&other_place, &other_velocity) in self.places.iter().zip(&self.velocities) {
            let distance = other_place.distance(place);
            if distance > 0.0 && distance < SIGHT {
                let push = (1.0 - distance / SPACE).max(0.0) * 40.0 / distance;
                pull += (other_place - place) * (2.0 - push);
                pull += (other_velocity - velocity) * 3.0;
                seen += 1.0;
            }
        }
        pull / f32::max(seen, 1.0)
    }
}

impl Application for Flock {
    type Options = Options;
    type Renderer = Birds;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, ()), Error> {
        let all = |seed: u64| (0..options.birds.into()).map(|bird| scattered(seed, bird)).collect();
        Ok((Self { places: all(startup.seed), velocities: all(!startup.seed), seconds: 0.0 }, ()))
    }

    fn update(&mut self, (): &(), frame: &Frame<'_>) -> Result<Flight, Error> {
        let passed = (frame.seconds - self.seconds).min(0.1) as f32;
        self.seconds = frame.seconds;
        let home = frame.wand.map(|wand| (frame.room_from_scene.inverse() * wand.room_from_wand).translation);
        let is_startled = frame.inputs.contains(&Input::Key("Space".into()));
        let steer = |bird: usize| {
            let from_home = self.places[bird] - home.unwrap_or_default().as_vec3();
            let acceleration = self.pull_on(bird) - from_home * from_home.length_squared();
            let direction =
                if is_startled { scattered(frame.seed, bird) } else { self.velocities[bird] + acceleration * passed };
            direction.normalize_or(Vec3::X) * SPEED
        };
        self.velocities = (0..self.places.len()).map(steer).collect();
        for (place, velocity) in self.places.iter_mut().zip(&self.velocities) {
            *place += *velocity * passed;
        }
        let room_from_scene = DMat4::from(frame.room_from_scene).as_mat4();
        Ok(Flight { room_from_scene, places: self.places.clone().into(), velocities: self.velocities.clone().into() })
    }
}

struct Birds {
    pipeline: wgpu::RenderPipeline,
    matrix: wgpu::Buffer,
    places: wgpu::Buffer,
    velocities: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

fn storage_buffer(gpu: &Gpu, bytes: usize) -> wgpu::Buffer {
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("birds"),
        size: bytes as u64,
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

impl Renderer for Birds {
    type World = ();
    type State = Flight;

    fn new(gpu: &Gpu, (): &(), settings: &Settings) -> Result<Self, Error> {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("flock.wgsl"));
        let entry_point = None;
        let targets = &[Some(settings.color_format().into())];
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("birds"),
            layout: None,
            vertex: wgpu::VertexState { module, entry_point, compilation_options: <_>::default(), buffers: &[] },
            primitive: wgpu::PrimitiveState::default(),
            depth_stencil: Some(settings.depth_state()),
            multisample: settings.multisample_state(),
            fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options: <_>::default(), targets }),
            multiview_mask: None,
            cache: None,
        });
        let matrix = storage_buffer(gpu, size_of::<Mat4>());
        let places = storage_buffer(gpu, usize::from(MAX_BIRDS) * size_of::<Vec3>());
        let velocities = storage_buffer(gpu, usize::from(MAX_BIRDS) * size_of::<Vec3>());
        let entries = &[(0, &matrix), (1, &places), (2, &velocities)]
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Self { pipeline, matrix, places, velocities, bindings })
    }

    fn draw(&mut self, (): &(), flight: &Flight, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        let matrix = (canvas.view.clip_from_room * flight.room_from_scene).to_cols_array().map(f32::to_ne_bytes);
        canvas.write_buffer(&self.matrix, 0, matrix.as_flattened());
        canvas.write_buffer(&self.places, 0, flight.places.as_bytes());
        canvas.write_buffer(&self.velocities, 0, flight.velocities.as_bytes());
        let mut pass = canvas.pass(wgpu::Color { r: 0.02, g: 0.04, b: 0.1, a: 1.0 });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..6, 0..flight.places.len() as u32);
        Ok(2 * flight.places.len() as u64)
    }

    /// Tells the balancer where the birds are.
    fn estimate(&self, (): &(), flight: &Flight, estimate: &mut Estimate) {
        let size = flight.room_from_scene.x_axis.length() * BIRD_SIZE;
        for place in flight.places.iter().map(|&place| flight.room_from_scene.transform_point3(place)) {
            estimate.add([place - size, place + size], 2, Surface::Plain);
        }
    }
}

fn main() -> std::process::ExitCode {
    cyclorama::main::<Flock>()
}
