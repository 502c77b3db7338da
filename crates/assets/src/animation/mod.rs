//! Playing a model's animations: which of them play, and where everything stands at a moment.

mod choice;
mod posture;
pub(crate) mod rig;
pub(crate) mod table;
mod tracks;

pub use self::choice::AnimationChoice;
pub use self::posture::Posture;
pub use self::rig::RigPose;
pub(crate) use self::tracks::model_from_joints;
