mod delivery;
mod messages;
mod picking;
mod show;
mod walking;
