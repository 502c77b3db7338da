//! The baseline for one node: a whole welded mesh in a single plain draw call, with no culling and no cluster.
//!
//! Takes a model, and prints the mean milliseconds per frame at 1280x720 with the model 2.2 m ahead.

use std::time::Instant;

use cyclorama::wgpu::util::DeviceExt;
use cyclorama::{Error, Gpu, PixelRect, wgpu};
use cyclorama_assets::read::{ReadOptions, read};
use cyclorama_gpu::{Destination, Painter, Picture, TaskView};
use cyclorama_site::Site;
use glam::{Mat4, Vec3};

const FRAMES: u32 = 20;
const SHADER: &str = "
    struct Corner { @builtin(position) clip: vec4f, @location(0) normal: vec3f }
    @group(0) @binding(0) var<uniform> clip_from_mesh: mat4x4f;
    @vertex fn corner(@location(0) at: vec3f, @location(1) normal: vec3f) -> Corner {
        return Corner(clip_from_mesh * vec4f(at, 1.0), normal);
    }
    @fragment fn paint(corner: Corner) -> @location(0) vec4f {
        return vec4f(vec3f(max(dot(normalize(corner.normal), vec3f(0.36, 0.48, 0.8)), 0.1)), 1.0);
    }";

/// Positions with smooth normals, and their indices in the file's order of triangles.
fn weld(positions: &[Vec3], triangles: &[[u32; 3]]) -> (Vec<[Vec3; 2]>, Vec<u32>) {
    let (count, remap) = meshopt::generate_vertex_remap(positions, Some(triangles.as_flattened()));
    let indices = meshopt::remap_index_buffer(Some(triangles.as_flattened()), count, &remap);
    let mut vertices: Vec<_> =
        meshopt::remap_vertex_buffer(positions, count, &remap).iter().map(|&at| [at, Vec3::ZERO]).collect();
    for triangle in indices.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| vertices[index as usize][0]);
        triangle.iter().for_each(|&index| vertices[index as usize][1] += (b - a).cross(c - a));
    }
    vertices.iter_mut().for_each(|vertex| vertex[1] = vertex[1].normalize_or_zero());
    (vertices, indices)
}

fn main() -> Result<(), Error> {
    let path =
        std::env::args().skip(1).find(|argument| !argument.starts_with("--")).ok_or("name a model of one mesh")?;
    let model = read(path.as_ref(), &ReadOptions::default())?;
    let (vertices, indices) = weld(&model.meshes[0].positions, &model.meshes[0].triangles);
    let (min, max) = vertices.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), [at, _]| (min.min(*at), max.max(*at)));
    let room_from_mesh = Mat4::from_translation(Vec3::NEG_Z * 2.2)
        * Mat4::from_scale(Vec3::splat(2.0 / (max - min).max_element()))
        * Mat4::from_translation(-min.midpoint(max));

    let (gpu, site) = (Gpu::open(None, 0)?, Site::single_screen());
    let (view, module) = (
        site.views()[0].view,
        wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(SHADER.into()) },
    );
    let module = &gpu.device.create_shader_module(module);
    let (attributes, compilation_options) =
        (&wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3], Default::default);
    let buffers = &[Some(wgpu::VertexBufferLayout { array_stride: 24, step_mode: Default::default(), attributes })];
    let targets = &[Some(cyclorama::COLOR_FORMAT.into())];
    let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: compilation_options(), buffers },
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: cyclorama::DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: compilation_options(),
            targets,
        }),
        multiview_mask: None,
        cache: None,
    });
    let buffer = |usage, contents: &[u8]| {
        gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    };
    let vertex_buffer = buffer(wgpu::BufferUsages::VERTEX, bytemuck::cast_slice(&vertices));
    let index_buffer = buffer(wgpu::BufferUsages::INDEX, bytemuck::cast_slice(&indices));
    let camera = buffer(wgpu::BufferUsages::UNIFORM, bytemuck::bytes_of(&(view.clip_from_room * room_from_mesh)));
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: camera.as_entire_binding() }];
    let layout = &pipeline.get_bind_group_layout(0);
    let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });

    let (sender, finished) = std::sync::mpsc::channel();
    let (mut painter, picture) =
        (Painter::new(&gpu, 1, move |done| drop(sender.send(done))), Picture::new(&gpu, view.size));
    let (job, mut begun) =
        (TaskView { view, rect: PixelRect::whole(view.size), detail: site.detail() }, Instant::now());
    for frame in 0..=FRAMES {
        let ((), recording, _) = painter.draw(job, Destination::Over(&picture), |canvas| {
            let mut pass = canvas.pass(wgpu::Color::BLACK);
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.set_vertex_buffer(0, vertex_buffer.slice(..));
            pass.set_index_buffer(index_buffer.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..indices.len() as u32, 0, 0..1);
            Ok::<_, Error>(())
        })?;
        painter.submit(recording.finish(), ());
        finished.recv()??;
        // The first frame compiles and uploads.
        if frame == 0 {
            begun = Instant::now();
        }
    }
    println!("{}", begun.elapsed().as_secs_f64() * 1e3 / f64::from(FRAMES));
    Ok(())
}
