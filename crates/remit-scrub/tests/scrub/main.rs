mod held;
mod json;
mod ordinary;
mod personal;
mod restore;
mod support;
mod tokens;
