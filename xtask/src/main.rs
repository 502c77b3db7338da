//! `cargo xtask`: set-up, the demo, the tests, the benchmarks and the packages.

mod bench;
mod d3d9;
mod dist;
mod fuzz;
mod javascript;
mod licences;
mod packages;
mod python;
mod test;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "\
usage: cargo xtask demo [OPTION...]   show a generated scene on two node processes; options go to cyclorama
       cargo xtask test [FILTER]      run the tests, but for the Direct3D drop-in's
       cargo xtask validate [FILTER]  run only the tests of pictures, on the mock GPU under the validation layers
       cargo xtask dist [PART...]     build the packages `deb`, `wheel` and `d3d9` into target/dist
       cargo xtask licences           check those of the crates that we ship
       cargo xtask wheel              build the Python package into target/wheels
       cargo xtask lint-python        run ruff and mypy on it
       cargo xtask lint-js            run eslint and tsc on the console's page
       cargo xtask bench --help       measure the figures of docs/figures.md
       cargo xtask fuzz --help        fuzz the parsers
       cargo xtask d3d9 --help        build and test the Direct3D 9 drop-in";

fn main() -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first() {
        Some((task, rest)) if task == "demo" => demo(rest),
        Some((task, rest)) if task == "test" => test::all(rest),
        Some((task, rest)) if task == "validate" => test::validate(rest),
        Some((task, rest)) if task == "dist" => dist::build(rest),
        Some((task, [])) if task == "licences" => licences::check(),
        Some((task, [])) if task == "wheel" => python::wheel().map(|folder| println!("{}", folder.display())),
        Some((task, [])) if task == "lint-python" => python::lint(),
        Some((task, [])) if task == "lint-js" => javascript::lint(),
        Some((task, rest)) if task == "bench" => bench::run(rest),
        Some((task, rest)) if task == "d3d9" => d3d9::run(rest),
        Some((task, rest)) if task == "fuzz" => fuzz::run(rest),
        _ => bail!(USAGE),
    }
}

fn demo(options: &[String]) -> Result<()> {
    packages::provide(&packages::TO_RUN)?;
    let mut command = Command::new(build_command()?);
    if ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty())) {
        return run(command.arg("view").args(options));
    }
    let out = target().join("demo");
    run(command.args(["render", "--out"]).arg(&out).args(options))?;
    eprintln!("There is no desktop, so the displays' pictures are in {}", out.display());
    Ok(())
}

/// Builds the command as the tests have it. Without an example, Cargo would choose other features and build Zenoh anew.
fn build_command() -> Result<PathBuf> {
    run(cargo("build").args(["--bin", "cyclorama", "--example", "triangle"]))?;
    Ok(target().join("release/cyclorama"))
}

fn cargo(verb: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    // Some build scripts watch these, so inheriting xtask's own would rebuild them after every plain `cargo build`.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command.args([verb, "--release", "--locked"]);
    command
}

fn target() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| "target".into(), PathBuf::from)
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{} failed ({status})", command.get_program().display());
    Ok(())
}

/// What a command that must succeed prints.
fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {name}"))?;
    ensure!(output.status.success(), "{name} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
