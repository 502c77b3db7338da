//! Sites of other shapes, wrong ones, and none.

use winapi::um::processthreadsapi::{GetCurrentProcess, GetProcessHandleCount};
use winapi::um::psapi::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};

use crate::kit::*;
use crate::picture::Picture;
use crate::rig::{CORNER, Library, Rig, Scene, Tile, WHOLE, is_ours};
use crate::scenes;

pub type Test = unsafe fn() -> String;

pub const ALL: [(&str, Test); 6] = [
    ("bezels and overlaps", bezels_and_overlaps),
    ("passive stereo", passive_stereo),
    ("matrices among constants", matrices_among_constants),
    ("no site", no_site),
    ("wrong sites", wrong_sites),
    ("leaks", leaks),
];

pub fn log() -> String {
    std::fs::read_to_string("cyclorama-d3d9.log").unwrap()
}

unsafe fn bezels_and_overlaps() -> String {
    // A gap between the columns, and rows that overlap. The displays lie apart on the desktop.
    let places = [rect(0, 0, 230, 181), rect(255, 0, 486, 181), rect(0, 140, 230, 326), rect(255, 140, 486, 326)];
    let tile =
        |(at, place): (i32, RECT)| Tile { place, desktop: [21 + at % 2 * 300, 30 + at / 2 * 200], eye: "center" };
    let tiles: Vec<Tile> = (0..).zip(places).map(tile).collect();
    let all: [Scene; 3] = [scenes::fixed_pipeline, scenes::readback, scenes::queries];
    let mut one = Rig::open(Library::System);
    let expected = all.map(|scene| one.show(scene).0);
    drop(one);
    let (mut rig, mut note) = (Rig::open(Library::Ours(&tiles)), String::new());
    for (scene, expected) in all.into_iter().zip(expected) {
        rig.show(scene);
        for tile in &tiles {
            note = Picture::of_desktop(tile.on_desktop()).assert_matches(&expected.cropped(tile.place), "bezels");
        }
    }
    note
}

unsafe fn passive_stereo() -> String {
    let tiles = [("left", 0), ("right", 500)].map(|(eye, x)| Tile { place: WHOLE, desktop: [CORNER[0] + x, 30], eye });
    // With 4 units to the metre, each eye is 0.128 from the middle, and the screen is 8 away.
    let one = Rig::open(Library::System);
    let expected = [-0.128, 0.128].map(|eye: f32| {
        let (mut view, mut frustum) = (IDENTITY, PERSPECTIVE);
        (view[3][0], frustum[2][0]) = (-eye, eye * PERSPECTIVE[0][0] / 8.0);
        one.begin();
        one.gpu.project(frustum);
        ok!(one.gpu.SetTransform(D3DTS_VIEW, &D3DMATRIX { m: view }));
        one.gpu.shards(1, 60);
        one.present();
        Picture::of_desktop(one.window.area())
    });
    drop(one);
    std::env::set_var("CYCLORAMA_D3D9_UNITS_PER_METRE", "4");
    let mut rig = Rig::open(Library::Ours(&tiles));
    std::env::remove_var("CYCLORAMA_D3D9_UNITS_PER_METRE");
    rig.show(|rig| rig.gpu.shards(1, 60));
    Picture::of_desktop(tiles[0].on_desktop()).assert_matches(&expected[0], "left eye");
    Picture::of_desktop(tiles[1].on_desktop()).assert_matches(&expected[1], "right eye")
}

