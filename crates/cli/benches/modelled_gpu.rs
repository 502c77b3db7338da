//! A show that covers every pixel, and sleeps for as long as a modelled GPU would draw: `cargo xtask bench help`.
//!
//! Sleeping takes no core, so on a driver that drops its draws, nodes work side by side as if each had a GPU.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cyclorama::glam::Vec2;
use cyclorama::{Application, Canvas, Error, Estimate, Frame, Gpu, Renderer, Settings, Startup, Surface, wgpu};

const SHADER: &str = "
@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(f32(index & 1u), f32(index >> 1u)) * 4.0 - 1.0, 0.5, 1.0);
}
@fragment fn color(@builtin(position) at: vec4f) -> @location(0) vec4f { return vec4f(fract(at.xyz * 0.01), 1.0); }";

#[derive(clap::Args)]
struct Model {
    /// The time that a whole view takes to draw, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 30)]
    view_ms: u16,
}

impl Application for Model {
    type Options = Self;
    type Renderer = Sleeper;

    fn start(options: Self, _: &mut Startup) -> Result<(Self, Duration), Error> {
        let view_time = Duration::from_millis(options.view_ms.into());
        Ok((options, view_time))
    }

    fn update(&mut self, _: &Duration, _: &Frame<'_>) -> Result<(), Error> {
        Ok(())
    }
}

struct Sleeper(wgpu::RenderPipeline);

impl Renderer for Sleeper {
    /// The time that a whole view takes.
    type World = Duration;
    type State = ();

    fn new(gpu: &Gpu, _: &Duration, settings: &Settings) -> Result<Self, Error> {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let options = Default::default;
        let targets = &[Some(settings.color_format().into())];
        Ok(Self(gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: options(), buffers: &[] },
            primitive: Default::default(),
            depth_stencil: Some(settings.depth_state()),
            multisample: settings.multisample_state(),
            fragment: Some(wgpu::FragmentState { module, entry_point: None, compilation_options: options(), targets }),
            multiview_mask: None,
            cache: None,
        })))
    }

    fn draw(&mut self, view_time: &Duration, (): &(), canvas: &mut Canvas<'_>) -> Result<u64, Error> {
        let began = Instant::now();
        let share = canvas.rect.area() as f64 / canvas.view.size.as_dvec2().element_product();
        let mut pass = canvas.pass(wgpu::Color::BLACK);
        pass.set_pipeline(&self.0);
        pass.draw(0..3, 0..1);
        std::thread::sleep(view_time.mul_f64(share).saturating_sub(began.elapsed()));
        Ok(1)
    }

    /// The work is spread evenly over the view's pixels.
    fn estimate(&self, _: &Duration, (): &(), estimate: &mut Estimate) {
        estimate.add_projected([Vec2::ZERO, estimate.view.size.as_vec2()], 0, Surface::Shaded);
    }
}

fn main() -> ExitCode {
    cyclorama::main::<Model>()
}
