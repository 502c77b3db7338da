// Culling a body's picks for one task, and writing its draw commands.
//
// The first pass finds occluders: picks with large triangles that were not hidden the last time. Only their depth is drawn.
// The second tests every pick against that depth. So the guess decides how much is culled, but never what is seen or in
// which order it is drawn.

import super::records::{Group, Meshlet, NONE, Pick, Placed, WORKGROUP_SIZE, has, is_empty, only, vector};
import super::sight::{eye_in_mesh, faces_away, footprint, is_in_frustum, is_occluded, section_fate};
import super::sums::{set_count, set_length, sum_before, total_of};

// A batch's flags.
const IS_DRAWN = 1u;
const IS_MARK = 2u;
const IS_CROWD = 4u;
const CULLS_BY_FACING = 8u;
const OCCLUDES = 16u;
const IS_IN_SECTION = 32u;
// An occluder's box has at least this many pixels for each of its triangles. So occluders cost in proportion to the
// pixels, whatever the scene has.
const MIN_OCCLUDER_PX = 4.0;
// One command draws at most this many instances.
const MAX_JOINED = 64u;

// Where the lists begin in `sums`.
struct Lists {
    // Its total is the number of picks.
    candidates: u32,
    // The list of how many commands each pick has.
    commands: u32,
}

// How a task draws a batch.
struct Batch {
    flags: u32,
    first_command: u32,
    // The size of a vertex in indices, which have two bytes.
    vertex_indices: u32,
}

// These are zero when a task begins.
struct BatchCounts {
    occluder_commands: atomic<u32>,
    commands: u32,
    first_pick: u32,
}

// Vulkan's VkDrawIndexedIndirectCommand.
struct Command {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    first_vertex: u32,
    first_instance: u32,
}

@group(1) @binding(0) var<uniform> lists: Lists;
@group(1) @binding(1) var<storage> groups: array<Group>;
@group(1) @binding(2) var<storage> meshlets: array<Meshlet>;
// Where each group's page begins in the pool, counted in its own vertices. It is NONE if the page is not loaded.
@group(1) @binding(3) var<storage> page_table: array<u32>;
@group(1) @binding(4) var<storage> placed: array<Placed>;
@group(1) @binding(5) var<storage> picks: array<Pick>;
@group(1) @binding(6) var<storage> batches: array<Batch>;
// The picks again, with the meshlets that the task draws.
@group(1) @binding(7) var<storage, read_write> visible: array<Pick>;
@group(1) @binding(8) var<storage, read_write> counts: array<BatchCounts>;
@group(1) @binding(9) var<storage, read_write> commands: array<Command>;
// A hash table of whether a pick was hidden in the last task that had it in sight. A collision only spoils a guess.
@group(1) @binding(10) var<storage, read_write> were_hidden: array<atomic<u32>>;
// The low and the high word of how many triangles the task draws.
@group(2) @binding(2) var<storage, read_write> triangles: array<atomic<u32>, 2>;

fn pick_count() -> u32 {
    return total_of(lists.candidates);
}

fn is(pick: Pick, flag: u32) -> bool {
    return (batches[pick.batch].flags & flag) != 0u;
}

fn history_slot(pick: Pick) -> u32 {
    let hash = ((pick.instance * 0x9e3779b1u) ^ pick.group) * 0x85ebca6bu;
    return (hash >> 8u) % arrayLength(&were_hidden);
}

// The processor has loaded every page that can show, so one that is missing is out of sight.
fn is_in_sight(pick: Pick, group: Group, instance: Placed) -> bool {
    return is(pick, IS_DRAWN)
        && page_table[pick.group] != NONE
        && is_in_frustum(instance, is(pick, IS_MARK), group.center, group.half)
        && !(is(pick, IS_IN_SECTION) && section_fate(instance, is(pick, IS_MARK), group.center, group.half).is_hidden);
}

// Those of a pick's meshlets that are in the frustum, face the eye and, if that is tested, are not occluded.
fn cull_meshlets(pick: Pick, group: Group, instance: Placed, tests_occlusion: bool) -> vec2u {
    if is(pick, IS_CROWD) {
        return pick.meshlets;
    }
    let is_mark = is(pick, IS_MARK);
    let culls_by_facing = is(pick, CULLS_BY_FACING);
    let eye = eye_in_mesh(instance);
    var kept = vec2(0u);
    for (var index = 0u; index < group.meshlet_count; index++) {
        let meshlet = meshlets[group.first_meshlet + index];
        if !has(pick.meshlets, index) || (culls_by_facing && faces_away(meshlet, eye)) {
            continue;
        }
        let center = vector(meshlet.center);
        let half = vector(meshlet.half);
        if is_in_frustum(instance, is_mark, center, half)
            && !(tests_occlusion && is_occluded(footprint(instance, is_mark, center, half))) {
            kept |= only(index);
        }
    }
    return kept;
}

