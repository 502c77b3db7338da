//! Models: meshes, points and lines, in levels of detail. docs/detail.md describes what is drawn and how it is lit.

mod caps;
mod choosing;
mod compute;
mod discs;
mod drawing;
mod field;
mod images;
mod layers;
mod materials;
mod occlusion;
mod order;
mod pages;
mod parts;
mod pool;
mod poses;
mod prefetch;
mod record;
mod renderer;
mod residency;
mod slots;
mod style;
mod uniforms;

use std::cell::Cell;

use cyclorama_assets::{Layout, Prepared};
use cyclorama_gpu::memory::Pinned;
use cyclorama_gpu::{GpuInternals, Uploader};
use cyclorama_scene::{Item, Source};

use self::compute::Tables;
use self::field::Details;
use self::renderer::Models;
use self::style::{Look, Style};
use crate::asset::Opened;
use crate::content::{Kind, Opening, Preparing, Reader, Takes};
use crate::context::{Context, PinnedBuffer};
use crate::pipelines::{Lights, Variant};
use crate::preparing::read_options;
use crate::task::Purpose;
use crate::{Error, Faces, Partition, PreparedAsset, ShownField};

/// It reads any item, so that a file of no known kind gets the message of the models' reader.
pub(crate) const KIND: Kind = Kind {
    name: "model",
    takes: Takes::Items(Reader { reads: |_| true, prepare, open, max_items: usize::MAX }),
    new: |context, _| Box::new(Models::new(context)),
};

fn prepare(item: &Item, Preparing { cache, progress, step, .. }: &Preparing<'_>) -> Result<PreparedAsset, Error> {
    let model = match &item.source {
        Some(Source::File(path)) => cache.prepare(path, &read_options(item, *step), progress)?,
        Some(Source::Mesh(mesh)) => Prepared::from_model(mesh.to_model().map_err(Error::Unsuitable)?, progress)?,
        _ => unreachable!("other kinds read the other sources"),
    };
    // Whether its faces are lit matters only in the full look.
    let mut asset = asset_of_model(&model.with_shading(item.reading.shading, true));
    let mut details: Details = asset.description.details();
    details.shading = item.reading.shading;
    asset.description.set_details(&details);
    asset.with_field(item.reading.field.as_deref()).map_err(|cause| match item.path() {
        Some(path) => Error::Unsuitable(format!("{}: {cause}", path.display())),
        None => cause,
    })
}

/// The asset of a model that is prepared already, in its own colours.
pub fn asset_of_model(model: &Prepared) -> PreparedAsset {
    let mut asset = PreparedAsset::new(KIND.name, model.bounds(), Some(model.span().clone()), &Details::of(model));
    asset.description.fields = model.fields().to_vec();
    asset.description.metadata = model.metadata().clone();
    asset.description.bulk = model.bulk();
    asset.description.faces = faces_of(model);
    asset.description.animations = model.animations().to_vec();
    asset.description.cameras = model.cameras().to_vec();
    asset.description.has_points = model.parts().iter().any(|part| part.layout == Layout::Points);
    asset.description.is_animated = model.is_animated();
    asset.description.partition = if model.is_transparent() { Partition::InOrder } else { Partition::Anyhow };
    asset.part_tree = model.part_tree().into();
    asset.warnings = model.warnings().to_vec();
    asset
}

fn faces_of(model: &Prepared) -> Faces {
    let with_faces = model.parts().iter().filter(|part| part.layout.has_faces());
    let faces =
        with_faces.map(|part| if model.materials()[part.material as usize].unlit { Faces::Unlit } else { Faces::Lit });
    faces.max().unwrap_or_default()
}

/// A model whose tables a node has read.
struct OpenModel {
    pub prepared: Prepared,
    /// What it is coloured by.
    pub field: Option<ShownField>,
    /// It has one if any of its layouts has extras.
    pub deformation_table: Option<PinnedBuffer>,
    images_ahead: Cell<Option<ImagesAhead>>,
    tables_ahead: Cell<Option<Tables>>,
}

/// All of a model's images, uploaded before its first frame.
struct ImagesAhead {
    textures: Vec<wgpu::Texture>,
    _pinned: Pinned,
}

fn open(context: &Context, opening: Opening) -> Result<Box<Opened>, Error> {
    let Details { channel, shading, .. } = opening.description.details();
    let prepared = Prepared::load(opening.span.expect("a model has a file"))?.with_channel(channel);
    let prepared = prepared.with_shading(shading, context.options.effects.lighting);
    let mut images_ahead = None;
    if opening.is_ahead {
        // An item that is added to a running show is often faded in.
        let looks: &[Look] = if context.options.mask { &[Look::Mask] } else { &[Look::Own, Look::SeeThrough] };
        let styles = looks.iter().flat_map(|&look| Style::all_of(&prepared, look));
        context.compiler.pipelines().compile(&context.compiler, styles);
        images_ahead = upload_ahead(context, &prepared)?;
    }
    compile_casters(context, &prepared);
    discs::compile(context, &prepared, usual_look(context));
    if opening.description.has_points {
        crate::eye_dome::compile(context);
    }
    let mut tables_ahead = None;
    if compute::may_choose_for(context, &prepared) {
        compute::compile(context);
        context.compiler.pipelines().compile(&context.compiler, Style::occluders_of(&prepared, usual_look(context)));
        tables_ahead = Tables::new(context, &prepared)?;
    }
    Ok(Box::new(OpenModel {
        deformation_table: poses::upload_table(context, &prepared)?,
        prepared,
        field: opening.description.field,
        images_ahead: Cell::new(images_ahead),
        tables_ahead: Cell::new(tables_ahead),
    }))
}

/// Compiles the pipelines that draw a model's shadows and voxels.
fn compile_casters(context: &Context, model: &Prepared) {
    let lights = Lights::of(&context.gpu, context.options.effects);
    for (purpose, is_needed) in [(Purpose::Shadows, lights.has_shadows), (Purpose::Voxels, lights.has_occlusion)] {
        let styles =
            Style::all_of(model, Look::Caster).into_iter().filter(|style| is_needed && style.layout.has_faces());
        context.compiler.pipelines().compile_for(&context.compiler, styles, Variant { purpose, ..Variant::default() });
    }
}

/// The model that an asset holds, if it is of this kind.
pub(crate) fn prepared_model(asset: &Opened) -> Option<&Prepared> {
    asset.downcast_ref::<OpenModel>().map(|open| &open.prepared)
}

fn usual_look(context: &Context) -> Look {
    if context.options.mask { Look::Mask } else { Look::Own }
}

/// Uploads a model's images if they displace nothing, and if this node may need them all. Where the model will stand
/// is not known yet, so it has all their levels.
fn upload_ahead(context: &Context, model: &Prepared) -> Result<Option<ImagesAhead>, Error> {
    let bytes = model.images().iter().map(|image| images::image_bytes(&context.gpu, image, 0)).sum();
    if bytes == 0 || bytes > context.budget.spare_bytes() || context.options.mask || context.options.is_split_by_data {
        return Ok(None);
    }
    let pinned = context.budget.pin(bytes);
    let mut uploader = Uploader::new(&context.gpu);
    let load = |image| images::load(model, image, images::largest_level(&context.gpu, image), &mut uploader);
    let textures = model.images().iter().map(load).collect::<Result<_, _>>()?;
    context.gpu.wait(context.gpu.queue.submit([]))?;
    Ok(Some(ImagesAhead { textures, _pinned: pinned }))
}
