// Rasterising discs in compute, after Schütz, Kerbl and Wimmer 2021. Each pixel is one word with depth above colour, so
// an atomic maximum keeps the nearest disc, and the order of the threads cannot show.

import common::srgb::to_srgb;
import package::shader::section::{IS_CUT, is_cut_away};
import package::shader::view::view;
import package::kinds::model::disc::{Disc, color_on};
import package::kinds::model::impostors::impostor_disc;
import package::kinds::model::instance::Instance;
import package::kinds::model::points::{point_alpha, point_disc};

const WORKGROUP_SIZE = 64u;

// The pixels of the view that the buffer holds, row by row.
struct Area {
    first: vec2u,
    size: vec2u,
}

// As for an indexed draw, which has three corners for each disc.
struct Command {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    first_vertex: u32,
    first_instance: u32,
}

struct List {
    first_command: u32,
    // Where `counts` has the number of commands.
    count_word: u32,
}

var<immediate> list: List;
@group(3) @binding(0) var<uniform> area: Area;
@group(3) @binding(1) var<storage> instances: array<Instance>;
@group(3) @binding(2) var<storage> commands: array<Command>;
@group(3) @binding(3) var<storage> counts: array<u32>;
@group(3) @binding(4) var<storage, read_write> pixels: array<atomic<u64>>;

override ARE_IMPOSTORS = false;

// How a step in clip coordinates moves the middle of a disc, in pixels and in depth.
fn project_step(disc: Disc, step: vec4f) -> vec3f {
    let ndc = (step.xyz - disc.center.xyz / disc.center.w * step.w) / disc.center.w;
    return vec3(vec2(ndc.x, -ndc.y) / view.ndc_per_px, ndc.z);
}

fn pack_color(color: vec3f) -> u64 {
    return u64(pack4x8unorm(vec4(to_srgb(saturate(color)), select(point_alpha(), 1.0, ARE_IMPOSTORS))));
}

fn rasterise(disc: Disc) {
    let ndc = disc.center.xyz / disc.center.w;
    let center = (vec2(ndc.x, -ndc.y) + 1.0) / view.ndc_per_px;
    let x = project_step(disc, disc.x);
    let y = project_step(disc, disc.y);
    let determinant = x.x * y.y - x.y * y.x;
    if !(disc.center.w > disc.center.z && abs(determinant) > 1e-12) {
        return;
    }
    let offset_from_step = mat2x2(y.y, -x.y, -y.x, x.x) * (1.0 / determinant);
    var color = pack_color(disc.color);

    // Perspective widens the nearer side of a disc.
    let lean = vec2(disc.x.w, disc.y.w) / disc.center.w;

    // The pixels whose middles lie in the box around the disc.
    let half = sqrt(x.xy * x.xy + y.xy * y.xy) / max(1.0 - length(lean), 0.25);
    let area_end = vec2f(area.first + area.size);
    let first = vec2u(clamp(ceil(center - half - 0.5), vec2f(area.first), area_end));
    let end = vec2u(clamp(floor(center + half + 0.5), vec2f(area.first), area_end));
    for (var row = first.y; row < end.y; row++) {
        for (var column = first.x; column < end.x; column++) {
            let offset = offset_from_step * (vec2f(vec2(column, row)) + 0.5 - center);
            let depth = ndc.z + dot(offset, vec2(x.z, y.z));
            let rim = max(1.0 - dot(offset, lean), 0.0);
            let is_on_disc = dot(offset, offset) <= rim * rim && depth > 0.0 && depth <= 1.0;
            if is_on_disc && !(IS_CUT && is_cut_away(vec2f(vec2(column, row)) + 0.5, depth)) {
                if ARE_IMPOSTORS {
                    color = pack_color(color_on(disc, offset));
                }
                let pixel = (row - area.first.y) * area.size.x + column - area.first.x;
                atomicMax(&pixels[pixel], (u64(bitcast<u32>(depth)) << 32u) | color);
            }
        }
    }
}

// Each workgroup takes one command after another.
@compute @workgroup_size(WORKGROUP_SIZE)
fn draw_discs(
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    for (var number = workgroup.x; number < counts[list.count_word]; number += workgroups.x) {
        let command = commands[list.first_command + number];
        let first_disc = (command.first_vertex + command.first_index) / 3u;
        for (var copy = 0u; copy < command.instance_count; copy++) {
            let instance = instances[command.first_instance + copy];
            for (var disc = thread; disc < command.index_count / 3u; disc += WORKGROUP_SIZE) {
                if ARE_IMPOSTORS {
                    rasterise(impostor_disc(first_disc + disc, instance));
                } else {
                    rasterise(point_disc(first_disc + disc, instance));
                }
            }
        }
    }
}
