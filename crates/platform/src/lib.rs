//! Every call and path of Cyclorama's that only Linux or glibc has, each under a name that says what it is for. A port
//! to another system begins here. Calls that every Unix has are made where they are needed.
//!
//! This crate serves the `cyclorama` library and command. Its interface may change in any release.

#![cfg_attr(not(test), warn(unused_crate_dependencies))]

mod allocator;
mod devices;
mod files;
mod process;
mod rendezvous;
mod shared_memory;
mod sound_card;

pub use allocator::{fit_allocator_to_address_space, keep_freed_memory, map_large_blocks, release_freed_memory};
pub use devices::{has_video_hardware, is_same_input_device};
pub use files::{
    bulk_channel, copy_access_list, descriptor_path, is_descriptor_path, link_descriptor, memory_file,
    own_descriptor_path, unnamed_file_in,
};
pub use process::{Priority, end_with_parent, end_with_this_thread, lower_thread_priority, running_program};
pub use rendezvous::Rendezvous;
pub use shared_memory::{SharedMemory, SharedMemoryName, is_of_ended_process};
pub use sound_card::SoundCard;
