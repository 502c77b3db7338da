//! Running the tests. They are built in the release profile, since preparing models is many times slower without
//! optimisation.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Result, ensure};
use cyclorama_testbed::gpu::{MockGpu, Settings};

use crate::{cargo, packages, python, run};

/// The modules whose tests draw pictures and compare them.
const PICTURE_TESTS: &[&str] = &[
    "applications::",
    "correct::",
    "cues::",
    "display_clock::",
    "effects::",
    "failure::",
    "fidelity::",
    "films::looks::",
    "graph::",
    "hosts::shows::",
    "items::",
    "labels::",
    "lighting::",
    "models::",
    "operators::",
    "painter::",
    "pane::",
    "pictures::",
    "pieces::",
    "projectors::",
    "pyramids::",
    "research::",
    "rooms::",
    "scenes::",
    "shapes::",
    "splits::",
    "steady::",
    "transfer::",
    "volumes::",
    "windows::",
];

pub fn all(filter: &[String]) -> Result<()> {
    prepare()?;
    let rust = run(rust_tests().args(filter));
    let validated = if filter.is_empty() { test_on_validated_gpu(PICTURE_TESTS) } else { Ok(()) };
    let python = python::test(filter.first().filter(|word| !word.starts_with('-')));
    rust.and(validated).and(python)
}

pub fn validate(filters: &[String]) -> Result<()> {
    prepare()?;
    let filters: Vec<&str> = filters.iter().map(String::as_str).collect();
    test_on_validated_gpu(if filters.is_empty() { PICTURE_TESTS } else { &filters })
}

fn prepare() -> Result<()> {
    packages::provide(packages::TO_RUN.iter().chain(&packages::FOR_WINDOWS).chain(&packages::TO_TEST))?;
    packages::provide_ifc_converter()?;
    run(cargo("build").arg("--examples"))
}

fn rust_tests() -> Command {
    let mut command = cargo("test");
    command.args(["--no-fail-fast", "--lib", "--test", "*"]);
    command
}

/// Some work is done differently on the software driver, so a machine without a GPU would never run the other way. That
/// driver also forgives most misuse of Vulkan, which a GPU's would not.
fn test_on_validated_gpu(filters: &[&str]) -> Result<()> {
    eprintln!("The tests of pictures, on the mock of a discrete GPU and under the Vulkan validation layers");
    let gpu = MockGpu::validated(Settings::default());
    let tests = run(gpu.apply(rust_tests().arg("--").args(filters)));

    let errors = gpu.validation_errors();
    let mut errors_by_rule: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for error in &errors {
        errors_by_rule.entry(broken_rule(error)).or_default().push(error);
    }
    for errors in errors_by_rule.values() {
        eprintln!("\nReported {} times, first as:\n{}", errors.len(), errors[0]);
    }
    let rules: Vec<&str> = errors_by_rule.into_keys().collect();
    ensure!(rules.is_empty(), "the validation layers report errors: {}", rules.join(", "));
    tests
}

/// Returns the id of the rule, which an error gives in its first square brackets.
fn broken_rule(error: &str) -> &str {
    error.split(['[', ']']).nth(1).unwrap_or(error).trim()
}
