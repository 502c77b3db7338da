//! A node's windows, on its main thread. Input goes straight to the coordinator.

mod awake;
mod display_window;
mod feedback;
mod monitor;
mod mouse;
mod placement;
mod server;
mod surfaces;
mod wayland;
mod x11;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use cyclorama_cluster::Uplink;
use cyclorama_output::OutputOptions;
use cyclorama_site::{Display, Site, Stereo, Window as SiteWindow};
use glam::{DVec2, Vec2};
use winit::application::ApplicationHandler;
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::event::{MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::Key;
use winit::platform::x11::ActiveEventLoopExtX11;
use winit::window::{Window, WindowId};

pub(crate) use self::display_window::DisplayWindow;
use self::mouse::{Mouse, WindowPoint};
use self::placement::{CHECK_EVERY, Place, Placement};
use self::server::Server;
pub(crate) use self::surfaces::{Shown, SurfaceEvent, Surfaces};
use super::exit::exit;
use crate::error::Error;
use crate::input::Input;
use crate::protocol::{Auxiliary, FromNode};

/// How far a touchpad scrolls for one notch of a wheel, in pixels.
const NOTCH_PX: f64 = 40.0;

/// Opens the windows of a node's displays, hands them to `opened`, and passes on their input until the process ends.
pub(super) fn run(
    site: &Site,
    node: usize,
    uplink: Uplink,
    has_coordinator: &AtomicBool,
    opened: impl FnOnce(Vec<Arc<DisplayWindow>>),
) -> Result<(), Error> {
    let event_loop = connect(&uplink)?;
    let mut handler = WindowHandler {
        site,
        node,
        uplink,
        has_coordinator,
        opened: Some(opened),
        result: Ok(()),
        windows: Vec::new(),
        placements: Vec::new(),
        next_check: Instant::now() + CHECK_EVERY,
        mouse: Mouse::default(),
        keys: HashSet::new(),
    };
    if let Err(error) = event_loop.run_app(&mut handler) {
        server::defer_to_watcher();
        return Err(format!("the connection to the desktop failed: {}", server::cause(error)).into());
    }
    handler.result
}

fn connect(uplink: &Uplink) -> Result<EventLoop<()>, Error> {
    let server = Server::named();
    let uplink = uplink.clone();
    let report = move |cause: String| exit(&uplink, Err(cause.into()));
    let answers = server.as_ref().is_some_and(|server| server.watch(report));
    EventLoop::new().map_err(|error| {
        let cause = match server {
            None => "set DISPLAY or WAYLAND_DISPLAY".into(),
            Some(server) if answers => format!("{server} cannot be used ({}); mend that", server::cause(error)),
            Some(server) => format!("{server} is not running, or does not let this user in; mend that"),
        };
        format!("there is no desktop for its windows; {cause}, or use \"render\"").into()
    })
}

struct WindowHandler<'a, F> {
    site: &'a Site,
    node: usize,
    uplink: Uplink,
    has_coordinator: &'a AtomicBool,
    opened: Option<F>,
    result: Result<(), Error>,
    windows: Vec<Arc<DisplayWindow>>,
    /// Those of the windows that have a place of their own, and when they are next checked.
    placements: Vec<Placement>,
    next_check: Instant,
    mouse: Mouse,
    /// The keys that are down.
    keys: HashSet<String>,
}

