//! The real tools' quirks, as their sources show them.
