//! Resolves the tokens of each entity to the entities that they name.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavesmith_ir::cancel::{Cancel, Cancelled};

use super::{Entity, EntityId, Index, Kind, Link, Target};
use crate::scan::{Sigil, end_of_line, end_of_name, scan};

/// Fields of a compile unit that list things of the whole module. Kept, they would make the total
/// size of the units quadratic.
const MODULE_WIDE_FIELDS: [&str; 4] =
    [", enums: ", ", retainedTypes: ", ", imports: ", ", macros: "];
const GLOBALS_FIELD: &str = ", globals: ";
/// An offset into the source file, which any edit above it changes.
const SOURCE_OFFSET: &str = ", !srcloc ";

pub(super) fn resolve(index: &mut Index, cancel: &Cancel) -> Result<(), Cancelled> {
    let text = index.text.as_str();
    let named = index.entities.iter().enumerate().filter(|(_, entity)| !entity.name.is_empty());
    let mut resolver = Resolver {
        text,
        names: named.map(|(id, entity)| (&text[entity.name.clone()], id)).collect(),
        has_types: index.entities.iter().any(|entity| matches!(entity.kind, Kind::Type { .. })),
        has_numbered_types: index
            .entities
            .iter()
            .any(|each| matches!(each.kind, Kind::Type { pinned: true })),
        pinned: Vec::new(),
        globals: Vec::new(),
    };
    for (id, entity) in index.entities.iter_mut().enumerate() {
        cancel.check()?;
        resolver.link(id, entity);
    }
    for id in resolver.pinned {
        index.entities[id].kind = Kind::Type { pinned: true };
    }
    for (compile_unit, list) in resolver.globals {
        let members = index.entities[list].links.iter().filter_map(Link::entity);
        index
            .compile_unit_of
            .extend(members.filter(|&each| each != list).map(|each| (each, compile_unit)));
    }
    Ok(())
}

struct Resolver<'t> {
    text: &'t str,
    names: FxHashMap<&'t str, EntityId>,
    has_types: bool,
    has_numbered_types: bool,
    pinned: Vec<EntityId>,
    /// Each compile unit with its list of variables.
    globals: Vec<(EntityId, EntityId)>,
}

impl Resolver<'_> {
    fn link(&mut self, id: EntityId, entity: &mut Entity) {
        let (text, mut links, mut calls_indirectly) = (self.text, Vec::new(), false);
        let is_function = matches!(entity.kind, Kind::Function(_));
        let is_compile_unit = matches!(entity.kind, Kind::CompileUnit);
        let header_end = end_of_line(text.as_bytes(), entity.range.start);
        let has_body = header_end < entity.range.end;
        scan(text.as_bytes(), entity.range.clone(), |sigil, range| {
            let (before, after) = (&text[..range.start], &text[range.end..]);
            let is_called = is_function && after.starts_with('(');
            let mut add = |start, to| links.push(Link { range: start..range.end, to });
            match sigil {
                Sigil::Comment => return add(before.trim_end_matches(' ').len(), Target::Nothing),
                Sigil::Percent if is_called => return calls_indirectly = true,
                Sigil::Percent if !self.may_be_type(&range, has_body) => return,
                _ => {}
            }
            let Some(&target) = self.names.get(&text[range.clone()]) else { return };
            let field = |prefix: &str| before.strip_suffix(prefix).map(str::len);
            let module_wide = || MODULE_WIDE_FIELDS.iter().find_map(|prefix| field(prefix));
            if sigil == Sigil::Percent && has_body {
                let is_parameter = range.end < header_end
                    && after.starts_with([',', ')'])
                    && !before.ends_with('(');
                self.pinned.extend((is_parameter || after.starts_with(" = ")).then_some(target));
            }
            if let Some(start) =
                field(SOURCE_OFFSET).or_else(|| module_wide().filter(|_| is_compile_unit))
            {
                add(start, Target::Nothing);
            } else if let Some(start) = field(GLOBALS_FIELD).filter(|_| is_compile_unit) {
                self.globals.push((id, target));
                add(start, Target::Globals);
            } else {
                add(
                    range.start,
                    if is_called { Target::Callee(target) } else { Target::Entity(target) },
                );
            }
        });

        let comdat = match &mut entity.kind {
            Kind::Function(function) => {
                let body = &text.as_bytes()[entity.range.clone()];
                // A call of a constant expression, as in `inttoptr (i64 8 to ptr)(i32 1)`.
                function.calls_indirectly =
                    calls_indirectly || memchr::memmem::find(body, b")(").is_some();
                self.pin_labels(&entity.range);
                function.header.comdat.clone()
            }
            Kind::Variable(variable) => variable.0.comdat.clone(),
            _ => 0..0,
        };
        if !comdat.is_empty() {
            let position = links.partition_point(|link| link.range.start < comdat.start);
            links.insert(position, Link { range: comdat, to: Target::Nothing });
        }
        entity.links = links;
    }

    fn may_be_type(&self, token: &Range<usize>, is_in_body: bool) -> bool {
        let is_numbered = self.text.as_bytes().get(token.start + 1).is_some_and(u8::is_ascii_digit);
        if !is_numbered {
            return self.has_types;
        }
        self.has_numbered_types
            && (!is_in_body
                || may_stand_for_type(&self.text[..token.start], &self.text[token.end..]))
    }

    fn pin_labels(&mut self, function: &Range<usize>) {
        if !self.has_types {
            return;
        }
        for line in self.text[function.clone()].lines().skip(1) {
            if line
                .starts_with(|first: char| !first.is_ascii_digit() && first != ' ' && first != '}')
            {
                let label = format!("%{}", &line[..end_of_name(line.as_bytes(), 0)]);
                self.pinned.extend(self.names.get(label.as_str()));
            }
        }
    }
}

/// Whether a `%7` between these texts can be a type. The device libraries have numbered types, and
/// a kernel must not take them into its unit just because it has values with the same numbers. A
/// wrong yes costs only that.
fn may_stand_for_type(before: &str, after: &str) -> bool {
    const BEFORE_TYPES: &str = "alloca inalloca swifterror load volatile atomic getelementptr \
                                inbounds nusw nuw landingpad x {";
    const AFTER_VALUES: &str =
        "= ] to syncscope unordered monotonic acquire release acq_rel seq_cst";
    let is_among = |words: &str, word: &str| words.split(' ').any(|each| each == word);
    let mut earlier = before.strip_suffix(' ').unwrap_or_default().rsplit([' ', '<']);
    let previous = earlier.next().unwrap_or_default();
    if before.ends_with('(') || is_among(BEFORE_TYPES, previous) {
        true
    } else if let Some(rest) = after.strip_prefix(' ') {
        let next = rest.split([' ', ',', '(', '\n']).next().unwrap_or_default();
        previous != "label" && !is_among(AFTER_VALUES, next)
    } else {
        let is_in_list = after.starts_with([',', ')']) && !after.starts_with(", !");
        previous.ends_with(',') && (is_in_list || earlier.take(3).any(|word| word == "va_arg"))
    }
}
