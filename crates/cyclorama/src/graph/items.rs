//! The assets that a graph's items show.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use cyclorama_assets::NamedPart;
use cyclorama_content::{AssetId, Description, Partition, PrepareFailure, ShownField, check_counts, kind_name};
use cyclorama_scene::{Edit, EditError, Entry, Id, Item, Node, Reading, Source, Tree};

use super::batch::{Batch, Touched};
use crate::delivery::{Asset, StepEdits, beside_frames};
use crate::films::FilmEdits;

#[derive(Default)]
pub(super) struct Items {
    /// The asset of each item that has a source.
    assets: BTreeMap<Id, Arc<Asset>>,
    /// Those of the items that a split by data can divide only if they are alone.
    solitary: BTreeSet<Id>,
    /// Those that show films or live pictures.
    films: BTreeSet<Id>,
    /// Those that have time steps.
    stepped: BTreeSet<Id>,
}

/// The asset of each item that some edits have added or set.
type Resolved = BTreeMap<Id, Option<Arc<Asset>>>;

impl Items {
    /// Prepares what the items among `touched` show now, and notes that in `batch`. An error changes nothing. `in_show` is
    /// whether frames go on meanwhile.
    pub fn follow(
        &mut self,
        tree: &mut Tree,
        touched: &Touched,
        in_show: bool,
        batch: &mut Batch,
    ) -> Result<(), EditError> {
        let resolved = self.resolve(tree, touched, in_show)?;
        check_animations(tree, &resolved)?;
        let is_item = |id| tree.get(id).is_ok_and(|entry| matches!(entry.node, Node::Item(_) | Node::Model { .. }));
        let is_new = |id: &Id, asset: &Arc<Asset>| self.assets.get(id).is_none_or(|known| known.id != asset.id);
        if let Some((&id, _)) =
            resolved.iter().rfind(|(id, asset)| asset.as_ref().is_some_and(|asset| is_new(id, asset)))
        {
            let others = self.assets.iter().filter(|&(&id, _)| !resolved.contains_key(&id) && is_item(id));
            let all = others.map(|(_, asset)| asset).chain(resolved.values().flatten());
            check_counts(all.map(|asset| &asset.prepared.description)).map_err(|error| refusal(tree, id, error))?;
        }

        if touched.has_removal {
            for id in Vec::from_iter(self.assets.keys().copied().filter(|&id| !is_item(id))) {
                batch.earlier_assets.push((id, self.replace(id, None)));
            }
        }
        for (id, asset) in resolved {
            batch.update.bindings.push((id, asset.as_ref().map(|asset| asset.binding())));
            batch.earlier_assets.push((id, self.replace(id, asset.clone())));
            let Some(asset) = asset else { continue };
            let has_other_asset = |item: &Item| Asset::of_loaded(item).is_some_and(|own| !Arc::ptr_eq(&own, &asset));
            // An array has served its purpose, a live source must not be opened again, and loaded data may have another field.
            if let Ok(Entry { node: Node::Item(item), .. }) = tree.get(id)
                && item.source.as_ref().is_some_and(|source| {
                    source.is_array() || matches!(source, Source::Live(_)) || has_other_asset(item)
                })
            {
                let node = item.with_source(Some(asset.as_source())).into();
                batch.undo.extend(tree.apply(&[Edit::Set { id, node }]).expect("only its source has changed"));
            }
            batch.assets.push(asset);
        }
        Ok(())
    }

