// Choosing the detail of one body, for all views: from its clusters to its instances, to their levels, to their groups,
// and to their meshlets. The result is a list of picks, in the order in which the processor's selector finds them.

import super::records::{Deviation, Group, Meshlet, NONE, Pick, Placed, WORKGROUP_SIZE, is_empty, only};
import super::sums::{set_count, set_length, sum_before, total_of};

// An error of at least this much shows from anywhere.
const ENDLESS_ERROR = 1e30;
// The list of how many groups each instance may draw from.
const INSTANCE_LIST = 0u;
// The bits of an instance's look, as select/looks.rs of the assets crate has them. The first are set if it is hidden or the
// processor draws it, and the last if no impostor stands for it.
const IS_LEFT_OUT = 7u;
const IS_UNMERGED = 8u;

// The axes of a transform, and where it puts the origin.
struct Place {
    axes: mat3x3f,
    origin: vec3f,
    // The most that it lengthens anything.
    stretch: f32,
}

struct Body {
    // Its origin is where the pivot lies in the room.
    pose: Place,
    // Where the body's own coordinates stand.
    place: Place,
    pivot: vec3f,
    // An error shows from within this many times its own size. Zero draws the original.
    reach_per_error: f32,
    head: vec3f,
    // -1 if the body is mirrored, and otherwise 1.
    handedness: f32,
    first_instance: u32,
    instance_count: u32,
    // The list of which candidates are picks.
    candidate_list: u32,
    // Always zero, which the compiler cannot know.
    zero: u32,
    // Whether `looks` holds those of its instances.
    has_looks: u32,
}

// As the prepared file has it.
struct Instance {
    x_axis: vec3f,
    stretch: f32,
    y_axis: vec3f,
    part: u32,
    z_axis: vec3f,
    cluster: u32,
    translation: vec3f,
    // What rounding the translation has left out.
    remainder: vec3f,
}

struct Cluster {
    // What drawing its impostors instead would cost.
    merged: Deviation,
    // Counted within the body. It is NONE if the processor chooses for the batch.
    batch: u32,
    handedness: f32,
}

struct Part {
    color: vec4f,
    metallic: f32,
    roughness: f32,
    first_level: u32,
    end_level: u32,
    // How many of its groups the original has. Impostors have none.
    original_count: u32,
    // Where its coarsest level ends in `level_groups`.
    end_group: u32,
}

struct Level {
    coarser: Deviation,
    // Where it begins in `level_groups`.
    first_group: u32,
}

@group(1) @binding(0) var<uniform> body: Body;
@group(1) @binding(1) var<storage> instances: array<Instance>;
@group(1) @binding(2) var<storage> clusters: array<Cluster>;
@group(1) @binding(3) var<storage> parts: array<Part>;
@group(1) @binding(4) var<storage> levels: array<Level>;
@group(1) @binding(5) var<storage> level_groups: array<u32>;
@group(1) @binding(6) var<storage> groups: array<Group>;
@group(1) @binding(7) var<storage> meshlets: array<Meshlet>;
@group(1) @binding(8) var<storage, read_write> placed: array<Placed>;
@group(1) @binding(9) var<storage, read_write> candidates: array<Pick>;
@group(1) @binding(10) var<storage, read_write> picks: array<Pick>;
// A byte for each of the body's instances.
@group(1) @binding(11) var<storage> looks: array<u32>;

// The functions from here to `shows` give the very bits that select/pose.rs of the assets crate gives. These two hide each
// result from the compiler, which could otherwise fuse or reorder the steps.
fn rounded(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ body.zero);
}

fn rounded3(value: vec3f) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(value) ^ vec3(body.zero));
}

fn combine(axes: mat3x3f, weights: vec3f) -> vec3f {
    let two = rounded3(rounded3(axes[0] * weights.x) + rounded3(axes[1] * weights.y));
    return rounded3(two + rounded3(axes[2] * weights.z));
}

fn place_of(instance: Instance) -> Place {
    let turn = body.pose.axes;
    let offset = rounded3(rounded3(instance.translation - body.pivot) + instance.remainder);
    let axes = mat3x3(combine(turn, instance.x_axis), combine(turn, instance.y_axis), combine(turn, instance.z_axis));
    let origin = rounded3(combine(turn, offset) + body.pose.origin);
    return Place(axes, origin, rounded(body.pose.stretch * instance.stretch));
}

