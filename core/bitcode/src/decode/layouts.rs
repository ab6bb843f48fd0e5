//! What each operand of each record is, as LLVM's `BitcodeWriter.cpp` has it, with a letter for each.
//!
//! | letter | operand |
//! |---|---|
//! | `n`, `z`, `_` | a number; one that must be zero; one that means nothing |
//! | `t`, `a`, `k` | a type; a list of attributes, or none; a comdat, or none |
//! | `v`, `V` | a value; a value or none |
//! | `r`, `R`, `s` | a value, counted back from here; the same, with its type if it is yet to come; with a sign |
//! | `i`, `m` | metadata; metadata or none |
//! | `N` | a name in debug information, or none |
//! | `l`, `c` | a line; its column |
//! | `f`, `S`, `I` | the file that the lines are in, or none; or their scope, as `m` or as `i` |
//!
//! A record may end early. Operands that a later LLVM has added must be zero, which means no
//! reference and no line.

/// The letters of the first operands, and of a group that repeats after them.
pub type Layout = (&'static str, &'static str);

pub const NUMBERS: Layout = ("", "n");

pub mod block {
    pub const ABBREVIATIONS: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const VALUE_NAMES: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const USE_ORDER: u64 = 18;
    pub const THIN_SUMMARY: u64 = 20;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const FULL_SUMMARY: u64 = 24;
    pub const SYMBOL_TABLE: u64 = 25;
    pub const SYNC_SCOPES: u64 = 26;
}

pub mod module {
    use super::Layout;

    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const COMDAT: u64 = 12;
    pub const NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const SOURCE_NAME: u64 = 16;
    pub const HASH: u64 = 17;

    /// These two start after the name.
    pub const VARIABLE_LAYOUT: Layout = ("tnVnnnnnnnnkan_znn", "");
    pub const FUNCTION_LAYOUT: Layout = ("tnnnannnnnVnkVVnn_zn", "");
}

pub mod types {
    use super::Layout;

    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const OPAQUE: u64 = 6;
    pub const METADATA: u64 = 16;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCTURE: u64 = 20;
    pub const FUNCTION: u64 = 21;

    pub fn layout(code: u64) -> Option<Layout> {
        Some(match code {
            // Floats, labels and tokens.
            VOID | METADATA | 3..=5 | 10 | 13..=15 | 22 | 23 => ("", ""),
            // Integers and pointers.
            OPAQUE | 7 | 25 => ("n", ""),
            // Arrays and vectors.
            11 | 12 => ("ntn", ""),
            NAMED_STRUCTURE | FUNCTION | 18 => ("n", "t"),
            _ => return None,
        })
    }
}

pub mod constant {
    use super::{Layout, NUMBERS};

    pub const SET_TYPE: u64 = 1;

    pub fn layout(code: u64) -> Option<Layout> {
        Some(match code {
            2 | 3 | 26 => ("", ""),        // null, undef, poison
            4..=6 | 8 | 9 | 22 => NUMBERS, // numbers, and arrays of them
            7 => ("", "v"),                // aggregate
            10 => ("nvvn", ""),            // binary operator
            11 => ("ntv", ""),             // cast
            30 => ("t", "n"),              // inline assembly
            32 => ("tn", "tv"),            // getelementptr
            _ => return None,
        })
    }
}

pub mod instruction {
    use super::Layout;

    pub const BLOCKS: u64 = 1;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const CALL: u64 = 34;

