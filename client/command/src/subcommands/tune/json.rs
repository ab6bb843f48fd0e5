//! Tunings as JSON. `docs/occupancy.md` describes the fields.

use serde_json::{Value, json};
use wavesmith_client::{proto::Report, report_value};

use super::{
    choice::Choice,
    text::STATIC_FIGURES,
    tuning::{Row, Spellings, Tuning},
};

pub fn json(report: &Report, tunings: &[Tuning], choice: &Choice) -> String {
    let heading = Report { compiler: report.compiler.clone(), ..Report::default() };
    let left_out: Vec<_> = choice.left_out.iter().map(|kernel| &kernel.name).collect();
    let value = json!({
        "refused": false,
        "target": report.target,
        "compiler": report_value(&heading)["compiler"],
        "note": STATIC_FIGURES,
        "tunings": tunings.iter().map(tuning).collect::<Value>(),
        "left_out": left_out,
    });
    format!("{value:#}\n")
}

fn tuning(tuning: &Tuning) -> Value {
    let row = |(index, row): (usize, &Row)| {
        let report = Report { kernels: vec![row.kernel.clone()], ..Report::default() };
        let write =
            |Spellings { llvm, hip, triton }| json!({ "llvm": llvm, "hip": hip, "triton": triton });
        json!({
            "current": row.trial.is_none(),
            "best": tuning.best == Some(index),
            "max_vgprs": row.trial.map(|trial| trial.vgprs),
            "max_sgprs": row.trial.and_then(|trial| trial.sgprs),
            "write": row.spellings().map(write),
            "kernel": report_value(&report)["kernels"][0],
        })
    };
    json!({
        "name": tuning.name(),
        "rows": tuning.rows.iter().enumerate().map(row).collect::<Value>(),
        "notes": tuning.notes,
        "units_compiled": tuning.units_compiled,
    })
}
