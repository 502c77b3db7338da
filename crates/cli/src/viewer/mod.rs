//! The viewer: an ordinary application of the library, which puts files into a scene graph.

mod arrangement;
mod options;

use cyclorama::graph::{Changes, Facing, Graph, GraphRenderer, Id, Label, LoadStatus, LoadedItem, Loading, Replica};
use cyclorama::{Application, Error, Frame, Startup};
use cyclorama_assets::{Prepared, generate};

use self::arrangement::{Arrangement, Role};
pub use self::options::Options;

pub struct Viewer {
    graph: Graph,
    state: State,
}

enum State {
    /// The wall shows a label that says how far the files have come.
    Loading {
        loading: Loading,
        roles: Vec<Role>,
        label: Id,
    },
    /// The scene has been placed for these items, which the next frame shows.
    Placed {
        arrangement: Arrangement,
        label: Id,
    },
    Showing,
}

impl Application for Viewer {
    type Options = Options;
    type Renderer = GraphRenderer;

    fn start(options: Options, startup: &mut Startup) -> Result<(Self, Replica), Error> {
        if options.is_mask() {
            startup.settings.exact = true;
            startup.settings.samples = 1;
            startup.settings.interpolates = false;
        }
        let items = options.items()?;
        let roles = Vec::from_iter(items.iter().map(Role::of));
        let mut graph = Graph::default();
        let mut state = State::Showing;
        if items.is_empty() {
            let arrangement = Arrangement::of(vec![demo(&options, startup)?], &[Role::Object]);
            begin_with(arrangement, &mut graph, startup)?;
        } else {
            let loading = graph.load(items);
            if let Some(loaded) = loading.wait_at_start(startup)? {
                begin_with(Arrangement::of(loaded, &roles), &mut graph, startup)?;
            } else {
                let label = graph.add(Id::ROOT, "", progress_label("").into())?;
                state = State::Loading { loading, roles, label };
            }
        }
        let replica = graph.replica(startup)?.with_mask(options.is_mask()).with_memory_budget(options.memory_budget());
        Ok((Self { graph, state }, replica))
    }

    fn update(&mut self, _: &Replica, frame: &Frame<'_>) -> Result<Changes, Error> {
        self.state = match std::mem::replace(&mut self.state, State::Showing) {
            State::Loading { loading, roles, label } => match loading.status() {
                LoadStatus::Busy { doing, fraction } => {
                    let node = progress_label(&format!("{doing}\n{:.0}%", 100.0 * fraction)).into();
                    if self.graph.get(label) != Some(&node) {
                        self.graph.set(label, node)?;
                    }
                    State::Loading { loading, roles, label }
                }
                LoadStatus::Ready(loaded) => {
                    let arrangement = Arrangement::of(loaded, &roles);
                    frame.reframe(arrangement.bounds, arrangement.bulk, arrangement.placing);
                    State::Placed { arrangement, label }
                }
                LoadStatus::Failed(error) => return Err(error.into()),
            },
            State::Placed { arrangement, label } => {
                self.graph.remove(label)?;
                arrangement.add_to(&mut self.graph)?;
                State::Showing
            }
            State::Showing => State::Showing,
        };
        self.graph.changes(frame)
    }
}

/// Has the first frame show an arrangement.
fn begin_with(arrangement: Arrangement, graph: &mut Graph, startup: &mut Startup) -> Result<(), Error> {
    startup.bounds = arrangement.bounds;
    startup.bulk = arrangement.bulk;
    startup.placing = arrangement.placing;
    Ok(arrangement.add_to(graph)?)
}

fn demo(options: &Options, startup: &Startup) -> Result<LoadedItem, Error> {
    let model = Prepared::from_model(generate::demo(), &|done| startup.progress.show(done.stage, done.fraction))?;
    let mut loaded = LoadedItem::of_model(&model);
    options.style_model(&mut loaded.item);
    Ok(loaded)
}

fn progress_label(text: &str) -> Label {
    let mut label = Label::new(text);
    label.facing = Facing::Wall;
    label.height = 0.12;
    label.color = [200, 200, 200, 255];
    label
}