    /// Also says whether it has a result.
    #[inline]
    pub fn layout(code: u64) -> Option<(Layout, bool)> {
        Some(match code {
            2 | 28 => (("Rrnn", ""), true),    // binary operator, comparison
            3 => (("Rtnn", ""), true),         // cast
            6 => (("RR", ""), true),           // extractelement
            7 | 29 => (("RrRn", ""), true),    // insertelement, select
            8 => (("Rrr", ""), true),          // shufflevector
            19 => (("ttvnn", ""), true),       // alloca
            20 | 41 => (("Rtnnnn", ""), true), // load
            23 => (("trt", ""), true),         // va_arg
            26 => (("R", "n"), true),          // extractvalue
            27 => (("RR", "n"), true),         // insertvalue
            43 => (("nt", "R"), true),         // getelementptr
            46 => (("RRrnnnnnn", ""), true),   // cmpxchg
            56 | 58 => (("Rnn", ""), true),    // fneg, freeze
            59 => (("RRnnnnn", ""), true),     // atomicrmw
            BLOCKS | UNREACHABLE | 33 | 36 => (("nn", ""), false), // the same location, fence
            10 => (("R", ""), false),          // ret
            11 => (("nnr", ""), false),        // br
            12 => (("trn", "vn"), false),      // switch
            35 => (("lcSmnnn", ""), false),    // location
            44 | 45 => (("RRnnnn", ""), false), // store
            55 => (("n", "R"), false),         // operand bundle
            61..=63 | 65 | 66 => (("", "i"), false), // debug records
            64 => (("iiir", ""), false),       // debug record of a plain value
            _ => return None,
        })
    }
}

pub mod metadata {
    use super::Layout;
    use crate::graph::Kind;

    pub const NAME: u64 = 4;
    pub const NAMED_NODE: u64 = 10;
    pub const STRINGS: u64 = 35;
    pub const OF_SYMBOL: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    pub const ASSIGNMENT: u64 = 47;

    /// In debug information, the first operand has a bit for `distinct`, and then a version.
    pub fn layout(code: u64, first: u64) -> Option<(Layout, Kind)> {
        let letters = match (code, first >> 1) {
            (2, _) => return Some((("tv", ""), Kind::Plain)),
            (3, _) => return Some((("", "m"), Kind::Plain)),
            (5, _) => return Some((("", "m"), Kind::Distinct)),
            (46, _) => return Some((("", "i"), Kind::Plain)),
            (16, _) if first == 0 => return Some((("zmmnm", ""), Kind::File)),
            (7, 0) => "nlcImnnn",                                  // location
            (13, 2) => "nmmmm",                                    // subrange
            (14, 2 | 3) => "nnNnn",                                // enumerator
            (15, 0) => "nnNnnnnn",                                 // basic type, before LLVM 21
            (15, 1) => "nnNmnnnnnflm",                             // basic type
            (17, 0) => "nnNflmmnnnnmnmn",                          // derived type, before LLVM 21
            (17, 1) => "nnNflmmmnmnmnmn",                          // derived type
            (18, 1) => "nnNflmmnnnnmnmmmmmmmmmnmnm",               // composite type, before LLVM 21
            (18, 3) => "nnNflmmmnmnmnmmmmmmmmmnmnm",               // composite type
            (19, 1) => "nnmn",                                     // subroutine type
            (20, 0) => "nnfmnmnmnmmzmmnznnnnmmn",                  // compile unit
            (21, 3) => "nmNmflmlmnnnmmmmnmmmn",                    // subprogram
            (22, 0) => "nmflc",                                    // lexical block
            (23, 0) => "nmfn",                                     // lexical block in another file
            (24, 0 | 1) => "nmN",                                  // namespace
            (25, 0) => "nNmn",                                     // type parameter
            (26, 0) => "nnNmnm",                                   // value parameter
            (27, 2) => "nmNmflmnnmmnm",                            // global variable
            (28, 1) => "nmNflmnnnm",                               // local variable
            (29, 3) => return Some((super::NUMBERS, kind(first))), // expression
            (31, 0) => "nnmmlNfm",                                 // import
            (37, 0) => "nmm",                                      // global variable's expression
            (40, 0 | 1) => "nmNflcn",                              // label
            (ASSIGNMENT, 0) => "n",
            _ => return None,
        };
        Some(((letters, ""), kind(first)))
    }

    fn kind(first: u64) -> Kind {
        if first & 1 == 1 { Kind::Distinct } else { Kind::Plain }
    }
}
