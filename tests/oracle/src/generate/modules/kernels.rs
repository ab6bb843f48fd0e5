//! Kernels, with launches that keep to what they claim.

use super::{Body, Generator, MAX_RECORDS, SLOTS, Topic};
use crate::interpreter::Launch;

const GROUPS: &[[u64; 2]] =
    &[[1, 1], [8, 2], [32, 1], [40, 1], [64, 1], [16, 4], [32, 2], [64, 2], [128, 1]];
/// Those whose rows are whole waves, so that a smaller last group changes what a wave holds.
const WIDE_GROUPS: &[[u64; 2]] = &[[32, 2], [64, 2], [64, 2], [128, 2]];

impl Generator {
    pub(super) fn kernel(&mut self, index: usize) -> Launch {
        let votes = self.topics.contains(&Topic::Votes);
        let [width, height] = self.choose(if votes { WIDE_GROUPS } else { &GROUPS[..7] });
        let [width, height] = if self.one_in(6) { self.choose(GROUPS) } else { [width, height] };
        let size = width * height;
        let groups = self.rng.u64(1..4).min(SLOTS as u64 / size);
        // LLVM takes the count of whole groups, where it is read, for at least 1.
        let reads_count = self.reads_sizes();
        let missing =
            if self.rng.bool() && (groups > 1 || !reads_count) { self.rng.u64(..width) } else { 0 };
        let kernel = format!("{}{index}", self.rng.lowercase());
        let launch = Launch {
            kernel,
            grid: [groups * width - missing, height, 1],
            group: [width, height, 1],
        };

        self.body = Body::default();
        self.line("%x = call i32 @llvm.amdgcn.workitem.id.x()");
        self.line("%y = call i32 @llvm.amdgcn.workitem.id.y()");
        let group = self.emit("call i32 @llvm.amdgcn.workgroup.id.x()");
        let first = self.emit(format!("mul i32 {group}, {height}"));
        let row = self.emit(format!("add i32 {first}, %y"));
        let start = self.emit(format!("mul i32 {row}, {width}"));
        self.line(format!("%slot = add i32 {start}, %x"));
        self.body.numbers = vec!["%slot".into(), "%x".into(), "%zero".into()];
        if self.one_in(12) {
            let value = self.read_lds_in_assembly();
            self.record(&value);
        } else {
            if self.names_types {
                self.pass_named_type();
            }
            if self.takes_addresses {
                let handler = self.helper(Topic::Variables, 0);
                self.log("ptr", &handler);
            }
            if self.reads_sizes() {
                let callee = self.function("i32", "i32", Self::grid_size);
                let size = self.call("i32", &callee, "i32", "0");
                self.record(&size);
            }
            (0..self.rng.usize(1..4)).for_each(|_| self.statement());
        }
        self.line("ret void");

        let parameters = "ptr addrspace(1) %out, ptr addrspace(1) %log, i32 %zero";
        let (name, claims) = (format!("@{}", launch.kernel), self.claims(&launch));
        let definition = format!(
            "define amdgpu_kernel void {name}({parameters}) convergent {claims} {}",
            self.body.print()
        );
        self.symbols.functions.push((name, definition));
        launch
    }

    /// Writes a value to this work-item's word of a new row of `%out`.
    pub(super) fn record(&mut self, value: &str) {
        let row = self.body.records % MAX_RECORDS;
        let word = self.emit(format!(
            "getelementptr [{SLOTS} x i32], ptr addrspace(1) %out, i32 {row}, i32 %slot"
        ));
        self.line(format!("store i32 {value}, ptr addrspace(1) {word}"));
        self.body.records += 1;
    }

    fn reads_sizes(&self) -> bool {
        self.takes_addresses
            || self.topics.iter().any(|it| matches!(it, Topic::Inputs | Topic::Calls))
    }

    fn statement(&mut self) {
        match self.topic() {
            Topic::Votes => self.vote(),
            topic => {
                let value = self.value_of(topic, 2);
                self.record(&value);
            }
        }
    }

    fn claims(&mut self, launch: &Launch) -> String {
        let ([width, height, _], groups) = (launch.group, launch.groups()[0]);
        let (size, mut claims) = (width * height, Vec::new());
        let is_required = self.one_in(2) || self.topics.contains(&Topic::Votes) && !self.one_in(3);
        if is_required || self.rng.bool() {
            let least = if is_required { size } else { 1 };
            claims.push(format!("\"amdgpu-flat-work-group-size\"=\"{least},{size}\""));
        }
        if self.rng.bool() {
            claims.push(format!("\"amdgpu-max-num-workgroups\"=\"{groups},1,1\""));
        }
        if !self.one_in(3) {
            claims.push(format!("\"uniform-work-group-size\"=\"{}\"", launch.is_uniform()));
        }
        if is_required {
            claims.push(format!("!reqd_work_group_size !{{i32 {width}, i32 {height}, i32 1}}"));
        }
        claims.join(" ")
    }
}
