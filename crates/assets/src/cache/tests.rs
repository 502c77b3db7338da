use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::pack::BATCH_ASSETS;
use super::*;
use crate::generate::{rock, write_ply};
use crate::volume::Appearance;

impl Packable for Span {
    fn span_mut(&mut self) -> Option<&mut Span> {
        Some(self)
    }
}

struct Fixture {
    folder: tempfile::TempDir,
    cache: Cache,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { cache: Cache { limit_bytes: u64::MAX, ..Cache::at(folder.path().join("cache")) }, folder }
    }

    fn model(&self, name: &str, triangles: u64) -> PathBuf {
        let path = self.folder.path().join(name);
        write_ply(&rock(triangles, 1), &path).unwrap();
        path
    }

    /// The model, and whether it had to be built.
    fn prepare(&self, path: &Path) -> (Prepared, bool) {
        let built = AtomicBool::new(false);
        let prepared = self.cache.prepare(path, &ReadOptions::default(), &|_| built.store(true, Ordering::Relaxed));
        (prepared.unwrap(), built.into_inner())
    }

    fn prepare_all(&self, paths: &[PathBuf]) -> Vec<Prepared> {
        let prepare = |path: &PathBuf| Ok::<_, Error>(self.prepare(path).0.span().clone());
        let spans = self.cache.prepare_all(paths, |path| Some(path), prepare).unwrap();
        // Nodes open the files anew.
        let reopen = |span: &Span| Span::at(span.file().clone(), span.start()).and_then(Prepared::load).unwrap();
        spans.iter().map(reopen).collect()
    }

    fn entries(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.cache.folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

#[test]
fn an_entry_serves_until_its_model_changes_or_it_is_damaged() {
    let fixture = Fixture::new();
    let path = fixture.model("a.ply", 300);
    assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);

    File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);

    let [entry] = &fixture.entries()[..] else { panic!("{:?}", fixture.entries()) };
    let mut bytes = fs::read(entry).unwrap();
    bytes[100] ^= 1;
    fs::write(entry, bytes).unwrap();
    assert_eq!([fixture.prepare(&path).1, fixture.prepare(&path).1], [true, false]);
}

#[test]
fn a_picture_is_kept_whatever_the_page_and_the_wall_until_it_changes() {
    let fixture = Fixture::new();
    let path = fixture.folder.path().join("a.png");
    let is_built = |number: u32| {
        let built = AtomicBool::new(false);
        let note = |_| built.store(true, Ordering::Relaxed);
        let page = crate::read::PageChoice { number, fits_px: Some([100 * number; 2].into()) };
        fixture.cache.prepare_picture(&path, &ReadOptions::default(), page, &note).unwrap();
        built.into_inner()
    };
    for width in [8, 900] {
        image::RgbaImage::new(width, 4).save(&path).unwrap();
        assert_eq!([1, 2].map(is_built), [true, false]);
    }
}

