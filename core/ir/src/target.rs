//! AMD's target IDs: a GPU, and the settings that its code is built for.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::gpu::{self, Gpu};
use crate::{Code, Diagnostic, Phrase, say};

const TRIPLE_PREFIX: &str = "amdgcn-amd-amdhsa--";
/// A message repeats no more of a client's text than this.
const MAX_QUOTED_CHARS: usize = 100;
const MAX_SUGGESTIONS: usize = 4;

/// A target ID such as `gfx942:sramecc+:xnack-`. Code built with a setting left at `None` runs
/// with that setting on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub gpu: &'static Gpu,
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
}

impl Target {
    /// Takes either case, aliases, settings in any order, and a leading `amdgcn-amd-amdhsa--`.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim().to_ascii_lowercase();
        let id = text.strip_prefix(TRIPLE_PREFIX).unwrap_or(&text);
        let mut parts = id.split(':').map(str::trim);
        let gpu = find_gpu(parts.next().unwrap_or_default())?;
        let mut target = Self { gpu, xnack: None, sramecc: None };
        parts.try_for_each(|setting| target.set(setting))?;
        Ok(target)
    }

    /// The settings as LLVM's feature strings: `["+sramecc", "-xnack"]`.
    pub fn llvm_features(&self) -> Vec<String> {
        self.settings().map(|(name, sign)| format!("{sign}{name}")).collect()
    }

    fn settings(&self) -> impl Iterator<Item = (&'static str, char)> {
        [("sramecc", self.sramecc), ("xnack", self.xnack)]
            .into_iter()
            .filter_map(|(name, on)| Some((name, if on? { '+' } else { '-' })))
    }

    fn set(&mut self, setting: &str) -> Result<(), Diagnostic> {
        let gpu = self.gpu;
        let refuse = |message: Phrase| {
            Err(invalid(message).note(match gpu.target_id_features() {
                [] => say::takes_no_settings(gpu),
                names => say::takes_settings(gpu, names),
            }))
        };
        let name = setting.strip_suffix(['+', '-']).unwrap_or(setting);
        let slot = match name {
            "sramecc" => &mut self.sramecc,
            "xnack" => &mut self.xnack,
            _ => return refuse(say::unknown_setting(quote(setting), gpu)),
        };
        if !gpu.target_id_features().contains(&name) {
            return refuse(say::unsupported_setting(gpu, name));
        }
        if name == setting {
            return refuse(say::setting_without_sign(name, gpu));
        }
        if slot.replace(setting.ends_with('+')).is_some() {
            return refuse(say::repeated_setting(name, gpu));
        }
        Ok(())
    }
}

fn find_gpu(name: &str) -> Result<&'static Gpu, Diagnostic> {
    if let Some(gpu) = Gpu::find(name) {
        return Ok(gpu);
    }
    if name.is_empty() {
        return Err(invalid(say::no_gpu()));
    }
    if gpu::is_r600(name) {
        return Err(invalid(say::r600_gpu(name)));
    }
    let advice = match &near_names(name)[..] {
        [] => say::target_examples(),
        names => say::near_gpus(names),
    };
    Err(invalid(say::unknown_gpu(quote(name), &advice)))
}

/// The known names that are fewest edits away, unless that is too many to be a slip.
fn near_names(name: &str) -> Vec<&'static str> {
    if name.len() > MAX_QUOTED_CHARS {
        return Vec::new();
    }
    let known = Gpu::all().iter().flat_map(|gpu| gpu.aliases().iter().copied().chain([gpu.name()]));
    let scored: Vec<_> = known.map(|known| (strsim::osa_distance(name, known), known)).collect();
    let least = scored.iter().map(|&(edits, _)| edits).min().filter(|&edits| edits <= 3);
    let nearest = scored.into_iter().filter(|&(edits, _)| Some(edits) == least);
    nearest.map(|(_, known)| known).take(MAX_SUGGESTIONS).collect()
}

fn quote(text: &str) -> String {
    let mut escaped = text.escape_debug();
    let shown: String = escaped.by_ref().take(MAX_QUOTED_CHARS).collect();
    format!("'{shown}{}'", if escaped.next().is_some() { "..." } else { "" })
}

fn invalid(message: Phrase) -> Diagnostic {
    Diagnostic::error(Code::InvalidTarget, message)
}

/// The canonical form.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.gpu.name())?;
        self.settings().try_for_each(|(name, sign)| write!(f, ":{name}{sign}"))
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .map_err(|refusal| de::Error::custom(refusal.message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_become_canonical() {
        for (text, canonical) in [
            ("gfx942", "gfx942"),
            (" GFX942:XNACK-:sramecc+\n", "gfx942:sramecc+:xnack-"),
            ("amdgcn-amd-amdhsa--gfx90a:xnack+", "gfx90a:xnack+"),
            ("Fiji", "gfx803"),
            ("gfx9-4-generic:sramecc-", "gfx9-4-generic:sramecc-"),
        ] {
            let target = Target::parse(text).unwrap();
            assert_eq!(target.to_string(), canonical);
            let encoded = postcard::to_stdvec(&target).unwrap();
            assert_eq!(encoded, postcard::to_stdvec(canonical).unwrap());
            assert_eq!(postcard::from_bytes::<Target>(&encoded).unwrap(), target);
        }
        let target = Target::parse("gfx942:xnack-:sramecc+").unwrap();
        assert_eq!(target.llvm_features(), ["+sramecc", "-xnack"]);
    }

    #[test]
    fn refusals_name_the_cause() {
        let near = |name, gpus: &[&str]| say::unknown_gpu(name, say::near_gpus(gpus.to_vec()));
        for (text, expected) in [
            (" ", say::no_gpu()),
            (":xnack+", say::no_gpu()),
            ("gfx9999", near("'gfx9999'", &["gfx909"])),
            ("gfx924", near("'gfx924'", &["gfx904", "gfx942"])),
            ("sm_90a_ptx", say::unknown_gpu("'sm_90a_ptx'", say::target_examples())),
            ("generic", say::unknown_gpu("'generic'", say::target_examples())),
            ("Cayman", say::r600_gpu("cayman")),
            ("gfx942:turbo+", say::unknown_setting("'turbo+'", "gfx942")),
            ("gfx942:", say::unknown_setting("''", "gfx942")),
            ("gfx942:xnack", say::setting_without_sign("xnack", "gfx942")),
            ("gfx942:xnack+:xnack+", say::repeated_setting("xnack", "gfx942")),
            ("gfx1100:xnack+", say::unsupported_setting("gfx1100", "xnack")),
            ("gfx\x1b[2J", near("'gfx\\u{1b}[2j'", &["gfx602", "gfx702", "gfx802", "gfx902"])),
        ] {
            let refusal = Target::parse(text).unwrap_err();
            assert_eq!((refusal.code, refusal.message), (Code::InvalidTarget, expected));
        }
    }

    #[test]
    fn long_input_is_cut_short() {
        let long = "é\0".repeat(100_000);
        for text in [format!("gfx942:{long}"), long] {
            assert!(Target::parse(&text).unwrap_err().message.to_string().chars().count() < 200);
        }
    }
}
