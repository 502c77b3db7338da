//! The pass in which a display's owner turns views into the display's picture: warping, blending and stereo packing.

mod content;
mod cube;
pub(crate) mod pipelines;
mod uniforms;

use std::cell::RefCell;

use cyclorama_site::{Eye, Mask, Overlaps, PixelRect, Sheet, Site, SiteView, Stereo, Tile, WarpAndBlend, WarpMesh};
use glam::{UVec2, Vec3};
use half::f16;
use wgpu::ColorWrites as Writes;
use wgpu::util::DeviceExt;

pub use self::content::Content;
use self::cube::Cube;
use self::pipelines::{Corrections, Pipelines, Source, Variant, Vertex, Weave};
use self::uniforms::{ShapeCode, Uniforms};
use cyclorama_gpu::Gpu;
use cyclorama_gpu::Picture;
use cyclorama_gpu::resources::{clamping_sampler, shader_bytes, texture_2d};

struct Mesh {
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
}

/// A sheet's lasting resources on the GPU.
pub struct Corrected {
    rect: PixelRect,
    variant: Variant,
    uniforms: Uniforms,
    buffer: wgpu::Buffer,
    /// For a curved sheet, the face of the cube that each view belongs to, and the view's tile of that face.
    faces: Vec<(usize, Tile)>,
    cube: RefCell<Cube>,
    warp: Option<Mesh>,
    blend_mask: Option<wgpu::TextureView>,
    black_level_mask: Option<wgpu::TextureView>,
}

impl Corrected {
    fn variant(&self, content: Content, is_deep: bool) -> Variant {
        let variant = Variant { is_deep, ..self.variant };
        match content {
            Content::Views => variant,
            Content::Card => {
                Variant { source: Source::Card, shape: ShapeCode::Flat, corrections: Corrections::default(), ..variant }
            }
            _ => Variant { source: Source::Pattern, ..variant },
        }
    }
}

/// A sheet in one frame.
pub struct Showing<'a> {
    /// The sheet's resources.
    pub sheet: &'a Corrected,
    /// The pictures of the sheet's views in order, or its card.
    pub pictures: Vec<Picture>,
    /// The vector from the eye to the centre of a curved surface, in the surface's axes and in units of its radius.
    pub to_center: Vec3,
}

/// Makes displays' pictures from sheets.
pub struct Corrector {
    gpu: Gpu,
    pipelines: Pipelines,
    sampler: wgpu::Sampler,
    /// The mesh of a sheet that has no warp.
    unwarped: Mesh,
    /// A picture to bind where the shader samples none.
    placeholder: Picture,
}

impl Corrector {
    /// Unless it `interpolates`, each pixel is the nearest one of its view.
    pub fn new(gpu: &Gpu, interpolates: bool) -> Self {
        let filter = if interpolates { wgpu::FilterMode::Linear } else { wgpu::FilterMode::Nearest };
        let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|[x, y]| [x, y, x, y, 1.0]);
        Self {
            gpu: gpu.clone(),
            pipelines: Pipelines::new(gpu),
            sampler: clamping_sampler(&gpu.device, filter),
            unwarped: mesh(gpu, &corners, &[[0, 1, 2], [2, 1, 3]]),
            placeholder: Picture::new(gpu, UVec2::ONE),
        }
    }

    /// Makes a sheet's resources. `views` are all the views of the site.
    pub fn prepare(
        &self,
        site: &Site,
        sheet: &Sheet,
        views: &[SiteView],
        overlaps: &Overlaps,
        calibration: &WarpAndBlend,
    ) -> Corrected {
        let display = &site.displays[sheet.display];
        let (uniforms, shape) = Uniforms::new(site, sheet, overlaps);
        let is_right = sheet.slot == Eye::Right;
        let warp = calibration.warp.as_ref();
        let variant = Variant {
            shape,
            source: Source::Views,
            weave: weave(display.stereo, is_right),
            writes: channels(display.stereo, is_right),
            corrections: Corrections {
                gamma: display.gamma.is_some(),
                intensity: warp.is_some_and(|warp| warp.vertices.iter().any(|vertex| vertex.intensity != 1.0)),
                blend: calibration.blend.is_some(),
                black_level: calibration.black_level.is_some(),
                overlaps: display.blend_overlaps,
            },
            is_deep: false,
        };
        let upload_mask = |mask| mask_texture(&self.gpu, mask, display.gamma);
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Corrected {
            rect: sheet.rect,
            variant,
            uniforms,
            buffer: buffer(&self.gpu, &shader_bytes(&uniforms), usage),
            faces: views[sheet.views.clone()].iter().filter_map(|view| view.face).collect(),
            cube: RefCell::new(Cube::new(&self.gpu, UVec2::ONE)),
            warp: warp.map(|warp| warp_mesh(&self.gpu, warp)),
            blend_mask: calibration.blend.as_ref().map(upload_mask),
            black_level_mask: calibration.black_level.as_ref().map(upload_mask),
        }
    }

    /// Compiles the pipeline that shows `content` on a sheet, so that no frame has to. `is_deep` says whether the
    /// target has a [10-bit twin](Picture::with_deep_color).
    pub fn compile(&mut self, sheet: &Corrected, content: Content, is_deep: bool) {
        self.pipelines.get(sheet.variant(content, is_deep));
    }

    /// Records the pass that clears `target` and lays `sheets` over it, in order.
    pub fn correct(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &Picture,
        sheets: &[Showing<'_>],
        content: Content,
        frame: u64,
    ) {
        for showing in sheets {
            let Showing { sheet, pictures, .. } = showing;
            if content == Content::Views {
                let faces = sheet.faces.iter().map(|&(face, _)| face);
                sheet.cube.borrow_mut().fill(&self.gpu, encoder, faces.zip(pictures));
            }
            let uniforms = frame_uniforms(showing, content, frame);
            self.gpu.write_buffer(encoder, &sheet.buffer, 0, &shader_bytes(&uniforms));
        }

        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
        let attach =
            |view| Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops });
        let mut attachments = vec![attach(target.view())];
        attachments.extend(target.deep_view().map(attach));
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("correct"),
            color_attachments: &attachments,
            ..Default::default()
        });
        for showing in sheets {
            self.draw_sheet(&mut pass, showing, showing.sheet.variant(content, target.deep_view().is_some()));
        }
    }

    fn draw_sheet(&mut self, pass: &mut wgpu::RenderPass<'_>, showing: &Showing<'_>, variant: Variant) {
        let Showing { sheet, pictures, .. } = showing;
        let mesh = sheet.warp.as_ref().filter(|_| variant.source != Source::Card).unwrap_or(&self.unwarped);
        if mesh.indices.size() == 0 {
            return;
        }

        use wgpu::BindingResource::{Sampler, TextureView};
        let placeholder = self.placeholder.view();
        let bindings = self.pipelines.bind([
            sheet.buffer.as_entire_binding(),
            Sampler(&self.sampler),
            TextureView(sheet.blend_mask.as_ref().unwrap_or(placeholder)),
            TextureView(sheet.black_level_mask.as_ref().unwrap_or(placeholder)),
            TextureView(pictures.first().map_or(placeholder, Picture::view)),
            TextureView(&sheet.cube.borrow().faces_view),
        ]);
        pass.set_bind_group(0, &bindings, &[]);
        pass.set_pipeline(self.pipelines.get(variant));
        let PixelRect { x, y, width, height } = sheet.rect;
        pass.set_viewport(x as f32, y as f32, width as f32, height as f32, 0.0, 1.0);
        pass.set_scissor_rect(x, y, width, height);
        pass.set_vertex_buffer(0, mesh.vertices.slice(..));
        pass.set_index_buffer(mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
        let index_count = mesh.indices.size() as u32 / size_of::<u32>() as u32;
        pass.draw_indexed(0..index_count, 0, 0..1);
    }
}

