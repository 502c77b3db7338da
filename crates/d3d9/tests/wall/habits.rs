//! What some programs do that a divided back buffer, or panes, cannot serve as they are.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use winapi::um::winuser::*;

use crate::kit::*;
use crate::picture::Picture;
use crate::rig::{CORNER, Library, ON_MESSAGE, Rig, SIZE, Scene, Tile, WHOLE, Window, pump, pump_until};
use crate::scenes;
use crate::sites::{Test, log};

pub const ALL: [(&str, Test); 7] = [
    ("framed windows", framed_windows),
    ("double clicks", double_clicks),
    ("discarding what is managed", discarding_what_is_managed),
    ("locks that give no memory", locks_that_give_no_memory),
    ("whole back buffers", whole_back_buffers),
    ("presented rectangles", presented_rectangles),
    ("render thread", render_thread),
];

/// The first frame gives the cause away, and the second must be right.
unsafe fn whole_back_buffers() -> String {
    unsafe fn target(gpu: &Gpu, usage: u32, format: D3DFORMAT) -> (Com<IDirect3DTexture9>, Com<IDirect3DSurface9>) {
        let texture = com(|out| gpu.CreateTexture(SIZE[0], SIZE[1], 1, usage, format, 0, out, null_mut()));
        let level = com(|out| texture.GetSurfaceLevel(0, out));
        (texture, level)
    }
    let frames: [(&str, Scene); 4] = [
        ("it has no temporary register to spare", |rig| {
            rig.gpu.matrix(0, ORTHOGRAPHIC);
            rig.gpu.vertex_shader(&scenes::unpatchable());
            rig.gpu.shards(160, 40);
        }),
        ("a depth buffer serves it and another target", |rig| {
            let (gpu, (_, other)) = (&rig.gpu, target(&rig.gpu, D3DUSAGE_RENDERTARGET, D3DFMT_X8R8G8B8));
            for (seed, surface) in (161..).zip([other, gpu.back()]) {
                ok!(gpu.SetRenderTarget(0, surface.0));
                gpu.shards(seed, 40);
            }
        }),
        ("it is one of several render targets", |rig| {
            let (gpu, (texture, other)) = (&rig.gpu, target(&rig.gpu, D3DUSAGE_RENDERTARGET, D3DFMT_X8R8G8B8));
            ok!(gpu.SetRenderTarget(1, other.0));
            gpu.clear(0);
            gpu.pixel_shader("ps_2_0|dcl v0|mov oC0, v0|mov r0, v0.yzxw|mov oC1, r0");
            gpu.shards(163, 40);
            ok!(gpu.SetRenderTarget(1, null_mut()); gpu.SetPixelShader(null_mut()));
            gpu.paste(&texture, [0, 0, 486, 163]);
        }),
        ("its depth buffer is a texture", |rig| {
            let (gpu, (texture, depth)) = (&rig.gpu, target(&rig.gpu, D3DUSAGE_DEPTHSTENCIL, D3DFMT_D24S8));
            let own = com(|out| gpu.GetDepthStencilSurface(out));
            ok!(gpu.SetDepthStencilSurface(depth.0));
            gpu.clear(0);
            gpu.shards(164, 40);
            ok!(gpu.SetDepthStencilSurface(own.0));
            gpu.pixel_shader(
                "ps_2_0|def c0, 0, 0, 0.95, 1|dcl t0.xy|dcl_2d s0|mov r0, c0|mov r0.xy, t0|texld r0, r0, s0|mov oC0, r0",
            );
            gpu.paste(&texture, [0, 0, 486, 163]);
        }),
    ];
    let mut one = Rig::open(Library::System);
    let expected = frames.map(|(_, frame)| one.show(frame).0);
    drop(one);
    let (mut rig, mut note) = (Rig::open(Library::Ours(&Tile::grid([2, 2]))), String::new());
    for ((cause, frame), expected) in frames.into_iter().zip(expected) {
        for _ in 0..2 {
            rig.begin();
            frame(&mut rig);
            rig.present();
        }
        note = Picture::of_desktop(rig.window.area()).assert_matches(&expected, cause);
        assert!(log().contains(cause), "\"{cause}\" is not in the log");
        ok!(rig.gpu.Reset(&mut rig.parameters));
    }
    note
}

