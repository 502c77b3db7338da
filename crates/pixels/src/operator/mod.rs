//! How the pixels of two ranges of the data become one.

use std::any::Any;
use std::sync::Arc;

use crate::pixel::sealed::Sealed;
use crate::{Pixel, Solid, Translucent};

/// A way to combine the pictures of data ranges. It must give the same result on every node.
pub trait Operator: Send + Sync + 'static {
    /// What it works on, which decides what is drawn and read back.
    type Pixel: Pixel;

    /// Whether ranges must be combined in the order in which the eye sees them. If not, the earlier range is in front.
    fn order_matters(&self) -> bool;

    /// Combines two pixels. It is not called where a range drew nothing.
    fn combine(&self, front: Self::Pixel, back: Self::Pixel) -> Self::Pixel;

    /// Combines two equally long runs into `front`, as [`Self::combine`] would: the place for vector instructions.
    fn combine_runs(&self, front: &mut [Self::Pixel], back: &[Self::Pixel]) {
        one_by_one(self, front, back);
    }

    /// Whether a pixel stays when nothing is behind it, and when nothing is in front of it. Otherwise it is dropped.
    fn keeps_lone(&self) -> [bool; 2] {
        [true; 2]
    }

    /// Whether neighbours may be combined in any grouping. If not, ranges are folded from the front, by direct send.
    fn is_associative(&self) -> bool {
        true
    }
}

fn one_by_one<O: Operator + ?Sized>(operator: &O, front: &mut [O::Pixel], back: &[O::Pixel]) {
    std::iter::zip(front, back).for_each(|(front, &back)| *front = operator.combine(*front, back));
}

/// Keeps the nearer pixel. A tie goes to the earlier range.
#[derive(Debug, Clone, Copy, Default)]
pub struct Nearest;

impl Operator for Nearest {
    type Pixel = Solid;

    fn order_matters(&self) -> bool {
        false
    }

    fn combine(&self, front: Solid, back: Solid) -> Solid {
        if back.depth() > front.depth() { back } else { front }
    }

    fn combine_runs(&self, front: &mut [Solid], back: &[Solid]) {
        #[cfg(target_arch = "x86_64")]
        let (front, back) = crate::vector::nearest(front, back);
        one_by_one(self, front, back);
    }
}

/// The twelve operators of Porter and Duff (1984), with the front as their A, and three that work channel by channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blend {
    /// Nothing.
    Clear,
    /// The front alone.
    Front,
    /// The back alone.
    Back,
    /// The front, and the back where it shows through.
    Over,
    /// The back over the front.
    BackOver,
    /// The front where the back is.
    In,
    /// The back where the front is.
    BackIn,
    /// The front where the back is not.
    Out,
    /// The back where the front is not.
    BackOut,
    /// The front over the back, only where the back is.
    Atop,
    /// The back atop the front.
    BackAtop,
    /// Each where the other is not.
    Xor,
    /// The sum.
    Add,
    /// The least of the pixels that are not empty.
    Min,
    /// The greatest.
    Max,
}

/// What a pixel is multiplied by: a constant, plus a multiple of the other pixel's alpha.
pub(crate) type Factor = [f32; 2];

impl Blend {
    /// Of the front and of the back.
    pub(crate) fn factors(self) -> [Factor; 2] {
        let [none, all, inside, outside] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, -1.0]];
        match self {
            Self::Clear => [none, none],
            Self::Front => [all, none],
            Self::Back => [none, all],
            Self::Over => [all, outside],
            Self::BackOver => [outside, all],
            Self::In => [inside, none],
            Self::BackIn => [none, inside],
            Self::Out => [outside, none],
            Self::BackOut => [none, outside],
            Self::Atop => [inside, outside],
            Self::BackAtop => [outside, inside],
            Self::Xor => [outside, outside],
            Self::Add | Self::Min | Self::Max => [all, all],
        }
    }
}

impl Operator for Blend {
    type Pixel = Translucent;

    fn order_matters(&self) -> bool {
        !matches!(self, Self::Clear | Self::Add | Self::Min | Self::Max)
    }

    fn combine(&self, front: Translucent, back: Translucent) -> Translucent {
        let (a, b, [of_a, of_b]) = (front.rgba(), back.rgba(), self.factors());
        Translucent::new(std::array::from_fn(|channel| match self {
            Self::Min => a[channel].min(b[channel]),
            Self::Max => a[channel].max(b[channel]),
            _ => a[channel] * (of_a[0] + of_a[1] * b[3]) + b[channel] * (of_b[0] + of_b[1] * a[3]),
        }))
    }

    fn combine_runs(&self, front: &mut [Translucent], back: &[Translucent]) {
        #[cfg(target_arch = "x86_64")]
        let (front, back) = crate::vector::blend(*self, front, back);
        one_by_one(self, front, back);
    }

    fn keeps_lone(&self) -> [bool; 2] {
        self.factors().map(|[constant, _]| constant != 0.0)
    }

    fn is_associative(&self) -> bool {
        !matches!(self, Self::Out | Self::BackOut | Self::Atop | Self::BackAtop | Self::Xor)
    }
}

/// What an operator of ours does, for the compositors that do it without calling the operator.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BuiltIn {
    /// [`Nearest`].
    Nearest,
    /// A sum of the front and the back. Each is multiplied by a constant, plus a multiple of the other's alpha.
    Sum([Factor; 2]),
    /// [`Blend::Min`].
    Min,
    /// [`Blend::Max`].
    Max,
}

impl BuiltIn {
    /// `None` for a user's own operator.
    pub fn of(compositing: &Compositing) -> Option<Self> {
        compositing.built_in
    }

    fn of_operator(operator: &dyn Any) -> Option<Self> {
        match operator.downcast_ref() {
            Some(Blend::Min) => Some(Self::Min),
            Some(Blend::Max) => Some(Self::Max),
            Some(blend) => Some(Self::Sum(blend.factors())),
            None => operator.is::<Nearest>().then_some(Self::Nearest),
        }
    }
}

type CombineRuns = dyn Fn(&mut [[u8; 8]], &[[u8; 8]]) + Send + Sync;

/// Any [`Operator`].
#[derive(Clone)]
pub struct Compositing {
    pub(crate) combine: Arc<CombineRuns>,
    pub(crate) keeps_lone: [bool; 2],
    built_in: Option<BuiltIn>,
    is_translucent: bool,
    order_matters: bool,
    is_associative: bool,
}

impl Compositing {
    /// Combines ranges by `operator`.
    pub fn by<O: Operator>(operator: O) -> Self {
        Self {
            keeps_lone: operator.keeps_lone(),
            built_in: BuiltIn::of_operator(&operator),
            is_translucent: O::Pixel::IS_TRANSLUCENT,
            order_matters: operator.order_matters(),
            is_associative: operator.is_associative(),
            combine: Arc::new(move |front, back| {
                operator.combine_runs(bytemuck::cast_slice_mut(front), bytemuck::cast_slice(back));
            }),
        }
    }

    /// Whether its pixels are [`Translucent`], and not [`Solid`].
    #[doc(hidden)]
    pub fn is_translucent(&self) -> bool {
        self.is_translucent
    }

    /// See [`Operator::order_matters`].
    #[doc(hidden)]
    pub fn order_matters(&self) -> bool {
        self.order_matters
    }

    /// See [`Operator::is_associative`].
    #[doc(hidden)]
    pub fn is_associative(&self) -> bool {
        self.is_associative
    }
}

#[cfg(test)]
mod tests;
