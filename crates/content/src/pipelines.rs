//! The pipelines of all kinds of content. A kind says what is its own, and this adds what the target and the phase ask.
//!
//! A pipeline that is compiled during a frame can make the wall miss a refresh. So kinds say which styles they *expect*,
//! and those are compiled when the scene changes, or earlier on another thread.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cyclorama_gpu::resources::{FILTERING_SAMPLER, buffer_binding, filterable_texture, group_layout, shader_module};
use cyclorama_gpu::{COLOR_FORMAT, DEPTH_FORMAT, Gpu, TRANSLUCENT_FORMAT};
use cyclorama_site::Effects;
use wgpu::{TextureSampleType, TextureViewDimension};

use crate::Options;
use crate::lighting::voxel_layout;
use crate::task::Purpose;
use crate::view_group::view_layout;

/// The bind group of shader/view.wesl. A kind's own are 1 and 2.
pub(crate) const VIEW_GROUP: u32 = 0;
/// The bind group of shader/medium.wesl.
pub(crate) const MEDIUM_GROUP: u32 = 3;
/// The bind group of lighting/voxelise.wesl.
pub(crate) const VOXEL_GROUP: u32 = 3;
/// The volumes that shader/medium.wesl has bindings for.
pub(crate) const MAX_VOLUMES: usize = 8;

/// A shader in the forms that the build script links.
#[derive(Clone, Copy)]
pub(crate) struct Shader {
    pub name: &'static str,
    pub plain: &'static str,
    pub in_cell: &'static str,
    pub in_volumes: &'static str,
}

/// The shader in `src/PATH.wesl`.
macro_rules! shader {
    ($path:literal) => {
        $crate::pipelines::Shader {
            name: $path,
            plain: cyclorama_gpu::linked_shader!($path),
            in_cell: cyclorama_gpu::linked_shader!(concat!($path, ".in_cell")),
            in_volumes: cyclorama_gpu::linked_shader!(concat!($path, ".in_volumes")),
        }
    };
}
pub(crate) use shader;

/// What a pipeline depends on that is not a kind's own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Whether it draws a cell of space, for blending with other cells.
    pub(crate) is_in_cell: bool,
    /// Whether the scene's sections cut what it draws.
    pub(crate) is_cut: bool,
    /// The volumes that it looks through.
    pub(crate) volumes: Volumes,
    pub(crate) lights: Lights,
    pub(crate) purpose: Purpose,
}

/// What lit surfaces read of the light around them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Lights {
    pub has_shadows: bool,
    pub has_occlusion: bool,
    /// Whether there may be finer maps around the head.
    pub has_near_regions: bool,
    /// Whether the sky comes from a file.
    pub has_sky_map: bool,
    /// Whether models may have brought lights.
    pub has_punctual_lights: bool,
}

impl Lights {
    /// A GPU is always ready for near regions and for models' lights, so that no pipeline is compiled when those come.
    pub fn of(gpu: &Gpu, effects: Effects) -> Self {
        let has_shadows = effects.lighting && effects.shadows;
        let has_occlusion = effects.lighting && effects.occlusion;
        let has_near_regions = (has_shadows || has_occlusion) && !gpu.is_software();
        let has_punctual_lights = effects.lighting && !gpu.is_software();
        Self { has_shadows, has_occlusion, has_near_regions, has_sky_map: false, has_punctual_lights }
    }

    /// The values of the shaders' overrides.
    pub fn constants(self, has_lighting: bool) -> [(&'static str, f64); 6] {
        [
            ("HAS_LIGHTING", has_lighting.into()),
            ("HAS_SHADOWS", self.has_shadows.into()),
            ("HAS_OCCLUSION", self.has_occlusion.into()),
            ("HAS_NEAR_REGIONS", self.has_near_regions.into()),
            ("HAS_SKY_MAP", self.has_sky_map.into()),
            ("HAS_PUNCTUAL_LIGHTS", self.has_punctual_lights.into()),
        ]
    }
}

/// The volumes of a scene.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Volumes {
    pub count: u8,
    /// A bit for each that shows its maximum.
    pub maxima: u8,
    /// Whether any has a slice, an isosurface or a logarithmic scale. Shaders are faster without those.
    pub has_extras: bool,
    /// Whether a section cuts any.
    pub are_cut: bool,
}

