use std::fs;

use super::*;
use crate::format::{BlobWriter, Directory, Group, Header};
use crate::generate::{demo, rock, write_ply};
use crate::model::{Material, Mesh};
use crate::read::{ReadOptions, read};

#[test]
fn all_levels_together_take_less_room_than_a_binary_ply_file() {
    let prepared = prepared(rock(100_000, 5));
    assert!(prepared.span().bytes() < 19 * prepared.triangles(), "{}", prepared.span().bytes());
}

#[test]
fn a_page_that_is_not_what_its_group_says_is_refused() {
    let prepared = prepared(rock(500, 5));
    let group = prepared.groups()[0];
    let read = |group: Group| prepared.read_page(&group, &mut Vec::new()).is_ok();
    assert!(read(group));
    assert!(!read(Group { layout: 99, ..group }));
    assert!(!read(Group { vertex_count: u32::MAX, ..group }));
    assert!(!read(Group { vertex_count: 2 * group.vertex_count, ..group }));
    assert!(!read(Group { element_count: 2 * group.element_count, ..group }));

    let page: Vec<u8> = prepared.span().table(group.page).unwrap();
    assert!(
        (0..page.len()).all(|length| crate::page::decode(&group, &page[..length], None, &mut Vec::new()).is_none())
    );
}

#[test]
fn a_written_rock_reads_back_with_about_the_triangles_asked_for() {
    let (folder, model) = (tempfile::tempdir().unwrap(), rock(5_000, 6));
    write_ply(&model, folder.path().join("rock.ply")).unwrap();
    let back = read(&folder.path().join("rock.ply"), &ReadOptions::default()).unwrap();
    assert_eq!(back.meshes[0].triangles, model.meshes[0].triangles);
    assert!(back.meshes[0].triangles.len().abs_diff(5_000) < 100);
    assert!(prepared(back).parts()[0].closed);
}

#[test]
fn the_demo_is_closed_and_opens_by_its_path() {
    let prepared = Prepared::from_model(demo(), &|_| ()).unwrap();
    let again = Prepared::open(prepared.span().file().path()).unwrap();
    assert_eq!((again.triangles(), again.bounds()), (prepared.triangles(), prepared.bounds()));
    assert!(again.parts().iter().all(|part| part.closed));
}

#[test]
fn degenerate_meshes_are_prepared_without_gaining_triangles() {
    let mesh = |positions, triangles| Mesh { positions, triangles, ..Mesh::default() };
    let line = (0..300).map(|i| Vec3::X * i as f32 / 300.0).collect();
    let hub = (0..5_000).map(|i| Vec3::from(((i as f32 / 800.0).sin_cos().into(), 0.0))).chain([Vec3::Z]).collect();
    for (mesh, expected) in [
        (mesh(vec![Vec3::ONE; 3], vec![[0, 1, 2]]), 0),
        (mesh(line, (0..298).map(|i| [i, i + 1, i + 2]).collect()), 298),
        (mesh(vec![Vec3::X, Vec3::Y, Vec3::Z], vec![[0, 1, 2]; 9_000]), 9_000),
        (mesh(hub, (0..4_999).map(|i| [i, i + 1, 5_000]).collect()), 4_999),
        (mesh(vec![Vec3::ZERO, Vec3::X * 1e18, Vec3::Y * 1e18], vec![[0, 1, 2]]), 1),
        (mesh(vec![Vec3::ZERO, Vec3::X * 1e-30, Vec3::Y * 1e-30], vec![[0, 1, 2]]), 1),
    ] {
        let ready = prepared(Model::from_meshes(vec![mesh], vec![Material::default()]));
        assert_eq!(drawn(&ready, &ahead(5.0), None, Tolerance::EXACT, true).len(), expected);
        assert!(drawn(&ready, &ahead(500.0), None, Tolerance::default(), true).len() <= expected);
    }
    for count in [1, 2, 129, 10_000] {
        let points = Model::from_meshes(vec![mesh(vec![Vec3::ONE; count], Vec::new())], vec![Material::default()]);
        assert_eq!(prepared(points).points(), count as u64);
    }
}

#[test]
fn damage_to_any_byte_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged");
    let bytes = fs::read(prepared(rock(12, 7)).span().file().path()).unwrap();
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x81;
        for contents in [&damaged, &bytes[..at]] {
            fs::write(&path, contents).unwrap();
            let page = Prepared::open(&path).and_then(|model| model.read_page(&model.groups()[0], &mut Vec::new()));
            assert!(page.is_err_and(|error| error.to_string().contains("damaged")), "byte {at}");
        }
    }
}

#[test]
fn a_wrong_length_behind_a_right_checksum_is_noticed() {
    let (file, prepared) =
        (tempfile::NamedTempFile::new().unwrap(), Prepared::from_model(rock(12, 7), &|_| ()).unwrap());
    let mut group = prepared.groups()[0];
    group.page.len = 1 << 60;
    assert!(prepared.read_page(&group, &mut Vec::new()).unwrap_err().to_string().contains("damaged"));

    let bytes = fs::read(prepared.span().file().path()).unwrap();
    let mut header: Header = bytemuck::pod_read_unaligned(&bytes[..size_of::<Header>()]);
    let mut directory: Directory = ciborium::from_reader(&bytes[header.directory.range()]).unwrap();
    directory.instances.len -= 1;
    let (offset, mut encoded) = (header.directory.offset, Vec::new());
    ciborium::into_writer(&directory, &mut encoded).unwrap();
    let mut writer = BlobWriter { out: bytes[..offset as usize].to_vec(), offset };
    header.directory = writer.push(&encoded).unwrap();
    writer.out[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
    fs::write(&file, writer.out).unwrap();
    assert!(Prepared::open(&file).unwrap_err().to_string().contains("damaged"));
}
