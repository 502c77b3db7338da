//! The files of the page, which are built into the program.

pub struct Asset {
    name: &'static str,
    pub text: &'static str,
}

macro_rules! assets {
    ($($name:literal),*) => { [$(Asset { name: $name, text: include_str!(concat!("page/", $name)) }),*] };
}

const ASSETS: &[Asset] = &assets![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "arrange.js",
    "cluster.js",
    "cues.js",
    "displays.js",
    "dom.js",
    "editor.js",
    "files.js",
    "film.js",
    "gestures.js",
    "log.js",
    "look.js",
    "look_draft.js",
    "main.js",
    "marks.js",
    "nodes.js",
    "options.js",
    "panels.js",
    "parameters.js",
    "part_tree.js",
    "parts.js",
    "phase.js",
    "reorder.js",
    "room.js",
    "scenery.js",
    "sections.js",
    "store.js",
    "surfaces.js",
    "token.js",
    "tool_state.js",
    "tools.js",
    "transfer.js",
    "transport.js",
    "viewpoints.js"
];

impl Asset {
    /// The file that the path of a URL names.
    pub fn find(path: &str) -> Option<&'static Self> {
        let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
        ASSETS.iter().find(|asset| asset.name == name)
    }

    pub fn content_type(&self) -> &'static str {
        match self.name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        }
    }
}
