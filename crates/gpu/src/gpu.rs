//! One GPU, opened, and its faults.

use std::any::Any;
use std::env;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use wgpu::wgc::pipeline::CreateShaderModuleError;

use crate::device::Extensions;
use crate::staging::UploadPool;

/// One GPU, opened. Clones share it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Gpu {
    /// The device, which makes resources. It has the adapter's own limits.
    pub device: wgpu::Device,
    /// The queue, which takes uploads.
    pub queue: wgpu::Queue,
    /// The adapter, which says what the GPU is and can do.
    pub adapter: wgpu::Adapter,
    pub(crate) instance: wgpu::Instance,
    pub(crate) extensions: Extensions,
    pub(crate) uploads: UploadPool,
    pub(crate) shared: Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>,
}

/// Why a GPU cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GpuError {
    /// No driver answered.
    #[error(
        "no Vulkan driver was found; install the GPU's driver, or draw in software with Mesa's \
         (on Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)"
    )]
    NoDriver,
    /// The site names a GPU that the host lacks.
    #[error("there is no GPU {choice}; counted from 0, this machine has: {}", found.join(", "))]
    NoSuchGpu {
        /// The choice as the site gave it.
        choice: String,
        /// The names and PCI addresses of the GPUs that the host has.
        found: Vec<String>,
    },
    /// The GPU is not connected to the desktop of the node's windows.
    #[error("{gpu} cannot show pictures on this desktop; {}", remedy(able))]
    CannotPresent {
        /// The name and the PCI address of the GPU.
        gpu: String,
        /// Those of the GPUs that can.
        able: Vec<String>,
    },
    /// No GPU can draw in a window.
    #[error("{0}")]
    Window(String),
    /// The driver refused.
    #[error("the GPU cannot be opened: {0}")]
    Open(#[from] wgpu::RequestDeviceError),
    /// The GPU stopped answering.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl Gpu {
    /// The GPU's name and its driver's version.
    pub fn name(&self) -> String {
        let info = self.adapter.get_info();
        format!("{}, {}", info.name, info.driver_info)
    }

    /// Whether the CPU does the drawing, for which some work is done differently. With `CYCLORAMA_GPU_PATHS=1` it never
    /// says so, which lets a machine without a GPU test what a GPU would run.
    pub fn is_software(&self) -> bool {
        static HAS_GPU_PATHS: LazyLock<bool> = LazyLock::new(|| env::var_os("CYCLORAMA_GPU_PATHS") == Some("1".into()));
        !*HAS_GPU_PATHS && self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Records the writing of `bytes` into `buffer`, which takes effect at this point of the encoder's commands. Both
    /// `offset` and the length are multiples of 4.
    pub fn write_buffer(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        if !bytes.is_empty() {
            let staged = self.stage(encoder, bytes);
            encoder.copy_buffer_to_buffer(&staged, 0, buffer, offset, bytes.len() as u64);
        }
    }
}

/// What the project's own crates ask of a GPU. It is a trait so that applications do not see it.
pub trait GpuInternals {
    /// Vulkan, from which surfaces are made.
    fn instance(&self) -> &wgpu::Instance;
    /// What the device was opened with for showing pictures.
    fn extensions(&self) -> Extensions;
    /// Anisotropic filtering is nearly free on a GPU. Mesa's software driver blurs with it and can take minutes for a
    /// frame, so it does without even on a GPU's paths.
    fn filters_anisotropically(&self) -> bool;
    /// Blocks until the given submission is done or, without one, until all are.
    fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError>;
    /// A new encoder.
    fn encoder(&self) -> wgpu::CommandEncoder;
    /// A buffer that begins with `bytes`, from which only this encoder may copy. Their length is a positive multiple
    /// of 4.
    fn stage(&self, encoder: &mut wgpu::CommandEncoder, bytes: &[u8]) -> wgpu::Buffer {
        self.stage_with(encoder, bytes.len() as u64, |staged| staged.copy_from_slice(bytes))
    }
    /// The same for `len` bytes that `fill` writes.
    fn stage_with(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        len: u64,
        fill: impl FnOnce(&mut wgpu::BufferViewMut),
    ) -> wgpu::Buffer;
    /// The GPU's one value of a type, such as a cache of pipelines. It must not hold the GPU itself, or neither is freed.
    fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T>;
}

impl GpuInternals for Gpu {
    fn instance(&self) -> &wgpu::Instance {
        &self.instance
    }

    fn extensions(&self) -> Extensions {
        self.extensions
    }

    fn filters_anisotropically(&self) -> bool {
        self.adapter.get_info().device_type != wgpu::DeviceType::Cpu
    }

    fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        // The coordinator's progress deadline bounds this wait, and names the node.
        let polled = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        polled.map(drop).map_err(|error| GpuError::Failed(error.to_string()))
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    fn stage_with(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        len: u64,
        fill: impl FnOnce(&mut wgpu::BufferViewMut),
    ) -> wgpu::Buffer {
        self.uploads.stage(&self.device, encoder, len, fill)
    }

    fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        values.iter().find_map(|value| value.clone().downcast().ok()).unwrap_or_else(|| {
            let value = Arc::<T>::default();
            values.push(value.clone());
            value
        })
    }
}

/// Reports every later fault, the loss of the device included, in place of wgpu's panic.
pub fn on_fault(gpu: &Gpu, report: impl Fn(GpuError) + Clone + Send + Sync + 'static) {
    let lost = report.clone();
    gpu.device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| report(GpuError::Failed(explain(&error)))));
    gpu.device.set_device_lost_callback(move |_, why| lost(GpuError::Failed(format!("it was lost ({why})"))));
}

/// For a mistake in a shader this gives the compiler's text, because wgpu's own does not say where or what it is.
fn explain(error: &wgpu::Error) -> String {
    let mut causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref()) {
        Some(CreateShaderModuleError::Parsing(mistake)) => mistake.to_string().trim().to_owned(),
        Some(CreateShaderModuleError::Validation(mistake)) => mistake.to_string().trim().to_owned(),
        _ => error.to_string().trim().to_owned(),
    }
}

fn remedy(able: &[String]) -> String {
    match able {
        [] => "no other GPU can either, so check the driver, or name another \"desktop\"".into(),
        _ => format!("as the node's \"gpu\", name one that can: {}", able.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_in_a_shader_is_reported_with_its_place() {
        let gpu = Gpu::open(None, 0).unwrap();
        let (sender, faults) = std::sync::mpsc::channel();
        on_fault(&gpu, move |fault| {
            sender.send(fault.to_string()).ok();
        });
        for (line, expected) in
            [("fn f() -> f32 { return misspelt; }", ":2:24"), ("@vertex fn placeless() {}", "placeless")]
        {
            let source = wgpu::ShaderSource::Wgsl(format!("// first\n{line}").into());
            drop(gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }));
            let fault = faults.try_recv().unwrap();
            assert!(fault.contains(expected), "{fault}");
        }
    }
}
