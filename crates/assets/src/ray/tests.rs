//! Seeded rays, against a search of every triangle and every point.

use glam::{DQuat, Vec3, Vec4};

use super::*;
use crate::model::{Instance, Interpolation, Joint, Material, Mesh, Model, Property, Track};
use crate::{generate, mix};

/// A seeded point of the cube from -1 to 1.
fn random(seed: u64) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| mix(3 * seed + axis + 1) as f64 / u64::MAX as f64 * 2.0 - 1.0))
}

fn between(origin: DVec3, target: DVec3) -> Ray {
    Ray { origin, direction: (target - origin).normalize() }
}

fn cast_of(ray: Ray) -> Cast<'static> {
    Cast {
        ray,
        span: 0.0..f64::INFINITY,
        reach: Reach::default(),
        room_from_model: DAffine3::IDENTITY,
        seconds: 0.0,
        animation: &AnimationChoice::First,
        both_sides: false,
        passes_deformed: false,
        passes: &|_| false,
    }
}

fn caster_of(model: Model) -> RayCaster {
    RayCaster::new(Prepared::from_model(model, &|_| ()).unwrap())
}

fn hit(caster: &RayCaster, cast: &Cast<'_>) -> Option<RayHit> {
    caster.cast(cast, &mut PageCache::default()).unwrap()
}

fn of_mesh(mesh: Mesh) -> Model {
    Model::from_meshes(vec![mesh], vec![Material::default()])
}

fn triangles_of(model: &Model) -> Vec<[DVec3; 3]> {
    let of_instance = |(instance, model_from_mesh): (&Instance, DAffine3)| {
        let mesh = &model.meshes[instance.mesh as usize];
        let corner = |id: u32| model_from_mesh.transform_point3(mesh.origin + mesh.positions[id as usize].as_dvec3());
        Vec::from_iter(mesh.triangles.iter().map(|triangle| triangle.map(corner)))
    };
    model.placements().flat_map(of_instance).collect()
}

/// The distance and the normal of the nearest triangle, by Möller and Trumbore 1997.
fn brute_force(triangles: &[[DVec3; 3]], ray: Ray) -> Option<(f64, DVec3)> {
    let meet = |&[a, b, c]: &[DVec3; 3]| {
        let across = ray.direction.cross(c - a);
        let upwards = (ray.origin - a).cross(b - a);
        let scale = (b - a).dot(across).recip();
        let u = (ray.origin - a).dot(across) * scale;
        let v = ray.direction.dot(upwards) * scale;
        let distance = (c - a).dot(upwards) * scale;
        (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance >= 0.0).then(|| (distance, (b - a).cross(c - a).normalize()))
    };
    triangles.iter().filter_map(meet).min_by(|one, other| one.0.total_cmp(&other.0))
}

/// Casts rays from within and around a box, and returns the most pages that one has decoded.
fn assert_like_brute_force(model: Model, center: DVec3, half_side: f64) -> u64 {
    let triangles = triangles_of(&model);
    let caster = caster_of(model);
    let mut hit_count = 0;
    let mut most_pages = 0;
    for seed in 0..100 {
        let ray = between(center + random(seed) * half_side * 2.0, center + random(1000 + seed) * half_side);
        let mut pages = PageCache::default();
        let found = caster.cast(&cast_of(ray), &mut pages).unwrap();
        let expected = brute_force(&triangles, ray);
        assert_eq!(found.is_some(), expected.is_some(), "ray {seed}");
        if let Some((found, (distance, normal))) = found.zip(expected) {
            assert!((found.distance - distance).abs() < 1e-4, "ray {seed}: {} for {distance}", found.distance);
            assert!(found.position.abs_diff_eq(ray.at(distance), 1e-4), "ray {seed}");
            assert!(found.normal.dot(normal).abs() > 0.9999 && found.normal.dot(ray.direction) <= 0.0, "ray {seed}");
            hit_count += 1;
        }
        most_pages = most_pages.max(pages.decoded_count());
    }
    assert!(hit_count > 30, "{hit_count}");
    most_pages
}

#[test]
fn a_mesh_far_from_the_origin_is_hit_at_its_finest_level_and_few_pages_are_read() {
    let mut rock = generate::rock(40_000, 1);
    let center = DVec3::new(6e5, 5e6, 300.0);
    rock.meshes[0].origin += center;
    let most_pages = assert_like_brute_force(rock, center, 1.0);
    assert!((1..=5).contains(&most_pages), "{most_pages}");
}