// Whether the head would notice the deviation of something that stands there.
fn shows(deviation: Deviation, place: Place) -> bool {
    let center = rounded3(combine(place.axes, deviation.center) + place.origin);
    let sight = rounded3(center - body.head);
    let squares = rounded3(sight * sight);
    let reach = rounded(rounded(rounded(deviation.error * body.reach_per_error) + deviation.radius) * place.stretch);
    let is_near = rounded(reach * reach) > rounded(rounded(squares.x + squares.y) + squares.z);
    return is_exact() || deviation.error >= ENDLESS_ERROR || (deviation.error > 0.0 && is_near);
}

fn is_exact() -> bool {
    return body.reach_per_error == 0.0;
}

// How many of a part's groups are candidates: those from the finest level that shows anywhere.
fn count_candidates(part: Part, place: Place) -> u32 {
    if is_exact() {
        return part.original_count;
    }
    for (var level = part.first_level; level < part.end_level; level++) {
        if shows(levels[level].coarser, place) {
            return part.end_group - levels[level].first_group;
        }
    }
    return 0u;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn place_instances(@builtin(global_invocation_id) thread: vec3u) {
    let index = thread.x;
    if index >= body.instance_count {
        return;
    }
    if index == 0u {
        set_length(INSTANCE_LIST, body.instance_count);
    }
    let cluster = clusters[instances[body.first_instance + index].cluster];
    var count = 0u;
    let look = (looks[index / 4u] >> (8u * (index % 4u))) * body.has_looks;
    let is_unmerged = (look & IS_UNMERGED) != 0u || shows(cluster.merged, body.place);
    if cluster.batch != NONE && (look & IS_LEFT_OUT) == 0u && is_unmerged {
        let instance = instances[body.first_instance + index];
        let part = parts[instance.part];
        let place = place_of(instance);
        let rows = transpose(mat4x3(place.axes[0], place.axes[1], place.axes[2], place.origin));
        let stretch = place.stretch * body.handedness * cluster.handedness;
        placed[index] = Placed(rows[0], rows[1], rows[2], stretch, 1.0, part.metallic, part.roughness, part.color);
        count = count_candidates(part, place);
    }
    set_count(INSTANCE_LIST, index, count);
}

// The last instance whose candidates begin at or before this one.
fn instance_of(candidate: u32) -> u32 {
    var low = 0u;
    var high = body.instance_count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        if sum_before(INSTANCE_LIST, middle) <= candidate {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

// The meshlets of a group that are fine enough, if its simplified form is not.
fn choose_of_group(group: Group, place: Place) -> vec2u {
    var chosen = vec2(0u);
    if !shows(group.coarser, place) {
        return chosen;
    }
    var finer = NONE;
    var is_too_coarse = false;
    for (var index = 0u; index < group.meshlet_count; index++) {
        let own_finer = meshlets[group.first_meshlet + index].finer;
        if own_finer != finer {
            finer = own_finer;
            is_too_coarse = finer != NONE && shows(groups[finer].coarser, place);
        }
        chosen |= select(only(index), vec2(0u), is_too_coarse);
    }
    return chosen;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn choose_meshlets(@builtin(global_invocation_id) thread: vec3u) {
    let candidate = thread.x;
    let candidate_count = min(total_of(INSTANCE_LIST), arrayLength(&candidates));
    if candidate == 0u {
        set_length(body.candidate_list, candidate_count);
    }
    if candidate >= candidate_count {
        return;
    }
    let index = instance_of(candidate);
    let instance = instances[body.first_instance + index];
    let part = parts[instance.part];
    let end_group = select(part.end_group, levels[part.first_level].first_group + part.original_count, is_exact());
    let group = level_groups[end_group - (sum_before(INSTANCE_LIST, index + 1u) - candidate)];
    let chosen = choose_of_group(groups[group], place_of(instance));
    candidates[candidate] = Pick(chosen, index, group, clusters[instance.cluster].batch);
    set_count(body.candidate_list, candidate, u32(!is_empty(chosen)));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn gather_picks(@builtin(global_invocation_id) thread: vec3u) {
    let candidate = thread.x;
    let pick = sum_before(body.candidate_list, candidate);
    if sum_before(body.candidate_list, candidate + 1u) > pick {
        picks[pick] = candidates[candidate];
    }
}
