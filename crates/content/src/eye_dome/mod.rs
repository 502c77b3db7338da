//! Eye-dome lighting (Boucheny 2009), which darkens a point where its neighbours in the picture are nearer than it is.
//!
//! Points mark their samples with an alpha of zero. After all opaque surfaces, one draw works out each pixel's shade from
//! the depths around it, and blends that into the alpha of the marked samples. A second multiplies colour by alpha, and
//! makes alpha one again. So no shader reads the colours, and a split by data composites the marks with them.

mod pipelines;

use cyclorama_gpu::resources::group;
use cyclorama_gpu::{Canvas, CanvasInternals};
use cyclorama_site::{Detail, EYE_DOME_REACH_PX, PixelRect};

use self::pipelines::Pipelines;
use crate::context::Context;
use crate::kinds::LABELS;

/// How far away a pixel's farthest neighbours lie, in the site's nominal pixels.
const RADIUS_PX: f32 = 3.0;

/// That distance as an angle, which all views share. It is zero in a frame without eye-dome lighting.
pub(crate) fn angle(detail: &Detail) -> f32 {
    if detail.effects.eye_dome { RADIUS_PX * detail.nominal_pixel_angle } else { 0.0 }
}

/// Compiles the pipelines, for a scene that is about to have points.
pub(crate) fn compile(context: &Context) {
    if context.options.effects.eye_dome {
        Pipelines::of(context);
    }
}

/// Whether a task shades its points. The ranges of a split by data are shaded once they have been composited.
pub(crate) fn is_due(canvas: &Canvas<'_>) -> bool {
    canvas.detail.effects.eye_dome && !canvas.is_layer()
}

/// Whether a canvas has the composited ranges of a split by data, in which all but labels are drawn already.
pub(crate) fn is_composited(context: &Context, canvas: &Canvas<'_>) -> bool {
    context.options.is_split_by_data && is_due(canvas)
}

/// Whether a task draws a kind of content. Labels must come after the shading, so in a split by data they are drawn on
/// the composited view, and all else in the ranges.
pub(crate) fn draws_kind(context: &Context, canvas: &Canvas<'_>, kind: usize) -> bool {
    let is_divided = context.options.is_split_by_data && canvas.detail.effects.eye_dome;
    !is_divided || canvas.is_layer() != (kind == LABELS)
}

/// Shades the points that a task has drawn, except in its guard band.
pub(crate) fn shade(context: &Context, canvas: &mut Canvas<'_>) {
    let pipelines = Pipelines::of(context);
    let resources = [context.view_group.view.as_entire_binding(), wgpu::BindingResource::TextureView(canvas.depth())];
    let bindings = group(&context.gpu.device, &pipelines.layout, resources);
    let rect = PixelRect::between(canvas.rect.min() + EYE_DOME_REACH_PX, canvas.rect.end() - EYE_DOME_REACH_PX);

    let mut pass = canvas.read_only_depth_pass();
    pass.set_scissor_rect(rect.x, rect.y, rect.width, rect.height);
    pass.set_bind_group(0, &bindings, &[]);
    for pipeline in [&pipelines.measure, &pipelines.darken] {
        pass.set_pipeline(pipeline);
        pass.draw(0..3, 0..1);
    }
}
