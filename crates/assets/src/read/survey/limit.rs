//! How much a survey may ask for. docs/surveys.md lists the numbers that a real file might reach.

use crate::read::error::{Cause, Result};

pub(super) struct Limit {
    pub what: &'static str,
    pub most: u64,
}

impl Limit {
    pub fn check(&self, count: u64) -> Result<()> {
        if count > self.most { Err(Cause::Limit { what: self.what, count, most: self.most }) } else { Ok(()) }
    }
}
