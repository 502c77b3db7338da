//! Choosing and opening a GPU.

use std::env;
use std::sync::{Arc, LazyLock};

use cyclorama_site::Choice;
use wgpu::wgc::pipeline::CreateShaderModuleError;

use crate::adapters::{enumerate, one_per_card};
use crate::blit::BlitPipelines;
use crate::device::{self, DeviceNeeds, Extensions};
use crate::output::{self, OutputError, Window};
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
    pub(crate) blit_pipelines: BlitPipelines,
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
    #[error(transparent)]
    Window(#[from] OutputError),
    /// The driver refused.
    #[error("the GPU cannot be opened: {0}")]
    Open(#[from] wgpu::RequestDeviceError),
    /// The GPU stopped answering.
    #[error("the GPU failed: {0}")]
    Failed(String),
}

impl Gpu {
    /// Opens the GPU with that index or, without one, the `turn`-th of the best kind, so that nodes spread over a
    /// machine's GPUs. Real GPUs come before software.
    pub fn open(index: Option<u32>, turn: usize) -> Result<Self, GpuError> {
        choose_gpu(index.map(Choice::Number).as_ref(), turn)
    }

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

    /// Anisotropic filtering is nearly free on a GPU. Mesa's software driver blurs with it and can take minutes for a
    /// frame, so it does without even on a GPU's paths.
    pub(crate) fn filters_anisotropically(&self) -> bool {
        self.adapter.get_info().device_type != wgpu::DeviceType::Cpu
    }

    /// Blocks until the given submission is done or, without one, until all are.
    pub(crate) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        // The coordinator's progress deadline bounds this wait, and names the node.
        let polled = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        polled.map(drop).map_err(|error| GpuError::Failed(error.to_string()))
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }
}

/// Like [`Gpu::open`], but a GPU may also be chosen by its PCI address or by a part of its name.
/// Nodes take the GPUs that match a name in turn.
pub fn choose_gpu(choice: Option<&Choice>, turn: usize) -> Result<Gpu, GpuError> {
    choose_gpu_for(choice, turn, &[])
}

/// Like [`choose_gpu`], for a node with windows. A GPU that cannot show pictures in all of them gives its turn to the
/// next one that fits.
pub fn choose_gpu_for(choice: Option<&Choice>, turn: usize, windows: &[Arc<dyn Window>]) -> Result<Gpu, GpuError> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = if windows.iter().any(|window| window.options().present_barrier) {
        device::open_instance_for_barrier(descriptor)?
    } else {
        wgpu::Instance::new(descriptor)
    };
    let all = enumerate(&instance);
    let candidates = candidates(&all, choice, turn)?;

    let surfaces = windows.iter().map(|window| instance.create_surface(window.clone()));
    let surfaces: Vec<_> = surfaces.collect::<Result<_, _>>().map_err(OutputError::from)?;
    let can_present = |adapter: &&wgpu::Adapter| surfaces.iter().all(|surface| adapter.is_surface_supported(surface));
    let adapter = candidates.iter().find(can_present).ok_or_else(|| GpuError::CannotPresent {
        gpu: name_and_address(&candidates[0]),
        able: all.iter().filter(can_present).map(name_and_address).collect(),
    })?;
    let mut needs = DeviceNeeds::default();
    for (window, surface) in windows.iter().zip(&surfaces) {
        let of_window = output::needs(adapter, window.as_ref(), surface);
        needs.custom_swapchain |= of_window.custom_swapchain;
        needs.present_barrier |= of_window.present_barrier;
    }

    let (device, queue, extensions) = device::open(adapter, needs)?;
    Ok(Gpu {
        device,
        queue,
        adapter: adapter.clone(),
        instance,
        extensions,
        uploads: UploadPool::default(),
        blit_pipelines: BlitPipelines::default(),
    })
}

/// The GPUs that fit a choice, beginning with the one whose turn it is. There is at least one.
fn candidates(all: &[wgpu::Adapter], choice: Option<&Choice>, turn: usize) -> Result<Vec<wgpu::Adapter>, GpuError> {
    let cards = one_per_card(all.to_vec());
    let device_type = |adapter: &wgpu::Adapter| adapter.get_info().device_type;
    let best = device_type(cards.first().ok_or(GpuError::NoDriver)?);
    let mut fitting: Vec<_> = match choice {
        None => cards.iter().filter(|card| device_type(card) == best).cloned().collect(),
        Some(Choice::Number(number)) => cards.get(*number as usize).into_iter().cloned().collect(),
        Some(Choice::Name(wanted)) => {
            // A name may also pick a card's other driver.
            let has_name = |adapter: &&wgpu::Adapter| {
                let info = adapter.get_info();
                is_called(&info.name, &info.device_pci_bus_id, wanted)
            };
            one_per_card(all.iter().filter(has_name).cloned().collect())
        }
    };
    if let Some(choice) = choice
        && fitting.is_empty()
    {
        let found = cards.iter().map(name_and_address).collect();
        return Err(GpuError::NoSuchGpu { choice: choice.to_string(), found });
    }

    let first = turn % fitting.len();
    fitting.rotate_left(first);
    if choice.is_none() {
        // A lesser GPU may be the only one that drives the desktop. Software never stands in for a GPU unasked.
        fitting.extend(cards.into_iter().filter(|card| ![best, wgpu::DeviceType::Cpu].contains(&device_type(card))));
    }
    Ok(fitting)
}

/// This machine's GPUs, in the order in which site files count them.
pub fn adapters() -> (wgpu::Instance, Vec<wgpu::Adapter>) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let cards = one_per_card(enumerate(&instance));
    (instance, cards)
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

fn name_and_address(adapter: &wgpu::Adapter) -> String {
    let info = adapter.get_info();
    if info.device_pci_bus_id.is_empty() { info.name } else { format!("{} at {}", info.name, info.device_pci_bus_id) }
}

/// Whether `wanted` is the GPU's PCI address, or a part of its name.
fn is_called(name: &str, address: &str, wanted: &str) -> bool {
    match pci_address(wanted) {
        Some(wanted) => pci_address(address) == Some(wanted),
        None => name.to_lowercase().contains(&wanted.trim().to_lowercase()),
    }
}

/// Domain, bus, device and function, as `lspci` or `nvidia-smi` write them.
fn pci_address(text: &str) -> Option<[u32; 4]> {
    let numbers = text.trim().split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
    match numbers.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => Some([0, bus, device, function]),
        [domain, bus, device, function] => Some([domain, bus, device, function]),
        _ => None,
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

    #[test]
    fn a_gpu_answers_to_its_address_and_to_a_part_of_its_name() {
        let is = |wanted| is_called("NVIDIA RTX A6000", "0000:b3:00.0", wanted);
        assert!(["a6000", "RTX A", "0000:b3:00.0", "b3:00.0", "00000000:B3:00.0"].into_iter().all(is));
        assert!(!["A5000", "b3:00.1", "0001:b3:00.0", "3:00.0"].into_iter().any(is));
    }
}