impl<F> WindowHandler<'_, F> {
    fn open(&mut self, desktop: &ActiveEventLoop) -> Result<(), Error> {
        let layout = self.site.layout();
        let wall_size = layout.iter().map(|rect| rect.end().as_dvec2()).fold(DVec2::ONE, DVec2::max);
        let preview_size = wall_size * preview_scale(desktop, wall_size);
        for (index, display) in self.site.displays.iter().enumerate().filter(|(_, display)| display.node == self.node) {
            let titled = Window::default_attributes().with_title(format!("Cyclorama: {}", display.name));
            let place = match &display.window {
                SiteWindow::Preview => None,
                SiteWindow::At(at) => Some(Place::At(*at)),
                SiteWindow::Monitor(choice) => Some(
                    Place::on_monitor(desktop, choice)
                        .map_err(|cause| format!("display \"{}\" {cause}", display.name))?,
                ),
            };
            let attributes = match &place {
                Some(place) => place.describe(titled, display.size),
                None => {
                    let rect = layout[index].resized(wall_size.as_uvec2(), preview_size.as_uvec2());
                    let sized = titled.with_inner_size(PhysicalSize::new(rect.width.max(1), rect.height.max(1)));
                    sized.with_position(PhysicalPosition::new(rect.x, rect.y))
                }
            };
            let window = desktop.create_window(attributes).map_err(|error| {
                format!("the window of display \"{}\" cannot be opened: {}", display.name, server::cause(error))
            })?;
            let window = Arc::new(DisplayWindow::new(index, window, output_options(desktop, self.site, display)));
            if let Some(place) = place {
                window.winit.set_cursor_visible(false);
                awake::keep(&window.winit).unwrap_or_else(awake::complain);
                if let Err(cause) = x11::bypass_compositor(&window.winit) {
                    tracing::warn!("cannot ask to bypass the compositor: {cause}");
                }
                self.placements.push(Placement::new(window.clone(), place, display.size));
            }
            self.windows.push(window);
        }
        Ok(())
    }

    fn send(&self, message: Auxiliary) {
        // Dark windows that wait for a coordinator can be closed as those of a show can.
        let ends_show = matches!(&message, Auxiliary::WindowClosed)
            || matches!(&message, Auxiliary::Input(Input::Key(key)) if key == "Escape");
        if ends_show && !self.has_coordinator.load(Ordering::Relaxed) {
            exit(&self.uplink, Ok(()));
        }
        // The node's own thread finds out if the coordinator is gone.
        self.uplink.send(&FromNode::Auxiliary(message)).ok();
    }

    /// Returns the inputs that a move or a button of the mouse makes.
    fn follow_mouse(&mut self, id: WindowId, event: &WindowEvent) -> Vec<Input> {
        match *event {
            WindowEvent::MouseInput { state, button, .. } if state.is_pressed() => self.mouse.press(button),
            WindowEvent::MouseInput { .. } => self.mouse.release(),
            WindowEvent::CursorLeft { .. } => self.mouse.leave(),
            WindowEvent::CursorMoved { position, .. } => {
                let Some(window) = self.windows.iter().find(|window| window.winit.id() == id) else {
                    return Vec::new();
                };
                let pixel = Vec2::new(position.x as f32, position.y as f32);
                let window_size = cyclorama_output::Window::size(&**window).as_vec2().max(Vec2::ONE);
                self.mouse.move_to(WindowPoint { display: window.display, pixel, window_size })
            }
            _ => Vec::new(),
        }
    }

    fn input(&mut self, event: WindowEvent) -> Option<Input> {
        match event {
            WindowEvent::ModifiersChanged(modifiers) => self.mouse.has_shift = modifiers.state().shift_key(),
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                return Some(Input::Scroll(notches));
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(by), .. } => {
                return Some(Input::Scroll((by.y / NOTCH_PX) as f32));
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } if !event.repeat => {
                let key = match event.logical_key {
                    Key::Character(text) => text.to_string(),
                    Key::Named(name) => format!("{name:?}"),
                    Key::Unidentified(_) | Key::Dead(_) => return None,
                };
                if event.state.is_pressed() {
                    self.keys.insert(key.clone());
                    return Some(Input::Key(key));
                }
                self.keys.remove(&key);
                return Some(Input::Release(key));
            }
            // A window without the focus is not told when a key is let go.
            WindowEvent::Focused(false) => {
                for key in std::mem::take(&mut self.keys) {
                    self.send(Auxiliary::Input(Input::Release(key)));
                }
            }
            _ => {}
        }
        None
    }
}

/// Whether the user has just pressed a key or a button.
fn is_press(event: &WindowEvent) -> bool {
    match event {
        WindowEvent::MouseInput { state, .. } => state.is_pressed(),
        WindowEvent::KeyboardInput { event, is_synthetic, .. } => {
            event.state.is_pressed() && !event.repeat && !is_synthetic
        }
        _ => false,
    }
}

/// How much a preview of the whole wall must shrink to fit the desktop's main monitor.
fn preview_scale(desktop: &ActiveEventLoop, wall_size: DVec2) -> f64 {
    let Some(monitor) = desktop.primary_monitor().or_else(|| desktop.available_monitors().next()) else { return 1.0 };
    let monitor_size = DVec2::new(monitor.size().width.into(), monitor.size().height.into());
    let is_size_known = monitor_size.min_element() > 1.0;
    if is_size_known { (monitor_size / wall_size).min_element().min(1.0) } else { 1.0 }
}

/// What a site asks of a display's swap chain.
fn output_options(desktop: &ActiveEventLoop, site: &Site, display: &Display) -> OutputOptions {
    OutputOptions {
        vsync: site.vsync,
        quad_buffer: display.stereo == Stereo::QuadBuffer,
        present_barrier: site.present_barrier,
        // Wayland's compositors take 10 bits whatever the monitor has, and would round the dither away.
        prefers_deep_color: display.scales_light() && desktop.is_x11(),
    }
}

impl<F: FnOnce(Vec<Arc<DisplayWindow>>)> ApplicationHandler for WindowHandler<'_, F> {
    fn resumed(&mut self, desktop: &ActiveEventLoop) {
        if let Some(opened) = self.opened.take() {
            self.result = self.open(desktop);
            if self.result.is_ok() { opened(self.windows.clone()) } else { desktop.exit() }
        }
    }

    fn about_to_wait(&mut self, desktop: &ActiveEventLoop) {
        if self.placements.is_empty() {
            return;
        }
        if Instant::now() >= self.next_check {
            for placement in &mut self.placements {
                placement.check(desktop);
            }
            self.next_check = Instant::now() + CHECK_EVERY;
        }
        desktop.set_control_flow(ControlFlow::WaitUntil(self.next_check));
    }

    fn window_event(&mut self, _: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        if let Some(window) = self.windows.iter().find(|window| window.winit.id() == id) {
            window.on_event(&event);
            if is_press(&event) {
                self.send(Auxiliary::Pressed { display: window.display });
            }
        }
        for input in self.follow_mouse(id, &event) {
            self.send(Auxiliary::Input(input));
        }
        if event == WindowEvent::CloseRequested {
            self.send(Auxiliary::WindowClosed);
        } else if let Some(input) = self.input(event) {
            self.send(Auxiliary::Input(input));
        }
    }
}
