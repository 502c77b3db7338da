//! ParaView's `.pvx`: a `Machine` for each rank of the server.

use glam::{DVec2, DVec3, IVec2};

use super::draft::{Draft, Part, swaps_from_bottom};
use super::syntax::{Entry, Result, excerpt};
use crate::{Choice, Eye, Projection, Screen, Stereo, Tile, Viewer, Window};

const EYE: DVec3 = DVec3::new(0.0, 0.0, 0.5);

pub fn read(root: &Entry, draft: &mut Draft) -> Result<()> {
    let is_server = |process: &&Entry| process.word("Type").is_some_and(|kind| kind.ends_with("server"));
    let has_machines = |process: &&Entry| process.peek("Machine").is_some();
    let processes = || root.all("Process");
    let server = processes().filter(is_server).max_by_key(|process| {
        (has_machines(process), process.word("Type") == Some("server"), process.word("Type") == Some("render-server"))
    });
    let server = server.or(processes().last()).unwrap_or(root);
    let separation = server.get("EyeSeparation").map_or(Ok(0.065), |entry| entry.number_or("Value", 0.065))?;
    let own: Vec<&Entry> = server.all("IndependentViewers").flat_map(|list| list.all("Viewer")).take(256).collect();

    for (rank, machine) in server.all("Machine").enumerate() {
        if rank == 1 {
            draft
                .notes
                .warn(machine, "MPI chooses ParaView's hosts, so every node is on this machine until you name them");
        }
        let id = machine.index("ViewerId")?.unwrap_or(0);
        let mut viewer = Viewer { position: EYE, eye_separation: separation, ..Viewer::default() };
        for entry in &own {
            if entry.index("Id")? == Some(id) {
                viewer.eye_separation = entry.number_or("EyeSeparation", separation)?;
            }
        }
        let viewer = draft.viewer(machine, viewer)?;
        let node = draft.node(machine, machine.word("Name"), None, None)?;
        let variables = machine.word("Environment").unwrap_or_default();
        let desktop = variables.split([' ', ';']).find_map(|variable| variable.strip_prefix("DISPLAY="));
        // A host before the colon is the machine itself.
        draft.site.nodes[node].desktop = desktop.and_then(|name| name.rfind(':').map(|colon| name[colon..].into()));

        let (size, window) = match machine.get("Geometry") {
            Some(written) => geometry(written)?,
            None => (draft.assume_monitor(machine), Window::Monitor(Choice::Number(0))),
        };
        let mut display = draft.display(machine, None, node, size)?;
        let mut part = Part::new(machine, Tile::WHOLE, screen(machine, draft)?.map(Projection::Flat), viewer);
        display.window = window;
        if let Some(kind) = machine.get("StereoType") {
            (display.stereo, part.viewport.eye) = stereo(kind, draft);
            display.swap_eyes = swaps_from_bottom(&display);
        }
        draft.add(machine, display, vec![part])?;
    }
    Ok(())
}

/// X11's `WxH+X+Y`.
fn geometry(written: &Entry) -> Result<(DVec2, Window)> {
    let text = written.text().to_ascii_lowercase().replace("+-", "-").replace('-', "+-");
    let numbers: Option<Vec<i32>> = text.split(['x', '+']).map(|number| number.trim().parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[width, height]) => Ok((IVec2::new(width, height).as_dvec2(), Window::At(IVec2::ZERO))),
        Some(&[width, height, x, y]) => Ok((IVec2::new(width, height).as_dvec2(), Window::At(IVec2::new(x, y)))),
        _ => Err(written.fault(format!("\"Geometry\" is such as 1920x1080+0+0, not \"{}\"", excerpt(written.text())))),
    }
}

fn screen(machine: &Entry, draft: &mut Draft) -> Result<Option<Screen>> {
    let names = ["LowerLeft", "LowerRight", "UpperRight"];
    let [Some(lower_left), Some(lower_right), Some(upper_right)] = names.map(|name| machine.peek(name)) else {
        return Ok(None);
    };
    let (lower_left, lower_right) = (corner(lower_left, draft)?, corner(lower_right, draft)?);
    Ok(Some(Screen { lower_left, lower_right, upper_left: lower_left + corner(upper_right, draft)? - lower_right }))
}

fn corner(written: &Entry, draft: &mut Draft) -> Result<DVec3> {
    written.take().numbers().map(DVec3::from).or_else(|fault| {
        // ParaView stops reading at the slash of `0/05`, which one of its own examples has.
        let (read, rest) = written.text().split_once('/').unwrap_or_default();
        match Entry::new("", 0..0, read).numbers().map(DVec3::from) {
            Ok(point) if !rest.contains(char::is_whitespace) => {
                let typed = excerpt(written.text());
                draft
                    .notes
                    .warn(written, format!("\"{typed}\" is read as {point}, as ParaView does; is it a typing error?"));
                Ok(point)
            }
            _ => Err(fault),
        }
    })
}

fn stereo(kind: &Entry, draft: &mut Draft) -> (Stereo, Eye) {
    let packing = match kind.text().to_ascii_lowercase().as_str() {
        "left" => return (Stereo::Off, Eye::Left),
        "right" => return (Stereo::Off, Eye::Right),
        "" | "none" => Stereo::Off,
        "crystal eyes" => Stereo::QuadBuffer,
        "red-blue" | "anaglyph" => Stereo::Anaglyph,
        "interlaced" => Stereo::Rows,
        "dresden" => Stereo::Columns,
        "checkerboard" => Stereo::Checkerboard,
        "splitviewporthorizontal" => Stereo::SideBySide,
        _ => {
            let name = excerpt(kind.text());
            draft.notes.warn(kind, format!("the unknown StereoType \"{name}\" is ignored, as ParaView does"));
            Stereo::Off
        }
    };
    (packing, Eye::Center)
}
