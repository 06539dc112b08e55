//! Keeps users' text as text in HTML and XML.

use std::fmt::{self, Display};

use quick_xml::escape::escape;

use crate::text::printable;

/// Fit for element content and for quoted attributes.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // An apostrophe goes by its number, which HTML 4 knows too.
        out.write_str(&escape(printable(self.0)).replace("&apos;", "&#39;"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_stay_text() {
        assert_eq!(
            Escaped("<a b='\"'>&apos;\x1b\t").to_string(),
            "&lt;a b=&#39;&quot;&#39;&gt;&amp;apos;\u{fffd}\t"
        );
    }
}
