//! Swap chains. The driver's own take every image at once, so the waiting that a monitor causes is added here.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use ash::vk::{self, Handle};

use super::dispatch::Registry;
use super::monitor::Monitor;
use super::offscreen::OffscreenImages;
use super::structures::{self, array};
use super::{FOLDER, SETTINGS, counters, device, surface};
use crate::records::{self, Counter, Present, SwapchainId};
use crate::{FaultKind, now_s};

static SWAPCHAINS: Registry<Swapchain> = Registry::new();
/// How many swap chains of this process the fault has struck.
static STRUCK: AtomicU32 = AtomicU32::new(0);

struct Swapchain {
    id: SwapchainId,
    surface: vk::SurfaceKHR,
    image_count: usize,
    monitor: Option<Monitor>,
    offscreen: Option<OffscreenImages>,
    history: Mutex<History>,
    presented: Condvar,
}

#[derive(Default)]
struct History {
    acquires: usize,
    presents: Vec<Present>,
    fault: Option<FaultKind>,
}

impl Swapchain {
    fn of(handle: vk::SwapchainKHR) -> Arc<Self> {
        SWAPCHAINS.get(handle.as_raw()).expect("the swap chain was created through the layer")
    }

    /// Waits until the present that `select` finds is on the screen. Returns false if the timeout passes first.
    fn await_screen(&self, timeout_ns: u64, select: impl Fn(&[Present]) -> Option<&Present>) -> bool {
        let deadline_s = now_s() + timeout_ns as f64 / 1e9;
        let mut history = self.history.lock().unwrap();
        loop {
            let shown_s = select(&history.presents).map_or(f64::INFINITY, |present| present.shown_s);
            let remaining_s = shown_s.min(deadline_s) - now_s();
            if remaining_s <= 0.0 {
                return shown_s <= now_s();
            }
            history = self.presented.wait_timeout(history, Duration::from_secs_f64(remaining_s)).unwrap().0;
        }
    }

    /// An image is free again once the image that was presented after it is on the screen.
    fn await_free_image(&self, timeout_ns: u64) -> bool {
        let acquires = self.history.lock().unwrap().acquires;
        match acquires.checked_sub(self.image_count) {
            Some(reused) if self.monitor.is_some() => self.await_screen(timeout_ns, |all| all.get(reused + 1)),
            _ => true,
        }
    }

    fn strike_if_due(&self) {
        let Some(fault) = SETTINGS.surface_fault else { return };
        let mut history = self.history.lock().unwrap();
        if history.fault.is_some() || history.presents.len() < fault.after_presents {
            return;
        }
        let count = |struck| (struck < fault.times).then_some(struck + 1);
        if STRUCK.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_ok() {
            history.fault = Some(fault.kind);
            if fault.kind == FaultKind::Lost {
                surface::lose(self.surface);
            }
        }
    }

    /// What a command on this swap chain returns if nothing else goes wrong.
    fn status(&self) -> vk::Result {
        match self.history.lock().unwrap().fault {
            None => vk::Result::SUCCESS,
            Some(FaultKind::Suboptimal) => vk::Result::SUBOPTIMAL_KHR,
            Some(FaultKind::OutOfDate) => vk::Result::ERROR_OUT_OF_DATE_KHR,
            Some(FaultKind::Lost) => vk::Result::ERROR_SURFACE_LOST_KHR,
        }
    }

    fn queue(&self, present_id: Option<u64>, called_s: f64) {
        let mut history = self.history.lock().unwrap();
        let previous_s = history.presents.last().map(|present| present.shown_s);
        let shown_s = self.monitor.map_or(called_s, |monitor| monitor.shows_at(called_s, previous_s));
        let present = Present { swapchain: self.id, present_id, called_s, shown_s };
        history.presents.push(present);
        FOLDER.log_present(&present);
        self.presented.notify_all();
    }
}

