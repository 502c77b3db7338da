//! The virtual device: its making, its reset and its end.

mod blocks;
mod constants;
mod copies;
mod draw;
mod inject;
mod pretransformed;
mod state;
mod table;
mod targets;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use self::blocks::Recording;
use self::constants::Constants;
use self::inject::Cuts;
pub use self::inject::Stale;
use self::state::State;
use self::targets::Targets;
use crate::adapter::Adapter;
use crate::api::*;
use crate::chain::{Chain, windowed};
use crate::com::{Object, Ref};
use crate::pane::Pane;
use crate::query::Query;
use crate::real::{Real, Reals};
use crate::rect::Rect;
use crate::resource::Surface;
use crate::shader::Declaration;

const FINISH_DEADLINE: Duration = Duration::from_secs(10);

/// Its fields end in this order: the real devices after all that they made, and their windows last.
pub struct Device {
    pub creation: D3DDEVICE_CREATION_PARAMETERS,
    pub caps: D3DCAPS9,
    state: RefCell<State>,
    recording: RefCell<Option<Recording>>,
    targets: RefCell<Targets>,
    cuts: RefCell<Cuts>,
    constants: RefCell<Constants>,
    stale: Cell<Stale>,
    /// A bit for each clip plane that the devices have ever been given.
    planes_set: Cell<u32>,
    has_stereo: bool,
    /// Set once the back buffer should be whole on every device: to whether it can be.
    whole: Cell<Option<bool>>,
    /// How many draws there have been. It wraps.
    pub draws: Cell<u32>,
    /// The occlusion queries that have begun and not ended.
    pub counting: RefCell<Vec<Ref<Query>>>,
    /// The declarations that stand for flexible vertex formats.
    formats: RefCell<BTreeMap<u32, Ref<Declaration>>>,
    gamma: Cell<D3DGAMMARAMP>,
    /// Whether the last reset failed.
    broken: Cell<bool>,
    /// The depth buffer that came with the chain.
    own_depth: RefCell<Option<Ref<Surface>>>,
    chain: OnceCell<Ref<Chain>>,
    /// By tile. Their own chains are one pixel in a hidden window, so moving a window never resets them.
    pub reals: Reals<IDirect3DDevice9Ex>,
    hidden: Vec<Pane>,
    adapter: Ref<Adapter>,
}