unsafe fn matrices_among_constants() -> String {
    let scene: Scene = |rig| {
        thread_local!(static MADE: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        let gpu = &rig.gpu;
        gpu.vertex_shader("vs_1_1|dcl_position v0|dcl_color v1|m4x4 r0, v0, c4|m4x4 oPos, r0, c0|mov oD0, v1");
        let _watch = hook!(
            crate::stand_in::system().gpu.0,
            IDirect3DDevice9Vtbl.CreateVertexShader,
            |real, this: usize, code: usize, out: usize| {
                MADE.set(MADE.get() + 1);
                real(this, code, out)
            }
        );
        gpu.matrix(4, IDENTITY);
        for seed in [1, 2] {
            gpu.matrix(0, PERSPECTIVE);
            gpu.shards(seed, 30);
        }
        rig.facts.extend(get(|out: *mut [u32; 16]| gpu.GetVertexShaderConstantF(0, out.cast(), 4)));
        assert_eq!(MADE.get(), 0, "the shader was patched");
    };
    let expected = Rig::open(Library::System).show(scene);
    std::env::set_var("CYCLORAMA_D3D9_SHADERS", "constants");
    let mut rig = Rig::open(Library::Ours(&Tile::grid([2, 2])));
    std::env::remove_var("CYCLORAMA_D3D9_SHADERS");
    let (picture, facts) = rig.show(scene);
    assert_eq!(facts, expected.1);
    picture.assert_matches(&expected.0, "constants")
}

unsafe fn no_site() -> String {
    assert!(is_ours(Library::Ours(&Tile::grid([1, 1])).create(false).0));
    let [expected, own] = [Library::System, Library::Ours(&[])].map(|of| Rig::open(of).show(scenes::fixed_pipeline).0);
    own.assert_matches(&expected, "no site")
}

unsafe fn wrong_sites() -> String {
    let good = Tile::site(&Tile::grid([2, 1]));
    let cases = [
        (good.replace("size", "sise"), "cyclorama.toml, line 7"),
        (good.replacen("-2.0]", "-1.5]", 3), "\"d1\" is not in line with \"d0\""),
        (good.replacen("position = [21, 30]", "monitor = 9", 1), "\"d0\" asks for monitor 9"),
        (good.replacen("eye = 'center'", "stereo = 'rows'", 1), "\"d0\" has viewports or packed stereo"),
        (Tile::site(&Tile::grid([7, 3])), "21 displays"),
    ];
    let is_spread = |bytes: &[u8]| {
        std::fs::write("cyclorama.toml", bytes).unwrap();
        let made = Com(Direct3DCreate9(D3D_SDK_VERSION));
        assert!(made.GetAdapterCount() > 0);
        is_ours(made.0)
    };
    for (site, cause) in cases {
        assert!(!is_spread(site.as_bytes()) && log().contains(cause), "\"{cause}\" is not in the log:\n{}", log());
    }
    // As Notepad and PowerShell save it.
    let saved = format!("\u{feff}{}", good.replace('\n', "\r\n"));
    assert!(is_spread(saved.as_bytes()));
    assert!(is_spread(&saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()));
    std::fs::rename("cyclorama.toml", "cyclorama.toml.txt").unwrap();
    let is_misnamed = !is_ours(Com(Direct3DCreate9(D3D_SDK_VERSION)).0) && log().contains("rename cyclorama.toml.txt");
    std::fs::remove_file("cyclorama.toml.txt").unwrap();
    assert!(is_misnamed);
    String::new()
}

unsafe fn leaks() -> String {
    let rig = Rig::open(Library::Ours(&Tile::grid([2, 1])));
    let (gpu, argb, code) = (&rig.gpu, D3DFMT_A8R8G8B8, assemble(scenes::TRANSFORM));
    let round = || {
        let texture = com(|out| gpu.CreateTexture(32, 32, 0, 0, argb, D3DPOOL_MANAGED, out, null_mut()));
        let buffer = gpu.vertices(&[0_u32; 1024], D3DUSAGE_DYNAMIC, 0);
        let target = com(|out| gpu.CreateRenderTarget(32, 32, argb, 0, 0, 0, out, null_mut()));
        let shader = com(|out| gpu.CreateVertexShader(code.as_ptr(), out));
        ok!(gpu.SetTexture(0, texture.0.cast()); gpu.SetStreamSource(0, buffer.0, 0, 4));
        ok!(gpu.SetRenderTarget(0, target.0); gpu.SetVertexShader(shader.0));
        com(|out| gpu.CreateCubeTexture(16, 0, 0, argb, D3DPOOL_MANAGED, out, null_mut()));
        com(|out| gpu.CreateVolumeTexture(8, 8, 8, 0, 0, argb, D3DPOOL_MANAGED, out, null_mut()));
        com(|out| gpu.CreateStateBlock(D3DSBT_ALL, out));
        gpu.query(D3DQUERYTYPE_OCCLUSION);
    };
    // Every real object holds its device, which the first real call of any kind gives away.
    thread_local!(static DEVICE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    let watch =
        hook!(crate::stand_in::system().gpu.0, IDirect3DDevice9Vtbl.TestCooperativeLevel, |real, this: usize| {
            DEVICE.set(this);
            real(this)
        });
    ok!(gpu.TestCooperativeLevel());
    drop(watch);
    let real = Com(DEVICE.get() as *mut IUnknown);
    real.AddRef();
    let after = |rounds: u32| {
        (0..rounds).for_each(|_| round());
        gpu.finish();
        let size = size_of::<PROCESS_MEMORY_COUNTERS>() as u32;
        let memory = get(|out| GetProcessMemoryInfo(GetCurrentProcess(), out, size)).WorkingSetSize;
        ([gpu.0.count(), real.count(), get(|out| GetProcessHandleCount(GetCurrentProcess(), out))], memory as i64)
    };
    let (before, later) = (after(200), after(1000));
    assert_eq!(before.0, later.0);
    // A round makes some 100 kB.
    let grown = (later.1 - before.1) / 1024;
    assert!(before.1 > 0 && grown < 2048, "the process grew by {grown} kB");
    drop(rig);
    assert_eq!(real.count(), 1, "the real device outlives ours");
    format!("the process grew by {grown} kB in 1,000 rounds")
}
