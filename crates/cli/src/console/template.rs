//! The command line of a show: what the operator fixed, and the few choices that are left to the page.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cyclorama::{Error, remote};

use super::catalogue::Entry;

/// An option of `view` that a browser may give. None of them names a file.
struct Choice {
    name: &'static str,
    values: &'static [&'static str],
}

const CHOICES: [Choice; 5] = [
    Choice { name: "up", values: &["x", "y", "z"] },
    Choice { name: "picture", values: &["wall", "panorama", "dome"] },
    Choice { name: "split", values: &["screen", "data", "time", "eye"] },
    Choice { name: "samples", values: &["1", "4"] },
    Choice { name: "target-fps", values: &["30", "60"] },
];

/// What the console's own command line says about every show.
pub struct FixedOptions<'a> {
    pub has_windows: bool,
    pub site: Option<&'a Path>,
    pub cluster: Option<&'a Path>,
    /// The folder of `--keep`.
    pub keep: Option<&'a Path>,
    /// The words after `--`.
    pub others: &'a [OsString],
}

pub struct CommandTemplate {
    program: PathBuf,
    subcommand: &'static str,
    arguments: Vec<OsString>,
    /// A folder with a file of viewpoints for each model.
    viewpoints: Option<PathBuf>,
}

impl CommandTemplate {
    /// Checks the options against `parser`, the program's whole command line. A wrong option ends the process at once,
    /// as any wrong call does, and does not fail each show later.
    pub fn new(fixed: &FixedOptions<'_>, parser: clap::Command) -> Result<Self, Error> {
        let mut arguments = vec![OsString::from(remote::OPTION)];
        if let Some(site) = fixed.site {
            arguments.push(path_option("--site", site));
        }
        if let Some(cluster) = fixed.cluster {
            arguments.push(path_option("--cluster", cluster));
        }
        arguments.extend_from_slice(fixed.others);

        let subcommand = if fixed.has_windows { "view" } else { "render" };
        let mut template = Self { program: std::env::current_exe()?, subcommand, arguments, viewpoints: None };
        if !fixed.has_windows && !template.has_option("frames") {
            template.arguments.insert(0, format!("--frames={}", u64::MAX).into());
        }
        if !template.has_option("viewpoints") {
            template.viewpoints = fixed.keep.map(|folder| folder.join("viewpoints"));
        }

        let mut words = vec![OsString::from("cyclorama"), OsString::from(subcommand)];
        words.extend_from_slice(&template.arguments);
        parser.get_matches_from(words);
        Ok(template)
    }

    fn has_option(&self, name: &str) -> bool {
        let mut names = self.arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("--")?.split('=').next());
        names.any(|given| given == name)
    }

    /// The names of the options that the operator left to the page.
    pub fn open_choices(&self) -> Vec<&'static str> {
        CHOICES.iter().map(|choice| choice.name).filter(|name| !self.has_option(name)).collect()
    }

    /// The command that shows `model`, or the demo scene, with the options that a browser has `chosen`.
    pub fn command(&self, model: Option<&Entry>, chosen: &BTreeMap<String, String>) -> Result<Command, Error> {
        let mut command = Command::new(&self.program);
        command.arg(self.subcommand);
        if let Some(model) = model {
            command.arg(&model.path);
        }
        for (name, value) in chosen {
            let is_known = CHOICES.iter().any(|choice| choice.name == name && choice.values.contains(&value.as_str()));
            if !is_known || self.has_option(name) {
                return Err("that option cannot be chosen here".into());
            }
            command.arg(format!("--{name}={value}"));
        }
        if let Some(folder) = &self.viewpoints {
            let file = folder.join(model.map_or("demo", |model| &model.name)).with_added_extension("json");
            let folder = file.parent().unwrap_or(folder);
            std::fs::create_dir_all(folder).map_err(|cause| format!("cannot make {}: {cause}", folder.display()))?;
            command.arg(path_option("--viewpoints", &file));
        }
        // The operator's own arguments come last, because they may hold a second `--`.
        command.args(&self.arguments);
        Ok(command)
    }
}

/// Makes `option=path` one word, since a path may begin with a dash.
fn path_option(option: &str, path: &Path) -> OsString {
    let mut word = OsString::from(format!("{option}="));
    word.push(path);
    word
}
