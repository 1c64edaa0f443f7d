//! The names that a block of code may keep.
//!
//! Hosts draw or preview blocks named `mermaid`, `html`, `svg` or `vega`, and those load addresses. So
//! only the names of languages that are merely highlighted are passed on.

const HIGHLIGHTED: &str = "asm awk bash bat c c# c++ cedar clojure cmake console cpp cs csharp css csv dart diff \
    docker dockerfile elixir erlang fish fortran fsharp go graphql groovy haskell hcl http ini java javascript js \
    json json5 jsonc julia kotlin lisp log lua make makefile matlab nginx nix objc ocaml patch perl php plaintext \
    powershell proto protobuf ps1 py python r rb regex rs ruby rust scala scheme scss sh shell solidity sql swift \
    terraform text toml ts txt typescript vb vim yaml yml zig zsh";

pub(super) fn of_class(class: &str) -> Option<&'static str> {
    let name = class.strip_prefix("language-")?.split([' ', ',']).next()?;
    HIGHLIGHTED.split(' ').find(|known| known.eq_ignore_ascii_case(name))
}
