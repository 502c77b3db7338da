//! The command line of `view` and `render`: an application's own arguments, and one for each field of `ShowOptions`.
//!
//! The application's arguments win. One of the library's that has the same name is left out, so its field keeps its
//! default. That is why the library's arguments are a table, and are not derived.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::builder::{EnumValueParser, PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, value_parser};
use cyclorama_site::{MAX_NODES, parse_unit};

use crate::options::{
    DEADLINES_SECONDS, FRAME_RATES, GPU_SPEEDS, LINK_SPEEDS_GBIT, Mode, SCALES, Schedule, ShowOptions, TURN_SECONDS,
    check_size,
};

/// The names that an application's arguments and groups have taken. Fields count as the flags that they would make.
struct TakenNames {
    names: HashSet<String>,
    short_flags: HashSet<char>,
}

impl TakenNames {
    fn of<O: Args>() -> Self {
        let own = O::augment_args(Command::default());
        let mut names = HashSet::new();
        let mut short_flags = HashSet::new();
        for arg in own.get_arguments() {
            names.insert(arg.get_id().as_str().replace('_', "-"));
            names.extend(arg.get_long().map(str::to_owned));
            names.extend(arg.get_all_aliases().unwrap_or_default().into_iter().map(str::to_owned));
            short_flags.extend(arg.get_short());
            short_flags.extend(arg.get_all_short_aliases().unwrap_or_default());
        }
        names.extend(own.get_groups().map(|group| group.get_id().to_string()));
        Self { names, short_flags }
    }

    fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}

/// Copies an argument's value to its field.
type Store = Box<dyn Fn(&ArgMatches, &mut ShowOptions)>;

/// One of the library's arguments. Its id is its long flag.
struct Argument {
    arg: Arg,
    store: Store,
}

impl Argument {
    fn with(self, change: impl FnOnce(Arg) -> Arg) -> Self {
        Self { arg: change(self.arg), ..self }
    }

    fn help(self, text: &'static str) -> Self {
        self.with(|arg| arg.help(text))
    }

    fn default_value(self, text: &'static str) -> Self {
        self.with(|arg| arg.default_value(text))
    }
}

/// An argument that takes no value.
fn flag(name: &'static str, field: fn(&mut ShowOptions) -> &mut bool) -> Argument {
    Argument {
        arg: Arg::new(name).long(name).action(ArgAction::SetTrue),
        store: Box::new(move |matches, options| *field(options) |= matches.get_flag(name)),
    }
}

/// An argument that takes one value. `set` is called only if there is one.
fn value<P>(name: &'static str, value_name: &'static str, parser: P, set: fn(&mut ShowOptions, P::Value)) -> Argument
where
    P: TypedValueParser,
{
    let store = move |matches: &ArgMatches, options: &mut ShowOptions| {
        if let Some(value) = matches.get_one::<P::Value>(name) {
            set(options, value.clone());
        }
    };
    Argument { arg: Arg::new(name).long(name).value_name(value_name).value_parser(parser), store: Box::new(store) }
}

fn path(name: &'static str, value_name: &'static str, set: fn(&mut ShowOptions, PathBuf)) -> Argument {
    value(name, value_name, PathBufValueParser::new(), set)
}

fn site_arguments(taken: &TakenNames) -> Vec<Argument> {
    let node_counts = value_parser!(u16).range(1..=MAX_NODES as i64);
    vec![
        path("site", "FILE", |options, file| options.site = Some(file))
            .help("The site file [default: a 2x1 wall on this machine]"),
        value("size", "WxH", parse_size, |options, size| options.size = Some(size))
            .with(|arg| if taken.contains("site") { arg } else { arg.conflicts_with("site") })
            .help("Draw one picture of this size in pixels, in place of a site"),
        path("cluster", "DIR", |options, folder| options.cluster = Some(folder))
            .with(|arg| arg.env("CYCLORAMA_CLUSTER"))
            .help("The cluster's credentials, for a site whose nodes name hosts"),
        value("local", "N", node_counts, |options, count| options.local = Some(count))
            .help("Ignore the site's nodes and hosts: run N nodes here, and deal the displays out to them"),
        value("scale", "F", within(SCALES), |options, factor| options.scale = Some(factor))
            .help("Multiply every display's size in pixels"),
        flag("uncorrected", |options| &mut options.uncorrected).help(
            "Leave out the site's warps, masks, blending and gain, as when its calibration files are not at hand",
        ),
    ]
}

