//! VTK's files. The tests write them as VTK does, in text unless the encoding is what they are about.

mod cells;
mod collections;
mod damage;
mod encodings;
mod grids;
mod legacy;
mod samples;

use super::*;
use crate::read::{Kind, VolumeOptions, kind_of, read_volume};
use crate::volume::{Volume, index, lattice};
use crate::{FieldChoice, Location};

const CUBE: &str = "0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 1 0 1 1 1 1 0 1 1";

fn words<T: ToString>(numbers: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(numbers.into_iter().map(|number| number.to_string())).join(" ")
}

fn legacy(dataset: &str) -> String {
    format!("# vtk DataFile Version 3.0\nA title\nASCII\nDATASET {dataset}\n")
}

/// An XML file whose one element of that type has these attributes and children.
fn xml(dataset_type: &str, attributes: &str, children: &str) -> String {
    let body = format!("<{dataset_type} {attributes}>{children}</{dataset_type}>");
    format!(r#"<?xml version="1.0"?><VTKFile type="{dataset_type}" version="2.2">{body}</VTKFile>"#)
}

fn array(number_type: &str, name: &str, components: usize, values: &str) -> String {
    let attributes = format!(r#"type="{number_type}" Name="{name}" NumberOfComponents="{components}""#);
    format!(r#"<DataArray {attributes} format="ascii">{values}</DataArray>"#)
}

/// An unstructured grid of cells that each have a type and points. `faces` joins their arrays, and `data` the piece.
fn unstructured(points: &str, cells: &[(u8, &str)], faces: &str, data: &str) -> String {
    let ends = cells.iter().scan(0, |end, (_, points)| {
        *end += points.split(' ').count();
        Some(*end)
    });
    let arrays = [
        array("Int64", "connectivity", 1, &words(cells.iter().map(|cell| cell.1))),
        array("Int64", "offsets", 1, &words(ends)),
        array("UInt8", "types", 1, &words(cells.iter().map(|cell| cell.0))),
    ];
    let counts = format!(r#"NumberOfPoints="{}" NumberOfCells="{}""#, points.split(' ').count() / 3, cells.len());
    let points = array("Float64", "Points", 3, points);
    let piece =
        format!("<Piece {counts}>{data}<Points>{points}</Points><Cells>{}{faces}</Cells></Piece>", arrays.concat());
    xml("UnstructuredGrid", "", &piece)
}

/// An image of one piece.
fn image(extent: &str, attributes: &str, data: &str) -> String {
    let attributes = format!(r#"WholeExtent="{extent}" {attributes}"#);
    xml("ImageData", &attributes, &format!(r#"<Piece Extent="{extent}">{data}</Piece>"#))
}

fn point_data(name: &str, values: &str) -> String {
    format!("<PointData>{}</PointData>", array("Float32", name, 1, values))
}

fn cell_data(number_type: &str, name: &str, values: &str) -> String {
    format!("<CellData>{}</CellData>", array(number_type, name, 1, values))
}

/// A model whose fields have a value for each of their points or primitives.
#[track_caller]
fn checked(model: Model) -> Model {
    assert_sound(&model);
    assert!(model.default_field.is_none_or(|field| field < model.fields.len()));
    assert_eq!(model.joints.len(), model.joint_names.len());
    for mesh in &model.meshes {
        assert!(mesh.values.len() <= model.fields.len());
        for (values, field) in mesh.values.iter().zip(&model.fields).filter(|(values, _)| !values.is_empty()) {
            let primitives = mesh.triangles.len() + mesh.lines.len();
            let count =
                if field.location == Location::Cells && primitives > 0 { primitives } else { mesh.positions.len() };
            assert_eq!(values.len(), count * field.components as usize, "{field:?}");
        }
    }
    model
}

#[track_caller]
fn vtk_model(name: &str, bytes: impl AsRef<[u8]>) -> Model {
    checked(model(name, bytes))
}

fn field_names(model: &Model) -> Vec<&str> {
    model.fields.iter().map(|field| &*field.name).collect()
}

/// The values of a field in all meshes.
#[track_caller]
fn values(model: &Model, name: &str) -> Vec<f32> {
    let field = FieldChoice(name.to_owned()).among(&model.fields).unwrap().field;
    model.meshes.iter().filter_map(|mesh| mesh.values.get(field)).flatten().copied().collect()
}

/// Checks the number of triangles, and the volume that they enclose if they face outwards.
#[track_caller]
fn assert_encloses(model: &Model, count: usize, volume: f64) {
    let triangles = triangles(model);
    // From a point off every face, each of them adds to the sum.
    let apex = DVec3::new(-0.3, -0.7, -1.1);
    let found: f64 = triangles.iter().map(|[a, b, c]| (a - apex).dot((b - apex).cross(c - apex)) / 6.0).sum();
    assert_eq!(triangles.len(), count);
    assert!((found - volume).abs() < 1e-5 * volume, "{found} in place of {volume}");
}

#[track_caller]
fn volume_at(path: &std::path::Path, step: usize, field: Option<&str>) -> Volume {
    assert_eq!(kind_of(path), Some(Kind::Volume));
    let given = VolumeOptions { field: field.map(|name| FieldChoice(name.to_owned())), ..VolumeOptions::default() };
    read_volume(path, &ReadOptions { step, ..ReadOptions::default() }, &given).unwrap()
}

fn voxels(volume: &Volume) -> Vec<f64> {
    let size = volume.shape.size;
    lattice(size).map(|at| f64::from(volume.stored(index(size, at))) + volume.shape.offset).collect()
}
