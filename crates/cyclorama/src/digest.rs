//! The hash by which the copies of a world are compared.

use serde::Serialize;

/// A hash of a value's CBOR. It is the same on every host.
pub fn digest(value: &impl Serialize) -> u64 {
    let mut hasher = blake3::Hasher::new();
    // A value that cannot be written is reported when it is sent.
    ciborium::into_writer(value, std::io::BufWriter::new(&mut hasher)).ok();
    u64::from_le_bytes(*hasher.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes"))
}
