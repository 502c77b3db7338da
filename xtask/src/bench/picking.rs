//! Ray casts on the processor, which a program of their own measures.

use anyhow::Result;

use super::lab::Lab;
use crate::cargo;

pub fn picking(_: &Lab) -> Result<()> {
    crate::run(cargo("test").args(["--quiet", "--bench", "picking"]))
}
