//! Choosing among a model's animations.

use std::convert::Infallible;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::listing::not_among;
use crate::model::Animation;

/// Which of a model's animations play.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AnimationChoice {
    /// The first that moves anything.
    #[default]
    First,
    /// None, so that the model rests.
    None,
    /// All at once. Each repeats after its own length, and where two move the same thing, the later one counts.
    All,
    /// The one at this place in the file, from 1.
    Number(u32),
    /// The first of this name.
    Name(String),
}

impl AnimationChoice {
    /// Whether it is the choice that an item has unless it says otherwise.
    pub fn is_default(&self) -> bool {
        *self == Self::First
    }

    /// The choice as people write it. The default is not written.
    pub fn to_text(&self) -> Option<String> {
        match self {
            Self::First => None,
            Self::None => Some("none".into()),
            Self::All => Some("all".into()),
            Self::Number(number) => Some(number.to_string()),
            Self::Name(name) => Some(name.clone()),
        }
    }

    /// The places of the animations that play. The error lists those that there are.
    pub fn find(&self, animations: &[Animation]) -> Result<Range<usize>, String> {
        let one = |index: usize| index..index + 1;
        let unknown = |wanted: &str| not_among("animation", wanted, animations.iter().map(|it| it.name.as_str()));
        match self {
            Self::First => Ok(animations.iter().position(Animation::moves_anything).map_or(0..0, one)),
            Self::None => Ok(0..0),
            Self::All => Ok(0..animations.len()),
            &Self::Number(number) if (1..=animations.len()).contains(&(number as usize)) => {
                Ok(one(number as usize - 1))
            }
            Self::Number(number) => Err(unknown(&number.to_string())),
            Self::Name(name) => animations.iter().position(|it| it.name == *name).map(one).ok_or_else(|| unknown(name)),
        }
    }

    /// The next animation that moves anything. After the last the model rests, and then the first plays again.
    #[must_use]
    pub fn next(&self, animations: &[Animation]) -> Self {
        let first_candidate = self.find(animations).unwrap_or_default().end;
        let next = (first_candidate..animations.len()).find(|&index| animations[index].moves_anything());
        next.map_or(Self::None, |index| Self::Number(index as u32 + 1))
    }
}

/// Reads `none`, `all`, a number, or else a name.
impl FromStr for AnimationChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim() {
            "none" => Self::None,
            "all" => Self::All,
            other => other.parse().map_or_else(|_| Self::Name(other.into()), Self::Number),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first moves nothing.
    fn animations() -> [Animation; 3] {
        [("Blink", 0..0), ("Walk", 0..2), ("", 2..3)].map(|(name, tracks)| Animation {
            name: name.into(),
            seconds: 1.0,
            tracks,
        })
    }

    #[test]
    fn an_animation_is_found_by_its_name_or_its_number() {
        let find = |text: &str| text.parse::<AnimationChoice>().unwrap().find(&animations());
        assert_eq!(AnimationChoice::First.find(&animations()), Ok(1..2));
        assert_eq!(["Walk", "3", "all", "none"].map(find), [1..2, 2..3, 0..3, 0..0].map(Ok));
        assert_eq!(find("Run").unwrap_err(), "it has no animation \"Run\"; it has 1 \"Blink\", 2 \"Walk\", 3");
        for text in ["Walk", "3", "all", "none"] {
            assert_eq!(text.parse::<AnimationChoice>().unwrap().to_text().as_deref(), Some(text));
        }
        assert!(find("0").is_err() && find("4").is_err());
    }

    #[test]
    fn the_next_animation_moves_something_and_rest_follows_the_last() {
        let choices = std::iter::successors(Some(AnimationChoice::First), |choice| Some(choice.next(&animations())));
        let expected = [AnimationChoice::Number(3), AnimationChoice::None, AnimationChoice::Number(2)];
        assert_eq!(Vec::from_iter(choices.skip(1).take(3)), expected);
    }
}