    fn resolve(&self, tree: &Tree, touched: &Touched, in_show: bool) -> Result<Resolved, EditError> {
        let mut resolved = Resolved::new();
        let mut unprepared = Vec::new();
        for entry in touched.replaced.iter().filter_map(|&id| tree.get(id).ok()) {
            let Some(item) = entry.node.as_item() else { continue };
            // An item that is only set keeps its data. One that is added reads its file as that is now.
            let is_same_file = |known: &&Arc<Asset>| {
                matches!(entry.node, Node::Item(_))
                    && !touched.added.contains(&entry.id)
                    && item.path().is_some_and(|path| known.path.as_deref() == Some(path))
                    && (known.reading == item.reading || known.differs_only_in_field(&item.reading))
            };
            match Asset::of_loaded(&item).or_else(|| self.assets.get(&entry.id).filter(is_same_file).cloned()) {
                Some(asset) if asset.differs_only_in_field(&item.reading) => {
                    let asset = asset.with_field(item.reading.field.clone()).map_err(|cause| entry.invalid(cause))?;
                    resolved.insert(entry.id, Some(asset));
                }
                Some(asset) if asset.reading != item.reading => {
                    return Err(
                        entry.invalid("it is loaded already, so it can be read otherwise only from a file or an array")
                    );
                }
                None if item.source.is_some() => unprepared.push((entry, item)),
                known => drop(resolved.insert(entry.id, known)),
            }
        }
        if unprepared.is_empty() {
            return Ok(resolved);
        }

        let items = Vec::from_iter(unprepared.iter().map(|(_, item)| &**item));
        let prepare = || self.prepare(&items);
        let assets = if in_show { beside_frames(prepare) } else { prepare() };
        let assets = assets.map_err(|failure| unprepared[failure.item].0.invalid(failure.cause))?;
        resolved.extend(unprepared.iter().zip(assets).map(|((entry, _), asset)| (entry.id, Some(asset))));
        Ok(resolved)
    }

    /// Items that show the same file share one asset, which is prepared once and has one descriptor. Films do not, so that
    /// each has a clock of its own.
    fn prepare(&self, items: &[&Item]) -> Result<Vec<Arc<Asset>>, PrepareFailure> {
        let mut by_path = HashMap::<_, Vec<usize>>::new();
        let mut first_like = |index: usize| {
            let Some(path) = items[index].path().filter(|_| kind_name(items[index]) != "film") else { return index };
            let firsts = by_path.entry(path).or_default();
            firsts.iter().copied().find(|&first| items[first].reading == items[index].reading).unwrap_or_else(|| {
                firsts.push(index);
                index
            })
        };
        let firsts = Vec::from_iter((0..items.len()).map(&mut first_like));
        let distinct = Vec::from_iter((0..items.len()).filter(|&index| firsts[index] == index));

        let prepared = Asset::prepare_all(&Vec::from_iter(distinct.iter().map(|&index| items[index])), &|_, _| ());
        let prepared = prepared.map_err(|failure| PrepareFailure { item: distinct[failure.item], ..failure })?;
        let shown = HashMap::<_, _>::from_iter(self.assets.values().map(|asset| (asset.id, asset)));
        let mut assets = HashMap::new();
        for (index, asset) in distinct.into_iter().zip(prepared) {
            asset.log_warnings();
            let is_alike = |known: &Arc<Asset>| known.path == asset.path && known.reading == asset.reading;
            let known = shown.get(&asset.id).copied().filter(|known| is_alike(known) && !known.has_failed());
            assets.insert(index, known.cloned().unwrap_or(asset));
        }
        Ok(firsts.iter().map(|first| assets[first].clone()).collect())
    }

    /// Gives an item another asset, and returns the one that it had.
    pub fn replace(&mut self, id: Id, asset: Option<Arc<Asset>>) -> Option<Arc<Asset>> {
        self.solitary.remove(&id);
        self.films.remove(&id);
        self.stepped.remove(&id);
        let Some(asset) = asset else { return self.assets.remove(&id) };
        if asset.binding().partition == Partition::Brightest {
            self.solitary.insert(id);
        }
        if asset.prepared.frames.is_some() {
            self.films.insert(id);
        }
        if asset.prepared.steps.is_some() {
            self.stepped.insert(id);
        }
        self.assets.insert(id, asset)
    }

    /// What is known of an item's asset.
    pub fn description(&self, id: Id) -> Option<&Description> {
        Some(&self.assets.get(&id)?.prepared.description)
    }

    /// The named parts of an item's model.
    pub fn part_tree(&self, id: Id) -> &[NamedPart] {
        self.assets.get(&id).map_or(&[], |asset| &asset.prepared.part_tree)
    }

    /// The file that an item's asset was read from.
    pub fn path(&self, id: Id) -> Option<&Path> {
        self.assets.get(&id)?.path.as_deref()
    }

    /// Whether it has an item that a split by data can divide only if it is alone.
    pub fn has_solitary(&self) -> bool {
        !self.solitary.is_empty()
    }

    /// A field, with what all items that show one of its name have of it.
    pub fn in_all_items(&self, field: &ShownField) -> ShownField {
        let mut common = field.clone();
        let others = self.assets.values().filter_map(|asset| asset.prepared.description.field.as_ref());
        others.filter(|other| other.name == field.name).for_each(|other| common.widen(other));
        common
    }

