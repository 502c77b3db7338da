//! Which real adapter draws each tile, and where on the desktop it is shown.

use cyclorama_site::{Choice, Window};
use winapi::um::winuser::{GetMonitorInfoW, MONITOR_DEFAULTTONEAREST, MONITORINFOEXW, MonitorFromRect};

use crate::api::*;
use crate::rect::Rect;
use crate::wall::Wall;

pub struct Output {
    pub adapter: u32,
    pub desktop: Rect,
}

/// A Direct3D 9 adapter is one output of a graphics card.
struct Monitor {
    handle: HMONITOR,
    name: String,
    desktop: Rect,
}

pub unsafe fn find(real: &IDirect3D9, wall: &Wall) -> Result<Vec<Output>, String> {
    let monitors: Vec<Monitor> = (0..real.GetAdapterCount()).map(|at| monitor(real.GetAdapterMonitor(at))).collect();
    let first = monitors.first().ok_or("Direct3D finds no adapter")?.desktop;
    let filled = |adapter: usize| Output { adapter: adapter as u32, desktop: monitors[adapter].desktop };
    let placed = |desktop: Rect| {
        let handle = MonitorFromRect(desktop.raw(), MONITOR_DEFAULTTONEAREST);
        Output { adapter: monitors.iter().position(|monitor| monitor.handle == handle).unwrap_or(0) as u32, desktop }
    };
    let all = [0, 1].map(|axis| wall.tiles.iter().map(|tile| tile.unfolded.end[axis] as u32).fold(1, u32::max));
    let shrink = [0, 1].map(|a| f64::from(first.size()[a]) / f64::from(all[a])).into_iter().fold(1.0, f64::min);
    let preview = Rect::at(first.min, all.map(|side| (f64::from(side) * shrink) as u32));

    let mut outputs = Vec::new();
    for (index, tile) in wall.tiles.iter().enumerate() {
        let output = match &tile.window {
            Window::At(corner) => placed(Rect::at(corner.to_array(), tile.size)),
            Window::Preview if monitors.len() >= wall.tiles.len() => filled(index),
            Window::Preview => placed(tile.unfolded.mapped(Rect::whole(all), preview)),
            Window::Monitor(choice) => {
                let found = match choice {
                    Choice::Number(number) => Some(*number as usize).filter(|&number| number < monitors.len()),
                    Choice::Name(name) => monitors.iter().position(|at| at.name.eq_ignore_ascii_case(name)),
                };
                filled(found.ok_or_else(|| {
                    let known: Vec<_> =
                        monitors.iter().enumerate().map(|(n, at)| format!("{n} ({})", at.name)).collect();
                    format!(
                        "display \"{}\" asks for monitor {choice}, but there are only {}",
                        tile.name,
                        known.join(", ")
                    )
                })?)
            }
        };
        let (Rect { min: [x, y], .. }, [width, height]) = (output.desktop, output.desktop.size());
        log!("Device {index}: display \"{}\", adapter {}, {width}x{height} at {x},{y}", tile.name, output.adapter);
        outputs.push(output);
    }
    Ok(outputs)
}

unsafe fn monitor(handle: HMONITOR) -> Monitor {
    let mut info = MONITORINFOEXW { cbSize: size_of::<MONITORINFOEXW>() as u32, ..std::mem::zeroed() };
    GetMonitorInfoW(handle, (&raw mut info).cast());
    let name = String::from_utf16_lossy(&info.szDevice);
    let name = name.split('\0').next().unwrap_or_default().trim_start_matches(['\\', '.']).into();
    Monitor { handle, name, desktop: *(&raw const info.rcMonitor).cast() }
}
