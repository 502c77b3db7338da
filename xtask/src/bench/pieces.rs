use anyhow::{Result, bail};

use super::lab::Lab;

pub fn pieces(_: &Lab) -> Result<()> {
    bail!("this section is not written yet")
}