impl Device {
    pub unsafe fn create(
        adapter: &Object<Adapter>,
        kind: D3DDEVTYPE,
        focus: HWND,
        flags: u32,
        wish: *mut D3DPRESENT_PARAMETERS,
    ) -> Result<Ref<Self>> {
        let (wish, caps) = (wish.as_mut().ok_or(D3DERR_INVALIDCALL)?, adapter.caps(kind)?);
        // A pure device would not tell us its state.
        let own_flags = flags & !(D3DCREATE_PUREDEVICE | D3DCREATE_ADAPTERGROUP_DEVICE);
        let (mut hidden, mut reals) = (Vec::new(), Vec::new());
        for (output, tile) in adapter.outputs.iter().zip(&adapter.wall.tiles) {
            let pane = Pane::hidden(if focus.is_null() { wish.hDeviceWindow } else { focus }, output.desktop.min)?;
            let (real, number, window, mut own) = (&adapter.real, output.adapter, pane.window, windowed(pane.window));
            hidden.push(pane);
            let made = Real::create(|out| match adapter.ex {
                true => real.CreateDeviceEx(number, kind, window, own_flags, &mut own, null_mut(), out),
                false => real.CreateDevice(number, kind, window, own_flags, &mut own, out.cast()),
            });
            reals.push(made.inspect_err(|code| log!("Display \"{}\" gets no device: error {code:#x}", tile.name))?);
        }
        let (state, recording, targets, cuts, constants, stale, counting, formats, broken, own_depth, chain) =
            Default::default();
        let ramp = std::array::from_fn(|level| level as u16 * 257);
        let device = Self {
            creation: D3DDEVICE_CREATION_PARAMETERS {
                AdapterOrdinal: 0,
                DeviceType: kind,
                hFocusWindow: focus,
                BehaviorFlags: flags,
            },
            caps,
            state,
            recording,
            targets,
            cuts,
            constants,
            stale,
            planes_set: Cell::new(0),
            has_stereo: adapter.wall.tiles.iter().any(|tile| tile.eye != 0.0),
            whole: Cell::new(None),
            draws: Cell::new(0),
            counting,
            formats,
            gamma: Cell::new(D3DGAMMARAMP { red: ramp, green: ramp, blue: ramp }),
            broken,
            own_depth,
            chain,
            reals: Reals(reals.into()),
            hidden,
            adapter: adapter.hold(),
        };
        let interfaces = &[IID_IDirect3DDevice9, IID_IDirect3DDevice9Ex][..1 + usize::from(adapter.ex)];
        let device = Ref::new(Object::new(&table::TABLE, interfaces, Some(&adapter.header), device));
        let chain = Chain::new(&device)?;
        device.chain.get_or_init(|| chain);
        device.open(wish, true).map(|()| device)
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    fn chain(&self, index: u32) -> Result<&Ref<Chain>> {
        self.chain.get().filter(|_| index == 0).ok_or(D3DERR_INVALIDCALL)
    }

    pub fn spoil(&self, what: Stale) {
        self.stale.update(|stale| stale | what);
    }

    /// The way out when parts would give a wrong picture. It begins with the next frame.
    pub fn draw_whole(&self, cause: &str) {
        log!("Every device draws all of the back buffer until the next reset, which is slower: {cause}");
        self.whole.update(|whole| whole.or(Some(true)));
    }

    pub fn draws_whole(&self) -> bool {
        self.whole.get() == Some(true)
    }

    pub fn cannot_draw_whole(&self) {
        log!("The back buffer is too large to be whole on every device, so the picture may be wrong");
        self.whole.set(Some(false));
    }

    /// One lost device means that all are lost, and none can be reset until all can.
    pub unsafe fn status(&self) -> HRESULT {
        let own = if self.broken.get() { D3DERR_DEVICENOTRESET } else { S_OK };
        let all = self.reals.iter().map(|real| real.TestCooperativeLevel());
        all.fold(own, |so_far, next| if so_far == S_OK || next == D3DERR_DEVICELOST { next } else { so_far })
    }

    /// Waits until every device has done all that it was given.
    pub unsafe fn finish(&self) {
        let Ok(events) = self.reals.make(|real, out| real.CreateQuery(D3DQUERYTYPE_EVENT, out)) else { return };
        events.all(|event| event.Issue(D3DISSUE_END));
        let start = Instant::now();
        while events.all(|event| event.GetData(null_mut(), 0, D3DGETDATA_FLUSH)) == S_FALSE {
            if start.elapsed() > FINISH_DEADLINE {
                return log!("A device has not finished drawing after {FINISH_DEADLINE:?}");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// A handle would share one device's copy of a resource. In system memory it is only a pointer, which all can use.
    fn check_sharing(&self, handle: *mut HANDLE, pool: D3DPOOL) -> Result {
        if handle.is_null() || self.reals.len() == 1 || pool == D3DPOOL_SYSTEMMEM || !self.adapter.ex {
            return Ok(());
        }
        log!("A shared resource was refused: it cannot be on several devices");
        Err(D3DERR_NOTAVAILABLE)
    }
}

impl Object<Device> {
    /// Makes the buffers, and binds them. State goes back to its defaults if the real devices' is `fresh`.
    unsafe fn open(&self, wish: &mut D3DPRESENT_PARAMETERS, fresh: bool) -> Result {
        let chain = self.chain(0)?;
        chain.open(wish)?;
        if wish.EnableAutoDepthStencil != 0 {
            let depth = Ref::new(Surface::deferred(self, false)?);
            depth.describe(wish, wish.AutoDepthStencilFormat, D3DUSAGE_DEPTHSTENCIL);
            self.own_depth.replace(Some(depth));
        }
        if fresh {
            self.state.replace(State::default());
            let depth = if wish.EnableAutoDepthStencil != 0 { D3DZB_TRUE } else { D3DZB_FALSE };
            self.reals.all(|real| real.SetRenderState(D3DRS_ZENABLE, depth));
        }
        self.set_target(0, Some(chain.back.hold()))?;
        self.set_depth(self.own_depth.borrow().clone())?;
        self.prepare(false)?;
        self.broken.set(false);
        // Last, since the program hears of it at once, and may well reset in reply.
        chain.fit_window();
        Ok(())
    }

    unsafe fn reset(&self, wish: *mut D3DPRESENT_PARAMETERS) -> Result {
        let (wish, ex) = (wish.as_mut().ok_or(D3DERR_INVALIDCALL)?, self.adapter.ex);
        if self.status() == D3DERR_DEVICELOST {
            return Err(D3DERR_DEVICELOST);
        }
        self.broken.set(true);
        let _ = self.end_block();
        self.repay_all();
        self.targets.take();
        self.own_depth.take();
        self.whole.take();
        self.unbind();
        self.chain(0)?.close();
        // An extended device keeps its state and its resources.
        if !ex {
            self.state.take();
            self.constants.take();
            check(self.reals.each(|tile, real| real.Reset(&mut windowed(self.hidden[tile].window))))?;
        }
        self.open(wish, !ex)
    }

    /// A depth buffer, which `create` makes on one device in a given size. One that could serve the back buffer gets its
    /// pixels only when it is used, so that no device need hold more than its part.
    unsafe fn create_depth(
        &self,
        size: [u32; 2],
        shared: *mut HANDLE,
        create: impl Fn(&IDirect3DDevice9Ex, [u32; 2], *mut *mut IDirect3DSurface9) -> HRESULT,
    ) -> Result<Ref<Surface>> {
        self.check_sharing(shared, D3DPOOL_DEFAULT)?;
        let back = &self.chain(0)?.back;
        let defers = self.reals.len() > 1 && Rect::whole(size).contains(back.bounds());
        let reals = self.reals.make(|real, out| create(real, if defers { [1, 1] } else { size }, out))?;
        let surface = Surface::new(self, reals)?;
        if defers {
            surface.defer(size);
        }
        Ok(Ref::new(surface))
    }

    unsafe fn additional_chain(&self, wish: *mut D3DPRESENT_PARAMETERS) -> Result<Ref<Chain>> {
        let wish = wish.as_mut().ok_or(D3DERR_INVALIDCALL)?;
        require(wish.Windowed != 0 && self.chain(0)?.parameters.get().Windowed != 0)?;
        let chain = Chain::new(self)?;
        chain.open(wish).map(|()| chain)
    }
}
