//! Damaged files give a sound model or an error that names them, and never a panic.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

const NUMBERS: [&str; 10] = ["0", "1", "2", "-1", "7", "255", "4294967295", "18446744073709551615", "1e39", "nan"];

fn mutate(bytes: &mut Vec<u8>, rng: &mut TestRng) {
    let mut below = |count: usize| rng.next_u32() as usize % count.max(1);
    let at = below(bytes.len());
    let end = bytes.len().min(at + 4);
    match below(8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => bytes[at..end].fill([0, 0x7f, 0xff][below(3)]),
        3 | 4 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << below(8)),
        // Another number leaves the syntax whole, and so reaches the checks behind it.
        _ => {
            let start = at + bytes[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
            let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + length, NUMBERS[below(NUMBERS.len())].bytes());
        }
    }
}

/// Damages the file `name` in many seeded ways, and reads `model` each time.
pub(super) fn assert_survives(folder: &Folder, model: &str, name: &str, intact: &[u8], rounds: usize) {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let path = folder.0.path().join(model);
    let mut noticed = 0;
    for round in 0..rounds {
        let mut bytes = intact.to_vec();
        (0..=round % 3).for_each(|_| mutate(&mut bytes, &mut rng));
        folder.write(name, &bytes);
        match read(&path, &ReadOptions::default()) {
            Ok(model) => {
                assert_sound(&model);
                noticed += usize::from(!model.warnings.is_empty());
            }
            Err(error) => {
                assert!(error.to_string().contains(model), "{error}");
                noticed += 1;
            }
        }
    }
    assert!(noticed > 0, "no damage to {name} was noticed");
}

pub(super) fn assert_file_survives(name: &str, intact: impl AsRef<[u8]>) {
    assert_survives(&Folder::new(), name, name, intact.as_ref(), 1500);
}

#[test]
fn what_is_no_model_is_refused() {
    assert_refused("empty.ply", "", "empty");
    assert_refused("page.ply", "<html>", "not a PLY file");
    assert_refused("a.glb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull");
    for (name, start) in [("a.stl", "solid a\n"), ("a.ply", "ply\nend_header\n")] {
        assert_refused(name, format!("{start:600}\0\0\0"), "not copied to its end");
    }
    assert_refused("drawing.dwg", "AC1032", "no known format");
    let folder = Folder::new();
    for (path, cause) in [(folder.0.path().to_owned(), "not a regular file"), (folder.0.path().join("a.ply"), "a.ply")]
    {
        assert!(read(&path, &ReadOptions::default()).unwrap_err().to_string().contains(cause));
    }
}
