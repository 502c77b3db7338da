//! What a steady frame asks of its GPU.
