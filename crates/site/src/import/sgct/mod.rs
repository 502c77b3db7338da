//! SGCT's and OpenSpace's configurations. The JSON and the older XML differ in little but their names.

mod mirroring;
mod projections;
mod users;
mod windows;

use glam::DVec3;

use self::users::{Users, rotation};
use self::windows::Windows;
use super::draft::Draft;
use super::syntax::{Entry, Result};

/// A few defaults changed along with the syntax.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Xml,
    Json,
}

pub fn read(cluster: &Entry, draft: &mut Draft) -> Result<()> {
    let dialect = if cluster.is("Cluster") { Dialect::Xml } else { Dialect::Json };
    cluster.skip("version|meta|generator|masterAddress");
    if let Some(display) = cluster.get("settings").and_then(|settings| settings.get("display")) {
        draft.site.vsync = display.number_or("swapInterval", 1.0)? != 0.0;
    }
    if let Some(scene) = cluster.get("scene") {
        let scale = scene.get("scale").map_or(Ok(1.0), |scale| scale.get("value").unwrap_or(scale).number())?;
        if !rotation(scene)?.is_near_identity()
            || scene.vector_or("offset", DVec3::ZERO)? != DVec3::ZERO
            || scale != 1.0
        {
            draft.notes.leave(scene);
            draft
                .notes
                .warn(scene, "the scene's turn, offset and scale are not carried over: navigation places the scene");
        }
    }
    let users = Users::read(cluster, dialect, draft)?;
    for entry in cluster.all("nodes|Node") {
        entry.skip("port|type");
        draft.site.present_barrier |= entry.flag_or("swapLock", false)?;
        let node = draft.node(entry, entry.word("name"), entry.word("address|ip"), None)?;
        Windows::of(entry, dialect, &users, draft)?.add_displays(node, draft)?;
    }
    Ok(())
}
