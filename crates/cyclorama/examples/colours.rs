//! The least that an application needs: a spinning cube of colours, on any site and any number of nodes.
//!
//!     cargo run --release --example colours -- view

use std::process::ExitCode;

use cyclorama::glam::{DAffine3, DMat4, DVec3, Mat4};
use cyclorama::{Application, Canvas, Error, Frame, Gpu, Renderer, Settings, Startup, clap, wgpu};

#[derive(clap::Args)]
struct Options {
    /// Turns per second
    #[arg(long, default_value_t = 0.1)]
    speed: f64,
}

struct Spinner {
    turns_per_s: f64,
}

impl Application for Spinner {
    type Options = Options;
    type Renderer = Cube;

    fn start(options: Options, _: &mut Startup) -> Result<Self, Error> {
        Ok(Self { turns_per_s: options.speed })
    }

    fn setup(&self) {}

    fn update(&mut self, frame: &Frame<'_>) -> Result<Mat4, Error> {
        let angle = 0.6 + frame.seconds * self.turns_per_s * std::f64::consts::TAU;
        let spin = DAffine3::from_axis_angle(DVec3::new(0.6, 0.8, 0.0), angle);
        Ok(DMat4::from(frame.room_from_scene * spin).as_mat4())
    }
}

struct Cube {
    pipeline: wgpu::RenderPipeline,
    clip_from_cube: wgpu::Buffer,
    bindings: wgpu::BindGroup,
}

impl Renderer for Cube {
    type Setup = ();
    /// Where the cube is in the room.
    type State = Mat4;

    fn new(gpu: &Gpu, (): (), settings: &Settings) -> Result<Self, Error> {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("colours.wgsl"));
        let compilation_options = wgpu::PipelineCompilationOptions::default;
        let targets = &[Some(cyclorama::COLOR_FORMAT.into())];
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("cube"),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: compilation_options(),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: cyclorama::DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Greater),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: settings.samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: compilation_options(),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        let clip_from_cube = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("clip from cube"),
            size: size_of::<Mat4>() as u64,
            usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("cube"),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: clip_from_cube.as_entire_binding() }],
        });
        Ok(Self { pipeline, clip_from_cube, bindings })
    }

    fn draw(&mut self, room_from_cube: &Mat4, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        let matrix = (canvas.view.clip_from_room * *room_from_cube).to_cols_array().map(f32::to_ne_bytes);
        canvas.gpu.queue.write_buffer(&self.clip_from_cube, 0, matrix.as_flattened());
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.draw(0..4, 0..6);
        Ok(12)
    }
}

fn main() -> ExitCode {
    cyclorama::main::<Spinner>()
}
