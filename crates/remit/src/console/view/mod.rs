//! The parts that pages are made of. Other people's text reaches them only through `text`.

pub mod call;
pub mod content;
pub mod layout;
pub mod parts;
pub mod picture;
pub mod story;
pub mod text;
pub mod words;
