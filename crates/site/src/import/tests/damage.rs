use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FILES: [&str; 8] =
    [equalizer::WALL, sgct::JSON, sgct::XML, ndisplay::JSON, ndisplay::CFG, others::PVX, others::SYZYGY, others::MPCDI];

#[test]
fn files_read_the_same_as_people_save_them() {
    let folder = Folder::new();
    let read = |bytes: &[u8]| Reading::of(&folder.write("room", bytes)).unwrap();
    for text in FILES {
        let windows = format!("\u{feff}{}", text.replace('\n', " \r\n").replace("  ", "\t"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [windows.as_bytes(), &wide, text.trim_end().replace('\n', "\r").as_bytes()] {
            assert_eq!(read(saved), read(text.as_bytes()));
        }
    }
    let latin = [b"# G\xf6teborg", equalizer::WALL.as_bytes()].concat();
    assert_eq!(read(&latin), read(equalizer::WALL.as_bytes()));
}

#[test]
fn our_own_file_reads_the_same_as_people_save_it() {
    let site = Site::small_wall();
    let text = format!("\u{feff}{}", site.to_toml().replace('\n', "\r\n"));
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let latin = [b"# G\xf6teborg\n", site.to_toml().as_bytes()].concat();
    for saved in [text.as_bytes(), &little, &big, &latin] {
        assert_eq!(read(saved).site, site);
    }
    let garbled = read([site.to_toml().as_bytes(), b"blend = 'v\xe4nster.png'"].concat());
    assert_says(&garbled.warnings, "room as UTF-8");
    assert!(try_read(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").unwrap_err().to_string().contains("binary data"));
}

#[test]
fn libraries_messages_lose_their_backticks() {
    for (text, words) in [
        ("version = 1\n[[node]]\n", "missing key \"name\""),
        ("version = 1\nvsync = 3", "integer \"3\""),
        ("version = [1", "\"]\""),
        ("{ \"a\": 1 \"b\": 2 }", "\",\""),
        ("<pvx></Machine>", "</Machine>"),
    ] {
        let error = try_read(text).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains('`'), "{error}");
    }
}

#[test]
fn empty_deep_and_huge_files_are_refused() {
    for extension in ["eqc", "json", "xml", "pvx", "ndisplay", "cfg", "mpcdi", "txt"] {
        let error = Reading::of(&Folder::new().write(&format!("room.{extension}"), "\n")).unwrap_err();
        assert!(error.to_string().contains("no display"), "{error}");
    }
    let deep = "{\"a\":".repeat(20_000) + "0" + &"}".repeat(20_000);
    for text in ["config { ".repeat(20_000), "<a>".repeat(20_000), deep] {
        assert!(try_read(text).unwrap_err().to_string().contains("nested more than 64 deep"));
    }
    let crowded = format!("<Cluster><Node><Window>{}</Window></Node></Cluster>", "<Viewport/>".repeat(20_000));
    assert!(try_read(crowded).unwrap_err().to_string().contains("4096 viewports at most"));
    assert!(try_read("<".repeat(5 << 20)).unwrap_err().to_string().contains("larger than 4 MiB"));
}

#[test]
fn a_line_that_is_unfit_for_a_terminal_is_not_shown() {
    for (text, is_shown, ending) in [
        (format!("{{{}nodes}}", " ".repeat(70)), true, "key must be a string"),
        (format!("{{{}nodes}}", " ".repeat(70_000)), false, "key must be a string (column 70002)"),
        ("{\n nodes}\n\u{1b}[2J".into(), false, "key must be a string (column 2)"),
    ] {
        let error = try_read(text).unwrap_err();
        assert_eq!(miette::Diagnostic::labels(&error).into_iter().flatten().count(), usize::from(is_shown));
        assert!(error.to_string().ends_with(ending), "{error}");
    }
}

const TYPED: &str = "(-|0|\\.|e99|e-99|999999999999|é|[\"<>/{}\\[\\]=,&# \n]){0,3}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_screens(file in 0..FILES.len(), at in 0.0..1.0, cut in 0..5usize, typed in TYPED) {
        let text = FILES[file];
        let at = (at * text.len() as f64) as usize;
        if let Ok(Reading { mut site, .. }) = try_read(format!("{}{typed}{}", &text[..at], &text[(at + cut).min(text.len())..])) {
            let is_flat = |viewport: &Viewport| matches!(viewport.projection, Projection::Flat(_));
            site.displays.iter_mut().for_each(|display| display.viewports.retain(is_flat));
            prop_assert!(site.views().iter().all(|view| view.view.clip_from_room.is_finite()));
        }
    }
}