fn frame_arguments(taken: &TakenNames) -> Vec<Argument> {
    let needs_out = |arg: Arg| if taken.contains("out") { arg } else { arg.requires("out") };
    vec![
        path("path", "FILE", |options, file| options.path = Some(file))
            .help("Follow an eqPly camera path, which also centres and scales the scene"),
        value("frames", "N", value_parser!(u64).range(1..), |options, count| options.frames = Some(count))
            .help("How many frames to draw [default: \"view\" until quit; \"render\" one path, turn or frame]"),
        path("out", "DIR|FILE", |options, path| options.out = Some(path)).help(
            "Write each display's pictures to DIR/<display>/<frame>.png, in place of an earlier show's. \"render\" also \
             writes one FILE.png, or a film: FILE.mp4, .mov, .mkv or .webm",
        ),
        flag("transparent", |options| &mut options.transparent)
            .with(needs_out)
            .help("Give the pictures of --out an alpha channel in place of the background"),
        flag("unfold", |options| &mut options.unfold)
            .with(needs_out)
            .help("Let --out write one picture of all displays, as the room would look unfolded"),
        path("stats", "FILE", |options, file| options.stats = Some(file)).help("Write one line of JSON per frame"),
        flag("force", |options| &mut options.force)
            .help("Let --out, --stats and --record replace files that no earlier show wrote"),
        value("seed", "N", value_parser!(u64), |options, seed| options.seed = Some(seed))
            .help("The application's random seed [default: 0 in \"render\", a new one in \"view\"]"),
        value("deadline", "SECONDS", within(DEADLINES_SECONDS), |options, seconds| options.deadline = seconds)
            .default_value("30")
            .help("Drop a node that makes no progress for this long"),
        value("stall-timeout", "SECONDS", within(DEADLINES_SECONDS), |options, seconds| {
            options.stall_timeout = seconds
        })
        .default_value("1.5")
        .help("In \"view\", drop a node this soon once frames are flowing, unless they usually take longer"),
    ]
}

fn picture_arguments() -> Vec<Argument> {
    let sample_counts = PossibleValuesParser::new(["1", "4"]).try_map(|text| text.parse::<u32>());
    vec![
        value("look", "LOOK", EnumValueParser::new(), |options, look| options.look = look)
            .with(|arg| arg.env("CYCLORAMA_LOOK"))
            .default_value("auto")
            .help("The effects to draw with"),
        flag("no-shadows", |options| &mut options.no_shadows).help("Leave out the sun's shadows"),
        flag("no-occlusion", |options| &mut options.no_occlusion)
            .help("Leave out ambient occlusion, which darkens corners and hollows"),
        flag("no-eye-dome", |options| &mut options.no_eye_dome)
            .help("Leave out eye-dome lighting, which outlines the shapes in a point cloud"),
        flag("no-smooth-edges", |options| &mut options.no_smooth_edges).help("Draw one sample per pixel on a GPU too"),
        flag("exact", |options| &mut options.exact).help("Draw full detail, at full resolution"),
        value("samples", "N", sample_counts, |options, count| {
            options.samples = count;
            options.no_smooth_edges |= count == 1;
        })
        .help("Samples per pixel, for smooth edges [default: 4 for scenes in the full look on a GPU, and else 1]"),
        value("target-fps", "FPS", within(FRAME_RATES), |options, rate| options.target_fps = Some(rate))
            .help("Hold this frame rate by giving up detail, then effects, and then resolution"),
        flag("tint", |options| &mut options.tint)
            .help("Tint each region by the node that drew it; in a window, T does so too"),
        value("pattern", "PATTERN", EnumValueParser::new(), |options, pattern| options.pattern = Some(pattern)).help(
            "Show this in place of the scene; in a window, P steps through the patterns, N shows names and B blacks out",
        ),
    ]
}

