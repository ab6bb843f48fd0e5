//! Puts the style, the script and the data into one file.

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

const STYLE: &str = concat!(
    include_str!("style/frame.css"),
    include_str!("style/tables.css"),
    include_str!("style/charts.css"),
    include_str!("style/code.css"),
);

/// The files share one scope, and each uses only those before it.
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("script/dom.js"),
    include_str!("script/model.js"),
    include_str!("script/words.js"),
    include_str!("script/rows.js"),
    include_str!("script/layout.js"),
    include_str!("script/graph.js"),
    include_str!("script/listing.js"),
    include_str!("script/causes.js"),
    include_str!("script/findings.js"),
    include_str!("script/kernels.js"),
    include_str!("script/occupancy.js"),
    include_str!("script/calls.js"),
    include_str!("script/code.js"),
    include_str!("script/legality.js"),
    include_str!("script/files.js"),
    include_str!("script/main.js"),
);

/// The policy admits this style and this script alone, no request, and no markup from a string.
pub fn assemble(json: &str) -> String {
    // In JSON a `<` can only be inside a string. Without one, nothing can end the element.
    let data = json.replace('<', "\\u003c");
    let [style_hash, script_hash] =
        [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Wavesmith report</title>
<style>{STYLE}</style>
</head>
<body>
<noscript>This report is drawn by a script. Allow JavaScript to see it.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}
