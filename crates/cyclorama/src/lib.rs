//! Draw one scene across a display wall, a CAVE or a dome, with every GPU in the room
