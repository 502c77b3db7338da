//! The command line of a show: what the operator fixed, and the few choices that are left to the page.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{ArgMatches, FromArgMatches, ValueEnum};
use cyclorama::Error;
use cyclorama::remote::{self, Controls, Pattern};

use super::options::{NotOffered, Options, Scope};
use crate::cues::CueList;
use crate::viewer;

/// The options of `view` that change how any cue looks, and so its thumbnail too.
const APPEARANCE_OPTIONS: [&str; 13] = [
    "up",
    "units",
    "allow-folder",
    "shading",
    "variant",
    "look",
    "background",
    "sun",
    "exposure",
    "section",
    "section-box",
    "animation",
    "camera",
];
/// The same for those that take no value.
const APPEARANCE_FLAGS: [&str; 4] = ["ground", "no-shadows", "no-occlusion", "no-eye-dome"];

/// What the console's own command line says about every show.
pub struct FixedOptions<'a> {
    pub has_windows: bool,
    pub site: Option<&'a Path>,
    pub cluster: Option<&'a Path>,
    /// The words after `--`.
    pub others: &'a [OsString],
}

pub struct CommandTemplate {
    program: PathBuf,
    /// The program's whole command line.
    parser: clap::Command,
    subcommand: &'static str,
    /// They lack `--pattern`, whose place a blackout may have to take.
    arguments: Vec<OsString>,
    /// What the operator's arguments say.
    given: ArgMatches,
}

impl CommandTemplate {
    /// Checks the options against `parser`, the program's whole command line. A wrong option ends the process at once,
    /// as any wrong call does, and does not fail each show later.
    pub fn new(fixed: &FixedOptions<'_>, parser: clap::Command) -> Result<Self, Error> {
        let mut arguments = vec![OsString::from(remote::OPTION)];
        if let Some(site) = fixed.site {
            arguments.push(option("site", site));
        }
        if let Some(cluster) = fixed.cluster {
            arguments.push(option("cluster", cluster));
        }
        arguments.extend_from_slice(fixed.others);

        let subcommand = if fixed.has_windows { "view" } else { "render" };
        let mut matches = parser.clone().get_matches_from(words(subcommand, &arguments));
        let (_, given) = matches.remove_subcommand().expect("a subcommand was given");
        let arguments = without_pattern(arguments);
        let mut template = Self { program: std::env::current_exe()?, parser, subcommand, arguments, given };
        if !fixed.has_windows && !template.has_option("frames") {
            template.arguments.insert(0, option("frames", u64::MAX.to_string()));
        }
        Ok(template)
    }

    pub fn has_option(&self, name: &str) -> bool {
        let mut names = self.arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("--")?.split('=').next());
        names.any(|given| given == name)
    }

    fn is_open(&self, name: &str) -> bool {
        !self.has_option(name) && (name != "transfer" || !self.has_option("maximum"))
    }

    /// The names of the options that the operator left to the page.
    pub fn open_choices(&self, scope: Scope) -> Vec<&'static str> {
        scope.choices().map(|choice| choice.name).filter(|name| self.is_open(name)).collect()
    }

    pub fn check(&self, scope: Scope, name: &str, value: Option<&str>) -> Result<(), NotOffered> {
        if self.is_open(name) { scope.check(name, value) } else { Err(NotOffered) }
    }

    /// Those of the kept options that the page may choose in this run. Their file may have been edited by hand.
    pub fn usable(&self, scope: Scope, mut kept: Options) -> Options {
        kept.retain(|name, value| self.check(scope, name, Some(value)).is_ok());
        kept
    }

    fn first_pattern(&self) -> Option<Pattern> {
        self.given.get_one("pattern").copied()
    }

    pub fn starts_blacked_out(&self) -> bool {
        self.first_pattern() == Some(Pattern::Black)
    }

    /// The command of a show that waits for its cues.
    pub fn show_command(&self, is_blacked_out: bool, pattern: Option<Pattern>, kept: Options) -> Command {
        let mut command = Command::new(&self.program);
        command.args([self.subcommand, "--empty"]);
        command.args(self.usable(Scope::Process, kept).iter().map(|(name, value)| option(name, value)));
        // As an option, a blackout holds from the first frame on. A request could come a frame late.
        let pattern = if is_blacked_out { Some(Pattern::Black) } else { pattern };
        if let Some(value) = pattern.and_then(|pattern| pattern.to_possible_value()) {
            command.arg(option("pattern", value.get_name()));
        }
        // The operator's own arguments come last, because they may hold a second `--`.
        command.args(&self.arguments);
        command
    }

    /// The test pattern of a new process, which a blackout only hides. `controls` are those of the last process.
    pub fn test_pattern(&self, controls: Option<Controls>) -> Option<Pattern> {
        let pattern = controls.map_or_else(|| self.first_pattern(), |controls| controls.pattern);
        pattern.filter(|&pattern| pattern != Pattern::Black)
    }

    /// What `view` would play for that file with these options and the operator's, or for no file.
    pub fn list(&self, file: Option<&Path>, options: &Options) -> Result<CueList, Error> {
        let mut arguments = Vec::from_iter(file.map(OsString::from));
        arguments.extend(options.iter().map(|(name, value)| option(name, value)));
        arguments.extend_from_slice(&self.arguments);
        let matches = self.parser.clone().try_get_matches_from(words(self.subcommand, &arguments))?;
        let (_, matches) = matches.subcommand().expect("a subcommand was given");
        let mut list = viewer::Options::from_arg_matches(matches)?.list()?;

        // The player takes `--up` from its own command line, unless an item has an axis.
        if let Some(up) = options.get("up")
            && let Some(item) = list.cues.first_mut().and_then(|cue| cue.items.first_mut())
        {
            item.up = Some(serde_json::from_value(up.as_str().into())?);
        }
        Ok(list)
    }

    /// The operator's options that the thumbnails of cues need too.
    pub fn appearance_options(&self) -> Vec<OsString> {
        let mut options = Vec::new();
        for name in APPEARANCE_OPTIONS.into_iter().filter(|name| self.has_option(name)) {
            let values = self.given.get_raw(&name.replace('-', "_")).into_iter().flatten();
            options.extend(values.map(|value| option(name, value)));
        }
        let flags = APPEARANCE_FLAGS.into_iter().filter(|name| self.has_option(name));
        options.extend(flags.map(|name| OsString::from(format!("--{name}"))));
        options
    }
}

fn words(subcommand: &str, arguments: &[OsString]) -> Vec<OsString> {
    [&["cyclorama".into(), subcommand.into()], arguments].concat()
}

fn without_pattern(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if let Some(index) = arguments.iter().position(|word| word == "--pattern") {
        arguments.drain(index..(index + 2).min(arguments.len()));
    }
    arguments.retain(|word| !word.as_encoded_bytes().starts_with(b"--pattern="));
    arguments
}

/// Makes `--name=value` one word, since a value may begin with a dash.
fn option(name: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut word = OsString::from(format!("--{name}="));
    word.push(value);
    word
}
