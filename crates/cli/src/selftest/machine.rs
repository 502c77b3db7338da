//! What this machine has. A driver or a desktop may never answer, so each is asked with a deadline.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cyclorama::{GpuError, wgpu};
use winit::event_loop::EventLoop;
use winit::platform::x11::{EventLoopBuilderExtX11, EventLoopExtX11};

pub struct GpuEntry {
    /// The number by which a site file chooses the GPU.
    pub number: usize,
    pub description: String,
    pub is_software: bool,
}

/// Returns the report's first line.
pub fn describe() -> String {
    let system = rustix::system::uname();
    let [kernel, release, architecture] =
        [system.sysname(), system.release(), system.machine()].map(|field| field.to_string_lossy());
    let cores = thread::available_parallelism().map_or(1, usize::from);
    format!("Cyclorama {} on {kernel} {release}, {architecture}, {cores} cores", env!("CARGO_PKG_VERSION"))
}

pub fn gpus(deadline: Duration) -> Result<Vec<GpuEntry>, GpuError> {
    let list = || {
        let (_instance, adapters) = cyclorama_gpu::adapters();
        adapters.iter().map(wgpu::Adapter::get_info).enumerate().map(entry).collect()
    };
    let silent = || GpuError::Failed(format!("the Vulkan drivers did not list it within {} s", deadline.as_secs()));
    within(deadline, list).ok_or_else(silent)
}

fn entry((number, info): (usize, wgpu::AdapterInfo)) -> GpuEntry {
    let kind = match info.device_type {
        wgpu::DeviceType::DiscreteGpu => "discrete",
        wgpu::DeviceType::IntegratedGpu => "integrated",
        wgpu::DeviceType::VirtualGpu => "virtual",
        wgpu::DeviceType::Cpu => "software",
        wgpu::DeviceType::Other => "of another kind",
    };
    let description = format!("{}, {kind}; driver {} {}", info.name, info.driver, info.driver_info);
    GpuEntry { number, description, is_software: info.device_type == wgpu::DeviceType::Cpu }
}

/// Returns the name of the desktop's protocol, or why there is no desktop.
pub fn desktop(deadline: Duration) -> Result<&'static str, &'static str> {
    let connect = || match EventLoop::builder().with_any_thread(true).build() {
        Ok(desktop) if desktop.is_x11() => Ok("X11"),
        Ok(_) => Ok("Wayland"),
        Err(_) => Err("there is no desktop"),
    };
    within(deadline, connect).unwrap_or(Err("the desktop does not answer"))
}

/// Work that misses the deadline is left to its thread, which ends with the process.
fn within<T: Send + 'static>(deadline: Duration, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).ok()).ok()?;
    receiver.recv_timeout(deadline).ok()
}