fn balancing_arguments() -> Vec<Argument> {
    let helper_counts = |text: &str| text.parse::<usize>();
    vec![
        value("balance", "BALANCE", EnumValueParser::new(), |options, balancer| options.balance = balancer)
            .default_value("auto")
            .help("How work is moved between nodes"),
        value("split", "SPLIT", EnumValueParser::new(), |options, split| options.split = split)
            .default_value("screen")
            .help("How work is divided"),
        value("schedule", "SCHEDULE", parse_schedule, |options, schedule| options.schedule = schedule)
            .default_value("auto")
            .help(
                "How the pictures of data ranges are composited: auto, direct-send, binary-swap, or radix-K such as \
                 radix-4",
            ),
        value("max-helpers", "N", helper_counts, |options, count| options.max_helpers = Some(count))
            .help("The most nodes that may help one display"),
        flag("within-host", |options| &mut options.within_host).help("Let nodes help only displays of their own host"),
        flag("mix-gpus", |options| &mut options.mix_gpus)
            .help("Let unlike GPUs and drivers share a view, which may leave moving seams"),
        value("gpu-speed", "FACTOR", within(GPU_SPEEDS), |options, speed| options.gpu_speed = Some(speed))
            .with(|arg| arg.hide_short_help(true))
            .help("With --simulate: the cluster's GPUs draw this many times as fast as this machine does"),
    ]
}

fn experiment_arguments() -> Vec<Argument> {
    let arguments = [
        flag("median-cut", |options| &mut options.median_cut)
            .help("Always cut a region's longer side, instead of the better one"),
        value("only-cost", "TERM", EnumValueParser::new(), |options, term| options.only_cost = Some(term))
            .help("Let \"--balance estimate\" count only one term of the cost"),
        flag("blocking-readback", |options| &mut options.blocking_readback)
            .help("Wait for each whole readback before drawing on"),
        flag("no-shared-memory", |options| &mut options.no_shared_memory)
            .help("Send pieces through sockets, instead of shared memory"),
        value("max-tile", "WxH", parse_size, |options, size| options.max_tile = Some(size))
            .help("Draw the picture of --size in tiles of about this size"),
        flag("remote", |options| &mut options.remote)
            .with(|arg| arg.hide(true))
            .help("Obey the console that is the standard input"),
    ];
    arguments.into_iter().map(|argument| argument.with(|arg| arg.hide_short_help(true))).collect()
}

/// An argument needs or excludes another only if that one is the library's too.
fn navigation_arguments(taken: &TakenNames) -> Vec<Argument> {
    let digits = value_parser!(u8).range(0..=9);
    vec![
        value("units", "UNIT", parse_unit, |options, metres| options.camera.units = Some(metres))
            .help("Show the scene at its true size; its unit is mm, cm, m, km, in, ft, or a number of metres"),
        value("navigate", "MODE", EnumValueParser::new(), |options, mode| options.camera.navigate = mode)
            .default_value("orbit")
            .help("What the mouse, the keys and the sticks do; in a window, M changes it"),
        value("turntable", "SECONDS", parse_turn, |options, seconds| options.camera.turntable = Some(seconds))
            .with(|arg| arg.num_args(0..=1).require_equals(true).default_missing_value("10"))
            .with(|arg| if taken.contains("path") { arg } else { arg.conflicts_with("path") })
            .help("Turn the scene once in this time, or the other way if it is negative [default: 10]"),
        path("viewpoints", "FILE", |options, file| options.camera.viewpoints = Some(file))
            .help("Keep viewpoints in this file: V and then a digit saves one, and the digit alone goes there"),
        value("viewpoint", "DIGIT", digits, |options, digit| options.camera.viewpoint = Some(digit))
            .with(|arg| if taken.contains("viewpoints") { arg } else { arg.requires("viewpoints") })
            .help("Start at that saved viewpoint"),
        path("record", "FILE", |options, file| options.camera.record = Some(file))
            .help("Record every frame's camera, as a file for --path"),
        gamepad_argument().help("Steer with a gamepad on this machine [default: the first that is found]"),
        flag("track", |options| &mut options.camera.track)
            .help("Follow the site's trackers in \"render\" too, as \"view\" does"),
        flag("no-track", |options| &mut options.camera.no_track)
            .with(|arg| if taken.contains("track") { arg } else { arg.conflicts_with("track") })
            .help("Leave every head at rest"),
    ]
}

fn parse_turn(text: &str) -> Result<f64, String> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| TURN_SECONDS.contains(&seconds.abs()));
    seconds.ok_or_else(|| format!("expected from {} to {} seconds", TURN_SECONDS.start(), TURN_SECONDS.end()))
}

