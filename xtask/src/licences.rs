//! The licences of the crates that are built into what we ship.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use spdx::{Expression, Licensee, ParseMode};

use crate::output;

/// These ask only for a notice.
const ALLOWED: [&str; 9] =
    ["Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "CDLA-Permissive-2.0", "ISC", "MIT", "MIT-0", "Unicode-3.0", "Zlib"];
/// The MPL binds this crate's own files only, which we do not change.
const EXCEPTION: (&str, &str) = ("option-ext", "MPL-2.0");
/// The crates that hold built-in fonts and tables, and the licence of those there, which asks only for a notice too.
const BUILT_IN_DATA: [(&str, &str); 4] = [
    ("dejavu", "assets/dejavu-fonts-ttf-2.37/LICENSE"),
    ("hayro-cmap", "assets/LICENSE.txt"),
    ("hayro-font", "assets/LICENSE_FOXIT"),
    ("hayro-interpret", "assets/CGATS_LICENSE.txt"),
];

/// A package of ours, by its manifest, and a platform that it is built for.
pub struct Shipped(&'static str, &'static str);

pub const COMMAND: Shipped = Shipped("crates/cli/Cargo.toml", "host-tuple");
pub const DROP_IN: Shipped = Shipped("crates/d3d9/Cargo.toml", "x86_64-pc-windows-gnu");

#[derive(Default)]
struct Crate {
    name: String,
    version: String,
    licence: String,
    /// Its authors and its repository.
    origin: String,
    folder: PathBuf,
}

impl Shipped {
    fn crates(&self) -> Result<Vec<Crate>> {
        let cargo = |arguments: &str| {
            let mut command = Command::new(env!("CARGO"));
            output(command.args(arguments.split(' ')).args([self.1, "--locked", "--manifest-path", self.0]))
        };
        // The metadata also lists what only tests, or features that are off, would need.
        let tree = cargo("tree --edges normal --prefix none --target")?;
        let built: BTreeSet<Vec<&str>> = tree.lines().map(|line| line.split(' ').take(2).collect()).collect();
        let metadata: Value = serde_json::from_str(&cargo("metadata --format-version 1 --filter-platform")?)?;
        let foreign = metadata["packages"].as_array().into_iter().flatten().filter(|it| !it["source"].is_null());
        let crates = foreign.map(|package| {
            let field = |name: &str| package[name].as_str().unwrap_or_default().to_owned();
            let folder = Path::new(&field("manifest_path")).with_file_name("");
            let origin = package["authors"].as_array().into_iter().flatten().chain([&package["repository"]]);
            let origin = origin.filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
            let version = format!("v{}", field("version"));
            Crate { name: field("name"), version, licence: field("license"), origin, folder }
        });
        Ok(crates.filter(|it| built.contains(&vec![it.name.as_str(), &it.version])).collect())
    }

    /// Our licences, and then each crate's with the texts that it comes with. No text is given twice.
    pub fn notices(&self) -> Result<String> {
        let mut notices =
            String::from("Cyclorama is under the MIT licence or the Apache licence 2.0, as you choose.\n");
        let (mut given, mut texts) = (Vec::new(), String::new());
        let ours = Crate { name: "cyclorama".into(), version: "itself".into(), folder: ".".into(), ..Crate::default() };
        notices.push_str("It contains these crates, whose source is at crates.io.\n\n");
        for it in [ours].into_iter().chain(self.crates()?) {
            write!(notices, "{} {}: {}", it.name, it.version, it.licence)?;
            let mut files = licence_files(&it.folder)?;
            files.extend(
                BUILT_IN_DATA.iter().filter(|(name, _)| it.name == *name).map(|(_, file)| it.folder.join(file)),
            );
            if files.is_empty() {
                write!(notices, " (by {})", it.origin)?;
            }
            for path in files {
                let text = String::from_utf8_lossy(&fs::read(path)?).trim().to_owned();
                let number = given.iter().position(|known| *known == text).unwrap_or(given.len()) + 1;
                if number > given.len() {
                    write!(texts, "\n---- Text {number} ----\n\n{text}\n")?;
                    given.push(text);
                }
                write!(notices, " [text {number}]")?;
            }
            notices.push('\n');
        }
        Ok(notices + &texts)
    }
}

fn licence_files(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let is_licence = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        path.is_file() && ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| name.starts_with(start))
    };
    Ok(folder.read_dir()?.flatten().map(|entry| entry.path()).filter(is_licence).collect())
}

fn is_allowed(name: &str, licence: &str) -> Result<bool> {
    let allowed = ALLOWED.into_iter().chain((name == EXCEPTION.0).then_some(EXCEPTION.1));
    let allowed = allowed.map(Licensee::parse).collect::<Result<Vec<_>, _>>().map_err(anyhow::Error::msg)?;
    let expression = Expression::parse_mode(licence, ParseMode::LAX).map_err(anyhow::Error::msg)?;
    Ok(expression.evaluate(|asked| allowed.iter().any(|licensee| licensee.satisfies(asked))))
}

/// Fails unless every shipped crate can be had under an allowed licence.
pub fn check() -> Result<()> {
    let crates = [COMMAND.crates()?, DROP_IN.crates()?];
    for Crate { name, licence, .. } in crates.iter().flatten() {
        let is_allowed = is_allowed(name, licence).with_context(|| format!("the licence of {name} is unclear"))?;
        ensure!(is_allowed, "{name} is under {licence}; allowed are {}", ALLOWED.join(", "));
    }
    println!("The command's {} crates and the drop-in's {} have allowed licences", crates[0].len(), crates[1].len());
    Ok(())
}
