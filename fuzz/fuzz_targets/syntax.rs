//! The notations of a contract: none panics, and what is parsed can be written out and read again.
#![no_main]

use remit_core::{AudienceEntry, Period, Pointer, ResourcePattern, Source, Template};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (notation, text) = input.split_once('\n').unwrap_or((input, ""));
    _ = (notation.parse::<Source>(), notation.parse::<AudienceEntry>());
    if let Ok(period) = notation.parse::<Period>() {
        assert_eq!(period.to_string().parse(), Ok(period));
    }
    if let Ok(pointer) = notation.parse::<Pointer>() {
        assert_eq!(pointer.to_string().parse(), Ok(pointer));
    }
    if let Ok(pattern) = notation.parse::<ResourcePattern>() {
        assert_eq!(format!("{}:{}", pattern.type_name, pattern.id), notation);
    }
    let Ok(template) = notation.parse::<Template>() else { return };
    if let Some(parts) = template.split(text) {
        assert_eq!(parts.len(), template.holes().len());
        assert_eq!(template.fill(parts), text);
    }
});