/// An argument whose value may be left out, and then has no default.
fn gamepad_argument() -> Argument {
    let arg = Arg::new("gamepad").long("gamepad").value_name("DEVICE").value_parser(PathBufValueParser::new());
    let store = |matches: &ArgMatches, options: &mut ShowOptions| {
        if matches.contains_id("gamepad") {
            options.camera.gamepad = Some(matches.get_one::<PathBuf>("gamepad").cloned());
        }
    };
    Argument { arg: arg.num_args(0..=1).require_equals(true), store: Box::new(store) }
}

/// The library's arguments whose names the application has not taken, in the order of `--help`.
fn library_arguments(taken: &TakenNames) -> Vec<Argument> {
    let sections = [
        ("Site", site_arguments(taken)),
        ("Frames", frame_arguments(taken)),
        ("Picture", picture_arguments()),
        ("Balancing", balancing_arguments()),
        ("Experiments", experiment_arguments()),
        ("Navigation", navigation_arguments(taken)),
    ];
    let mut arguments = Vec::new();
    for (heading, section) in sections {
        arguments.extend(section.into_iter().map(|argument| argument.with(|arg| arg.help_heading(heading))));
    }
    arguments.retain(|argument| !taken.contains(argument.arg.get_id().as_str()));
    arguments
}

/// Adds the library's arguments to a subcommand that has the application's, `O`, already.
pub(crate) fn add_show_arguments<O: Args>(command: Command) -> Command {
    let taken = TakenNames::of::<O>();
    let command = command.args(library_arguments(&taken).into_iter().map(|argument| argument.arg));

    // The flags for help give way too, each by itself.
    let help = Arg::new("help").long("help").action(ArgAction::Help).help("Print help").help_heading(None);
    if taken.contains("help") {
        command.disable_help_flag(true)
    } else if taken.short_flags.contains(&'h') {
        command.disable_help_flag(true).arg(help)
    } else {
        command
    }
}

/// Stores the values of the arguments that [`add_show_arguments`] has added.
pub(crate) fn read_show_arguments<O: Args>(matches: &ArgMatches, options: &mut ShowOptions) {
    for argument in library_arguments(&TakenNames::of::<O>()) {
        (argument.store)(matches, options);
    }
}

/// Adds `--simulate`, which only `render` has.
pub(crate) fn add_simulate_argument<O: Args>(command: Command) -> Command {
    if TakenNames::of::<O>().contains("simulate") {
        return command;
    }
    let help = "Draw each node's tasks in turn, and report the frame times of a cluster with links of this many Gbit/s";
    let arg = Arg::new("simulate").long("simulate").value_name("GBIT").value_parser(within(LINK_SPEEDS_GBIT));
    command.arg(arg.help(help).help_heading("Site"))
}

/// The mode that the arguments of `render` ask for.
pub(crate) fn read_render_mode<O: Args>(matches: &ArgMatches) -> Mode {
    if TakenNames::of::<O>().contains("simulate") {
        return Mode::Render;
    }
    matches.get_one::<f64>("simulate").map_or(Mode::Render, |&gbit| Mode::Simulate(gbit))
}

/// The values of the application's own arguments, as if each named a file.
pub(crate) fn own_values<O: Args>(matches: &ArgMatches) -> Vec<PathBuf> {
    let mut values = Vec::new();
    for arg in O::augment_args(Command::default()).get_arguments() {
        if let Ok(Some(given)) = matches.try_get_raw(arg.get_id().as_str()) {
            values.extend(given.map(PathBuf::from));
        }
    }
    values
}

fn within(range: RangeInclusive<f64>) -> impl TypedValueParser<Value = f64> {
    move |text: &str| match text.parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(format!("expected a number from {} to {}", range.start(), range.end())),
    }
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let sides = text.split_once(['x', 'X']).map(|(width, height)| [width, height].map(str::parse::<u64>));
    let Some([Ok(width), Ok(height)]) = sides else {
        return Err("expected a width and a height in pixels, such as 3840x2160".into());
    };
    let size = [width, height].map(|side| side.try_into().unwrap_or(u32::MAX));
    check_size(size).map_err(|expected| format!("expected {expected}"))
}

