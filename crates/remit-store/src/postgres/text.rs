//! PostgreSQL's text cannot hold U+0000, so it is stored as U+0001 U+0001, and U+0001 as U+0001 U+0002.
//! Different texts stay different and keep their order. JSON holds neither, so records are stored as they are.

pub(crate) fn escape(text: String) -> String {
    if !text.contains('\0') && !text.contains('\u{1}') {
        return text;
    }
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

pub(crate) fn unescape(stored: String) -> String {
    if !stored.contains('\u{1}') {
        return stored;
    }
    stored.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_text_comes_back_and_keeps_its_order() {
        let mut texts = vec![String::new()];
        for _ in 0..6 {
            let longer =
                texts.iter().flat_map(|text| ['\0', '\u{1}', '\u{2}', 'é'].map(|c| format!("{c}{text}")));
            texts = [String::new()].into_iter().chain(longer).collect();
        }
        texts.sort();
        let stored: Vec<_> = texts.iter().cloned().map(escape).collect();
        assert!(stored.is_sorted() && !stored.concat().contains('\0'));
        assert!(stored.into_iter().map(unescape).eq(texts));
    }
}