/// How fragments are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Opaque,
    /// By their alpha, without writing depth.
    Blended,
    /// By their alpha, and with their depth, without which a split by data takes a pixel for empty.
    BlendedWithDepth,
    /// Premultiplied, in a pass without depth.
    Volume,
    /// In a pass without colour.
    Depth,
}

impl Output {
    pub fn of_surface(is_blended: bool) -> Self {
        if is_blended { Self::Blended } else { Self::Opaque }
    }
}

/// One of a kind's ways of drawing.
pub(crate) trait Style: Copy + Eq + Hash + Send + Sync + 'static {
    /// The style that stands in for this one in a show with those effects.
    fn with_effects(self, effects: Effects) -> Self {
        let _ = effects;
        self
    }
    fn output(self) -> Output;
    fn recipe(self, device: &wgpu::Device) -> Recipe;
}

/// A kind's part of a pipeline.
pub(crate) struct Recipe {
    pub shader: Shader,
    pub vertex: &'static str,
    pub fragment: &'static str,
    /// The values of the shader's overrides.
    pub constants: Vec<(&'static str, f64)>,
    /// The layouts of up to two bind groups.
    pub groups: Vec<wgpu::BindGroupLayout>,
    pub buffers: Vec<Option<wgpu::VertexBufferLayout<'static>>>,
    pub primitive: wgpu::PrimitiveState,
    /// Whether it needs `finish` of shader/surface.wesl in every variant.
    pub needs_finish: bool,
}

impl Recipe {
    /// Triangles that the vertex shader makes by itself.
    pub fn new(shader: Shader, vertex: &'static str, fragment: &'static str) -> Self {
        let primitive = wgpu::PrimitiveState::default();
        Self {
            shader,
            vertex,
            fragment,
            constants: Vec::new(),
            groups: Vec::new(),
            buffers: Vec::new(),
            primitive,
            needs_finish: false,
        }
    }
}

/// Makes and keeps pipelines, on any thread. No lock is held while one is compiled.
pub(crate) struct Compiler {
    device: wgpu::Device,
    options: Options,
    pub view_layout: wgpu::BindGroupLayout,
    pub medium_layout: wgpu::BindGroupLayout,
    /// By their source.
    modules: Mutex<HashMap<&'static str, wgpu::ShaderModule>>,
    /// A [`Pipelines`] for each type of style.
    sets: Mutex<Vec<Arc<dyn AnyPipelines>>>,
    /// The variant that the scene needs now.
    pub expected: Mutex<Variant>,
}

/// The pipelines of one type of style.
pub(crate) struct Pipelines<S> {
    expected: Mutex<HashSet<S>>,
    made: Mutex<HashMap<(S, Variant), wgpu::RenderPipeline>>,
}

trait AnyPipelines: Any + Send + Sync {
    fn compile_expected(&self, compiler: &Compiler, variant: Variant);
}

/// Whether a shader has an override of just that name.
fn has_override(source: &str, name: &str) -> bool {
    let declaration = format!("override {name}");
    source.split(&declaration).skip(1).any(|rest| rest.starts_with([' ', ':', ';']))
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<S: Style> Pipelines<S> {
    /// Notes styles that the scene may come to draw with.
    pub fn expect(&self, styles: impl IntoIterator<Item = S>) {
        lock(&self.expected).extend(styles);
    }

    /// Compiles styles now, for the scene as it is.
    pub fn compile(&self, compiler: &Compiler, styles: impl IntoIterator<Item = S>) {
        let variant = *lock(&compiler.expected);
        self.compile_for(compiler, styles, variant);
    }

    /// Compiles styles now, for one variant.
    pub fn compile_for(&self, compiler: &Compiler, styles: impl IntoIterator<Item = S>, variant: Variant) {
        // What is fixed to the room is never cut, and volumes and occluders see to that themselves.
        let uncut = Variant { is_cut: false, ..variant };
        for style in styles {
            let is_surface = matches!(style.output(), Output::Opaque | Output::Blended);
            for variant in [uncut, Variant { is_cut: variant.is_cut && is_surface, ..variant }] {
                let without_volumes = Variant { volumes: Volumes::default(), ..variant };
                // The background and the overlay are never seen through volumes.
                if style.output() != Output::Volume {
                    self.get(compiler, style, without_volumes);
                }
                if matches!(style.output(), Output::Blended | Output::Volume) && variant != without_volumes {
                    self.get(compiler, style, variant);
                }
            }
        }
    }

    /// Compiles the pipeline if need be. Its style is then expected, for when the scene needs another variant.
    pub fn get(&self, compiler: &Compiler, style: S, variant: Variant) -> wgpu::RenderPipeline {
        let style = style.with_effects(compiler.options.effects);
        let known = lock(&self.made).get(&(style, variant)).cloned();
        known.unwrap_or_else(|| {
            let pipeline = compiler.make(style.recipe(&compiler.device), style.output(), variant);
            lock(&self.made).insert((style, variant), pipeline.clone());
            self.expect((variant.purpose == Purpose::Picture).then_some(style));
            pipeline
        })
    }
}

impl<S: Style> AnyPipelines for Pipelines<S> {
    fn compile_expected(&self, compiler: &Compiler, variant: Variant) {
        let styles = lock(&self.expected).clone();
        self.compile_for(compiler, styles, variant);
    }
}

impl Compiler {
    pub fn new(gpu: &Gpu, options: Options) -> Self {
        let device = &gpu.device;
        let uniform = buffer_binding(wgpu::BufferBindingType::Uniform);
        let unfiltered = |sample_type, view_dimension| wgpu::BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled: false,
        };
        let tables = unfiltered(TextureSampleType::Float { filterable: false }, TextureViewDimension::D2);
        let volume = [
            unfiltered(TextureSampleType::Uint, TextureViewDimension::D3),
            filterable_texture(TextureViewDimension::D3),
        ];
        let medium =
            [uniform, FILTERING_SAMPLER, tables].into_iter().chain([volume; MAX_VOLUMES].into_iter().flatten());
        Self {
            device: device.clone(),
            options,
            view_layout: view_layout(device),
            medium_layout: group_layout(device, wgpu::ShaderStages::FRAGMENT, medium),
            modules: Mutex::default(),
            sets: Mutex::default(),
            expected: Mutex::new(Variant { lights: Lights::of(gpu, options.effects), ..Variant::default() }),
        }
    }

    /// The pipelines of a type of style.
    pub fn pipelines<S: Style>(&self) -> Arc<Pipelines<S>> {
        let mut sets = lock(&self.sets);
        sets.iter().find_map(|set| (set.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()).unwrap_or_else(|| {
            let set = Arc::new(Pipelines { expected: Mutex::default(), made: Mutex::default() });
            sets.push(set.clone());
            set
        })
    }

    /// Compiles every style that any kind expects, for that variant.
    pub fn compile_expected(&self, variant: Variant) {
        let sets = lock(&self.sets).clone();
        for set in sets {
            set.compile_expected(self, variant);
        }
    }

    fn module(&self, name: &'static str, source: &'static str) -> wgpu::ShaderModule {
        let known = lock(&self.modules).get(source).cloned();
        known.unwrap_or_else(|| {
            let module = shader_module(&self.device, name, source);
            lock(&self.modules).insert(source, module.clone());
            module
        })
    }

    fn layout(&self, own_groups: &[wgpu::BindGroupLayout], variant: Variant) -> wgpu::PipelineLayout {
        let of_voxels = (variant.purpose == Purpose::Voxels).then(|| voxel_layout(&self.device));
        let mut groups = vec![Some(&self.view_layout)];
        groups.extend(own_groups.iter().map(Some));
        if of_voxels.is_some() {
            groups.resize(VOXEL_GROUP as usize, None);
            groups.push(of_voxels.as_ref());
        } else if variant.volumes.count > 0 {
            groups.resize(MEDIUM_GROUP as usize, None);
            groups.push(Some(&self.medium_layout));
        }
        let descriptor = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups, ..Default::default() };
        self.device.create_pipeline_layout(&descriptor)
    }

    fn make(&self, mut recipe: Recipe, output: Output, variant: Variant) -> wgpu::RenderPipeline {
        let is_in_volumes = variant.volumes.count > 0;
        let source = match (is_in_volumes, variant.is_in_cell || variant.is_cut || recipe.needs_finish) {
            (true, _) => recipe.shader.in_volumes,
            (false, true) => recipe.shader.in_cell,
            (false, false) => recipe.shader.plain,
        };
        let module = &self.module(recipe.shader.name, source);

        let is_picture = variant.purpose == Purpose::Picture;
        recipe.constants.extend(variant.lights.constants(self.options.effects.lighting && is_picture));
        recipe.constants.extend([
            ("MASK", self.options.mask.into()),
            ("IS_IN_CELL", variant.is_in_cell.into()),
            ("IS_CUT", variant.is_cut.into()),
            ("IS_MULTISAMPLED", (is_picture && self.options.samples > 1).into()),
            ("HAS_CUT_VOLUMES", variant.volumes.are_cut.into()),
            ("VOLUME_COUNT", variant.volumes.count.into()),
            ("MAXIMA", variant.volumes.maxima.into()),
            ("ALL_ARE_PLAIN", (!variant.volumes.has_extras).into()),
        ]);
        // Linking drops the overrides that a shader does not use, and wgpu refuses values for those.
        recipe.constants.retain(|(name, _)| has_override(source, name));
        let compilation_options =
            wgpu::PipelineCompilationOptions { constants: &recipe.constants, ..Default::default() };

        let depth = |writes: bool, compare| wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(writes),
            depth_compare: Some(compare),
            stencil: Default::default(),
            bias: Default::default(),
        };
        // A tie goes to what was drawn first, but a blended decal shows on the surface that it lies in.
        let (depth_stencil, blend) = match output {
            _ if variant.purpose == Purpose::Voxels => (Some(depth(false, wgpu::CompareFunction::Always)), None),
            Output::Opaque | Output::Depth => (Some(depth(true, wgpu::CompareFunction::Greater)), None),
            Output::Blended => {
                (Some(depth(false, wgpu::CompareFunction::GreaterEqual)), Some(wgpu::BlendState::ALPHA_BLENDING))
            }
            Output::BlendedWithDepth => {
                (Some(depth(true, wgpu::CompareFunction::Greater)), Some(wgpu::BlendState::ALPHA_BLENDING))
            }
            Output::Volume => (None, Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING)),
        };
        let format = if variant.is_in_cell { TRANSLUCENT_FORMAT } else { COLOR_FORMAT };
        let targets = [Some(wgpu::ColorTargetState { blend, ..format.into() })];
        let mut fragment = wgpu::FragmentState {
            module,
            entry_point: Some(recipe.fragment),
            compilation_options: compilation_options.clone(),
            targets: if is_picture { &targets } else { &[] },
        };
        let is_cut = [("IS_CUT", variant.is_cut.into())];
        let voxeliser = (variant.purpose == Purpose::Voxels)
            .then(|| self.module("voxelise", cyclorama_gpu::linked_shader!("lighting/voxelise")));
        if let Some(module) = &voxeliser {
            let compilation_options = wgpu::PipelineCompilationOptions { constants: &is_cut, ..Default::default() };
            fragment = wgpu::FragmentState { module, entry_point: None, compilation_options, ..fragment };
        }
        let count = if is_picture { self.options.samples } else { 1 };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(recipe.shader.name),
            layout: Some(&self.layout(&recipe.groups, variant)),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(recipe.vertex),
                compilation_options,
                buffers: &recipe.buffers,
            },
            primitive: recipe.primitive,
            depth_stencil,
            multisample: wgpu::MultisampleState { count, ..Default::default() },
            fragment: (output != Output::Depth).then_some(fragment),
            multiview_mask: None,
            cache: None,
        })
    }
}
