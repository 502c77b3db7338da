//! Several passes: a shadow map, the lit scene in a texture of its own, and a glow that reads neighbouring pixels.
//!
//! The shadow map is drawn once a frame, for all tasks. The glow needs a guard band, or it would have seams.

use cyclorama::glam::{DMat4, Mat4, UVec2, Vec3};
use cyclorama::{Application, Canvas, Error, Frame, Gpu, Renderer, Settings, Startup, wgpu};
use serde::{Deserialize, Serialize};

/// How far the glow reads, as in shadows.wgsl.
const GLOW_PX: u32 = 6;
const SHADOW_PX: u32 = 512;
/// A floor, and a ring of pillars.
const BOXES: u32 = 9;
const LIGHT_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;

struct Sundial;

#[derive(Serialize, Deserialize)]
struct Hour {
    room_from_scene: Mat4,
    /// The direction of the sun.
    sun: Vec3,
}

impl Application for Sundial {
    type Options = ();
    type Renderer = Passes;

    fn start((): (), startup: &mut Startup) -> Result<(Self, ()), Error> {
        startup.settings.guard_px = GLOW_PX;
        Ok((Self, ()))
    }

    fn update(&mut self, (): &(), frame: &Frame<'_>) -> Result<Hour, Error> {
        let (sine, cosine) = (frame.seconds as f32 + 1.0).sin_cos();
        let room_from_scene = DMat4::from(frame.room_from_scene).as_mat4() * Mat4::from_rotation_x(0.6);
        Ok(Hour { room_from_scene, sun: Vec3::new(sine, 0.8, cosine).normalize() })
    }
}

struct Passes {
    cast: wgpu::RenderPipeline,
    light: wgpu::RenderPipeline,
    glow: wgpu::RenderPipeline,
    /// A matrix each: the view's, and the sun's.
    eye: wgpu::Buffer,
    sun: wgpu::Buffer,
    shadow_map: wgpu::TextureView,
    /// The targets for the latest few sizes of view, the most recently used first.
    targets: Vec<LitTargets>,
}

/// The textures into which the lit scene is drawn.
struct LitTargets {
    size: UVec2,
    color: wgpu::TextureView,
    depth: wgpu::TextureView,
}

impl Passes {
    /// Puts targets of that size first, and makes them if there are none.
    fn select_targets(&mut self, gpu: &Gpu, size: UVec2) {
        let targets = match self.targets.iter().position(|targets| targets.size == size) {
            Some(index) => self.targets.remove(index),
            None => LitTargets {
                size,
                color: target(gpu, size, LIGHT_FORMAT),
                depth: target(gpu, size, cyclorama::DEPTH_FORMAT),
            },
        };
        self.targets.insert(0, targets);
        self.targets.truncate(4);
    }
}

fn target(gpu: &Gpu, size: UVec2, format: wgpu::TextureFormat) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&wgpu::TextureViewDescriptor::default())
}

fn matrix_buffer(gpu: &Gpu) -> wgpu::Buffer {
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: size_of::<Mat4>() as u64,
        usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

/// Begins a pass that clears its targets.
fn cleared<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color: Option<&wgpu::TextureView>,
    depth: &wgpu::TextureView,
) -> wgpu::RenderPass<'a> {
    let color = color.map(|view| wgpu::RenderPassColorAttachment {
        view,
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations::default(),
    });
    let depth_ops = Some(wgpu::Operations::default());
    let colors = [color];
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors[..usize::from(colors[0].is_some())],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: depth,
            depth_ops,
            stencil_ops: None,
        }),
        ..Default::default()
    })
}

