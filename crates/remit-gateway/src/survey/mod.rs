//! What a configuration lets run with nobody asked.
