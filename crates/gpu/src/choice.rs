//! Choosing one of a machine's GPUs.

use cyclorama_site::Choice;

use crate::adapters::{enumerate, one_per_card};
use crate::device::{self, DeviceNeeds};
use crate::gpu::{Gpu, GpuError};

/// The GPUs from which a node takes its own.
pub struct Candidates {
    /// Vulkan, opened.
    pub instance: wgpu::Instance,
    /// Every GPU of the machine, with each of its drivers.
    pub all: Vec<wgpu::Adapter>,
    /// Those that fit the choice, beginning with the one whose turn it is. There is at least one.
    pub fitting: Vec<wgpu::Adapter>,
}

impl Candidates {
    /// Opens Vulkan, and if it `wants_present_barrier`, so that surfaces can be asked for one.
    pub fn find(choice: Option<&Choice>, turn: usize, wants_present_barrier: bool) -> Result<Self, GpuError> {
        let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let instance = if wants_present_barrier {
            device::open_instance_for_barrier(descriptor)?
        } else {
            wgpu::Instance::new(descriptor)
        };
        let all = enumerate(&instance);
        Ok(Self { fitting: candidates(&all, choice, turn)?, instance, all })
    }

    /// Opens one of the GPUs.
    pub fn open(&self, adapter: &wgpu::Adapter, needs: DeviceNeeds) -> Result<Gpu, GpuError> {
        let (device, queue, extensions) = device::open(adapter, needs)?;
        Ok(Gpu {
            device,
            queue,
            adapter: adapter.clone(),
            instance: self.instance.clone(),
            extensions,
            uploads: Default::default(),
            shared: Default::default(),
        })
    }
}

impl Gpu {
    /// Opens the GPU with that index or, without one, the `turn`-th of the best kind, so that nodes spread over a
    /// machine's GPUs. Real GPUs come before software.
    pub fn open(index: Option<u32>, turn: usize) -> Result<Self, GpuError> {
        choose_gpu(index.map(Choice::Number).as_ref(), turn)
    }
}

/// Like [`Gpu::open`], but a GPU may also be chosen by its PCI address or by a part of its name.
/// Nodes take the GPUs that match a name in turn.
pub fn choose_gpu(choice: Option<&Choice>, turn: usize) -> Result<Gpu, GpuError> {
    let candidates = Candidates::find(choice, turn, false)?;
    candidates.open(&candidates.fitting[0], DeviceNeeds::default())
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

/// What messages call a GPU.
pub fn name_and_address(adapter: &wgpu::Adapter) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_answers_to_its_address_and_to_a_part_of_its_name() {
        let is = |wanted| is_called("NVIDIA RTX A6000", "0000:b3:00.0", wanted);
        assert!(["a6000", "RTX A", "0000:b3:00.0", "b3:00.0", "00000000:B3:00.0"].into_iter().all(is));
        assert!(!["A5000", "b3:00.1", "0001:b3:00.0", "3:00.0"].into_iter().any(is));
    }
}
