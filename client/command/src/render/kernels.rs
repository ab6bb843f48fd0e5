//! The table of kernels.

use std::cmp::Reverse;

use wavesmith_client::proto::{Kernel, ResourceLimit};
use wavesmith_ir::occupancy::DEFAULT_WORK_GROUP;

use super::{
    WIDTH, escape,
    short_names::Names,
    table::{
        Column::{Number, Text},
        table,
    },
};

const NAME: &str = "kernel";
const LIMIT: &str = "limited by";
const MIN_NAME_WIDTH: usize = 18;

/// At most `max_rows` kernels: all in the module's order, or else the worst first.
pub fn kernels(kernels: &[Kernel], max_rows: usize) -> String {
    if kernels.is_empty() {
        return String::new();
    }
    let mut shown: Vec<_> = kernels.iter().collect();
    let mut footer = String::new();
    if kernels.len() > max_rows {
        shown.sort_by_key(|kernel| Reverse(badness(kernel)));
        shown.truncate(max_rows);
        footer = format!("and {} more, none worse; -v lists them\n", kernels.len() - max_rows);
    }

    // The names get the room that the other columns leave, and give way before the limits do. Only
    // what tells namesakes apart makes the table wider.
    let symbols: Vec<_> = shown.iter().map(|kernel| kernel.name.as_str()).collect();
    let limits: Vec<_> = shown.iter().map(|kernel| limited_by(kernel)).collect();
    let blank = vec![String::new(); shown.len()];
    let figures = widest(rows(&shown, &blank, &blank).lines()) - NAME.len() - LIMIT.len();
    let room = WIDTH.saturating_sub(figures);
    let name_width = room.saturating_sub(widest(&limits).max(LIMIT.len())).max(MIN_NAME_WIDTH);
    let names = Names::new(kernels.iter().map(|it| it.name.as_str())).column(&symbols, name_width);
    let limit_width =
        room.saturating_sub(widest(&names).clamp(NAME.len(), name_width)).max(LIMIT.len());
    let fitted = |limit: &String| match limit.split_once(" (") {
        Some((resources, _)) if widest([limit]) > limit_width => {
            escape::short_name(resources, limit_width)
        }
        _ => escape::short_name(limit, limit_width),
    };
    rows(&shown, &names, &limits.iter().map(fitted).collect::<Vec<_>>()) + &footer
}

fn widest(texts: impl IntoIterator<Item: AsRef<str>>) -> usize {
    texts.into_iter().map(|text| text.as_ref().chars().count()).max().unwrap_or(0)
}

/// What keeps a kernel from more waves, and what must change for the next step: `VGPRs (-12 for 5)`.
pub fn limited_by(kernel: &Kernel) -> String {
    let limits = kernel.limits.iter().filter(|limit| limit.limiting || limit.needed.is_some());
    // Fewer registers are the last thing that such a kernel needs.
    let is_short = |limit: &ResourceLimit| limit.resource == "vgprs" && kernel.vgpr_spills > 0;
    if limits.clone().any(is_short) {
        return "VGPRs (spilling)".to_owned();
    }
    let names: Vec<_> = limits.clone().map(resource).collect();
    let changes: Vec<_> = limits.filter_map(change).collect();
    match (names.is_empty(), changes.is_empty() || kernel.next_occupancy == 0) {
        (true, _) => "-".to_owned(),
        (false, true) => names.join(", "),
        (false, false) if !adds_work_group(kernel, kernel.next_occupancy) => {
            format!("{} ({} adds no group)", names.join(", "), kernel.next_occupancy)
        }
        (false, false) => {
            format!("{} ({} for {})", names.join(", "), changes.join(", "), kernel.next_occupancy)
        }
    }
}

/// Whether room for `waves` lets in one more work-group of its bound, or it has no bound. A report
/// does not say whether a group has two SIMDs or four, and with four this errs towards yes.
pub fn adds_work_group(kernel: &Kernel, waves: u32) -> bool {
    const SIMDS: u64 = 4;
    let size = kernel.max_work_group_size;
    let each = u64::from(size.div_ceil(kernel.wavefront_size.max(1)).max(1));
    let groups = |waves: u32| u64::from(waves) * SIMDS / each;
    size == DEFAULT_WORK_GROUP.1 || groups(waves) > groups(kernel.occupancy)
}

fn resource(limit: &ResourceLimit) -> &str {
    match limit.resource.as_str() {
        "vgprs" => "VGPRs",
        "agprs" => "AGPRs",
        "sgprs" => "SGPRs",
        "lds" => "LDS",
        other => other,
    }
}

/// A setting has a value to take. Anything else has an amount to lose.
fn change(limit: &ResourceLimit) -> Option<String> {
    let needed = limit.needed?;
    Some(match limit.resource.as_str() {
        "work-group" | "waves-per-eu" => format!("={needed}"),
        _ => format!("{:+}", i64::from(needed) - i64::from(limit.used)),
    })
}