    /// What edits that have been made mean for the items that have time steps.
    pub fn step_edits(&self, tree: &Tree, edits: &[Edit]) -> StepEdits {
        let playing = |&id: &Id| Some((id, self.assets[&id].clone(), tree.get(id).ok()?.node.as_item()?.playback));
        let seek = |edit: &Edit| match *edit {
            Edit::Seek { id, seconds } => Some((id, seconds)),
            _ => None,
        };
        StepEdits {
            playing: Some(self.stepped.iter().filter_map(playing).collect()),
            seeks: edits.iter().filter_map(seek).collect(),
        }
    }

    /// The film or the live source that an item shows.
    pub fn film(&self, id: Id) -> Option<AssetId> {
        Some(self.assets.get(self.films.get(&id)?)?.id)
    }

    /// The seconds that an item's film or time steps last.
    pub fn duration(&self, id: Id) -> Option<f64> {
        self.assets.get(&id)?.duration()
    }

    /// What edits that have been made mean for the films.
    pub fn film_edits(&self, tree: &Tree, edits: &[Edit]) -> FilmEdits {
        let playback = |&id: &Id| Some((self.film(id)?, tree.get(id).ok()?.node.as_item()?.playback));
        let seek = |edit: &Edit| match *edit {
            Edit::Seek { id, seconds } => Some((self.film(id)?, seconds)),
            _ => None,
        };
        FilmEdits {
            playing: Some(self.films.iter().filter_map(playback).collect()),
            seeks: edits.iter().filter_map(seek).collect(),
        }
    }

    /// Fails if a split by data could not divide the tree, with all of its nodes shown.
    pub fn check_divisible(&self, tree: &Tree) -> Result<(), EditError> {
        let Some(&solitary) = self.solitary.first() else { return Ok(()) };
        let draws = |entry: &Entry| {
            self.assets.contains_key(&entry.id) || entry.node.as_label().is_some() || tree.drawn(entry) > 0
        };
        if tree.subtree(Id::ROOT).any(|entry| entry.id != solitary && draws(entry)) {
            return Err(refusal(tree, solitary, Partition::ONLY_ALONE));
        }
        Ok(())
    }

    /// The asset of each item that has a source.
    pub fn assets(&self) -> impl Iterator<Item = (Id, &Arc<Asset>)> {
        self.assets.iter().map(|(&id, asset)| (id, asset))
    }

    /// Whether any item that has a source has units too, of its own or from its file.
    pub fn any_has_units(&self, tree: &Tree) -> bool {
        let mut entries = self.assets.keys().filter_map(|&id| tree.get(id).ok());
        entries.any(|entry| matches!(&*self.as_shown(entry), Node::Item(item) if item.units.is_some()))
    }

    /// A node as the site's nodes have it.
    pub fn as_shown<'a>(&self, entry: &'a Entry) -> Cow<'a, Node> {
        let Node::Item(item) = &entry.node else { return Cow::Borrowed(&entry.node) };
        let mut item = item.with_source(None);
        self.strip(entry.id, &mut item);
        Cow::Owned(item.into())
    }

    /// Makes an item what nodes are sent: it has no source, and has its file's anchor, units and up axis.
    pub fn strip(&self, id: Id, item: &mut Item) {
        item.source = None;
        item.reading = Reading::default();
        if let Some(asset) = self.assets.get(&id) {
            let description = &asset.prepared.description;
            item.fixed_to = item.fixed_to.or(description.anchor);
            item.units = item.units.or(description.metadata.units);
            item.up = item.up.or(description.metadata.up);
        }
    }
}

/// Fails if an item chooses an animation that its model does not have.
fn check_animations(tree: &Tree, resolved: &Resolved) -> Result<(), EditError> {
    for (&id, asset) in resolved {
        let description = asset.as_ref().map(|asset| &asset.prepared.description);
        if let Ok(entry @ Entry { node: Node::Item(item), .. }) = tree.get(id)
            && let Some(model) = description.filter(|description| description.kind == "model")
        {
            item.animation.find(&model.animations).map_err(|cause| entry.invalid(cause))?;
        }
    }
    Ok(())
}

fn refusal(tree: &Tree, id: Id, cause: impl ToString) -> EditError {
    tree.get(id).map_or_else(|unknown| unknown, |entry| entry.invalid(cause))
}
