//! The assets that a graph's items show.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cyclorama_content::check_counts;
use cyclorama_scene::{Edit, EditError, Entry, Id, Item, Node, Reading, Source, Tree};

use super::batch::Batch;
use super::loading::beside_frames;
use crate::delivery::Asset;

/// The asset of each item that has a source.
#[derive(Default)]
pub(super) struct Items(BTreeMap<Id, Arc<Asset>>);

/// The asset of each item that some edits have added or set.
type Resolved = BTreeMap<Id, Option<Arc<Asset>>>;

impl Items {
    /// Prepares what the items among `touched` show now, and notes that in `batch`. An error changes nothing. `in_show` is
    /// whether frames go on meanwhile.
    pub fn follow(
        &mut self,
        tree: &mut Tree,
        touched: &BTreeSet<Id>,
        has_removal: bool,
        in_show: bool,
        batch: &mut Batch,
    ) -> Result<(), EditError> {
        let resolved = self.resolve(tree, touched, in_show)?;
        let is_item = |id| tree.get(id).is_ok_and(|entry| matches!(entry.node, Node::Item(_) | Node::Model { .. }));
        let is_new = |id: &Id, asset: &Arc<Asset>| self.0.get(id).is_none_or(|known| known.id != asset.id);
        if let Some((&id, _)) =
            resolved.iter().rfind(|(id, asset)| asset.as_ref().is_some_and(|asset| is_new(id, asset)))
        {
            let others = self.0.iter().filter(|&(&id, _)| !resolved.contains_key(&id) && is_item(id));
            let all = others.map(|(_, asset)| asset).chain(resolved.values().flatten());
            check_counts(all.map(|asset| &asset.prepared.description)).map_err(|error| refusal(tree, id, error))?;
        }

        if has_removal {
            let removed = self.0.extract_if(.., |&id, _| !is_item(id));
            batch.earlier_assets.extend(removed.map(|(id, asset)| (id, Some(asset))));
        }
        for (id, asset) in resolved {
            batch.update.bindings.push((id, asset.as_ref().map(|asset| asset.binding())));
            batch.earlier_assets.push((id, self.replace(id, asset.clone())));
            let Some(asset) = asset else { continue };
            // An array has served its purpose.
            if let Ok(Entry { node: Node::Item(item), .. }) = tree.get(id)
                && matches!(item.source, Some(Source::Volume { .. } | Source::Picture { .. }))
            {
                let node = item.with_source(Some(asset.as_source())).into();
                batch.undo.extend(tree.apply(&[Edit::Set { id, node }]).expect("only its source has changed"));
            }
            batch.assets.push(asset);
        }
        Ok(())
    }

    fn resolve(&self, tree: &Tree, touched: &BTreeSet<Id>, in_show: bool) -> Result<Resolved, EditError> {
        let mut resolved = Resolved::new();
        let mut unprepared = Vec::new();
        for entry in touched.iter().filter_map(|&id| tree.get(id).ok()) {
            let Some(item) = entry.node.as_item() else { continue };
            let is_same_file = |known: &&Arc<Asset>| {
                matches!(entry.node, Node::Item(_))
                    && item.path().is_some_and(|path| known.path.as_deref() == Some(path))
                    && known.reading == item.reading
            };
            match Asset::of_loaded(&item).or_else(|| self.0.get(&entry.id).filter(is_same_file).cloned()) {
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
        let prepare = || Asset::prepare_all(&items, &|_, _| ());
        let assets = if in_show { beside_frames(prepare) } else { prepare() };
        let assets = assets.map_err(|failure| unprepared[failure.item].0.invalid(failure.cause))?;
        for ((entry, _), asset) in unprepared.iter().zip(assets) {
            asset.log_warnings();
            resolved.insert(entry.id, Some(asset));
        }
        Ok(resolved)
    }

    /// Gives an item another asset, and returns the one that it had.
    pub fn replace(&mut self, id: Id, asset: Option<Arc<Asset>>) -> Option<Arc<Asset>> {
        match asset {
            Some(asset) => self.0.insert(id, asset),
            None => self.0.remove(&id),
        }
    }

    /// Makes an item what nodes are sent: it has no source, and says what it is fixed to.
    pub fn strip(&self, id: Id, item: &mut Item) {
        item.source = None;
        item.reading = Reading::default();
        item.fixed_to = item.fixed_to.or_else(|| self.0.get(&id)?.prepared.description.anchor);
    }
}

fn refusal(tree: &Tree, id: Id, cause: impl ToString) -> EditError {
    tree.get(id).map_or_else(|unknown| unknown, |entry| entry.invalid(cause))
}
