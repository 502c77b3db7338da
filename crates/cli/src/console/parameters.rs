//! Checking the hub's parameters against the site, so that a mistake is refused before it is stored.

use std::collections::BTreeSet;

use cyclorama_cluster::hub::Parameter;
use cyclorama_site::{Site, SiteError};
use serde::Serialize;

/// The group of a display's parameters is this and its name.
const DISPLAY_PREFIX: &str = "display.";
/// The keys of a display that can name a file.
const FILE_KEYS: [&str; 4] = ["warp", "blend", "black_level", "viewport"];

/// A key of a display that the page offers.
#[derive(Serialize)]
pub struct KnownKey {
    name: &'static str,
    /// All of its values, or else an example.
    values: &'static [&'static str],
}

const SWITCH: &[&str] = &["true", "false"];
pub const KNOWN_KEYS: &[KnownKey] = &[
    KnownKey { name: "eye", values: &["center", "left", "right"] },
    KnownKey { name: "swap_eyes", values: SWITCH },
    KnownKey {
        name: "stereo",
        values: &[
            "off",
            "side_by_side",
            "top_bottom",
            "rows",
            "columns",
            "checkerboard",
            "anaglyph",
            "amber_blue",
            "sequential",
            "quad_buffer",
        ],
    },
    KnownKey { name: "size", values: &["[1920, 1080]"] },
    KnownKey { name: "resolution", values: &["[1920, 1080]"] },
    KnownKey { name: "monitor", values: &["DP-1"] },
    KnownKey { name: "position", values: &["[0, 0]"] },
    KnownKey { name: "gain", values: &["[1.0, 0.95, 0.9]"] },
    KnownKey { name: "gamma", values: &["2.2"] },
    KnownKey { name: "black", values: &["0.002"] },
    KnownKey { name: "blend_overlaps", values: SWITCH },
    KnownKey { name: "rotate", values: &["0", "90", "180", "270"] },
    KnownKey { name: "mirror", values: &["none", "x", "y", "both"] },
    KnownKey { name: "tile", values: &["[0.0, 0.0, 0.5, 1.0]"] },
    KnownKey {
        name: "screen",
        values: &["{ lower_left = [-1, 1, -2], lower_right = [0, 1, -2], upper_left = [-1, 2, -2] }"],
    },
];

#[derive(Debug, thiserror::Error)]
pub enum ParameterError {
    #[error("{0}")]
    BadName(String),
    #[error("the host \"*\" is Cyclorama's own")]
    ReservedHost,
    #[error("\"{0}\" can name any file, so only \"cyclorama set\" may change it")]
    NamesFile(String),
    #[error("there is no host \"{host}\"; the hosts are {}", quoted(known))]
    UnknownHost { host: String, known: Vec<String> },
    #[error("the site has no display \"{display}\"; its displays are {}", quoted(known))]
    UnknownDisplay { display: String, known: Vec<String> },
    #[error("display \"{display}\" is on host \"{right}\", not on \"{given}\"")]
    OtherHost { display: String, given: String, right: String },
    #[error("no display reads the group \"{group}\"; did you mean \"{DISPLAY_PREFIX}{display}\"?")]
    MistypedGroup { group: String, display: String },
    #[error("there is no such parameter to remove")]
    NotStored,
    #[error(transparent)]
    BadValue(#[from] SiteError),
}

fn quoted(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("\"{name}\""))).join(", ")
}

#[derive(Serialize)]
pub struct DisplayOnHost {
    name: String,
    host: String,
}

/// The site, and the store as it is now.
pub struct Parameters {
    site: Site,
    pub displays: Vec<DisplayOnHost>,
    /// The hosts that the site or the hub knows.
    pub hosts: BTreeSet<String>,
    pub stored: Vec<Parameter>,
}

impl Parameters {
    /// Nodes that name no host are on `own_host`.
    pub fn new(site: Site, own_host: &str, daemons: Vec<String>, stored: Vec<Parameter>) -> Self {
        let host_of = |node: usize| site.nodes[node].host.as_deref().unwrap_or(own_host).to_owned();
        let displays = site.displays.iter().map(|it| DisplayOnHost { name: it.name.clone(), host: host_of(it.node) });
        let displays = displays.collect();
        let hosts = (0..site.nodes.len()).map(host_of).chain(daemons).collect();
        Self { site, displays, hosts, stored }
    }

