//! What a retest may call fixed, on the virtual clock.
