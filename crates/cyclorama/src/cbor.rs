//! Values as CBOR, the encoding of all that passes between the processes of a show.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::error::Error;

pub(crate) fn encode(value: &impl Serialize) -> Result<ByteBuf, Error> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)?;
    Ok(ByteBuf::from(bytes))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    Ok(ciborium::from_reader(bytes)?)
}
