//! Tunings as text for people.

use wavesmith_client::proto::Report;
use wavesmith_ir::language::Language;

use super::{
    choice::Choice,
    tuning::{Row, Spellings, Tuning},
};
use crate::render::{
    Names, adds_work_group, escape,
    table::{
        Column::{Number, Text},
        table,
    },
};

pub const STATIC_FIGURES: &str = "These are static figures, not run times: more waves help only \
                                  where a kernel waits, so measure.";
const NAME_WIDTH: usize = 100;

pub fn text(report: &Report, tunings: &[Tuning], choice: &Choice) -> String {
    let names = Names::of(report);
    let mut text: String = tunings.iter().map(|each| tuning(report, &names, each) + "\n").collect();
    if let [next, ..] = choice.left_out[..] {
        text += &format!(
            "{} more could gain, such as {}; name one with --kernel.\n",
            choice.left_out.len(),
            names.get(&next.name, NAME_WIDTH),
        );
    }
    if choice.settled > 0 {
        text += &format!(
            "No register limit can help {} of the {} kernels: they neither spill nor lose waves to registers.\n",
            choice.settled,
            report.kernels.len(),
        );
    }
    if tunings.is_empty() { text } else { text + STATIC_FIGURES + "\n" }
}

fn tuning(report: &Report, names: &Names, tuning: &Tuning) -> String {
    let mut text = format!(
        "{} on {}, which runs at most {} waves on a SIMD\n",
        names.get(tuning.name(), NAME_WIDTH),
        escape::name(&report.target),
        tuning.rows[0].kernel.max_occupancy,
    );
    text += &rows(tuning);
    if tuning.rows.iter().any(|row| row.trial.is_some_and(|trial| trial.counts_double)) {
        text += "note: on this GPU a limit of N allows 2N VGPRs and AGPRs together\n";
    }
    if tuning.rows.iter().any(|row| row.kernel.scratch_bytes > 0 && row.kernel.vgpr_spills == 0) {
        text +=
            "note: spills and code bytes are the kernel's own; a callee's spills show as scratch\n";
    }
    for note in &tuning.notes {
        text += &format!("note: {}\n", escape::message(note));
    }
    text + &advice(tuning, &report.language)
}

fn rows(tuning: &Tuning) -> String {
    let has_sgprs = tuning.rows.iter().any(|row| row.trial.is_some_and(|it| it.sgprs.is_some()));
    let columns = [
        Number("occupancy"),
        Number(if has_sgprs { "limit V/S" } else { "limit" }),
        Number("VGPRs"),
        Number("AGPRs"),
        Number("SGPRs"),
        Number("spills V/S"),
        Number("scratch"),
        Number("code bytes"),
        // A column without a title is left out.
        Text(" "),
    ];
    let cells = |(index, Row { trial, kernel }): (usize, &Row)| {
        let limit = match trial.map(|trial| (trial.vgprs, trial.sgprs)) {
            None => "-".to_owned(),
            Some((vgprs, Some(sgprs))) => format!("{vgprs}/{sgprs}"),
            Some((vgprs, None)) => format!("{vgprs}{}", if has_sgprs { "/-" } else { "" }),
        };
        let mark = match (trial.is_none(), tuning.best == Some(index)) {
            (true, true) => "<- current, and the best without VGPR spills",
            (true, false) => "<- current",
            (false, true) => "<- best without VGPR spills",
            (false, false) => "",
        };
        [
            kernel.occupancy.to_string(),
            limit,
            kernel.vgprs.to_string(),
            kernel.agprs.to_string(),
            kernel.sgprs.to_string(),
            format!("{}/{}", kernel.vgpr_spills, kernel.sgpr_spills),
            format!("{}{}", kernel.scratch_bytes, if kernel.dynamic_stack { "+" } else { "" }),
            kernel.code_bytes.to_string(),
            mark.to_owned(),
        ]
    };
    table(columns, tuning.rows.iter().enumerate().map(cells))
}

/// The attribute for the best row, or else for the row that is most worth a try.
fn advice(tuning: &Tuning, language: &str) -> String {
    let rows = &tuning.rows;
    let (row, opening) = match tuning.best {
        Some(best) if rows[best].trial.is_some() => (rows.get(best), "For"),
        Some(best) => {
            let gains = |row: &&Row| adds_work_group(rows[best].kernel, row.kernel.occupancy);
            (rows[best + 1..].iter().find(gains), "Every row with more waves spills. To try")
        }
        None if rows[0].trial.is_some() => (rows.first(), "Every row spills. For the least, at"),
        None => (None, ""),
    };
    let Some((row, Spellings { llvm, hip, triton })) =
        row.and_then(|row| Some((row, row.spellings()?)))
    else {
        return "No register limit improves it.\n".to_owned();
    };
    let spelling = match Language::ALL.into_iter().find(|each| each.name() == language) {
        Some(Language::Hip | Language::OpenCl) => hip,
        Some(Language::Triton) => triton + "  (as many registers, but the schedule may differ)",
        Some(Language::Ir) | None => llvm,
    };
    format!(
        "{opening} an occupancy of {}{}, write\n  {spelling}\n",
        row.kernel.occupancy,
        if tuning.best.is_some_and(|best| rows[best].trial.is_none()) { " anyway" } else { "" },
    )
}