#[test]
fn instances_are_hit_however_they_are_turned_stretched_mirrored_or_flattened() {
    let mut rocks = generate::rock(80, 2);
    let instance = |seed: u64| {
        let scale = (random(2000 + seed) + random(3000 + seed).signum()) * 0.4;
        let scale = if seed.is_multiple_of(10) { scale.with_z(0.0) } else { scale };
        let rotation = DQuat::from_scaled_axis(random(4000 + seed) * 3.0);
        let joint_from_mesh = DAffine3::from_scale_rotation_translation(scale, rotation, random(5000 + seed) * 5.0);
        Instance { mesh: 0, joint: None, joint_from_mesh }
    };
    // So many get impostors, which no ray may hit.
    rocks.instances = (0..700).map(instance).collect();
    assert_like_brute_force(rocks, DVec3::ZERO, 5.0);
}

#[test]
fn no_ray_leaves_a_closed_mesh_through_a_corner_or_an_edge() {
    let rock = generate::rock(6000, 3);
    let triangles = triangles_of(&rock);
    let caster = caster_of(rock);
    let mut pages = PageCache::default();
    for [a, b, _] in triangles.into_iter().step_by(3) {
        for target in [a, a.midpoint(b)] {
            let found = caster.cast(&cast_of(between(DVec3::ZERO, target)), &mut pages).unwrap();
            assert!(found.is_some_and(|found| found.is_exit && found.distance <= target.length() + 1e-6), "{target}");
        }
    }
}

#[test]
fn a_back_face_that_is_not_drawn_is_passed_through_unless_both_sides_count() {
    let mut rock = generate::rock(100, 1);
    rock.materials[0].single_sided = true;
    let caster = caster_of(rock);
    for mirror in [1.0, -1.0] {
        let room_from_model = DAffine3::from_scale(DVec3::new(mirror, 1.0, 1.0));
        let outwards = Cast { room_from_model, ..cast_of(between(DVec3::ZERO, DVec3::Z)) };
        assert_eq!(hit(&caster, &outwards), None);
        assert!(hit(&caster, &Cast { both_sides: true, ..outwards }).is_some());
        let inwards = Cast { room_from_model, ..cast_of(between(DVec3::Z * 5.0, DVec3::ZERO)) };
        assert!(hit(&caster, &inwards).unwrap().position.z > 0.0);
    }
}

#[test]
fn a_point_is_hit_within_its_radius_or_an_angle_and_gets_the_normal_of_its_neighbours() {
    // The points of a slope are 0.01 apart along X, and their discs close the gaps.
    let on_slope =
        |index: u32| Vec3::new((index % 100) as f32, (index / 100) as f32, (index / 100) as f32 / 2.0) / 100.0;
    let positions = Vec::from_iter((0..10_000).map(on_slope));
    let caster = caster_of(of_mesh(Mesh { positions: positions.clone(), ..Mesh::default() }));
    let mut hit_count = 0;
    for seed in 0..200 {
        let ray = between(DVec3::new(0.5, 0.5, 2.0), (random(seed) * 0.35 + 0.5).with_z(0.25));
        let within_angle = |point: &DVec3| {
            (*point - ray.origin).reject_from(ray.direction).length()
                <= 0.002 * (*point - ray.origin).dot(ray.direction)
        };
        let distances = positions.iter().map(|point| point.as_dvec3()).filter(within_angle);
        let expected = distances.map(|point| (point - ray.origin).dot(ray.direction)).reduce(f64::min);
        let narrow = Reach { least_angle: 0.002, ..Reach::default() };
        let found = hit(&caster, &Cast { reach: narrow, ..cast_of(ray) });
        assert_eq!(found.is_some(), expected.is_some(), "ray {seed}");
        assert!(found.zip(expected).is_none_or(|(found, distance)| (found.distance - distance).abs() < 1e-6));
        hit_count += usize::from(found.is_some());

        let as_drawn = Reach { greatest_angle: 0.1, ..Reach::default() };
        let found = hit(&caster, &Cast { reach: as_drawn, ..cast_of(ray) }).unwrap();
        assert!(found.normal.abs_diff_eq(DVec3::new(0.0, -1.0, 2.0).normalize(), 1e-3), "{}", found.normal);
    }
    assert!((20..180).contains(&hit_count), "{hit_count}");
}

#[test]
fn a_line_is_hit_within_an_angle() {
    let mesh = Mesh { positions: vec![Vec3::NEG_X, Vec3::X], lines: vec![[0, 1]], ..Mesh::default() };
    let caster = caster_of(of_mesh(mesh));
    let towards = |x, y| {
        let reach = Reach { least_angle: 0.001, ..Reach::default() };
        hit(&caster, &Cast { reach, ..cast_of(Ray { origin: DVec3::new(x, y, 10.0), direction: DVec3::NEG_Z }) })
    };
    assert!(towards(0.3, 0.009).unwrap().position.abs_diff_eq(DVec3::X * 0.3, 1e-9));
    assert_eq!(towards(0.3, 0.011).or(towards(1.02, 0.0)), None);
}

