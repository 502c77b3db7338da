//! Input devices and GPUs.

use std::path::Path;

/// Where the kernel says which device each node of /dev/input belongs to.
const INPUT_CLASS: &str = "/sys/class/input";

/// Whether two paths, such as /dev/input/js0 and /dev/input/event7 or links to them, name one device.
pub fn is_same_input_device(one: &Path, other: &Path) -> bool {
    same_device(INPUT_CLASS.as_ref(), one, other)
}

fn same_device(input_class: &Path, one: &Path, other: &Path) -> bool {
    let device =
        |node: &Path| input_class.join(node.canonicalize().ok()?.file_name()?).join("device").canonicalize().ok();
    one == other || device(one).is_some_and(|one| Some(one) == device(other))
}

/// Whether this machine has a GPU that might decode video.
pub fn has_video_hardware() -> bool {
    let is_render_node = |entry: std::fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"renderD");
    Path::new("/dev/nvidiactl").exists()
        || Path::new("/dev/dri").read_dir().into_iter().flatten().flatten().any(is_render_node)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_joystick_node_and_a_link_to_it_name_their_devices_event_node() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for (node, device) in [("js1", "input9"), ("event7", "input9"), ("event3", "input4")] {
            fs::write(path(node), "").unwrap();
            fs::create_dir_all(path(device)).unwrap();
            fs::create_dir_all(path("class").join(node)).unwrap();
            symlink(path(device), path("class").join(node).join("device")).unwrap();
        }
        symlink("js1", path("pad-joystick")).unwrap();
        let is_same = |one: &str, other: &str| same_device(&path("class"), &path(one), &path(other));
        assert!(is_same("js1", "event7") && is_same("pad-joystick", "event7"));
        assert!(!is_same("js1", "event3") && !is_same("js2", "event8"));
    }
}