unsafe fn presented_rectangles() -> String {
    let show = |library: Library| {
        let mut rig = Rig::open(library);
        rig.begin();
        rig.reset(D3DPRESENT_PARAMETERS { Windowed: 1, SwapEffect: D3DSWAPEFFECT_COPY, ..rig.parameters });
        rig.gpu.shards(170, 40);
        rig.present();
        // Wine may blacken the rest of the window.
        [(rect(100, 80, 343, 243), WHOLE), (rect(0, 0, 200, 99), rect(99, 99, 299, 198))].map(|(from, to)| {
            ok!(rig.gpu.Present(&from, &to, null_mut(), null()));
            rig.gpu.finish();
            Picture::of_desktop(rig.window.area()).cropped(to)
        })
    };
    let [expected, own] = [Library::System, Library::Ours(&Tile::grid([2, 2]))].map(show);
    assert!(log().contains("Device 0 draws alone"));
    own[0].assert_matches(&expected[0], "stretched rectangle");
    own[1].assert_matches(&expected[1], "moved rectangle")
}

/// The device is made, used and released by a thread that never handles messages.
unsafe fn render_thread() -> String {
    let expected = Rig::open(Library::System).show(scenes::fixed_pipeline).0;
    let window = Window::open(SIZE);
    let handle = window.0 as usize;
    let thread = std::thread::spawn(move || {
        let mut rig = Rig::open_in(Window(handle as HWND), Library::Ours(&Tile::grid([2, 2])), false, 0);
        // The panes come up in their own time.
        let start = Instant::now();
        loop {
            ok!(rig.gpu.BeginScene());
            rig.gpu.project(PERSPECTIVE);
            rig.gpu.states(&[(D3DRS_LIGHTING, 0), (D3DRS_CULLMODE, D3DCULL_NONE)]);
            rig.gpu.clear(0x0020_3040);
            scenes::fixed_pipeline(&mut rig);
            rig.present();
            let picture = Picture::of_desktop(rig.window.area());
            if picture.matches(&expected) || start.elapsed().as_secs() > 30 {
                return picture.assert_matches(&expected, "render thread");
            }
        }
    });
    pump_until(|| thread.is_finished() && scenes::visible_panes() == 0);
    thread.join().unwrap()
}

/// The program resets whenever its window changes its size.
unsafe fn framed_windows() -> String {
    thread_local!(static RIG: Cell<*mut Rig> = const { Cell::new(null_mut()) });
    thread_local!(static RESETS: Cell<u32> = const { Cell::new(0) });
    let mut rig = Rig::open(Library::Ours(&Tile::grid([2, 1])));
    let window = rig.window.0;
    RIG.set(&raw mut rig);
    unsafe fn reset(windowed: bool) {
        assert!(RESETS.replace(RESETS.get() + 1) < 30, "it resets without end");
        (*RIG.get()).parameters.Windowed = windowed.into();
        ok!((*RIG.get()).gpu.Reset(&mut { (*RIG.get()).parameters }));
    }
    let restyle = |style: u32| SetWindowLongA(window, GWL_STYLE, (style | WS_VISIBLE).cast_signed());
    let is_framed = || GetWindowLongA(window, GWL_STYLE).cast_unsigned() & WS_CAPTION != 0;

    // It takes the frame off and puts it on by itself.
    restyle(WS_OVERLAPPEDWINDOW);
    reset(true);
    assert!(is_framed());

    // It leaves that to Direct3D.
    ON_MESSAGE.set(Some(|message| _ = (message == WM_SIZE).then(|| reset((*RIG.get()).parameters.Windowed != 0))));
    SetWindowPos(window, null_mut(), 0, 0, 300, 300, SWP_FRAMECHANGED | SWP_NOMOVE | SWP_NOZORDER);
    for windowed in [false, false, true, false] {
        reset(windowed);
        assert_eq!(is_framed(), windowed);
    }
    ON_MESSAGE.take();
    drop(rig.gpu);
    assert!(is_framed());
    format!("{} resets", RESETS.get())
}