#[test]
fn a_volume_is_kept_whatever_its_colours_until_its_voxels_or_its_padding_change() {
    let fixture = Fixture::new();
    let [header, data] = ["a.nhdr", "a.bin"].map(|name| fixture.folder.path().join(name));
    let fields = "type: short\nendian: little\nencoding: raw\ndimension: 3\nsizes: 20 20 20\ndata file: a.bin";
    fs::write(&header, format!("NRRD0004\n{fields}\n")).unwrap();
    let write_voxels = |first_half: i16| {
        let voxel = |index: i16| if index < 4000 { first_half } else { index % 200 };
        fs::write(&data, (0..8000).map(voxel).flat_map(i16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    };
    let is_built = |transfer: &str, window| {
        let appearance = Appearance { transfer: Some(transfer.into()), window, maximum: false };
        let built = AtomicBool::new(false);
        let note = |_| built.store(true, Ordering::Relaxed);
        fixture.cache.prepare_volume(&header, &Default::default(), &Default::default(), &appearance, &note).unwrap();
        built.into_inner()
    };
    write_voxels(0);
    assert_eq!([is_built("bone", None), is_built("fire", Some([-4000.0, 9.0]))], [true, false]);

    // A window that reaches the padding keeps it.
    write_voxels(-3024);
    File::open(&data).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let windows = [None, None, Some([-4000.0, 9.0])];
    assert_eq!(windows.map(|window| is_built("bone", window)), [true, false, true]);

    let entry = fixture.entries().remove(0);
    let mut bytes = fs::read(&entry).unwrap();
    bytes[100] ^= 1;
    fs::write(entry, bytes).unwrap();
    assert!(is_built("bone", windows[2]));
}

#[test]
fn a_side_file_that_appears_makes_the_entry_stale() {
    let fixture = Fixture::new();
    let path = fixture.folder.path().join("a.ply");
    let text = "ply\nformat ascii 1.0\ncomment TextureFile skin.png\nelement vertex 3\nproperty float x\n\
        property float y\nproperty float z\nproperty float s\nproperty float t\nelement face 1\n\
        property list uchar int vertex_indices\nend_header\n0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n3 0 1 2\n";
    fs::write(&path, text).unwrap();
    fixture.prepare(&path);
    let (cached, built) = fixture.prepare(&path);
    assert!(!built && cached.warnings().concat().contains("skin.png"), "{:?}", cached.warnings());

    image::RgbaImage::new(2, 2).save(fixture.folder.path().join("skin.png")).unwrap();
    assert_eq!(fixture.prepare(&path).0.images().len(), 1);
}

#[test]
fn the_least_recently_used_entry_that_is_not_open_makes_room() {
    let mut fixture = Fixture::new();
    let [a, b, c, d] = ["a.ply", "b.ply", "c.ply", "d.ply"].map(|name| fixture.model(name, 300));
    let open = fixture.prepare(&a).0;
    fixture.cache.limit_bytes = open.span().bytes() * 7 / 2;
    for (age, path) in [(30, &a), (20, &b), (10, &c)] {
        fixture
            .prepare(path)
            .0
            .span()
            .file()
            .local()
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(age))
            .unwrap();
    }
    fixture.prepare(&d);
    let kept =
        [&a, &b, &c, &d].map(|path| fixture.cache.entry(path, &format!("{:?}", ReadOptions::default())).exists());
    assert_eq!(kept, [true, false, true, true]);
}

#[test]
fn a_cache_that_cannot_keep_a_model_only_warns() {
    let mut fixture = Fixture::new();
    let path = fixture.model("a.ply", 300);
    fixture.cache.limit_bytes = 10;
    assert!(fixture.prepare(&path).0.warnings().concat().contains("CYCLORAMA_CACHE_GB"));
    assert_eq!(fixture.entries().len(), 0);

    fixture.cache.folder = path.join("below a file");
    let prepared = fixture.prepare(&path).0;
    assert!(prepared.warnings().concat().contains("below a file"));
    assert_eq!(Prepared::open(prepared.span().file().path()).unwrap().triangles(), 300);
}

#[test]
fn preparing_twice_at_once_leaves_one_sound_entry() {
    let fixture = Fixture::new();
    let path = fixture.model("a.ply", 4_800);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(fixture.prepare(&path).0.is_intact()));
        }
    });
    assert_eq!((fixture.entries().len(), fixture.prepare(&path).1), (1, false));
}

#[test]
fn many_models_share_a_few_files_and_keep_their_order() {
    let fixture = Fixture::new();
    // The tiny ones at the end are enough to be prepared side by side.
    let triangles = [12, 48, 300_000].into_iter().chain([108, 12, 48].repeat(BATCH_ASSETS));
    let paths: Vec<PathBuf> =
        (0..).zip(triangles).map(|(at, count)| fixture.model(&format!("{at}.ply"), count)).collect();
    let first_page = |model: &Prepared| {
        let mut page = Vec::new();
        model.read_page(&model.groups()[0], &mut page).unwrap();
        page
    };
    // From an empty cache, and then from a full one.
    for _ in 0..2 {
        let models = fixture.prepare_all(&paths);
        let mut files: Vec<&Path> = models.iter().map(|model| model.span().file().path()).collect();
        files.dedup();
        assert_eq!(files.len(), 3);
        let alone: Vec<Vec<u8>> = paths.iter().map(|path| first_page(&fixture.prepare(path).0)).collect();
        assert!(models.iter().map(first_page).eq(alone));
    }
}

#[test]
fn the_limit_holds_while_many_entries_are_added() {
    let mut fixture = Fixture::new();
    let paths: Vec<PathBuf> = (10..30).map(|number| fixture.model(&format!("{number}.ply"), 12)).collect();
    fixture.cache.limit_bytes = fixture.prepare(&paths[0]).0.span().bytes() * 11 / 2;
    let models = fixture.prepare_all(&paths);
    assert!(models.iter().all(|model| model.is_intact() && model.warnings().is_empty()));
    assert_eq!(fixture.entries().len(), 5);
}

#[test]
fn an_entry_that_is_cut_short_or_rewritten_while_it_is_open_is_an_error_with_its_name() {
    let fixture = Fixture::new();
    let path = fixture.model("scan.ply", 4_800);
    for contents in [Vec::new(), vec![0xff; 1 << 20]] {
        let coordinator = fixture.prepare(&path).0;
        let node = Prepared::open(coordinator.span().file().path()).unwrap();
        let elements = || -> u32 {
            node.groups().iter().flat_map(|group| node.meshlets(group)).map(|meshlet| u32::from(meshlet.count)).sum()
        };
        let before = elements();
        let entry = fixture.entries().remove(0);
        fs::write(&entry, contents).unwrap();

        assert_eq!(elements(), before);
        let message = node.read_page(&node.groups()[0], &mut Vec::new()).unwrap_err().to_string();
        let words = [entry.file_name().unwrap().to_str().unwrap(), "scan.ply", "cut short or changed"];
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}
