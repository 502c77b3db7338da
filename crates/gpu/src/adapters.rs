//! Listing a machine's GPUs in an order that is the same for all of its nodes.
//!
//! The drivers' own order will not do. Mesa's device-select layer puts the GPU of each process's desktop first, and a
//! card for which two drivers are installed is listed twice.

use std::cmp::Reverse;

use wgpu::{AdapterInfo, DeviceType};

/// Returns every driver's GPUs: the better kinds first, and each kind by PCI address.
pub(crate) fn enumerate(instance: &wgpu::Instance) -> Vec<wgpu::Adapter> {
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_cached_key(|adapter| place(&adapter.get_info()));
    adapters
}

/// Keeps the first driver of each card in a list that is in the order of [`enumerate`].
pub(crate) fn one_per_card(mut adapters: Vec<wgpu::Adapter>) -> Vec<wgpu::Adapter> {
    adapters.dedup_by(|next, first| is_same_card(&first.get_info(), &next.get_info()));
    adapters
}

/// Better kinds of GPU have lower ranks.
fn rank(device_type: DeviceType) -> u8 {
    match device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

/// A GPU's place in the list. Of a card's drivers, NVIDIA's own and Mesa's for AMD are the better tried.
fn place(info: &AdapterInfo) -> impl Ord + use<> {
    let is_preferred = matches!(info.driver.as_str(), "NVIDIA" | "radv");
    let names = [info.driver.clone(), info.name.clone()];
    (rank(info.device_type), info.device_pci_bus_id.clone(), Reverse(is_preferred), names)
}

fn is_same_card(a: &AdapterInfo, b: &AdapterInfo) -> bool {
    !a.device_pci_bus_id.is_empty() && a.device_pci_bus_id == b.device_pci_bus_id
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Gpu;

    #[test]
    fn cards_are_listed_once_and_in_one_order_however_the_drivers_list_them() {
        let real = Gpu::open(None, 0).unwrap().adapter.get_info();
        let gpu = |device_type, address: &str, driver: &str| AdapterInfo {
            device_type,
            device_pci_bus_id: address.into(),
            driver: driver.into(),
            ..real.clone()
        };
        let mut listed = [
            gpu(DeviceType::Cpu, "", "llvmpipe"),
            gpu(DeviceType::DiscreteGpu, "0000:b3:00.0", "AMD open-source driver"),
            gpu(DeviceType::IntegratedGpu, "0000:00:02.0", "Intel"),
            gpu(DeviceType::DiscreteGpu, "0000:17:00.0", "NVK"),
            gpu(DeviceType::Cpu, "", "SwiftShader"),
            gpu(DeviceType::DiscreteGpu, "0000:b3:00.0", "radv"),
            gpu(DeviceType::DiscreteGpu, "0000:17:00.0", "NVIDIA"),
        ];
        for _ in 0..listed.len() {
            listed.rotate_left(1);
            let mut cards = listed.to_vec();
            cards.sort_by_key(place);
            cards.dedup_by(|a, b| is_same_card(a, b));
            let drivers: Vec<_> = cards.iter().map(|card| card.driver.as_str()).collect();
            assert_eq!(drivers, ["NVIDIA", "radv", "Intel", "SwiftShader", "llvmpipe"]);
        }
    }
}