fn parse_schedule(text: &str) -> Result<Schedule, &'static str> {
    let radix = text.strip_prefix("radix-").and_then(|radix| radix.parse().ok());
    match (text, radix) {
        ("auto", _) => Ok(Schedule::Auto),
        ("direct-send", _) => Ok(Schedule::DirectSend),
        ("binary-swap", _) => Ok(Schedule::Radix(2)),
        (_, Some(radix @ 2..)) => Ok(Schedule::Radix(radix)),
        _ => Err("expected auto, direct-send, binary-swap, or radix-K with a K of 2 or more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Decomposition;

    fn render_command<O: Args>() -> Command {
        let command = add_simulate_argument::<O>(add_show_arguments::<O>(O::augment_args(Command::new("render"))));
        command.mut_arg("cluster", |arg| arg.env(None)).mut_arg("look", |arg| arg.env(None))
    }

    fn parse<O: Args>(line: &str) -> Result<(O, ShowOptions, Mode), clap::Error> {
        let matches = render_command::<O>().no_binary_name(true).try_get_matches_from(line.split_whitespace())?;
        let mut options = ShowOptions::default();
        read_show_arguments::<O>(&matches, &mut options);
        Ok((O::from_arg_matches(&matches)?, options, read_render_mode::<O>(&matches)))
    }

    #[test]
    fn the_command_line_has_the_defaults_of_the_struct_and_each_argument_sets_a_field_of_its_own() {
        assert_eq!(parse::<()>("").unwrap(), ((), ShowOptions::default(), Mode::Render));
        let mut seen = vec![ShowOptions::default()];
        for Argument { arg, .. } in library_arguments(&TakenNames::of::<()>()) {
            let name = arg.get_id().as_str();
            let value = match name {
                "transparent" | "unfold" => " --out=4",
                _ if !arg.get_action().takes_values() => "",
                "look" => "=plain",
                "pattern" => "=grid",
                "size" | "max-tile" => "=4x3",
                "balance" => "=off",
                "split" => "=time",
                "schedule" => "=radix-4",
                "only-cost" => "=pixel",
                "navigate" => "=fly",
                "viewpoint" => "=4 --viewpoints=4",
                _ => "=4",
            };
            let (_, options, _) = parse::<()>(&format!("--{name}{value}")).unwrap();
            assert!(!seen.contains(&options), "{name}");
            seen.push(options);
        }
        assert_eq!(parse::<()>("--gamepad").unwrap().1.camera.gamepad, Some(None));
        assert_eq!(parse::<()>("--simulate 10").unwrap().2, Mode::Simulate(10.0));
        assert!(parse::<()>("--viewpoint 1").is_err() && parse::<()>("--track --no-track").is_err());
    }

    #[test]
    fn a_combined_split_may_be_written_with_a_comma_and_in_either_order() {
        for (first, expected) in [("data", Decomposition::DataAndScreen), ("eye", Decomposition::EyeAndScreen)] {
            for sign in ['+', ','] {
                assert_eq!(parse::<()>(&format!("--split {first}{sign}screen")).unwrap().1.split, expected);
                assert_eq!(parse::<()>(&format!("--split screen{sign}{first}")).unwrap().1.split, expected);
            }
        }
    }

    #[test]
    fn an_applications_own_argument_wins_by_its_field_its_flag_or_its_alias() {
        /// It has the name of one of the library's structs.
        #[derive(Args)]
        struct CameraOptions {
            #[arg(long)]
            track: bool,
            #[arg(long = "viewpoints")]
            count: Option<u32>,
        }
        #[derive(Args)]
        struct Own {
            path: String,
            #[arg(long = "seed", alias = "samples")]
            start: String,
            #[arg(long = "rate")]
            target_fps: u8,
            #[arg(long, short = 'h')]
            simulate: bool,
            #[command(flatten)]
            camera: CameraOptions,
        }
        let line = "here --samples many --rate 3 -h --track --no-track --viewpoints 7 --frames 2";
        let (own, options, mode) = parse::<Own>(line).unwrap();
        assert_eq!((own.path.as_str(), own.start.as_str(), own.target_fps), ("here", "many", 3));
        assert!(own.simulate && own.camera.track && own.camera.count == Some(7));

        let mut expected = ShowOptions { frames: Some(2), ..ShowOptions::default() };
        expected.camera.no_track = true;
        assert_eq!((options, mode), (expected, Mode::Render));

        let help = parse::<Own>("--help").err().unwrap().to_string();
        assert!(help.contains("--frames") && !help.contains("--target-fps") && !help.contains("random seed"), "{help}");
    }
}