    /// The stored parameter that `change` would replace or remove.
    pub fn replaced_by(&self, change: &Parameter) -> Option<&Parameter> {
        self.stored.iter().find(|stored| is_same_key(stored, change))
    }

    /// Refuses a change that no show would notice, or that would keep shows from starting.
    pub fn check_change(&self, change: &Parameter) -> Result<(), ParameterError> {
        for name in [&change.host, &change.group, &change.key] {
            crate::manage::parse_name(name).map_err(ParameterError::BadName)?;
        }
        if change.host == "*" {
            return Err(ParameterError::ReservedHost);
        }
        if change.value.is_some() {
            if is_for_display(change) && FILE_KEYS.contains(&change.key.as_str()) {
                return Err(ParameterError::NamesFile(change.key.clone()));
            }
            self.check_address(change)?;
        } else if self.replaced_by(change).is_none() {
            return Err(ParameterError::NotStored);
        }

        let others = self.stored.iter().filter(|stored| !is_same_key(stored, change));
        let Err(error) = self.try_on_site(others.chain([change])) else { return Ok(()) };
        // Where several stored values are wrong, they can be mended one at a time.
        if self.try_on_site(&self.stored).is_err() {
            return Ok(self.try_on_site([change])?);
        }
        Err(error.into())
    }

    /// Why a stored parameter of a display has no effect on this site, or keeps its shows from starting.
    pub fn problem(&self, parameter: &Parameter) -> Option<ParameterError> {
        if !is_for_display(parameter) {
            return None;
        }
        if let Err(error) = self.check_address(parameter) {
            return Some(error);
        }
        let is_sibling = |other: &&Parameter| other.host == parameter.host && other.group == parameter.group;
        // A value may be right only together with the others of its display.
        self.try_on_site(self.stored.iter().filter(is_sibling)).err()?;
        self.try_on_site([parameter]).err().map(Into::into)
    }

    /// Whether a display of the site reads this parameter.
    pub fn applies(&self, parameter: &Parameter) -> bool {
        self.displays.iter().any(|display| is_for(parameter, display))
    }

    fn check_address(&self, Parameter { host, group, .. }: &Parameter) -> Result<(), ParameterError> {
        if !self.hosts.contains(host) {
            return Err(ParameterError::UnknownHost { host: host.clone(), known: Vec::from_iter(self.hosts.clone()) });
        }
        let Some(name) = group.strip_prefix(DISPLAY_PREFIX) else {
            let last_word = group.rsplit(['.', ' ', ':', '/']).next().unwrap_or_default();
            return match self.displays.iter().find(|display| display.name.eq_ignore_ascii_case(last_word)) {
                Some(meant) => Err(ParameterError::MistypedGroup { group: group.clone(), display: meant.name.clone() }),
                None => Ok(()),
            };
        };
        match self.displays.iter().find(|display| display.name == name) {
            Some(display) if display.host == *host => Ok(()),
            Some(display) => Err(ParameterError::OtherHost {
                display: name.to_owned(),
                given: host.clone(),
                right: display.host.clone(),
            }),
            None => Err(ParameterError::UnknownDisplay {
                display: name.to_owned(),
                known: self.displays.iter().map(|display| display.name.clone()).collect(),
            }),
        }
    }

    /// Overrides the displays of a copy of the site, as a show does when it starts.
    fn try_on_site<'a>(&self, parameters: impl IntoIterator<Item = &'a Parameter>) -> Result<(), SiteError> {
        let mut parameters = Vec::from_iter(parameters);
        parameters.sort_by_key(|parameter| &parameter.key);
        let mut site = self.site.clone();
        for display in &self.displays {
            let own = parameters.iter().filter(|parameter| is_for(parameter, display));
            let keys = Vec::from_iter(own.filter_map(|it| Some((it.key.clone(), it.value.clone()?))));
            if !keys.is_empty() {
                site.override_display(&display.name, &keys)?;
            }
        }
        Ok(())
    }
}

pub fn is_for_display(parameter: &Parameter) -> bool {
    parameter.group.starts_with(DISPLAY_PREFIX)
}

fn is_for(parameter: &Parameter, display: &DisplayOnHost) -> bool {
    parameter.host == display.host && parameter.group.strip_prefix(DISPLAY_PREFIX) == Some(&display.name)
}

pub fn is_same_key(one: &Parameter, other: &Parameter) -> bool {
    one.host == other.host && one.group == other.group && one.key == other.key
}
