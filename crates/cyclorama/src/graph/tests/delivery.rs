//! When edits that show an item appear, with the hosts and the nodes' reports made up.

use std::cell::RefCell;

use cyclorama_assets::{Prepared, generate};
use cyclorama_content::AssetId;
use cyclorama_scene::Anchors;
use glam::DAffine3;

use crate::application::{Frame, Renderer};
use crate::delivery::{Deliveries, LoadReport, LoadReports, NodeLoad};
use crate::error::Error;
use crate::graph::*;
use crate::shared::Shares;

struct Show {
    graph: Graph,
    world: Replica,
    shares: RefCell<Shares>,
    deliveries: RefCell<Deliveries>,
    next_frame: u64,
}

impl Show {
    fn new() -> Self {
        let shares = Shares::new(true).into();
        let deliveries = Deliveries::new(None, None).into();
        Self { graph: Graph::default(), world: Replica::default(), shares, deliveries, next_frame: 0 }
    }

    /// Makes a frame, after the one node has said this of the last. Returns how many edits it has.
    fn frame(&mut self, report: LoadReport) -> Result<usize, Error> {
        let number = self.next_frame;
        self.next_frame += 1;
        let load = NodeLoad {
            node: cyclorama_plan::NodeId(0),
            name: "n".into(),
            is_needed: true,
            made_at_seconds: 0.0,
            report,
        };
        self.deliveries.get_mut().reports =
            LoadReports { frame: number.checked_sub(1), by_node: vec![load], has_transfer: false };
        let changes = self.graph.changes(&Frame {
            number,
            seconds: 0.0,
            room_from_scene: DAffine3::IDENTITY,
            inputs: &[],
            room_from_heads: &[],
            wand: None,
            seed: 0,
            anchors: Anchors::of_scene(DAffine3::IDENTITY),
            site: &cyclorama_site::Site::small_wall(),
            scene_units: None,
            shares: &self.shares,
            deliveries: &self.deliveries,
            directions: &RefCell::default(),
            is_steered: false,
            is_live: true,
            is_split_by_data: false,
        })?;
        GraphRenderer::step(&mut self.world, &changes);
        assert_eq!(self.world.refusal, None);
        self.deliveries.get_mut().reclaim(self.shares.get_mut(), Some(number..=number));
        Ok(changes.update.edits.len())
    }

    fn quiet_frame(&mut self) -> usize {
        self.frame(LoadReport::default()).unwrap()
    }

    /// Adds a model, and goes on until the nodes have been told of it.
    fn announce_model(&mut self) -> (Id, AssetId) {
        let model = Prepared::from_model(generate::rock(100, 1), &|_| ()).unwrap();
        let id = self.graph.add(Id::ROOT, "model", LoadedItem::of_model(&model).item.into()).unwrap();
        while self.shares.get_mut().files.is_empty() {
            assert_eq!(self.quiet_frame(), 0);
        }
        assert_eq!(self.quiet_frame(), 0);
        assert!(self.world.assets.is_empty(), "the hosts do not have the file yet");
        let shares = self.shares.get_mut();
        shares.set_delivered(shares.edition());
        assert_eq!(self.quiet_frame(), 0);
        (id, *self.world.assets.keys().next().unwrap())
    }
}

#[test]
fn edits_wait_in_order_behind_an_item_until_every_node_has_opened_it() {
    let mut show = Show::new();
    assert_eq!(show.quiet_frame(), 1);
    let (model, asset) = show.announce_model();
    show.graph.add(model, "later", Node::Room {}).unwrap();
    for _ in 0..3 {
        assert_eq!(show.frame(LoadReport { pending: vec![asset], ..LoadReport::default() }).unwrap(), 0);
    }
    assert_eq!([show.quiet_frame(), show.quiet_frame()], [0, 2]);

    // Moving it waits for nothing.
    let Some(Node::Item(item)) = show.graph.get(model) else { panic!() };
    let mut moved = item.with_source(Some(Source::Unchanged {}));
    moved.opacity = 0.5;
    show.graph.set(model, moved.into()).unwrap();
    assert_eq!(show.quiet_frame(), 1);
    assert_eq!(Vec::from_iter(show.world.scene.assets()), [asset]);

    // Its file is listed for as long as a frame may need it.
    show.graph.remove(model).unwrap();
    assert_eq!([show.quiet_frame(), show.shares.get_mut().files.len()], [1, 1]);
    for _ in 0..3 {
        show.quiet_frame();
    }
    assert!(show.world.assets.is_empty() && show.shares.get_mut().files.is_empty());
}

#[test]
fn an_item_that_a_node_cannot_open_is_an_error_and_takes_back_the_edits_that_waited() {
    let mut show = Show::new();
    show.graph.add(Id::ROOT, "earlier", Label::new("a").into()).unwrap();
    assert_eq!(show.quiet_frame(), 2);
    let digest = GraphRenderer::digest(&show.world);
    let (_, asset) = show.announce_model();
    show.graph.add(Id::ROOT, "later", Label::new("b").into()).unwrap();

    assert_eq!(
        show.frame(LoadReport { failures: vec![(asset, "no room".into())], ..LoadReport::default() }).unwrap(),
        0
    );
    let error = show.frame(LoadReport::default()).unwrap_err();
    assert!(error.is::<LoadError>() && error.to_string().ends_with("n cannot show it: no room"), "{error}");
    assert_eq!(["earlier", "model", "later"].map(|name| show.graph.find(name).is_some()), [true, false, false]);
    assert_eq!(show.quiet_frame(), 0);
    assert!(GraphRenderer::digest(&show.world) == digest && show.world.assets.is_empty());
}

fn maximum_of_array() -> Node {
    let mut item = Item::of(Source::Volume { size: [2; 3], voxels: Voxels::I16([-9, 0, 0, 0, 0, 0, 0, 9].into()) });
    item.reading.maximum = true;
    item.into()
}

#[test]
fn a_split_by_data_refuses_a_maximum_beside_anything_else_whichever_comes_first() {
    let mut graph = Graph::for_running_show(true);
    let label = graph.add(Id::ROOT, "", Label::new("a").into()).unwrap();
    let refusal = graph.add(Id::ROOT, "volume", maximum_of_array()).unwrap_err().to_string();
    assert!(refusal.contains("--split screen") && graph.find("volume").is_none(), "{refusal}");

    graph.remove(label).unwrap();
    let volume = graph.add(Id::ROOT, "", maximum_of_array()).unwrap();
    assert!(graph.add(Id::ROOT, "", Label::new("a").into()).is_err());
    graph.remove(volume).unwrap();
    graph.add(Id::ROOT, "", Label::new("a").into()).unwrap();
}

#[test]
fn an_array_that_is_loaded_still_counts_and_is_shared_by_items_that_are_alike() {
    let mut graph = Graph::default();
    let sources = [(); 2].map(|()| {
        let id = graph.add(Id::ROOT, "", maximum_of_array()).unwrap();
        let Some(Node::Item(item)) = graph.get(id) else { panic!() };
        item.source.clone().unwrap()
    });
    assert!(matches!(sources[0], Source::Loaded(_)) && sources[0].bytes() == 16 && sources[0] == sources[1]);
}
