//! The live addresses of `--live`, which are the only ones that the console opens for a browser.

use std::collections::BTreeMap;
use std::str::FromStr;

use cyclorama_media::LiveAddress;

/// One value of `--live`.
#[derive(Clone)]
pub struct GivenAddress {
    address: LiveAddress,
    /// As it was written. It may hold a password, so no browser is sent it.
    text: String,
}

impl FromStr for GivenAddress {
    type Err = cyclorama_media::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self { address: text.parse()?, text: text.trim().to_owned() })
    }
}

/// The addresses by their names in the catalogue. Unlike a file's name there, these have no slash.
#[derive(Clone)]
pub struct LiveAddresses(BTreeMap<String, GivenAddress>);

impl LiveAddresses {
    pub fn new(given: &[GivenAddress]) -> Self {
        let mut addresses = BTreeMap::<String, GivenAddress>::new();
        for one in given {
            let mut name = one.address.to_string().replace("://", " ").replace('/', " ").trim().to_owned();
            // Two streams of one camera are told apart by primes.
            while addresses.get(&name).is_some_and(|other| other.address != one.address) {
                name.push('\'');
            }
            addresses.insert(name, one.clone());
        }
        Self(addresses)
    }

    /// Each name, with the whole address.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, given)| (name.as_str(), given.text.as_str()))
    }

    /// Whether that very address was given, with the same path, options and password.
    pub fn contains(&self, address: &LiveAddress) -> bool {
        self.0.values().any(|given| given.address == *address)
    }
}
