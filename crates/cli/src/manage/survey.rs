//! Listing this machine's GPUs and monitors. A daemon does that in a child process, and `doctor` reads the JSON.

use cyclorama::wgpu;
use serde::{Deserialize, Serialize, Serializer};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::WindowId;

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    /// The GPUs, in the order in which site files count them.
    pub gpus: Vec<GpuEntry>,
    /// Why the GPU that was asked for cannot be opened.
    pub gpu_fault: Option<String>,
    /// The desktop's monitors, or `None` without a desktop.
    pub monitors: Option<Vec<MonitorEntry>>,
}

/// In JSON this is an array, which is what a daemon of another release sends and reads.
#[derive(Deserialize)]
pub struct GpuEntry {
    pub name: String,
    pub is_software: bool,
}

/// In JSON this is an array, as a [`GpuEntry`] is.
#[derive(Deserialize)]
pub struct MonitorEntry {
    pub name: String,
    pub size: [u32; 2],
}

impl Serialize for GpuEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, self.is_software).serialize(serializer)
    }
}

impl Serialize for MonitorEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.name, self.size).serialize(serializer)
    }
}

impl GpuEntry {
    fn of(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let name = format!("{}, {} {}", info.name, info.driver_info, info.device_pci_bus_id);
        Self { name: name.trim_end().to_owned(), is_software: info.device_type == wgpu::DeviceType::Cpu }
    }
}

impl Survey {
    /// `gpu` is a site file's choice of GPU in JSON, which is tried too.
    pub fn take(gpu: Option<&str>) -> serde_json::Result<Self> {
        let mut survey = Self::default();
        if let Some(json) = gpu
            && let Err(fault) = cyclorama_gpu::choose_gpu(Some(&serde_json::from_str(json)?), 0)
        {
            survey.gpu_fault = Some(fault.to_string());
        }
        let (_instance, adapters) = cyclorama_gpu::adapters();
        survey.gpus = adapters.iter().map(GpuEntry::of).collect();
        // Without a desktop there is no event loop, and the monitors stay `None`.
        EventLoop::new().and_then(|desktop| desktop.run_app(&mut survey)).ok();
        Ok(survey)
    }
}

impl ApplicationHandler for Survey {
    fn resumed(&mut self, desktop: &ActiveEventLoop) {
        let monitors = desktop
            .available_monitors()
            .map(|monitor| MonitorEntry { name: monitor.name().unwrap_or_default(), size: monitor.size().into() });
        self.monitors = Some(monitors.collect());
        desktop.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}
