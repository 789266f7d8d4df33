//! formats/settings
