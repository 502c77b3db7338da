//! The results, as the report prints them.

use std::fmt;

use super::failure::Failure;

/// The result of one check or measurement.
pub struct Outcome {
    pub name: &'static str,
    pub result: Result<String, Failure>,
}

/// The outcomes of one GPU, or of the desktop.
pub struct Section {
    pub title: String,
    pub outcomes: Vec<Outcome>,
}

impl Section {
    /// Returns the names of the checks that failed.
    pub fn failed(&self) -> impl Iterator<Item = String> {
        let failures = self.outcomes.iter().filter(|outcome| outcome.result.is_err());
        failures.map(|outcome| format!("{} ({})", outcome.name, self.title))
    }
}

impl fmt::Display for Section {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.title)?;
        for Outcome { name, result } in &self.outcomes {
            let (verdict, details) = match result {
                Ok(details) => ("ok", details.clone()),
                Err(failure) => ("FAILED", failure.to_string()),
            };
            let indented = details.replace('\n', "\n      ");
            write!(out, "\n  {name:<19} {verdict:<6} {indented}")?;
        }
        Ok(())
    }
}
