//! Lists of parts, in which each part stands for all below it too, and the names by which show files hold them.

use std::collections::{BTreeSet, HashMap};

use cyclorama_assets::NamedPart;

use super::markup::WHOLE_ITEM;

/// A part and all above it, from the part upwards.
pub(super) fn lineage(tree: &[NamedPart], part: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(part), |&part| tree.get(part as usize)?.parent)
}

/// The parts that have none above them.
pub(super) fn roots(tree: &[NamedPart]) -> Vec<u32> {
    (0..).zip(tree).filter(|(_, part)| part.parent.is_none()).map(|(index, _)| index).collect()
}

/// The list with a part added. Parts that it makes needless are left out.
pub(super) fn with(tree: &[NamedPart], list: &[u32], part: u32) -> Vec<u32> {
    if lineage(tree, part).any(|above| list.contains(&above)) {
        return list.to_vec();
    }
    let mut parts = outside(tree, list, part);
    parts.insert(part);
    parts.into_iter().collect()
}

/// The list without a part. A listed part above it gives way to the branches beside the way down.
pub(super) fn without(tree: &[NamedPart], list: &[u32], part: u32) -> Vec<u32> {
    let mut parts = outside(tree, list, part);
    let path = Vec::from_iter(lineage(tree, part));
    if let Some(top) = path.iter().rposition(|above| parts.contains(above)) {
        let opened = &path[1..=top];
        let is_branch = |part: &NamedPart| part.parent.is_some_and(|parent| opened.contains(&parent));
        parts.extend((0..).zip(tree).filter(|(_, part)| is_branch(part)).map(|(index, _)| index));
        parts.retain(|listed| !path.contains(listed));
    }
    parts.into_iter().collect()
}

/// Those of the list that are neither `top` nor below it.
fn outside(tree: &[NamedPart], list: &[u32], top: u32) -> BTreeSet<u32> {
    list.iter().copied().filter(|&listed| lineage(tree, listed).all(|above| above != top)).collect()
}

/// The names of a tree's parts.
pub(super) struct Names<'a> {
    tree: &'a [NamedPart],
    /// The parts that have each name, in the tree's order.
    namesakes: HashMap<&'a str, Vec<u32>>,
}

impl<'a> Names<'a> {
    pub fn of(tree: &'a [NamedPart]) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for (index, part) in (0..).zip(tree) {
            namesakes.entry(part.name.as_str()).or_default().push(index);
        }
        Self { tree, namesakes }
    }

    /// A name that stands for this part alone.
    pub fn name(&self, part: u32) -> Option<String> {
        let name = &self.tree.get(part as usize)?.name;
        if !name.is_empty() && name != WHOLE_ITEM && self.find(name) == [part] && split_number(name).is_none() {
            return Some(name.clone());
        }
        let place = self.namesakes[name.as_str()].binary_search(&part).ok()?;
        Some(format!("{name}#{}", place + 1))
    }

    /// The parts that a name stands for.
    pub fn find(&self, name: &str) -> &[u32] {
        let numbered = || {
            let (stem, number) = split_number(name)?;
            self.namesakes.get(stem)?.get(number.checked_sub(1)?..number)
        };
        numbered().or_else(|| Some(self.namesakes.get(name)?)).unwrap_or_default()
    }
}

fn split_number(name: &str) -> Option<(&str, usize)> {
    let (stem, number) = name.rsplit_once('#')?;
    Some((stem, number.parse().ok()?))
}