// How many runs of meshlets that follow each other a set has. Each takes one command.
fn count_runs(meshlets: vec2u) -> u32 {
    let before = vec2(meshlets.x << 1u, (meshlets.y << 1u) | (meshlets.x >> 31u));
    let starts = countOneBits(meshlets & ~before);
    return starts.x + starts.y;
}

// Writes a command for each run of a pick, and returns their triangles for one instance.
fn write_runs(pick: Pick, instance_count: u32, first_command: u32) -> u32 {
    let batch = batches[pick.batch];
    let group = groups[pick.group];
    // A page holds its vertices and then its indices. A mark has three corners that are numbered as they come.
    let page = page_table[pick.group];
    let first_vertex = select(page, 3u * page, is(pick, IS_MARK));
    let first_index = select((page + group.vertex_count) * batch.vertex_indices, 0u, is(pick, IS_MARK));

    var command = batch.first_command + first_command;
    var run = 0u;
    var total = 0u;
    for (var index = 0u; index < group.meshlet_count; index++) {
        if !has(pick.meshlets, index) {
            continue;
        }
        let elements = meshlets[group.first_meshlet + index].elements;
        run += elements >> 16u;
        if !has(pick.meshlets, index + 1u) {
            let first = (elements & 0xffffu) + (elements >> 16u) - run;
            commands[command] = Command(3u * run, instance_count, first_index + 3u * first, first_vertex, pick.instance);
            command++;
            total += run;
            run = 0u;
        }
    }
    return total;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn find_occluders(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x >= pick_count() {
        return;
    }
    var pick = picks[thread.x];
    let group = groups[pick.group];
    let instance = placed[pick.instance];
    if !is(pick, OCCLUDES) || atomicLoad(&were_hidden[history_slot(pick)]) != 0u || !is_in_sight(pick, group, instance) {
        return;
    }
    if footprint(instance, false, group.center, group.half).area_px < MIN_OCCLUDER_PX * f32(group.element_count) {
        return;
    }
    if is(pick, IS_IN_SECTION) && !section_fate(instance, false, group.center, group.half).is_whole {
        return;
    }
    pick.meshlets = cull_meshlets(pick, group, instance, false);
    // Depth alone comes out the same in any order.
    _ = write_runs(pick, 1u, atomicAdd(&counts[pick.batch].occluder_commands, count_runs(pick.meshlets)));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn cull_picks(@builtin(global_invocation_id) thread: vec3u) {
    if thread.x >= pick_count() {
        return;
    }
    var pick = picks[thread.x];
    let group = groups[pick.group];
    let instance = placed[pick.instance];
    var kept = vec2(0u);
    if is_in_sight(pick, group, instance) {
        if !is_occluded(footprint(instance, is(pick, IS_MARK), group.center, group.half)) {
            kept = cull_meshlets(pick, group, instance, group.meshlet_count > 1u);
        }
        atomicStore(&were_hidden[history_slot(pick)], u32(is_empty(kept)));
    }
    pick.meshlets = kept;
    visible[thread.x] = pick;
}

// Whether the command of the pick before can draw this one too, as its next instance.
fn joins(index: u32) -> bool {
    if index % MAX_JOINED == 0u || index >= pick_count() {
        return false;
    }
    let pick = visible[index];
    let before = visible[index - 1u];
    let is_alike = pick.batch == before.batch && pick.group == before.group && all(pick.meshlets == before.meshlets);
    return is_alike && pick.instance == before.instance + 1u && count_runs(pick.meshlets) == 1u;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn count_commands(@builtin(global_invocation_id) thread: vec3u) {
    let index = thread.x;
    if index == 0u {
        set_length(lists.commands, pick_count());
    }
    if index >= pick_count() {
        return;
    }
    let pick = visible[index];
    if index > 0u && visible[index - 1u].batch != pick.batch {
        counts[pick.batch].first_pick = index;
    }
    set_count(lists.commands, index, select(count_runs(pick.meshlets), 0u, joins(index)));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn write_commands(@builtin(global_invocation_id) thread: vec3u) {
    let index = thread.x;
    if index >= pick_count() {
        return;
    }
    let pick = visible[index];
    let before_batch = sum_before(lists.commands, counts[pick.batch].first_pick);
    let first = sum_before(lists.commands, index) - before_batch;
    let end = sum_before(lists.commands, index + 1u) - before_batch;
    if index + 1u == pick_count() || visible[index + 1u].batch != pick.batch {
        counts[pick.batch].commands = end;
    }
    if first == end {
        return;
    }
    var instance_count = 1u;
    while joins(index + instance_count) {
        instance_count++;
    }
    let drawn = write_runs(pick, instance_count, first) * instance_count;
    if atomicAdd(&triangles[0], drawn) > ~drawn {
        atomicAdd(&triangles[1], 1u);
    }
}