/// Sets a pipeline, with its resources by binding.
fn bind(
    gpu: &Gpu,
    pass: &mut wgpu::RenderPass<'_>,
    pipeline: &wgpu::RenderPipeline,
    all: &[(u32, wgpu::BindingResource<'_>)],
) {
    let entries: Vec<_> =
        all.iter().cloned().map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    let layout = &pipeline.get_bind_group_layout(0);
    let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &bindings, &[]);
}

impl Renderer for Passes {
    type World = ();
    type State = Hour;

    fn new(gpu: &Gpu, (): &(), settings: &Settings) -> Result<Self, Error> {
        let module = &gpu.device.create_shader_module(wgpu::include_wgsl!("shadows.wgsl"));
        let pipeline = |corner, paint: Option<(&str, wgpu::TextureFormat)>, multisample| {
            let targets = &[paint.map(|(_, format)| format.into())];
            gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(corner),
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(corner),
                    compilation_options: <_>::default(),
                    buffers: &[],
                },
                primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..<_>::default() },
                depth_stencil: Some(settings.depth_state()),
                multisample,
                fragment: paint.map(|(name, _)| wgpu::FragmentState {
                    module,
                    entry_point: Some(name),
                    compilation_options: <_>::default(),
                    targets,
                }),
                multiview_mask: None,
                cache: None,
            })
        };
        Ok(Self {
            cast: pipeline("from_the_sun", None, <_>::default()),
            light: pipeline("from_the_eye", Some(("light", LIGHT_FORMAT)), <_>::default()),
            glow: pipeline("whole_view", Some(("glow", settings.color_format())), settings.multisample_state()),
            eye: matrix_buffer(gpu),
            sun: matrix_buffer(gpu),
            shadow_map: target(gpu, UVec2::splat(SHADOW_PX), cyclorama::DEPTH_FORMAT),
            targets: Vec::new(),
        })
    }

    fn begin_frame(
        &mut self,
        gpu: &Gpu,
        (): &(),
        hour: &Hour,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(), Error> {
        // The sun looks along its -Z at a box of side 4, with depth from 1 to 0 like the eye's.
        let right = Vec3::Y.cross(hour.sun).normalize();
        let to_depth = Mat4::from_translation(Vec3::Z * 0.5);
        let scene_from_sun = cyclorama::glam::Mat3::from_cols(right, hour.sun.cross(right), hour.sun);
        let sun_from_scene =
            to_depth * Mat4::from_scale(Vec3::new(0.5, 0.5, 0.25)) * Mat4::from_mat3(scene_from_sun.transpose());
        gpu.write_buffer(encoder, &self.sun, 0, sun_from_scene.to_cols_array().map(f32::to_ne_bytes).as_flattened());

        let mut pass = cleared(encoder, None, &self.shadow_map);
        bind(gpu, &mut pass, &self.cast, &[(3, self.sun.as_entire_binding())]);
        pass.draw(0..4, 0..6 * BOXES);
        Ok(())
    }

    fn draw(&mut self, (): &(), hour: &Hour, canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        let gpu = canvas.gpu;
        let rect = canvas.rect;
        self.select_targets(gpu, canvas.view.size);
        let clip_from_scene = canvas.view.clip_from_room * hour.room_from_scene;
        canvas.write_buffer(&self.eye, 0, clip_from_scene.to_cols_array().map(f32::to_ne_bytes).as_flattened());

        // Views and tasks come with their guard bands, so the scene is lit wherever the glow reads.
        let LitTargets { color: lit, depth, .. } = &self.targets[0];
        let mut pass = cleared(&mut canvas.encoder, Some(lit), depth);
        pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
        let shadow_map = wgpu::BindingResource::TextureView(&self.shadow_map);
        let resources = [(0, self.eye.as_entire_binding()), (1, shadow_map), (3, self.sun.as_entire_binding())];
        bind(gpu, &mut pass, &self.light, &resources);
        pass.draw(0..4, 0..6 * BOXES);
        drop(pass);

        // The glow reads the lit scene, and writes the task's own pixels.
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        bind(gpu, &mut pass, &self.glow, &[(2, wgpu::BindingResource::TextureView(lit))]);
        pass.draw(0..4, 0..1);
        Ok(12 * u64::from(BOXES))
    }
}

fn main() -> std::process::ExitCode {
    cyclorama::main::<Sundial>()
}