fn is_error(result: vk::Result) -> bool {
    result.as_raw() < 0
}

pub unsafe extern "system" fn create_swapchain(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    handle: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: by Vulkan's rules, the device is alive and the create info is valid.
    let (device, info) = unsafe { (device::of(device), &*info) };
    if SETTINGS.refuses_swapchains {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    if surface::is_lost(info.surface) {
        return vk::Result::ERROR_SURFACE_LOST_KHR;
    }

    let is_offscreen = OffscreenImages::are_needed(info);
    let driver_info = if is_offscreen { OffscreenImages::driver_info(info) } else { *info };
    // SAFETY: the arguments follow Vulkan's rules, and the driver is only asked for what it has.
    let result =
        unsafe { (device.next_swapchain.create_swapchain_khr)(device.next.handle(), &driver_info, allocator, handle) };
    if result != vk::Result::SUCCESS {
        return result;
    }
    // SAFETY: the driver has just written the handle.
    let handle = unsafe { *handle };

    let id = SwapchainId { pid: std::process::id(), number: counters::add(Counter::Swapchains, 1) };
    let monitor_number = surface::monitor(info.surface);
    let monitor = SETTINGS.monitors.map(|monitors| Monitor::new(monitors, monitor_number));
    // SAFETY: the create info's chain is valid.
    let has_present_barrier = unsafe {
        let barrier = structures::find::<vk::SwapchainPresentBarrierCreateInfoNV>(info.p_next);
        barrier.is_some_and(|barrier| (*barrier).present_barrier_enable == vk::TRUE)
    };
    FOLDER.log_swapchain(&records::Swapchain {
        id,
        monitor: monitor_number,
        size: [info.image_extent.width, info.image_extent.height],
        format: info.image_format.as_raw(),
        layers: info.image_array_layers,
        images: info.min_image_count,
        has_present_barrier,
        refresh_s: monitor.map(|monitor| monitor.period_s),
    });

    let swapchain = Swapchain {
        id,
        surface: info.surface,
        image_count: info.min_image_count as usize,
        monitor,
        // SAFETY: the swap chain was made on this device from `driver_info`.
        offscreen: is_offscreen.then(|| unsafe { OffscreenImages::new(device, handle, info) }.unwrap()),
        history: Mutex::default(),
        presented: Condvar::new(),
    };
    SWAPCHAINS.insert(handle.as_raw(), swapchain);
    result
}

pub unsafe extern "system" fn destroy_swapchain(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    SWAPCHAINS.remove(handle.as_raw());
    // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
    unsafe { (device::of(device).next_swapchain.destroy_swapchain_khr)(device, handle, allocator) }
}

pub unsafe extern "system" fn images(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    count: *mut u32,
    out: *mut vk::Image,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules.
    unsafe {
        match &Swapchain::of(handle).offscreen {
            Some(offscreen) => structures::answer(Ok(offscreen.images.clone()), count, out),
            None => (device::of(device).next_swapchain.get_swapchain_images_khr)(device, handle, count, out),
        }
    }
}

pub unsafe extern "system" fn acquire_next_image(
    device: vk::Device,
    handle: vk::SwapchainKHR,
    timeout_ns: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    index: *mut u32,
) -> vk::Result {
    let swapchain = Swapchain::of(handle);
    swapchain.strike_if_due();
    let status = swapchain.status();
    if is_error(status) {
        return status;
    }
    if !swapchain.await_free_image(timeout_ns) {
        return if timeout_ns == 0 { vk::Result::NOT_READY } else { vk::Result::TIMEOUT };
    }

    // SAFETY: the arguments follow Vulkan's rules, and are passed on unchanged.
    let result = unsafe {
        (device::of(device).next_swapchain.acquire_next_image_khr)(device, handle, timeout_ns, semaphore, fence, index)
    };
    if matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) {
        swapchain.history.lock().unwrap().acquires += 1;
    }
    if result == vk::Result::SUCCESS { status } else { result }
}

