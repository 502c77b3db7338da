//! The ways in which pieces travel.
