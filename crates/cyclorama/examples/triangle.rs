//! The least that an application needs: a turning triangle, on any site and any number of nodes.

use cyclorama::glam::{DAffine3, DMat4, Mat4};
use cyclorama::wgpu::util::{BufferInitDescriptor, DeviceExt};
use cyclorama::{Application, Canvas, Error, Frame, Gpu, Renderer, Settings, Startup, wgpu};

const SHADER: &str = "
    @group(0) @binding(0) var<uniform> clip_from_model: mat4x4f;
    struct Corner { @builtin(position) clip: vec4f, @location(0) colour: vec3f }
    @vertex fn corner(@builtin(vertex_index) index: u32) -> Corner {
        let angle = f32(index) * radians(120.0);
        let colour = vec3f(vec3u(index) == vec3u(0, 1, 2));
        return Corner(clip_from_model * vec4f(1.5 * sin(angle), 1.5 * cos(angle), 0.0, 1.0), colour);
    }
    @fragment fn paint(corner: Corner) -> @location(0) vec4f { return vec4f(corner.colour, 1.0); }";

/// Runs once, on the coordinator.
struct Spinner;

impl Application for Spinner {
    type Options = ();
    type Renderer = Triangle;

    fn start((): (), _: &mut Startup) -> Result<(Self, ()), Error> {
        Ok((Self, ()))
    }

    fn update(&mut self, (): &(), frame: &Frame<'_>) -> Result<Mat4, Error> {
        Ok(DMat4::from(frame.room_from_scene * DAffine3::from_rotation_z(frame.seconds)).as_mat4())
    }
}

/// Runs on every node.
struct Triangle(wgpu::RenderPipeline, wgpu::Buffer, wgpu::BindGroup);

impl Renderer for Triangle {
    type World = ();
    /// Where the triangle is in the room.
    type State = Mat4;

    fn new(gpu: &Gpu, (): &(), settings: &Settings) -> Result<Self, Error> {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let entry_point = None;
        let targets = &[Some(settings.color_format().into())];
        let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("triangle"),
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
        let buffer = gpu.device.create_buffer_init(&BufferInitDescriptor { label: None, contents: &[0; 64], usage });
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Self(pipeline, buffer, bindings))
    }

    fn draw(&mut self, (): &(), room_from_model: &Mat4, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        let Self(pipeline, buffer, bindings) = &*self;
        let matrix = (canvas.view.clip_from_room * *room_from_model).to_cols_array().map(f32::to_ne_bytes);
        canvas.write_buffer(buffer, 0, matrix.as_flattened());
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.draw(0..3, 0..1);
        Ok(1)
    }
}

fn main() -> std::process::ExitCode {
    cyclorama::main::<Spinner>()
}