/// Spills to memory, then waves lost, then the lesser troubles.
pub fn badness(kernel: &Kernel) -> impl Ord + use<> {
    let occupancy = Reverse(kernel.occupancy);
    (kernel.vgpr_spills, occupancy, kernel.scratch_bytes, kernel.sgpr_spills, kernel.vgprs)
}

fn rows(kernels: &[&Kernel], names: &[String], limits: &[String]) -> String {
    let has_agprs = kernels.iter().any(|kernel| kernel.agprs > 0);
    let columns = [
        Text(NAME),
        Number("VGPRs"),
        Number("AGPRs").only_if(has_agprs),
        Number("SGPRs"),
        Number("spills"),
        Number("LDS"),
        Number("scratch"),
        Number("waves"),
        Text(LIMIT),
    ];
    let rows = kernels.iter().zip(names).zip(limits).map(|((kernel, name), limit)| {
        [
            name.clone(),
            kernel.vgprs.to_string(),
            kernel.agprs.to_string(),
            kernel.sgprs.to_string(),
            spills(kernel),
            lds(kernel),
            scratch(kernel),
            waves(kernel),
            limit.clone(),
        ]
    });
    table(columns, rows)
}

pub fn scratch(kernel: &Kernel) -> String {
    at_least(kernel.scratch_bytes, kernel.dynamic_stack)
}

pub fn waves(kernel: &Kernel) -> String {
    match kernel.max_occupancy {
        0 => kernel.occupancy.to_string(),
        most => format!("{}/{most}", kernel.occupancy),
    }
}

fn at_least(bytes: u32, can_grow: bool) -> String {
    format!("{bytes}{}", if can_grow { "+" } else { "" })
}

/// What the launch adds follows the `+`, if the request gave it.
pub fn lds(kernel: &Kernel) -> String {
    let added = kernel.dynamic_lds_bytes.map(|bytes| bytes.to_string());
    at_least(kernel.lds_bytes, kernel.dynamic_lds) + &added.unwrap_or_default()
}

pub fn spills(kernel: &Kernel) -> String {
    match (kernel.vgpr_spills, kernel.sgpr_spills) {
        (0, 0) => "0".to_owned(),
        (vector, 0) => format!("{vector}v"),
        (0, scalar) => format!("{scalar}s"),
        (vector, scalar) => format!("{vector}v+{scalar}s"),
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    fn kernel(name: &str, occupancy: u32, limits: &[(&str, u32, u32)]) -> Kernel {
        let limit = |&(resource, used, needed): &(&str, u32, u32)| ResourceLimit {
            resource: resource.to_owned(),
            used,
            limiting: true,
            needed: Some(needed),
            ..ResourceLimit::default()
        };
        Kernel {
            name: name.to_owned(),
            occupancy,
            max_occupancy: 8,
            next_occupancy: if limits.is_empty() { 0 } else { occupancy + 1 },
            limits: limits.iter().map(limit).collect(),
            ..Kernel::default()
        }
    }

    #[test]
    fn says_what_must_go() {
        let all = [
            Kernel { dynamic_stack: true, ..kernel("a\nb", 8, &[]) },
            Kernel { vgpr_spills: 3, ..kernel("_Z4blurPf", 4, &[("vgprs", 108, 96)]) },
            kernel("tile", 2, &[("vgprs", 170, 168), ("lds", 32768, 21504)]),
            Kernel { dynamic_lds: true, ..kernel("odd", 7, &[("work-group", 896, 512)]) },
        ];
        expect![[r#"
            kernel  VGPRs  SGPRs  spills  LDS  scratch  waves  limited by
            a\nb        0      0       0    0       0+    8/8  -
            blur        0      0      3v    0        0    4/8  VGPRs (spilling)
            tile        0      0       0    0        0    2/8  VGPRs, LDS (-2, -11264 for 3)
            odd         0      0       0   0+        0    7/8  work-group (=512 for 8)
        "#]]
        .assert_eq(&kernels(&all, 20));
    }

    #[test]
    fn a_long_table_starts_with_the_worst_and_fits_the_screen() {
        let mut all = vec![kernel(&"k".repeat(5000), 8, &[]); 1000];
        let limits = [("vgprs", 512, 256), ("sgprs", 106, 96), ("lds", 163840, 81920)];
        all[500] = kernel("slow", 1, &limits);
        all[900] =
            Kernel { vgpr_spills: 1234, sgpr_spills: 100, agprs: 9, ..kernel("spills", 8, &[]) };
        let text = kernels(&all, 20);
        let first: Vec<_> = text.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!((&first[1..3], first.len()), (&["spills", "slow"][..], 22));
        expect!["and 980 more, none worse; -v lists them"].assert_eq(text.lines().last().unwrap());
        assert!(text.lines().all(|line| line.chars().count() <= WIDTH), "{text}");
    }
}
