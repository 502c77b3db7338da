//! Sort-last compositing on the GPU, by the built-in operators.

use cyclorama_pixels::{BuiltIn, opaque};
use cyclorama_site::PixelRect;
use encase::ShaderType;
use glam::{UVec2, Vec4};

use super::kernel::{Binding, Kernel};
use super::{Format, Image, Layout, Span, Transfers};
use crate::gpu::Gpu;
use crate::painter::Recording;
use crate::resources::{shader_bytes, shader_module};

const WORKGROUP_SIZE: UVec2 = UVec2::new(16, 4);

pub(super) struct Compositor {
    combine: Kernel,
    finish: Kernel,
}

impl Compositor {
    pub fn new(gpu: &Gpu) -> Self {
        let module = shader_module(&gpu.device, "compositor", crate::linked_shader!("transfer/compositor"));
        Self { combine: Kernel::new(gpu, &module, "combine"), finish: Kernel::new(gpu, &module, "finish") }
    }
}

/// The `Parameters` of compositor.wesl.
#[derive(Clone, Copy, Default, ShaderType)]
struct Parameters {
    constants: Vec4,
    corner: UVec2,
    size: UVec2,
    source_corner: UVec2,
    source_size: UVec2,
    source_stride: u32,
    destination_stride: u32,
    operation: u32,
    background: u32,
}

impl Parameters {
    /// Without an operator, the source replaces what the destination has.
    fn of_operator(operator: Option<BuiltIn>) -> Self {
        let (operation, constants) = match operator {
            None => (0, [0.0; 4]),
            Some(BuiltIn::Nearest) => (1, [0.0; 4]),
            Some(BuiltIn::Sum(factors)) => (2, bytemuck::cast(factors)),
            Some(BuiltIn::Min) => (3, [0.0; 4]),
            Some(BuiltIn::Max) => (4, [0.0; 4]),
        };
        Self { operation, constants: constants.into(), ..Default::default() }
    }
}

impl Transfers {
    /// Records the combining of `layers` in `region`. They are given from front to back, and each as strips of whole
    /// rows that cover the region.
    pub fn combine(
        &self,
        recording: &mut Recording,
        operator: BuiltIn,
        layers: &[Vec<Image>],
        region: PixelRect,
    ) -> Image {
        let strips = || layers.iter().flatten();
        let format = if operator == BuiltIn::Nearest { Format::Solid } else { Format::Translucent };
        let background = cyclorama_pixels::background_of(strips().map(|strip| strip.layout.background));
        let layout =
            Layout { format, region, rect: bounds(strips().map(|strip| strip.layout.rect), region), background };
        if layout.rect.is_empty() {
            return Image::empty(layout);
        }

        let (plane, result) = self.new_device_plane(recording, &layout);
        for (index, strips) in layers.iter().enumerate() {
            for strip in strips.iter().map(|strip| strip.crop(region)) {
                let worked_on = strip.layout.region.intersect(layout.rect);
                if worked_on.is_empty() {
                    continue;
                }
                let parameters = Parameters::of_operator((index > 0).then_some(operator));
                let parameters =
                    Parameters { corner: worked_on.min() - layout.rect.min(), size: worked_on.size(), ..parameters };
                self.apply(recording, &self.compositor().combine, parameters, &strip, &layout, &result);
            }
        }
        Image { layout, planes: vec![plane] }
    }

    /// Records the making of finished pixels from a combined layer, over its background.
    pub fn finish(&self, recording: &mut Recording, operator: BuiltIn, layer: &Image) -> Image {
        let layout = Layout::whole(Format::Color, layer.layout.region);
        let (plane, result) = self.new_device_plane(recording, &layout);
        let [red, green, blue] = layer.layout.background;
        let parameters = Parameters {
            constants: Vec4::new(red, green, blue, 1.0),
            size: layout.rect.size(),
            background: u32::from_le_bytes(opaque(layer.layout.background)),
            ..Parameters::of_operator(Some(operator))
        };
        self.apply(recording, &self.compositor().finish, parameters, layer, &layout, &result);
        Image { layout, planes: vec![plane] }
    }

    /// Records a kernel that reads `source`, and writes the image that has `layout` and lies at `result`.
    fn apply(
        &self,
        recording: &mut Recording,
        kernel: &Kernel,
        mut parameters: Parameters,
        source: &Image,
        layout: &Layout,
        result: &Span,
    ) {
        parameters.destination_stride = layout.stride() / 4;
        let (pixels, len) = match source.planes.first() {
            Some(plane) => {
                parameters.source_corner = source.layout.rect.min() - layout.rect.min();
                parameters.source_size = source.layout.rect.size();
                parameters.source_stride = plane.stride / 4;
                (self.shader_source(recording, &source.layout, plane), source.layout.plane_bytes())
            }
            // An empty strip still acts on what is in front of it, and a shader must be given some source.
            None => (self.device_span(recording, 4).1, 4),
        };
        let workgroups = ((parameters.size + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE).extend(1);
        let destination = Binding(result, layout.plane_bytes());
        kernel.dispatch(
            &mut recording.encoder,
            Binding(&pixels, len),
            destination,
            &shader_bytes(&parameters),
            workgroups,
        );
    }
}

/// The least rectangle around what `rects` have within `region`.
fn bounds(rects: impl Iterator<Item = PixelRect>, region: PixelRect) -> PixelRect {
    let inside = rects.map(|rect| rect.intersect(region)).filter(|rect| !rect.is_empty());
    inside.reduce(|a, b| PixelRect::between(a.min().min(b.min()), a.end().max(b.end()))).unwrap_or_default()
}