unsafe fn double_clicks() -> String {
    thread_local!(static HEARD: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });
    let mut rig = Rig::open(Library::Ours(&Tile::grid([2, 1])));
    rig.show(|_| ());
    ON_MESSAGE.set(Some(|message| {
        HEARD.with_borrow_mut(|heard| {
            heard.extend([WM_LBUTTONDOWN, WM_LBUTTONDBLCLK].iter().filter(|&&of| of == message))
        })
    }));
    for (style, second, x) in [(CS_DBLCLKS, WM_LBUTTONDBLCLK, 100), (0, WM_LBUTTONDOWN, 400)] {
        SetClassLongA(rig.window.0, GCL_STYLE, style.cast_signed());
        SetCursorPos(CORNER[0] + x, CORNER[1] + 100);
        pump();
        [MOUSEEVENTF_LEFTDOWN, MOUSEEVENTF_LEFTUP]
            .repeat(2)
            .into_iter()
            .for_each(|event| mouse_event(event, 0, 0, 0, 0));
        pump_until(|| HEARD.with_borrow(Vec::len) == 2);
        assert_eq!(HEARD.take(), [WM_LBUTTONDOWN, second]);
    }
    ON_MESSAGE.take();
    String::new()
}

unsafe fn locks_that_give_no_memory() -> String {
    let rig = Rig::open(Library::Ours(&Tile::grid([2, 1])));
    let (buffer, texture) = (rig.gpu.vertices(&[0; 9], 0, 0), rig.gpu.texture(16, 0, D3DFMT_X8R8G8B8, D3DPOOL_MANAGED));
    get(|out| buffer.Lock(0, 0, out, 0));
    get(|out| texture.LockRect(0, out, null(), 0));
    let system = &crate::stand_in::system().gpu;
    let of_buffers = hook!(
        system.vertices(&[0], 0, 0),
        IDirect3DVertexBuffer9Vtbl.Lock,
        |real, this: usize, start: u32, length: u32, out: *mut usize, flags: u32| {
            let result = real(this, start, length, out, flags);
            *out = 0;
            result
        }
    );
    let of_surfaces = hook!(
        system.back(),
        IDirect3DSurface9Vtbl.LockRect,
        |real, this: usize, out: *mut D3DLOCKED_RECT, at: usize, flags: u32| {
            let result = real(this, out, at, flags);
            (*out).pBits = null_mut();
            result
        }
    );
    assert_eq!(buffer.Unlock(), winapi::shared::winerror::E_OUTOFMEMORY);
    ok!(texture.UnlockRect(0));
    drop((of_buffers, of_surfaces));
    assert!(log().contains("gave no memory for a lock"));
    String::new()
}

unsafe fn discarding_what_is_managed() -> String {
    let [expected, own] = [Library::System, Library::Ours(&Tile::grid([2, 1]))].map(|library| {
        Rig::open(library).show(|rig| {
            let texture = rig.gpu.texture(16, 0, D3DFMT_X8R8G8B8, D3DPOOL_MANAGED);
            for (flags, rows) in [(0, 16), (D3DLOCK_DISCARD, 4)] {
                paint(get(|out| texture.LockRect(0, out, null(), flags)), [16, rows], |x, y| noise(x + y * rows));
                ok!(texture.UnlockRect(0));
            }
            // Whole pixels for each texel, since a pixel's centre on a texel's edge may fall either way.
            rig.gpu.paste(&texture, [0, 0, 480, 320]);
        })
    });
    own.0.assert_matches(&expected.0, "discarded")
}
