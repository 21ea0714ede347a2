//! Which ports are judged, and which are missed.