/// Two rocks named "near" and "far", at Z = 2 and Z = -2. In a second, the near one moves 10 along X.
fn two_rocks() -> RayCaster {
    let mut model = generate::rock(200, 1);
    let joint = |z| Joint { parent: None, translation: DVec3::Z * z, rotation: DQuat::IDENTITY, scale: DVec3::ONE };
    model.joints = vec![joint(2.0), joint(-2.0)];
    model.joint_names = vec!["near".into(), "far".into()];
    model.instances =
        [0, 1].map(|joint| Instance { mesh: 0, joint: Some(joint), joint_from_mesh: DAffine3::IDENTITY }).into();
    let track = Track {
        joint: 0,
        property: Property::Translation,
        interpolation: Interpolation::Linear,
        times: vec![0.0, 1.0],
        values: vec![Vec4::Z * 2.0, Vec4::new(10.0, 0.0, 2.0, 0.0)],
    };
    model.add_animation(String::new(), vec![track]);
    caster_of(model)
}

#[test]
fn a_ray_follows_the_animation_and_passes_through_the_parts_that_it_is_told_to() {
    let caster = two_rocks();
    let cast = cast_of(between(DVec3::Z * 9.0, DVec3::ZERO));
    let part_of = |cast: Cast<'_>| hit(&caster, &cast).and_then(|hit| hit.part);
    assert_eq!(part_of(cast.clone()), Some(0));
    assert_eq!(part_of(Cast { passes: &|part| part == 0, ..cast.clone() }), Some(1));
    assert_eq!(part_of(Cast { seconds: 0.5, ..cast }), Some(1));
    assert_eq!(part_of(Cast { seconds: 0.5, ..cast_of(between(DVec3::new(5.0, 0.0, 9.0), DVec3::X * 5.0)) }), Some(0));
}

#[test]
fn there_is_a_cap_only_where_the_span_starts_within_a_solid() {
    let caster = two_rocks();
    let cap_at = |z: f64| {
        let cast = Cast { span: 9.0 - z..f64::INFINITY, ..cast_of(between(DVec3::Z * 9.0, DVec3::ZERO)) };
        caster.cast_at_cap(&cast, DVec3::Z, &mut PageCache::default()).unwrap().map(|hit| (hit.part, hit.position.z))
    };
    assert_eq!([4.0, 2.0, 0.0, -2.0].map(cap_at), [None, Some((Some(0), 2.0)), None, Some((Some(1), -2.0))]);

    // This point lies in the near rock's box, and the ray goes on to meet the rock from outside.
    let cast = cast_of(between(DVec3::new(0.75, 0.75, 2.75), DVec3::Z * 2.0));
    assert_eq!(caster.cast_at_cap(&cast, DVec3::Z, &mut PageCache::default()).unwrap(), None);
}

#[test]
fn a_solid_of_several_meshes_has_a_cap_and_a_smaller_one_within_it_comes_first() {
    let mut model = generate::rock(2000, 1);
    let whole = model.meshes[0].clone();
    let is_in_front = |triangle: &&[u32; 3]| whole.positions[triangle[0] as usize].z > 0.3;
    let (front, back) = whole.triangles.iter().partition(is_in_front);
    model.meshes = vec![Mesh { triangles: front, ..whole.clone() }, Mesh { triangles: back, ..whole.clone() }, whole];
    let joint = |scale| Joint { parent: None, translation: DVec3::ZERO, rotation: DQuat::IDENTITY, scale };
    model.joints = vec![joint(DVec3::ONE), joint(DVec3::splat(0.2))];
    model.joint_names = vec!["shell".into(), "core".into()];
    let instance = |mesh: u32| Instance { mesh, joint: Some(mesh / 2), joint_from_mesh: DAffine3::IDENTITY };
    model.instances = (0..3).map(instance).collect();
    let caster = caster_of(model);
    let cap_at = |z: f64| {
        let cast = Cast { span: 9.0 + z..f64::INFINITY, ..cast_of(between(DVec3::Z * -9.0, DVec3::ZERO)) };
        caster.cast_at_cap(&cast, DVec3::NEG_Z, &mut PageCache::default()).unwrap().and_then(|hit| hit.part)
    };
    assert_eq!([-2.0, -0.3, 0.0, 2.0].map(cap_at), [None, Some(0), Some(1), None]);
}

#[test]
fn a_full_cache_drops_the_page_that_was_used_longest_ago() {
    let model = Prepared::from_model(generate::rock(10_000, 1), &|_| ()).unwrap();
    let three_pages = model.groups()[..3].iter().map(|group| group.page_bytes() as usize).sum::<usize>();
    let mut pages = PageCache::holding(three_pages - 1);
    let mut decoded_after = |group| pages.get(&model, group).map(drop).map(|()| pages.decoded_count()).unwrap();
    assert_eq!([0, 1, 0, 2, 0, 1].map(&mut decoded_after), [1, 2, 2, 3, 3, 4]);
}
