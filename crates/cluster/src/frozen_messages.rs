//! The messages that pass between releases, frozen at version 1. A show's own need not be: its processes are one build.

use ciborium::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::daemon::{FromDaemon, StreamRequest, ToDaemon};
use crate::hub::{FromHub, ToHub};
use crate::link::encode;
use crate::stream::{Hello, Welcome};

/// Adds a field to every structure. A map of one entry is a variant.
fn widen(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(widen),
        Value::Map(entries) => {
            entries.iter_mut().for_each(|entry| widen(&mut entry.1));
            // Serde's own form of a time takes no further fields.
            let is_ours = entries.len() > 1 && entries[0].0 != "secs_since_epoch".into();
            if is_ours {
                entries.push(("later".into(), Value::Array(vec![1.into()])));
            }
        }
        _ => {}
    }
}

/// Reads a message, and writes it again.
fn rewrite<M: Serialize + DeserializeOwned>(bytes: &[u8]) -> Vec<u8> {
    encode(&ciborium::from_reader::<M, _>(bytes).unwrap()).unwrap()
}

#[test]
fn frozen_messages_read_and_write_alike_also_with_added_fields() {
    for line in include_str!("messages-1.txt").lines() {
        let (kind, hex) = line.split_once(' ').unwrap();
        let bytes: Vec<u8> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        let rewrite = match kind {
            "ToHub" => rewrite::<ToHub>,
            "FromHub" => rewrite::<FromHub>,
            "ToDaemon" => rewrite::<ToDaemon>,
            "Hello" => rewrite::<Hello<StreamRequest>>,
            "Welcome" => rewrite::<Welcome>,
            _ => rewrite::<FromDaemon>,
        };
        let mut wider = ciborium::from_reader(&bytes[..]).unwrap();
        widen(&mut wider);
        assert!(rewrite(&bytes) == bytes && rewrite(&encode(&wider).unwrap()) == bytes, "{line}");
    }
}
