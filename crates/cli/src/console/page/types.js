// The shapes of the console's answers. Only the type checker reads this file.

/**
 * @typedef {[x: number, y: number, width: number, height: number]} Rect
 * @typedef {{name: string, rect: Rect}} Display
 * @typedef {{node: string, display: string, rect: Rect, range: [number, number]}} Task
 * @typedef {{draw_ms: number, triangles: number, resident_bytes: number, range: [number, number] | null}} Load
 * @typedef {{refresh_ms: number, skew_ms: number, latency_ms: number, missed_refreshes: number}} Screen
 * @typedef {{digit: number, name: string | null}} Viewpoint
 *
 * @typedef {object} Crashes
 * @property {number} count
 * @property {number} time of the last, in milliseconds since 1970
 * @property {string} cause of the last
 *
 * @typedef {object} NodeStatus
 * @property {string} name
 * @property {string | null} host
 * @property {string[]} displays
 * @property {"drawing" | "joining" | "away" | "stopped"} health
 * @property {string} trouble
 * @property {string | null} gpu
 * @property {number[]} color in linear RGB
 *
 * @typedef {{name: string, location: "points" | "cells", components: number}} Field
 * @typedef {{normal: number[], point: number[] | null, share: number}} Slice
 * @typedef {{value: number, color: number[] | null, opacity: number}} Isosurface
 *
 * @typedef {object} Volume as an item shows it
 * @property {{range: [number, number], counts: number[], least_positive: number | null}} histogram
 * @property {{min: number[], max: number[]}} bounds
 * @property {[number, number]} window
 * @property {boolean} maximum
 * @property {string | null} preset `null` for a function from a file
 * @property {number[][]} colors in sRGB, at even steps across the window
 * @property {[share: number, opacity: number][]} opacities
 * @property {{slices: Slice[], isosurfaces: Isosurface[], cloud: boolean}} look
 *
 * @typedef {object} ItemLook
 * @property {Field[]} fields
 * @property {string | null} field the one that the item names
 * @property {{range: [number, number], least_positive: number | null} | null} shown the values that colour it
 * @property {{map: string | number[][] | null, range: [number, number] | null, log: boolean, legend: boolean | null}} coloring
 * @property {Volume | null} volume
 *
 * @typedef {{name: string, parent: number | null}} NamedPart
 * @typedef {{point: number[], normal: number[]}} Plane
 * @typedef {{id: number, cut: {plane?: Plane}}} Section a box unless it is a plane
 *
 * @typedef {object} ToolItem an item as the tools see it
 * @property {number} id
 * @property {string} name
 * @property {boolean} is_hidden
 * @property {boolean} is_ghosted
 * @property {boolean} is_moved
 * @property {number[]} hidden indices of parts, each of which holds for all below it too
 * @property {number[]} ghosted
 * @property {number} part_count
 * @property {NamedPart[]} [parts] only in the answer to `list_parts`
 *
 * @typedef {object} Tools
 * @property {string | null} tool the one in hand
 * @property {{item: number, part: number | null, name: string, position: number[] | null} | null} pick
 * @property {ToolItem[]} items
 * @property {Section[]} sections
 * @property {number | null} selected_section
 * @property {{id: number, text: string}[]} rulers
 * @property {object | null} ruler_start
 * @property {{id: number, text: string}[]} labels
 * @property {[least: number[], most: number[]]} [bounds] of the scene
 *
 * @typedef {object} Player
 * @property {{name: string, seconds: number | null, failure: string | null}[]} cues
 * @property {{cue: number, page: number, pages: number} | null} current
 * @property {number | null} next
 * @property {number | null} seconds_left
 * @property {boolean} is_paused
 * @property {boolean} is_steered whether a visitor holds the cue
 * @property {boolean} is_closed whether it is outside the opening hours
 * @property {{cue: number, doing: string, fraction: number} | null} loading
 * @property {number[]} item_aspects of the items of the cue that shows
 * @property {(ItemLook | null)[]} looks of the same
 * @property {{seconds: number, duration: number, speed: number} | null} film the longest of that cue
 * @property {number} volume
 *
 * @typedef {object} Status
 * @property {Display[]} displays
 * @property {NodeStatus[]} nodes
 * @property {{frames: number, frame_ms: number, slowest_ms: number, screen: Screen | null, loads: Load[], tasks: Task[]}} pace
 * @property {{pattern: string | null, blackout: boolean, tint: boolean, balance: string}} controls
 * @property {{gait: string | null, viewpoints: Viewpoint[]}} navigation
 *
 * @typedef {{frame_ms: number, slowest_ms: number, draw_ms: number[]}} FrameTimes
 *
 * @typedef {object} LogLine
 * @property {number | null} time in milliseconds since 1970, if it is known
 * @property {"info" | "warning" | "error"} level
 * @property {string | null} node the node that the line is about
 * @property {string} text
 *
 * @typedef {object} Program what the console has asked its show to play
 * @property {string} title
 * @property {string | null} file its name in the catalogue; `null` for the demo scene and for a show without a file
 * @property {{id: number, cues: number[]} | null} document the show that it comes from, and the ids of its cues
 *
 * @typedef {"show" | "model" | "volume" | "picture" | "slides" | "film" | "live" | "sky"} Kind
 * @typedef {Record<string, string>} Options
 * @typedef {{to: string, seconds?: number, hold?: number}} Leg
 * @typedef {{file?: string, live?: string, rect?: Rect} & Record<string, unknown>} Item `live` lacks its secrets
 *
 * @typedef {object} CueKeys a cue as the show file has it
 * @property {string} [name]
 * @property {string} [title]
 * @property {string} [caption]
 * @property {number | "film"} [seconds]
 * @property {number} [fade]
 * @property {string} [view]
 * @property {string | number} [camera]
 * @property {number} [turntable]
 * @property {string} [background]
 * @property {boolean} [ground]
 * @property {[right: number, up: number]} [sun]
 * @property {number} [exposure]
 * @property {Leg[]} [flight]
 * @property {Item[]} [item]
 * @property {{name?: string}[]} [viewpoint]
 * @property {string} [viewpoints]
 *
 * @typedef {object} Cue
 * @property {number} id stays the same when cues are reordered
 * @property {string} name
 * @property {string | null} preview the key of its thumbnail, if it can have one
 * @property {CueKeys} keys
 * @property {(Kind | null)[]} kinds of its items
 * @property {string[]} viewpoints their names
 *
 * @typedef {object} ShowDocument the show that is open for editing
 * @property {number} id
 * @property {string} title
 * @property {string | null} file its name in the catalogue, once it has been saved
 * @property {boolean} is_modified
 * @property {boolean} can_undo
 * @property {boolean} loops
 * @property {Cue[]} cues
 *
 * @typedef {{show: Options, files: Record<string, Options>}} KeptOptions
 *
 * @typedef {object} State
 * @property {{run: number, serial: number}} seen the cursor to send with the next poll
 * @property {number} show counts the connections to shows
 * @property {"stopped" | "starting" | "restarting" | "running" | "stopping" | "failed"} phase
 * @property {{host: string, pid: number} | null} attached the show from elsewhere that is steered
 * @property {Program | null} shown what is on the wall
 * @property {Program | null} requested what is to take its place
 * @property {{title: string, file: string | null, cause: string} | null} rejected what could not be shown
 * @property {string} failure
 * @property {string | null} obstacle what a show that is starting waits for
 * @property {boolean} is_blacked_out
 * @property {Crashes | null} crashes of the show's own process
 * @property {Record<string, Crashes>} node_crashes
 * @property {{displays: Display[], wall_aspect: number, wall: Display[]}} room `wall` is in shares of the front wall
 * @property {Status | null} status
 * @property {Player | null} player
 * @property {number} waiting_s the seconds since the last frame
 * @property {FrameTimes[]} history
 * @property {{display: string, jpeg: string}[]} thumbnails the thumbnails since the last poll
 * @property {LogLine[]} lines the log lines since the last poll
 * @property {ShowDocument | null} [document] only if it has changed since the last poll
 * @property {KeptOptions} [options] only if they have changed since the last poll
 *
 * @typedef {object} Catalogue
 * @property {{files: Record<string, {kind: Kind, bytes: number}>, is_cut_short: boolean}} listing
 * @property {string[]} folders
 * @property {Record<string, string[]>} choices the names of the options of each kind, and of the whole `show`
 * @property {string[]} color_maps
 * @property {boolean} has_cluster
 */

export {};