pub unsafe extern "system" fn acquire_next_image2(
    device: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR,
    index: *mut u32,
) -> vk::Result {
    // SAFETY: the arguments follow Vulkan's rules. A group of one device has no use for the device mask.
    unsafe { acquire_next_image(device, (*info).swapchain, (*info).timeout, (*info).semaphore, (*info).fence, index) }
}

/// Presents the images one after another. Only the first has to wait for the semaphores.
pub unsafe extern "system" fn queue_present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    let called_s = now_s();
    // SAFETY: the arguments follow Vulkan's rules, so each array has an element for every swap chain.
    unsafe {
        let info = &*info;
        let handles = array(info.p_swapchains, info.swapchain_count);
        let indices = array(info.p_image_indices, info.swapchain_count);
        let ids = structures::find::<vk::PresentIdKHR>(info.p_next);
        let ids = ids.map_or(&[][..], |ids| array((*ids).p_present_ids, (*ids).swapchain_count));
        let mut semaphores = array(info.p_wait_semaphores, info.wait_semaphore_count);

        let mut worst = vk::Result::SUCCESS;
        for (place, (&handle, &index)) in handles.iter().zip(indices).enumerate() {
            let present_id = ids.get(place).copied().filter(|&id| id != 0);
            let image = PresentedImage { handle, index, present_id, called_s };
            let result = present(queue, image, std::mem::take(&mut semaphores));
            if !info.p_results.is_null() {
                *info.p_results.add(place) = result;
            }
            if result != vk::Result::SUCCESS && !is_error(worst) {
                worst = result;
            }
        }
        worst
    }
}

struct PresentedImage {
    handle: vk::SwapchainKHR,
    index: u32,
    present_id: Option<u64>,
    called_s: f64,
}

/// # Safety
/// The arguments are those of a valid present.
unsafe fn present(queue: vk::Queue, image: PresentedImage, mut semaphores: &[vk::Semaphore]) -> vk::Result {
    let swapchain = Swapchain::of(image.handle);
    if let Some(offscreen) = &swapchain.offscreen {
        // SAFETY: the caller vouches for the queue, the image and the semaphores.
        let picture = unsafe { offscreen.copy_to_window(queue, image.index, semaphores, swapchain.id) };
        FOLDER.keep_picture(&picture.unwrap());
        semaphores = &[];
    }
    swapchain.queue(image.present_id, image.called_s);

    let mut info = vk::PresentInfoKHR::default()
        .swapchains(std::slice::from_ref(&image.handle))
        .image_indices(std::slice::from_ref(&image.index))
        .wait_semaphores(semaphores);
    // Without emulated monitors, any present wait is the driver's own, and needs the id.
    let ids = image.present_id.as_slice();
    let mut ids = vk::PresentIdKHR::default().present_ids(ids);
    if image.present_id.is_some() && swapchain.monitor.is_none() {
        info = info.push_next(&mut ids);
    }
    // SAFETY: the caller vouches for the queue, the image and the semaphores.
    let result = unsafe { (device::of(queue).next_swapchain.queue_present_khr)(queue, &info) };
    if result == vk::Result::SUCCESS { swapchain.status() } else { result }
}

pub extern "system" fn wait_for_present(
    _: vk::Device,
    handle: vk::SwapchainKHR,
    present_id: u64,
    timeout_ns: u64,
) -> vk::Result {
    let swapchain = Swapchain::of(handle);
    let status = swapchain.status();
    if is_error(status) {
        return status;
    }
    // Ids only grow, so the search goes back from the last present to the first that has reached this id.
    let is_shown = swapchain.await_screen(timeout_ns, |presents| {
        let with_ids = presents.iter().rev().filter(|present| present.present_id.is_some());
        with_ids.take_while(|present| present.present_id >= Some(present_id)).last()
    });
    if is_shown { status } else { vk::Result::TIMEOUT }
}
