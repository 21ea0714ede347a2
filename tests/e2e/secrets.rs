//! Planted secrets and names reach no record and no redacted export.
