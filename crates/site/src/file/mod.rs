//! Reading and writing the site file.

mod change;
mod people;
mod picture;
mod resolve;
mod syntax;
#[cfg(test)]
mod tests;
mod values;
mod write;

use crate::error::Fault;
use crate::{Site, SiteError};

const VERSION: i64 = 1;

impl Site {
    /// Checks the text of a site file. Errors call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, SiteError> {
        parse(text).map_err(|fault| fault.in_file(name, text))
    }
}

fn parse(text: &str) -> Result<Site, Fault> {
    let version = toml::from_str::<syntax::Versioned>(text)?.version;
    if let Some(other) = version.as_ref().filter(|version| *version.get_ref() != VERSION) {
        let message = format!("this release reads site files of version {VERSION}, not {}", other.get_ref());
        return Err(Fault { span: other.span(), message });
    }
    let site = resolve::site(toml::from_str(text)?)?;
    version.map(|_| site).ok_or(Fault::new(0..0, format!("the file must begin with version = {VERSION}")))
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self { span: error.span().unwrap_or(0..0), message: crate::in_users_words(error.message()) }
    }
}