fn frame_uniforms(showing: &Showing<'_>, content: Content, frame: u64) -> Uniforms {
    let Showing { sheet, pictures, to_center } = showing;
    let mut uniforms = sheet.uniforms;
    if content == Content::Card {
        uniforms.show_plainly();
    }
    uniforms.to_center = *to_center;
    uniforms.frame = frame as u32;
    uniforms.pattern = content as u32;
    let cube_size = sheet.cube.borrow().size.as_dvec2();
    for (&(face, tile), picture) in sheet.faces.iter().zip(pictures) {
        uniforms.place_face(face, tile, picture.size().as_dvec2() / cube_size);
    }
    uniforms
}

fn weave(stereo: Stereo, is_right: bool) -> Weave {
    let parity = u32::from(is_right);
    match stereo {
        Stereo::Rows => Weave { x: 0, y: 1, parity },
        Stereo::Columns => Weave { x: 1, y: 0, parity },
        Stereo::Checkerboard => Weave { x: 1, y: 1, parity },
        _ => Weave::default(),
    }
}

/// The colour channels that one eye's sheet writes.
fn channels(stereo: Stereo, is_right: bool) -> Writes {
    match stereo {
        Stereo::Anaglyph if is_right => Writes::GREEN | Writes::BLUE,
        Stereo::Anaglyph => Writes::RED,
        Stereo::AmberBlue if is_right => Writes::BLUE,
        Stereo::AmberBlue => Writes::RED | Writes::GREEN,
        _ => Writes::ALL,
    }
}

fn warp_mesh(gpu: &Gpu, warp: &WarpMesh) -> Mesh {
    let mut vertices = Vec::with_capacity(warp.vertices.len());
    for vertex in &warp.vertices {
        vertices.push([vertex.position.x, vertex.position.y, vertex.source.x, vertex.source.y, vertex.intensity]);
    }
    mesh(gpu, &vertices, &warp.triangles)
}

fn buffer(gpu: &Gpu, contents: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
    gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: Some("correct"), contents, usage })
}

fn mesh(gpu: &Gpu, vertices: &[Vertex], triangles: &[[u32; 3]]) -> Mesh {
    Mesh {
        vertices: buffer(gpu, bytemuck::cast_slice(vertices), wgpu::BufferUsages::VERTEX),
        indices: buffer(gpu, bytemuck::cast_slice(triangles), wgpu::BufferUsages::INDEX),
    }
}

/// Uploads a mask, converted to linear light so that filtering mixes light and not encoded values.
fn mask_texture(gpu: &Gpu, mask: &Mask, display_gamma: Option<f64>) -> wgpu::TextureView {
    let light = |value: f32| match mask.gamma.or(display_gamma.map(|gamma| gamma as f32)) {
        Some(gamma) => value.powf(gamma),
        None if value <= 0.04045 => value / 12.92,
        None => ((value + 0.055) / 1.055).powf(2.4),
    };
    let table: Vec<u16> =
        (0..=u16::MAX).map(|value| f16::from_f32(light(f32::from(value) / 65535.0)).to_bits()).collect();
    let texels: Vec<[u16; 4]> =
        mask.texels.iter().map(|&[r, g, b]| [r, g, b, 0].map(|value| table[usize::from(value)])).collect();
    let descriptor =
        texture_2d("mask", mask.size, wgpu::TextureFormat::Rgba16Float, wgpu::TextureUsages::TEXTURE_BINDING);
    let texels = bytemuck::cast_slice(&texels);
    gpu.device
        .create_texture_with_data(&gpu.queue, &descriptor, Default::default(), texels)
        .create_view(&Default::default())
}
