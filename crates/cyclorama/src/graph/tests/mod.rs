mod delivery;
mod messages;
