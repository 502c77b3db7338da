//! Frames that are aimed at the refreshes of monitors.
